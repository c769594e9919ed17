"""PostgreSQL, through psycopg 3.

A session is one transaction, or a savepoint inside the user's transaction. Unless the call writes a table, the session
ends in a rollback, which also removes the scratch tables and restores the settings.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any
from urllib.parse import unquote

import psycopg
import pyarrow as pa
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format, TransactionStatus
from psycopg.rows import tuple_row
from psycopg.types.string import TextBinaryLoader
from sqlglot import exp

from sqltree.dialects import dialect_named
from sqltree.engines.base import Engine, Field, arrow_column, rename_statement
from sqltree.engines.change_detection import fail_if_changed
from sqltree.engines.primitives import PRIME, UNKNOWN_RANGE, Lookup, ValueRange
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import name, select, sql

BUILTIN_TYPES = {
    "bool": (Kind.BOOLEAN, pa.bool_()),
    **dict.fromkeys(["int2", "int4", "int8"], (Kind.INTEGER, pa.int64())),
    **dict.fromkeys(["float4", "float8"], (Kind.FLOAT, pa.float64())),
    "numeric": (Kind.DECIMAL, None),
    "date": (Kind.DATE, pa.date32()),
    "time": (Kind.TIME, pa.time64("us")),
    "timestamp": (Kind.TIMESTAMP, pa.timestamp("us")),
    "timestamptz": (Kind.TIMESTAMPTZ, pa.timestamp("us", "UTC")),
    **dict.fromkeys(["text", "varchar", "bpchar", "name", "uuid"], (Kind.TEXT, pa.string())),
}
"""The kind and Arrow type for each type name. None lets Arrow infer the type from the values."""
UNKNOWN_TYPE = (Kind.OTHER, None)

# For this transaction only: skip JIT compilation, which is slow on long expressions, and raise work_mem to at least
# 64 MB, so that hash aggregates spill to disk less often.
TUNE_SETTINGS = """
    SELECT SET_CONFIG('jit', 'off', TRUE), SET_CONFIG('work_mem', GREATEST(CAST(setting AS INT), 65536) || 'kB', TRUE)
    FROM pg_settings WHERE name = 'work_mem'
"""
# Whether temporary tables can be created, and whether the transaction reads from one snapshot.
SESSION_STATE = """
    SELECT
        HAS_DATABASE_PRIVILEGE(CURRENT_DATABASE(), 'TEMP') AND CURRENT_SETTING('transaction_read_only') = 'off' AS temp,
        CURRENT_SETTING('transaction_isolation') IN ('repeatable read', 'serializable') AS isolated
"""
# This value changes whenever a writing transaction ends anywhere on the server.
CURRENT_SNAPSHOT = "SELECT CAST(PG_CURRENT_SNAPSHOT() AS TEXT)"
# A relation's schema, and whether it is a view or a foreign table.
FIND_RELATION = """
    SELECT nspname, relkind IN ('v', 'f') FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE pg_class.oid = TO_REGCLASS(:table)
"""
# What a table has that a new one in its place would not. The new one has any default privileges of its schema.
LOST_BY_REPLACING = """
    SELECT
        t.relowner <> staged.relowner AS "owner",
        COALESCE(t.relacl, ACLDEFAULT('r', t.relowner)) <> COALESCE(staged.relacl, ACLDEFAULT('r', t.relowner))
            OR EXISTS (SELECT 1 FROM pg_attribute WHERE attrelid = t.oid AND attacl IS NOT NULL) AS "grants",
        t.relrowsecurity OR EXISTS (SELECT 1 FROM pg_policy WHERE polrelid = t.oid) AS "row-level security",
        t.relkind = 'p' OR EXISTS (SELECT 1 FROM pg_inherits WHERE t.oid IN (inhrelid, inhparent)) AS "partitioning",
        EXISTS (SELECT 1 FROM pg_index WHERE indrelid = t.oid) AS "indexes",
        EXISTS (SELECT 1 FROM pg_constraint WHERE conrelid = t.oid) AS "constraints",
        EXISTS (SELECT 1 FROM pg_trigger WHERE tgrelid = t.oid AND NOT tgisinternal) AS "triggers",
        EXISTS (SELECT 1 FROM pg_publication_rel WHERE prrelid = t.oid) AS "publications"
    FROM pg_class AS t CROSS JOIN pg_class AS staged WHERE t.oid = TO_REGCLASS(:old) AND staged.oid = TO_REGCLASS(:new)
"""


@contextmanager
def connect(data: object, con: object, scratch: bool, writes: bool) -> Iterator["PostgresEngine"]:
    """Yield the engine for a psycopg connection or a URL."""
    with _open_url(con) if isinstance(con, str) else nullcontext(con) as connection:
        if not isinstance(connection, psycopg.Connection):
            raise SQLTreeError(f"con must be a psycopg Connection, not its {type(con).__name__}.")
        if connection.closed:
            raise SQLTreeError("This PostgreSQL connection is closed.")
        yield PostgresEngine(connection, scratch, writes)


def _open_url(url: str) -> psycopg.Connection[Any]:
    """Connect to a URL. On failure, raise an error that does not reveal the password."""
    try:
        return psycopg.connect(url, autocommit=True, fallback_application_name="sqltree")
    except (psycopg.Error, UnicodeError) as error:
        reason = str(error).strip()
    # This is outside the except block, so that the driver's unredacted error is not attached as the context.
    raise SQLTreeError(f"Could not connect to PostgreSQL: {_redact_password(reason, url)}")


def _redact_password(message: str, url: str) -> str:
    """Replace the URL's password in a message with `***`.

    libpq quotes the parts of a URL that it cannot parse. So each piece of the password between URL delimiters is
    replaced, both as written and percent-decoded.
    """
    passwords = re.findall(r"://[^:]*:(.*)@", url, re.DOTALL) + re.findall(r"password=(.*)", url, re.DOTALL)
    pieces = {piece for text in passwords for piece in re.split(r"[@/:?&=,\[\]]", f"{text}/{unquote(text)}") if piece}
    for piece in sorted(pieces, key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", "***", message)
    return message


class UTCTimestampLoader(Loader):
    """Loads a timestamptz in UTC. In the session's time zone, Python's first or last instant would be out of range."""

    format = Format.BINARY
    epoch = datetime(2000, 1, 1, tzinfo=UTC)

    def load(self, data: Buffer) -> datetime:
        try:
            return self.epoch + timedelta(microseconds=int.from_bytes(data, "big", signed=True))
        except OverflowError:
            raise psycopg.DataError("a timestamp is outside the years 1 to 9999") from None


class PostgresEngine(Engine):
    dialect = dialect_named("postgres")
    errors = (psycopg.Error,)
    inlines_ctes = True

    def __init__(self, con: psycopg.Connection[Any], scratch: bool, writes: bool) -> None:
        super().__init__(scratch)
        self.con = con
        self._writes = writes
        self._cursor = psycopg.Cursor(con, row_factory=tuple_row)
        self._cursor.adapters.register_loader("timestamptz", UTCTimestampLoader)
        self._has_snapshot = False
        self._check_unchanged: Callable[[], None] | None = None

    # The driver

    def _execute(self, text: str) -> None:
        self._cursor.execute(text, binary=True, prepare=False)  # In the text format, a double may lose digits.

    def _fetch(self, text: str) -> pa.Table:
        self._execute(text)
        columns = self._cursor.description or []
        values = list(zip(*self._cursor.fetchall(), strict=True)) or [()] * len(columns)
        arrays = [arrow_column(v, _builtin_type(column)[1]) for v, column in zip(values, columns, strict=True)]
        return pa.table(arrays, names=[column.name for column in columns])

    def _describe(self, text: str) -> list[Field]:
        """Enums and citext count as text. Their type ids vary between databases, so they are looked up."""
        with self.con.transaction():  # A savepoint, so that a failure does not abort the session.
            self._execute(text)
        columns = self._cursor.description or []
        text_oids = set()
        if any(_builtin_type(column) is UNKNOWN_TYPE for column in columns):
            found = self.fetch(select("SELECT oid FROM pg_type WHERE typtype = 'e' OR typname = 'citext'"))
            text_oids = set(found["oid"].to_pylist())
        for oid in text_oids:
            self._cursor.adapters.register_loader(oid, TextBinaryLoader)
        fields = []
        for column in columns:
            kind = Kind.TEXT if column.type_code in text_oids else _builtin_type(column)[0]
            fields.append(Field(column.name, kind, column.type_display))
        return fields

    def _error_message(self, error: Exception) -> str:
        return f"The connection to PostgreSQL was lost: {error}" if self.con.closed else super()._error_message(error)

    def _fetch_row(self, query: exp.Select) -> tuple[Any, ...]:
        """Return the first row of a query, or an empty tuple. Unlike `fetch`, this runs no change check."""
        with self._running(query) as text:
            self._execute(text)
            return self._cursor.fetchone() or ()

    # The state of the connection

    @contextmanager
    def session(self) -> Iterator[None]:
        status = self.con.info.transaction_status
        if status is TransactionStatus.INERROR:
            raise SQLTreeError("This PostgreSQL connection is in a failed transaction. Roll it back first.")
        with self._translate_errors(), self._cursor, self.con.transaction(force_rollback=not self._writes):
            if status is TransactionStatus.IDLE:
                self.execute(exp.Command(this="SET", expression="TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
            if not self._writes:
                self._fetch_row(select(TUNE_SETTINGS))
            can_create_temp, self._has_snapshot = self._fetch_row(select(SESSION_STATE))
            self.scratch &= can_create_temp
            encoding = self.con.info.parameter_status("client_encoding") or "UTF8"
            self._set_client_encoding("UTF8")  # Another encoding may lack some characters of the data or the tree.
            yield
            self._drop_scratch_tables()
            self._set_client_encoding(encoding)

    def _set_client_encoding(self, encoding: str) -> None:
        """Set the encoding until the transaction ends or is rolled back."""
        if encoding != self.con.info.parameter_status("client_encoding"):
            self._fetch_row(select("SELECT SET_CONFIG('client_encoding', :to, TRUE)", to=exp.convert(encoding)))

    def snapshot(self) -> AbstractContextManager[None]:
        """The session is already one snapshot, except in a user's READ COMMITTED transaction: see `detect_changes`."""
        return nullcontext()

    @contextmanager
    def detect_changes(self, rows: exp.Expr) -> Iterator[None]:
        """Without a snapshot, compare a checksum of the rows after each `fetch` and on exit."""
        if self._has_snapshot:
            yield
            return

        @cache  # Keyed by the snapshot, so the rows are read again only after some transaction has ended.
        def checksum(snapshot: str) -> object:
            query = "SELECT COUNT(*), SUM(HASHTEXTEXTENDED(CAST(ROW(source.*) AS TEXT), 0)) FROM :rows AS source"
            return self._fetch_row(select(query, rows=rows.copy()))

        def current_checksum() -> object:
            (snapshot,) = self._fetch_row(select(CURRENT_SNAPSHOT))
            return checksum(snapshot)

        advice = "Commit your transaction first, so that the fit can take a snapshot, or make it REPEATABLE READ."
        with fail_if_changed(current_checksum, advice) as check:
            self._check_unchanged = check
            try:
                yield
            finally:
                self._check_unchanged = None

    def fetch(self, query: exp.Query) -> pa.Table:
        result = super().fetch(query)
        if self._check_unchanged:
            self._check_unchanged()  # A check only at the end would miss a change that is later undone.
        return result

    # The user's tables

    def _find_relation(self, table: exp.Table) -> tuple[Any, ...]:
        """Return `(schema, is_view)`, or an empty tuple if no table or view has this name."""
        return self._fetch_row(select(FIND_RELATION, table=self.dialect.literal(self.dialect.render(table.copy()))))

    def exists(self, table: exp.Table) -> bool:
        return bool(self._find_relation(table))

    def is_table(self, table: exp.Table) -> bool:
        """Without a snapshot, a table can change between reads. It is then treated like a view, and so copied."""
        return self._has_snapshot and self._find_relation(table)[1:] == (False,)

    def _write_table(self, table: exp.Table, query: exp.Query, replace: bool) -> None:
        """To replace a table, stage the rows first, since the query may read it. All of this is one transaction."""
        if not replace:
            return super()._write_table(table, query, replace)
        staged = exp.Table(this=name(self.unique_name()), db=name(self._find_relation(table)[0]))
        super()._write_table(staged.copy(), query, replace=False)
        old, new = (self.describe(select("SELECT * FROM :rows", rows=each.copy())) for each in (table, staged))
        if {*map(_column_signature, old)} == {*map(_column_signature, new)}:
            # DELETE would leave the rows that a policy hides, and would cascade to other tables.
            self.execute(exp.TruncateTable(expressions=[table.copy()]))
            rows = select(
                "SELECT :columns FROM :rows",
                columns=[self.dialect.column(each.name) for each in old],
                rows=staged.copy(),
            )
            self.execute(exp.Insert(this=table.copy(), expression=rows))
            return self.execute(sql("DROP TABLE :table", table=staged))

        names = {
            key: self.dialect.literal(self.dialect.render(each.copy()))
            for key, each in [("old", table), ("new", staged)]
        }
        (found,) = self.fetch(select(LOST_BY_REPLACING, **names)).to_pylist()
        if lost := [what for what, is_lost in found.items() if is_lost]:
            raise SQLTreeError(
                f"{self.dialect.render(table)} has other columns than the new rows, and a new table would lose its "
                f"{', '.join(lost)}. Choose the same columns with keep, or drop the table first."
            )
        self.execute(sql("DROP TABLE :table", table=table.copy()))
        return self.execute(rename_statement(staged, exp.Table(this=table.this.copy())))

    # Scratch space

    def _create_scratch_table(self, table: str, query: exp.Query) -> None:
        super()._create_scratch_table(table, query)
        self.execute(exp.Command(this="ANALYZE", expression=table))  # Autovacuum does not see temporary tables.

    def _drop_scratch_table(self, table: str) -> None:
        # A dropped table keeps its disk space until the transaction ends, but a truncated one does not.
        self.execute(exp.Command(this="TRUNCATE", expression=table))
        super()._drop_scratch_table(table)

    # Building blocks of the training queries

    def bin_code(self, value: exp.Expr, edges: pa.Array, label: str, value_range: ValueRange = UNKNOWN_RANGE) -> Lookup:
        """Find the bin with the built-in binary search:

            COALESCE(WIDTH_BUCKET(x, ARRAY[1, 5, 9]) + CAST(x <> ALL(ARRAY[1, 5, 9]) AS INT), 0)

        `edges` has shape (n_edges,) and is ascending.
        """
        # NUMERIC has a variable width, so WIDTH_BUCKET would have to walk through an array of them.
        if not len(edges) or pa.types.is_decimal(edges.type):
            return super().bin_code(value, edges, label)
        # The code is 1 + the number of edges below x. WIDTH_BUCKET counts those up to and including x, so the 1 is
        # added only if x equals no edge.
        code = "COALESCE(WIDTH_BUCKET(:x, :edges) + CAST(:x <> ALL(:edges) AS INT), 0)"
        return Lookup(sql(code, x=value, edges=self._array(edges)))

    def flush_to_zero(self, number: exp.Expr) -> exp.Expr:
        """Underflow is an error in PostgreSQL. The fourth power of 1e-65 is still well within a double's range."""
        return sql("CASE WHEN ABS(:x) < 1e-65 THEN 0 ELSE :x END", x=number)

    def row_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        # HASH_RECORD_EXTENDED barely mixes in the last field, so its result is hashed again.
        return sql("ABS(HASHINT8EXTENDED(HASH_RECORD_EXTENDED(ROW(:values), 0), 0) % :p)", values=values, p=PRIME)


def _column_signature(field: Field) -> tuple[str, str]:
    """Two columns match if an INSERT cannot round a value from one to the other. One that does not fit is an error."""
    return field.name, field.kind if field.kind in (Kind.TEXT, Kind.INTEGER) else field.type


def _builtin_type(column: psycopg.Column) -> tuple[Kind, pa.DataType | None]:
    """Return a result column's kind and Arrow type, or `UNKNOWN_TYPE` if its type is not in `BUILTIN_TYPES`."""
    type_info = psycopg.postgres.types.get(column.type_code)
    # For an array, psycopg returns the element type, whose id differs from the column's.
    if type_info is None or type_info.oid != column.type_code:
        return UNKNOWN_TYPE
    return BUILTIN_TYPES.get(type_info.name, UNKNOWN_TYPE)
