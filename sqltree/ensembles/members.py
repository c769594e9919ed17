"""What forests and boosting share: their first steps, and turning grown trees into the members of an ensemble."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from sqltree.binning.description import DataDescription, describe_data
from sqltree.binning.features import DEFAULT_BINS, BinningRule
from sqltree.binning.mapper import BinMapper
from sqltree.binning.splits import BinSplits, decode_splits
from sqltree.engines.registry import open_engine
from sqltree.induction.configuration import make_splitter, make_target, task_of, with_algorithm_defaults
from sqltree.induction.splitters.base import Splitter
from sqltree.learning import settings_of
from sqltree.model.columns import Column
from sqltree.model.fitted import Model
from sqltree.model.settings import Settings
from sqltree.model.target import Target
from sqltree.model.tree_arrays import TreeArrays
from sqltree.notes import notes_on_categories, notes_on_rows
from sqltree.options import DataArguments, FitArguments
from sqltree.sources.roles import ColumnRequest


class Training(NamedTuple):
    """The described rows, and the options, splitter and notes that a single tree would have on them."""

    description: DataDescription
    options: FitArguments
    splitter: Splitter
    settings: Settings
    notes: list[str]


@contextmanager
def start_training(arguments: DataArguments, **tree_options: Any) -> Iterator[Training]:
    """Describe the data as `fit` does. NULL takes one branch, so that no row is divided."""
    shared = {
        each.name: getattr(arguments, each.name) for each in fields(FitArguments) if hasattr(arguments, each.name)
    }
    given = FitArguments(**{**shared, "missing": "branch", **tree_options})
    options = with_algorithm_defaults(given)
    task = task_of(options.task, options.criterion)
    binning = BinningRule(DEFAULT_BINS if options.max_bins == "auto" else options.max_bins, is_validated=True)
    with (
        open_engine(options.data, options.con, options.scratch is not False) as engine,
        describe_data(engine, options.data, ColumnRequest.of(options), task, binning, options.seed) as description,
    ):
        rows, settings, target = description.rows, settings_of(given, description), make_target(description, options)
        splitter = make_splitter(options, description, target, settings, rows.total_weight * rows.weight_unit)
        notes = [*notes_on_rows(description, task is None and not target.classes), *notes_on_categories(description)]
        yield Training(description, options, splitter, settings, notes)


def each_tree(trees: TreeArrays) -> list[TreeArrays]:
    """Separate trees that were grown together, each in preorder. They still refer to the one table of splits."""
    ordered = trees.in_preorder()[0]
    return [ordered.select(nodes) for nodes in np.split(np.arange(len(ordered)), ordered.roots[1:])]


def as_member(
    tree: TreeArrays,
    splits: BinSplits,
    mappers: Sequence[BinMapper],
    target: Target,
    columns: tuple[Column, ...],
    algorithm: str,
    criterion: str,
) -> Model:
    """Make the model of a finished tree, whose values and gains are in the target's units."""
    own = tuple(decode_splits(splits[tree.split[~tree.is_leaf]], mappers))
    model = Model(target, columns, tree.with_splits_in_order(), own, ((),) * len(own), missing="branch")
    return replace(model, algorithm=algorithm, criterion=criterion)
