"""Spark SQL. A scratch table is a temporary view of a local checkpoint, so its rows stay on the executors."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

import pyarrow as pa
from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from sqlglot import exp

from sqltree.dialects import dialect_named
from sqltree.dialects.base import call
from sqltree.engines.base import Engine, Field, Files, is_parquet, log, renaming
from sqltree.engines.changes import unchanged
from sqltree.engines.primitives import PRIME, UNKNOWN_RANGE, Lookup, ValueRange
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import name, select, sql

KINDS = {
    "boolean": Kind.BOOLEAN,
    **dict.fromkeys(["tinyint", "smallint", "int", "bigint", "void"], Kind.INTEGER),
    **dict.fromkeys(["float", "double"], Kind.FLOAT),
    "decimal": Kind.DECIMAL,
    "date": Kind.DATE,
    "time": Kind.TIME,
    "timestamp_ntz": Kind.TIMESTAMP,
    "timestamp": Kind.TIMESTAMPTZ,
    **dict.fromkeys(["string", "varchar", "char"], Kind.TEXT),
}
SETTINGS = {
    "spark.sql.constraintPropagation.enabled": False,  # Its cost explodes over a chain of joins.
    "spark.sql.codegen.hugeMethodLimit": 8000,  # The JVM leaves a longer method uncompiled, which is far slower.
    "spark.sql.codegen.aggregate.fastHashMap.capacityBit": 18,  # Room for the groups of a level.
}
SUBSTITUTE = "spark.sql.variable.substitute"
MAX_INLINE_ROWS = 200
MAX_SCANNED_VALUES = 64
"""Up to this many, searching an array costs less than broadcasting a table."""


@contextmanager
def connect(data: object, con: object, scratch: bool, writes: bool) -> Iterator["Spark"]:
    session = data.sparkSession if con is None and isinstance(data, DataFrame) else con
    if not isinstance(session, SparkSession):
        raise SQLTreeError("Spark needs a SparkSession as con, or its DataFrame as data. Spark Connect cannot be used.")
    yield Spark(session, scratch)


class Spark(Engine):
    dialect = dialect_named("spark")
    errors = (PySparkException, Py4JError)
    counts_apart = False
    max_depth_without_scratch = 16  # Beyond it, the time for a level doubles every level or two.

    def __init__(self, spark: SparkSession, scratch: bool) -> None:
        super().__init__(scratch)
        self.spark = spark
        self._checkpoints: dict[str, DataFrame] = {}
        self._undo = ExitStack()

    # The driver

    @contextmanager
    def _running(self, statement: exp.Expr) -> Iterator[str]:
        for step in statement.ctes if isinstance(statement, exp.Query) else ():
            step.set("materialized", None)  # Spark has no such word.
        with super()._running(statement) as text:
            yield text

    def _frame(self, text: str) -> DataFrame:
        """Spark takes ${x} for a variable even in a quoted name, where there is no way to escape it."""
        with ExitStack() as stack:
            if any("${" in quoted for quoted in re.findall(r"`[^`]*`", text)):
                stack.callback(self.spark.conf.set, SUBSTITUTE, self.spark.conf.get(SUBSTITUTE) or "true")
                self.spark.conf.set(SUBSTITUTE, False)
            return self.spark.sql(text)

    def _execute(self, text: str) -> None:
        self._frame(text)

    def _fetch(self, text: str) -> pa.Table:
        return self._frame(text).toArrow()

    def _describe(self, text: str) -> list[Field]:
        types = self._frame(text).dtypes
        return [Field(column, KINDS.get(re.split(r"\W", type)[0], Kind.OTHER), type) for column, type in types]

    def _explain(self, error: Exception) -> str:
        """The first line: a plan or a Java stack trace follows it."""
        reason = str(getattr(error, "java_exception", error)).strip().partition("\n")[0]
        return f"Spark refused a statement: {reason}"

    # The state of the session

    @contextmanager
    def session(self) -> Iterator[None]:
        with self._translating(), self._undo, super().session(), self._cancellable():
            for key, value in SETTINGS.items():
                if self.spark.conf.get(key, None) is None:  # What the user or another fit has set is theirs.
                    self._undo.callback(self.spark.conf.unset, key)
                    self.spark.conf.set(key, value)
            yield

    @contextmanager
    def _cancellable(self) -> Iterator[None]:
        """Ctrl-C only ends the wait for a job, so the jobs get a tag to cancel them by."""
        context, tag = self.spark.sparkContext, self.new_name()
        context.addJobTag(tag)
        try:
            yield
        except KeyboardInterrupt:
            context.cancelJobsWithTag(tag)
            raise
        finally:
            context.removeJobTag(tag)

    def snapshot(self) -> AbstractContextManager[None]:
        return nullcontext()  # There are no transactions: see `watch`.

    @contextmanager
    def watch(self, rows: exp.Expr) -> Iterator[None]:
        fields = self.describe(select("SELECT * FROM :rows AS watched", rows=rows.copy()))
        values = [exp.Column(this=name(field.name)) for field in fields if field.kind is not Kind.OTHER]
        total = select("SELECT COUNT(*), SUM(HASH(:values)) FROM :rows AS watched", values=values, rows=rows.copy())
        with unchanged(lambda: self.fetch(total.copy()), "Fit on a copy of it, or on one version of the table."):
            yield

    # The user's tables, frames and files

    def register(self, frame: object) -> exp.Table:
        with self._translating():
            if isinstance(frame, pa.Table):
                frame = self.spark.createDataFrame(frame)
            if not isinstance(frame, DataFrame):
                return super().register(frame)
            self._undo.callback(self.spark.catalog.dropTempView, view := self.new_name())
            frame.createTempView(view)
        return exp.Table(this=name(view))

    def read_files(self, path: str, kinds: Mapping[str, Kind]) -> Files:
        if not is_parquet(path):
            raise SQLTreeError(f"Read {path} with spark.read and pass the DataFrame, or omit con.")
        with self._translating():
            return Files(self.register(self.spark.read.parquet(path)))

    def exists(self, table: exp.Table) -> bool:
        with self._translating():
            return self.spark.catalog.tableExists(self.dialect.render(table.copy()))

    def is_table(self, table: exp.Table) -> bool:
        """Also a view of nothing but files or a cached DataFrame, whose plan is then a single scan."""
        with self._running(select("SELECT * FROM :table", table=table.copy())) as text:
            return bool(self._frame(text)._jdf.queryExecution().optimizedPlan().children().isEmpty())

    def _write(self, table: exp.Table, query: exp.Query, replace: bool) -> None:
        """The built-in catalog cannot replace a table, so a finished one is renamed into its place."""
        written = self.dialect.render(table.copy())
        if replace and self.spark.catalog.getTable(written).tableType in ("VIEW", "TEMPORARY"):
            raise SQLTreeError(f"{written} is a view, and only a table can be replaced.")
        new, old = table.copy(), table.copy()
        with ExitStack() as cleanup:
            for spare in (new, old):
                spare.set("this", name(self.new_name()))
            cleanup.callback(self.execute, sql("DROP TABLE IF EXISTS :table", table=new.copy()))
            super()._write(new.copy(), query, replace=False)
            if replace:
                self.execute(renaming(table, old))
            try:
                self.execute(renaming(new, table))
            except BaseException:
                if replace:
                    self.execute(renaming(old, table))
                raise
            self.execute(sql("DROP TABLE IF EXISTS :table", table=old))

    # Scratch space

    def _create(self, table: str, query: exp.Query) -> None:
        text = self.dialect.render(query)
        log.debug("CREATE TEMPORARY VIEW %s AS %s", table, text)  # SQL has no word for the checkpoint.
        with self._translating():
            self._checkpoints[table] = rows = self._frame(text).localCheckpoint(eager=False)
            rows.createTempView(table)
            rows.count()

    def _drop(self, table: str) -> None:
        self.spark.catalog.dropTempView(table)
        self._stored.discard(table)
        # No public call frees a checkpoint, short of waiting for the JVM's garbage collector.
        if (rows := self._checkpoints.pop(table, None)) is not None:
            rows._jdf.queryExecution().logical().rdd().unpersist(False)

    # Building blocks of the training queries

    def constant_table(self, table: pa.Table) -> exp.Expr:
        return super().constant_table(table) if len(table) <= MAX_INLINE_ROWS else self.register(table)

    def category_code(self, value: exp.Expr, values: pa.Array, label: str) -> Lookup:
        if len(values) > MAX_SCANNED_VALUES or pa.types.is_decimal(values.type):
            return super().category_code(value, values, label)
        return Lookup(sql("COALESCE(:place, 0)", place=call("ARRAY_POSITION", self._array(values), value)))

    def bin_code(self, value: exp.Expr, edges: pa.Array, label: str, value_range: ValueRange = UNKNOWN_RANGE) -> Lookup:
        """A binary search as a loop: nested CASEs would outgrow the 64 KB of a Java method."""
        steps = pa.array([2**bit for bit in reversed(range(len(edges).bit_length()))])
        search = "AGGREGATE(:steps, 0, (n, step) -> IF(GET(:edges, n + step - 1) < :x, n + step, n)) + 1"
        code = sql(search, steps=self._array(steps), edges=self._array(edges), x=value)
        return Lookup(sql("CASE WHEN :x IS NULL THEN 0 ELSE :code END", x=value, code=code))

    def row_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        return sql("PMOD(XXHASH64(:values), :p)", values=values, p=PRIME)
