import pyarrow as pa
import pyarrow.parquet
import pytest

from tests.conftest import ENGINES
from tests.engines.databases import Database, rows


class ClickHouse(Database):
    name = "clickhouse"

    def __init__(self, con, folder):
        super().__init__(con)
        self.folder = folder

    def create(self, name, table):
        pyarrow.parquet.write_table(table, path := self.folder / f"{name}.parquet")
        self.con.query(f"CREATE TABLE {name} ENGINE = Memory AS SELECT * FROM file('{path}')")

    def run(self, statement):
        result = self.con.query(statement, "Arrow").bytes()
        return list(rows(pa.ipc.open_file(result).read_all())) if result else []


@pytest.fixture(scope="session")
def clickhouse_database(tmp_path_factory):
    session = pytest.importorskip("chdb.session").Session()
    session.query("SET max_query_size = 100000000, max_ast_elements = 5000000, max_expanded_ast_elements = 5000000")
    yield ClickHouse(session, tmp_path_factory.mktemp("clickhouse"))
    session.close()


@pytest.fixture(params=[*ENGINES, "clickhouse"])
def scoring_database(request):
    """A database for each dialect whose exported SQL is executed: every engine, and ClickHouse."""
    return request.getfixturevalue(f"{request.param}_database")
