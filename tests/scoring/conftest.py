"""A database for each engine on which the exported SQL is run."""

from contextlib import contextmanager

import pytest

from tests.conftest import require
from tests.engines import servers
from tests.scoring import databases

MYSQL_ENGINES = ["mysql", "mariadb", "mysql_unusual", "mariadb_unusual"]
UNUSUAL_SETTINGS = (
    "SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES,ONLY_FULL_GROUP_BY,STRICT_ALL_TABLES', time_zone = '+05:30', "
    "collation_connection = 'utf8mb4_unicode_ci'"
)
SLOW_ENGINES = ["postgres", "spark", "clickhouse", *MYSQL_ENGINES, "trino", "googlesql", "databricks"]


@pytest.fixture(params=["duckdb", "sqlite", *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_ENGINES)])
def scoring_database(request):
    """A database of each engine in turn. Its `name` is the dialect to export."""
    database = request.getfixturevalue(f"{request.param}_database")
    if database.name == "clickhouse":  # Exported SQL for a large model needs these, as the manual says.
        database.run("SET max_query_size = 100000000, max_ast_elements = 5000000, max_expanded_ast_elements = 5000000")
    return database


@pytest.fixture
def databricks_database(spark_database):
    return databases.Databricks(spark_database.con, spark_database.folder)


@pytest.fixture(scope="session")
def googlesql_database():
    require("googlesql")
    return databases.GoogleSQL()


@pytest.fixture(scope="session")
def trino_database():
    require("trino")
    from trino.dbapi import connect

    with servers.trino_server() as port:
        con = connect("127.0.0.1", port, user="test", catalog="memory", schema="default", timezone="Asia/Kolkata")
        with con:
            database = databases.Trino(con)
            database.wait_for_worker()
            yield database


@pytest.fixture(scope="session")
def mysql_socket():
    require("mysql")
    with servers.mysql_server("mysql") as path:
        yield path


@pytest.fixture(scope="session")
def mariadb_socket():
    require("mariadb")
    with servers.mysql_server("mariadb") as path:
        yield path


@pytest.fixture
def mysql_database(mysql_socket):
    with empty_mysql_database(mysql_socket) as database:
        yield database


@pytest.fixture
def mariadb_database(mariadb_socket):
    with empty_mysql_database(mariadb_socket) as database:
        yield database


@pytest.fixture
def mysql_unusual_database(mysql_database):
    mysql_database.run(UNUSUAL_SETTINGS)
    return mysql_database


@pytest.fixture
def mariadb_unusual_database(mariadb_database):
    mariadb_database.run(UNUSUAL_SETTINGS)
    return mariadb_database


@contextmanager
def empty_mysql_database(socket_path):
    import pymysql

    with pymysql.connect(unix_socket=socket_path, user="root", autocommit=True, read_timeout=200) as con:
        database = databases.MySQL(con)
        for statement in "DROP DATABASE IF EXISTS test", "CREATE DATABASE test", "USE test":
            database.run(statement)
        yield database
