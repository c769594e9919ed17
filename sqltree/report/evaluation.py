"""The metrics with a `plot` method. It is added here because `analysis` may not import `report`."""

lazy from matplotlib.figure import Figure

from sqltree.analysis.metrics import Metrics
from sqltree.report import charts


class Evaluation(Metrics):
    __doc__ = Metrics.__doc__

    def plot(self) -> Figure:
        """The gains and ROC curves."""
        return charts.plot_evaluation(self)
