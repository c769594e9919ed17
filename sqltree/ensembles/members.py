"""What forests and boosting share: their first steps, and turning grown trees into the members of an ensemble."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import fields, replace
from typing import Any

import numpy as np

from sqltree.binning.features import DEFAULT_BINS, BinningRule
from sqltree.binning.mapper import BinMapper
from sqltree.binning.splits import BinSplits, decode_splits
from sqltree.histograms.source import HistogramSource
from sqltree.induction.leaks import LeakDetector
from sqltree.induction.splitters.base import Splitter
from sqltree.model.columns import Column
from sqltree.model.fitted import Model
from sqltree.model.target import Target
from sqltree.model.tree_arrays import TreeArrays
from sqltree.options import DataArguments, FitArguments
from sqltree.training import Training, start_training
from sqltree.validation.folds import Folds


def start_ensemble(arguments: DataArguments, **tree_options: Any) -> AbstractContextManager[Training]:
    """Start as `fit` does. NULL takes one branch, so that no row is divided."""
    shared = {
        each.name: getattr(arguments, each.name) for each in fields(FitArguments) if hasattr(arguments, each.name)
    }
    binning = BinningRule(DEFAULT_BINS if arguments.max_bins == "auto" else arguments.max_bins, is_validated=True)
    return start_training(FitArguments(**{**shared, "missing": "branch", **tree_options}), binning=binning)


def find_leaks(splitter: Splitter, folds: Folds) -> dict[int, float]:
    """An ensemble's roots see only some of the features, or only gradients. So one root is counted in full."""
    objective = splitter.objective
    source = HistogramSource(folds.main_rows, 1, objective.bin_aggregates, objective.node_aggregates)
    leaks, sums = LeakDetector(objective, splitter.search.is_categorical), source.node_sums()
    source.map_histograms(lambda histograms: leaks(histograms, sums))
    return leaks.suspects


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
