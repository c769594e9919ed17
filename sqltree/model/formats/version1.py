"""Format version 1, which release 0.1.0 wrote: a list of nodes in preorder, without leaf values."""

import math
from dataclasses import replace
from typing import Any

from sqltree.model.columns import Role
from sqltree.model.fitted import Model, Validation
from sqltree.model.formats.consistency import require
from sqltree.model.formats.members import Saved, SavedHeader, SavedRunnerUp, SavedSplit
from sqltree.model.formats.values import Count, Finite, Number, Text, Weight
from sqltree.model.formats.version2 import SavedTree, read_model
from sqltree.model.smoothing import class_shares, shrink


class SplitWithShownCuts(SavedSplit):
    """`shown` held rounded cuts for display. They are not read, since a cut is shown as it is scored."""

    shown: list[Any] = []


class SavedNode(Saved):
    """`values` holds the weight of each class or, for regression, the mean alone."""

    n: Weight
    values: list[Finite]
    sse: Number = 0.0
    split: SplitWithShownCuts | None = None
    children: list[Count] = []
    stop: Text = ""
    runners_up: list[SavedRunnerUp] = []


class Document1(SavedHeader):
    nodes: list[SavedNode]
    pruned: list[Count]

    def read(self) -> Model:
        """Migrate the nodes to the arrays of version 2, and compute the leaf values as release 0.1.0 did."""
        model = read_model(self, self._as_arrays(), mix=self.missing == "fractional")
        unsmoothed = model.tree.value
        if model.target.classes:
            unsmoothed = class_shares(model.tree.statistics, laplace=model.smoothing == "laplace")
        has_nulls = any(column.null_share for column in model.columns if column.role is Role.TARGET)
        return replace(
            model,
            target=replace(model.target, has_nulls=has_nulls),
            tree=replace(model.tree, value=shrink(model.tree, unsmoothed, model.shrinkage)),
            validation=model.validation and _in_usual_units(model.validation, len(model.target.classes)),
        )

    def _as_arrays(self) -> SavedTree:
        """Return the tree with each node's counts or mean in place of its value."""
        nodes, has_classes = self.nodes, bool(self.target.classes)
        splits = {id: node.split for id, node in enumerate(nodes) if node.split}
        split_rows = {id: row for row, id in enumerate(splits)}
        return SavedTree(
            parent=_parents(nodes),
            split=[split_rows.get(id, -1) for id in range(len(nodes))],
            stop_reason=[node.stop for node in nodes],
            weight=[node.n for node in nodes],
            statistics=[node.values if has_classes else [*node.values, float(node.sse)] for node in nodes],
            value=[node.values for node in nodes],
            splits=list(splits.values()),
            runners_up=[nodes[id].runners_up for id in splits],
            pruned=self.pruned,
        )


def _in_usual_units(validation: Validation, n_classes: int) -> Validation:
    """Convert a log loss from bits to nats, and a Brier score from the sum over two classes to that of one."""
    factor = {"log loss in bits": math.log(2), "Brier score": 0.5 if n_classes == 2 else 1}.get(validation.loss_name, 1)
    sizes = tuple(size.scaled(factor) for size in validation.sizes)
    return Validation(validation.method, validation.loss_name.removesuffix(" in bits"), sizes)


def _parents(nodes: list[SavedNode]) -> list[int]:
    """Find each node's parent. A walk from the root must meet the nodes in order, which rules out cycles."""
    parents, waiting = [], [(0, -1)]
    for id, node in enumerate(nodes):
        require(bool(waiting) and waiting[-1][0] == id, f"node {id} is out of place in the tree")
        parents.append(waiting.pop()[1])
        waiting.extend((child, id) for child in reversed(node.children))
    require(not waiting, "some nodes are missing")
    return parents
