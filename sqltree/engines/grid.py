"""Finding a value's bin with one lookup: arithmetic gives its cell in a fine grid, and the cell nearly gives the bin.

A binary search in SQL takes eight branches for each value. This takes one join or array lookup, and one comparison,
as long as no cell holds several bin edges.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from sqlglot import exp

from sqltree.arrays import Floats, Ints
from sqltree.dialects import Dialect
from sqltree.syntax import call, sql

N_CELLS = 2**12
"""About 16 cells for each of the default 255 bins. More would take longer to set up, and keep hardly any more edges."""


@dataclass(frozen=True)
class Grid:
    """A value's cell is the nearest whole number to `(transform(x) - start) * density`, clamped to `range(size)`.

    With a `width`, the transform is `sign(d) * ln(1 + |d| / width)` for `d = x - centre`, which suits skewed columns.
    Without one it is x itself, which is cheaper.

    Attributes:
        covers_all: Whether every value of the column falls in a cell, so that the SQL need not clamp.
    """

    start: float
    density: float
    centre: float = 0.0
    width: float | None = None
    size: int = N_CELLS
    covers_all: bool = False

    def covering(self, low: float, high: float) -> Grid:
        """Extend the grid over this range, unless that would take far more cells or rounding would blur them."""
        first, last = self.position(np.array([low, high])).tolist()
        if not (last - first < 4 * self.size and abs(self.start) * self.density < 1e12):
            return self
        start = _transform(np.array(low), self.centre, self.width).item()
        return replace(self, start=start, size=int(last - first) + 3, covers_all=True)

    @np.errstate(all="ignore")
    def position(self, x: Floats) -> Floats:
        return (_transform(x, self.centre, self.width) - self.start) * self.density

    def position_sql(self, x: exp.Expr, least_x: float, dialect: Dialect) -> exp.Expr:
        """Return the SQL of `position`, clamped to the grid."""
        literal = dialect.literal
        if self.width is not None:
            transform = "LN(1 + :d / :width)" if least_x >= self.centre else "SIGN(:d) * LN(1 + ABS(:d) / :width)"
            x = sql(transform, d=sql(":x - :centre", x=x, centre=literal(self.centre)), width=literal(self.width))
        position = sql("(:x - :start) * :density", x=x, start=literal(self.start), density=literal(self.density))
        if self.covers_all:
            return position
        return call("LEAST", call("GREATEST", position, literal(0.0)), literal(self.size - 1.0))

    @np.errstate(all="ignore")
    def cells_of(self, edges: Floats) -> tuple[Ints, Ints]:
        """Return (n_edges,) the first and the last cell in which each edge may lie, whatever the engine's rounding."""
        slack = np.where(np.isfinite(edges), np.abs(edges) * 1e-15, 0)
        low, high = self.position(edges - slack) - 1e-6, self.position(edges + slack) + 1e-6
        first, last = np.clip(np.rint([low, high]), 0, self.size - 1).astype(np.intp)
        return first, last

    def edges_in_cells(self, edges: Floats) -> tuple[Ints, Ints]:
        """Return (size,) for each cell, the index of the first edge that may lie in it and of the first beyond it."""
        beyond, passed = (np.cumsum(np.bincount(cells, minlength=self.size)) for cells in self.cells_of(edges))
        return np.append(0, passed[:-1]), beyond

    def count_collisions(self, edges: Floats) -> int:
        """Count the edges that may share a cell with the next."""
        first, last = self.cells_of(edges)
        return int((last[:-1] >= first[1:]).sum())


def fit_grid(edges: Floats) -> Grid:
    """Return the cheapest grid in which no two edges collide, or else the one with the fewest collisions."""
    return min(_candidate_grids(edges), key=lambda grid: grid.count_collisions(edges))


def edges_to_keep(edges: Floats, shares: Floats) -> list[int]:
    """Choose edges that do not collide in some grid, if that merges only bins of under 0.03% of the rows."""
    share_below = shares.tolist()
    for grid in _candidate_grids(edges):
        kept, positions = [0], grid.position(edges).tolist()
        for i in range(1, len(edges)):
            if positions[i] - positions[kept[-1]] >= 1.1:
                kept.append(i)
            elif not share_below[i] - share_below[kept[-1]] < 3e-4:
                break
        else:
            return kept
    return list(range(len(edges)))


def _candidate_grids(edges: Floats) -> Iterator[Grid]:
    """Yield an even grid, then ones that are finest at zero or the low end, the middle, the high end, and zero."""
    size = N_CELLS if len(edges) <= 256 else 4 * N_CELLS
    moderate = edges[np.abs(edges) < 1e150]
    if len(moderate) < 2:
        yield Grid(0.0, 1.0)
        return
    low, lower, middle, upper, high = moderate[np.linspace(0, len(moderate) - 1, 5).astype(int)].tolist()
    low_centre = 0.0 if 0 <= low < lower - low else low  # Amounts then lie all on one side, which is cheaper.
    shapes = (0.0, None), (low_centre, lower - low), (middle, upper - lower), (high, high - upper), (0.0, 1e-12)
    for centre, spread in shapes:
        if spread is None or spread > 1e-150:
            # The width is a power of 4, so that it stays the same after a few edges are dropped.
            width = spread and 4.0 ** np.floor(np.log2(spread) / 2 - 1).item()
            start, end = _transform(np.array([low, high]), centre, width).tolist()
            yield Grid(start, (size - 3) / max(end - start, 1e-290), centre, width, size)


def _transform(x: Floats, centre: float, width: float | None) -> Floats:
    return x if width is None else np.sign(x - centre) * np.log(1 + np.abs(x - centre) / width)
