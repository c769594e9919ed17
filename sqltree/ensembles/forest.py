"""A random forest. Its trees grow together, so a level takes the same queries however many there are."""

import math
from dataclasses import replace

from sqltree.binning.encoding import encode
from sqltree.ensembles.members import as_member, each_tree, find_leaks, start_ensemble
from sqltree.histograms.random_features import RandomFeatures
from sqltree.histograms.source import HistogramSource
from sqltree.induction.default_branches import default_to_heaviest
from sqltree.induction.grower import Grower
from sqltree.induction.stopping import GrowthLimits
from sqltree.model.ensemble import EnsembleModel, EnsembleScore
from sqltree.notes import notes_on_columns, notes_on_depth, notes_on_groups, notes_on_leaks
from sqltree.options import ForestArguments
from sqltree.training import progress_bar
from sqltree.validation.bootstrap import draw_samples, out_of_bag_score

MAX_LEAVES_IN_ALL = 50_000
"""By default a forest has no more leaves than this, so that its SQL stays usable."""


def learn_forest(arguments: ForestArguments) -> EnsembleModel:
    with start_ensemble(arguments, prune="none") as (description, options, splitter, settings, notes, release_source):
        rows, mappers, objective, n_trees = description.rows, description.mappers, splitter.objective, arguments.n_trees
        max_features = arguments.max_features or (max(math.isqrt(len(mappers)), 1) if objective.target.classes else 0.5)
        features = RandomFeatures(len(mappers), max_features, options.seed)
        encoded = encode(description, group=description.group)
        release_source()
        samples = draw_samples(encoded, description, n_trees, arguments.subsample, options)
        source = HistogramSource(
            samples.training, n_trees, objective.bin_aggregates, objective.node_aggregates, features
        )
        leaks = find_leaks(splitter, samples)
        with progress_bar(options.max_depth, options.progress) as bar:
            limits = GrowthLimits(options.max_leaves or max(MAX_LEAVES_IN_ALL // n_trees, 2))
            grown = default_to_heaviest(Grower(source, splitter, limits).grow(on_level=bar.update))

        trees = objective.summarize(grown.trees)
        trees = replace(trees, value=objective.leaf_values(trees.statistics, laplace=False))
        assert samples.held_out
        score = out_of_bag_score(samples.held_out, trees, grown.splits, objective)

    trees = objective.with_weights_times(trees, rows.weight_unit)
    trees = replace(trees, statistics=objective.statistics_in_target_units(trees.statistics))
    splits = replace(grown.splits, gain=objective.in_target_units(grown.splits.gain))
    target, criterion = objective.target, str(splitter.options.criterion)
    members = [
        as_member(tree, splits, mappers, target, description.columns, "cart", criterion)
        for tree in each_tree(trees)
        if tree.weight[0]  # The sample of a tiny table may be empty.
    ]
    model = EnsembleModel(
        target,
        description.columns,
        criterion=criterion,
        settings=settings,
        trees=tuple(members),
        outputs=(None,) * len(members),
        base=(0.0,) * (len(target.classes) or 1),
        scale=1 / len(members),
        link="identity",
        method="a random forest",
        validation=None
        if score is None
        else EnsembleScore("out of bag", "accuracy" if target.classes else "R2", score),
    )
    notes += [*notes_on_columns(model, rows.n_rows), *notes_on_leaks(description, leaks)]
    notes += [*notes_on_depth(description, grown.trees, arguments.max_depth), *notes_on_groups(description)]
    return replace(model, notes=tuple(notes))
