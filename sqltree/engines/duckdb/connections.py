"""Get a DuckDB connection: the user's own, one to a database file, or one to a private in-memory database."""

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

from sqltree.engines.addresses import is_duckdb_address, without_secrets
from sqltree.errors import SQLTreeError

# A lock for each of the user's connections that is in use, keyed by the connection's id.
_connection_locks: WeakValueDictionary[int, threading.RLock] = WeakValueDictionary()
_connection_locks_guard = threading.Lock()


def relation_connection(data: object) -> duckdb.DuckDBPyConnection | None:
    """Return the connection of a DuckDB relation. None for other data. DuckDB has no public call for it."""
    return getattr(data, "_con", None) if isinstance(data, duckdb.DuckDBPyRelation) else None


@contextmanager
def acquire_connection(con: object, writes: bool) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a connection for `con`. It is closed afterwards, unless the user passed it in."""
    if isinstance(con, duckdb.DuckDBPyConnection):
        # A connection has one transaction and one set of settings, so only one thread may use it at a time.
        with _connection_locks_guard:
            lock = _connection_locks.setdefault(id(con), threading.RLock())
        with lock:
            yield con
    elif con is None or con == ":memory:":
        if writes:
            raise SQLTreeError("Writing a table needs a database to keep it: pass con.")
        with _private_database(os.getpid()).cursor() as connection:
            yield connection
    elif is_duckdb_address(con):
        with _open_address(str(con)) as connection:
            yield connection
    elif isinstance(con, str | os.PathLike):
        with _open_file(Path(con).expanduser(), writes) as connection:
            yield connection
    else:
        raise SQLTreeError(f"con must be a connection or a database file, not a {type(con).__name__}.")


@cache
def _private_database(process_id: int) -> duckdb.DuckDBPyConnection:
    """Return this process's in-memory database.

    It is cached because starting a database takes longer than scoring a row. The cache is keyed by `process_id`
    because DuckDB's threads do not survive a fork. Each call opens its own cursor, with its own temporary tables.
    """
    spill_directory = Path(tempfile.gettempdir(), f"sqltree_{secrets.token_hex(8)}")  # Created only on a spill.
    return duckdb.connect(config={"temp_directory": str(spill_directory), "enable_external_file_cache": False})


def _open_address(address: str) -> duckdb.DuckDBPyConnection:
    try:
        return duckdb.connect(address)
    except duckdb.Error as error:
        reason = str(error)
    # This is outside the except block, so that the unredacted error is not attached as the context.
    raise SQLTreeError(f"DuckDB could not connect: {without_secrets(reason, address)}")


def _open_file(path: Path, writes: bool) -> duckdb.DuckDBPyConnection:
    """Open an existing database file, read-only unless the call writes."""
    if not os.path.isfile(path):  # noqa: PTH113  Path.is_file raises for a name that is too long.
        # A path with "=" may be a connection string that holds a password, so it is not shown.
        shown = "that con names" if "=" in str(path) else str(path)
        raise SQLTreeError(f"The database file {shown} does not exist.")
    try:
        try:
            return duckdb.connect(path, read_only=not writes)
        except duckdb.ConnectionException:
            return duckdb.connect(path)  # This process has it open for writing, and DuckDB allows one mode at a time.
    except duckdb.Error as error:
        raise SQLTreeError(f"Cannot open {path}: {error}") from error
