"""Infer the types of the CSV columns that DuckDB's reader leaves as text.

Some hold booleans or numbers that can be converted safely, such as `1,5`. Others only look like numbers or dates, such
as `$5` or `01/02/03`. Those stay text and get a type warning, so that they do not silently become categories.
"""

from collections.abc import Mapping
from typing import NamedTuple

from sqlglot import exp

from sqltree.engines.base import Engine, FileTable
from sqltree.engines.duckdb.csv_dialect import NULL_MARKERS
from sqltree.engines.duckdb.files import TYPE_NAMES, null_if_in, replace_columns
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import column, select, sql

# These use DuckDB's RE2 syntax: \pL is a letter, \pZ a space and \p{Sc} a currency symbol.
_EXPONENT = r"([eE][-+]?\d+)?"
_UNIT = r"[\pL°][\pL/²³]{0,5}"  # mm, °C, km/h
_GROUPED_DIGITS = r"\d+([.,'\x{2019}\pZ]\d{2,3})*([.,]\d*)?"  # 1,234.5 or 1.234,5 or 1 234
_PREFIX = r"[-+\x{2212}(]?\p{Sc}?\pZ?-?"  # A sign, an opening parenthesis or a currency symbol.
_SUFFIX = rf"(\pZ?[-%)\p{{Sc}}]|\pZ{_UNIT})?\pZ?"  # Likewise, or a percent sign or a unit.

PATTERNS = {
    "booleans": r"(?i)true|false",
    "integers": r"[-+]?\d{1,18}",  # Up to 18 digits always fit a BIGINT.
    # Codes such as 00501, whose zeros a number would lose.
    "zero_padded": r"0\d+",
    "floats": rf"[-+]?((\d+\.?\d*|\.\d+){_EXPONENT}|(?i:inf|infinity))",
    # 12 or 1,5 or 1,500: valid if the comma is a decimal separator.
    "decimal_comma": rf"[-+]?\d+(,\d+)?{_EXPONENT}",
    # 12 or 1,500: valid if the comma is a thousands separator.
    "thousands_comma": r"[-+]?(\d+|[1-9]\d{0,2},\d{3})",
    # Anything that a person would read as a number: $1,234.50 or (12) or 5% or 39 mm.
    "number_like": rf"{_PREFIX}({_GROUPED_DIGITS}|[.,]\d+){_EXPONENT}{_SUFFIX}",
    # 01/02/2024 or 2 Jan 2024 or January 2, 2024, with an optional time.
    "date_like": r"(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ]\pL{3,9}[- ]\d{2,4}|\pL{3,9} \d\d?, \d{4})([ T]\d.*)?",
}
"""The regular expressions that each distinct value is tested against. `PatternCounts` has a field for each."""

MAX_NUMERIC_CATEGORIES = 10
"""With up to this many distinct numbers among its words, a column may be categories, such as `2, 3, 5more`."""


class PatternCounts(NamedTuple):
    """How many of a text column's distinct values match each of the `PATTERNS`. Null markers are not counted.

    Attributes:
        n_distinct: The number of distinct values.
        example: The value to quote in a warning: if possible, one that looks like neither a number nor a date, or
            else one that is not a plain float.
    """

    n_distinct: int = 0
    example: str = ""
    booleans: int = 0
    integers: int = 0
    zero_padded: int = 0
    floats: int = 0
    decimal_comma: int = 0
    thousands_comma: int = 0
    number_like: int = 0
    date_like: int = 0

    @property
    def has_decimal_commas(self) -> bool:
        """Whether the commas must be decimal separators. A value like `1,5` shows that, but `1,500` does not."""
        return self.decimal_comma == self.n_distinct and self.thousands_comma < self.n_distinct

    @property
    def kind(self) -> Kind:
        """The kind that all the values can safely be converted to."""
        if not self.n_distinct or self.zero_padded:
            return Kind.TEXT
        if self.booleans == self.n_distinct:
            return Kind.BOOLEAN
        if self.integers == self.n_distinct:
            return Kind.INTEGER
        return Kind.FLOAT if self.floats == self.n_distinct or self.has_decimal_commas else Kind.TEXT

    def is_nearly_all(self, n_matches: int) -> bool:
        """Return whether the matches are too many to be categories, and leave at most 3 values or a tenth as many."""
        n_others = self.n_distinct - n_matches
        return n_matches > MAX_NUMERIC_CATEGORIES and n_others <= max(3, n_matches / 10)


def convert_text_columns(engine: Engine, path: str, table: exp.Expr, kinds: Mapping[str, Kind]) -> FileTable:
    """Cast each text column to its kind in `kinds`, or else to its inferred kind, and collect the type warnings.

    A column in `kinds` that cannot be converted is an error rather than a warning.
    """
    fields = engine.describe(select("SELECT * FROM :rows AS source", rows=table.copy()))
    names = [field.name for field in fields if field.kind is Kind.TEXT and kinds.get(field.name) is not Kind.TEXT]
    counts_by_column = _count_patterns(engine, table, names) if names else {}
    conversions, type_warnings = {}, {}
    for name in names:
        counts = counts_by_column.get(name, PatternCounts())
        if type_warning := _type_warning(path, name, counts):
            if name in kinds:
                raise SQLTreeError(type_warning)
            type_warnings[name] = type_warning
        kind = kinds.get(name, counts.kind)
        if kind.is_number and counts.integers < counts.n_distinct:
            kind = Kind.FLOAT  # A cast to an integer would round.
        if kind in TYPE_NAMES and kind is not Kind.TEXT:
            conversions[name] = _conversion(name, kind, counts)
            if kind is not counts.kind and counts.n_distinct:
                _check_conversion(engine, path, table, name, conversions[name], kinds[name])
    if any(counts.has_decimal_commas for counts in counts_by_column.values()):
        float_columns = [field.name for field in fields if field.kind is Kind.FLOAT and field.name not in kinds]
        advice = _advice(path, "decimal_separator = ',', thousands = '.'")
        for name in float_columns:
            type_warnings[name] = (
                f'{path} has decimal commas, so the points in column "{name}" may mark thousands. {advice}'
            )
    return FileTable(replace_columns(table, conversions), type_warnings)


def _count_patterns(engine: Engine, table: exp.Expr, names: list[str]) -> dict[str, PatternCounts]:
    """Count the pattern matches of these columns in one scan. A column with only missing values is left out.

    SQL:
        SELECT name, COUNT(*), ARG_MIN(cell, ...), COUNT(*) FILTER(WHERE REGEXP_FULL_MATCH(cell, '...')), ...
        FROM (
            SELECT DISTINCT name, <trimmed cell, or NULL> AS cell
            FROM (SELECT DISTINCT name, cell FROM (...) UNPIVOT(cell FOR name IN (COLUMNS(*)))) AS cells
        ) AS cleaned
        WHERE NOT cell IS NULL GROUP BY name
    """

    def matches(pattern: str) -> exp.Expr:
        return exp.RegexpFullMatch(this=exp.column("cell"), expression=exp.convert(PATTERNS[pattern]))

    cells = select(
        """SELECT DISTINCT name, cell
        FROM (SELECT :columns FROM :rows AS source) UNPIVOT (cell FOR name IN (COLUMNS(*)))""",
        columns=[column(name) for name in names],
        rows=table.copy(),
    )
    cleaned = select("SELECT DISTINCT name, :cell AS cell FROM :cells AS cells", cell=_cleaned("cell"), cells=cells)
    query = select(
        """SELECT name, COUNT(*), ARG_MIN(cell, (:is_number_or_date, :is_float, cell)), :counts
        FROM :cleaned AS cleaned WHERE cell IS NOT NULL GROUP BY name""",
        is_number_or_date=sql(":number OR :date", number=matches("number_like"), date=matches("date_like")),
        is_float=matches("floats"),
        counts=[sql("COUNT(*) FILTER (WHERE :test)", test=matches(pattern)) for pattern in PatternCounts._fields[2:]],
        cleaned=cleaned,
    )
    rows = zip(*(values.to_pylist() for values in engine.fetch(query).columns), strict=True)
    return {name: PatternCounts(*statistics) for name, *statistics in rows}


def _type_warning(path: str, name: str, counts: PatternCounts) -> str | None:
    """Return a warning if the column stays text although it seems to hold numbers or dates, and otherwise None."""
    is_code_column = counts.zero_padded and counts.integers == counts.n_distinct
    if counts.kind is not Kind.TEXT or is_code_column:
        return None
    # A few values with a unit, like "12 months" and "24 months", are probably categories.
    max_categories = MAX_NUMERIC_CATEGORIES if counts.example[-1:].isalpha() else 2
    if counts.date_like and (counts.date_like == counts.n_distinct or counts.is_nearly_all(counts.date_like)):
        contents, option = "dates", "dateformat = '%d/%m/%Y'"
    elif counts.number_like == counts.n_distinct and counts.n_distinct > max_categories:
        contents, option = "numbers", "thousands = ',' or decimal_separator = ','"
    elif counts.is_nearly_all(counts.number_like) and not counts.zero_padded:
        contents, option = "numbers", f"nullstr = ['', {exp.convert(counts.example).sql()}]"
    else:
        return None
    return (
        f'Column "{name}" of {path} seems to hold {contents}, '
        f"but there is no sure way to read {counts.example!r} as one. "
        f"{_advice(path, option)} If it holds categories, name it in categorical; if it is not needed, in exclude."
    )


def _advice(path: str, option: str) -> str:
    """Return the sentence that tells the user to pass `option` to read_csv."""
    query = f"SELECT * FROM read_csv({exp.convert(path).sql()}, ...)"
    return f'Correct the file, or give "{query}" as the data, with an option such as {option}.'


def _conversion(name: str, kind: Kind, counts: PatternCounts) -> exp.Expr:
    """Return the cast of a text column, such as `TRY_CAST(REPLACE(<cleaned>, ',', '.') AS DOUBLE)`."""
    text = _cleaned(name)
    if counts.has_decimal_commas:
        text = sql("REPLACE(:x, ',', '.')", x=text)
    return exp.TryCast(this=text, to=exp.DataType.build(TYPE_NAMES[kind]))


def _cleaned(name: str) -> exp.Expr:
    """Return an expression for a text column with its spaces trimmed, and NULL in place of the null markers."""
    return null_if_in(NULL_MARKERS, exp.Trim(this=column(name)))


def _check_conversion(engine: Engine, path: str, table: exp.Expr, name: str, conversion: exp.Expr, kind: Kind) -> None:
    """Raise an error if a value cannot be cast to the kind that the tree was trained on, rather than make it NULL."""
    query = select(
        "SELECT :x FROM :rows AS source WHERE :cleaned IS NOT NULL AND :converted IS NULL LIMIT 1",
        x=column(name),
        rows=table.copy(),
        cleaned=_cleaned(name),
        converted=conversion.copy(),
    )
    invalid = engine.fetch(query)
    if invalid.num_rows:
        raise SQLTreeError(
            f'Column "{name}" of {path} holds {invalid[0][0].as_py()!r}, but the tree was trained on {kind} values.'
        )
