"""Each mistake is refused with its cause."""

import pytest

from sqltree import SQLTreeError

ROWS = "SELECT i AS age, 'k' || i % 3 AS plan, i % 2 = 0 AS churn, i / 2 AS spend, [i] AS tags FROM range(40) t(i)"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "chrun"}, 'No column "chrun".*Did you mean "churn"'),
        ({"target": "agee > 3"}, 'Did you mean "age"'),
        ({"target": "age > 3; DROP TABLE t"}, "one SQL expression"),
        ({"target": "tags"}, "cannot predict"),
        ({"exclude": ["plans"]}, 'Did you mean "plan"'),
        ({"features": ["churn"]}, "is the target"),
        ({"features": ["tags"]}, "cannot be split"),
        ({"features": []}, "No column .* is left"),
        ({"first_splits": ["tags"]}, "not a feature"),
        ({"ordered": {"plan": ["k0", "k1"]}}, "k2, which is not among"),
        ({"ordered": ["plan"]}, "ordered must be a dict"),
        ({"weight": "plan"}, "must hold numbers"),
        ({"validate_by": "plan"}, "needs dates"),
        ({"validate_by": "age", "validation": 5}, "must be a share"),
        ({"algorithm": "c5"}, "algorithm must be one of"),
        ({"criterion": "squared_error"}, "is for regression"),
        ({"algorithm": "id3", "criterion": "twoing"}, "cart alone"),
        ({"algorithm": "chaid", "criterion": "gini"}, "chi2 or f_test"),
        ({"task": "regression"}, "needs numbers"),
        ({"target": "spend", "algorithm": "c45"}, "does not do regression"),
        ({"target": "spend", "prune": "pessimistic"}, "this is regression"),
        ({"target": "spend", "class_weight": "balanced"}, "this is regression"),
        ({"max_depth": -1}, "max_depth"),
        ({"max_leaves": 2.5}, "max_leaves must be a whole"),
        ({"min_leaf": float("nan")}, "min_leaf"),
        ({"confidence": 0.9}, "confidence"),
        ({"max_bins": 1}, "max_bins"),
        ({"validation": 1}, "number of folds"),
        ({"validation": 1.5}, "between 0 and 1"),
        ({"positive": "maybe"}, "never has"),
        ({"class_weight": {True: -1}}, "weight of class True"),
        ({"costs": {True: 5}}, "each key is a pair"),
    ],
)
def test_a_bad_option(fit, options, cause):
    with pytest.raises(SQLTreeError, match=cause):
        fit(ROWS, **{"target": "churn"} | options)


@pytest.mark.parametrize(
    ("columns", "rows", "cause"),
    [
        ("i % 2 AS y, 1 AS w", 0, "no rows"),
        ("NULL::INT AS y, 1 AS w", 9, "no row with a value"),
        ("i % 2 AS y, i - 3 AS w", 9, "negative weight, -3"),
        ("i % 2 AS y, 0 AS w", 9, "zero in every row"),
        ("i % 2 AS y, nullif(i, 2) AS w", 9, "missing in 1 row"),
        ("i % 2 AS y, 'inf'::DOUBLE AS w", 9, "infinite weight"),
        ("i % 2 AS y, 1 / 500 AS w", 500, "Rescale"),
        ("1 / i AS y, 1 AS w", 9, "infinite values"),
        ("'order ' || i AS y, 1 AS w", 500, "looks like an id"),
        ("'c' || i % 2500 AS y, 1 AS w", 9000, "2,500 classes"),
        ("i % 2 AS y, 1 AS w, 'k' || i // 2 AS shop", 520_000, "260,000 categories"),
    ],
)
def test_bad_data(fit, columns, rows, cause):
    with pytest.raises(SQLTreeError, match=cause):
        fit(f"SELECT i AS x, {columns} FROM range({rows}) t(i)", weight="w", weight_type="count")


@pytest.mark.parametrize(
    ("choice", "cause"), [({}, "exactly one"), ({"nodes": [999]}, "999"), ({"alpha": -1}, "alpha")]
)
def test_a_bad_size(grow, choice, cause):
    with pytest.raises(SQLTreeError, match=cause):
        grow(ROWS, "churn", max_depth=2).prune(**choice)


def test_a_tree_past_the_deepest_level(grow, monkeypatch):
    monkeypatch.setattr("sqltree.induction.grower.MAX_DEPTH", 10)
    with pytest.raises(SQLTreeError, match="limit of 10 levels"):
        grow("SELECT i AS x, i % 2 AS y FROM range(20) t(i)")
