"""The ways in which files write numbers, dates and truth values, each with the SQL that converts it."""

from typing import NamedTuple

from sqlglot import exp

from sqltree.model.columns import Kind, Notation
from sqltree.syntax import sql


class TextFormat(NamedTuple):
    """A column has a format if all its cells match the pattern and can be converted.

    Attributes:
        pattern: In DuckDB's RE2 syntax.
        conversion: Rewrites the cell `:x` so that it can be cast to the kind. Plain formats have none.
        notation: Set if a format of another notation may read the same text as another value.
    """

    kind: Kind
    pattern: str
    conversion: exp.Expr | None = None
    notation: Notation | None = None

    def convert(self, cell: exp.Expr, cast: type[exp.Cast] = exp.Cast) -> exp.Expr:
        if self.conversion:
            cell = self.conversion.transform(lambda node: cell.copy() if node == _CELL else node)
        return cast(this=cell.copy(), to=exp.DataType.build(_TYPES.get(self.kind, self.kind), "duckdb"))


_NO_BREAK_SPACE = r"[\x{A0}\x{202F}]"
_SPACE = r"[\x20\x{A0}\x{202F}]"
_CELL = exp.column("cell")
_TYPES = {Kind.INTEGER: "BIGINT", Kind.FLOAT: "DOUBLE"}
_EXPONENT = r"([eE][-+]?\d+)?"
_DAY, _MONTH, _MONTH_NAME = r"(0?[1-9]|[12]\d|3[01])", "(0?[1-9]|1[0-2])", r"[A-Za-z]{3,9}\.?"
_YEAR = r"(\d{4}|[0-3]\d)"  # Two digits from 40 on may well be of either century.
_TIME = r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
_TIME_CODES = ["%H:%M", "%H:%M:%S", "%H:%M:%S %f", "%I:%M %p", "%I:%M:%S %p"]


def _replace(text: exp.Expr, pattern: str, replacement: str) -> exp.Expr:
    return exp.Anonymous(this="REGEXP_REPLACE", expressions=[text, *map(exp.convert, (pattern, replacement, "g"))])


def _number(separator: str, thousands: str, notation: Notation | None) -> TextFormat:
    """A number as a spreadsheet shows it, such as `-$1,234.50`, `(12)`, `12-` or `8.9 %`."""
    whole = rf"(\d+|[1-9]\d{{0,2}}(([{thousands}']| )\d{{2,3}})*([{thousands}']| )\d{{3}})"
    digits = rf"({whole}([{separator}]\d*)?|[{separator}]\d+){_EXPONENT}" if separator else whole
    amount = rf"(\p{{Sc}} ?)?{digits}( ?[%\p{{Sc}}])?"
    pattern = rf"(\p{{Sc}} ?)?([-+\x{{2212}}]?{amount}|\({amount}\))|{amount}-"
    signed = _replace(_CELL.copy(), r"^\D*[-(\x{2212}](.*)|^(.*)-$", r"-\1\2")
    return TextFormat(Kind.FLOAT, pattern, _replace(_replace(signed, rf"[^-\deE{separator}]", ""), ",", "."), notation)


def _dates(fields: list[str], codes: list[str], notation: Notation | None = None) -> list[TextFormat]:
    """A date with these fields, and the same with a time. `codes` are those of strptime, with spaces between them."""
    pattern, words = "([-/.]|[.,]? )".join(fields), _replace(_CELL.copy(), rf"([-/.,]|{_SPACE})+|(\d)T", r"\2 ")
    with_times = [*codes, *(f"{date} {time}" for date in codes for time in _TIME_CODES)]
    parsed = [exp.Anonymous(this="STRPTIME", expressions=[words.copy(), exp.convert(c)]) for c in (codes, with_times)]
    return [
        TextFormat(Kind.DATE, pattern, parsed[0], notation),
        TextFormat(Kind.TIMESTAMP, f"{pattern}(,?( |T){_TIME}( [AaPp][Mm])?)?", parsed[1], notation),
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
    TextFormat(Kind.TIMESTAMP, f"{_ISO_DATE}(( |T){_TIME})?"),
    TextFormat(Kind.TIMESTAMPTZ, rf"{_ISO_DATE}( |T){_TIME}(Z| UTC|[-+]\d\d(:?\d\d)?)"),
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

MISSING = r"(?i)|n/?a|null|none|nan|\\N|\?|#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)"
"""The cells that are missing values in a column of any kind but text."""
NUMBER_LIKE = (
    r"[-+\x{2212}(]?\p{Sc}? ?-?(\d([\d.,']| )*|[.,]\d+)([eE][-+]?\d+)?( ?[-%)\p{Sc}]| [A-Za-z°µ][A-Za-z/²³]{0,5})?"
)
DATE_LIKE = (
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?(-| )[A-Za-zÀ-ž]{3,9}(-| )\d{2,4}|[A-Za-zÀ-ž]{3,9} \d\d?, \d{4})(( |T)\d.*)?"
)
"""What a person would take for a number or a date, even if no format reads it."""


def matches(text: exp.Expr, pattern: str) -> exp.Expr:
    """A space in the pattern stands for any kind of space."""
    return exp.RegexpFullMatch(this=text.copy(), expression=exp.convert(pattern.replace(" ", _SPACE)))


def unless_missing(cell: exp.Expr, missing: str) -> exp.Expr:
    """Remove padding. A cell that matches the pattern `missing` becomes NULL."""
    return exp.Nullif(
        this=_replace(cell.copy(), f"^ *({missing}) *$|^ +| +$".replace(" ", _SPACE), ""), expression=exp.convert("")
    )


def cleaned(cell: exp.Expr) -> exp.Expr:
    """Remove padding, and write spaces and accents in one way. An empty cell becomes NULL."""
    return sql("NULLIF(NFC_NORMALIZE(TRIM(:x)), '')", x=_replace(cell.copy(), _NO_BREAK_SPACE, " "))
