"""Names, queries, relations and database files."""

import duckdb
import pytest

from sqltree import SQLTreeError
from sqltree.engines.registry import open_engine
from sqltree.sources.source import attach, table_of
from sqltree.syntax import select
from tests.sources.helpers import read


@pytest.fixture
def con():
    with duckdb.connect() as connection:
        yield connection.execute("CREATE SCHEMA sales; CREATE TABLE t AS SELECT 1 AS a")


@pytest.mark.parametrize(
    ("created_as", "data"),
    [
        ("sales.leads", "sales.leads"),
        ("sales.leads", "memory.SALES.Leads"),
        ('"order"', "order"),
        ('"select"', "select"),
        ('"my leads (2024)"', "my leads (2024)"),
        ('"from-web"', "from-web"),
        ('sales."a.b ""in""; --"', 'sales."a.b ""in""; --"'),
        ('"leads.csv"', '"leads.csv"'),
        ('"update log"', '"update log"'),
        ('"東京"', "東京"),
    ],
)
def test_a_table_is_found_by_its_name(con, created_as, data):
    con.execute(f"CREATE TABLE {created_as} AS SELECT 7 AS a")
    source, rows = read(data, con)
    assert (rows, source.is_stored) == ({"a": [7]}, True)


def test_a_temporary_table_counts_as_stored_and_a_view_does_not(con):
    con.execute("CREATE TEMP TABLE draft AS FROM t; CREATE VIEW Shown AS FROM t")
    assert read("draft", con)[0].is_stored
    assert not read("shown", con)[0].is_stored


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a FROM t;",
        "select a from t -- the end",
        "-- Why; and how\nSELECT a FROM t; /* done */ ; -- twice",
        "WITH u AS (SELECT * FROM t) SELECT a FROM u",
        "FROM t",
        "(SELECT a FROM t) UNION (SELECT 1)",
        "SELECT a FROM t WHERE ';)' <> $$(;$$ ORDER BY a LIMIT 5",
        "SELECT [x + 1 FOR x IN [0]][1] AS a",
        'SELECT a FROM t AS "t.csv" -- not t.csv',
    ],
)
def test_a_query_is_read(con, query):
    source, rows = read(query, con)
    assert (rows, source.is_stored) == ({"a": [1]}, False)


def test_a_query_reaches_the_engine_as_it_was_written(con, caplog):
    caplog.set_level("DEBUG", "sqltree.sql")
    query = "select  7 // 2 as a, /* kept */ 'x\n  y' b"
    assert read(query, con)[1] == {"a": [3], "b": ["x\n  y"]}
    assert query in caplog.text


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("SELECT 1; DROP TABLE t", "several statements"),
        ("t; DROP TABLE t", "not the name of a table"),
        ("DROP TABLE t", "starts with 'DROP'"),
        ("/* */ delete from t", "starts with 'delete'"),
        ("COPY t TO 'out.csv'", "starts with 'COPY'"),
        ("WITH u AS (SELECT 1) INSERT INTO t FROM u", "writes"),
        ("WITH u AS (DELETE FROM t RETURNING a) SELECT * FROM u", "writes"),
        ("SELECT 1) AS a, (SELECT 2", "parentheses"),
        ("SELECT 'a", "never closed"),
        ("-- nothing", "one query"),
        ("", "not the name of a table"),
    ],
)
def test_anything_but_one_query_is_refused(con, text, reason):
    with pytest.raises(SQLTreeError, match=reason):
        read(text, con)
    with pytest.raises(SQLTreeError, match=reason):
        table_of(text, "duckdb")
    assert con.execute("FROM t").fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [("duckdb", '"Sales"."My Leads"'), ("postgres", '"sales"."My Leads"'), ("spark", "`Sales`.`My Leads`")],
)
def test_an_unquoted_name_is_case_folded_by_dialect(dialect, expected):
    assert table_of('Sales."My Leads"', dialect).sql(dialect) == expected


def test_errors_name_the_bad_table_type_or_column(con):
    with pytest.raises(SQLTreeError, match="nope"):
        read("nope", con)
    with pytest.raises(SQLTreeError, match="not list"):
        read([1, 2])
    source, _ = read("SELECT 1 AS churn", con)
    with pytest.raises(SQLTreeError, match='Did you mean "churn"'):
        source.column("chrun")
    with pytest.raises(SQLTreeError, match='Its columns are "churn"'):
        source.column("x")


def test_a_relation_is_read_with_its_own_connection_another_or_none(con):
    con.execute("CREATE TEMP TABLE t AS SELECT 2 AS a")  # It shadows the permanent table on this connection only.
    for other_con in (con, con.cursor(), duckdb.connect(), None):
        assert read(con.sql("FROM t"), other_con)[1] == {"a": [2]}


def test_two_sources_share_an_engine(con):
    with open_engine("t", con) as engine:
        sources = [attach(engine, con.sql(f"SELECT {value} AS a")) for value in (1, 2)]
        results = [engine.fetch(select("SELECT a FROM :rows AS s", rows=source.table)) for source in sources]
    assert [table.to_pydict() for table in results] == [{"a": [1]}, {"a": [2]}]


def test_a_database_file_is_opened_read_only_and_closed(tmp_path):
    path = tmp_path / "crm.duckdb"
    duckdb.connect(path).execute("CREATE TABLE t AS SELECT 1 AS a").close()
    mode = "SELECT readonly FROM duckdb_databases() WHERE database_name = 'crm'"
    assert read(mode, path)[1] == {"readonly": [True]}
    with duckdb.connect(path):  # This fails if a read-only connection is still open.
        assert read("t", str(path))[1] == {"a": [1]}


@pytest.mark.parametrize("writes", [False, True])
def test_a_mistyped_database_file_is_not_created(tmp_path, writes):
    with (
        pytest.raises(SQLTreeError, match=r"typo\.duckdb does not exist"),
        open_engine("t", tmp_path / "typo.duckdb", writes=writes),
    ):
        pass
    assert not list(tmp_path.iterdir())


def test_a_password_in_a_connection_string_is_not_shown():
    with pytest.raises(SQLTreeError) as error:
        read("t", "dbname=crm password=hunter2")
    assert "hunter2" not in str(error.value)
