"""Two-way cuts of a feature whose codes have an order, and the split on `IS NULL`."""

from typing import NamedTuple

import numpy as np

from sqltree.arrays import Floats, Ints, Mask
from sqltree.induction.search import ROUNDING, Proposal, Search, first_best
from sqltree.model.target import TIE
from sqltree.stats.histograms import Histogram


class Sweep(NamedTuple):
    """For the cut after each cell: the sums before it, its gain (-inf if it is not allowed) and the side of NULL."""

    left: Floats
    gain: Floats
    missing_side: Ints | None


def sweep(known: Histogram, missing: Floats | None, search: Search, min_side: Floats | float) -> Sweep:
    """Score every cut. If the sums of `missing` are given, they join the side on which they do best."""
    left = known.running()
    right = known.spread(known.totals) - left
    parent = known.spread(search.profile(known.totals if missing is None else known.totals + missing))
    least = search.lowered(min_side)

    def gains(left: Floats, right: Floats) -> Floats:
        gain = search.separation(left, parent) + search.separation(right, parent)
        gain[np.minimum(search.weight(left), search.weight(right)) < least] = -np.inf
        gain[known.starts + known.lengths - 1] = -np.inf
        return gain

    if missing is None or not missing.any():
        return Sweep(left, gains(left, right), None)
    extra = known.spread(missing)
    on_left, on_right = gains(left + extra, right), gains(left, right + extra)
    goes_right = on_right > on_left + TIE * np.abs(np.where(np.isfinite(on_left), on_left, 0))
    return Sweep(left, np.where(goes_right, on_right, on_left), goes_right.astype(np.int64))


def best_cuts(histogram: Histogram, search: Search) -> Proposal:
    """The cut of greatest gain in each run; the lowest wins a tie."""
    known, missing = histogram.apart_from_missing()
    swept = sweep(known, missing if search.missing_branches else None, search, search.settings.min_leaf)
    best = first_best(swept.gain, known.starts, ROUNDING * search.weight(known.totals))
    return cut_after(best, np.isfinite(swept.gain[best]), known, missing, swept, search)


def cut_after(best: Ints, valid: Mask, known: Histogram, missing: Floats, swept: Sweep, search: Search) -> Proposal:
    """The valid runs' cuts after these cells, as three cells each: NULL if there is any, below, and above."""
    best, missing, left = best[valid], missing[:, valid], swept.left[:, best[valid]]
    zeros = np.zeros_like(best)
    sums = np.stack([missing, left, known.totals[:, valid] - left], axis=-1)
    code = np.stack([zeros, known.code[best], known.code[best + 1]], axis=-1)
    branch = np.stack(
        [zeros - 1 if swept.missing_side is None else swept.missing_side[best], zeros, zeros + 1], axis=-1
    )
    present = np.stack([search.weight(missing) > 0, zeros == 0, zeros == 0], axis=-1)
    sums = sums[:, present]
    if not search.regression:  # A class that a side lacks comes out of the running sums as rounding error.
        sums[
            sums < 1e-12 * np.repeat(known.totals[:, valid].sum(axis=0), present.sum(axis=1)) * (code[present] > 0)
        ] = 0
    cells = Histogram(known.node[valid], known.feature[valid], present.sum(axis=1), code[present], sums)
    return Proposal(cells, branch[present])


def null_splits(histogram: Histogram, search: Search) -> Proposal:
    """Known values against NULL, in each run that has both."""
    known, missing = histogram.runs(histogram.code[histogram.starts] == 0).apart_from_missing()
    valid = np.minimum(search.weight(known.totals), search.weight(missing)) >= search.lowered(search.settings.min_leaf)
    count = int(valid.sum())
    sums = np.stack([missing[:, valid], known.totals[:, valid]], axis=-1).reshape(len(missing), -1)
    cells = Histogram(known.node[valid], known.feature[valid], np.full(count, 2), np.tile([0, 1], count), sums)
    return Proposal(cells, np.tile([1, 0], count))
