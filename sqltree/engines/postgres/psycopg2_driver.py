"""psycopg2. It has only the text format for results, no savepoints of its own, and ignores Ctrl-C while it waits."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import psycopg2
from psycopg2 import extensions

from sqltree.engines.interrupts import InterruptListener
from sqltree.engines.postgres.drivers import PostgresDriver, Status, check_connection

TIMESTAMPTZ_ID = 1184


@contextmanager
def open_cursor(con: Any) -> Iterator[PostgresDriver]:
    check_connection(con, extensions.connection)
    interrupts = InterruptListener()
    with con.cursor(cursor_factory=extensions.cursor) as cursor, interrupts.listening():
        in_utc = extensions.new_type((TIMESTAMPTZ_ID,), "UTC_TIMESTAMP", _timestamp_in_utc)
        for caster in (in_utc, extensions.DECIMAL, extensions.FLOAT, extensions.PYDATE, extensions.PYDATETIME):
            extensions.register_type(caster, cursor)  # Programs often replace these, such as to read floats.
        yield Psycopg2(con, cursor, interrupts)


def _timestamp_in_utc(text: str | None, _: object) -> datetime | None:
    """In the session's time zone, Python's first or last instant may be in the year 1 BC or 10000.

    So the offset is applied in a year that has the same calendar, which repeats every 400 years.
    """
    if text is None:
        return None
    try:
        digits, rest = text.removesuffix(" BC").split("-", 1)
        year = 1 - int(digits) if text.endswith(" BC") else int(digits)
        stand_in = 2000 + year % 400
        moment = datetime.fromisoformat(f"{stand_in}-{rest}").astimezone(UTC)
        return moment.replace(year=moment.year - stand_in + year)
    except ValueError:
        raise psycopg2.DataError("a timestamp is outside the years 1 to 9999") from None


class Psycopg2(PostgresDriver):
    errors = (psycopg2.Error, UnicodeError)

    def __init__(self, con: Any, cursor: Any, interrupts: InterruptListener) -> None:
        super().__init__(con, cursor)
        self._interrupts = interrupts
        # The driver cannot change its encoding within a transaction.
        self.settings = {"client_encoding": con.encoding, "DateStyle": "ISO", "extra_float_digits": "3"}

    def execute(self, text: str) -> None:
        with self._interrupts.on_interrupt(self.con.cancel):
            self.cursor.execute(text)

    @contextmanager
    def transaction(self, commits: bool) -> Iterator[None]:
        if self.status is not Status.IDLE:
            self.execute("SAVEPOINT sqltree")
            commit, rollback = "RELEASE sqltree", "ROLLBACK TO sqltree; RELEASE sqltree"
        else:  # Without autocommit the driver sends BEGIN, with the connection's own options, before any statement.
            self.execute("BEGIN" if self.con.autocommit else "SHOW transaction_isolation")
            commit, rollback = "COMMIT", "ROLLBACK"
        has_succeeded = False
        try:
            yield
            has_succeeded = True
        finally:
            if not self.con.closed:
                self.cursor.execute(commit if commits and has_succeeded else rollback)
                if self.status is Status.IDLE:
                    self.con.rollback()  # This tells the driver that the transaction has ended.

    def read_as_text(self, type_ids: Iterable[int]) -> None:
        """The driver does so for any type that it does not know."""
