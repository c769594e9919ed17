"""The pieces of the training queries, in the forms that DuckDB runs fastest.

Its fastest joins and aggregates use perfect hashing, which it picks when it can tell that a key is a small integer.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Floats
from sqltree.dialects.base import cast
from sqltree.engines.base import Engine
from sqltree.engines.grid import Grid, edges_to_keep, fit_grid
from sqltree.engines.primitives import PRIME, UNKNOWN_RANGE, Lookup, ValueRange, as_doubles, join
from sqltree.syntax import alias, call, copy_if_attached, sql

MAX_INLINE_VALUES = 8000
"""Up to this many, constants are quicker to parse than to register as an Arrow table."""


class DuckDBPrimitives(Engine):
    max_joins = 24
    is_columnar = True
    row_id = "rowid"

    def routes_recursively(self, n_rows: int) -> bool:
        return True

    def constant_table(self, table: pa.Table) -> exp.Expr:
        """Unnest a list for each column. The optimizer takes that for one row, and so builds its hash table on it.

        The remainder changes no value of the first column, but tells the optimizer its range.

            (SELECT UNNEST('[0, 1]'::BIGINT[]) % 2 AS parent, UNNEST('[4, 7]'::BIGINT[]) AS threshold)
        """
        named = dict(zip(table.column_names, table.combine_chunks().columns, strict=True))
        is_inline = len(table) * len(named) <= MAX_INLINE_VALUES
        columns: list[exp.Expr] = []
        for name, values in named.items():
            column = call("UNNEST", self._list(values) if is_inline else exp.column(name))
            if not columns and pa.types.is_signed_integer(values.type) and (keys := values.to_numpy()).min() >= 0:
                column = sql(":key % :size", key=column, size=int(keys.max()) + 1) if keys.max() < 2**30 else column
            columns.append(alias(column, name))
        query = exp.Select(expressions=columns)
        if not is_inline:
            lists = {
                name: pa.LargeListArray.from_arrays([0, len(table)], values.chunk(0)) for name, values in named.items()
            }
            query.from_(self.register(pa.table(lists)), copy=False)
        return exp.Subquery(this=query)

    def category_code(self, value: exp.Expr, values: pa.Array, label: str) -> Lookup:
        """Search a short list, which is quicker than a join: `COALESCE(LIST_POSITION(['a', 'b'], x), 0)`."""
        if len(values) > 64:
            return super().category_code(value, values, label)
        return Lookup(sql("COALESCE(:position, 0)", position=call("LIST_POSITION", self._list(values), value)))

    def bin_code(self, value: exp.Expr, edges: pa.Array, label: str, value_range: ValueRange = UNKNOWN_RANGE) -> Lookup:
        """Join to the value's cell in a `Grid`, which holds the first edge that may lie in that cell.

        label.code + CAST(x > label.edge AS BIGINT) ... JOIN (...) AS label ON label.cell = CAST((x - 3) * 81.9 AS INT)
        """
        if len(edges) <= 4:
            return super().bin_code(value, edges, label)
        numbers, unit = _as_duckdb_doubles(edges), _duckdb_unit(edges.type)
        value_range = value_range._replace(low=value_range.low / unit, high=value_range.high / unit)
        grid = fit_grid(numbers).covering(value_range.low, value_range.high)
        first, beyond = grid.edges_in_cells(numbers)
        first = np.minimum(first, len(edges) - 1)
        cells = pa.table({"cell": np.arange(grid.size, dtype=np.int32), "code": first + 1, "edge": edges.take(first)})

        lowest, edge = exp.column("code", label), exp.column("edge", label)
        code = sql(":lowest + CAST(:x > :edge AS BIGINT)", lowest=lowest, x=value, edge=edge)
        code = sql("COALESCE(:code, 0)", code=code) if value_range.has_nulls else code
        if (has_several := beyond - first > 1).any():
            cells = cells.append_column("beyond", pa.array(np.where(has_several, beyond, 0)))
            code = sql(
                "CASE WHEN :beyond = 0 OR :x IS NULL THEN :code ELSE :lowest + :n_below END",
                beyond=exp.column("beyond", label),
                x=value,
                code=code,
                lowest=lowest,
                n_below=self._count_edges_below(value, edges, label),
            )
        x = call("EPOCH", value) if pa.types.is_temporal(edges.type) else value
        on = exp.column("cell", label).eq(self._cell(sql("CAST(:x AS DOUBLE)", x=x), grid, value_range))
        return Lookup(code, (join(self.constant_table(cells), label, on),))

    def edges_to_keep(self, edges: pa.Array, shares: Floats) -> list[int]:
        return edges_to_keep(_as_duckdb_doubles(edges), shares)

    def narrowed(self, number: exp.Expr, size: int) -> exp.Expr:
        return cast(copy_if_attached(number), "UTINYINT") if size <= 256 else number

    def grouping_key(self, key: exp.Expr, size: int, rows_per_table: float = 0) -> exp.Expr:
        """Show the bound by a remainder or, for a byte, by the type, which saves a division for each row."""
        is_byte = size == 256 or (size < 256 and rows_per_table > 20_000)  # Then the unused groups do not matter.
        key = self.narrowed(key, size)
        return key if is_byte else sql(":key % :size", key=key, size=size)

    def row_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        # A hash of several values takes in the last by XOR alone, so it is hashed again.
        return sql("CAST(HASH(HASH(:values)) % :p AS BIGINT)", values=values, p=PRIME)

    def _cell(self, x: exp.Expr, grid: Grid, value_range: ValueRange) -> exp.Expr:
        """Round the position in the grid to a cell. NULL goes to cell 0."""
        cell = sql("CAST(:position AS INT)", position=grid.position_sql(x, value_range.low, self.dialect))
        return sql("COALESCE(:cell, 0)", cell=cell) if grid.covers_all and value_range.has_nulls else cell

    def _count_edges_below(self, value: exp.Expr, edges: pa.Array, label: str) -> exp.Expr:
        """In a cell that holds several edges, count those below the value.

        LEN(LIST_FILTER(LIST_SLICE(<edges>, label.code, label.beyond), LAMBDA e: e < x))
        """
        in_cell = call("LIST_SLICE", self._list(edges), exp.column("code", label), exp.column("beyond", label))
        is_below = exp.Var(this=f"LAMBDA e: e < {self.dialect.render(value.copy())}")
        return call("LEN", call("LIST_FILTER", in_cell, is_below))

    def _list(self, values: pa.Array) -> exp.Expr:
        """Write a list. Numbers go as one string, which is far quicker to parse than many literals."""
        if pa.types.is_float64(values.type):
            return exp.Var(this=f"'{values.to_pylist()}'::DOUBLE[]")
        if pa.types.is_signed_integer(values.type):
            return exp.Var(this=f"'{values.to_pylist()}'::{'INT' if values.type == pa.int32() else 'BIGINT'}[]")
        return exp.Var(this=f"[{', '.join(self._literals(values))}]")


def _as_duckdb_doubles(edges: pa.Array) -> Floats:
    """Convert as DuckDB's cast does or, for dates and times, as its EPOCH does."""
    return as_doubles(edges) / _duckdb_unit(edges.type)


def _duckdb_unit(type: pa.DataType) -> float:
    """`as_doubles` gives dates and times in microseconds, and DuckDB's EPOCH gives them in seconds."""
    return 1e6 if pa.types.is_temporal(type) else 1.0
