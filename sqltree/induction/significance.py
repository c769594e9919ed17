"""Tests of a split, and Bonferroni's adjustment. P-values are logarithms, as on large tables they underflow."""

import math
from functools import cache

import numpy as np

from sqltree.arrays import Floats, Ints

UNDERFLOW = 1e-280


def chi_square_test(gain: Floats, parent: Floats, branches: Ints) -> tuple[Floats, Floats]:
    """Pearson's test, with empty classes left out."""
    from scipy import special

    freedom = (branches - 1) * ((parent > 0).sum(axis=0) - 1)
    a, x = np.maximum(freedom, 1) / 2, np.where(freedom > 0, gain, 0) / 2
    if (freedom <= 1).all():  # The square of a normal variable, whose tail is ten times quicker to work out.
        return gain, math.log(2) + special.log_ndtr(-np.sqrt(2 * x))
    p = special.gammaincc(a, x)
    log_p, far = np.log(np.maximum(p, UNDERFLOW)), p < UNDERFLOW
    a, x = a[far], x[far]  # Out here, two terms of the continued fraction are enough.
    log_p[far] = a * np.log(x) - x - special.gammaln(a) - np.log(x + 1 - a + (a - 1) / (x + 3 - a))
    return gain, log_p


def f_test(gain: Floats, parent: Floats, branches: Ints) -> tuple[Floats, Floats]:
    """One-way analysis of variance, in which the gain is the sum of squares between the branches."""
    from scipy import special

    weight, total, squares = parent
    spread = squares - total**2 / weight
    testable = (spread > 1e-12 * np.abs(squares)) & (weight > branches) & (branches > 1)
    between, spread = np.where(testable, gain, 0), np.where(testable, spread, 1)
    within = np.maximum(spread - between, 1e-12 * spread)
    a, b, x = np.where(testable, weight - branches, 1) / 2, np.maximum(branches - 1, 1) / 2, within / (within + between)
    statistic, p = (between / b) / (within / a), special.betainc(a, b, x)
    log_p, far = np.log(np.maximum(p, UNDERFLOW)), p < UNDERFLOW
    a, b, x = a[far], b[far], x[far]  # Out here, one term of the continued fraction is enough.
    log_p[far] = a * np.log(x) + b * np.log1p(-x) - special.betaln(a, b) - np.log(a - a * (a + b) * x / (a + 1))
    return statistic, log_p


@cache
def log_groupings(categories: int, groups: int, ordered: bool, floating: bool) -> float:
    """The logarithm of the number of ways to merge categories into groups: Bonferroni's multiplier (Kass 1980)."""
    if groups < 2:
        return 0.0
    if ordered and floating:
        return math.log(math.comb(categories - 2, groups - 2) + groups * math.comb(categories - 2, groups - 1))
    if ordered:
        return math.log(math.comb(categories - 1, groups - 1))
    onto = sum((-1) ** i * math.comb(groups, i) * (groups - i) ** categories for i in range(groups))
    return math.log(onto // math.factorial(groups))
