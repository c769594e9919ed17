"""Where a DuckDB connection comes from: the user, a database file or a private database in memory."""

import os
import secrets
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from weakref import WeakValueDictionary

import duckdb

from sqltree.errors import SQLTreeError

_turns: WeakValueDictionary[int, threading.RLock] = WeakValueDictionary()
_turns_guard = threading.Lock()


def connection_of(data: object) -> duckdb.DuckDBPyConnection | None:
    """The connection that a relation belongs to, where DuckDB tells: it does from version 2."""
    return getattr(data, "_con", None) if isinstance(data, duckdb.DuckDBPyRelation) else None


@contextmanager
def borrow(con: object, writes: bool) -> Iterator[duckdb.DuckDBPyConnection]:
    """The use of a connection, which is closed afterwards unless it is the user's."""
    if isinstance(con, duckdb.DuckDBPyConnection):
        # A connection has one transaction and one set of settings, so threads that share it take turns.
        with _turns_guard:
            turn = _turns.setdefault(id(con), threading.RLock())
        with turn:
            yield con
    elif con is None or con == ":memory:":
        if writes:
            raise SQLTreeError("Writing a table needs a database to keep it: pass con.")
        with _private_database(os.getpid()).cursor() as connection:
            yield connection
    elif isinstance(con, str | os.PathLike):
        with _open(Path(con).expanduser(), writes) as connection:
            yield connection
    else:
        raise SQLTreeError(f"con must be a connection or a database file, not a {type(con).__name__}.")


@cache
def _private_database(process: int) -> duckdb.DuckDBPyConnection:
    """One for each process, since starting it takes longer than scoring a row, and its threads do not survive a fork.

    Each call has its own connection to it, and so its own temporary tables.
    """
    spill = Path(tempfile.gettempdir(), f"sqltree_{secrets.token_hex(8)}")  # Made only if memory runs short.
    return duckdb.connect(config={"temp_directory": str(spill), "enable_external_file_cache": False})


def _open(path: Path, writes: bool) -> duckdb.DuckDBPyConnection:
    if not os.path.isfile(path):  # noqa: PTH113  Path.is_file raises for a name that is too long.
        # A connection string is no file either, and may hold a password.
        shown = "that con names" if "=" in str(path) else str(path)
        raise SQLTreeError(f"The database file {shown} does not exist.")
    try:
        try:
            return duckdb.connect(path, read_only=not writes)
        except duckdb.ConnectionException:
            return duckdb.connect(path)  # This process has it open for writing, and DuckDB allows one mode at a time.
    except duckdb.Error as error:
        raise SQLTreeError(f"Cannot open {path}: {error}") from error
