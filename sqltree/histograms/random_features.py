"""Drawing the few features that compete at each node of a forest (Breiman 2001) or a boosted tree."""

import math

import numpy as np

from sqltree.arrays import Mask


class RandomFeatures:
    """Below 1, `max_features` is a share of the features, which is rounded up."""

    def __init__(self, n_features: int, max_features: float, seed: int) -> None:
        count = math.ceil(max_features * n_features) if max_features < 1 else int(max_features)
        self._is_drawn, self._random = np.arange(n_features) < count, np.random.default_rng(seed)

    @property
    def are_few(self) -> bool:
        """Whether counting only these beats counting all, which needs no join and allows sibling subtraction."""
        return bool(3 * self._is_drawn.sum() < len(self._is_drawn))

    def draw(self, n_nodes: int) -> Mask:
        """Return (n_nodes, n_features) whether each feature competes at each node."""
        return self._random.permuted(np.tile(self._is_drawn, (n_nodes, 1)), axis=1)
