"""Rates and means, with 95% intervals and a test of whether they have moved. Where there are no rows they are NaN."""

from typing import NamedTuple, Self, TypeVar

import numpy as np
from scipy.special import ndtri, stdtrit

from sqltree.arrays import Floats, Mask

UPPER = 0.975
FALSE_ALARMS = 0.001
"""How often a figure that has not moved is said to have. It is small because a table holds hundreds of them."""


class Rate(NamedTuple):
    hits: Floats
    n: Floats

    @property
    def value(self) -> Floats:
        return self.hits / self.n

    def interval(self) -> tuple[Floats, Floats]:
        """Wilson's, which stays sound at 0 and 1."""
        z = ndtri(UPPER)
        middle, reach = self.hits + z * z / 2, z * np.sqrt(self.hits * (1 - self.value) + z * z / 4)
        return (middle - reach).clip(0) / (self.n + z * z), np.minimum((middle + reach) / (self.n + z * z), 1)

    def differs_from(self, other: Self) -> Mask:
        """The z test of two proportions, with Yates's correction for small counts."""
        pooled, scale = (self.hits + other.hits) / (self.n + other.n), 1 / self.n + 1 / other.n
        gap = np.abs(self.value - other.value) - scale / 2
        return np.asarray(gap > -ndtri(FALSE_ALARMS / 2) * np.sqrt(pooled * (1 - pooled) * scale))


class Mean(NamedTuple):
    value: Floats
    n: Floats
    sse: Floats

    def interval(self) -> tuple[Floats, Floats]:
        """Student's."""
        reach = stdtrit(self.n - 1, UPPER) * np.sqrt(self.sse / (self.n - 1) / self.n)
        return self.value - reach, self.value + reach

    def differs_from(self, other: Self) -> Mask:
        """The t test of two means."""
        freedom = self.n + other.n - 2
        error = np.sqrt((self.sse + other.sse) / freedom * (1 / self.n + 1 / other.n))
        agree = np.isclose(self.value, other.value, rtol=1e-9, atol=1e-9 * np.nanmax(np.abs(other.value)))
        return np.asarray(~agree & (np.abs(self.value - other.value) > -stdtrit(freedom, FALSE_ALARMS / 2) * error))


Figure = TypeVar("Figure", Rate, Mean)
