"""Spark's own behaviour: DataFrames, jobs, executors and the lack of transactions."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet
import pytest

import sqltree
from sqltree import SQLTreeError
from tests.conftest import require
from tests.engines.samples import FEATURES, assert_same_tree, before_statement, ctrl_c, customers
from tests.engines.servers import spark_session

SYNTHETIC_ROWS = (
    "SELECT id / {rows} AS a, HASH(id) % 7 AS b, id / {rows} > 0.3 AND HASH(id) % 7 > 0 AS y FROM RANGE({rows})"
)


def fit(data, con=None):
    return sqltree.fit(data, "churn", con=con, features=FEATURES, max_depth=2, prune="none")


def session_state(database):
    """Return what a fit must leave unchanged: tables, settings, the number of persisted RDDs, and job tags."""
    context = database.con.sparkContext
    return database.tables(), database.con.conf.getAll, context._jsc.getPersistentRDDs().size(), context.getJobTags()


def test_concurrent_fits_of_dataframes_frames_and_files_clean_up(spark_database, tmp_path):
    spark, before = spark_database.con, session_state(spark_database)
    pyarrow.parquet.write_table(customers(), path := tmp_path / "customers.parquet")
    sources = [(spark.read.parquet(str(path)), None), (customers(), spark), (path, spark)]
    with ThreadPoolExecutor() as pool:
        for tree in pool.map(lambda source: fit(*source), sources):
            assert_same_tree(tree, fit(customers()))
    assert tree.predict(sources[0][0]).tolist() == tree.predict(customers()).tolist()
    assert session_state(spark_database) == before


def test_ctrl_c_cancels_the_job(spark_database):
    spark, before = spark_database.con, session_state(spark_database)
    endless = SYNTHETIC_ROWS.format(rows=10**13) + " WHERE HASH(id) = 0"
    with ctrl_c(after=4):
        sqltree.fit(endless, "y", con=spark)
    time.sleep(1)
    active = spark.sparkContext.statusTracker().getActiveJobsIds()
    spark.sparkContext.cancelAllJobs()  # Or a failure here would hang the other tests.
    assert active == []
    assert session_state(spark_database) == before


def test_connect_reads_dataframes_frames_and_files_and_cleans_up(spark_connect_database, tmp_path):
    spark = spark_connect_database.con
    before = spark.conf.getAll
    pyarrow.parquet.write_table(customers(), path := tmp_path / "customers.parquet")
    for source in [(spark.read.parquet(str(path)), None), (customers(), spark), (path, spark)]:
        assert_same_tree(fit(*source), fit(customers()))
    assert (spark_connect_database.tables(), spark.conf.getAll, spark.getTags()) == ([], before, set())


def test_ctrl_c_cancels_the_job_through_connect(spark_connect_database):
    spark = spark_connect_database.con
    with ctrl_c(after=4):
        sqltree.fit(SYNTHETIC_ROWS.format(rows=10**13) + " WHERE HASH(id) = 0", "y", con=spark)
    assert (spark.interruptAll(), spark_connect_database.tables()) == ([], [])


def test_a_service_that_forbids_settings_and_checkpoints_gives_the_same_tree(spark_connect_database, monkeypatch):
    from pyspark.errors import AnalysisException

    from sqltree.engines.spark.engine import PARSER_DEFAULTS, SETTINGS

    def refuse(*_, **__):
        raise AnalysisException("Not available here")

    spark, table = spark_connect_database.con, spark_connect_database.load(customers())
    get, hidden = spark.conf.get, {*SETTINGS, *PARSER_DEFAULTS}
    monkeypatch.setattr(type(spark.conf), "get", lambda _, key, *more: refuse() if key in hidden else get(key, *more))
    monkeypatch.setattr(type(spark.conf), "set", refuse)
    monkeypatch.setattr(type(spark.range(1)), "localCheckpoint", refuse)
    assert_same_tree(fit(table, spark), fit(customers()))


@pytest.mark.slow
@pytest.mark.parametrize("database", ["spark", "spark_connect"], indirect=True)
def test_a_change_during_the_fit_is_an_error(database):
    run = database.run
    run(f"CREATE TABLE customers USING parquet AS SELECT * FROM {database.load(customers())}")
    change = "INSERT INTO customers (id, age, churn) VALUES (-1, 200, 'maybe')"
    with before_statement("GROUP BY", lambda: run(change)), pytest.raises(SQLTreeError, match="changed"):
        fit("customers", database.con)


def test_a_table_in_another_schema_is_replaced_there(spark_database):
    run, table, tree = spark_database.run, spark_database.load(customers()), fit(customers())
    run("CREATE SCHEMA scores")
    for keep in (["plan"], ["id"]):
        tree.predict_into("scores.churn", table, con=spark_database.con, keep=keep, replace=True)
    assert run("SELECT COUNT(id) FROM scores.churn") == [(300,)]
    assert run("SHOW TABLES IN scores") == [("scores", "churn", False), ("", table, True)]
    run("DROP SCHEMA scores CASCADE")


def test_an_error_is_one_line(spark):
    with pytest.raises(SQLTreeError, match="nope") as caught:
        fit("nope", spark)
    assert "\n" not in str(caught.value)


@pytest.mark.slow
def test_bytes_collected_on_a_cluster_do_not_grow_with_the_rows():
    require("spark")
    command = [sys.executable, "-m", "tests.engines.test_spark"]  # A process can start only one kind of master.
    process = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=600)
    assert process.returncode == 0, process.stderr[-3000:]


def fit_on_a_cluster():
    """Fit on two table sizes, and check that the driver collects about as many bytes for each."""
    with spark_session("local-cluster[2,1,1024]") as spark:
        frame_class, collected_bytes = type(spark.range(1)), []
        to_arrow = frame_class.toArrow

        def counting_to_arrow(frame):
            table = to_arrow(frame)
            collected_bytes[-1] += table.nbytes
            return table

        frame_class.toArrow = counting_to_arrow
        for rows in (150_000, 1_200_000):
            collected_bytes.append(0)
            tree = sqltree.fit(spark.sql(SYNTHETIC_ROWS.format(rows=rows)), "y", max_depth=2, prune="none")
            assert (tree.root.n, tree.n_leaves) == (rows, 3)
        assert 0 < collected_bytes[1] < 1.1 * collected_bytes[0], collected_bytes
        assert len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) == 3  # The driver is one.


if __name__ == "__main__":
    fit_on_a_cluster()
