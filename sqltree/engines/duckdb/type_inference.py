"""Give each text column of a file the type of its format. Numbers and dates never silently become categories."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain, compress
from typing import NamedTuple

from sqlglot import exp

from sqltree.engines.base import Engine
from sqltree.engines.duckdb.text_formats import (
    DATE_LIKE,
    FORMATS,
    MISSING,
    NUMBER_LIKE,
    TEXT,
    TextFormat,
    cleaned,
    matches,
    unless_missing,
)
from sqltree.engines.files import Expected, File, FileTable
from sqltree.errors import SQLTreeError
from sqltree.model.columns import COMPATIBLE_KINDS, Kind, listed
from sqltree.syntax import alias, column, select, sql

HEAD_CELLS = 20_000
"""Every format is tried on this many first cells. If a plain one fits, the other rows are tested against it alone."""
MANY_WORDS = 100
"""With more distinct words than this among its first cells, a column is text whatever follows."""
MAX_NUMERIC_CATEGORIES = 10
"""With up to this many distinct numbers among its words, a column may be categories, such as `2, 3, 5more`."""


class _Profile(NamedTuple):
    """Counts of a column's distinct cells, less the missing ones.

    Attributes:
        n_read: How many each of `FORMATS` reads.
        unread: For each format, a cell that it does not read.
        units: The symbols that stand beside the numbers, such as `$`, or an empty string for none.
    """

    n_distinct: int
    n_read: list[int]
    unread: list[str | None]
    n_number_like: int
    n_date_like: int
    units: list[str]
    example: str

    def formats(self, expected: Expected) -> list[TextFormat]:
        """The first format that reads every cell, followed by any that read them in another notation."""
        found = [
            format
            for format, n_read in zip(FORMATS, self.n_read, strict=True)
            if n_read == self.n_distinct and _suits(format, expected)
            if not (format.kind.is_number and len(self.units) > 1)
        ]
        if not found or not found[0].notation:
            return found[:1]
        return list({format.notation: format for format in reversed(found) if format.notation}.values())[::-1]


def with_types(
    engine: Engine,
    file: File | None,
    table: exp.Expr,
    expected: Mapping[str, Expected],
    only: Sequence[str] | None = None,
) -> FileTable:
    """Convert the text columns of a table, or `only` some.

    `file` is None for a frame. `expected` is by name in lower case.

    SQL:
        (SELECT COALESCE(TRY_CAST("n" AS BIGINT), CAST(<"n" unless it is missing> AS BIGINT)) AS "n", ... FROM ...)
    """
    fields = engine.describe(select("SELECT * FROM :rows AS source", rows=table.copy()))
    names = [field.name for field in fields if field.kind is Kind.TEXT] if only is None else only
    texts = {name: expected.get(name.lower(), Expected()) for name in names}
    more_missing, stated = (listed(file.missing), {file.decimal, file.date_order}) if file else ([], set())
    missing = "|".join([MISSING, *(re.sub(r"([!-/:-@[-`{-~])", r"\\\1", word) for word in more_missing)])
    profiles = _profiles(engine, table, {name: e for name, e in texts.items() if e.kind is not Kind.TEXT}, missing)
    candidates = {name: profile.formats(texts[name]) for name, profile in profiles.items()}
    proven = {formats[0].notation for formats in candidates.values() if len(formats) == 1}
    trained = {each.notation for each in expected.values()}

    values: dict[str, exp.Expr] = {field.name: column(field.name) for field in fields}
    warnings, notations = {}, {}
    for name, wanted in texts.items():
        # A column with no value has every format.
        formats = candidates.get(name, [next(f for f in [TEXT, *FORMATS] if _suits(f, wanted, exactly=True))])
        for evidence in (stated, proven, {wanted.notation}, trained):
            formats = [format for format in formats if format.notation in evidence] or formats
        format = formats[0] if formats else TEXT
        if len(formats) > 1 and (format.conversion or "comma" in proven):
            format, warnings[name] = TEXT, _ambiguity(file, name, profiles[name], formats)
        elif format is TEXT and name in profiles and (warning := _unreadable(file, name, profiles[name], wanted)):
            warnings[name] = warning
        if wanted.kind and name in warnings:
            raise SQLTreeError(warnings[name])
        if format.notation:
            notations[name] = format.notation
        if not wanted.is_verbatim:
            values[name] = _converted(column(name), format, missing)
    columns = [exp.alias_(value, name, quoted=True) for name, value in values.items()]
    return FileTable(
        select("SELECT :columns FROM :rows AS file", columns=columns, rows=table).subquery(), warnings, notations
    )


def _suits(format: TextFormat, expected: Expected, exactly: bool = False) -> bool:
    if expected.kind is None:
        return not (expected.is_categorical and format.conversion)
    if expected.kind in (Kind.FLOAT, Kind.DECIMAL):
        return format.kind is Kind.FLOAT or (expected.kind, format.kind) == (Kind.DECIMAL, Kind.INTEGER)
    is_compatible = not exactly and any({format.kind, expected.kind} <= kinds for kinds in COMPATIBLE_KINDS)
    return format.kind is expected.kind or is_compatible


def _converted(cell: exp.Expr, format: TextFormat, missing: str) -> exp.Expr:
    """Exported SQL may meet other cells later. A final CAST then fails, rather than make them missing."""
    if format.kind is Kind.TEXT:
        return cleaned(cell)
    value = format.convert(unless_missing(cell, missing))
    return value if format.conversion else exp.func("COALESCE", format.convert(cell, exp.TryCast), value)


def _reads(format: TextFormat, cell: exp.Expr) -> exp.Expr:
    value = exp.Try(this=format.convert(cell)) if format.conversion else format.convert(cell, exp.TryCast)
    return sql(
        "CASE WHEN :fits THEN :value IS NOT NULL ELSE FALSE END", fits=matches(cell, format.pattern), value=value
    )


def _profiles(engine: Engine, table: exp.Expr, expected: Mapping[str, Expected], missing: str) -> dict[str, _Profile]:
    """Profile the columns that have any value. The first rows stand for a column if their plain format fits it all."""
    n_head_rows = HEAD_CELLS // (len(expected) + 1) + 10
    head = select("SELECT * FROM :rows AS source LIMIT :n", rows=table.copy(), n=n_head_rows)
    profiles = _profile(engine, head, list(expected), missing)
    by_format: dict[TextFormat, list[str]] = {}
    for name, profile in profiles.items():
        format, *others = profile.formats(expected[name]) or [TEXT]
        if not (others or format.conversion or format.kind is Kind.TEXT):
            by_format.setdefault(format, []).append(name)
    tests = [sql("COUNT(*)")]
    for format, names in by_format.items():
        each = exp.Anonymous(this="COLUMNS", expressions=[exp.convert(names)])
        template = "BOOL_AND(CASE WHEN :fits THEN TRUE ELSE :value IS NULL END)"
        tests.append(sql(template, fits=_reads(format, each), value=unless_missing(each, missing)))
    found = engine.fetch(select("SELECT :tests FROM :rows AS source", tests=tests, rows=table.copy()))
    n_rows, *passed = (values[0].as_py() for values in found.columns)
    if n_rows <= n_head_rows:
        return profiles
    settled = set(compress(chain(*by_format.values()), passed))
    settled |= {name for name, p in profiles.items() if p.n_distinct - p.n_number_like - p.n_date_like > MANY_WORDS}
    return profiles | _profile(engine, table, [name for name in expected if name not in settled], missing)


def _profile(engine: Engine, table: exp.Expr, names: list[str], missing: str) -> dict[str, _Profile]:
    """Test the distinct cells of these columns against every format, in one scan."""
    if not names:
        return {}
    cell = exp.column("cell")
    cells = select(
        """SELECT DISTINCT name, :cell AS cell FROM (SELECT DISTINCT name, cell
        FROM (SELECT :columns FROM :rows AS source) UNPIVOT (cell FOR name IN (COLUMNS(*)))) AS cells""",
        cell=unless_missing(cell, missing),
        columns=[column(name) for name in names],
        rows=table.copy(),
    )
    counts, tests = (exp.Var(this=text) for text in _profile_sql())
    template = "SELECT name, :counts FROM (SELECT *, :tests FROM :cells AS cells WHERE cell IS NOT NULL) GROUP BY name"
    query = select(template, counts=counts, tests=tests, cells=cells)
    return {name: _Profile(*counts) for name, *counts in map(dict.values, engine.fetch(query).to_pylist())}


@cache
def _profile_sql() -> tuple[str, str]:
    """The aggregates of a `_Profile`, and the tests of a cell that they count. Writing them takes longer than a run."""
    cell, indexes = exp.column("cell"), range(len(FORMATS))
    counts = select(
        """SELECT COUNT(*) AS n, :n_read AS n_read, :unread AS unread,
            COUNT(*) FILTER (WHERE is_number) AS numbers, COUNT(*) FILTER (WHERE is_date) AS dates,
            COALESCE(LIST(DISTINCT REGEXP_EXTRACT(cell, :unit)) FILTER (WHERE is_number AND :is_not_zero), []) AS units,
            ARG_MIN(cell, (is_number OR is_date, :is_digits, cell)) AS example""",
        n_read=exp.Array(expressions=[sql(f"COUNT(*) FILTER (WHERE reads{i})") for i in indexes]),
        unread=exp.Array(expressions=[sql(f"MIN(cell) FILTER (WHERE NOT reads{i})") for i in indexes]),
        unit=exp.convert(r"[%\p{Sc}]"),
        is_not_zero=matches(cell, ".*[1-9].*"),
        is_digits=matches(cell, r"[-+]?\d+"),
    ).expressions
    tests = [alias(matches(cell, NUMBER_LIKE), "is_number"), alias(matches(cell, DATE_LIKE), "is_date")]
    tests += [alias(_reads(format, cell), f"reads{i}") for i, format in enumerate(FORMATS)]
    return ", ".join(each.sql("duckdb") for each in counts), ", ".join(each.sql("duckdb") for each in tests)


def _ambiguity(file: File | None, name: str, profile: _Profile, formats: list[TextFormat]) -> str:
    option = "decimal" if formats[0].kind.is_number else "date_order"
    calls = [file.call_with(**{option: format.notation}) for format in formats] if file else []
    advice = f"As the data, pass {' or '.join(calls)}." if calls else "Convert the column."
    return f'Column "{name}" of {file or "the frame"} holds {profile.example!r}, which has several readings. {advice}'


def _unreadable(file: File | None, name: str, profile: _Profile, expected: Expected) -> str | None:
    """Explain why a column stays text, if it seems to hold numbers or dates or was expected to."""
    suitable = [i for i, format in enumerate(FORMATS) if format.kind is not Kind.TEXT and _suits(format, expected)]
    best = max(suitable, key=lambda i: profile.n_read[i])
    n_like = max(profile.n_number_like, profile.n_date_like)
    has_few_words = n_like > MAX_NUMERIC_CATEGORIES and profile.n_distinct - n_like <= max(3, n_like / 10)
    # A few values with a unit, like "12 months" and "24 months", are probably categories.
    has_no_words = n_like == profile.n_distinct and not profile.example[-1].isalpha()
    has_codes = any(re.fullmatch(r"0\d+", cell or "") for cell in profile.unread[1:2])
    if expected.kind:
        found = f"holds {profile.unread[best]!r}, but the tree was trained on {expected.kind} values"
    elif (has_few_words or (has_no_words and (profile.n_date_like or n_like > 2))) and not has_codes:
        contents = "dates" if profile.n_date_like >= profile.n_number_like else "numbers"
        found = f"seems to hold {contents}, but {profile.unread[best]!r} cannot be read as one"
    else:
        return None
    if profile.unread[best] is None:
        found = f"mixes numbers with different units: {' and '.join(unit or 'none' for unit in sorted(profile.units))}"
    advice = "Correct the cells."
    if n_like < profile.n_distinct and file:
        call = file.call_with(missing=[*listed(file.missing), profile.example])
        advice = f"Correct the cell or, if {profile.example!r} means a missing value, pass {call}."
    if not expected.kind:
        advice += " If the column holds categories, name it in categorical; if it is not needed, in exclude."
    return f'Column "{name}" of {file or "the frame"} {found}. {advice}'
