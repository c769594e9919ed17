"""The pieces of SQL that the training queries are built from, and the choices between equivalent forms of them.

The defaults are portable SQL. An engine overrides them where it has something faster, or must steer its optimizer.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Floats
from sqltree.dialects import Dialect
from sqltree.model.columns import Value
from sqltree.syntax import select, sql

PRIME = 2**31 - 1
"""The range of hashes. The square of a smaller number fits in a BIGINT."""
FEW_ROWS = 400_000
"""Below this many rows, planning a statement takes about as long as running it."""


class Lookup(NamedTuple):
    """An integer expression, and the joins that it reads from. The joins keep every row exactly once."""

    code: exp.Expr
    joins: tuple[exp.Join, ...] = ()


class ValueRange(NamedTuple):
    """What is known of a column: bounds on all its values, in the units of `as_doubles`, and whether any is NULL."""

    low: float = -math.inf
    high: float = math.inf
    has_nulls: bool = True


UNKNOWN_RANGE = ValueRange()


class Primitives(ABC):
    dialect: Dialect
    max_joins = 32
    """The most lookups that one query should hold."""
    row_id: str | None = None
    """A stored table's hidden row number, on an engine that is slow to carry many columns through joins."""
    is_columnar = False
    """Whether reading one of many narrow columns costs less than reading one of a few wide ones."""
    sums_into_arrays = False
    """Whether the engine has a `histogram_query`."""
    max_depth_without_scratch = 30
    """The most routing steps that one statement can hold."""
    inlines_ctes = False
    """Whether the optimizer pastes a CTE's expressions into each use, so that a chain of them grows exponentially."""

    # Choices between equivalent queries

    def max_pending_steps(self, n_rows: int) -> int:
        """Return how many routing steps the queries of a level may repeat before the rows are stored."""
        if n_rows > 30_000_000:  # A second copy of so many rows is likely to spill to disk.
            return 9
        return 1 if n_rows < FEW_ROWS else 3

    def groups_features_apart(self, n_rows: int) -> bool:
        """Whether a GROUP BY for each feature beats one for all features, whose groups outgrow the cache."""
        return n_rows > 100_000

    def routes_recursively(self, n_rows: int) -> bool:
        """Whether one recursive CTE beats a few statements for each level, to send rows down a finished tree."""
        return False

    # Pieces of SQL

    def constant_table(self, table: pa.Table) -> exp.Expr:
        """Return a small table as something to join. It must have at least one row, and no NULL.

        (VALUES (0, 4), (1, 7)) AS constants(parent, threshold)
        """
        # The rows are written as text, since a tree with a node for each value is slow to copy and to render.
        rows = [f"({', '.join(row)})" for row in zip(*map(self._literals, table.columns), strict=True)]
        per_line = max(1, 80 // len(rows[-1]), len(rows) // 100)
        lines = [exp.Var(this=", ".join(rows[start : start + per_line])) for start in range(0, len(rows), per_line)]
        names = [exp.to_identifier(text) for text in table.column_names]
        return exp.Values(expressions=lines, alias=exp.TableAlias(this=exp.to_identifier("constants"), columns=names))

    def category_code(self, value: exp.Expr, values: pa.Array, label: str) -> Lookup:
        """Look up a value's position in `values`, from 1. NULL and any other value give 0. `label` names the join.

        COALESCE(label.code, 0) ... LEFT JOIN (VALUES ('a', 1), ('b', 2)) AS label(known, code) ON x = label.known
        """
        known = self.constant_table(pa.table({"known": values, "code": np.arange(1, len(values) + 1)}))
        matches = sql(":value = :known", value=value, known=exp.column("known", label))
        return Lookup(sql("COALESCE(:code, 0)", code=exp.column("code", label)), (join(known, label, matches, "LEFT"),))

    def bin_code(self, value: exp.Expr, edges: pa.Array, label: str, value_range: ValueRange = UNKNOWN_RANGE) -> Lookup:
        """Look up 1 plus the number of ascending `edges` below a value. NULL gives 0. The default is a binary search.

        CASE WHEN x IS NULL THEN 0 ELSE CASE WHEN x <= 20 THEN CASE WHEN x <= 10 THEN 1 ELSE 2 END ELSE 3 END END
        """

        def search(edges: list[Value], first_code: int) -> exp.Expr:
            if not edges:
                return exp.Literal.number(first_code)
            middle = len(edges) // 2
            below, above = search(edges[:middle], first_code), search(edges[middle + 1 :], first_code + middle + 1)
            test = exp.LTE(this=value.copy(), expression=self.dialect.literal(edges[middle]))
            return exp.Case(ifs=[exp.If(this=test, true=below)], default=above)

        return Lookup(sql("CASE WHEN :x IS NULL THEN 0 ELSE :code END", x=value, code=search(edges.to_pylist(), 1)))

    def histogram_query(
        self, rows: exp.Expr, codes: Sequence[exp.Expr], n_bins: Sequence[int], values: Sequence[exp.Expr]
    ) -> exp.Query | None:
        """Return the query of `HistogramQuery` in a form that sums into arrays; None if these bins do not suit it.

        For each `slot` of `rows` and each bin of each code, it sums each of the values. The first is the weight.
        """
        return None

    def edges_to_keep(self, edges: pa.Array, shares: Floats) -> list[int]:
        """Return the indexes of the bin edges, less any that would slow `bin_code` for very few rows.

        `shares` of the rows lie below each edge.
        """
        return list(range(len(edges)))

    def narrowed(self, number: exp.Expr, size: int) -> exp.Expr:
        """Return an integer in `range(size)` in the type that is cheapest to keep."""
        return number

    def grouping_key(self, key: exp.Expr, size: int, rows_per_table: float = 0) -> exp.Expr:
        """Return a grouping key in `range(size)`, written so that the engine can make use of that bound.

        `rows_per_table` is about how many rows share each value of the query's other grouping keys.
        """
        return key

    def flush_to_zero(self, number: exp.Expr) -> exp.Expr:
        """Return a double that may be raised to the fourth power. Where underflow is an error, a tiny one becomes 0."""
        return number

    @abstractmethod
    def row_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        """Return a number in `range(PRIME)` that looks random, but depends only on these numbers, dates or times."""

    def _array(self, values: pa.Array) -> exp.Expr:
        return exp.Array(expressions=[exp.Var(this=", ".join(self._literals(values)))])

    def _literals(self, values: pa.Array) -> list[str]:
        if pa.types.is_integer(values.type):
            return [*map(str, values.to_pylist())]
        distinct = values.unique().to_pylist()
        literals = {value: self.dialect.render(self.dialect.literal(value)) for value in distinct}
        return [literals[value] for value in values.to_pylist()]


def scramble(number: exp.Expr) -> exp.Expr:
    """Hash a whole number that is not negative into `range(PRIME)`, by arithmetic on which all engines agree."""
    number = exp.cast(number, "BIGINT")
    for multiplier, increment in ((950706376, 12345), (742938285, 54321)):
        number = sql("(:x % :p * :a + :c) % :p", x=number, a=multiplier, c=increment, p=PRIME)
        number = sql(":x * :x % :p", x=number, p=PRIME)
    return number


def join(source: exp.Expr, label: str, on: exp.Expr, side: str | None = None) -> exp.Join:
    """Return `JOIN source AS label ON on`."""
    joined = select("SELECT 1 FROM :source AS joined", source=source).args["from_"].this
    joined.args["alias"].set("this", exp.to_identifier(label))
    return exp.Join(this=joined, on=on, side=side)


def as_doubles(values: pa.Array) -> Floats:
    """Convert numbers to the nearest doubles, and dates and times to microseconds."""
    if pa.types.is_decimal(values.type):
        return np.array(values.to_pylist(), dtype=float)
    if pa.types.is_temporal(values.type):
        if not pa.types.is_timestamp(values.type):
            values = values.cast(pa.time64("us") if pa.types.is_time(values.type) else pa.timestamp("us"))
        values = values.cast(pa.int64())
    return np.asarray(values.to_numpy(zero_copy_only=False), dtype=float)
