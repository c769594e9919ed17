"""C4.5's rules for numeric cuts, as release 8 and Weka's J48 have them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sqltree.arrays import Floats, Mask
from sqltree.data.codebooks import Codebook
from sqltree.induction.criteria import entropy
from sqltree.induction.cuts import cut_after, sweep
from sqltree.induction.search import J48_SLACK, Proposal, Search, last_to_take_over
from sqltree.model.columns import Kind, Role
from sqltree.stats.histograms import Histogram

GAP = 1e-5


def penalised_cuts(histogram: Histogram, search: Search) -> Proposal:
    """The best cut, less the bits that it takes to say which of the allowed cuts it is (Quinlan 1996)."""
    known, missing = histogram.apart_from_missing()
    weight, min_leaf = search.weight(histogram.totals), search.settings.min_leaf
    tenth = 0.1 * search.weight(known.totals) / len(known.sums)
    min_side = np.where(tenth <= min_leaf, min_leaf, np.minimum(tenth, max(25, min_leaf)))
    swept = sweep(known, missing if search.missing_branches else None, search, known.spread(min_side))
    swept.gain[_too_close(known, search)] = -np.inf

    best = last_to_take_over(swept.gain, known.starts, J48_SLACK * weight)
    allowed = np.add.reduceat(np.isfinite(swept.gain).astype(np.int64), known.starts)
    penalty = np.log2(np.maximum(allowed, 1)) * (search.criterion.separation is entropy)
    valid = swept.gain[best] - penalty > J48_SLACK * weight
    return replace(cut_after(best, valid, known, missing, swept, search), penalty=penalty[valid])


def _too_close(known: Histogram, search: Search) -> Mask:
    """For each cell, whether the next is too near in value to cut between them."""
    close = np.zeros(len(known.code), dtype=bool)
    for feature in np.unique(known.feature):
        if (found := _values_and_gap(search.codebooks[feature])) is not None:
            values, gap = found
            cells = np.flatnonzero(known.spread(known.feature == feature))
            here = values[known.code[cells] - 1]
            close[cells[:-1]] = ~(here[:-1] + gap < here[1:])
    return close


def _values_and_gap(codebook: Codebook) -> tuple[Floats, float] | None:
    """J48's fixed gap would hide a column of tiny values, so it shrinks with a range under 0.001."""
    column = codebook.column
    if codebook.binned or column.role is not Role.NUMERIC or column.kind not in (Kind.FLOAT, Kind.DECIMAL):
        return None
    values = codebook.values.cast(pa.float64()).to_numpy()
    return values, GAP * min(1.0, (float(values[-1]) - float(values[0])) / 0.001)
