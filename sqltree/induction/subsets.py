"""The best division of a feature's categories into two subsets."""

from dataclasses import replace
from functools import cache

import numpy as np

from sqltree.arrays import TINY, Floats, Ints, Mask
from sqltree.induction.cuts import sweep
from sqltree.induction.search import ROUNDING, Proposal, Search, first_best
from sqltree.model.target import TIE
from sqltree.stats.histograms import CHUNK, Histogram

EVERY_SUBSET = 12
"""Up to this many categories at a node, every subset is tried where ordering them might miss the best."""


def best_subsets(histogram: Histogram, search: Search) -> Proposal:
    """With a numeric target or two classes, the best subset is a prefix of the categories in order of their means.

    That fails with more classes, and where `min_leaf` rules out the best prefix (Breiman et al. 1984).
    """
    levels = histogram if search.missing_branches else histogram.apart_from_missing()[0]
    side, valid, blocked = _best_prefixes(levels, search)
    many_classes = False if search.regression else (levels.totals > 0).sum(axis=0) > 2
    doubtful = (many_classes | blocked) & (levels.lengths > 2) & (levels.lengths <= EVERY_SUBSET)
    for length in np.unique(levels.lengths[doubtful]):
        runs = np.flatnonzero(doubtful & (levels.lengths == length))
        for batch in np.array_split(runs, 1 + (len(runs) * len(levels.sums) << length) // (4 * CHUNK)):
            cells = levels.starts[batch, None] + np.arange(length)
            side[cells], valid[batch] = _best_of_all(levels.sums[:, cells], search)

    first_known = levels.starts + (levels.code[levels.starts] == 0)
    branch = np.full(len(histogram.code), -1)
    branch[(histogram.code > 0) | search.missing_branches] = side ^ levels.spread(side[first_known])
    return Proposal(histogram.runs(valid), branch[histogram.spread(valid)])


def in_order_of_response(levels: Histogram, search: Search) -> Ints:
    """The order of the cells in which each run's categories go from one end of the target to the other."""
    profile = search.profile(levels.sums)
    response = profile[1] if search.regression or len(profile) == 2 else _principal_scores(levels, profile, search)
    return np.lexsort((response.round(12), levels.spread(np.arange(len(levels)))))


def _best_prefixes(levels: Histogram, search: Search) -> tuple[Mask, Mask, Mask]:
    """Each cell's side, whether each run has a split, and whether `min_leaf` ruled out a better one."""
    order = in_order_of_response(levels, search)
    ranked, floor = levels.reordered(order), ROUNDING * search.weight(levels.totals)
    left, free, _ = sweep(ranked, None, search, 0.0)
    weight = search.weight(left)
    smaller = np.minimum(weight, ranked.spread(search.weight(ranked.totals)) - weight)
    gain = np.where(smaller >= search.lowered(search.settings.min_leaf), free, -np.inf)
    best = first_best(gain, ranked.starts, floor)
    side = np.empty(len(order), dtype=bool)
    side[order] = np.arange(len(order)) > ranked.spread(best)
    return side, np.isfinite(gain[best]), np.maximum.reduceat(free, ranked.starts) > gain[best] * (1 + TIE) + floor


def _best_of_all(sums: Floats, search: Search) -> tuple[Mask, Mask]:
    """Try every subset. `sums` is indexed by class, run and category."""
    subsets = _subsets(sums.shape[-1])
    inside, outside = sums @ subsets.T.astype(float), sums @ (~subsets).T.astype(float)
    total = sums.sum(axis=-1)
    parent = search.profile(total)[..., None]
    gain = search.separation(inside, parent) + search.separation(outside, parent)
    gain[np.minimum(search.weight(inside), search.weight(outside)) < search.lowered(search.settings.min_leaf)] = -np.inf
    starts = np.arange(len(gain)) * len(subsets)
    best = first_best(gain.ravel(), starts, ROUNDING * search.weight(total))
    return subsets[best - starts], np.isfinite(gain.ravel()[best])


@cache
def _subsets(count: int) -> Mask:
    """Every subset that is not empty and lacks the last category."""
    return ((np.arange(1, 2 ** (count - 1))[:, None] >> np.arange(count)) & 1).astype(bool)


def _principal_scores(levels: Histogram, profile: Floats, search: Search) -> Floats:
    """Each category's place along the first principal component of its run's class shares (Coppersmith et al. 1999)."""
    offset = profile - levels.spread(search.profile(levels.totals))
    weight = search.weight(levels.sums)
    axis = offset[:, first_best(weight * (offset**2).sum(axis=0), levels.starts, 0)]
    for _ in range(4 if levels.lengths.max(initial=0) > EVERY_SUBSET else 0):
        scores = (offset * levels.spread(axis)).sum(axis=0)
        axis = replace(levels, sums=offset * (scores * weight)).totals
        axis = axis / np.maximum(np.abs(axis).max(axis=0), TINY)
    return np.asarray((offset * levels.spread(axis)).sum(axis=0))
