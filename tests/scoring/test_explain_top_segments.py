"""explain, top and segments."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import sqltree
from sqltree import SQLTreeError
from tests.scoring.trees import churn, cut, one_class_each, random_rows, random_tree, tree_of


def test_explain_gives_contributions_and_describes_fractional_rows():
    explanation = churn().explain(pd.DataFrame({"age": [40, None], "plan": ["pro", "pro"]}, index=["ann", "bob"]))
    ann, bob = explanation.loc["ann"], explanation.loc["bob"]
    assert (ann["leaf"], ann["path"], ann["shared"]) == (4, "(age > 30.5 or missing) and plan = pro", "")
    assert ann[["base", "contribution_age", "contribution_plan"]].tolist() == approx([0.46, 16 / 60 - 0.46, 1 / 3])
    assert bob["shared"] == "age is missing at node 0: 40% to age <= 30.5, 60% to age > 30.5"
    assert bob[["probability", "contribution_age"]].tolist() == approx([0.66, 0])


CUSTOMERS = {
    "id": [6, 5, 4, 3, 2, 1],
    "age": [20.0, 20, 20, 40, 40, 40],
    "plan": ["pro", "pro", "pro", "pro", "basic", "basic"],
    "spend": [10, None, 30, 100, 50, 1000],
    "region": ["n", "s", "s", None, "n", "s"],
}


@pytest.mark.parametrize(
    ("k", "options", "ids", "tied"),
    [
        (2, {}, [4, 5], [3, 3]),
        (np.int64(2), {}, [4, 5], [3, 3]),
        (2, {"tie_break": "spend"}, [6, 4], [3, 3]),
        (4, {"tie_break": "spend DESC", "keep": "id"}, [4, 6, 5, 3], [3, 3, 3, 1]),
        (2, {"value": "spend"}, [1, 3], [1, 1]),
        (9, {"value": "spend"}, [1, 3, 4, 6, 2, 5], [1] * 6),
        (1, {"per": "region"}, [6, 4, 3], [1, 2, 1]),
        (1, {"positive": "no"}, [1], [2]),
    ],
)
def test_top(database, k, options, ids, tied):
    best = churn().top(database.load(CUSTOMERS), k, database.con, **options)
    assert (best["id"].tolist(), best["tied"].tolist()) == (ids, tied)


def test_top_prefixes_an_added_column_whose_name_is_taken():
    best = churn().top(pd.DataFrame(CUSTOMERS).assign(rank="colonel"), 1, value="spend", keep=["id", "rank"])
    expected = {"id": 1, "rank": "colonel", "probability": 0.1, "expected_value": 100, "tree_rank": 1, "tied": 1}
    assert best.iloc[0].to_dict() == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows: churn().top(rows, 0), "k must be a whole number from 1"),
        (lambda rows: churn().top(rows, 1, value="plan"), "must hold numbers"),
        (lambda rows: one_class_each(cut("id", 1, 2)).top(rows, 1), "positive=0"),
        (lambda rows: churn().segments(rows, by="regoin"), 'Did you mean "region"'),
        (lambda rows: churn().segments(rows, by="1; DROP TABLE t"), "one SQL expression"),
        (lambda rows: churn().segments(rows.assign(w=-1), weight="w"), "negative"),
        (lambda rows: churn().segments(rows.head(0)), "no rows"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(SQLTreeError, match=message):
        call(pd.DataFrame(CUSTOMERS))


def two_months_of_customers():
    """January matches the training data. In February young customers churn far less, and no older one is on pro."""
    january = [(20.0, "pro", 10, 30), (40.0, "plus", 36, 4), (40.0, "pro", 8, 12)]
    february = [(20.0, "pro", 35, 5), (40.0, "plus", 54, 6)]
    return pd.DataFrame(
        {"month": date(2026, month, 1), "age": age, "plan": plan, "y": y}
        for month, groups in ((1, january), (2, february))
        for age, plan, no, yes in groups
        for y in ["no"] * no + ["yes"] * yes
    )


def test_segments_flag_drift_and_list_empty_leaves(database):
    result = churn().segments(database.load(two_months_of_customers()), database.con, by="month")
    assert result["month"].tolist() == [date(2026, 1, 1)] * 3 + [date(2026, 2, 1)] * 3
    assert result["leaf"].tolist() == [1, 3, 4] * 2
    assert result["share"].tolist() == approx([0.4, 0.4, 0.2, 0.4, 0.6, 0])
    assert result["train_rate"].tolist() == approx([0.75, 0.1, 0.6] * 2)
    assert result["rate"].tolist() == approx([0.75, 0.1, 0.6, 0.125, 0.1, np.nan], nan_ok=True)
    assert result["moved"].tolist() == [False, False, False, True, False, True]
    assert result.loc[3, ["rate_low", "rate_high"]].tolist() == approx(
        stats.binomtest(5, 40).proportion_ci(method="wilson")
    )


def test_segments_give_only_shares_for_unlabelled_data():
    result = churn().segments(two_months_of_customers().drop(columns="y"), by="month(month) = 2")
    assert "rate" not in result
    assert result["moved"].tolist() == [False] * 5 + [True]


def test_segments_find_the_target_in_any_letter_case():
    rows = two_months_of_customers()
    pd.testing.assert_frame_equal(churn().segments(rows.rename(columns=str.upper)), churn().segments(rows))


def test_segments_of_a_regression_tree(database):
    tree = tree_of([cut("x", 1), (50, 1e9), (50, 1e9 + 10)], classes=())
    low, high = [1e9 - 1, 1e9, 1e9 + 1], [1e9 + 19, 1e9 + 20, 1e9 + 21]
    result = tree.segments(database.load({"x": [1, 1, 1, 2, 2, 2], "y": low + high}), database.con)
    assert (result["mean"] - 1e9).tolist() == [0, 20]
    assert result.loc[0, "mean_high"] - 1e9 == approx(stats.ttest_1samp([-1, 0, 1], 0).confidence_interval().high)
    assert result["moved"].tolist() == [False, True]


def test_missing_values_alone_are_not_flagged_as_drift():
    rng = np.random.default_rng(0)
    x = rng.random(4000)
    rows = pd.DataFrame({"x": np.where(rng.random(4000) < 0.4, np.nan, x), "y": x > 0.6})
    tree = sqltree.fit(rows, "y", max_depth=1, prune="none", mix=True)
    result = sqltree.Tree(replace(tree.model, whole_rows=None)).segments(rows)  # As from a file of version 1.
    assert result["share"].max() > result["train_share"].max() + 0.1
    assert not result["moved"].any()


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def test_top_reads_a_sampled_query_once(request, engine):
    database = request.getfixturevalue(f"{engine}_database")
    table = database.load({"id": range(400), "age": [20.0] * 400, "plan": ["pro"] * 400})
    sample = f"SELECT * FROM {table} ORDER BY RANDOM() LIMIT 100"
    for _ in range(8):
        assert churn().top(sample, 30, database.con, value="id")["rank"].tolist() == [*range(1, 31)]


@pytest.mark.parametrize("n_leaves", [5, 500])
def test_top_gives_the_same_rows_from_a_table_as_from_a_query(duckdb_database, n_leaves):
    tree, table = random_tree(0, n_leaves, mix=False), duckdb_database.load(random_rows(0, 300))
    from_table, from_query = (
        tree.top(data, 20, duckdb_database.con, value="g") for data in (table, f"SELECT * FROM {table}")
    )
    pd.testing.assert_frame_equal(from_table, from_query)
