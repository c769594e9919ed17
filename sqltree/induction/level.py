"""Choosing the splits of one level, for all its nodes at once."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sqltree.arrays import TIE, Floats, Ints, Labels, Mask
from sqltree.binning.splits import BinSplits
from sqltree.histograms.source import HistogramSource
from sqltree.histograms.sparse import Histograms
from sqltree.induction.objectives.base import Objective, SplitSums
from sqltree.induction.splitters.base import Splitter
from sqltree.induction.splitters.search import ROUNDING, Candidates, CandidateScores
from sqltree.induction.stopping import NOISE_CHI_SQUARE
from sqltree.ragged import RaggedIndex

N_RUNNERS_UP = 3
"""A node of the main tree remembers the best splits of this many other features."""


Observer = Callable[[Histograms, Floats], None]
"""A function that is shown each chunk of the open nodes' histograms, with the sums of all the level's nodes."""


class Level(NamedTuple):
    """The nodes at one depth of all the trees.

    Attributes:
        sums: (n_nodes, n_sums) the objective's node aggregates.
        stop_reason: (n_nodes,) empty text for an open node, which is one that may be split.
        tree_index: (n_nodes,) the tree that each belongs to. Runners-up are kept for tree 0.
        forced_feature: The feature that `first_splits` names for this depth, if any.
        table_size: The weight of the training rows.
        bounds: As in `Frontier`.
    """

    sums: Floats
    stop_reason: Labels
    tree_index: Ints
    forced_feature: int | None
    table_size: float
    bounds: Floats


class LevelSplits(NamedTuple):
    """The splits that were chosen at a level, in the order of their nodes.

    Attributes:
        node: (n_splits,) the index of each split's node in the level.
        child_sums: (n_children, n_sums) the bin aggregates of each child, with its share of the rows that lack a value.
        has_missing: (n_splits,) whether there are such rows.
        is_noise: (n_splits,) whether the split gains no more than noise would. A forced split never counts as noise.
        runners_up: The best splits of other features, best first for each node.
        runner_up_of: (n_runners_up,) the row in `splits` that each lost to.
    """

    node: Ints
    splits: BinSplits
    child_sums: Floats
    has_missing: Mask
    is_noise: Mask
    runners_up: BinSplits
    runner_up_of: Ints


def split_level(
    source: HistogramSource, splitter: Splitter, level: Level, observe: Observer
) -> tuple[LevelSplits, Labels]:
    """Choose a split for each open node that has a good one. Also return the level's new stop reasons."""
    objective = splitter.objective
    forced, free = _find_candidates(source, splitter, level, observe)
    order = np.argsort(free.scores.node * len(splitter.mappers) + free.scores.feature, kind="stable")
    order = order[~np.isin(free.scores.node[order], forced.scores.node)]
    scores = free.scores[order]
    best, stop_reasons = _choose(scores, splitter, level)

    winners = free[order[best]]
    gain = objective.in_target_units(_in_units_of_sums(winners, objective, level).gain)
    checks = [stop_reasons != "", winners.splits.n_branches < 2, gain < splitter.options.min_gain * (1 - TIE)]
    stop_reasons = np.select(checks, [stop_reasons, "min_leaf", "min_gain"], "")
    stop_reason = np.where(level.stop_reason == "", "no split", level.stop_reason)
    stop_reason[winners.scores.node], stop_reason[forced.scores.node] = stop_reasons, ""

    chosen = Candidates.concatenate([forced, winners[stop_reasons == ""]])
    chosen = chosen[chosen.scores.node.argsort()]
    node = chosen.scores.node
    branch_sums, missing_sums = chosen.unpack_sums(objective.bin_aggregates.n_additive)
    is_noise = _is_noise(chosen, branch_sums, splitter) & ~np.isin(node, forced.scores.node)
    splits, branch_sums = splitter.complete(_in_units_of_sums(chosen, objective, level), branch_sums)
    branches, weight = splits.branch_index, objective.weight(branch_sums)
    child_sums = branch_sums + branches.repeat(missing_sums) * branches.shares(weight)

    is_reported = (stop_reasons == "") & (level.tree_index[winners.scores.node] == 0)
    runners_up = free[order[_runners_up(scores, best, is_reported)]]
    runners_up = runners_up[runners_up.splits.n_branches > 1]
    return LevelSplits(
        node=node,
        splits=splits,
        child_sums=child_sums.T,
        has_missing=objective.weight(missing_sums) > 0,
        is_noise=is_noise,
        runners_up=_in_units_of_sums(runners_up, objective, level),
        runner_up_of=node.searchsorted(runners_up.scores.node),
    ), stop_reason


def _find_candidates(
    source: HistogramSource, splitter: Splitter, level: Level, observe: Observer
) -> tuple[Candidates, Candidates]:
    """Return the split of each node on the forced feature, where it has one, and all the other candidates."""
    is_open = level.stop_reason == ""
    if splitter.search.constraints.is_monotone:
        splitter = splitter.with_bounds(splitter.objective.standardize_values(level.bounds, level.sums))

    def search(histograms: Histograms) -> tuple[list[Candidates], list[Candidates]]:
        histograms = histograms.select(is_open[histograms.node])
        observe(histograms, level.sums)
        histograms = splitter.objective.standardize(histograms, level.sums)
        forced = []
        if level.forced_feature is not None:
            own = histograms.select(histograms.feature == level.forced_feature)
            forced = splitter.for_forced_splits().find_candidates(own, by_category=True)
        return forced, splitter.find_candidates(histograms)

    found, none = source.map_histograms(search), splitter.search.no_candidates
    forced = Candidates.concatenate([none, *(part for parts, _ in found for part in parts)])
    free = Candidates.concatenate([none, *(part for _, parts in found for part in parts)])
    first = np.unique(forced.scores.node, return_index=True)[1]  # A feature's own split comes before its IS NULL.
    return forced[first[forced.splits.n_branches[first] > 1]], free


def _choose(scores: CandidateScores, splitter: Splitter, level: Level) -> tuple[Ints, Labels]:
    """Apply `Splitter.choose` to the candidates that the objective allows. They are sorted by node and feature."""
    nodes, n_categories = RaggedIndex.of_equal_keys(scores.node), splitter.n_categories
    gain = scores.gain / scores.node_weight
    may_win = splitter.objective.may_win(gain, nodes, n_categories, scores.feature, level.table_size)
    return splitter.choose(replace(scores, score=np.where(may_win, scores.score, -np.inf)), nodes)


def _runners_up(scores: CandidateScores, best: Ints, is_wanted: Mask) -> Ints:
    """Return the indexes of the next best features' candidates at the wanted nodes, in order of their ranks."""
    all_nodes = RaggedIndex.of_equal_keys(scores.node)
    own, nodes = all_nodes.elements(is_wanted), RaggedIndex(all_nodes.lengths[is_wanted])
    score, feature, taken = scores.score[own], scores.feature[own], scores.feature[best[is_wanted]]
    found, has_more = [], np.ones(len(taken), dtype=bool)
    for _ in range(N_RUNNERS_UP):
        score[feature == nodes.repeat(taken)] = -np.inf
        following = nodes.argmax(score, ROUNDING * scores.node_weight[own[nodes.starts]])
        has_more &= (score[following] > -np.inf) & (scores.gain[own[following]] > 0)
        found.append(own[following[has_more]])
        taken = feature[following]
    return np.concatenate(found)


def _in_units_of_sums(candidates: Candidates, objective: Objective, level: Level) -> BinSplits:
    """Return the candidates' splits, with gains that can be compared between nodes."""
    scale = objective.gain_scale(level.sums[candidates.scores.node])
    return replace(candidates.splits, gain=candidates.splits.gain * scale)


def _is_noise(chosen: Candidates, branch_sums: Floats, splitter: Splitter) -> Mask:
    branches = chosen.splits.branch_index
    sums = SplitSums(chosen.scores.gain, chosen.scores.node_weight, branches.sum(branch_sums), branch_sums, branches)
    statistic, freedom = splitter.objective.chi_square(sums)
    return statistic / splitter.design_effect - freedom < NOISE_CHI_SQUARE
