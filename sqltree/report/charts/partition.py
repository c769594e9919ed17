"""A tree's decision regions for two features, with a dot for each grid cell that has rows."""

import math

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.axis import Axis
lazy from matplotlib.collections import QuadMesh
lazy from matplotlib.colors import LinearSegmentedColormap, to_rgb
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import MaxNLocator
lazy from matplotlib.transforms import offset_copy

from sqltree.analysis.scoring import ScoringSource
from sqltree.engines.registry import open_engine
from sqltree.errors import SQLTreeError, suggestion
from sqltree.model.columns import Kind, show
from sqltree.model.fitted import Model
from sqltree.report import figures, formatting
from sqltree.report.charts.density import PlotAxis, count_cells, plot_axis_for
from sqltree.report.charts.regions import Regions, limit_mixed_leaves, other_features, regions
from sqltree.report.palette import GREY, MUTED_TEXT, TEXT, WHITE, Palette, blend, sequential_colour
from sqltree.sources.expectations import expected_by_model
from sqltree.sources.source import attach

# In square points. The smallest dot is still visible, and the largest about fills a grid cell.
MIN_DOT_AREA = 5
MAX_DOT_AREA = 60
CLASS_OFFSET = 2.2
"""Each class's dots are shifted by this many points in its own direction, so that they do not hide each other."""


@figures.styled()
def plot_partition(model: Model, x: str, y: str, data: object, con: object = None) -> Figure:
    """The tree's prediction for each `x` and `y`, with the density of each class in `data` drawn over it."""
    for name in (x, y):
        if name not in model.features:
            raise SQLTreeError(f'"{name}" is not a feature of this tree.{suggestion(name, model.features)}')
    if x == y:
        raise SQLTreeError(f'x and y must be two features, not "{x}" twice.')
    with open_engine(data, con, scratch=False) as engine:
        rows = ScoringSource(
            engine, attach(engine, data, expected_by_model(model, labelled=True, also=(x, y))), model.not_sql
        )
        x_axis = plot_axis_for(rows, model.features[x])
        y_axis = plot_axis_for(rows, model.features[y])
        cells = count_cells(rows, model, x_axis, y_axis)
    shown = limit_mixed_leaves(model, x_axis, y_axis)
    grid = regions(shown, x_axis, y_axis)
    drawn = cells.dropna(subset="x")

    figure = figures.new_figure(8, 6.2)
    left, right = grid.x_edges[0], grid.x_edges[-1]
    bottom, top = grid.y_edges[0], grid.y_edges[-1]
    axes = figure.add_subplot(xlim=(left, right), ylim=(top, bottom) if y_axis.is_categorical else (bottom, top))
    remarks = _remarks(model, shown, len(other_features(shown, x_axis, y_axis)), cells["n"].sum() - drawn["n"].sum())
    axes.set_title(f"The tree's regions for {figures.short_label(model.target.name)}", pad=12 + 10 * len(remarks))
    axes.annotate("\n".join(remarks), (0, 1), (0, 7), "axes fraction", "offset points", size=8.5, color=MUTED_TEXT)
    if model.target.classes:
        _draw_classification(figure, axes, model, grid, drawn)
    else:
        _draw_regression(figure, axes, model, grid, drawn)
    _draw_boundaries(axes, grid)
    _format_axis(axes.xaxis, x_axis)
    _format_axis(axes.yaxis, y_axis)
    return figure


def _remarks(model: Model, shown: Model, n_averaged_features: int, n_left_out: float) -> list[str]:
    """The lines under the title, which say what the plot leaves out or averages over."""
    dots = "Larger dots hold more rows." + (f" Not drawn: {formatting.rows(n_left_out)}." if n_left_out else "")
    size = "" if shown is model else f", with the best {len(shown.leaves):,} of {formatting.leaves(len(model.leaves))}"
    if n_averaged_features or size:
        return [dots, f"Regions average over {n_averaged_features} more of the features{size}."]
    return [dots]


def _draw_classification(figure: Figure, axes: Axes, model: Model, grid: Regions, cells: pd.DataFrame) -> None:
    """Colour the regions by the positive class's probability or, with none, by predicted class. Then draw the dots."""
    palette = Palette(model)
    classes, positive = model.target.classes, model.target.positive
    if positive is None:
        class_rgb = np.array([to_rgb(palette.class_colour(label)) for label in classes])
        region_rgb = class_rgb[model.target.labels(grid.estimates)]  # (n_y, n_x, 3)
        confidence = grid.estimates.max(axis=-1, keepdims=True)
        axes.pcolormesh(grid.x_edges, grid.y_edges, 1 - (1 - region_rgb) * 0.25 * confidence)  # Blended with white.
    else:
        colours = [WHITE, blend(WHITE, palette.class_colour(classes[positive]), 0.45)]
        label = f"probability of {formatting.class_name(model, classes[positive])}"
        _draw_heatmap(figure, axes, grid, positive, colours, label)

    areas = _dot_areas(cells)
    offset = CLASS_OFFSET if cells["n"].mean() > 2 else 0  # Sparse dots rarely overlap, so they are not shifted.
    for colour, dots in cells.groupby(cells["label"].map(palette.class_colour).astype(str), sort=False):
        colour_index = [*palette.class_colours.values(), colour].index(colour)  # Grey comes last.
        angle = 2 * math.pi * colour_index / len(palette.legend())
        shift = offset_copy(axes.transData, figure, offset * math.cos(angle), offset * math.sin(angle), "points")
        axes.scatter(dots["x"], dots["y"], areas[dots.index], str(colour), transform=shift, ec=WHITE, lw=0.3, zorder=3)
    unknown = [] if cells["label"].isin(classes).all() else [("unknown", GREY)]
    figures.add_legend(figure, palette.legend() + unknown, loc="outside lower center", ncols=3)


def _draw_regression(figure: Figure, axes: Axes, model: Model, grid: Regions, cells: pd.DataFrame) -> None:
    """Colour the regions by their prediction and the dots by their actual mean, on one scale."""
    colours = [blend(WHITE, sequential_colour(step / 8), 0.7) for step in range(9)]
    mesh = _draw_heatmap(figure, axes, grid, 0, colours, f"{model.target.name} (regions: predicted, dots: actual)")
    values = np.append(grid.estimates, cells["mean"].quantile([0.05, 0.95]))  # Outlying dots must not set the scale.
    mesh.set_clim(np.nanmin(values), np.nanmax(values))
    dot_colours = mesh.to_rgba(cells["mean"].to_numpy())
    axes.scatter(cells["x"], cells["y"], _dot_areas(cells), dot_colours, ec=TEXT, lw=0.4, zorder=3)


def _draw_heatmap(
    figure: Figure, axes: Axes, grid: Regions, class_index: int, colours: list[str], label: str
) -> QuadMesh:
    """Colour the regions by one class's probability or, for regression, their value. Add a colour bar."""
    colour_map = LinearSegmentedColormap.from_list("shades", colours)
    mesh = axes.pcolormesh(grid.x_edges, grid.y_edges, grid.estimates[..., class_index], cmap=colour_map)
    figure.colorbar(mesh, label=figures.short_label(label, 70), aspect=35, pad=0.02)
    return mesh


def _dot_areas(cells: pd.DataFrame) -> pd.Series[float]:
    """Each dot's area in square points, proportional to its rows."""
    largest = max(cells["n"].max(), 3)  # If every cell has one row, the dots stay small.
    return (MAX_DOT_AREA * cells["n"] / largest).clip(lower=MIN_DOT_AREA)


def _draw_boundaries(axes: Axes, grid: Regions) -> None:
    """Draw a line wherever neighbouring regions have different estimates."""
    xs, ys = np.array(grid.x_edges), np.array(grid.y_edges)
    tolerance = 1e-9 * np.ptp(grid.estimates)
    row, column = np.nonzero(np.abs(np.diff(grid.estimates, axis=1)).max(axis=-1) > tolerance)
    axes.vlines(xs[column + 1], ys[row], ys[row + 1], color=TEXT, linewidth=0.6, alpha=0.55)
    row, column = np.nonzero(np.abs(np.diff(grid.estimates, axis=0)).max(axis=-1) > tolerance)
    axes.hlines(ys[row + 1], xs[column], xs[column + 1], color=TEXT, linewidth=0.6, alpha=0.55)


def _format_axis(axis: Axis, plot_axis: PlotAxis) -> None:
    """Set the label and the ticks of a Matplotlib axis."""
    axis.set_label_text(figures.short_label(plot_axis.feature, 60))
    if plot_axis.is_categorical:
        names = figures.short_labels(map(show, plot_axis.domain), 20)
        crowded = axis is axis.axes.xaxis and len(names) * max(figures.text_width(name, 10) for name in names) > 5
        axis.set_ticks(range(1, len(names) + 1), names, rotation=90 if crowded else 0)
    elif plot_axis.kind.is_temporal:
        axis.axis_date()
        axis.get_offset_text().set_visible(plot_axis.kind is not Kind.TIME)  # For a time it would show 1970.
    else:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=plot_axis.kind is Kind.INTEGER))
