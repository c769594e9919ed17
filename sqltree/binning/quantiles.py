"""Where the bins of a number, date or time end.

Each public function takes (n_values,) a column's sorted values or their weights. It returns the index of the last value
in each bin, leaving out the last bin.
"""

from functools import lru_cache

import numpy as np

from sqltree.arrays import Floats, Ints


def quantile_bins(weights: Floats, n_bins: int) -> Ints:
    """Make bins of equal weight, with finer ones in the tails, so that a rule for a few extreme rows can be found."""
    if len(weights) <= n_bins:
        return np.arange(len(weights) - 1)
    cumulative_share = np.cumsum(weights) / weights.sum()
    ends = _nearest_gaps(cumulative_share, _quantiles(n_bins))
    # A frequent value covers many quantiles and wastes their bins, so ask for more until most bins are used.
    for factor in (1.5, 2, 3, 5, 10, 30, 100):
        if len(ends) > 0.8 * n_bins:
            break
        more = _nearest_gaps(cumulative_share, _quantiles(int(n_bins * factor)))
        if len(more) >= n_bins:
            break
        ends = more
    return ends


@np.errstate(all="ignore")
def wide_gaps(values: Floats, most: int, n_neighbours: int = 8) -> Ints:
    """Find up to `most` gaps that are far wider than those on one side. One may set a sentinel such as -999 apart."""
    if len(values) <= 2 * n_neighbours:
        return np.empty(0, np.int64)
    spans, padding = values[n_neighbours:] - values[:-n_neighbours], np.full(n_neighbours, np.inf)
    ratio = np.diff(values) / np.fmin(np.append(padding, spans[:-1]), np.append(spans[1:], padding))
    wide = np.flatnonzero(ratio > 4)
    return np.sort(wide[np.argsort(-ratio[wide], kind="stable")[:most]])


def equal_weight_bins(weights: Floats, n_bins: int) -> Ints:
    """Follow CHAID's rule: a value goes to bin ceil(n_bins * share of the weight up to and including it)."""
    bins = np.ceil(n_bins * np.cumsum(weights) / weights.sum() - 1e-8)
    return np.flatnonzero(np.diff(bins))


def _nearest_gaps(cumulative_share: Floats, quantiles: Floats) -> Ints:
    """Find the gap between values that lies nearest to each quantile."""
    gaps = cumulative_share[:-1]
    return np.unique(np.searchsorted((gaps[1:] + gaps[:-1]) / 2, quantiles))


@lru_cache(maxsize=16)
def _quantiles(n_bins: int) -> Floats:
    """Return the (n_bins - 1,) shares of the weight at which bins end.

    Each tail gets a fifth of the bins. With 255 bins, each of them is about 14% narrower than the one before.
    """
    in_tail = n_bins // 5
    if not in_tail:
        return np.arange(1, n_bins) / n_bins
    in_body = n_bins - 2 * in_tail
    tail_share = min(1 / (in_body * 0.16), 0.1)
    narrowest = max(2**-16, tail_share * 0.25**in_tail)  # No narrower than one row of the sample.
    tail = np.geomspace(narrowest, tail_share, in_tail, endpoint=False)
    return np.concatenate([tail, np.linspace(tail_share, 1 - tail_share, in_body - 1), 1 - tail[::-1]])
