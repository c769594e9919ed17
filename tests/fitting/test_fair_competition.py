"""In the default fit, a column gains nothing from merely having many values, and noise makes no split."""

import numpy as np
import pandas as pd
import pytest


def step(rows, seed, low=0.25, high=0.75):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 10, rows)
    return pd.DataFrame({"x": x, "y": rng.random(rows) < np.where(x < 7, low, high)}), rng


def test_a_ticket_number_that_nearly_is_an_id_is_not_used(fit):
    frame, rng = step(900, seed=0)
    tree = fit(frame.assign(ticket=[f"T{number}" for number in rng.integers(0, 1500, 900)]))
    assert "ticket" in tree.features
    assert {node.feature for node in tree.nodes} == {"x", None}


def test_a_postal_code_of_noise_does_not_hide_a_rare_class(fit):
    frame, rng = step(60_000, seed=0, low=0.003, high=0.026)
    tree = fit(frame.assign(postcode=rng.integers(0, 4000, 60_000).astype(str)))
    assert [node.condition for node in tree.nodes] == [node.condition for node in fit(frame).nodes]
    assert tree.n_leaves == 2


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("n_values", [50, None], ids=["categories", "number"])
def test_noise_of_many_values_wins_no_more_often_than_noise_of_two(fit, grow, task, n_values):
    def wins(learn):
        roots = []
        for seed in range(12):
            rng = np.random.default_rng(seed)
            many = rng.integers(0, n_values, 300).astype(str) if n_values else rng.random(300)
            frame = pd.DataFrame({"two": rng.random(300) < 0.5, "many": many, "y": rng.integers(0, 2, 300)})
            roots.append(learn(frame, task=task, max_depth=1, validation=2).prune(n_leaves=2).root.feature)
        return roots.count("many")

    assert wins(fit) <= 7 < 10 <= wins(grow)


def test_a_rare_category_is_not_placed_by_its_one_row(fit, grow):
    common = [("safe", False)] * 200 + [("risky", True)] * 100
    frame = pd.DataFrame([*common, ("odd", True)], columns=["kind", "y"])
    assert grow(frame).root.split.groups == (("odd", "risky"), ("safe",))
    assert fit(frame, max_depth=1).root.split.groups == (("odd", "safe"), ("risky",))


def test_rare_categories_go_where_their_pool_belongs(fit):
    rare = [(f"rare{i}", i > 0) for i in range(20)]
    frame = pd.DataFrame([("safe", False)] * 200 + [("risky", True)] * 100 + rare, columns=["kind", "y"])
    assert fit(frame, max_depth=1).root.split.groups[1] == ("safe",)


def test_a_strong_split_of_many_categories_beats_a_weaker_one_of_two(fit):
    level = np.arange(16) % 8
    y = 10.0 * np.isin(level, [0, 3, 5, 6]) + np.arange(16) / 100
    frame = pd.DataFrame({"flag": (y > 5) ^ (np.arange(16) < 2), "level": level.astype(str), "y": y})
    assert fit(frame, max_depth=1).prune(n_leaves=2).root.feature == "level"


@pytest.mark.parametrize("rows", [600, 5000, 120_000])
@pytest.mark.slow
def test_one_true_split_gives_two_leaves(fit, rows):
    frame, rng = step(rows, seed=rows)
    assert fit(frame.assign(a=rng.random(rows), b=rng.choice([*"abcdefgh"], rows))).n_leaves == 2


def test_thousands_of_categories_do_not_take_the_root_of_an_unpruned_tree(grow):
    frame, rng = step(4000, seed=0, low=0.4, high=0.6)
    assert grow(frame.assign(junk=rng.integers(0, 1500, 4000).astype(str)), max_depth=1).root.feature == "x"
