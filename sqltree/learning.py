"""The steps of the method: describe the data, encode it, assign folds, grow and prune."""

from dataclasses import replace

from sqltree.binning.description import DataDescription
from sqltree.errors import SQLTreeError
from sqltree.histograms.source import HistogramSource
from sqltree.induction.grower import Grower
from sqltree.induction.leaks import LeakDetector
from sqltree.model.fitted import Model
from sqltree.notes import notes_on_columns, notes_on_depth, notes_on_folds, notes_on_leaks, notes_on_validation
from sqltree.options import FitArguments
from sqltree.training import Subtree, progress_bar, start_training
from sqltree.validation.finishing import finish_model
from sqltree.validation.folds import assign_folds, encode_for
from sqltree.validation.plan import growth_limits, plan_validation


def learn(arguments: FitArguments, subtree: Subtree | None = None) -> Model:
    with start_training(arguments, subtree) as (description, options, splitter, settings, notes, release_source):
        rows, objective = description.rows, splitter.objective
        plan = plan_validation(options, rows.size, len(objective.target.classes))
        limits = growth_limits(options, _forced_features(description), rows.size)
        if subtree:
            limits = replace(limits, bounds=subtree.bounds)

        encoded = encode_for(description, plan, options.seed)
        release_source()
        folds = assign_folds(encoded, description, plan, options, divides_missing=options.missing == "fractional")

        splitter.design_effect = folds.design_effect
        source = HistogramSource(folds.training, folds.n_trees, objective.bin_aggregates, objective.node_aggregates)
        leaks = LeakDetector(objective, splitter.search.is_categorical)
        with progress_bar(options.max_depth, options.progress) as bar:
            grown = Grower(source, splitter, limits).grow(observe_roots=leaks, on_level=bar.update)

        model = finish_model(grown, folds, plan, splitter, description, len(limits.forced_features))

    notes += [*notes_on_columns(model, rows.n_rows), *notes_on_leaks(description, leaks.suspects)]
    notes += notes_on_depth(description, grown.trees, arguments.max_depth)
    if plan:
        notes += notes_on_folds(description, plan, folds.n_copies)
        notes += notes_on_validation(model, plan, None if options.max_leaves else limits.max_leaves)
    return replace(model, notes=tuple(notes), settings=settings)


def _forced_features(description: DataDescription) -> list[int]:
    """Return the index of each feature in `first_splits`."""
    features = [mapper.column.name for mapper in description.mappers]
    for name in description.roles.first_splits:
        if name not in features:
            raise SQLTreeError(f'first_splits names "{name}", which is not a feature.')
    return [features.index(name) for name in description.roles.first_splits]
