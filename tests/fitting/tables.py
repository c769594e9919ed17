"""Random tables, and trees in a form that can be compared."""

import numpy as np
import pyarrow as pa
import pytest


def random_table(seed, rows=60, classes=2, missing=0.15, weights=False):
    """Mixed columns with a little signal. With no classes, `y` is a number."""
    rng = np.random.default_rng(seed)
    columns = {
        "real": rng.normal(size=rows).round(1),
        "whole": rng.integers(-3, 4, rows),
        "word": rng.choice(list("abcdef"), rows),
        "flag": rng.random(rows) < 0.4,
    }
    signal = columns["real"] + np.isin(columns["word"], ["a", "d"]) + rng.normal(size=rows)
    y = np.array(list("pqrst"))[signal.argsort().argsort() * classes // rows] if classes else signal.round(2)
    with_nulls = {name: pa.array(values, mask=rng.random(rows) < missing) for name, values in columns.items()}
    return pa.table(with_nulls | {"y": y} | ({"w": rng.integers(1, 5, rows)} if weights else {}))


def assert_same_tree(one, other):
    assert [(n.depth, n.condition) for n in one.nodes] == [(n.depth, n.condition) for n in other.nodes]
    for a, b in zip(one.nodes, other.nodes, strict=True):
        assert (a.n, *a.estimate) == pytest.approx((b.n, *b.estimate), rel=1e-7, abs=1e-9)
