"""CART (Breiman et al. 1984): two-way splits by a threshold, by two subsets of categories, or by `IS NULL`.

A tree that is pruned by validation departs from CART in one way: a feature gains nothing from merely offering many
splits. Other trees are CART's own, unless a feature has very many categories.
"""

from collections.abc import Iterator

import numpy as np

from sqltree.arrays import Floats, Mask
from sqltree.histograms.sparse import Histograms
from sqltree.induction.splitters.base import Splitter
from sqltree.induction.splitters.categories import best_subsets, pool_rare_categories
from sqltree.induction.splitters.search import Candidates
from sqltree.induction.splitters.thresholds import best_thresholds
from sqltree.options import Task, TreeOptions

MIN_CATEGORY_ROWS = 3
"""Fewer rows than this cannot show where their category belongs."""
MANY_CATEGORIES = 64
"""With more categories than this, a feature would fit noise at the very root, so every tree corrects its gain."""


class CartSplitter(Splitter):
    defaults = {**Splitter.defaults, "prune": "cost_complexity", "mix": False}
    missing_when_large = "branch"  # With many rows, that scores better than dividing them, and is faster.
    makes_binary_splits = True

    @classmethod
    def default_criterion(cls, options: TreeOptions, task: Task) -> str:
        """With a rare class, Gini prefers splits that isolate single positive rows, and pruning would keep those."""
        if task == "classification" and options.prune == "cost_complexity":
            return "entropy"
        return super().default_criterion(options, task)

    def split_categorical(self, histograms: Histograms) -> Iterator[Candidates]:
        """Each further category of noise gains about as much as one more split does. A margin of 30% covers luck.

        Where most categories are pooled, the others are the few of many that happened to repeat, which counts too.
        """
        if not self.options.is_pruned_by_validation:
            yield self._exact_subsets(histograms)
            return
        searched, n_categories = pool_rare_categories(histograms, self.objective, MIN_CATEGORY_ROWS)
        is_valid, branch = best_subsets(searched, self.search)
        is_valid &= n_categories > 1
        histograms, branch = histograms.select(is_valid), branch[histograms.bins.repeat(is_valid)]
        candidates, n_categories = self.search.evaluate(histograms, branch), n_categories[is_valid]
        scores = candidates.scores
        noise_gain = self._noise_gain(histograms) * self.objective.noise_share(
            scores.gain, scores.node_weight, n_categories
        )
        n_present = histograms.bins.lengths - histograms.has_missing
        by_chance = 1.3 * (n_categories - 2) + 2 * np.log(np.maximum(n_present / n_categories, 1))
        yield candidates.with_score_less(noise_gain * by_chance)

    def split_ordered(self, histograms: Histograms) -> Iterator[Candidates]:
        """The best of n thresholds on noise gains about 1 + 0.8 ln(n) times as much as one does, up to n = 1,000."""
        n_thresholds = np.maximum(histograms.bins.lengths - histograms.has_missing - 1, 1)
        yield best_thresholds(histograms, self.search, self._noise_gain(histograms) * 0.8 * np.log(n_thresholds))

    def tries_null(self, is_categorical: Mask) -> Mask | bool:
        return True

    def _exact_subsets(self, histograms: Histograms) -> Candidates:
        is_valid, branch = best_subsets(histograms, self.search)
        histograms, branch = histograms.select(is_valid), branch[histograms.bins.repeat(is_valid)]
        is_corrected = (self.n_categories[histograms.feature] > MANY_CATEGORIES) & self.objective.compares_gains
        by_chance = (histograms.bins.lengths - 2) * self.objective.row_loss(histograms.totals)
        return self.search.evaluate(histograms, branch).with_score_less(by_chance * is_corrected)

    def _noise_gain(self, histograms: Histograms) -> Floats:
        """Return (n_histograms,) what one given split of noise would gain; 0 if scores are not to be corrected."""
        if not (self.options.is_pruned_by_validation and self.objective.compares_gains):
            return np.zeros(len(histograms))
        return self.design_effect * self.objective.noise_gain(histograms.totals)
