"""Putting a new subtree in the place of a node's own."""

from dataclasses import replace
from typing import Any

import numpy as np

from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.model.splits import RunnerUp, Split
from sqltree.model.tree_arrays import TreeArrays


def graft(model: Model, node: Node, subtree: Model) -> Model:
    """Neither model may have pruned branches. The new nodes get ids above all those of the model."""
    model, subtree = _with_common_kinds(model, subtree)
    kept_tree, kept = model.tree.cut_at(np.arange(len(model.tree)) == node.index, "pruned")
    position, new = int(kept.searchsorted(node.index)), subtree.tree
    split_rows = np.where(new.is_leaf, -1, new.split + len(model.splits))
    parents = np.where(new.parent == 0, position, new.parent + len(kept) - 1)
    joined = TreeArrays.concatenate([kept_tree, replace(new, parent=parents, split=split_rows)[np.arange(1, len(new))]])
    joined.split[position], joined.stop_reason[position] = split_rows[0], new.stop_reason[0]
    tree, order = joined.in_preorder()

    old_ids = np.array([each.id for each in model.nodes])
    ids = np.append(old_ids[kept], old_ids.max() + np.arange(1, len(new)))[order]
    rows = tree.split[~tree.is_leaf].tolist()
    splits, runners_up = model.splits + subtree.splits, model.runners_up + subtree.runners_up
    added = {name: column for name, column in subtree.features.items() if name not in model.features}
    return replace(
        model,
        columns=tuple(added.get(column.name, column) for column in model.columns),
        tree=tree.with_splits_in_order(),
        splits=tuple(splits[row] for row in rows),
        runners_up=tuple(runners_up[row] for row in rows),
        ids=tuple(ids.tolist()),
        whole_rows=None,
        forced_depth=min(model.forced_depth, node.depth),
    )


def _with_common_kinds(model: Model, subtree: Model) -> tuple[Model, Model]:
    """Where the two have different kinds of numbers in a column, both take floats. pandas makes those of integers."""
    names = set()
    for name, column in subtree.features.items():
        if (trained := model.column(name).kind) is not column.kind:
            if not (trained.is_number and column.kind.is_number):
                raise SQLTreeError(
                    f'Column "{name}" holds {column.kind} values, but the tree was trained on {trained}.'
                )
            names.add(name)
    return _with_floats(model, names), _with_floats(subtree, names)


def _with_floats(model: Model, names: set[str]) -> Model:
    def floats(values: tuple[Any, ...]) -> tuple[float, ...]:
        return tuple(map(float, values))

    def converted(split: Split) -> Split:
        if split.feature not in names:
            return split
        return replace(split, cuts=floats(split.cuts), groups=tuple(map(floats, split.groups)))

    def converted_runner_up(other: RunnerUp) -> RunnerUp:
        return RunnerUp(*other).given_by(converted(other.split)) if other.split else other

    return replace(
        model,
        columns=tuple(replace(c, kind=Kind.FLOAT) if c.name in names else c for c in model.columns),
        splits=tuple(map(converted, model.splits)),
        runners_up=tuple(tuple(map(converted_runner_up, others)) for others in model.runners_up),
    )
