"""Monotone constraints, kept by bounds on each node's value, as in LightGBM and scikit-learn.

Below a split on a monotone feature, the mean of two neighbouring children bounds all the values on either side. Two
rows that differ only in that feature part at such a split, so their scores are in order in every subtree.
"""

import numpy as np

from sqltree.arrays import Floats, Ints
from sqltree.model.tree_arrays import TreeArrays
from sqltree.ragged import RaggedIndex

UNBOUNDED = (-np.inf, np.inf)


def sibling_order(directions: Ints, n_known: Ints, branches: RaggedIndex) -> Ints:
    """Return (n_branches in all,) 1 if the next branch may not score lower, -1 if not higher, and 0 if it is free.

    Args:
        directions: (n_splits,) the constraint on each split's feature.
        n_known: (n_splits,) the number of branches that take values other than NULL.
    """
    return np.asarray(branches.repeat(directions) * (branches.position < branches.repeat(n_known) - 1))


def node_order(tree: TreeArrays, directions: Ints, n_known: Ints) -> Ints:
    """Return the (n_nodes,) `sibling_order` of a tree. The arguments have an entry for each row of its splits."""
    order, nodes = np.zeros(len(tree), np.int64), np.flatnonzero(~tree.is_leaf)
    children = tree.children[nodes]
    order[children.values] = sibling_order(directions[tree.split[nodes]], n_known[tree.split[nodes]], children.index)
    return order


def child_bounds(values: Floats, inherited: Floats, order: Ints) -> Floats:
    """Return (n, 2) the lower and upper bounds of some children, from their values and their parents' bounds."""
    values, bounds, left = np.clip(values, *inherited.T), inherited.copy(), np.flatnonzero(order)
    middle, direction = values[left] / 2 + values[left + 1] / 2, order[left]
    # With three branches or more, the bounds between them must be in order too.
    while len(late := np.flatnonzero((np.diff(left) == 1) & (direction[1:] * np.diff(middle) < 0))):
        middle[late + 1] = middle[late]
    side = (direction > 0).astype(np.int64)
    bounds[left, side], bounds[left + 1, 1 - side] = middle, middle
    return bounds


def node_bounds(tree: TreeArrays, values: Floats, order: Ints) -> Floats:
    """Return the (n_nodes, 2) bounds of a whole tree, from its (n_nodes,) values."""
    bounds = np.tile(UNBOUNDED, (len(tree), 1))
    for level in tree.levels[:-1]:
        children = tree.children[level].values
        bounds[children] = child_bounds(values[children], bounds[tree.parent[children]], order[children])
    return bounds


def within_bounds(tree: TreeArrays, value: Floats, order: Ints, positive: int | None) -> Floats:
    """Clip (n_nodes, n_outputs) values: the probabilities of two classes, by the positive one, or else one number."""
    if not order.any():
        return value
    output = positive or 0
    clipped = np.clip(value[:, output], *node_bounds(tree, value[:, output], order).T)[:, None]
    return np.where(np.arange(value.shape[1]) == output, clipped, 1 - clipped)
