"""Cost-complexity pruning (Breiman et al. 1984): the sequence of subtrees that cutting the weakest link gives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqltree.arrays import TIE, Floats, Ints
from sqltree.model.tree_arrays import TreeArrays


@dataclass(frozen=True)
class PruningPath:
    """The nested subtrees of a tree. Subtree 0 is the whole tree, and subtree i + 1 is what step i leaves.

    Attributes:
        loss: (n_nodes,) the training loss of each node as a leaf.
        alpha: (n_steps + 1,) for each subtree, the least cost of a leaf at which it is the best.
        pruned_node: (n_steps,) the node that each step makes a leaf.
        step: (n_nodes,) the step that undoes each node's split; `n_steps` if none does.
    """

    tree: TreeArrays
    loss: Floats
    alpha: Floats
    pruned_node: Ints
    step: Ints

    @cached_property
    def n_leaves(self) -> Ints:
        """(n_steps + 1,) the size of each subtree."""
        return self.sum_over_leaves(np.ones(len(self.tree))).round().astype(np.int64)

    @property
    def subtrees_with_leaf(self) -> tuple[Ints, Ints]:
        """(n_nodes,) the first and the last subtree of which each node is a leaf. If none, the first is the greater."""
        first = np.where(self.tree.is_leaf, 0, self.step + 1)
        return first, np.where(self.tree.parent < 0, len(self.pruned_node), self.step[self.tree.parent])

    def sum_over_leaves(self, values: Floats) -> Floats:
        """Add up (n_nodes,) values over the leaves of each subtree, giving (n_steps + 1,)."""
        is_leaf = self.tree.is_leaf
        change = np.bincount(self.step[~is_leaf], (values - self.tree.sum_children(values))[~is_leaf], len(self.alpha))
        return np.cumsum(np.append(values[is_leaf].sum(), change[:-1]))

    def subtree_at(self, alpha: Floats | float) -> Ints:
        """Return the smallest of the subtrees that are best at this cost of a leaf."""
        return np.asarray(np.searchsorted(self.alpha, alpha * (1 + TIE), side="right") - 1)

    def largest_within(self, n_leaves: int) -> int:
        """Return the largest subtree with at most so many leaves or, if there is none, the smallest of all."""
        return min(int((self.n_leaves > n_leaves).sum()), len(self.pruned_node))

    def pruned_nodes(self, subtree: int) -> frozenset[int]:
        return frozenset(self.pruned_node[:subtree].tolist())


def pruning_path(tree: TreeArrays, loss: Floats, forced_depth: int = 0) -> PruningPath:
    """Find the path of one or more trees from the (n_nodes,) training loss of their nodes.

    The splits of the top `forced_depth` levels are never undone.
    """
    alpha, pruned_with = _effective_alphas(tree, loss, forced_depth)
    steps = np.flatnonzero((pruned_with == np.arange(len(tree))) & ~tree.is_leaf & (tree.depth >= forced_depth))
    steps = steps[alpha[steps].argsort(kind="stable")]
    alphas = alpha[steps]
    tie = np.cumsum(np.diff(alphas, prepend=-np.inf) > TIE * np.abs(alphas))
    n_leaves_below = tree.over_subtree(np.add, tree.is_leaf.astype(np.int64))
    steps = steps[np.lexsort((steps, n_leaves_below[steps], tie))]  # On a tie, the smaller branch goes first.

    step = np.full(len(tree), len(steps))
    step[steps] = np.arange(len(steps))
    for level in tree.levels:
        step[level] = step[pruned_with[level]]
    return PruningPath(tree, loss, np.append(0, alphas), steps, step)


def _effective_alphas(tree: TreeArrays, loss: Floats, forced_depth: int) -> tuple[Floats, Ints]:
    """Return each node's effective alpha, and the ancestor whose step undoes its split, or else the node itself.

    A step's effective alpha is the loss that it adds divided by the leaves that it removes. From the bottom up, each
    node's step merges with every step below it whose alpha is larger, since that one could not come first.
    """
    added_loss = loss - tree.sum_children(loss)
    added_loss[added_loss <= 1e-12 * loss] = 0
    removed_leaves = tree.children.lengths - 1.0
    alpha, pruned_with = np.zeros(len(tree)), np.arange(len(tree))
    row_in_level = np.empty(len(tree), np.int64)
    steps = ancestors = np.empty(0, np.int64)  # The unmerged steps below a level, and their ancestors in it.

    for level in reversed(tree.levels[forced_depth:]):
        nodes = level[~tree.is_leaf[level]]
        row_in_level[nodes] = np.arange(len(nodes))
        above, merged = row_in_level[ancestors], np.arange(len(steps))
        total_loss, total_leaves = added_loss[nodes], removed_leaves[nodes]
        # Merging raises a node's alpha, which may rule out some of the merged steps again (Dinkelbach's method).
        n_merged = -1
        while True:
            merged = merged[alpha[steps[merged]] > (total_loss / total_leaves)[above[merged]] * (1 + TIE)]
            if len(merged) == n_merged:
                break
            n_merged = len(merged)
            total_loss = added_loss[nodes] + np.bincount(above[merged], added_loss[steps[merged]], len(nodes))
            total_leaves = removed_leaves[nodes] + np.bincount(above[merged], removed_leaves[steps[merged]], len(nodes))

        added_loss[nodes], removed_leaves[nodes], alpha[nodes] = total_loss, total_leaves, total_loss / total_leaves
        pruned_with[steps[merged]] = ancestors[merged]
        steps = np.append(np.delete(steps, merged), nodes)
        ancestors = tree.parent[np.append(np.delete(ancestors, merged), nodes)]
    return alpha, pruned_with
