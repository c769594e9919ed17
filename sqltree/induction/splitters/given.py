"""The split that the analyst gives. It runs through the usual search, which counts and scores it."""

from collections.abc import Iterator

import numpy as np

from sqltree.arrays import Floats, Ints, Mask
from sqltree.histograms.sparse import Histograms
from sqltree.induction.splitters.base import Splitter
from sqltree.induction.splitters.search import Candidates
from sqltree.induction.splitters.thresholds import null_splits


class GivenSplitter(Splitter):
    """Splits one feature at the root. Branches with no rows are left out, and the others ordered by their first codes.

    Args:
        branch_of_code: (n_bins,) the branch of each code. NULL's is -1, unless the split is on `IS NULL`.
    """

    def __init__(self, like: Splitter, branch_of_code: Ints) -> None:
        super().__init__(like.options, like.objective, like.mappers)
        self._branch_of_code, self._tests_null = branch_of_code, branch_of_code[0] >= 0

    def is_pure(self, node_sums: Floats) -> Mask:
        return np.zeros(len(node_sums), dtype=bool)

    def split_categorical(self, histograms: Histograms) -> Iterator[Candidates]:
        """Where NULL is a value, it tries each branch."""
        if self._tests_null:
            yield null_splits(histograms, self.search)
            return
        is_known = histograms.code > 0
        _, first, known_branch = np.unique(self._branch_of_code[histograms.code[is_known]], True, True)
        branch = np.full(len(is_known), -1)
        branch[is_known] = first.argsort().argsort()[known_branch]
        for missing_branch in range(len(first)) if self.search.missing_is_value else [-1]:
            yield self.search.evaluate(histograms, np.where(is_known, branch, missing_branch))

    split_ordered = split_categorical
