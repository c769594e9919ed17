"""The two ways to reach ClickHouse. Each runs a statement under given settings, and returns an Arrow stream."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import pyarrow as pa
lazy from clickhouse_connect.driver.client import Client
lazy from clickhouse_connect.driver.exceptions import ClickHouseError

from sqltree.engines.addresses import is_from_package
from sqltree.engines.interrupts import InterruptListener
from sqltree.errors import SQLTreeError


class ClickHouseDriver(ABC):
    errors: tuple[type[Exception], ...]

    @abstractmethod
    def execute(self, text: str) -> None: ...

    @abstractmethod
    def _arrow_stream(self, text: str) -> bytes: ...

    @abstractmethod
    def with_settings(self, wanted: Mapping[str, str], previous: Mapping[str, str]) -> AbstractContextManager[None]:
        """Return a context in which statements have these settings, and Ctrl-C cancels them."""

    def fetch(self, text: str) -> pa.Table:
        return pa.ipc.open_stream(self._arrow_stream(text)).read_all()


def driver_for(con: object) -> ClickHouseDriver:
    if is_from_package(con, "chdb"):
        return Chdb(con)
    return ClickHouseConnect(con)


class Chdb(ClickHouseDriver):
    """ClickHouse in this process."""

    errors = (RuntimeError,)

    def __init__(self, session: Any) -> None:
        if not hasattr(session, "interrupt"):
            raise SQLTreeError(f"con must be a Session of chdb 4.6 or later, not its {type(session).__name__}.")
        self._session, self._interrupts = session, InterruptListener()

    def execute(self, text: str) -> None:
        self._arrow_stream(text)

    def _arrow_stream(self, text: str) -> bytes:
        with self._interrupts.on_interrupt(self._session.interrupt):
            return bytes(self._session.query(text, "ArrowStream").bytes())

    @contextmanager
    def with_settings(self, wanted: Mapping[str, str], previous: Mapping[str, str]) -> Iterator[None]:
        try:
            self._set(wanted)
            with self._interrupts.listening():
                yield
        finally:
            self._set(previous)

    def _set(self, settings: Mapping[str, str]) -> None:
        if settings:
            self.execute(f"SET {', '.join(f'{key} = {value!r}' for key, value in settings.items())}")


class ClickHouseConnect(ClickHouseDriver):
    """A server, over HTTP. Settings go with each request, so the client's own are never changed."""

    def __init__(self, client: Any) -> None:
        if not isinstance(client, Client):
            raise SQLTreeError(f"con must be a Client of clickhouse-connect, not its {type(client).__name__}.")
        self._client, self.errors = client, (ClickHouseError,)
        self._settings: Mapping[str, str] = {}

    def execute(self, text: str) -> None:
        with self._request() as settings:
            self._client.command(text, settings=settings)

    def _arrow_stream(self, text: str) -> bytes:
        with self._request() as settings:
            return self._client.raw_query(text, settings=settings, fmt="ArrowStream")

    @contextmanager
    def _request(self) -> Iterator[dict[str, str]]:
        """After Ctrl-C the server would go on, and keep the session locked. So another session kills the statement."""
        query_id = str(uuid.uuid4())
        try:
            yield {**self._settings, "query_id": query_id}
        except KeyboardInterrupt:
            with suppress(*self.errors):
                self._client.command(
                    f"KILL QUERY WHERE query_id = '{query_id}' SYNC", settings={"session_id": query_id}
                )
            raise

    @contextmanager
    def with_settings(self, wanted: Mapping[str, str], previous: Mapping[str, str]) -> Iterator[None]:
        self._settings = wanted
        yield
