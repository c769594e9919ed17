"""From a level's histograms to the best split of every feature at every node, scored."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from sqltree.arrays import TINY, Floats, Ints
from sqltree.induction.c45 import penalised_cuts
from sqltree.induction.chaid import merged_categories
from sqltree.induction.cuts import best_cuts, null_splits
from sqltree.induction.multiway import branch_per_category
from sqltree.induction.search import ROUNDING, Proposal, Search
from sqltree.induction.subsets import best_subsets
from sqltree.stats.histograms import Histogram

MANY_CATEGORIES = MANY_CLASSES = 64

FIGURES = np.dtype(
    [(name, np.int64) for name in ("node", "feature", "proposal", "run")]
    + [(name, np.float64) for name in ("weight", "gain", "merit", "statistic", "log_p")]
)
"""A row for each candidate. Gains are totals, not for each unit of weight; features compete by `merit`."""


class Candidate(NamedTuple):
    """One split: the codes seen at the node, the branch of each, and the sums of each branch and of what has none."""

    feature: int
    codes: tuple[int, ...]
    branches: tuple[int, ...]
    sums: Floats
    unplaced: Floats | None
    gain: float
    statistic: float
    log_p: float


class Rows:
    """Rows of sums. With many classes they are nearly all zeros, and a whole level's would not fit in memory."""

    def __init__(self, rows: Floats) -> None:
        self._rows = rows
        if rows.shape[1] > MANY_CLASSES:
            from scipy.sparse import csr_array

            self._rows = csr_array(rows)

    def between(self, start: int, stop: int) -> Floats:
        """A copy, since a view would keep all the rows alive."""
        rows = self._rows[start:stop]
        return rows.copy() if isinstance(rows, np.ndarray) else rows.toarray()


class Scored(NamedTuple):
    """A proposal's `figures`, and what it takes to read out a run: its cells and branches lie within their bounds."""

    figures: np.typing.NDArray[np.void]
    cell_bounds: Ints
    code: Ints
    branch: Ints
    first_cell_sums: Rows
    branch_bounds: Ints
    branch_sums: Rows


class Candidates:
    """All of a level's candidates, with their `figures` in the order of nodes and then of features."""

    def __init__(self, chunks: Iterable[Iterable[Scored]]) -> None:
        self._scored = list(chain(*chunks))
        for number, scored in enumerate(self._scored):
            scored.figures["proposal"] = number
        together = np.concatenate([np.empty(0, FIGURES), *(scored.figures for scored in self._scored)])
        self.figures = together.take(np.lexsort((together["feature"], together["node"])))

    def __getitem__(self, index: int) -> Candidate:
        _, feature, proposal, run, _, gain, _, statistic, log_p = self.figures.item(index)
        found = self._scored[proposal]
        cells = slice(found.cell_bounds.item(run), found.cell_bounds.item(run + 1))
        codes, branches = tuple(found.code[cells].tolist()), tuple(found.branch[cells].tolist())
        sums = found.branch_sums.between(found.branch_bounds.item(run), found.branch_bounds.item(run + 1))
        unplaced = found.first_cell_sums.between(run, run + 1)[0] if branches[0] < 0 else None
        return Candidate(feature, codes, branches, sums, unplaced, gain, statistic, log_p)


@np.errstate(over="ignore", invalid="ignore")  # An empty side gives nonsense, and is never allowed.
def find_candidates(histogram: Histogram, search: Search, by_category: bool = False) -> list[Scored]:
    """With `by_category`, each category gets a branch whatever the algorithm."""
    proposals = _propose(histogram.runs(histogram.lengths > 1), search, by_category)
    return [_score(proposal, search) for proposal in proposals if len(proposal.cells)]


def _propose(histogram: Histogram, search: Search, by_category: bool) -> Iterator[Proposal]:
    algorithm, nominal = search.settings.algorithm, search.nominal[histogram.feature]
    binary = algorithm.branching == "binary"
    categories, ordered = histogram.runs(nominal), histogram.runs(~nominal)
    if len(categories) and (by_category or algorithm.branching == "multiway"):
        yield branch_per_category(categories, search)
    elif len(categories):
        yield from [best_subsets(categories, search)] if binary else merged_categories(categories, search)
    if len(ordered) and algorithm.branching == "merged":
        yield from merged_categories(ordered, search)
    elif len(ordered):
        yield (penalised_cuts if algorithm.j48 else best_cuts)(ordered, search)
    if binary or (search.missing_branches and algorithm.branching == "multiway"):
        gappy = histogram if binary else ordered
        if (gappy.code[gappy.starts] == 0).any():
            yield null_splits(gappy, search)


def _score(proposal: Proposal, search: Search) -> Scored:
    cells, criterion = proposal.cells, search.criterion
    count = np.maximum.reduceat(proposal.branch, cells.starts) + 1
    bounds = np.append(0, np.cumsum(count))
    starts, end = bounds[:-1], bounds[-1]
    column = np.where(proposal.branch < 0, end, cells.spread(starts) + proposal.branch)
    flat = np.arange(len(cells.sums))[:, None] * (end + 1) + column
    sums = np.asarray(np.bincount(flat.ravel(), cells.sums.ravel(), len(flat) * (end + 1)), dtype=np.float64)
    sums = sums.reshape(len(flat), -1)[:, :end]
    parent, weight = np.add.reduceat(sums, starts, axis=1), search.weight(cells.totals)
    gain = np.add.reduceat(search.separation(sums, np.repeat(search.profile(parent), count, axis=1)), starts)
    gain = np.where(gain > ROUNDING * weight, gain, 0) - proposal.penalty

    figures = np.empty(len(cells), FIGURES)
    figures["node"], figures["feature"], figures["run"] = cells.node, cells.feature, np.arange(len(cells))
    figures["weight"], figures["gain"], figures["statistic"], figures["log_p"] = weight, gain, np.nan, np.nan
    if criterion.test:
        figures["statistic"], log_p = criterion.test(gain, search.steered(parent), count)
        figures["log_p"] = np.minimum(log_p + proposal.log_multiplier, 0)
        figures["merit"] = -(log_p if proposal.log_p is None else proposal.log_p)
    elif criterion.ratio:
        information = _split_information(search.weight(sums), search.weight(parent), weight, bounds)
        figures["merit"] = np.where(information > 1e-6, gain / np.maximum(information, TINY), 0)
    elif search.settings.algorithm.branching == "binary":
        figures["merit"] = gain - _gain_by_chance(cells, search)
    else:
        figures["merit"] = gain
    cell_bounds, firsts = np.append(cells.starts, len(cells.code)), cells.sums[:, cells.starts]
    return Scored(figures, cell_bounds, cells.code, proposal.branch, Rows(firsts.T), bounds, Rows(sums.T))


def _split_information(branches: Floats, placed: Floats, weight: Floats, bounds: Ints) -> Floats:
    """The node's weight times the entropy of the branch sizes, with the rows that have no branch as one more."""

    def x_log_x(x: Floats) -> Floats:
        return np.where(x < 1e-6, 0, x * np.log2(np.maximum(x, TINY)))

    return x_log_x(weight) - np.add.reduceat(x_log_x(branches), bounds[:-1]) - x_log_x(weight - placed)


def _gain_by_chance(cells: Histogram, search: Search) -> Floats | float:
    """What a column of very many categories would gain at a node even if it were noise; 0 for other columns.

    Under noise, each category lies as far from its node as one row does, and the best two subsets keep most of that.
    """
    many = search.nominal[cells.feature] & (search.sizes[cells.feature] > MANY_CATEGORIES) & (cells.lengths > 2)
    if not many.any():
        return 0.0
    impurity = search.criterion.impurity
    one_row = impurity.total(search.profile(cells.totals)) if impurity else 1.0  # A numeric target has a variance of 1.
    return np.where(many, (cells.lengths - 2) * one_row, 0)
