"""Statistics of a node's training rows, before any smoothing. A node with no rows gives NaN."""

import math

from sqltree.model.columns import Value
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node


def support(model: Model, node: Node) -> float:
    """The node's share of all the rows."""
    return node.n / model.root.n


def class_share(node: Node, label: Value) -> float:
    return node.counts[label] / sum(node.counts.values()) if node.n else math.nan


def ranked_class_shares(node: Node) -> list[tuple[Value, float]]:
    """(class, share) for each class that occurs in the node, with the largest share first."""
    total = sum(node.counts.values())
    shares = [(label, count / total) for label, count in node.counts.items() if count]
    return sorted(shares, key=lambda pair: -pair[1])


def rate_class(model: Model, node: Node) -> Value:
    """The class that a node's rate refers to: the positive class or, without one, the node's prediction."""
    positive = model.target.positive
    return node.prediction if positive is None else model.target.classes[positive]


def rate(model: Model, node: Node) -> float:
    """The share of the node's rows that are of its `rate_class`."""
    return class_share(node, rate_class(model, node))


def probability(model: Model, node: Node) -> float:
    """What the node scores for its `rate_class`. Smoothing moves it away from the rate."""
    return node.estimate[model.target.classes.index(rate_class(model, node))]


def is_visibly_smoothed(model: Model, node: Node) -> bool:
    """Whether the probability is a percentage point from the rate or, near 0% or 100%, a quarter of the way there."""
    scored = probability(model, node)
    return abs(scored - rate(model, node)) > min(max(min(scored, 1 - scored) / 4, 0.001), 0.01)


def lift(model: Model, node: Node) -> float:
    """The node's rate divided by the same class's share of all the rows."""
    return rate(model, node) / (class_share(model.root, rate_class(model, node)) or math.nan)


def mean(model: Model, node: Node) -> float:
    """The mean of a numeric target."""
    return model.tree.statistics.item(node.index, 0) if node.n else math.nan


def events(model: Model, node: Node) -> float:
    """The events of a node, in a tree of rates."""
    return round(model.tree.statistics.item(node.index, 0) * node.n, 6)


def deviation(model: Model, node: Node) -> float:
    """The standard deviation of a numeric target."""
    return math.sqrt(max(model.tree.statistics.item(node.index, 1), 0) / node.n) if node.n else math.nan
