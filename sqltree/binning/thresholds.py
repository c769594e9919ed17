"""Thresholds between two values of a number, date or time."""

import math
from datetime import date, datetime, time
from decimal import ROUND_FLOOR, Decimal, localcontext
from typing import Any

import numpy as np


def midpoint(low: Any, high: Any) -> Any:
    """Return the value of the same type that is halfway, rounded down so that `low <= result < high`."""
    match low:
        case float():
            middle = low / 2 + high / 2
            return middle if low <= middle < high else low
        case Decimal():
            with localcontext(prec=200):
                return ((low + high) / 2).quantize(min(low, high, key=lambda d: d.as_tuple().exponent), ROUND_FLOOR)
        case time():
            return midpoint(datetime.combine(date.min, low), datetime.combine(date.min, high)).time()
    return low + (high - low) // 2


def decimal_midpoint(low: Any, high: Any) -> Any:
    """Return `midpoint` without floating-point noise: halfway between 0.1 and 0.2 is 0.15, also in single precision."""
    if not isinstance(low, float):
        return midpoint(low, high)
    with np.errstate(over="ignore"):
        singles = np.array([low, high], np.float32)
    ends = [float(str(single)) for single in singles] if singles.tolist() == [low, high] else [low, high]
    return shorten(midpoint(*ends), low, high, min_digits=15)


def shorten(value: Any, low: Any, high: Any, min_digits: int = 4) -> Any:
    """Round a value as far as keeps `low <= result < high`.

    A float keeps at least `min_digits` significant digits and its whole part. A time keeps its seconds.
    """
    if isinstance(value, datetime | time):
        whole_seconds = value.replace(microsecond=0)
        return whole_seconds if low <= whole_seconds else value
    if not isinstance(value, float):
        return value
    if 1 <= abs(value) < 1e15:
        min_digits = max(min_digits, int(math.log10(abs(value))) + 1)
    for digits in range(min_digits, 17):
        rounded = float(f"{value:.{digits}g}") + 0.0
        if low <= rounded < high:
            return rounded
    return value
