"""How each dialect writes values and statements. This needs no connection, so SQL can be exported for any."""

from sqltree.dialects.base import Dialect
from sqltree.dialects.executed import ClickHouse, DuckDB, Postgres, Spark, SQLite
from sqltree.dialects.generated import BigQuery, Databricks, MySQL, Redshift, Snowflake, SQLServer, Trino
from sqltree.errors import check_choice

__all__ = ["DIALECTS", "Dialect", "dialect_named"]

EXECUTED = (DuckDB(), Postgres(), SQLite(), Spark(), ClickHouse())
GENERATED = (Snowflake(), BigQuery(), Databricks(), Redshift(), Trino(), MySQL(), SQLServer())
DIALECTS: dict[str, Dialect] = {dialect.name: dialect for dialect in EXECUTED + GENERATED}


def dialect_named(name: str) -> Dialect:
    check_choice("dialect", name, DIALECTS)
    return DIALECTS[name]
