"""`HistogramSource`: all that the grower asks of the database.

Packed codes, node numbers, sibling subtraction and temporary tables stay behind this interface.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import takewhile
from threading import Event
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqltree.arrays import Floats, Ints, Mask
from sqltree.binning.encoding import EncodedRows
from sqltree.binning.packing import FEATURES_PER_BATCH
from sqltree.binning.splits import BinSplits
from sqltree.histograms.aggregates import Aggregates
from sqltree.histograms.bin_sums import HistogramQuery
from sqltree.histograms.counts import BinCounts
from sqltree.histograms.node_sums import sum_by_node
from sqltree.histograms.random_features import RandomFeatures
from sqltree.histograms.routing import Routing
from sqltree.histograms.sparse import Histograms
from sqltree.histograms.working_table import WorkingTable
from sqltree.ragged import RaggedIndex

MAX_RESULT_ROWS = 2**22
"""The most groups that one query should return. Four times as many sums are kept for sibling subtraction."""


class _Subtraction(NamedTuple):
    """The arguments of `BinCounts.with_subtracted_siblings`, with the parents' counts for each batch of features."""

    parents: list[BinCounts]
    parent_of: Ints
    sibling_of: Ints


class HistogramSource:
    """The statistics of one level after another, for any number of trees.

    Callers refer to a node by its index in the current level. The first level holds the roots, and each later one
    holds the children of the splits that were applied, in order.
    """

    def __init__(
        self,
        rows: EncodedRows,
        n_trees: int,
        bin_aggregates: Aggregates,
        node_aggregates: Aggregates,
        random_features: RandomFeatures | None = None,
    ) -> None:
        """With `random_features`, each node has histograms only for the features that are drawn for it."""
        self._random_features = random_features
        self._table = WorkingTable(rows)
        self._bin_aggregates, self._node_aggregates = bin_aggregates, node_aggregates
        self._batches = _feature_batches(rows)
        # In the database, nodes are numbered so that those to count come first, and `node < n` selects them.
        self._node_of_number = np.arange(n_trees)
        self._n_counted = n_trees
        self._counts: list[BinCounts] = []
        self._subtraction: _Subtraction | None = None
        self._has_divided_rows = False

    @property
    def histograms_give_node_sums(self) -> bool:
        """Whether the sums of a split's branches, taken from the parent's histogram, are the sums of its children.

        They are not if a node needs further aggregates, or if light fractional rows are routed at random.
        """
        is_random = self._has_divided_rows and self._table.rows.is_large
        return self._bin_aggregates == self._node_aggregates and not is_random

    def node_sums(self) -> Floats:
        """Return the level's (n_nodes, n_sums) node aggregates. Below the roots, only call this if it is needed."""
        by_number = sum_by_node(self._table.rows, len(self._node_of_number), self._node_aggregates)
        return by_number[self._node_of_number.argsort()]

    def map_histograms[Result](self, function: Callable[[Histograms], Result]) -> list[Result]:
        """Call a function on the level's histograms, in chunks. They cover the open nodes, and perhaps others.

        There is one query for each batch of features. While the database runs one, a second thread works on the one
        before.
        """
        rows, subtraction = self._table.rows, self._subtraction
        is_drawn = is_counted = None
        if self._random_features:
            is_drawn = self._random_features.draw(len(self._node_of_number))
            is_counted = is_drawn[self._node_of_number[: self._n_counted]] if self._random_features.are_few else None
        room = 4 * MAX_RESULT_ROWS if rows.is_large and is_counted is None else 0
        batches = [each for each in self._batches if is_counted is None or is_counted[:, each].any()]
        self._counts, is_cancelled = [], Event()

        def process(batch: int, query: HistogramQuery, result: pa.Table) -> list[Result]:
            nonlocal room
            counts = query.parse(result)
            if subtraction:
                parents, parent_of, sibling_of = subtraction
                counts = counts.with_subtracted_siblings(parents[batch], parent_of, sibling_of)
            room -= counts.sums.size
            self._counts = [*self._counts, counts] if room > 0 else []
            chunks = counts.chunks(self._node_of_number, query.features.start)
            if is_drawn is not None:
                chunks = (chunk.select(is_drawn[chunk.node, chunk.feature]) for chunk in chunks)
            return [function(chunk) for chunk in takewhile(lambda _: not is_cancelled.is_set(), chunks)]

        results: list[Result] = []
        with ThreadPoolExecutor(1) as worker:
            try:
                processing = None
                for batch, features in enumerate(batches):
                    query = HistogramQuery(rows, self._n_counted, features, self._bin_aggregates, is_counted)
                    result = query.fetch()
                    if processing:
                        results += _wait_for(processing)
                    if batch == len(batches) - 1:
                        results += process(batch, query, result)
                    else:
                        processing = worker.submit(process, batch, query, result)
            finally:
                is_cancelled.set()  # After Ctrl-C, the worker stops at its next chunk.
        return results

    def apply_splits(self, nodes: Ints, splits: BinSplits, has_missing: Mask, weight: Floats, is_open: Mask) -> None:
        """Move on to the level of these splits' children.

        Args:
            nodes: (n_splits,) the node that each split belongs to.
            has_missing: (n_splits,) whether the node has rows with NULL that the split gives no branch.
            weight: (n_children,) the weight of each child. Those rows are divided in proportion to it.
            is_open: (n_children,) whether the child's histograms will be needed.
        """
        children = splits.branch_index
        parent_number = self._node_of_number.argsort()[nodes]
        counted, subtracted = self._plan_counting(children, parent_number, weight, is_open)
        has_histograms = np.append(counted, subtracted)
        self._node_of_number = np.append(has_histograms, np.setdiff1d(np.arange(len(weight)), has_histograms))
        self._n_counted = len(counted)
        self._has_divided_rows |= bool(has_missing.any())

        number = self._node_of_number.argsort()
        needs_node_sums = not self.histograms_give_node_sums
        if not needs_node_sums:
            number[number >= len(has_histograms)] = -1
        share = children.shares(weight)
        if number.max() >= 0:
            self._table.advance(Routing(parent_number, splits, number, share, has_missing, np.zeros_like(has_missing)))
        if len(counted) and self._table.is_worth_storing(n_queries=len(self._batches) + needs_node_sums):
            self._table.store()

    def close(self) -> None:
        self._table.close()

    def _plan_counting(self, children: RaggedIndex, parent: Ints, weight: Floats, is_open: Mask) -> tuple[Ints, Ints]:
        """Return the children that the database counts, and those whose histograms are found by subtraction.

        Where the parents' counts were kept, each open heaviest child is its parent less its siblings.
        """
        heaviest = children.argmax(weight)
        subtracts = is_open[heaviest] & bool(self._counts)
        subtracted = heaviest[subtracts][parent[subtracts].argsort()]
        is_counted = is_open | (children.repeat(subtracts) & (weight > 0))
        is_counted[subtracted] = False
        counted = np.flatnonzero(is_counted)

        self._subtraction = None
        if len(subtracted):
            sibling_of = np.full(len(self._node_of_number), -1)
            sibling_of[parent[children.group[subtracted]]] = len(counted) + np.arange(len(subtracted))
            self._subtraction = _Subtraction(self._counts, parent[children.group[counted]], sibling_of)
        return counted, subtracted


def _wait_for[Result](future: Future[Result]) -> Result:
    while wait([future], timeout=0.1).not_done:
        pass  # A wait with no timeout would miss a Ctrl-C that reaches another thread.
    return future.result()


def _feature_batches(rows: EncodedRows) -> list[range]:
    """Divide the features among queries, so that a result fits in memory even if every row has a bin of its own."""
    n_features = len(rows.mappers)
    size = FEATURES_PER_BATCH if rows.is_large else max(MAX_RESULT_ROWS // 4 // rows.n_rows, 1)
    return [range(start, min(start + size, n_features)) for start in range(0, n_features, size)]
