"""Read the cells of CSV files as text. DuckDB finds the dialect. This module finds the header and checks the rows."""

import re
from itertools import pairwise
from typing import Any, NamedTuple

from sqlglot import exp

from sqltree.engines.base import Engine
from sqltree.engines.duckdb.sheets import MAX_TITLE_LINES, TOP_ROWS, starts_with_header
from sqltree.engines.files import File
from sqltree.errors import SQLTreeError
from sqltree.syntax import column, select

RFC_4180 = {"quote": '"', "escape": '"', "comment": "", "hive_partitioning": False}
"""These are fixed, or the sniffer may take a row that starts with # for a comment, or an apostrophe for a quote."""
LENIENT = {"strict_mode": False, "null_padding": True, "parallel": False}
"""Allows short rows and mixed line endings. DuckDB cannot pad rows in parallel if a cell holds a line break."""
SAMPLE = {"sample_size": TOP_ROWS, "buffer_size": 2**21}
NO_NULLS, NO_QUOTES = {"nullstr": "\x01"}, {"quote": "\x02", "escape": "\x02"}
"""No file holds these characters. The first tells an empty cell from an absent one, the second keeps the quotes."""


class Header(NamedTuple):
    """A file's column names and delimiter, and the number of lines above the names."""

    names: list[str]
    delimiter: str
    skip: int

    @property
    def options(self) -> dict[str, object]:
        """The arguments of READ_CSV that read every column as text."""
        dialect = {**RFC_4180, "header": True, "delim": self.delimiter, "skip": self.skip}
        return {**dialect, "auto_detect": False, "columns": dict.fromkeys(self.names, "VARCHAR")}


def read_csv_cells(
    engine: Engine, file: File, paths: list[str], pattern: str, with_path: bool
) -> tuple[exp.Expr, list[str]]:
    """Return the rows of the files that match a pattern, with their column names.

    `with_path` adds the column `sqltree_path`.

    SQL:
        READ_CSV('a.csv', header = TRUE, delim = ',', skip = 0, ..., columns = {'x': 'VARCHAR', 'y': 'VARCHAR'})
    """
    header = _find_header(engine, file, paths[0])
    for path in paths[1:]:
        if _find_header(engine, file, path) != header:
            raise SQLTreeError(f"{path} has another header than {paths[0]}. The files of a glob must share theirs.")
    options = header.options
    has_stray_lines = _check_rows(engine, file, pattern, header)
    if _quotes_its_text(engine, file, paths[0], header):
        options |= {"nullstr": ["", "NA"], "allow_quoted_nulls": False}  # This is how R writes a missing value.
    if with_path:
        options["filename"] = "sqltree_path"
    if not has_stray_lines:
        return table_function("READ_CSV", pattern, **options), header.names
    rows = table_function("READ_CSV", pattern, **options, **LENIENT)
    first, others = column(header.names[0]), exp.func("COALESCE", exp.null(), *map(column, header.names[1:]))
    template = "SELECT * FROM :rows AS lines WHERE :first IS NULL OR TRIM(:first) <> '' OR :others IS NOT NULL"
    return select(template, rows=rows, first=first, others=others).subquery(), header.names


def _find_header(engine: Engine, file: File, path: str) -> Header:
    """Return the first line that is the header of the rows below it, in the dialect that DuckDB reports from there."""
    lines = []
    from_each_line = (_top_rows(engine, file, path, Header([], ",", skip)) for skip in range(MAX_TITLE_LINES))
    for skip, (rows, from_next_line) in enumerate(pairwise(from_each_line)):
        if not rows:
            break
        if rows == from_next_line:  # The line is empty. The sniffer passes over it, but the reader would not.
            continue
        if "\0" in (first_cell := rows[0][0] or ""):
            raise _not_utf8(file, "It holds zero bytes, as UTF-16 does. Say 'utf-16-le' if it has no byte-order mark.")
        if first_cell.lower().startswith("@relation") or path.lower().endswith(".arff"):
            raise SQLTreeError(f"{file} is an ARFF file. Read it with scipy.io.arff, and pass the rows as a frame.")
        options = {
            **RFC_4180,
            **SAMPLE,
            "all_varchar": True,
            "header": True,
            "skip": skip,
            "ignore_errors": True,
            "strict_mode": False,
        }
        (sniffed,) = _fetch(engine, file, "SELECT * FROM :rows", table_function("SNIFF_CSV", path, **options))
        lines.append(Header([each["name"] for each in sniffed["Columns"]], sniffed["Delimiter"], skip))
        if starts_with_header(_top_rows(engine, file, path, lines[-1])):
            return lines[-1]
    if not lines:
        raise SQLTreeError(f"{file} is empty. It needs a header, and rows below it.")
    if found := re.search("[,;\t]", name := lines[0].names[0]):  # A broken row may have hidden the delimiter: name it.
        _check_rows(engine, file, path, Header(name.split(found[0]), found[0], lines[0].skip))
    return lines[0]


def _top_rows(engine: Engine, file: File, path: str, header: Header, **more: object) -> list[list[str | None]]:
    """Return the header and the first rows, with one cell to spare. None pads a short row."""
    options = {**header.options, **_with_spare_cell(header.names), **SAMPLE, "header": False, **more}
    found = _fetch(engine, file, f"SELECT * FROM :rows LIMIT {TOP_ROWS}", table_function("READ_CSV", path, **options))
    return [list(row.values()) for row in found]


def _quotes_its_text(engine: Engine, file: File, path: str, header: Header) -> bool:
    """Whether the first name is in quotes, and so are some cells below."""
    rows = _top_rows(engine, file, path, header, **NO_QUOTES)
    is_quoted = [[(cell or "").startswith('"') for cell in row] for row in rows]
    return is_quoted[0][0] and any(map(any, is_quoted[1:]))


def _check_rows(engine: Engine, file: File, pattern: str, header: Header) -> bool:
    """Refuse a row with too many cells or too few. Return whether there are lines of spaces or mixed line endings."""
    try:
        _fetch(
            engine, file, "SELECT COUNT(COLUMNS(*)) FROM :rows", table_function("READ_CSV", pattern, **header.options)
        )
        return False
    except SQLTreeError as error:
        if not re.search(r"Original Line:\s*\nExpected Number|invalid state", str(error)):
            raise
    n_cells, options = len(header.names), header.options | _with_spare_cell(header.names)
    template = f"""SELECT * FROM (SELECT ROW_NUMBER() OVER () AS n, * FROM :rows)
        WHERE c{n_cells} <> '' OR (c{n_cells - 1} IS NULL AND (TRIM(c0) <> '' OR c1 IS NOT NULL)) LIMIT 1"""
    for row in _fetch(engine, file, template, table_function("READ_CSV", pattern, **options)):
        raise SQLTreeError(
            f"Row {row['n']:,} below the header of {file}, which starts with {row['c0']!r}, "
            f"does not have the header's {n_cells} cells."
        )
    return True


def _with_spare_cell(names: list[str]) -> dict[str, object]:
    """The options that read rows of any length, as `c0`, `c1` and so on, with one cell more than there are names."""
    return {**LENIENT, **NO_NULLS, "columns": {f"c{index}": "VARCHAR" for index in range(len(names) + 1)}}


def _fetch(engine: Engine, file: File, template: str, rows: exp.Expr) -> list[dict[str, Any]]:
    """Run a query on a file. DuckDB's advice is cut from an error, since it is about options of its own."""
    try:
        return list(engine.fetch(select(template, rows=rows)).to_pylist())
    except SQLTreeError as error:
        cause = re.split(r"Possible (fixes|Solution)|The search space", str(error.__cause__))[0].strip()
        if "Invalid unicode" in cause:
            raise _not_utf8(file, cause.partition("\n")[0].removeprefix("Invalid Input Error: ")) from error
        cause = cause.removeprefix("Invalid Input Error: ")
        raise SQLTreeError(f"Cannot read {file} as CSV. Each row must have the header's cells.\n{cause}") from error


def _not_utf8(file: File, cause: str) -> SQLTreeError:
    return SQLTreeError(
        f"{file} is not UTF-8. Save it as UTF-8, or name its encoding: {file.call_with(encoding='cp1252')} for "
        f"Latin-1 and Windows, or {file.call_with(encoding='utf-16')} for a spreadsheet's Unicode text.\n{cause}"
    )


def table_function(function: str, path: str, **options: object) -> exp.Table:
    """Return `FUNCTION('path', option = value, ...)` as a table."""
    named = [exp.EQ(this=exp.var(option), expression=_option_value(value)) for option, value in options.items()]
    return exp.Table(this=exp.Anonymous(this=function, expressions=[exp.Literal.string(path), *named]))


def _option_value(value: Any) -> exp.Expr:
    """Return a Python value as a literal. A dict becomes a struct: `{'x': 'BIGINT'}`."""
    if isinstance(value, dict):
        pairs = [exp.PropertyEQ(this=exp.convert(key), expression=exp.convert(item)) for key, item in value.items()]
        return exp.Struct(expressions=pairs)
    return exp.convert(value)
