"""ID3 (Quinlan 1986): a branch for each category, and two-way splits of numbers."""

from collections.abc import Iterator

from sqltree.arrays import Mask
from sqltree.histograms.sparse import Histograms
from sqltree.induction.splitters.base import Splitter
from sqltree.induction.splitters.categories import branch_per_category
from sqltree.induction.splitters.search import Candidates


class Id3Splitter(Splitter):
    criteria = {"classification": "entropy", "regression": "squared_error"}

    def split_categorical(self, histograms: Histograms) -> Iterator[Candidates]:
        yield branch_per_category(histograms, self.search)

    def tries_null(self, is_categorical: Mask) -> Mask | bool:
        """Where NULL is a value, the split of a categorical feature already gives it a branch."""
        return ~is_categorical & self.search.missing_is_value
