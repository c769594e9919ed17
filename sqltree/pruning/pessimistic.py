"""C4.5's pruning: by an upper confidence bound on the training errors, with subtree raising."""

from collections.abc import Callable
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from sqltree.arrays import Floats, Ints, Mask
from sqltree.induction.objectives.classification import Classification
from sqltree.induction.splitters.c45 import J48_TOLERANCE
from sqltree.model.tree_arrays import TreeArrays
from sqltree.options import TreeOptions

ERROR_MARGIN = 0.1 + J48_TOLERANCE
"""A smaller tree is taken unless it is estimated to make more than this many more errors."""

Recount = Callable[[TreeArrays, Mask], Floats]
"""Returns the class counts of the training rows at each node of a tree. At the marked nodes, missing values are divided
in new shares."""


@np.errstate(divide="ignore", invalid="ignore")
def estimated_errors(weight: Floats, errors: Floats, confidence: float) -> Floats:
    """Return the upper end of a confidence interval on the errors of each leaf."""
    z = NormalDist().inv_cdf(1 - confidence)

    def from_one_error_up(errors: Floats) -> Floats:
        rate = (errors + 0.5) / weight
        spread = z * np.sqrt(rate / weight - rate * rate / weight + z * z / (4 * weight * weight))
        bound = weight * (rate + z * z / (2 * weight) + spread) / (1 + z * z / weight)
        return np.where(errors + 0.5 >= weight, np.maximum(weight, errors), bound)

    # The normal approximation fails below one error, so there the excess is interpolated from the exact one at none.
    excess_at_none, excess_at_one = (
        weight * (1 - confidence ** (1 / weight)),
        from_one_error_up(np.ones_like(errors)) - 1,
    )
    interpolated = errors + excess_at_none + errors * (excess_at_one - excess_at_none)
    return np.where(weight < J48_TOLERANCE, 0, np.where(errors < 1, interpolated, from_one_error_up(errors)))


def prune_pessimistically(
    tree: TreeArrays, objective: Classification, options: TreeOptions, forced_depth: int, recount: Recount
) -> tuple[TreeArrays, Ints]:
    """From the bottom up, replace each node with the best of a leaf, its own subtree and its heaviest child's subtree.

    The last needs the node's rows sent down that subtree. One pass over the rows serves all nodes whose children are
    finished. Returns the tree, and the rows of the splits that were raised.
    """

    def as_leaves(counts: Floats) -> Floats:
        return estimated_errors(*objective.errors(counts), options.confidence)

    is_finished, raised_splits = tree.is_leaf, np.empty(0, np.int64)
    while not is_finished[0]:
        is_ready = ~is_finished & (tree.sum_children((~is_finished).astype(float)) == 0)
        is_free = is_ready & (tree.depth >= forced_depth)
        heaviest = _heaviest_children(tree)
        may_raise = is_free & ~tree.is_leaf[heaviest] & options.subtree_raising
        if (is_ready & ~may_raise).any():  # Those that need no pass go first, so that each pass serves more nodes.
            is_ready, is_free, may_raise = is_ready & ~may_raise, is_free & ~may_raise, np.zeros_like(may_raise)

        as_leaf = as_leaves(tree.statistics)
        as_subtree, as_raised = tree.over_subtree(np.add, as_leaf * tree.is_leaf), np.full(len(tree), np.inf)
        counts = tree.statistics
        if may_raise.any():
            counts = _counts_if_raised(tree, may_raise, heaviest, recount)
            as_raised[may_raise] = tree.over_subtree(np.add, as_leaves(counts) * tree.is_leaf)[heaviest[may_raise]]
        becomes_leaf = is_free & (as_leaf <= np.minimum(as_subtree, as_raised) + ERROR_MARGIN)
        is_raised = is_free & ~becomes_leaf & (as_raised <= as_subtree + ERROR_MARGIN)
        is_finished = is_finished | (is_ready & ~is_raised)

        if is_raised.any():
            # A raised subtree is pruned again wherever new rows have reached it.
            counts = np.where(tree.in_subtrees(is_raised)[:, None], counts, tree.statistics)
            is_finished &= tree.is_leaf | (np.abs(counts - tree.statistics).max(axis=1) < 1e-9)
            raised_splits = np.append(raised_splits, tree.split[heaviest[is_raised]])
            tree, kept = _raise(replace(tree, weight=counts.sum(axis=1), statistics=counts), is_raised, heaviest)
            is_finished, becomes_leaf = is_finished[kept], becomes_leaf[kept]
        tree, kept = tree.cut_at(becomes_leaf, "pruned")
        is_finished = is_finished[kept]
    return tree, raised_splits


def _heaviest_children(tree: TreeArrays) -> Ints:
    """Return (n_nodes,) each node's heaviest child, of which the last wins a tie. The entry of a leaf is 0."""
    children, parent = np.arange(1, len(tree)), tree.parent[1:]
    most, heaviest = np.zeros(len(tree)), np.zeros(len(tree), np.int64)
    np.maximum.at(most, parent, tree.weight[children])
    is_tied = tree.weight[children] > most[parent] - J48_TOLERANCE
    np.maximum.at(heaviest, parent[is_tied], children[is_tied])
    return heaviest


def _raise(tree: TreeArrays, nodes: Mask, heaviest: Ints) -> tuple[TreeArrays, Ints]:
    """Give these nodes the splits and the children of their heaviest children. Also return each node's old index."""
    indexes = np.arange(len(tree))
    is_child = nodes[tree.parent] & (tree.parent >= 0)
    is_heaviest = is_child & (heaviest[tree.parent] == indexes)
    kept = np.flatnonzero(~tree.in_subtrees(is_child & ~is_heaviest) & ~is_heaviest)
    parent = np.where(is_heaviest[tree.parent] & (tree.parent >= 0), tree.parent[tree.parent], tree.parent)
    return replace(tree, parent=parent, split=np.where(nodes, tree.split[heaviest], tree.split)).select(kept), kept


def _counts_if_raised(tree: TreeArrays, nodes: Mask, heaviest: Ints, recount: Recount) -> Floats:
    """Return the tree's class counts, with those below each node's heaviest child as if that child were raised."""
    raised, old_index = _raise(tree, nodes, heaviest)
    is_recounted = raised.in_subtrees(nodes[old_index])
    leads_there = raised.over_subtree(np.logical_or, is_recounted)
    trial, kept = raised.cut_at(~leads_there, "")
    is_recounted, old_index = is_recounted[kept], old_index[kept]
    counts = tree.statistics.copy()
    counts[old_index[is_recounted]] = recount(trial, is_recounted)[is_recounted]
    return counts
