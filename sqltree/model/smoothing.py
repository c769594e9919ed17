"""From the counts in the nodes to the estimates that they give."""

import numpy as np

from sqltree.arrays import Floats, Ints


def shrink(own: Floats, weight: Floats, parent: Ints, depth: Ints, strength: float) -> Floats:
    """Hierarchical shrinkage (Agarwal et al. 2022) of `own`, which has a row for each node.

        estimate = parent's estimate + (own - parent's own) / (1 + strength / parent's weight)

    A node of no weight has nothing to add, and gives its parent's estimate.
    """
    estimate = own.copy()
    by_depth = np.argsort(depth, kind="stable")
    for nodes in np.split(by_depth, np.flatnonzero(np.diff(depth[by_depth])) + 1)[1:]:
        above = parent[nodes]
        if strength:
            trust = (weight[above] / (weight[above] + strength))[:, None]
            estimate[nodes] = estimate[above] - trust * own[above] + trust * own[nodes]  # In this order, no overflow.
        empty = nodes[weight[nodes] == 0]
        estimate[empty] = estimate[parent[empty]]
    return estimate


def class_shares(counts: Floats, laplace: bool = False) -> Floats:
    """Each row of counts as shares; with the Laplace correction, (count + 1) / (total + number of classes)."""
    counts = counts + laplace
    total = counts.sum(axis=-1, keepdims=True)
    return np.asarray(counts / np.where(total > 0, total, 1))
