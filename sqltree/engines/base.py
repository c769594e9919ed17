"""The interface to a database: running statements, reading the user's data, and storing scratch tables."""

import logging
import secrets
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import count
from typing import NamedTuple

import pyarrow as pa
from sqlglot import exp

from sqltree.engines.files import Expected, File, FileTable
from sqltree.engines.primitives import Primitives
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import Relation, name, select, sql

log = logging.getLogger("sqltree.sql")


class Field(NamedTuple):
    """A column of a query's result.

    Attributes:
        type: The engine's own name for the column's type.
        type_warning: Set if the column may have been read wrongly, such as text that seems to hold numbers or
            dates. It says what is wrong and how to fix it.
    """

    name: str
    kind: Kind
    type: str
    type_warning: str | None = None


class Engine(Primitives):
    """Wraps a connection for the length of one API call. Do all the work inside `session()`."""

    errors: tuple[type[Exception], ...]
    """The driver's exception classes, which are re-raised as `SQLTreeError`."""

    def __init__(self, scratch: bool) -> None:
        self.scratch = scratch
        """Whether temporary tables may be created."""
        self._prefix = f"sqltree_{secrets.token_hex(4)}"
        self._name_counter = count(1)
        self._scratch_tables: set[str] = set()

    # The driver

    @abstractmethod
    def _execute(self, text: str) -> None:
        """Run a statement and discard its result."""

    @abstractmethod
    def _fetch(self, text: str) -> pa.Table:
        """Run a query and return all its rows."""

    @abstractmethod
    def _describe(self, text: str) -> list[Field]:
        """Return the columns of a query that ends in LIMIT 0."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Return a context in which all queries see the same data. Scratch tables created in it outlive it."""

    def detect_changes(self, rows: exp.Expr) -> AbstractContextManager[None]:
        """Return a context that raises an error if `rows` change while it is open.

        Wrap repeated reads of a source in it. It does nothing where `snapshot` already isolates the reads.
        """
        return nullcontext()

    def prepare_to_group(self, rows: int) -> None:
        """Tune the engine for GROUP BY queries over about this many rows."""

    # Running statements

    @contextmanager
    def session(self) -> Iterator[None]:
        """Prepare the connection. On exit, drop the scratch tables and restore any changed settings."""
        try:
            yield
        finally:
            self._drop_scratch_tables()

    def execute(self, statement: exp.Expr) -> None:
        """Run a statement and discard its result."""
        with self._running(statement) as text:
            self._execute(text)

    def fetch(self, query: exp.Query) -> pa.Table:
        """Run a query and return all its rows."""
        with self._running(query) as text:
            return self._fetch(text)

    def batches(self, query: exp.Query) -> Iterator[pa.Table]:
        """Yield a query's rows in batches with the same schema. There is at least one, which may be empty."""
        yield self.fetch(query)

    def fetchable(self, value: exp.Expr, field: Field) -> exp.Expr:
        """Return a column of the user's in a form that reaches Python with its meaning."""
        return value

    def convert_values(self, values: pa.Array, kind: Kind) -> pa.Array:
        """Convert fetched values, of shape (n_rows,), to their kind's type."""
        return values

    def describe(self, query: exp.Query) -> list[Field]:
        """Return the columns of a query without fetching rows. This adds LIMIT 0 to `query` in place."""
        with self._running(query.limit(0, copy=False)) as text:
            return self._describe(text)

    @contextmanager
    def _running(self, statement: exp.Expr) -> Iterator[str]:
        """Render and log a statement, and yield its text for the caller to run. Driver errors are translated."""
        text = self.dialect.render(statement)
        log.debug("%s", text)
        with self._translate_errors():
            yield text

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Re-raise the driver's exceptions as `SQLTreeError`."""
        try:
            yield
        except self.errors as error:
            raise SQLTreeError(self._error_message(error)) from error

    def _error_message(self, error: Exception) -> str:
        return f"The database refused a statement: {error}"

    # The user's tables, frames and files

    def register(self, frame: object) -> exp.Table:
        """Expose a frame as a table until the session ends."""
        raise SQLTreeError(f"This database cannot read a {type(frame).__name__}. Name one of its tables, or omit con.")

    def read_files(self, file: File, expected: Mapping[str, Expected]) -> FileTable:
        """Expose a path or glob as a table. `expected` is by column name, in lower case."""
        raise SQLTreeError(f"This database cannot read the file {file}. Name one of its tables, or omit con.")

    def with_types(self, file: File | None, table: exp.Expr, expected: Mapping[str, Expected]) -> FileTable:
        """Convert the text columns of a table as those of a file are. Only an engine that reads CSV files can."""
        raise NotImplementedError

    def is_table(self, table: exp.Table) -> bool:
        """Return whether the name refers to stored rows, which are cheap to read again, rather than to a view."""
        return False

    def wrap_view(self, rows: exp.Expr, float_columns: Sequence[str]) -> exp.Expr:
        """Return the user's view or query in a form whose values the library's statements around it cannot change."""
        return rows

    def has_row_ids(self, table: exp.Table) -> bool:
        """Return whether the `row_id` pseudocolumn works on this user's table, as it does on scratch tables."""
        return False

    def exists(self, table: exp.Table) -> bool:
        """Return whether a table or view has this name."""
        try:
            self.describe(select("SELECT 1 FROM :table", table=table.copy()))
        except SQLTreeError:
            return False
        return True

    def write_table(self, table: exp.Table, query: exp.Query, replace: bool) -> None:
        """Create a permanent table from a query. On failure, nothing is changed.

        With `replace`, the query may read the table that it replaces.
        """
        exists = self.exists(table)
        if exists and not replace:
            raise SQLTreeError(f"{self.dialect.render(table)} already exists. Pass replace=True to replace it.")
        if not (exists and (attachments := self._attachments(table))):
            return self._write_table(table, query, exists)
        template = "SELECT * FROM :rows AS source"
        old, new = (
            {field.name: self._column_signature(field) for field in self.describe(select(template, rows=rows.copy()))}
            for rows in (table, query)
        )
        if old != new:
            raise self.would_lose(table, attachments)
        return self._replace_rows(table, query, list(old))

    def _attachments(self, table: exp.Table) -> list[str]:
        """Name what a table has that a new one would lack, such as indexes. Only its rows are then replaced."""
        return []

    def _column_signature(self, field: Field) -> object:
        """Two columns match if an INSERT cannot round a value from one to the other. An overflow is an error."""
        return field.kind if field.kind in (Kind.TEXT, Kind.INTEGER) else field.type

    def _replace_rows(self, table: exp.Table, query: exp.Query, columns: Sequence[str]) -> None:
        """Keep the table, and give it the rows of a query that has the same columns. That query may read it."""
        with self.snapshot():
            staged = self.unique_name()
            self._scratch_tables.add(staged)
            self._create_scratch_table(staged, query)
            self.execute(exp.Delete(this=table.copy()))
            self._insert_staged(table, exp.Table(this=name(staged)), columns)

    def _insert_staged(self, table: exp.Table, staged: exp.Table, columns: Sequence[str]) -> None:
        self.execute(self._insert_statement(table, staged, columns))

    def _insert_statement(self, table: exp.Table, rows: exp.Expr, columns: Sequence[str]) -> exp.Insert:
        values = [self.dialect.column(each, "staged") for each in columns]
        query = select("SELECT :values FROM :rows AS staged", values=values, rows=rows.copy())
        return exp.Insert(this=table.copy(), expression=query)

    @contextmanager
    def _staging(self, table: exp.Table) -> Iterator[exp.Table]:
        """Yield an unused name in the table's schema. Any table that has this name afterwards is dropped."""
        staged = table.copy()
        staged.set("this", name(self.unique_name()))
        try:
            yield staged.copy()
        finally:
            self.execute(sql("DROP TABLE IF EXISTS :table", table=staged))

    def _write_table(self, table: exp.Table, query: exp.Query, replace: bool) -> None:
        """Run `CREATE [OR REPLACE] TABLE table AS query`. `replace` is true only if the table exists."""
        self.execute(exp.Create(this=table, kind="TABLE", expression=query, replace=replace))

    def would_lose(self, table: exp.Table, lost: Sequence[str]) -> SQLTreeError:
        """Return the error for a table that can be replaced only by a new one, which would lack these things."""
        return SQLTreeError(
            f"{self.dialect.render(table.copy())} has other columns than the new rows, and a new table would lose its "
            f"{', '.join(lost)}. Choose the same columns with keep, or drop the table first."
        )

    # Scratch space

    def unique_name(self) -> str:
        """Return a name such as `sqltree_1a2b3c4d_7`, which no other call on any connection is using."""
        return f"{self._prefix}_{next(self._name_counter)}"

    def store(self, rows: Relation) -> Relation:
        """Copy the rows into a scratch table, and return that table.

            CREATE TEMPORARY TABLE "sqltree_1a2b3c4d_1" AS
            WITH ... SELECT * FROM sqltree_encoded_1 AS stored

        Without scratch space, return the same chain of CTEs. Its last CTE is marked MATERIALIZED if the engine would
        otherwise inline it.
        """
        if not self.scratch:
            return rows.materialized() if self.inlines_ctes and rows.steps else rows
        table = self.unique_name()
        self._scratch_tables.add(table)
        self._create_scratch_table(table, rows.statement(select("SELECT * FROM :rows AS stored", rows=rows.table)))
        return Relation(exp.Table(this=name(table)))

    def release(self, rows: Relation) -> None:
        """Drop a scratch table that `store` returned, before the session ends. Any other relation is ignored."""
        if not rows.steps and rows.table.name in self._scratch_tables:
            self._drop_scratch_table(rows.table.name)

    def _create_scratch_table(self, table: str, query: exp.Query) -> None:
        temporary = exp.Properties(expressions=[exp.TemporaryProperty()])
        self.execute(exp.Create(this=exp.Table(this=name(table)), kind="TABLE", expression=query, properties=temporary))

    def _drop_scratch_table(self, table: str) -> None:
        self.execute(sql("DROP TABLE IF EXISTS :table", table=exp.Table(this=name(table))))
        self._scratch_tables.discard(table)

    def _drop_scratch_tables(self) -> None:
        for table in sorted(self._scratch_tables):
            self._drop_scratch_table(table)


def arrow_column(values: Sequence[object], type: pa.DataType | None = None) -> pa.Array:
    """Convert a driver's values to an array of shape (n_rows,). Values that fit no Arrow type become text."""
    try:
        return pa.array(values, type)
    except pa.ArrowException, OverflowError, TypeError:
        return pa.array([None if value is None else str(value) for value in values], pa.string())


def rename_statement(table: exp.Table, new_name: exp.Table) -> exp.Expr:
    """Return `ALTER TABLE table RENAME TO new_name`."""
    return exp.Alter(this=table.copy(), kind="TABLE", actions=[exp.AlterRename(this=new_name.copy())])
