"""Build the table expression that reads a path or glob of CSV, Parquet or Excel files."""

import glob
import io
import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
from sqlglot import exp

from sqltree.engines.base import Engine
from sqltree.engines.duckdb.csv_files import read_csv_cells, table_function
from sqltree.engines.duckdb.sheets import read_workbook, without_totals
from sqltree.engines.duckdb.type_inference import with_types
from sqltree.engines.files import Expected, File, FileTable, is_parquet, is_workbook
from sqltree.errors import SQLTreeError
from sqltree.syntax import call, select, sql


def read_files(engine: Engine, file: File, expected: Mapping[str, Expected], cleanup: ExitStack) -> FileTable:
    """`cleanup` removes any temporary copy."""
    is_glob = not Path(str(file)).is_file()
    pattern = str(file) if is_glob else glob.escape(str(file))
    matches = engine.fetch(select("SELECT file FROM :files ORDER BY file", files=table_function("GLOB", pattern)))
    if not (paths := matches["file"].to_pylist()):
        raise SQLTreeError(f"No file matches {file}.")
    partitions = set.intersection(*(set(re.findall(r"([^/\\=]+)=[^/\\]*[/\\]", path)) for path in paths))
    partitions = partitions if is_glob else set()
    if is_parquet(pattern):
        return FileTable(_read_parquet(engine, pattern, partitions))

    if is_workbook(pattern):
        if len(paths) > 1:
            raise SQLTreeError(f"{file} matches {len(paths)} workbooks. Name one of them.")
        cells = read_workbook(paths[0])
        table: exp.Expr = engine.register(cells)
        names = [field.name for field in engine.describe(select("SELECT * FROM :rows", rows=table.copy()))]
    else:
        if file.encoding:
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sqltree_"))
            paths = [_copy_as_utf8(path, file.encoding, Path(folder, f"{i:09}")) for i, path in enumerate(paths)]
            pattern = f"{glob.escape(folder)}/**/*.csv"
        added = sorted(partitions)
        table, names = read_csv_cells(engine, file, [*map(glob.escape, paths)], pattern, with_path=bool(added))
        if added:
            table = _with_partitions(table, [key for key in added if key.lower() not in map(str.lower, names)])
    body = without_totals(engine, table, names, len(paths))
    return with_types(engine, file, body or table, expected)._replace(
        row_index=names[0] if re.fullmatch("column0+", names[0]) else None,
        notes=(f"The row of totals in {Path(str(file)).name} was left out.",) if body else (),
    )


def _read_parquet(engine: Engine, pattern: str, partitions: set[str]) -> exp.Expr:
    """Each column takes the widest of its types. A folder such as `year=2024` never overwrites a column of the files.

    Parquet statistics leave out NaN, so without `can_have_nan` DuckDB assumes that a file holds none.
    """
    options = {"can_have_nan": True, "union_by_name": True}
    table = table_function("READ_PARQUET", pattern, **options, hive_partitioning=False)
    if not partitions:
        return table
    names = {field.name.lower() for field in engine.describe(select("SELECT * FROM :rows", rows=table.copy()))}
    added = sorted(key for key in partitions if key.lower() not in names)
    if len(added) == len(partitions):
        return table_function("READ_PARQUET", pattern, **options)  # DuckDB adds them, with their types.
    table = table_function("READ_PARQUET", pattern, **options, hive_partitioning=False, filename="sqltree_path")
    return with_types(engine, None, _with_partitions(table, added), {}, added).table


def _with_partitions(table: exp.Expr, keys: list[str]) -> exp.Expr:
    """Replace the column `sqltree_path` with a text column for each folder named like `key=value`."""
    columns = []
    for key in keys:
        text = call("REGEXP_EXTRACT", exp.column("sqltree_path"), rf"(^|[/\\])\Q{key}\E=([^/\\]*)[/\\]", 2)
        value = sql("NULLIF(NULLIF(URL_DECODE(:x), 'NULL'), '__HIVE_DEFAULT_PARTITION__')", x=text)
        columns.append(exp.alias_(value, key, quoted=True))
    others = exp.Star(except_=[exp.column("sqltree_path")])
    return select("SELECT :columns FROM :rows AS files", columns=[others, *columns], rows=table).subquery()


def _copy_as_utf8(path: str, encoding: str, folder: Path) -> str:
    """DuckDB reads few encodings without downloading an extension. The copy keeps any partition folders."""
    copy = folder.joinpath(*(part for part in Path(path).parent.parts if "=" in part), "copy.csv")
    copy.parent.mkdir(parents=True)
    try:
        with io.TextIOWrapper(pa.input_stream(path), encoding) as text, copy.open("w", encoding="utf-8") as utf8:
            shutil.copyfileobj(text, utf8)
    except (UnicodeError, LookupError, OSError) as error:
        raise SQLTreeError(f"Cannot read {path} with encoding={encoding!r}: {error}") from error
    return str(copy)
