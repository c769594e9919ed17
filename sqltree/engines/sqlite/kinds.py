"""The kinds of SQLite's columns, where a declared type is only a hint and each value has a storage class of its own."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any

import pyarrow as pa
import sqlglot
from sqlglot import exp

from sqltree.engines.base import Engine, Field
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import column, select, sql

# The first of these that a declared type contains says what its column is meant to hold.
HINTS = {
    "BOOL": Kind.BOOLEAN,
    **dict.fromkeys(["TIMESTAMPTZ", "WITH TIME ZONE"], Kind.TIMESTAMPTZ),
    **dict.fromkeys(["TIMESTAMP", "DATETIME"], Kind.TIMESTAMP),
    "DATE": Kind.DATE,
    "TIME": Kind.TIME,
    "INT": Kind.INTEGER,
    **dict.fromkeys(["CHAR", "CLOB", "TEXT"], Kind.TEXT),
    **dict.fromkeys(["REAL", "FLOA", "DOUB", "DEC"], Kind.FLOAT),
}
READERS: dict[Kind, Callable[[Any], object]] = {
    Kind.BOOLEAN: bool,
    Kind.FLOAT: float,
    Kind.DATE: date.fromisoformat,
    Kind.TIME: time.fromisoformat,
    Kind.TIMESTAMP: datetime.fromisoformat,
    Kind.TIMESTAMPTZ: lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC),
}


def fields(engine: Engine, query: exp.Query, names: list[str]) -> list[Field]:
    """The kind of each of a query's columns, from one pass over its rows."""
    types = _declared_types(engine, query)
    hints = {name: _hint(types.get(name.lower(), "")) for name in names}
    found = [sql("GROUP_CONCAT(DISTINCT :x)", x=_storage(engine, name, hint)) for name, hint in hints.items()]
    surveyed = engine.fetch(select("SELECT :found FROM :rows AS surveyed", found=found, rows=query.copy()))
    described = []
    for (name, hint), classes in zip(hints.items(), surveyed.columns, strict=True):
        held = set((classes[0].as_py() or "null").split(",")) - {"null"}
        kind = _kind(held, hint)
        type_warning = _type_warning(engine, query, name, hint) if kind is Kind.TEXT and len(held) > 1 else None
        described.append(Field(name, kind, "BLOB" if kind is Kind.OTHER else kind.upper(), type_warning))
    return described


def typed(values: pa.Array, kind: Kind) -> pa.Array:
    if kind not in READERS:
        return values
    try:
        return pa.array([None if value is None else READERS[kind](value) for value in values.to_pylist()])
    except (ValueError, TypeError) as error:
        raise SQLTreeError(f"A {kind} column holds a value of another kind: {error}.") from error


def declared(engine: Engine, table: exp.Table) -> dict[str, str]:
    """The declared type of each column of a table or view, by its name in lower case."""
    place = [exp.Literal.string(part) for part in (table.name, table.db) if part]
    columns = engine.fetch(select("SELECT name, type FROM PRAGMA_TABLE_XINFO(:place)", place=place))
    return {row["name"].lower(): row["type"] for row in columns.to_pylist()}


def _declared_types(engine: Engine, query: exp.Query) -> dict[str, str]:
    """The driver tells no types, so a column takes that of its namesake in a table that the query reads."""
    types: dict[str, str] = {}
    with suppress(sqlglot.errors.SqlglotError):
        parsed = sqlglot.parse_one(engine.dialect.render(query.copy()), dialect="sqlite")
        for table in parsed.find_all(exp.Table):
            types = declared(engine, table) | types
        for renamed in reversed([*parsed.find_all(exp.Alias)]):
            value = renamed.this.unnest()
            inherited = types.get(value.name.lower(), "") if isinstance(value, exp.Column) else ""
            is_test = isinstance(value, exp.Predicate | exp.Connector | exp.Not)
            types[renamed.alias.lower()] = "BOOLEAN" if is_test else inherited
    return types


def _hint(type: str) -> Kind | None:
    return next((kind for word, kind in HINTS.items() if word in type.upper()), None)


def _storage(engine: Engine, name: str, hint: Kind | None) -> exp.Expr:
    """A value's storage class, or `meant` if it is the boolean, date or time that its column's type calls for."""
    value = column(name, "surveyed")
    if hint is Kind.BOOLEAN:
        test = sql(":x IN (0, 1)", x=value)
    elif hint and hint.is_temporal:
        test = sql("TYPEOF(:x) = 'text' AND :read IS NOT NULL", x=value, read=engine.dialect.value(value, hint))
    else:
        return sql("TYPEOF(:x)", x=value)
    return sql("CASE WHEN :test THEN 'meant' ELSE TYPEOF(:x) END", test=test, x=value)


def _kind(held: set[str], hint: Kind | None) -> Kind:
    if held <= {"meant"}:
        return hint or Kind.INTEGER
    if "blob" in held:
        return Kind.OTHER
    if "text" in held or ("meant" in held and hint is not Kind.BOOLEAN):
        return Kind.TEXT
    return Kind.FLOAT if "real" in held or hint is Kind.FLOAT else Kind.INTEGER


def _type_warning(engine: Engine, query: exp.Query, name: str, hint: Kind | None) -> str:
    """What to say of a column that holds text among its numbers, or anything else among its dates."""
    dated = hint is not None and hint.is_temporal
    odd = sql(":held NOT IN ('meant', 'null')" if dated else ":held = 'text'", held=_storage(engine, name, hint))
    example = "SELECT QUOTE(:x) FROM :rows AS surveyed WHERE :odd LIMIT 1"
    value = engine.fetch(select(example, x=column(name, "surveyed"), rows=query.copy(), odd=odd))[0][0].as_py()
    return (
        f'Column "{name}" holds {value} among its {"ISO dates or times" if dated else "numbers"}. '
        f"If that means a missing value, select the column as NULLIF(..., {value}). "
        "If it holds categories, name it in categorical."
    )
