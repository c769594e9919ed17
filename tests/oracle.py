"""A tree walker in plain Python, to hold the SQL against. It reads the nodes and shares no code with the scorer."""

import math
from bisect import bisect_left


def branch_of(node, row):
    """The child that a row's value leads to, or None if the node has no branch for it."""
    split, value = node.split, row[node.feature]
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None if split.missing is None else node.children[split.missing]
    if split.groups:
        return next((child for child, group in zip(node.children, split.groups, strict=False) if value in group), None)
    return node.children[bisect_left(split.cuts, value)]


def leaf(model, row):
    """The row's one leaf: where it has no branch, it takes the default, or else the heaviest."""
    node = model.root
    while node.children:
        most, default = max(child.n for child in node.children), node.split.default
        heaviest = next(child for child in node.children if math.isclose(child.n, most))
        node = branch_of(node, row) or (heaviest if default is None else node.children[default])
    return node


def estimate(model, row):
    """The row's class probabilities or, for regression, a list of its one value."""
    if not model.mix:
        return list(leaf(model, row).estimate)
    total, waiting = [0.0] * len(model.root.estimate), [(model.root, 1.0)]
    while waiting:
        node, part = waiting.pop()
        if not node.children:
            total = [so_far + part * own for so_far, own in zip(total, node.estimate, strict=True)]
        elif child := branch_of(node, row):
            waiting.append((child, part))
        else:
            weight = sum(child.n for child in node.children)
            waiting += [(child, part * child.n / weight) for child in node.children]
    return total


def prediction(model, row):
    """The value, or the label of least expected cost; the first wins a tie."""
    target, shares = model.target, estimate(model, row)
    if not target.classes:
        return shares[0]
    places = range(len(target.classes))
    weights = target.class_weight or [1 for _ in places]
    costs = target.costs or [[actual != label for label in places] for actual in places]
    risks = [sum(shares[actual] * weights[actual] * costs[actual][label] for actual in places) for label in places]
    return next(label for label, risk in zip(target.classes, risks, strict=True) if risk <= min(risks) + 1e-11)
