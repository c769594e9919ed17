"""Rates of events for each unit of exposure, learned by the Poisson deviance."""

from functools import cached_property
from typing import Self

import numpy as np

from sqltree.arrays import TINY, Floats, share_of
from sqltree.errors import SQLTreeError
from sqltree.histograms.aggregates import Aggregates
from sqltree.induction.objectives.base import HeldOutLoss
from sqltree.induction.objectives.regression import Regression
from sqltree.model.target import Target
from sqltree.options import Loss
from sqltree.sources.training_rows import TrainingRows


class Poisson(Regression):
    """A row's target is its rate, and its weight is its exposure, so the weighted sum of the target counts events.

    The sums are divided by the target's dispersion, as in a quasi-Poisson model. Noise then gains about 1 for each
    split, in any unit of exposure and however much the events cluster.
    """

    loss_term = "CASE WHEN :y > 0 THEN :y * LN(:y) ELSE 0 END"
    least_events = 1e-6  # As in scikit-learn, a branch needs some event, since a rate of 0 would rule them out.
    dispersion = 1.0

    @classmethod
    def for_rows(cls, target: Target, class_totals: Floats, rows: TrainingRows) -> Self:
        objective = super().for_rows(target, class_totals, rows)
        if objective.target_range[0] < 0:
            raise SQLTreeError(f"The poisson criterion needs counts, but the target {target.name} has negative values.")
        objective.dispersion = float(f"{rows.dispersion():.3g}") or 1.0
        return objective

    @cached_property
    def bin_aggregates(self) -> Aggregates:
        return Aggregates(terms=self.bin_terms, unit=self.dispersion)

    def events(self, sums: Floats) -> Floats:
        return np.asarray(sums[1])

    def branch_gain(self, branch: Floats, parent: Floats) -> Floats:
        """2 * (events * ln(events / expected) - (events - expected))"""
        events, expected = np.maximum(branch[1], TINY), np.maximum(branch[0] * parent[1], TINY)
        return np.asarray(2 * (events * (np.log(events) - np.log(expected)) - (events - expected)))

    def in_target_units(self, losses: Floats) -> Floats:
        return losses * self.dispersion

    def loss_coefficients(self, predicted: Floats) -> tuple[Floats, Floats, Floats | float]:
        """2 * (y * ln(y / predicted) - y + predicted)"""
        return 2 * predicted, -2 * (np.log(np.maximum(predicted, TINY)) + 1), 2.0

    def validation_loss(self, value: Floats, held_out: Floats, loss: Loss) -> HeldOutLoss:
        losses = super().validation_loss(value, held_out, loss)
        return losses._replace(errors=losses.total)

    def validation_score(self, errors: Floats, held_out: Floats) -> Floats:
        """The share of the deviance that is explained."""
        (of_one_rate,) = self._total_loss(held_out[1:2] / held_out[0], held_out[None, :])
        return np.asarray(1 - share_of(errors, of_one_rate))

    def held_out_noise_gain(self, mean_loss: float) -> float:
        """With few events, a row's mean deviance is far below what a split of noise gains."""
        return 1.0

    def loss_name(self, loss: Loss) -> str:
        return "Poisson deviance"
