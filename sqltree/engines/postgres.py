"""PostgreSQL, through psycopg 3.

A session is one transaction, or a savepoint in the user's. Unless the call writes, it ends in a rollback, which takes
the scratch tables and the settings with it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any
from urllib.parse import unquote

import psycopg
import pyarrow as pa
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row
from psycopg.types.string import TextBinaryLoader
from sqlglot import exp

from sqltree.dialects import dialect_named
from sqltree.engines.base import Engine, Field, arrow_column, renaming
from sqltree.engines.changes import unchanged
from sqltree.engines.primitives import PRIME, UNKNOWN_RANGE, Lookup, ValueRange
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import name, select, sql

TYPES = {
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
UNKNOWN = (Kind.OTHER, None)

SETTINGS = """
    SELECT SET_CONFIG('jit', 'off', TRUE), SET_CONFIG('work_mem', GREATEST(CAST(setting AS INT), 65536) || 'kB', TRUE)
    FROM pg_settings WHERE name = 'work_mem'
"""
STATE = """
    SELECT
        HAS_DATABASE_PRIVILEGE(CURRENT_DATABASE(), 'TEMP') AND CURRENT_SETTING('transaction_read_only') = 'off' AS temp,
        CURRENT_SETTING('transaction_isolation') IN ('repeatable read', 'serializable') AS isolated
"""
SNAPSHOT = "SELECT CAST(PG_CURRENT_SNAPSHOT() AS TEXT)"
FIND = """
    SELECT nspname, relkind IN ('v', 'f') FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE pg_class.oid = TO_REGCLASS(:table)
"""


@contextmanager
def connect(data: object, con: object, scratch: bool, writes: bool) -> Iterator["Postgres"]:
    with _open(con) if isinstance(con, str) else nullcontext(con) as connection:
        if not isinstance(connection, psycopg.Connection):
            raise SQLTreeError(f"con must be a psycopg Connection, not its {type(con).__name__}.")
        if connection.closed:
            raise SQLTreeError("This PostgreSQL connection is closed.")
        yield Postgres(connection, scratch, writes)


def _open(url: str) -> psycopg.Connection[Any]:
    try:
        return psycopg.connect(url, autocommit=True, fallback_application_name="sqltree")
    except (psycopg.Error, UnicodeError) as error:
        reason = str(error).strip()
    # libpq quotes the parts of a URL that it cannot read, so neither they nor its error may be passed on.
    passwords = re.findall(r"://[^:]*:(.*)@", url, re.DOTALL) + re.findall(r"password=(.*)", url, re.DOTALL)
    pieces = {piece for text in passwords for piece in re.split(r"[@/:?&=,\[\]]", f"{text}/{unquote(text)}") if piece}
    for piece in sorted(pieces, key=len, reverse=True):
        reason = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", "***", reason)
    raise SQLTreeError(f"Could not connect to PostgreSQL: {reason}")


class Postgres(Engine):
    dialect = dialect_named("postgres")
    errors = (psycopg.Error,)
    inlines_ctes = True

    def __init__(self, con: psycopg.Connection[Any], scratch: bool, writes: bool) -> None:
        super().__init__(scratch)
        self.con = con
        self._writes = writes
        self._cursor = psycopg.Cursor(con, row_factory=tuple_row)
        self._isolated = False
        self._check: Callable[[], None] | None = None

    # The driver

    def _execute(self, text: str) -> None:
        self._cursor.execute(text, binary=True, prepare=False)  # As text, a double may lose digits.

    def _fetch(self, text: str) -> pa.Table:
        self._execute(text)
        columns = self._cursor.description or []
        values = list(zip(*self._cursor.fetchall(), strict=True)) or [()] * len(columns)
        arrays = [arrow_column(v, _known(column)[1]) for v, column in zip(values, columns, strict=True)]
        return pa.table(arrays, names=[column.name for column in columns])

    def _describe(self, text: str) -> list[Field]:
        with self.con.transaction():  # A caller may go on after this fails.
            self._execute(text)
        columns = self._cursor.description or []
        textual = set()
        if any(_known(column) is UNKNOWN for column in columns):
            found = self.fetch(select("SELECT oid FROM pg_type WHERE typtype = 'e' OR typname = 'citext'"))
            textual = set(found["oid"].to_pylist())
        for oid in textual:
            self._cursor.adapters.register_loader(oid, TextBinaryLoader)
        return [Field(c.name, Kind.TEXT if c.type_code in textual else _known(c)[0], c.type_display) for c in columns]

    def _explain(self, error: Exception) -> str:
        return f"The connection to PostgreSQL was lost: {error}" if self.con.closed else super()._explain(error)

    def _ask(self, query: exp.Select) -> tuple[Any, ...]:
        """The first row of a query about the database, or an empty tuple."""
        with self._running(query) as text:
            self._execute(text)
            return self._cursor.fetchone() or ()

    # The state of the connection

    @contextmanager
    def session(self) -> Iterator[None]:
        status = self.con.info.transaction_status
        if status is TransactionStatus.INERROR:
            raise SQLTreeError("This PostgreSQL connection is in a failed transaction. Roll it back first.")
        with self._translating(), self._cursor, self.con.transaction(force_rollback=not self._writes):
            if status is TransactionStatus.IDLE:
                self.execute(exp.Command(this="SET", expression="TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
            if not self._writes:
                self._ask(select(SETTINGS))
            may_store, self._isolated = self._ask(select(STATE))
            self.scratch &= may_store
            yield
            self._drop_all()

    def snapshot(self) -> AbstractContextManager[None]:
        return nullcontext()  # The whole session is one, unless the user's own transaction is READ COMMITTED.

    @contextmanager
    def watch(self, rows: exp.Expr) -> Iterator[None]:
        if self._isolated:
            yield
            return

        @cache  # While no transaction ends anywhere, there is no need to read the rows again.
        def checksum(snapshot: str) -> object:
            total = "SELECT COUNT(*), SUM(HASHTEXTEXTENDED(CAST(ROW(watched.*) AS TEXT), 0)) FROM :rows AS watched"
            return self._ask(select(total, rows=rows.copy()))

        advice = "Commit your transaction first, so that the fit can take a snapshot, or make it REPEATABLE READ."
        with unchanged(lambda: checksum(*self._ask(select(SNAPSHOT))), advice) as self._check:
            try:
                yield
            finally:
                self._check = None

    def fetch(self, query: exp.Query) -> pa.Table:
        result = super().fetch(query)
        if self._check:
            self._check()  # Each time, since a change that is undone later would escape a check at the end.
        return result

    # The user's tables

    def _find(self, table: exp.Table) -> tuple[Any, ...]:
        """A relation's schema and whether it is a view; nothing if there is none of this name."""
        return self._ask(select(FIND, table=self.dialect.literal(self.dialect.render(table.copy()))))

    def exists(self, table: exp.Table) -> bool:
        return bool(self._find(table))

    def is_table(self, table: exp.Table) -> bool:
        """With no snapshot, even a table gives other rows each time, and is better copied."""
        return self._isolated and self._find(table)[1:] == (False,)

    def _write(self, table: exp.Table, query: exp.Query, replace: bool) -> None:
        if not replace:
            return super()._write(table, query, replace)
        staged = exp.Table(this=name(self.new_name()), db=name(self._find(table)[0]))
        super()._write(staged, query, replace=False)
        self.execute(sql("DROP TABLE :table", table=table.copy()))
        return self.execute(renaming(staged, exp.Table(this=table.this.copy())))

    # Scratch space

    def _create(self, table: str, query: exp.Query) -> None:
        super()._create(table, query)
        self.execute(exp.Command(this="ANALYZE", expression=table))  # Autovacuum does not see temporary tables.

    def _drop(self, table: str) -> None:
        # A dropped table keeps its disk space until the transaction ends, but a truncated one does not.
        self.execute(exp.Command(this="TRUNCATE", expression=table))
        super()._drop(table)

    # Building blocks of the training queries

    def bin_code(self, value: exp.Expr, edges: pa.Array, label: str, value_range: ValueRange = UNKNOWN_RANGE) -> Lookup:
        if not len(edges) or pa.types.is_decimal(edges.type):  # A search among NUMERICs would walk the array.
            return super().bin_code(value, edges, label)
        # WIDTH_BUCKET also counts an edge that equals the value.
        code = "COALESCE(WIDTH_BUCKET(:x, :edges) + CAST(:x <> ALL(:edges) AS INT), 0)"
        return Lookup(sql(code, x=value, edges=self._array(edges)))

    def flush_to_zero(self, number: exp.Expr) -> exp.Expr:
        return sql("CASE WHEN ABS(:x) < 1e-65 THEN 0 ELSE :x END", x=number)

    def row_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        # A record's hash adds its last field almost unmixed, so it is hashed again.
        return sql("ABS(HASHINT8EXTENDED(HASH_RECORD_EXTENDED(ROW(:values), 0), 0) % :p)", values=values, p=PRIME)


def _known(column: psycopg.Column) -> tuple[Kind, pa.DataType | None]:
    """The kind and the Arrow type of a column of a built-in type."""
    found = psycopg.postgres.types.get(column.type_code)
    return TYPES.get(found.name, UNKNOWN) if found and found.oid == column.type_code else UNKNOWN
