"""The checks that a schema cannot make: that the parts of a loaded model fit together."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sqltree.arrays import Floats, Mask
from sqltree.model.ensemble import Link
from sqltree.model.fitted import Model
from sqltree.model.splits import Split
from sqltree.model.target import Target
from sqltree.model.tree_arrays import TreeArrays


def check_consistency(model: Model) -> None:
    """Raise a ValueError that names the first thing that is wrong."""
    require(_are_distinct([column.name for column in model.columns]), "two columns have one name")
    _check_target(model.target)
    _check_structure(model)
    _check_weights(model.tree, len(model.target.classes), allows_empty_splits=model.is_edited)
    if model.whole_rows:
        _check_weights(model.whole_rows, len(model.target.classes), allows_empty_splits=True)
    for split in model.splits:
        _check_split(split)


def check_ensemble(target: Target, link: Link, n_sums: int, outputs: Sequence[int | None], n_trees: int) -> None:
    _check_target(target)
    n_classes = len(target.classes)
    sums_by_link = {
        "identity": n_classes or 1,
        "logistic": int(n_classes == 2),
        "softmax": n_classes,
        "exp": int(not n_classes),
    }
    require(0 < n_sums == sums_by_link[link], "the link and the base do not fit the target")
    require(0 < len(outputs) == n_trees, "the outputs do not fit the trees")
    fits = (link == "identity" if output is None else output < n_sums for output in outputs)
    require(all(fits), "a tree adds to a sum that does not exist")


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _check_target(target: Target) -> None:
    n_classes = len(target.classes)
    require(_are_distinct(target.classes), "a class is listed twice")
    require(target.positive is None or target.positive < n_classes, "the positive class does not exist")
    weights, costs = target.class_weight, target.costs
    require(weights is None or len(weights) == n_classes, "the class weights do not fit the classes")
    require(costs is None or [*map(len, costs)] == [n_classes] * n_classes, "the costs do not fit the classes")


def _check_structure(model: Model) -> None:
    tree, ids = model.tree, np.arange(len(model.tree))
    _require_of_nodes((tree.parent < ids) & ((tree.parent >= 0) | (ids == 0)), "the parent is not an earlier node")
    _require_of_nodes(tree.in_preorder()[1] == ids, "the nodes are not in preorder")
    require(all(index < len(tree) for index in model.pruned), "a pruned node does not exist")
    require(
        not model.ids or (len(set(model.ids)) == len(model.ids) == len(tree) and not model.ids[0]), "the ids do not fit"
    )
    require(len(model.runners_up) == len(model.splits), "the runners-up do not fit the splits")
    _require_of_nodes(tree.split < len(model.splits), "the split does not exist")
    n_branches = np.array([*(split.branches for split in model.splits), 0])  # The last entry serves the leaves.
    _require_of_nodes(tree.children.lengths == n_branches[tree.split], "the children do not fit the split")


def _check_weights(tree: TreeArrays, n_classes: int, allows_empty_splits: bool = False) -> None:
    def adds_up(totals: Floats) -> Mask:
        # Small weights are found by subtracting large ones, so rounding errors scale with the root's weight.
        return np.asarray(np.isclose(totals, tree.weight, rtol=1e-6, atol=1e-6 * tree.weight[0]))

    n_statistics = tree.statistics.shape[1]
    require(tree.value.shape[1] == (n_classes or 1), "the values do not fit the target")
    require(n_statistics == n_classes if n_classes else n_statistics >= 2, "the statistics do not fit the target")
    require(tree.weight[0] > 0, "the root has no weight")
    below = tree.sum_children(tree.weight)
    has_rows = (below > 0) | allows_empty_splits
    _require_of_nodes(tree.is_leaf | (has_rows & adds_up(below)), "the children's weights do not add up")
    if n_classes:
        counts = tree.statistics
        _require_of_nodes((counts.min(axis=1) >= 0) & adds_up(counts.sum(axis=1)), "the counts do not add up")


def _check_split(split: Split) -> None:
    cuts: Sequence[Any] = split.cuts
    where = f'in a split on "{split.feature}",'
    require(split.branches > 1, f"{where} there is only one branch")
    require(not (split.cuts and split.groups), f"{where} there are both cuts and groups")
    require(all(below < above for below, above in pairwise(cuts)), f"{where} the cuts do not ascend")
    require(all(split.groups), f"{where} a group is empty")
    require(_are_distinct([value for group in split.groups for value in group]), f"{where} a value is in two groups")
    require((split.missing or 0) < split.branches, f"{where} the branch for missing values does not exist")
    require((split.default or 0) < split.branches, f"{where} the default branch does not exist")


def _require_of_nodes(holds: Mask, complaint: str) -> None:
    require(bool(holds.all()), f"in node {holds.argmin()}, {complaint}")


def _are_distinct(values: Sequence[object]) -> bool:
    return len(set(values)) == len(values)
