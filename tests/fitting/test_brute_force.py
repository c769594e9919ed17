"""A search in plain Python, over every split there is, finds none better than the tree's at any node."""

import math
from collections import Counter
from itertools import combinations

import pytest

from tests.fitting.tables import random_table
from tests.oracle import branch_of

FEATURES = ["real", "whole", "word", "flag"]


def weight(rows):
    return sum(w for _, w in rows)


def shares(rows):
    counts = Counter()
    for row, w in rows:
        counts[row["y"]] += w
    return Counter({label: count / weight(rows) for label, count in counts.items()})


def squared_error(rows):
    mean = sum(row["y"] * w for row, w in rows) / weight(rows)
    return sum(w * (row["y"] - mean) ** 2 for row, w in rows) / weight(rows)


IMPURITIES = {
    "gini": lambda rows: 1 - sum(p * p for p in shares(rows).values()),
    "entropy": lambda rows: -sum(p * math.log2(p) for p in shares(rows).values()),
    "error": lambda rows: 1 - max(shares(rows).values()),
    "squared_error": squared_error,
}


def total_gain(criterion, left, right):
    if criterion == "twoing":
        a, b = shares(left), shares(right)
        return weight(left) * weight(right) / weight(left + right) / 4 * sum(abs(a[k] - b[k]) for k in a | b) ** 2
    impurity = IMPURITIES[criterion]
    return weight(left + right) * impurity(left + right) - sum(weight(side) * impurity(side) for side in (left, right))


def every_split(rows, feature, missing):
    known = [pair for pair in rows if pair[0][feature] is not None]
    nulls = [pair for pair in rows if pair[0][feature] is None]
    values = sorted({row[feature] for row, _ in known})
    sizes = range(1, len(values))
    subsets = [c for n in sizes for c in combinations(values, n)] if feature == "word" else [values[:n] for n in sizes]
    yield known, nulls
    for subset in subsets:
        left = [pair for pair in known if pair[0][feature] in subset]
        right = [pair for pair in known if pair[0][feature] not in subset]
        yield from [(left + nulls, right), (left, right + nulls)] if missing == "branch" else [(left, right)]


@pytest.mark.parametrize("missing", ["fractional", "branch"])
@pytest.mark.parametrize(
    ("seed", "criterion", "classes", "min_leaf"),
    [
        (0, "gini", 2, 1),
        (1, "gini", 2, 9),
        (2, "gini", 4, 1),
        (3, "entropy", 2, 4),
        (4, "entropy", 3, 1),
        (5, "twoing", 4, 2),
        (6, "error", 3, 1),
        (7, "squared_error", 0, 1),
        (8, "squared_error", 0, 11),
    ],
)
def test_no_split_is_better(grow, seed, criterion, classes, min_leaf, missing):
    table = random_table(seed, classes=classes, weights=True)
    mix = missing == "fractional"  # This keeps the fractional counts that the splits were chosen by.
    tree = grow(
        table, weight="w", weight_type="count", criterion=criterion, min_leaf=min_leaf, missing=missing, mix=mix
    )
    assert tree.n_leaves > 3

    waiting = [(tree.root, [(row, row["w"]) for row in table.to_pylist()])]
    while waiting:
        node, rows = waiting.pop()
        assert node.n == pytest.approx(weight(rows))
        allowed = [
            total_gain(criterion, *sides)
            for feature in FEATURES
            for sides in every_split(rows, feature, missing)
            if min(map(weight, sides)) >= min_leaf - 1e-9
        ]
        if node.is_leaf:
            assert not allowed or len({row["y"] for row, _ in rows}) == 1
            continue
        sides = [[pair for pair in rows if branch_of(node, pair[0]) is child] for child in node.children]
        assert total_gain(criterion, *sides) == pytest.approx(max(allowed), abs=1e-9)
        assert node.split.gain * node.n == pytest.approx(max(allowed), abs=1e-9)
        without_branch = [pair for pair in rows if branch_of(node, pair[0]) is None]
        for child, side in zip(node.children, sides, strict=True):
            share = weight(side) / sum(map(weight, sides))
            waiting.append((child, side + [(row, w * share) for row, w in without_branch]))
