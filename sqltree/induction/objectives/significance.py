"""The criteria that are statistical tests. P-values are kept as logarithms, since on large tables they underflow."""

import math
from abc import abstractmethod

import numpy as np
lazy from scipy import special

from sqltree.arrays import Floats, Ints
from sqltree.induction.objectives.base import Objective, Scores, SplitSums
from sqltree.induction.objectives.classification import Classification, pearson_terms
from sqltree.induction.objectives.regression import SquaredError

UNDERFLOW = 1e-280
"""Below this p-value, the logarithm comes from a continued fraction instead of from SciPy's function."""


class SignificanceTest(Objective):
    """An objective under which features compete by p-value."""

    compares_gains = False

    @abstractmethod
    def test(self, gain: Floats, parent: Floats, n_branches: Ints) -> tuple[Floats, Floats]:
        """Return the statistic and the log p-value of each split, from its gain and its (n_sums, n_splits) sums."""

    def score(self, splits: SplitSums) -> Scores:
        statistic, log_p = self.test(splits.gain, splits.parent, splits.branches.lengths)
        return Scores(-log_p, statistic, np.minimum(log_p, 0))


class ChiSquare(SignificanceTest, Classification):
    """Pearson's test, with empty classes left out."""

    def divergence(self, counts: Floats, parent: Floats) -> Floats:
        return pearson_terms(counts, parent)

    def test(self, gain: Floats, parent: Floats, n_branches: Ints) -> tuple[Floats, Floats]:
        freedom = (n_branches - 1) * ((self.with_class_weights(parent) > 0).sum(axis=0) - 1)
        a, x = np.maximum(freedom, 1) / 2, np.where(freedom > 0, gain, 0) / 2
        if (freedom <= 1).all():  # The square of a normal variable, whose tail is ten times quicker to compute.
            return gain, math.log(2) + special.log_ndtr(-np.sqrt(2 * x))
        p = special.gammaincc(a, x)
        log_p, far = np.log(np.maximum(p, UNDERFLOW)), p < UNDERFLOW
        a, x = a[far], x[far]  # This far out, two terms of the continued fraction are enough.
        log_p[far] = a * np.log(x) - x - special.gammaln(a) - np.log(x + 1 - a + (a - 1) / (x + 3 - a))
        return gain, log_p


class FTest(SignificanceTest, SquaredError):
    """One-way analysis of variance. The gain is the sum of squares between the branches."""

    bin_terms = (":y", ":y * :y")

    def test(self, gain: Floats, parent: Floats, n_branches: Ints) -> tuple[Floats, Floats]:
        weight, total, squares = parent
        spread = squares - total**2 / weight
        is_testable = (spread > 1e-12 * np.abs(squares)) & (weight > n_branches) & (n_branches > 1)
        between, spread = np.where(is_testable, gain, 0), np.where(is_testable, spread, 1)
        within = np.maximum(spread - between, 1e-12 * spread)
        a, b = np.where(is_testable, weight - n_branches, 1) / 2, np.maximum(n_branches - 1, 1) / 2
        x = within / (within + between)
        statistic, p = (between / b) / (within / a), special.betainc(a, b, x)
        log_p, far = np.log(np.maximum(p, UNDERFLOW)), p < UNDERFLOW
        a, b, x = a[far], b[far], x[far]  # This far out, one term of the continued fraction is enough.
        log_p[far] = a * np.log(x) + b * np.log1p(-x) - special.betaln(a, b) - np.log(a - a * (a + b) * x / (a + 1))
        return statistic, log_p
