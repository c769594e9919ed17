"""Spark, and Databricks, which derives from it."""

from collections.abc import Mapping
from datetime import date, time
from typing import ClassVar

from sqlglot import exp

from sqltree.dialects.base import Dialect, cast
from sqltree.model.columns import Kind
from sqltree.syntax import call


class SparkDialect(Dialect):
    name = "spark"
    star_except = True
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.TIMESTAMP: "TIMESTAMP_NTZ",
        Kind.TIMESTAMPTZ: "TIMESTAMP",
        Kind.TEXT: "STRING",
    }
    stored_as: ClassVar[Mapping[Kind, Kind]] = {Kind.TIME: Kind.TEXT}  # Spark's TIME type is off by default.
    collation = "UTF8_BINARY"
    exact_bare_number = r"-?\d+(\.\d{1,18})?"  # Beside a BIGINT's 20 digits, a DECIMAL keeps 18 after the point.
    unsafe_characters = r"\0|\$(?=\{)"  # ${name} is a variable, even between quotes.

    def legal_name(self, text: str) -> str:
        """`${name}` is a variable in a quoted name too, where it cannot be escaped."""
        return text.replace("${", "_{")

    def element_at(self, index: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """Return `ELEMENT_AT(ARRAY('a', 'b'), CAST(index AS INT))`."""
        return call("ELEMENT_AT", exp.Array(expressions=options), cast(index, "INT"))

    def _temporal_literal(self, value: date | time, kind: Kind) -> exp.Expr:
        """Write a time as text, which compares with both a TIME and a STRING column.

        With all six decimals, it sorts after every shorter way to write the same time, as `x <= threshold` needs.
        """
        if isinstance(value, time):
            return exp.Literal.string(value.isoformat("microseconds"))
        return super()._temporal_literal(value, kind)


class DatabricksDialect(SparkDialect):
    name = "databricks"
