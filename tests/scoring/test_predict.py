"""predict, predict_proba, predict_into and the options of exported SQL."""

import logging
import sqlite3
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sqltree import SQLTreeError
from sqltree.compiler.rules import rule_descriptions
from tests.scoring.trees import churn, cut, groups, one_class_each, tree_of

CUSTOMERS = {"age": [20.0, 40.0, 40.0, None], "plan": ["pro", "basic", "pro", "pro"]}


def test_a_frame_keeps_its_index():
    frame = pd.DataFrame(CUSTOMERS, index=[*"dcba"])
    assert churn().predict(frame).to_dict() == {"d": "yes", "c": "no", "b": "yes", "a": "yes"}
    probabilities = churn().predict_proba(frame)
    assert list(probabilities) == ["no", "yes"]
    assert probabilities["yes"].to_dict() == pytest.approx({"d": 0.75, "c": 0.1, "b": 0.6, "a": 0.4 * 0.75 + 0.6 * 0.6})


def test_a_large_frame_keeps_its_order():
    x = np.random.default_rng(0).integers(0, 21, 500_000)
    tree = one_class_each(groups("x", range(0, 20, 2), range(1, 20, 2)))
    assert (tree.predict(pd.DataFrame({"x": x})) == x % 2).all()


def test_no_rows_give_no_predictions(database):
    table = database.load(pa.table(CUSTOMERS).slice(0, 0))
    assert churn().predict(table, database.con).empty
    assert churn().predict_proba(table, database.con).shape == (0, 2)
    assert churn().explain(table, database.con).empty
    assert churn().top(table, 3, database.con).empty


@pytest.mark.parametrize(("rows", "needs_weighted_sum"), [(3, False), (4, True)])
def test_the_weighted_sum_runs_only_for_data_that_needs_it(caplog, rows, needs_weighted_sum):
    with caplog.at_level(logging.DEBUG, "sqltree.sql"):
        churn().predict(pd.DataFrame(CUSTOMERS).head(rows))
    assert ("COALESCE" in caplog.text) == needs_weighted_sum


def test_the_error_names_an_absent_column(database):
    with pytest.raises(SQLTreeError, match=r'No column "plan".*Did you mean "plans"'):
        churn().predict(database.load({"age": [1.0], "plans": ["pro"]}), database.con)


def test_sqlite_does_not_read_an_absent_column_as_a_string(sqlite_database):
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sqlite_database.run(f"SELECT {churn().to_case('sqlite')} FROM (SELECT 40 AS age)")


@pytest.mark.parametrize(("column", "value"), [("age", "20"), ("plan", 1)])
def test_the_error_names_a_column_of_an_incompatible_type(database, column, value):
    with pytest.raises(SQLTreeError, match=f'Column "{column}".* trained on'):
        churn().predict(database.load({"age": [20.0], "plan": ["pro"], column: [value]}), database.con)


def test_integers_are_accepted_for_doubles_and_an_all_null_column_for_any_type(database):
    table = database.load({"age": [20, 40], "plan": pa.array([None, None], pa.float64())})
    assert churn().predict_proba(table, database.con)["yes"].tolist() == pytest.approx([0.75, 16 / 60])


def test_nan_is_missing_in_a_column_that_was_trained_as_integers():
    assert tree_of([cut("x", 1), (3, 0), (0, 1)]).predict(pa.table({"x": [np.nan, 2.0]})).tolist() == ["no", "yes"]


def test_dates_may_come_as_pandas_timestamps():
    frame = pd.DataFrame({"x": pd.to_datetime(["2024-01-01", "2024-01-02"])})
    assert one_class_each(cut("x", date(2024, 1, 1))).predict(frame).tolist() == [0, 1]


def test_a_file_is_read_with_the_trained_types(tmp_path, duckdb_database):
    (path := tmp_path / "codes.csv").write_text("x,y\n1,TBD\n2,TBD\n")
    tree = one_class_each(groups("x", ["01", "2"], ["1"]))
    assert tree.predict(path).tolist() == [1, 0]
    assert duckdb_database.run(tree.to_sql(str(path))) == [("1", "TBD", 1), ("2", "TBD", 0)]


def test_predict_into_replaces_only_when_asked_and_may_read_what_it_replaces(database):
    table = database.load(CUSTOMERS)
    churn().predict_into("scores", table, database.con, proba=True)
    with pytest.raises(SQLTreeError, match="replace=True"):
        churn().predict_into("scores", table, database.con)
    churn().predict_into("scores", "scores", database.con, keep="proba_yes", leaf=True, replace=True)
    result = database.run("SELECT * FROM scores ORDER BY 1")
    assert result == [(0.1, "no", 3), (0.6, "yes", 4), (pytest.approx(0.66), "yes", 4), (0.75, "yes", 1)]


def test_a_failure_halfway_leaves_the_old_table(duckdb_database):
    duckdb_database.load({"old": [1]}, "scores")
    rows = "SELECT IF(i = 9000, ERROR('halfway'), i) AS age, 'pro' AS plan FROM RANGE(10000) AS t(i)"
    with pytest.raises(SQLTreeError, match="halfway"):
        churn().predict_into("scores", rows, duckdb_database.con, replace=True)
    assert duckdb_database.run("SELECT * FROM scores") == [(1,)]


def test_a_plain_case_nests_only_the_branches_that_are_not_the_default():
    tree = tree_of([cut("age", 30.5), (10, 60), groups("plan", ["basic"], ["pro"]), (36, 4), (8, 12)], mix=False)
    assert tree.to_case("sqlite", leaf=True).replace("CAST(`plan` AS TEXT) COLLATE BINARY", "plan").splitlines() == [
        "CASE",
        "  WHEN `age` > 30.5 THEN CASE",
        "    WHEN plan = 'pro' THEN 4",
        "    ELSE 3",
        "  END",
        "  ELSE 1",
        "END",
    ]
    expected = """CASE WHEN "age" <= 30.5 THEN 'yes' WHEN "plan" = 'pro' THEN 'yes' ELSE 'no' END"""
    assert churn(mix=False).to_case("postgres") == expected


@pytest.mark.parametrize(
    ("options", "expected"), [({"proba": "no"}, 0.9), ({"proba": True}, 0.1), ({"leaf": True}, 3), ({}, "no")]
)
def test_to_case_gives_a_label_a_probability_or_a_leaf_id(duckdb_database, options, expected):
    query = f"SELECT {churn().to_case(**options)} FROM (SELECT 40 AS age, 'plus' AS plan)"
    assert duckdb_database.run(query) == [(expected,)]


def test_a_clash_of_names_says_how_to_rename(duckdb_database):
    tree, table = one_class_each(cut("Prediction", 1)), duckdb_database.load({"Prediction": [2]})
    with pytest.raises(SQLTreeError, match=r"rename=\{'prediction': 'tree_prediction'\}"):
        tree.to_sql(table)
    assert duckdb_database.con.sql(tree.to_sql(table, rename={"prediction": "score"})).columns == [
        "Prediction",
        "score",
    ]


def test_the_layout_does_not_change_the_users_query(duckdb_database):
    rows = "SELECT 20 AS age, 'two\n THEN lines' AS plan -- a comment"
    assert duckdb_database.run(churn().to_sql(rows)) == [(20, "two\n THEN lines", "yes")]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: churn().to_case("oracle"), "dialect must be one of"),
        (lambda: churn().to_case(proba="yse"), 'Did you mean "yes"'),
        (lambda: churn().to_case(proba="yes", leaf=True), "not both"),
        (lambda: churn().to_sql("t", rename={"lef": "x"}, leaf=True), 'Did you mean "leaf"'),
        (lambda: tree_of([(1, 2.0)], classes=()).to_sql("t", proba=True), "regression"),
        (lambda: tree_of([(1, 2.0)], classes=()).predict_proba("t"), "regression"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(SQLTreeError, match=message):
        call()


def test_rules_merge_the_conditions_on_a_column_and_say_where_missing_values_go():
    middle = [groups("plan", "ab", "c"), (5, 0), (0, 1)]
    rules = rule_descriptions(tree_of([cut("age", 30), (20, 0), cut("age", 45), *middle, (1, 1)]).model)
    assert rules[1] == "age <= 30 or missing"
    assert rules[4] == "30 < age <= 45 and (plan in {a, b} or missing)"
    assert rules[5] == "30 < age <= 45 and plan = c"
