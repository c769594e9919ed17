"""`Regression`, the base of the objectives for a numeric target, and `SquaredError`."""

import math
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from sqltree.arrays import TINY, Floats, Ints, Mask, share_of
from sqltree.histograms.aggregates import Aggregates
from sqltree.histograms.sparse import Histograms
from sqltree.induction.objectives.base import HeldOutLoss, Objective, SplitSums, round_near_whole
from sqltree.model.tree_arrays import TreeArrays
from sqltree.options import Loss

SQUARE = ":y * :y"


class Regression(Objective):
    """A leaf predicts its mean. A subclass gives `branch_gain`, `loss_term`, `loss_coefficients` and `loss_name`.

    The loss of a row must have the form `a + b * y + c * loss_term`, where a, b and c depend on the prediction alone.
    Squared error and deviances have that form, and their totals then follow from a few sums for each node.

    The sums of a bin are its weight and the sums of the `bin_terms`. The sums of a node are its weight, the sums of y,
    of its square and of any other `loss_term`, and its least and greatest target. The statistics of a finished node are
    its mean, its sum of squared errors, and its total loss if that is something else.
    """

    task = "regression"
    bin_terms: ClassVar[tuple[str, ...]] = (":y",)
    loss_term: ClassVar[str] = SQUARE
    """SQL in `:y`, as in `Aggregates`."""

    @abstractmethod
    def loss_coefficients(self, predicted: Floats) -> tuple[Floats, Floats, Floats | float]:
        """Return a, b and c for (n_nodes,) predictions."""

    @cached_property
    def bin_aggregates(self) -> Aggregates:
        return Aggregates(terms=self.bin_terms)

    @cached_property
    def node_aggregates(self) -> Aggregates:
        terms = tuple(dict.fromkeys([":y", SQUARE, self.loss_term]))
        return replace(self.bin_aggregates, terms=terms, with_range=True)

    @cached_property
    def validation_aggregates(self) -> Aggregates:
        """Two more sums give the square of the loss, for its standard error."""
        products = (f":y * ({self.loss_term})", f"({self.loss_term}) * ({self.loss_term})")
        return replace(self.node_aggregates, terms=self.node_aggregates.terms + products)

    def weight(self, sums: Floats) -> Floats:
        return np.asarray(sums[0])

    def value(self, sums: Floats) -> Floats:
        return share_of(sums[1], sums[0])

    def category_order(self, histograms: Histograms) -> Floats:
        return self.value(histograms.sums)

    def row_loss(self, sums: Floats) -> Floats:
        """Gains must be scaled as a deviance is, so that a row of noise has a loss of about 1."""
        return np.ones(sums.shape[1:])

    def chi_square(self, splits: SplitSums) -> tuple[Floats, Ints]:
        return splits.gain, splits.branches.lengths - 1

    def is_pure(self, node_sums: Floats) -> Mask:
        return np.asarray(node_sums[:, -2] == node_sums[:, -1])

    @np.errstate(over="ignore", invalid="ignore")
    def summarize(self, tree: TreeArrays) -> TreeArrays:
        offset, unit = self.bin_aggregates.offset, self.bin_aggregates.unit
        weight, total, squares, *_, low, high = tree.statistics.T
        has_rows = weight > 0
        mean = np.where(has_rows, np.clip(offset + share_of(total, weight) * unit, low, high), offset)

        # A sum of squares loses digits, so only a leaf uses it. An inner node adds the spread of its children's means.
        most = weight * (high / unit - low / unit) ** 2 / 4
        of_leaf = np.where(has_rows, np.clip(squares - share_of(total * total, weight), 0, most), 0)
        between = tree.sum_children(weight * (mean / unit - mean[tree.parent] / unit) ** 2)
        squared_error = tree.over_subtree(np.add, np.where(tree.is_leaf, of_leaf, between))
        statistics = [mean, squared_error]
        if self.loss_term != SQUARE:
            statistics.append(self._total_loss(self.in_units_of_sums(mean), tree.statistics))
        return replace(tree, weight=round_near_whole(weight), statistics=np.column_stack(statistics))

    def with_weights_times(self, tree: TreeArrays, factor: float) -> TreeArrays:
        statistics = np.column_stack([tree.statistics[:, 0], tree.statistics[:, 1:] * factor])
        return replace(tree, weight=round_near_whole(tree.weight * factor), statistics=statistics)

    def leaf_values(self, statistics: Floats, laplace: bool) -> Floats:
        return statistics[:, :1]

    def statistics_in_target_units(self, statistics: Floats) -> Floats:
        return np.column_stack([statistics[:, 0], self.in_target_units(statistics[:, 1:])])

    def training_loss(self, statistics: Floats, loss: Loss) -> Floats:
        return statistics[:, -1]

    def validation_loss(self, value: Floats, held_out: Floats, loss: Loss) -> HeldOutLoss:
        predicted = self.in_units_of_sums(value[:, 0])
        a, b, c = self.loss_coefficients(predicted)
        weight, y, y_squared = held_out.T[:3]
        term, y_term, term_squared = held_out.T[-5:-2]
        squares = a * a * weight + b * b * y_squared + c * c * term_squared
        squares += 2 * (a * b * y + a * c * term + b * c * y_term)
        errors = np.maximum(y_squared - 2 * predicted * y + predicted * predicted * weight, 0)
        return HeldOutLoss(self._total_loss(predicted, held_out), squares, errors)

    def validation_score(self, errors: Floats, held_out: Floats) -> Floats:
        weight, total, squares = held_out[:3]
        spread = squares - total * total / weight
        return np.asarray(1 - errors / spread) if spread > 1e-12 * squares else np.where(errors > 0, 0.0, 1.0)

    def held_out_noise_gain(self, mean_loss: float) -> float:
        return mean_loss

    def _total_loss(self, predicted: Floats, node_sums: Floats) -> Floats:
        a, b, c = self.loss_coefficients(predicted)
        term = node_sums[:, len(self.node_aggregates.terms)]
        return np.asarray(np.maximum(a * node_sums[:, 0] + b * node_sums[:, 1] + c * term, 0))


class SquaredError(Regression):
    @cached_property
    def bin_aggregates(self) -> Aggregates:
        """The offset keeps the variance of a target such as 1e9 + noise, and the unit keeps its powers finite."""
        low, high = self.target_range
        offset = min(max(0.0, low), high)
        exponent = math.frexp(max(high - offset, offset - low))[1]
        unit = 1.0 if abs(exponent) < 100 else math.ldexp(1, exponent - 1)
        return Aggregates(terms=self.bin_terms, offset=offset, unit=unit)

    def branch_gain(self, branch: Floats, parent: Floats) -> Floats:
        """weight * (mean - parent's mean)^2"""
        return share_of((branch[1] - branch[0] * parent[1]) ** 2, branch[0])

    def standardize(self, histograms: Histograms, node_sums: Floats) -> Histograms:
        """Give the target a mean of 0 and a variance of 1 at each node."""
        mean, deviation = histograms.bins.repeat(self._mean_and_deviation(node_sums[histograms.node]))
        weight, total, *squares = histograms.sums
        centred = total - weight * mean
        spreads = [(square - mean * (total + centred)) / deviation / deviation for square in squares]
        return replace(histograms, sums=np.array([weight, centred / deviation, *spreads]))

    @np.errstate(all="ignore")  # A node that is not open may have no sums.
    def standardize_values(self, values: Floats, node_sums: Floats) -> Floats:
        mean, deviation = self._mean_and_deviation(node_sums)[..., None]
        return np.asarray((values - mean) / deviation)

    def noise_share(self, gain: Floats, weight: Floats, n_categories: Ints) -> Floats:
        """The residual variance, as in an F test. The node's own variance is 1."""
        freedom = weight - n_categories
        return np.where(freedom > 1e-6, np.clip((weight - gain) / np.maximum(freedom, 1e-6), 0, 1), 1)

    def gain_scale(self, node_sums: Floats) -> Floats:
        return np.asarray(self._mean_and_deviation(node_sums)[1] ** 2)

    def max_gain(self, node_sums: Floats) -> Floats:
        weight, total, squares = node_sums.T[:3]
        return np.asarray(squares * (1 + 1e-9) - share_of(total * total, weight))  # With room for rounding errors.

    @np.errstate(over="ignore")
    def in_target_units(self, losses: Floats) -> Floats:
        unit = self.bin_aggregates.unit
        return np.minimum(losses * unit * unit, 1e300)  # A loss that is too large for a double stays finite.

    def loss_coefficients(self, predicted: Floats) -> tuple[Floats, Floats, Floats | float]:
        """(y - predicted)^2"""
        return predicted * predicted, -2 * predicted, 1.0

    def loss_name(self, loss: Loss) -> str:
        return "squared error"

    def _mean_and_deviation(self, node_sums: Floats) -> Floats:
        """Return (2, n_nodes), in the units of the sums."""
        weight, total, squares, *_, low, high = node_sums.T
        mean, width = total / weight, high / self.bin_aggregates.unit - low / self.bin_aggregates.unit
        # The sum of squares loses a small spread about a large mean, but the range bounds what the spread can be.
        deviation = np.minimum(np.sqrt(np.maximum(squares / weight - mean * mean, 0)), width / 2)
        least = np.maximum(width / np.sqrt(2 * np.maximum(weight, 2)), TINY)
        return np.array([mean, np.maximum(deviation, least)])
