"""Choosing another size for a fitted tree. This needs no query."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, get_args

import numpy as np

from sqltree.errors import SQLTreeError, check_choice
from sqltree.induction.objectives import objective_of
from sqltree.model.fitted import Model, SizeScore
from sqltree.options import Loss, Range, check_number
from sqltree.pruning.cost_complexity import PruningPath, pruning_path

if TYPE_CHECKING:
    import pandas as pd

SUMMARY_LEAVES = 16
"""A tree with more than twice this many leaves is shown by a subtree of about this many."""


def path_frame(model: Model, loss: Loss | None) -> pd.DataFrame:
    """Return the frame of `Tree.pruning_path`."""
    import pandas as pd

    path = _path_of(model, loss)
    frame = pd.DataFrame({"alpha": path.alpha, "n_leaves": path.n_leaves, "loss": path.sum_over_leaves(path.loss)})
    if model.validation and model.validation.sizes and loss in (None, model.prune_loss):
        scores = pd.DataFrame(model.validation.sizes).drop(columns="training_loss")
        names = {"loss": "validation_loss", "standard_error": "validation_se", "score": "validation_score"}
        return frame.merge(scores.rename(columns=names), on="n_leaves", how="left")
    return frame


def resize(
    model: Model, alpha: float | None, n_leaves: int | None, nodes: Iterable[int] | None, loss: Loss | None
) -> Model:
    """Return the model of `Tree.prune`."""
    if sum(choice is not None for choice in (alpha, n_leaves, nodes)) != 1:
        raise SQLTreeError("prune needs exactly one of alpha, n_leaves and nodes.")
    if nodes is not None:
        ids = list(nodes) if isinstance(nodes, Iterable) else [nodes]
        if unknown := [id for id in ids if id not in model.by_id]:
            raise SQLTreeError(f"This tree has no node with the id {unknown[0]!r}. print(tree) shows the ids.")
        return replace(model, pruned=model.pruned | {int(id) for id in ids if model.by_id[id].children})
    path = _path_of(model, loss)
    if alpha is not None:
        check_number("alpha", alpha, Range(0))
        return replace(model, pruned=path.pruned_nodes(int(path.subtree_at(alpha))))
    check_number("n_leaves", n_leaves, Range(1), whole=True)
    return replace(model, pruned=path.pruned_nodes(path.largest_within(n_leaves or 1)))


def summary_subtree(model: Model) -> Model:
    """Return the tree itself or, if it is too large to read, the subtree on its path that is nearest to 16 leaves."""
    if len(model.leaves) <= 2 * SUMMARY_LEAVES:
        return model
    tree, ids = model.tree.cut_at(model.is_pruned, "pruned")
    path = pruning_path(tree, objective_of(model).training_loss(tree.statistics, model.prune_loss))
    distance = np.where(path.n_leaves > 1, np.abs(np.log(path.n_leaves / SUMMARY_LEAVES)), np.inf)
    return replace(model, pruned=model.pruned | set(ids[path.pruned_node[: distance.argmin()]].tolist()))


def validation_result(model: Model) -> SizeScore | None:
    """Return how this very tree did in validation; None if it is not on the path that was validated."""
    result = model.validation.at(len(model.leaves)) if model.validation else None
    if result is None:
        return None
    path = _path_of(model, None)
    subtree = path.largest_within(result.n_leaves)
    return result if all(path.step[node.id] >= subtree for node in model.nodes if node.children) else None


def _path_of(model: Model, loss: Loss | None) -> PruningPath:
    check_choice("loss", loss, [*get_args(Loss), None])
    losses = objective_of(model).training_loss(model.tree.statistics, loss or model.prune_loss)
    return pruning_path(model.tree, losses, model.forced_depth)
