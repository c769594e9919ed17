"""Choose the engine for a call's `data` and `con`, and open it."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from sqltree.engines.base import Engine
from sqltree.errors import SQLTreeError

POSTGRES_SCHEMES = ("postgresql", "postgres")
SQLITE_HEADER = b"SQLite format 3\0"
"""The first bytes of every SQLite database file. Any other file is left to DuckDB."""


def is_from_package(value: object, package: str) -> bool:
    """Return whether the value's class, or a base class, is defined in a package, without importing the package."""
    # Extension modules count too: DuckDB's classes are defined in `_duckdb`.
    return any(base.__module__.partition(".")[0].lstrip("_") == package for base in type(value).__mro__)


def is_url(con: object, *schemes: str) -> bool:
    return isinstance(con, str) and "://" in con and con.partition("://")[0] in schemes


def is_file(con: object, header: bytes = b"") -> bool:
    """Return whether `con` is a path rather than a URL. With `header`, the file must exist and start with it."""
    if not isinstance(con, str | os.PathLike) or "://" in str(con):
        return False
    try:
        with Path(con).expanduser().open("rb") as file:
            return file.read(len(header)) == header
    except (OSError, ValueError):
        return not header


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


def _import_and_connect(
    module: str, data: object, con: object, scratch: bool, writes: bool
) -> AbstractContextManager[Engine]:
    """Import an engine's module and connect. The import is deferred because most drivers are optional."""
    try:
        connect: Connect = import_module(f"sqltree.engines.{module}").connect
    except ImportError as error:
        raise SQLTreeError(f"This connection needs {error.name}. Install sqltree with its [{module}] extra.") from error
    return connect(data, con, scratch, writes)


ENGINES = [
    Entry(
        lambda _, con: is_from_package(con, "psycopg") or is_url(con, *POSTGRES_SCHEMES),
        partial(_import_and_connect, "postgres"),
    ),
    Entry(
        lambda data, con: is_from_package(data if con is None else con, "pyspark"),
        partial(_import_and_connect, "spark"),
    ),
    Entry(
        lambda _, con: is_from_package(con, "sqlite3") or is_file(con, SQLITE_HEADER),
        partial(_import_and_connect, "sqlite"),
    ),
    Entry(
        lambda _, con: con is None or is_from_package(con, "duckdb") or is_file(con),
        partial(_import_and_connect, "duckdb"),
    ),
]
"""The first entry that takes a call handles it. DuckDB comes last because it takes any path."""


@contextmanager
def open_engine(data: object, con: object, scratch: bool = True, *, writes: bool = False) -> Iterator[Engine]:
    """Open a session on the engine for `data` and `con`. A connection that is opened here is also closed here.

    Args:
        scratch: Create temporary tables if the connection allows them.
        writes: Whether the call writes a permanent table. If not, a database file is opened read-only.
    """
    chosen = next((entry for entry in ENGINES if entry.takes(data, con)), None)
    if chosen is None:
        # A URL may hold a password, so only its scheme is shown.
        found = f"a {con.partition('://')[0]}:// URL" if isinstance(con, str) else f"a {type(con).__name__}"
        raise SQLTreeError(
            "con must be a duckdb, psycopg or sqlite3 connection, a SparkSession, a database file "
            f"or a postgresql:// URL, not {found}."
        )
    with chosen.connect(data, con, scratch, writes) as engine, engine.session():
        yield engine
