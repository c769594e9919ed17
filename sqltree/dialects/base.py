"""The base dialect, which writes standard SQL. Each subclass overrides only what differs."""

import math
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import ClassVar

from sqlglot import ErrorLevel, exp

from sqltree.model.columns import Kind, Value
from sqltree.syntax import balanced_chain, call, copy_if_attached, name, sql

JINJA_START = r"\{(?=[{%#])"
"""A regular expression for a brace that would start a Jinja tag, if the SQL were put into a dbt model."""

MAX_ARGUMENTS = 100
"""The most arguments to pass to one function. SQLite allows 127, and SQL Server 254."""

INT64_RANGE = range(-(2**63), 2**63)

PYTHON_TEMPORAL_RANGE: dict[Kind, tuple[Value, Value]] = {
    Kind.DATE: (date.min, date.max),
    Kind.TIME: (time.min, time.max),
    Kind.TIMESTAMP: (datetime.min, datetime.max),
    Kind.TIMESTAMPTZ: (datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)),
}
"""The earliest and latest value of each temporal kind that Python can represent."""


class Dialect:
    """Builds the literals and expressions whose SQL differs between engines, and renders syntax trees."""

    name: ClassVar[str]
    """The name of the dialect, both in sqltree's API and in sqlglot."""
    types: ClassVar[Mapping[Kind, str]] = {
        Kind.INTEGER: "BIGINT",
        Kind.FLOAT: "DOUBLE",
        Kind.DATE: "DATE",
        Kind.TIME: "TIME",
        Kind.TIMESTAMP: "TIMESTAMP",
        Kind.TIMESTAMPTZ: "TIMESTAMPTZ",
        Kind.TEXT: "TEXT",
    }
    """The SQL type that `cast` uses for each kind."""
    with_nan: ClassVar[tuple[Kind, ...]] = (Kind.FLOAT,)
    """The kinds of column that can hold NaN."""
    stored_as: ClassVar[Mapping[Kind, Kind]] = {}
    """For each kind that the engine has no type for, the kind that it stores instead."""
    collation: ClassVar[str | None] = None
    """The collation that compares text byte by byte, or None if no COLLATE clause is used."""
    has_inexact_text_equality: ClassVar[bool] = False
    """Whether `=` on an ordinary text column can be inexact, so that it must always go through `value`."""
    unsafe_characters: ClassVar[str] = "\0"
    """A regular expression for the characters that a string literal must write as `CHR(n)`."""
    exact_bare_number: ClassVar[str] = r"-?\d{1,9}(\.\d{1,6})?"
    """A regular expression for the bare numbers that the engine converts to the nearest double.

    Most engines read one as a DECIMAL, and divide its digits by a power of ten, which is exact up to 15 digits. The
    numbers of a CASE or a VALUES list get a common scale first, so the digits on each side of the point are limited.
    """
    max_nesting: ClassVar[int] = 30
    """The deepest nesting of CASE expressions to generate, since parsers limit it."""
    star_except: ClassVar[bool] = False
    """Whether the engine has `SELECT * EXCEPT (...)`, and can compute thousands of subquery columns once each."""
    greatest_function: ClassVar[str] = "GREATEST"
    """The function that returns the largest of its arguments."""
    lateral_join: ClassVar[str | None] = None
    """The keywords that join a subquery which computes columns from the current row, if the engine has them."""
    subquery_fence: ClassVar[str] = ""
    """A clause that stops the optimizer from copying a subquery's expressions into each place that uses them."""
    allows_nested_with: ClassVar[bool] = True
    """Whether a subquery may start with WITH."""

    def render(self, tree: exp.Expr) -> str:
        """Return the SQL text of a syntax tree. The tree is not copied, and rendering may modify it."""
        return self.within_limits(tree).sql(self.name, copy=False, unsupported_level=ErrorLevel.RAISE)

    def within_limits(self, expression: exp.Expr) -> exp.Expr:
        """Rewrite a large expression, in place, if the engine could not compile it whole."""
        return expression

    def constant_rows(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
        """Return the lines of a subquery with these rendered column names and literals, one row to a line.

        SELECT * FROM (VALUES
          (1, 'yes'),
          (3, 'no')
        ) AS constants (leaf, score_0)
        """
        lines = comma_separated([f"  ({', '.join(row)})" for row in rows])
        return ["SELECT * FROM (VALUES", *lines, f") AS constants ({', '.join(names)})"]

    def cast(self, value: exp.Expr, kind: Kind) -> exp.Expr:
        """Return `CAST(value AS type)`, with this dialect's type for the kind."""
        return cast(value, self.types[kind])

    # Literals

    def literal(self, value: Value) -> exp.Expr:
        """Return a literal that the engine reads as exactly this value: `0.1e0`, `CAST('2024-01-02' AS DATE)`."""
        match value:
            case bool():
                return self._boolean_literal(value)
            case int():
                return self._integer_literal(value)
            case float():
                return self._float_literal(float(value)) if math.isfinite(value) else self._infinity_literal(value)
            case Decimal():
                return self._decimal_literal(value) if value.is_finite() else self._infinity_literal(float(value))
            case datetime() if value.tzinfo:
                return self._temporal_literal(value.astimezone(UTC), Kind.TIMESTAMPTZ)
            case datetime():
                return self._temporal_literal(value, Kind.TIMESTAMP)
            case date():
                return self._temporal_literal(value, Kind.DATE)
            case time():
                return self._temporal_literal(value, Kind.TIME)
        return self._text_literal(value)

    def comparison_literal(self, value: Value) -> exp.Expr:
        """Return a literal to compare with a column. Unlike `literal`, it may take its type from the column."""
        return self.literal(value)

    def plain_float(self, value: float) -> exp.Expr:
        """Return the plainest literal that gives exactly this value once the engine converts it to a double."""
        text = repr(float(value)).removesuffix(".0")
        return number(text) if re.fullmatch(self.exact_bare_number, text) else self.literal(value)

    def _boolean_literal(self, value: bool) -> exp.Expr:
        return exp.Boolean(this=value)

    def _integer_literal(self, value: int) -> exp.Expr:
        return number(str(value)) if value in INT64_RANGE else self._decimal_literal(Decimal(value))

    def _float_literal(self, value: float) -> exp.Expr:
        text = repr(value)
        return number(text if "e" in text else f"{text}e0")  # With no exponent it would be a DECIMAL.

    def _infinity_literal(self, value: float) -> exp.Expr:
        return self.cast(exp.Literal.string("Infinity" if value > 0 else "-Infinity"), Kind.FLOAT)

    def _decimal_literal(self, value: Decimal) -> exp.Expr:
        return number(f"{value:f}")

    def _temporal_literal(self, value: date | time, kind: Kind) -> exp.Expr:
        return self.cast(exp.Literal.string(str(value)), kind)

    def _text_literal(self, value: str) -> exp.Expr:
        """Return a string literal. Unsafe characters are concatenated in: `('a' || CHR(0) || 'b')`."""
        # The capturing group keeps the unsafe characters, at the odd indexes.
        pieces = re.split(f"({self.unsafe_characters}|{JINJA_START})", value)
        if len(pieces) == 1:
            return self._string(value)
        parts = [
            self._character(ord(piece)) if index % 2 else self._string(piece) for index, piece in enumerate(pieces)
        ]
        return self._concatenation(parts)

    def _string(self, text: str) -> exp.Expr:
        return exp.Literal.string(text)

    def _character(self, code: int) -> exp.Expr:
        return exp.Chr(expressions=[number(str(code))])

    def _concatenation(self, parts: list[exp.Expr]) -> exp.Expr:
        return exp.Paren(this=balanced_chain(exp.DPipe, parts))

    # Columns

    def column(self, name: str, table: str | None = None) -> exp.Expr:
        """Return a reference to a user's column, written so that the query fails if the column does not exist."""
        return exp.Column(this=self.identifier(name), table=exp.to_identifier(table))

    def identifier(self, text: str) -> exp.Identifier:
        """Return the quoted name of one of the user's columns, or of a column that is added to them."""
        return name(text)

    def legal_name(self, text: str) -> str:
        """Replace any characters that the engine forbids in the name of a new column, even between quotes."""
        return text

    def name_key(self, name: str) -> str:
        """Normalize a column name. The engine treats names with the same key as the same column."""
        return name.lower()

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Normalize a column so that all engines agree on its values.

        NaN becomes NULL, text compares byte by byte, and every value fits its Python type. On DuckDB:

            NULLIF(CAST(x AS DOUBLE), CAST('NaN' AS DOUBLE))
            CAST(x AS TEXT) COLLATE "binary"
        """
        column = copy_if_attached(column)
        if kind is Kind.TEXT:
            text = self.cast(column, kind)
            return exp.Collate(this=text, expression=exp.Var(this=self.collation)) if self.collation else text
        if kind is Kind.FLOAT:
            column = self.cast(column, kind)
        return self.without_nan(self.comparable(column, kind), kind)

    def comparable(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Convert a column only as far as needed for `column <= threshold` to agree with `value(column)`."""
        return column

    def with_nan_visible(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Return a column in a form in which the optimizer cannot overlook NaN."""
        return column

    def without_nan(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Replace NaN with NULL, if the kind can hold NaN. Many engines sort NaN above every number."""
        return self._nan_as_null(column, kind) if kind in self.with_nan else column

    def _nan_as_null(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return exp.Nullif(this=column, expression=self._nan_literal(kind))

    def _nan_literal(self, kind: Kind) -> exp.Expr:
        return self.cast(exp.Literal.string("NaN"), kind)

    # Operations

    def greater_than(self, column: exp.Expr, threshold: exp.Expr, kind: Kind) -> exp.Expr:
        """Test `column > threshold` so that NaN does not pass: `NULLIF(x, CAST('NaN' AS DOUBLE)) > 2`."""
        return exp.GT(this=self.without_nan(column, kind), expression=threshold)

    def is_in(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """Return `x IN ('a', 'b')`, or `x = 'a'` for one option. A NULL value gives false or NULL."""
        if len(options) > 1:
            return exp.In(this=value, expressions=options)
        return exp.EQ(this=value, expression=options[0])

    def not_in(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """Return `NOT x IN ('a', 'b')`, or `x <> 'a'` for one option. A NULL value gives false or NULL."""
        if len(options) > 1:
            return exp.Not(this=exp.In(this=value, expressions=options))
        return exp.NEQ(this=value, expression=options[0])

    def greatest(self, numbers: list[exp.Expr]) -> exp.Expr:
        """Return `GREATEST(a, b, ...)`, as nested calls if there are too many arguments for one."""
        if len(numbers) > MAX_ARGUMENTS:
            numbers = [self.greatest(numbers[::2]), self.greatest(numbers[1::2])]
        return call(self.greatest_function, *numbers)

    def element_at(self, index: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """Select an option by its 1-based index, evaluated once: `CASE index WHEN 1 THEN 'a' WHEN 2 THEN 'b' END`."""
        whens = [exp.If(this=number(str(i)), true=option) for i, option in enumerate(options, 1)]
        return exp.Case(this=index, ifs=whens)


class TemporalClampingDialect(Dialect):
    """A base for engines whose dates and times go beyond Python's, such as `infinity` and `24:00:00`."""

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """Also clamp dates and times to the range that Python can represent."""
        value = super().value(column, kind)
        if not kind.is_temporal:
            return value
        low, high = map(self.literal, PYTHON_TEMPORAL_RANGE[kind])
        return sql("CASE WHEN :x < :low THEN :low WHEN :x > :high THEN :high ELSE :x END", x=value, low=low, high=high)


class VectorizedDialect(Dialect, ABC):
    """A base for engines that evaluate a CASE on a vector of rows at a time. A large tree gets a faster form of SQL.

    Their `element_at` must take constant time however many options it has, and return NULL for a NULL index.
    """

    @abstractmethod
    def position_in(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """Return the value's position among the options, from 1, and 0 for NULL or any other value."""

    @abstractmethod
    def has_code(self, code: exp.Expr, codes: Collection[int], n_codes: int) -> exp.Expr:
        """Test in constant time whether `code`, which is in `range(n_codes)`, is one of `codes`."""


class FiniteFloatDialect(Dialect):
    """A base for engines that have no NaN or infinity."""

    with_nan = ()

    def _infinity_literal(self, value: float) -> exp.Expr:
        """Use the largest finite double instead."""
        return self._float_literal(math.copysign(sys.float_info.max, value))


def number(text: str) -> exp.Expr:
    """Return a numeric literal that is written exactly as `text`."""
    return exp.Literal(this=text, is_string=False)


def cast(value: exp.Expr, type: str) -> exp.Expr:
    """Return `CAST(value AS type)`. The type is written as given: sqlglot does not translate it."""
    return exp.Cast(this=value, to=exp.DataType(this=exp.DType.USERDEFINED, kind=type, nullable=False))


def null_when(predicate: str, column: exp.Expr) -> exp.Expr:
    """Return `IF(predicate(x), NULL, x)`. This replaces NULLIF on engines where NaN does not equal NaN."""
    return call("IF", call(predicate, column), exp.Null(), column)


def comma_separated(lines: Sequence[str]) -> list[str]:
    """End every line but the last with a comma."""
    return [*(f"{line}," for line in lines[:-1]), lines[-1]]


def union_of_rows(names: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Implement `constant_rows` without VALUES.

    SELECT 1 AS leaf, 'yes' AS score_0
    UNION ALL SELECT 3, 'no'
    """
    first = ", ".join(f"{literal} AS {column}" for literal, column in zip(rows[0], names, strict=True))
    return [f"SELECT {first}", *(f"UNION ALL SELECT {', '.join(row)}" for row in rows[1:])]
