"""Gradient boosting by Newton's method. Each round grows a tree for each sum, on gradients computed in SQL."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from sqltree.binning.features import TAPER_END_ROWS
from sqltree.binning.splits import BinSplits
from sqltree.ensembles.losses import BoostingLoss, loss_for
from sqltree.ensembles.members import as_member, each_tree, find_leaks, start_ensemble
from sqltree.ensembles.row_scores import MeanLoss, RowScores
from sqltree.errors import SQLTreeError
from sqltree.histograms.random_features import RandomFeatures
from sqltree.histograms.source import HistogramSource
from sqltree.induction.constraints import Constraints
from sqltree.induction.default_branches import default_to_heaviest
from sqltree.induction.grower import Grower
from sqltree.induction.objectives.newton import Newton
from sqltree.induction.splitters.cart import CartSplitter
from sqltree.induction.stopping import GrowthLimits
from sqltree.model.columns import Kind
from sqltree.model.ensemble import EnsembleModel, EnsembleScore, member_target, statistics_of_values
from sqltree.model.monotone import node_order, within_bounds
from sqltree.model.target import Target
from sqltree.model.tree_arrays import TreeArrays
from sqltree.notes import notes_on_columns, notes_on_folds, notes_on_leaks
from sqltree.options import BoostingArguments
from sqltree.training import Training, progress_bar
from sqltree.validation.folds import Folds, assign_folds, encode_for
from sqltree.validation.plan import ValidationPlan

MAX_SCORED_ROWS = 4_000_000
"""Every round updates the score of each row. So unless `subsample` is set, a larger table is sampled down to this."""
SAMPLE_ROWS = 240_000
"""By default, a round learns from this many gradients. A large table with many classes gets more.

A row has a gradient for each class, but most of them are soon near zero, and are then rarely drawn.
"""


class Schedule(NamedTuple):
    """The options whose defaults depend on the size of the table."""

    n_trees: int
    learning_rate: float
    max_depth: int
    max_leaves: int


SMALL_TABLE, LARGE_TABLE = Schedule(100, 0.1, 6, 31), Schedule(50, 0.25, 8, 64)
"""Many rows support larger trees and longer steps, which reach a lower loss in fewer queries."""


class Round(NamedTuple):
    """The trees that one round adds to the delivered model, and the held-out loss after it."""

    trees: list[TreeArrays]
    splits: BinSplits
    loss: MeanLoss | None


def learn_boosted(arguments: BoostingArguments) -> EnsembleModel:
    with start_ensemble(arguments, validation=None) as training:
        description, options, _, settings, notes, release_source = training
        rows, target = description.rows, training.splitter.objective.target
        if not rows.engine.scratch:
            raise SQLTreeError("Boosting keeps each row's score in a temporary table, and may not create one here.")
        if len(target.classes) == 1:
            raise SQLTreeError(f"Boosting needs two classes or more, but the target {target.name} has one.")
        plan, loss = _plan(arguments.validation, rows.size), loss_for(description, options.criterion)
        encoded = encode_for(description, plan, options.seed)
        release_source()
        folds = assign_folds(encoded, description, plan, options)
        notes += notes_on_leaks(description, find_leaks(training.splitter, folds))
        rounds: list[Round] = []
        schedule = _schedule(arguments, description.is_large)
        with progress_bar(schedule.n_trees, options.progress, " rounds") as bar:
            for latest in islice(_boost(training, arguments, schedule, folds, loss), schedule.n_trees):
                rounds.append(latest)
                bar.update()
                if _rounds_since_best(rounds) >= arguments.patience:
                    break

    rounds, members = _kept_rounds(rounds), []
    for trees, splits, _ in rounds:
        for output, tree in enumerate(trees):
            tree = replace(tree, value=tree.value * loss.unit)
            tree = replace(tree, statistics=statistics_of_values(tree))
            own_target = member_target(target, output, loss.link)
            members.append(
                as_member(tree, splits, description.mappers, own_target, description.columns, "boosted", "newton")
            )
    last_loss = rounds[-1].loss
    model = EnsembleModel(
        target,
        description.columns,
        criterion=options.criterion or "newton",
        settings=settings,
        trees=tuple(members),
        outputs=tuple(range(len(loss.base))) * len(rounds),
        base=tuple((loss.offset + loss.unit * loss.base).tolist()),
        scale=1.0,
        link=loss.link,
        method="gradient boosting",
    )
    notes += notes_on_columns(model, rows.n_rows)
    if plan and last_loss is not None:
        notes += notes_on_folds(description, plan, folds.n_copies)
        reported = loss.reported(last_loss.mean)
        model = replace(model, validation=EnsembleScore(plan.method, loss.name, reported))
    return replace(model, notes=tuple(notes))


def _schedule(arguments: BoostingArguments, is_large: bool) -> Schedule:
    defaults = LARGE_TABLE if is_large else SMALL_TABLE
    return Schedule(*(getattr(arguments, name) or default for name, default in defaults._asdict().items()))


def _plan(share: float, size: float) -> ValidationPlan | None:
    """On a small table, a second model learns from all the rows beside the validated one, and is the one delivered."""
    fraction = Fraction(share).limit_denominator(1000)
    return (
        ValidationPlan(f"{share:.0%} of the rows held out", 1, fraction, size <= TAPER_END_ROWS) if fraction else None
    )


def _rounds_since_best(rounds: list[Round]) -> int:
    losses = [each.loss.mean for each in rounds if each.loss]
    return len(losses) - 1 - int(np.argmin(losses)) if losses else 0


def _kept_rounds(rounds: list[Round]) -> list[Round]:
    """Keep the rounds up to the last that is within a standard error of the best.

    A few held-out rows often have their least loss far too early, and a few rounds too many do little harm.
    """
    best = rounds[-1 - _rounds_since_best(rounds)].loss
    if best is None:
        return rounds
    is_as_good = [each.loss is not None and each.loss.mean <= best.mean + best.standard_error for each in rounds]
    return rounds[: np.flatnonzero(is_as_good)[-1] + 1]


def _boost(
    training: Training, arguments: BoostingArguments, schedule: Schedule, folds: Folds, loss: BoostingLoss
) -> Iterator[Round]:
    description, like, n_sums = training.description, training.splitter, len(loss.base)
    sign = -1 if like.objective.target.positive == 0 else 1  # The sum is the log odds of the second class.
    constraints = Constraints(directions=sign * like.search.constraints.directions)
    objective = Newton(Target("f", Kind.FLOAT), np.empty(0), (0.0, 0.0))
    min_leaf = min(loss.min_leaf, description.rows.size / 100) if arguments.min_leaf is None else like.options.min_leaf
    options = replace(like.options, min_leaf=min_leaf, min_split=0, max_depth=schedule.max_depth)
    splitter = CartSplitter(options, objective, description.mappers, constraints)
    features = RandomFeatures(len(description.mappers), arguments.max_features, options.seed)
    scores = RowScores(folds, loss, folds.training.n_rows if arguments.subsample else MAX_SCORED_ROWS, options.seed)
    n_gradients = min(max(2 * scores.n_rows, SAMPLE_ROWS), SAMPLE_ROWS * math.sqrt(n_sums))
    if arguments.subsample:  # It is a share of the table's rows, of which `scores` may hold many as one.
        n_gradients = arguments.subsample * description.rows.n_rows * (folds.n_trees - arguments.validation) * n_sums
    share = 1.0 if arguments.subsample == 1 else min(n_gradients / n_sums / max(scores.n_rows, 1), 1)
    noise_gain = 1.0
    for number in count():
        rows, sampling_noise = scores.gradients(share, options.seed + number)
        splitter.design_effect = noise_gain + sampling_noise
        source = HistogramSource(
            rows, folds.n_trees * n_sums, objective.bin_aggregates, objective.node_aggregates, features
        )
        grower = Grower(source, splitter, GrowthLimits(schedule.max_leaves))
        grown = default_to_heaviest(grower.grow())

        trees, splits = grown.trees, grown.splits
        step = np.clip(objective.step(trees.statistics), -loss.max_step, loss.max_step)[:, None]
        order = node_order(trees, constraints.direction_of(splits.feature), splits.n_known_branches)
        trees = replace(trees, value=schedule.learning_rate * within_bounds(trees, step, order, None))
        separate = each_tree(trees)
        scores.add(separate, splits)
        held_out_loss = scores.held_out_loss()
        if held_out_loss is not None:
            noise_gain = folds.design_effect * loss.noise_gain(held_out_loss.mean)
        yield Round(separate[:n_sums], splits, held_out_loss)
