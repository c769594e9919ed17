"""Which feature wins at each node, and which come next."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sqltree.arrays import Floats, Ints
from sqltree.induction.candidates import Candidates
from sqltree.induction.search import J48_SLACK, ROUNDING, Search, first_best, last_to_take_over

RUNNERS_UP = 3


class Choice(NamedTuple):
    """Indices among the candidates. The winner is None if none is good enough."""

    node: int
    winner: int | None
    merit: float
    runners_up: list[int]


def choose(candidates: Candidates, search: Search, rows: float) -> Iterator[Choice]:
    """A choice for each node that has candidates. The first column wins a tie."""
    figures = candidates.figures
    if not len(figures):
        return
    nodes, starts = np.unique(figures["node"], return_index=True)
    lengths = np.diff(starts, append=len(figures))
    merit, weight = figures["merit"].copy(), figures["weight"]
    if search.criterion.ratio:
        merit[
            figures["gain"] / weight < np.repeat(_average_gain(candidates, starts, search, rows), lengths) - 1e-3
        ] = -np.inf
    if search.settings.algorithm.j48:
        margin = J48_SLACK * (np.ones(len(nodes)) if search.criterion.ratio else weight[starts])
        winners = last_to_take_over(merit, starts, margin)
        good = merit[winners] > margin
    else:
        winners = first_best(merit, starts, ROUNDING * weight[starts])
        good = merit[winners] > -np.inf

    others = figures["merit"].copy()
    places = [winners]
    for _ in range(RUNNERS_UP):
        others[figures["feature"] == np.repeat(figures["feature"][places[-1]], lengths)] = -np.inf
        best = first_best(others, starts, ROUNDING * weight[starts])
        places.append(np.where((others[best] > -np.inf) & (figures["gain"][best] > 0), best, -1))
    columns = (column.tolist() for column in (nodes, good, merit[winners], *places))
    for node, ok, best_merit, winner, *rest in zip(*columns, strict=True):
        yield Choice(node, winner if ok else None, best_merit, rest[: [*rest, -1].index(-1)])


def _average_gain(candidates: Candidates, starts: Ints, search: Search, rows: float) -> Floats:
    """A gain ratio counts only with at least the average gain, or it would favour splits that peel off a few rows.

    Columns with a category for every three rows or so are left out of the average, unless all are like that.
    """
    figures = candidates.figures
    fine_grained = search.nominal & (search.sizes >= 0.3 * rows - J48_SLACK)
    counts = (~fine_grained | fine_grained.all())[figures["feature"]].astype(float)
    number = np.add.reduceat(counts, starts)
    total = np.add.reduceat(counts * figures["gain"] / figures["weight"], starts)
    return np.where(number > 0, total / np.maximum(number, 1), np.inf)
