"""A model's values, computed again from its nodes' statistics after an edit."""

from dataclasses import replace

import numpy as np

from sqltree.arrays import Floats, Ints
from sqltree.induction.objectives import objective_of
from sqltree.model.fitted import Model
from sqltree.model.monotone import node_bounds, node_order, within_bounds
from sqltree.model.smoothing import shrink


def with_estimates(model: Model) -> Model:
    """Smooth the values as the fit did, and keep them monotone. A node's value depends only on those above it."""
    tree = model.tree
    if model.predicts_rates and not model.shrinkage and tree.statistics[0, 0] and not tree.statistics[:, 0].all():
        model = replace(model, shrinkage=1 / tree.statistics.item(0, 0))  # The exposure of one event, so no rate is 0.
    value = shrink(tree, _unsmoothed(model), model.shrinkage)
    value = within_bounds(tree, value, monotone_order(model), model.target.positive)
    return replace(model, tree=replace(tree, value=value))


def monotone_order(model: Model) -> Ints:
    """Return the (n_nodes,) `sibling_order` of the model's tree."""
    monotone = model.settings.options.get("monotone", {}) if len(model.target.classes) != 1 else {}
    directions = np.array([monotone.get(split.feature, 0) for split in model.splits], np.int64)
    return node_order(model.tree, directions, np.array([split.known_branches for split in model.splits], np.int64))


def counted_values(model: Model) -> Floats:
    """Return (n_nodes,) the share of the positive class or the mean, before smoothing."""
    return objective_of(model).leaf_values(model.tree.statistics, laplace=False)[:, model.target.positive or 0]


def bounds_below(model: Model, index: int) -> tuple[float, float]:
    """Return the values that `monotone` allows below a node. They always include its own."""
    values = counted_values(model)
    low, high = node_bounds(model.tree, values, monotone_order(model))[index]
    return min(low, values[index]), max(high, values[index])


def _unsmoothed(model: Model) -> Floats:
    """Laplace's correction adds one row of the mean weight."""
    statistics = model.tree.statistics / (model.settings.weight_unit if model.target.classes else 1)
    return objective_of(model).leaf_values(statistics, laplace=model.smoothing == "laplace")
