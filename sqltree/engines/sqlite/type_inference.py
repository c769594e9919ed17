"""Infer the kinds of SQLite columns from their values.

In SQLite, a column's declared type is only a hint. Each value has its own storage class: null, integer, real, text or
blob. Booleans, dates and times have no storage class, so a value gets the extra class `declared` here if its column
is declared as one of those and the value is valid as such.
"""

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
from sqltree.syntax import column, is_condition, select, sql

# The first keyword that a declared type contains gives its kind, so TIMESTAMP must come before TIME.
KIND_BY_KEYWORD = {
    "BOOL": Kind.BOOLEAN,
    **dict.fromkeys(["TIMESTAMPTZ", "WITH TIME ZONE"], Kind.TIMESTAMPTZ),
    **dict.fromkeys(["TIMESTAMP", "DATETIME"], Kind.TIMESTAMP),
    "DATE": Kind.DATE,
    "TIME": Kind.TIME,
    "INT": Kind.INTEGER,
    **dict.fromkeys(["CHAR", "CLOB", "TEXT"], Kind.TEXT),
    **dict.fromkeys(["REAL", "FLOA", "DOUB", "DEC"], Kind.FLOAT),
}
# How to convert a fetched value, for the kinds that the driver may return as another Python type.
CONVERTERS: dict[Kind, Callable[[Any], object]] = {
    Kind.BOOLEAN: bool,
    Kind.FLOAT: float,
    Kind.DATE: date.fromisoformat,
    Kind.TIME: time.fromisoformat,
    Kind.TIMESTAMP: datetime.fromisoformat,
    Kind.TIMESTAMPTZ: lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC),
}


def infer_fields(engine: Engine, query: exp.Query, names: list[str]) -> list[Field]:
    """Infer the kind of each of a query's columns, from the storage classes found in one scan.

    SQL:
        SELECT GROUP_CONCAT(DISTINCT TYPEOF(source."x")), ... FROM (...) AS source
    """
    declared_types = _query_column_types(engine, query)
    declared_kinds = {name: _declared_kind(declared_types.get(name.lower(), "")) for name in names}
    aggregates = [
        sql("GROUP_CONCAT(DISTINCT :x)", x=_storage_class(engine, name, declared))
        for name, declared in declared_kinds.items()
    ]
    result = engine.fetch(select("SELECT :aggregates FROM :rows AS source", aggregates=aggregates, rows=query.copy()))
    fields = []
    for (name, declared), concatenated in zip(declared_kinds.items(), result.columns, strict=True):
        storage_classes = set((concatenated[0].as_py() or "null").split(",")) - {"null"}
        kind = _infer_kind(storage_classes, declared)
        is_mixed = kind is Kind.TEXT and len(storage_classes) > 1
        type_warning = _type_warning(engine, query, name, declared) if is_mixed else None
        fields.append(Field(name, kind, "BLOB" if kind is Kind.OTHER else kind.upper(), type_warning))
    return fields


def convert_values(values: pa.Array, kind: Kind) -> pa.Array:
    """Convert fetched values, of shape (n_rows,), to their kind's type: for example, ISO text to dates."""
    if kind not in CONVERTERS:
        return values
    if pa.types.is_temporal(values.type):  # A connection with `detect_types` has converted the text already.
        values = values.cast(pa.string())
    try:
        return pa.array([None if value is None else CONVERTERS[kind](value) for value in values.to_pylist()])
    except (ValueError, TypeError) as error:
        raise SQLTreeError(f"A {kind} column holds a value of another kind: {error}.") from error


def table_column_types(engine: Engine, table: exp.Table) -> dict[str, str]:
    """Return the declared types of a table or view, by lower-case column name. Empty if it does not exist."""
    arguments = [exp.Literal.string(part) for part in (table.name, table.db) if part]
    columns = engine.fetch(select("SELECT name, type FROM PRAGMA_TABLE_XINFO(:arguments)", arguments=arguments))
    return {row["name"].lower(): row["type"] for row in columns.to_pylist()}


def _query_column_types(engine: Engine, query: exp.Query) -> dict[str, str]:
    """Return the declared types of a query's columns, by lower-case name, since the driver reports none.

    A column takes the type of the column with the same name in a table that the query reads. An alias of a column
    inherits its type, and an alias of a condition is BOOLEAN.
    """
    types: dict[str, str] = {}
    with suppress(sqlglot.errors.SqlglotError):
        parsed = sqlglot.parse_one(engine.dialect.render(query.copy()), dialect="sqlite")
        for table in parsed.find_all(exp.Table):
            types = table_column_types(engine, table) | types
        for aliased in reversed([*parsed.find_all(exp.Alias)]):  # Innermost first, so outer aliases can inherit.
            value = aliased.this.unnest()
            inherited = types.get(value.name.lower(), "") if isinstance(value, exp.Column) else ""
            types[aliased.alias.lower()] = "BOOLEAN" if is_condition(value) else inherited
    return types


def _declared_kind(declared_type: str) -> Kind | None:
    return next((kind for keyword, kind in KIND_BY_KEYWORD.items() if keyword in declared_type.upper()), None)


def _storage_class(engine: Engine, name: str, declared: Kind | None) -> exp.Expr:
    """Return an expression for a value's storage class.

    SQL, for a column that is declared BOOLEAN:
        CASE WHEN source."x" IN (0, 1) THEN 'declared' ELSE TYPEOF(source."x") END
    """
    value = column(name, "source")
    if declared is Kind.BOOLEAN:
        is_valid = sql(":x IN (0, 1)", x=value)
    elif declared and declared.is_temporal:
        parsed = engine.dialect.value(value, declared)
        is_valid = sql("TYPEOF(:x) = 'text' AND :parsed IS NOT NULL", x=value, parsed=parsed)
    else:
        return sql("TYPEOF(:x)", x=value)
    return sql("CASE WHEN :is_valid THEN 'declared' ELSE TYPEOF(:x) END", is_valid=is_valid, x=value)


def _infer_kind(storage_classes: set[str], declared: Kind | None) -> Kind:
    """Return a column's kind, given the storage classes of its values other than NULL."""
    if storage_classes <= {"declared"}:
        return declared or Kind.INTEGER
    if "blob" in storage_classes:
        return Kind.OTHER
    has_dates = "declared" in storage_classes and declared is not Kind.BOOLEAN
    if "text" in storage_classes or has_dates:
        return Kind.TEXT
    return Kind.FLOAT if "real" in storage_classes or declared is Kind.FLOAT else Kind.INTEGER


def _type_warning(engine: Engine, query: exp.Query, name: str, declared: Kind | None) -> str:
    """Return the warning for a column with text among its numbers, or other values among its dates.

    The warning quotes one such value:

        SELECT QUOTE(source."x") FROM (...) AS source WHERE TYPEOF(source."x") = 'text' LIMIT 1
    """
    is_temporal = declared is not None and declared.is_temporal
    condition = ":storage NOT IN ('declared', 'null')" if is_temporal else ":storage = 'text'"
    is_invalid = sql(condition, storage=_storage_class(engine, name, declared))
    example = select(
        "SELECT QUOTE(:x) FROM :rows AS source WHERE :is_invalid LIMIT 1",
        x=column(name, "source"),
        rows=query.copy(),
        is_invalid=is_invalid,
    )
    value = engine.fetch(example)[0][0].as_py()
    return (
        f'Column "{name}" holds {value} among its {"ISO dates or times" if is_temporal else "numbers"}. '
        f"If that means a missing value, select the column as NULLIF(..., {value}). "
        "If it holds categories, name it in categorical."
    )
