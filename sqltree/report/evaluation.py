"""An evaluation that can draw itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqltree.analysis import evaluation
from sqltree.report import charts

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Evaluation(evaluation.Evaluation):
    __doc__ = evaluation.Evaluation.__doc__

    def plot(self) -> Figure:
        """The gains and ROC curves."""
        return charts.plot_evaluation(self)
