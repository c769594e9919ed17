"""Values that lie between two others, to cut at."""

import math
from datetime import date, datetime, time
from decimal import ROUND_FLOOR, Decimal, localcontext
from typing import Any

SHOWN_DIGITS = 4


def midpoint(low: Any, high: Any) -> Any:
    """The value of the same type that is halfway, or as near as keeps `low <= result < high`."""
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


def shortest(value: Any, low: Any, high: Any, digits: int = SHOWN_DIGITS) -> Any:
    """The value with as few digits as keep `low <= result < high`, but no fewer than `digits` or its whole part."""
    if not isinstance(value, float):
        is_timed = isinstance(value, datetime | time)
        return whole if is_timed and low <= (whole := value.replace(microsecond=0)) else value
    if 1 <= abs(value) < 1e15 and digits > 1:
        digits = max(digits, int(math.log10(abs(value))) + 1)
    for precision in range(digits, 17):
        if low <= (short := float(f"{value:.{precision}g}") + 0.0) < high:
            return short
    return value
