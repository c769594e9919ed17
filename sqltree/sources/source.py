"""From the `data` and `con` that a user passes to an engine and rows in it."""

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
from sqltree.sources.references import path_of, rows_of
from sqltree.syntax import select


@dataclass(frozen=True)
class Source:
    """The user's rows.

    Attributes:
        name: What messages call it.
        table: What stands after FROM. Give it an alias.
        is_stored: Whether reading it again is cheap and gives the same rows, as for a table but not a join.
        orders: The levels of each ordered pandas Categorical.
        index: A pandas frame's index.
        advice: Why else a column might not be found.
    """

    name: str
    table: exp.Expr
    fields: Mapping[str, Field]
    is_stored: bool
    orders: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)
    index: "pd.Index | None" = None
    advice: str = ""

    def column(self, name: str) -> Field:
        """The column that a user means by this name. As in SQL, its case matters only to tell two columns apart."""
        alike = [name] if name in self.fields else [c for c in self.fields if c.lower() == str(name).lower()]
        if len(alike) != 1:
            listed = shorten(", ".join(f'"{known}"' for known in self.fields), 200, placeholder=" ...")
            hint = suggestion(name, self.fields) or f" Its columns are {listed}."
            raise SQLTreeError(f'No column "{name}" in {self.name}.{hint}{self.advice}')
        return self.fields[alike[0]]

    def check_type(self, name: str) -> None:
        """Refuse a column that would be taken for categories although it seems to hold numbers or dates."""
        if type_warning := self.column(name).type_warning:
            raise SQLTreeError(type_warning)


def attach(engine: Engine, data: object, kinds: Mapping[str, Kind] | None = None) -> Source:
    """`data` as rows that the engine can read. A file's columns are read as `kinds` says, where it names them."""
    kinds = kinds or {}
    if (path := path_of(data)) is not None:
        return _attach_files(engine, path, kinds)
    if isinstance(data, str):
        return _attach_named(engine, data)
    if frames.is_frame(data):
        return _attach_frame(engine, data, kinds)
    if frames.is_lazy(data):
        view = engine.register(data)
        return _source(engine, "the data", view, is_stored=engine.is_table(view))
    raise SQLTreeError(
        "data must be a table's name, a query, a CSV or Parquet path, a DuckDB relation, "
        f"or a pandas, Polars, Arrow or Spark frame, not a {type(data).__name__}."
    )


def table_of(data: object, dialect: str, kinds: Mapping[str, Kind] | None = None) -> exp.Expr:
    """What stands after FROM in exported SQL, for a table's name, a query or a path. It needs no connection.

    A file is looked at, so that the SQL reads it just as `attach` does.
    """
    if (path := path_of(data)) is not None:
        with open_engine(path, None) as engine:
            if dialect != engine.dialect.name:
                raise SQLTreeError(f"SQL for {dialect} cannot read the file {path}. Name a table instead.")
            return attach(engine, data, kinds).table
    if not isinstance(data, str):
        raise SQLTreeError(f"Exported SQL reads a table's name, a query or a path, not a {type(data).__name__}.")
    return rows_of(data, dialect)


def _attach_named(engine: Engine, text: str) -> Source:
    table = rows_of(text, engine.dialect.name)
    if not isinstance(table, exp.Table):
        return _source(engine, "the query", table, is_stored=False)
    try:
        return _source(engine, text, table, engine.is_table(table))
    except SQLTreeError as error:
        if table.name in text:
            raise
        raise SQLTreeError(f"{error}\nPut double quotes around a name to keep its capitals.") from error


def _attach_files(engine: Engine, path: str, kinds: Mapping[str, Kind]) -> Source:
    table, type_warnings = engine.read_files(path, kinds)
    source = _source(engine, path, table, is_stored=type_warnings is None)
    if type_warnings is None:
        return source
    fields = {name: field._replace(type_warning=type_warnings.get(name)) for name, field in source.fields.items()}
    if all(field.kind is Kind.TEXT for field in fields.values()):  # As they are when a title is taken for the header.
        source = replace(source, advice=" If its first line is a title, it cannot be told from a header: remove it.")
    return replace(source, fields=fields)


def _attach_frame(engine: Engine, frame: object, kinds: Mapping[str, Kind]) -> Source:
    rows = frames.to_arrow(frame, kinds)
    if not rows.num_columns:
        raise SQLTreeError("The frame has no columns.")
    _refuse_repeats(name.lower() for name in rows.column_names)  # An engine would rename one of "a" and "A".
    source = _source(engine, "the frame", engine.register(rows), is_stored=True)
    if isinstance(frame, pd.DataFrame):
        return replace(source, orders=frames.orders_of(frame), index=frame.index)
    return source


def _source(engine: Engine, name: str, table: exp.Expr, is_stored: bool) -> Source:
    fields = engine.describe(select("SELECT * FROM :rows AS source", rows=table.copy()))
    _refuse_repeats(field.name for field in fields)
    return Source(name, table, {field.name: field for field in fields}, is_stored)


def _refuse_repeats(names: Iterable[str]) -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise SQLTreeError(f'The data has {times} columns named "{name}". Give each a name of its own.')
