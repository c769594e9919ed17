"""The ClickHouse engine. A scratch table is a temporary table in the server's memory."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from textwrap import shorten
from typing import Any

import pyarrow as pa
import sqlglot
from sqlglot import exp

from sqltree.engines.base import Field
from sqltree.engines.change_detection import compare_checksums
from sqltree.engines.clickhouse.drivers import ClickHouseDriver, driver_for
from sqltree.engines.clickhouse.primitives import ClickHousePrimitives
from sqltree.engines.clickhouse.types import kind_of, plain_type, with_signed_integers
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import Relation, call, is_condition, name, select

STANDARD_SQL = {
    "prefer_column_name_to_alias": "1",
    "join_use_nulls": "1",
    "aggregate_functions_null_for_empty": "1",
    "cast_keep_nullable": "1",
    "use_variant_as_common_type": "0",
    "enable_positional_arguments": "1",
    "group_by_use_nulls": "0",
    "transform_null_in": "0",
    "empty_result_for_aggregation_by_empty_set": "0",
}
"""These give the library's SQL the meaning that it has elsewhere. The user's views and queries keep theirs."""
OTHER_SETTINGS = {
    "max_query_size": "200000000",
    "max_ast_elements": "10000000",
    "max_expanded_ast_elements": "10000000",
    "output_format_arrow_string_as_string": "1",
    "output_format_arrow_low_cardinality_as_dictionary": "0",
    "output_format_arrow_date_as_uint16": "0",
    "insert_null_as_default": "0",
    # Any of these could cut a result short, where an error is wanted.
    **{f"{limit}_overflow_mode": "throw" for limit in ("read", "group_by", "sort", "result", "timeout", "join")},
}
DESCRIBE_TABLE = """
    SELECT engine, partition_key, sorting_key, comment, engine_full LIKE '% TTL %' AS has_ttl FROM system.tables
    WHERE name = :name AND (database = :database OR (is_temporary AND :is_unqualified)) ORDER BY is_temporary DESC
"""


@contextmanager
def connect(data: object, con: object, scratch: bool, writes: bool) -> Iterator[ClickHouseEngine]:
    yield ClickHouseEngine(driver_for(con), scratch)


class ClickHouseEngine(ClickHousePrimitives):
    def __init__(self, driver: ClickHouseDriver, scratch: bool) -> None:
        super().__init__(scratch)
        self._driver, self.errors = driver, driver.errors
        self._own_settings: dict[str, str] = {}
        self._is_in_utc = True

    # The driver

    def _execute(self, text: str) -> None:
        self._driver.execute(text)

    def _fetch(self, text: str) -> pa.Table:
        return with_signed_integers(self._driver.fetch(text))

    def describe(self, query: exp.Query) -> list[Field]:
        """A view may not even be valid under other settings than the user's."""
        return super().describe(select("SELECT * FROM :rows AS described", rows=self.wrap_view(query, [])))

    def _describe(self, text: str) -> list[Field]:
        """A condition has the type UInt8, and is told from a number by the text of the query."""
        fields, found = [], self._fetch(f"DESCRIBE ({text})")
        types = [*map(plain_type, found["type"].to_pylist())]
        conditions = _condition_aliases(text) if "UInt8" in types else set()
        for label, type in zip(found["name"].to_pylist(), types, strict=True):
            is_condition = type == "UInt8" and label in conditions
            fields.append(Field(label, Kind.BOOLEAN if is_condition else kind_of(type, self._is_in_utc), type))
        return fields

    def fetchable(self, value: exp.Expr, field: Field) -> exp.Expr:
        """Arrow would get the number of an Enum, and the seconds of a DateTime."""
        is_converted = field.kind in (Kind.TEXT, Kind.TIMESTAMP, Kind.TIMESTAMPTZ)
        return self.dialect.value(value, field.kind) if is_converted else value

    def convert_values(self, values: pa.Array, kind: Kind) -> pa.Array:
        if kind is Kind.BOOLEAN:
            return values.cast(pa.bool_())
        if pa.types.is_timestamp(values.type):
            return values.cast(pa.timestamp("us", None if kind is Kind.TIMESTAMP else "UTC"))
        return values

    def _error_message(self, error: Exception) -> str:
        return f"ClickHouse refused a statement: {shorten(str(error), 600)}"

    # The state of the connection

    @contextmanager
    def session(self) -> Iterator[None]:
        wanted = STANDARD_SQL | OTHER_SETTINGS
        query = "SELECT name, value, TIMEZONE() AS zone FROM system.settings WHERE name IN ('readonly', :names)"
        found = self.fetch(select(query, names=[*map(exp.Literal.string, wanted)]))
        names, values, zones = (column.cast(pa.string()).to_pylist() for column in found.columns)
        current = dict(zip(names, values, strict=True))
        self._is_in_utc = zones[0].removeprefix("Etc/") == "UTC"
        readonly = current.pop("readonly")
        self._own_settings = {key: value for key, value in current.items() if value != wanted[key]}
        if readonly == "1" and self._own_settings:
            raise SQLTreeError("This ClickHouse user has readonly=1, which forbids settings. sqltree needs readonly=2.")
        changes = {key: wanted[key] for key in self._own_settings}
        with self._translate_errors(), self._driver.with_settings(changes, self._own_settings), super().session():
            self.scratch = self.scratch and self._can_use_scratch_tables()
            yield

    def _can_use_scratch_tables(self) -> bool:
        """A user may lack the grant, and a client without a session loses the table at once."""
        try:
            probe = self.store(Relation(select("SELECT 1 AS probe")))
            self.fetch(select("SELECT * FROM :rows", rows=probe.table.copy()))
            self.release(probe)
        except SQLTreeError:
            self._scratch_tables.clear()
            return False
        return True

    def snapshot(self) -> AbstractContextManager[None]:
        return nullcontext()  # There are no transactions: see `detect_changes`.

    def detect_changes(self, rows: exp.Expr) -> AbstractContextManager[None]:
        return compare_checksums(self, rows)

    # The user's tables

    def wrap_view(self, rows: exp.Expr, float_columns: Sequence[str]) -> exp.Expr:
        """Return `(SELECT * FROM rows AS own SETTINGS join_use_nulls = 0, ...)`."""
        query = select("SELECT * FROM :rows AS own", rows=rows)
        own = {key: value for key, value in self._own_settings.items() if key in STANDARD_SQL}
        query.set("settings", [exp.var(key).eq(exp.Literal.string(value)) for key, value in own.items()])
        return query.subquery(copy=False)

    def _catalog_entry(self, table: exp.Table) -> dict[str, Any]:
        database = exp.Literal.string(table.db) if table.db else call("currentDatabase")
        parts = {"name": exp.Literal.string(table.name), "is_unqualified": exp.convert(not table.db)}
        return next(iter(self.fetch(select(DESCRIBE_TABLE, database=database, **parts)).to_pylist()), {})

    def is_table(self, table: exp.Table) -> bool:
        return str(self._catalog_entry(table).get("engine")).endswith(("MergeTree", "Memory", "Log"))

    def _attachments(self, table: exp.Table) -> list[str]:
        entry = self._catalog_entry(table)
        if entry["engine"].endswith("View"):
            raise SQLTreeError(f"{self.dialect.render(table.copy())} is a view, and only a table can be replaced.")
        found = {
            "engine": entry["engine"] not in ("MergeTree", "SharedMergeTree"),
            "partitioning": entry["partition_key"],
            "sorting key": entry["sorting_key"],
            "TTL": entry["has_ttl"],
            "comment": entry["comment"],
        }
        return [what for what, is_there in found.items() if is_there]

    def _column_signature(self, field: Field) -> object:
        return field.type  # An integer that does not fit its column would wrap around.

    def _replace_rows(self, table: exp.Table, query: exp.Query, columns: Sequence[str]) -> None:
        """Fill a new table of the same definition, and exchange the two."""
        with self._staging(table) as staged:
            self._command("CREATE TABLE {} AS {}", staged, table)
            self.execute(self._insert_statement(staged, query, columns))
            self._command("EXCHANGE TABLES {} AND {}", staged, table)

    def _write_table(self, table: exp.Table, query: exp.Query, replace: bool) -> None:
        """A failed CREATE TABLE AS leaves a part of its rows behind, so they are staged under another name."""
        with self._staging(table) as staged:
            self._command("CREATE TABLE {} ENGINE = MergeTree ORDER BY tuple() AS {}", staged, query)
            self._command("EXCHANGE TABLES {} AND {}" if replace else "RENAME TABLE {} TO {}", staged, table)

    def _command(self, template: str, *parts: exp.Expr) -> None:
        self.execute(exp.Var(this=template.format(*(self.dialect.render(part.copy()) for part in parts))))

    # Scratch space

    def _create_scratch_table(self, table: str, query: exp.Query) -> None:
        self._command("CREATE TEMPORARY TABLE {} ENGINE = Memory AS {}", name(table), query)

    def _drop_scratch_table(self, table: str) -> None:
        self._command("DROP TEMPORARY TABLE IF EXISTS {}", name(table))
        self._scratch_tables.discard(table)


def _condition_aliases(query: str) -> set[str]:
    with suppress(sqlglot.errors.SqlglotError):
        aliases = sqlglot.parse_one(query, dialect="clickhouse").find_all(exp.Alias)
        return {each.alias for each in aliases if is_condition(each.this)}
    return set()
