"""SQLite."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from fractions import Fraction
from typing import ClassVar

from sqlglot import exp

from sqltree.dialects.base import (
    PYTHON_TEMPORAL_RANGE,
    Dialect,
    number,
)
from sqltree.model.columns import Kind
from sqltree.syntax import call

MAX_PARSING_ERROR = Fraction(1, 64)
"""A bound on SQLite's error in parsing 15 digits with no exponent, as a fraction of the gap between two doubles.

It scales the digits by powers of ten, with 64 bits of precision or more. Its at most 22 roundings give 22 / 2048.
"""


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

    def plain_float(self, value: float) -> exp.Expr:
        """A bare number with a fraction is already a double."""
        return super().plain_float(value) if value % 1 == 0 else self.literal(value)

    def _boolean_literal(self, value: bool) -> exp.Expr:
        return self.literal(int(value))

    def _float_literal(self, value: float) -> exp.Expr:
        """Write a double so that SQLite parses it exactly.

        SQLite can misread the shortest digits of a double, so 1/3 is written `0.333333333333333315`. It can misread any
        digits of a very large or small one, so that is written as a moderate number, multiplied or divided by powers of
        two, which is exact.
        """
        if _is_read_exactly(value):
            return number(repr(value))
        if 1e-60 < abs(value) < 1e60:
            return number(f"{value:#.18g}" if abs(value) < 1e15 else f"{value:.17e}")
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


def _is_read_exactly(value: float) -> bool:
    """Whether SQLite reads `repr(value)` as this double: the digits are exact, or few and far from a rounding tie."""
    text = repr(value)
    error = Fraction(text) - Fraction(value)
    if not error:
        return True
    if "e" in text or len(Decimal(text).as_tuple().digits) > 15:
        return False
    gap = Fraction(math.nextafter(value, math.copysign(math.inf, error))) - Fraction(value)
    return error / gap < Fraction(1, 2) - MAX_PARSING_ERROR
