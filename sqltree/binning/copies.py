"""Telling counts of independent rows from mere copies of a row.

A weight of 3, or a row written three times, may be three observations that happen to agree, or one observation. If one
observation falls on both sides of validation, the score is inflated. So a row is kept whole, which can only understate
the score, unless the data shows that its count is of independent rows.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from sqltree.binning.value_counts import count_distinct
from sqltree.engines.base import Engine
from sqltree.model.columns import Column, Role
from sqltree.sources.training_rows import TrainingRows
from sqltree.syntax import Relation, select

FEW_DISTINCT_ROWS = 32
MANY_COPIES = 10
MAX_DISCRETE_VALUES = 100
"""A number with more values than this is a measurement, which would rarely repeat by chance."""

# A cell is one combination of the features' values. It has a distinct row for each target that occurs in it.
COPY_COUNTS = """
    SELECT SUM(distinct_rows) AS distinct_rows, COUNT(*) AS cells, SUM(copies) AS copies,
        SUM(CASE WHEN distinct_rows > 1 THEN copies ELSE 0 END) AS copies_in_mixed_cells,
        SUM(singles) AS singles, SUM(blocks) AS blocks, MIN(least) AS least_count
    FROM (
        SELECT COUNT(*) AS distinct_rows, SUM(n - 1) AS copies, MIN(n) AS least,
            COUNT(CASE WHEN n = 1 THEN 1 END) AS singles, COUNT(CASE WHEN n >= :many THEN 1 END) AS blocks
        FROM :rows AS distinct_rows GROUP BY :features
    ) AS cells
"""


class CopyCounts(NamedTuple):
    """How often the distinct rows of a table occur.

    Attributes:
        cells: The number of distinct combinations of the features' values.
        copies: The number of rows beyond the first of each distinct row.
        copies_in_mixed_cells: Those of them whose features also occur with another target.
        singles: The number of distinct rows that occur once.
        blocks: The number that occur at least `MANY_COPIES` times.
        least_count: How often the rarest one occurs.
    """

    distinct_rows: float
    cells: float
    copies: float
    copies_in_mixed_cells: float
    singles: float
    blocks: float
    least_count: float

    @property
    def is_tiny(self) -> bool:
        return self.distinct_rows <= FEW_DISTINCT_ROWS

    @property
    def is_mostly_single(self) -> bool:
        return self.singles > self.distinct_rows / 2

    def repeat_by_chance(self, n_values: Iterable[float]) -> bool:
        """Whether independent rows would give such copies, from the number of values of each feature.

        They would if the same features often recur with another target, or fill a tenth of their possible combinations.
        """
        if self.copies_in_mixed_cells > self.copies / 5:
            return True
        possible_cells = 1.0
        return all((possible_cells := possible_cells * max(count, 1)) <= 10 * self.cells for count in n_values)


def count_copies(engine: Engine, distinct_rows: Relation, features: Sequence[exp.Expr]) -> CopyCounts:
    """`distinct_rows` has a row for each combination of features and target, with its number of occurrences in `n`."""
    query = select(COPY_COUNTS, rows=distinct_rows.table, features=features, many=MANY_COPIES)
    (found,) = engine.fetch(distinct_rows.statement(query)).to_pylist()
    return CopyCounts(*map(float, found.values()))


def discrete_values(column: Column, n_values: int) -> float:
    """Return how many values a feature can take, for `repeat_by_chance`."""
    return math.inf if column.role is Role.NUMERIC and n_values > MAX_DISCRETE_VALUES else n_values


def weights_are_counts(rows: TrainingRows) -> bool:
    """Whether the table is evidently an aggregate, with a count for each combination of features and target.

    SELECT x0, x1, y, SUM(w) AS n FROM (...) AS training GROUP BY x0, x1, y
    """
    if len(rows.fetch(rows.query("SELECT 1 AS found FROM :rows WHERE w <> ROUND(w) LIMIT 1", []))):
        return False
    columns = {x: column for x, column in rows.columns.items() if column.role.is_feature}
    features = [exp.column(x) for x in columns]
    template = "SELECT :features, y, SUM(w) AS n FROM :rows GROUP BY :features, y"
    merged = rows.relation.then("merged", rows.query(template, [*columns, "y"], features=features))
    counts = count_copies(rows.engine, merged, features)
    if counts.distinct_rows < rows.n_rows:
        return False
    if counts.is_tiny or counts.is_mostly_single:
        return True

    def n_values() -> Iterator[float]:
        return (discrete_values(column, count_distinct(rows, x)) for x, column in columns.items())

    # A target that hardly repeats makes every row distinct, whether or not the table is an aggregate.
    return count_distinct(rows, "y") < rows.n_rows / 2 and counts.repeat_by_chance(n_values())
