"""Whatever ends a call on DuckDB, the database is left as it was found."""

import logging
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import duckdb
import pandas as pd
import pytest

import sqltree
from sqltree import SQLTreeError
from sqltree.histograms import source, sparse
from sqltree.induction.splitters.base import Splitter

ROWS = "SELECT i % 17 AS x, 'k' || i % 5 AS k, (i % 17 > 8) <> (i % 5 = 0) AS y FROM range({}) t(i)"
ENDLESS = "SELECT i % 7 AS x, MAX(HASH(i)) % 2 AS y FROM range(1_000_000_000_000) t(i) GROUP BY x"
QUICK = {"max_depth": 2, "validation": 2}


@pytest.fixture
def con():
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE t AS {ROWS.format(300)}; CREATE TEMP TABLE mine AS SELECT 1 AS a")
        yield connection.execute("SET perfect_ht_threshold = 7; SET GLOBAL preserve_insertion_order = false")


def state(con):
    return [
        con.execute(query).fetchall()
        for query in (
            "SELECT table_catalog, table_name FROM information_schema.tables ORDER BY ALL",
            "SELECT name, value FROM duckdb_settings() ORDER BY ALL",
        )
    ]


@contextmanager
def unharmed(con):
    before = state(con)
    yield
    assert state(con) == before
    con.execute("BEGIN; ROLLBACK")  # This fails if a transaction was left open.


@contextmanager
def before_each_statement(act):
    log, handler = logging.getLogger("sqltree.sql"), logging.Handler()
    handler.emit = lambda record: act(record.getMessage())
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def test_success_leaves_nothing(con):
    frame = con.sql("FROM t").df()
    for data in ("t", "FROM t", con.table("t"), frame):
        with unharmed(con):
            sqltree.fit(data, "y", con=con, **QUICK).predict(data, con=con)


def test_a_setting_still_follows_the_database_afterwards(con):
    sqltree.fit("t", "y", con=con, **QUICK)
    con.cursor().execute("SET GLOBAL preserve_insertion_order = true")
    assert con.execute("SELECT current_setting('preserve_insertion_order')").fetchall() == [(True,)]


def test_the_progress_bar_is_off_during_a_call(con):
    con.execute("SET enable_progress_bar = true")
    with unharmed(con):
        tree = sqltree.fit("SELECT 1 AS x, current_setting('enable_progress_bar') AS y", "y", con=con)
    assert tree.classes == [False]


def test_a_locked_configuration_is_no_obstacle(con):
    con.execute("SET lock_configuration = true")
    with unharmed(con):
        assert sqltree.fit("t", "y", con=con, **QUICK).n_leaves > 1


@pytest.mark.parametrize("data", ["nope", "SELECT x, CAST(k AS INT) AS k, y FROM t", "FROM t WHERE false"])
def test_an_error_leaves_nothing(con, data):
    with unharmed(con), pytest.raises(SQLTreeError):
        sqltree.fit(data, "y", con=con)


def test_ctrl_c_before_any_statement_of_the_work_leaves_nothing(con):
    frame, statements = con.sql("FROM t").df(), []
    with before_each_statement(statements.append):
        sqltree.fit(frame, "y", con=con, max_depth=1, prune="none")
    last_of_work = max(index for index, text in enumerate(statements) if "GROUP BY" in text)
    for stop in range(last_of_work + 1):
        counter = iter(range(1000))

        def interrupt(text, stop=stop, counter=counter):
            if next(counter) == stop:
                raise KeyboardInterrupt

        with unharmed(con), before_each_statement(interrupt), pytest.raises(KeyboardInterrupt):
            sqltree.fit(frame, "y", con=con, max_depth=1, prune="none")


@pytest.mark.parametrize(("scratch", "listener_delay"), [("auto", 0), (False, 0), ("auto", 0.5)])
def test_ctrl_c_stops_a_long_statement_within_two_seconds(con, monkeypatch, scratch, listener_delay):
    sent, receive = [], socket.socket.recv

    def receive_late(reader, size):
        signals = receive(reader, size)
        time.sleep(listener_delay if signals else 0)
        return signals

    monkeypatch.setattr(socket.socket, "recv", receive_late)

    def press():
        sent.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)

    timer = threading.Timer(0.2, press)

    def arm(text):
        if ENDLESS in text and not text.endswith("LIMIT 0") and not timer.ident:
            timer.start()

    with unharmed(con), before_each_statement(arm), pytest.raises(KeyboardInterrupt):
        sqltree.fit(ENDLESS, "y", con=con, scratch=scratch)
    assert time.monotonic() - sent[0] < 2


def test_ctrl_c_does_not_wait_for_the_planner_to_finish_its_batch(con, monkeypatch):
    examined, search = [], Splitter.find_candidates

    def slowly(*arguments):
        examined.append(time.sleep(0.2))
        if len(examined) == 1:
            signal.raise_signal(signal.SIGINT)  # It reaches this thread, and so wakes no other.
        return search(*arguments)

    monkeypatch.setattr(Splitter, "find_candidates", slowly)
    monkeypatch.setattr(sparse, "CHUNK_SIZE", 8)
    monkeypatch.setattr(source, "MAX_RESULT_ROWS", 1)  # One feature at a time, so the second thread gets the first.
    with unharmed(con), pytest.raises(KeyboardInterrupt):
        sqltree.fit("t", "y", con=con)
    assert len(examined) < 10


def test_running_out_of_memory_leaves_nothing(con):
    con.execute("SET memory_limit = '30MB'; SET temp_directory = ''")
    with unharmed(con), pytest.raises(SQLTreeError, match="Out of Memory"):
        sqltree.fit(ROWS.format(50_000_000), "y", con=con)


def test_an_open_transaction_is_refused_and_keeps_its_writes(con):
    con.execute("BEGIN; INSERT INTO mine VALUES (2)")
    with pytest.raises(SQLTreeError, match=r"open transaction.*Commit"):
        sqltree.fit("nope", "y", con=con)
    assert con.execute("COMMIT; SELECT COUNT(*) FROM mine").fetchall() == [(2,)]


def test_a_transaction_that_has_failed_is_refused_too(con):
    with pytest.raises(duckdb.Error):
        con.execute("BEGIN; SELECT error('failed')")
    with pytest.raises(SQLTreeError, match="open transaction"):
        sqltree.fit("t", "y", con=con)


def test_a_partly_read_result_is_no_obstacle(con):
    con.execute("FROM range(1_000_000)").fetchone()
    assert sqltree.fit("t", "y", con=con, **QUICK).n_leaves > 1


def test_a_closed_connection_is_named(con):
    con.close()
    with pytest.raises(SQLTreeError, match="closed"):
        sqltree.fit("t", "y", con=con)


@pytest.mark.parametrize("sharing", ["a database", "a connection", "no connection"])
@pytest.mark.slow
def test_fits_that_run_at_once_do_not_disturb_each_other(con, sharing):
    frame = con.sql("FROM t").df()
    targets = ["y", "k", "x", "x > 3"]

    def fit(target):
        host = {"a database": con.cursor(), "a connection": con, "no connection": None}[sharing]
        return str(sqltree.fit("t" if host else frame, target, con=host, **QUICK))

    with unharmed(con), ThreadPoolExecutor(len(targets)) as threads:
        assert list(threads.map(fit, targets)) == list(map(fit, targets))


def test_a_read_only_database_is_enough_and_is_not_touched(tmp_path):
    path = tmp_path / "crm.duckdb"
    duckdb.connect(path).execute(f"CREATE TABLE t AS {ROWS.format(300)}").close()
    before = path.read_bytes()
    with duckdb.connect(path, read_only=True) as con, unharmed(con):
        tree = sqltree.fit("t", "y", con=con, **QUICK)
        with pytest.raises(SQLTreeError, match="read-only"):
            tree.predict_into("scores", "t", con=con)
    assert str(sqltree.fit("t", "y", con=path, **QUICK)) == str(tree)
    assert path.read_bytes() == before


@pytest.mark.slow
def test_without_scratch_nothing_is_created(con):
    statements = []
    with before_each_statement(statements.append):
        sqltree.fit("FROM t", "y", con=con, scratch=False, **QUICK)
    assert {text.split()[0] for text in statements} - {"BEGIN", "COMMIT", "SET", "RESET"} <= {"SELECT", "WITH"}


def test_scores_are_not_written_to_a_database_that_is_about_to_vanish():
    frame = pd.DataFrame({"x": [1, 2], "y": ["a", "b"]})
    with pytest.raises(SQLTreeError, match="con"):
        sqltree.fit(frame, "y").predict_into("scores", frame, con=None)
