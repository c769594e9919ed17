"""DuckDB."""

from collections.abc import Collection

from sqlglot import exp

from sqltree.dialects.base import TemporalClampingDialect, VectorizedDialect, cast, number
from sqltree.model.columns import Kind
from sqltree.syntax import call, sql


class DuckDBDialect(TemporalClampingDialect, VectorizedDialect):
    name = "duckdb"
    star_except = True
    collation = '"binary"'
    max_in_list = 4
    """A longer IN list is slow inside CASE, and may become a join, which loses the order of the rows."""

    def comparable(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Cast a timestamp to microseconds, since the column may be a TIMESTAMP_NS."""
        return self.cast(column, kind) if kind is Kind.TIMESTAMP else column

    def with_nan_visible(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """For floats, return `TRY(x)`, which gives x as it is but hides its statistics from the optimizer.

        Parquet statistics leave out NaN. Trusting them, DuckDB would drop a test for NaN, and take `x <= 5` to be true.
        """
        return call("TRY", column) if kind is Kind.FLOAT else column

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

    def position_in(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """Return `COALESCE(LIST_POSITION(['a', 'b', ...], x), 0)`."""
        return sql("COALESCE(:position, 0)", position=self._list_position(value, options))

    def has_code(self, code: exp.Expr, codes: Collection[int], n_codes: int) -> exp.Expr:
        """Return `GET_BIT(CAST('0110' AS BIT), code) = 1`."""
        bits = "".join("1" if each in codes else "0" for each in range(n_codes))
        return exp.EQ(this=call("GET_BIT", cast(exp.Literal.string(bits), "BIT"), code), expression=number("1"))

    def _list_position(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        if isinstance(value, exp.Column) and any(option.is_string for option in options):
            value = self.cast(value, Kind.TEXT)  # The column may be a UUID.
        return call("LIST_POSITION", exp.Array(expressions=options), value)

    def element_at(self, index: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """Return `LIST_EXTRACT(['a', 'b'], index)`."""
        return call("LIST_EXTRACT", exp.Array(expressions=options), index)
