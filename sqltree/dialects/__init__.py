"""How each SQL dialect writes literals and expressions. No connection is needed, so SQL can be exported for any."""

from sqltree.dialects.base import Dialect, VectorizedDialect
from sqltree.dialects.bigquery import BigQueryDialect
from sqltree.dialects.clickhouse import ClickHouseDialect
from sqltree.dialects.duckdb import DuckDBDialect
from sqltree.dialects.mysql import MySQLDialect
from sqltree.dialects.postgres import PostgresDialect, RedshiftDialect
from sqltree.dialects.snowflake import SnowflakeDialect
from sqltree.dialects.spark import DatabricksDialect, SparkDialect
from sqltree.dialects.sqlite import SQLiteDialect
from sqltree.dialects.sqlserver import SQLServerDialect
from sqltree.dialects.trino import TrinoDialect
from sqltree.errors import check_choice

__all__ = ["DIALECTS", "Dialect", "VectorizedDialect", "dialect_named"]

DIALECTS: dict[str, Dialect] = {
    dialect.name: dialect
    for dialect in (
        DuckDBDialect(),
        PostgresDialect(),
        SQLiteDialect(),
        SparkDialect(),
        ClickHouseDialect(),
        SnowflakeDialect(),
        BigQueryDialect(),
        DatabricksDialect(),
        RedshiftDialect(),
        TrinoDialect(),
        MySQLDialect(),
        SQLServerDialect(),
    )
}


def dialect_named(name: str) -> Dialect:
    """Return the dialect with this name, or raise an error that lists the names."""
    check_choice("dialect", name, DIALECTS)
    return DIALECTS[name]
