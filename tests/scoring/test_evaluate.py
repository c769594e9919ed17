"""evaluate, against scikit-learn's metrics on the oracle's predictions."""

import math
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx
from sklearn import metrics

from sqltree import SQLTreeError
from sqltree.analysis import evaluate
from tests import oracle
from tests.scoring.trees import churn, cut, random_rows, random_tree, tree_of


def labelled_rows(values, count=120):
    """A random table whose first ten rows have no target, and its other rows as dicts."""
    rng = random.Random(1)
    y = [None] * 10 + [rng.choice(values) for _ in range(count - 10)]
    table = random_rows(1, count).append_column("y", pa.array(y))
    table = table.append_column("w", pa.array([rng.choice([0, 0.5, 1, 3]) for _ in y]))
    return table, table.to_pylist()[10:]


@pytest.mark.parametrize(("n_classes", "weight"), [(2, None), (2, "w"), (3, "w")])
def test_classification(database, n_classes, weight):
    tree = random_tree(7, 10, n_classes)
    table, rows = labelled_rows(tree.classes)
    y, y_pred = [row["y"] for row in rows], [oracle.prediction(tree.model, row) for row in rows]
    probabilities = np.array([oracle.estimate(tree.model, row) for row in rows]).round(13)
    weights = {"sample_weight": [row[weight] if weight else 1 for row in rows]}

    result = tree.evaluate(database.load(table), database.con, weight=weight)
    assert (result.n, result.left_out) == (sum(weights["sample_weight"]), 10)
    assert result.accuracy == approx(metrics.accuracy_score(y, y_pred, **weights))
    assert result.baseline == approx(metrics.accuracy_score(y, [tree.root.prediction] * len(y), **weights))
    assert result.confusion.to_numpy() == approx(metrics.confusion_matrix(y, y_pred, **weights))
    precision, recall, *_ = metrics.precision_recall_fscore_support(y, y_pred, zero_division=0, **weights)
    assert (result.precision.tolist(), result.recall.tolist()) == (approx(precision), approx(recall))
    assert result.log_loss == approx(metrics.log_loss(y, probabilities, **weights))
    assert result.auc == (approx(metrics.roc_auc_score(y, probabilities[:, 1], **weights)) if n_classes == 2 else None)


def test_regression(database):
    tree = random_tree(7, 10, n_classes=0)
    table, rows = labelled_rows([-50, 3, 80])
    y, y_pred = [row["y"] for row in rows], [oracle.prediction(tree.model, row) for row in rows]
    weights = {"sample_weight": [row["w"] for row in rows]}
    result = tree.evaluate(database.load(table), database.con, weight="w")
    assert result.rmse == approx(metrics.root_mean_squared_error(y, y_pred, **weights))
    assert result.mae == approx(metrics.mean_absolute_error(y, y_pred, **weights))
    assert result.r2 == approx(metrics.r2_score(y, y_pred, **weights))
    assert f"r2    {result.r2:.4f}" in str(result)


def test_r2_is_accurate_for_a_target_with_a_large_offset():
    tree = tree_of([cut("x", 1), (1, 1e9), (1, 1e9 + 1)], classes=())
    assert tree.evaluate(pd.DataFrame({"x": [1, 2, 2], "y": [1e9, 1e9 + 1, 1e9 + 2]})).r2 == approx(0.5)


ROWS = {
    "age": [20.0, 20, 40, 40, 40],
    "plan": ["pro", "pro", "pro", "plus", "plus"],
    "y": ["yes", "no", "yes", "no", "no"],
}


def test_the_curves_have_a_point_for_each_probability():
    result = churn().evaluate(pd.DataFrame(ROWS))
    assert result.gains.to_numpy() == approx(
        np.array([[0.75, 0.4, 0.5, 0.5, 1.25], [0.6, 0.6, 1, 2 / 3, 5 / 3], [0.1, 1, 1, 0.4, 1]])
    )
    assert result.roc.to_dict("list") == {"fpr": approx([0, 1 / 3, 1 / 3, 1]), "tpr": [0, 0.5, 1, 1]}
    assert "accuracy  0.8000  (baseline 0.6000)" in str(result)
    assert result.plot().axes


def test_a_coarser_curve_leaves_the_auc_exact(monkeypatch):
    monkeypatch.setattr(evaluate, "CURVE_POINTS", 2)
    result = churn().evaluate(pd.DataFrame(ROWS))
    assert (len(result.gains), result.auc) == (2, 0.75)


def test_a_class_that_training_never_saw_counts_as_a_mistake(database):
    result = churn().evaluate(database.load({**ROWS, "y": ["maybe", "yes", "yes", "no", "no"]}), database.con)
    assert result.accuracy == 0.8
    assert result.confusion.loc["maybe"].to_dict() == {"no": 0, "yes": 1, "maybe": 0}


def test_a_target_that_is_an_expression(database):
    tree = tree_of([cut("x", 1), (3, 1), (1, 3)], (False, True), {"name": "delay > 15", "is_expression": True})
    result = tree.evaluate(database.load({"x": [1, 1, 2, 2], "delay": [0, 20, 30, None]}), database.con)
    assert (result.accuracy, result.auc, result.left_out) == (2 / 3, 0.75, 1)
    assert result.confusion.index.tolist() == [False, True]


def test_rows_of_one_class_have_no_auc():
    result = churn().evaluate(pd.DataFrame(ROWS).assign(y="no"))
    assert math.isnan(result.auc)
    assert "nan" in str(result)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": None}, "nothing to evaluate"),
        ({"w": -1}, "negative"),
        ({"w": "1"}, "must hold numbers"),
        ({"y": 1}, '"y"'),
    ],
)
def test_invalid_data_raises(changes, message):
    with pytest.raises(SQLTreeError, match=message):
        churn().evaluate(pd.DataFrame(ROWS).assign(**{"w": 1, **changes}), weight="w")
