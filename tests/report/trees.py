"""Models built by hand, so that the reports are tested apart from the fit."""

import math
import random

from sqltree.model.columns import Column, Kind, Role
from sqltree.model.fitted import SizeScore, Validation
from sqltree.model.splits import RunnerUp, Split
from sqltree.model.target import Target
from tests.models import NodeSpec, model_of, with_nodes

AWKWARD = ["R&D <new>", '</script><b id="x">', "$x$ and $\\nope{$", 'C:\\ "in" \\N &amp;', "_line\nbreak"]


def cut(feature, at, **others):
    return Split(feature, cuts=(at,), **others)


def churn():
    """100 customers, of whom 30 left."""
    by_plan = Split("plan", groups=(("basic",), ("plus", "pro")), gain=0.125)
    return model_of(
        Target("churn", Kind.BOOLEAN, classes=(False, True), positive=1),
        (
            Column("id", Kind.TEXT, Role.ID),
            Column("plan", Kind.TEXT, Role.CATEGORICAL, 3, 0.0),
            Column("age", Kind.INTEGER, Role.NUMERIC, 50, 0.1),
            Column("calls", Kind.INTEGER, Role.NUMERIC, 9, 0.0),
        ),
        (
            NodeSpec(
                100, (70, 30), 0, cut("age", 30, gain=0.12), (1, 4), None, (RunnerUp("calls", "calls <= 2", 0.05),)
            ),
            NodeSpec(40, (16, 24), 0, by_plan, (2, 3)),
            NodeSpec(20, (3, 17), stop="max_depth"),
            NodeSpec(20, (13, 7), stop="max_depth"),
            NodeSpec(60, (54, 6), stop="min_gain"),
        ),
        validation=Validation("10 folds", "Brier score", (SizeScore(3, 0.25, 0.3, 0.02, 0.82),)),
        notes=('"id" looks like an id.',),
    )


def prices():
    """Four prices: 10 and 20 for the small, 100 and 110 for the large."""
    return model_of(
        Target("price", Kind.FLOAT),
        (Column("area", Kind.FLOAT, Role.NUMERIC),),
        (
            NodeSpec(4, (60,), 8200, cut("area", 2.5, gain=2025), (1, 2)),
            NodeSpec(2, (15,), 50, stop="min_leaf"),
            NodeSpec(2, (105,), 50, stop="min_leaf"),
        ),
        criterion="squared_error",
    )


def awkward():
    """Every name is one that markup would misread. The test's p-value is too small for a double."""
    feature, classes = AWKWARD[1], tuple(sorted(AWKWARD))
    split = Split(feature, groups=tuple((name,) for name in AWKWARD), statistic=4000, log_p=-1000 * math.log(10))
    return model_of(
        Target(AWKWARD[2], Kind.TEXT, classes=classes),
        (Column(feature, Kind.TEXT, Role.CATEGORICAL),),
        (
            NodeSpec(50, (10,) * 5, split=split, children=(1, 2, 3, 4, 5)),
            *(NodeSpec(10, tuple(10 * (label == name) for label in classes), stop="pure") for name in AWKWARD),
        ),
        notes=(AWKWARD[1],),
    )


def with_empty_leaf():
    """As C4.5 leaves one for a category that no row at the node has."""
    split = Split("plan", groups=(("basic",), ("plus",), ("pro",)), gain=0.5)
    leaves = [NodeSpec(sum(counts), counts, stop="pure") for counts in [(6, 0), (0, 0), (0, 4)]]
    return with_nodes(churn(), (NodeSpec(10, (6, 4), split=split, children=(1, 2, 3)), *leaves))


def chain(depth):
    """Each level splits off one row."""
    nodes = []
    for level in range(depth):
        n, children = depth + 1 - level, (2 * level + 1, 2 * level + 2)
        nodes.append(NodeSpec(n, (n - 1 - level % 2, 1 + level % 2), 0, cut("age", level, gain=0.1), children))
        nodes.append(NodeSpec(1, (level % 2, 1 - level % 2), stop="pure"))
    return with_nodes(churn(), (*nodes, NodeSpec(1, (0, 1), stop="pure")))


def bushy(n_leaves, n_classes=2, features=("age", "income", "tenure_months")):
    """A random tree; with no classes, a regression tree."""
    rng = random.Random(n_leaves)
    shapes, waiting = [], [(None, n_leaves, [1.0] * (n_classes or 1), dict.fromkeys(features, (0, 10**6)))]
    while waiting:
        parent, size, odds, ranges = waiting.pop()
        if parent is not None:
            shapes[parent][2].append(len(shapes))
        feature = rng.choice(features)
        low, high = ranges[feature]
        shapes.append((odds, cut(feature, at := (low + high) // 2, gain=0.1), []))
        first = max(1, round(size * rng.uniform(0.2, 0.7)))
        for part, bounds in [(size - first, (at, high)), (first, (low, at))] if size > 1 else []:
            child_odds = [value * rng.lognormvariate(0, 0.7) for value in odds]
            waiting.append((len(shapes) - 1, part, child_odds, {**ranges, feature: bounds}))

    nodes = {}
    for id, (odds, split, children) in reversed(list(enumerate(shapes))):
        if children:
            nodes[id] = _parent_of([nodes[child] for child in children], split, children, n_classes)
        elif n_classes:
            size = rng.randint(30, 400)
            counts = tuple(round(size * value / sum(odds)) for value in odds)
            nodes[id] = NodeSpec(sum(counts), counts, stop="min_leaf")
        else:
            nodes[id] = NodeSpec(rng.randint(5, 400), (1000 * odds[0],), 1e6, stop="min_leaf")
    return model_of(
        Target(
            "y", Kind.TEXT, classes=tuple(f"class {i:02}" for i in range(n_classes)), positive={2: 1}.get(n_classes)
        ),
        tuple(Column(feature, Kind.INTEGER, Role.NUMERIC) for feature in features),
        tuple(reversed(nodes.values())),
        criterion="gini" if n_classes else "squared_error",
    )


def _parent_of(parts, split, children, n_classes):
    n = sum(part.n for part in parts)
    if n_classes:
        return NodeSpec(
            n, tuple(map(sum, zip(*(part.values for part in parts), strict=True))), 0, split, tuple(children)
        )
    mean = sum(part.n * part.values[0] for part in parts) / n
    sse = sum(part.sse + part.n * (part.values[0] - mean) ** 2 for part in parts)
    return NodeSpec(n, (mean,), sse, split, tuple(children))
