"""The PostgreSQL engine.

A session is one transaction, or a savepoint inside the user's transaction. Unless the call writes a table, the session
ends in a rollback, which also removes the scratch tables and restores the settings.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import pyarrow as pa
from sqlglot import exp

from sqltree.dialects import dialect_named
from sqltree.engines.base import Engine, Field, arrow_column
from sqltree.engines.change_detection import fail_if_changed
from sqltree.engines.postgres.drivers import PostgresDriver, Status, open_driver
from sqltree.engines.postgres.replacing import replace_table
from sqltree.engines.primitives import PRIME, UNKNOWN_RANGE, Lookup, ValueRange
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import name, select, sql

BUILTIN_TYPES = {
    16: (Kind.BOOLEAN, pa.bool_()),
    **dict.fromkeys([20, 21, 23], (Kind.INTEGER, pa.int64())),
    **dict.fromkeys([700, 701], (Kind.FLOAT, pa.float64())),
    1700: (Kind.DECIMAL, None),
    1082: (Kind.DATE, pa.date32()),
    1083: (Kind.TIME, pa.time64("us")),
    1114: (Kind.TIMESTAMP, pa.timestamp("us")),
    1184: (Kind.TIMESTAMPTZ, pa.timestamp("us", "UTC")),
    **dict.fromkeys([19, 25, 1042, 1043, 2950], (Kind.TEXT, pa.string())),  # name, text, char, varchar and uuid
}
"""The kind and Arrow type for each type id. None lets Arrow infer the type from the values."""
UNKNOWN_TYPE = (Kind.OTHER, None)

INVALID_BYTES, SERIALIZATION_FAILURE = "22021", "40001"
"""Two values of SQLSTATE. A standby reports the second when it cancels a query to keep up with its primary."""

# The name of each type, and whether it counts as text.
DESCRIBE_TYPES = """
    SELECT CAST(oid AS BIGINT) AS id, FORMAT_TYPE(oid, NULL) AS name, typtype = 'e' OR typname = 'citext' AS is_text
    FROM pg_type WHERE oid IN (:ids)
"""
# For this transaction only: skip JIT compilation, which is slow on long expressions, and raise work_mem to at least
# 64 MB, so that hash aggregates spill to disk less often.
TUNE_SETTINGS = """
    SELECT SET_CONFIG('jit', 'off', TRUE), SET_CONFIG('work_mem', GREATEST(CAST(setting AS INT), 65536) || 'kB', TRUE)
    FROM pg_settings WHERE name = 'work_mem'
"""
# Whether temporary tables can be created, whether the transaction has one snapshot, and whether this is a standby.
SESSION_STATE = """
    SELECT
        HAS_DATABASE_PRIVILEGE(CURRENT_DATABASE(), 'TEMP') AND CURRENT_SETTING('transaction_read_only') = 'off' AS temp,
        CURRENT_SETTING('transaction_isolation') IN ('repeatable read', 'serializable') AS isolated,
        PG_IS_IN_RECOVERY() AS standby
"""
# This value changes whenever a writing transaction ends anywhere on the server.
CURRENT_SNAPSHOT = "SELECT CAST(PG_CURRENT_SNAPSHOT() AS TEXT)"
# A relation's schema, and whether it is a view or a foreign table.
FIND_RELATION = """
    SELECT nspname, relkind IN ('v', 'f') FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE pg_class.oid = TO_REGCLASS(:table)
"""


@contextmanager
def connect(data: object, con: object, scratch: bool, writes: bool) -> Iterator[PostgresEngine]:
    """Yield the engine for a connection, a URL or a libpq connection string."""
    with open_driver(con) as driver:
        yield PostgresEngine(driver, scratch, writes)


class PostgresEngine(Engine):
    dialect = dialect_named("postgres")
    inlines_ctes = True

    def __init__(self, driver: PostgresDriver, scratch: bool, writes: bool) -> None:
        super().__init__(scratch)
        self._driver, self._writes, self.errors = driver, writes, driver.errors
        self._server_encoding = driver.con.info.parameter_status("server_encoding")
        self._has_snapshot = self._is_standby = False
        self._check_unchanged: Callable[[], None] | None = None

    # The driver

    def _execute(self, text: str) -> None:
        self._driver.execute(text)

    def _fetch(self, text: str) -> pa.Table:
        self._execute(text)
        columns = self._driver.columns
        values = list(zip(*self._driver.cursor.fetchall(), strict=True)) or [()] * len(columns)
        types = [BUILTIN_TYPES.get(column.type_id, UNKNOWN_TYPE)[1] for column in columns]
        return pa.table([*map(arrow_column, values, types, strict=True)], names=[column.name for column in columns])

    def _describe(self, text: str) -> list[Field]:
        """Enums and citext count as text. Their type ids vary between databases, so they are looked up."""
        with self._driver.transaction(commits=True):  # A savepoint, so that a failure does not abort the session.
            self._execute(text)
            columns = self._driver.columns
        ids = [exp.Literal.number(type_id) for type_id in sorted({0, *(column.type_id for column in columns)})]
        types = {row["id"]: row for row in self.fetch(select(DESCRIBE_TYPES, ids=ids)).to_pylist()}
        self._driver.read_as_text(type_id for type_id, about in types.items() if about["is_text"])
        fields = []
        for label, type_id in columns:
            kind = Kind.TEXT if types[type_id]["is_text"] else BUILTIN_TYPES.get(type_id, UNKNOWN_TYPE)[0]
            fields.append(Field(label, kind, types[type_id]["name"]))
        return fields

    def _error_message(self, error: Exception) -> str:
        state = getattr(getattr(error, "diag", None), "sqlstate", None)
        if self._is_standby and (state == SERIALIZATION_FAILURE or self._driver.con.closed):
            return (
                "This standby cancelled the call, as it does when changes from its primary conflict with one. Try "
                f"again, use the primary, or raise max_standby_streaming_delay there. The driver said: {error}"
            )
        if self._server_encoding == "SQL_ASCII" and (state == INVALID_BYTES or isinstance(error, UnicodeError)):
            return (
                "This database has the encoding SQL_ASCII, which does not say what its bytes mean, and some text "
                "cannot be read. Exclude that column, or convert it in a query, as in "
                "convert_from(convert(convert_to(city, 'SQL_ASCII'), 'LATIN1', 'UTF8'), 'SQL_ASCII').\n"
                f"The driver said: {error}"
            )
        if self._driver.con.closed:
            return f"The connection to PostgreSQL was lost: {error}"
        return super()._error_message(error)

    def _fetch_row(self, query: exp.Select) -> tuple[Any, ...]:
        """Return the first row of a query, or an empty tuple. Unlike `fetch`, this runs no change check."""
        with self._running(query) as text:
            self._execute(text)
            return self._driver.cursor.fetchone() or ()

    # The state of the connection

    @contextmanager
    def session(self) -> Iterator[None]:
        status = self._driver.status
        if status is Status.IN_FAILED_TRANSACTION:
            raise SQLTreeError("This PostgreSQL connection is in a failed transaction. Roll it back first.")
        with self._translate_errors(), self._driver.transaction(commits=self._writes):
            if status is Status.IDLE:
                self.execute(exp.Command(this="SET", expression="TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
            previous = self._change_settings(self._driver.settings)
            if not self._writes:
                self._fetch_row(select(TUNE_SETTINGS))
            can_create_temp, self._has_snapshot, self._is_standby = self._fetch_row(select(SESSION_STATE))
            self.scratch &= can_create_temp
            yield
            self._drop_scratch_tables()
            self._change_settings(previous)

    def _change_settings(self, settings: Mapping[str, str]) -> dict[str, str]:
        """Change settings until the transaction ends or is rolled back, and return their previous values."""
        template = "SELECT CURRENT_SETTING(:key), SET_CONFIG(:key, :value, TRUE)"
        queries = {key: select(template, key=exp.convert(key), value=exp.convert(to)) for key, to in settings.items()}
        # In the client encoding SQL_ASCII, psycopg 3 returns text as bytes.
        return {key: os.fsdecode(self._fetch_row(query)[0]) for key, query in queries.items()}

    def prepare_to_group(self, rows: int) -> None:
        """After a join on a computed key, the planner expects few rows, and would pick nested loops for the next.

        Without scratch space, the user's own query is part of every statement, and may need them.
        """
        if self.scratch and not self._writes:
            self._change_settings({"enable_nestloop": "off", "enable_mergejoin": "off"})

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
        return replace_table(self, table, staged)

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
