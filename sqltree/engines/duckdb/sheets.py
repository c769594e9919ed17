"""What spreadsheets put around a table, in a workbook or a CSV file: titles above it and totals below."""

import re
from collections.abc import Sequence
from statistics import mode

import pyarrow as pa
from sqlglot import exp

from sqltree.engines.base import Engine
from sqltree.engines.duckdb.text_formats import FORMATS, matches
from sqltree.errors import SQLTreeError
from sqltree.syntax import alias, call, column, select, sql

MAX_TITLE_LINES = 40
TOP_ROWS = 100
"""The header is told from a title by this many rows."""
TOTAL_LABEL = r"(?i)\s*((grand |overall )?totals?|sum|summe|gesamt|totale|totaal)\s*:?\s*"
LABEL_COLUMNS = 3
"""The label of a row of totals is in one of this many first columns."""
MAX_SUMMED_COLUMNS = 100


def starts_with_header(rows: Sequence[Sequence[str | None]]) -> bool:
    """Whether the first row names the columns of the others. None stands for a cell that a short row lacks.

    A header is as wide as most rows, and has two names or more. If it leaves a column unnamed, other than the first,
    no row of words may name them all.
    """
    filled = [{index for index, cell in enumerate(row) if cell and cell.strip()} for row in rows]
    widths = [sum(cell is not None for cell in row) for row in rows]
    used = set(mode([frozenset(each) for each in reversed(filled) if each] or [frozenset()]))
    if len(filled[0]) < 2 or mode(reversed(widths)) < 2 or widths[0] <= max(used, default=0):
        return False
    complete = next(row for row, each in zip(rows, filled, strict=True) if each >= used - {0})
    return complete is rows[0] or any(re.match(r"\W*\d", cell or "") for cell in complete)


def read_workbook(path: str) -> pa.Table:
    """Return the cells of a workbook's first sheet as text, named by its header as DuckDB names those of a CSV."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError as error:
        raise SQLTreeError(f"Reading {path} needs python-calamine. Install sqltree with its [excel] extra.") from error
    try:
        values = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    except (CalamineError, OSError) as error:
        raise SQLTreeError(f"Cannot read {path} as a workbook: {error}") from error
    rows = [[_as_text(value) for value in row] for row in values if any(value != "" for value in row)]
    if not rows:
        raise SQLTreeError(f"The first sheet of {path} is empty.")
    skips = range(min(len(rows), MAX_TITLE_LINES))
    header, *body = rows[next((skip for skip in skips if starts_with_header(rows[skip : skip + TOP_ROWS])), 0) :]
    names = [cell.strip() or f"column{index}" for index, cell in enumerate(header)]
    return pa.table([pa.array([row[index] for row in body], pa.string()) for index in range(len(names))], names)


def _as_text(value: object) -> str:
    """A sheet stores every number as a float. A fourth decimal shows that the point in 1.234 is a decimal one."""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value))
    return str(value)


def without_totals(engine: Engine, table: exp.Expr, names: list[str], n_files: int) -> exp.Expr | None:
    """Return the table without its rows of totals, or None if it has none.

    Such a row is labelled like `Total`, is the only one in its file, and holds the sum of some column.
    """
    labels = [matches(column(name), TOTAL_LABEL) for name in names[:LABEL_COLUMNS]]
    is_total = sql("COALESCE(:is_labelled, FALSE)", is_labelled=exp.or_(*labels))
    count = select("SELECT COUNT(*) FROM :rows AS sheet WHERE :is_total", rows=table.copy(), is_total=is_total.copy())
    if not 0 < engine.fetch(count)[0][0].as_py() <= n_files:
        return None
    formats = [format for format in FORMATS if format.kind.is_number and format.conversion and format.notation]
    tests = [
        sql(
            "ABS(SUM(:x) / NULLIF(SUM(CASE WHEN :is_total THEN :x END), 0) - 2) < 0.001",
            x=sql("CASE WHEN :fits THEN :x END", fits=matches(cell, format.pattern), x=format.convert(cell)),
            is_total=is_total,
        )
        for cell in (call("TRIM", column(name)) for name in names[:MAX_SUMMED_COLUMNS])
        for format in formats
    ]
    columns = [alias(test, f"c{index}") for index, test in enumerate(tests)]
    (is_sum,) = engine.fetch(select("SELECT :tests FROM :rows AS sheet", tests=columns, rows=table.copy())).to_pylist()
    if not any(is_sum.values()):
        return None
    return select("SELECT * FROM :rows AS sheet WHERE NOT :is_total", rows=table, is_total=is_total).subquery()
