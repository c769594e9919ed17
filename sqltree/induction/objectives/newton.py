"""The objective of a boosted tree: one step of Newton's method, as in XGBoost (Chen and Guestrin 2016)."""

from functools import cached_property

import numpy as np

from sqltree.arrays import Floats, Mask
from sqltree.histograms.aggregates import Aggregates
from sqltree.induction.objectives.regression import Regression
from sqltree.options import Loss

L2 = 1.0
"""Added to a leaf's hessian, which shrinks the steps of small leaves."""


class Newton(Regression):
    """A row's weight is its hessian, and its target is minus its gradient over that. So the sums are H and -G."""

    @cached_property
    def node_aggregates(self) -> Aggregates:
        return self.bin_aggregates

    def branch_gain(self, branch: Floats, parent: Floats) -> Floats:
        return np.asarray((branch[1] - branch[0] * parent[1]) ** 2 / (branch[0] + L2))

    def is_pure(self, node_sums: Floats) -> Mask:
        return np.zeros(len(node_sums), dtype=bool)

    def step(self, node_sums: Floats) -> Floats:
        """Return (n_nodes,) -G / (H + L2)."""
        return np.asarray(node_sums[:, 1] / (node_sums[:, 0] + L2))

    def loss_coefficients(self, predicted: Floats) -> tuple[Floats, Floats, Floats | float]:
        return predicted * predicted, -2 * predicted, 1.0

    def loss_name(self, loss: Loss) -> str:
        return "squared error"
