"""Give each text column of a file the type of its format. Numbers and dates never silently become categories."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from sqltree.engines.base import Engine
from sqltree.engines.duckdb.text_formats import DATE_LIKE, FORMATS, MISSING, NUMBER_LIKE, TEXT, UNIT, TextFormat
from sqltree.engines.files import Expected, File, FileTable
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind, listed
from sqltree.syntax import call, column, select, sql

SAMPLE_CELLS = 100
"""A column's format is chosen by this many of its commonest cells, and then checked against all of them."""
COLUMNS_PER_CHECK = 200
"""DuckDB's time to plan the check grows with the square of the number of columns."""
MAX_NUMERIC_CATEGORIES = 10
"""With up to this many distinct numbers among its words, a column may be categories, such as `2, 3, 5more`."""


@dataclass(eq=False)
class _Sample:
    """Some distinct cells of a column, less the missing ones. `failures` has a cell for each format that failed."""

    name: str
    expected: Expected
    cells: list[str]
    failures: dict[TextFormat, str] = field(default_factory=dict)

    @property
    def units(self) -> list[str]:
        """The symbols beside the numbers other than 0, such as `$`, with an empty string for none."""
        return sorted({"".join(re.findall(UNIT, cell)[:1]) for cell in self.cells if re.search("[1-9]", cell)})

    def formats(self) -> list[TextFormat]:
        """The first format that reads every cell, followed by any that read them in another notation."""
        if not self.cells and not self.expected.kind:
            return [TEXT]
        found = [
            f for f in FORMATS if f.suits(self.expected) and f not in self.failures and all(map(f.fits, self.cells))
        ]
        if not found or (found[0].kind.is_number and len(self.units) > 1):
            return [TEXT]
        notations = [format.notation for format in found]
        first_of_each = [found[notations.index(notation)] for notation in dict.fromkeys(notations) if notation]
        return first_of_each if found[0].notation and self.cells else found[:1]


def with_types(
    engine: Engine,
    file: File | None,
    table: exp.Expr,
    expected: Mapping[str, Expected],
    only: Sequence[str] | None = None,
) -> FileTable:
    """Convert the text columns of a table, or `only` some. `file` is None for a frame.

    SQL:
        (SELECT COALESCE(TRY_CAST("n" AS BIGINT), CAST(<"n" unless it is missing> AS BIGINT)) AS "n", ... FROM ...)
    """
    fields = engine.describe(select("SELECT * FROM :rows AS source", rows=table.copy()))
    names = list(only or (field.name for field in fields if field.kind is Kind.TEXT))
    more_missing, stated = (listed(file.missing), {file.decimal, file.date_order}) if file else ([], set())
    missing = "|".join([MISSING, *(re.sub(r"([!-/:-@[-`{-~])", r"\\\1", word) for word in more_missing)])
    samples = _checked_samples(engine, table, {name: expected.get(name.lower(), Expected()) for name in names}, missing)
    candidates = [sample.formats() for sample in samples]
    proven = {
        formats[0].notation for s, formats in zip(samples, candidates, strict=True) if s.cells and not formats[1:]
    }
    trained = {each.notation for each in expected.values()}

    values: dict[str, exp.Expr] = {field.name: column(field.name) for field in fields}
    warnings, notations = {}, {}
    for sample, formats in zip(samples, candidates, strict=True):
        for evidence in (stated, proven, {sample.expected.notation}, trained):
            formats = [format for format in formats if format.notation in evidence] or formats
        if not formats[0].conversion and "comma" not in proven:
            formats = formats[:1]  # A plain 1.234 is what it seems, unless the file also has decimal commas.
        format = TEXT if formats[1:] else formats[0]
        if (
            problem := _ambiguity(file, sample, formats)
            if formats[1:]
            else format is TEXT and _unreadable(file, sample)
        ):
            warnings[sample.name] = f'Column "{sample.name}" of {file or "the frame"} {problem}'
            if sample.expected.kind:
                raise SQLTreeError(warnings[sample.name])
        if format.notation and sample.cells:
            notations[sample.name] = format.notation
        if not sample.expected.is_verbatim:
            values[sample.name] = format.read(column(sample.name), missing)
    columns = [exp.alias_(value, name, quoted=True, copy=False) for name, value in values.items()]
    typed = select("SELECT :columns FROM :rows AS file", columns=columns, rows=table).subquery(copy=False)
    return FileTable(typed, warnings, notations)


def _checked_samples(engine: Engine, table: exp.Expr, expected: Mapping[str, Expected], missing: str) -> list[_Sample]:
    """Sample each column, and add the cells that its formats fail on, until the formats read every row.

    SQL:
        SELECT MIN(CASE WHEN <the format does not read it> THEN COLUMNS(['a', 'b']) END), ... FROM ...
    """

    def fetch(aggregates: list[exp.Expr]) -> list[list[str]]:
        if not aggregates:
            return []
        found = engine.fetch(select("SELECT :x FROM :rows AS source", x=aggregates, rows=table.copy()))
        cells = ((cell.strip() for cell in values[0].as_py() or () if cell) for values in found.columns)
        return [sorted({cell for cell in each if not re.fullmatch(missing, cell)}) for each in cells]

    commonest = fetch([call("APPROX_TOP_K", call("COLUMNS", list(expected)), SAMPLE_CELLS)]) if expected else []
    samples = unchecked = [_Sample(*item, cells) for item, cells in zip(expected.items(), commonest, strict=True)]
    while unchecked:
        groups: dict[tuple[TextFormat, str], list[_Sample]] = {}
        for sample in unchecked[:COLUMNS_PER_CHECK]:
            for format in (format for format in sample.formats() if format is not TEXT):
                groups.setdefault((format, "".join(sample.units)), []).append(sample)
        unread = (
            f.unread(call("COLUMNS", [s.name for s in group]), unit, missing) for (f, unit), group in groups.items()
        )
        found = iter(fetch([exp.Array(expressions=[sql("MIN(:cell)", cell=cell)]) for cell in unread]))
        failed = {}
        for (format, _), group in groups.items():
            for sample, cells in zip(group, found, strict=False):
                if cells:
                    sample.cells += cells
                    sample.failures[format] = cells[0]
                    failed[sample.name] = sample
        unchecked = [*unchecked[COLUMNS_PER_CHECK:], *failed.values()]
    return samples


def _ambiguity(file: File | None, sample: _Sample, formats: list[TextFormat]) -> str:
    option = "decimal" if formats[0].kind.is_number else "date_order"
    calls = [file.call_with(**{option: format.notation}) for format in formats] if file else []
    advice = f"As the data, pass {' or '.join(calls)}." if calls else "Convert the column."
    return f"holds {min(sample.cells, key=str.isdigit)!r}, which has several readings. {advice}"


def _unreadable(file: File | None, sample: _Sample) -> str | None:
    """Explain why a column stays text, if it seems to hold numbers or dates or was expected to."""
    cells, kind = sample.cells, sample.expected.kind
    numbers, dates = ([cell for cell in cells if re.fullmatch(like, cell)] for like in (NUMBER_LIKE, DATE_LIKE))
    words = sorted(set(cells).difference(numbers, dates))
    n_like = len(cells) - len(words)
    has_few_words = n_like > MAX_NUMERIC_CATEGORIES and len(words) <= max(3, n_like / 10)
    # A few values with a unit, like "12 months" and "24 months", are probably categories.
    has_no_words = not words and (dates or (len(numbers) > 2 and not numbers[0][-1].isalpha()))
    is_suspect = (has_few_words or has_no_words) and not any(re.fullmatch(r"0\d+", cell) for cell in cells)
    if kind is Kind.TEXT or not (kind or is_suspect):
        return None

    suitable = (format for format in FORMATS if format.kind is not Kind.TEXT and format.suits(sample.expected))
    best = max(suitable, key=lambda format: sum(map(format.fits, cells)))
    unread = next((cell for cell in [*words, *cells] if not best.fits(cell)), sample.failures.get(best))
    if best.kind.is_number and all(map(best.fits, cells)) and len(sample.units) > 1:
        problem = f"mixes numbers with different units: {' and '.join(unit or 'none' for unit in sample.units)}."
    elif kind:
        problem = f"holds {unread!r}, but the tree was trained on {kind} values."
    else:
        problem = f"seems to hold {'dates' if dates else 'numbers'}, but {unread!r} cannot be read as one."
    advice = "Correct the cells."
    if file and unread in words:
        with_marker = file.call_with(missing=[*listed(file.missing), unread])
        advice = f"Correct it or, if it means a missing value, pass {with_marker} as the data."
    other_uses = (
        "" if kind else " If the column holds categories, name it in categorical; if it is not needed, in exclude."
    )
    return f"{problem} {advice}{other_uses}"
