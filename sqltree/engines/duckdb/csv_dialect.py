"""Detect a CSV file's dialect with DuckDB's sniffer: its delimiter, header line and date formats."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlglot import exp

from sqltree.engines.base import Engine
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import select

NULL_MARKERS = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N", "?"]
"""The strings that mean a missing value. In a text column, only the empty string does."""

RFC_4180 = {"header": True, "quote": '"', "escape": '"', "comment": ""}
"""These are fixed, or the sniffer may take a row that starts with # for a comment, or an apostrophe for a quote."""

MAX_TITLE_LINES = 20
"""How far down a file to look for the header. Each line costs a call of the sniffer."""


class CsvDialect(NamedTuple):
    """How to parse a CSV file.

    Attributes:
        skip: The number of lines above the header.
        names: The column names.
        date_formats: The strptime formats of dates and of timestamps, for those that are not ISO 8601.
    """

    delimiter: str
    skip: int
    names: list[str]
    date_formats: dict[Kind, str]

    @property
    def options(self) -> dict[str, object]:
        """The dialect as arguments of READ_CSV."""
        date_formats = {f"{kind}format": text for kind, text in self.date_formats.items()}
        return {**RFC_4180, "delim": self.delimiter, "skip": self.skip, **date_formats}

    def read(self, path: str, types: Mapping[str, str], **options: object) -> exp.Table:
        """Return a call that reads the file with auto-detection off. Columns that are not in `types` are text.

        SQL:
            READ_CSV('a.csv', header = TRUE, ..., delim = ',', skip = 0,
                auto_detect = FALSE, columns = {'x': 'BIGINT', 'y': 'VARCHAR'})
        """
        columns = {name: types.get(name, "VARCHAR") for name in self.names}
        return table_function("READ_CSV", path, **self.options, **options, auto_detect=False, columns=columns)


def detect_csv_dialect(engine: Engine, files: list[str]) -> CsvDialect:
    """Detect the dialect of the first file. The others must have the same header, as columns are read by position."""
    csv = _find_header(engine, files[0])
    for file in files[1:]:
        if _header_names(engine, file, csv.delimiter, csv.skip) != csv.names:
            raise SQLTreeError(f"{file} has another header than {files[0]}. The files of a glob must share theirs.")
    # Detecting date formats needs nullstr. That is a separate call, since nullstr would blank a column name like NA.
    sniffed = _sniff(engine, files[0], delim=csv.delimiter, skip=csv.skip, ignore_errors=True, nullstr=NULL_MARKERS)
    return csv._replace(date_formats=sniffed.date_formats)


def has_spaces_after_delimiters(engine: Engine, file: str, csv: CsvDialect) -> bool:
    """Return whether the header is written like `a, b, c`. Only then are leading spaces stripped from the cells."""
    names = _header_names(engine, file, f"{csv.delimiter} ", csv.skip)
    return len(names) == len(csv.names) and len(names) > 1


def _find_header(engine: Engine, file: str) -> CsvDialect:
    """Detect the delimiter and the header line, skipping any title lines.

    The header is normally the first line. Lines count as a title if a wider line that is not data follows them, or if
    they fill only one cell.
    """
    csv = _sniff(engine, file, ignore_errors=True)
    below_title = _sniff(engine, file, strict_mode=False)
    has_numeric_names = any(re.fullmatch(r"[\d.]+", name) for name in below_title.names)
    if len(below_title.names) > len(csv.names) and not has_numeric_names:
        csv = below_title
    for skip in range(csv.skip + 1, MAX_TITLE_LINES):
        # A spreadsheet pads a title with empty cells, which DuckDB names column1, column2 and so on.
        named = [name for name in csv.names if not re.fullmatch(r"column\d+", name)]
        if len(named) >= min(2, len(csv.names)):
            return csv
        csv = _sniff(engine, file, delim=csv.delimiter, skip=skip, ignore_errors=True)
    raise SQLTreeError(f"No line at the top of {file} can be told from a title: the header must name every column.")


def _header_names(engine: Engine, file: str, delimiter: str, skip: int) -> list[str]:
    return _sniff(engine, file, delim=delimiter, skip=skip, ignore_errors=True, sample_size=1).names


def _sniff(engine: Engine, file: str, **options: object) -> CsvDialect:
    """Run `SELECT * FROM SNIFF_CSV('a.csv', header = TRUE, ...)` with these extra options."""
    try:
        sniffer = table_function("SNIFF_CSV", file, **RFC_4180, **options, buffer_size=2**22)
        (result,) = engine.fetch(select("SELECT * FROM :sniffer", sniffer=sniffer)).to_pylist()
    except SQLTreeError as error:
        raise csv_error(file, error) from error
    formats = {Kind.DATE: result["DateFormat"], Kind.TIMESTAMP: result["TimestampFormat"]}
    non_iso = {kind: format for kind, format in formats.items() if format and not format.startswith("%Y-%m-%d")}
    names = [column["name"] for column in result["Columns"]]
    return CsvDialect(result["Delimiter"], result["SkipRows"], names, non_iso)


def csv_error(path: str, error: SQLTreeError) -> SQLTreeError:
    """Return the error for an unreadable file. DuckDB's advice is cut, since it is about options of its own."""
    cause = re.split(r"Possible (fixes|Solution)|The search space", str(error.__cause__))[0].strip()
    return SQLTreeError(
        f"Cannot read {path} as CSV. It must be UTF-8, with one kind of line ending, a header, and as many cells in "
        f"each row. A title that cannot be told from the header must be removed.\n{cause}"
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
