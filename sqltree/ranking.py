"""Looking at the columns before growing a tree, by the histograms of the root."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from sqltree.arguments import checked
from sqltree.arrays import Floats
from sqltree.binning.description import describe_data
from sqltree.binning.encoding import encode
from sqltree.binning.features import BinningRule
from sqltree.binning.mapper import BinMapper
from sqltree.binning.splits import decode_splits
from sqltree.engines.registry import open_engine
from sqltree.errors import SQLTreeError
from sqltree.histograms.source import HistogramSource
from sqltree.histograms.sparse import Histograms
from sqltree.induction.configuration import make_splitter, make_target, task_of, with_algorithm_defaults
from sqltree.induction.objectives.class_criteria import Entropy, GainRatio
from sqltree.induction.splitters.base import Splitter
from sqltree.induction.splitters.search import Candidates
from sqltree.model.columns import Role, Value, show
from sqltree.model.splits import between
from sqltree.option_fields import check_options, takes_fields_of
from sqltree.options import ClassOptions, ColumnNames, RankArguments, TreeOptions
from sqltree.sources.roles import ColumnRequest
from sqltree.validation.folds import assign_folds
lazy from sqltree.report.charts import plot_entropy_chart, plot_ranking


class Ranking(pd.DataFrame):
    """A DataFrame of features and their gains, whose `plot()` is a bar chart."""

    def plot(self) -> Figure:  # type: ignore[override]
        return plot_ranking(self)


class _Root(NamedTuple):
    """The root's (1, n_sums) node aggregates and its histograms, with a cart splitter that allows any split."""

    sums: Floats
    histograms: list[Histograms]
    splitter: Splitter


@takes_fields_of(RankArguments)
def rank_features(arguments: RankArguments) -> Ranking:
    """Rank the columns by the gain of one split on each: a branch for each category, or the best threshold.

    The frame has `feature`, `gain`, `threshold` and the `split` in words. Under a test it also has `statistic` and
    `p_value`. Twoing scores the best two subsets of categories.
    """
    sums, histograms, splitter = _count_root(arguments, BinningRule(arguments.max_bins))
    objective, mappers = splitter.objective, splitter.mappers
    parts = (
        splitter.find_candidates(objective.standardize(chunk, sums), by_category=not objective.needs_binary_splits)
        for chunk in histograms
    )
    candidates = Candidates.concatenate([splitter.search.no_candidates, *(each for part in parts for each in part)])
    gain = objective.in_target_units(candidates.splits.gain * objective.gain_scale(sums))
    gain = candidates.scores.score if isinstance(objective, GainRatio) else gain

    rows: dict[str, dict[str, Any]] = {
        m.column.name: {"feature": m.column.name, "gain": 0.0, "threshold": None, "split": ""} for m in mappers
    }
    ascending = replace(candidates.splits, gain=gain)[np.argsort(gain, kind="stable")]
    for split in decode_splits(ascending, mappers):  # A feature's best split is written last.
        rows[split.feature] |= {
            "gain": split.gain,
            "threshold": split.cuts[0] if split.cuts else None,
            "split": f"{split.branches} branches" if split.branches > 2 else split.condition(0),
        }
        if split.log_p is not None:
            rows[split.feature] |= {"statistic": split.statistic, "p_value": np.exp(split.log_p)}
    ranking = Ranking(sorted(rows.values(), key=lambda row: -float(f"{row['gain']:.9e}")))
    ranking["threshold"] = pd.Series([rows[name]["threshold"] for name in ranking["feature"]], dtype=object)
    return ranking


@checked
def plot_entropy(
    data: object,
    target: str,
    feature: str,
    con: object = None,
    where: str | None = None,
    *,
    weight: str | None = None,
    categorical: ColumnNames = None,
    ordered: Mapping[str, Sequence[Value]] | None = None,
    max_bins: int = 10,
) -> Figure:
    """Draw a bar for each value of a feature, as wide as its share of the rows and as high as their entropy.

    A number, date or time with more values than `max_bins` is shown in that many ranges of equal weight.
    """
    arguments = RankArguments(
        data, target, con, where=where, task="classification", features=[feature], weight=weight, max_bins=max_bins
    )
    arguments = replace(arguments, categorical=categorical, ordered=ordered)
    check_options(arguments)
    sums, (histogram,), splitter = _count_root(arguments, BinningRule(max_bins, equal_weight_bins=10))
    entropy = splitter.objective
    assert isinstance(entropy, Entropy)
    weights = entropy.weight(histogram.sums)
    labels = [_bin_label(splitter.mappers[0], code) for code in histogram.code.tolist()]
    heights, before = entropy.row_loss(histogram.sums), entropy.row_loss(sums.T).item()
    return plot_entropy_chart(feature, labels, weights / weights.sum(), heights, before)


def _count_root(arguments: RankArguments, binning: BinningRule) -> _Root:
    options = with_algorithm_defaults(TreeOptions(criterion=arguments.criterion, min_leaf=0))
    data, seed = arguments.data, arguments.seed
    request = ColumnRequest.of(arguments)
    with (
        open_engine(data, arguments.con, arguments.scratch is not False) as engine,
        describe_data(
            engine, data, request, task_of(arguments.task, arguments.criterion), binning, seed
        ) as description,
    ):
        if not description.mappers:
            raise SQLTreeError("Every column that is left looks like an id. Name some in features to use them.")
        if description.classes:
            options = replace(options, criterion=options.criterion or "entropy")
        splitter = make_splitter(options, description, make_target(description, ClassOptions()))
        rows, objective = assign_folds(encode(description), description, None, arguments).training, splitter.objective
        source = HistogramSource(rows, 1, objective.bin_aggregates, objective.node_aggregates)
        return _Root(source.node_sums(), source.map_histograms(lambda chunk: chunk), splitter)


def _bin_label(mapper: BinMapper, code: int) -> str:
    if code == 0:
        return "missing"
    if mapper.column.role is not Role.NUMERIC or not mapper.has_ranges:
        return show(mapper.value(code))
    edges = [None, *mapper.python_values, None]
    return between("x", edges[code - 1], edges[code]).removeprefix("x ")
