"""MySQL and MariaDB, which get the same SQL."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from typing import ClassVar

from sqlglot import exp

from sqltree.dialects.base import Dialect, FiniteFloatDialect, cast, union_of_rows
from sqltree.model.columns import Kind, Value
from sqltree.syntax import call, copy_if_attached, sql

MAX_NAME_LENGTH = 64


class MySQLDialect(FiniteFloatDialect):
    """Writes SQL that means the same under any `sql_mode`, `time_zone` and connection character set."""

    name = "mysql"
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.INTEGER: "SIGNED",
        Kind.TIME: "TIME(6)",
        Kind.TIMESTAMP: "DATETIME(6)",
        Kind.TIMESTAMPTZ: "DATETIME(6)",  # In UTC.
        Kind.TEXT: "CHAR CHARACTER SET utf8mb4",
    }
    has_inexact_text_equality = True  # The default collations ignore letter case.
    exact_bare_number = r"[-+.e\d]+"  # A DECIMAL has up to 65 digits, and is converted through its text.
    # NO_BACKSLASH_ESCAPES changes the meaning of a backslash, and so of the escapes for control characters.
    unsafe_characters = r"[\\\0-\x1f]"

    def constant_rows(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
        """MySQL and MariaDB have no form of VALUES in common."""
        return union_of_rows(names, rows)

    def comparison_literal(self, value: Value) -> exp.Expr:
        """Convert text that is not ASCII as `value` does, since a literal is in the connection's character set."""
        literal = self.literal(value)
        return self.value(literal, Kind.TEXT) if isinstance(value, str) and not value.isascii() else literal

    def legal_name(self, text: str) -> str:
        """A name cannot hold NUL or a character beyond U+FFFF, such as an emoji, nor end with white space."""
        return re.sub(r"[^\x01-\uffff]|\s\Z", "_", text[:MAX_NAME_LENGTH])

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Compare text as UTF-8 bytes, since the engines share no collation that counts trailing spaces."""
        if kind is Kind.TEXT:
            return cast(self.cast(copy_if_attached(column), kind), "BINARY")
        return super().value(column, kind)

    def comparable(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Convert a TIMESTAMP, which reads as the session's local time, to UTC.

        Unlike CONVERT_TZ, UNIX_TIMESTAMP takes the stored instant, so it is right in the hour that repeats in autumn.
        """
        if kind is not Kind.TIMESTAMPTZ:
            return column
        microseconds = sql(":seconds * 1000000", seconds=call("UNIX_TIMESTAMP", column))
        return call("TIMESTAMPADD", exp.Var(this="MICROSECOND"), microseconds, self.literal(datetime(1970, 1, 1)))

    def _temporal_literal(self, value: date | time, kind: Kind) -> exp.Expr:
        """Drop the UTC offset, which MariaDB does not read."""
        return super()._temporal_literal(value.replace(tzinfo=None) if isinstance(value, datetime) else value, kind)

    def _character(self, code: int) -> exp.Expr:
        return exp.Var(this=f"CHAR({code} USING ascii)")

    def _concatenation(self, parts: list[exp.Expr]) -> exp.Expr:
        """`||` would mean OR."""
        return call("CONCAT", *parts)
