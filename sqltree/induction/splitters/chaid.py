"""CHAID (Kass 1980): categories or ranges are merged while they do not differ, and splits must be significant."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
lazy from scipy.optimize import isotonic_regression

from sqltree.arrays import Floats, Ints, Labels, Mask
from sqltree.histograms.sparse import CHUNK_SIZE, Histograms
from sqltree.induction.objectives.significance import SignificanceTest
from sqltree.induction.splitters.base import Splitter
from sqltree.induction.splitters.categories import sort_categories
from sqltree.induction.splitters.merging import CategoryGroups
from sqltree.induction.splitters.search import Candidates, CandidateScores
from sqltree.ragged import RaggedIndex

MAX_GROUPS = 128
"""Merging compares all pairs, so more categories than this are first pooled with their neighbours in mean target."""


class ChaidSplitter(Splitter):
    criteria = {"classification": "chi2", "regression": "f_test"}
    defaults = {"prune": "none", "missing": "branch", "max_depth": 3, "min_split": 30, "min_leaf": 10}
    equal_weight_bins = 10
    thresholds_at_values = True
    required_objective = SignificanceTest
    objective: SignificanceTest

    def split_categorical(self, histograms: Histograms) -> Iterator[Candidates]:
        """Merge the bins, in batches of histograms that are padded to the same number of groups."""
        padded = np.minimum(2 ** np.ceil(np.log2(histograms.bins.lengths)).astype(int), MAX_GROUPS)
        for width in np.unique(padded).tolist():
            batch = np.cumsum(padded == width) * width**2 // (8 * CHUNK_SIZE)
            for number in np.unique(batch[padded == width]):
                yield self._merge(histograms.select((padded == width) & (batch == number)), width)

    split_ordered = split_categorical

    def choose(self, scores: CandidateScores, nodes: RaggedIndex) -> tuple[Ints, Labels]:
        best, stop_reason = super().choose(scores, nodes)
        is_significant = -scores.score[best] <= math.log(self.options.alpha_split)
        return best, np.where(is_significant, stop_reason, "not significant")

    def _merge(self, histograms: Histograms, width: int) -> Candidates:
        categories = self._made_monotone(self.search.bins_to_divide(histograms))
        is_ordered = ~self.search.is_categorical[categories.feature]
        is_floating = is_ordered & categories.has_missing  # NULL may join any group of an ordered feature.
        first_group = self._first_groups(categories, is_ordered)
        groups = CategoryGroups(categories, first_group, width, is_ordered, is_floating, self.objective)

        def log_multiplier() -> Floats:
            columns = (categories.bins.lengths, groups.count(), is_ordered, is_floating)
            return np.array(list(map(log_bonferroni_multiplier, *(column.tolist() for column in columns), strict=True)))

        groups.merge_similar(self.options.alpha_merge, keep=2 + is_floating)
        groups.place_floating(np.flatnonzero(is_floating))
        log_p_to_compete = np.minimum(groups.log_p() + log_multiplier(), 0)  # As in SPSS: before small groups merge.
        groups.merge_small(self.search.is_large_enough_alone)

        branch = np.full(len(histograms.code), -1)
        final_group = groups.merged_into[categories.bins.group, first_group]
        branch[(histograms.code > 0) | self.search.missing_is_value] = _number_groups(categories, final_group, width)
        candidates = self.search.evaluate(histograms, branch)
        splits = replace(candidates.splits, log_p=np.minimum(candidates.splits.log_p + log_multiplier(), 0))
        return replace(candidates, splits=splits).with_scores(-log_p_to_compete)

    def _made_monotone(self, categories: Histograms) -> Histograms:
        """Give neighbouring ranges that break `monotone` the target of them all, so that they are merged first."""
        directions = self.search.constraints.direction_of(categories.feature)
        if not directions.any():
            return categories
        sums = categories.sums.copy()
        for index in np.flatnonzero(directions):
            own = slice(categories.bins.starts[index] + categories.has_missing[index], categories.bins.lasts[index] + 1)
            weight, values = self.objective.weight(sums[:, own]), self.objective.value(sums[:, own])
            ends = isotonic_regression(directions[index] * values, weights=weight).blocks
            blocks = RaggedIndex(np.diff(ends))
            sums[:, own] = blocks.repeat(blocks.sum(sums[:, own])) * blocks.shares(weight)
        return replace(categories, sums=sums)

    def _first_groups(self, categories: Histograms, is_ordered: Mask) -> Ints:
        """Return (n_bins,) the group in which each category starts. NULL comes last and alone."""
        bins = categories.bins
        n_bins, has_missing = bins.repeat(bins.lengths), bins.repeat(categories.has_missing)
        group = bins.position - has_missing
        if (is_pooled := n_bins > MAX_GROUPS).any():
            rank = np.empty_like(group)
            rank[sort_categories(categories, self.search)] = bins.position
            pool = np.where(bins.repeat(is_ordered), group, rank) * (MAX_GROUPS - has_missing) // n_bins
            group = np.where(is_pooled, pool, group)
        return np.where(categories.code == 0, np.minimum(n_bins, MAX_GROUPS) - 1, group)


def _number_groups(categories: Histograms, group: Ints, width: int) -> Ints:
    """Number each histogram's groups in the order of their first codes other than NULL's."""
    first_code = np.full((len(categories), width), np.inf)
    np.minimum.at(first_code, (categories.bins.group, group), np.where(categories.code > 0, categories.code, 2.0**62))
    return first_code.argsort(axis=1).argsort(axis=1)[categories.bins.group, group]


@cache
def log_bonferroni_multiplier(n_categories: int, n_groups: int, is_ordered: bool, is_floating: bool) -> float:
    """Return the logarithm of the number of ways to merge the categories into so many groups."""
    c, r = n_categories, n_groups
    if r < 2:
        return 0.0
    if is_floating:
        return math.log(math.comb(c - 2, r - 2) + r * math.comb(c - 2, r - 1))
    if is_ordered:
        return math.log(math.comb(c - 1, r - 1))
    surjections = sum((-1) ** i * math.comb(r, i) * (r - i) ** c for i in range(r))
    return math.log(surjections // math.factorial(r))  # A Stirling number of the second kind.
