"""CHAID's merging of categories (Kass 1980), for many nodes and features at once."""

import math
from collections.abc import Iterator

import numpy as np

from sqltree.arrays import Floats, Ints, Mask
from sqltree.induction.search import Proposal, Search
from sqltree.induction.significance import log_groupings
from sqltree.induction.subsets import in_order_of_response
from sqltree.stats.histograms import CHUNK, Histogram

MOST_GROUPS = 128
"""Merging compares all pairs, so more categories than this are first pooled with their neighbours in response."""


def merged_categories(histogram: Histogram, search: Search) -> Iterator[Proposal]:
    """Merge the most alike until all that may merge differ, then join each group under `min_leaf` to another."""
    width = np.minimum(2 ** np.ceil(np.log2(histogram.lengths)).astype(int), MOST_GROUPS)
    for size in np.unique(width):
        turn = np.cumsum(width == size) * size**2 // (8 * CHUNK)
        for batch in np.unique(turn[width == size]):
            yield _merge(histogram.runs((width == size) & (turn == batch)), int(size), search)


def _merge(histogram: Histogram, width: int, search: Search) -> Proposal:
    levels = histogram if search.missing_branches else histogram.apart_from_missing()[0]
    ordered = ~search.nominal[levels.feature]
    floating = ordered & (levels.code[levels.starts] == 0)
    slot = _slots(levels, ordered, search)
    groups = _Groups(levels, slot, width, ordered, floating, search)

    groups.merge_alike(keep=2 + floating)
    groups.place_floating(np.flatnonzero(floating))
    log_p = np.minimum(groups.log_p() + _log_multiplier(levels, groups.count(), ordered, floating), 0)
    groups.absorb_small()

    group = groups.home[levels.spread(np.arange(len(levels))), slot]
    branch = np.full(len(histogram.code), -1)
    branch[(histogram.code > 0) | search.missing_branches] = _numbered(levels, group, width)
    return Proposal(histogram, branch, 0.0, log_p, _log_multiplier(levels, groups.count(), ordered, floating))


def _slots(levels: Histogram, ordered: Mask, search: Search) -> Ints:
    """The group in which each category starts. NULL comes last and alone."""
    lengths, gaps = levels.spread(levels.lengths), levels.spread(levels.code[levels.starts] == 0)
    place = levels.places() - gaps
    if (crowded := lengths > MOST_GROUPS).any():
        rank = np.empty_like(place)
        rank[in_order_of_response(levels, search)] = levels.places()
        pooled = np.where(levels.spread(ordered), place, rank) * (MOST_GROUPS - gaps) // lengths
        place = np.where(crowded, pooled, place)
    return np.where(levels.code == 0, np.minimum(lengths, MOST_GROUPS) - 1, place)


def _numbered(levels: Histogram, group: Ints, width: int) -> Ints:
    """Number each run's groups in the order of their first known codes."""
    run = levels.spread(np.arange(len(levels)))
    first = np.full((len(levels), width), np.inf)
    np.minimum.at(first, (run, group), np.where(levels.code > 0, levels.code, 2.0**62))
    return first.argsort(axis=1).argsort(axis=1)[run, group]


def _log_multiplier(levels: Histogram, groups: Ints, ordered: Mask, floating: Mask) -> Floats:
    arguments = (levels.lengths.tolist(), groups.tolist(), ordered.tolist(), floating.tolist())
    return np.array(list(map(log_groupings, *arguments)))


class _Groups:
    """The groups of each run as they merge. `likeness` is the log p-value of each pair that may, and -inf of others."""

    def __init__(
        self, levels: Histogram, slot: Ints, width: int, ordered: Mask, floating: Mask, search: Search
    ) -> None:
        self.search = search
        place = levels.spread(np.arange(len(levels)) * width) + slot
        sums = [np.bincount(place, row, len(levels) * width) for row in levels.sums]
        self.sums = np.array(sums, dtype=float).reshape(len(sums), -1, width)
        self.alive = search.weight(self.sums) > 0
        self.home = np.tile(np.arange(width), (len(levels), 1))
        self.floater = np.minimum(levels.lengths, width) - 1

        anchored = self.alive & ~(floating[:, None] & (self.home == self.floater[:, None]))
        rank = np.cumsum(anchored, axis=1)
        distance = rank[:, None, :] - rank[:, :, None]
        self.may_merge = anchored[:, :, None] & anchored[:, None, :] & (distance != 0)
        self.may_merge &= ~ordered[:, None, None] | (np.abs(distance) == 1)
        self.likeness = np.full(self.may_merge.shape, -np.inf)
        self._compare(*np.nonzero(self.may_merge & (distance > 0)))

    def count(self) -> Ints:
        return np.asarray(self.alive.sum(axis=1))

    def log_p(self) -> Floats:
        return self._test(self.sums, self.count())

    def merge_alike(self, keep: Ints) -> None:
        """Merge the most alike pair while its p-value is over `alpha_merge`; the first pair wins a tie."""
        runs = np.arange(len(keep))
        while len(runs := runs[self.alive[runs].sum(axis=1) > keep[runs]]):
            pairs = self.likeness[runs].reshape(len(runs), -1)
            best = pairs.max(axis=1)
            alike = best > math.log(self.search.settings.alpha_merge)
            first, second = np.divmod((pairs >= best[:, None] - 1e-12).argmax(axis=1)[alike], self.home.shape[1])
            runs = runs[alike]
            self._join(runs, first, second)

    def place_floating(self, runs: Ints) -> None:
        """NULL stays alone or joins the group most like it, whichever gives the whole table the lower p-value."""
        floater, each = self.floater[runs], np.arange(len(runs))
        others = self.alive[runs] & (np.arange(self.home.shape[1]) != floater[:, None])
        run, other = np.nonzero(others)
        self._compare(runs[run], other, floater[run])
        nearest = self._nearest(runs, floater)
        joined = self.sums[:, runs]
        joined[:, each, nearest] += joined[:, each, floater]
        joined[:, each, floater] = 0
        count = self.count()[runs]
        better = (count > 2) & (self._test(joined, count - 1) < self._test(self.sums[:, runs], count))
        self._join(runs[better], nearest[better], floater[better])

    def absorb_small(self) -> None:
        """Join each group under `min_leaf`, the smallest first, to the one most like it."""
        least = self.search.lowered(self.search.settings.min_leaf)
        while True:
            weight = np.where(self.alive, self.search.weight(self.sums), np.inf)
            runs = np.flatnonzero((weight.min(axis=1) < least) & (self.count() > 1))
            if not len(runs):
                return
            small = weight[runs].argmin(axis=1)
            self._join(runs, *np.sort([small, self._nearest(runs, small)], axis=0))

    def _nearest(self, runs: Ints, group: Ints) -> Ints:
        likeness = self.likeness[runs, group]
        return np.asarray((likeness >= likeness.max(axis=1, keepdims=True) - 1e-12).argmax(axis=1))

    def _join(self, runs: Ints, kept: Ints, gone: Ints) -> None:
        """In each of these runs, merge a later group into an earlier one."""
        each = np.arange(len(runs))
        self.sums[:, runs, kept] += self.sums[:, runs, gone]
        self.sums[:, runs, gone], self.alive[runs, gone] = 0, False
        self.home[runs] = np.where(self.home[runs] == gone[:, None], kept[:, None], self.home[runs])
        neighbours = (self.may_merge[runs, kept] | self.may_merge[runs, gone]) & self.alive[runs]
        neighbours[each, kept] = False
        self.may_merge[runs, kept], self.may_merge[runs, :, kept] = neighbours, neighbours
        stale = (neighbours | (self.likeness[runs, kept] > -np.inf)) & self.alive[runs]
        self.likeness[runs, gone], self.likeness[runs, :, gone] = -np.inf, -np.inf
        run, other = np.nonzero(stale)
        self._compare(runs[run], kept[run], other)

    def _compare(self, runs: Ints, first: Ints, second: Ints) -> None:
        pair = np.stack([self.sums[:, runs, first], self.sums[:, runs, second]], axis=-1)
        self.likeness[runs, first, second] = self.likeness[runs, second, first] = self._test(
            pair, np.full(len(runs), 2)
        )

    def _test(self, sums: Floats, count: Ints) -> Floats:
        """The log p-value of each table. `sums` is indexed by class, table and group."""
        search, total = self.search, sums.sum(axis=-1)
        assert search.criterion.test
        gain = search.separation(sums, search.profile(total)[..., None]).sum(axis=-1)
        return search.criterion.test(gain, search.steered(total), count)[1]
