"""How each SQL dialect writes literals and expressions. No connection is needed, so SQL can be exported for any."""

from sqltree.dialects.base import Dialect
from sqltree.dialects.executed import ClickHouseDialect, DuckDBDialect, PostgresDialect, SparkDialect, SQLiteDialect
from sqltree.dialects.generated import (
    BigQueryDialect,
    DatabricksDialect,
    MySQLDialect,
    RedshiftDialect,
    SnowflakeDialect,
    SQLServerDialect,
    TrinoDialect,
)
from sqltree.errors import check_choice

__all__ = ["DIALECTS", "Dialect", "dialect_named"]

# The tests run the SQL of the first group on a real engine, and only parse that of the second.
EXECUTED = (DuckDBDialect(), PostgresDialect(), SQLiteDialect(), SparkDialect(), ClickHouseDialect())
GENERATED = (
    SnowflakeDialect(),
    BigQueryDialect(),
    DatabricksDialect(),
    RedshiftDialect(),
    TrinoDialect(),
    MySQLDialect(),
    SQLServerDialect(),
)
DIALECTS: dict[str, Dialect] = {dialect.name: dialect for dialect in EXECUTED + GENERATED}


def dialect_named(name: str) -> Dialect:
    """Return the dialect with this name, or raise an error that lists the names."""
    check_choice("dialect", name, DIALECTS)
    return DIALECTS[name]
