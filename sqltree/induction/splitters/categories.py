"""Splits of a categorical feature: into the best two subsets, or with a branch for each category."""

from dataclasses import replace
from functools import cache

import numpy as np

from sqltree.arrays import TIE, Floats, Ints, Mask, share_of
from sqltree.histograms.sparse import CHUNK_SIZE, Histograms
from sqltree.induction.objectives.base import Objective
from sqltree.induction.splitters.search import ROUNDING, Candidates, SplitSearch
from sqltree.induction.splitters.thresholds import scan_thresholds
from sqltree.ragged import RaggedIndex

MAX_EXHAUSTIVE = 12
"""Up to this many categories at a node, every subset is tried where sorting them might miss the best."""


def branch_per_category(histograms: Histograms, search: SplitSearch) -> Candidates:
    """Give each category a branch, with any for NULL last. Two branches must reach `min_leaf`, or all."""
    if search.constraints.pools_categories:
        pooled = search.evaluate(histograms, _pool_small_categories(histograms, search))
        return pooled[pooled.splits.n_branches > 1]
    has_branch = (histograms.code > 0) | search.missing_is_value
    is_large = has_branch & search.is_large_enough(search.objective.weight(histograms.sums))
    histograms = histograms.select(histograms.bins.count(is_large) >= 2)
    bins = histograms.bins
    branch = bins.position - bins.repeat(histograms.has_missing)
    return search.evaluate(histograms, branch % bins.repeat(bins.lengths) if search.missing_is_value else branch)


def _pool_small_categories(histograms: Histograms, search: SplitSearch) -> Ints:
    """Return each bin's branch. Categories that are too small share one or, if it is too, join the lightest other."""
    bins, index, is_known = histograms.bins, np.arange(len(histograms.code)), histograms.code > 0
    has_branch, is_large = is_known | search.missing_is_value, search.is_large_enough_alone(histograms.sums)
    is_small = has_branch & ~is_large
    lightest = bins.argmax(np.where(has_branch & is_large, -search.objective.weight(histograms.sums), -np.inf))
    stands_alone = search.is_large_enough_alone(bins.sum(histograms.sums * is_small))
    pool = np.where(
        stands_alone | (bins.count(has_branch & is_large) == 0), bins.argmax(is_small.astype(float)), lightest
    )
    group = np.where(is_small, bins.repeat(pool), index)

    # Branches are numbered by their first categories, so one that holds only NULL is last.
    first = np.full(len(index), np.inf)
    np.minimum.at(first, group, np.where(is_known, index, bins.repeat(bins.lasts) + 0.5))
    rank = np.unique(first[group], return_inverse=True)[1]
    return np.asarray(np.where(has_branch, rank + bins.repeat(bins.max(-rank)), -1))


def best_subsets(histograms: Histograms, search: SplitSearch) -> tuple[Mask, Ints]:
    """Find the two subsets of greatest gain. Return whether each histogram has any, and the branch of each bin.

    With a numeric target or two classes, the best subset is a prefix of the categories in order of their means
    (Breiman et al. 1984). That fails with more classes, and where `min_leaf` rules out the best prefix.
    """
    categories = search.bins_to_divide(histograms)
    bins = categories.bins
    goes_right, is_valid, missed_better = _best_prefixes(categories, search)
    is_unsure = missed_better | ~search.objective.prefixes_suffice(categories.totals)
    is_unsure &= (bins.lengths > 2) & (bins.lengths <= MAX_EXHAUSTIVE)
    for length in np.unique(bins.lengths[is_unsure]).tolist():
        unsure = np.flatnonzero(is_unsure & (bins.lengths == length))
        for batch in np.array_split(unsure, 1 + (len(unsure) * len(categories.sums) << length) // (4 * CHUNK_SIZE)):
            own_bins = bins.starts[batch, None] + np.arange(length)
            sums, node = categories.sums[:, own_bins], categories.node[batch]
            goes_right[own_bins], is_valid[batch] = _best_of_all_subsets(sums, node, search)

    first_known = bins.starts + categories.has_missing
    branch = np.full(len(histograms.code), -1)
    branch[(histograms.code > 0) | search.missing_is_value] = goes_right ^ bins.repeat(goes_right[first_known])
    return is_valid, branch


def pool_rare_categories(histograms: Histograms, objective: Objective, min_weight: float) -> tuple[Histograms, Ints]:
    """Give the rare categories of each histogram the mean target of them all, so that they take the same branch.

    A category is rare if it has under `min_weight` and under a tenth of its node. If even the pool is that light, it
    follows the heaviest category. Also returns (n_histograms,) how many categories can still be told apart.
    """
    bins, weight, is_known = histograms.bins, objective.weight(histograms.sums), histograms.code > 0
    least = np.minimum(min_weight, bins.sum(weight) / 10) * (1 - TIE)
    is_rare = is_known & (weight < bins.repeat(least))
    pool = bins.sum(histograms.sums * is_rare)
    stands_alone = objective.weight(pool) >= least
    leader = np.where(stands_alone, pool, histograms.sums[:, bins.argmax(weight * is_known)])
    sums = np.where(is_rare, bins.repeat(share_of(leader, objective.weight(leader))) * weight, histograms.sums)
    return replace(histograms, sums=sums), bins.count(is_known & ~is_rare) + stands_alone


def sort_categories(categories: Histograms, search: SplitSearch) -> Ints:
    """Return the order of the bins in which each histogram's categories go from one end of the target to the other."""
    return np.lexsort((search.objective.category_order(categories).round(12), categories.bins.group))


def _best_prefixes(categories: Histograms, search: SplitSearch) -> tuple[Mask, Mask, Mask]:
    """Return each bin's side, whether each histogram has a split, and whether `min_leaf` ruled out a better one."""
    order, bins, weight = sort_categories(categories, search), categories.bins, search.objective.weight
    scan = scan_thresholds(categories.reordered(order), np.zeros_like(categories.totals), search, 0.0)
    left = weight(scan.left)
    smaller_side = np.minimum(left, bins.repeat(weight(categories.totals)) - left)
    gain = np.where(search.is_large_enough(smaller_side), scan.gain, -np.inf)
    tolerance = ROUNDING * weight(categories.totals)
    best = bins.argmax(gain, tolerance)
    goes_right = np.empty(len(order), dtype=bool)
    goes_right[order] = np.arange(len(order)) > bins.repeat(best)
    return goes_right, np.isfinite(gain[best]), bins.max(scan.gain) > gain[best] * (1 + TIE) + tolerance


def _best_of_all_subsets(sums: Floats, node: Ints, search: SplitSearch) -> tuple[Mask, Mask]:
    """Return each category's side and whether there is a split, from (n_sums, n_histograms, n_categories) sums."""
    objective, subsets = search.objective, _subsets(sums.shape[-1])
    inside, outside = sums @ subsets.T.astype(float), sums @ (~subsets).T.astype(float)
    totals = sums.sum(axis=-1)
    parent = objective.per_unit_weight(totals)[..., None]
    gain = objective.branch_gain(inside, parent) + objective.branch_gain(outside, parent)
    gain[~search.is_large_enough(np.minimum(objective.weight(inside), objective.weight(outside)))] = -np.inf
    gain[~search.constraints.allows(objective, inside, outside, node[:, None])] = -np.inf
    by_histogram = RaggedIndex(np.full(len(gain), len(subsets)))
    best = by_histogram.argmax(gain.ravel(), ROUNDING * objective.weight(totals))
    return subsets[best - by_histogram.starts], np.isfinite(gain.ravel()[best])


@cache
def _subsets(n_categories: int) -> Mask:
    """Return (n_subsets, n_categories) every subset that is not empty and lacks the last category."""
    return ((np.arange(1, 2 ** (n_categories - 1))[:, None] >> np.arange(n_categories)) & 1).astype(bool)
