"""Loss against the size of the tree."""

import numpy as np
lazy from matplotlib.figure import Figure

from sqltree.model.fitted import Model
from sqltree.pruning.resizing import path_frame
from sqltree.report import figures, formatting
from sqltree.report.palette import BLUE, RED, TEXT

MAX_MARKERS = 40
"""With more sizes than this the markers would overlap, so only the lines are drawn."""


@figures.styled()
def plot_pruning(model: Model) -> Figure:
    """The training and validation loss of each size on the pruning path, with this tree's size marked."""
    validation = model.validation if model.validation and model.validation.sizes else None
    chosen = len(model.leaves)
    if validation:
        sizes, training, held_out, error = np.array([size[:4] for size in validation.sizes]).T
    else:
        path = path_frame(model, None)
        sizes, training = path["n_leaves"].to_numpy(), path["loss"].to_numpy() / model.root.n

    figure = figures.new_figure(7.5, 4.4)
    axes = figure.add_subplot(
        xscale="log", xlabel="leaves", title=f"Loss by size: {figures.short_label(model.target.name)}"
    )
    axes.set_ylabel(validation.loss_name if validation else f"{model.prune_loss} for each row")
    marker = "o" if len(sizes) <= MAX_MARKERS else ""
    axes.plot(sizes, training, color=BLUE, linestyle="--", marker=marker, markersize=3.5, label="training")
    if validation:
        method = f"validation ({figures.short_label(validation.method, 50)})"
        axes.plot(sizes, held_out, color=RED, linewidth=2, marker=marker, markersize=4, label=method)
        axes.fill_between(sizes, held_out - error, held_out + error, fc=RED, alpha=0.15, label="one standard error")
    axes.axvline(chosen, color=TEXT, linewidth=1, linestyle=":", label=f"this tree: {formatting.leaves(chosen)}")

    largest = max(sizes.max(), chosen)
    if largest < 100:
        multiples = [1, 2, 3, 5]
    elif largest < 5000:
        multiples = [1, 2, 5]
    else:
        multiples = [1]
    candidates = (multiple * 10**power for power in range(7) for multiple in multiples)
    ticks = [tick for tick in candidates if tick <= largest]
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=2)
    return figure
