"""What a tree predicts, and how class probabilities become a label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqltree.arrays import TIE, Floats, Ints
from sqltree.errors import SQLTreeError, suggestion
from sqltree.model.columns import Kind, Value, show


@dataclass(frozen=True)
class Target:
    """The target of a fit.

    Attributes:
        name: A column or, if `is_expression`, the user's SQL.
        classes: Sorted; empty for regression.
        positive: The index of the class that rates, lift and AUC refer to; None where no class is singled out.
        class_weight: A weight for each class.
        costs: The misclassification costs, indexed `[actual][predicted]`.
        has_nulls: Whether some rows of the training data had no target, and were left out.
    """

    name: str
    kind: Kind
    is_expression: bool = False
    classes: tuple[Value, ...] = ()
    positive: int | None = None
    class_weight: tuple[float, ...] | None = None
    costs: tuple[tuple[float, ...], ...] | None = None
    has_nulls: bool = False

    @cached_property
    def cost_matrix(self) -> Floats:
        """(n_classes, n_classes) the cost of each `[actual, predicted]` pair, multiplied by the class weights."""
        costs = 1 - np.eye(len(self.classes)) if self.costs is None else np.array(self.costs)
        return costs if self.class_weight is None else costs * np.array(self.class_weight)[:, None]

    def indexes_of(self, labels: Sequence[Value]) -> Ints:
        """Return the index of each label's class. New data for an edit may have no other."""
        indexes = {label: index for index, label in enumerate(self.classes)}
        if unknown := [label for label in labels if label not in indexes]:
            raise SQLTreeError(f"The target has the class {show(unknown[0])}, which the tree lacks. Fit a new tree.")
        return np.array([indexes[label] for label in labels], np.int64)

    def utilities(self, probabilities: Floats) -> Floats:
        """Return the expected utility of predicting each class. Both arrays have shape (..., n_classes).

        A utility is a constant less the expected cost, so it is linear in the probabilities and never negative.
        Without costs or class weights, it is the probability itself.
        """
        if self.costs is None:
            return probabilities if self.class_weight is None else probabilities * np.array(self.class_weight)
        return np.asarray(probabilities @ (self.cost_matrix.max(axis=1, keepdims=True) - self.cost_matrix))

    def labels(self, probabilities: Floats) -> Ints:
        """Return the index of the class of least expected cost for each row of probabilities. The first wins a tie."""
        utilities = self.utilities(probabilities)
        return np.asarray((utilities >= utilities.max(axis=-1, keepdims=True) * (1 - TIE)).argmax(axis=-1))


def find_class(label: object, classes: tuple[Value, ...], option: str) -> int:
    """Return the index of the class that an option names. It may be named as it prints, as on a command line."""
    if label in classes:
        return classes.index(label)
    printed = [value if isinstance(value, str) else show(value) for value in classes]
    if label in printed:
        return printed.index(str(label))
    hint = suggestion(str(label), printed) or f" The classes are {', '.join(printed[:10])}."
    raise SQLTreeError(f"{option} names the class {label!r}, which the target never has.{hint}")
