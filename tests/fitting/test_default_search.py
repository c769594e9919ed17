"""How far the default fit searches: what tapers with the size of the table, and which branches it does not grow."""

import sys

import numpy as np
import pandas as pd
import pytest

from sqltree.induction import grower
from sqltree.induction.objectives.base import Objective
from sqltree.induction.objectives.regression import SquaredError
from sqltree.induction.splitters.base import Splitter
from tests.fitting.tables import assert_same_tree, random_table


@pytest.mark.parametrize(
    ("rows", "method"),
    [
        (999, "10 folds"),
        (1000, "5 folds"),
        (20_000, "2 of 5 folds"),
        (50_000, "1 of 5 folds"),
        (50_001, "20% of the rows held out"),
    ],
)
def test_the_folds_taper_and_the_tree_counts_every_row(fit, rows, method):
    tree = fit(f"SELECT i AS x, i % 10 = 0 OR i < {rows // 3} AS y FROM range({rows}) t(i)", max_depth=1)
    assert f"Validation ({method})" in str(tree)
    assert tree.root.n == pytest.approx(rows)
    assert tree.pruning_path().validation_score[0] == pytest.approx(1 - 2 / 3 * 0.1, abs=0.02)


def test_only_a_validated_fit_uses_bins_on_a_table_of_middle_size(fit, grow):
    rows = "SELECT i AS x, i > 12345 AS y FROM range(40000) t(i)"
    assert grow(rows).root.threshold == fit(rows, max_bins="exact").root.threshold == 12345
    assert 0 < abs(fit(rows, max_depth=1).root.threshold - 12345) < 40000 / 255


def test_an_interaction_is_found_below_splits_that_gain_nothing(fit):
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2, (15_000, 6))
    y = (bits[:, :4].sum(axis=1) % 2 == 1) ^ (rng.random(len(bits)) < 0.1)
    frame = pd.DataFrame(bits).add_prefix("bit").assign(y=y)
    assert (fit(frame).predict(frame) == y).mean() > 0.89


@pytest.mark.slow
def test_small_nodes_of_noise_are_not_grown(fit, grow):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((500, 3)), columns=["a", "b", "y"])
    grown = fit(frame, validation=2).prune(n_leaves=500)
    assert {leaf.stop for leaf in grown.nodes if leaf.is_leaf and leaf.n > 1} == {"no signal"}
    assert grown.n_leaves < grow(frame).n_leaves / 3


def test_a_node_that_cannot_enter_the_best_leaves_is_not_examined(grow, monkeypatch):
    examined, find = [], Splitter.find_candidates
    monkeypatch.setattr(Splitter, "find_candidates", lambda *call: examined.append(len(call[1])) or find(*call))
    table = random_table(0, rows=600, classes=0, missing=0)
    bounded, with_bound = grow(table, max_leaves=60), sum(examined)
    examined.clear()
    monkeypatch.setattr(SquaredError, "max_gain", Objective.max_gain)
    assert_same_tree(bounded, grow(table, max_leaves=60))
    assert with_bound < sum(examined)


def test_the_python_calls_of_growth_do_not_depend_on_the_nodes(grow, monkeypatch):
    calls, original = [], grower.Grower.grow

    def counted(*arguments, **options):
        sys.setprofile(lambda frame, event, _: "sqltree" in frame.f_globals["__name__"] and calls.append(event))
        try:
            return original(*arguments, **options)
        finally:
            sys.setprofile(None)

    def leaves_and_calls(rows):
        calls.clear()
        return grow(random_table(0, rows=rows, classes=0), max_depth=9, mix=True).n_leaves, len(calls)

    monkeypatch.setattr(grower.Grower, "grow", counted)
    (few, for_few), (many, for_many) = leaves_and_calls(70), leaves_and_calls(3000)
    assert many > 5 * few
    assert for_many < 1.3 * for_few
