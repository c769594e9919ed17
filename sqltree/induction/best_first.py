"""`max_leaves` for a tree that grows level by level: keep the splits that best-first growth would have made.

Best-first growth reaches a split once it has made every split above it. So it makes splits in the order of the worst
split on their path, called their bottleneck here. The splits that share a bottleneck are made one after another.
"""

import numpy as np

from sqltree.arrays import Floats, Mask
from sqltree.model.tree_arrays import TreeArrays
from sqltree.ragged import RaggedIndex


def best_first_splits(tree: TreeArrays, gain: Floats, max_leaves: int) -> Mask:
    """Mark the nodes whose splits best-first growth makes, with at most `max_leaves` leaves in each tree.

    `gain` is (n_nodes,) the total gain of each node's split. Of equal gains, the earlier node's comes first. A split
    that would add too many leaves is passed over.
    """
    added_leaves = np.maximum(tree.children.lengths - 1, 0)
    room = np.full(len(tree.roots), max_leaves - 1)
    if (np.bincount(tree.tree_index, added_leaves) <= room).all():
        return ~tree.is_leaf
    by_rank = np.lexsort((-_round_to_nine_digits(gain), tree.tree_index))
    rank = by_rank.argsort()

    is_made, is_pending = np.zeros(len(tree), dtype=bool), ~tree.is_leaf
    while (is_pending := is_pending & ~tree.in_subtrees(is_pending & (added_leaves > room[tree.tree_index]))).any():
        bottleneck = tree.along_path(np.maximum, np.where(is_pending, rank, -1))
        group_rank, group = np.unique(bottleneck[is_pending], return_inverse=True)
        group_leaves = np.bincount(group, added_leaves[is_pending])
        group_tree = tree.tree_index[by_rank[group_rank]]
        trees = RaggedIndex.of_equal_keys(group_tree)
        leaves_so_far, group_room = trees.cumsum(group_leaves, trees.sum(group_leaves)), room[group_tree]

        # Make the groups that fit whole, and the bottleneck of the next. The rest of that group is ranked anew.
        is_new = np.zeros(len(tree), dtype=bool)
        is_new[is_pending] = (leaves_so_far <= group_room)[group]
        head = by_rank[group_rank]
        is_new[head[leaves_so_far - group_leaves + added_leaves[head] <= group_room]] = True
        room -= np.bincount(tree.tree_index[is_new], added_leaves[is_new], len(room)).astype(np.int64)
        is_made |= is_new
        is_pending &= ~is_new
    return is_made


def _round_to_nine_digits(values: Floats) -> Floats:
    """Round, so that gains which differ only by the order of summation tie."""
    mantissa, exponent = np.frexp(values)
    return np.asarray(np.ldexp(mantissa.round(9), exponent))
