"""What a tree predicts, and how an estimate becomes a label."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqltree.arrays import Floats, Ints
from sqltree.model.columns import Kind, Value

TIE = 1e-9
"""Sums of doubles vary in their last digits, so figures this close, relatively, are equal."""


@dataclass(frozen=True)
class Target:
    """The target. `class_weight` and `costs[actual][predicted]` are in the order of `classes`.

    Attributes:
        name: A column or, if `is_expression`, the user's SQL.
        classes: Sorted; empty for regression.
        positive: The index of the class that rates, lift and AUC speak of; None where no class is singled out.
    """

    name: str
    kind: Kind
    is_expression: bool = False
    classes: tuple[Value, ...] = ()
    positive: int | None = None
    class_weight: tuple[float, ...] | None = None
    costs: tuple[tuple[float, ...], ...] | None = None

    @cached_property
    def penalties(self) -> Floats:
        """The price of each mistake, indexed `[actual, predicted]`, with the class weights counted in."""
        costs = 1 - np.eye(len(self.classes)) if self.costs is None else np.array(self.costs)
        return costs if self.class_weight is None else costs * np.array(self.class_weight)[:, None]

    def steering(self, counts: Floats) -> Floats:
        """The factor on each class when impurity is measured: the cost of mistaking it (rpart's altered priors).

        The factors leave the total of these class counts as it is.
        """
        stakes = self.penalties.sum(axis=1) - self.penalties.diagonal() * len(counts)
        stakes = np.maximum(stakes, 0)
        return stakes * counts.sum() / (stakes @ counts) if stakes @ counts > 0 else np.ones(len(counts))

    def merits(self, shares: Floats) -> Floats:
        """How good each label is for each row of class shares: never negative, and linear in the shares.

        Without costs or class weights these are the shares themselves.
        """
        if self.costs is None:
            return shares if self.class_weight is None else shares * np.array(self.class_weight)
        return np.asarray(shares @ (self.penalties.max(axis=1, keepdims=True) - self.penalties))

    def labels(self, shares: Floats) -> Ints:
        """For each row of class shares, the index of the label of least expected cost; the first wins a tie."""
        merits = self.merits(shares)
        return np.asarray((merits >= merits.max(axis=-1, keepdims=True) * (1 - TIE)).argmax(axis=-1))
