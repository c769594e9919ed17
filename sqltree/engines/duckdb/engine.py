"""The DuckDB engine."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import duckdb
import pyarrow as pa
from sqlglot import exp

from sqltree.dialects import dialect_named
from sqltree.engines.base import Field
from sqltree.engines.duckdb import files, settings, type_inference
from sqltree.engines.duckdb.connections import acquire_connection, relation_connection
from sqltree.engines.duckdb.primitives import DuckDBPrimitives
from sqltree.engines.files import Expected, File, FileTable
from sqltree.engines.interrupts import InterruptListener
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import call, column, name, select, sql

TYPES_BY_KIND = {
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
KIND_BY_TYPE = {type: kind for kind, types in TYPES_BY_KIND.items() for type in types}

SETTINGS = {
    "preserve_insertion_order": True,  # Predictions for a frame come back in its order.
    "enable_progress_bar": False,  # DuckDB would draw a bar for each slow query of a fit.
}
"""The settings for the length of a call. None of them changes the meaning of the user's own SQL."""

MIN_EXPRESSION_DEPTH = 1000
"""DuckDB's default for `max_expression_depth`, within which the SQL of any tree stays. A lower limit is raised."""

BATCH_ROWS = 122_880
"""The size of DuckDB's row groups. It scans each Arrow batch on one thread, so larger batches lose parallelism."""

MIN_PERFECT_HASH_BITS = 12
"""DuckDB's default for `perfect_ht_threshold`."""
MAX_PERFECT_HASH_BITS = 22
"""This bounds memory: a perfect hash aggregate allocates a slot for every possible key."""

ATTACHMENTS = """
    SELECT
        table_oid IN (SELECT table_oid FROM DUCKDB_INDEXES()) AS indexes,
        table_oid IN (SELECT table_oid FROM DUCKDB_CONSTRAINTS()) AS constraints,
        table_oid IN (SELECT table_oid FROM DUCKDB_COLUMNS() WHERE column_default IS NOT NULL) AS defaults,
        comment <> '' OR table_oid IN (SELECT table_oid FROM DUCKDB_COLUMNS() WHERE comment <> '') AS comments
    FROM DUCKDB_TABLES() WHERE LOWER(table_name) = LOWER(:name) AND (
        LOWER(database_name) = LOWER(:catalog) AND LOWER(schema_name) = LOWER(:schema)
        OR LOWER(database_name) = LOWER(:schema) AND schema_name = 'main'
    )
"""


@contextmanager
def connect(data: object, con: object, scratch: bool, writes: bool) -> Iterator[DuckDBEngine]:
    """Yield the engine for a connection or database file. Without `con`, use the relation's or a private database."""
    with acquire_connection(relation_connection(data) if con is None else con, writes) as connection:
        yield DuckDBEngine(connection, scratch)


class DuckDBEngine(DuckDBPrimitives):
    dialect = dialect_named("duckdb")
    errors = (duckdb.Error,)

    def __init__(self, con: duckdb.DuckDBPyConnection, scratch: bool) -> None:
        super().__init__(scratch)
        self.con = con
        self._interrupts = InterruptListener()
        self._cleanup = ExitStack()
        self._readers = ExitStack()  # An open Arrow reader blocks the connection, so these are closed first.
        self._keeps_row_order = True
        self._uppercases_names = False

    # The driver

    @contextmanager
    def _running(self, statement: exp.Expr) -> Iterator[str]:
        settings.make_explicit(statement, self.dialect)
        with super()._running(statement) as text:
            yield text

    def fetch(self, query: exp.Query) -> pa.Table:
        table = settings.with_default_types(super().fetch(self._in_order(query)))
        if self._uppercases_names:  # The aliases in the library's queries are all in lower case.
            return table.rename_columns([label.lower() if label.isupper() else label for label in table.column_names])
        return table

    def _in_order(self, query: exp.Query) -> exp.Query:
        return query if self._keeps_row_order else settings.in_scan_order(query)

    def _execute(self, text: str) -> None:
        with self._interruptible():
            self.con.execute(text)

    def _fetch(self, text: str) -> pa.Table:
        with self._interruptible():
            return self.con.sql(text).to_arrow_table()

    def batches(self, query: exp.Query) -> Iterator[pa.Table]:
        with self._running(self._in_order(query)) as text, self._interruptible():
            reader = self._readers.enter_context(self.con.sql(text).to_arrow_reader(BATCH_ROWS))
        yield reader.schema.empty_table()
        while (batch := self._next_batch(reader)) is not None:
            yield pa.Table.from_batches([batch])

    def _next_batch(self, reader: pa.RecordBatchReader) -> pa.RecordBatch | None:
        try:
            with self._interruptible():
                return next(reader, None)
        except (OSError, duckdb.Error) as error:  # Arrow's reader re-raises DuckDB's errors as OSError.
            raise SQLTreeError(self._error_message(error)) from error

    def _describe(self, text: str) -> list[Field]:
        with self._interruptible():  # Binding can take long: it reads a CSV to find its types.
            relation = self.con.sql(text)
            columns = zip(relation.columns, relation.types, strict=True)
        return [Field(label, KIND_BY_TYPE.get(type.id, Kind.OTHER), str(type)) for label, type in columns]

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """Let Ctrl-C stop a statement. DuckDB reports that as a RuntimeError, which becomes KeyboardInterrupt."""
        try:
            with self._interrupts.on_interrupt(self.con.interrupt):
                yield
        except RuntimeError as error:
            if "Query interrupted" not in str(error):
                raise
            # If DuckDB saw the signal before the listener did, its other threads are still running the statement.
            self.con.interrupt()
            raise KeyboardInterrupt from None

    # The state of the connection

    @contextmanager
    def session(self) -> Iterator[None]:
        self._check_no_open_transaction()
        with self._cleanup:
            self._adapt_to_settings()
            with super().session(), self._readers, self._interrupts.listening():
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

    def _check_no_open_transaction(self) -> None:
        """Raise an error if the user has a transaction open, in which case two statements get the same id."""
        try:
            is_open = self._fetch_row(sql("TXID_CURRENT()")) == self._fetch_row(sql("TXID_CURRENT()"))
        except SQLTreeError as error:
            if not isinstance(error.__cause__, duckdb.TransactionException):
                raise
            is_open = True  # It is open, and has already failed.
        if is_open:
            raise SQLTreeError(
                "This DuckDB connection has an open transaction, whose writes one failed statement would lose. "
                "Commit it or roll it back first."
            )

    def prepare_to_group(self, rows: int) -> None:
        """Allow perfect hash aggregation for keys of up to log2(rows) bits.

        It uses the key as an array index, which beats hashing as long as the array has fewer slots than there are rows.
        """
        bits = min(max(rows.bit_length() - 1, MIN_PERFECT_HASH_BITS), MAX_PERFECT_HASH_BITS)
        self._override_settings({"perfect_ht_threshold": bits})

    def _adapt_to_settings(self) -> None:
        """Override the settings that can be, and note those that the queries must allow for."""
        keys = ["lock_configuration", "preserve_insertion_order", "preserve_identifier_case", "max_expression_depth"]
        locked, keeps_order, identifier_case, depth = self._fetch_row(*map(_current_setting, keys))
        self._keeps_row_order = keeps_order or not locked
        self._uppercases_names = str(identifier_case).lower() == "uppercase"
        self._override_settings({**SETTINGS, "max_expression_depth": max(depth, MIN_EXPRESSION_DEPTH)})

    def _override_settings(self, overrides: Mapping[str, int]) -> None:
        """Change settings until the session ends, unless the configuration is locked."""
        locked, *values = self._fetch_row(*map(_current_setting, ["lock_configuration", *overrides]))
        for (key, wanted), current in zip(overrides.items(), values, strict=True):
            if current != wanted and not locked:
                self._cleanup.callback(self._restore_setting, key, current)
                self._set_setting(key, wanted)

    def _restore_setting(self, key: str, value: int) -> None:
        """Restore a setting. Try RESET first, since a session value would hide later changes to the global one."""
        self.execute(exp.Command(this="RESET", expression=f"SESSION {key}"))
        if self._fetch_row(_current_setting(key)) != (value,):
            self._set_setting(key, value)

    def _set_setting(self, key: str, value: int) -> None:
        assignment = exp.column(key).eq(self.dialect.literal(value))
        self.execute(exp.Set(expressions=[exp.SetItem(this=assignment, kind="SESSION")]))

    def _fetch_row(self, *values: exp.Expr) -> tuple[Any, ...]:
        """Return the row of `SELECT values`. Unlike `fetch`, this works while an earlier result is partly read."""
        with self._running(exp.select(*values)) as text:
            return self.con.execute(text).fetchall()[0]

    # The user's tables, frames and files

    def register(self, frame: object) -> exp.Table:
        table = self.unique_name()
        self._cleanup.callback(self.con.unregister, table)
        try:
            with self._interruptible():
                if isinstance(frame, duckdb.DuckDBPyRelation):
                    self._register_relation(table, frame)
                else:
                    self.con.register(table, _rebatch(frame) if isinstance(frame, pa.Table) else frame)
        except duckdb.Error as error:
            raise SQLTreeError(f"DuckDB cannot read this {type(frame).__name__}: {error}") from error
        return exp.Table(this=name(table))

    def _register_relation(self, table: str, relation: duckdb.DuckDBPyRelation) -> None:
        """Register a relation in place if it belongs to this connection. Otherwise run it and copy its rows."""
        if relation_connection(relation) in (self.con, None):
            with suppress(duckdb.InvalidInputException):
                self.con.register(table, relation)
                return
        self.con.register(table, _rebatch(relation.to_arrow_table()))

    def read_files(self, file: File, expected: Mapping[str, Expected]) -> FileTable:
        return files.read_files(self, file, expected, self._cleanup)

    def with_types(self, file: File | None, table: exp.Expr, expected: Mapping[str, Expected]) -> FileTable:
        return type_inference.with_types(self, file, table, expected)

    def is_table(self, table: exp.Table) -> bool:
        """A name that is not in the catalog is no table either: DuckDB reads `"a.parquet"` as a file."""
        tables = """
            SELECT 1 FROM DUCKDB_TABLES() WHERE LOWER(table_name) = LOWER(:name)
            AND NOT EXISTS (SELECT 1 FROM DUCKDB_VIEWS() WHERE LOWER(view_name) = LOWER(:name))
        """
        return bool(self.fetch(select(tables, name=exp.Literal.string(table.name))).num_rows)

    def wrap_view(self, rows: exp.Expr, float_columns: Sequence[str]) -> exp.Expr:
        """It may read files whose statistics leave out NaN: `(SELECT * REPLACE (TRY("x") AS "x") FROM rows)`."""
        if not float_columns:
            return rows
        visible = [
            exp.alias_(self.dialect.with_nan_visible(column(x), Kind.FLOAT), x, quoted=True) for x in float_columns
        ]
        return select("SELECT :star FROM :rows AS file", star=exp.Star(replace=visible), rows=rows).subquery()

    def _attachments(self, table: exp.Table) -> list[str]:
        """A name such as `a.b` may give the schema or the database."""
        catalog = exp.Literal.string(table.catalog) if table.catalog else call("CURRENT_DATABASE")
        schema = exp.Literal.string(table.db) if table.db else call("CURRENT_SCHEMA")
        query = select(ATTACHMENTS, name=exp.Literal.string(table.name), schema=schema, catalog=catalog)
        return [what for found in self.fetch(query).to_pylist() for what, is_there in found.items() if is_there]

    def has_row_ids(self, table: exp.Table) -> bool:
        """True for a native DuckDB table with no column named rowid. An attached SQLite table, say, is not native."""
        columns = """
            SELECT BOOL_AND(type = 'duckdb' AND LOWER(column_name) <> 'rowid') FROM DUCKDB_COLUMNS()
            JOIN DUCKDB_DATABASES() USING (database_name) WHERE LOWER(table_name) = LOWER(:name)
        """
        found = self.fetch(select(columns, name=exp.Literal.string(table.name)))
        return bool(found[0][0].as_py()) and self.is_table(table)


def _current_setting(key: str) -> exp.Expr:
    return sql("CURRENT_SETTING(:key)", key=exp.convert(key))


def _rebatch(table: pa.Table) -> pa.Table:
    """Split a table into batches of at most `BATCH_ROWS` rows, without copying, so that it is scanned in parallel."""
    return pa.Table.from_batches(table.to_batches(BATCH_ROWS), table.schema)
