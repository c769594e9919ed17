"""Awkward values and names give the right tree on each engine that has their type."""

from datetime import UTC, date, datetime
from decimal import Decimal
from math import inf, nan

import pyarrow as pa
import pytest

import sqltree
from sqltree import SQLTreeError

FULLY_GROWN = {"prune": "none", "min_split": 2, "min_leaf": 1}
NOON = datetime(2024, 2, 29, 12)
AWKWARD_STRINGS = ["O'Hare", "a,b", "C:\\", "5% ? $1 ${x}", "東京", "tea", "tea ", "Tea", "NULL", ""]
AWKWARD_NAMES = ["order", 'a.b "in"', "rowid", "n", "prediction", "node", "x0", "codes0", "w", "source", "5% ${x} `"]

CASES = {
    "single precision": {"x": pa.array([0.1, 1.0000001, 1.0000002, 1.0000004], pa.float32()), "y": list("abcd")},
    "neighbouring doubles": {"x": [1.0000000000000002, 1.0000000000000004, 10.0], "y": list("abc")},
    "extreme doubles": {"x": [-1.7976931348623157e308, 5e-324, 1e-323, 1.7976931348623157e308], "y": list("abcd")},
    "infinity and NaN": {"x": [-inf, 3.0, inf, nan, None], "y": ["lo", "mid", "hi", "gone", "gone"]},
    "large integers": {"x": [-(2**63), 2**53, 2**53 + 1, 2**63 - 1], "y": list("abcd")},
    "decimals": {"x": [Decimal("0.10"), Decimal("0.11"), Decimal("99999999999.99")], "y": list("abc")},
    "dates": {"x": [date(2024, 2, 28), date(2024, 2, 29)], "y": [True, False]},
    "microseconds": {"x": [NOON, NOON.replace(microsecond=1)], "y": [date(1850, 1, 1), date(2024, 1, 1)]},
    "timestamps with a time zone": {
        "x": [NOON.replace(tzinfo=UTC), NOON.replace(microsecond=1, tzinfo=UTC)],
        "y": [10, -1],
    },
    "text like numbers": {"x": [False, True, True], "z": ["1", "1", "01"], "y": ["01", "1", "1.0"]},
    "many categories": {"x": [f"k{i % 300}" for i in range(900)], "y": [i % 3 for i in range(900)]},
    "names": {name: [0, index] for index, name in enumerate(AWKWARD_NAMES[:-1])} | {"y": ["R&D <new>", "b"]},
    "a name like a variable": {AWKWARD_NAMES[-1]: [1, 2], "y": ["a", "b"]},
    "useless columns": {"c": [1, 1], "z": pa.array([None, None], pa.float64()), "x": [1, 2], "y": ["a", "b"]},
    "one row": {"x": [1], "y": ["a"]},
}


def fit_and_check_predictions(database, columns, **options):
    """Fit a fully grown tree, and check that it predicts every row's `y`, with the same Python type."""
    table = database.load({"i": range(len(columns["y"]))} | columns)
    tree = sqltree.fit(table, "y", con=database.con, exclude=["i"], **FULLY_GROWN | options)
    predictions = tree.predict(f"SELECT * FROM {table} ORDER BY i", con=database.con).tolist()
    assert predictions == columns["y"]
    if tree.classes:
        assert [(type(y), y) for y in tree.classes] == [(type(y), y) for y in sorted(set(columns["y"]))]
    return tree


@pytest.mark.parametrize("case", CASES)
def test_a_fully_grown_tree_reproduces_the_training_labels(database, case):
    fit_and_check_predictions(database, CASES[case], task="classification")


def test_awkward_strings_work_as_categories_and_classes(database):
    columns = {"x": AWKWARD_STRINGS, "y": AWKWARD_STRINGS[::-1]}
    assert fit_and_check_predictions(database, columns, algorithm="id3").n_leaves == len(AWKWARD_STRINGS)


def test_the_branch_for_missing_values_is_learned(database):
    columns = {"g": list("pppqqq"), "x": [1, 9, None] * 2, "y": [10, 20, 10, 110, 120, 120]}
    assert fit_and_check_predictions(database, columns, missing="branch").n_leaves == 4


@pytest.mark.parametrize(("low", "high"), [(0.0, 1e-15), (1e9, 1e9 + 1)])
def test_regression_with_a_tiny_scale_or_a_large_offset(database, low, high):
    table = database.load({"x": [1e-12, 2e-12, 3e-12, 4e-12], "y": [low, low, high, high]})
    tree = sqltree.fit(table, "y", con=database.con, task="regression", **FULLY_GROWN)
    assert [leaf.prediction for leaf in tree.root.children] == pytest.approx([low, high], rel=1e-12, abs=0)
    assert tree.n_leaves == 2


def test_targets_whose_squares_underflow(database):
    table = database.load({"x": [1, 2, 3], "y": [0.0, 1e-200, 1.0]})
    tree = sqltree.fit(table, "y", con=database.con, max_depth=1, **FULLY_GROWN)
    assert [leaf.prediction for leaf in tree.root.children] == pytest.approx([5e-201, 1.0], abs=0)


def test_weights_are_counts_and_rows_without_a_target_are_left_out(database):
    table = database.load({"x": [0, 1, 2, 3], "y": ["a", "b", None, "c"], "w": [70, 30, 5, 0]})
    tree = sqltree.fit(table, "y", con=database.con, weight="w", min_split=20)
    assert [(leaf.n, leaf.prediction) for leaf in tree.root.children] == [(70, "a"), (30, "b")]


def test_an_unseen_category_averages_the_branches(database):
    columns = {
        "g": list("nnnsssss"),
        "x": ["red", "red", "blue", "red", "red", "red", "green", "blue"],
        "y": ["yes", "yes", *["no"] * 6],
    }
    tree = fit_and_check_predictions(database, columns, algorithm="id3")
    unseen = database.load({"g": ["n", "n", "z"], "x": ["pink", "green", "red"]})
    assert tree.predict(unseen, con=database.con).tolist() == ["yes", "yes", "no"]


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("database", "depth"),
    [("sqlite", 1200), ("postgres", 1200), ("spark", 120), ("spark", 1200)],
    indirect=["database"],
)
def test_a_very_deep_tree(database, depth):
    columns = {"x": list(range(depth + 1)), "y": [i % 2 for i in range(depth + 1)]}
    assert fit_and_check_predictions(database, columns).depth == depth


@pytest.mark.slow
def test_without_scratch_growth_stops_at_the_depth_limit_and_says_so(database):
    table = database.load({"x": [*range(40), None], "y": [i % 2 for i in range(41)]})
    tree, limit = (
        sqltree.fit(table, "y", con=database.con, scratch=False, **FULLY_GROWN),
        16 if database.name == "spark" else 30,
    )
    assert tree.depth == limit
    assert tree.notes == [
        f"Growth stopped at depth {limit}, the limit without temporary tables. Allow those to grow deeper."
    ]


@pytest.mark.slow
def test_a_default_fit_without_scratch_does_not_fail_on_the_depth_limit(sqlite_database):
    table = sqlite_database.load({"x": [i // 30 for i in range(1200)], "y": [i // 30 % 2 for i in range(1200)]})
    options = {"con": sqlite_database.con, "scratch": False, "weight_type": "count"}
    assert "Growth stopped at depth 30" in sqltree.fit(table, "y", **options).notes[0]
    with pytest.raises(SQLTreeError, match="max_depth=30"):
        sqltree.fit(table, "y", max_depth=35, **options)


def test_more_columns_than_one_query_can_join(database):
    columns = {f"x{i}": [0.5, 1.5, 2.5] if i == 69 else ["a", "b", "a"] for i in range(70)}
    fit_and_check_predictions(database, columns | {"y": ["p", "q", "r"]})
