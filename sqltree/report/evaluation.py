"""The metrics with a `plot` method. It is added here because `analysis` may not import `report`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqltree.analysis.metrics import Metrics
from sqltree.report import charts

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Evaluation(Metrics):
    __doc__ = Metrics.__doc__

    def plot(self) -> Figure:
        """The gains and ROC curves."""
        return charts.plot_evaluation(self)
