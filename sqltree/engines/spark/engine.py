"""Spark SQL. A scratch table is a temporary view of a local checkpoint, so its rows stay on the executors."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, Row, SparkSession
from sqlglot import exp

from sqltree.engines.base import Field, log, rename_statement
from sqltree.engines.change_detection import compare_checksums
from sqltree.engines.files import Expected, File, FileTable, is_parquet
from sqltree.engines.spark.primitives import SparkPrimitives
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import name, select, sql

KIND_BY_TYPE = {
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
"""The kind of each type name. `void` is the type of a bare NULL."""
SETTINGS = {
    "spark.sql.constraintPropagation.enabled": False,  # Its planning time explodes over a chain of joins.
    "spark.sql.codegen.hugeMethodLimit": 8000,  # The JVM leaves a longer method uncompiled, which is far slower.
    "spark.sql.codegen.aggregate.fastHashMap.capacityBit": 18,  # Room for the histogram bins of a tree level.
}
VARIABLE_SUBSTITUTION = "spark.sql.variable.substitute"
"""The setting that makes Spark expand `${name}` in SQL text."""
REGEX_COLUMN_NAMES = "spark.sql.parser.quotedRegexColumnNames"
"""The setting that makes Spark read a quoted name as a regular expression."""
GROUP_BY_ORDINAL = "spark.sql.groupByOrdinal"
"""The setting without which the 1 in `GROUP BY 1` is a constant."""
PARSER_DEFAULTS = {VARIABLE_SUBSTITUTION: True, REGEX_COLUMN_NAMES: False, GROUP_BY_ORDINAL: True}
OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"
"""The setting under which INSERT OVERWRITE may keep the old rows of other partitions."""


@contextmanager
def connect(data: object, con: object, scratch: bool, writes: bool) -> Iterator[SparkEngine]:
    """Yield the engine for a SparkSession or, without `con`, for the session of the DataFrame `data`."""
    session: Any = data.sparkSession if con is None and isinstance(data, DataFrame) else con
    if not any(base.__name__ == "SparkSession" for base in type(session).__mro__):  # Spark Connect has its own class.
        raise SQLTreeError("Spark needs a SparkSession as con, or its DataFrame as data.")
    yield SparkEngine(session, scratch)


class SparkEngine(SparkPrimitives):
    errors = (PySparkException, Py4JError)

    def __init__(self, spark: SparkSession, scratch: bool) -> None:
        super().__init__(scratch)
        self.spark = spark
        self._checkpoints: dict[str, DataFrame] = {}
        self._cleanup = ExitStack()
        self._settings_on: set[str] = set()

    # The driver

    @contextmanager
    def _running(self, statement: exp.Expr) -> Iterator[str]:
        if isinstance(statement, exp.Query):
            for cte in statement.ctes:
                cte.set("materialized", None)  # Spark has no MATERIALIZED keyword.
        with super()._running(self._without_ordinals(statement)) as text:
            yield text

    def _without_ordinals(self, statement: exp.Expr) -> exp.Expr:
        """If the session does not take `GROUP BY 1` for a position, repeat the column's expression, in place."""
        if GROUP_BY_ORDINAL not in self._settings_on:
            for query in list(statement.find_all(exp.Select)):
                for key in query.args["group"].expressions if query.args.get("group") else []:
                    if key.is_int:
                        key.replace(query.expressions[int(key.name) - 1].unalias().copy())
        return statement

    @contextmanager
    def _dataframe(self, text: str) -> Iterator[DataFrame]:
        """Pass SQL to Spark, which runs a command at once but only plans a query.

        Two settings change the meaning of a quoted name, and it cannot be escaped from either: one expands `${x}` in
        it, and one makes it a regular expression. They are turned off until the block ends, since Spark Connect
        parses the text anew for each action.
        """
        has_variable = any("${" in quoted for quoted in re.findall(r"`[^`]*`", text))
        unwanted = self._settings_on & {REGEX_COLUMN_NAMES, *[VARIABLE_SUBSTITUTION] * has_variable}
        with self._with_settings(dict.fromkeys(unwanted, "false")):
            yield self.spark.sql(text)

    @contextmanager
    def _with_settings(self, settings: Mapping[str, str]) -> Iterator[None]:
        with ExitStack() as stack:
            for key, value in settings.items():
                if (previous := str(self.spark.conf.get(key))) != value:
                    stack.callback(self.spark.conf.set, key, previous)
                    self.spark.conf.set(key, value)
            yield

    def _execute(self, text: str) -> None:
        with self._dataframe(text):
            pass

    def _fetch(self, text: str) -> pa.Table:
        with self._dataframe(text) as frame:
            return frame.toArrow()

    def _describe(self, text: str) -> list[Field]:
        with self._dataframe(text) as frame:
            types = frame.dtypes
        return [Field(column, KIND_BY_TYPE.get(re.split(r"\W", type)[0], Kind.OTHER), type) for column, type in types]

    def _run_command(self, command: str, subject: str) -> list[Row]:
        with self._running(exp.Command(this=command, expression=subject)) as text, self._dataframe(text) as frame:
            return frame.collect()

    def _error_message(self, error: Exception) -> str:
        """Keep only the first line, since the rest is a query plan or a Java stack trace."""
        reason = str(getattr(error, "java_exception", error)).strip().partition("\n")[0]
        return f"Spark refused a statement: {reason}"

    # The state of the session

    @contextmanager
    def session(self) -> Iterator[None]:
        with self._translate_errors(), self._cleanup, super().session(), self._cancellable():
            for key, value in SETTINGS.items():
                with suppress(PySparkException):  # A managed service may forbid the setting, which is only for speed.
                    if self.spark.conf.get(key, None) is None:  # Keep a value that the user or another fit has set.
                        self.spark.conf.set(key, value)
                        self._cleanup.callback(self.spark.conf.unset, key)
            self._settings_on = set(filter(self._is_on, PARSER_DEFAULTS))
            self.scratch = self.scratch and self._can_checkpoint()
            yield

    def _is_on(self, setting: str) -> bool:
        try:
            return str(self.spark.conf.get(setting)).lower() == "true"
        except PySparkException:  # A managed service may hide the setting, and then users cannot have changed it.
            return PARSER_DEFAULTS[setting]

    def _can_checkpoint(self) -> bool:
        """Some services behind Spark Connect, such as serverless ones, do not keep rows on their executors."""
        try:
            if not isinstance(self.spark, SparkSession):
                self.spark.range(1).localCheckpoint(eager=False)
        except PySparkException:
            return False
        return True

    @contextmanager
    def _cancellable(self) -> Iterator[None]:
        """Tag the session's jobs and cancel them on Ctrl-C, which would otherwise leave them running."""
        spark: Any = self.spark
        add, cancel, remove = spark.addTag, spark.interruptTag, spark.removeTag
        if isinstance(spark, SparkSession):  # In classic Spark, interruptTag leaves the job running.
            context = spark.sparkContext
            add, cancel, remove = context.addJobTag, context.cancelJobsWithTag, context.removeJobTag
        add(tag := self.unique_name())
        try:
            yield
        except KeyboardInterrupt:
            cancel(tag)
            raise
        finally:
            remove(tag)

    def snapshot(self) -> AbstractContextManager[None]:
        return nullcontext()  # There are no transactions: see `detect_changes`.

    def detect_changes(self, rows: exp.Expr) -> AbstractContextManager[None]:
        return compare_checksums(self, rows)

    # The user's tables, frames and files

    def register(self, frame: object) -> exp.Table:
        with self._translate_errors():
            if isinstance(frame, pa.Table):
                frame = self.spark.createDataFrame(frame)
            if not isinstance(frame, DataFrame):
                return super().register(frame)
            view = self.unique_name()
            self._cleanup.callback(self.spark.catalog.dropTempView, view)
            frame.createTempView(view)
        return exp.Table(this=name(view))

    def read_files(self, file: File, expected: Mapping[str, Expected]) -> FileTable:
        if not is_parquet(path := str(file)):
            raise SQLTreeError(f"Read {path} with spark.read and pass the DataFrame, or omit con.")
        if Path(path).is_file():
            path = re.sub(r"[][{}*?\\]", r"\\\g<0>", path)  # Spark takes every path for a glob.
        with self._translate_errors():
            return FileTable(self.register(self.spark.read.parquet(path)))

    def exists(self, table: exp.Table) -> bool:
        with self._translate_errors():
            return self.spark.catalog.tableExists(self.dialect.render(table.copy()))

    def is_table(self, table: exp.Table) -> bool:
        """Return whether the optimized plan is a single scan, as it is for a table, files or a cached DataFrame."""
        query = self.dialect.render(select("SELECT * FROM :table", table=table.copy()))
        plans = self._run_command("EXPLAIN EXTENDED", query)[0][0]
        return bool(re.search(r"== Optimized Logical Plan ==\n(\w*Relation|LogicalRDD|Range)", plans))

    def _attachments(self, table: exp.Table) -> list[str]:
        table_name = self.dialect.render(table.copy())
        if self.spark.catalog.getTable(table_name).tableType in ("VIEW", "TEMPORARY"):
            raise SQLTreeError(f"{table_name} is a view, and only a table can be replaced.")
        details = {row[0]: row[1] for row in self._run_command("DESCRIBE TABLE EXTENDED", table_name)}
        found = {
            "partitioning": {"# Partition Information", "# Partitioning", "Bucket Columns"} & details.keys(),
            "location": details.get("Type") == "EXTERNAL",
            "format": details.get("Provider", "parquet").lower() != "parquet",  # And with Delta, history and grants.
            "properties": {"Comment", "Table Properties"} & details.keys(),
        }
        return [what for what, is_there in found.items() if is_there]

    def _column_signature(self, field: Field) -> object:
        return field.type  # Whether an overflow is an error depends on a setting.

    def _replace_rows(self, table: exp.Table, query: exp.Query, columns: Sequence[str]) -> None:
        """Stage the rows first, since INSERT OVERWRITE may not read its own table, and may delete before it fails."""
        with self._staging(table) as staged, self._with_settings({OVERWRITE_MODE: "STATIC"}):
            super()._write_table(staged.copy(), query, replace=False)
            overwrite = self._insert_statement(table, staged, columns)
            overwrite.set("overwrite", True)
            self.execute(overwrite)

    def _write_table(self, table: exp.Table, query: exp.Query, replace: bool) -> None:
        """Write a staging table and rename it, since the built-in catalog cannot replace a table.

        The old table is first renamed to a backup, which is restored if the second rename fails.
        """
        backup = table.copy()  # The copy keeps the table's schema and catalog.
        backup.set("this", name(self.unique_name()))
        with self._staging(table) as staged:
            super()._write_table(staged.copy(), query, replace=False)
            if replace:
                self.execute(rename_statement(table, backup))
            try:
                self.execute(rename_statement(staged, table))
            except BaseException:
                if replace:
                    self.execute(rename_statement(backup, table))
                raise
            self.execute(sql("DROP TABLE IF EXISTS :table", table=backup))

    # Scratch space

    def _create_scratch_table(self, table: str, query: exp.Query) -> None:
        text = self.dialect.render(self._without_ordinals(query))
        log.debug("CREATE TEMPORARY VIEW %s AS %s", table, text)  # The closest SQL: a checkpoint has no statement.
        with self._translate_errors(), self._dataframe(text) as frame:
            self._checkpoints[table] = rows = frame.localCheckpoint(eager=False)
            rows.createTempView(table)
            rows.count()  # This runs the query and fills the checkpoint.

    def _drop_scratch_table(self, table: str) -> None:
        self.spark.catalog.dropTempView(table)
        self._scratch_tables.discard(table)
        # Spark Connect releases a checkpoint with its DataFrame. Classic Spark has no public call for it.
        if (rows := self._checkpoints.pop(table, None)) is not None and isinstance(self.spark, SparkSession):
            rows._jdf.queryExecution().logical().rdd().unpersist(False)
