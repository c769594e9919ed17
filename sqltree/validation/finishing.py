"""From the grown trees to the model: prune the main tree, validate it, and translate it to the user's values."""

from dataclasses import replace

import numpy as np

from sqltree.arrays import Floats, Ints, Mask
from sqltree.binning.description import DataDescription
from sqltree.binning.splits import BinSplits, decode_splits
from sqltree.histograms.recount import count_at_nodes
from sqltree.induction.default_branches import default_to_heaviest, with_default_branches
from sqltree.induction.grower import GrownTrees
from sqltree.induction.objectives.classification import Classification
from sqltree.induction.splitters.base import Splitter
from sqltree.model.fitted import Model
from sqltree.model.levels import all_levels, levels_at_nodes
from sqltree.model.monotone import node_order, within_bounds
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
    description: DataDescription,
    forced_depth: int,
) -> Model:
    """Make the model of tree 0. `validation` is None in it if there is no plan, or too few rows were held out."""
    objective, options, weight_unit = splitter.objective, splitter.options, description.rows.weight_unit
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
        trees = objective.summarize(trees.select(validated))
        order = _monotone_order(trees, grown, splitter)
        fold_trees = FoldTrees(trees, held_out[validated], objective, smoothing, folds.design_effect, order)

    tree, result = objective.summarize(tree), None
    if plan and fold_trees and fold_trees.held_out_weight and fold_trees.trees.weight.any():
        result = validate(tree, fold_trees, plan, options, forced_depth)
    shrinkage = result.shrinkage if result else 0.0
    value = shrink(tree, objective.leaf_values(tree.statistics, laplace=smoothing == "laplace"), shrinkage)
    value = within_bounds(tree, value, _monotone_order(tree, grown, splitter), objective.target.positive)
    splits, runners_up = _decode(tree, grown, splitter)
    whole_rows = _count_whole_rows(tree, grown, folds, plan, splitter) if options.mix else None

    def finished(counted: TreeArrays) -> TreeArrays:
        counted = objective.with_weights_times(counted, weight_unit)
        statistics = objective.statistics_in_target_units(counted.statistics)
        return replace(counted.with_splits_in_order(), statistics=statistics, value=value)

    return Model(
        target=objective.target,
        columns=description.columns,
        tree=finished(tree),
        whole_rows=whole_rows and finished(whole_rows),
        splits=splits,
        runners_up=runners_up,
        pruned=result.pruned if result else frozenset(),
        algorithm=options.algorithm,
        criterion=str(options.criterion),
        missing=options.missing or "fractional",
        mix=bool(options.mix),
        smoothing=smoothing,
        shrinkage=shrinkage * weight_unit,
        prune_loss=options.prune_loss,
        forced_depth=forced_depth if result else 0,  # Without a validated path, later pruning may go to the root.
        validation=result.validation if result else None,
    )


def _monotone_order(tree: TreeArrays, grown: GrownTrees, splitter: Splitter) -> Ints:
    if not splitter.search.constraints.is_monotone:
        return np.zeros(len(tree), np.int64)
    return node_order(tree, splitter.search.constraints.directions[grown.splits.feature], grown.splits.n_known_branches)


def _prune_by_training_rows(
    grown: GrownTrees, folds: Folds, splitter: Splitter, forced_depth: int
) -> tuple[TreeArrays, GrownTrees]:
    """Return tree 0 in preorder, after any pruning that needs no held-out rows. A raised split loses its runners-up."""
    objective, options = splitter.objective, splitter.options
    tree = splitter.after_growth(grown.trees.select(np.flatnonzero(grown.trees.tree_index == 0)), forced_depth)
    if options.prune == "pessimistic":
        assert isinstance(objective, Classification)

        def recount(trial: TreeArrays, new_shares: Mask) -> Floats:
            return count_at_nodes(folds.main_rows, trial, grown.splits, objective.node_aggregates, new_shares)

        tree, raised_splits = prune_pessimistically(tree, objective, options, forced_depth, recount)
        is_kept = ~np.isin(grown.runner_up_of, raised_splits)
        grown = replace(grown, runners_up=grown.runners_up[is_kept], runner_up_of=grown.runner_up_of[is_kept])
    return tree.in_preorder()[0], grown


def _count_whole_rows(
    tree: TreeArrays, grown: GrownTrees, folds: Folds, plan: ValidationPlan | None, splitter: Splitter
) -> TreeArrays | None:
    """Count a tree that mixes as its rules select the rows: each in one leaf. None if no row can have been divided."""
    objective, aggregates = splitter.objective, splitter.objective.node_aggregates
    held_out = folds.held_out if plan and plan.adds_held_out_counts else None
    features = np.unique(grown.splits.feature[tree.split[~tree.is_leaf]]).tolist()
    if not held_out and not any(splitter.mappers[feature].column.null_share for feature in features):
        return None
    splits = default_to_heaviest(replace(grown, trees=tree)).splits
    sums = count_at_nodes(folds.main_rows, tree, splits, aggregates)
    if held_out:
        sums = aggregates.merge(sums, count_at_nodes(held_out, tree, splits, aggregates))
    return objective.summarize(replace(tree, statistics=sums))


def _decode(
    tree: TreeArrays, grown: GrownTrees, splitter: Splitter
) -> tuple[tuple[Split, ...], tuple[tuple[RunnerUp, ...], ...]]:
    """Translate the splits of the tree's nodes, and their runners-up."""

    def in_target_units(splits: BinSplits) -> list[Split]:
        return decode_splits(replace(splits, gain=splitter.objective.in_target_units(splits.gain)), splitter.mappers)

    nodes = np.flatnonzero(~tree.is_leaf)
    node_of_row = dict(zip(tree.split[nodes].tolist(), nodes.tolist(), strict=True))
    is_needed = np.isin(grown.runner_up_of, tree.split[nodes])
    splits, others = in_target_units(grown.splits[tree.split[nodes]]), in_target_units(grown.runners_up[is_needed])
    at_root = all_levels([*splits, *others], (mapper.column for mapper in splitter.mappers))
    levels = levels_at_nodes(tree.with_splits_in_order(), splits, at_root)

    runners_up: dict[int, list[RunnerUp]] = {row: [] for row in node_of_row}
    for row, other in zip(grown.runner_up_of[is_needed].tolist(), others, strict=True):
        condition = other.condition(0, levels[node_of_row[row]].get(other.feature))
        runners_up[row].append(RunnerUp(other.feature, condition, other.gain).given_by(other))
    return tuple(splits), tuple(map(tuple, runners_up.values()))
