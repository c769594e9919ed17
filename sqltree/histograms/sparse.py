"""`Histograms`: the sums of the target for each node, feature and bin, kept only for the bins that have rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqltree.arrays import Floats, Ints, Mask
from sqltree.ragged import RaggedIndex

CHUNK_SIZE = 2**16
"""The split search works on about this many numbers at a time, so that they stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Histograms:
    """Many histograms, each of one feature at one node, with their bins stored one after another.

    Attributes:
        node: (n_histograms,) the node's index in its level.
        feature: (n_histograms,) the feature's index.
        bins: Which bins belong to which histogram.
        code: (n_bins,) each bin's code. Codes ascend within a histogram, so NULL's bin, code 0, comes first.
        sums: (n_sums, n_bins) the objective's `bin_aggregates` of each bin.
    """

    node: Ints
    feature: Ints
    bins: RaggedIndex
    code: Ints
    sums: Floats

    def __len__(self) -> int:
        return len(self.node)

    @cached_property
    def totals(self) -> Floats:
        """(n_sums, n_histograms) the sums over all the bins of each histogram."""
        return self.bins.sum(self.sums)

    @cached_property
    def has_missing(self) -> Mask:
        """(n_histograms,) whether each histogram has a bin for NULL."""
        return np.asarray(self.code[self.bins.starts] == 0)

    def cumulative_sums(self) -> Floats:
        """Return (n_sums, n_bins) the sums of each bin and all those before it in its histogram."""
        return self.bins.cumsum(self.sums, self.totals)

    def select(self, histograms: Mask) -> Histograms:
        """Keep only these histograms."""
        if histograms.all():
            return self
        kept = np.flatnonzero(self.bins.repeat(histograms))
        bins = RaggedIndex(self.bins.lengths[histograms])
        return Histograms(
            self.node[histograms], self.feature[histograms], bins, self.code[kept], self.sums.take(kept, axis=1)
        )

    def reordered(self, order: Ints) -> Histograms:
        """Put the bins of each histogram in another order."""
        return replace(self, code=self.code[order], sums=self.sums.take(order, axis=1))

    def without_missing(self) -> tuple[Histograms, Floats]:
        """Take out NULL's bins, and return their (n_sums, n_histograms) sums too. Each histogram must keep a bin."""
        if not self.has_missing.any():
            return self, np.zeros((len(self.sums), len(self)))
        missing = self.sums.take(self.bins.starts, axis=1) * self.has_missing
        known = self.reordered(np.flatnonzero(self.code))
        return replace(known, bins=RaggedIndex(self.bins.lengths - self.has_missing)), missing
