"""What a tree predicts across the plane of two features, found by running its SQL on a grid."""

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
from sqltree.report.charts.density import Side

MOST_STRIPS = 100
MOST_LEAVES_MIXED = 300
OVERHANG = 0.03


class Regions(NamedTuple):
    """Rectangles between borders, with class probabilities or a value in `estimates[row, column]`."""

    x_borders: list[float]
    y_borders: list[float]
    estimates: Floats


def regions(model: Model, x: Side, y: Side) -> Regions:
    """The tree's estimates in the plane. A split on any other feature mixes its branches by their training weights."""
    (x_borders, x_probes), (y_borders, y_probes) = _strips(model, x), _strips(model, y)
    ys, xs = zip(*product(y_probes, x_probes), strict=True)
    unknown = x.feature + y.feature + "?"  # A name that is neither of theirs.
    grid = pa.table({x.feature: xs, y.feature: ys, unknown: pa.nulls(len(xs), pa.int64())})
    if others(model, x, y):
        records = tuple(_blinded(record, {x.feature, y.feature}, unknown) for record in model.records)
        columns = (*model.columns, Column(unknown, Kind.INTEGER, Role.NUMERIC))
        model = replace(model, records=records, columns=columns, missing="fractional")
    estimates = predict_proba(model, grid) if model.target.classes else predict(model, grid)
    return Regions(x_borders, y_borders, estimates.to_numpy(float).reshape(len(y_probes), len(x_probes), -1))


def affordable(model: Model, x: Side, y: Side) -> Model:
    """The tree or, where mixing all of its branches would take long, its best leaves."""
    if len(model.leaves) <= MOST_LEAVES_MIXED or not others(model, x, y):
        return model
    smaller = resize(model, None, MOST_LEAVES_MIXED, None, None)
    return model if smaller.root.is_leaf else replace(model, pruned=model.pruned | smaller.pruned)


def others(model: Model, x: Side, y: Side) -> set[str]:
    """The features that the tree uses besides these two."""
    return {node.split.feature for node in model.nodes if node.split} - {x.feature, y.feature}


def _strips(model: Model, side: Side) -> tuple[list[float], list[Any]]:
    """The borders of the strips that the tree's cuts make along a side, and a value that lies in each strip."""
    if side.is_categorical:
        return [rank + 0.5 for rank in range(len(side.marks) + 1)], side.marks
    low, high = map(side.position, side.marks)
    splits = (node.split for node in model.nodes if node.split and node.split.feature == side.feature)
    cuts = sorted({cut for split in splits for cut in split.cuts if low <= side.position(cut) < high})
    cuts = cuts[:: math.ceil(len(cuts) / MOST_STRIPS) or 1]
    # A cut between whole numbers or days is drawn halfway to the next, clear of the rows that lie on it.
    shift = 0.5 if model.features[side.feature].kind in (Kind.INTEGER, Kind.DATE) else 0
    margin = OVERHANG * (high - low) or 0.5
    borders = [low - margin, *(min(side.position(cut) + shift, high) for cut in cuts), high + margin]
    return borders, [*cuts, side.marks[1]]


def _blinded(record: Record, seen: set[str], unknown: str) -> Record:
    """The record, asking about a column that is always NULL unless its own is seen."""
    if record.split is None or record.split.feature in seen:
        return record
    cuts = tuple(range(len(record.children) - 1))
    return replace(record, split=Split(unknown, cuts, cuts))
