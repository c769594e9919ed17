"""SQLite's own behaviour: dynamically typed columns, transactions and an in-process driver."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext

import pytest

import sqltree
from sqltree import SQLTreeError
from tests.engines.samples import FEATURES, assert_same_tree, before_statement, ctrl_c, customers

ENDLESS_QUERY = "WITH RECURSIVE r(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM r) SELECT customers.* FROM r, customers"


def fit(con, data="customers", **options):
    return sqltree.fit(data, "churn", con=con, features=FEATURES, max_depth=3, prune="none", **options)


@pytest.fixture(scope="module")
def expected():
    return fit(None, customers())


@pytest.fixture
def db(sqlite_database):
    sqlite_database.load(customers(), "customers")
    return sqlite_database


@pytest.fixture
def path(db):
    return db.run("PRAGMA database_list")[0][2]


def test_a_file_is_recognised_by_its_header_and_allows_concurrent_fits(db, path, expected):
    with ThreadPoolExecutor() as pool:
        for tree in pool.map(fit, [path] * 2):
            assert_same_tree(tree, expected)
    tree.predict_into("scores", "customers", con=path)
    assert db.tables() == ["customers", "scores"]


def test_a_query_only_connection_gives_the_same_tree(db, expected):
    db.run("PRAGMA query_only = 1")
    assert_same_tree(fit(db.con), expected)


def test_a_half_read_result_is_not_disturbed(db, expected):
    rows = db.con.execute("SELECT id FROM customers")
    assert_same_tree(fit(db.con), expected)
    assert (len(rows.fetchall()), db.tables()) == (300, ["customers"])


def test_row_and_text_factories_do_not_affect_the_tree(path, expected):
    with closing(sqlite3.connect(path, detect_types=sqlite3.PARSE_DECLTYPES)) as con:
        con.row_factory, con.text_factory = lambda cursor, row: {"row": row}, bytes
        assert_same_tree(fit(con), expected)
        assert con.execute("SELECT 'a'").fetchall() == [{"row": (b"a",)}]


@pytest.mark.parametrize("ending", ["success", "error", "Ctrl-C"])
def test_an_open_transaction_is_left_as_found(db, ending):
    db.run("INSERT INTO customers (id, churn) VALUES (-1, 'no')")
    data, outcome = {
        "success": ("customers", nullcontext()),
        "error": ("SELECT * FROM customers WHERE JSON(churn)", pytest.raises(SQLTreeError, match="JSON")),
        "Ctrl-C": (ENDLESS_QUERY, ctrl_c(after=0.3)),
    }[ending]
    with outcome:
        assert fit(db.con, data).root.n == pytest.approx(301)
    assert (db.con.in_transaction, db.tables()) == (True, ["customers"])
    assert db.run("SELECT id FROM customers WHERE id < 0") == [(-1,)]


@pytest.mark.parametrize("in_transaction", [False, True])
def test_ctrl_c_while_rows_are_stored(db, in_transaction):
    """Interrupting a write makes SQLite roll back the whole transaction, which would lose the user's insert."""
    steps = [0]
    db.con.create_function("steps", 0, lambda: steps[-1], deterministic=True)
    db.run("INSERT INTO customers (id, churn) VALUES (-1, 'no')")
    if not in_transaction:
        db.con.commit()
    count = "WITH RECURSIVE r(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM r WHERE i < steps()) SELECT COUNT(*) FROM r"
    slow_rows = f"SELECT customers.* FROM customers, (SELECT 1 FROM customers LIMIT 9) WHERE ({count} WHERE id + 2)"
    with before_statement("CREATE", lambda: steps.append(1e5)), ctrl_c(after=0.3, within=2):
        fit(db.con, slow_rows)
    assert (db.con.in_transaction, db.tables()) == (in_transaction, ["customers"])
    assert db.run("SELECT id FROM customers WHERE id < 0") == [(-1,)]


@pytest.mark.parametrize("scratch", ["auto", False])
def test_a_change_during_the_fit_is_not_seen(db, path, expected, scratch):
    db.run("PRAGMA journal_mode = WAL")
    with before_statement("GROUP BY", lambda: db.con.executescript("UPDATE customers SET churn = 'yes'")):
        assert_same_tree(fit(path, scratch=scratch), expected)


@pytest.mark.slow
def test_many_distinct_values_are_looked_up_through_an_index(sqlite_database):
    """Without an index, this takes minutes."""
    table = sqlite_database.load({"x": [i / 2 for i in range(40_000)], "y": [i < 10 for i in range(40_000)]})
    deadline = time.process_time() + 20
    sqlite_database.con.set_progress_handler(lambda: time.process_time() > deadline, 100_000)
    assert sqltree.fit(table, "y", con=sqlite_database.con, prune="none").root.threshold == 4.75


def test_typeless_columns_take_the_kind_of_their_values(sqlite_database):
    con = sqlite_database.con
    con.executescript("CREATE TABLE t (a, b, c, d, y); INSERT INTO t VALUES (1, 1, '1', x'00', 0), (2, 2.5, 'b', 1, 1)")
    tree = sqltree.fit("t", "y", con=con, prune="none")
    assert [column.kind for column in tree.model.columns] == ["integer", "float", "text", "other", "integer"]


@pytest.mark.parametrize(("type", "good", "bad"), [("REAL", "1.5", "''"), ("DATE", "'2024-01-02'", "'2 Jan'")])
def test_text_among_numbers_or_dates_is_reported(sqlite_database, type, good, bad):
    con = sqlite_database.con
    con.executescript(f"CREATE TABLE t (x {type}, y); INSERT INTO t VALUES ({good}, 'a'), ({bad}, 'b')")
    with pytest.raises(SQLTreeError, match=f'"x" holds {bad} among'):
        sqltree.fit("t", "y", con=con)
    assert sqltree.fit("t", "y", con=con, categorical=["x"], prune="none").predict("t", con=con).tolist() == ["a", "b"]


def test_scoring_refuses_text_among_numbers(db, expected):
    db.run("UPDATE customers SET age = 'n/a' WHERE id = 7")
    with pytest.raises(SQLTreeError, match="\"age\" holds 'n/a'"):
        expected.predict("customers", con=db.con)


def test_times_are_compared_as_times_however_they_are_written(sqlite_database):
    con = sqlite_database.con
    con.execute("CREATE TABLE t (x DATETIME, y)")
    times = ["2024-01-01T08:00:00", "2024-01-01 13:00:00+04:00", "2024-01-01 10:00:00.5", "2024-01-01T11:00:00Z"]
    con.executemany("INSERT INTO t VALUES (?, ?)", zip(times, "aabb", strict=True))
    assert sqltree.fit("SELECT x AS moment, y FROM t", "y", con=con, prune="none").root.threshold.hour == 9


def test_replacing_a_table_never_cascades_to_another():
    tree, con = sqltree.fit("SELECT 1 AS id, 'a' AS y", "y", features="id"), sqlite3.connect(":memory:")
    con.executescript("""
        PRAGMA foreign_keys = ON;
        CREATE TABLE scores (id INTEGER PRIMARY KEY, prediction TEXT);
        CREATE TABLE calls (id REFERENCES Scores ON DELETE CASCADE);
        INSERT INTO scores VALUES (1, 'old');
        INSERT INTO calls VALUES (1);
    """)
    with pytest.raises(SQLTreeError, match='would delete or change rows of "calls"'):
        tree.predict_into("scores", "scores", con, keep="id", replace=True)
    assert con.execute("SELECT * FROM calls").fetchall() == [(1,)]
