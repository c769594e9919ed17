"""SQLAlchemy, psycopg2 and the forms of an address."""

import traceback
from contextlib import closing

import duckdb
import pytest

import sqltree
from sqltree import SQLTreeError
from tests.conftest import require
from tests.engines import databases
from tests.engines.samples import FEATURES, assert_same_tree, customers

pytestmark = pytest.mark.slow


def fit(con, data="customers"):
    return sqltree.fit(data, "churn", con=con, features=FEATURES, max_depth=2, prune="none")


@pytest.fixture(scope="module")
def expected():
    return fit(None, customers())


@pytest.fixture
def sqlalchemy():
    require("sqlalchemy")
    import sqlalchemy.orm

    return sqlalchemy


@pytest.fixture(params=["sqlite", "duckdb", "postgresql+psycopg", "postgresql+psycopg2"])
def url(request, tmp_path):
    """The SQLAlchemy URL of a database with the table `customers`."""
    if request.param == "duckdb":
        with duckdb.connect(tmp_path / "test.duckdb") as con:
            databases.DuckDB(con).load(customers(), "customers")
    else:
        engine = "sqlite" if request.param == "sqlite" else "postgres"
        request.getfixturevalue(f"{engine}_database").load(customers(), "customers")
    if "+" not in request.param:
        return f"{request.param}:///{tmp_path}/test.{request.param}"
    host = request.getfixturevalue("postgres_url").split("@")[1].removesuffix("/postgres")
    return f"{request.param}://postgres@/postgres?host={host}"


def test_each_sqlalchemy_object_works_and_a_pooled_connection_goes_back_as_it_came(sqlalchemy, url, expected):
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.QueuePool, pool_size=1, max_overflow=0, pool_timeout=5)
    with engine.connect() as connection:
        native = connection.connection.driver_connection
        assert_same_tree(fit(connection), expected)
        assert not connection.in_transaction()
    with sqlalchemy.orm.Session(engine) as session:
        for con in (url, engine.url, session, engine):
            assert_same_tree(fit(con), expected)
    expected.predict_into("scores", "customers", engine, keep="id")
    with pytest.raises(SQLTreeError, match="nope"):
        fit(engine, "nope")
    with engine.connect() as connection:
        assert connection.connection.driver_connection is native
        assert connection.exec_driver_sql("SELECT COUNT(*) FROM scores").scalar() == 300
    engine.dispose()


def test_a_table_joins_a_sqlalchemy_transaction_that_has_run_no_statement(sqlalchemy, url, expected):
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection, connection.begin() as transaction:
        if url.startswith("duckdb"):
            with pytest.raises(SQLTreeError, match="open transaction"):
                expected.predict_into("scores", "customers", connection)
        else:
            expected.predict_into("scores", "customers", connection)
            assert len(expected.predict("scores", connection)) == 300
        transaction.rollback()
    with pytest.raises(SQLTreeError, match="scores"):
        expected.predict("scores", engine)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("mssql+pyodbc://ann:sesame@/crm", "through mssql.*export.*to_sql"),
        ("postgresql+pg8000://ann:sesame@/crm", "through the driver pg8000.*psycopg2"),
        ("postgresql+psycopg2://ann:sesame@/crm?host={folder}", "Could not connect"),
        ("sqlite:///{folder}/absent.db", "does not exist"),
    ],
)
def test_a_url_that_cannot_be_used_is_explained_without_its_password(sqlalchemy, url, message, tmp_path):
    with pytest.raises(SQLTreeError, match=message) as caught:
        fit(sqlalchemy.make_url(url.format(folder=tmp_path)))
    assert "sesame" not in "".join(traceback.format_exception(caught.value))
    assert not any(tmp_path.iterdir())


def test_a_libpq_string_works_and_hides_its_password(postgres_database, expected):
    postgres_database.load(customers(), "customers")
    address = f"host={postgres_database.con.info.host} dbname=postgres"
    assert_same_tree(fit(f"{address} user=postgres"), expected)
    for password in ("'open sesame'", "open sesame"):
        with pytest.raises(SQLTreeError, match="Could not connect") as caught:
            fit(f"{address} user=nobody password = {password}")
        assert "sesame" not in "".join(traceback.format_exception(caught.value))


def test_a_duckdb_address_is_handed_over_as_it_is(duckdb_database, expected, monkeypatch):
    duckdb_database.load(customers(), "customers")
    calls = []

    def connect(address, **options):
        calls.append((address, options))
        if "token" in address:
            raise duckdb.IOException(f"Cannot open {address}")
        return duckdb_database.con.cursor()

    monkeypatch.setattr(duckdb, "connect", connect)
    assert_same_tree(fit("md:crm"), expected)
    assert calls == [("md:crm", {})]
    with pytest.raises(SQLTreeError, match=r"md:crm\?motherduck_token=\*\*\*$"):
        fit("md:crm?motherduck_token=sesame")


def test_a_psycopg2_connection_in_autocommit_mode_commits_only_the_table(postgres_database, postgres_url, expected):
    import psycopg2

    postgres_database.load(customers(), "customers")
    with closing(psycopg2.connect(postgres_url)) as con:
        con.autocommit = True
        fit(con).predict_into("scores", "customers", con)
        assert (con.info.transaction_status, postgres_database.tables()) == (0, ["customers", "scores"])
