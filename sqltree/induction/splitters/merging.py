"""`CategoryGroups`: CHAID's merging of categories, for many histograms at once."""

import math
from collections.abc import Callable

import numpy as np

from sqltree.arrays import Floats, Ints, Mask
from sqltree.histograms.sparse import Histograms
from sqltree.induction.objectives.significance import SignificanceTest


class CategoryGroups:
    """The groups of each histogram as they merge. Every histogram has room for `width` groups.

    Attributes:
        sums: (n_sums, n_histograms, width) the sums of each group.
        exists: (n_histograms, width) whether a group has rows and has not been merged into another.
        merged_into: (n_histograms, width) the group that now holds each of the first groups.
        may_merge: (n_histograms, width, width) whether two groups may merge. Ordered ones must be neighbours.
        similarity: (n_histograms, width, width) the log p-value of each pair that was compared; otherwise -inf.
    """

    def __init__(
        self,
        categories: Histograms,
        first_group: Ints,
        width: int,
        is_ordered: Mask,
        is_floating: Mask,
        objective: SignificanceTest,
    ) -> None:
        self._objective = objective
        flat_group = categories.bins.group * width + first_group
        sums = [np.bincount(flat_group, row, len(categories) * width) for row in categories.sums]
        self.sums = np.array(sums, dtype=float).reshape(len(sums), -1, width)
        self.exists = objective.weight(self.sums) > 0
        self.merged_into = np.tile(np.arange(width), (len(categories), 1))
        self._last_group = np.minimum(categories.bins.lengths, width) - 1

        is_fixed = self.exists & ~(is_floating[:, None] & (self.merged_into == self._last_group[:, None]))
        rank = np.cumsum(is_fixed, axis=1)
        distance = rank[:, None, :] - rank[:, :, None]
        self.may_merge = is_fixed[:, :, None] & is_fixed[:, None, :] & (distance != 0)
        self.may_merge &= ~is_ordered[:, None, None] | (np.abs(distance) == 1)
        self.similarity = np.full(self.may_merge.shape, -np.inf)
        self._compare(*np.nonzero(self.may_merge & (distance > 0)))

    def count(self) -> Ints:
        """Return (n_histograms,) the number of groups."""
        return np.asarray(self.exists.sum(axis=1))

    def log_p(self) -> Floats:
        """Return (n_histograms,) the unadjusted log p-value of a split into the present groups."""
        return self._test(self.sums, self.count())

    def merge_similar(self, alpha: float, keep: Ints) -> None:
        """Merge the most similar pair while its p-value is over alpha and more than `keep` groups are left."""
        active = np.arange(len(keep))
        while len(active := active[self.exists[active].sum(axis=1) > keep[active]]):
            pairs = self.similarity[active].reshape(len(active), -1)
            is_similar = pairs.max(axis=1) > math.log(alpha)
            first, second = np.divmod(_first_greatest(pairs)[is_similar], self.exists.shape[1])
            active = active[is_similar]
            self._merge(active, first, second)

    def place_floating(self, histograms: Ints) -> None:
        """Leave NULL alone or merge it with the most similar group, whichever gives the split the lower p-value."""
        null, each = self._last_group[histograms], np.arange(len(histograms))
        row, other = np.nonzero(self.exists[histograms] & (np.arange(self.exists.shape[1]) != null[:, None]))
        self._compare(histograms[row], other, null[row])
        nearest = _first_greatest(self.similarity[histograms, null])
        merged = self.sums[:, histograms]
        merged[:, each, nearest] += merged[:, each, null]
        merged[:, each, null] = 0
        count = self.count()[histograms]
        is_better = (count > 2) & (self._test(merged, count - 1) < self._test(self.sums[:, histograms], count))
        self._merge(histograms[is_better], nearest[is_better], null[is_better])

    def merge_small(self, is_large_enough: Callable[[Floats], Mask]) -> None:
        """Merge each group that is too small, the lightest first, with the most similar one."""
        while True:
            weight = np.where(self.exists & ~is_large_enough(self.sums), self._objective.weight(self.sums), np.inf)
            histograms = np.flatnonzero((weight.min(axis=1) < np.inf) & (self.count() > 1))
            if not len(histograms):
                return
            lightest = weight[histograms].argmin(axis=1)
            nearest = _first_greatest(self.similarity[histograms, lightest])
            self._merge(histograms, np.minimum(lightest, nearest), np.maximum(lightest, nearest))

    def _merge(self, histograms: Ints, kept: Ints, removed: Ints) -> None:
        """In each of these histograms, merge a later group into an earlier one."""
        self.sums[:, histograms, kept] += self.sums[:, histograms, removed]
        self.sums[:, histograms, removed], self.exists[histograms, removed] = 0, False
        merged_into = self.merged_into[histograms]
        self.merged_into[histograms] = np.where(merged_into == removed[:, None], kept[:, None], merged_into)

        neighbours = (self.may_merge[histograms, kept] | self.may_merge[histograms, removed]) & self.exists[histograms]
        neighbours[np.arange(len(histograms)), kept] = False
        self.may_merge[histograms, kept], self.may_merge[histograms, :, kept] = neighbours, neighbours
        is_outdated = (neighbours | (self.similarity[histograms, kept] > -np.inf)) & self.exists[histograms]
        self.similarity[histograms, removed], self.similarity[histograms, :, removed] = -np.inf, -np.inf
        row, other = np.nonzero(is_outdated)
        self._compare(histograms[row], kept[row], other)

    def _compare(self, histograms: Ints, first: Ints, second: Ints) -> None:
        pair = np.stack([self.sums[:, histograms, first], self.sums[:, histograms, second]], axis=-1)
        log_p = self._test(pair, np.full(len(histograms), 2))
        self.similarity[histograms, first, second] = self.similarity[histograms, second, first] = log_p

    def _test(self, sums: Floats, n_groups: Ints) -> Floats:
        """Return the log p-value of each table, from (n_sums, n_tables, width) sums."""
        objective, totals = self._objective, sums.sum(axis=-1)
        gain = objective.branch_gain(sums, objective.per_unit_weight(totals)[..., None]).sum(axis=-1)
        return objective.test(gain, totals, n_groups)[1]


def _first_greatest(log_p: Floats) -> Ints:
    """Return the first column of each row that ties with the row's greatest value."""
    return np.asarray((log_p >= log_p.max(axis=1, keepdims=True) - 1e-12).argmax(axis=1))
