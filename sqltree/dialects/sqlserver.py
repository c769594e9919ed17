"""SQL Server, whose language is T-SQL."""

from collections.abc import Mapping
from typing import ClassVar

from sqlglot import exp

from sqltree.dialects.base import Dialect, FiniteFloatDialect, cast, number
from sqltree.model.columns import Kind
from sqltree.syntax import balanced_chain, call, copy_if_attached

MAX_NAME_LENGTH = 128


class SQLServerDialect(FiniteFloatDialect):
    """Every collation ignores trailing spaces, as a padded CHAR(n) needs. Only `value` makes them count."""

    name = "tsql"
    lateral_join = "CROSS APPLY"
    allows_nested_with = False
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.FLOAT: "FLOAT",
        Kind.TIMESTAMP: "DATETIME2",
        Kind.TIMESTAMPTZ: "DATETIMEOFFSET",
        Kind.TEXT: "NVARCHAR(MAX)",
    }
    collation = "Latin1_General_100_BIN2"
    max_nesting = 6  # The limit is 10. A COALESCE, the CASE that picks the label and two levels in `value` count too.
    unsafe_characters = r"\0|\\(?=\r?\n)"  # A backslash before a line break would remove both.

    def legal_name(self, text: str) -> str:
        """A longer name is an error."""
        return text[:MAX_NAME_LENGTH]

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Convert text to bytes, without the padding of a CHAR(n):

            IIF(DATALENGTH(ISNULL(NULLIF(x, x), '')) > 0, RTRIM(x), x)

        ISNULL converts the empty string to the column's type, which gives it a length only if that type pads.
        """
        if kind is not Kind.TEXT:
            return super().value(column, kind)
        empty = call("ISNULL", call("NULLIF", column, column), "")
        is_padded = exp.GT(this=call("DATALENGTH", empty), expression=number("0"))
        return self._as_bytes(call("IIF", is_padded, call("RTRIM", column), column))

    def is_in(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        return super().is_in(*self._text_operands(value, options))

    def not_in(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        return super().not_in(*self._text_operands(value, options))

    def _text_operands(self, value: exp.Expr, options: list[exp.Expr]) -> tuple[exp.Expr, list[exp.Expr]]:
        """Give a plain text column the binary collation. Other text comes from `value`, and is compared with bytes."""
        if not options[0].find(exp.National):
            return value, options
        if isinstance(value, exp.Column):
            return super().value(value, Kind.TEXT), options
        return value, [self._as_bytes(option) for option in options]

    def _as_bytes(self, text: exp.Expr) -> exp.Expr:
        return cast(self.cast(copy_if_attached(text), Kind.TEXT), "VARBINARY(MAX)")

    def _boolean_literal(self, value: bool) -> exp.Expr:
        return cast(self.literal(int(value)), "BIT")

    def _string(self, text: str) -> exp.Expr:
        return exp.National(this=text)

    def _character(self, code: int) -> exp.Expr:
        return call("NCHAR", code)

    def _concatenation(self, parts: list[exp.Expr]) -> exp.Expr:
        return exp.Paren(this=balanced_chain(exp.Add, parts))
