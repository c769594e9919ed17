"""Trees made by hand or at random, so that scoring is tested apart from fitting."""

import random
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal

import pyarrow as pa

from sqltree import Tree
from sqltree.model.columns import Column, Kind, Role
from sqltree.model.splits import Split
from sqltree.model.target import Target
from tests.models import NodeSpec, model_of

KINDS = {
    **{bool: Kind.BOOLEAN, int: Kind.INTEGER, float: Kind.FLOAT, Decimal: Kind.DECIMAL, str: Kind.TEXT},
    **{date: Kind.DATE, time: Kind.TIME, datetime: Kind.TIMESTAMP},
}


def kind_of(value):
    return Kind.TIMESTAMPTZ if getattr(value, "tzinfo", None) else KINDS[type(value)]


def cut(feature, *cuts, missing=None):
    return Split(feature, cuts, missing=missing)


def groups(feature, *groups, missing=None):
    return Split(feature, groups=tuple(map(tuple, groups)), missing=missing)


def tree_of(preorder, classes=("no", "yes"), target=(), **options):
    """A tree from its splits and leaves in preorder. A leaf is its class counts or, with no classes, `(n, mean)`."""
    nodes, waiting, columns = [None] * len(preorder), [], {}
    for id, item in reversed(list(enumerate(preorder))):
        if isinstance(item, Split):
            children = tuple(waiting.pop() for _ in range(item.branches))
            nodes[id] = replace(_parent([nodes[child] for child in children], classes), split=item, children=children)
            if examples := item.cuts or sum(item.groups, ()):
                role = Role.CATEGORICAL if item.groups else Role.NUMERIC
                columns[item.feature] = Column(item.feature, kind_of(examples[0]), role)
            columns.setdefault(item.feature, Column(item.feature, Kind.FLOAT, Role.NUMERIC))
        else:
            n, values = (sum(item), item) if classes else (item[0], item[1:])
            nodes[id] = NodeSpec(float(n), tuple(map(float, values)))
        waiting.append(id)
    kind = kind_of(classes[0]) if classes else Kind.FLOAT
    target = replace(Target("y", kind, False, tuple(classes), 1 if len(classes) == 2 else None), **dict(target))
    described = (*(columns[name] for name in sorted(columns)), Column("y", kind, Role.TARGET))
    return Tree(model_of(target, described, tuple(nodes), **options))


def _parent(children, classes):
    n = sum(child.n for child in children)
    if classes:
        return NodeSpec(n, tuple(map(sum, zip(*(child.values for child in children), strict=True))))
    return NodeSpec(n, (sum(child.n * child.values[0] for child in children) / n,))


def churn(**options):
    """Leaves 1, 3 and 4 hold 40, 40 and 20 rows, of which 75%, 10% and 60% say yes."""
    preorder = [cut("age", 30.5), (10, 30), groups("plan", ["basic", "plus"], ["pro"]), (36, 4), (8, 12)]
    return tree_of(preorder, **options)


def one_class_each(split, **options):
    """A single split, whose branch i predicts the class i."""
    indexes = range(split.branches)
    return tree_of([split, *([int(k == i) for k in indexes] for i in indexes)], tuple(indexes), **options)


def chain(depth, feature=lambda level: "x", value=int, **options):
    """Each level peels off one value, and the classes alternate."""
    levels = [(cut(feature(level), value(level)), (1 - level % 2, level % 2)) for level in range(depth)]
    return tree_of([*(item for level in levels for item in level), (1 - depth % 2, depth % 2)], **options)


VALUES = {
    "f": [-2.5, -0.1, 0.0, 0.1, 0.3, 1.5, 1e9],
    "g": [0.25, 0.5, 0.75, 1.0],
    "i": [-3, 0, 1, 2, 7, 2**40],
    "d": [date(1999, 12, 31), date(2024, 2, 29), date(2024, 3, 1), date(2030, 1, 1)],
    "t": [datetime(2024, 1, 1), datetime(2024, 1, 1, 0, 0, 0, 1), datetime(2024, 1, 1, 12), datetime(2025, 1, 1)],
    "s": [*"abcdefghijkl"],
    "k": [1, 2, 3, 5, 8],
    "b": [False, True],
}


def random_tree(seed, leaves, n_classes=2, **options):
    """Splits of every form on the columns of `VALUES`. With no classes, a regression tree."""
    rng, preorder, waiting = random.Random(seed), [], [leaves]
    while waiting:
        if (size := waiting.pop()) == 1:
            counts = [rng.choice([0, 0, 1, 2, 5]) for _ in range(n_classes)]
            if counts:
                counts[rng.randrange(n_classes)] += 1
            preorder.append(counts or (rng.randint(1, 9), rng.choice([0, -1.5, rng.gauss(0, 100)])))
            continue
        while (split := _random_split(rng)).branches > size:
            pass
        ends = sorted(rng.sample(range(1, size), split.branches - 1))
        preorder.append(split)
        waiting += [stop - start for start, stop in zip([0, *ends], [*ends, size], strict=True)]
    return tree_of(preorder, tuple(f"c{index:02}" for index in range(n_classes)), **options)


def _random_split(rng):
    feature = rng.choice(list(VALUES))
    values, ways = VALUES[feature], min(rng.choice([2, 2, 2, 3, 4]), len(VALUES[feature]))
    missing = rng.choice([None, None, None, rng.randint(0, ways)])
    if feature in "skb":
        seen = rng.sample(values, rng.randint(ways, len(values)))
        return groups(feature, *(sorted(seen[way::ways]) for way in range(ways)), missing=missing)
    if feature in "fg" and rng.random() < 0.1:
        return Split(feature, missing=1)
    return cut(feature, *sorted(rng.sample(values, ways - 1)), missing=missing)


def random_rows(seed, count, gaps=0.25):
    """An Arrow table with an `id`, in which a share of the values is NULL or NaN."""
    rng = random.Random(seed)

    def column(values):
        lacking = [None, float("nan")] if isinstance(values[0], float) else [None]
        drawn = [rng.choice(lacking if rng.random() < gaps else values) for _ in range(count)]
        return pa.array(drawn, pa.array(values).type)

    return pa.table({"id": range(count), **{name: column(values) for name, values in VALUES.items()}})
