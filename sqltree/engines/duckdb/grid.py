"""Finding a value's bin with one lookup: arithmetic gives its cell in a fine grid, and the cell nearly gives the bin.

A binary search in SQL takes eight branches for each value. This takes a perfect hash join and one comparison, as long
as no cell is crowded with several edges.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sqltree.arrays import Floats, Ints

CELLS = 2**14
NEGLIGIBLE = 3e-4
"""A share of the rows that is not worth a bin of its own where the grid cannot tell it apart."""


@dataclass(frozen=True)
class Grid:
    """A value's cell is the nearest whole number to `(stretch(x) - start) * density`, kept within `range(size)`.

    With a `width`, the stretch is `sign(d) * ln(1 + |d| / width)` for `d = x - centre`, which suits skewed columns.
    Without one it is x itself, which is cheaper.

    Attributes:
        covers: Whether every value falls in a cell as it is, which spares the keeping within.
    """

    start: float
    density: float
    centre: float = 0.0
    width: float | None = None
    size: int = CELLS
    covers: bool = False

    def widened(self, low: float, high: float) -> "Grid":
        """A grid as fine that covers this range, unless it would take far more cells or be blurred by rounding."""
        first, last = self.place(np.array([low, high])).tolist()
        if not (last - first < 4 * CELLS and abs(self.start) * self.density < 1e12):
            return self
        start = _stretch(np.array(low), self.centre, self.width).item()
        return replace(self, start=start, size=int(last - first) + 3, covers=True)

    @np.errstate(all="ignore")
    def place(self, x: Floats) -> Floats:
        return (_stretch(x, self.centre, self.width) - self.start) * self.density

    @np.errstate(all="ignore")
    def cells_of(self, edges: Floats) -> tuple[Ints, Ints]:
        """The first and the last cell in which each edge may lie, whatever the engine's rounding."""
        slack = np.where(np.isfinite(edges), np.abs(edges) * 1e-15, 0)
        low, high = self.place(edges - slack) - 1e-6, self.place(edges + slack) + 1e-6
        first, last = np.clip(np.rint([low, high]), 0, self.size - 1).astype(np.intp)
        return first, last

    def edges_near(self, edges: Floats) -> tuple[Ints, Ints]:
        """For each cell, the first edge that may lie in it and the first that lies beyond it."""
        beyond, passed = (np.cumsum(np.bincount(cells, minlength=self.size)) for cells in self.cells_of(edges))
        return np.append(0, passed[:-1]), beyond

    def crowding(self, edges: Floats) -> int:
        """The number of edges that may share a cell with the next."""
        first, last = self.cells_of(edges)
        return int((last[:-1] >= first[1:]).sum())


def fit_grid(edges: Floats) -> Grid:
    """The cheapest grid with no crowded cell, or else the one with the fewest."""
    tried: list[tuple[int, int, Grid]] = []
    for grid in _grids(edges):
        tried.append((grid.crowding(edges), len(tried), grid))
        if not tried[-1][0]:
            break
    return min(tried)[-1]


def uncrowded(edges: Floats, shares: Floats) -> list[int]:
    """The edges to keep so that some grid has no crowded cell, if that costs only bins of a negligible share."""
    below = shares.tolist()
    for grid in _grids(edges):
        kept, places = [0], grid.place(edges).tolist()
        for i in range(1, len(edges)):
            if places[i] - places[kept[-1]] >= 1.1:
                kept.append(i)
            elif not below[i] - below[kept[-1]] < NEGLIGIBLE:
                break
        else:
            return kept
    return list(range(len(edges)))


def _grids(edges: Floats) -> Iterator[Grid]:
    """Even, then stretched about zero or the low end, the middle, the high end and zero again."""
    tame = edges[np.abs(edges) < 1e150]
    if len(tame) < 2:
        yield Grid(0.0, 1.0)
        return
    low, lower, middle, upper, high = tame[np.linspace(0, len(tame) - 1, 9).astype(int)[[0, 2, 4, 6, 8]]].tolist()
    foot = 0.0 if 0 <= low < lower - low else low  # Amounts then lie all on one side of it, which is cheaper.
    for centre, spread in (0.0, None), (foot, lower - low), (middle, upper - lower), (high, high - upper), (0.0, 1e-12):
        if spread is None or spread > 1e-150:
            width = spread and 4.0 ** np.floor(np.log2(spread) / 2 - 1).item()  # Round, so that thinning keeps it.
            start, end = _stretch(np.array([low, high]), centre, width).tolist()
            yield Grid(start, (CELLS - 3) / max(end - start, 1e-290), centre, width)


def _stretch(x: Floats, centre: float, width: float | None) -> Floats:
    return x if width is None else np.sign(x - centre) * np.log(1 + np.abs(x - centre) / width)
