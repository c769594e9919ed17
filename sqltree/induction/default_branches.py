"""Make the grown trees send each row to one leaf.

Growth divides a row with a missing value among the branches. Unless the tree is to mix them in scoring too, each split
then gets a default branch for such rows, and the nodes are counted again with every row whole.
"""

from dataclasses import replace

import numpy as np

from sqltree.arrays import Ints, Mask
from sqltree.binning.encoding import EncodedRows
from sqltree.histograms.recount import count_at_nodes
from sqltree.induction.grower import GrownTrees
from sqltree.induction.splitters.base import Splitter
from sqltree.model.tree_arrays import TreeArrays


def with_default_branches(grown: GrownTrees, rows: EncodedRows, splitter: Splitter, forced_depth: int) -> GrownTrees:
    """Give each split a default branch, recount the nodes by those, and remove the branches that are left too light.

    Args:
        rows: The training rows of all the trees.
    """
    grown = default_to_heaviest(grown)
    if splitter.search.missing_is_value:  # Growth has divided no row.
        return grown
    if any(rows.mappers[feature].column.null_share for feature in np.unique(grown.splits.feature).tolist()):
        grown = _recount(grown, rows, splitter)
    is_removed = _is_too_light(grown.trees, splitter, forced_depth)
    if is_removed.any():
        moves_rows = grown.trees.weight[is_removed].any()
        grown = default_to_heaviest(_without_branches(grown, is_removed))
        if moves_rows:  # They join a sibling, so this recount can leave no other branch too light.
            grown = _recount(grown, rows, splitter)
    # A node may have been split only for the sake of fractional rows, which have now gone elsewhere.
    is_pure = splitter.is_pure(grown.trees.statistics) & (grown.trees.depth >= forced_depth)
    grown = replace(grown, trees=grown.trees.cut_at(is_pure, "pure")[0])
    if not splitter.search.constraints.has_user_limits:
        return grown
    is_too_light_to_split = grown.trees.weight < splitter.search.least_weight(splitter.options.min_split or 0.0)
    return replace(grown, trees=grown.trees.cut_at(is_too_light_to_split, "min_split")[0])


def default_to_heaviest(grown: GrownTrees) -> GrownTrees:
    """Make the heaviest branch the default of each split that has none. The first wins a tie."""
    trees, default = grown.trees, grown.splits.default_branch.copy()
    nodes = np.flatnonzero(~trees.is_leaf)
    nodes = nodes[default[trees.split[nodes]] < 0]
    children = trees.children[nodes]
    default[trees.split[nodes]] = children.index.argmax(trees.weight[children.values]) - children.index.starts
    return replace(grown, splits=replace(grown.splits, default_branch=default))


def _recount(grown: GrownTrees, rows: EncodedRows, splitter: Splitter) -> GrownTrees:
    sums = count_at_nodes(rows, grown.trees, grown.splits, splitter.objective.node_aggregates)
    return replace(grown, trees=replace(grown.trees, weight=splitter.objective.weight(sums.T), statistics=sums))


def _is_too_light(trees: TreeArrays, splitter: Splitter, forced_depth: int) -> Mask:
    """Mark the branches that no row reaches, and those that have fallen below a limit that holds for them."""
    constraints = splitter.search.constraints
    is_limited = (trees.children.lengths[trees.parent] == 2) | constraints.limits_every_branch
    is_limited = np.where(trees.depth > forced_depth, is_limited, constraints.has_user_limits)
    is_light = (trees.weight == 0) | (is_limited & ~splitter.search.is_large_enough(trees.weight))
    is_light |= ~constraints.has_enough_events(splitter.objective, trees.statistics.T)
    return np.asarray(is_light & (trees.parent >= 0))


def _without_branches(grown: GrownTrees, is_removed: Mask) -> GrownTrees:
    """Remove these nodes with their subtrees. A split that is left with one branch gives way to that branch."""
    trees = grown.trees
    nodes = np.flatnonzero(~trees.is_leaf)
    branch_is_removed = np.zeros(grown.splits.n_branches.sum(), dtype=bool)
    branch_is_removed[grown.splits.branch_index.elements(trees.split[nodes])] = is_removed[trees.children[nodes].values]

    is_kept = ~trees.in_subtrees(is_removed)
    n_children = trees.sum_children(is_kept.astype(float))
    is_only_child = is_kept & (trees.parent >= 0) & (n_children[trees.parent] == 1)
    # A chain of only children becomes one node, in the place of its top and with the split of its bottom.
    top: Ints = trees.along_path(np.maximum, np.where(is_only_child, -1, np.arange(len(trees))))
    bottom = np.flatnonzero(is_kept & (n_children != 1))
    has_lost_all = ~trees.is_leaf[bottom] & (n_children[bottom] == 0)
    split, stop_reason = trees.split.copy(), trees.stop_reason.copy()
    split[top[bottom]] = np.where(has_lost_all, -1, trees.split[bottom])
    stop_reason[top[bottom]] = np.where(has_lost_all, "min_leaf", trees.stop_reason[bottom])
    parent = np.where(trees.parent >= 0, top[trees.parent], -1)
    merged = replace(trees, parent=parent, split=split, stop_reason=stop_reason)
    kept = merged.select(np.flatnonzero(is_kept & ~is_only_child))
    return replace(grown, trees=kept, splits=grown.splits.without_branches(branch_is_removed))
