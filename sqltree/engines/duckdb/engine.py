"""Running statements on a DuckDB connection, and leaving it as it was found."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

import duckdb
import pyarrow as pa
from sqlglot import exp

from sqltree.dialects import dialect_named
from sqltree.engines.base import Field, Files, is_parquet
from sqltree.engines.duckdb import census, files
from sqltree.engines.duckdb.connections import borrow, connection_of
from sqltree.engines.duckdb.primitives import DuckDBPrimitives
from sqltree.engines.interrupts import on_interrupt
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import name, select, sql

TYPES = {
    Kind.BOOLEAN: ["boolean"],
    Kind.INTEGER: [
        f"{sign}{size}" for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")
    ],
    Kind.FLOAT: ["float", "double"],
    Kind.DECIMAL: ["decimal"],
    Kind.DATE: ["date"],
    Kind.TIME: ["time", "time_ns"],
    Kind.TIMESTAMP: ["timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"],
    Kind.TIMESTAMPTZ: ["timestamp with time zone"],
    Kind.TEXT: ["varchar", "enum", "uuid"],
}
KIND_OF = {type: kind for kind, types in TYPES.items() for type in types}

SETTINGS = {
    "preserve_insertion_order": True,  # Predictions for a frame come back in its order.
    "enable_progress_bar": False,
}

BATCH_ROWS = 122_880
"""DuckDB gives each batch of an Arrow table to one thread. This is the size of its own row groups."""


@contextmanager
def connect(data: object, con: object, scratch: bool, writes: bool) -> Iterator["DuckDB"]:
    """The engine on a connection, on a database file, on a relation's own connection or on a private database."""
    with borrow(connection_of(data) if con is None else con, writes) as connection:
        yield DuckDB(connection, scratch)


class DuckDB(DuckDBPrimitives):
    dialect = dialect_named("duckdb")
    errors = (duckdb.Error,)

    def __init__(self, con: duckdb.DuckDBPyConnection, scratch: bool) -> None:
        super().__init__(scratch)
        self.con = con
        self._undo = ExitStack()
        self._readers = ExitStack()  # One that is left open holds the connection, so they close first.

    # The driver

    def _execute(self, text: str) -> None:
        with self._interruptible():
            self.con.execute(text)

    def _fetch(self, text: str) -> pa.Table:
        with self._interruptible():
            return self.con.sql(text).to_arrow_table()

    def batches(self, query: exp.Query) -> Iterator[pa.Table]:
        with self._running(query) as text, self._interruptible():
            reader = self._readers.enter_context(self.con.sql(text).to_arrow_reader(BATCH_ROWS))
        yield reader.schema.empty_table()
        while (batch := self._next_batch(reader)) is not None:
            yield pa.Table.from_batches([batch])

    def _next_batch(self, reader: pa.RecordBatchReader) -> pa.RecordBatch | None:
        try:
            with self._interruptible():
                return next(reader, None)
        except (OSError, duckdb.Error) as error:  # Arrow's reader passes DuckDB's errors on as its own.
            raise SQLTreeError(self._explain(error)) from error

    def _describe(self, text: str) -> list[Field]:
        with self._interruptible():  # Binding can take long: it reads a CSV to find its types.
            relation = self.con.sql(text)
            columns = zip(relation.columns, relation.types, strict=True)
        return [Field(column, KIND_OF.get(type.id, Kind.OTHER), str(type)) for column, type in columns]

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        try:
            with on_interrupt(self.con.interrupt):
                yield
        except RuntimeError as error:
            if "Query interrupted" not in str(error):  # What DuckDB makes of a KeyboardInterrupt.
                raise
            raise KeyboardInterrupt from None

    # The state of the connection

    @contextmanager
    def session(self) -> Iterator[None]:
        self._refuse_open_transaction()
        with self._undo:
            self._adjust(SETTINGS)
            with super().session(), self._readers:
                yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        try:
            self.execute(exp.Transaction())
            yield
            self.execute(exp.Commit())
        except BaseException:
            with suppress(SQLTreeError):  # A failed COMMIT has already ended the transaction.
                self.execute(exp.Rollback())
            raise

    def _refuse_open_transaction(self) -> None:
        """Outside a transaction, each statement has an id of its own."""
        try:
            is_open = self._ask(sql("TXID_CURRENT()")) == self._ask(sql("TXID_CURRENT()"))
        except SQLTreeError as error:
            if not isinstance(error.__cause__, duckdb.TransactionException):
                raise
            is_open = True
        if is_open:
            raise SQLTreeError(
                "This DuckDB connection has an open transaction, whose writes one failed statement would lose. "
                "Commit it or roll it back first."
            )

    def prepare_to_group(self, rows: int) -> None:
        """Grouping keys of up to so many bits index an array, which beats hashing while it is shorter than the rows."""
        self._adjust({"perfect_ht_threshold": min(max(rows.bit_length() - 1, 12), 22)})

    def _adjust(self, settings: Mapping[str, int]) -> None:
        locked, *values = self._ask(*map(_setting, ["lock_configuration", *settings]))
        for (key, ours), theirs in zip(settings.items(), values, strict=True):
            if theirs != ours and not locked:
                self._undo.callback(self._restore, key, theirs)
                self._set(key, ours)

    def _restore(self, key: str, value: int) -> None:
        """RESET comes first, since a value set for the session would hide later changes to the database's."""
        self.execute(exp.Command(this="RESET", expression=f"SESSION {key}"))
        if self._ask(_setting(key)) != (value,):
            self._set(key, value)

    def _set(self, key: str, value: int) -> None:
        assignment = exp.column(key).eq(self.dialect.literal(value))
        self.execute(exp.Set(expressions=[exp.SetItem(this=assignment, kind="SESSION")]))

    def _ask(self, *values: exp.Expr) -> tuple[int, ...]:
        """One row about the connection. Unlike `fetch`, this works while an earlier result is partly read."""
        with self._running(exp.select(*values)) as text:
            return self.con.execute(text).fetchall()[0]

    # The user's tables, frames and files

    def register(self, frame: object) -> exp.Table:
        table = self.new_name()
        self._undo.callback(self.con.unregister, table)
        try:
            with self._interruptible():
                if isinstance(frame, duckdb.DuckDBPyRelation):
                    self._register_relation(table, frame)
                else:
                    self.con.register(table, _in_batches(frame) if isinstance(frame, pa.Table) else frame)
        except duckdb.Error as error:
            raise SQLTreeError(f"DuckDB cannot read this {type(frame).__name__}: {error}") from error
        return exp.Table(this=name(table))

    def _register_relation(self, table: str, relation: duckdb.DuckDBPyRelation) -> None:
        """A relation of this connection is read in place. Another connection's runs there, and its rows are copied."""
        if connection_of(relation) in (self.con, None):
            with suppress(duckdb.InvalidInputException):
                self.con.register(table, relation)
                return
        self.con.register(table, _in_batches(relation.to_arrow_table()))

    def read_files(self, path: str, kinds: Mapping[str, Kind]) -> Files:
        table = files.read_files(self, path, kinds)
        return Files(table) if is_parquet(path) else Files(*census.review(self, path, table, kinds))

    def is_table(self, table: exp.Table) -> bool:
        views = "SELECT 1 FROM DUCKDB_VIEWS() WHERE LOWER(view_name) = LOWER(:name)"
        return not self.fetch(select(views, name=exp.Literal.string(table.name))).num_rows

    def has_row_ids(self, table: exp.Table) -> bool:
        """Not so a table of an attached database of another make, or one whose own column has taken the name."""
        columns = """
            SELECT BOOL_AND(type = 'duckdb' AND LOWER(column_name) <> 'rowid') FROM DUCKDB_COLUMNS()
            JOIN DUCKDB_DATABASES() USING (database_name) WHERE LOWER(table_name) = LOWER(:name)
        """
        found = self.fetch(select(columns, name=exp.Literal.string(table.name)))
        return bool(found[0][0].as_py()) and self.is_table(table)


def _setting(key: str) -> exp.Expr:
    return sql("CURRENT_SETTING(:key)", key=exp.convert(key))


def _in_batches(table: pa.Table) -> pa.Table:
    return pa.Table.from_batches(table.to_batches(BATCH_ROWS), table.schema)
