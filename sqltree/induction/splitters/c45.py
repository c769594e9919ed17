"""C4.5 release 8 (Quinlan 1993, 1996), with the rules and tolerances of Weka's J48, whose trees it reproduces."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sqltree.arrays import Floats, Ints, Labels, Mask
from sqltree.binning.mapper import BinMapper
from sqltree.binning.splits import BinSplits
from sqltree.histograms.sparse import Histograms
from sqltree.induction.objectives.class_criteria import Entropy, GainRatio
from sqltree.induction.objectives.classification import Classification
from sqltree.induction.splitters.base import Splitter
from sqltree.induction.splitters.id3 import Id3Splitter
from sqltree.induction.splitters.search import Candidates, CandidateScores
from sqltree.induction.splitters.thresholds import scan_thresholds, split_after
from sqltree.model.columns import Kind, Role
from sqltree.model.tree_arrays import TreeArrays
from sqltree.ragged import RaggedArray, RaggedIndex

J48_TOLERANCE = 1e-6
"""J48 takes two numbers for equal if they differ by less than this."""


class C45Splitter(Id3Splitter):
    criteria = {"classification": "gain_ratio"}
    defaults = {**Splitter.defaults, "prune": "pessimistic", "min_leaf": 2}
    thresholds_at_values = True
    weight_tolerance = J48_TOLERANCE
    objective: Classification

    def split_ordered(self, histograms: Histograms) -> Iterator[Candidates]:
        """Find the threshold of greatest gain, less the bits that it takes to name it among the allowed ones."""
        known, missing = histograms.without_missing()
        bins, min_leaf, weight = known.bins, self.search.min_leaf, self.objective.weight(histograms.totals)
        tenth = 0.1 * self.objective.weight(known.totals) / len(known.sums)
        min_side = np.where(tenth <= min_leaf, min_leaf, np.minimum(tenth, max(25, min_leaf)))
        scan = scan_thresholds(known, missing, self.search, bins.repeat(min_side))
        scan.gain[self._is_too_close_to_next(known)] = -np.inf

        best = _sequential_argmax(scan.gain, bins, J48_TOLERANCE * weight)
        penalty = np.log2(np.maximum(bins.count(np.isfinite(scan.gain)), 1)) * isinstance(self.objective, Entropy)
        is_valid = scan.gain[best] - penalty > J48_TOLERANCE * weight
        yield split_after(best, is_valid, scan, self.search, penalty[is_valid])

    def for_forced_splits(self) -> Splitter:
        return Id3Splitter(self.options, self.objective, self.mappers, self.search.constraints).for_forced_splits()

    def choose(self, scores: CandidateScores, nodes: RaggedIndex) -> tuple[Ints, Labels]:
        weight = scores.node_weight[nodes.starts]
        margin = J48_TOLERANCE * (np.ones_like(weight) if isinstance(self.objective, GainRatio) else weight)
        best = _sequential_argmax(scores.score, nodes, margin)
        return best, np.where(scores.score[best] > margin, "", "no gain").astype(object)

    def complete(self, splits: BinSplits, branch_sums: Floats) -> tuple[BinSplits, Floats]:
        """Give every category of the table a branch, even one that has no rows at the node, unless some are pooled."""
        constraints = self.search.constraints
        if constraints.pools_categories or (constraints.has_user_limits and self.options.first_splits):
            return splits, branch_sums
        is_expanded = self.search.is_categorical[splits.feature] & ~splits.tests_null_only
        n_categories, has_own_missing = self.n_categories[splits.feature], splits.missing_branch >= 0
        old = splits.branch_index
        new = RaggedIndex(np.where(is_expanded, n_categories + has_own_missing, splits.n_branches))

        # A category's new branch is its code less 1, and NULL's own branch stays last.
        new_branch = np.where(old.repeat(is_expanded), old.repeat(n_categories), old.position)
        listed = splits.codes.index.elements(is_expanded)
        old_index = old.starts[splits.codes.index.group[listed]] + splits.branches.values[listed]
        new_branch[old_index] = splits.codes.values[listed] - 1
        sums = np.zeros((len(branch_sums), new.lengths.sum()))
        sums[:, old.repeat(new.starts) + new_branch] = branch_sums

        entries = RaggedIndex(np.where(is_expanded, n_categories, splits.codes.lengths))
        codes, branches = entries.position + 1, entries.position.copy()
        unchanged = entries.elements(~is_expanded)
        codes[unchanged], branches[unchanged] = splits.codes[~is_expanded].values, splits.branches[~is_expanded].values
        expanded = replace(
            splits,
            n_branches=new.lengths,
            missing_branch=np.where(is_expanded & has_own_missing, n_categories, splits.missing_branch),
            codes=RaggedArray(entries.lengths, codes),
            branches=RaggedArray(entries.lengths, branches),
        )
        return expanded, sums

    def is_pure(self, node_sums: Floats) -> Mask:
        return np.asarray(node_sums.max(axis=1) >= self.search.least_weight(node_sums.sum(axis=1)))

    def after_growth(self, tree: TreeArrays, forced_depth: int) -> TreeArrays:
        """Collapse the subtrees that save no training errors, unless validation is to prune the tree."""
        if self.options.prune not in ("pessimistic", "none"):
            return tree
        errors = self.objective.errors(tree.statistics)[1]
        errors_below = tree.over_subtree(np.add, errors * tree.is_leaf)
        return tree.cut_at((errors_below >= errors - 1e-3) & (tree.depth >= forced_depth), "pruned")[0]

    def _is_too_close_to_next(self, known: Histograms) -> Mask:
        """Return (n_bins,) whether a bin's value is too close to the next for a threshold between them."""
        is_close = np.zeros(len(known.code), dtype=bool)
        for feature in np.unique(known.feature).tolist():
            mapper = self.mappers[feature]
            if gap := _least_gap(mapper):
                bins = known.bins.elements(known.feature == feature)
                values = mapper.doubles[known.code[bins] - 1]
                is_close[bins[:-1]] = ~(values[:-1] + gap < values[1:])
        return is_close


def _least_gap(mapper: BinMapper) -> float:
    """J48's fixed gap of 1e-5 would hide a column of tiny values, so it shrinks with a range under 0.001."""
    column = mapper.column
    if mapper.has_ranges or column.role is not Role.NUMERIC or column.kind not in (Kind.FLOAT, Kind.DECIMAL):
        return 0.0
    return 1e-5 * min(1.0, (float(mapper.doubles[-1]) - float(mapper.doubles[0])) / 0.001)


def _sequential_argmax(values: Floats, groups: RaggedIndex, margin: Floats) -> Ints:
    """Find each group's best value by J48's scan, in which a value takes over only if it beats the best by a margin."""
    # A value more than a hundred margins below the greatest could matter only through an unbroken chain of near ties.
    near = np.flatnonzero((values >= groups.repeat(groups.max(values) - 100 * margin)) & (values > -np.inf))
    group, best = groups.group[near], groups.starts.copy()
    while len(near):
        firsts = RaggedIndex.of_equal_keys(group).starts
        best[group[firsts]] = near[firsts]
        takes_over = values[near] > values[best[group]] + margin[group]
        near, group = near[takes_over], group[takes_over]
    return best
