"""BigQuery, whose language is GoogleSQL."""

import unicodedata
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import ClassVar

from sqlglot import exp

from sqltree.dialects.base import Dialect, cast, comma_separated, null_when, number
from sqltree.model.columns import Kind
from sqltree.syntax import call

NAME_CATEGORIES = ("L", "M", "N", "Pc", "Pd")
"""The Unicode categories that a column's name may use: letters, marks, numbers, underscores and dashes."""
NAME_SYMBOLS = " &%=+:'<>#|"
"""The other characters that it may use."""
MAX_NAME_LENGTH = 300


class BigQueryDialect(Dialect):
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

    def constant_rows(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
        """Unpack an array of structs, which take their field names from the first.

        SELECT * FROM UNNEST([
          STRUCT(1 AS leaf, 'yes' AS score_0),
          STRUCT(3, 'no')
        ])
        """
        first = [f"{literal} AS {column}" for literal, column in zip(rows[0], names, strict=True)]
        lines = comma_separated([f"  STRUCT({', '.join(row)})" for row in [first, *rows[1:]]])
        return ["SELECT * FROM UNNEST([", *lines, "])"]

    def plain_float(self, value: float) -> exp.Expr:
        """Keep the `.0` of a whole number, since an array's structs must have the same types."""
        return self.literal(float(value))

    def legal_name(self, text: str) -> str:
        """Write `proba_N/A` as `proba_N_A`."""
        return "".join(character if _is_legal(character) else "_" for character in text[:MAX_NAME_LENGTH])

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """For text, return `COLLATE(x, '')`, which removes any collation from the column."""
        return call("COLLATE", column, "") if kind is Kind.TEXT else super().value(column, kind)

    def _nan_as_null(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return null_when("IS_NAN", column)

    def _float_literal(self, value: float) -> exp.Expr:
        return number(repr(value))

    def _decimal_literal(self, value: Decimal) -> exp.Expr:
        return cast(exp.Literal.string(f"{value:f}"), "BIGNUMERIC")


def _is_legal(character: str) -> bool:
    return character in NAME_SYMBOLS or unicodedata.category(character).startswith(NAME_CATEGORIES)
