"""`Splitter`: an algorithm's rules for turning histograms into splits, and its defaults."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from sqltree.arrays import Floats, Ints, Labels, Mask
from sqltree.binning.mapper import BinMapper
from sqltree.binning.splits import BinSplits, are_categorical
from sqltree.histograms.sparse import Histograms
from sqltree.induction.constraints import Constraints
from sqltree.induction.objectives.base import Objective
from sqltree.induction.splitters.categories import branch_per_category
from sqltree.induction.splitters.search import ROUNDING, Candidates, CandidateScores, SplitSearch
from sqltree.induction.splitters.thresholds import best_thresholds, null_splits
from sqltree.model.tree_arrays import TreeArrays
from sqltree.options import Missing, Task, TreeOptions
from sqltree.ragged import RaggedIndex


class Splitter(ABC):
    """An algorithm. A subclass says how to split a categorical feature, and overrides any other rule that differs.

    The `split_` methods get histograms with at least two bins. They yield `Candidates`, made by `self.search.evaluate`,
    for those that can be split.

    Attributes:
        options: The options of the fit, with `defaults` filled in.
        n_categories: (n_features,) the number of categories of each feature; 0 if it is ordered.
        design_effect: The factor by which weights, copies and groups raise what noise gains.
    """

    criteria: ClassVar[Mapping[Task, str]] = {"classification": "gini", "regression": "squared_error"}
    """The default criterion of each task that the algorithm does."""
    defaults: ClassVar[Mapping[str, Any]] = {"prune": "none", "missing": "fractional", "min_split": 2, "min_leaf": 1}
    """The values of the options that the user leaves at None."""
    missing_when_large: ClassVar[Missing | None] = None
    """The default of `missing` on a large table, if it differs. It does not apply to a tree that mixes."""
    makes_binary_splits: ClassVar[bool] = False
    required_objective: ClassVar[type] = Objective
    equal_weight_bins: ClassVar[int | None] = None
    """As in `BinningRule`."""
    thresholds_at_values: ClassVar[bool] = False
    """As in `BinMapper`."""
    weight_tolerance: ClassVar[float] = 0.0
    """As in `SplitSearch`."""

    def __init__(
        self,
        options: TreeOptions,
        objective: Objective,
        mappers: Sequence[BinMapper],
        constraints: Constraints | None = None,
    ) -> None:
        self.options = options
        self.objective = objective
        self.mappers = mappers
        self.design_effect = 1.0
        is_categorical, missing_is_value = are_categorical(mappers), options.missing == "branch"
        self.n_categories = np.array([mapper.n_bins - 1 for mapper in mappers], dtype=np.int64) * is_categorical
        self.search = SplitSearch(
            objective,
            is_categorical,
            options.min_leaf or 0,
            missing_is_value,
            constraints or Constraints(),
            self.weight_tolerance,
        )

    @classmethod
    def default_criterion(cls, options: TreeOptions, task: Task) -> str:
        return cls.criteria[task]

    # From histograms to candidates

    @np.errstate(over="ignore", invalid="ignore")  # An empty side gives a meaningless gain, but is never allowed.
    def find_candidates(self, histograms: Histograms, by_category: bool = False) -> list[Candidates]:
        """Find the best splits of each histogram. `by_category` gives each category a branch under any algorithm."""
        is_splittable, is_categorical = histograms.bins.lengths > 1, self.search.is_categorical[histograms.feature]
        candidates: list[Candidates] = []
        if len(categorical := histograms.select(is_splittable & is_categorical)):
            own = (
                [branch_per_category(categorical, self.search)] if by_category else self.split_categorical(categorical)
            )
            candidates += own
        if len(ordered := histograms.select(is_splittable & ~is_categorical)):
            candidates += self.split_ordered(ordered)
        if len(
            with_nulls := histograms.select(is_splittable & histograms.has_missing & self.tries_null(is_categorical))
        ):
            candidates.append(null_splits(with_nulls, self.search))
        return [self.search.only_allowed(each) for each in candidates]

    @abstractmethod
    def split_categorical(self, histograms: Histograms) -> Iterator[Candidates]: ...

    def split_ordered(self, histograms: Histograms) -> Iterator[Candidates]:
        yield best_thresholds(histograms, self.search)

    def tries_null(self, is_categorical: Mask) -> Mask | bool:
        """Return, for histograms of these kinds, whether `IS NULL` is tried as a split of its own."""
        return False

    def for_forced_splits(self) -> Splitter:
        """Return a splitter for `first_splits`, which only the user's own limits can refuse."""
        constraints = self.search.constraints
        if constraints.has_user_limits:
            return type(self)(
                self.options, self.objective, self.mappers, replace(constraints, limits_every_branch=True)
            )
        return type(self)(replace(self.options, min_leaf=0), self.objective, self.mappers, constraints)

    def with_bounds(self, bounds: Floats) -> Splitter:
        """Return a splitter for one level, with the `Constraints.bounds` of its nodes."""
        bounded = copy(self)
        bounded.search = replace(self.search, constraints=replace(self.search.constraints, bounds=bounds))
        return bounded

    # From candidates to splits

    def choose(self, scores: CandidateScores, nodes: RaggedIndex) -> tuple[Ints, Labels]:
        """Return the index of each node's best candidate, and the stop reason of a node where it is not good enough.

        A node's candidates are in the order of the features, and the first wins a tie. A score of -inf cannot win.
        """
        best = nodes.argmax(scores.score, ROUNDING * scores.node_weight[nodes.starts])
        return best, np.where(scores.score[best] > -np.inf, "", "no gain").astype(object)

    def complete(self, splits: BinSplits, branch_sums: Floats) -> tuple[BinSplits, Floats]:
        """Change the chosen splits and their (n_sums, n_branches in all) sums, before they are applied."""
        return splits, branch_sums

    # Nodes

    def is_pure(self, node_sums: Floats) -> Mask:
        return self.objective.is_pure(node_sums)

    def after_growth(self, tree: TreeArrays, forced_depth: int) -> TreeArrays:
        """Change the grown tree before it is pruned. Its top `forced_depth` levels must stay."""
        return tree
