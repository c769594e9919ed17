"""The dialects that are written from their manuals. The tests parse their SQL, but no server runs it."""

import math
import sys
from collections.abc import Mapping
from decimal import Decimal
from typing import ClassVar

from sqlglot import exp

from sqltree.dialects.base import Dialect, call, cast, null_where
from sqltree.dialects.executed import Postgres, Spark
from sqltree.model.columns import Kind, Value


class Snowflake(Dialect):
    name = "snowflake"
    star_except = True
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.TIMESTAMP: "TIMESTAMP_NTZ",
        Kind.TIMESTAMPTZ: "TIMESTAMP_TZ",
    }
    collation = "'utf8'"

    def _infinity(self, value: float) -> exp.Expr:
        return self.cast(exp.Literal.string(str(value)), Kind.FLOAT)


class BigQuery(Dialect):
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
        return call("COLLATE", column, "") if kind is Kind.TEXT else super().value(column, kind)

    def _nan_as_null(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return null_where("IS_NAN", column)

    def _decimal(self, value: Decimal) -> exp.Expr:
        return cast(exp.Literal.string(f"{value:f}"), "BIGNUMERIC")


class Databricks(Spark):
    name = "databricks"


class Redshift(Postgres):
    name = "redshift"
    types: ClassVar[Mapping[Kind, str]] = {**Postgres.types, Kind.TEXT: "VARCHAR(65535)"}
    with_nan = (Kind.FLOAT,)

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return call("COLLATE", column, "case_sensitive") if kind is Kind.TEXT else super().value(column, kind)

    def name_key(self, name: str) -> str:
        return name.lower().encode()[:127].decode(errors="ignore")


class Trino(Dialect):
    name = "trino"
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.TIME: "TIME(6)",
        Kind.TIMESTAMP: "TIMESTAMP(6)",
        Kind.TIMESTAMPTZ: "TIMESTAMP(6) WITH TIME ZONE",
        Kind.TEXT: "VARCHAR",
    }

    def _nan_as_null(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return null_where("IS_NAN", column)


class Finite(Dialect):
    """An engine with neither NaN nor infinity, whose text ignores case and trailing spaces by default."""

    with_nan = ()
    loose_text = True

    def _infinity(self, value: float) -> exp.Expr:
        return self._double(math.copysign(sys.float_info.max, value))


class MySQL(Finite):
    name = "mysql"
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.INTEGER: "SIGNED",
        Kind.TIME: "TIME(6)",
        Kind.TIMESTAMP: "DATETIME(6)",
        Kind.TIMESTAMPTZ: "DATETIME(6)",  # The offset in the text moves it to the session's zone.
        Kind.TEXT: "CHAR CHARACTER SET utf8mb4",
    }
    collation = "utf8mb4_0900_bin"  # Unlike utf8mb4_bin, it counts trailing spaces.

    def _text(self, value: str) -> exp.Expr:
        return exp.Literal.string(value)


class SQLServer(Finite):
    name = "tsql"
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.FLOAT: "FLOAT",
        Kind.TIMESTAMP: "DATETIME2",
        Kind.TIMESTAMPTZ: "DATETIMEOFFSET",
    }
    max_nesting = 8  # The limit is 10, and COALESCE and the choice of a label count too.

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Every collation ignores trailing spaces, so text is compared as bytes."""
        return _bytes(column) if kind is Kind.TEXT else super().value(column, kind)

    def comparand(self, value: Value) -> exp.Expr:
        return _bytes(self._text(value)) if isinstance(value, str) else self.literal(value)

    def _boolean(self, value: bool) -> exp.Expr:
        return cast(self.literal(int(value)), "BIT")

    def _text(self, value: str) -> exp.Expr:
        return exp.National(this=value)


def _bytes(text: exp.Expr) -> exp.Expr:
    return cast(cast(text, "NVARCHAR(MAX)"), "VARBINARY(MAX)")
