"""The NumPy array types that the package passes around, and tables made of parallel arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Labels = NDArray[np.object_]

TINY = 1e-300
"""Replaces a zero that would be divided by, or whose logarithm would be taken."""

TIE = 1e-9
"""Sums of doubles vary in their last digits with the order of the rows, so values this close, relatively, are equal."""


@dataclass(frozen=True, eq=False)
class ArrayTable:
    """A table stored by column. Each field of a subclass is an array or another such table, with an entry per row."""

    def __len__(self) -> int:
        return len(self._columns()[0])

    def __getitem__(self, rows: Ints | Mask) -> Self:
        """Select rows by their indexes or by a mask."""
        return type(self)(*(column[rows] for column in self._columns()))

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        """Stack the rows of one or more tables."""
        columns = zip(*(table._columns() for table in tables), strict=True)
        return cls(*map(_concatenate_column, columns))

    def _columns(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]


def _concatenate_column(parts: Sequence[Any]) -> Any:
    return parts[0].concatenate(parts) if isinstance(parts[0], ArrayTable) else np.concatenate(parts)


def share_of(part: Floats, total: Floats) -> Floats:
    """Return `part / total`, or 0 where both are 0."""
    return part / np.maximum(total, TINY)
