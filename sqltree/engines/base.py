"""What sqltree needs from a database: running statements, the user's tables, and scratch space."""

from __future__ import annotations

import logging
import secrets
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import count
from typing import NamedTuple

import pyarrow as pa
from sqlglot import exp

from sqltree.engines.primitives import Primitives
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import Relation, name, select, sql

log = logging.getLogger("sqltree.sql")


class Field(NamedTuple):
    """A column of a query's result, with the engine's own name for its type.

    `type_warning` is set for text that seems meant as numbers or dates, and says what is wrong and what to do.
    """

    name: str
    kind: Kind
    type: str
    type_warning: str | None = None


class Files(NamedTuple):
    """Files as a table, with the type warning of each column by name; None where the format has its own types."""

    table: exp.Expr
    type_warnings: Mapping[str, str] | None = None


class Engine(Primitives):
    """One call's use of a connection. Leaving `session()` puts the database back as it was found."""

    errors: tuple[type[Exception], ...]
    """What the driver raises."""

    def __init__(self, scratch: bool) -> None:
        self.scratch = scratch
        """Whether temporary tables may be made."""
        self._prefix = f"sqltree_{secrets.token_hex(4)}"
        self._serial = count(1)
        self._stored: set[str] = set()

    # The driver

    @abstractmethod
    def _execute(self, text: str) -> None: ...

    @abstractmethod
    def _fetch(self, text: str) -> pa.Table: ...

    @abstractmethod
    def _describe(self, text: str) -> list[Field]: ...

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Within this, all queries see one state of the user's tables. Tables stored in it outlive it."""

    def watch(self, rows: exp.Expr) -> AbstractContextManager[None]:
        """Wrap the repeated reads of a source in this: where `snapshot` cannot hold it still, a change is an error."""
        return nullcontext()

    def prepare_to_group(self, rows: int) -> None:
        """Get ready to group about this many rows at a time."""

    # Running statements

    @contextmanager
    def session(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._drop_all()

    def execute(self, statement: exp.Expr) -> None:
        with self._running(statement) as text:
            self._execute(text)

    def fetch(self, query: exp.Query) -> pa.Table:
        with self._running(query) as text:
            return self._fetch(text)

    def batches(self, query: exp.Query) -> Iterator[pa.Table]:
        """A query's rows in parts that share a schema: at least one, which may be empty."""
        yield self.fetch(query)

    def typed(self, values: pa.Array, kind: Kind) -> pa.Array:
        """Fetched values of a user's column, as their kind's Python type. Only a typeless engine has work to do."""
        return values

    def describe(self, query: exp.Query) -> list[Field]:
        """The columns that a query would give, without running it."""
        with self._running(query.limit(0, copy=False)) as text:
            return self._describe(text)

    @contextmanager
    def _running(self, statement: exp.Expr) -> Iterator[str]:
        text = self.dialect.render(statement)
        log.debug("%s", text)
        with self._translating():
            yield text

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except self.errors as error:
            raise SQLTreeError(self._explain(error)) from error

    def _explain(self, error: Exception) -> str:
        return f"The database refused a statement: {error}"

    # The user's tables, frames and files

    def register(self, frame: object) -> exp.Table:
        """A frame as a table, until the session ends."""
        raise SQLTreeError(f"This database cannot read a {type(frame).__name__}. Name one of its tables, or omit con.")

    def read_files(self, path: str, kinds: Mapping[str, Kind]) -> Files:
        """A CSV or Parquet path or glob as a table. Columns of a CSV are read as `kinds` says, where it names them."""
        raise SQLTreeError(f"This database cannot read the file {path}. Name one of its tables, or omit con.")

    def is_table(self, table: exp.Table) -> bool:
        """Whether a name stands for stored rows, which are cheap to read again, and not for a view."""
        return False

    def has_row_ids(self, table: exp.Table) -> bool:
        """Whether `row_id` numbers the rows of one of the user's tables, as it does those of ours."""
        return False

    def exists(self, table: exp.Table) -> bool:
        """Whether there is a table or view of this name."""
        try:
            self.describe(select("SELECT 1 FROM :table", table=table.copy()))
        except SQLTreeError:
            return False
        return True

    def write_table(self, table: exp.Table, query: exp.Query, replace: bool) -> None:
        """Make a lasting table of a query's rows: all of them, or on failure no change. The query may read it."""
        exists = self.exists(table)
        if exists and not replace:
            raise SQLTreeError(f"{self.dialect.render(table)} already exists. Pass replace=True to replace it.")
        self._write(table, query, exists)

    def _write(self, table: exp.Table, query: exp.Query, replace: bool) -> None:
        self.execute(exp.Create(this=table, kind="TABLE", expression=query, replace=replace))

    # Scratch space

    def new_name(self) -> str:
        """A name that no other fit, on any connection, is using."""
        return f"{self._prefix}_{next(self._serial)}"

    def store(self, rows: Relation) -> Relation:
        """The same rows from a temporary table or, without scratch space, from the same chain of steps."""
        if not self.scratch:
            return rows.materialized() if self.inlines_ctes and rows.steps else rows
        table = self.new_name()
        self._stored.add(table)
        self._create(table, rows.statement(select("SELECT * FROM :rows AS stored", rows=rows.table)))
        return Relation(exp.Table(this=name(table)))

    def release(self, rows: Relation) -> None:
        """Free what `store` gave, ahead of the session's end."""
        if not rows.steps and rows.table.name in self._stored:
            self._drop(rows.table.name)

    def _create(self, table: str, query: exp.Query) -> None:
        temporary = exp.Properties(expressions=[exp.TemporaryProperty()])
        self.execute(exp.Create(this=exp.Table(this=name(table)), kind="TABLE", expression=query, properties=temporary))

    def _drop(self, table: str) -> None:
        self.execute(sql("DROP TABLE IF EXISTS :table", table=exp.Table(this=name(table))))
        self._stored.discard(table)

    def _drop_all(self) -> None:
        for table in sorted(self._stored):
            self._drop(table)


def is_parquet(path: str) -> bool:
    return path.lower().endswith((".parquet", ".pq"))


def arrow_column(values: Sequence[object], type: pa.DataType | None = None) -> pa.Array:
    """A driver's values as one array. Values that no Arrow type holds together, such as JSON, come as text."""
    try:
        return pa.array(values, type)
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array([None if value is None else str(value) for value in values], pa.string())


def renaming(table: exp.Table, to: exp.Table) -> exp.Expr:
    """`ALTER TABLE table RENAME TO to`."""
    return exp.Alter(this=table.copy(), kind="TABLE", actions=[exp.AlterRename(this=to.copy())])
