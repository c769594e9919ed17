"""Snowflake."""

import re
from collections.abc import Mapping
from typing import ClassVar

from sqlglot import exp

from sqltree.dialects.base import Dialect
from sqltree.model.columns import Kind, Value
from sqltree.syntax import name

UNQUOTED_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
"""The names that need no quotes. Snowflake stores such a name in upper case, unless it was created with quotes."""


class SnowflakeDialect(Dialect):
    name = "snowflake"
    star_except = True
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.TIMESTAMP: "TIMESTAMP_NTZ",
        Kind.TIMESTAMPTZ: "TIMESTAMP_TZ",
    }
    collation = "'utf8'"

    def comparison_literal(self, value: Value) -> exp.Expr:
        """Leave a short float bare, since a comparison with a FLOAT column converts it."""
        return self.plain_float(value) if isinstance(value, float) else self.literal(value)

    def identifier(self, text: str) -> exp.Identifier:
        """Write `age` as `"AGE"`, as an ordinary table stores it. A name such as `net pay` keeps its case."""
        return name(self.name_key(text))

    def name_key(self, name: str) -> str:
        """Return the name as Snowflake stores it."""
        return name.upper() if UNQUOTED_NAME.fullmatch(name) else name

    def _float_literal(self, value: float) -> exp.Expr:
        """Cast from text, since even `1e0` is a fixed-point NUMBER."""
        return self.cast(exp.Literal.string(repr(value)), Kind.FLOAT)

    def _infinity_literal(self, value: float) -> exp.Expr:
        return self._float_literal(value)
