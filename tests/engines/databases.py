"""A common interface for loading and querying a test database of each engine, independent of sqltree."""

import sqlite3
import tempfile
from contextlib import ExitStack, closing, contextmanager
from datetime import date, time
from decimal import Decimal
from itertools import count
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet

from tests.engines import servers

TABLE_NUMBERS = count(1)


class Database:
    """A test database. `name` is the engine's dialect, and `con` is the connection to pass to sqltree."""

    has_infinity = True

    def __init__(self, con):
        self.con = con

    def load(self, table, name=None):
        """Create a table from an Arrow table or a dict of columns, and return its name."""
        name = name or f"table_{next(TABLE_NUMBERS)}"
        self.create(name, pa.table(table))
        return name

    def run(self, statement):
        """Run a statement and return its rows as tuples."""
        cursor = self.con.execute(statement)
        return cursor.fetchall() if cursor.description else []

    def tables(self):
        """Return the sorted names of all tables and views, including temporary ones."""
        return sorted(row[0] for row in self.run(self.list_tables_query))

    def create_empty(self, name, table):
        """Create an empty table with the columns of an Arrow table."""
        columns = ", ".join(f"{quoted(field.name)} {self.type_name(field.type)}" for field in table.schema)
        self.run(f"CREATE TABLE {name} ({columns})")

    def type_name(self, type):
        """Return the SQL type for an Arrow type."""
        if pa.types.is_timestamp(type):
            return "TIMESTAMPTZ" if type.tz else "TIMESTAMP"
        if pa.types.is_decimal(type):
            return f"DECIMAL({type.precision}, {type.scale})"
        if pa.types.is_integer(type):
            return "BIGINT" if type.bit_width > 32 else "INTEGER"
        names = {"bool": "BOOLEAN", "float": "REAL", "double": "DOUBLE PRECISION", "date32[day]": "DATE"}
        return (names | {"time64[us]": "TIME"}).get(str(type), "TEXT")


class DuckDB(Database):
    name = "duckdb"
    list_tables_query = "SELECT table_name FROM information_schema.tables"

    def create(self, name, table):
        self.con.from_arrow(table).create(name)


class SQLite(Database):
    name = "sqlite"
    list_tables_query = "SELECT tbl_name FROM sqlite_master UNION SELECT tbl_name FROM sqlite_temp_master"

    def create(self, name, table):
        self.create_empty(name, table)
        stored = ([str(v) if isinstance(v, date | time | Decimal) else v for v in row] for row in rows(table))
        self.con.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * table.num_columns)})", stored)
        self.con.commit()


class Postgres(Database):
    name = "postgres"
    list_tables_query = (
        "SELECT table_name FROM information_schema.tables "
        "WHERE table_schema NOT IN ('pg_catalog', 'information_schema')"
    )

    def __init__(self, con, loader=None):
        """`loader` is a psycopg 3 connection for loading tables, where `con` is not one."""
        super().__init__(con)
        self.loader = loader or con

    def run(self, statement):
        with self.con.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def create(self, name, table):
        self.create_empty(name, table)
        with self.loader.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in rows(table):
                copy.write_row(row)
        self.run(f"ANALYZE {name}")


class Spark(Database):
    name = "spark"

    def __init__(self, con, folder):
        super().__init__(con)
        self.folder = folder

    def create(self, name, table):
        pyarrow.parquet.write_table(table, path := self.folder / f"{name}.parquet", row_group_size=2**16)
        self.con.read.parquet(str(path)).createOrReplaceTempView(name)

    def run(self, statement):
        return [tuple(row) for row in self.con.sql(statement).collect()]

    def tables(self):
        return sorted(row[1] for row in self.run("SHOW TABLES"))


class ClickHouse(Database):
    name = "clickhouse"
    list_tables_query = "SELECT name FROM system.tables WHERE database = currentDatabase() OR is_temporary"

    def __init__(self, con, folder):
        super().__init__(con)
        self.folder = folder

    def create(self, name, table):
        """ClickHouse would read a timestamp with no time zone as one in UTC."""
        pyarrow.parquet.write_table(table, path := self.folder / f"{name}.parquet")
        plain = [quoted(field.name) for field in table.schema if field.type == pa.timestamp("us")]
        casts = ", ".join(f"CAST(toString({column}) AS Nullable(DateTime64(6))) AS {column}" for column in plain)
        columns = f"* REPLACE ({casts})" if plain else "*"
        self.run(f"CREATE TABLE {name} ENGINE = Memory AS SELECT {columns} FROM file('{path}')")

    def run(self, statement):
        result = self.con.query(statement, "Arrow").bytes()
        return list(rows(pa.ipc.open_file(result).read_all())) if result else []


@contextmanager
def temporary(engine, **spark_options):
    """Yield an empty database on a new server, for scripts. Tests share their servers through fixtures."""
    with ExitStack() as stack:
        enter = stack.enter_context
        folder = Path(enter(tempfile.TemporaryDirectory()))
        if engine == "postgres":
            import psycopg

            yield Postgres(enter(psycopg.connect(enter(servers.postgres_server()), autocommit=True)))
        elif engine == "spark":
            yield Spark(enter(servers.spark_session(**spark_options)), folder)
        elif engine == "clickhouse":
            yield ClickHouse(enter(servers.clickhouse_session()), folder)
        elif engine == "sqlite":
            yield SQLite(enter(closing(sqlite3.connect(folder / "temporary.sqlite"))))
        else:
            yield DuckDB(enter(duckdb.connect()))


def rows(table):
    """Iterate over an Arrow table's rows as tuples."""
    return zip(*(column.to_pylist() for column in table.columns), strict=True)


def quoted(name):
    return '"' + name.replace('"', '""') + '"'
