"""Charts of single features against the target, for `rank_features` and `plot_entropy`."""

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd
lazy from matplotlib.figure import Figure

from sqltree.report import figures
from sqltree.report.palette import BLUE, MUTED_TEXT, RED, TEXT, WHITE, blend

MAX_BARS = 40
"""A ranking shows only this many features, so that it fits on a page."""
ENTROPY_AXES_WIDTH = 6.5
"""The approximate width in inches of an entropy chart's axes, to tell whether the labels fit."""


@figures.styled()
def plot_ranking(frame: pd.DataFrame) -> Figure:
    """A bar for the `gain` of each `feature`, the best at the top."""
    best = frame.nlargest(MAX_BARS, "gain")
    figure = figures.new_figure(7.5, 1.1 + 0.28 * len(best))
    axes = figure.add_subplot(xlabel="gain", xmargin=0.12, ylim=(len(best) - 0.4, -0.6))
    axes.set_title("Columns by gain" if len(best) == len(frame) else f"The best {len(best)} of {len(frame):,} columns")
    bars = axes.barh(range(len(best)), best["gain"], height=0.68, color=BLUE)
    axes.bar_label(bars, [f"{gain:,.3f}" if 0.01 <= gain < 1e6 else f"{gain:.2g}" for gain in best["gain"]], padding=4)
    axes.set_yticks(range(len(best)), figures.short_labels(map(str, best["feature"]), 40))
    axes.tick_params("y", length=0, labelcolor=TEXT)
    axes.grid(axis="x")
    return figure


@figures.styled()
def plot_entropy_chart(
    feature: str, labels: list[str], shares: ArrayLike, entropies: ArrayLike, before: float
) -> Figure:
    """A bar for each branch. Its width is the branch's share of the rows, and its height their entropy.

    The shaded area is the entropy that is left after the split, and the line is the entropy `before` it.
    `labels`, `shares` and `entropies` have one entry for each branch.
    """
    widths, heights = np.asarray(shares, dtype=float), np.asarray(entropies, dtype=float)
    centres = np.cumsum(widths) - widths / 2
    after = float(widths @ heights)
    names = figures.short_labels(labels, 24)
    horizontal_labels = all(
        figures.text_width(name, 10) < width * ENTROPY_AXES_WIDTH for name, width in zip(names, widths, strict=True)
    )

    figure = figures.new_figure(7.5, 4.4 if horizontal_labels else 5.2)
    top = 1.05 * (max(before, heights.max(initial=0)) or 1)
    axes = figure.add_subplot(xlim=(0, 1), ylim=(-0.015 * top, top), ylabel="entropy (bits)")
    axes.set_title(f"{figures.short_label(feature)}: information gain {before - after:z.3f}")
    axes.set_xlabel("each bar is as wide as its share of the rows", color=MUTED_TEXT)
    edge_width = 1.5 if len(widths) < 50 else 0
    bars = axes.bar(centres, heights, widths, color=blend(WHITE, BLUE, 0.55), edgecolor=WHITE, linewidth=edge_width)
    axes.hlines(heights, centres - widths / 2, centres + widths / 2, color=BLUE, linewidth=2)
    line = axes.axhline(before, color=RED, linestyle="--")
    labelled = _bars_to_label(
        centres.tolist(), widths.tolist(), gap=0 if horizontal_labels else 0.17 / ENTROPY_AXES_WIDTH
    )
    axes.set_xticks(centres[labelled], [names[i] for i in labelled], rotation=0 if horizontal_labels else 90)
    axes.tick_params("x", labelcolor=TEXT)
    legend = [f"before the split: {before:.3f}", f"after it (the shaded area): {after:.3f}"]
    figure.legend([line, bars[0]], legend, loc="outside lower center", ncols=2)
    return figure


def _bars_to_label(centres: list[float], widths: list[float], gap: float) -> list[int]:
    """The indices of the bars to label, such that the labels are at least `gap` apart. Wider bars have priority."""
    chosen: list[int] = []
    for bar in sorted(range(len(widths)), key=lambda bar: -widths[bar]):
        if all(abs(centres[bar] - centres[other]) >= gap for other in chosen):
            chosen.append(bar)
    return sorted(chosen)
