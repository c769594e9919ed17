"""psycopg 3. Results come in the binary format, which no setting changes."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format
from psycopg.rows import tuple_row
from psycopg.types.string import TextBinaryLoader

from sqltree.engines.postgres.drivers import PostgresDriver, check_connection


@contextmanager
def open_cursor(con: Any) -> Iterator[PostgresDriver]:
    check_connection(con, psycopg.Connection)
    with psycopg.Cursor(con, row_factory=tuple_row) as cursor:
        cursor.adapters.register_loader("timestamptz", UTCTimestampLoader)
        yield Psycopg3(con, cursor)


class UTCTimestampLoader(Loader):
    """Loads a timestamptz in UTC. In the session's time zone, Python's first or last instant would be out of range."""

    format = Format.BINARY
    epoch = datetime(2000, 1, 1, tzinfo=UTC)

    def load(self, data: Buffer) -> datetime:
        try:
            return self.epoch + timedelta(microseconds=int.from_bytes(data, "big", signed=True))
        except OverflowError:
            raise psycopg.DataError("a timestamp is outside the years 1 to 9999") from None


class Psycopg3(PostgresDriver):
    errors = (psycopg.Error,)

    def __init__(self, con: Any, cursor: Any) -> None:
        super().__init__(con, cursor)
        self.settings = {"client_encoding": "UTF8"}  # Another may lack some characters of the data or the tree.

    def execute(self, text: str) -> None:
        self.cursor.execute(text, binary=True, prepare=False)

    def transaction(self, commits: bool) -> AbstractContextManager[object]:
        block: AbstractContextManager[object] = self.con.transaction(force_rollback=not commits)
        return block

    def read_as_text(self, type_ids: Iterable[int]) -> None:
        for type_id in type_ids:
            self.cursor.adapters.register_loader(type_id, TextBinaryLoader)
