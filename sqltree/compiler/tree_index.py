"""Facts about a tree's structure that all the expression builders need, computed once.

Leaves are in preorder, so the leaves of any subtree form one `range` of leaf indices.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from sqltree.compiler.conditions import Condition, branch_condition
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node


class BinaryBranch(NamedTuple):
    """One of the two branches of a `BinarySplit`.

    Attributes:
        share: Its share of the two branches' training weight. An unmatched row sends this fraction here.
        leaves: The indices of the leaves below it.
        next_split: The split that it leads to; None if it leads to a leaf.
    """

    condition: Condition
    share: float
    leaves: range
    next_split: BinarySplit | None


@dataclass(frozen=True, eq=False, repr=False)
class BinarySplit:
    """A two-way split at `node`. A multiway split is represented as a balanced tree of these."""

    node: Node
    branches: tuple[BinaryBranch, BinaryBranch]


class TreeIndex:
    """Lookups by node id.

    Attributes:
        leaf_ranges: The indices of the leaves in each node's subtree.
        heights: The height of each node's subtree; 0 for a leaf.
    """

    def __init__(self, model: Model) -> None:
        self.leaf_ranges = {leaf.id: range(index, index + 1) for index, leaf in enumerate(model.leaves)}
        self.heights = dict.fromkeys(self.leaf_ranges, 0)
        self._nodes = model.nodes
        for node in reversed(model.nodes):  # Children before parents.
            if node.children:
                self.leaf_ranges[node.id] = self._leaf_range(node.children)
                self.heights[node.id] = 1 + max(self.heights[child.id] for child in node.children)

    @cached_property
    def binary_splits(self) -> dict[int, BinarySplit]:
        """The top `BinarySplit` of each internal node. Only the mixing of branches needs these."""
        splits: dict[int, BinarySplit] = {}
        for node in reversed(self._nodes):
            if node.children:
                splits[node.id] = self._binary_split(node, node.children, splits)
        return splits

    def leaf_index(self, node: Node) -> int:
        """The index of a leaf or, for an internal node, of the first leaf below it."""
        return self.leaf_ranges[node.id][0]

    def _leaf_range(self, siblings: Sequence[Node]) -> range:
        return range(self.leaf_ranges[siblings[0].id].start, self.leaf_ranges[siblings[-1].id].stop)

    def _binary_split(self, node: Node, children: Sequence[Node], below: dict[int, BinarySplit]) -> BinarySplit:
        """The split between the first and second halves of `children`, which are adjacent children of `node`."""
        total = sum(child.n for child in children)

        def branch(half: Sequence[Node]) -> BinaryBranch:
            assert node.split
            return BinaryBranch(
                condition=branch_condition(node.split, half[0].branch, half[-1].branch + 1),
                share=sum(child.n for child in half) / total if total else len(half) / len(children),
                leaves=self._leaf_range(half),
                next_split=self._binary_split(node, half, below) if len(half) > 1 else below.get(half[0].id),
            )

        middle = len(children) // 2
        return BinarySplit(node, (branch(children[:middle]), branch(children[middle:])))


class EqualRuns:
    """Tells in constant time whether a range of leaves all have one value. Such a subtree needs no split in the SQL.

    Args:
        values: One for each leaf.

    Attributes:
        count: The number of runs of neighbouring leaves with equal values.
    """

    def __init__(self, values: Sequence[object]) -> None:
        self._run_ids = list(accumulate((a != b for a, b in pairwise(values)), initial=0))
        self.count = self._run_ids[-1] + 1

    def all_equal(self, leaves: range) -> bool:
        return self._run_ids[leaves[0]] == self._run_ids[leaves[-1]]
