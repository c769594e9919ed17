"""ClickHouse's own behaviour: its two drivers, read-only users, settings and types."""

from datetime import UTC, datetime

import pytest

import sqltree
from sqltree import SQLTreeError
from tests.engines.samples import FEATURES, assert_same_tree, before_statement, ctrl_c, customers

LIST_SETTINGS = "SELECT name, value FROM system.settings"


def fit(con, data="customers", **options):
    return sqltree.fit(data, "churn", con=con, features=FEATURES, max_depth=3, **options)


@pytest.fixture(scope="module")
def expected():
    return fit(None, customers())


@pytest.fixture
def server(clickhouse_database):
    clickhouse_database.load(customers(), "customers")
    return clickhouse_database


@pytest.fixture
def client(server):
    """A client of clickhouse-connect whose statements go to chdb instead of over HTTP."""
    import clickhouse_connect

    with clickhouse_connect.get_client(interface="chdb") as client:
        client.command(
            f"CREATE TABLE customers ENGINE = Memory AS SELECT * FROM file('{server.folder}/customers.parquet')"
        )
        yield client
        client.command("DROP TABLE customers")


def test_a_client_fits_scores_and_writes(server, client, expected):
    before = client.query(LIST_SETTINGS).result_rows
    assert_same_tree(fit(client), expected)
    assert str(expected.evaluate("customers", client)) == str(expected.evaluate(customers()))
    for keep in ("plan", "id"):
        expected.predict_into("scores", "customers", client, keep=keep, replace=True)
    assert client.query("SELECT * FROM scores ORDER BY id").result_rows == list(
        enumerate(expected.predict(customers()))
    )
    with pytest.raises(SQLTreeError, match="nope"):
        fit(client, "nope")
    assert client.query(LIST_SETTINGS).result_rows == before
    assert sorted(client.query(server.list_tables_query).result_columns[0]) == ["customers", "scores"]


def test_after_ctrl_c_a_client_kills_its_statement_from_another_session(client, monkeypatch):
    sent = []

    def interrupted(text, settings, fmt):
        sent.append(settings["query_id"])
        raise KeyboardInterrupt

    monkeypatch.setattr(client, "raw_query", interrupted)
    monkeypatch.setattr(client, "command", lambda text, settings: sent.extend([text, set(settings)]))
    with pytest.raises(KeyboardInterrupt):
        fit(client)
    assert sent[1:] == [f"KILL QUERY WHERE query_id = '{sent[0]}' SYNC", {"session_id"}]


def test_ctrl_c_stops_chdb_and_leaves_it_as_found(server):
    before = server.run(LIST_SETTINGS)
    endless = "SELECT number AS x, number % 2 AS y FROM numbers(10000000000000) WHERE sipHash64(number) = 0"
    with ctrl_c(after=1):
        sqltree.fit(endless, "y", con=server.con)
    assert (server.run(LIST_SETTINGS), server.tables()) == (before, ["customers"])


def test_a_user_with_readonly_2_can_fit_and_score(server, expected):
    server.run("SET readonly = 2")
    assert_same_tree(fit(server.con), expected)
    assert expected.predict("customers", server.con).equals(expected.predict(customers()))


def test_a_user_with_readonly_1_is_told_what_is_needed(server):
    server.run("SET readonly = 1")
    with pytest.raises(SQLTreeError, match=r"readonly=1.*readonly=2"):
        fit(server.con)


def test_settings_change_no_result_and_are_kept(server, expected):
    server.run(
        "SET session_timezone = 'Pacific/Chatham', enable_positional_arguments = 0, group_by_use_nulls = 1, "
        "transform_null_in = 1, output_format_arrow_string_as_string = 0, max_query_size = 2000"
    )
    before = server.run(LIST_SETTINGS)
    assert_same_tree(fit(server.con), expected)
    assert server.run(LIST_SETTINGS) == before


def test_a_limit_on_rows_is_an_error_and_never_a_tree_of_some_rows(server):
    server.run("SET max_rows_to_group_by = 20, group_by_overflow_mode = 'any'")
    with pytest.raises(SQLTreeError, match="TOO_MANY_ROWS"):
        fit(server.con)


def test_the_users_own_sql_keeps_its_meaning(server):
    """By default an alias hides its column, and an unmatched row of a join gets 0."""
    query = """
        SELECT age + 100 AS age, other.one AS y FROM customers
        LEFT JOIN (SELECT 1 AS one, 3 AS id) AS other ON customers.id = other.id WHERE age > 100
    """
    server.run(f"CREATE VIEW own AS {query}")
    for data in (query, "own"):
        assert sqltree.fit(data, "y", con=server.con).root.n == len(server.run(query)) > 200


def test_a_change_during_the_fit_is_an_error(server):
    change = "INSERT INTO customers (id, age, churn) VALUES (-1, 200, 'maybe')"
    with before_statement("GROUP BY", lambda: server.run(change)), pytest.raises(SQLTreeError, match="changed"):
        fit(server.con)


@pytest.mark.parametrize(
    ("value", "first"),
    [
        ("CAST(i + 1 AS Enum8('a' = 1, 'b' = 2))", "a"),
        ("toLowCardinality(toString(i))", "0"),
        ("toFixedString(toString(i), 1)", "0"),
        ("toUUID(concat('00000000-0000-0000-0000-00000000000', toString(i)))", "00000000-0000-0000-0000-000000000000"),
        ("toDateTime(86400 + i, 'Asia/Tokyo')", datetime(1970, 1, 2, tzinfo=UTC)),
        ("toDate(i)", datetime(1970, 1, 1).date()),
        ("toUInt64(18446744073709551614) + i", 2**64 - 2),
        ("toUInt8(254 + i)", 254),
    ],
)
def test_each_type_is_split_and_kept(clickhouse_database, value, first):
    rows = f"SELECT {value} AS x, i + 0.5 AS y, [i] AS tags FROM (SELECT number % 2 AS i FROM numbers(40))"
    tree = sqltree.fit(rows, "y", con=clickhouse_database.con, task="regression", prune="none")
    assert tree.evaluate(rows, clickhouse_database.con).rmse == 0
    assert min(tree.explain(rows, clickhouse_database.con, keep="x").iloc[:, 0]) == first
