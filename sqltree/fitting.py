"""`fit`, which follows the steps of the method: describe, encode, assign folds, grow, prune."""

from contextlib import ExitStack
from dataclasses import replace
from typing import NoReturn
from warnings import catch_warnings

from tqdm import TqdmWarning

with catch_warnings(action="ignore", category=TqdmWarning):  # It warns in a notebook that has no widgets.
    from tqdm.auto import tqdm

from sqltree.binning.description import DataDescription, describe_data
from sqltree.binning.features import BinningRule
from sqltree.engines.registry import open_engine
from sqltree.errors import SQLTreeError
from sqltree.histograms.source import HistogramSource
from sqltree.induction.configuration import make_splitter, make_target, with_algorithm_defaults
from sqltree.induction.grower import Grower
from sqltree.induction.leaks import LeakDetector
from sqltree.induction.splitters import SPLITTERS
from sqltree.notes import notes_on_categories, notes_on_columns, notes_on_folds, notes_on_rows, notes_on_validation
from sqltree.options import FitArguments, TreeOptions, takes_fields_of
from sqltree.sources.roles import ColumnRequest
from sqltree.tree import Tree
from sqltree.validation.finishing import finish_model
from sqltree.validation.folds import assign_folds, encode_for
from sqltree.validation.plan import growth_limits, plan_validation, separate_validation_data


@takes_fields_of(FitArguments)
def fit(arguments: FitArguments) -> Tree:
    """Learn a decision tree where the data lives."""
    options = with_algorithm_defaults(arguments)
    data, seed = options.data, options.seed
    request = ColumnRequest(
        options.target,
        options.features,
        options.exclude,
        options.categorical,
        options.ordered,
        options.weight,
        options.validate_by,
        options.first_splits,
        options.groups,
        options.weight_type,
    )

    with open_engine(data, options.con, options.scratch is not False) as engine, ExitStack() as reading_source:
        binning, validation_data = _binning_rule(options), separate_validation_data(options)
        description = reading_source.enter_context(
            describe_data(engine, data, request, options.task, binning, seed, validation_data)
        )
        rows, target = description.rows, make_target(description, options)
        splitter = make_splitter(options, description, target)
        plan = plan_validation(options, rows.size, len(target.classes))
        limits = growth_limits(options, _forced_features(description), rows.size)
        _check_weights_allow_a_split(description, options)

        notes = list(notes_on_rows(description, may_be_classes=options.task is None and not target.classes))
        encoded = encode_for(description, plan, seed)
        if engine.scratch:
            reading_source.close()  # From here on, only the working table is read.
        folds = assign_folds(encoded, description, plan, options)

        objective, splitter.design_effect = splitter.objective, folds.design_effect
        source = HistogramSource(folds.training, folds.n_trees, objective.bin_aggregates, objective.node_aggregates)
        leaks = LeakDetector(objective, splitter.search.is_categorical)
        with _progress_bar(options.max_depth, options.progress) as bar:
            grown = Grower(source, splitter, limits).grow(observe_roots=leaks, on_level=bar.update)

        model = finish_model(grown, folds, plan, splitter, description, len(limits.forced_features))

    suspects = {description.mappers[feature].column.name: share for feature, share in leaks.suspects.items()}
    notes += notes_on_columns(model, rows.n_rows, suspects)
    notes += notes_on_categories(description)
    if plan:
        notes += notes_on_folds(description, plan, folds.n_copies)
        notes += notes_on_validation(model, plan, None if options.max_leaves else limits.max_leaves)
    return Tree(replace(model, notes=tuple(notes)))


def _binning_rule(options: TreeOptions) -> BinningRule:
    splitter = SPLITTERS[options.algorithm]
    return BinningRule(
        options.max_bins, splitter.equal_weight_bins, splitter.thresholds_at_values, options.is_pruned_by_validation
    )


def _progress_bar(n_levels: int | None, is_wanted: bool) -> "tqdm[NoReturn]":
    """The bar appears after two seconds, and only on a terminal or in a notebook."""
    disable = None if is_wanted else True
    return tqdm(desc="Growing", total=n_levels, unit=" levels", delay=2, leave=False, disable=disable)


def _forced_features(description: DataDescription) -> list[int]:
    """Return the index of each feature in `first_splits`."""
    features = [mapper.column.name for mapper in description.mappers]
    for name in description.roles.first_splits:
        if name not in features:
            raise SQLTreeError(f'first_splits names "{name}", which is not a feature.')
    return [features.index(name) for name in description.roles.first_splits]


def _check_weights_allow_a_split(description: DataDescription, options: TreeOptions) -> None:
    n_rows, weight = description.rows.n_rows, description.rows.total_weight
    needed = max(options.min_split or 0, 2 * (options.min_leaf or 0))
    if weight < needed <= n_rows and n_rows >= 10:
        raise SQLTreeError(
            f"The weights of the {n_rows:,} rows add up to {weight:g}, and a split needs {needed:g}. "
            'Rescale them, or say weight_type="importance".'
        )
