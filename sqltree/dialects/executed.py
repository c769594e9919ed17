"""The dialects whose SQL the tests run on a real engine."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import ClassVar

from sqlglot import exp

from sqltree.dialects.base import Dialect, call, cast, null_when, number
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind, Value
from sqltree.syntax import sql

PYTHON_TEMPORAL_RANGE: dict[Kind, tuple[Value, Value]] = {
    Kind.DATE: (date.min, date.max),
    Kind.TIME: (time.min, time.max),
    Kind.TIMESTAMP: (datetime.min, datetime.max),
    Kind.TIMESTAMPTZ: (datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)),
}
"""The earliest and latest value of each temporal kind that Python can represent."""


class TemporalClampingDialect(Dialect):
    """A base for engines whose dates and times go beyond Python's, such as `infinity` and `24:00:00`."""

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Also clamp dates and times to the range that Python can represent."""
        value = super().value(column, kind)
        if not kind.is_temporal:
            return value
        low, high = map(self.literal, PYTHON_TEMPORAL_RANGE[kind])
        return sql("CASE WHEN :x < :low THEN :low WHEN :x > :high THEN :high ELSE :x END", x=value, low=low, high=high)


class DuckDBDialect(TemporalClampingDialect):
    name = "duckdb"
    has_constant_time_lookup = True
    star_except = True
    collation = '"binary"'
    max_in_list = 4
    """A longer IN list is slow inside CASE, and may become a join, which loses the order of the rows."""

    def comparable(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Cast a timestamp to microseconds, since the column may be a TIMESTAMP_NS."""
        return self.cast(column, kind) if kind is Kind.TIMESTAMP else column

    def greater_than(self, column: exp.Expr, threshold: exp.Expr, kind: Kind) -> exp.Expr:
        """For floats, return `x > 2 AND x <> CAST('NaN' AS DOUBLE)`, which is much faster than NULLIF."""
        if kind not in self.with_nan:
            return super().greater_than(column, threshold, kind)
        return sql(":x > :threshold AND :x <> :nan", x=column, threshold=threshold, nan=self._nan_literal(kind))

    def is_in(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """For a long list, return `LIST_POSITION(['a', 'b', ...], x) > 0`."""
        if len(options) <= self.max_in_list:
            return super().is_in(value, options)
        return self._list_position(value, options) > 0

    def not_in(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """For a long list, return `(LIST_POSITION(['a', 'b', ...], x) IS NULL AND NOT x IS NULL)`."""
        if len(options) <= self.max_in_list:
            return super().not_in(value, options)
        position = self._list_position(value.copy(), options)
        return sql("(:position IS NULL AND :value IS NOT NULL)", position=position, value=value)

    def _list_position(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        if isinstance(value, exp.Column) and any(option.is_string for option in options):
            value = self.cast(value, Kind.TEXT)  # The column may be a UUID.
        return call("LIST_POSITION", exp.Array(expressions=options), value)

    def element_at(self, index: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """Return `LIST_EXTRACT(['a', 'b'], index)`."""
        return call("LIST_EXTRACT", exp.Array(expressions=options), index)


class PostgresDialect(TemporalClampingDialect):
    name = "postgres"
    types: ClassVar[Mapping[Kind, str]] = {**Dialect.types, Kind.FLOAT: "DOUBLE PRECISION", Kind.DECIMAL: "NUMERIC"}
    with_nan: ClassVar[tuple[Kind, ...]] = (Kind.FLOAT, Kind.DECIMAL)
    collation: ClassVar[str | None] = '"C"'
    lateral_join: ClassVar[str | None] = "CROSS JOIN LATERAL"
    subquery_fence = "OFFSET 0"
    unsafe_characters = r"\\"  # A backslash's meaning depends on standard_conforming_strings.

    def comparison_literal(self, value: Value) -> exp.Expr:
        """Write a finite float as a bare number, `0.1`, instead of `CAST('0.1' AS DOUBLE PRECISION)`."""
        return number(repr(value)) if type(value) is float and math.isfinite(value) else self.literal(value)

    def name_key(self, name: str) -> str:
        """PostgreSQL keeps the case of a quoted name, but truncates it to 63 bytes."""
        return name.encode()[:63].decode(errors="ignore")

    def _float_literal(self, value: float) -> exp.Expr:
        return self.cast(exp.Literal.string(repr(value)), Kind.FLOAT)

    def _text_literal(self, value: str) -> exp.Expr:
        if "\0" in value:
            raise SQLTreeError(f"The value {value!r} holds a NUL character, which {self.name} cannot store.")
        return super()._text_literal(value)


class SQLiteDialect(Dialect):
    """SQLite stores dates and times as ISO 8601 text, which sorts correctly once it is fixed-width and in UTC."""

    name = "sqlite"
    types: ClassVar[Mapping[Kind, str]] = {Kind.INTEGER: "INTEGER", Kind.FLOAT: "REAL", Kind.TEXT: "TEXT"}
    with_nan = ()
    stored_as: ClassVar[Mapping[Kind, Kind]] = {
        Kind.BOOLEAN: Kind.INTEGER,
        **dict.fromkeys(PYTHON_TEMPORAL_RANGE, Kind.TEXT),
    }
    collation = "BINARY"
    has_inexact_text_equality = True  # Any column can hold numbers among its text.
    max_nesting = 8  # In older versions the parser's stack holds 100 entries, for the whole statement.
    greatest_function = "MAX"
    subquery_fence = "LIMIT -1 OFFSET 0"

    def constant_rows(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
        """A VALUES list cannot be given column names, but its own are `column1`, `column2` and so on."""
        columns = ", ".join(f"column{position} AS {name}" for position, name in enumerate(names, 1))
        return [f"SELECT {columns} FROM (VALUES", *super().constant_rows(names, rows)[1:-1], ")"]

    def column(self, name: str, table: str | None = None) -> exp.Expr:
        """Put an unqualified name in backquotes, since SQLite reads an unknown name in double quotes as a string."""
        if table:
            return super().column(name, table)
        return exp.Var(this="`" + name.replace("`", "``") + "`")

    def comparable(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Rewrite dates and times as fixed-width text in UTC. For a timestamp:

            DATETIME(SUBSTR(x, 1, 19) || LTRIM(SUBSTR(x, 20), '.0123456789'))
            || SUBSTR(PRINTF('%.6f', SUBSTR(x, 20, 7)), -7)

        SQLite's own functions round to milliseconds. So the fraction of a second is cut out, the rest is converted, and
        the fraction is appended with six digits.
        """
        if kind is Kind.DATE:
            return call("DATE", column)
        if not kind.is_temporal:
            return column
        # `width` is the length of the text up to the whole seconds.
        function, width = ("TIME", 8) if kind is Kind.TIME else ("DATETIME", 19)
        utc_offset = call("LTRIM", call("SUBSTR", column, width + 1), ".0123456789")
        seconds = call(function, exp.DPipe(this=call("SUBSTR", column, 1, width), expression=utc_offset))
        fraction = call("SUBSTR", call("PRINTF", "%.6f", call("SUBSTR", column, width + 1, 7)), -7)
        return exp.DPipe(this=seconds, expression=fraction)

    def _boolean_literal(self, value: bool) -> exp.Expr:
        return self.literal(int(value))

    def _float_literal(self, value: float) -> exp.Expr:
        """Write a double so that SQLite parses it exactly.

        SQLite can misread the shortest digits of a double, so 0.1 is written `1.00000000000000006e-01`. It can misread
        any digits of a very large or small one, so that is written as a moderate number, multiplied or divided by
        powers of two, which is exact.
        """
        if Decimal(repr(value)) == Decimal(value):
            return number(repr(value))
        if 1e-60 < abs(value) < 1e60:
            return number(f"{value:.17e}")
        scale = 2**62  # The largest power of two that SQLite holds as an integer.
        operator, scaled = (exp.Mul, value / scale) if abs(value) > 1 else (exp.Div, value * scale)
        operand = self._float_literal(scaled).unnest()
        return exp.Paren(this=operator(this=operand, expression=number(str(scale)), typed=True))

    def _infinity_literal(self, value: float) -> exp.Expr:
        """SQLite has no name for infinity, but reads a number that overflows as infinite."""
        return number("9e999" if value > 0 else "-9e999")

    def _temporal_literal(self, value: date | time, kind: Kind) -> exp.Expr:
        if isinstance(value, datetime):
            return exp.Literal.string(value.replace(tzinfo=None).isoformat(" ", "microseconds"))
        return exp.Literal.string(value.isoformat("microseconds") if isinstance(value, time) else str(value))


class SparkDialect(Dialect):
    name = "spark"
    star_except = True
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.TIMESTAMP: "TIMESTAMP_NTZ",
        Kind.TIMESTAMPTZ: "TIMESTAMP",
        Kind.TEXT: "STRING",
    }
    collation = "UTF8_BINARY"
    unsafe_characters = r"\0|\$(?=\{)"  # ${name} is a variable, even between quotes.

    def element_at(self, index: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """Return `ELEMENT_AT(ARRAY('a', 'b'), CAST(index AS INT))`."""
        return call("ELEMENT_AT", exp.Array(expressions=options), cast(index, "INT"))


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
