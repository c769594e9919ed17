"""How DuckDB reads CSV and Parquet files.

Left alone, its CSV reader judges a column by its first rows, so that a later 1.5 is rounded to 2, and takes `yes` for
true. So it is asked what it finds in the whole file, and then held to that.
"""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqltree.engines.base import Engine, is_parquet
from sqltree.engines.duckdb.layout import (
    MISSING,
    Layout,
    has_spaces_after_delimiters,
    shared_layout,
    table_function,
    unreadable,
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


def read_files(engine: Engine, path: str, kinds: Mapping[str, Kind]) -> exp.Expr:
    """The files that match a path, as a table. Those of a CSV's columns that `kinds` calls text stay text."""
    files = engine.fetch(select("SELECT file FROM :files ORDER BY file", files=table_function("GLOB", path)))[
        "file"
    ].to_pylist()
    if not files:
        raise SQLTreeError(f"No file matches {path}.")
    return _read_parquet(path) if is_parquet(path) else _read_csv(engine, path, files, kinds)


def _read_parquet(path: str) -> exp.Expr:
    """A file's statistics leave NaN out, and unless told DuckDB takes them to mean that there is none."""
    return table_function("READ_PARQUET", path, can_have_nan=True)


def _read_csv(engine: Engine, path: str, files: list[str], kinds: Mapping[str, Kind]) -> exp.Expr:
    layout = shared_layout(engine, files)
    _check_rows(engine, path, layout)
    found = _detect(engine, path, layout, MISSING)
    types = {
        name: TYPE_NAMES[kind]
        for name in layout.names
        if (kind := _reconcile(found[name], kinds.get(name))) is not Kind.TEXT
        and not _is_ambiguous(engine, path, layout, name, found[name])
    }
    text = [name for name in layout.names if name not in types]

    # The reader's nullstr holds for every column, but among text NA is a country. Such a word is left out of nullstr,
    # and the other columns that hold it are read as text and then cast.
    words = _missing_words_in(engine, path, layout, text) if text else []
    nullstr = [word for word in MISSING if word not in words]
    unaided = _detect(engine, path, layout, nullstr) if words else found
    readings: dict[str, exp.Expr] = {}
    for name in [name for name in types if unaided[name] is not found[name]]:
        value = unless_among(words, column(name))
        if format := layout.formats.get(found[name]):
            value = _parsed(value, format, "STRPTIME")
        readings[name] = exp.Cast(this=value, to=exp.DataType.build(types.pop(name)))
    if has_spaces_after_delimiters(engine, files[0], layout):
        readings |= {name: sql("NULLIF(LTRIM(:x), '')", x=column(name)) for name in text}
    return replacing(layout.read(path, types, nullstr=nullstr), readings)


def unless_among(words: Sequence[str], cell: exp.Expr) -> exp.Expr:
    """NULL for each of these words. DuckDB would make a join of a long IN list, and a join loses the rows' order."""
    if len(words) == 1:
        return sql("NULLIF(:x, :word)", x=cell, word=exp.convert(words[0]))
    return sql("CASE WHEN LIST_POSITION(:words, :x) IS NULL THEN :x END", x=cell, words=exp.convert(words))


def replacing(table: exp.Expr, columns: Mapping[str, exp.Expr]) -> exp.Expr:
    """A table with new values for some of its columns."""
    if not columns:
        return table
    star = exp.Star(replace=[exp.alias_(value, name, quoted=True) for name, value in columns.items()])
    return select("SELECT :star FROM :rows AS file", star=star, rows=table).subquery()


def _check_rows(engine: Engine, path: str, layout: Layout) -> None:
    """Of a row with too many cells or too few, the reader gives the line. The sniffer says only that it failed."""
    try:
        engine.fetch(select("SELECT COUNT(*) FROM :rows", rows=layout.read(path, {})))
    except SQLTreeError as error:
        raise unreadable(path, error) from error


def _detect(engine: Engine, path: str, layout: Layout, nullstr: list[str]) -> dict[str, Kind]:
    """The kinds that fit every row of every file."""
    candidates = [name for name in dict.fromkeys(TYPE_NAMES.values()) if name != "BOOLEAN"]
    everything = {"sample_size": -1, "files_to_sniff": -1}
    rows = table_function(
        "READ_CSV", path, **layout.options, **everything, nullstr=nullstr, auto_type_candidates=candidates
    )
    try:
        fields = engine.describe(select("SELECT * FROM :rows", rows=rows))
    except SQLTreeError as error:
        raise unreadable(path, error) from error
    return {name: field.kind for name, field in zip(layout.names, fields, strict=False)}  # Hive partitions come last.


def _reconcile(found: Kind, wanted: Kind | None) -> Kind:
    """What to read a column as. Where the file and the caller disagree it is text, for the caller to convert."""
    if wanted is None or wanted is found or (wanted, found) == (Kind.TIMESTAMP, Kind.DATE):
        return found
    if wanted.is_number and found.is_number:
        return Kind.FLOAT if wanted is Kind.FLOAT else found
    return Kind.TEXT


def _is_ambiguous(engine: Engine, path: str, layout: Layout, name: str, kind: Kind) -> bool:
    """Whether dates could be read in another order: 01/02/03, or 01/02/2024 where no day is above 12."""
    format = layout.formats.get(kind, "%Y")
    if format.startswith("%Y"):
        return False
    date = _parsed(column(name), format, "TRY_STRPTIME")
    latest = engine.fetch(select("SELECT MAX(DAY(:date)) FROM :rows", date=date, rows=layout.read(path, {})))[0][0]
    return latest.is_valid and (latest.as_py() <= 12 or "%y" in format)


def _missing_words_in(engine: Engine, path: str, layout: Layout, names: list[str]) -> list[str]:
    query = select(
        "SELECT DISTINCT cell FROM (SELECT UNNEST(:cells) AS cell FROM :rows) AS cells WHERE cell IN (:words)",
        cells=exp.Array(expressions=[*map(column, names)]),
        rows=layout.read(path, {}),
        words=[*map(exp.convert, MISSING)],
    )
    return sorted(engine.fetch(query)["cell"].to_pylist())


def _parsed(text: exp.Expr, format: str, function: str) -> exp.Expr:
    return exp.Anonymous(this=function, expressions=[text, exp.convert(format)])
