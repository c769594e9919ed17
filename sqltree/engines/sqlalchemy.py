"""SQLAlchemy. Its engine, connection, session or URL lends the driver's own connection, on which the work is done."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from sqltree.engines.addresses import without_secrets
from sqltree.engines.base import Engine
from sqltree.engines.registry import SQLALCHEMY_DRIVERS, choose_engine, unsupported
from sqltree.errors import SQLTreeError


@contextmanager
def connect(data: object, con: object, scratch: bool, writes: bool) -> Iterator[Engine]:
    """Yield the engine for the database behind `con`. A pooled connection goes back to its pool afterwards."""
    with ExitStack() as stack:
        connection = _connection(con, stack)
        native = _native_connection(connection)
        if writes and connection.in_transaction():
            _begin_now(connection, native)
        with choose_engine(data, native).connect(data, native, scratch, writes) as engine:
            yield engine


def _connection(con: object, stack: ExitStack) -> sqlalchemy.Connection:
    """Return an open connection to a supported database. `stack` closes whatever is opened here."""
    address = con.render_as_string(hide_password=False) if isinstance(con, sqlalchemy.URL) else str(con)
    try:
        if isinstance(con, str | sqlalchemy.URL):
            url = sqlalchemy.make_url(con)
            _check_url(url)
            con = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        if isinstance(con, Session):
            con = con.connection() if con.in_transaction() else con.get_bind()
        if not isinstance(con, sqlalchemy.Engine | sqlalchemy.Connection):
            raise unsupported(f"SQLAlchemy's {type(con).__name__}")
        _check_driver(con.dialect.name, con.dialect.driver)
        if isinstance(con, sqlalchemy.Connection) and con.closed:
            raise SQLTreeError("This SQLAlchemy connection is closed.")
        return stack.enter_context(con.connect()) if isinstance(con, sqlalchemy.Engine) else con
    except SQLTreeError:
        raise
    except (SQLAlchemyError, ImportError, ValueError) as error:
        reason = str(getattr(error, "orig", error)).strip()
    # This is outside the except block, so that the driver's unredacted error is not attached as the context.
    raise SQLTreeError(f"Could not connect through SQLAlchemy: {without_secrets(reason, address)}")


def _check_url(url: sqlalchemy.URL) -> None:
    database, _, driver = url.drivername.partition("+")
    _check_driver(database, driver)
    is_path = database in ("sqlite", "duckdb") and url.database and ":" not in url.database
    if is_path and not Path(str(url.database)).is_file():  # Connecting would leave an empty database behind.
        raise SQLTreeError(f"The database file {url.database} does not exist.")


def _check_driver(database: str, driver: str) -> None:
    if database not in SQLALCHEMY_DRIVERS:
        raise unsupported(database)
    if driver and driver not in SQLALCHEMY_DRIVERS[database]:
        raise unsupported(f"the driver {driver}")


def _native_connection(connection: sqlalchemy.Connection) -> Any:
    native: Any = connection.connection.driver_connection
    if connection.dialect.name == "duckdb":
        return native.sql.__self__  # duckdb-engine's wrapper passes on the methods of the connection that it hides.
    return native.client if connection.dialect.name == "clickhousedb" else native


def _begin_now(connection: sqlalchemy.Connection, native: Any) -> None:
    """SQLAlchemy's BEGIN reaches the database only with a first statement. Until then, a write would commit."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SHOW transaction_isolation").close()
    elif connection.dialect.name == "sqlite" and native.isolation_level is not None and not native.in_transaction:
        connection.exec_driver_sql("BEGIN")
