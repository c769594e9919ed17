"""Ragged arrays: groups of different lengths, stored one after another in a flat array.

They let NumPy handle all the nodes of a level at once, though each node has its own number of bins or branches.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sqltree.arrays import TIE, ArrayTable, Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class RaggedIndex:
    """The division of a flat array into consecutive groups. Methods work along the last axis of their argument.

    Lengths of `[2, 3]` divide `[a, b, c, d, e]` into `[a, b]` and `[c, d, e]`. The methods that reduce a group need
    every group to have an element.

    Attributes:
        lengths: (n_groups,) the number of elements in each group.
    """

    lengths: Ints

    @classmethod
    def of_equal_keys(cls, keys: Ints) -> RaggedIndex:
        """Group the consecutive elements that have the same key. Keys must not be negative."""
        return cls(np.diff(np.flatnonzero(np.diff(keys, prepend=-1)), append=len(keys)))

    @cached_property
    def starts(self) -> Ints:
        """(n_groups,) the index of each group's first element."""
        return np.asarray(self.lengths.cumsum() - self.lengths)

    @property
    def lasts(self) -> Ints:
        """(n_groups,) the index of each group's last element."""
        return self.starts + self.lengths - 1

    @cached_property
    def group(self) -> Ints:
        """(n_elements,) the group of each element."""
        return self.repeat(np.arange(len(self.lengths)))

    @cached_property
    def position(self) -> Ints:
        """(n_elements,) each element's position in its group, from 0."""
        return np.arange(self.lengths.sum()) - self.repeat(self.starts)

    def repeat[Scalar: np.generic](self, per_group: NDArray[Scalar]) -> NDArray[Scalar]:
        """Give every element its group's value: (..., n_groups) to (..., n_elements)."""
        return per_group.repeat(self.lengths, axis=-1)

    def sum[Scalar: np.number](self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """Add up each group: (..., n_elements) to (..., n_groups)."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def max[Scalar: np.number](self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """Find the greatest value of each group: (..., n_elements) to (..., n_groups)."""
        return np.maximum.reduceat(values, self.starts, axis=-1)

    def count(self, holds: Mask) -> Ints:
        """Count the true elements of each group. A group may be empty."""
        return np.bincount(self.group[holds], minlength=len(self.lengths))

    def shares(self, weights: Floats) -> Floats:
        """Divide each element by its group's total. The elements of a group whose total is 0 get equal shares."""
        weights = np.where(self.repeat(self.sum(weights) > 0), weights, 1)
        return weights / self.repeat(self.sum(weights))

    def cumsum[Scalar: np.number](self, values: NDArray[Scalar], totals: NDArray[Scalar]) -> NDArray[Scalar]:
        """Accumulate `values` within each group. `totals` is `sum(values)`, which callers have at hand."""
        # Each group first takes back the total of the one before, which keeps rounding errors as small as the groups.
        running: NDArray[Any] = values.copy()
        running[..., self.starts[1:]] -= totals[..., :-1]
        return running.cumsum(axis=-1, out=running)

    def argmax(self, values: Floats, tolerance: Floats | float = 0.0) -> Ints:
        """Return the index of the first element of each group that ties with the group's greatest.

        Values tie if they are within a relative `TIE` plus the group's absolute `tolerance`.
        """
        greatest = self.max(values)
        tied = np.flatnonzero(values >= self.repeat(greatest - TIE * np.abs(greatest) - tolerance))
        return tied[tied.searchsorted(self.starts)]

    def elements(self, groups: Ints | Mask) -> Ints:
        """Return the indexes of all the elements of these groups, in the order of the groups."""
        selected = RaggedIndex(self.lengths[groups])
        return selected.repeat(self.starts[groups]) + selected.position


@dataclass(frozen=True, eq=False)
class RaggedArray(ArrayTable):
    """A list of values for each row of a table.

    Attributes:
        lengths: (n_rows,) the length of each row's list.
        values: (lengths.sum(),) all the lists, one after another.
    """

    lengths: Ints
    values: NDArray[Any]

    @cached_property
    def index(self) -> RaggedIndex:
        return RaggedIndex(self.lengths)

    def __getitem__(self, rows: Ints | Mask) -> Self:
        return type(self)(self.lengths[rows], self.values[self.index.elements(rows)])

    def tolist(self) -> list[list[Any]]:
        values = self.values.tolist()
        bounds = zip(self.index.starts.tolist(), self.lengths.tolist(), strict=True)
        return [values[start : start + length] for start, length in bounds]
