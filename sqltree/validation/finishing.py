"""From the grown trees to the model: prune the main tree, validate it, and translate it to the user's values."""

from dataclasses import replace

import numpy as np

from sqltree.arrays import Floats, Ints, Mask
from sqltree.binning.splits import BinSplits, decode_splits
from sqltree.histograms.recount import count_at_nodes
from sqltree.induction.default_branches import with_default_branches
from sqltree.induction.grower import GrownTrees
from sqltree.induction.objectives.classification import Classification
from sqltree.induction.splitters.base import Splitter
from sqltree.model.columns import Column
from sqltree.model.fitted import Model
from sqltree.model.smoothing import shrink
from sqltree.model.splits import RunnerUp, Split
from sqltree.model.tree_arrays import TreeArrays
from sqltree.options import Smoothing
from sqltree.pruning.pessimistic import prune_pessimistically
from sqltree.validation.folds import Folds
from sqltree.validation.plan import ValidationPlan
from sqltree.validation.selection import FoldTrees, validate


def finish_model(
    grown: GrownTrees,
    folds: Folds,
    plan: ValidationPlan | None,
    splitter: Splitter,
    columns: tuple[Column, ...],
    forced_depth: int,
) -> Model:
    """Make the model of tree 0. `validation` is None in it if there is no plan, or too few rows were held out."""
    objective, options = splitter.objective, splitter.options
    smoothing: Smoothing = options.smoothing or ("shrinkage" if plan else "none")
    if not options.mix:
        grown = with_default_branches(grown, folds.training, splitter, forced_depth)
    tree, grown = _prune_by_training_rows(grown, folds, splitter, forced_depth)

    fold_trees = None
    if plan and folds.held_out:
        # Where tree 0 was grown on all rows, no row is held out from it, so only its root is kept for the numbering.
        trees = grown.trees.cut_at(np.arange(len(grown.trees)) == 0, "")[0] if plan.refits else tree
        held_out = count_at_nodes(folds.held_out, trees, grown.splits, objective.validation_aggregates)
        if plan.adds_held_out_counts:
            tree = replace(tree, statistics=objective.node_aggregates.merge(tree.statistics, held_out))
        validated = np.arange(int(plan.refits), len(trees))
        fold_trees = FoldTrees(objective.summarize(trees.select(validated)), held_out[validated], objective, smoothing)

    tree, result = objective.summarize(tree), None
    if plan and fold_trees and fold_trees.held_out_weight and fold_trees.trees.weight.any():
        result = validate(tree, fold_trees, plan, options, forced_depth)
    shrinkage = result.shrinkage if result else 0.0
    value = shrink(tree, objective.leaf_values(tree.statistics, laplace=smoothing == "laplace"), shrinkage)
    splits, runners_up = _decode(tree.split[~tree.is_leaf], grown, splitter)
    return Model(
        target=objective.target,
        columns=columns,
        tree=replace(
            tree,
            split=np.where(tree.is_leaf, -1, np.cumsum(~tree.is_leaf) - 1),
            statistics=objective.statistics_in_target_units(tree.statistics),
            value=value,
        ),
        splits=splits,
        runners_up=runners_up,
        pruned=result.pruned if result else frozenset(),
        algorithm=options.algorithm,
        criterion=str(options.criterion),
        missing=options.missing or "fractional",
        mix=bool(options.mix),
        smoothing=smoothing,
        shrinkage=shrinkage,
        prune_loss=options.prune_loss,
        forced_depth=forced_depth if result else 0,  # Without a validated path, later pruning may go to the root.
        validation=result.validation if result else None,
    )


def _prune_by_training_rows(
    grown: GrownTrees, folds: Folds, splitter: Splitter, forced_depth: int
) -> tuple[TreeArrays, GrownTrees]:
    """Return tree 0 in preorder, after any pruning that needs no held-out rows. A raised split loses its runners-up."""
    objective, options = splitter.objective, splitter.options
    tree = splitter.after_growth(grown.trees.select(np.flatnonzero(grown.trees.tree_index == 0)), forced_depth)
    if options.prune == "pessimistic":
        assert isinstance(objective, Classification)

        def recount(trial: TreeArrays, new_shares: Mask) -> Floats:
            return count_at_nodes(folds.training, trial, grown.splits, objective.node_aggregates, new_shares)

        tree, raised_splits = prune_pessimistically(tree, objective, options, forced_depth, recount)
        is_kept = ~np.isin(grown.runner_up_of, raised_splits)
        grown = replace(grown, runners_up=grown.runners_up[is_kept], runner_up_of=grown.runner_up_of[is_kept])
    return tree.in_preorder()[0], grown


def _decode(
    rows: Ints, grown: GrownTrees, splitter: Splitter
) -> tuple[tuple[Split, ...], tuple[tuple[RunnerUp, ...], ...]]:
    """Translate these rows of the table of splits, and their runners-up."""

    def in_target_units(splits: BinSplits) -> list[Split]:
        return decode_splits(replace(splits, gain=splitter.objective.in_target_units(splits.gain)), splitter.mappers)

    runners_up: dict[int, list[RunnerUp]] = {row: [] for row in rows.tolist()}
    is_needed = np.isin(grown.runner_up_of, rows)
    for row, split in zip(
        grown.runner_up_of[is_needed].tolist(), in_target_units(grown.runners_up[is_needed]), strict=True
    ):
        runners_up[row].append(RunnerUp(split.feature, split.condition(0), split.gain))
    return tuple(in_target_units(grown.splits[rows])), tuple(map(tuple, runners_up.values()))
