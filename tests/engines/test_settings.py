"""A connection's settings change no result, keep their effect on the user's own SQL, and are left as they were."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import sqltree
from sqltree.engines.registry import open_engine
from sqltree.syntax import select
from tests.engines import databases

FEATURES = ["Size (cm)", "plan", "at", "member", "price"]


@cache
def orders(n_rows=200):
    """Return rows whose values are easily changed by a setting: by letter case, escapes, time zones or Arrow types."""
    rng = np.random.default_rng(0)
    size, hours, quarters = rng.normal(size=n_rows), rng.integers(0, 40, n_rows), rng.integers(0, 12, n_rows)
    plan, member = rng.choice(["e", "E", "é", "C:\\d", "it's"], n_rows), rng.random(n_rows) < 0.4
    score = size + 3 * np.isin(plan, ["e", "C:\\d"]) - 3 * (plan == "é") + 3 * (hours > 20) + member + (quarters > 5)
    return pa.table(
        {
            "id": np.arange(n_rows),
            "Size (cm)": pa.array(size, mask=rng.random(n_rows) < 0.1),
            "plan": pa.array(plan, mask=rng.random(n_rows) < 0.1),
            "at": [datetime(2024, 3, 30, tzinfo=UTC) + timedelta(hours=int(hour)) for hour in hours],
            "member": member,
            "price": pa.array([Decimal(int(quarter)) / 4 for quarter in quarters], pa.decimal128(8, 2)),
            "late": score + rng.normal(size=n_rows) > 3,
        }
    )


@cache
def trained_tree():
    return sqltree.fit(orders(), "late", features=FEATURES, max_depth=4, prune="none")


def results(con):
    """Make each kind of call on the table `orders`, and return the results as text."""

    def as_text(frame):
        return f"{frame.to_csv(float_format='%.8f')}{frame.dtypes}"

    tree, fitted = trained_tree(), sqltree.fit("orders", "late", con=con, features=FEATURES, max_depth=3, validation=2)
    evaluation = tree.evaluate("orders", con=con)
    return {
        "fit": str(fitted),
        "rank_features": as_text(sqltree.rank_features("orders", "late", con=con, features=FEATURES)),
        "predict_proba": as_text(tree.predict_proba("orders", con=con)),
        "evaluate": f"{evaluation}{as_text(evaluation.gains)}",
        "segments": as_text(tree.segments("orders", con=con, by="at")),
        "top": as_text(tree.top("orders", 3, con=con, per="plan", tie_break="Size (cm)")),
        "explain": as_text(tree.explain("orders", con=con)),
    }


# DuckDB

DUCKDB_SETTINGS = {
    "order": "default_order = 'desc'; default_null_order = 'nulls_first'",
    "text": "default_collation = 'nocase.noaccent'; preserve_identifier_case = 'uppercase'",
    "numbers": "integer_division = true; ieee_floating_point_ops = false",
    "time": "TimeZone = 'Pacific/Chatham'; Calendar = 'japanese'; disable_timestamptz_casts = true",
    "lossless": "arrow_lossless_conversion = true; arrow_large_buffer_size = true",
    "views": "arrow_output_version = '1.5'; arrow_output_list_view = true",
    "plans": "preserve_insertion_order = false; disabled_optimizers = 'join_order,statistics_propagation'",
}
ALL_SETTINGS = "; ".join(DUCKDB_SETTINGS.values())


def duckdb_with(settings, locked=True):
    con = duckdb.connect(config={"threads": 4})
    databases.DuckDB(con).load(orders(), "orders")
    for setting in filter(None, settings.split("; ")):
        con.execute(f"SET {setting}")
    return con.execute(f"SET lock_configuration = {locked}")


@cache
def default_duckdb_results():
    with duckdb_with("") as con:
        return results(con)


@pytest.mark.parametrize(
    ("settings", "locked"),
    [
        pytest.param(ALL_SETTINGS, True, id="all locked"),
        pytest.param(f"{ALL_SETTINGS}; max_expression_depth = 15", False, id="all", marks=pytest.mark.slow),
        *(pytest.param(text, True, id=name, marks=pytest.mark.slow) for name, text in DUCKDB_SETTINGS.items()),
    ],
)
def test_duckdb_settings_change_no_result_and_are_kept(settings, locked):
    with duckdb_with(settings, locked) as con:
        before = con.execute("FROM duckdb_settings()").fetchall()
        assert results(con) == default_duckdb_results()
        assert con.execute("FROM duckdb_settings()").fetchall() == before


@pytest.mark.slow
def test_the_users_own_sql_follows_their_settings():
    query = "SELECT * REPLACE (id / 2 AS id) FROM orders WHERE plan = 'e' ORDER BY orders.id LIMIT 9"
    with duckdb_with(f"{DUCKDB_SETTINGS['order']}; integer_division = true; default_collation = nocase") as con:
        con.execute(f"CREATE VIEW latest AS {query}")
        expected = sorted(row[0] for row in con.execute(query).fetchall())
        assert min(expected) > 50
        for data in (query, "latest", con.sql(query)):
            assert sorted(trained_tree().top(data, 20, con=con)["id"]) == expected
        assert sqltree.fit("orders", "id / 100", con=con, features=["Size (cm)"], task="classification").classes == [
            0,
            1,
        ]


def test_a_division_in_a_generated_query_keeps_its_fraction():
    with duckdb_with("integer_division = true") as con, open_engine("orders", con) as engine:
        result = engine.fetch(select("SELECT (3 + 4) / 2 AS a, 1 / (5 / 2) AS b"))
    assert result.to_pylist() == [{"a": 3.5, "b": 0.4}]


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["lossless", "views"])
def test_kept_columns_of_any_type_ignore_the_arrow_settings(settings):
    query = """
        SELECT *, -5::HUGEINT AS huge, '00000000-0000-0000-0000-00000000000a'::UUID AS key, [member] AS list,
            {'p': price} AS struct, 'a'::ENUM('a', 'b') AS enum, 'a'::BLOB AS blob FROM orders
    """
    with duckdb_with(DUCKDB_SETTINGS[settings]) as con, duckdb_with("") as default:
        pd.testing.assert_frame_equal(trained_tree().top(query, 3, con=con), trained_tree().top(query, 3, con=default))


@pytest.mark.slow
def test_a_csv_file_is_read_alike(tmp_path):
    orders().to_pandas().to_csv(path := tmp_path / "orders.csv", index=False)
    with duckdb_with(ALL_SETTINGS) as con:
        assert trained_tree().predict(path, con=con).equals(trained_tree().predict(orders()))


def test_predictions_keep_a_frames_order_when_the_order_of_rows_is_locked_off():
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(1_000_000)}).eval("y = x > 0.5")
    tree = sqltree.fit(frame[:100], "y", prune="none")
    with duckdb_with("preserve_insertion_order = false") as con:
        assert tree.predict(frame, con=con).equals(tree.predict(frame))


# SQLite


@pytest.mark.slow
def test_sqlite_pragmas_change_no_result_and_are_kept(sqlite_database):
    sqlite_database.load(orders(), "orders")
    expected = results(sqlite_database.con)
    pragmas = {"full_column_names": 1, "short_column_names": 0, "count_changes": 1, "trusted_schema": 0}
    for pragma, value in pragmas.items():
        sqlite_database.run(f"PRAGMA {pragma} = {value}")
    assert results(sqlite_database.con) == expected
    assert {pragma: sqlite_database.run(f"PRAGMA {pragma}")[0][0] for pragma in pragmas} == pragmas


def test_sqlite_dates_may_be_converted_by_the_connection(monkeypatch):
    monkeypatch.setitem(sqlite3.converters, "TIMESTAMP", lambda text: datetime.fromisoformat(text.decode()))
    rows = pa.table({"x": [1, 2], "at": [datetime(2024, 1, 2, 3, 4, 5, 6), None], "y": [0.5, 1.5]})
    tree = sqltree.fit(rows, "y", features=["x"])
    with closing(sqlite3.connect(":memory:", detect_types=sqlite3.PARSE_DECLTYPES)) as con:
        databases.SQLite(con).load(rows, "t")
        assert tree.top("t", 1, con=con, tie_break="at")["at"].tolist() == [datetime(2024, 1, 2, 3, 4, 5, 6)]


# PostgreSQL

POSTGRES_SETTINGS = """
    SET timezone = 'Pacific/Chatham'; SET datestyle = 'German'; SET extra_float_digits = -5;
    SET standard_conforming_strings = off; SET backslash_quote = off; SET transform_null_equals = on;
    SET array_nulls = off; SET client_encoding = 'WIN1251'; SET search_path = public, pg_catalog, pg_temp
"""


@pytest.mark.parametrize("in_transaction", [False, True])
def test_postgres_settings_change_no_result_and_are_kept(postgres_database, in_transaction):
    postgres_database.load(orders(), "orders")
    con = postgres_database.con
    expected = results(con)
    con.execute(POSTGRES_SETTINGS + "; BEGIN" * in_transaction)
    before = postgres_database.run("SELECT name, setting FROM pg_settings")
    assert results(con) == expected
    trained_tree().predict_into("scores", "orders", con=con)
    assert postgres_database.run("SELECT name, setting FROM pg_settings") == before


@pytest.mark.parametrize("zone", ["Pacific/Chatham", "America/Lima"])
@pytest.mark.parametrize("database", ["postgres", "psycopg2"], indirect=True)
@pytest.mark.slow
def test_postgres_infinite_times_are_read_in_any_time_zone(database, zone):
    database.run(f"SET timezone = '{zone}'")
    query = "SELECT at::timestamptz, at AS y FROM UNNEST(ARRAY['-infinity', 'infinity']) AS at, GENERATE_SERIES(1, 20)"
    assert sqltree.fit(query, "y", con=database.con, prune="none").n_leaves == 2


# Spark

SPARK_SETTINGS = {
    "ansi.enabled": "false",
    "caseSensitive": "true",
    "datetime.java8API.enabled": "true",
    "execution.arrow.useLargeVarTypes": "true",
    "groupByAliases": "false",
    "groupByOrdinal": "false",
    "legacy.exponentLiteralAsDecimal.enabled": "true",
    "orderByOrdinal": "false",
    "parser.escapedStringLiterals": "true",
    "parser.quotedRegexColumnNames": "true",
    "session.timeZone": "Pacific/Chatham",
    "timestampType": "TIMESTAMP_NTZ",
}


@pytest.mark.timeout(600)
def test_spark_settings_change_no_result_and_are_kept(spark_database):
    spark_database.load(orders(), "orders")
    con, conf = spark_database.con, spark_database.con.conf
    expected = results(con)
    try:
        for key, value in SPARK_SETTINGS.items():
            conf.set(f"spark.sql.{key}", value)
        assert results(con) == expected
        assert sqltree.fit("SELECT id * 1e300D AS x, id > 9 AS y FROM orders", "y", con=con, prune="none").n_leaves == 2
        assert {key: conf.get(f"spark.sql.{key}") for key in SPARK_SETTINGS} == SPARK_SETTINGS
    finally:
        for key in SPARK_SETTINGS:
            conf.unset(f"spark.sql.{key}")
