"""`BinMapper`: how one feature's values become bin codes, and how a split between codes becomes a threshold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import pyarrow as pa

from sqltree.arrays import Floats, Ints
from sqltree.binning.thresholds import decimal_midpoint, shorten
from sqltree.engines.primitives import as_doubles
from sqltree.model.columns import Column, Kind, Role, Value


@dataclass(frozen=True)
class BinMapper:
    """The bins of one feature. NULL has code 0, and the other codes ascend with the values.

    Attributes:
        alias: The feature's name in `TrainingRows`.
        values: With `has_ranges`, the bin edges: code i takes `values[i - 2] < x <= values[i - 1]`, and the last code
            takes all above the last edge. Otherwise the distinct values: code i is `values[i - 1]`.
        thresholds_at_values: Whether a threshold is a value of the data, as in C4.5 and CHAID, instead of a midpoint.
        shortens_thresholds: Whether a midpoint is rounded, as far as leaves every training row on its side.
    """

    alias: str
    column: Column
    values: pa.Array
    has_ranges: bool = False
    thresholds_at_values: bool = False
    shortens_thresholds: bool = False

    @cached_property
    def n_bins(self) -> int:
        """The number of codes, including NULL's."""
        return len(self.values) + 1 + self.has_ranges

    @cached_property
    def python_values(self) -> tuple[Value, ...]:
        return tuple(self.values.to_pylist())

    @cached_property
    def doubles(self) -> Floats:
        """The values of a number, date or time, as nearly as doubles can hold them."""
        return as_doubles(self.values)

    def value(self, code: int) -> Any:
        """Return the value or the upper edge of a code. A short list of values is quicker to convert all at once."""
        return self.python_values[code - 1] if len(self.values) < 10_000 else self.values[code - 1].as_py()

    def last_left_codes(self, below: Ints, above: Ints) -> Ints:
        """Place a threshold between each pair of codes, and return the greatest code that it sends left.

        The two codes are neighbours among a node's training rows, but other rows may have codes between them.
        """
        if self.has_ranges and self.thresholds_at_values:
            return below
        if self.has_ranges or self.column.role is Role.ORDERED:
            return (below + above - 1) // 2
        low, high = self.doubles[below - 1], self.doubles[above - 1]
        with np.errstate(invalid="ignore", over="ignore"):
            middle = low / 2 + high / 2
            middle = np.where(middle < high, middle, low)
            if self.column.kind in (Kind.FLOAT, Kind.DECIMAL) and not self.thresholds_at_values:
                # 0.45 is halfway between 0.3 and 0.6, although their mean as doubles is a little less.
                middle = np.fmax(middle, middle + 5e-16 * np.maximum(np.abs(low), np.abs(middle)))
        return np.clip(self.doubles.searchsorted(middle, side="right"), below, above - 1)

    def threshold(self, below: int, above: int, last_left: int) -> Value:
        """Return the threshold between two codes, for which `last_left_codes` gave `last_left`."""
        left: Value = self.value(last_left)
        if self.has_ranges or self.thresholds_at_values:
            return left
        middle, right = decimal_midpoint(self.value(below), self.value(above)), self.value(last_left + 1)
        if not left <= middle < right:  # Rounding would send a row elsewhere than its code went.
            return left
        return cast(Value, shorten(middle, left, right) if self.shortens_thresholds else middle)
