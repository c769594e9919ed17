"""`Node`, the read-only view of one node that users, reports and the SQL compiler work with."""

from dataclasses import dataclass

from sqltree.arrays import TIE
from sqltree.model.columns import Value, show
from sqltree.model.splits import RunnerUp, Split


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A node of a pruned tree.

    Attributes:
        id: Stays the same after pruning and saving. The root is 0.
        index: The node's position in the arrays of its model.
        parent: The parent's id; None at the root.
        branch: The node's index among its parent's children.
        depth: The number of splits above the node.
        condition: The test that leads here from the parent, in words; empty at the root.
        n: The weight of the node's training rows.
        counts: That weight by class; empty for regression.
        estimate: The probability of each class or, for regression, the value alone, after smoothing.
        prediction: The label, or the value.
        split: The node's `feature` with its `cuts` or `groups` of categories, and its `gain`; None for a leaf.
        children: The node of each branch. At a threshold, the first one has the lower values.
        stop: Why a leaf was not split; None for other nodes.
        runners_up: The best splits of up to three other columns.
    """

    id: int
    index: int
    parent: int | None
    branch: int
    depth: int
    condition: str
    n: float
    counts: dict[Value, float]
    estimate: tuple[float, ...]
    prediction: Value
    split: Split | None = None
    children: tuple[Node, ...] = ()
    stop: str | None = None
    runners_up: tuple[RunnerUp, ...] = ()

    @property
    def is_leaf(self) -> bool:
        """Whether the node has no children."""
        return not self.children

    @property
    def feature(self) -> str | None:
        """The column that the node splits on; None for a leaf."""
        return self.split.feature if self.split else None

    @property
    def threshold(self) -> Value | None:
        """The threshold of a two-way split on a number, date or time. `split.cuts` has all those of a CHAID node."""
        return self.split.cuts[0] if self.split and len(self.split.cuts) == 1 else None

    @property
    def shares(self) -> tuple[float, ...]:
        """Each child's share of the training weight. A tree that mixes branches does so in these shares."""
        total = sum(child.n for child in self.children)
        return tuple(child.n / total if total else 1 / len(self.children) for child in self.children)

    @property
    def default_branch(self) -> int:
        """The index of the child for missing and unseen values that have no branch of their own.

        It is the split's default or, if the split has none, the heaviest child. The first wins a tie.
        """
        if self.split and self.split.default is not None:
            return self.split.default
        most = max(child.n for child in self.children)
        return next(child.branch for child in self.children if child.n >= most * (1 - TIE))

    def __repr__(self) -> str:
        return f"Node({self.id}, {self.condition or 'root'}, n={self.n:g}, prediction={show(self.prediction)})"
