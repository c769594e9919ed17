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

from sqltree.engines.base import is_parquet
from sqltree.model.columns import show
from sqltree.model.saving import atomically
from sqltree.sources.frames import to_arrow

FORMULA = r"^[\t\r]|^\s*[-+=@]\s*\S"
"""Text that a spreadsheet would run."""
NUMBER = r"^\s*[-+](\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?%?$"


def write_frame(frame: pd.DataFrame, path: str | None) -> None:
    """A small table: aligned for reading, or in a file for a program."""
    if path is None:
        columns = [_aligned(str(name), values) for name, values in frame.items()]
        click.echo("\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True)))
    else:
        write_rows(iter([to_arrow(frame, {})]), path)


def _aligned(heading: str, values: "pd.Series[Any]") -> list[str]:
    """Figures to the right, with four digits or all of their whole part, and text to the left."""
    are_figures = pd.api.types.is_numeric_dtype(values)

    def written(value: Any) -> str:
        if are_figures and isinstance(value, float):
            return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        return value if isinstance(value, str) and value.isprintable() else show(value)

    cells = [heading, *("" if gap else written(value) for value, gap in zip(values, values.isna(), strict=True))]
    width = max(map(len, cells))
    return [cell.rjust(width) if are_figures else cell.ljust(width) for cell in cells]


def write_rows(batches: Iterator[pa.Table], path: str | None) -> None:
    """Rows, a batch at a time: as Parquet if the path says so, or else as CSV. A file appears whole or not at all."""
    if path is None:
        _write_csv(batches, sys.stdout.buffer, ",")
        return
    with atomically(path) as draft, draft.open("wb") as file:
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
    for number, batch in enumerate(batches):
        cells = pa.table([*map(_cells, batch.columns)], _defused(pa.array(batch.column_names)).to_pylist())
        text = pa.BufferOutputStream()
        pyarrow.csv.write_csv(cells, text, pyarrow.csv.WriteOptions(include_header=number == 0, delimiter=delimiter))
        file.write(text.getvalue())


def _cells(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_interval(values.type) or not (
        pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type)
    ):
        if values.type not in (pa.string(), pa.large_string()):  # Enums, lists, blobs and the like.
            values = pa.array([None if value is None else str(value) for value in values.to_pylist()], pa.string())
        return _defused(values)
    return values


def _defused(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """An apostrophe makes a spreadsheet show a formula as text. A number, such as -1.5, needs none."""
    runs = pc.and_not(pc.match_substring_regex(texts, FORMULA), pc.match_substring_regex(texts, NUMBER))
    return pc.if_else(runs, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
