"""Make statements and their results independent of a connection's settings, without changing those settings.

The user's own queries and views therefore keep their meaning, and all of this works under `lock_configuration`.
"""

import re

import pyarrow as pa
from sqlglot import exp

from sqltree.dialects import Dialect
from sqltree.engines.duckdb.connections import acquire_connection
from sqltree.syntax import select

OPTIONAL_ARROW_TYPE = re.compile(r"extension<|large_|_view|decimal(32|64)")
"""Matches the Arrow types that DuckDB exports only when one of its `arrow_*` settings asks for them."""


def make_explicit(statement: exp.Expr, dialect: Dialect) -> None:
    """Spell out, in place, what `default_order`, `default_null_order` and `integer_division` would decide.

        ORDER BY x    ORDER BY x ASC NULLS LAST
        a / b         CAST(a AS DOUBLE) / b

    The user's SQL is held as text, so it is not changed.
    """
    for node in reversed(list(statement.find_all(exp.Order, exp.Div))):  # Inner nodes come first.
        if isinstance(node, exp.Order):
            node.set("expressions", [_explicit_sort_key(key, dialect) for key in node.expressions])
        elif not node.args.get("typed") and not (_is_double(node.this) or _is_double(node.expression)):
            node.set("this", exp.Cast(this=node.this.unnest(), to=exp.DataType.build("DOUBLE")))


def _explicit_sort_key(key: exp.Expr, dialect: Dialect) -> exp.Expr:
    """Write the key as text, since sqlglot leaves out a NULLS clause that is DuckDB's default."""
    if isinstance(key, exp.Var):  # It is already written.
        return key
    direction = "DESC" if key.args.get("desc") else "ASC"
    nulls = "FIRST" if key.args.get("nulls_first") else "LAST"
    value = key.this if isinstance(key, exp.Ordered) else key
    return exp.Var(this=f"{dialect.render(value)} {direction} NULLS {nulls}")


def _is_double(operand: exp.Expr) -> bool:
    if isinstance(operand, exp.Cast):
        return operand.is_type("DOUBLE")
    return operand.is_number and "e" in operand.name


def in_scan_order(query: exp.Query) -> exp.Query:
    """Return the query's rows in the order that they have with `preserve_insertion_order` on.

    A ROW_NUMBER with no ORDER BY numbers the rows as one thread would read them.
    """
    numbered = select("SELECT *, ROW_NUMBER() OVER () AS sqltree_position FROM :rows AS unordered", rows=query)
    return select("SELECT * EXCEPT (sqltree_position) FROM :rows AS numbered ORDER BY sqltree_position", rows=numbered)


def with_default_types(table: pa.Table) -> pa.Table:
    """Convert a result to the Arrow types of a connection with default settings, whose time zone is UTC."""
    for index, field in enumerate(table.schema):
        if pa.types.is_timestamp(field.type) and field.type.tz:
            values = table.column(index).cast(pa.timestamp(field.type.unit, "UTC"))
        elif OPTIONAL_ARROW_TYPE.search(str(field.type)) and not pa.types.is_dictionary(field.type):
            values = _exported_by_default(table.select([index]))
        else:
            continue
        table = table.set_column(index, field.name, values)
    return table


def _exported_by_default(column: pa.Table) -> pa.ChunkedArray:
    """Pass a column through the private database. Arrow itself cannot convert DuckDB's extension types."""
    with acquire_connection(None, writes=False) as connection:
        return connection.from_arrow(column).to_arrow_table().column(0)
