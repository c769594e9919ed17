"""`Aggregates`: how an objective says what the database must sum."""

from dataclasses import dataclass

import numpy as np

from sqltree.arrays import Floats


@dataclass(frozen=True)
class Aggregates:
    """The sums that describe a group of rows, such as a bin or a node.

    With classes, the sums are the weight of each class. Otherwise they are the weight, then `SUM(weight * term)` for
    each term, and then, `with_range`, `MIN(y)` and `MAX(y)`.

    Attributes:
        terms: SQL in which `:y` stands for `(target - offset) / unit`, such as `":y * :y"`.
    """

    n_classes: int = 0
    terms: tuple[str, ...] = ()
    with_range: bool = False
    offset: float = 0.0
    unit: float = 1.0

    @property
    def n_additive(self) -> int:
        """The number of sums that come before the range."""
        return self.n_classes or 1 + len(self.terms)

    def empty(self, n_groups: int) -> Floats:
        """Return the (n_groups, n_sums) sums of groups that have no rows."""
        return np.tile([0.0] * self.n_additive + [np.inf, -np.inf] * self.with_range, (n_groups, 1))

    def merge(self, sums: Floats, others: Floats) -> Floats:
        """Combine the (n_groups, n_sums) sums of two sets of rows. Further terms in `others` are ignored."""
        merged = sums.copy()
        merged[:, : self.n_additive] += others[:, : self.n_additive]
        if self.with_range:
            merged[:, -2] = np.minimum(sums[:, -2], others[:, -2])
            merged[:, -1] = np.maximum(sums[:, -1], others[:, -1])
        return merged
