"""The predicted class of a fractional row, as one expression in which each class's weighted sum appears once."""

from collections.abc import Callable, Sequence

import numpy as np
from sqlglot import exp

from sqltree.arrays import TIE, Floats
from sqltree.dialects import Dialect
from sqltree.model.columns import Kind, Value
from sqltree.model.target import Target
from sqltree.syntax import sql

WeightedSum = Callable[[Floats], exp.Expr]
"""Builds the weighted sum of (n_leaves,) values."""


def fractional_label(
    target: Target, estimates: Floats, labels: Sequence[Value], weighted_sum: WeightedSum, dialect: Dialect
) -> exp.Expr:
    """Return the class of least expected cost, written as its entry in `labels`. For two classes:

        CASE WHEN (<weighted sum>) > 0.5 THEN 'yes' ELSE 'no' END

    Args:
        estimates: (n_leaves, n_classes) probabilities.
    """
    literals = [dialect.literal(label) for label in labels]
    threshold = _decision_threshold(target)
    if threshold is None:
        return dialect.element_at(_argmax_from_last(target.utilities(estimates), weighted_sum, dialect), literals[::-1])
    is_second = sql(":p > :threshold", p=weighted_sum(estimates[:, 1]), threshold=dialect.literal(threshold))
    return exp.Case(ifs=[exp.If(this=is_second, true=literals[1])], default=literals[0])


def _decision_threshold(target: Target) -> float | None:
    """The probability above which the second of two classes is predicted, given the costs and class weights.

    None if there are not two classes, or if the costs allow no such threshold.
    """
    if len(target.classes) != 2:
        return None
    # The second class's margin over the first is linear in its probability. The threshold is where it crosses 0.
    margin_at_0, margin_at_1 = target.utilities(np.eye(2)) @ [-1, 1 - TIE]
    if not margin_at_0 <= 0 < margin_at_1:
        return None
    return float(f"{margin_at_0 / (margin_at_0 - margin_at_1):.12g}")


def _argmax_from_last(utilities: Floats, weighted_sum: WeightedSum, dialect: Dialect) -> exp.Expr:
    """The position of the class with the highest expected utility, where the last class is 1. For three classes:

        GREATEST(
            CAST(<weighted sum for class 0> * 2000000000000000 AS BIGINT) * 3 + 2,
            CAST(<weighted sum for class 1> * 1999999998000000 AS BIGINT) * 3 + 1,
            CAST(<weighted sum for class 2> * 1999999996000000 AS BIGINT) * 3 + 0
        ) % 3 + 1

    Comparing the sums in pairs would repeat each of them many times. Instead each is scaled to an integer that has
    the class's position as its remainder. Later classes get a slightly smaller scale, so that the first wins a tie.

    Args:
        utilities: (n_leaves, n_classes)
    """
    n_classes = utilities.shape[1]
    # A double holds integers up to 1e15 exactly, and keys up to 4e18 fit in a BIGINT.
    base_scale = min(1e15, 4e18 / n_classes) / utilities.max()
    keys = []
    for index, utility in enumerate(utilities.T):
        scale = dialect.literal(float(f"{base_scale * (1 - TIE) ** index:.12g}"))
        integer = dialect.cast(sql(":utility * :scale", utility=weighted_sum(utility), scale=scale), Kind.INTEGER)
        keys.append(sql(":integer * :n + :remainder", integer=integer, n=n_classes, remainder=n_classes - 1 - index))
    return sql(":best % :n + 1", best=dialect.greatest(keys), n=n_classes)
