"""`SplitSearch`, the rules that every way of splitting follows, and `Candidates`, what each of them returns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqltree.arrays import TIE, ArrayTable, Floats, Ints, Mask
from sqltree.binning.splits import BinSplits
from sqltree.histograms.sparse import Histograms
from sqltree.induction.constraints import Constraints
from sqltree.induction.objectives.base import Objective, SplitSums
from sqltree.model.monotone import sibling_order
from sqltree.ragged import RaggedArray, RaggedIndex

ROUNDING = 1e-14
"""A gain below this, for each unit of weight, is rounding error."""


@dataclass(frozen=True, eq=False)
class CandidateScores(ArrayTable):
    """What the choice among split candidates is based on. Each array has an entry for each candidate.

    Attributes:
        node_weight: The weight of the candidate's node.
        gain: The total gain, in the units of the standardized histograms.
        score: What features compete by: the gain, the gain ratio, or minus the log p-value.
    """

    node: Ints
    feature: Ints
    node_weight: Floats
    gain: Floats
    score: Floats


@dataclass(frozen=True, eq=False)
class Candidates(ArrayTable):
    """Split candidates, each with the sums of its branches.

    With many classes nearly all those sums are zero, and a whole level's would not fit in memory. So only the others
    are kept. Each has the index `(branch + 1) * n_sums + sum`, where the rows that have no branch count as branch -1.
    """

    scores: CandidateScores
    splits: BinSplits
    sum_indexes: RaggedArray
    sum_values: RaggedArray

    def with_scores(self, score: Floats) -> Candidates:
        return replace(self, scores=replace(self.scores, score=score))

    def with_score_less(self, deduction: Floats) -> Candidates:
        return self.with_scores(self.scores.score - deduction)

    def unpack_sums(self, n_sums: int) -> tuple[Floats, Floats]:
        """Return the sums of the branches, (n_sums, n_branches in all), and of the rows with no branch, (n_sums, n)."""
        destinations = RaggedIndex(self.splits.n_branches + 1)
        sums = np.zeros((len(destinations.group), n_sums))
        sums.ravel()[self.sum_indexes.index.repeat(destinations.starts * n_sums) + self.sum_indexes.values] = (
            self.sum_values.values
        )
        return sums[destinations.position > 0].T, sums[destinations.starts].T


@dataclass(frozen=True)
class SplitSearch:
    """The rules of the search for splits.

    Attributes:
        is_categorical: (n_features,) whether the feature's values have no order.
        missing_is_value: Whether NULL takes a branch as any value does. Otherwise splits are scored without it.
        weight_tolerance: A weight this far below a limit still counts as reaching it.
    """

    objective: Objective
    is_categorical: Mask
    min_leaf: float
    missing_is_value: bool
    constraints: Constraints
    weight_tolerance: float = 0.0

    @cached_property
    def no_candidates(self) -> Candidates:
        nothing, sums = np.empty(0, np.int64), np.empty((self.objective.bin_aggregates.n_additive, 0))
        return self.evaluate(Histograms(nothing, nothing, RaggedIndex(nothing), nothing, sums), nothing)

    def least_weight[Limit: (float, Floats)](self, limit: Limit) -> Limit:
        """Return the least weight that counts as reaching a limit."""
        return limit * (1 - TIE) - self.weight_tolerance

    def is_large_enough(self, weight: Floats) -> Mask:
        return weight >= self.least_weight(self.min_leaf)

    def is_large_enough_alone(self, sums: Floats) -> Mask:
        """Return whether (n_sums, ...) sums meet all the limits on the size of a leaf."""
        has_weight = self.is_large_enough(self.objective.weight(sums))
        return has_weight & self.constraints.has_enough_events(self.objective, sums)

    def only_allowed(self, candidates: Candidates) -> Candidates:
        """Drop the candidates that break a constraint. A search that keeps to them by itself finds better ones."""
        constraints, objective, splits = self.constraints, self.objective, candidates.splits
        if not (len(candidates) and (constraints.pools_categories or constraints.is_monotone)):
            return candidates
        sums, branches = candidates.unpack_sums(objective.bin_aggregates.n_additive)[0], splits.branch_index
        is_allowed = constraints.has_enough_events(objective, sums)
        if constraints.limits_every_branch:
            is_allowed &= self.is_large_enough(objective.weight(sums))
        if constraints.is_monotone:
            values = objective.value(sums)
            order = sibling_order(constraints.directions[splits.feature], splits.n_known_branches, branches)
            is_allowed &= constraints.is_within_bounds(values, branches.repeat(candidates.scores.node))
            is_allowed &= order * np.diff(values, append=0) >= -TIE
        return candidates[branches.count(~is_allowed) == 0]

    def bins_to_divide(self, histograms: Histograms) -> Histograms:
        """Return the bins that a split gives a branch: all of them, or all but NULL's."""
        return histograms if self.missing_is_value else histograms.without_missing()[0]

    def evaluate(self, histograms: Histograms, branch: Ints, penalty: Floats | float = 0.0) -> Candidates:
        """Make and score a split candidate for each histogram.

        Args:
            histograms: Bins that go to the same branch may be merged. On an ordered feature, the codes on both sides
                of each threshold must stay.
            branch: (n_bins,) the branch of each bin, numbered from 0 in the order of their first codes other than
                NULL's. NULL's bin has -1 if it gets no branch.
            penalty: (n_histograms,) what to subtract from each total gain.
        """
        objective, bins = self.objective, histograms.bins
        destinations = RaggedIndex(bins.max(branch) + 2)  # No branch, and then each branch.
        destination_sums = _sum_by(
            bins.repeat(destinations.starts + 1) + branch, histograms.sums, len(destinations.group)
        )
        branches, branch_sums = (
            RaggedIndex(destinations.lengths - 1),
            destination_sums.take(np.flatnonzero(destinations.position), axis=1),
        )

        parent, node_weight = branches.sum(branch_sums), objective.weight(histograms.totals)
        gain = branches.sum(objective.branch_gain(branch_sums, branches.repeat(objective.per_unit_weight(parent))))
        gain = np.where(gain > ROUNDING * node_weight, gain, 0) - penalty
        scores = objective.score(SplitSums(gain, node_weight, parent, branch_sums, branches))

        known, n_known = np.flatnonzero(histograms.code), bins.lengths - histograms.has_missing
        splits = BinSplits(
            feature=histograms.feature,
            n_branches=branches.lengths,
            missing_branch=np.where(histograms.has_missing, branch[bins.starts], -1),
            default_branch=np.full(len(gain), -1),
            codes=RaggedArray(n_known, histograms.code[known]),
            branches=RaggedArray(n_known, branch[known]),
            gain=gain / node_weight,
            statistic=scores.statistic,
            log_p=scores.log_p,
        )
        candidate_scores = CandidateScores(histograms.node, histograms.feature, node_weight, gain, scores.score)
        return Candidates(candidate_scores, splits, *_pack_sums(destination_sums, destinations))


def _sum_by(group: Ints, sums: Floats, n_groups: int) -> Floats:
    """Add up the columns of (n_sums, n) sums by their groups, giving (n_sums, n_groups)."""
    flat_index = np.arange(len(sums))[:, None] * n_groups + group
    totals = np.bincount(flat_index.ravel(), sums.ravel(), len(sums) * n_groups)
    return np.asarray(totals, dtype=float).reshape(len(sums), n_groups)


def _pack_sums(destination_sums: Floats, destinations: RaggedIndex) -> tuple[RaggedArray, RaggedArray]:
    flat, first_index = destination_sums.T.ravel(), destinations.starts * len(destination_sums)
    nonzero = np.flatnonzero(flat != 0)
    lengths = np.diff(nonzero.searchsorted(first_index), append=len(nonzero))
    return RaggedArray(lengths, nonzero - first_index.repeat(lengths)), RaggedArray(lengths, flat[nonzero])
