"""PostgreSQL, and Redshift, which derives from it."""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

from sqlglot import exp

from sqltree.dialects.base import Dialect, TemporalClampingDialect, cast, number, union_of_rows
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind, Value
from sqltree.syntax import call, copy_if_attached

END_OF_TEXT = "|"
"""What Redshift appends to both sides of a comparison of text, since it ignores trailing spaces."""


class PostgresDialect(TemporalClampingDialect):
    name = "postgres"
    types: ClassVar[Mapping[Kind, str]] = {**Dialect.types, Kind.FLOAT: "DOUBLE PRECISION", Kind.DECIMAL: "NUMERIC"}
    with_nan: ClassVar[tuple[Kind, ...]] = (Kind.FLOAT, Kind.DECIMAL)
    collation: ClassVar[str | None] = '"C"'
    lateral_join: ClassVar[str | None] = "CROSS JOIN LATERAL"
    subquery_fence = "OFFSET 0"
    exact_bare_number = r"[-+.e\d]+"  # A NUMERIC has any length, and is converted through its text.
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


class RedshiftDialect(PostgresDialect):
    name = "redshift"
    types: ClassVar[Mapping[Kind, str]] = {**PostgresDialect.types, Kind.TEXT: "VARCHAR(65535)"}
    with_nan = (Kind.FLOAT,)
    has_inexact_text_equality = True
    exact_bare_number = Dialect.exact_bare_number
    lateral_join = None
    subquery_fence = ""

    def constant_rows(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
        """Redshift has VALUES only in INSERT."""
        return union_of_rows(names, rows)

    def comparison_literal(self, value: Value) -> exp.Expr:
        """End text as `value` does: `'tea|'`."""
        if isinstance(value, str):
            return self.literal(value + END_OF_TEXT)
        return self.plain_float(value) if isinstance(value, float) else self.literal(value)

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """For text, return `COLLATE(CAST(x AS VARCHAR(65534)) || '|', 'case_sensitive')`.

        The cast removes the padding of a CHAR(n), and leaves room for one more character.
        """
        if kind is not Kind.TEXT:
            return super().value(column, kind)
        text = cast(copy_if_attached(column), "VARCHAR(65534)")
        return call("COLLATE", exp.DPipe(this=text, expression=self.literal(END_OF_TEXT)), "case_sensitive")

    def name_key(self, name: str) -> str:
        """Redshift ignores the case of a name, and truncates it to 127 bytes."""
        return name.lower().encode()[:127].decode(errors="ignore")
