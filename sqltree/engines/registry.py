"""Which engine serves a call: the first in `ENGINES` that takes it."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from sqltree.engines.base import Engine
from sqltree.errors import SQLTreeError

POSTGRES = ("postgresql", "postgres")


def made_by(thing: object, package: str) -> bool:
    """Whether an object's class, or a base of it, belongs to a package. This imports nothing."""
    return any(base.__module__.partition(".")[0].lstrip("_") == package for base in type(thing).__mro__)


def is_url(con: object, *schemes: str) -> bool:
    return isinstance(con, str) and "://" in con and con.partition("://")[0] in schemes


def is_file(con: object, header: bytes = b"") -> bool:
    """Whether `con` is a path, and not a URL. With a `header`, it must be a file that starts so."""
    if not isinstance(con, str | os.PathLike) or "://" in str(con):
        return False
    try:
        with Path(con).expanduser().open("rb") as file:
            return file.read(len(header)) == header
    except (OSError, ValueError):
        return not header


Connect = Callable[[object, object, bool, bool], AbstractContextManager[Engine]]


class Entry(NamedTuple):
    """Whether an engine takes this `data` and `con`, and how to connect, given those and `scratch` and `writes`."""

    takes: Callable[[object, object], bool]
    connect: Connect


def _connect(module: str, data: object, con: object, scratch: bool, writes: bool) -> AbstractContextManager[Engine]:
    """An engine's driver is imported only when it is used."""
    try:
        connect: Connect = import_module(f"sqltree.engines.{module}").connect
    except ImportError as error:
        raise SQLTreeError(f"This connection needs {error.name}. Install sqltree with its [{module}] extra.") from error
    return connect(data, con, scratch, writes)


ENGINES = [
    Entry(lambda _, con: made_by(con, "psycopg") or is_url(con, *POSTGRES), partial(_connect, "postgres")),
    Entry(lambda data, con: made_by(data if con is None else con, "pyspark"), partial(_connect, "spark")),
    Entry(lambda _, con: made_by(con, "sqlite3") or is_file(con, b"SQLite format 3\0"), partial(_connect, "sqlite")),
    Entry(lambda _, con: con is None or made_by(con, "duckdb") or is_file(con), partial(_connect, "duckdb")),
]


@contextmanager
def open_engine(data: object, con: object, scratch: bool = True, *, writes: bool = False) -> Iterator[Engine]:
    """A session on the engine that holds `data`. A connection that is opened here is closed here.

    Args:
        scratch: Make temporary tables where the connection allows them.
        writes: The call writes a table of the user's. Otherwise a database file is opened read-only.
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
