"""Turn the user's `data` argument into a `Source`: rows that an engine can read, and their columns."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from textwrap import shorten

import pandas as pd
from sqlglot import exp

from sqltree.engines.base import Engine, Field
from sqltree.engines.registry import open_engine
from sqltree.errors import SQLTreeError, suggestion
from sqltree.model.columns import Kind, Value
from sqltree.sources import frames
from sqltree.sources.references import exported_table_expression, file_path, table_expression
from sqltree.syntax import select


@dataclass(frozen=True)
class Source:
    """A table, query, file or frame, attached to an engine.

    Attributes:
        name: What error messages call it.
        table: What to put after FROM. The query must give it an alias.
        fields: Its columns, by name.
        is_stored: Whether reading it again is cheap and gives the same rows: true of a table, but not of a query.
        orders: The categories of each ordered pandas Categorical, in order.
        index: The index of a pandas frame.
        missing_column_hint: Text to add to the error for a column that is not found.
    """

    name: str
    table: exp.Expr
    fields: Mapping[str, Field]
    is_stored: bool
    orders: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)
    index: "pd.Index | None" = None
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


def attach(engine: Engine, data: object, kinds: Mapping[str, Kind] | None = None) -> Source:
    """Make `data` readable by the engine, and describe its columns.

    Args:
        kinds: The expected kind of some columns, usually from the training data. It decides how a CSV column is
            parsed, and the type of a frame's column that is entirely NULL.
    """
    kinds = kinds or {}
    if (path := file_path(data)) is not None:
        return _attach_files(engine, path, kinds)
    if isinstance(data, str):
        return _attach_table_or_query(engine, data)
    if frames.is_frame(data):
        return _attach_frame(engine, data, kinds)
    if frames.is_lazy(data):
        view = engine.register(data)
        return _describe_relation(engine, "the data", view)
    raise SQLTreeError(
        "data must be a table's name, a query, a CSV or Parquet path, a DuckDB relation, "
        f"or a pandas, Polars, Arrow or Spark frame, not a {type(data).__name__}."
    )


def table_of(data: object, dialect: str, kinds: Mapping[str, Kind] | None = None) -> exp.Expr:
    """Return what to put after FROM in exported SQL, for a table name, a query or a path. Jinja is kept as it is.

    This needs no connection. A file is opened to infer its types, so that the SQL reads it just as `attach` does.
    """
    if (path := file_path(data)) is not None:
        with open_engine(path, None) as engine:
            if dialect != engine.dialect.name:
                raise SQLTreeError(f"SQL for {dialect} cannot read the file {path}. Name a table instead.")
            return attach(engine, data, kinds).table
    if not isinstance(data, str):
        raise SQLTreeError(f"Exported SQL reads a table's name, a query or a path, not a {type(data).__name__}.")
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


def _attach_files(engine: Engine, path: str, kinds: Mapping[str, Kind]) -> Source:
    table, type_warnings = engine.read_files(path, kinds)
    # Only a CSV has type warnings. Unlike Parquet, it is slow to read again.
    source = _describe_source(engine, path, table, is_stored=type_warnings is None)
    if type_warnings is None:
        return source
    fields = {name: field._replace(type_warning=type_warnings.get(name)) for name, field in source.fields.items()}
    # If a title line was mistaken for the header, the real header is a data row and makes every column text.
    if all(field.kind is Kind.TEXT for field in fields.values()):
        hint = " If its first line is a title, it cannot be told from a header: remove it."
        source = replace(source, missing_column_hint=hint)
    return replace(source, fields=fields)


def _attach_frame(engine: Engine, frame: object, kinds: Mapping[str, Kind]) -> Source:
    rows = frames.to_arrow(frame, kinds)
    if not rows.num_columns:
        raise SQLTreeError("The frame has no columns.")
    _check_unique_names(name.lower() for name in rows.column_names)  # An engine would rename one of "a" and "A".
    source = _describe_source(engine, "the frame", engine.register(rows), is_stored=True)
    if isinstance(frame, pd.DataFrame):
        return replace(source, orders=frames.category_orders(frame), index=frame.index)
    return source


def _describe_relation(engine: Engine, name: str, table: exp.Expr) -> Source:
    """Describe a table, a view or a query. The last two may read files whose statistics leave out NaN."""
    source = _describe_source(engine, name, table, is_stored=isinstance(table, exp.Table) and engine.is_table(table))
    if source.is_stored:
        return source
    floats = [field.name for field in source.fields.values() if field.kind is Kind.FLOAT]
    return replace(source, table=engine.with_nan_visible(table, floats))


def _describe_source(engine: Engine, name: str, table: exp.Expr, is_stored: bool) -> Source:
    fields = engine.describe(select("SELECT * FROM :rows AS source", rows=table.copy()))
    _check_unique_names(field.name for field in fields)
    return Source(name, table, {field.name: field for field in fields}, is_stored)


def _check_unique_names(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise SQLTreeError(f'The data has {count} columns named "{name}". Give each a name of its own.')
