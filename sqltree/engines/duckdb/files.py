"""Build the table expressions that read CSV and Parquet files in DuckDB.

By default, DuckDB infers a CSV column's type from the first rows, so a later 1.5 is rounded to 2, and it reads `yes`
as true. So the types are detected from the whole file first, and then passed to the reader explicitly.
"""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqltree.engines.base import Engine, is_parquet
from sqltree.engines.duckdb.csv_dialect import (
    NULL_MARKERS,
    CsvDialect,
    csv_error,
    detect_csv_dialect,
    has_spaces_after_delimiters,
    table_function,
)
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import column, select, sql

TYPE_NAMES = {
    Kind.BOOLEAN: "BOOLEAN",
    Kind.INTEGER: "BIGINT",
    Kind.FLOAT: "DOUBLE",
    Kind.DECIMAL: "DOUBLE",
    Kind.DATE: "DATE",
    Kind.TIME: "TIME",
    Kind.TIMESTAMP: "TIMESTAMP",
    Kind.TIMESTAMPTZ: "TIMESTAMPTZ",
    Kind.TEXT: "VARCHAR",
}
"""The type to read a CSV column of each kind as. A file gives no precision, so decimals are read as doubles."""


def read_files(engine: Engine, path: str, kinds: Mapping[str, Kind]) -> exp.Expr:
    """Return a table expression for the files that match a path or glob.

    A CSV column whose detected kind conflicts with `kinds` is read as text, for `convert_text_columns` to handle.
    """
    matches = engine.fetch(select("SELECT file FROM :files ORDER BY file", files=table_function("GLOB", path)))
    files = matches["file"].to_pylist()
    if not files:
        raise SQLTreeError(f"No file matches {path}.")
    return _read_parquet(path) if is_parquet(path) else _read_csv(engine, path, files, kinds)


def _read_parquet(path: str) -> exp.Expr:
    """Parquet statistics leave out NaN, so without `can_have_nan` DuckDB assumes that a file holds none."""
    return table_function("READ_PARQUET", path, can_have_nan=True)


def _read_csv(engine: Engine, path: str, files: list[str], kinds: Mapping[str, Kind]) -> exp.Expr:
    """Return a READ_CSV call with explicit types, wrapped in a projection if some columns need converting.

    SQL:
        (SELECT * REPLACE (CAST(NULLIF("n", 'NA') AS BIGINT) AS "n") FROM READ_CSV('a.csv', ...) AS file)
    """
    csv = detect_csv_dialect(engine, files)
    _check_row_widths(engine, path, csv)
    detected = _detect_kinds(engine, path, csv, NULL_MARKERS)
    types: dict[str, str] = {}
    for name in csv.names:
        kind = _kind_to_read(detected[name], kinds.get(name))
        if kind is not Kind.TEXT and not _has_ambiguous_dates(engine, path, csv, name, detected[name]):
            types[name] = TYPE_NAMES[kind]
    text_columns = [name for name in csv.names if name not in types]

    # The reader's nullstr applies to every column, but in a text column NA may be a country code. So a marker that
    # occurs in a text column is left out of nullstr. Other columns that hold it are read as text and then cast.
    markers = _null_markers_in(engine, path, csv, text_columns) if text_columns else []
    nullstr = [marker for marker in NULL_MARKERS if marker not in markers]
    detected_with_nullstr = _detect_kinds(engine, path, csv, nullstr) if markers else detected
    columns_to_cast = [name for name in types if detected_with_nullstr[name] is not detected[name]]
    conversions: dict[str, exp.Expr] = {}
    for name in columns_to_cast:
        value = null_if_in(markers, column(name))
        if format := csv.date_formats.get(detected[name]):
            value = _parse_date(value, format, "STRPTIME")
        type_name = types.pop(name)  # The reader now leaves this column as text.
        conversions[name] = exp.Cast(this=value, to=exp.DataType.build(type_name))
    if has_spaces_after_delimiters(engine, files[0], csv):
        conversions |= {name: sql("NULLIF(LTRIM(:x), '')", x=column(name)) for name in text_columns}
    return replace_columns(csv.read(path, types, nullstr=nullstr), conversions)


def null_if_in(markers: Sequence[str], cell: exp.Expr) -> exp.Expr:
    """Return an expression that is NULL if the cell is one of the markers, and otherwise the cell.

        CASE WHEN LIST_POSITION(['', 'NA', ...], x) IS NULL THEN x END

    DuckDB would turn a long IN list into a join, which loses the order of the rows.
    """
    if len(markers) == 1:
        return sql("NULLIF(:x, :marker)", x=cell, marker=exp.convert(markers[0]))
    return sql("CASE WHEN LIST_POSITION(:markers, :x) IS NULL THEN :x END", x=cell, markers=exp.convert(markers))


def replace_columns(table: exp.Expr, columns: Mapping[str, exp.Expr]) -> exp.Expr:
    """Return `(SELECT * REPLACE (value AS "name", ...) FROM table AS file)`, or the table if `columns` is empty."""
    if not columns:
        return table
    star = exp.Star(replace=[exp.alias_(value, name, quoted=True) for name, value in columns.items()])
    return select("SELECT :star FROM :rows AS file", star=star, rows=table).subquery()


def _check_row_widths(engine: Engine, path: str, csv: CsvDialect) -> None:
    """Read every row, so that a wrong number of cells is reported with its line. The sniffer gives no line."""
    try:
        engine.fetch(select("SELECT COUNT(*) FROM :rows", rows=csv.read(path, {})))
    except SQLTreeError as error:
        raise csv_error(path, error) from error


def _detect_kinds(engine: Engine, path: str, csv: CsvDialect, nullstr: list[str]) -> dict[str, Kind]:
    """Return the kind that DuckDB detects for each column from all the rows of all the files."""
    # BOOLEAN is left out because DuckDB would also read yes/no and t/f as booleans.
    candidates = [name for name in dict.fromkeys(TYPE_NAMES.values()) if name != "BOOLEAN"]
    scan_all = {"sample_size": -1, "files_to_sniff": -1}
    rows = table_function("READ_CSV", path, **csv.options, **scan_all, nullstr=nullstr, auto_type_candidates=candidates)
    try:
        fields = engine.describe(select("SELECT * FROM :rows", rows=rows))
    except SQLTreeError as error:
        raise csv_error(path, error) from error
    # Any extra fields at the end are Hive partition columns.
    return {name: field.kind for name, field in zip(csv.names, fields, strict=False)}


def _kind_to_read(detected: Kind, expected: Kind | None) -> Kind:
    """Return the kind to read a column as. It is text if the detected and expected kinds are incompatible."""
    if expected is None or expected is detected or (expected, detected) == (Kind.TIMESTAMP, Kind.DATE):
        return detected
    if expected.is_number and detected.is_number:
        return Kind.FLOAT if expected is Kind.FLOAT else detected
    return Kind.TEXT


def _has_ambiguous_dates(engine: Engine, path: str, csv: CsvDialect, name: str, kind: Kind) -> bool:
    """Return whether the order of day, month and year is uncertain: 01/02/03, or 01/02/2024 with no day above 12.

    SQL:
        SELECT MAX(DAY(TRY_STRPTIME("x", '%d/%m/%Y'))) FROM READ_CSV('a.csv', ...)
    """
    format = csv.date_formats.get(kind, "%Y")
    if format.startswith("%Y"):
        return False
    date = _parse_date(column(name), format, "TRY_STRPTIME")
    max_day = engine.fetch(select("SELECT MAX(DAY(:date)) FROM :rows", date=date, rows=csv.read(path, {})))[0][0]
    return max_day.is_valid and (max_day.as_py() <= 12 or "%y" in format)


def _null_markers_in(engine: Engine, path: str, csv: CsvDialect, names: list[str]) -> list[str]:
    """Return the null markers that occur in any of these columns.

    SQL:
        SELECT DISTINCT cell FROM (SELECT UNNEST(["x", "y"]) AS cell FROM READ_CSV('a.csv', ...)) AS cells
        WHERE cell IN ('', 'NA', ...)
    """
    query = select(
        "SELECT DISTINCT cell FROM (SELECT UNNEST(:cells) AS cell FROM :rows) AS cells WHERE cell IN (:markers)",
        cells=exp.Array(expressions=[*map(column, names)]),
        rows=csv.read(path, {}),
        markers=[*map(exp.convert, NULL_MARKERS)],
    )
    return sorted(engine.fetch(query)["cell"].to_pylist())


def _parse_date(text: exp.Expr, format: str, function: str) -> exp.Expr:
    """Return `function(text, 'format')`, where the function is STRPTIME or TRY_STRPTIME."""
    return exp.Anonymous(this=function, expressions=[text, exp.convert(format)])
