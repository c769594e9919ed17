"""Forms of SQL that only DuckDB needs."""

from collections.abc import Collection

from sqlglot import exp

from sqltree.dialects import Dialect
from sqltree.dialects.base import call, cast
from sqltree.model.columns import Kind
from sqltree.syntax import sql


def without_statistics(dialect: Dialect, column: exp.Expr, kind: Kind) -> exp.Expr:
    return call("TRY", column) if dialect.name == "duckdb" and kind is Kind.FLOAT else column


def position_in(dialect: Dialect, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
    if isinstance(value, exp.Column) and any(option.is_string for option in options):
        value = dialect.cast(value, Kind.TEXT)
    return sql("COALESCE(:position, 0)", position=call("LIST_POSITION", exp.Array(expressions=options), value))


def has_code(code: exp.Expr, codes: Collection[int], n_codes: int) -> exp.Expr:
    bits = "".join("01"[each in codes] for each in range(n_codes))
    return exp.EQ(this=call("GET_BIT", cast(exp.Literal.string(bits), "BIT"), code), expression=exp.Literal.number(1))
