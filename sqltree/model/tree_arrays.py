"""The one array form of a tree, used for growth, pruning, validation and saving."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sqltree.arrays import ArrayTable, Floats, Ints, Labels, Mask
from sqltree.ragged import RaggedArray, RaggedIndex


@dataclass(frozen=True, eq=False)
class TreeArrays(ArrayTable):
    """One or more trees, as parallel arrays with an entry for each node.

    A parent comes before its children, and siblings are in the order of their branches. Splits differ in size, so they
    are rows of a table of their own: `BinSplits` during a fit, and `Model.splits` after it.

    Attributes:
        parent: (n_nodes,) the index of the node's parent; -1 for a root.
        split: (n_nodes,) the row of the node's split in the table of splits; -1 for a leaf.
        stop_reason: (n_nodes,) why a leaf was not split; empty text for other nodes.
        weight: (n_nodes,) the weight of the node's training rows.
        statistics: (n_nodes, n_statistics) what the objective keeps of those rows. During growth these are the sums
            from the database. In a finished tree they are the weight of each class or, for regression, the mean and
            the sum of squared errors, followed by any that the objective adds.
        value: (n_nodes, n_outputs) what the node predicts as a leaf: class probabilities, or one number. It has no
            columns until growth has ended.
    """

    parent: Ints
    split: Ints
    stop_reason: Labels
    weight: Floats
    statistics: Floats
    value: Floats

    @classmethod
    def leaves(cls, parent: Ints, weight: Floats, statistics: Floats) -> TreeArrays:
        """Create new leaves, to be the roots of trees or to be concatenated to the tree that holds their parents."""
        count = len(parent)
        return cls(parent, np.full(count, -1), np.full(count, "", object), weight, statistics, np.empty((count, 0)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TreeArrays) and all(
            map(np.array_equal, self._columns(), other._columns(), strict=True)
        )

    # Structure

    @cached_property
    def roots(self) -> Ints:
        """(n_trees,) the index of each tree's root."""
        return np.flatnonzero(self.parent < 0)

    @cached_property
    def children(self) -> RaggedArray:
        """For each node, the indexes of its children."""
        by_parent = self.parent.argsort(kind="stable")[len(self.roots) :]
        return RaggedArray(np.bincount(self.parent[by_parent], minlength=len(self)), by_parent)

    @property
    def is_leaf(self) -> Mask:
        return self.split < 0

    @cached_property
    def depth(self) -> Ints:
        """(n_nodes,) the number of splits above each node."""
        return self.along_path(np.add, np.ones(len(self), np.int64)) - 1

    @cached_property
    def tree_index(self) -> Ints:
        """(n_nodes,) the number of the tree that each node belongs to."""
        numbers = np.zeros(len(self), np.int64)
        numbers[self.roots] = np.arange(len(self.roots))
        return self.along_path(np.add, numbers)

    @cached_property
    def levels(self) -> list[Ints]:
        """The indexes of the nodes at each depth, from the roots down."""
        return np.split(self.depth.argsort(kind="stable"), RaggedIndex(np.bincount(self.depth)).starts[1:])

    # Passing values down and up

    def along_path[Scalar: np.generic](self, operation: np.ufunc, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """Reduce each node's value with those of all its ancestors, by an operation such as `np.add`.

        Each pass doubles the length of the path that is covered, so a deep tree takes few passes.
        """
        result, ancestor = values.copy(), self.parent.copy()
        while len(unfinished := np.flatnonzero(ancestor >= 0)):
            above = ancestor[unfinished]
            result[unfinished] = operation(result[unfinished], result[above])
            ancestor[unfinished] = ancestor[above]
        return result

    def in_subtrees(self, tops: Mask) -> Mask:
        """Mark the nodes of `tops` and all their descendants."""
        return self.along_path(np.logical_or, tops)

    def over_subtree[Scalar: np.generic](self, operation: np.ufunc, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """Reduce each node's value with those of all its descendants. `values` has shape (n_nodes, ...)."""
        result = values.copy()
        for level in reversed(self.levels[1:]):
            operation.at(result, self.parent[level], result[level])
        return result

    def sum_children(self, values: Floats) -> Floats:
        """(n_nodes,) the sum of the values of each node's children; 0 for a leaf."""
        return np.asarray(np.bincount(self.parent + 1, values, len(self) + 1)[1:], dtype=float)

    # Making other trees. A method that returns a pair also gives the old index of every node of the new tree.

    def with_splits_in_order(self) -> TreeArrays:
        """Refer to a table that has only these nodes' splits, in their order."""
        return replace(self, split=np.where(self.is_leaf, -1, np.cumsum(~self.is_leaf) - 1))

    def select(self, nodes: Ints) -> TreeArrays:
        """Keep these nodes, in this order. The parent of each must be among them."""
        new_index = np.full(len(self) + 1, -1)  # The last entry serves the roots, whose parent is -1.
        new_index[nodes] = np.arange(len(nodes))
        return replace(self[nodes], parent=new_index[self.parent[nodes]])

    def cut_at(self, nodes: Mask, reason: str) -> tuple[TreeArrays, Ints]:
        """Turn these nodes into leaves with this stop reason, and remove their descendants."""
        nodes = nodes & ~self.is_leaf
        kept = np.flatnonzero(~self.in_subtrees(nodes[self.parent] & (self.parent >= 0)))
        split, stop_reason = np.where(nodes, -1, self.split), np.where(nodes, reason, self.stop_reason)
        return replace(self, split=split, stop_reason=stop_reason).select(kept), kept

    def in_preorder(self) -> tuple[TreeArrays, Ints]:
        """Renumber the nodes so that each comes just before its descendants."""
        size = self.over_subtree(np.add, np.ones(len(self), np.int64))
        # A node's index exceeds its parent's by 1, plus the sizes of the subtrees of its earlier siblings.
        by_parent = self.parent.argsort(kind="stable")
        siblings, sizes = RaggedIndex.of_equal_keys(self.parent[by_parent] + 1), size[by_parent]
        offset = np.empty(len(self), np.int64)
        offset[by_parent] = 1 + siblings.cumsum(sizes, siblings.sum(sizes)) - sizes
        order = self.along_path(np.add, offset).argsort()
        return self.select(order), order
