"""The values of columns with their weights: all of them or, on large tables, a bounded sample."""

from collections.abc import Callable, Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from sqltree.arrays import Floats
from sqltree.data.examples import Examples
from sqltree.engines.primitives import PRIME
from sqltree.model.columns import Kind
from sqltree.syntax import alias, select, sql, union_all

SAMPLE_ROWS = 2**16
SAMPLE_VALUES = 2**23
COLUMNS_PER_QUERY = 64


class Tally(NamedTuple):
    """A column's known values in ascending order, and the weight of each. A sample's tally is not `complete`."""

    values: pa.Array
    weights: Floats
    complete: bool = True


def tally(examples: Examples, kinds: Mapping[str, Kind], limit: int | None = None) -> dict[str, Tally]:
    """Group by each of these columns. Of one with over `limit` values, only about that many come back."""

    def grouped(examples: Examples, x: str) -> exp.Select:
        query = _grouped(examples, x)
        return query.limit(limit + 2, copy=False) if limit else query

    found = _fetch_each(examples, grouped, kinds)
    return {
        x: _tally(rows["value"], rows["weight"], pc.count(rows["value"]).as_py() <= (limit or len(rows)))
        for x, rows in found.items()
    }


def count_distinct(examples: Examples, x: str) -> int:
    query = select("SELECT COUNT(value) FROM :groups AS g", groups=_grouped(examples, x))
    return int(examples.fetch(query)[0][0].as_py())


def sample(examples: Examples, kinds: Mapping[str, Kind], seed: int) -> dict[str, Tally]:
    """Tallies of numbers, dates and times that stay small whatever the table's size.

    One sample of rows serves the columns that rarely repeat a value. Rows are drawn by a hash of their values, which
    no thread count or row order changes but which takes or leaves all copies of a row together. So the columns that
    do repeat, for which grouping is cheap, are grouped instead.
    """
    size = min(SAMPLE_ROWS, max(SAMPLE_VALUES // max(len(kinds), 1), SAMPLE_ROWS // 8))
    names = list(kinds)
    tallies: dict[str, Tally] = {}
    for start in range(0, len(names), 1000):
        tallies |= _sample_rows(examples, {x: kinds[x] for x in names[start : start + 1000]}, size, seed)
    repeating = {x: kinds[x] for x, found in tallies.items() if not found.complete and len(found.values) < size / 8}
    return tallies | _sample_values(examples, repeating, size, seed)


def _grouped(examples: Examples, x: str) -> exp.Select:
    return examples.query("SELECT :x AS value, :weight AS weight FROM :rows GROUP BY 1", [x], x=exp.column(x))


def _sample_rows(examples: Examples, kinds: Mapping[str, Kind], size: int, seed: int) -> dict[str, Tally]:
    columns = [exp.column(x) for x in kinds]
    query = examples.query(
        "SELECT :columns, :weight AS weight FROM :rows WHERE :draw < :below GROUP BY :columns",
        kinds,
        columns=columns,
        draw=examples.engine.row_hash([*columns, exp.Literal.number(seed)]),
        below=PRIME * size // examples.rows,
    )
    rows = examples.fetch(query)
    typed = {x: examples.engine.typed(rows[x], kind) for x, kind in kinds.items()}
    return {x: _tally(values, rows["weight"], complete=size >= examples.rows) for x, values in typed.items()}


def _sample_values(examples: Examples, kinds: Mapping[str, Kind], size: int, seed: int) -> dict[str, Tally]:
    """A priority sample (Duffield, Lund and Thorup) of each column's values: it holds all the heavy ones."""
    draw = examples.engine.row_hash([exp.column("value"), exp.Literal.number(seed)])

    def heaviest(examples: Examples, x: str) -> exp.Select:
        return select(
            "SELECT value, weight, :rank AS place FROM :groups AS g ORDER BY place, value LIMIT :size",
            rank=sql("CAST(:draw + 1 AS DOUBLE) / weight", draw=draw),
            groups=_grouped(examples, x),
            size=size,
        )

    tallies = {}
    for x, rows in _fetch_each(examples, heaviest, kinds).items():
        complete, weights = len(rows) < size, rows["weight"].cast(pa.float64())
        if not complete:
            weights = pc.max_element_wise(weights, PRIME / pc.max(rows["place"]).as_py())
        tallies[x] = _tally(rows["value"], weights, complete)
    return tallies


def _fetch_each(
    examples: Examples, query: Callable[[Examples, str], exp.Select], kinds: Mapping[str, Kind]
) -> dict[str, pa.Table]:
    """Run a query for each column, many in one statement where their values are of one type."""

    def batch(numbered: tuple[int, str]) -> tuple[object, int]:
        i, x = numbered
        return x if kinds[x] is Kind.DECIMAL else kinds[x], i // COLUMNS_PER_QUERY

    results: dict[str, pa.Table] = {}
    for _, members in groupby(enumerate(sorted(kinds, key=kinds.__getitem__)), batch):
        names = [x for _, x in members]
        # Each mention of a wide frame or file pays for all its columns.
        batch_rows = examples.narrowed(names) if len(examples.values) > COLUMNS_PER_QUERY else examples
        parts = (
            select(
                "SELECT :part, q.* FROM :query AS q",
                part=alias(exp.Literal.number(i), "part"),
                query=query(batch_rows, x),
            )
            for i, x in enumerate(names)
        )
        rows = batch_rows.fetch(union_all(parts))
        part = rows["part"].to_numpy()
        results |= {x: _typed(examples, rows.take(np.flatnonzero(part == i)), kinds[x]) for i, x in enumerate(names)}
    return results


def _typed(examples: Examples, rows: pa.Table, kind: Kind, name: str = "value") -> pa.Table:
    return rows.set_column(rows.column_names.index(name), name, examples.engine.typed(rows[name], kind))


def _tally(values: pa.ChunkedArray, weights: pa.ChunkedArray, complete: bool) -> Tally:
    """Sort the known values, and add up the weights of equal ones."""
    known = pc.is_valid(values)
    array, weight = (
        pa.chunked_array(values.filter(known)).combine_chunks(),
        weights.filter(known).to_numpy().astype(float),
    )
    if not len(array):
        return Tally(array, weight, complete)
    if pa.types.is_timestamp(array.type):
        array = array.cast(pa.timestamp("us", array.type.tz and "UTC"))
    if pa.types.is_floating(array.type):
        array = pc.add(array, 0.0)  # Either zero may stand for the group of both.
    is_plain = pa.types.is_floating(array.type) or pa.types.is_integer(array.type)
    order = np.argsort(array.to_numpy()) if is_plain else pc.sort_indices(array).to_numpy()  # NumPy is much faster.
    array = array.take(order)
    starts = np.flatnonzero(np.append(True, pc.not_equal(array[1:], array[:-1]).to_numpy(zero_copy_only=False)))
    return Tally(array.take(starts), np.add.reduceat(weight[order], starts), complete)
