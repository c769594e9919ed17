"""From grown trees to the one pruned model: what to hold out for it, how far to grow, and the pruning itself."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from sqltree.data.folds import Deal, Scheme
from sqltree.errors import SQLTreeError
from sqltree.induction.buds import Bud, preorder, settle
from sqltree.induction.pessimistic import collapse, prune_pessimistically
from sqltree.induction.records import in_target_units, records_of
from sqltree.induction.recount import recount
from sqltree.induction.search import Search
from sqltree.induction.settings import Settings, check_number
from sqltree.induction.stopping import Bounds
from sqltree.induction.validation import Trial, reduced_error_pruning, validate
from sqltree.model.fitted import Model
from sqltree.stats.totals import Totals

FOLD_ROWS = 20_000
"""Tables up to this size are cross-validated by default."""
FOLDS, MAX_FOLDS = 10, 100
SHARE, REDUCED_ERROR_SHARE = 0.2, 1 / 3
LARGE_TREE_LEAVES = 2048
PATIENCE = 3
MOST_COUNTS = 1_000_000
"""Past this many leaves times classes, a tree is bounded and, if that is not enough, has fewer folds."""
FEW_FOLDS = 3


class Plan(NamedTuple):
    """How to validate.

    Attributes:
        absorbs: Whether the held-out rows are counted into the tree's nodes afterwards.
        latest: The share of rows to hold out by `validate_by`.
    """

    scheme: Scheme
    method: str
    absorbs: bool = False
    latest: float = 0.0


def is_separate_data(validation: object) -> bool:
    return not isinstance(validation, Real | None)


def plan_validation(settings: Settings, validation: object, dated: bool, size: float, classes: int) -> Plan | None:
    """None where nothing needs validating."""
    reduced = settings.prune == "reduced_error"
    prunes = reduced or settings.prune == "cost_complexity"
    if not (prunes or dated or validation is not None or settings.smoothing == "shrinkage"):
        return None
    if is_separate_data(validation):
        if dated:
            raise SQLTreeError("validate_by holds out rows of the training data, so validation cannot be other data.")
        return Plan(Scheme(), "separate data")
    if validation is None:
        use_folds = size <= FOLD_ROWS and not (dated or reduced)
        folds = FOLDS if min(size, LARGE_TREE_LEAVES) * classes <= MOST_COUNTS else FEW_FOLDS
        validation = folds if use_folds else REDUCED_ERROR_SHARE if reduced else SHARE
    if isinstance(validation, Integral):
        check_number("validation, as a number of folds,", validation, 2, MAX_FOLDS, whole=True)
        if dated or reduced:
            option = "validate_by" if dated else "Reduced-error pruning"
            raise SQLTreeError(f"{option} holds out one share of the rows, so validation must be a share such as 0.2.")
        return Plan(Scheme(folds=int(validation), refit=True), f"{validation} folds")
    if not (isinstance(validation, Real) and 0 < float(validation) < 1):
        raise SQLTreeError(f"validation must be a number of folds, a share between 0 and 1, or data, not {validation}.")
    share = float(validation)
    if dated:
        return Plan(Scheme(refit=not reduced), f"the latest {share:.0%} of the rows", reduced, latest=share)
    return Plan(Scheme(share=share, refit=not prunes), f"{share:.0%} of the rows held out", absorbs=prunes)


def bounds_for(settings: Settings, first_splits: Sequence[int], size: float, classes: int) -> Bounds:
    """Grown to purity, a large noisy table gives millions of nodes that validation would only prune again."""
    if settings.max_leaves or settings.prune not in ("cost_complexity", "reduced_error"):
        return Bounds(settings.max_leaves, first_splits)
    if size > FOLD_ROWS:
        return Bounds(LARGE_TREE_LEAVES, first_splits, PATIENCE)
    return Bounds(LARGE_TREE_LEAVES if size * classes > MOST_COUNTS else None, first_splits)


def finish(blank: Model, roots: Sequence[Bud], deal: Deal, plan: Plan | None, search: Search) -> Model:
    """Prune tree 0, and fill the model with it."""
    model = _pruned(blank, roots, deal, plan, search)
    # The path that was validated ends at the forced splits. With no such path, later pruning may go to the root.
    forced_depth = model.forced_depth if model.validation else 0
    return replace(model, records=in_target_units(model.records, search.unit), forced_depth=forced_depth)


def _pruned(blank: Model, roots: Sequence[Bud], deal: Deal, plan: Plan | None, search: Search) -> Model:
    settings, outcome, main = search.settings, deal.training.outcome, roots[0]
    if settings.algorithm.j48 and settings.prune in ("pessimistic", "none"):
        collapse(main, search, blank.forced_depth)
    if settings.prune == "pessimistic":
        prune_pessimistically(main, deal.training, search, blank.forced_depth)
    if plan is None or deal.held is None:
        return replace(blank, records=records_of([main], search, outcome))

    tried = roots[plan.scheme.refit :]
    held = recount(deal.held, tried, search, powers=5)
    forest = replace(blank, records=records_of(tried, search, outcome, with_splits=False))
    trial = Trial(forest, held.sums, outcome, plan.method)
    if plan.absorbs:
        _absorb(main, held, search)
    model = replace(blank, records=records_of([main], search, outcome))
    if not trial.held_weight or not any(root.weight for root in tried):
        note = "Too few rows were held out to validate on, so the tree is not pruned by validation."
        return replace(model, notes=(*model.notes, note))
    if settings.prune == "reduced_error":
        model = replace(model, pruned=reduced_error_pruning(trial))
    return validate(model, trial, settings, same_tree=not (plan.scheme.refit or plan.absorbs))


def _absorb(root: Bud, held: Totals, search: Search) -> None:
    buds = list(preorder(root))
    own = np.array([bud.sums for bud in buds])
    if search.regression:
        spans = np.array([bud.span for bud in buds])
        held.ranges[:] = np.transpose([np.minimum(spans, held.ranges)[:, 0], np.maximum(spans, held.ranges)[:, 1]])
    before = [bud.weight for bud in buds]
    settle(buds, Totals(own + held.sums[:, : own.shape[1]], held.ranges), search)
    for bud, weight in zip(buds, before, strict=True):
        growth = bud.weight / weight if weight else 1.0
        bud.gain *= growth
        bud.runners_up = [rival._replace(gain=rival.gain * growth) for rival in bud.runners_up]
