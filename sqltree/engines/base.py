"""What sqltree needs from a database. The defaults are portable SQL; an engine overrides where it differs."""

from __future__ import annotations

import logging
import math
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Floats
from sqltree.engines.dialects import Dialect
from sqltree.engines.syntax import Relation, name, select, sql
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind, Value

log = logging.getLogger("sqltree.sql")

PRIME = 2**31 - 1


class Field(NamedTuple):
    """A column of a query's result, with the engine's own name for its type.

    `doubt` is set for text that seems meant as numbers or dates, and says what is wrong and what to do.
    """

    name: str
    kind: Kind
    type: str
    doubt: str | None = None


class Files(NamedTuple):
    """Files as a table. `doubts` are those of its fields, by name; None where the format has types of its own."""

    table: exp.Expr
    doubts: Mapping[str, str] | None = None


class Lookup(NamedTuple):
    """An integer expression, and the joins that it reads from. The joins keep every row, once."""

    code: exp.Expr
    joins: tuple[exp.Join, ...] = ()


class Extent(NamedTuple):
    """What is known of all the values of a column: numbers that none lies outside, and whether any is NULL."""

    low: float = -math.inf
    high: float = math.inf
    has_nulls: bool = True


UNKNOWN_EXTENT = Extent()


class Engine(ABC):
    """One call's use of a connection. Leaving `session()` puts the database back as it was found."""

    dialect: Dialect
    errors: tuple[type[Exception], ...]
    """What the driver raises."""
    max_joins = 32
    """The most lookups that one query should hold."""
    row_id: str | None = None
    """A stored table's hidden row number, on an engine that is slow to carry many columns through joins."""
    columnar = False
    """Whether reading one of many narrow columns costs less than reading one of a few wide ones."""
    max_chain = 3
    """The most routing steps worth repeating in each query before their result is stored."""
    max_depth_without_scratch = 30
    counts_apart = True
    """Whether on many rows a GROUP BY for each feature beats one for all, whose groups outgrow the cache."""
    inlines_ctes = False
    """Whether the planner pastes a CTE's expressions into each use, so that a chain of them grows exponentially."""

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

    def expect(self, rows: int) -> None:  # noqa: B027  Most engines have nothing to do.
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
            return rows.pinned() if self.inlines_ctes and rows.steps else rows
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

    # Building blocks of the training queries

    def constants(self, table: pa.Table) -> exp.Expr:
        """A small table of ours, with at least one row and no NULL, as something to join."""
        # The rows are written out here, since a tree with a node for each value is slow to copy and to print.
        cells = zip(*map(self._written, table.columns), strict=True)
        rows = [f"({', '.join(row)})" for row in cells]
        each = max(1, 80 // len(rows[-1]), len(rows) // 100)
        lines = [exp.Var(this=", ".join(rows[start : start + each])) for start in range(0, len(rows), each)]
        names = [exp.to_identifier(text) for text in table.column_names]
        return exp.Values(expressions=lines, alias=exp.TableAlias(this=exp.to_identifier("constants"), columns=names))

    def _array(self, values: pa.Array) -> exp.Expr:
        return exp.Array(expressions=[exp.Var(this=", ".join(self._written(values)))])

    def _written(self, values: pa.Array) -> list[str]:
        """The literal of each value."""
        if pa.types.is_integer(values.type):
            return [*map(str, values.to_pylist())]
        distinct = values.unique().to_pylist()
        literals = {value: self.dialect.render(self.dialect.literal(value)) for value in distinct}
        return [literals[value] for value in values.to_pylist()]

    def position(self, value: exp.Expr, values: pa.Array, label: str) -> Lookup:
        """The place of a value among `values`, from 1; 0 for NULL or any other. `label` is free to name a join."""
        known = self.constants(pa.table({"known": values, "code": np.arange(1, len(values) + 1)}))
        found = sql(":value = :known", value=value, known=exp.column("known", label))
        return Lookup(sql("COALESCE(:code, 0)", code=exp.column("code", label)), (join(known, label, found, "LEFT"),))

    def bucket(self, value: exp.Expr, edges: pa.Array, label: str, extent: Extent = UNKNOWN_EXTENT) -> Lookup:
        """One more than the number of ascending `edges` below a value; 0 for NULL."""

        def search(edges: list[Value], first: int) -> exp.Expr:
            if not edges:
                return exp.Literal.number(first)
            middle = len(edges) // 2
            below, above = search(edges[:middle], first), search(edges[middle + 1 :], first + middle + 1)
            test = exp.LTE(this=value.copy(), expression=self.dialect.literal(edges[middle]))
            return exp.Case(ifs=[exp.If(this=test, true=below)], default=above)

        return Lookup(sql("CASE WHEN :x IS NULL THEN 0 ELSE :code END", x=value, code=search(edges.to_pylist(), 1)))

    def thin_edges(self, edges: pa.Array, shares: Floats) -> pa.Array:
        """The edges of bins, less any that would slow `bucket` for next to no rows. `shares` of them lie below each."""
        return edges

    def bounded(self, key: exp.Expr, size: int) -> exp.Expr:
        """A grouping key that lies in `range(size)`, for an engine that can make use of knowing so."""
        return key

    def flushed(self, number: exp.Expr) -> exp.Expr:
        """A double to raise to a power of up to 4. Where underflow is an error, a tiny one becomes 0 first."""
        return number

    @abstractmethod
    def row_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        """A number in `range(PRIME)` that looks random but depends only on these numbers, dates or times."""


def is_parquet(path: str) -> bool:
    return path.lower().endswith((".parquet", ".pq"))


def scramble(number: exp.Expr) -> exp.Expr:
    """A whole number that is not negative, mixed into `range(PRIME)` by arithmetic on which all engines agree."""
    number = exp.cast(number, "BIGINT")
    for multiplier, increment in ((950706376, 12345), (742938285, 54321)):
        number = sql("(:x % :p * :a + :c) % :p", x=number, a=multiplier, c=increment, p=PRIME)
        number = sql(":x * :x % :p", x=number, p=PRIME)
    return number


def join(source: exp.Expr, label: str, on: exp.Expr, side: str | None = None) -> exp.Join:
    """`JOIN source AS label ON on`."""
    joined = select("SELECT 1 FROM :source AS joined", source=source).args["from_"].this
    joined.args["alias"].set("this", exp.to_identifier(label))
    return exp.Join(this=joined, on=on, side=side)


def arrow_column(values: Sequence[object], type: pa.DataType | None = None) -> pa.Array:
    """A driver's values as one array. Values that no Arrow type holds together, such as JSON, come as text."""
    try:
        return pa.array(values, type)
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array([None if value is None else str(value) for value in values], pa.string())


def renaming(table: exp.Table, to: exp.Table) -> exp.Expr:
    """`ALTER TABLE table RENAME TO to`."""
    return exp.Alter(this=table.copy(), kind="TABLE", actions=[exp.AlterRename(this=to.copy())])
