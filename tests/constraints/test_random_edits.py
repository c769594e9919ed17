"""Random options and random edits, each checked against every promise."""

from contextlib import suppress

import numpy as np
import pytest

from sqltree import SQLTreeError
from tests.constraints.tables import loans
from tests.constraints.test_constraints import MODES, MONOTONE, fit_loans, worst_step
from tests.constraints.test_editing import assert_figures_are_true, reloaded


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed > 1)) for seed in range(24)])
def test_random_constraints_and_edits(seed, tmp_path):
    rng = np.random.default_rng(seed)

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    frame = loans(one_of(60, 400, 1500), seed, one_of(0, 0.1, 0.5))
    mode = one_of(*MODES)
    target = "bad" if mode in ("c45", "laplace") else one_of("bad", "loss")
    options = {"min_leaf": one_of(None, 0.01, 0.08), "weight": one_of(None, "1.5 + owns::INT"), **MODES[mode]}
    options |= {"min_events": one_of(None, 3) if target == "bad" else None, "cuts": one_of(None, {"income": 10})}
    tree = fit_loans(frame, target, monotone=MONOTONE, **options)
    for _ in range(4):
        node, column = one_of(*tree.nodes).id, one_of(*tree.features)
        at = one_of(None, [], {"income": [30, 60], "age": 40, "grade": "B", "region": ["n"], "owns": True}[column])
        with suppress(SQLTreeError):  # An edit may break a constraint.
            tree = tree.split(node, column, frame, at=at) if rng.random() < 0.6 else tree.grow(node, frame)
        tree = reloaded(tree, tmp_path)
        assert worst_step(tree, frame[:20]) < 1e-12
        if 0 < (options["min_leaf"] or 0) < 1:
            assert min(each.n for each in tree.nodes) >= options["min_leaf"] * tree.root.n - 1e-6
    assert_figures_are_true(tree, frame, f"({options['weight'] or 1})")
