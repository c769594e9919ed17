"""`Classification`, the base of the objectives whose sums are the weight of each class."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from sqltree.arrays import TINY, Floats, Ints, Mask, share_of
from sqltree.histograms.aggregates import Aggregates
from sqltree.histograms.sparse import Histograms
from sqltree.induction.objectives.base import HeldOutLoss, Objective, SplitSums, round_near_whole
from sqltree.model.smoothing import class_shares
from sqltree.model.tree_arrays import TreeArrays
from sqltree.options import Loss


def shares(counts: Floats) -> Floats:
    """Divide (n_classes, ...) counts by their total."""
    return share_of(counts, counts.sum(axis=0))


def pearson_terms(counts: Floats, parent: Floats) -> Floats:
    """sum (observed - expected)^2 / expected, where the parent's shares give what is expected"""
    expected = counts.sum(axis=0) * parent
    return np.asarray(np.where(expected > 0, (counts - expected) ** 2 / np.maximum(expected, TINY), 0).sum(axis=0))


class Classification(Objective):
    """A subclass gives `divergence`. Pruning uses Gini impurity and the Brier score unless it overrides those too."""

    task = "classification"
    score_name = "Brier score"

    @abstractmethod
    def divergence(self, counts: Floats, parent: Floats) -> Floats:
        """`branch_gain`, for (n_classes, ...) counts and parent's shares that already have the class weights."""

    def impurity(self, counts: Floats) -> Floats:
        """weight * (1 - sum p^2), for (n_classes, ...) counts"""
        return np.asarray((counts * (1 - shares(counts))).sum(axis=0))

    def proper_score(self, probabilities: Floats) -> Floats:
        """Return (n_nodes, n_classes) the loss of a row of each class. On training rows it adds up to the impurity."""
        return np.asarray((probabilities**2).sum(axis=1, keepdims=True) - 2 * probabilities + 1)

    @cached_property
    def class_factors(self) -> Floats | None:
        """(n_classes,) the factor on each class's weight in impurities; None without class weights or costs.

        A factor is the cost of misclassifying the class, as in rpart's altered priors. They keep the total weight.
        """
        if not (self.target.class_weight or self.target.costs):
            return None
        costs, totals = self.target.cost_matrix, self.class_totals
        factors = np.maximum(costs.sum(axis=1) - costs.diagonal() * len(costs), 0)
        return factors * totals.sum() / (factors @ totals) if factors @ totals > 0 else None

    def with_class_weights(self, counts: Floats) -> Floats:
        return counts if self.class_factors is None else (counts.T * self.class_factors).T

    def errors(self, counts: Floats) -> tuple[Floats, Floats]:
        """Return each leaf's weight and that of its misclassified rows, from (n_nodes, n_classes) counts."""
        counts = self.with_class_weights(counts.T)
        weight = counts.sum(axis=0)
        return weight, weight - counts.max(axis=0)

    @cached_property
    def bin_aggregates(self) -> Aggregates:
        return Aggregates(n_classes=len(self.target.classes))

    def weight(self, sums: Floats) -> Floats:
        return np.asarray(sums.sum(axis=0))

    def per_unit_weight(self, sums: Floats) -> Floats:
        return shares(self.with_class_weights(sums))

    def value(self, sums: Floats) -> Floats:
        return share_of(self.events(sums), self.weight(sums))

    def events(self, sums: Floats) -> Floats:
        return super().events(sums) if self.target.positive is None else np.asarray(sums[self.target.positive])

    def branch_gain(self, branch: Floats, parent: Floats) -> Floats:
        return self.divergence(self.with_class_weights(branch), parent)

    def without_rounding_errors(self, sums: Floats, totals: Floats) -> Floats:
        return np.where(sums < 1e-12 * totals.sum(axis=0), 0, sums)  # So that a pure branch is seen to be pure.

    def category_order(self, histograms: Histograms) -> Floats:
        """The share of the second of two classes. With more, the first principal component of the class shares.

        The component (Coppersmith et al. 1999) comes from a few steps of the power method.
        """
        bins, category_shares = histograms.bins, self.per_unit_weight(histograms.sums)
        if len(category_shares) == 2:
            return np.asarray(category_shares[1])
        centred = category_shares - bins.repeat(self.per_unit_weight(histograms.totals))
        weight = self.weight(histograms.sums)
        axis = centred[:, bins.argmax(weight * (centred**2).sum(axis=0))]
        for _ in range(4):
            axis = bins.sum(centred * (centred * bins.repeat(axis)).sum(axis=0) * weight)
            axis = share_of(axis, np.abs(axis).max(axis=0))
        return np.asarray((centred * bins.repeat(axis)).sum(axis=0))

    def prefixes_suffice(self, totals: Floats) -> Mask:
        return np.asarray((totals > 0).sum(axis=0) <= 2)

    def row_loss(self, sums: Floats) -> Floats:
        return self.impurity(self.per_unit_weight(sums))

    def chi_square(self, splits: SplitSums) -> tuple[Floats, Ints]:
        terms = pearson_terms(splits.branch_sums, splits.branches.repeat(shares(splits.parent)))
        return splits.branches.sum(terms), (splits.branches.lengths - 1) * ((splits.parent > 0).sum(axis=0) - 1)

    def is_pure(self, node_sums: Floats) -> Mask:
        return np.asarray(np.count_nonzero(node_sums, axis=1) <= 1)

    def summarize(self, tree: TreeArrays) -> TreeArrays:
        counts = round_near_whole(tree.statistics)
        return replace(tree, weight=round_near_whole(counts.sum(axis=1)), statistics=counts)

    def with_weights_times(self, tree: TreeArrays, factor: float) -> TreeArrays:
        return self.summarize(replace(tree, statistics=tree.statistics * factor))

    def leaf_values(self, statistics: Floats, laplace: bool) -> Floats:
        return class_shares(statistics, laplace)

    def training_loss(self, statistics: Floats, loss: Loss) -> Floats:
        if loss == "error":
            return np.asarray((statistics @ self.target.cost_matrix).min(axis=1))
        return self.impurity(self.with_class_weights(statistics.T))

    def validation_loss(self, value: Floats, held_out: Floats, loss: Loss) -> HeldOutLoss:
        labels = self.target.labels(value)
        if loss == "error":
            by_class = self.target.cost_matrix.T[labels]
        else:
            by_class = self.with_class_weights(self.proper_score(self.per_unit_weight(value.T).T).T).T
        losses = held_out * by_class
        misclassified = held_out.sum(axis=1) - held_out[np.arange(len(labels)), labels]
        return HeldOutLoss(losses.sum(axis=1), (losses * by_class).sum(axis=1), misclassified)

    def validation_score(self, errors: Floats, held_out: Floats) -> Floats:
        return np.asarray(1 - errors / held_out.sum())

    def held_out_noise_gain(self, mean_loss: float) -> float:
        return float(self.noise_gain(self.class_totals)) / max(len(self.target.classes) - 1, 1)

    def reported_unit(self, loss: Loss) -> float:
        """As in scikit-learn, the Brier score of two classes counts only one of them."""
        return 0.5 if loss == "impurity" and len(self.target.classes) == 2 else 1.0

    def loss_name(self, loss: Loss) -> str:
        return self.score_name if loss == "impurity" else "error"
