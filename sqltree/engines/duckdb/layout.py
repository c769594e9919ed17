"""Where a CSV file's header is, and what divides its cells: questions put to DuckDB's sniffer."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlglot import exp

from sqltree.engines.base import Engine
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import select

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N", "?"]
"""What stands for a missing value, in any column but one of text."""

RFC_4180 = {"header": True, "quote": '"', "escape": '"', "comment": ""}
"""Left to guess, the sniffer may take a row that starts with # for a comment, or an apostrophe for a quote."""

MOST_TITLE_LINES = 20


class Layout(NamedTuple):
    """The top of a file. `formats` has the way in which its dates and timestamps are written, unless that is ISO."""

    delimiter: str
    skip: int
    names: list[str]
    formats: dict[Kind, str]

    @property
    def options(self) -> dict[str, object]:
        formats = {f"{kind}format": text for kind, text in self.formats.items()}
        return {**RFC_4180, "delim": self.delimiter, "skip": self.skip, **formats}

    def read(self, path: str, types: Mapping[str, str], **options: object) -> exp.Table:
        """The rows, with nothing left to detect. A column that `types` does not name is text."""
        columns = {name: types.get(name, "VARCHAR") for name in self.names}
        return table_function("READ_CSV", path, **self.options, **options, auto_detect=False, columns=columns)


def shared_layout(engine: Engine, files: list[str]) -> Layout:
    """The layout of the first file. The others must have it too, since columns are read by position."""
    layout = _layout(engine, files[0])
    for file in files[1:]:
        if _header(engine, file, layout.delimiter, layout.skip) != layout.names:
            raise SQLTreeError(f"{file} has another header than {files[0]}. The files of a glob must share theirs.")
    # Only now, since nullstr would also blank the name of a column called NA.
    typed = _sniff(engine, files[0], delim=layout.delimiter, skip=layout.skip, ignore_errors=True, nullstr=MISSING)
    return layout._replace(formats=typed.formats)


def has_spaces_after_delimiters(engine: Engine, file: str, layout: Layout) -> bool:
    """Whether the header is written `a, b, c`. Only then is a space at the start of a cell no part of its value."""
    return len(_header(engine, file, f"{layout.delimiter} ", layout.skip)) == len(layout.names) > 1


def _layout(engine: Engine, file: str) -> Layout:
    """The header is the first line, unless the lines above a wider one, or lines of a single cell, are a title."""
    layout = _sniff(engine, file, ignore_errors=True)
    below_title = _sniff(engine, file, strict_mode=False)
    is_data = any(re.fullmatch(r"[\d.]+", name) for name in below_title.names)
    if len(below_title.names) > len(layout.names) and not is_data:
        layout = below_title
    for skip in range(layout.skip + 1, MOST_TITLE_LINES):
        # A spreadsheet pads a title with empty cells, which DuckDB names column1, column2 and so on.
        named = [name for name in layout.names if not re.fullmatch(r"column\d+", name)]
        if len(named) >= min(2, len(layout.names)):
            return layout
        layout = _sniff(engine, file, delim=layout.delimiter, skip=skip, ignore_errors=True)
    raise SQLTreeError(f"No line at the top of {file} can be told from a title: the header must name every column.")


def _header(engine: Engine, file: str, delimiter: str, skip: int) -> list[str]:
    return _sniff(engine, file, delim=delimiter, skip=skip, ignore_errors=True, sample_size=1).names


def _sniff(engine: Engine, file: str, **options: object) -> Layout:
    try:
        sniffed = table_function("SNIFF_CSV", file, **RFC_4180, **options, buffer_size=2**22)
        (found,) = engine.fetch(select("SELECT * FROM :sniffed", sniffed=sniffed)).to_pylist()
    except SQLTreeError as error:
        raise unreadable(file, error) from error
    formats = {Kind.DATE: found["DateFormat"], Kind.TIMESTAMP: found["TimestampFormat"]}
    unusual = {kind: format for kind, format in formats.items() if format and not format.startswith("%Y-%m-%d")}
    return Layout(found["Delimiter"], found["SkipRows"], [found["name"] for found in found["Columns"]], unusual)


def unreadable(path: str, error: SQLTreeError) -> SQLTreeError:
    cause = re.split(r"Possible (fixes|Solution)|The search space", str(error.__cause__))[0].strip()
    return SQLTreeError(
        f"Cannot read {path} as CSV. It must be UTF-8, with one kind of line ending, a header, and as many cells in "
        f"each row. A title that cannot be told from the header must be removed.\n{cause}"
    )


def table_function(function: str, path: str, **options: object) -> exp.Table:
    named = [exp.EQ(this=exp.var(option), expression=_constant(value)) for option, value in options.items()]
    return exp.Table(this=exp.Anonymous(this=function, expressions=[exp.Literal.string(path), *named]))


def _constant(value: Any) -> exp.Expr:
    if isinstance(value, dict):
        pairs = [exp.PropertyEQ(this=exp.convert(key), expression=exp.convert(item)) for key, item in value.items()]
        return exp.Struct(expressions=pairs)
    return exp.convert(value)
