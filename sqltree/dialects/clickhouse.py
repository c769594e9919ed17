"""ClickHouse."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import ClassVar

from sqlglot import exp

from sqltree.dialects.base import Dialect, cast, comma_separated, null_when, number
from sqltree.model.columns import Kind
from sqltree.syntax import call


class ClickHouseDialect(Dialect):
    name = "clickhouse"
    star_except = True
    types: ClassVar[Mapping[Kind, str]] = {
        Kind.INTEGER: "Nullable(Int64)",
        Kind.FLOAT: "Nullable(Float64)",
        Kind.DATE: "Date32",
        Kind.TIME: "Time64(6)",
        Kind.TIMESTAMP: "DateTime64(6)",
        Kind.TIMESTAMPTZ: "DateTime64(6, 'UTC')",
        Kind.TEXT: "Nullable(String)",
    }

    def constant_rows(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
        """Unpack an array of tuples.

        SELECT constants.1 AS leaf, constants.2 AS score_0 FROM (SELECT arrayJoin([
          tuple(1, 'yes'),
          tuple(3, 'no')
        ]) AS constants)
        """
        columns = ", ".join(f"constants.{position} AS {column}" for position, column in enumerate(names, 1))
        lines = comma_separated([f"  tuple({', '.join(row)})" for row in rows])
        return [f"SELECT {columns} FROM (SELECT arrayJoin([", *lines, "]) AS constants)"]

    def plain_float(self, value: float) -> exp.Expr:
        """Keep the `.0` of a whole number, since a large integer and a double have no common type."""
        return self.literal(float(value))

    def name_key(self, name: str) -> str:
        """Names are case-sensitive."""
        return name

    def comparable(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return call("toDateTime64", column, 6) if kind in (Kind.TIMESTAMP, Kind.TIMESTAMPTZ) else column

    def _nan_as_null(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return null_when("isNaN", column)

    def _float_literal(self, value: float) -> exp.Expr:
        return number(repr(value))

    def _decimal_literal(self, value: Decimal) -> exp.Expr:
        """Cast from text, since a bare number with a fraction would be a Float64."""
        text = f"{value:f}"
        return cast(exp.Literal.string(text), f"Decimal(76, {len(text.partition('.')[2])})")

    def _temporal_literal(self, value: date | time, kind: Kind) -> exp.Expr:
        """Drop the UTC offset from the text: the type already names the time zone."""
        return super()._temporal_literal(value.replace(tzinfo=None) if isinstance(value, datetime) else value, kind)
