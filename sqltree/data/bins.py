"""Where the bins of a number, date or time end."""

from functools import cache

import numpy as np

from sqltree.arrays import Floats, Ints

TAIL_GROWTH = 1.16
"""Towards either end, each bin's edge leaves this many times fewer rows outside it than the edge before."""
THINNEST_TAIL = 2**-16


def tail_fine_bins(weights: Floats, count: int) -> Ints:
    """The index of the last value of each bin but the last: bins of equal weight, and finer ones in the tails."""
    if len(weights) <= count:
        return np.arange(len(weights) - 1)
    share = np.cumsum(weights) / weights.sum()
    wanted = _quantiles(count)
    ends = _ends(share, wanted)
    # A value that holds many quantiles wastes them, so ask for more until the bins are used.
    for factor in (1.5, 2, 3, 5, 10, 30, 100):
        if len(ends) > 0.8 * count or len(more := _ends(share, _quantiles(int(count * factor)))) >= count:
            break
        ends = more
    return ends


def equal_bins(weights: Floats, count: int) -> Ints:
    """The same for CHAID's rule: a value goes to bin ceil(count * share of the weight up to and with it)."""
    bins = np.ceil(count * np.cumsum(weights) / weights.sum() - 1e-8)
    return np.flatnonzero(np.diff(bins))


def _ends(share: Floats, quantiles: Floats) -> Ints:
    """The gap between values that lies nearest to each quantile."""
    gaps = share[:-1]
    return np.unique(np.searchsorted((gaps[1:] + gaps[:-1]) / 2, quantiles))


@cache
def _quantiles(count: int) -> Floats:
    """The shares of the weight at which `count` bins end. The tails get up to a fifth of the bins each."""
    in_tail = count // 5
    if not in_tail:
        return np.arange(1, count) / count
    in_body = count - 2 * in_tail
    tail_share = min(1 / (in_body * (TAIL_GROWTH - 1)), 0.1)
    thinnest = max(THINNEST_TAIL, tail_share * 0.25**in_tail)
    tail = np.geomspace(thinnest, tail_share, in_tail, endpoint=False)
    return np.concatenate([tail, np.linspace(tail_share, 1 - tail_share, in_body - 1), 1 - tail[::-1]])
