"""Choosing a tree's size, and the strength of its shrinkage, by the loss on held-out rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sqltree.arrays import TIE, Floats, Ints
from sqltree.induction.objectives.base import HeldOutLoss, Objective
from sqltree.model.fitted import SizeScore, Validation
from sqltree.model.monotone import within_bounds
from sqltree.model.smoothing import shrink
from sqltree.model.tree_arrays import TreeArrays
from sqltree.options import Loss, Selection, Smoothing, TreeOptions
from sqltree.pruning.cost_complexity import PruningPath, pruning_path
from sqltree.pruning.reduced_error import reduced_error_pruning
from sqltree.validation.auc import auc_of_subtrees
from sqltree.validation.default_size import median_subtree
from sqltree.validation.plan import ValidationPlan

SHRINKAGE_STRENGTHS = (0.0, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 1024.0, 4096.0)


@dataclass(frozen=True)
class FoldTrees:
    """The finished trees from which rows were held out, and the (n_nodes, n_sums) sums of those rows at each node.

    Attributes:
        design_effect: As in `Folds`.
        order: (n_nodes,) the `sibling_order` that `monotone` asks for.
    """

    trees: TreeArrays
    held_out: Floats
    objective: Objective
    smoothing: Smoothing
    design_effect: float
    order: Ints

    @cached_property
    def held_out_totals(self) -> Floats:
        """(n_sums,) the additive sums of all the held-out rows."""
        return np.asarray(
            self.held_out[self.trees.roots, : self.objective.validation_aggregates.n_additive].sum(axis=0)
        )

    @property
    def held_out_weight(self) -> float:
        return float(self.objective.weight(self.held_out_totals))

    def losses(self, loss: Loss, shrinkage: float) -> HeldOutLoss:
        """Return the loss of each node's held-out rows, if the node were a leaf."""
        return self.objective.validation_loss(self.values(shrinkage), self.held_out, loss)

    def values(self, shrinkage: float) -> Floats:
        """Return (n_nodes, n_outputs) what each node predicts as a leaf."""
        smoothed = shrink(self.trees, self._unsmoothed, shrinkage)
        return within_bounds(self.trees, smoothed, self.order, self.objective.target.positive)

    @cached_property
    def _unsmoothed(self) -> Floats:
        return self.objective.leaf_values(self.trees.statistics, laplace=self.smoothing == "laplace")


class ValidationResult(NamedTuple):
    """The fields of a `Model` that validation decides."""

    pruned: frozenset[int]
    shrinkage: float
    validation: Validation


class _Curves(NamedTuple):
    """The pruning path of the fold trees, and for each subtree of the main tree, the subtree on it that matches."""

    fold_path: PruningPath
    match: Ints

    def by_subtree(self, values: Floats) -> Floats:
        """Add up a value of the fold trees' nodes over the leaves that match each subtree of the main tree."""
        return self.fold_path.sum_over_leaves(values)[self.match]


def validate(
    tree: TreeArrays, folds: FoldTrees, plan: ValidationPlan, options: TreeOptions, forced_depth: int
) -> ValidationResult:
    """Score every subtree on the pruning path of the main tree, and choose the size and the shrinkage."""
    objective, loss = folds.objective, options.prune_loss
    path = pruning_path(tree, objective.training_loss(tree.statistics, loss), forced_depth)
    curves = _match_subtrees(path, folds, plan, loss, forced_depth)
    strengths = [0.0]
    if folds.smoothing == "shrinkage":
        strengths = [strength * folds.design_effect for strength in SHRINKAGE_STRENGTHS]
    # Shrinkage is for the probabilities, so a proper score chooses it even where errors choose the size.
    by_strength = np.array([curves.by_subtree(folds.losses("impurity", strength).total) for strength in strengths])

    pruned, subtree = frozenset[int](), 0
    if options.prune == "cost_complexity":
        strength = strengths[_tied_for_least(by_strength.min(axis=1))[0]]
        losses = folds.losses(loss, strength)
        if options.select:
            subtree = _select_subtree(path, curves, folds, losses, options.select)
        else:
            subtree = _default_subtree(path, curves, folds, losses, by_strength if loss == "impurity" else None)
        pruned = path.pruned_nodes(subtree)
    elif options.prune == "reduced_error":
        pruned = reduced_error_pruning(folds.trees, folds.losses("error", 0.0).total, forced_depth)
        n_leaves = tree.cut_at(np.isin(np.arange(len(tree)), list(pruned)), "pruned")[0].is_leaf.sum()
        subtree = int(np.abs(path.n_leaves - n_leaves).argmin())
    strength = strengths[_tied_for_least(by_strength[:, subtree])[0]]

    sizes: tuple[SizeScore, ...] = ()
    if options.prune in ("cost_complexity", "none"):  # Other ways to prune give a tree that is not on the path.
        sizes = _size_scores(path, curves, folds, loss, strength)
    return ValidationResult(pruned, strength, Validation(plan.method, objective.loss_name(loss), sizes))


def _match_subtrees(
    path: PruningPath, folds: FoldTrees, plan: ValidationPlan, loss: Loss, forced_depth: int
) -> _Curves:
    """Match each subtree of the main tree with the fold trees pruned at the same alpha.

    Alpha is a total loss for each leaf. The best alpha is about what a split of noise gains, which hardly depends on
    the number of rows. So it is not scaled to a fold's size, which would prune the main tree too far.
    """
    if not (plan.refits or plan.adds_held_out_counts):  # The main tree is itself the one that was validated.
        return _Curves(path, np.arange(len(path.alpha)))
    losses = folds.objective.training_loss(folds.trees.statistics, loss)
    if plan.adds_held_out_counts:  # It is the same tree with more rows in it, so its losses have grown in proportion.
        losses = losses * (path.tree.weight[0] / folds.trees.weight[0])
    fold_path = pruning_path(folds.trees, losses, forced_depth)
    typical_alphas = np.append(np.sqrt(path.alpha[:-1]) * np.sqrt(path.alpha[1:]), np.inf)
    return _Curves(fold_path, fold_path.subtree_at(typical_alphas))


def _select_subtree(path: PruningPath, curves: _Curves, folds: FoldTrees, losses: HeldOutLoss, rule: Selection) -> int:
    """Apply the option `select`. Of subtrees that tie, the last is the smallest."""
    if rule == "mean_size":
        over_leaves, best_sizes = curves.fold_path.sum_over_leaves, []
        for fold in range(len(folds.trees.roots)):
            in_fold = (folds.trees.tree_index == fold).astype(float)
            best_sizes.append(over_leaves(in_fold)[_tied_for_least(over_leaves(losses.total * in_fold))[-1]])
        return int(_tied_for_least(np.abs(path.n_leaves - np.mean(best_sizes)))[-1])

    total, squares = curves.by_subtree(losses.total), curves.by_subtree(losses.squares)
    best = _tied_for_least(total)[-1]
    margin = _standard_error(total, squares, folds)[best] if rule == "1se" else 0.0
    return int(np.flatnonzero(total <= total[best] + margin + TIE * total.max())[-1])


def _default_subtree(
    path: PruningPath, curves: _Curves, folds: FoldTrees, losses: HeldOutLoss, by_strength: Floats | None
) -> int:
    """`by_strength` is (n_strengths, n_subtrees) the same loss at each shrinkage, if a subtree may take its best."""
    total, squares = curves.by_subtree(losses.total), curves.by_subtree(losses.squares)
    standard_error = _standard_error(total, squares, folds)[total.argmin()]
    total, weight = total if by_strength is None else by_strength.min(axis=0), folds.held_out_weight
    noise_gain = folds.design_effect * folds.objective.held_out_noise_gain(total.min() / weight)
    return median_subtree(path, total, standard_error, noise_gain, weight / path.tree.weight[0])


def _tied_for_least(values: Floats) -> Ints:
    return np.flatnonzero(values <= values.min() + TIE * np.abs(values).max())


def _standard_error(total: Floats, squares: Floats, folds: FoldTrees) -> Floats:
    """Return the standard error of a total loss, from the sum of the squared losses of the rows."""
    return np.sqrt(folds.design_effect * np.maximum(squares - total**2 / folds.held_out_weight, 0))


def _size_scores(
    path: PruningPath, curves: _Curves, folds: FoldTrees, loss: Loss, shrinkage: float
) -> tuple[SizeScore, ...]:
    objective, weight = folds.objective, folds.held_out_weight
    losses = HeldOutLoss(*map(curves.by_subtree, folds.losses(loss, shrinkage)))
    mean_losses = [
        path.sum_over_leaves(path.loss) / path.tree.weight[0],
        losses.total / weight,
        _standard_error(losses.total, losses.squares, folds) / weight,
    ]
    columns = [
        *map(objective.in_target_units, mean_losses),
        objective.validation_score(losses.errors, folds.held_out_totals),
    ]
    columns = [np.nan_to_num(column) for column in columns]
    if len(objective.target.classes) == 2:
        auc = auc_of_subtrees(curves.fold_path, curves.match, folds.values(shrinkage)[:, 1], folds.held_out)
        columns += [auc] if np.isfinite(auc).all() else []
    sizes = map(SizeScore, path.n_leaves.tolist(), *(column.tolist() for column in columns), strict=True)
    return tuple(size.scaled(objective.reported_unit(loss)) for size in sizes)
