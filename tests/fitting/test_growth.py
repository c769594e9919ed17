"""Stopping rules, criteria, ordered columns, forced splits, and the queries that growth runs."""

import io
import logging

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.datasets import load_diabetes
from sklearn.tree import DecisionTreeRegressor
from tqdm import tqdm

import sqltree
from tests.fitting.tables import random_table

TABLE = random_table(0, rows=200, missing=0)
SIZES = ["small", "medium", "large", "huge"]


def leaves(tree):
    return [node for node in tree.nodes if node.is_leaf]


@pytest.mark.parametrize(
    ("options", "stop", "holds"),
    [
        ({"max_depth": 2}, "max_depth", lambda node: node.depth <= 2),
        ({"min_split": 40}, "min_split", lambda node: node.is_leaf or node.n >= 40),
        ({"min_leaf": 15}, "min_leaf", lambda node: node.n >= 15),
        ({"min_gain": 0.04}, "min_gain", lambda node: node.is_leaf or node.split.gain >= 0.04),
        ({"algorithm": "chaid"}, "not significant", lambda node: node.n >= 10),
    ],
)
def test_stopping_rules_hold_and_are_recorded(grow, options, stop, holds):
    tree = grow(TABLE, **options)
    assert tree.n_leaves > 1
    assert all(map(holds, tree.nodes))
    assert stop in {leaf.stop for leaf in leaves(tree)}


def test_cart_passes_through_a_split_of_no_gain(grow):
    assert grow("SELECT a, b, a <> b AS y FROM range(2) s(a), range(2) t(b)").n_leaves == 4


@pytest.mark.parametrize("count", [2, 7, 20])
def test_max_leaves_keeps_the_splits_of_best_first_growth(grow, count):
    x, y = load_diabetes(return_X_y=True, as_frame=True)
    peer = DecisionTreeRegressor(max_leaf_nodes=count, random_state=0).fit(x, y)
    tree = grow(x.assign(y=y), max_leaves=count)
    assert tree.n_leaves == count
    assert tree.predict(x).to_numpy() == pytest.approx(peer.predict(x))


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45", "chaid"])
def test_tests_agree_with_scipy(grow, algorithm):
    root = grow(TABLE, algorithm=algorithm, criterion="chi2", features="word", max_depth=1).root
    expected = stats.chi2_contingency([list(child.counts.values()) for child in root.children], correction=False)
    assert root.split.statistic == pytest.approx(expected.statistic)
    ways_to_merge = 1
    if algorithm == "chaid":  # Bonferroni's adjustment, for 6 categories.
        ways_to_merge = special.stirling2(6, len(root.children))
        assert ways_to_merge > 1
    assert root.split.log_p == pytest.approx(np.log(ways_to_merge * expected.pvalue))


def test_the_f_test_agrees_with_scipy(grow):
    frame = random_table(1, classes=0, missing=0).to_pandas()
    split = grow(frame, algorithm="id3", criterion="f_test", features="word").root.split
    expected = stats.f_oneway(*(group.y for _, group in frame.groupby("word")))
    assert (split.statistic, np.exp(split.log_p)) == pytest.approx((expected.statistic, expected.pvalue))


def test_p_values_beyond_a_double_still_rank_columns(fit):
    rows = "SELECT (i % 10 < 8) = (i % 2 = 0) AS weak, (i % 50 > 0) = (i % 2 = 0) AS strong, i % 2 AS y, 99 AS w"
    tree = fit(f"{rows} FROM range(1000) t(i)", algorithm="chaid", weight="w")
    assert tree.root.feature == "strong"
    assert tree.root.split.log_p == pytest.approx(np.log(2) + stats.norm.logsf(np.sqrt(tree.root.split.statistic)))


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45", "chaid"])
def test_ordered_levels_split_only_between_neighbours(grow, algorithm):
    frame = pd.DataFrame({"size": SIZES * 20, "y": [0, 1, 1, 0] * 20})
    stated = grow(frame, algorithm=algorithm, ordered={"size": SIZES})
    typed = grow(frame.astype({"size": pd.CategoricalDtype(SIZES, ordered=True)}), algorithm=algorithm)
    for tree in (stated, typed):
        assert tree.n_leaves == 3
        assert [level for group in tree.root.split.groups for level in group] == SIZES
        assert "'small'" in tree.to_case()


def test_many_categories_of_three_classes_are_ordered_well(grow):
    tree = grow("SELECT 'k' || (i % 300) AS x, i % 3 AS y FROM range(900) t(i)", task="classification")
    assert tree.n_leaves == 3


def test_chaid_pools_very_many_categories(fit):
    tree = fit("SELECT 'k' || (i % 300) AS x, i % 3 = 0 AS y FROM range(9000) t(i)", algorithm="chaid", max_depth=1)
    assert sum(min(child.counts.values()) for child in tree.root.children) < 100


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45", "chaid"])
def test_first_splits_make_the_top_levels_and_survive_pruning(fit, algorithm):
    tree = fit(TABLE, algorithm=algorithm, first_splits=["flag", "word"])
    assert tree.root.feature == "flag"
    assert [(child.feature, len(child.children)) for child in tree.root.children] == [("word", 6)] * 2


def test_a_missing_value_can_be_the_signal(grow):
    tree = grow("SELECT CASE WHEN i % 3 > 0 THEN i END AS x, i % 3 = 0 AS y FROM range(30) t(i)")
    assert [child.condition for child in tree.root.children] == ["x is not missing", "x is missing"]


def test_an_expression_target_hides_its_columns(grow):
    tree = grow(TABLE, "REAL > 0 AND whole > 0", max_depth=1)
    assert (tree.features, tree.classes) == (["word", "flag", "y"], [False, True])


def test_columns_may_be_named_in_another_case(grow):
    tree = grow(TABLE, "Y", features=["REAL"], max_depth=1)
    assert (tree.model.target.name, tree.features) == ("y", ["real"])


def test_runners_up_are_the_next_best_columns(grow):
    root = grow(TABLE, max_depth=1).root
    alone = {
        name: grow(TABLE, features=name, max_depth=1).root.split.gain for name in ("real", "whole", "word", "flag")
    }
    assert [root.feature, *(runner_up.feature for runner_up in root.runners_up)] == sorted(
        alone, key=alone.get, reverse=True
    )
    assert [runner_up.gain for runner_up in root.runners_up] == pytest.approx(sorted(alone.values(), reverse=True)[1:])


@pytest.mark.parametrize(("terminal", "progress"), [(True, True), (True, False), (False, True)])
def test_a_long_fit_shows_its_levels_on_a_terminal(grow, monkeypatch, terminal, progress):
    screen = type("Screen", (io.StringIO,), {"isatty": lambda self: terminal})()
    at_once = {"delay": 0, "mininterval": 0, "miniters": 1, "file": screen}
    monkeypatch.setattr("sqltree.training.tqdm", lambda **options: tqdm(**options | at_once))
    grow(TABLE, max_depth=3, progress=progress)
    assert ("3/3" in screen.getvalue()) == (terminal and progress)


def test_the_queries_of_a_level_do_not_depend_on_its_nodes(grow, caplog):
    def statements(**options):
        caplog.clear()
        with caplog.at_level(logging.DEBUG, "sqltree"):
            tree = grow(random_table(0, rows=2000), max_depth=6, mix=True, **options)
        return tree.n_leaves, len(caplog.records)

    (few, for_few), (many, for_many) = statements(min_leaf=100), statements()
    assert many > 3 * few
    assert for_many <= for_few + 6  # The larger tree may have two more levels.


def test_ranking_gives_each_number_its_best_cut(grow):
    ranking = sqltree.rank_features(TABLE, "y", criterion="gini").set_index("feature")
    stump = grow(TABLE, features="real", max_depth=1).root
    assert (ranking.gain["real"], ranking.threshold["real"]) == (pytest.approx(stump.split.gain), stump.threshold)
    assert ranking.gain.is_monotonic_decreasing


def test_rankings_and_entropy_draw():
    assert len(sqltree.rank_features(TABLE, "y").plot().axes[0].patches) == 4
    bars = sqltree.plot_entropy(TABLE, "y", "word").axes[0].patches
    left = sum(bar.get_width() * bar.get_height() for bar in bars)
    assert 1 - left == pytest.approx(sqltree.rank_features(TABLE, "y", features="word").gain[0])
