"""Proportions and means, with 95% confidence intervals and two-sample tests.

All operations are elementwise, on arrays that broadcast together. Where there are no rows, the value is NaN.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import betainc, gammaincinv, ndtri, stdtrit

from sqltree.arrays import Floats, Mask

UPPER_QUANTILE = 0.975
"""The upper end of a two-sided 95% interval."""
SIGNIFICANCE_LEVEL = 0.001
"""The level of the two-sided tests. It is small because one table of segments has hundreds of tests."""


class Rate(NamedTuple):
    """The proportion `successes / n`."""

    successes: Floats
    n: Floats

    @property
    def value(self) -> Floats:
        return self.successes / self.n

    def interval(self) -> tuple[Floats, Floats]:
        """Wilson's score interval, which is valid even for a rate of 0 or 1."""
        z = ndtri(UPPER_QUANTILE)
        centre = self.successes + z * z / 2
        half_width = z * np.sqrt(self.successes * (1 - self.value) + z * z / 4)
        denominator = self.n + z * z
        return (centre - half_width).clip(0) / denominator, np.minimum((centre + half_width) / denominator, 1)

    def differs_from(self, other: Self) -> Mask:
        """Whether the z test of two proportions, with Yates's continuity correction, is significant."""
        pooled = (self.successes + other.successes) / (self.n + other.n)
        inverse_sizes = 1 / self.n + 1 / other.n
        standard_error = np.sqrt(pooled * (1 - pooled) * inverse_sizes)
        corrected_difference = np.abs(self.value - other.value) - inverse_sizes / 2
        critical_value = -ndtri(SIGNIFICANCE_LEVEL / 2)
        return np.asarray(corrected_difference > critical_value * standard_error)


class EventRate(NamedTuple):
    """A Poisson count of events for each unit of exposure."""

    events: Floats
    exposure: Floats

    @property
    def value(self) -> Floats:
        return self.events / self.exposure

    def interval(self) -> tuple[Floats, Floats]:
        """Garwood's exact interval."""
        low = np.where(self.events > 0, gammaincinv(self.events, 1 - UPPER_QUANTILE), 0)
        exposure = np.where(self.exposure > 0, self.exposure, np.nan)
        return low / exposure, gammaincinv(self.events + 1, UPPER_QUANTILE) / exposure

    def differs_from(self, other: Self) -> Mask:
        """Whether the exact test is significant. At one rate, the events divide binomially, as the exposures do."""
        share = self.exposure / (self.exposure + other.exposure)
        as_many, as_few = (
            betainc(self.events, other.events + 1, share),
            betainc(other.events, self.events + 1, 1 - share),
        )
        return np.asarray(np.fmin(as_many, as_few) < SIGNIFICANCE_LEVEL / 2)


class Mean(NamedTuple):
    """The mean of `n` values, with their sum of squared errors about it."""

    value: Floats
    n: Floats
    sse: Floats

    def interval(self) -> tuple[Floats, Floats]:
        """Student's t interval."""
        half_width = stdtrit(self.n - 1, UPPER_QUANTILE) * np.sqrt(self.sse / (self.n - 1) / self.n)
        return self.value - half_width, self.value + half_width

    def differs_from(self, other: Self) -> Mask:
        """Whether the t test of two means, with pooled variance, is significant."""
        degrees_of_freedom = self.n + other.n - 2
        standard_error = np.sqrt((self.sse + other.sse) / degrees_of_freedom * (1 / self.n + 1 / other.n))
        critical_value = -stdtrit(degrees_of_freedom, SIGNIFICANCE_LEVEL / 2)
        # With no variance, even a rounding error would be significant.
        is_equal = np.isclose(self.value, other.value, rtol=1e-9, atol=1e-9 * np.nanmax(np.abs(other.value)))
        return np.asarray(~is_equal & (np.abs(self.value - other.value) > critical_value * standard_error))
