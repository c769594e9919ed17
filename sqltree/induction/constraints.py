"""The analyst's constraints, as the split search applies them."""

from dataclasses import dataclass, field

import numpy as np

from sqltree.arrays import TIE, Floats, Ints, Mask
from sqltree.induction.objectives.base import Objective


@dataclass(frozen=True, eq=False)
class Constraints:
    """What a split must keep to, beyond the algorithm's own rules.

    Attributes:
        min_events: The least `Objective.events` of a branch.
        limits_every_branch: Whether `min_leaf` holds for every branch of a multiway split. Otherwise two must reach it.
        has_user_limits: Whether the user gave `min_leaf` or `min_split`. They then hold for `first_splits` too.
        directions: (n_features,) 1 or -1 for a monotone feature, and otherwise 0. It is empty if none is monotone.
        bounds: (n_nodes, 2) the range of `Objective.value` that each node of the level allows its branches.
    """

    min_events: float = 0.0
    limits_every_branch: bool = False
    has_user_limits: bool = False
    directions: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    bounds: Floats | None = None

    @property
    def is_monotone(self) -> bool:
        return bool(len(self.directions))

    @property
    def pools_categories(self) -> bool:
        return self.limits_every_branch or self.min_events > 0

    def direction_of(self, features: Ints) -> Ints:
        return self.directions[features] if self.is_monotone else np.zeros_like(features)

    def has_enough_events(self, objective: Objective, sums: Floats) -> Mask:
        """(n_sums, ...) to (...)"""
        if not self.min_events:
            return np.ones(sums.shape[1:], dtype=bool)
        return objective.events(sums) >= self.min_events * (1 - TIE)

    def is_within_bounds(self, values: Floats, node: Ints) -> Mask:
        assert self.bounds is not None
        return np.asarray((values >= self.bounds[:, 0][node] - TIE) & (values <= self.bounds[:, 1][node] + TIE))

    def allows(self, objective: Objective, left: Floats, right: Floats, node: Ints, direction: Ints | int = 0) -> Mask:
        """Check two-way splits by the (n_sums, ...) sums of their sides. `node` and `direction` are like (...)."""
        is_allowed = self.has_enough_events(objective, left) & self.has_enough_events(objective, right)
        if self.is_monotone:
            on_left, on_right = objective.value(left), objective.value(right)
            is_allowed &= self.is_within_bounds(on_left, node) & self.is_within_bounds(on_right, node)
            is_allowed &= direction * (on_right - on_left) >= -TIE
        return is_allowed
