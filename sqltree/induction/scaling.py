"""Histograms as the search takes them. A numeric target gets a mean of 0 and a variance of 1 at each node.

Gains of nodes that differ vastly in scale can then share arrays and tolerances.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sqltree.arrays import TINY
from sqltree.induction.buds import Bud
from sqltree.induction.search import Search
from sqltree.stats.histograms import Histogram


def preparer(level: Sequence[Bud], search: Search) -> Callable[[Histogram], Histogram]:
    """A function that gives a histogram's runs of the buds that may be split."""
    is_open = np.array([bud.stop is None for bud in level])
    scales = np.array([_mean_and_deviation(bud, search) for bud in level]).T if search.regression else None

    def prepare(histogram: Histogram) -> Histogram:
        histogram = histogram.runs(is_open[histogram.node])
        if scales is None:
            return histogram
        mean, deviation = histogram.spread(scales[:, histogram.node])
        weight, total, *squares = histogram.sums
        centred = total - weight * mean
        spreads = [(square - mean * (total + centred)) / deviation / deviation for square in squares]
        return replace(histogram, sums=np.array([weight, centred / deviation, *spreads]))

    return prepare


def gain_scale(bud: Bud, search: Search) -> float:
    """What one unit of a gain at this bud is worth in the units of the sums."""
    return _mean_and_deviation(bud, search)[1] ** 2 if search.regression else 1.0


def _mean_and_deviation(bud: Bud, search: Search) -> tuple[float, float]:
    if bud.stop:
        return 0.0, 1.0
    weight, total, squares = bud.sums.tolist()
    mean, width = total / weight, bud.span[1] / search.unit - bud.span[0] / search.unit
    # The sum of squares loses a small spread about a large mean, but the range bounds what it can be.
    deviation = math.sqrt(max(squares / weight - mean * mean, 0))
    return mean, max(min(deviation, width / 2), width / math.sqrt(2 * max(weight, 2)), TINY)
