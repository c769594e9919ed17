"""A tree's decision regions for two features, found by running its scoring SQL on a grid of points."""

import math
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import pyarrow as pa

from sqltree.analysis.predict import predict, predict_proba
from sqltree.arrays import Floats
from sqltree.model.columns import Column, Kind, Role
from sqltree.model.fitted import Model
from sqltree.model.splits import Split
from sqltree.pruning.resizing import resize
from sqltree.report.charts.density import PlotAxis

MAX_THRESHOLDS = 100
"""The most thresholds to use on one axis, which keeps the grid to about 10,000 points."""
MAX_MIXED_LEAVES = 300
"""Averaging over other features makes every grid point a fractional row, which is slow in a larger tree."""
AXIS_MARGIN = 0.03
"""The margin at each end of an axis, as a share of its range, so that the outermost dots are not cut off."""


class Regions(NamedTuple):
    """A grid of rectangles, with the tree's estimate in each.

    Attributes:
        x_edges: The n_x + 1 coordinates of the rectangles' edges.
        y_edges: The n_y + 1 coordinates.
        estimates: (n_y, n_x, n_classes) probabilities or, for regression, (n_y, n_x, 1) values.
    """

    x_edges: list[float]
    y_edges: list[float]
    estimates: Floats


def regions(model: Model, x: PlotAxis, y: PlotAxis) -> Regions:
    """The tree's estimates for x and y. A split on any other feature is averaged by its training weights."""
    x_edges, x_values = _intervals(model, x)
    y_edges, y_values = _intervals(model, y)
    ys, xs = zip(*product(y_values, x_values), strict=True)
    unknown = x.feature + y.feature + "?"  # A name that is neither of theirs.
    grid = pa.table({x.feature: xs, y.feature: ys, unknown: pa.nulls(len(xs), pa.int64())})
    if other_features(model, x, y):
        on_axes = {x.feature, y.feature}
        splits = tuple(split if split.feature in on_axes else _on_null_column(split, unknown) for split in model.splits)
        columns = (*model.columns, Column(unknown, Kind.INTEGER, Role.NUMERIC))
        model = replace(model, splits=splits, columns=columns, mix=True)
    estimates = predict_proba(model, grid) if model.target.classes else predict(model, grid)
    return Regions(x_edges, y_edges, estimates.to_numpy(float).reshape(len(y_values), len(x_values), -1))


def limit_mixed_leaves(model: Model, x: PlotAxis, y: PlotAxis) -> Model:
    """The tree or, where mixing all of its branches would take long, its best leaves."""
    if len(model.leaves) <= MAX_MIXED_LEAVES or not other_features(model, x, y):
        return model
    smaller = resize(model, None, MAX_MIXED_LEAVES, None, None)
    return model if smaller.root.is_leaf else replace(model, pruned=model.pruned | smaller.pruned)


def other_features(model: Model, x: PlotAxis, y: PlotAxis) -> set[str]:
    """The features that the tree splits on, other than x and y."""
    return {node.split.feature for node in model.nodes if node.split} - {x.feature, y.feature}


def _intervals(model: Model, axis: PlotAxis) -> tuple[list[float], list[Any]]:
    """The n + 1 edges of the intervals into which the tree's thresholds divide an axis, and a value in each."""
    if axis.is_categorical:
        return [rank + 0.5 for rank in range(len(axis.domain) + 1)], axis.domain
    low, high = map(axis.position, axis.domain)
    splits = (node.split for node in model.nodes if node.split and node.split.feature == axis.feature)
    cuts = sorted({cut for split in splits for cut in split.cuts if low <= axis.position(cut) < high})
    cuts = cuts[:: math.ceil(len(cuts) / MAX_THRESHOLDS) or 1]
    # A threshold on integers or dates is drawn halfway to the next value, clear of the dots that lie on it.
    shift = 0.5 if model.features[axis.feature].kind in (Kind.INTEGER, Kind.DATE) else 0
    margin = AXIS_MARGIN * (high - low) or 0.5
    edges = [low - margin, *(min(axis.position(cut) + shift, high) for cut in cuts), high + margin]
    return edges, [*cuts, axis.domain[1]]


def _on_null_column(split: Split, null_column: str) -> Split:
    """A split with the same number of branches, on a column that is always NULL, so that every row mixes them."""
    return Split(null_column, tuple(range(split.branches - 1)))
