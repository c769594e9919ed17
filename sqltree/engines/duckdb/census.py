"""A second look at the columns of a CSV that arrive as text, since some of them hold numbers, dates or truth values."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlglot import exp

from sqltree.engines.base import Engine
from sqltree.engines.duckdb.files import TYPE_NAMES, replacing, unless_among
from sqltree.engines.duckdb.layout import MISSING
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import column, select, sql

_EXPONENT = r"([eE][-+]?\d+)?"
_UNIT = r"[\pL°][\pL/²³]{0,5}"
_GROUPED = r"\d+([.,'\x{2019}\pZ]\d{2,3})*([.,]\d*)?"

FORMS = {
    "truths": r"(?i)true|false",
    "integers": r"[-+]?\d{1,18}",
    "codes": r"0\d+",
    "floats": rf"[-+]?((\d+\.?\d*|\.\d+){_EXPONENT}|(?i:inf|infinity))",
    "with_comma": rf"[-+]?\d+(,\d+)?{_EXPONENT}",
    "with_thousands": r"[-+]?(\d+|[1-9]\d{0,2},\d{3})",
    "numbers": rf"[-+\x{{2212}}(]?\p{{Sc}}?\pZ?-?({_GROUPED}|[.,]\d+){_EXPONENT}(\pZ?[-%)\p{{Sc}}]|\pZ{_UNIT})?\pZ?",
    "dates": r"(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ]\pL{3,9}[- ]\d{2,4}|\pL{3,9} \d\d?, \d{4})([ T]\d.*)?",
}

MANY = 10
"""More numbers than this, with a few words among them, are measurements and not categories such as `2, 3, 5more`."""


class Census(NamedTuple):
    """The number of a column's distinct values, how many of them have each of the `FORMS`, and the oddest one."""

    values: int = 0
    oddest: str = ""
    truths: int = 0
    integers: int = 0
    codes: int = 0
    floats: int = 0
    with_comma: int = 0
    with_thousands: int = 0
    numbers: int = 0
    dates: int = 0

    @property
    def has_decimal_commas(self) -> bool:
        """`1,5` can only be one and a half, whereas `1,500` could be either of two numbers."""
        return self.with_thousands < self.with_comma == self.values

    @property
    def kind(self) -> Kind:
        """What every value can safely be read as."""
        if not self.values or self.codes:
            return Kind.TEXT
        if self.truths == self.values:
            return Kind.BOOLEAN
        if self.integers == self.values:
            return Kind.INTEGER
        return Kind.FLOAT if self.floats == self.values or self.has_decimal_commas else Kind.TEXT

    def mostly(self, count: int) -> bool:
        others = self.values - count
        return count > MANY and others <= max(3, count / 10)


def review(engine: Engine, path: str, table: exp.Expr, kinds: Mapping[str, Kind]) -> tuple[exp.Expr, dict[str, str]]:
    """The table with each text column read as what it holds or what `kinds` asks, and warnings for the others."""
    fields = engine.describe(select("SELECT * FROM :rows AS source", rows=table.copy()))
    names = [field.name for field in fields if field.kind is Kind.TEXT and kinds.get(field.name) is not Kind.TEXT]
    censuses = _take_census(engine, table, names) if names else {}
    readings, type_warnings = {}, {}
    for name in names:
        census = censuses.get(name, Census())
        if type_warning := _type_warning(path, name, census):
            if name in kinds:
                raise SQLTreeError(type_warning)
            type_warnings[name] = type_warning
        kind = kinds.get(name, census.kind)
        if kind.is_number and census.integers < census.values:
            kind = Kind.FLOAT  # A cast to an integer would round.
        if kind in TYPE_NAMES and kind is not Kind.TEXT:
            readings[name] = _reading(name, kind, census)
            if kind is not census.kind and census.values:
                _check_reading(engine, path, table, name, readings[name], kinds[name])
    if any(census.has_decimal_commas for census in censuses.values()):
        for name in (field.name for field in fields if field.kind is Kind.FLOAT and field.name not in kinds):
            remedy = _remedy(path, "decimal_separator = ',', thousands = '.'")
            type_warnings[name] = (
                f'{path} has decimal commas, so the points in column "{name}" may mark thousands. {remedy}'
            )
    return replacing(table, readings), type_warnings


def _take_census(engine: Engine, table: exp.Expr, names: list[str]) -> dict[str, Census]:
    has = {form: exp.RegexpFullMatch(this=exp.column("cell"), expression=exp.convert(FORMS[form])) for form in FORMS}
    cells = select(
        """SELECT DISTINCT name, cell
        FROM (SELECT :columns FROM :rows AS source) UNPIVOT (cell FOR name IN (COLUMNS(*)))""",
        columns=[column(name) for name in names],
        rows=table.copy(),
    )
    known = select("SELECT DISTINCT name, :known AS cell FROM :cells AS cells", known=_known("cell"), cells=cells)
    query = select(
        """SELECT name, COUNT(*), ARG_MIN(cell, (:number, :plain, cell)), :counts
        FROM :known AS known WHERE cell IS NOT NULL GROUP BY name""",
        number=sql(":number OR :date", number=has["numbers"].copy(), date=has["dates"].copy()),
        plain=has["floats"].copy(),
        counts=[sql("COUNT(*) FILTER (WHERE :has)", has=has[form]) for form in Census._fields[2:]],
        known=known,
    )
    rows = zip(*(values.to_pylist() for values in engine.fetch(query).columns), strict=True)
    return {name: Census(*figures) for name, *figures in rows}


def _type_warning(path: str, name: str, census: Census) -> str | None:
    if census.kind is not Kind.TEXT or (census.codes and census.integers == census.values):
        return None
    if census.dates and (census.dates == census.values or census.mostly(census.dates)):
        found, option = "dates", "dateformat = '%d/%m/%Y'"
    elif census.numbers == census.values and census.values > (MANY if census.oddest[-1:].isalpha() else 2):
        found, option = "numbers", "thousands = ',' or decimal_separator = ','"
    elif census.mostly(census.numbers) and not census.codes:
        found, option = "numbers", f"nullstr = ['', {exp.convert(census.oddest).sql()}]"
    else:
        return None
    return (
        f'Column "{name}" of {path} seems to hold {found}, but there is no sure way to read {census.oddest!r} as one. '
        f"{_remedy(path, option)} If it holds categories, name it in categorical; if it is not needed, in exclude."
    )


def _remedy(path: str, option: str) -> str:
    query = f"SELECT * FROM read_csv({exp.convert(path).sql()}, ...)"
    return f'Correct the file, or give "{query}" as the data, with an option such as {option}.'


def _reading(name: str, kind: Kind, census: Census) -> exp.Expr:
    text = sql("REPLACE(:x, ',', '.')", x=_known(name)) if census.has_decimal_commas else _known(name)
    return exp.TryCast(this=text, to=exp.DataType.build(TYPE_NAMES[kind]))


def _known(name: str) -> exp.Expr:
    return unless_among(MISSING, exp.Trim(this=column(name)))


def _check_reading(engine: Engine, path: str, table: exp.Expr, name: str, reading: exp.Expr, kind: Kind) -> None:
    """Refuse a value that would be read as missing for not being of the kind that the tree was trained on."""
    query = "SELECT :x FROM :rows AS source WHERE :known IS NOT NULL AND :reading IS NULL LIMIT 1"
    unread = engine.fetch(select(query, x=column(name), rows=table.copy(), known=_known(name), reading=reading.copy()))
    if unread.num_rows:
        raise SQLTreeError(
            f'Column "{name}" of {path} holds {unread[0][0].as_py()!r}, but the tree was trained on {kind} values.'
        )
