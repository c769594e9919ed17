"""The shape of a tree, measured once for all the expressions that are written from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from sqltree.compiler.conditions import Condition, of_branches
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node


class Side(NamedTuple):
    """One way out of a fork.

    Attributes:
        share: The part that comes this way of a row that meets neither side's condition.
        leaves: The places in `model.leaves` of the leaves that lie this way.
        fork: What comes next; None at a leaf.
    """

    condition: Condition
    share: float
    leaves: range
    fork: Fork | None


@dataclass(frozen=True, eq=False, repr=False)
class Fork:
    """A choice between two sides. A node with more branches is halved again and again into several forks."""

    node: Node
    sides: tuple[Side, Side]


class Outline:
    """For each node's id, the `leaves` under it, its `height`, and its first fork if it splits."""

    def __init__(self, model: Model) -> None:
        self.leaves = {leaf.id: range(place, place + 1) for place, leaf in enumerate(model.leaves)}
        self.height = dict.fromkeys(self.leaves, 0)
        self.forks: dict[int, Fork] = {}
        for node in reversed(model.nodes):
            if node.children:
                self.leaves[node.id] = self._span(node.children)
                self.height[node.id] = 1 + max(self.height[child.id] for child in node.children)
                self.forks[node.id] = self._fork(node, node.children)

    def _span(self, siblings: Sequence[Node]) -> range:
        return range(self.leaves[siblings[0].id].start, self.leaves[siblings[-1].id].stop)

    def _fork(self, node: Node, children: Sequence[Node]) -> Fork:
        total = sum(child.n for child in children)

        def side(half: Sequence[Node]) -> Side:
            assert node.split
            return Side(
                of_branches(node.split, half[0].branch, half[-1].branch + 1),
                sum(child.n for child in half) / (total or 1),
                self._span(half),
                self._fork(node, half) if len(half) > 1 else self.forks.get(half[0].id),
            )

        middle = len(children) // 2
        return Fork(node, (side(children[:middle]), side(children[middle:])))


class Agreement:
    """Tells at once whether a run of leaves all give one answer, in which case the splits between them can go."""

    def __init__(self, answers: Sequence[object]) -> None:
        self._changes = [*accumulate((a != b for a, b in pairwise(answers)), initial=0)]

    def __call__(self, leaves: range) -> bool:
        return self._changes[leaves[0]] == self._changes[leaves[-1]]
