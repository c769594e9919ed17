"""Writing rows to standard output or to a file."""

import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

import click
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from sqltree.engines.files import is_parquet
from sqltree.model.columns import show
from sqltree.model.saving import atomically
from sqltree.sources.frames import to_arrow

FORMULA = r"^[\t\r]|^\s*[-+=@]\s*\S"
"""Text that a spreadsheet would run as a formula (CSV injection)."""
NUMBER = r"^\s*[-+](\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?%?$"
"""A signed number, such as -1.5, which matches `FORMULA` but is harmless."""


def write_frame(frame: pd.DataFrame, path: str | None) -> None:
    """Write a small frame to a file or, with no path, print it in aligned columns."""
    if path is None:
        columns = [_aligned_column(str(name), values) for name, values in frame.items()]
        click.echo("\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True)))
    else:
        write_rows(iter([to_arrow(frame, {})]), path)


def _aligned_column(heading: str, values: pd.Series[Any]) -> list[str]:
    """A column's heading and values, padded to one width. Numbers align to the right, and text to the left."""
    is_numeric = pd.api.types.is_numeric_dtype(values)

    def format_value(value: Any) -> str:
        if is_numeric and isinstance(value, float):
            return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        return value if isinstance(value, str) and value.isprintable() else show(value)

    cells = [heading]
    cells += ["" if missing else format_value(value) for value, missing in zip(values, values.isna(), strict=True)]
    width = max(map(len, cells))
    return [cell.rjust(width) if is_numeric else cell.ljust(width) for cell in cells]


def write_rows(batches: Iterator[pa.Table], path: str | None) -> None:
    """Stream batches to a Parquet, TSV or CSV file, by its suffix, or with no path to standard output as CSV.

    A file is written atomically.
    """
    if path is None:
        _write_csv(batches, sys.stdout.buffer, ",")
        return
    with atomically(path) as temporary, temporary.open("wb") as file:
        if is_parquet(path):
            _write_parquet(batches, file)
        else:
            _write_csv(batches, file, "\t" if path.lower().endswith(".tsv") else ",")


def _write_parquet(batches: Iterator[pa.Table], file: BinaryIO) -> None:
    first = next(batches)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_table(batch.cast(first.schema))


def _write_csv(batches: Iterator[pa.Table], file: BinaryIO, delimiter: str) -> None:
    for index, batch in enumerate(batches):
        names = _escape_formulas(pa.array(batch.column_names)).to_pylist()
        table = pa.table([_csv_column(column) for column in batch.columns], names)
        text = pa.BufferOutputStream()
        pyarrow.csv.write_csv(table, text, pyarrow.csv.WriteOptions(include_header=index == 0, delimiter=delimiter))
        file.write(text.getvalue())


def _csv_column(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column ready for the CSV writer. Numbers, booleans, dates and times stay, and the rest becomes escaped text."""
    is_scalar = pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type)
    if is_scalar and not pa.types.is_interval(values.type):
        return values
    if values.type not in (pa.string(), pa.large_string()):  # Enums, lists, blobs and the like.
        values = pa.array([None if value is None else str(value) for value in values.to_pylist()], pa.string())
    return _escape_formulas(values)


def _escape_formulas(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before each formula, which makes a spreadsheet show it as text."""
    is_formula = pc.and_not(pc.match_substring_regex(texts, FORMULA), pc.match_substring_regex(texts, NUMBER))
    return pc.if_else(is_formula, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
