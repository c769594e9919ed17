"""Smoothing: from a node's own class shares or mean to the value that it predicts."""

import numpy as np

from sqltree.arrays import Floats, share_of
from sqltree.model.tree_arrays import TreeArrays


def class_shares(counts: Floats, laplace: bool = False) -> Floats:
    """Turn (n_nodes, n_classes) counts into shares. Laplace's correction first adds 1 to every count."""
    counts = counts + laplace
    return share_of(counts, counts.sum(axis=-1, keepdims=True))


def shrink(tree: TreeArrays, unsmoothed: Floats, strength: float) -> Floats:
    """Apply hierarchical shrinkage (Agarwal et al. 2022) to (n_nodes, n_outputs) values.

        value = parent's value + (unsmoothed - parent's unsmoothed) / (1 + strength / parent's weight)

    A node with no rows gets its parent's value, whatever the strength.
    """
    value = unsmoothed.copy()
    for level in tree.levels[1:]:
        parent = tree.parent[level]
        if strength:
            factor = (tree.weight[parent] / (tree.weight[parent] + strength))[:, None]
            # The terms are in an order that cannot overflow.
            value[level] = value[parent] - factor * unsmoothed[parent] + factor * unsmoothed[level]
        empty = level[tree.weight[level] == 0]
        if len(empty):
            value[empty] = value[tree.parent[empty]]
    return np.asarray(value)
