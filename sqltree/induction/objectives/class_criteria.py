"""The criteria for classes that need no test: Gini, entropy, gain ratio, twoing and error."""

import math

import numpy as np

from sqltree.arrays import TINY, Floats, Ints, Mask, share_of
from sqltree.induction.objectives.base import Scores, SplitSums
from sqltree.induction.objectives.classification import Classification, shares
from sqltree.options import Loss
from sqltree.ragged import RaggedIndex


class Gini(Classification):
    def divergence(self, counts: Floats, parent: Floats) -> Floats:
        """weight * sum (p - parent's p)^2"""
        weight = counts.sum(axis=0)
        excess = counts - weight * parent
        return share_of(np.einsum("k...,k...->...", excess, excess), weight)


class Entropy(Classification):
    score_name = "log loss"

    def divergence(self, counts: Floats, parent: Floats) -> Floats:
        """weight * sum p log2 (p / parent's p)"""
        ratio = np.maximum(shares(counts), TINY) / np.maximum(parent, TINY)
        return np.asarray(np.einsum("k...,k...->...", counts, np.log2(ratio)))

    def impurity(self, counts: Floats) -> Floats:
        """weight * -sum p log2 p"""
        return np.asarray(-(counts * np.log2(np.maximum(shares(counts), TINY))).sum(axis=0))

    def noise_gain(self, sums: Floats) -> Floats:
        """The gain times 2 ln 2 is the G statistic, whose mean is its degrees of freedom."""
        n_classes = (sums > 1e-9 * sums.sum(axis=0)).sum(axis=0)
        return np.asarray((n_classes - 1) / (2 * math.log(2)))

    def proper_score(self, probabilities: Floats) -> Floats:
        """-log2 p, clipped as in scikit-learn for a class that was given no chance"""
        return -np.log2(np.maximum(probabilities, np.finfo(float).eps))

    def reported_unit(self, loss: Loss) -> float:
        """As in scikit-learn, the log loss is reported in nats."""
        return math.log(2) if loss == "impurity" else 1.0


class GainRatio(Entropy):
    """Information gain divided by the entropy of the branch sizes, with the tolerances of Weka's J48."""

    compares_gains = False

    def score(self, splits: SplitSums) -> Scores:
        def x_log_x(x: Floats) -> Floats:
            return np.where(x < 1e-6, 0, x * np.log2(np.maximum(x, TINY)))

        without_branch = splits.node_weight - self.weight(splits.parent)  # These rows count as one more branch.
        of_branches = splits.branches.sum(x_log_x(self.weight(splits.branch_sums)))
        split_information = x_log_x(splits.node_weight) - of_branches - x_log_x(without_branch)
        ratio = np.where(split_information > 1e-6, share_of(splits.gain, split_information), 0)
        return super().score(splits)._replace(score=ratio)

    def may_win(self, gain: Floats, nodes: RaggedIndex, n_categories: Ints, feature: Ints, size: float) -> Mask:
        """Require at least the node's average gain, or the ratio would favour splits that cut off a few rows.

        Features with a category for every three rows or so are left out of the average, unless all are like that.
        """
        has_many = (n_categories > 0) & (n_categories >= 0.3 * size - 1e-6)
        is_averaged = (~has_many | has_many.all())[feature]
        count = nodes.count(is_averaged)
        average = np.where(count > 0, nodes.sum(gain * is_averaged) / np.maximum(count, 1), np.inf)
        return np.asarray(gain >= nodes.repeat(average) - 1e-3)


class Twoing(Classification):
    needs_binary_splits = True

    def divergence(self, counts: Floats, parent: Floats) -> Floats:
        """weight * (sum |p - parent's p|)^2 / 4, which for two branches adds up to pL pR / 4 (sum |pL - pR|)^2"""
        return np.asarray(counts.sum(axis=0) * np.abs(shares(counts) - parent).sum(axis=0) ** 2 / 4)


class Misclassification(Classification):
    def divergence(self, counts: Floats, parent: Floats) -> Floats:
        """weight * (max p - parent's max p)"""
        return np.asarray(counts.max(axis=0) - counts.sum(axis=0) * parent.max(axis=0))
