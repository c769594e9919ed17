"""A database of each engine. Where one is absent its tests skip, or in CI fail."""

import os
import signal
import sqlite3
from contextlib import closing

import duckdb
import pytest

from tests.engines import databases, servers

SLOW_ENGINES = ["postgres", "psycopg2", "spark", "spark_connect", "clickhouse"]
ENGINES = ["duckdb", "sqlite", *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_ENGINES)]
SERVER_FIXTURES = {
    "postgres_url",
    "spark",
    "spark_connect",
    "clickhouse_database",
    "mysql_socket",
    "mariadb_socket",
    "trino_database",
    "googlesql_database",
}
SLOW_TO_START = {"trino", "googlesql", "spark", "spark_connect"}


def pytest_configure():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts out ignoring Ctrl-C.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that need a server as slow, and group the tests for `--dist loadgroup`.

    Each file's tests go to one worker. So do all the tests of an engine that is slow to start, so that it starts once.
    Spark takes seconds for a fit, so CI runs a test's cases through Connect, and only the first on a classic session.
    """
    seen = set()
    for item in items:
        if SERVER_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        engines = {
            parameters.get("scoring_database"),
            parameters.get("database"),
            *(name.removesuffix("_database") for name in item.fixturenames),
        }
        if parameters.get("database") == "spark":
            if item.originalname in seen:
                item.add_marker(pytest.mark.exhaustive)
            seen.add(item.originalname)
        item.add_marker(pytest.mark.xdist_group(min(engines & SLOW_TO_START, default=item.path.stem)))


def require(engine):
    if lacking := servers.missing(engine):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{lacking} is not installed")


@pytest.fixture(scope="session")
def postgres_url():
    require("postgres")
    with servers.postgres_server() as url:
        yield url


@pytest.fixture(scope="session")
def spark():
    require("spark")
    with servers.spark_session(settings=servers.SMALL_DATA) as session:
        yield session


@pytest.fixture(scope="session")
def spark_connect():
    require("spark_connect")
    with servers.spark_connect_session(servers.SMALL_DATA) as session:
        yield session


@pytest.fixture
def duckdb_database():
    with duckdb.connect() as con:
        yield databases.DuckDB(con)


@pytest.fixture
def sqlite_database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "test.sqlite")) as con:
        yield databases.SQLite(con)


@pytest.fixture
def postgres_database(postgres_url):
    import psycopg

    with psycopg.connect(postgres_url, autocommit=True) as con:
        con.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        yield databases.Postgres(con)


@pytest.fixture
def psycopg2_database(postgres_database, postgres_url):
    import psycopg2

    with closing(psycopg2.connect(postgres_url)) as con:
        con.autocommit = True
        yield databases.Postgres(con, loader=postgres_database.con)


@pytest.fixture
def spark_database(spark, tmp_path):
    yield from _spark_database(spark, tmp_path)


@pytest.fixture
def spark_connect_database(spark_connect, tmp_path):
    yield from _spark_database(spark_connect, tmp_path)


def _spark_database(session, folder):
    yield databases.Spark(session, folder)
    for _, table, temporary in session.sql("SHOW TABLES").collect():
        session.sql(f"DROP {'VIEW' if temporary else 'TABLE'} `{table}`")


@pytest.fixture
def clickhouse_database(tmp_path):
    require("clickhouse")
    with servers.clickhouse_session() as session:
        yield databases.ClickHouse(session, tmp_path)


@pytest.fixture(params=ENGINES)
def database(request):
    """An empty database of each engine in turn."""
    return request.getfixturevalue(f"{request.param}_database")
