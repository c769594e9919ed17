"""A tree's decision regions for two features, found by running its scoring SQL on a grid of points."""

import math
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import pyarrow as pa

from sqltree.analysis.predict import predict, predict_proba
from sqltree.arrays import Floats
from sqltree.induction.resizing import resize
from sqltree.model.columns import Column, Kind, Role
from sqltree.model.fitted import Model
from sqltree.model.nodes import Record
from sqltree.model.splits import Split
from sqltree.report.charts.density import PlotAxis

MAX_THRESHOLDS = 100
"""The most thresholds to use on one axis, which keeps the grid to about 10,000 points."""
MOST_LEAVES_MIXED = 300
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
    if others(model, x, y):
        records = tuple(_blinded(record, {x.feature, y.feature}, unknown) for record in model.records)
        columns = (*model.columns, Column(unknown, Kind.INTEGER, Role.NUMERIC))
        model = replace(model, records=records, columns=columns, missing="fractional")
    estimates = predict_proba(model, grid) if model.target.classes else predict(model, grid)
    return Regions(x_edges, y_edges, estimates.to_numpy(float).reshape(len(y_values), len(x_values), -1))


def affordable(model: Model, x: PlotAxis, y: PlotAxis) -> Model:
    """The tree or, where mixing all of its branches would take long, its best leaves."""
    if len(model.leaves) <= MOST_LEAVES_MIXED or not others(model, x, y):
        return model
    smaller = resize(model, None, MOST_LEAVES_MIXED, None, None)
    return model if smaller.root.is_leaf else replace(model, pruned=model.pruned | smaller.pruned)


def others(model: Model, x: PlotAxis, y: PlotAxis) -> set[str]:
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


def _blinded(record: Record, seen: set[str], unknown: str) -> Record:
    """The record, asking about a column that is always NULL unless its own is seen."""
    if record.split is None or record.split.feature in seen:
        return record
    cuts = tuple(range(len(record.children) - 1))
    return replace(record, split=Split(unknown, cuts, cuts))
