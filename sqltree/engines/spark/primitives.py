"""The pieces of the training queries, in the forms that Spark compiles well."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import pyarrow as pa
from sqlglot import exp

from sqltree.dialects.base import number
from sqltree.dialects.spark import SparkDialect
from sqltree.engines.base import Engine
from sqltree.engines.primitives import PRIME, UNKNOWN_RANGE, Lookup, ValueRange
from sqltree.model.columns import Kind
from sqltree.syntax import call, sql

MAX_INLINE_ROWS = 200
"""A constant table with more rows is registered as a DataFrame, to keep the SQL short."""
MAX_SCANNED_VALUES = 64
"""Up to this many categories, a linear search of an array costs less than a broadcast join."""


class ExplicitSparkDialect(SparkDialect):
    """Writes literals whose meaning no setting changes, so that the user's own SQL can keep its settings."""

    # Under spark.sql.timestampType, a plain TIMESTAMP may have no time zone.
    types: ClassVar[Mapping[Kind, str]] = {**SparkDialect.types, Kind.TIMESTAMPTZ: "TIMESTAMP_LTZ"}
    # Under spark.sql.parser.escapedStringLiterals, a backslash escapes nothing.
    unsafe_characters = rf"{SparkDialect.unsafe_characters}|[\x01-\x1f\\']"

    def _float_literal(self, value: float) -> exp.Expr:
        """Write `0.1D`. Under spark.sql.legacy.exponentLiteralAsDecimal.enabled, `0.1e0` is a DECIMAL."""
        return number(f"{value!r}D")


class SparkPrimitives(Engine):
    dialect = ExplicitSparkDialect()
    max_depth_without_scratch = 16  # Beyond it, the time for a level doubles every level or two.

    def groups_features_apart(self, n_rows: int) -> bool:
        return False  # Each term of a UNION ALL would be a stage of its own.

    def constant_table(self, table: pa.Table) -> exp.Expr:
        """Write a small table as a VALUES list, and register a larger one as a temporary view."""
        return super().constant_table(table) if len(table) <= MAX_INLINE_ROWS else self.register(table)

    def category_code(self, value: exp.Expr, values: pa.Array, label: str) -> Lookup:
        """For a few `values`, of shape (n_categories,), return `COALESCE(ARRAY_POSITION(ARRAY('a', 'b'), x), 0)`."""
        if len(values) > MAX_SCANNED_VALUES or pa.types.is_decimal(values.type):
            return super().category_code(value, values, label)
        return Lookup(sql("COALESCE(:position, 0)", position=call("ARRAY_POSITION", self._array(values), value)))

    def bin_code(self, value: exp.Expr, edges: pa.Array, label: str, value_range: ValueRange = UNKNOWN_RANGE) -> Lookup:
        """Find the bin by a binary search that is written as a fold over halving step sizes:

            CASE WHEN x IS NULL THEN 0 ELSE
                AGGREGATE(ARRAY(2, 1), 0, (n, step) -> IF(GET(ARRAY(1, 5, 9), n + step - 1) < x, n + step, n)) + 1
            END

        `edges` has shape (n_edges,) and is ascending. `n` is the number of edges known to be below x. Nested CASE
        expressions would exceed the 64 KB limit on a Java method.
        """
        steps = pa.array([2**bit for bit in reversed(range(len(edges).bit_length()))])
        search = "AGGREGATE(:steps, 0, (n, step) -> IF(GET(:edges, n + step - 1) < :x, n + step, n)) + 1"
        code = sql(search, steps=self._array(steps), edges=self._array(edges), x=value)
        return Lookup(sql("CASE WHEN :x IS NULL THEN 0 ELSE :code END", x=value, code=code))

    def row_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        return sql("PMOD(XXHASH64(:values), :p)", values=values, p=PRIME)
