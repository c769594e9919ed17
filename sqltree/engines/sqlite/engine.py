"""The SQLite engine."""

import re
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.dialects import dialect_named
from sqltree.engines.base import Engine, Field, arrow_column
from sqltree.engines.interrupts import InterruptListener
from sqltree.engines.primitives import PRIME, scramble
from sqltree.engines.sqlite import type_inference
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import alias, balanced_chain, call, name, select, sql, union_all

CANCEL_CHECK_FUNCTION = "sqltree_go_on"
"""The SQL function that lets Ctrl-C stop a write inside the user's transaction. See `_with_cancel_check`."""

COLUMN_NAME_PRAGMAS = {"short_column_names": 1, "full_column_names": 0}
"""SQLite's defaults, under which a result's column is named `x` and not `source.x`. They are set during a call."""

MAX_VALUES_ROWS = 10_000
"""The most rows in one VALUES list. The planner's estimate of a list's size overflows at 32,768 rows."""

MIN_VALUES_ROWS = 80
"""The planner takes a list of n rows to have 2 ** (n / 10), and so builds no index on a shorter one."""

HASH_MULTIPLIER = 48271
"""The multiplier of the MINSTD generator, whose modulus is `PRIME`. Its powers give each column its own weight."""

# Maps a value to an integer for hashing. A number of moderate size is scaled up. A date or time, which is text, uses
# its milliseconds and its last three digits. Any other number uses its digits, as scaling would overflow or give 0.
VALUE_AS_INTEGER = """
    CASE
        WHEN ABS(:x + 0.0) BETWEEN 1e-3 AND 1e9 AND TYPEOF(:x) <> 'text' THEN CAST(:x * 1e9 AS INT) % :p
        WHEN TYPEOF(:x) = 'text' THEN CAST(JULIANDAY(:x) * 864e5 + 0.5 AS INT) % :p * 1000 + CAST(SUBSTR(:x, -3) AS INT)
        ELSE CAST(REPLACE(:x, '.', '') AS INT) % :p * 1000 + CAST(SUBSTR(:x, -3) AS INT)
    END
"""


@contextmanager
def connect(data: object, con: object, scratch: bool, writes: bool) -> Iterator[SQLiteEngine]:
    """Yield the engine for a sqlite3 connection or a database file."""
    if isinstance(con, sqlite3.Connection):
        yield SQLiteEngine(con, scratch)
    elif isinstance(con, sqlite3.Cursor):
        raise SQLTreeError("con must be a sqlite3 Connection, not its Cursor.")
    else:
        uri = f"{Path(str(con)).expanduser().resolve().as_uri()}?mode={'rw' if writes else 'ro'}"
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            yield SQLiteEngine(connection, scratch)


class SQLiteEngine(Engine):
    dialect = dialect_named("sqlite")
    errors = (sqlite3.Error,)
    inlines_ctes = True

    def __init__(self, con: sqlite3.Connection, scratch: bool) -> None:
        super().__init__(scratch)
        self.con = con
        self._interrupts = InterruptListener()
        self._in_user_transaction = False
        self._cancel_requested = threading.Event()

    # The driver

    @contextmanager
    def _running(self, statement: exp.Expr) -> Iterator[str]:
        # In SQLite, CROSS JOIN ... ON fixes the join order, which keeps the data in the outer loop. Otherwise the
        # planner often scans all the data once for each row of a small lookup table.
        for join in statement.find_all(exp.Join):
            if join.args.get("on") and not join.side:
                join.set("kind", "CROSS")
        with super()._running(statement) as text:
            yield text

    def _execute(self, text: str) -> None:
        def cancel() -> None:
            self._cancel_requested.set()
            if not self._in_user_transaction:
                self.con.interrupt()

        self._cancel_requested.clear()
        with self._interrupts.on_interrupt(cancel):
            try:
                self.con.execute(text)
            except sqlite3.OperationalError as error:
                # The driver swallows a KeyboardInterrupt in a Python function, maybe before the listener has seen it.
                if self._cancel_requested.wait(1 if "user-defined function" in str(error) else 0):
                    raise KeyboardInterrupt from None
                raise

    def _with_cancel_check(self, query: exp.Query) -> exp.Query:
        """Inside the user's transaction, wrap the query of a write so that Ctrl-C can stop it safely.

            SELECT * FROM (SELECT x FROM t LIMIT -1) WHERE SQLTREE_GO_ON()

        Interrupting a write rolls back the whole transaction. A function that fails undoes only its own statement.
        """
        if not self._in_user_transaction:
            return query
        self.con.create_function(CANCEL_CHECK_FUNCTION, 0, self._check_cancelled)
        # LIMIT -1 stops SQLite from flattening the subquery, so the function is called once for each output row.
        rows = query.limit(-1, copy=False)
        return select("SELECT * FROM :rows WHERE :check", rows=rows, check=call(CANCEL_CHECK_FUNCTION))

    def _check_cancelled(self) -> int:
        """Return 1, or fail after Ctrl-C. The driver turns the exception into an `OperationalError`."""
        if self._cancel_requested.is_set():
            raise InterruptedError
        return 1

    def _fetch(self, text: str) -> pa.Table:
        with closing(self.con.cursor()) as cursor, self._interrupts.on_interrupt(self.con.interrupt):
            cursor.row_factory = None
            rows = cursor.execute(text).fetchall()
            names = [column[0] for column in cursor.description]
        columns = list(zip(*rows, strict=True)) or [()] * len(names)
        return pa.table([arrow_column(values) for values in columns], names=names)

    def _describe(self, text: str) -> list[Field]:
        """Return the column names only, since the driver reports no types."""
        return [Field(column, Kind.OTHER, "") for column in self._fetch(text).column_names]

    def describe(self, query: exp.Query) -> list[Field]:
        """Infer the kinds by scanning the rows, since a SQLite column can hold values of any type."""
        names = [field.name for field in super().describe(query.copy())]
        return type_inference.infer_fields(self, query, names)

    def convert_values(self, values: pa.Array, kind: Kind) -> pa.Array:
        return type_inference.convert_values(values, kind)

    # The state of the connection

    @contextmanager
    def session(self) -> Iterator[None]:
        with self._translate_errors():
            self._in_user_transaction = self.con.in_transaction
        with ExitStack() as cleanup:
            cleanup.callback(setattr, self.con, "text_factory", self.con.text_factory)
            self.con.text_factory = str
            for pragma, wanted in COLUMN_NAME_PRAGMAS.items():
                if (current := self._read_pragma(pragma)) != wanted:
                    cleanup.callback(self._set_pragma, pragma, current)
                    self._set_pragma(pragma, wanted)
            self.scratch = self.scratch and self._can_use_scratch_tables()
            with super().session(), self._interrupts.listening():
                yield

    def _read_pragma(self, pragma: str) -> int:
        return int(self.fetch(select("SELECT * FROM :pragma", pragma=exp.table_(f"pragma_{pragma}")))[0][0].as_py())

    def _set_pragma(self, pragma: str, value: int) -> None:
        self.execute(exp.Command(this="PRAGMA", expression=f"{pragma} = {value}"))

    def _can_use_scratch_tables(self) -> bool:
        """A query-only connection cannot create a table, and one with a partly read result cannot drop one."""
        with suppress(SQLTreeError):  # Not every build has sqlite_stmt.
            if self.fetch(select("SELECT 1 FROM sqlite_stmt WHERE busy")).num_rows > 1:  # This query counts as one.
                return False
        return not self.fetch(select("SELECT 1 FROM pragma_query_only WHERE query_only")).num_rows

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Open a savepoint. Outside a transaction, it acts as a transaction of its own."""
        savepoint = self.unique_name()
        try:
            self.execute(exp.Command(this="SAVEPOINT", expression=savepoint))
            yield
            self.execute(exp.Command(this="RELEASE", expression=savepoint))
        except BaseException:
            with suppress(SQLTreeError):  # An interrupt or a full disk may have ended the transaction already.
                if self._in_user_transaction:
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
        return bool(type_inference.table_column_types(self, table))

    def _write_table(self, table: exp.Table, query: exp.Query, replace: bool) -> None:
        """To replace a table, copy the rows to a scratch table, drop the old table, and copy them back."""
        with self.snapshot():
            if replace:  # Renaming a new table into place would fail if a view reads the old one.
                self._check_drop_changes_no_other_table(table)
                staged = self.unique_name()
                self._scratch_tables.add(staged)
                self._create_scratch_table(staged, query)
                self.execute(sql("DROP TABLE :table", table=table.copy()))
                query = select("SELECT * FROM :staged", staged=exp.Table(this=name(staged)))
            super()._write_table(table, self._with_cancel_check(query), replace=False)

    def _attachments(self, table: exp.Table) -> list[str]:
        """Constraints and defaults are found in the text of the table's definition, with its quoted names removed."""
        catalog = exp.Table(this=name("sqlite_master"), db=name(table.db or "main"))
        template = "SELECT type, sql FROM :catalog WHERE LOWER(tbl_name) = LOWER(:name) AND sql IS NOT NULL"
        found = self.fetch(select(template, catalog=catalog, name=exp.Literal.string(table.name))).to_pydict()
        texts = dict(zip(found["type"], found["sql"], strict=True))
        if "view" in texts:
            return []
        definition = re.sub(r'"[^"]*"', "", texts.get("table", ""))
        is_constrained = re.search(r"(?i)\b(PRIMARY|UNIQUE|CHECK|REFERENCES|NULL|DEFAULT)\b", definition)
        attached = {"indexes": "index" in texts, "triggers": "trigger" in texts, "constraints": is_constrained}
        return [what for what, is_there in attached.items() if is_there]

    def _column_signature(self, field: Field) -> object:
        return None  # Any column takes any value, but may convert it. `_insert_staged` checks for that.

    def _replace_rows(self, table: exp.Table, query: exp.Query, columns: Sequence[str]) -> None:
        self._check_drop_changes_no_other_table(table)
        super()._replace_rows(table, query, columns)

    def _insert_staged(self, table: exp.Table, staged: exp.Table, columns: Sequence[str]) -> None:
        insert = self._insert_statement(table, staged, columns)
        rows = insert.expression.copy()
        insert.set("expression", self._with_cancel_check(insert.expression))
        self.execute(insert)
        changed = select(
            "SELECT * FROM (SELECT * FROM :new EXCEPT SELECT * FROM :table) LIMIT 1", new=rows, table=table
        )
        if self.fetch(changed).num_rows:
            raise self.would_lose(table, self._attachments(table))

    def _check_drop_changes_no_other_table(self, table: exp.Table) -> None:
        """Foreign keys may pass the deletion of the rows on to other tables, also in a DROP TABLE."""
        template = """
            SELECT child.name AS name FROM :catalog AS child
            JOIN PRAGMA_FOREIGN_KEY_LIST(child.name, :schema) AS link ON LOWER(link."table") = LOWER(:name)
            WHERE link.on_delete NOT IN ('NO ACTION', 'RESTRICT') AND LOWER(child.name) <> LOWER(:name)
                AND (SELECT foreign_keys FROM pragma_foreign_keys) = 1
        """
        literal, schema = self.dialect.literal, table.db or "main"
        catalog = exp.Table(this=name("sqlite_master"), db=name(schema))
        query = select(template, catalog=catalog, schema=literal(schema), name=literal(table.name))
        for child in self.fetch(query)["name"].to_pylist():
            raise SQLTreeError(
                f'Replacing "{table.name}" would delete or change rows of "{child}", which refers to it.'
            )

    def _create_scratch_table(self, table: str, query: exp.Query) -> None:
        super()._create_scratch_table(table, self._with_cancel_check(query))

    # Building blocks of the training queries

    def constant_table(self, table: pa.Table) -> exp.Expr:
        """Write a constant table in a form that the planner will index for a join:

            (SELECT CAST(column1 AS TEXT) AS k, CAST(column2 AS INTEGER) AS code
            FROM (VALUES ('a', 1), ('b', 2)) LIMIT 2)

        The planner builds an index only for typed columns, hence the casts. It also needs a realistic row count. The
        LIMIT gives it that of a long list. A short list is padded, and its LIMIT is a sum, which the planner ignores.
        """
        limit: exp.Expr = exp.Literal.number(len(table))
        if 2 < len(table) < MIN_VALUES_ROWS:
            limit, table = limit + 0, table.take(np.arange(MIN_VALUES_ROWS) % len(table))
        parts = []
        for start in range(0, len(table), MAX_VALUES_ROWS):
            values = super().constant_table(table.slice(start, MAX_VALUES_ROWS))
            values.set("alias", None)
            parts.append(select("SELECT * FROM :rows", rows=exp.Subquery(this=values)))
        columns = [
            alias(self.dialect.cast(exp.column(f"column{position}"), _storage_kind(field.type)), field.name)
            for position, field in enumerate(table.schema, 1)
        ]
        rows = union_all(parts) if len(parts) > 1 else exp.Subquery(this=values)
        query = select("SELECT :columns FROM :rows", columns=columns, rows=rows).limit(limit, copy=False)
        return exp.Subquery(this=query)

    def row_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        """Hash a weighted sum of the values by arithmetic, since SQLite has no hash function.

            (SELECT <scramble(total)> FROM (SELECT <term 1> + <term 2> + ... AS total))

        The subquery computes the sum once, although `scramble` repeats its argument.
        """
        term = "COALESCE(:integer, 1) % :p * :weight % :p + :p"  # Adding :p makes a negative remainder positive.
        terms = []
        for exponent, value in enumerate(values, 2):
            integer = sql(VALUE_AS_INTEGER, x=value, p=PRIME)
            terms.append(sql(term, integer=integer, weight=pow(HASH_MULTIPLIER, exponent, PRIME), p=PRIME))
        query = "(SELECT :hash FROM (SELECT :total AS total))"
        return sql(query, hash=scramble(exp.column("total")), total=balanced_chain(exp.Add, terms))


def _storage_kind(type: pa.DataType) -> Kind:
    """Return the kind that SQLite stores an Arrow type as: float, integer or text."""
    if pa.types.is_floating(type):
        return Kind.FLOAT
    return Kind.INTEGER if pa.types.is_integer(type) or pa.types.is_boolean(type) else Kind.TEXT
