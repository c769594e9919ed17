"""`Objective`: what a tree learns. It owns the SQL sums, the gain of a split, the leaf values and the losses."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from sqltree.arrays import Floats, Ints, Mask, share_of
from sqltree.errors import SQLTreeError
from sqltree.histograms.aggregates import Aggregates
from sqltree.histograms.sparse import Histograms
from sqltree.model.target import Target
from sqltree.model.tree_arrays import TreeArrays
from sqltree.options import Loss, Task
from sqltree.ragged import RaggedIndex
from sqltree.sources.training_rows import TrainingRows


class SplitSums(NamedTuple):
    """What is known of some split candidates when they are scored.

    Attributes:
        gain: (n_splits,) the total gain.
        node_weight: (n_splits,) including the rows that have no branch.
        parent: (n_sums, n_splits) the sums of the rows that have a branch.
        branch_sums: (n_sums, n_branches in all) the sums of each branch.
        branches: Which branches belong to which split.
    """

    gain: Floats
    node_weight: Floats
    parent: Floats
    branch_sums: Floats
    branches: RaggedIndex


class Scores(NamedTuple):
    """For each split candidate: what features compete by, and the test's statistic and log p-value, or NaN."""

    score: Floats
    statistic: Floats
    log_p: Floats


class HeldOutLoss(NamedTuple):
    """Sums over held-out rows: of the loss, of its square, and of the errors that `validation_score` is based on."""

    total: Floats
    squares: Floats
    errors: Floats


class Objective(ABC):
    """A criterion, bound to one target. Subclass `Classification` or `Regression` to add one.

    The split search passes `sums` with the sums on the first axis, (n_sums, ...). The arrays of nodes have a row for
    each node, (n_nodes, n_sums).

    Attributes:
        class_totals: (n_classes,) the weight of each class in the data; empty for regression.
        target_range: The least and greatest value of a numeric target.
    """

    task: ClassVar[Task]
    compares_gains: ClassVar[bool] = True
    """Whether `score` is the gain itself."""
    needs_binary_splits: ClassVar[bool] = False
    least_events: ClassVar[float] = 0.0
    """The `events` that a branch needs in any tree."""

    def __init__(self, target: Target, class_totals: Floats, target_range: tuple[float, float]) -> None:
        self.target = target
        self.class_totals = class_totals
        self.target_range = target_range

    @classmethod
    def for_rows(cls, target: Target, class_totals: Floats, rows: TrainingRows) -> Self:
        return cls(target, class_totals, rows.target_range or (0.0, 0.0))

    # What the database sums

    @property
    @abstractmethod
    def bin_aggregates(self) -> Aggregates:
        """The sums of each bin of a histogram."""

    @property
    def node_aggregates(self) -> Aggregates:
        """The sums of each node's training rows. They start with those of a bin."""
        return self.bin_aggregates

    @property
    def validation_aggregates(self) -> Aggregates:
        """The sums of each node's held-out rows. Their terms start with those of `node_aggregates`."""
        return self.node_aggregates

    # The split search

    @abstractmethod
    def weight(self, sums: Floats) -> Floats:
        """Return the weight of the rows: (n_sums, ...) to (...)."""

    def per_unit_weight(self, sums: Floats) -> Floats:
        """Return the sums of one average row: the class shares or, for regression, 1 and the mean."""
        return share_of(sums, self.weight(sums))

    @abstractmethod
    def value(self, sums: Floats) -> Floats:
        """Return what `monotone` refers to, the positive class's share or the mean: (n_sums, ...) to (...)."""

    def events(self, sums: Floats) -> Floats:
        """Return what `min_events` refers to: (n_sums, ...) to (...)."""
        raise SQLTreeError('min_events needs a positive class, or criterion="poisson".')

    def in_units_of_sums(self, values: Floats) -> Floats:
        """Convert predictions to the units of `value`."""
        return (values - self.bin_aggregates.offset) / self.bin_aggregates.unit

    @abstractmethod
    def branch_gain(self, branch: Floats, parent: Floats) -> Floats:
        """Return what one branch adds to the gain of its split: (n_sums, ...) to (...).

        A gain is written as a sum over the branches of how far each lies from its parent. That way no large impurity
        is subtracted from another, which would lose digits.

        Args:
            branch: The sums of the branch.
            parent: The `per_unit_weight` sums of all the split's branches together.
        """

    def without_rounding_errors(self, sums: Floats, totals: Floats) -> Floats:
        """Clean (n_sums, n) sums that were found by subtraction from their `totals`."""
        return sums

    @abstractmethod
    def category_order(self, histograms: Histograms) -> Floats:
        """Return (n_bins,) a key that sorts each histogram's categories so that the best subset is likely a prefix."""

    def prefixes_suffice(self, totals: Floats) -> Mask:
        """Return, for (n_sums, n_histograms) totals, whether the best subset is sure to be such a prefix."""
        return np.ones(totals.shape[1], dtype=bool)

    def standardize(self, histograms: Histograms, node_sums: Floats) -> Histograms:
        """Rescale the sums of each node's histograms, so that one tolerance suits the gains of all nodes."""
        return histograms

    def standardize_values(self, values: Floats, node_sums: Floats) -> Floats:
        """Rescale (n_nodes, k) values as `standardize` does those of the nodes' bins."""
        return values

    def gain_scale(self, node_sums: Floats) -> Floats:
        """Return (n_nodes,) the factor that undoes `standardize` on the gains of each node."""
        return np.ones(len(node_sums))

    def score(self, splits: SplitSums) -> Scores:
        """Score the split candidates. At each node, the one with the highest score wins."""
        nan = np.full(len(splits.gain), np.nan)
        return Scores(splits.gain, nan, nan)

    def may_win(self, gain: Floats, nodes: RaggedIndex, n_categories: Ints, feature: Ints, size: float) -> Mask:
        """Mark the candidates that may be chosen at all.

        Args:
            gain: (n_candidates,) for each unit of weight.
            nodes: Which candidates belong to which node.
            n_categories: (n_features,) the number of categories of each feature; 0 if it is ordered.
            feature: (n_candidates,) the feature of each candidate.
            size: The weight of the training rows.
        """
        return np.ones(len(gain), dtype=bool)

    @abstractmethod
    def row_loss(self, sums: Floats) -> Floats:
        """Return the training loss of one average row, in the units of standardized gains: (n_sums, ...) to (...)."""

    def noise_gain(self, sums: Floats) -> Floats:
        """Return what one given two-way split of noise gains on average, in the same units: (n_sums, ...) to (...)."""
        return self.row_loss(sums)

    def noise_share(self, gain: Floats, weight: Floats, n_categories: Ints) -> Floats:
        """Return (n_splits,) the factor on `noise_gain`, where a split shows that its node is not all noise."""
        return np.ones(len(gain))

    @abstractmethod
    def chi_square(self, splits: SplitSums) -> tuple[Floats, Ints]:
        """Return each split's chi-square statistic and its degrees of freedom, to tell its gain from noise."""

    # Nodes

    @abstractmethod
    def is_pure(self, node_sums: Floats) -> Mask:
        """Return (n_nodes,) whether all of a node's rows have the same target."""

    def max_gain(self, node_sums: Floats) -> Floats:
        """Return (n_nodes,) a total gain that no split of a node can exceed."""
        return np.full(len(node_sums), np.inf)

    @abstractmethod
    def summarize(self, tree: TreeArrays) -> TreeArrays:
        """Turn the database's sums in a grown tree into the statistics of a finished one."""

    @abstractmethod
    def with_weights_times(self, tree: TreeArrays, factor: float) -> TreeArrays:
        """Return a finished tree as it would be if every row's weight were multiplied by a factor."""

    @abstractmethod
    def leaf_values(self, statistics: Floats, laplace: bool) -> Floats:
        """Return (n_nodes, n_outputs) what each node predicts as a leaf, before shrinkage."""

    # Losses

    def in_target_units(self, losses: Floats) -> Floats:
        """Convert gains or losses from the units of the sums, which keep them finite for any target."""
        return losses

    def statistics_in_target_units(self, statistics: Floats) -> Floats:
        """Apply `in_target_units` to those of a finished tree's statistics that are losses."""
        return statistics

    @abstractmethod
    def training_loss(self, statistics: Floats, loss: Loss) -> Floats:
        """Return (n_nodes,) the total loss of each node's training rows, if it were a leaf. Pruning minimizes this."""

    @abstractmethod
    def validation_loss(self, value: Floats, held_out: Floats, loss: Loss) -> HeldOutLoss:
        """Return the loss of each node's held-out rows, from its (n_nodes, n_outputs) value and their sums."""

    @abstractmethod
    def validation_score(self, errors: Floats, held_out: Floats) -> Floats:
        """Turn total errors into accuracy or R2. `held_out` has the (n_sums,) additive sums of all held-out rows."""

    @abstractmethod
    def held_out_noise_gain(self, mean_loss: float) -> float:
        """Return what one given split of noise gains for each degree of freedom, from the least mean held-out loss."""

    def reported_unit(self, loss: Loss) -> float:
        """Return the factor from the validation loss to the unit in which reports give it."""
        return 1.0

    @abstractmethod
    def loss_name(self, loss: Loss) -> str:
        """Return what reports call the validation loss."""


def round_near_whole(weights: Floats) -> Floats:
    """Round the sums of fractional rows that miss a whole number only in their last digits."""
    whole = weights.round()
    return np.where(np.abs(weights - whole) < 1e-11 * whole, whole, weights)
