"""The rules that make a node a leaf before any split of it is tried."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sqltree.arrays import ArrayTable, Floats, Ints, Labels, Mask
from sqltree.induction.splitters.base import Splitter
from sqltree.model.monotone import UNBOUNDED

NOISE_CHI_SQUARE = 15
"""The best of some thousands of splits of pure noise has a chi-square about this far above its degrees of freedom."""
MIN_PATIENCE = 3
"""The patience on a large table, and for a small node."""


@dataclass(frozen=True)
class GrowthLimits:
    """The limits on growth that are not options of the splitter.

    Attributes:
        forced_features: The feature that each of the top levels must split on.
        patience: A branch stops after this many splits in a row that gain no more than noise. It should be large where
            the time allows, because an interaction may show only below many such splits.
        small_weight: A lighter node has only `MIN_PATIENCE`, since an interaction in it would matter little.
        bounds: The values that `monotone` allows the root, where it is a node of a larger tree.
    """

    max_leaves: int | None = None
    forced_features: Sequence[int] = ()
    patience: int | None = None
    small_weight: float = 0.0
    bounds: tuple[float, float] = UNBOUNDED


@dataclass(frozen=True, eq=False)
class Frontier(ArrayTable):
    """What the grower knows of the nodes of the deepest level, beside their `TreeArrays`.

    Attributes:
        tree_index: (n_nodes,) the tree that each belongs to.
        noise_splits: (n_nodes,) the number of splits in a row, down to the node, that gained no more than noise.
            Splits of nodes that are too small to show a signal are not counted.
        least_gain: (n_nodes,) the total gain that a split needs to be among its tree's best `max_leaves`.
        bounds: (n_nodes, 2) the least and greatest `Objective.value` that `monotone` allows below the node.
    """

    tree_index: Ints
    noise_splits: Ints
    least_gain: Floats
    bounds: Floats


def can_show_signal(weight: Floats) -> Mask:
    """Whether a split of these nodes could stand out from noise. A two-way chi-square is at most the weight."""
    return weight >= NOISE_CHI_SQUARE + 1


def stop_reasons(
    splitter: Splitter, limits: GrowthLimits, depth: int, frontier: Frontier, weight: Floats, sums: Floats | None
) -> Labels:
    """Return (n_nodes,) why each node of a level may not be split; empty text if it may.

    `sums` are the (n_nodes, n_sums) node aggregates. Until they are known, the rules that need them stop no node.
    """
    options, least_weight = splitter.options, splitter.search.least_weight
    is_free = depth >= len(limits.forced_features)
    is_limited = is_free or splitter.search.constraints.has_user_limits
    patience = np.where(can_show_signal(weight) & (weight >= limits.small_weight), limits.patience or 0, MIN_PATIENCE)
    rules = {
        "empty": weight == 0,
        "pure": sums is not None and splitter.is_pure(sums),
        "max_depth": options.max_depth is not None and depth >= options.max_depth,
        "min_split": is_limited and weight < least_weight(options.min_split or 0.0),
        "min_leaf": is_limited and weight < least_weight(2 * splitter.search.min_leaf),
        "no signal": is_free and limits.patience is not None and frontier.noise_splits >= patience,
        # As in rpart: a node whose whole loss is below the least useful gain is certain to end as a leaf.
        "max_leaves": is_free and sums is not None and splitter.objective.max_gain(sums) < frontier.least_gain,
    }
    return np.select(np.broadcast_arrays(*rules.values()), list(rules), "").astype(object)
