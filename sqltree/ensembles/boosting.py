"""Gradient boosting by Newton's method. Each round grows a tree for each sum, on gradients computed in SQL."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from sqltree.binning.features import TAPER_END_ROWS
from sqltree.binning.splits import BinSplits
from sqltree.ensembles.losses import BoostingLoss, loss_for
from sqltree.ensembles.members import as_member, each_tree, start_ensemble
from sqltree.ensembles.row_scores import RowScores
from sqltree.errors import SQLTreeError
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
from sqltree.notes import notes_on_columns, notes_on_folds
from sqltree.options import BoostingArguments
from sqltree.training import Training, progress_bar
from sqltree.validation.folds import Folds, assign_folds, encode_for
from sqltree.validation.plan import ValidationPlan

SAMPLE_ROWS = 500_000
"""By default, each tree of a larger table learns from a sample of about this many rows."""


class Round(NamedTuple):
    """The trees that one round adds to the delivered model, and the held-out loss after it."""

    trees: list[TreeArrays]
    splits: BinSplits
    loss: float | None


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
        rounds: list[Round] = []
        with progress_bar(arguments.n_trees, options.progress, " rounds") as bar:
            for latest in islice(_boost(training, arguments, folds, loss), arguments.n_trees):
                rounds.append(latest)
                bar.update()
                if len(rounds) - _best_length(rounds) >= arguments.patience:
                    break

    rounds, members = rounds[: _best_length(rounds)], []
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
        reported = loss.reported(last_loss)
        model = replace(model, validation=EnsembleScore(plan.method, loss.name, reported))
    return replace(model, notes=tuple(notes))


def _plan(share: float, size: float) -> ValidationPlan | None:
    """On a small table, a second model learns from all the rows beside the validated one, and is the one delivered."""
    fraction = Fraction(share).limit_denominator(1000)
    return (
        ValidationPlan(f"{share:.0%} of the rows held out", 1, fraction, size <= TAPER_END_ROWS) if fraction else None
    )


def _best_length(rounds: list[Round]) -> int:
    losses = [each.loss for each in rounds if each.loss is not None]
    return int(np.argmin(losses)) + 1 if losses else len(rounds)


def _boost(training: Training, arguments: BoostingArguments, folds: Folds, loss: BoostingLoss) -> Iterator[Round]:
    description, like, n_sums = training.description, training.splitter, len(loss.base)
    sign = -1 if like.objective.target.positive == 0 else 1  # The sum is the log odds of the second class.
    constraints = Constraints(directions=sign * like.search.constraints.directions)
    objective = Newton(Target("f", Kind.FLOAT), np.empty(0), (0.0, 0.0))
    min_leaf = min(loss.min_leaf, description.rows.size / 100) if arguments.min_leaf is None else like.options.min_leaf
    options = replace(like.options, min_leaf=min_leaf, min_split=0)
    splitter = CartSplitter(options, objective, description.mappers, constraints)
    share = arguments.subsample or min(SAMPLE_ROWS / description.rows.n_rows, 1)
    scores = RowScores(folds, loss)
    for number in count():
        rows = scores.gradients(share, options.seed + number)
        source = HistogramSource(rows, folds.n_trees * n_sums, objective.bin_aggregates, objective.node_aggregates)
        grower = Grower(source, splitter, GrowthLimits(arguments.max_leaves))
        grown = default_to_heaviest(grower.grow(lambda *_: None, lambda: None))

        trees, splits = grown.trees, grown.splits
        step = np.clip(objective.step(trees.statistics), -loss.max_step, loss.max_step)[:, None]
        order = node_order(trees, constraints.direction_of(splits.feature), splits.n_known_branches)
        trees = replace(trees, value=arguments.learning_rate * within_bounds(trees, step, order, None))
        separate = each_tree(trees)
        scores.add(separate, splits)
        held_out_loss = scores.held_out_loss()
        if held_out_loss is not None:
            splitter.design_effect = folds.design_effect * loss.noise_gain(held_out_loss)
        yield Round(separate[:n_sums], splits, held_out_loss)
