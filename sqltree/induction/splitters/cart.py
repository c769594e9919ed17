"""CART (Breiman et al. 1984): two-way splits by a threshold, by two subsets of categories, or by `IS NULL`."""

from collections.abc import Iterator

import numpy as np

from sqltree.arrays import Floats, Mask
from sqltree.histograms.sparse import Histograms
from sqltree.induction.objectives.classification import has_rare_class
from sqltree.induction.splitters.base import Splitter
from sqltree.induction.splitters.categories import best_subsets
from sqltree.induction.splitters.search import Candidates
from sqltree.options import Task, TreeOptions

MANY_CATEGORIES = 64
"""A feature with more categories than this competes after the gain that noise would give it is subtracted."""


class CartSplitter(Splitter):
    defaults = {**Splitter.defaults, "prune": "cost_complexity", "mix": False}
    makes_binary_splits = True

    @classmethod
    def default_criterion(cls, options: TreeOptions, task: Task, class_totals: Floats) -> str:
        """With a rare class, Gini prefers splits that isolate single positive rows, and pruning would keep those."""
        if has_rare_class(class_totals) and options.prune == "cost_complexity":
            return "entropy"
        return super().default_criterion(options, task, class_totals)

    def split_categorical(self, histograms: Histograms) -> Iterator[Candidates]:
        is_valid, branch = best_subsets(histograms, self.search)
        histograms, branch = histograms.select(is_valid), branch[histograms.bins.repeat(is_valid)]
        candidates = self.search.evaluate(histograms, branch)
        has_many = self.n_categories[histograms.feature] > MANY_CATEGORIES
        if self.objective.compares_gains and has_many.any():
            candidates = candidates.with_scores(candidates.scores.score - self._gain_by_chance(histograms) * has_many)
        yield candidates

    def tries_null(self, is_categorical: Mask) -> Mask | bool:
        return True

    def _gain_by_chance(self, histograms: Histograms) -> Floats:
        """Return what each histogram would gain if its feature were noise.

        Each category then lies as far from its node as one row does, and the best two subsets keep most of that.
        """
        return np.asarray((histograms.bins.lengths - 2) * self.objective.row_loss(histograms.totals))
