"""monotone, the limits on a leaf, cuts, where, and options that are SQL expressions."""

from datetime import date
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pytest

import sqltree
from sqltree import SQLTreeError
from sqltree.sklearn import SQLTreeClassifier
from tests.constraints.tables import GRADES, loans

MONOTONE = {"income": -1, "grade": 1, "owns": -1}
SWEEPS = {"income": np.linspace(-1, 101, 60), "grade": GRADES, "owns": [False, True]}
MODES = {
    "default": {},
    "unpruned": {"prune": "none"},
    "holdout": {"validation": 0.3},
    "laplace": {"smoothing": "laplace", "prune": "none", "max_depth": 6},
    "mixing": {"mix": True, "max_depth": 5},
    "branch": {"missing": "branch", "class_weight": "balanced"},
    "c45": {"algorithm": "c45", "min_leaf": 10},
    "chaid": {"algorithm": "chaid", "alpha_merge": 0.5},
    "forced": {"first_splits": ["region", "income"]},
}


def fit_loans(frame, target="bad", **options):
    if target == "loss":
        options.pop("class_weight", None)
    return sqltree.fit(frame, target, exclude={"bad", "loss"} - {target}, ordered={"grade": GRADES}, **options)


def worst_step(tree, rows, through_sql=False):
    """The most that a score moves the wrong way while one monotone column is swept over each row."""
    worst = 0
    for name, values in SWEEPS.items():
        swept = rows.loc[rows.index.repeat(len(values))].assign(**{name: np.tile(values, len(rows))})
        if through_sql:
            con = duckdb.connect()
            con.register("swept", swept.assign(position=range(len(swept))))
            query = tree.to_sql("swept", proba=[True] if tree.classes else False, keep="position")
            scores = con.sql(f"SELECT * FROM ({query}) ORDER BY position").df().iloc[:, -1]
        else:
            scores = tree.predict_proba(swept)[True] if tree.classes else tree.predict(swept)
        worst = max(worst, (-MONOTONE[name] * np.diff(scores.to_numpy(float).reshape(len(rows), -1))).max())
    return worst


@pytest.mark.parametrize(
    ("mode", "target"),
    [
        pytest.param(mode, target, marks=[pytest.mark.slow] * (seed > 2))
        for seed, mode in enumerate(MODES)
        for target in ("bad", "loss")
        if target == "bad" or mode not in ("c45", "laplace")
    ],
)
def test_a_sweep_never_moves_the_score_the_wrong_way(mode, target):
    frame = loans(seed=list(MODES).index(mode), null_share=0.1)
    tree, rows = fit_loans(frame, target, monotone=MONOTONE, **MODES[mode]), loans(60, 99, 0.2)
    assert {"income", "grade"} & {node.feature for node in tree.nodes}
    assert worst_step(tree, rows) < 1e-12
    assert worst_step(tree, rows, through_sql=True) < 1e-12
    assert worst_step(tree.prune(alpha=0), rows) < 1e-12
    assert worst_step(tree.prune(n_leaves=5), rows) < 1e-12


def test_the_same_fit_is_not_monotone_by_itself_and_the_constraint_costs_little():
    frame, new = loans(3000), loans(5000, 1)
    free, constrained = fit_loans(frame), fit_loans(frame, monotone=MONOTONE)
    assert worst_step(free, new[:60]) > 0.1
    assert constrained.evaluate(new).auc > free.evaluate(new).auc - 0.06


def test_chaid_merges_the_ranges_that_break_monotone():
    tree = fit_loans(loans(5000), algorithm="chaid", features="income", monotone={"income": -1}, max_depth=1)
    rates = [child.counts[True] / child.n for child in tree.root.children]
    assert len(rates) > 2
    assert rates == sorted(rates, reverse=True)


def test_monotone_follows_the_positive_class_and_reaches_the_estimator():
    frame = pd.DataFrame({"x": range(40), "y": ["a"] * 20 + ["b"] * 20})
    for positive, direction, n_leaves in [("a", -1, 2), ("a", 1, 1), ("b", 1, 2), ("b", -1, 1)]:
        model = SQLTreeClassifier(monotone={"x": direction}, positive=positive, prune="none")
        assert model.fit(frame[["x"]], frame.y).tree_.n_leaves == n_leaves


@pytest.mark.parametrize(
    "mode", [pytest.param(m, marks=[pytest.mark.slow] * (m not in ("unpruned", "forced"))) for m in MODES]
)
@pytest.mark.parametrize("algorithm", [{}, {"algorithm": "id3"}])
def test_the_limits_hold_in_the_delivered_tree(mode, algorithm):
    frame = loans(null_share=0.15)
    options = {**MODES[mode], **algorithm, "min_leaf": 0.03, "min_split": 0.1, "min_events": 8}
    tree = fit_loans(frame, **options)
    assert tree.n_leaves > 3
    for node in tree.nodes:
        assert node.n >= 45 - 1e-6
        assert node.counts[True] >= 8 - 1e-6
        assert node.is_leaf or node.n >= 150 - 1e-6


def test_small_categories_of_a_first_split_are_pooled():
    frame = loans()
    assert len(fit_loans(frame, first_splits="region", max_depth=1).root.children) == 6
    pooled = fit_loans(frame, first_splits="region", max_depth=1, min_leaf=20)
    assert pooled.root.split.groups == (("e",), ("n",), ("s",), ("w",), ("x", "y"))
    joined = fit_loans(frame, first_splits="region", max_depth=1, min_leaf=0.05)
    assert joined.root.split.groups == (("e",), ("n",), ("s",), ("w", "x", "y"))


def test_a_share_is_that_share_of_the_weight():
    frame = loans(1000)
    assert str(fit_loans(frame, min_leaf=0.05, prune="none")) == str(fit_loans(frame, min_leaf=50, prune="none"))
    weighted = fit_loans(frame, min_leaf=0.05, prune="none", weight="age * 100.5")
    assert min(node.n for node in weighted.nodes) >= 0.05 * weighted.root.n


@pytest.mark.parametrize("algorithm", ["cart", "c45", "chaid"])
def test_thresholds_are_the_allowed_ones(algorithm):
    tree = fit_loans(
        loans(), cuts={"income": 2.5, "age": [25, 30, 65]}, algorithm=algorithm, features=["income", "age"]
    )
    cuts = {
        name: {cut for node in tree.nodes if node.feature == name for cut in node.split.cuts} for name in tree.features
    }
    assert cuts["income"] and all(cut % 2.5 == 0 for cut in cuts["income"])
    assert cuts["age"] and cuts["age"] <= {25, 30, 65}


@pytest.mark.parametrize(
    ("values", "allowed", "threshold"),
    [
        ([0.21, 0.29, 0.31, 0.39], 0.1, 0.3),
        ([-250, -200, -199, 10**12], 100, -200),
        ([*map(Decimal, ["1.10", "1.20", "1.30", "9.99"])], 0.25, Decimal("1.25")),
        ([date(2024, month, 15) for month in (1, 2, 3, 4)], ["2024-01-31", date(2024, 2, 29)], date(2024, 2, 29)),
        ([1.0, 2.0, 3.0, float("inf")], np.array([2.5]), 2.5),
    ],
)
def test_cuts_of_each_kind_survive_saving(values, allowed, threshold, tmp_path):
    frame = pd.DataFrame({"x": values, "y": list("aabb")})
    tree = sqltree.fit(frame, "y", cuts={"x": allowed}, prune="none")
    assert repr(tree.root.threshold) == repr(threshold)
    tree.save(tmp_path / "tree.json")
    assert sqltree.load(tmp_path / "tree.json").split(0, "x", frame).root.threshold == threshold


@pytest.mark.slow
def test_constraints_hold_on_a_large_table():
    frame = loans(150_000, null_share=0.1)
    tree = fit_loans(frame, monotone=MONOTONE, min_leaf=0.01, min_events=100, cuts={"income": 0.25})
    assert worst_step(tree, frame[:100]) < 1e-12
    assert min(node.n for node in tree.nodes) >= 1500
    assert all(node.threshold % 0.25 == 0 for node in tree.nodes if node.feature == "income" and node.threshold)


def test_where_and_expressions_give_the_tree_of_the_prepared_table():
    frame = loans(600).assign(customer=np.arange(600) // 3)
    tree = fit_loans(frame, where="age > 25 OR owns", weight="1 + income / 50", groups="customer % 100")
    prepared = frame.query("age > 25 or owns").assign(
        w=lambda f: 1 + f.income / 50, customer=lambda f: f.customer % 100
    )
    expected = fit_loans(prepared.drop(columns="income"), weight="w", groups="customer")
    assert tree.n_leaves > 1
    pd.testing.assert_frame_equal(tree.rules(), expected.rules())
    assert "income" in fit_loans(frame, weight="1 + income / 50", features=["income"], max_depth=1).features


def test_a_column_may_be_in_the_target_and_be_the_weight():
    frame = pd.DataFrame({"x": [0, 0, 1, 1], "paid": [1.0, 9.0, 8.0, 32.0], "premium": [1.5, 3.5, 2.0, 8.0]})
    tree = sqltree.fit(frame, "paid / premium", weight="premium", task="regression", prune="none", min_leaf=0)
    assert (tree.features, tree.predict(frame).tolist()) == (["x"], pytest.approx([2, 2, 4, 4]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"region": 1}}, "have no order"),
        ({"monotone": {"income": 2}}, "monotone must be"),
        ({"monotone": {"incme": 1}}, 'Did you mean "income"'),
        ({"monotone": {"loss": 1}}, "not a feature"),
        ({"target": "region", "monotone": {"income": 1}}, "two classes or a number"),
        ({"target": "region", "min_events": 5}, "needs a positive class"),
        ({"target": "loss", "min_events": 5}, "needs a positive class"),
        ({"cuts": {"region": 1}}, "holds categories"),
        ({"cuts": {"income": 0}}, "a step above 0"),
        ({"cuts": {"income": ["high"]}}, "cuts gives 'high'"),
        ({"where": "age > 200"}, "as filtered, has no rows"),
        ({"where": "true; DROP TABLE t"}, "one SQL expression"),
        ({"weight": "age - 50"}, "weight age - 50 holds a negative"),
        ({"weight": "region || 'a'"}, "must hold numbers"),
    ],
)
def test_a_bad_constraint_is_named(options, message):
    with pytest.raises(SQLTreeError, match=message):
        fit_loans(loans(100), **options)
