"""The pieces of the training queries, in ClickHouse's SQL."""

from collections.abc import Sequence

import pyarrow as pa
from sqlglot import exp

from sqltree.dialects.base import cast
from sqltree.dialects.clickhouse import ClickHouseDialect
from sqltree.engines.base import Engine
from sqltree.engines.primitives import PRIME, UNKNOWN_RANGE, Lookup, ValueRange
from sqltree.syntax import alias, call, select, sql

BIT_FUNCTIONS = {exp.BitwiseAnd: "bitAnd", exp.BitwiseOr: "bitOr", exp.BitwiseRightShift: "bitShiftRight"}


class TrainingDialect(ClickHouseDialect):
    """Also rewrites the parts of the training queries that sqlglot leaves in a form that ClickHouse lacks."""

    def render(self, tree: exp.Expr) -> str:
        for cte in tree.find_all(exp.CTE):
            cte.set("materialized", None)
        for node in reversed(list(tree.find_all(*BIT_FUNCTIONS))):  # Inner nodes come first.
            function = exp.Anonymous(this=BIT_FUNCTIONS[type(node)], expressions=[node.this, node.expression])
            tree = function if node is tree else tree
            node.replace(function)
        return super().render(tree)


class ClickHousePrimitives(Engine):
    dialect = TrainingDialect()

    def constant_table(self, table: pa.Table) -> exp.Expr:
        """Unnest a list for each column, side by side. A list is parsed as one literal, so it may be long.

        (SELECT parent, threshold FROM system.one ARRAY JOIN [0, 1] AS parent, [4, 7] AS threshold)
        """
        lists = [alias(self._array(values), name) for name, values in zip(table.column_names, table, strict=True)]
        query = select("SELECT :columns FROM system.one", columns=[*map(exp.column, table.column_names)])
        query.set("joins", [exp.Join(this=lists[0], expressions=lists[1:], kind="ARRAY")])
        return exp.Subquery(this=query)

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
        n_below = sql("0")
        array: exp.Expr = exp.Paren(this=alias(self._array(edges), f"{label}_edges"))
        for step in (2**bit for bit in reversed(range(len(edges).bit_length()))):
            count = f"{label}_{step}"
            index = call("least", sql(":n + :step", n=exp.column(count), step=step), len(edges))
            is_above = sql(":x > :edge", x=value, edge=call("arrayElement", array, index))
            n_below = sql(
                ":n + :step * :is_above", n=exp.Paren(this=alias(n_below, count)), step=step, is_above=is_above
            )
            array = exp.column(f"{label}_edges")
        code = call("least", n_below, len(edges))  # A value above all the edges has passed the last one several times.
        return Lookup(sql("COALESCE(CAST(:x IS NOT NULL AS INT) * (:n + 1), 0)", x=value, n=code))

    def row_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        # The hash of a NULL would be NULL.
        parts = [sql("COALESCE(:hash, 0)", hash=call("cityHash64", value)) for value in values]
        return sql(":hash % :p", hash=call("intHash64", call("cityHash64", *parts)), p=PRIME)
