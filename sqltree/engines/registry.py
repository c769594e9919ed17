"""Choose the engine for a call's `data` and `con`, and open it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from importlib import import_module
from typing import NamedTuple

from sqltree.engines.addresses import is_duckdb_address, is_file, is_from_package, is_libpq_string, url_scheme
from sqltree.engines.base import Engine
from sqltree.errors import SQLTreeError

POSTGRES_SCHEMES = ("postgresql", "postgres")
SQLITE_HEADER = b"SQLite format 3\0"
"""The first bytes of every SQLite database file. Any other file is left to DuckDB."""
SQLALCHEMY_DRIVERS = {
    "postgresql": ("psycopg", "psycopg2"),
    "sqlite": ("pysqlite",),
    "duckdb": ("duckdb_engine",),
    "clickhousedb": ("connect",),
}
"""The databases that work through SQLAlchemy, by its names for them, each with the drivers that do."""

Connect = Callable[[object, object, bool, bool], AbstractContextManager[Engine]]
"""The signature of an engine's `connect(data, con, scratch, writes)`."""


class Entry(NamedTuple):
    """An engine in the registry.

    Attributes:
        takes: Given `data` and `con`, returns whether this engine handles them.
        connect: Opens the engine.
    """

    takes: Callable[[object, object], bool]
    connect: Connect


@contextmanager
def _import_and_connect(module: str, data: object, con: object, scratch: bool, writes: bool) -> Iterator[Engine]:
    """Import an engine's module and connect. The import is deferred because most drivers are optional."""
    with ExitStack() as stack:
        try:
            connect: Connect = import_module(f"sqltree.engines.{module}").connect
            engine = stack.enter_context(connect(data, con, scratch, writes))
        except ImportError as error:
            message = f"This connection needs {error.name}. Install sqltree with its [{module}] extra."
            raise SQLTreeError(message) from error
        yield engine


def _is_postgres(_: object, con: object) -> bool:
    is_address = url_scheme(con) in POSTGRES_SCHEMES or is_libpq_string(con)
    return is_address or is_from_package(con, "psycopg") or is_from_package(con, "psycopg2")


def _is_sqlalchemy(_: object, con: object) -> bool:
    return is_from_package(con, "sqlalchemy") or (url_scheme(con) or "").partition("+")[0] in SQLALCHEMY_DRIVERS


ENGINES = [
    Entry(_is_postgres, partial(_import_and_connect, "postgres")),
    Entry(_is_sqlalchemy, partial(_import_and_connect, "sqlalchemy")),
    Entry(
        lambda data, con: is_from_package(data if con is None else con, "pyspark"),
        partial(_import_and_connect, "spark"),
    ),
    Entry(
        lambda _, con: is_from_package(con, "chdb") or is_from_package(con, "clickhouse_connect"),
        partial(_import_and_connect, "clickhouse"),
    ),
    Entry(
        lambda _, con: is_from_package(con, "sqlite3") or is_file(con, SQLITE_HEADER),
        partial(_import_and_connect, "sqlite"),
    ),
    Entry(
        lambda _, con: con is None or is_from_package(con, "duckdb") or is_duckdb_address(con) or is_file(con),
        partial(_import_and_connect, "duckdb"),
    ),
]
"""The first entry that takes a call handles it. DuckDB comes last because it takes any path."""


def choose_engine(data: object, con: object) -> Entry:
    for entry in ENGINES:
        if entry.takes(data, con):
            return entry
    if isinstance(con, str):  # A URL may hold a password, so only its scheme is shown.
        raise unsupported(f"a {url_scheme(con) or 'malformed'} URL")
    package = type(con).__module__.partition(".")[0]
    raise unsupported(f"a {type(con).__name__}" + f" of {package}" * (package != "builtins"))


def unsupported(what: str) -> SQLTreeError:
    return SQLTreeError(
        f"sqltree cannot work through {what}. As con it takes DuckDB, PostgreSQL (psycopg or psycopg2), SQLite, Spark "
        "and ClickHouse (chdb or clickhouse-connect). For another database, fit on an export of the table, such as a "
        "Parquet file or a frame, and score there with to_sql and its dialect."
    )


@contextmanager
def open_engine(data: object, con: object, scratch: bool = True, *, writes: bool = False) -> Iterator[Engine]:
    """Open a session on the engine for `data` and `con`. A connection that is opened here is also closed here.

    Args:
        scratch: Create temporary tables if the connection allows them.
        writes: Whether the call writes a permanent table. If not, a database file is opened read-only.
    """
    with choose_engine(data, con).connect(data, con, scratch, writes) as engine, engine.session():
        yield engine
