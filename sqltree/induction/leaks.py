"""Finding the columns that alone nearly give the target, which often means that they were filled in after it."""

from dataclasses import replace

import numpy as np

from sqltree.arrays import TINY, Floats
from sqltree.induction.criteria import gini, gini_impurity, shares, squared_error
from sqltree.induction.search import Search
from sqltree.stats.histograms import Histogram

NEARLY_ALL = 0.95
LEAST_WEIGHT = 30
RANGES = 32


class LeakWatch:
    """Looks at the root's histograms as they pass. `found` has each suspect with the share that it explains."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self.found: dict[str, float] = {}

    def __call__(self, root: Histogram) -> None:
        for feature, share in zip(root.feature, _explained_shares(root, self._search), strict=True):
            if share >= NEARLY_ALL:
                self.found[self._search.codebooks[feature].column.name] = share


def _explained_shares(root: Histogram, search: Search) -> Floats:
    """For each feature, the share of the root's impurity that its categories, its ranges or its best cut remove.

    The share is adjusted for the number of cells, as R2 is. A numeric target must have a variance of 1.
    """
    weight, totals = search.weight(root.totals), root.totals
    separation = squared_error if search.regression else gini
    profile = totals / weight if search.regression else shares(totals)
    impurity = np.maximum(weight if search.regression else gini_impurity(totals), TINY)

    left = root.running()
    cuts = separation(left, root.spread(profile)) + separation(root.spread(totals) - left, root.spread(profile))
    cuts[root.starts + root.lengths - 1] = 0
    best_cut = np.maximum.reduceat(cuts, root.starts) / impurity

    tier = np.ceil(RANGES * search.weight(left) / root.spread(weight) - 1e-9) * (root.code > 0)
    is_first = root.spread(search.nominal[root.feature]) | (np.diff(tier, prepend=-1) != 0) | (root.places() == 0)
    ranges = replace(
        root,
        lengths=np.add.reduceat(is_first.astype(np.int64), root.starts),
        code=root.code[is_first],
        sums=np.add.reduceat(root.sums, np.flatnonzero(is_first), axis=1),
    )
    removed = np.add.reduceat(separation(ranges.sums, ranges.spread(profile)), ranges.starts) / impurity
    spare = weight - ranges.lengths
    adjusted = np.where(spare > weight / 2, 1 - (1 - removed) * (weight - 1) / np.maximum(spare, 1), 0)
    return np.where(weight >= LEAST_WEIGHT, np.maximum(adjusted, best_cut), 0)
