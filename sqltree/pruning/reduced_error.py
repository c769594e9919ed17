"""Reduced-error pruning (Quinlan 1987)."""

import numpy as np

from sqltree.arrays import TIE, Floats
from sqltree.model.tree_arrays import TreeArrays


def reduced_error_pruning(tree: TreeArrays, errors: Floats, forced_depth: int) -> frozenset[int]:
    """From the bottom up, find the nodes that can be leaves without raising the error on held-out rows.

    `errors` is (n_nodes,) the error of each node as a leaf. The top `forced_depth` levels keep their splits.
    """
    below, is_pruned = np.zeros(len(tree)), np.zeros(len(tree), dtype=bool)
    for level in reversed(tree.levels[forced_depth:]):
        is_pruned[level] = ~tree.is_leaf[level] & (errors[level] <= below[level] * (1 + TIE))
        least = np.where(tree.is_leaf[level] | is_pruned[level], errors[level], below[level])
        np.add.at(below, tree.parent[level], least)
    return frozenset(np.flatnonzero(is_pruned).tolist())
