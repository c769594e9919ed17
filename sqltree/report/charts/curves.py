"""How well a tree ranks the rows: the gains and ROC curves."""

from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from sqltree.analysis.metrics import Metrics
from sqltree.errors import SQLTreeError
from sqltree.model.columns import show
from sqltree.report import figures
from sqltree.report.palette import BLUE, GREY, MUTED_TEXT


@figures.styled()
def plot_evaluation(metrics: Metrics) -> Figure:
    """The gains curve beside the ROC curve, each with the diagonal of a random ranking."""
    gains, roc = metrics.gains, metrics.roc
    if gains is None or roc is None or metrics.positive is None:
        raise SQLTreeError("Gains and ROC curves need a classification tree with a positive class: fit with positive=.")
    positive = figures.short_label(show(metrics.positive), 20)
    base_rate = gains["rate"].iloc[-1]
    if roc[["fpr", "tpr"]].iloc[-1].isna().any():
        raise SQLTreeError(f"Gains and ROC curves need some rows of the class {positive} and some of another.")

    figure = figures.new_figure(9.5, 4.7)
    left = figure.add_subplot(121, title="Gains", xlabel="rows, most probable first", ylabel=f"{positive} rows found")
    left.plot([0, base_rate, 1], [0, 1, 1], color=GREY, linewidth=1, label="perfect", clip_on=False)
    _draw_curve(left, [0, *gains["share_of_rows"]], [0, *gains["share_of_positives"]])
    right = figure.add_subplot(122, xlabel="false positive rate", ylabel="true positive rate")
    right.set_title(f"ROC: AUC {metrics.auc:.3f}")
    _draw_curve(right, roc["fpr"], roc["tpr"])
    return figure


def _draw_curve(axes: Axes, x: ArrayLike, y: ArrayLike) -> None:
    axes.plot(x, y, color=BLUE, linewidth=2, label="the tree", clip_on=False)
    axes.fill_between(x, x, y, facecolor=BLUE, alpha=0.1)
    axes.plot([0, 1], [0, 1], color=MUTED_TEXT, linewidth=1, linestyle="--", label="chance")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:.0%}")
    axes.grid()
    axes.legend(loc="lower right")
