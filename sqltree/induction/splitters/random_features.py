"""The splitter of a random forest (Breiman 2001): CART, choosing among a few random features at each node."""

from dataclasses import replace

import numpy as np

from sqltree.arrays import Ints, Labels
from sqltree.induction.splitters.base import Splitter
from sqltree.induction.splitters.cart import CartSplitter
from sqltree.induction.splitters.search import CandidateScores
from sqltree.ragged import RaggedIndex


class RandomFeatureSplitter(CartSplitter):
    """As in scikit-learn, only the features that can split a node count toward its `max_features`."""

    def __init__(self, like: Splitter, max_features: int) -> None:
        super().__init__(like.options, like.objective, like.mappers, like.search.constraints)
        self._max_features, self._random = max_features, np.random.default_rng(like.options.seed)

    def choose(self, scores: CandidateScores, nodes: RaggedIndex) -> tuple[Ints, Labels]:
        pairs = RaggedIndex.of_equal_keys(scores.node * len(self.mappers) + scores.feature)  # IS NULL is a second one.
        node = nodes.group[pairs.starts]
        rank = np.empty(len(node), np.int64)
        rank[np.lexsort((self._random.random(len(node)), node))] = RaggedIndex.of_equal_keys(node).position
        is_drawn = pairs.repeat(rank < self._max_features)
        return super().choose(replace(scores, score=np.where(is_drawn, scores.score, -np.inf)), nodes)
