"""Two-way splits of an ordered feature at a threshold, and the split on `IS NULL`."""

from typing import NamedTuple

import numpy as np

from sqltree.arrays import TIE, Floats, Ints, Mask
from sqltree.histograms.sparse import Histograms
from sqltree.induction.splitters.search import ROUNDING, Candidates, SplitSearch
from sqltree.ragged import RaggedIndex


class ThresholdScan(NamedTuple):
    """The threshold after every bin of some histograms.

    Attributes:
        known: The histograms without NULL's bins.
        missing: (n_sums, n_histograms) the sums of those bins.
        left: (n_sums, n_bins) the sums of the known values up to the threshold.
        gain: (n_bins,) the total gain; -inf where the threshold is not allowed.
        missing_side: (n_bins,) the branch that NULL takes; None if it takes none.
    """

    known: Histograms
    missing: Floats
    left: Floats
    gain: Floats
    missing_side: Ints | None


def best_thresholds(histograms: Histograms, search: SplitSearch, deduction: Floats | None = None) -> Candidates:
    """Find the threshold of greatest gain in each histogram. The lowest wins a tie.

    Args:
        deduction: (n_histograms,) what to subtract from each score. The gain stays as it is.
    """
    known, missing = histograms.without_missing()
    scan = scan_thresholds(known, missing, search, search.min_leaf)
    best = known.bins.argmax(scan.gain, ROUNDING * search.objective.weight(known.totals))
    is_valid = np.isfinite(scan.gain[best])
    candidates = split_after(best, is_valid, scan, search)
    return candidates if deduction is None else candidates.with_score_less(deduction[is_valid])


def scan_thresholds(known: Histograms, missing: Floats, search: SplitSearch, min_side: Floats | float) -> ThresholdScan:
    """Compute the gain of every threshold. Each side needs a weight of `min_side`, which may differ from bin to bin."""
    objective, constraints, bins = search.objective, search.constraints, known.bins
    places_missing = search.missing_is_value and bool(missing.any())
    left = known.cumulative_sums()
    right = bins.repeat(known.totals) - left
    parent = bins.repeat(objective.per_unit_weight(known.totals + missing if places_missing else known.totals))
    least = search.least_weight(np.asarray(min_side))

    def gains(left: Floats, right: Floats) -> Floats:
        gain = objective.branch_gain(left, parent) + objective.branch_gain(right, parent)
        gain[np.minimum(objective.weight(left), objective.weight(right)) < least] = -np.inf
        gain[bins.lasts] = -np.inf
        if constraints.min_events or constraints.is_monotone:
            # Categories are scanned in the order of their values, which is not the one that `monotone` means.
            direction = constraints.direction_of(known.feature) * ~search.is_categorical[known.feature]
            gain[~constraints.allows(objective, left, right, bins.repeat(known.node), bins.repeat(direction))] = -np.inf
        return gain

    if not places_missing:
        return ThresholdScan(known, missing, left, gains(left, right), None)
    on_left, on_right = gains(left + bins.repeat(missing), right), gains(left, right + bins.repeat(missing))
    goes_right = on_right > on_left + TIE * np.abs(np.where(np.isfinite(on_left), on_left, 0))
    return ThresholdScan(known, missing, left, np.where(goes_right, on_right, on_left), goes_right.astype(np.int64))


def split_after(
    best: Ints, is_valid: Mask, scan: ThresholdScan, search: SplitSearch, penalty: Floats | float = 0.0
) -> Candidates:
    """Make a candidate that splits after the `best` bin of each valid histogram. Only those have a `penalty`."""
    known, valid = scan.known, np.flatnonzero(is_valid)
    best, missing, totals = best[valid], scan.missing.take(valid, axis=1), known.totals.take(valid, axis=1)
    left = scan.left.take(best, axis=1)
    left, right = (search.objective.without_rounding_errors(side, totals) for side in (left, totals - left))
    missing_side = np.full(len(best), -1) if scan.missing_side is None else scan.missing_side[best]
    zeros = np.zeros_like(best)
    merged, branch = _merged_bins(
        known.node[valid],
        known.feature[valid],
        search.objective.weight(missing) > 0,
        codes=[zeros, known.code[best], known.code[best + 1]],
        sums=[missing, left, right],
        branches=[missing_side, zeros, zeros + 1],
    )
    return search.evaluate(merged, branch, penalty)


def null_splits(histograms: Histograms, search: SplitSearch) -> Candidates:
    """Split the known values from NULL, in each histogram that has enough of both."""
    histograms = histograms.select(histograms.has_missing)
    known, missing = histograms.without_missing()
    weight = search.objective.weight
    valid = np.flatnonzero(search.is_large_enough(np.minimum(weight(known.totals), weight(missing))))
    zeros = np.zeros_like(valid)
    merged, branch = _merged_bins(
        known.node[valid],
        known.feature[valid],
        zeros == 0,
        codes=[zeros, zeros + 1],
        sums=[missing[:, valid], known.totals[:, valid]],
        branches=[zeros + 1, zeros],
    )
    return search.evaluate(merged, branch)


def _merged_bins(
    node: Ints, feature: Ints, has_missing: Mask, codes: list[Ints], sums: list[Floats], branches: list[Ints]
) -> tuple[Histograms, Ints]:
    """Build histograms with a bin for each item of the lists, and their branches. The first bin is NULL's, if any."""
    is_present = np.ones((len(node), len(codes)), dtype=bool)
    is_present[:, 0] = has_missing
    present = np.flatnonzero(is_present)
    code, branch = (np.stack(columns, axis=-1).take(present) for columns in (codes, branches))
    bin_sums = np.stack(sums, axis=-1).reshape(len(sums[0]), -1).take(present, axis=1)
    return Histograms(node, feature, RaggedIndex(len(codes) - 1 + has_missing), code, bin_sums), branch
