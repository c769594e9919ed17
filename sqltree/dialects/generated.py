"""The dialects that are written from their manuals. The tests parse their SQL, but do not run it."""

import math
import sys
from collections.abc import Mapping
from decimal import Decimal
from typing import ClassVar

from sqlglot import exp

from sqltree.dialects.base import Dialect, call, cast, null_when
from sqltree.dialects.executed import PostgresDialect, SparkDialect
from sqltree.model.columns import Kind, Value


class SnowflakeDialect(Dialect):
    name = "snowflake"
    star_except = True
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.TIMESTAMP: "TIMESTAMP_NTZ",
        Kind.TIMESTAMPTZ: "TIMESTAMP_TZ",
    }
    collation = "'utf8'"

    def _infinity_literal(self, value: float) -> exp.Expr:
        return self.cast(exp.Literal.string(str(value)), Kind.FLOAT)


class BigQueryDialect(Dialect):
    name = "bigquery"
    star_except = True
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.INTEGER: "INT64",
        Kind.FLOAT: "FLOAT64",
        Kind.TIMESTAMP: "DATETIME",
        Kind.TIMESTAMPTZ: "TIMESTAMP",
        Kind.TEXT: "STRING",
    }

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """For text, return `COLLATE(x, '')`, which removes any collation from the column."""
        return call("COLLATE", column, "") if kind is Kind.TEXT else super().value(column, kind)

    def _nan_as_null(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return null_when("IS_NAN", column)

    def _decimal_literal(self, value: Decimal) -> exp.Expr:
        return cast(exp.Literal.string(f"{value:f}"), "BIGNUMERIC")


class DatabricksDialect(SparkDialect):
    name = "databricks"


class RedshiftDialect(PostgresDialect):
    name = "redshift"
    types: ClassVar[Mapping[Kind, str]] = {**PostgresDialect.types, Kind.TEXT: "VARCHAR(65535)"}
    with_nan = (Kind.FLOAT,)
    lateral_join = None
    subquery_fence = ""

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """For text, return `COLLATE(x, 'case_sensitive')`."""
        return call("COLLATE", column, "case_sensitive") if kind is Kind.TEXT else super().value(column, kind)

    def name_key(self, name: str) -> str:
        """Redshift ignores the case of a name, and truncates it to 127 bytes."""
        return name.lower().encode()[:127].decode(errors="ignore")


class TrinoDialect(Dialect):
    name = "trino"
    lateral_join = "CROSS JOIN LATERAL"
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.TIME: "TIME(6)",
        Kind.TIMESTAMP: "TIMESTAMP(6)",
        Kind.TIMESTAMPTZ: "TIMESTAMP(6) WITH TIME ZONE",
        Kind.TEXT: "VARCHAR",
    }

    def _nan_as_null(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return null_when("IS_NAN", column)


class FiniteFloatDialect(Dialect):
    """A base for engines that have no NaN or infinity, and whose default collations ignore letter case."""

    with_nan = ()
    has_inexact_text_equality = True

    def _infinity_literal(self, value: float) -> exp.Expr:
        """Use the largest finite double instead."""
        return self._float_literal(math.copysign(sys.float_info.max, value))


class MySQLDialect(FiniteFloatDialect):
    name = "mysql"
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.INTEGER: "SIGNED",
        Kind.TIME: "TIME(6)",
        Kind.TIMESTAMP: "DATETIME(6)",
        Kind.TIMESTAMPTZ: "DATETIME(6)",  # MySQL converts a literal with an offset to the session's time zone.
        Kind.TEXT: "CHAR CHARACTER SET utf8mb4",
    }
    collation = "utf8mb4_0900_bin"  # Unlike utf8mb4_bin, it counts trailing spaces.

    def _text_literal(self, value: str) -> exp.Expr:
        """sqlglot escapes every character for MySQL, where `||` would mean OR."""
        return exp.Literal.string(value)


class SQLServerDialect(FiniteFloatDialect):
    name = "tsql"
    lateral_join = "CROSS APPLY"
    allows_nested_with = False
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.FLOAT: "FLOAT",
        Kind.TIMESTAMP: "DATETIME2",
        Kind.TIMESTAMPTZ: "DATETIMEOFFSET",
    }
    max_nesting = 8  # The limit is 10, and the enclosing COALESCE and the CASE that picks the label count too.

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Compare text as bytes, since every collation ignores trailing spaces."""
        return _as_bytes(column) if kind is Kind.TEXT else super().value(column, kind)

    def comparison_literal(self, value: Value) -> exp.Expr:
        return _as_bytes(self._text_literal(value)) if isinstance(value, str) else self.literal(value)

    def _boolean_literal(self, value: bool) -> exp.Expr:
        return cast(self.literal(int(value)), "BIT")

    def _text_literal(self, value: str) -> exp.Expr:
        return exp.National(this=value)


def _as_bytes(text: exp.Expr) -> exp.Expr:
    """Return `CAST(CAST(x AS NVARCHAR(MAX)) AS VARBINARY(MAX))`."""
    return cast(cast(text, "NVARCHAR(MAX)"), "VARBINARY(MAX)")
