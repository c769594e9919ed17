"""Histograms: the sums of the target for each node, feature and code, kept only where there are rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from sqltree.arrays import Floats, Ints, Mask

Scalar = TypeVar("Scalar", bound=np.generic)

CHUNK = 2**17
"""The planner works on about this many numbers at a time, which stay in the processor's cache."""


@dataclass(frozen=True)
class Histogram:
    """Runs of cells: a run for each node and feature, and in it a cell for each code, ascending from NULL's 0.

    Attributes:
        node, feature, lengths: For each run.
        code: For each cell.
        sums: A column for each cell. The rows are the classes' weights or, for regression, the weighted sums of the
            target's powers from 0 up.
    """

    node: Ints
    feature: Ints
    lengths: Ints
    code: Ints
    sums: Floats

    def __len__(self) -> int:
        return len(self.node)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def totals(self) -> Floats:
        """The sums of each run."""
        return np.add.reduceat(self.sums, self.starts, axis=1)

    def spread(self, per_run: NDArray[Scalar]) -> NDArray[Scalar]:
        """For each cell, its run's value."""
        return np.repeat(per_run, self.lengths, axis=-1)

    def places(self) -> Ints:
        """For each cell, its place in its run."""
        return np.arange(len(self.code)) - np.repeat(self.starts, self.lengths)

    def running(self) -> Floats:
        """For each cell, the sums of its run up to and with it."""
        # Each run first takes back what the one before added, so that rounding errors stay as small as the runs.
        sums = self.sums.copy()
        sums[:, self.starts[1:]] -= self.totals[:, :-1]
        return np.cumsum(sums, axis=1, out=sums)

    def runs(self, keep: Mask) -> Histogram:
        if keep.all():
            return self
        cells = np.flatnonzero(np.repeat(keep, self.lengths))
        return Histogram(
            self.node[keep], self.feature[keep], self.lengths[keep], self.code[cells], self.sums.take(cells, axis=1)
        )

    def reordered(self, order: Ints) -> Histogram:
        """The same runs with their cells in another order."""
        return replace(self, code=self.code[order], sums=self.sums.take(order, axis=1))

    def apart_from_missing(self) -> tuple[Histogram, Floats]:
        """The cells of known values, of which every run must have one, and each run's sums of the missing ones."""
        gaps = self.code[self.starts] == 0
        missing = self.sums[:, self.starts] * gaps
        if not gaps.any():
            return self, missing
        cells = np.flatnonzero(self.code)
        return replace(self.reordered(cells), lengths=self.lengths - gaps), missing


@dataclass(frozen=True)
class Counts:
    """What a level's GROUP BY gives, in the order of `key`, whose bits are a node, a cell and a class.

    Attributes:
        values: A column for each key: the weight alone or, for regression, the sums of powers.
        offsets: The first cell of each feature, and then the number of cells.
        classes: 0 for regression.
    """

    key: Ints
    values: Floats
    offsets: Ints
    classes: int

    @classmethod
    def of(cls, slot: Ints, cell: Ints, sums: Sequence[Floats], offsets: Ints, classes: int) -> Counts:
        """From entries in any order, whose slot is `node * classes + class`. Those with one key are added up."""
        shape = cls(np.empty(0, np.int64), np.empty(0), offsets, classes)
        node, label = np.divmod(np.arange(int(slot.max(initial=0)) + 1), max(classes, 1))
        key = np.left_shift(cell, shape.class_bits, dtype=np.int64)
        key |= ((node << shape.node_shift) | label).take(slot)
        key, order = _sorted(key)
        values = np.array([column.take(order) for column in sums], dtype=float)
        if (is_repeat := key[1:] == key[:-1]).any():
            firsts = np.flatnonzero(np.append(True, ~is_repeat))
            key, values = key[firsts], np.add.reduceat(values, firsts, axis=1)
        return replace(shape, key=key, values=values)

    @property
    def class_bits(self) -> int:
        return max(self.classes - 1, 0).bit_length()

    @property
    def node_shift(self) -> int:
        return self.class_bits + int(self.offsets[-1]).bit_length()

    def with_siblings(self, parents: Counts, parent_of: Ints, heir_of: Ints) -> Counts:
        """Add the one child of each parent that was not counted: it is the parent less its other children.

        Args:
            parent_of: For each counted node, its parent.
            heir_of: For each parent, the number of that child, ascending; -1 if it has none.
        """
        shift = self.node_shift
        low_bits = (1 << shift) - 1
        at = np.searchsorted(parents.key, (parent_of[self.key >> shift] << shift) | (self.key & low_bits))
        rest = parents.values - np.array([np.bincount(at, row, len(parents.key)) for row in self.values])
        heir = heir_of[parents.key >> shift]
        kept = np.flatnonzero((heir >= 0) & (rest[0] > 1e-11 * parents.values[0]))
        key = (heir[kept] << shift) | (parents.key[kept] & low_bits)
        return replace(self, key=np.append(self.key, key), values=np.hstack([self.values, rest.take(kept, axis=1)]))

    def histograms(self) -> Iterator[Histogram]:
        """All runs, in chunks. Only a chunk at a time has a number for every class in every cell."""
        if not len(self.key):
            return
        nodes = np.arange((self.key[-1] >> self.node_shift) + 1)
        firsts = (nodes[:, None] << self.node_shift) | (self.offsets[:-1] << self.class_bits)
        starts = np.searchsorted(self.key, firsts.ravel())
        step = CHUNK // max(self.classes // 2, 1)
        cuts = starts[np.searchsorted(starts, np.arange(0, len(self.key), step), side="right") - 1]
        for start, end in pairwise([*np.unique(cuts), len(self.key)]):
            runs = np.arange(*np.searchsorted(starts, [start, end]))
            yield self._histogram(start, end, runs, starts[runs] - start)

    def _histogram(self, start: int, end: int, runs: Ints, starts: Ints) -> Histogram:
        key, sums = self.key[start:end], self.values[:, start:end]
        cell = key >> self.class_bits
        if self.classes:
            is_new = np.append(True, cell[1:] != cell[:-1])
            column = np.cumsum(is_new) - 1
            cell, starts, weights = cell[np.flatnonzero(is_new)], column[starts], sums[0]
            sums = np.zeros((self.classes, len(cell)))
            sums.ravel()[(key & ((1 << self.class_bits) - 1)) * len(cell) + column] = weights
        lengths = np.diff(starts, append=len(cell))
        node, feature = np.divmod(runs[lengths > 0], len(self.offsets) - 1)
        lengths = lengths[lengths > 0]
        code = cell - np.repeat((node << (self.node_shift - self.class_bits)) + self.offsets[feature], lengths)
        return Histogram(node, feature, lengths, code, sums)


def _sorted(key: Ints) -> tuple[Ints, Ints]:
    """The keys in order, and where each came from. Where there is room for both in one number, that sorts faster."""
    bits = len(key).bit_length()
    if int(key.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(key)
        return key[order], order
    both = key << bits
    both |= np.arange(len(key))
    both.sort()
    return both >> bits, both & ((1 << bits) - 1)
