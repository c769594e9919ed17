"""The distinct values of columns with their weights: all of them or, on a large table, a bounded sample."""

from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from sqltree.arrays import Floats
from sqltree.engines.primitives import PRIME
from sqltree.model.columns import Kind, Value
from sqltree.sources.training_rows import TrainingRows
from sqltree.syntax import select, sql, union_all

SAMPLE_ROWS = 2**16
"""The size of the sample from which bins are chosen. A wide table gets down to an eighth of it."""
COLUMNS_PER_QUERY = 64
"""Each column is a term of a UNION ALL, and engines are slow to plan hundreds."""


class ValueCounts(NamedTuple):
    """A column's values other than NULL in ascending order, and the weight of each.

    `is_complete` is false for a sample, and for a column that has more values than were asked for.
    """

    values: pa.Array
    weights: Floats
    is_complete: bool = True


def count_values(rows: TrainingRows, kinds: Mapping[str, Kind], limit: int | None = None) -> dict[str, ValueCounts]:
    """Count the values of each of these columns. Of a column with over `limit` values, about that many are fetched."""

    def build_query(rows: TrainingRows, x: str) -> exp.Select:
        query = _group_by_value(rows, x)
        return query.limit(limit + 2, copy=False) if limit else query  # One may be NULL, and one shows the excess.

    counts = {}
    for x, found in _fetch_for_each(rows, build_query, kinds):
        is_complete = limit is None or pc.count(found["value"]).as_py() <= limit
        counts[x] = _sort_and_merge(found["value"], found["weight"], is_complete)
    return counts


def count_distinct(rows: TrainingRows, x: str) -> int:
    query = select("SELECT COUNT(value) FROM :counts AS counts", counts=_group_by_value(rows, x))
    return int(rows.fetch(query)[0][0].as_py())


def sample_values(rows: TrainingRows, kinds: Mapping[str, Kind], seed: int) -> dict[str, ValueCounts]:
    """Estimate the value counts of numbers, dates and times, with results that stay small whatever the table's size.

    One sample of rows serves the columns that rarely repeat a value. Rows are drawn by a hash of their values, so the
    sample does not depend on threads or row order, but it takes or leaves all copies of a row together. Columns that
    do repeat are therefore grouped instead, which is cheap for them.
    """
    size = min(SAMPLE_ROWS, max(128 * SAMPLE_ROWS // max(len(kinds), 1), SAMPLE_ROWS // 8))
    aliases = list(kinds)
    counts: dict[str, ValueCounts] = {}
    for start in range(0, len(aliases), 1000):  # Engines limit the number of columns in a result.
        counts |= _sample_rows(rows, {x: kinds[x] for x in aliases[start : start + 1000]}, size, seed)
    repeating = {x: kinds[x] for x, found in counts.items() if not found.is_complete and len(found.values) < size / 8}
    counts |= _sample_groups(rows, repeating, size, seed)
    return {x: found if found.is_complete else _with_ends(found, rows.ends.get(x)) for x, found in counts.items()}


def _with_ends(sample: ValueCounts, ends: tuple[Value, Value] | None) -> ValueCounts:
    """Add the least and greatest value with no weight. They are often sentinels, such as -999, too rare to be drawn."""
    if ends is None or not len(sample.values):
        return sample
    # A fetched decimal may have only as many digits as its values need, so that type may have to widen.
    type = None if pa.types.is_decimal(sample.values.type) else sample.values.type
    below = pa.array([ends[0]] if ends[0] < sample.values[0].as_py() else [], type)
    above = pa.array([ends[1]] if ends[1] > sample.values[-1].as_py() else [], type)
    parts = [pa.table({"value": part}) for part in (below, sample.values, above)]
    values = pa.concat_tables(parts, promote_options="permissive")["value"].combine_chunks()
    return ValueCounts(values, np.pad(sample.weights, (len(below), len(above))), is_complete=False)


def _group_by_value(rows: TrainingRows, x: str) -> exp.Select:
    return rows.query("SELECT :x AS value, :weight AS weight FROM :rows GROUP BY 1", [x], x=exp.column(x))


def _sample_rows(rows: TrainingRows, kinds: Mapping[str, Kind], size: int, seed: int) -> dict[str, ValueCounts]:
    """Count the values in a sample of about `size` rows.

    SELECT x0, x1, COUNT(*) AS weight FROM (...) AS training WHERE <hash of x0, x1, seed> < 1407374 GROUP BY x0, x1
    """
    columns = [exp.column(x) for x in kinds]
    query = rows.query(
        "SELECT :columns, :weight AS weight FROM :rows WHERE :hash < :bound GROUP BY :columns",
        kinds,
        columns=columns,
        hash=rows.engine.row_hash([*columns, exp.Literal.number(seed)]),
        bound=PRIME * size // rows.n_rows,
    )
    found = rows.fetch(query)
    return {
        x: _sort_and_merge(rows.engine.convert_values(found[x], kind), found["weight"], is_complete=size >= rows.n_rows)
        for x, kind in kinds.items()
    }


def _sample_groups(rows: TrainingRows, kinds: Mapping[str, Kind], size: int, seed: int) -> dict[str, ValueCounts]:
    """Take a priority sample (Duffield, Lund and Thorup) of each column's values. It holds all the heavy ones.

    SELECT value, weight, <hash of value, seed> / weight AS priority FROM (... GROUP BY 1) ORDER BY priority LIMIT 65536
    """
    value_hash = rows.engine.row_hash([exp.column("value"), exp.Literal.number(seed)])

    def build_query(rows: TrainingRows, x: str) -> exp.Select:
        return select(
            "SELECT value, weight, :priority AS priority FROM :counts AS counts ORDER BY priority, value LIMIT :size",
            priority=sql("CAST(:hash + 1 AS DOUBLE) / weight", hash=value_hash),
            counts=_group_by_value(rows, x),
            size=size,
        )

    counts = {}
    for x, found in _fetch_for_each(rows, build_query, kinds):
        is_complete, weights = len(found) < size, found["weight"].cast(pa.float64())
        if not is_complete:  # A light value in the sample also stands for those that were left out.
            weights = pc.max_element_wise(weights, PRIME / pc.max(found["priority"]).as_py())
        counts[x] = _sort_and_merge(found["value"], weights, is_complete)
    return counts


def _fetch_for_each(
    rows: TrainingRows, build_query: Callable[[TrainingRows, str], exp.Select], kinds: Mapping[str, Kind]
) -> Iterator[tuple[str, pa.Table]]:
    """Run a query for each column, and yield its alias and result. Columns of one type share a statement.

    SELECT 0 AS part, q.* FROM (<query of x0>) AS q UNION ALL SELECT 1 AS part, q.* FROM (<query of x1>) AS q
    """

    def statement_key(numbered: tuple[int, str]) -> tuple[object, int]:
        i, x = numbered
        sql_type = x if kinds[x] is Kind.DECIMAL else kinds[x]  # Each decimal column has its own scale.
        return sql_type, i // COLUMNS_PER_QUERY

    for _, members in groupby(enumerate(sorted(kinds, key=kinds.__getitem__)), statement_key):
        aliases = [x for _, x in members]
        # Every mention of a wide frame or file is planned with all its columns.
        batch = rows.projected(aliases) if len(rows.expressions) > COLUMNS_PER_QUERY else rows
        parts = (
            select("SELECT :part AS part, q.* FROM :query AS q", part=part, query=build_query(batch, x))
            for part, x in enumerate(aliases)
        )
        found = batch.fetch(union_all(parts))
        part_of_row = found["part"].to_numpy()
        for part, x in enumerate(aliases):
            own = found.take(np.flatnonzero(part_of_row == part))
            yield x, own.set_column(1, "value", rows.engine.convert_values(own["value"], kinds[x]))


def _sort_and_merge(values: pa.ChunkedArray, weights: pa.ChunkedArray, is_complete: bool) -> ValueCounts:
    """Drop NULL, sort the other values, and add up the weights of equal ones."""
    is_known = pc.is_valid(values)
    known = pa.chunked_array(values.filter(is_known)).combine_chunks()
    known_weights = weights.filter(is_known).to_numpy().astype(float)
    if not len(known):
        return ValueCounts(known, known_weights, is_complete)
    if pa.types.is_timestamp(known.type):
        known = known.cast(pa.timestamp("us", known.type.tz and "UTC"))
    if pa.types.is_floating(known.type):
        known = pc.add(known, 0.0)  # This turns -0.0 into 0.0.
    is_number = pa.types.is_floating(known.type) or pa.types.is_integer(known.type)
    order = np.argsort(known.to_numpy()) if is_number else pc.sort_indices(known).to_numpy()  # NumPy is much faster.
    known = known.take(order)
    starts = np.flatnonzero(np.append(True, pc.not_equal(known[1:], known[:-1]).to_numpy(zero_copy_only=False)))
    return ValueCounts(known.take(starts), np.add.reduceat(known_weights[order], starts), is_complete)
