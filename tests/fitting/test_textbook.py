"""The worked examples of the literature, with their figures."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

import sqltree
from sqltree.induction.splitters.chaid import log_bonferroni_multiplier


def textbook(name):
    return pd.read_csv(Path(__file__).parents[1] / "textbook" / f"{name}.csv")


def gains(table, target, **options):
    ranking = sqltree.rank_features(table, target, **options)
    return [(feature, round(gain, 3)) for feature, gain in zip(ranking.feature, ranking.gain, strict=True)]


def root_entropy(tree):
    """As the tree itself measures it."""
    return tree.pruning_path("impurity").loss.iloc[-1] / tree.root.n


def test_weather(fit):
    table = textbook("weather")
    assert gains(table, "play") == [("outlook", 0.247), ("humidity", 0.152), ("windy", 0.048), ("temperature", 0.029)]
    tree = fit(table, "play", algorithm="id3")
    assert root_entropy(tree) == pytest.approx(0.940, abs=5e-4)
    assert {child.condition: child.feature for child in tree.root.children} == {
        "outlook = overcast": None,
        "outlook = rainy": "windy",
        "outlook = sunny": "humidity",
    }
    assert tree.n_leaves == 5
    assert {leaf.stop for leaf in tree.nodes if leaf.is_leaf} == {"pure"}


def test_weather_with_numbers(fit):
    table = textbook("weather_numeric")
    left = {feature: 0.9403 - gain for feature, gain in gains(table, "play")}
    assert (left["outlook"], left["windy"]) == pytest.approx((0.694, 0.892), abs=1e-3)
    tree = fit(table, "play", algorithm="c45")
    sunny = tree.root.children[2]
    assert (tree.root.feature, sunny.condition, sunny.feature, sunny.threshold) == (
        "outlook",
        "outlook = sunny",
        "humidity",
        75,
    )


def test_weather_with_a_missing_outlook(fit):
    table = textbook("weather_missing")
    unknown = table[table.outlook.isna()]
    tree = fit(table, "play", algorithm="id3", features=["outlook"])
    assert [child.n for child in tree.root.children] == pytest.approx([3 + 3 / 13, 5 + 5 / 13, 5 + 5 / 13])
    assert tree.predict_proba(unknown)["yes"].item() == pytest.approx(9 / 14)
    from_known_rows = fit(table.dropna(), "play", algorithm="id3", features=["outlook"])
    assert from_known_rows.predict_proba(unknown).iloc[0].tolist() == pytest.approx([5 / 13, 8 / 13])


def test_weekend(fit):
    table = textbook("weekend")
    assert root_entropy(fit(table, "decision", algorithm="id3")) == pytest.approx(1.571, abs=5e-4)
    assert gains(table, "decision") == [("weather", 0.695), ("parents", 0.610), ("money", 0.281)]
    assert gains(table, "decision", where="weather = 'sunny'", exclude="weather") == [("parents", 0.918), ("money", 0)]


def test_games(fit):
    table = textbook("games")
    assert root_entropy(fit(table, "result", algorithm="id3")) == pytest.approx(1)
    assert gains(table, "result") == [("when", 0.351), ("where", 0)]


def test_gain_ratio_divides_by_the_entropy_of_the_branch_sizes():
    assert gains(textbook("weather"), "play", criterion="gain_ratio")[0] == (
        "outlook",
        round(0.2467 / entropy([5, 4, 5], base=2), 3),
    )


def test_the_pruning_example(fit):
    leaves = {  # The branch taken at each level, and the leaf's counts of yes and no.
        "2 5 - -": (3, 0),
        "2 6 - -": (2, 4),
        "3 7 - -": (2, 1),
        "3 8 - -": (0, 2),
        "4 10 - -": (3, 0),
        "4 9 12 -": (0, 4),
        "4 9 11 13": (4, 1),
        "4 9 11 14": (1, 3),
    }
    rows = [(*path.split(), y) for path, (yes, no) in leaves.items() for y in ["yes"] * yes + ["no"] * no]
    table = pd.DataFrame(rows, columns=list("abcdy"))
    table["b"] = table.b.isin(["5", "7", "9"])  # So that it divides each node, but not the root as well as `a`.
    table["c"], table["d"] = table.c == "12", table.d == "14"
    tree = fit(table, algorithm="id3", first_splits=list("abcd"))

    path = tree.pruning_path("error")
    assert path.n_leaves.tolist() == [8, 7, 5, 1]
    assert path.alpha.tolist() == pytest.approx([0, 1, 1.5, 1.5])
    assert path.loss.tolist() == pytest.approx([5, 6, 9, 15])
    counts = sorted((node.counts["yes"], node.counts["no"]) for node in tree.prune(n_leaves=5, loss="error").nodes)
    assert counts == sorted([(15, 15), (5, 4), (2, 3), (8, 8), (3, 0), (2, 4), (5, 8), (3, 0)])


def test_bonferroni_multipliers():
    found = [
        log_bonferroni_multiplier(11, 5, True, True),
        log_bonferroni_multiplier(10, 6, True, False),
        log_bonferroni_multiplier(5, 3, False, False),
    ]
    assert np.exp(found) == pytest.approx([714, math.comb(9, 5), 25])
