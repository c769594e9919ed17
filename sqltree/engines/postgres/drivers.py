"""What the PostgreSQL engine needs from a driver, and the choice of one for `con`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from enum import IntEnum
from typing import Any, NamedTuple

lazy import psycopg

from sqltree.engines.addresses import is_from_package, without_secrets
from sqltree.errors import SQLTreeError
lazy from sqltree.engines.postgres import psycopg2_driver, psycopg3_driver


class Status(IntEnum):
    """libpq's numbers for the states of a connection."""

    IDLE = 0
    ACTIVE = 1
    IN_TRANSACTION = 2
    IN_FAILED_TRANSACTION = 3
    UNKNOWN = 4


class ResultColumn(NamedTuple):
    name: str
    type_id: int


class PostgresDriver(ABC):
    """A cursor on the user's connection, whose results do not depend on how that was configured.

    Attributes:
        con: The connection. Both drivers have `closed`, `info.transaction_status` and `info.parameter_status`.
        settings: The server's settings that the driver needs, to read results exactly.
    """

    errors: tuple[type[Exception], ...]
    settings: Mapping[str, str]

    def __init__(self, con: Any, cursor: Any) -> None:
        self.con, self.cursor = con, cursor

    @abstractmethod
    def execute(self, text: str) -> None:
        """Run a statement. Ctrl-C cancels it."""

    @abstractmethod
    def transaction(self, commits: bool) -> AbstractContextManager[object]:
        """Return a transaction or, within one, a savepoint. It is rolled back on an error, and unless it `commits`."""

    @abstractmethod
    def read_as_text(self, type_ids: Iterable[int]) -> None:
        """From now on, return the values of these types as strings."""

    @property
    def status(self) -> Status:
        return Status(self.con.info.transaction_status)

    @property
    def columns(self) -> list[ResultColumn]:
        """Those of the last result."""
        return [ResultColumn(each.name, each.type_code) for each in self.cursor.description or ()]


@contextmanager
def open_driver(con: object) -> Iterator[PostgresDriver]:
    """Yield the driver for a connection, a URL or a libpq connection string. Only the driver in use is imported."""
    if isinstance(con, str):
        with closing(_connect(con)) as connection, open_driver(connection) as driver:
            yield driver
        return
    module = psycopg2_driver if is_from_package(con, "psycopg2") else psycopg3_driver
    with module.open_cursor(con) as driver:
        yield driver


def check_connection(con: object, connection_class: type) -> None:
    if not isinstance(con, connection_class):
        raise SQLTreeError(f"con must be a psycopg Connection, not its {type(con).__name__}.")
    if getattr(con, "closed", False):
        raise SQLTreeError("This PostgreSQL connection is closed.")


def _connect(address: str) -> Any:
    try:
        return psycopg.connect(address, autocommit=True, fallback_application_name="sqltree")
    except (psycopg.Error, UnicodeError) as error:
        reason = str(error).strip()
    # This is outside the except block, so that the driver's unredacted error is not attached as the context.
    raise SQLTreeError(f"Could not connect to PostgreSQL: {without_secrets(reason, address)}")
