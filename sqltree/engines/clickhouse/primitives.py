"""The pieces of the training queries, in ClickHouse's SQL."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Floats
from sqltree.dialects.base import cast
from sqltree.dialects.clickhouse import ClickHouseDialect
from sqltree.engines.base import Engine
from sqltree.engines.grid import fit_grid
from sqltree.engines.primitives import PRIME, UNKNOWN_RANGE, Lookup, ValueRange, as_doubles
from sqltree.syntax import alias, call, select, sql

BIT_FUNCTIONS = {exp.BitwiseAnd: "bitAnd", exp.BitwiseOr: "bitOr", exp.BitwiseRightShift: "bitShiftRight"}
MAX_RESAMPLE_BINS = 4096
"""The limit of older servers."""


class TrainingDialect(ClickHouseDialect):
    """Also rewrites the parts of the training queries that sqlglot leaves in a form that ClickHouse lacks."""

    def render(self, tree: exp.Expr) -> str:
        for cte in tree.find_all(exp.CTE):
            cte.set("materialized", None)
        for data_type in tree.find_all(exp.DataType):
            data_type.set("nullable", False)  # Under cast_keep_nullable, only what can be NULL pays for that.
        for node in reversed(list(tree.find_all(*BIT_FUNCTIONS))):  # Inner nodes come first.
            function = exp.Anonymous(this=BIT_FUNCTIONS[type(node)], expressions=[node.this, node.expression])
            tree = function if node is tree else tree
            node.replace(function)
        return super().render(tree)


class ClickHousePrimitives(Engine):
    dialect = TrainingDialect()
    sums_into_arrays = True

    def max_pending_steps(self, n_rows: int) -> int:
        return 1  # Storing rows in memory costs less than one step's joins.

    def constant_table(self, table: pa.Table) -> exp.Expr:
        """Unnest a list for each column, side by side. A list is parsed as one literal, so it may be long.

        (SELECT parent, threshold FROM system.one ARRAY JOIN [0, 1] AS parent, [4, 7] AS threshold)
        """
        lists = [alias(self._array(values), name) for name, values in zip(table.column_names, table, strict=True)]
        query = select("SELECT :columns FROM system.one", columns=[*map(exp.column, table.column_names)])
        return exp.Subquery(this=_with_array_join(query, lists))

    def _array(self, values: pa.Array) -> exp.Expr:
        """Without a cast, integers would get the narrowest type that holds them."""
        array = super()._array(values)
        return cast(array, f"Array(Int{values.type.bit_width})") if pa.types.is_signed_integer(values.type) else array

    def category_code(self, value: exp.Expr, values: pa.Array, label: str) -> Lookup:
        """For text, return `transform(x, ['a', 'b'], [1, 2], 0)`, which is a hash lookup."""
        if not pa.types.is_string(values.type):
            return super().category_code(value, values, label)
        codes = self._array(pa.array(range(1, len(values) + 1)))
        return Lookup(sql("COALESCE(:code, 0)", code=call("transform", value, self._array(values), codes, 0)))

    def bin_code(self, value: exp.Expr, edges: pa.Array, label: str, value_range: ValueRange = UNKNOWN_RANGE) -> Lookup:
        """Count the edges below the value by a binary search with no branches. An alias names each partial count.

        ((0 AS n2) + 2 * (x > edges[LEAST(n2 + 2, 3)]) AS n1) + 1 * (x > edges[LEAST(n1 + 1, 3)])
        """
        if not len(edges):
            return super().bin_code(value, edges, label)
        n_below, n_unknown = sql("0"), len(edges)
        if pa.types.is_floating(edges.type) and len(edges) > 16:
            n_below, n_unknown = self._count_by_grid(value, as_doubles(edges), value_range)
        array: exp.Expr = exp.Paren(this=alias(self._array(edges), f"{label}_edges"))
        for step in (2**bit for bit in reversed(range(n_unknown.bit_length()))):
            count = f"{label}_{step}"
            index = call("least", sql(":n + :step", n=exp.column(count), step=step), len(edges))
            is_above = sql(":x > :edge", x=value, edge=call("arrayElement", array, index))
            n_below = sql(
                ":n + :step * :is_above", n=exp.Paren(this=alias(n_below, count)), step=step, is_above=is_above
            )
            array = exp.column(f"{label}_edges")
        code = call("least", n_below, len(edges))  # A value above all the edges has passed the last one several times.
        return Lookup(sql("COALESCE(CAST(:x IS NOT NULL AS INT) * (:n + 1), 0)", x=value, n=code))

    def _count_by_grid(self, value: exp.Expr, edges: Floats, value_range: ValueRange) -> tuple[exp.Expr, int]:
        """Count the edges that lie below the value's cell in a `Grid`. Also return how many more may be below it.

        The cast rounds down, and LN is approximate. So a value may belong to the next cell too.
        """
        grid = fit_grid(edges).covering(value_range.low, value_range.high)
        first, beyond = grid.edges_in_cells(edges)
        cell = call(
            "toUInt32", grid.position_sql(call("ifNull", value, float(edges[0])), value_range.low, self.dialect)
        )
        lookup = call("arrayElement", self._array(pa.array(first, pa.int32())), cell + 1)
        return lookup, int((np.append(beyond[1:], len(edges)) - first).max())

    def histogram_query(
        self, rows: exp.Expr, codes: Sequence[exp.Expr], n_bins: Sequence[int], values: Sequence[exp.Expr]
    ) -> exp.Query | None:
        """The combinator Resample uses a code as an array index, so only the slot is hashed.

        SELECT slot, bin, sum0 FROM (
            SELECT slot, arrayConcat(sumResample(0, 256, 1)(w, code0), ...) AS sums0 FROM rows GROUP BY slot
        ) ARRAY JOIN range(512) AS bin, sums0 AS sum0 WHERE sum0 > 0
        """
        if max(n_bins) > MAX_RESAMPLE_BINS:
            return None
        keys = [f"assumeNotNull({self.dialect.render(code)})" for code in codes]
        arrays, unnested = [], [alias(call("range", sum(n_bins)), "bin")]
        for i, value in enumerate(map(self.dialect.render, values)):
            parts = (
                f"sumResample(0, {n}, 1)(assumeNotNull({value}), {key})" for n, key in zip(n_bins, keys, strict=True)
            )
            arrays.append(exp.Var(this=f"arrayConcat({', '.join(parts)}) AS sums{i}"))
            unnested.append(alias(exp.column(f"sums{i}"), f"sum{i}"))
        query = select(
            "SELECT slot, :columns FROM (SELECT slot, :arrays FROM :rows GROUP BY slot) AS by_slot WHERE sum0 > 0",
            columns=[exp.column(each.alias) for each in unnested],
            arrays=arrays,
            rows=rows,
        )
        query.set("settings", [sql("aggregate_functions_null_for_empty = 0")])  # An array cannot be NULL.
        return _with_array_join(query, unnested)

    def row_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        # The hash of a NULL would be NULL.
        parts = [sql("COALESCE(:hash, 0)", hash=call("cityHash64", value)) for value in values]
        return sql(":hash % :p", hash=call("intHash64", call("cityHash64", *parts)), p=PRIME)


def _with_array_join(query: exp.Select, arrays: Sequence[exp.Expr]) -> exp.Select:
    query.set("joins", [exp.Join(this=arrays[0], expressions=arrays[1:], kind="ARRAY")])
    return query
