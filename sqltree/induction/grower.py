"""The growth loop. It serves every algorithm and objective, and grows one level of all the trees at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sqltree.arrays import Floats, Ints, Mask
from sqltree.binning.splits import BinSplits
from sqltree.errors import SQLTreeError
from sqltree.histograms.source import HistogramSource
from sqltree.induction.best_first import best_first_splits
from sqltree.induction.level import Level, LevelSplits, Observer, split_level
from sqltree.induction.splitters.base import Splitter
from sqltree.induction.stopping import Frontier, GrowthLimits, can_show_signal, stop_reasons
from sqltree.model.monotone import child_bounds, sibling_order
from sqltree.model.tree_arrays import TreeArrays

MAX_DEPTH = 2500


@dataclass(frozen=True)
class GrownTrees:
    """Trees as they come from growth, with the database's sums for statistics and their splits in bin codes.

    Attributes:
        splits: The table that `trees.split` refers to.
        runners_up: The best splits of other features at the nodes of tree 0, best first for each node.
        runner_up_of: (n_runners_up,) the row in `splits` that each lost to.
    """

    trees: TreeArrays
    splits: BinSplits
    runners_up: BinSplits
    runner_up_of: Ints


def _ignore(*_: object) -> None:
    """The callback that does nothing."""


class Grower:
    """Grows a tree from each root of a source. The nodes of the deepest level are always the last of the arrays."""

    def __init__(self, source: HistogramSource, splitter: Splitter, limits: GrowthLimits) -> None:
        self._source, self._splitter, self._objective, self._limits = source, splitter, splitter.objective, limits
        sums = source.node_sums()
        n_trees = len(sums)
        self._trees = TreeArrays.leaves(np.full(n_trees, -1), self._objective.weight(sums.T), sums)
        bounds = np.tile(self._objective.in_units_of_sums(np.array(limits.bounds)), (n_trees, 1))
        self._frontier = Frontier(np.arange(n_trees), np.zeros(n_trees, np.int64), np.full(n_trees, -np.inf), bounds)
        self._levels: list[LevelSplits] = []
        self._split_gains: Floats = np.empty(0)
        self._apply_stopping_rules(has_sums=True)

    def grow(self, observe_roots: Observer = _ignore, on_level: Callable[[], object] = _ignore) -> GrownTrees:
        """Grow until no node may be split. The callbacks get the roots' histograms, and a call after each level."""
        while (self._trees.stop_reason[self._level] == "").any():
            if self._depth == MAX_DEPTH:
                raise SQLTreeError(
                    f"The tree is deeper than the limit of {MAX_DEPTH:,} levels. Set max_depth or min_leaf."
                )
            chosen = self._choose_splits(observe_roots if self._depth == 0 else _ignore)
            self._add_children(chosen)
            is_kept = self._keep_best_splits(chosen)
            if is_kept.any():
                self._route_rows(chosen, is_kept)
            on_level()
        self._source.close()
        return self._result()

    @property
    def _depth(self) -> int:
        return len(self._levels)

    @property
    def _level(self) -> slice:
        """The nodes of the deepest level."""
        return slice(len(self._trees) - len(self._frontier), None)

    def _choose_splits(self, observe: Observer) -> LevelSplits:
        trees, forced = self._trees, self._limits.forced_features
        level = Level(
            sums=trees.statistics[self._level],
            stop_reason=trees.stop_reason[self._level],
            tree_index=self._frontier.tree_index,
            forced_feature=forced[self._depth] if self._depth < len(forced) else None,
            table_size=trees.weight[0],
            bounds=self._frontier.bounds,
        )
        chosen, trees.stop_reason[self._level] = split_level(self._source, self._splitter, level, observe)
        return chosen

    def _add_children(self, chosen: LevelSplits) -> None:
        """Record the splits, and make their children the deepest level."""
        parents, branches = self._level.start + chosen.node, chosen.splits.branch_index
        self._trees.split[parents] = len(self._split_gains) + np.arange(len(parents))
        self._split_gains = np.append(self._split_gains, chosen.splits.gain)
        self._levels.append(chosen._replace(child_sums=np.empty(0)))

        sums = self._objective.node_aggregates.empty(len(chosen.child_sums))
        sums[:, : chosen.child_sums.shape[1]] = chosen.child_sums
        children = TreeArrays.leaves(branches.repeat(parents), self._objective.weight(sums.T), sums)
        self._trees = TreeArrays.concatenate([self._trees, children])
        inherited = self._frontier[branches.repeat(chosen.node)]
        is_testable = can_show_signal(self._trees.weight[children.parent])
        noise_splits = np.where(branches.repeat(chosen.is_noise), inherited.noise_splits + is_testable, 0)
        self._frontier = replace(inherited, noise_splits=noise_splits)
        if (constraints := self._splitter.search.constraints).is_monotone:
            order = sibling_order(
                constraints.directions[chosen.splits.feature], chosen.splits.n_known_branches, branches
            )
            bounds = child_bounds(self._objective.value(sums.T), inherited.bounds, order)
            self._frontier = replace(self._frontier, bounds=bounds)

    def _keep_best_splits(self, chosen: LevelSplits) -> Mask:
        """Undo the splits beyond `max_leaves`, and return which of the newest ones are kept.

        A deeper split can only push others out, so one that is undone is never needed again.
        """
        trees, max_leaves = self._trees, self._limits.max_leaves
        if not max_leaves or not len(chosen.node) or trees.is_leaf.sum() < max_leaves:
            return np.ones(len(chosen.node), dtype=bool)
        is_forced = trees.depth < len(self._limits.forced_features)
        gain = np.where(is_forced, np.inf, self._split_gains[trees.split] * trees.weight)
        is_made = best_first_splits(trees, gain, max_leaves)
        child_is_kept = is_made[trees.parent[self._level]]
        self._trees, kept = trees.cut_at(~is_made, "max_leaves")

        least_gain = np.full(len(trees.roots), np.inf)
        np.minimum.at(least_gain, trees.tree_index[is_made], gain[is_made] * (1 - 1e-6))
        least_gain[np.bincount(trees.tree_index[kept], self._trees.is_leaf) < max_leaves] = -np.inf
        frontier = self._frontier[child_is_kept]
        self._frontier = replace(frontier, least_gain=least_gain[frontier.tree_index])
        return child_is_kept[chosen.splits.branch_index.starts]

    def _route_rows(self, chosen: LevelSplits, is_kept: Mask) -> None:
        """Move the database's rows to the new level, and decide which of its nodes may be split."""
        trees, objective = self._trees, self._objective
        self._apply_stopping_rules(has_sums=objective.bin_aggregates == objective.node_aggregates)
        self._source.apply_splits(
            chosen.node[is_kept],
            chosen.splits[is_kept],
            chosen.has_missing[is_kept],
            trees.weight[self._level],
            is_open=trees.stop_reason[self._level] == "",
        )
        if not self._source.histograms_give_node_sums:
            sums = self._source.node_sums()
            trees.statistics[self._level], trees.weight[self._level] = sums, objective.weight(sums.T)
            self._apply_stopping_rules(has_sums=True)

    def _apply_stopping_rules(self, has_sums: bool) -> None:
        trees, level = self._trees, self._level
        sums = trees.statistics[level] if has_sums else None
        trees.stop_reason[level] = stop_reasons(
            self._splitter, self._limits, self._depth, self._frontier, trees.weight[level], sums
        )

    def _result(self) -> GrownTrees:
        none = self._splitter.search.no_candidates.splits
        first_rows = np.cumsum([0, *(len(level.node) for level in self._levels)])
        runner_up_of = [first + level.runner_up_of for first, level in zip(first_rows, self._levels, strict=False)]
        return GrownTrees(
            trees=self._trees,
            splits=BinSplits.concatenate([none, *(level.splits for level in self._levels)]),
            runners_up=BinSplits.concatenate([none, *(level.runners_up for level in self._levels)]),
            runner_up_of=np.concatenate([none.feature, *runner_up_of]),
        )
