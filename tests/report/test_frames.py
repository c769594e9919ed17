from dataclasses import replace

import duckdb
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sqltree
from sqltree.report.frames import columns_frame, importances, nodes_frame
from sqltree.report.rules import rules
from tests.report import trees


def test_rules_come_best_first_with_support_rate_and_lift():
    frame = rules(trees.churn())
    assert frame["leaf"].tolist() == [2, 3, 4]
    assert frame["prediction"].tolist() == [True, False, False]
    assert frame["support"].tolist() == [0.2, 0.2, 0.6]
    assert frame["rate"].tolist() == [0.85, 0.35, 0.1]
    assert frame["lift"].tolist() == pytest.approx([85 / 30, 35 / 30, 10 / 30])
    assert frame["rule"][2] == "age > 30 or missing"


def test_each_rule_has_its_own_clause():
    people = "(VALUES (20, 'basic'), (21, 'pro'), (50, 'pro')) AS people(age, plan)"
    selected = [duckdb.sql(f"SELECT age FROM {people} WHERE {sql}").fetchall() for sql in rules(trees.churn())["sql"]]
    assert selected == [[(20,)], [(21,)], [(50,)]]


def test_regression_rules_compare_means():
    assert rules(trees.prices())[["leaf", "mean", "difference", "sd"]].to_numpy().tolist() == [
        [2, 105, 45, 5],
        [1, 15, -45, 5],
    ]


def test_multiclass_rules_give_the_rate_of_the_predicted_class():
    frame = rules(trees.awkward())
    assert (frame["rate"].tolist(), frame["lift"].tolist()) == ([1] * 5, [5] * 5)


def test_an_empty_leaf_comes_last():
    assert rules(trees.with_empty_leaf())["leaf"].tolist() == [3, 1, 2]


def test_nodes_say_how_they_were_split_or_why_not():
    frame = nodes_frame(replace(trees.churn(), pruned=frozenset({1}))).set_index("node")
    assert frame["stop"].dropna().to_dict() == {1: "pruned", 4: "min_gain"}
    assert frame["parent"].dropna().to_dict() == {1: 0, 4: 0}
    assert frame.loc[0, ["feature", "gain", "n_False", "n_True"]].tolist() == ["age", 0.12, 70, 30]
    assert frame["runners_up"][0] == [("calls", "calls <= 2", 0.05)]


def test_importance_is_weighted_gain_and_lists_unused_features():
    frame = importances(trees.churn())
    assert frame["feature"].tolist() == ["age", "plan", "calls"]
    assert frame["importance"].tolist() == pytest.approx([12 / 17, 5 / 17, 0])


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_importance_agrees_with_scikit_learn(criterion):
    x, y = make_friedman1(400, 5, random_state=0)
    estimator, y = (DecisionTreeRegressor, y) if criterion == "squared_error" else (DecisionTreeClassifier, y > 14)
    expected = estimator(criterion=criterion, max_depth=3, min_samples_leaf=20).fit(x, y).feature_importances_
    data = pd.DataFrame(x, columns=list("abcde")).assign(y=y)
    tree = sqltree.fit(data, "y", criterion=criterion, max_depth=3, min_leaf=20, prune="none")
    assert tree.importances().sort_values("feature")["importance"].tolist() == pytest.approx(expected)


def test_a_lone_leaf_gives_no_feature_any_importance():
    assert importances(replace(trees.churn(), pruned=frozenset({0})))["importance"].tolist() == [0, 0, 0]


def test_columns_have_nulls_for_statistics_that_were_not_counted():
    frame = columns_frame(trees.churn()).set_index("column")
    assert frame.loc["age"].tolist() == ["integer", "numeric", 50, 0.1]
    assert frame.loc["id"].isna().tolist() == [False, False, True, True]


def test_a_rule_mentions_missing_values_only_where_training_had_some():
    rows = pd.DataFrame({"age": [20, 25, 40, 50, 60], "y": list("aabbb")})
    tree = sqltree.fit(rows, "y", prune="none")
    assert sorted(tree.rules()["rule"]) == ["age <= 32", "age > 32"]
    assert tree.rules()["sql"].str.contains("IS NULL").sum() == 1
    assert tree.explain(pd.DataFrame({"age": [None]}))["path"][0] == "age > 32 or missing"
