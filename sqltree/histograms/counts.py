"""`BinCounts`: the result of a histogram query, sorted, and its conversion to `Histograms`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sqltree.arrays import Floats, Ints
from sqltree.histograms import sparse
from sqltree.histograms.sparse import Histograms
from sqltree.ragged import RaggedIndex


@dataclass(frozen=True, eq=False)
class BinCounts:
    """The groups that a histogram query found, for a batch of features.

    Unlike `Histograms`, this has no entry for a class that a bin lacks, so a whole level fits in memory.

    Attributes:
        key: (n_entries,) ascending. From the highest bits down, a key holds the node's number, the bin and the class.
        sums: (n_sums, n_entries) the weight alone or, without classes, all the aggregates.
        first_bins: (n_features + 1,) bins are numbered through the batch. This is each feature's first, and the end.
        n_classes: 0 for regression.
    """

    key: Ints
    sums: Floats
    first_bins: Ints
    n_classes: int

    @classmethod
    def from_groups(cls, slot: Ints, bin: Ints, sums: Sequence[Floats], first_bins: Ints, n_classes: int) -> BinCounts:
        """Sort the groups of a query, and add up any with the same key. A slot is `node * n_classes + class`."""
        counts = cls(np.empty(0, np.int64), np.empty(0), first_bins, n_classes)
        node, label = np.divmod(np.arange(int(slot.max(initial=0)) + 1), max(n_classes, 1))
        key = np.left_shift(bin, counts._class_bits, dtype=np.int64)
        key |= ((node << counts._node_shift) | label).take(slot)
        key, order = _sorted_with_order(key)
        sorted_sums = np.array([column.take(order) for column in sums], dtype=float)
        if (is_repeat := key[1:] == key[:-1]).any():
            firsts = np.flatnonzero(np.append(True, ~is_repeat))
            key, sorted_sums = key[firsts], np.add.reduceat(sorted_sums, firsts, axis=1)
        return replace(counts, key=key, sums=sorted_sums)

    def with_subtracted_siblings(self, parents: BinCounts, parent_of: Ints, sibling_of: Ints) -> BinCounts:
        """Add the one child of each parent that was not counted: its sums are the parent's less its siblings'.

        Args:
            parents: The counts of the level above.
            parent_of: (n_counted,) the number of each counted node's parent.
            sibling_of: (n_parents,) the number of each parent's uncounted child, or -1. These numbers ascend, and are
                above those of the counted nodes, so the keys stay sorted.
        """
        shift = self._node_shift
        bin_and_class = (1 << shift) - 1
        in_parent = parents.key.searchsorted((parent_of[self.key >> shift] << shift) | (self.key & bin_and_class))
        rest = parents.sums - np.array([np.bincount(in_parent, row, len(parents.key)) for row in self.sums])
        sibling = sibling_of[parents.key >> shift]
        kept = np.flatnonzero((sibling >= 0) & (rest[0] > 1e-11 * parents.sums[0]))  # Less is rounding error.
        key = (sibling[kept] << shift) | (parents.key[kept] & bin_and_class)
        return replace(self, key=np.append(self.key, key), sums=np.hstack([self.sums, rest.take(kept, axis=1)]))

    def chunks(self, node_of_number: Ints, first_feature: int) -> Iterator[Histograms]:
        """Yield all the histograms, in chunks of about `CHUNK_SIZE` numbers."""
        if not len(self.key):
            return
        numbers = np.arange((self.key[-1] >> self._node_shift) + 1)
        first_keys = ((numbers[:, None] << self._node_shift) | (self.first_bins[:-1] << self._class_bits)).ravel()
        starts = self.key.searchsorted(first_keys)
        present = np.flatnonzero(np.diff(starts, append=len(self.key)))
        number, feature = np.divmod(present, len(self.first_bins) - 1)
        starts, first_keys = np.append(starts[present], len(self.key)), first_keys[present]

        step = sparse.CHUNK_SIZE // max(self.n_classes // 2, 1)
        cuts = np.unique(starts.searchsorted(np.arange(0, len(self.key), step), side="right") - 1)
        for first, end in pairwise([*cuts, len(present)]):
            bins, code, sums = self._densify(starts[first : end + 1], first_keys[first:end])
            yield Histograms(node_of_number[number[first:end]], feature[first:end] + first_feature, bins, code, sums)

    def _densify(self, bounds: Ints, first_keys: Ints) -> tuple[RaggedIndex, Ints, Floats]:
        """Return the bins, codes and sums of the histograms between these bounds, with a sum for every class."""
        key, sums = self.key[bounds[0] : bounds[-1]], self.sums[:, bounds[0] : bounds[-1]]
        node_and_bin, starts = key >> self._class_bits, bounds[:-1] - bounds[0]
        if self.n_classes:
            is_new_bin = np.append(True, node_and_bin[1:] != node_and_bin[:-1])
            column = np.cumsum(is_new_bin) - 1
            node_and_bin, starts, weights = node_and_bin[np.flatnonzero(is_new_bin)], column[starts], sums[0]
            sums = np.zeros((self.n_classes, len(node_and_bin)))
            sums.ravel()[(key & ((1 << self._class_bits) - 1)) * len(node_and_bin) + column] = weights
        bins = RaggedIndex(np.diff(starts, append=len(node_and_bin)))
        return bins, node_and_bin - bins.repeat(first_keys >> self._class_bits), sums

    @property
    def _class_bits(self) -> int:
        return max(self.n_classes - 1, 0).bit_length()

    @property
    def _node_shift(self) -> int:
        return self._class_bits + int(self.first_bins[-1]).bit_length()


def _sorted_with_order(keys: Ints) -> tuple[Ints, Ints]:
    """Sort keys that are not negative, and return their old indexes too.

    NumPy sorts several times as fast as it argsorts, so the index rides in the low bits if there is room.
    """
    index_bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + index_bits > 63:
        return np.sort(keys), keys.argsort()
    packed = np.sort((keys << index_bits) | np.arange(len(keys)))
    return packed >> index_bits, packed & (2**index_bits - 1)
