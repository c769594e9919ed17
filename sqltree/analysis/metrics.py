"""The result of `Tree.evaluate`, and its printed form."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sqltree.model.columns import Value, show


@dataclass(frozen=True, repr=False, eq=False)
class Metrics:
    """The metrics of one tree on one set of rows. Those that do not apply are None.

    Attributes:
        n: The weight of the rows that were evaluated or, for rates, their exposure.
        left_out: The number of rows with no target or no weight.
        baseline: The accuracy, the RMSE or for rates the deviance, of always predicting the training rows' majority
            class or their mean.
        confusion: Weights, with a row for each actual class and a column for each predicted one.
        precision: By class; 0 for a class that was never predicted.
        recall: By class; 0 for a class that never occurred.
        positive: The class that `auc`, `gains` and `roc` refer to.
        auc: NaN if the rows are all positive, or none is.
        gains: For each `threshold` of probability, from the highest: the `share_of_rows` at or above it, the
            `share_of_positives` that they hold, their `rate`, and its `lift` over that of all rows.
        roc: `fpr` and `tpr` at the same thresholds, after the origin.
        ks: The Kolmogorov-Smirnov statistic: the greatest difference between `tpr` and `fpr`.
        deviance: For rates, the Poisson deviance for each unit of exposure.
        events: For rates, their number.
    """

    n: float
    left_out: int
    baseline: float
    accuracy: float | None = None
    confusion: pd.DataFrame | None = None
    precision: pd.Series[float] | None = None
    recall: pd.Series[float] | None = None
    log_loss: float | None = None
    positive: Value | None = None
    auc: float | None = None
    gains: pd.DataFrame | None = None
    roc: pd.DataFrame | None = None
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    ks: float | None = None
    deviance: float | None = None
    events: float | None = None

    def __repr__(self) -> str:
        size = f"{self.n:,.2f}".removesuffix(".00")
        left_out = f" ({self.left_out:,} more left out, with no target or no weight)" if self.left_out else ""
        what = f"{size} rows" if self.events is None else f"{self.events:,.6g} events in an exposure of {size}"
        heading = f"Evaluated on {what}{left_out}"
        parts = [heading, self._metrics_text(), self._confusion_text(), self._gains_text()]
        return "\n\n".join(filter(None, parts))

    def _metrics_text(self) -> str:
        if self.deviance is not None:
            explained = 1 - self.deviance / self.baseline if self.baseline else 0
            return f"deviance   {self.deviance:.6g}  (baseline {self.baseline:.6g})\nexplained  {explained:z.2%}"
        if self.confusion is None:
            return f"rmse  {self.rmse:.6g}  (baseline {self.baseline:.6g})\nmae   {self.mae:.6g}\nr2    {self.r2:.4f}"
        lines = [f"accuracy  {self.accuracy:.4f}  (baseline {self.baseline:.4f})", f"log loss  {self.log_loss:.4f}"]
        if self.positive is not None:
            lines.append(f"auc       {self.auc:.4f}  (for {show(self.positive)})")
            lines.append(f"ks        {self.ks:.4f}")
        return "\n".join(lines)

    def _confusion_text(self) -> str:
        """The confusion matrix, with each class's precision and recall beside it."""
        if self.confusion is None or self.precision is None or self.recall is None:
            return ""
        table = self.confusion.map(lambda weight: f"{weight:,.1f}".removesuffix(".0")).rename(columns=show)
        rates = pd.DataFrame({"precision": self.precision, "recall": self.recall}).map("{:.3f}".format)
        table = pd.concat([table, rates], axis=1).rename(index=show)
        return table.rename_axis(index=None, columns="actual \\ predicted").to_string(max_rows=30, max_cols=16)

    def _gains_text(self) -> str:
        """The gains table for the top 1%, 5%, ... of the rows, interpolated linearly where rows have equal scores."""
        if self.gains is None or self.gains["lift"].isna().all():
            return ""
        top = np.array([0.01, 0.05, 0.1, 0.2, 0.3, 0.5])
        recall = np.interp(top, [0, *self.gains["share_of_rows"]], [0, *self.gains["share_of_positives"]])
        lift = recall / top
        base_rate = self.gains["rate"].iloc[-1]
        table = pd.DataFrame({"top rows": top, "of positives": recall, "rate": lift * base_rate}).map("{:.1%}".format)
        return table.assign(lift=lift).to_string(index=False, float_format="{:.2f}".format)
