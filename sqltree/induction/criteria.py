"""Split criteria. Each measures how far one branch lies from its parent; a split's gain is the sum over branches.

Written so, no criterion subtracts one large impurity from another. Sums have a row for each class or, for regression,
the rows weight, sum and perhaps sum of squares, and a column for each branch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sqltree.arrays import TINY, Floats, Ints
from sqltree.induction import significance


def shares(counts: Floats) -> Floats:
    return counts / np.maximum(counts.sum(axis=0), TINY)  # type: ignore[no-any-return]


def gini_impurity(counts: Floats) -> Floats:
    """weight * (1 - sum p^2)"""
    return np.asarray((counts * (1 - shares(counts))).sum(axis=0))


def entropy_impurity(counts: Floats) -> Floats:
    """weight * -sum p log2 p"""
    return np.asarray(-(counts * np.log2(np.maximum(shares(counts), TINY))).sum(axis=0))


def brier_score(probabilities: Floats) -> Floats:
    """sum (p - truth)^2, for each row of probabilities and each class that may be the true one"""
    return np.asarray((probabilities**2).sum(axis=1, keepdims=True) - 2 * probabilities + 1)


def log_loss(probabilities: Floats) -> Floats:
    """-log2 p, likewise, with a bound on the price of ruling out the truth"""
    return -np.log2(np.maximum(probabilities, 2**-20))


class Impurity(NamedTuple):
    """An impurity, and the proper score of which it is the value on the training rows."""

    total: Callable[[Floats], Floats]
    score: Callable[[Floats], Floats]
    score_name: str


GINI = Impurity(gini_impurity, brier_score, "Brier score")
ENTROPY = Impurity(entropy_impurity, log_loss, "log loss in bits")


def gini(branch: Floats, parent: Floats) -> Floats:
    """weight * sum (p - parent's p)^2"""
    weight = branch.sum(axis=0)
    excess = branch - weight * parent
    return np.asarray(np.einsum("k...,k...->...", excess, excess) / np.maximum(weight, TINY))


def entropy(branch: Floats, parent: Floats) -> Floats:
    """weight * sum p log2 (p / parent's p)"""
    ratio = np.maximum(shares(branch), TINY) / np.maximum(parent, TINY)
    return np.asarray(np.einsum("k...,k...->...", branch, np.log2(ratio)))


def twoing(branch: Floats, parent: Floats) -> Floats:
    """weight * (sum |p - parent's p|)^2 / 4, which for two branches adds up to pL pR / 4 (sum |pL - pR|)^2"""
    return np.asarray(branch.sum(axis=0) * np.abs(shares(branch) - parent).sum(axis=0) ** 2 / 4)


def chi2(branch: Floats, parent: Floats) -> Floats:
    """sum (observed - expected)^2 / expected"""
    expected = branch.sum(axis=0) * parent
    return np.asarray(np.where(expected > 0, (branch - expected) ** 2 / np.maximum(expected, TINY), 0).sum(axis=0))


def error(branch: Floats, parent: Floats) -> Floats:
    """weight * (max p - parent's max p)"""
    return np.asarray(branch.max(axis=0) - branch.sum(axis=0) * parent.max(axis=0))


def squared_error(branch: Floats, parent: Floats) -> Floats:
    """weight * (mean - parent's mean)^2"""
    return np.asarray((branch[1] - branch[0] * parent[1]) ** 2 / np.maximum(branch[0], TINY))


@dataclass(frozen=True)
class Criterion:
    """A way to score splits.

    Attributes:
        separation: Of each branch from its parent, whose sums are given for one unit of weight.
        impurity: What pruning by impurity adds up over the leaves; None for regression, which uses squared error.
        test: Gives the statistic and log p-value from the gain, the parent's sums and the number of branches.
            Columns are then compared by p-value.
        ratio: Whether columns are compared by gain over the entropy of the branch sizes.
        powers: How many powers of the target a regression criterion needs summed, from 0.
    """

    name: str
    separation: Callable[[Floats, Floats], Floats]
    impurity: Impurity | None = GINI
    test: Callable[[Floats, Floats, Ints], tuple[Floats, Floats]] | None = None
    ratio: bool = False
    binary_only: bool = False
    powers: int = 2

    @property
    def task(self) -> str:
        return "classification" if self.impurity else "regression"


CRITERIA = {
    criterion.name: criterion
    for criterion in [
        Criterion("gini", gini),
        Criterion("twoing", twoing, binary_only=True),
        Criterion("entropy", entropy, ENTROPY),
        Criterion("gain_ratio", entropy, ENTROPY, ratio=True),
        Criterion("chi2", chi2, test=significance.chi_square_test),
        Criterion("error", error),
        Criterion("squared_error", squared_error, None),
        Criterion("f_test", squared_error, None, test=significance.f_test, powers=3),
    ]
}
