"""The target with what the user said about its classes: which is positive, their weights and the costs of mistakes."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from sqltree.arrays import Floats
from sqltree.data.examples import Examples
from sqltree.data.outcomes import Classes, Outcome
from sqltree.errors import SQLTreeError, suggestion
from sqltree.induction.settings import check_number
from sqltree.model.columns import Value, show
from sqltree.model.target import TIE, Target

ClassWeight = Literal["balanced"] | Mapping[Any, float] | None
Costs = Mapping[tuple[Any, Any], float] | None


def describe_target(
    examples: Examples,
    outcome: Outcome,
    is_expression: bool,
    positive: Value | None = None,
    class_weight: ClassWeight = None,
    costs: Costs = None,
) -> Target:
    if not isinstance(outcome, Classes):
        for option, value in {"positive": positive, "class_weight": class_weight, "costs": costs}.items():
            if value is not None:
                raise SQLTreeError(f"{option} speaks of classes, but this is regression.")
        return Target(examples.target, examples.target_kind, is_expression)
    classes = tuple(outcome.values.to_pylist())
    return Target(
        examples.target,
        examples.target_kind,
        is_expression,
        classes,
        _default_positive(classes, outcome) if positive is None else _index(positive, classes, "positive"),
        _class_weights(class_weight, classes, outcome),
        _cost_matrix(costs, classes),
    )


def has_rare_class(counts: Floats) -> bool:
    """Whether one of two classes has under a tenth of the weight."""
    return len(counts) == 2 and bool(counts.min() < 0.1 * counts.sum())


def _index(label: object, classes: tuple[Value, ...], option: str) -> int:
    """A class may also be named as it prints, which is all that a command line can do."""
    if label in classes:
        return classes.index(label)
    printed = [value if isinstance(value, str) else show(value) for value in classes]
    if label in printed:
        return printed.index(str(label))
    hint = suggestion(str(label), printed) or f" The classes are {', '.join(printed[:10])}."
    raise SQLTreeError(f"{option} names the class {label!r}, which the target never has.{hint}")


def _default_positive(classes: tuple[Value, ...], outcome: Classes) -> int | None:
    """Of two classes, true or 1, else the rarer."""
    if len(classes) != 2:
        return None
    if 1 in classes:
        return classes.index(1)
    return int(outcome.weights[1] <= outcome.weights[0] * (1 + TIE))


def _class_weights(given: ClassWeight, classes: tuple[Value, ...], outcome: Classes) -> tuple[float, ...] | None:
    if given is None:
        return None
    if isinstance(given, str) and given == "balanced":
        return tuple((outcome.weights.mean() / outcome.weights).tolist())
    if not isinstance(given, Mapping):
        raise SQLTreeError(f'class_weight must be "balanced" or give a weight for each class, not {given!r}.')
    weights = [1.0] * len(classes)
    for label, weight in given.items():
        check_number(f"The weight of class {label!r}", weight, 0, 1e100)
        weights[_index(label, classes, "class_weight")] = float(weight)
    if not any(weights):
        raise SQLTreeError("class_weight is zero for every class.")
    return tuple(weights)


def _cost_matrix(given: Costs, classes: tuple[Value, ...]) -> tuple[tuple[float, ...], ...] | None:
    """A mistake that is not listed costs 1, and a right answer nothing."""
    if given is None:
        return None
    if not isinstance(given, Mapping) or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in given):
        raise SQLTreeError('costs must map pairs (actual, predicted) to costs, as in {("yes", "no"): 5}.')
    matrix = 1 - np.eye(len(classes))
    for pair, cost in given.items():
        check_number(f"The cost of {pair!r}", cost, 0, 1e100)
        matrix[tuple(_index(label, classes, "costs") for label in pair)] = cost
    return tuple(map(tuple, matrix.tolist()))
