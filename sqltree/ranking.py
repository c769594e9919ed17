"""Looking at the columns before growing a tree: the root's histograms, scored."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from sqltree.data.codebooks import Binning, Codebook
from sqltree.data.encoding import encode
from sqltree.data.folds import deal
from sqltree.data.outcomes import Numbers
from sqltree.data.preparation import described
from sqltree.engines.registry import open_engine
from sqltree.errors import SQLTreeError
from sqltree.induction.buds import Bud, question_of, settle
from sqltree.induction.candidates import Candidates, find_candidates
from sqltree.induction.criteria import entropy_impurity
from sqltree.induction.records import split_of
from sqltree.induction.scaling import gain_scale, preparer
from sqltree.induction.search import Search
from sqltree.induction.settings import ALGORITHMS, Settings
from sqltree.model.columns import Names, Role, Value, show
from sqltree.model.splits import between
from sqltree.sources.roles import ColumnRequest
from sqltree.stats.histograms import Histogram
from sqltree.stats.levels import Levels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


RANKING = replace(ALGORITHMS["cart"], criteria=ALGORITHMS["id3"].criteria)


class Ranking(pd.DataFrame):
    """A DataFrame of features and their gains, whose `plot()` is a bar chart."""

    def plot(self) -> Figure:  # type: ignore[override]
        from sqltree.report.charts import plot_ranking

        return plot_ranking(self)


def rank_features(
    data: object,
    target: str,
    con: object = None,
    criterion: str | None = None,
    where: str | None = None,
    *,
    features: Names = None,
    exclude: Names = None,
    categorical: Names = None,
    ordered: Mapping[str, Sequence[Value]] | None = None,
    task: Literal["classification", "regression"] | None = None,
    weight: str | None = None,
    max_bins: int | Literal["auto", "exact"] = "auto",
    scratch: Literal["auto", False] = "auto",
    seed: int = 0,
) -> Ranking:
    """The columns by what one split on each would gain, best first: a branch for each category, or the best cut.

    The frame has `feature`, `gain`, `threshold` and the `split` in words; under a test, also `statistic` and `p_value`.

    Args:
        criterion: By default `"entropy"`, or `"squared_error"` for regression. Twoing scores two subsets.
        where: A SQL condition that picks the rows of one segment.

    The other arguments are those of `fit`.
    """
    settings = Settings(RANKING, task, criterion, min_leaf=0, max_bins=max_bins, seed=seed)
    request = ColumnRequest(target, features, exclude, categorical, ordered, weight)
    root, histograms, search = _count_root(data, con, request, settings, where, scratch is not False)
    candidates = Candidates(find_candidates(h, search, not search.criterion.binary_only) for h in histograms)
    figures, scale = candidates.figures, gain_scale(root, search) * search.unit * search.unit / root.weight
    gains = figures["merit"] if search.criterion.ratio else figures["gain"] * scale

    rows: dict[str, dict[str, Any]] = {
        c.column.name: {"feature": c.column.name, "gain": 0.0, "threshold": None, "split": ""} for c in search.codebooks
    }
    for index in np.argsort(gains, kind="stable"):  # A feature's best split is written last.
        found = split_of(candidates[index], question_of(candidates[index], search), gains[index], search)
        rows[found.feature] |= {
            "gain": float(found.gain),
            "threshold": found.cuts[0] if found.cuts else None,
            "split": f"{found.branches} branches" if found.branches > 2 else found.condition(0),
        }
        if found.log_p is not None:
            rows[found.feature] |= {"statistic": found.statistic, "p_value": np.exp(found.log_p)}
    ranking = Ranking(sorted(rows.values(), key=lambda row: -float(f"{row['gain']:.9e}")))
    ranking["threshold"] = pd.Series([rows[name]["threshold"] for name in ranking["feature"]], dtype=object)
    return ranking


def plot_entropy(
    data: object,
    target: str,
    feature: str,
    con: object = None,
    where: str | None = None,
    *,
    weight: str | None = None,
    categorical: Names = None,
    ordered: Mapping[str, Sequence[Value]] | None = None,
    max_bins: int = 10,
) -> Figure:
    """One feature's entropy chart: a bar for each value, as wide as its share of the rows and as high as their entropy.

    A number, date or time with more values than `max_bins` is shown in that many ranges of equal weight.
    """
    from sqltree.report.charts import plot_entropy_chart

    settings = Settings(ALGORITHMS["chaid"], "classification", max_bins=max_bins)
    request = ColumnRequest(target, [feature], None, categorical, ordered, weight)
    root, (histogram,), search = _count_root(data, con, request, settings, where, scratch=True)
    weights = search.weight(histogram.sums)
    labels = [_label(search.codebooks[0], code) for code in histogram.code.tolist()]
    before = float(entropy_impurity(root.sums)) / root.weight
    return plot_entropy_chart(
        feature, labels, weights / root.weight, entropy_impurity(histogram.sums) / weights, before
    )


class _Root(NamedTuple):
    bud: Bud
    histograms: list[Histogram]
    search: Search


def _count_root(
    data: object, con: object, request: ColumnRequest, settings: Settings, where: str | None, scratch: bool
) -> _Root:
    binning = Binning(settings.max_bins, settings.algorithm.equal_bins)
    with (
        open_engine(data, con, scratch) as engine,
        described(engine, data, request, settings.task, binning, settings.seed, where=where) as table,
    ):
        if not table.codebooks:
            raise SQLTreeError("Every column that is left looks like an id. Name some in features to use them.")
        regression = isinstance(table.outcome, Numbers)
        criterion = settings.criterion_for("regression" if regression else "classification")
        search = Search(settings, criterion, table.codebooks, unit=table.unit)
        rows = deal(encode(table.examples, table.codebooks, table.outcome, table.sampled), None, settings.seed)
        levels, root = Levels(rows.training, 1, criterion.powers), Bud(0, 0, 0.0, np.empty(0))
        settle([root], levels.totals(), search)
        return _Root(root, levels.survey(preparer([root], search)), search)


def _label(codebook: Codebook, code: int) -> str:
    if code == 0:
        return "missing"
    if codebook.column.role is not Role.NUMERIC or not codebook.binned:
        return show(codebook.value(code))
    edges = [None, *codebook.levels, None]
    return between("x", edges[code - 1], edges[code]).removeprefix("x ")
