"""The usual way to write values, columns and statements. A dialect says how it differs from this."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import ClassVar

from sqlglot import ErrorLevel, Generator, exp

from sqltree.model.columns import Kind, Value
from sqltree.syntax import balanced_chain, column, unshared

TEXTS = (exp.Identifier, exp.Literal, exp.National, exp.Var)


class Dialect:
    name: ClassVar[str]
    types: ClassVar[Mapping[Kind, str]] = {
        Kind.INTEGER: "BIGINT",
        Kind.FLOAT: "DOUBLE",
        Kind.DATE: "DATE",
        Kind.TIME: "TIME",
        Kind.TIMESTAMP: "TIMESTAMP",
        Kind.TIMESTAMPTZ: "TIMESTAMPTZ",
        Kind.TEXT: "TEXT",
    }
    with_nan: ClassVar[tuple[Kind, ...]] = (Kind.FLOAT,)
    """The kinds of column that can hold NaN."""
    stored_as: ClassVar[Mapping[Kind, Kind]] = {}
    """What stands in for each kind that the engine lacks."""
    collation: ClassVar[str | None] = None
    """The collation that compares bytes."""
    loose_text: ClassVar[bool] = False
    """Whether even an ordinary text column can equal a string that it is not."""
    unwritable: ClassVar[str] = "\0"
    """A pattern for the characters that are not safe between quotes."""
    max_nesting: ClassVar[int] = 30
    """The most CASE expressions to put inside one another."""
    star_except: ClassVar[bool] = False
    """Whether `*` can leave columns out, and a subquery can have thousands, each worked out only once."""
    picks_at_once: ClassVar[bool] = False
    """Whether `pick` takes no longer among thousands of options, and gives NULL for a place that is NULL."""
    greatest_function: ClassVar[str] = "GREATEST"

    def render(self, tree: exp.Expr, pretty: bool = False) -> str:
        """The text of a tree, which may be changed on the way."""
        # Layout must not touch a name, a string or finished SQL that spans lines.
        spanning = [node for node in tree.find_all(*TEXTS) if "\n" in node.name] if pretty else []
        for node in spanning:
            if isinstance(node, exp.Var):
                node.set("this", node.name.replace("\n", Generator.SENTINEL_LINE_BREAK))
        text = tree.sql(self.name, pretty=pretty, copy=False, unsupported_level=ErrorLevel.RAISE)
        return re.sub(r"\n *THEN ", " THEN ", text) if pretty and not spanning else text

    def cast(self, value: exp.Expr, kind: Kind) -> exp.Expr:
        return cast(value, self.types[kind])

    # Constants

    def literal(self, value: Value) -> exp.Expr:
        """A constant that the engine reads back as exactly this value."""
        match value:
            case bool():
                return self._boolean(value)
            case int():
                return number(str(value))
            case float():
                return self._double(float(value)) if math.isfinite(value) else self._infinity(value)
            case Decimal():
                return self._decimal(value) if value.is_finite() else self._infinity(float(value))
            case datetime() if value.tzinfo:
                return self._moment(value.astimezone(UTC), Kind.TIMESTAMPTZ)
            case datetime():
                return self._moment(value, Kind.TIMESTAMP)
            case date():
                return self._moment(value, Kind.DATE)
            case time():
                return self._moment(value, Kind.TIME)
        return self._text(value)

    def comparand(self, value: Value) -> exp.Expr:
        """A constant to compare a column with, which may leave its type to the column."""
        return self.literal(value)

    def _boolean(self, value: bool) -> exp.Expr:
        return exp.Boolean(this=value)

    def _double(self, value: float) -> exp.Expr:
        text = repr(value)
        return number(text if "e" in text else f"{text}e0")  # With no exponent it would be a DECIMAL.

    def _infinity(self, value: float) -> exp.Expr:
        return self.cast(exp.Literal.string("Infinity" if value > 0 else "-Infinity"), Kind.FLOAT)

    def _decimal(self, value: Decimal) -> exp.Expr:
        return number(f"{value:f}")

    def _moment(self, value: date | time, kind: Kind) -> exp.Expr:
        return self.cast(exp.Literal.string(str(value)), kind)

    def _text(self, value: str) -> exp.Expr:
        pieces = re.split(f"({self.unwritable})", value)
        if len(pieces) == 1:
            return exp.Literal.string(value)
        parts = [
            exp.Chr(expressions=[number(str(ord(piece)))]) if place % 2 else exp.Literal.string(piece)
            for place, piece in enumerate(pieces)
        ]
        return exp.Paren(this=balanced_chain(exp.DPipe, parts))

    # Columns

    def column(self, name: str, table: str | None = None) -> exp.Expr:
        """A column of the user's, written so that it is an error if there is none of this name."""
        return column(name, table)

    def name_key(self, name: str) -> str:
        """Two names with one key name the same column."""
        return name.lower()

    def value(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """A column as the tree sees it: NaN is NULL, text compares byte by byte, and Python can hold every value."""
        column = unshared(column)
        if kind is Kind.TEXT:
            text = self.cast(column, kind)
            return exp.Collate(this=text, expression=exp.Var(this=self.collation)) if self.collation else text
        if kind is Kind.FLOAT:
            column = self.cast(column, kind)
        return self.without_nan(self.comparable(column, kind), kind)

    def comparable(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """The least that makes `column <= cut` say what `value(column) <= cut` says."""
        return column

    def without_nan(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        """NULL in place of NaN, which many engines hold to be greater than any number."""
        return self._nan_as_null(column, kind) if kind in self.with_nan else column

    def _nan_as_null(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return exp.Nullif(this=column, expression=self._nan(kind))

    def _nan(self, kind: Kind) -> exp.Expr:
        return self.cast(exp.Literal.string("NaN"), kind)

    # Operations

    def exceeds(self, column: exp.Expr, cut: exp.Expr, kind: Kind) -> exp.Expr:
        """True if the column is above the cut, and not for being NaN."""
        return exp.GT(this=self.without_nan(column, kind), expression=cut)

    def among(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """True if the value is one of the options, else false or NULL."""
        return exp.In(this=value, expressions=options) if options[1:] else exp.EQ(this=value, expression=options[0])

    def outside(self, value: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """True if the value is known and none of the options, else false or NULL."""
        if options[1:]:
            return exp.Not(this=exp.In(this=value, expressions=options))
        return exp.NEQ(this=value, expression=options[0])

    def greatest(self, numbers: list[exp.Expr]) -> exp.Expr:
        if len(numbers) > 100:  # SQLite allows 127 arguments, and SQL Server 254.
            numbers = [self.greatest(numbers[::2]), self.greatest(numbers[1::2])]
        return call(self.greatest_function, *numbers)

    def pick(self, place: exp.Expr, options: list[exp.Expr]) -> exp.Expr:
        """The option at a place counted from 1, in a form that works out the place only once."""
        arms = [exp.If(this=number(str(at)), true=option) for at, option in enumerate(options, 1)]
        return exp.Case(this=place, ifs=arms)


def number(text: str) -> exp.Expr:
    """A number, digit for digit."""
    return exp.Literal(this=text, is_string=False)


def cast(value: exp.Expr, type: str) -> exp.Expr:
    """A cast to a type in the engine's own spelling, which sqlglot leaves alone."""
    return exp.Cast(this=value, to=exp.DataType(this=exp.DType.USERDEFINED, kind=type, nullable=False))


def call(function: str, *arguments: exp.Expr | str | int) -> exp.Expr:
    """A call of a function by the engine's own name, which sqlglot leaves alone."""
    return exp.Anonymous(this=function, expressions=[unshared(exp.convert(argument)) for argument in arguments])


def null_where(test: str, column: exp.Expr) -> exp.Expr:
    """NULL where the function `test` holds. NULLIF is no use on an engine where NaN equals nothing."""
    return call("IF", call(test, column), exp.Null(), column)
