"""The dialects whose SQL the tests run."""

import math
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import ClassVar

from sqlglot import exp

from sqltree.dialects.base import Dialect, call, cast, null_where, number
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind, Value
from sqltree.syntax import sql

PYTHON_RANGE: dict[Kind, tuple[Value, Value]] = {
    Kind.DATE: (date.min, date.max),
    Kind.TIME: (time.min, time.max),
    Kind.TIMESTAMP: (datetime.min, datetime.max),
    Kind.TIMESTAMPTZ: (datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)),
}


class EndlessTime(Dialect):
    """An engine with `infinity` and `24:00:00`. The tree sees them as the nearest value that Python has."""

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        value = super().value(column, kind)
        if not kind.is_temporal:
            return value
        first, last = map(self.literal, PYTHON_RANGE[kind])
        return sql("CASE WHEN :x < :a THEN :a WHEN :x > :z THEN :z ELSE :x END", x=value, a=first, z=last)


class DuckDB(EndlessTime):
    name = "duckdb"
    picks_at_once = True
    star_except = True
    collation = '"binary"'
    longest_in = 4
    """A longer IN is slow inside CASE, and may become a join, which loses the order of the rows."""

    def comparable(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return self.cast(column, kind) if kind is Kind.TIMESTAMP else column  # It may count nanoseconds.

    def exceeds(self, column: exp.Expr, cut: exp.Expr, kind: Kind) -> exp.Expr:
        if kind not in self.with_nan:
            return super().exceeds(column, cut, kind)
        return sql(":x > :cut AND :x <> :nan", x=column, cut=cut, nan=self._nan(kind))  # Far quicker than NULLIF.

    def among(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        if len(options) <= self.longest_in:
            return super().among(value, options)
        return self._position(value, options) > 0

    def outside(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        if len(options) <= self.longest_in:
            return super().outside(value, options)
        return sql("(:place IS NULL AND :value IS NOT NULL)", place=self._position(value.copy(), options), value=value)

    def _position(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        if isinstance(value, exp.Column) and any(option.is_string for option in options):
            value = self.cast(value, Kind.TEXT)  # It may be a UUID.
        return call("LIST_POSITION", exp.Array(expressions=options), value)

    def pick(self, place: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        return call("LIST_EXTRACT", exp.Array(expressions=options), place)


class Postgres(EndlessTime):
    name = "postgres"
    types: ClassVar[Mapping[Kind, str]] = {**Dialect.types, Kind.FLOAT: "DOUBLE PRECISION", Kind.DECIMAL: "NUMERIC"}
    with_nan: ClassVar[tuple[Kind, ...]] = (Kind.FLOAT, Kind.DECIMAL)
    collation: ClassVar[str | None] = '"C"'
    unwritable = r"\\"  # Its meaning depends on standard_conforming_strings.

    def comparand(self, value: Value) -> exp.Expr:
        return number(repr(value)) if type(value) is float and math.isfinite(value) else self.literal(value)

    def name_key(self, name: str) -> str:
        return name.encode()[:63].decode(errors="ignore")

    def _double(self, value: float) -> exp.Expr:
        return self.cast(exp.Literal.string(repr(value)), Kind.FLOAT)

    def _text(self, value: str) -> exp.Expr:
        if "\0" in value:
            raise SQLTreeError(f"The value {value!r} holds a NUL character, which {self.name} cannot store.")
        return super()._text(value)


class SQLite(Dialect):
    """Dates and times are ISO 8601 text, which sorts rightly once it is all of one width and in UTC."""

    name = "sqlite"
    types: ClassVar[Mapping[Kind, str]] = {Kind.INTEGER: "INTEGER", Kind.FLOAT: "REAL", Kind.TEXT: "TEXT"}
    with_nan = ()
    stored_as: ClassVar[Mapping[Kind, Kind]] = {
        Kind.BOOLEAN: Kind.INTEGER,
        **dict.fromkeys(PYTHON_RANGE, Kind.TEXT),
    }
    collation = "BINARY"
    loose_text = True  # Any column can hold numbers among its text.
    max_nesting = 8  # In older versions the parser's stack has 100 places, for the whole statement.
    greatest_function = "MAX"

    def column(self, name: str, table: str | None = None) -> exp.Expr:
        if table:
            return super().column(name, table)
        return exp.Var(this="`" + name.replace("`", "``") + "`")  # An unknown name in double quotes is a string.

    def comparable(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        if kind is Kind.DATE:
            return call("DATE", column)
        if not kind.is_temporal:
            return column
        # SQLite's own functions round to milliseconds, so the fraction of a second goes round them.
        function, width = ("TIME", 8) if kind is Kind.TIME else ("DATETIME", 19)
        zone = call("LTRIM", call("SUBSTR", column, width + 1), ".0123456789")
        seconds = call(function, exp.DPipe(this=call("SUBSTR", column, 1, width), expression=zone))
        fraction = call("SUBSTR", call("PRINTF", "%.6f", call("SUBSTR", column, width + 1, 7)), -7)
        return exp.DPipe(this=seconds, expression=fraction)

    def _boolean(self, value: bool) -> exp.Expr:
        return self.literal(int(value))

    def _double(self, value: float) -> exp.Expr:
        """SQLite can misread the shortest digits of a double, and any digits of a very large or small one."""
        if Decimal(repr(value)) == Decimal(value):
            return number(repr(value))
        if 1e-60 < abs(value) < 1e60:
            return number(f"{value:.17e}")
        operator, rest = (exp.Mul, value / 2**62) if abs(value) > 1 else (exp.Div, value * 2**62)
        return exp.Paren(this=operator(this=self._double(rest).unnest(), expression=number(str(2**62)), typed=True))

    def _infinity(self, value: float) -> exp.Expr:
        return number("9e999" if value > 0 else "-9e999")

    def _moment(self, value: date | time, kind: Kind) -> exp.Expr:
        if isinstance(value, datetime):
            return exp.Literal.string(value.replace(tzinfo=None).isoformat(" ", "microseconds"))
        return exp.Literal.string(value.isoformat("microseconds") if isinstance(value, time) else str(value))


class Spark(Dialect):
    name = "spark"
    star_except = True
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.TIMESTAMP: "TIMESTAMP_NTZ",
        Kind.TIMESTAMPTZ: "TIMESTAMP",
        Kind.TEXT: "STRING",
    }
    collation = "UTF8_BINARY"
    unwritable = r"\0|\$(?=\{)"  # ${name} is a variable, even between quotes.

    def pick(self, place: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        return call("ELEMENT_AT", exp.Array(expressions=options), cast(place, "INT"))


class ClickHouse(Dialect):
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

    def name_key(self, name: str) -> str:
        return name

    def comparable(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return call("toDateTime64", column, 6) if kind in (Kind.TIMESTAMP, Kind.TIMESTAMPTZ) else column

    def _nan_as_null(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return null_where("isNaN", column)

    def _double(self, value: float) -> exp.Expr:
        return number(repr(value))

    def _decimal(self, value: Decimal) -> exp.Expr:
        text = f"{value:f}"
        return cast(exp.Literal.string(text), f"Decimal(76, {len(text.partition('.')[2])})")

    def _moment(self, value: date | time, kind: Kind) -> exp.Expr:
        return super()._moment(value.replace(tzinfo=None) if isinstance(value, datetime) else value, kind)
