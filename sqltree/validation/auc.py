"""The validated AUC of many subtrees at once, from the held-out rows at each node."""

import numpy as np

from sqltree.arrays import Floats, Ints
from sqltree.histograms.sparse import CHUNK_SIZE
from sqltree.pruning.cost_complexity import PruningPath
from sqltree.ragged import RaggedIndex


def auc_of_subtrees(path: PruningPath, subtrees: Ints, score: Floats, held_out: Floats) -> Floats:
    """Return (n_subtrees,) the share of the pairs of a positive and a negative row that each subtree ranks rightly.

    Only rows of the same fold are paired, since the scores of two trees cannot be compared. A tie counts as half. The
    result is NaN if there is no pair.

    Args:
        path: The pruning path of the folds' trees.
        score: (n_nodes,) the probability of the second class.
        held_out: (n_nodes, 2) the weight of each class among the held-out rows.
    """
    trees = path.tree
    nodes = np.flatnonzero(held_out.any(axis=1))
    nodes = nodes[np.lexsort((score[nodes], trees.tree_index[nodes]))]
    fold = trees.tree_index[nodes]
    ties = RaggedIndex.of_equal_keys(
        np.cumsum((np.diff(fold, prepend=0) != 0) | (np.diff(score[nodes], prepend=0) != 0))
    )
    folds = RaggedIndex.of_equal_keys(fold[ties.starts])
    first, last = (end[nodes] for end in path.subtrees_with_leaf)

    distinct, inverse = np.unique(subtrees, return_inverse=True)
    concordant = []
    for chunk in np.array_split(distinct, 1 + len(distinct) * len(nodes) // CHUNK_SIZE):
        is_leaf = (first <= chunk[:, None]) & (chunk[:, None] <= last)
        negatives, positives = (ties.sum(is_leaf * weight) for weight in held_out[nodes].T)
        below = folds.cumsum(negatives, folds.sum(negatives)) - negatives / 2
        concordant.append((positives * below).sum(axis=1))
    with np.errstate(invalid="ignore"):
        return np.asarray(np.concatenate(concordant)[inverse] / held_out[trees.roots].prod(axis=1).sum())
