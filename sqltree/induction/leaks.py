"""Finding the columns that alone nearly give the target, which often means that they were filled in after it."""

from dataclasses import replace

import numpy as np

from sqltree.arrays import Floats, Mask, share_of
from sqltree.histograms.sparse import Histograms
from sqltree.induction.objectives import default_objective
from sqltree.induction.objectives.base import Objective
from sqltree.ragged import RaggedIndex


class LeakDetector:
    """Looks at the histograms of tree 0's root, by Gini impurity or squared error whatever the fit's own objective.

    Attributes:
        suspects: Each feature that explains at least 95% of the target, by index, with the share that it explains.
    """

    def __init__(self, objective: Objective, is_categorical: Mask) -> None:
        target = replace(objective.target, class_weight=None, costs=None)
        self._objective = default_objective(target)(target, objective.class_totals, objective.target_range)
        self._range_factor = self._objective.bin_aggregates.unit / objective.bin_aggregates.unit
        self._is_categorical = is_categorical
        self.suspects: dict[int, float] = {}

    def __call__(self, histograms: Histograms, node_sums: Floats) -> None:
        if self._range_factor != 1:  # The fit's sums are in another unit, so the target's range must be too.
            node_sums = np.column_stack([node_sums[:, :-2], node_sums[:, -2:] * self._range_factor])
        root = self._objective.standardize(histograms.select(histograms.node == 0), node_sums)
        if len(root):
            explained = zip(root.feature.tolist(), self._explained_shares(root).tolist(), strict=True)
            self.suspects |= {feature: share for feature, share in explained if share >= 0.95}

    def _explained_shares(self, root: Histograms) -> Floats:
        """Return the share of the root's impurity that each feature removes, by its best threshold or by its groups.

        Under 30 rows, any feature may explain the target by chance, and the share is 0.
        """
        objective, bins = self._objective, root.bins
        weight, parent = objective.weight(root.totals), objective.per_unit_weight(root.totals)
        impurity, left = weight * objective.row_loss(root.totals), root.cumulative_sums()

        gain = objective.branch_gain(left, bins.repeat(parent))
        gain += objective.branch_gain(bins.repeat(root.totals) - left, bins.repeat(parent))
        gain[bins.lasts] = 0
        by_threshold = share_of(bins.max(gain), impurity)

        # The groups are the categories, or NULL and 32 ranges of equal weight.
        quantile = np.ceil(32 * objective.weight(left) / bins.repeat(weight) - 1e-9) * (root.code > 0)
        starts_group = bins.repeat(self._is_categorical[root.feature]) | (np.diff(quantile, prepend=-1) != 0)
        starts_group[bins.starts] = True
        groups = RaggedIndex(bins.count(starts_group))
        group_sums = np.add.reduceat(root.sums, np.flatnonzero(starts_group), axis=1)
        by_groups = share_of(groups.sum(objective.branch_gain(group_sums, groups.repeat(parent))), impurity)
        freedom = weight - groups.lengths  # The share is adjusted for the number of groups, as R2 is.
        adjusted = np.where(freedom > weight / 2, 1 - (1 - by_groups) * (weight - 1) / np.maximum(freedom, 1), 0)
        return np.where(weight >= 30, np.maximum(adjusted, by_threshold), 0)
