"""Test databases of the engines that sqltree exports SQL for, but does not connect to."""

import math
import re
import time
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet

from tests.engines.databases import Database, Spark, quoted, rows


class Databricks(Spark):
    """Spark, given the SQL of the databricks dialect."""

    name = "databricks"


class MySQL(Database):
    """MySQL or MariaDB. Neither has NaN, so it is loaded as NULL."""

    name = "mysql"
    has_infinity = False

    def create(self, name, table):
        columns = (f"`{field.name.replace('`', '``')}` {self.type_name(field.type)}" for field in table.schema)
        self.run(f"CREATE TABLE {name} ({', '.join(columns)}) CHARACTER SET utf8mb4")
        stored = [[None if value != value else value for value in row] for row in rows(table)]
        [(time_zone,)] = self.run("SELECT @@time_zone")
        self.run("SET time_zone = '+00:00'")  # The driver drops the offset, and Arrow's zoned values are in UTC.
        self.con.cursor().executemany(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * table.num_columns)})", stored)
        self.run(f"SET time_zone = '{time_zone}'")

    def run(self, statement):
        with self.con.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())

    def type_name(self, type):
        if pa.types.is_timestamp(type):
            return "TIMESTAMP(6) NULL" if type.tz else "DATETIME(6)"
        return {"float": "FLOAT", "time64[us]": "TIME(6)"}.get(str(type)) or super().type_name(type)


class Trino(Database):
    name = "trino"

    def wait_for_worker(self):
        """Wait until a table can be read. A new server creates tables before its scheduler knows of any worker."""
        from trino.exceptions import TrinoQueryError

        deadline = time.monotonic() + 60
        while True:
            try:
                self.run(f"SELECT * FROM {self.load({'x': [1]})}")
                return
            except TrinoQueryError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.5)

    def create(self, name, table):
        types = [self.type_name(field.type) for field in table.schema]
        values = ", ".join(f"ROW({', '.join(map(self.text_literal, row))})" for row in rows(table))
        casts = (f"CAST(c{i} AS {types[i]}) AS {quoted(column)}" for i, column in enumerate(table.column_names))
        aliases = ", ".join(f"c{i}" for i in range(len(types)))
        self.run(f"CREATE TABLE {name} AS SELECT {', '.join(casts)} FROM (VALUES {values}) AS t ({aliases})")

    def run(self, statement):
        return [tuple(row) for row in self.con.cursor().execute(statement).fetchall()]

    def type_name(self, type):
        if pa.types.is_timestamp(type):
            return "TIMESTAMP(6) WITH TIME ZONE" if type.tz else "TIMESTAMP(6)"
        return {"string": "VARCHAR", "time64[us]": "TIME(6)"}.get(str(type)) or super().type_name(type)

    def text_literal(self, value):
        return "NULL" if value is None else "'" + as_text(value).replace("'", "''") + "'"


class GoogleSQL(Database):
    """The reference implementation of BigQuery's language. It stores nothing, so each table is a CTE."""

    name = "bigquery"
    # Only these optional features, which BigQuery has, are on.
    FEATURES = (
        "ANNOTATION_FRAMEWORK",
        "BIGNUMERIC_TYPE",
        "NUMERIC_TYPE",
        "V_1_1_SELECT_STAR_EXCEPT_REPLACE",
        "V_1_1_WITH_ON_SUBQUERY",
        "V_1_2_CIVIL_TIME",
        "V_1_3_COLLATION_SUPPORT",
    )

    def __init__(self):
        from zetasql import types
        from zetasql.core import ZetaSqlLocalService

        super().__init__(ZetaSqlLocalService.get_instance())
        language = types.LanguageOptions(
            product_mode=types.ProductMode.PRODUCT_EXTERNAL,
            enabled_language_features=[types.LanguageFeature[f"FEATURE_{feature}"] for feature in self.FEATURES],
        )
        functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
        catalog = types.SimpleCatalog(name="test", builtin_function_options=functions)
        self.catalog_id = self.con.register_catalog(simple_catalog=catalog).registered_id
        self.options = types.AnalyzerOptions(language_options=language, default_timezone="Asia/Kolkata")
        self.queries = {}

    def create(self, name, table):
        values = ", ".join(f"STRUCT({', '.join(map(self.text_literal, row))})" for row in rows(table))
        fields = ", ".join(f"c{i} STRING" for i in range(table.num_columns))
        casts = (
            f"CAST(c{i} AS {self.type_name(field.type)}) AS `{self.escaped(field.name)}`"
            for i, field in enumerate(table.schema)
        )
        self.queries[name] = f"SELECT {', '.join(casts)} FROM UNNEST(ARRAY<STRUCT<{fields}>>[{values}])"

    def run(self, statement):
        if names := sorted(self.queries.keys() & re.findall(r"\w+", statement)):
            statement = f"WITH {', '.join(f'{name} AS ({self.queries[name]})' for name in names)} (\n{statement}\n)"
        result = self.con.evaluate_query(sql=statement, options=self.options, registered_catalog_id=self.catalog_id)
        return [tuple(map(self.decoded, row.cell)) for row in result.content.to_proto().table_data.row]

    def type_name(self, type):
        if pa.types.is_timestamp(type):
            return "TIMESTAMP" if type.tz else "DATETIME"
        if pa.types.is_decimal(type):
            return "BIGNUMERIC"
        if pa.types.is_integer(type):
            return "INT64"
        if pa.types.is_floating(type):
            return "FLOAT64"
        return {"bool": "BOOL", "date32[day]": "DATE", "time64[us]": "TIME"}.get(str(type), "STRING")

    def text_literal(self, value):
        return "NULL" if value is None else f"'{self.escaped(as_text(value))}'"

    def escaped(self, text):
        return re.sub(r"[\\'`\0-\x1f]", lambda match: f"\\x{ord(match[0]):02x}", text)

    def decoded(self, cell):
        """Return the Python value of a protocol buffer's cell."""
        field = cell.WhichOneof("value")
        value = getattr(cell, field) if field else None
        if field == "date_value":
            return date(1970, 1, 1) + timedelta(days=value)
        if field == "bignumeric_value":
            return Decimal(f"{int.from_bytes(value, 'little', signed=True)}e-38")
        return value


def as_text(value):
    """Return the text that Trino and GoogleSQL cast to this value."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(Decimal(value))
    if isinstance(value, datetime) and value.tzinfo:
        return str(value.astimezone(UTC))
    return str(value)
