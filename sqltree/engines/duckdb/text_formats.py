"""The ways in which files write numbers, dates and truth values, each with the SQL that converts it."""

import re
from typing import NamedTuple

from sqlglot import exp

from sqltree.engines.files import Expected
from sqltree.model.columns import COMPATIBLE_KINDS, Kind, Notation
from sqltree.syntax import call, sql


class TextFormat(NamedTuple):
    """A column has a format if all its cells match the pattern and can be converted.

    Attributes:
        pattern: A regular expression that means the same to Python and to DuckDB.
        conversion: Rewrites the column `cell` so that it can be cast to the kind. Plain formats have none.
        notation: Set if a format of another notation may read the same text as another value.
    """

    kind: Kind
    pattern: str
    conversion: exp.Expr | None = None
    notation: Notation | None = None

    def fits(self, cell: str) -> bool:
        return bool(re.fullmatch(self.pattern, cell, re.ASCII))

    def suits(self, expected: Expected) -> bool:
        if expected.kind is None:
            return not (expected.is_categorical and self.conversion)
        if expected.kind is Kind.FLOAT:
            return self.kind is Kind.FLOAT
        return self.kind is expected.kind or any({self.kind, expected.kind} <= kinds for kinds in COMPATIBLE_KINDS)

    def convert(self, cell: exp.Expr, cast: type[exp.Cast] = exp.Cast) -> exp.Expr:
        if self.conversion:
            cell = self.conversion.transform(lambda node: cell.copy() if node == _CELL else node)
        return cast(this=cell.copy(), to=_TYPES[self.kind].copy())

    def read(self, cell: exp.Expr, missing: str) -> exp.Expr:
        """Convert a cell as the file has it. Exported SQL may meet a bad cell later, and then fails on the CAST."""
        if self.kind is Kind.TEXT:
            return sql("NULLIF(NFC_NORMALIZE(TRIM(:x)), '')", x=_replace(cell, "[\xa0\u202f]", " "))
        value = self.convert(unless_missing(cell, missing))
        return value if self.conversion else call("COALESCE", self.convert(cell, exp.TryCast), value)

    def unread(self, cell: exp.Expr, unit: str, missing: str) -> exp.Expr:
        """Return the cell if it is not missing, and has another format or another unit. Otherwise NULL."""
        text = call("TRIM", cell)
        tests = [matches(text, self.pattern), self.convert(text, exp.TryCast).is_(exp.null()).not_()]
        if self.conversion:
            tests[1] = exp.Try(this=self.convert(text)).is_(exp.null()).not_()
            tests.append(call("REGEXP_EXTRACT", cell, UNIT).eq(exp.convert(unit)).or_(matches(cell, "[^1-9]*")))
        return sql(
            "CASE WHEN :is_read THEN NULL ELSE :x END", is_read=exp.and_(*tests), x=unless_missing(cell, missing)
        )


_CELL = exp.column("cell")
_TYPE_NAMES = {Kind.INTEGER: "BIGINT", Kind.FLOAT: "DOUBLE", Kind.OTHER: "TEXT"}
_TYPES = {kind: exp.DataType.build(_TYPE_NAMES.get(kind, kind), "duckdb") for kind in Kind}
_SPACE, _MINUS, _CURRENCY = "[ \xa0\u202f]", "\u2212", "$£¥€₹₩₽₺₪฿"
UNIT = f"[%{_CURRENCY}]"
_EXPONENT = r"([eE][-+]?\d+)?"
_DAY, _MONTH, _MONTH_NAME = r"(0?[1-9]|[12]\d|3[01])", "(0?[1-9]|1[0-2])", r"[A-Za-z]{3,9}\.?"
_YEAR = r"(\d{4}|[0-3]\d)"  # Two digits from 40 on may well be of either century.
_TIME = r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
_TIME_CODES = ["%H:%M", "%H:%M:%S", "%H:%M:%S %f", "%I:%M %p", "%I:%M:%S %p"]


def matches(text: exp.Expr, pattern: str) -> exp.Expr:
    return call("REGEXP_FULL_MATCH", text, pattern)


def unless_missing(cell: exp.Expr, missing: str) -> exp.Expr:
    """Remove padding. A cell that matches the pattern `missing` becomes NULL."""
    text = call("TRIM", cell)
    return sql("CASE WHEN NOT :is_missing THEN :text END", is_missing=matches(text, missing), text=text)


def _replace(text: exp.Expr, pattern: str, replacement: str) -> exp.Expr:
    return call("REGEXP_REPLACE", text, pattern, replacement, "g")


def _number(separator: str, thousands: str, notation: Notation | None) -> TextFormat:
    """A number as a spreadsheet shows it, such as `-$1,234.50`, `(12)`, `12-` or `8.9 %`."""
    gap, currency = f"([{thousands}']|{_SPACE})", f"([{_CURRENCY}]{_SPACE}?)?"
    whole = rf"(\d+|[1-9]\d{{0,2}}({gap}\d{{2,3}})*{gap}\d{{3}})"
    digits = rf"({whole}([{separator}]\d*)?|[{separator}]\d+){_EXPONENT}" if separator else whole
    amount = f"{currency}{digits}({_SPACE}?{UNIT})?"
    pattern = rf"{currency}([-+{_MINUS}]?{amount}|\({amount}\))|{amount}-"
    signed = _replace(_CELL, rf"^\D*[-({_MINUS}](.*)|^(.*)-$", r"-\1\2")
    return TextFormat(Kind.FLOAT, pattern, _replace(_replace(signed, rf"[^-\deE{separator}]", ""), ",", "."), notation)


def _dates(fields: list[str], codes: list[str], notation: Notation | None = None) -> list[TextFormat]:
    """A date with these fields, and the same with a time. `codes` are those of strptime, with spaces between them."""
    pattern, words = "([-/. ]|[.,] )".join(fields), _replace(_CELL, rf"([-/.,]|{_SPACE})+|(\d)T", r"\2 ")
    with_times = [*codes, *(f"{date} {time}" for date in codes for time in _TIME_CODES)]
    time = f"(,?[ T]{_TIME}({_SPACE}[AaPp][Mm])?)?"
    return [
        TextFormat(Kind.DATE, pattern, call("STRPTIME", words, codes), notation),
        TextFormat(Kind.TIMESTAMP, pattern + time, call("STRPTIME", words, with_times), notation),
    ]


_ISO_DATE = r"\d{4}-\d\d-\d\d"
TEXT = TextFormat(Kind.TEXT, "(?s).*")
FORMATS = [
    TextFormat(Kind.BOOLEAN, "(?i)true|false"),
    TextFormat(Kind.INTEGER, r"[-+]?(0|[1-9]\d*)"),
    TextFormat(Kind.TEXT, r"[-+]?\d+"),  # Codes, whose leading zeros or last digits a number would lose.
    TextFormat(Kind.FLOAT, rf"[-+]?((\d+\.?\d*|\.\d+){_EXPONENT}|(?i:inf|infinity))", notation="point"),
    _number("", "", None),
    _number(".", ",", "point"),
    _number(",", ".", "comma"),
    TextFormat(Kind.DATE, _ISO_DATE),
    TextFormat(Kind.TIME, _TIME),
    TextFormat(Kind.TIMESTAMP, f"{_ISO_DATE}([ T]{_TIME})?"),
    TextFormat(Kind.TIMESTAMPTZ, rf"{_ISO_DATE}[ T]{_TIME}(Z| UTC|[-+]\d\d(:?\d\d)?)"),
    *_dates([r"\d{4}", _MONTH, _DAY], ["%Y %m %d"]),
    *_dates([_DAY, _MONTH_NAME, _YEAR], ["%d %b %y", "%d %b %Y", "%d %B %y", "%d %B %Y"]),
    *_dates([_MONTH_NAME, _DAY, r"\d{4}"], ["%b %d %Y", "%B %d %Y"]),
    *_dates([_DAY, _MONTH, _YEAR], ["%d %m %y", "%d %m %Y"], "day first"),
    *_dates([_MONTH, _DAY, _YEAR], ["%m %d %y", "%m %d %Y"], "month first"),
    *_dates([r"[0-3]\d", _MONTH, _DAY], ["%y %m %d"], "year first"),
    TEXT,
    TextFormat(Kind.BOOLEAN, "(?i)true|false|t|f|yes|no|1|0"),  # After text, so only where truth values are expected.
]
"""A column takes the first format that it has, of those that suit its expected kind."""

MISSING = r"(?i:|n/?a|null|none|nan|\\N|\?|#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!))"
"""The cells that are missing values in a column of any kind but text."""
NUMBER_LIKE = rf"[-+({_MINUS}]?{UNIT}?\s?-?(\d[\d.,'\s]*|[.,]\d+){_EXPONENT}(\s?({UNIT}|[-)])|\s[^\d\s]{{1,6}})?"
DATE_LIKE = r"(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][^\W\d]{3,9}[- ]\d{2,4}|\w{3,9} \d\d?, \d{4})([ T]\d.*)?"
"""What a person would take for a number or a date, even if no format reads it."""
