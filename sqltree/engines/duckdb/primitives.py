"""The building blocks of training, in the forms that DuckDB runs fastest.

Its fastest joins and aggregates are perfect hashes, which it picks when it can tell that a key is a small integer.
"""

from collections.abc import Sequence

import duckdb
import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Floats
from sqltree.dialects.base import call, cast
from sqltree.engines.base import Engine
from sqltree.engines.duckdb.grid import Grid, fit_grid, uncrowded
from sqltree.engines.primitives import PRIME, UNKNOWN_RANGE, Lookup, ValueRange, join
from sqltree.syntax import alias, sql, unshared

INLINE_VALUES = 2000
"""Up to this many, constants are quicker to parse than to register."""
GRID_JOIN = "LEFT" if duckdb.__version__.startswith("1.") else None
"""An inner join is the faster, but of a chain of them DuckDB 1 hashes the rows instead of the grid."""


class DuckDBPrimitives(Engine):
    max_joins = 24
    columnar = True
    row_id = "rowid"

    def constant_table(self, table: pa.Table) -> exp.Expr:
        """Each column is one list, unnested. The planner takes that for a single row, and so hashes this side."""
        named = dict(zip(table.column_names, table.combine_chunks().columns, strict=True))
        inline = len(table) * len(named) <= INLINE_VALUES
        columns: list[exp.Expr] = []
        for name, values in named.items():
            column = call("UNNEST", self._list(values) if inline else exp.column(name))
            if not columns and pa.types.is_signed_integer(values.type) and (keys := values.to_numpy()).min() >= 0:
                column = sql(":key % :size", key=column, size=int(keys.max()) + 1) if keys.max() < 2**30 else column
            columns.append(alias(column, name))
        query = exp.Select(expressions=columns)
        if not inline:
            lists = {
                name: pa.LargeListArray.from_arrays([0, len(table)], values.chunk(0)) for name, values in named.items()
            }
            query.from_(self.register(pa.table(lists)), copy=False)
        return exp.Subquery(this=query)

    def category_code(self, value: exp.Expr, values: pa.Array, label: str) -> Lookup:
        if len(values) > 64:
            return super().category_code(value, values, label)
        found = call("LIST_POSITION", self._list(values), value)
        return Lookup(sql("COALESCE(:found, 0)", found=found))

    def bin_code(self, value: exp.Expr, edges: pa.Array, label: str, value_range: ValueRange = UNKNOWN_RANGE) -> Lookup:
        if len(edges) <= 4:
            return super().bin_code(value, edges, label)
        numbers = _as_doubles(edges)
        grid = fit_grid(numbers).widened(value_range.low, value_range.high)
        first, beyond = grid.edges_near(numbers)
        first = np.minimum(first, len(edges) - 1)
        cells = pa.table({"cell": np.arange(grid.size, dtype=np.int32), "code": first + 1, "edge": edges.take(first)})

        lowest, edge = exp.column("code", label), exp.column("edge", label)
        code = sql(":lowest + CAST(:x > :edge AS BIGINT)", lowest=lowest, x=value, edge=edge)
        code = sql("COALESCE(:code, 0)", code=code) if value_range.has_nulls else code
        if (crowded := beyond - first > 1).any():
            cells = cells.append_column("beyond", pa.array(np.where(crowded, beyond, 0)))
            code = sql(
                "CASE WHEN :beyond = 0 OR :x IS NULL THEN :code ELSE :lowest + :passed END",
                beyond=exp.column("beyond", label),
                x=value,
                code=code,
                lowest=lowest,
                passed=self._edges_passed(value, edges, label),
            )
        x = call("EPOCH", value) if pa.types.is_temporal(edges.type) else value
        on = exp.column("cell", label).eq(self._cell(sql("CAST(:x AS DOUBLE)", x=x), grid, value_range))
        return Lookup(code, (join(self.constant_table(cells), label, on, GRID_JOIN),))

    def thin_edges(self, edges: pa.Array, shares: Floats) -> pa.Array:
        return edges.take(uncrowded(_as_doubles(edges), shares))

    def grouping_key(self, key: exp.Expr, size: int) -> exp.Expr:
        if size <= 2**8:  # The type is a bound by itself, which spares the division.
            key = cast(unshared(key), "UTINYINT")
        return key if size == 2**8 else sql(":key % :size", key=key, size=size)

    def row_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        # A hash of several values takes in the last by XOR alone, so it is hashed again.
        return sql("CAST(HASH(HASH(:values)) % :p AS BIGINT)", values=values, p=PRIME)

    def _cell(self, x: exp.Expr, grid: Grid, value_range: ValueRange) -> exp.Expr:
        """A number's cell in the grid. NULL goes to cell 0."""
        literal = self.dialect.literal
        if grid.width is not None:
            stretch = "LN(1 + :d / :width)" if value_range.low >= grid.centre else "SIGN(:d) * LN(1 + ABS(:d) / :width)"
            x = sql(stretch, d=sql(":x - :centre", x=x, centre=literal(grid.centre)), width=literal(grid.width))
        place = sql("(:x - :start) * :density", x=x, start=literal(grid.start), density=literal(grid.density))
        if not grid.covers:
            place = call("LEAST", call("GREATEST", place, literal(0.0)), literal(grid.size - 1.0))
        cell = sql("CAST(:place AS INT)", place=place)
        return sql("COALESCE(:cell, 0)", cell=cell) if grid.covers and value_range.has_nulls else cell

    def _edges_passed(self, value: exp.Expr, edges: pa.Array, label: str) -> exp.Expr:
        """In a cell that holds several edges, how many of them lie below the value."""
        ends = [exp.column("code", label), exp.column("beyond", label)]
        near = call("LIST_SLICE", self._list(edges), *ends)
        is_below = exp.Var(this=f"LAMBDA e: e < {self.dialect.render(value.copy())}")
        return call("LEN", call("LIST_FILTER", near, is_below))

    def _list(self, values: pa.Array) -> exp.Expr:
        """Numbers go as one string, which is far quicker to parse than a list of literals."""
        items = values.to_pylist()
        if pa.types.is_float64(values.type):
            return exp.Var(this=f"'{items}'::DOUBLE[]")
        if pa.types.is_signed_integer(values.type):
            return exp.Var(this=f"'{items}'::{'INT' if values.type == pa.int32() else 'BIGINT'}[]")
        return exp.Var(this=f"[{', '.join(self._written(values))}]")


def _as_doubles(edges: pa.Array) -> Floats:
    """As DuckDB's cast gives them or, for dates and times, its EPOCH."""
    if pa.types.is_date(edges.type):
        edges = edges.cast(pa.timestamp("us"))
    if pa.types.is_temporal(edges.type):
        edges = edges.cast(pa.time64("us")) if pa.types.is_time(edges.type) else edges
        return np.asarray(edges.cast(pa.int64()).to_numpy() / 1e6)
    return np.array(edges.to_pylist(), dtype=float)
