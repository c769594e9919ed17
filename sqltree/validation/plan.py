"""What a fit holds out, and how far it grows before it prunes. The defaults taper as the table grows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real

from sqltree.binning.features import TAPER_END_ROWS, taper
from sqltree.errors import SQLTreeError
from sqltree.induction.stopping import MIN_PATIENCE, GrowthLimits
from sqltree.option_fields import Range, check_number
from sqltree.options import TreeOptions

VALIDATION_ROWS = 5000
"""By default, only as many folds are grown as it takes to hold out this many rows."""
MAX_FOLDS = 100
MAX_GROWN_LEAVES = 2048
"""A tree that validation will prune keeps this many leaves as it grows. A noisy table would give millions."""


@dataclass(frozen=True)
class ValidationPlan:
    """The trees that a validated fit grows.

    Attributes:
        method: The plan in words.
        n_folds: The number of trees from which some rows are held out.
        share: The share of the rows that each of them holds out at random; None if the column `held_out` marks them.
        refits: Whether tree 0 is a further tree, grown on all the rows.
        adds_held_out_counts: Whether the held-out rows are added to the nodes' statistics afterwards.
        latest_share: The share of the rows to mark as held out by `validate_by`.
    """

    method: str
    n_folds: int = 1
    share: Fraction | None = None
    refits: bool = False
    adds_held_out_counts: bool = False
    latest_share: float = 0.0

    @property
    def n_trees(self) -> int:
        return self.n_folds + self.refits


def separate_validation_data(options: TreeOptions) -> object:
    """Return the option `validation` if it is data, and otherwise None."""
    return None if isinstance(options.validation, Real) else options.validation


def plan_validation(options: TreeOptions, size: float, n_classes: int) -> ValidationPlan | None:
    """Return the plan for a table of this size, or None if nothing needs validating."""
    validation, is_dated = options.validation, options.validate_by is not None
    if options.groups is not None and (is_dated or separate_validation_data(options) is not None):
        raise SQLTreeError("groups is for rows that are held out at random, not by validate_by or as separate data.")
    if validation is None and not (options.is_pruned_by_validation or is_dated or options.smoothing == "shrinkage"):
        return None
    if separate_validation_data(options) is not None:
        if is_dated:
            raise SQLTreeError("validate_by holds out rows of the training data, so validation cannot be other data.")
        return ValidationPlan("separate data")

    needs_one_share = "validate_by" if is_dated else "Reduced-error pruning" if options.prune == "reduced_error" else ""
    if isinstance(validation, Integral):
        check_number("validation, as a number of folds,", validation, Range(2, MAX_FOLDS), whole=True)
        if needs_one_share:
            raise SQLTreeError(
                f"{needs_one_share} holds out one share of the rows, so validation must be a share such as 0.2."
            )
        return _cross_validation(int(validation), int(validation))
    if validation is None and not needs_one_share and (plan := _default_folds(size, n_classes)):
        return plan
    if validation is None:
        validation = 1 / 3 if options.prune == "reduced_error" else 0.2
    if not (isinstance(validation, Real) and 0 < float(validation) < 1):
        raise SQLTreeError(f"validation must be a number of folds, a share between 0 and 1, or data, not {validation}.")
    return _holdout(options, float(validation))


def growth_limits(options: TreeOptions, forced_features: Sequence[int], size: float) -> GrowthLimits:
    """Bound the growth of a tree that validation will prune, unless the user has set `max_leaves`."""
    if options.max_leaves or not options.is_pruned_by_validation:
        return GrowthLimits(options.max_leaves, forced_features)
    # On a table of 25,000 rows, the patience is 12 for nodes of 200 rows or more. At 5,000 rows it is 300 for all.
    return GrowthLimits(MAX_GROWN_LEAVES, forced_features, int(MIN_PATIENCE * taper(size)), 800 / taper(size))


def _default_folds(size: float, n_classes: int) -> ValidationPlan | None:
    """Return 10 folds, then 5, then as many of 5 as hold out enough rows. None means a holdout instead."""
    if size > TAPER_END_ROWS:
        return None
    n_grown = min(math.ceil(VALIDATION_ROWS / (size / 5)), 5)
    if min(size, MAX_GROWN_LEAVES) * n_classes > 1_000_000:  # Each node of each tree holds a count for every class.
        return _cross_validation(min(n_grown, 3), 5)
    return _cross_validation(10, 10) if size < 1000 else _cross_validation(n_grown, 5)


def _cross_validation(n_grown: int, n_folds: int) -> ValidationPlan:
    method = f"{n_folds} folds" if n_grown == n_folds else f"{n_grown} of {n_folds} folds"
    return ValidationPlan(method, n_grown, Fraction(1, n_folds), refits=True)


def _holdout(options: TreeOptions, share: float) -> ValidationPlan:
    if options.validate_by is not None:
        is_reduced_error = options.prune == "reduced_error"
        method = f"the latest {share:.0%} of the rows"
        return ValidationPlan(
            method, refits=not is_reduced_error, adds_held_out_counts=is_reduced_error, latest_share=share
        )
    prunes = options.is_pruned_by_validation
    rounded = Fraction(min(max(round(share * 10_000), 1), 9_999), 10_000)
    return ValidationPlan(f"{share:.0%} of the rows held out", 1, rounded, not prunes, adds_held_out_counts=prunes)
