"""`EnsembleModel`: trees whose values are added up."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from sqltree.arrays import Floats
from sqltree.model.columns import Kind, show
from sqltree.model.fitted import BaseModel, Model
from sqltree.model.nodes import Node
from sqltree.model.target import Target
from sqltree.model.tree_arrays import TreeArrays

Link = Literal["identity", "logistic", "softmax", "exp"]
"""The function from the sums to the prediction. Under "logistic" there is one sum, the log odds of the second class."""


class EnsembleScore(NamedTuple):
    """How an ensemble was validated, in words, and the name and value of its score."""

    method: str
    name: str
    value: float


@dataclass(frozen=True, repr=False, kw_only=True)
class EnsembleModel(BaseModel):
    """Each sum is `base + scale * <the trees' values>`, and the link turns the sums into probabilities or a value.

    Attributes:
        trees: A tree of a forest has the ensemble's target. Any other predicts one number: see `member_target`.
        outputs: For each tree, the sum that it adds to. None if it has a value for every sum.
        base: The start of each sum.
        method: How the trees were learned, in words.
    """

    trees: tuple[Model, ...]
    outputs: tuple[int | None, ...]
    base: tuple[float, ...]
    scale: float
    link: Link
    method: str
    validation: EnsembleScore | None = None

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(node for tree in self.trees for node in tree.nodes)

    @cached_property
    def n_leaves(self) -> int:
        return sum(int(tree.tree.is_leaf.sum()) for tree in self.trees)

    @cached_property
    def overall_estimate(self) -> tuple[float, ...]:
        """What the ensemble gives with every tree cut back to its root."""
        sums = np.array(self.base)
        for tree, output in zip(self.trees, self.outputs, strict=True):
            sums[slice(None) if output is None else [output]] += self.scale * tree.tree.value[0]
        if self.link == "identity":
            return tuple(sums.tolist())
        sums = np.append(0, sums) if self.link == "logistic" else sums
        powers = np.exp(sums - (0 if self.link == "exp" else sums.max()))
        return tuple((powers if self.link == "exp" else powers / powers.sum()).tolist())


AnyModel = Model | EnsembleModel


def statistics_of_values(tree: TreeArrays) -> Floats:
    """Return the statistics of a tree that knows only its values: those, and their spread below each node."""
    value = tree.value[:, 0]
    spread = tree.sum_children(tree.weight * (value - value[tree.parent]) ** 2)
    return np.column_stack([value, tree.over_subtree(np.add, spread)])


def member_target(target: Target, output: int | None, link: Link) -> Target:
    """Return the target of a tree that adds to this sum."""
    if output is None:
        return target
    classes = target.classes[1:] if link == "logistic" else target.classes
    subject = f"{target.name} = {show(classes[output])}" if classes else target.name
    return Target(f"the score of {subject}", Kind.FLOAT)
