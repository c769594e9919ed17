"""The regions that a tree makes of two features, under a dot for each cell of rows."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sqltree.analysis.rows import Rows
from sqltree.compiler.export import trained_kinds
from sqltree.engines.registry import open_engine
from sqltree.errors import SQLTreeError, suggestion
from sqltree.model.columns import Kind, show
from sqltree.model.fitted import Model
from sqltree.report import figures, wording
from sqltree.report.charts.density import Side, count_cells, side_of
from sqltree.report.charts.regions import Regions, affordable, others, regions
from sqltree.report.palette import GREY, INK, MUTED, WHITE, Palette, blend, scale
from sqltree.sources.source import attach

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.collections import QuadMesh
    from matplotlib.figure import Figure

SMALLEST_DOT, LARGEST_DOT, NUDGE = 5, 60, 2.2
"""Areas in square points, and the points by which each class's dots stand aside for the others'."""


@figures.styled()
def plot_partition(model: Model, x: str, y: str, data: object, con: object = None) -> Figure:
    """What the tree predicts for each `x` and `y`, over the density of each class in `data`."""
    for name in (x, y):
        if name not in model.features:
            raise SQLTreeError(f'"{name}" is not a feature of this tree.{suggestion(name, model.features)}')
    if x == y:
        raise SQLTreeError(f'x and y must be two features, not "{x}" twice.')
    with open_engine(data, con, scratch=False) as engine:
        rows = Rows(
            engine, attach(engine, data, trained_kinds(model) | {name: model.features[name].kind for name in (x, y)})
        )
        across, up = (side_of(rows, model.features[name]) for name in (x, y))
        cells = count_cells(rows, model, across, up)
    shown = affordable(model, across, up)
    found, drawn = regions(shown, across, up), cells.dropna(subset="x")

    figure = figures.new_figure(8, 6.2)
    (left, *_, right), (bottom, *_, top) = found.x_borders, found.y_borders
    axes = figure.add_subplot(xlim=(left, right), ylim=(top, bottom) if up.is_categorical else (bottom, top))
    remarks = _remarks(model, shown, len(others(shown, across, up)), cells["n"].sum() - drawn["n"].sum())
    axes.set_title(f"The tree's regions for {figures.label(model.target.name)}", pad=12 + 10 * len(remarks))
    axes.annotate("\n".join(remarks), (0, 1), (0, 7), "axes fraction", "offset points", size=8.5, color=MUTED)
    (_paint_classes if model.target.classes else _paint_numbers)(figure, axes, model, found, drawn)
    _outline(axes, found)
    _mark(axes.xaxis, across)
    _mark(axes.yaxis, up)
    return figure


def _remarks(model: Model, shown: Model, averaged: int, left_out: float) -> list[str]:
    dots = "Larger dots hold more rows." + (f" Not drawn: {wording.rows(left_out)}." if left_out else "")
    size = "" if shown is model else f", with the best {len(shown.leaves):,} of {wording.leaves(len(model.leaves))}"
    return [dots, f"Regions average over {averaged} more of the features{size}."] if averaged or size else [dots]


def _paint_classes(figure: Figure, axes: Axes, model: Model, found: Regions, cells: pd.DataFrame) -> None:
    from matplotlib.colors import to_rgb
    from matplotlib.transforms import offset_copy

    palette, classes, positive = Palette(model), model.target.classes, model.target.positive
    if positive is None:
        hues = np.array([to_rgb(palette.hue(label)) for label in classes])[model.target.labels(found.estimates)]
        axes.pcolormesh(*found[:2], 1 - (1 - hues) * 0.25 * found.estimates.max(axis=-1, keepdims=True))
    else:
        shades = [WHITE, blend(WHITE, palette.hue(classes[positive]), 0.45)]
        meaning = f"probability of {wording.class_name(model, classes[positive])}"
        _shade(figure, axes, found, positive, shades, meaning)

    areas, nudge = _areas(cells), NUDGE if cells["n"].mean() > 2 else 0
    for hue, dots in cells.groupby(cells["label"].map(palette.hue).astype(str), sort=False):
        turn = 2 * math.pi * [*palette.hues.values(), hue].index(hue) / len(palette.legend())
        aside = offset_copy(axes.transData, figure, nudge * math.cos(turn), nudge * math.sin(turn), "points")
        axes.scatter(dots["x"], dots["y"], areas[dots.index], str(hue), transform=aside, ec=WHITE, lw=0.3, zorder=3)
    unlabelled = [] if cells["label"].isin(classes).all() else [("unknown", GREY)]
    figures.add_legend(figure, palette.legend() + unlabelled, loc="outside lower center", ncols=3)


def _paint_numbers(figure: Figure, axes: Axes, model: Model, found: Regions, cells: pd.DataFrame) -> None:
    shades = [blend(WHITE, scale(step / 8), 0.7) for step in range(9)]
    mesh = _shade(figure, axes, found, 0, shades, f"{model.target.name} (regions: predicted, dots: actual)")
    levels = np.append(found.estimates, cells["mean"].quantile([0.05, 0.95]))
    mesh.set_clim(np.nanmin(levels), np.nanmax(levels))
    colours = mesh.to_rgba(cells["mean"].to_numpy())
    axes.scatter(cells["x"], cells["y"], _areas(cells), colours, ec=INK, lw=0.4, zorder=3)


def _shade(figure: Figure, axes: Axes, found: Regions, which: int, shades: list[str], meaning: str) -> QuadMesh:
    """Colour the regions by one of their estimates, beside a key."""
    from matplotlib.colors import LinearSegmentedColormap

    colours = LinearSegmentedColormap.from_list("shades", shades)
    mesh = axes.pcolormesh(found.x_borders, found.y_borders, found.estimates[..., which], cmap=colours)
    figure.colorbar(mesh, label=figures.label(meaning, 70), aspect=35, pad=0.02)
    return mesh


def _areas(cells: pd.DataFrame) -> pd.Series[float]:
    most = max(cells["n"].max(), 3)
    return (LARGEST_DOT * cells["n"] / most).clip(lower=SMALLEST_DOT)


def _outline(axes: Axes, found: Regions) -> None:
    """A line wherever neighbouring regions differ."""
    xs, ys = np.array(found.x_borders), np.array(found.y_borders)
    noise = 1e-9 * np.ptp(found.estimates)
    row, column = np.nonzero(np.abs(np.diff(found.estimates, axis=1)).max(axis=-1) > noise)
    axes.vlines(xs[column + 1], ys[row], ys[row + 1], color=INK, linewidth=0.6, alpha=0.55)
    row, column = np.nonzero(np.abs(np.diff(found.estimates, axis=0)).max(axis=-1) > noise)
    axes.hlines(ys[row + 1], xs[column], xs[column + 1], color=INK, linewidth=0.6, alpha=0.55)


def _mark(axis: Axis, side: Side) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_label_text(figures.label(side.feature, 60))
    if side.is_categorical:
        names = [figures.label(show(level), 20) for level in side.marks]
        crowded = axis is axis.axes.xaxis and len(names) * max(figures.text_width(name, 10) for name in names) > 5
        axis.set_ticks(range(1, len(names) + 1), names, rotation=90 * crowded)
    elif side.kind.is_temporal:
        axis.axis_date()
        axis.get_offset_text().set_visible(side.kind is not Kind.TIME)
    else:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=side.kind is Kind.INTEGER))
