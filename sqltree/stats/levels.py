"""The working table as it moves down the trees, and the statistics of each level."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import replace
from itertools import takewhile
from threading import Event
from typing import NamedTuple, TypeVar

import numpy as np

from sqltree.arrays import Ints
from sqltree.data.encoding import Encoded
from sqltree.data.packing import BLOCK
from sqltree.errors import SQLTreeError
from sqltree.stats.cells import Cells, count_cells
from sqltree.stats.histograms import Counts, Histogram
from sqltree.stats.routing import Fork, Question, descend
from sqltree.stats.totals import Totals, count_nodes
from sqltree.syntax import Relation

CELLS_PER_QUERY = 2**22
KEPT_COUNTS = 2**24
"""The most counts that are kept for sibling subtraction."""
HUGE = 30_000_000
"""A second copy of more rows than this is likely to spill to disk, so their steps are repeated for longer."""

Found = TypeVar("Found")
Child = tuple[int, int]
"""The place of a parting among those of its level, and one of its branches."""


class Descent:
    """Rows on their way down. Steps chain as CTEs, and with scratch space every few are stored."""

    def __init__(self, rows: Encoded) -> None:
        self.rows = rows
        self.depth = 0
        self._unstored = 0
        self._stored: Relation | None = None

    def step(self, forks: Sequence[Fork], strangers: bool = False) -> None:
        engine = self.rows.engine
        if not engine.scratch and self.depth == engine.max_depth_without_scratch:
            raise SQLTreeError(
                f"Without temporary tables a tree can grow {self.depth} levels deep, and this one needs more. "
                f"Set max_depth={self.depth} or less, or allow temporary tables."
            )
        self.rows = self.preview(forks, strangers)
        self.depth += 1
        self._unstored += 2 if any(fork.shares for fork in forks) else 1  # Sharing rows out takes a slower join.

    def preview(self, forks: Sequence[Fork], strangers: bool = False) -> Encoded:
        """The rows as they would be after a step."""
        return descend(self.rows, forks, self.depth, strangers)

    def settle(self, readings: int) -> None:
        """Store the rows if that is cheaper than repeating the steps for so many queries on each level."""
        engine = self.rows.engine
        longest = engine.max_chain * (3 if self.rows.rows > HUGE else 1)
        if self._unstored and (self.rows.few or self._unstored * readings >= longest):
            stored = engine.store(self.rows.relation)
            self.close()
            self.rows, self._stored, self._unstored = replace(self.rows, relation=stored), stored, 0

    def close(self) -> None:
        if self._stored:
            self.rows.engine.release(self._stored)


class Parting(NamedTuple):
    """A node that is split: its children's weights, and which of them may be split in turn."""

    node: int
    question: Question
    weights: Sequence[float]
    wanted: Sequence[bool]
    shares: Sequence[float] | None


class Levels:
    """The histograms of one level after another. Nodes are numbered anew on each, with those to count first."""

    def __init__(self, rows: Encoded, roots: int, powers: int) -> None:
        self._descent = Descent(rows)
        self._powers = powers
        self._nodes = self._counted = roots
        self._batches = _batches(rows)
        self._kept: list[Counts] = []
        self._family: tuple[list[Counts], Ints, Ints] | None = None

    def totals(self) -> Totals:
        return count_nodes(self._descent.rows, self._nodes)

    def survey(self, examine: Callable[[Histogram], Found]) -> list[Found]:
        """What `examine` finds in each chunk of the level's histograms.

        There is a query for each batch of features, however many nodes there are. While the database runs one, another
        thread examines the batch before.
        """
        rows, family = self._descent.rows, self._family
        kept: list[Counts] = []
        room, leaving = KEPT_COUNTS if rows.sampled else 0, Event()

        def digest(batch: int, cells: Cells) -> list[Found]:
            nonlocal room
            counts = cells.counts()
            if family:
                parents, parent_of, heir_of = family
                counts = counts.with_siblings(parents[batch], parent_of, heir_of)
            room -= counts.values.size
            kept[:] = [*kept, counts] if room > 0 else []
            chunks = takewhile(lambda _: not leaving.is_set(), counts.histograms())
            return [examine(replace(chunk, feature=chunk.feature + cells.features.start)) for chunk in chunks]

        found: list[Found] = []
        batches = enumerate(count_cells(rows, self._counted, features, self._powers) for features in self._batches)
        with ThreadPoolExecutor(1) as helper, ExitStack() as stack:
            stack.callback(leaving.set)  # So that Ctrl-C need not wait for the rest of a batch.
            latest = next(batches, None)
            while latest:
                digesting = helper.submit(digest, *latest)
                latest = next(batches, None)
                while wait([digesting], timeout=0.1).not_done:
                    pass  # A wait with no end would miss a Ctrl-C that reaches another thread.
                found += digesting.result()
        self._kept = kept
        return found

    def descend(self, partings: Sequence[Parting], with_totals: bool) -> list[Child]:
        """Move to the next level, and give its nodes in the order of their new numbers.

        Where the parents' counts were kept, the heaviest child is not counted: it is what its siblings leave.
        """
        counted: list[Child] = []
        heirs: list[Child] = []
        others: list[Child] = []
        for i, parting in enumerate(partings):
            heaviest = parting.weights.index(max(parting.weights)) if self._kept else None
            subtracts = heaviest is not None and parting.wanted[heaviest]
            for branch, wanted in enumerate(parting.wanted):
                is_counted = wanted or (subtracts and parting.weights[branch] > 0)
                (heirs if subtracts and branch == heaviest else counted if is_counted else others).append((i, branch))
        self._family = None
        if heirs:
            heir_of = np.full(self._nodes, -1)
            heir_of[[partings[i].node for i, _ in heirs]] = len(counted) + np.arange(len(heirs))
            self._family = self._kept, np.array([partings[i].node for i, _ in counted]), heir_of

        order = counted + heirs + others
        numbers = {child: number for number, child in enumerate(order if with_totals else counted + heirs)}
        self._nodes, self._counted = len(order), len(counted)
        if numbers:
            self._descent.step(
                [
                    Fork(p.node, p.question, tuple(numbers.get((i, b)) for b in range(len(p.weights))), p.shares)
                    for i, p in enumerate(partings)
                ]
            )
        if counted:
            self._descent.settle(readings=len(self._batches) + with_totals)
        return order

    def close(self) -> None:
        self._descent.close()


def _batches(rows: Encoded) -> list[range]:
    """Features in batches whose counts fit in memory even if every row has a cell of its own."""
    count = len(rows.codebooks)
    size = BLOCK if rows.sampled else min(max(CELLS_PER_QUERY // rows.rows, 1), BLOCK)
    return [range(start, min(start + size, count)) for start in range(0, count, size)]
