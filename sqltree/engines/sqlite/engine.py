"""Running statements on a SQLite connection, and leaving it as it was found."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pyarrow as pa
from sqlglot import exp

from sqltree.dialects import dialect_named
from sqltree.dialects.base import call
from sqltree.engines.base import Engine, Field, arrow_column
from sqltree.engines.interrupts import on_interrupt
from sqltree.engines.primitives import PRIME, scramble
from sqltree.engines.sqlite import kinds
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import alias, balanced_chain, name, select, sql, union_all

GO_ON = "sqltree_go_on"

# A whole number that stands for a value. Digits serve where scaling would lose a double, and for dates and times.
WHOLE = """
    CASE
        WHEN ABS(:x + 0.0) BETWEEN 1e-3 AND 1e9 AND TYPEOF(:x) <> 'text' THEN CAST(:x * 1e9 AS INT) % :p
        WHEN TYPEOF(:x) = 'text' THEN CAST(JULIANDAY(:x) * 864e5 + 0.5 AS INT) % :p * 1000 + CAST(SUBSTR(:x, -3) AS INT)
        ELSE CAST(REPLACE(:x, '.', '') AS INT) % :p * 1000 + CAST(SUBSTR(:x, -3) AS INT)
    END
"""


@contextmanager
def connect(data: object, con: object, scratch: bool, writes: bool) -> Iterator["SQLite"]:
    if isinstance(con, sqlite3.Connection):
        yield SQLite(con, scratch)
    elif isinstance(con, sqlite3.Cursor):
        raise SQLTreeError("con must be a sqlite3 Connection, not its Cursor.")
    else:
        address = f"{Path(str(con)).expanduser().resolve().as_uri()}?mode={'rw' if writes else 'ro'}"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            yield SQLite(connection, scratch)


class SQLite(Engine):
    dialect = dialect_named("sqlite")
    errors = (sqlite3.Error,)
    inlines_ctes = True

    def __init__(self, con: sqlite3.Connection, scratch: bool) -> None:
        super().__init__(scratch)
        self.con = con
        self._in_users_transaction = False
        self._stopping = threading.Event()

    # The driver

    @contextmanager
    def _running(self, statement: exp.Expr) -> Iterator[str]:
        # CROSS keeps the rows in the outer loop. The planner would often scan them once for each of a few constants.
        for join in statement.find_all(exp.Join):
            if join.args.get("on") and not join.side:
                join.set("kind", "CROSS")
        with super()._running(statement) as text:
            yield text

    def _execute(self, text: str) -> None:
        try:
            with on_interrupt(self._stopping.set if self._in_users_transaction else self.con.interrupt):
                self.con.execute(text)
        except sqlite3.OperationalError:
            if self._stopping.is_set():
                raise KeyboardInterrupt from None
            raise
        finally:
            self._stopping.clear()

    def _stoppable(self, query: exp.Query) -> exp.Query:
        """Interrupting a write rolls back the user's whole transaction, but a function that fails undoes only it."""
        if not self._in_users_transaction:
            return query
        self.con.create_function(GO_ON, 0, lambda: 1 // (not self._stopping.is_set()))
        # The LIMIT keeps the call out of the query's own loops, so that it comes once for each row.
        return select("SELECT * FROM :rows WHERE :go_on", rows=query.limit(-1, copy=False), go_on=call(GO_ON))

    def _fetch(self, text: str) -> pa.Table:
        with closing(self.con.cursor()) as cursor, on_interrupt(self.con.interrupt):
            cursor.row_factory = None
            rows = cursor.execute(text).fetchall()
            names = [column[0] for column in cursor.description]
        return pa.table([*map(arrow_column, list(zip(*rows, strict=True)) or [()] * len(names))], names=names)

    def _describe(self, text: str) -> list[Field]:
        return [Field(column, Kind.OTHER, "") for column in self._fetch(text).column_names]

    def describe(self, query: exp.Query) -> list[Field]:
        """A column can hold any value, so this has to read the rows."""
        return kinds.fields(self, query, [field.name for field in super().describe(query.copy())])

    def typed(self, values: pa.Array, kind: Kind) -> pa.Array:
        return kinds.typed(values, kind)

    # The state of the connection

    @contextmanager
    def session(self) -> Iterator[None]:
        with self._translating():
            self._in_users_transaction = self.con.in_transaction
        text_factory, self.con.text_factory = self.con.text_factory, str
        try:
            self.scratch = self.scratch and self._may_store()
            with super().session():
                yield
        finally:
            self.con.text_factory = text_factory

    def _may_store(self) -> bool:
        """A query-only connection can make no table, and one with a half-read result can drop none."""
        with suppress(SQLTreeError):  # Not every build has sqlite_stmt.
            if self.fetch(select("SELECT 1 FROM sqlite_stmt WHERE busy")).num_rows > 1:
                return False
        return not self.fetch(select("SELECT 1 FROM pragma_query_only WHERE query_only")).num_rows

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """A savepoint, which is a transaction of its own where the user has none."""
        savepoint = self.new_name()
        try:
            self.execute(exp.Command(this="SAVEPOINT", expression=savepoint))
            yield
            self.execute(exp.Command(this="RELEASE", expression=savepoint))
        except BaseException:
            with suppress(SQLTreeError):  # An interrupt or a full disk may have ended the transaction already.
                if self._in_users_transaction:
                    self.execute(exp.Command(this="ROLLBACK TO", expression=savepoint))
                    self.execute(exp.Command(this="RELEASE", expression=savepoint))
                else:
                    self.execute(exp.Rollback())
            raise

    # The user's tables

    def is_table(self, table: exp.Table) -> bool:
        views = """
            SELECT 1 FROM (SELECT * FROM sqlite_master UNION ALL SELECT * FROM sqlite_temp_master) AS catalog
            WHERE type = 'view' AND LOWER(name) = LOWER(:name)
        """
        return not self.fetch(select(views, name=exp.Literal.string(table.name))).num_rows

    def exists(self, table: exp.Table) -> bool:
        return bool(kinds.declared(self, table))

    def _write(self, table: exp.Table, query: exp.Query, replace: bool) -> None:
        with self.snapshot():
            if replace:  # Renaming a new table into place would fail if a view reads the old one.
                self._stored.add(staged := self.new_name())
                self._create(staged, query)
                self.execute(sql("DROP TABLE :table", table=table.copy()))
                query = select("SELECT * FROM :staged", staged=exp.Table(this=name(staged)))
            super()._write(table, self._stoppable(query), replace=False)

    def _create(self, table: str, query: exp.Query) -> None:
        super()._create(table, self._stoppable(query))

    # Building blocks of the training queries

    def constant_table(self, table: pa.Table) -> exp.Expr:
        """The planner indexes this for a join only if it has types, which VALUES lacks, and a believable size.

        Its guess at the size of VALUES is far too large, and overflows at 32,768 rows. Hence the parts and the LIMIT.
        """
        parts = []
        for start in range(0, len(table), 10_000):
            values = super().constant_table(table.slice(start, 10_000))
            values.set("alias", None)
            parts.append(select("SELECT * FROM :rows", rows=exp.Subquery(this=values)))
        columns = [
            alias(self.dialect.cast(exp.column(f"column{place}"), _stored_kind(field.type)), field.name)
            for place, field in enumerate(table.schema, 1)
        ]
        rows = union_all(parts) if len(parts) > 1 else exp.Subquery(this=values)
        query = select("SELECT :columns FROM :rows LIMIT :size", columns=columns, rows=rows, size=len(table))
        return exp.Subquery(this=query)

    def row_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        """There is no hash function, so this scrambles a weighted sum."""
        term = "COALESCE(:whole, 1) % :p * :weight % :p + :p"
        terms = [
            sql(term, whole=sql(WHOLE, x=value, p=PRIME), weight=pow(48271, place, PRIME), p=PRIME)
            for place, value in enumerate(values, 2)
        ]
        mixed = "(SELECT :mixed FROM (SELECT :total AS total))"
        return sql(mixed, mixed=scramble(exp.column("total")), total=balanced_chain(exp.Add, terms))


def _stored_kind(type: pa.DataType) -> Kind:
    if pa.types.is_floating(type):
        return Kind.FLOAT
    return Kind.INTEGER if pa.types.is_integer(type) or pa.types.is_boolean(type) else Kind.TEXT
