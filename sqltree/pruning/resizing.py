"""Choosing another size for a fitted tree. This needs no query."""

from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

import numpy as np
lazy import pandas as pd

from sqltree.errors import SQLTreeError, check_choice
from sqltree.induction.objectives import objective_of
from sqltree.model.fitted import Model, SizeScore
from sqltree.option_fields import Range, check_number
from sqltree.options import Loss
from sqltree.pruning.cost_complexity import PruningPath, pruning_path

SUMMARY_LEAVES = 16
"""A tree with more than twice this many leaves is shown by a subtree of about this many."""


def path_frame(model: Model, loss: Loss | None) -> pd.DataFrame:
    """Return the frame of `Tree.pruning_path`."""
    path = _path_of(model, loss)
    frame = pd.DataFrame({"alpha": path.alpha, "n_leaves": path.n_leaves, "loss": path.sum_over_leaves(path.loss)})
    if model.validation and model.validation.sizes and loss in (None, model.prune_loss):
        scores = pd.DataFrame(model.validation.sizes).drop(columns="training_loss").dropna(axis="columns", how="all")
        names = {"loss": "loss", "standard_error": "se", "score": "score", "auc": "auc"}
        scores = scores.rename(columns={old: f"validation_{new}" for old, new in names.items()})
        return frame.merge(scores, on="n_leaves", how="left")
    return frame


def resize(
    model: Model, alpha: float | None, n_leaves: int | None, nodes: int | Iterable[int] | None, loss: Loss | None
) -> Model:
    """Return the model of `Tree.prune`."""
    if sum(choice is not None for choice in (alpha, n_leaves, nodes)) != 1:
        raise SQLTreeError("prune needs exactly one of alpha, n_leaves and nodes.")
    if nodes is not None:
        chosen = map(model.node, nodes if isinstance(nodes, Iterable) else [nodes])
        return replace(model, pruned=model.pruned | {node.index for node in chosen if node.children})
    path = _path_of(model, loss)
    if alpha is not None:
        check_number("alpha", alpha, Range(0))
        return replace(model, pruned=path.pruned_nodes(int(path.subtree_at(alpha))))
    check_number("n_leaves", n_leaves, Range(1), whole=True)
    return replace(model, pruned=path.pruned_nodes(path.largest_within(n_leaves or 1)))


def without_pruned_branches(model: Model) -> Model:
    """Remove all that the user does not see. The nodes below a leaf could hold single training rows."""
    tree, kept = model.tree.cut_at(model.is_pruned, "pruned")
    if len(tree) == len(model.tree):
        return model
    split_rows = tree.split[~tree.is_leaf].tolist()
    tree, whole_rows, validation = tree.with_splits_in_order(), model.whole_rows, model.validation
    if whole_rows:
        whole_rows = replace(tree, weight=whole_rows.weight[kept], statistics=whole_rows.statistics[kept])
    if validation:  # A result still holds only for a subtree that has none of the removed splits.
        path = _path_of(model, None)
        first = path.step[kept[tree.is_leaf & ~model.tree.is_leaf[kept]]].max() + 1
        most_leaves = path.n_leaves[first] if first < len(path.n_leaves) else 0
        validation = replace(validation, sizes=tuple(size for size in validation.sizes if size.n_leaves <= most_leaves))
    return replace(
        model,
        tree=tree,
        splits=tuple(model.splits[row] for row in split_rows),
        runners_up=tuple(model.runners_up[row] for row in split_rows),
        pruned=frozenset(),
        ids=tuple(node.id for node in model.nodes),
        whole_rows=whole_rows,
        validation=validation,
    )


def summary_subtree(model: Model) -> Model:
    """Return the tree itself or, if it is too large to read, the subtree on its path that is nearest to 16 leaves."""
    if len(model.leaves) <= 2 * SUMMARY_LEAVES:
        return model
    tree, indexes = model.tree.cut_at(model.is_pruned, "pruned")
    path = pruning_path(tree, objective_of(model).training_loss(tree.statistics, model.prune_loss))
    distance = np.where(path.n_leaves > 1, np.abs(np.log(path.n_leaves / SUMMARY_LEAVES)), np.inf)
    return replace(model, pruned=model.pruned | set(indexes[path.pruned_node[: distance.argmin()]].tolist()))


def validation_result(model: Model) -> SizeScore | None:
    """Return how this very tree did in validation; None if it is not on the path that was validated."""
    result = model.validation.at(len(model.leaves)) if model.validation else None
    if result is None:
        return None
    path = _path_of(model, None)
    subtree = path.largest_within(result.n_leaves)
    return result if all(path.step[node.index] >= subtree for node in model.nodes if node.children) else None


def _path_of(model: Model, loss: Loss | None) -> PruningPath:
    check_choice("loss", loss, [*get_args(Loss), None])
    losses = objective_of(model).training_loss(model.tree.statistics, loss or model.prune_loss)
    return pruning_path(model.tree, losses, model.forced_depth)
