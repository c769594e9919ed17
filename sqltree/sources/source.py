"""Turn the user's `data` argument into a `Source`: rows that an engine can read, and their columns."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from textwrap import shorten

import pandas as pd
import pyarrow as pa
from sqlglot import exp

from sqltree.engines.base import Engine, Field
from sqltree.engines.files import Expected, File, is_parquet, is_workbook
from sqltree.engines.registry import open_engine
from sqltree.errors import SQLTreeError, suggestion
from sqltree.model.columns import Kind, Notation, Value
from sqltree.sources import frames
from sqltree.sources.references import as_file, exported_table_expression, table_expression
from sqltree.syntax import select

SAVED_INDEX = re.compile(r"__index_level_\d+__|Unnamed: 0")
"""The names that pandas gives an index that has none, in a Parquet file and after reading a CSV."""


@dataclass(frozen=True)
class Source:
    """A table, query, file or frame, attached to an engine.

    Attributes:
        name: What error messages call it.
        table: What to put after FROM. The query must give it an alias.
        fields: Its columns, by name.
        is_stored: Whether reading it again is cheap and gives the same rows: true of a table, but not of a query.
        orders: The categories of each ordered pandas Categorical, in order.
        categorical: The columns that are Categoricals, whatever their values.
        row_indexes: The columns that hold the saved index of a frame.
        notations: How a file wrote its numbers and dates.
        notes: What was left out of a file.
        index: The index of a pandas frame.
        missing_column_hint: Text to add to the error for a column that is not found.
    """

    name: str
    table: exp.Expr
    fields: Mapping[str, Field]
    is_stored: bool
    orders: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)
    categorical: frozenset[str] = frozenset()
    row_indexes: frozenset[str] = frozenset()
    notations: Mapping[str, Notation] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    index: pd.Index | None = None
    missing_column_hint: str = ""

    def column(self, name: str) -> Field:
        """Look up a column by name. An exact match wins; otherwise letter case is ignored, if that is unambiguous."""
        if name in self.fields:
            return self.fields[name]
        matches = [candidate for candidate in self.fields if candidate.lower() == str(name).lower()]
        if len(matches) != 1:
            all_names = shorten(", ".join(f'"{known}"' for known in self.fields), 200, placeholder=" ...")
            hint = suggestion(name, self.fields) or f" Its columns are {all_names}."
            raise SQLTreeError(f'No column "{name}" in {self.name}.{hint}{self.missing_column_hint}')
        return self.fields[matches[0]]

    def check_type(self, name: str) -> None:
        """Raise the column's type warning, if it has one, such as for text that seems to hold numbers or dates."""
        if type_warning := self.column(name).type_warning:
            raise SQLTreeError(type_warning)


def attach(
    engine: Engine, data: object, expected: Mapping[str, Expected] | None = None, argument: str = "data"
) -> Source:
    """Make `data` readable by the engine, and describe its columns.

    Args:
        expected: What is known of some columns. It decides how a file's cells are parsed, and the type of a frame's
            column that is entirely NULL.
        argument: What the error calls `data` if it is none of these.
    """
    expected = {str(name).lower(): each for name, each in (expected or {}).items()}
    if file := as_file(data):
        return _attach_files(engine, file, expected)
    if isinstance(data, str):
        return _attach_table_or_query(engine, data)
    if frames.is_frame(data):
        return _attach_frame(engine, data, expected)
    if frames.is_lazy(data):
        view = engine.register(data)
        return _describe_relation(engine, "the data", view)
    raise SQLTreeError(
        f"{argument} must be a table's name, a query, a CSV, Parquet or Excel path, a DuckDB relation, "
        f"or a pandas, Polars, Arrow or Spark frame, not {type(data).__name__}."
    )


def table_of(data: object, dialect: str, expected: Mapping[str, Expected] | None = None) -> exp.Expr:
    """Return what to put after FROM in exported SQL, for a table name, a query or a path. Jinja is kept as it is.

    This needs no connection. A file is opened to infer its types, so that the SQL reads it just as `attach` does.
    """
    if file := as_file(data):
        with open_engine(None, None) as engine:
            if dialect != engine.dialect.name or is_workbook(str(file)) or file.encoding:
                raise SQLTreeError(f"SQL for {dialect} cannot read the file {file}. Name a table instead.")
            return attach(engine, file, expected).table
    if not isinstance(data, str):
        raise SQLTreeError(f"To export SQL, data must be a table's name, a query or a path, not {type(data).__name__}.")
    return exported_table_expression(data, dialect)


def _attach_table_or_query(engine: Engine, text: str) -> Source:
    table = table_expression(text, engine.dialect.name)
    if not isinstance(table, exp.Table):
        return _describe_relation(engine, "the query", table)
    try:
        return _describe_relation(engine, text, table)
    except SQLTreeError as error:
        if table.name in text:  # Its letter case was not changed, so quotes would not help.
            raise
        raise SQLTreeError(f"{error}\nPut double quotes around a name to keep its capitals.") from error


def _attach_files(engine: Engine, file: File, expected: Mapping[str, Expected]) -> Source:
    read = engine.read_files(file, expected)
    source = _describe_source(engine, str(file), read.table, is_stored=is_parquet(str(file)))
    row_indexes = {name for name in source.fields if name == read.row_index or SAVED_INDEX.fullmatch(name)}
    return replace(
        _with_type_warnings(source, read.type_warnings),
        row_indexes=frozenset(row_indexes),
        notations=read.notations,
        notes=read.notes,
        missing_column_hint="" if source.is_stored else _header_hint(source),
    )


def _header_hint(source: Source) -> str:
    """Say why the line that was taken for the header may not be one."""
    if any(re.fullmatch(r"[-+]?[\d.,]+(_\d+)?", name) for name in source.fields):
        return " Those names include numbers. If the file has no header, add one; if they are a title, remove it."
    if all(field.kind is Kind.TEXT for field in source.fields.values()):
        return " If the file has no header, add one; if that line is a title, remove it."
    return ""


def _attach_frame(engine: Engine, frame: object, expected: Mapping[str, Expected]) -> Source:
    rows = frames.to_arrow(frame, {name: each.kind for name, each in expected.items() if each.kind})
    if not rows.num_columns:
        raise SQLTreeError("The frame has no columns.")
    _check_unique_names(name.lower() for name in rows.column_names)  # An engine would rename one of "a" and "A".
    if not isinstance(frame, pd.DataFrame):
        return _describe_source(engine, "the frame", engine.register(rows), is_stored=True)
    rows, type_warnings = _with_mixed_columns_typed(rows, frames.mixed_columns(frame), expected)
    source = _describe_source(engine, "the frame", engine.register(rows), is_stored=True)
    return replace(
        _with_type_warnings(source, type_warnings),
        orders=frames.category_orders(frame),
        categorical=frozenset(str(label) for label in frame.select_dtypes("category").columns),
        index=frame.index,
    )


def _with_mixed_columns_typed(
    rows: pa.Table, names: list[str], expected: Mapping[str, Expected]
) -> tuple[pa.Table, Mapping[str, str]]:
    """Read the columns that mix numbers and strings as those of a file. Return the rows and the type warnings."""
    if not names:
        return rows, {}
    with open_engine(None, None) as engine:
        typed = engine.with_types(None, engine.register(rows.select(names)), expected)
        columns = engine.fetch(select("SELECT * FROM :rows AS source", rows=typed.table)).columns
    for name, values in zip(names, columns, strict=True):
        if pa.types.is_primitive(values.type):  # Text stays as the frame has it.
            rows = rows.set_column(rows.column_names.index(name), name, values)
    return rows, typed.type_warnings


def _with_type_warnings(source: Source, type_warnings: Mapping[str, str]) -> Source:
    fields = {name: field._replace(type_warning=type_warnings.get(name)) for name, field in source.fields.items()}
    return replace(source, fields=fields)


def _describe_relation(engine: Engine, name: str, table: exp.Expr) -> Source:
    """Describe a table, a view or a query."""
    source = _describe_source(engine, name, table, is_stored=isinstance(table, exp.Table) and engine.is_table(table))
    if source.is_stored:
        return source
    floats = [field.name for field in source.fields.values() if field.kind is Kind.FLOAT]
    return replace(source, table=engine.wrap_view(table, floats))


def _describe_source(engine: Engine, name: str, table: exp.Expr, is_stored: bool) -> Source:
    fields = engine.describe(select("SELECT * FROM :rows AS source", rows=table.copy()))
    _check_unique_names(field.name for field in fields)
    return Source(name, table, {field.name: field for field in fields}, is_stored)


def _check_unique_names(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise SQLTreeError(f'The data has {count} columns named "{name}". Give each a name of its own.')
