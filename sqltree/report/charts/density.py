"""A two-dimensional histogram of the rows over two features, counted in the database."""

from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
from sqlglot import exp

from sqltree.analysis.scoring import ScoringSource, to_floats
from sqltree.engines.primitives import Lookup
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Column, Kind, Role
from sqltree.model.fitted import Model
from sqltree.syntax import select, sql

N_BINS = 40
"""The bins on a numeric axis. With more, neighbouring dots would overlap."""
MAX_AXIS_CATEGORIES = 24
"""The most categories on an axis, so that their labels fit."""
MAX_DOTS = 100_000
"""The most (cell, class) pairs to fetch, since a target may have very many classes."""
OUTLIER_SHARE = 0.005
"""The share of rows at each end of an axis that may be left out, if they would squeeze the rest into a corner."""
MAX_ZOOMS = 3
"""How many times an axis may be narrowed to leave out outliers. Each time costs a query."""
EPOCH = date(1970, 1, 1)
"""The date that is given to a time of day, so that times can be subtracted and drawn."""

TOP_CATEGORIES = """
    SELECT x FROM :rows AS points WHERE x IS NOT NULL GROUP BY x ORDER BY COUNT(*) DESC, x LIMIT :max_rows
"""
MIN_MAX = "SELECT MIN(x) AS low, MAX(x) AS high FROM :rows AS points"
HISTOGRAM_1D = """
    SELECT MIN(x) AS low, MAX(x) AS high, COUNT(*) AS n FROM :rows AS points WHERE bin > 0 GROUP BY bin ORDER BY bin
"""
# The target is in `label` for classification, and in `number` for regression. The other column is NULL.
HISTOGRAM_2D = """
    SELECT x_bin, y_bin, label, COUNT(*) AS n,
        SUM(w * number) / NULLIF(SUM(CASE WHEN number IS NOT NULL THEN w END), 0) AS mean,
        MIN(x) AS x_low, MAX(x) AS x_high, MIN(y) AS y_low, MAX(y) AS y_high
    FROM :rows AS points GROUP BY x_bin, y_bin, label ORDER BY n DESC, x_bin, y_bin LIMIT :max_rows
"""


class PlotAxis(NamedTuple):
    """The feature on one axis of the plot.

    Attributes:
        domain: The categories to draw or, for a numeric or temporal feature, `[low, high]`.
    """

    feature: str
    kind: Kind
    is_categorical: bool
    domain: list[Any]

    def position(self, value: Any) -> float:
        """The coordinate of a number, or of a date or time, which Matplotlib counts in days from 1970."""
        is_temporal = isinstance(value, date | time)
        return float(pd.Timestamp(_time_as_datetime(value)).timestamp() / 86400 if is_temporal else value)


def plot_axis_for(rows: ScoringSource, column: Column) -> PlotAxis:
    """The axis for a feature: its most common categories, or the range that holds nearly all of its values."""
    kind = rows.resolve_kind(column.name, column.kind) or Kind.OTHER
    axis = PlotAxis(column.name, kind, is_categorical=column.role is not Role.NUMERIC, domain=[])
    domain = []
    if kind is not Kind.OTHER:
        domain = _top_categories(rows, axis) if axis.is_categorical else _range_without_outliers(rows, axis)
    if not domain:
        raise SQLTreeError(f'Column "{column.name}" of {rows.source.name} has no values to draw.')
    return axis._replace(domain=domain)


def count_cells(rows: ScoringSource, model: Model, x: PlotAxis, y: PlotAxis) -> pd.DataFrame:
    """The histogram, with a row for each grid cell and class.

    Returns:
        `n` is the number of rows, `label` their class and, for regression, `mean` their mean target. `x` and `y` are
        the midpoints of their ranges, where a category's coordinate is its position in the domain, from 1. Both are NaN
        for rows that are outside the plot.
    """
    axes = {"x": x, "y": y}
    null = exp.cast(exp.Null(), "INT")
    columns: dict[str, exp.Expr] = {"label": null, "number": null.copy()}
    target, columns["w"] = rows.with_exposure(model, rows.target(model), None)
    if target is not None:
        columns["label" if model.target.classes else "number"] = target
    joins: list[exp.Join] = []
    for name, axis in axes.items():
        lookup = _bin_lookup(rows, axis, f"{name}_bins")
        columns[name] = lookup.code.copy() if axis.is_categorical else _drawable_value(rows, axis)
        columns[f"{name}_bin"] = lookup.code
        joins += lookup.joins
    table = rows.engine.fetch(select(HISTOGRAM_2D, rows=_points_query(rows, columns, joins), max_rows=MAX_DOTS))

    cells = pd.DataFrame({"n": to_floats(table["n"]), "mean": to_floats(table["mean"])})
    cells["label"] = rows.to_labels(table["label"], model)
    in_plot = (to_floats(table["x_bin"]) > 0) & (to_floats(table["y_bin"]) > 0)
    for name, axis in axes.items():
        kind = Kind.INTEGER if axis.is_categorical else axis.kind
        lows = rows.to_values(table[f"{name}_low"].filter(in_plot), kind)
        highs = rows.to_values(table[f"{name}_high"].filter(in_plot), kind)
        cells.loc[in_plot, name] = [(axis.position(a) + axis.position(b)) / 2 for a, b in zip(lows, highs, strict=True)]
    return cells


def _top_categories(rows: ScoringSource, axis: PlotAxis) -> list[Any]:
    """The most common categories, in the column's own order if it has one, and otherwise sorted."""
    points = _points_query(rows, {"x": _drawable_value(rows, axis)})
    table = rows.engine.fetch(select(TOP_CATEGORIES, rows=points, max_rows=MAX_AXIS_CATEGORIES))
    categories = rows.to_values(table["x"], axis.kind)
    order = rows.source.orders.get(axis.feature, sorted(categories))
    return [category for category in order if category in categories]


def _range_without_outliers(rows: ScoringSource, axis: PlotAxis) -> list[Any]:
    """The `[low, high]` to draw; empty if the column has no values.

    The range is narrowed to the bulk of the rows for as long as they take up less than a third of it.
    """
    table = rows.engine.fetch(select(MIN_MAX, rows=_points_query(rows, {"x": _drawable_value(rows, axis)})))
    bounds = [rows.to_values(table[end], axis.kind)[0] for end in ("low", "high")]
    if None in bounds:
        return []
    for _ in range(MAX_ZOOMS):
        lookup = _bin_lookup(rows, axis._replace(domain=bounds), "bins")
        points = _points_query(rows, {"x": _drawable_value(rows, axis), "bin": lookup.code}, lookup.joins)
        histogram = rows.engine.fetch(select(HISTOGRAM_1D, rows=points))
        cumulative = to_floats(histogram["n"]).cumsum()
        total = cumulative[-1]
        first, last = cumulative.searchsorted([OUTLIER_SHARE * total, (1 - OUTLIER_SHARE) * total])
        bulk = [rows.to_values(histogram["low"], axis.kind)[first], rows.to_values(histogram["high"], axis.kind)[last]]
        bulk_width = axis.position(bulk[1]) - axis.position(bulk[0])
        full_width = axis.position(bounds[1]) - axis.position(bounds[0])
        if not 0 < bulk_width < full_width / 3:
            break
        bounds = bulk
    return bounds


def _drawable_value(rows: ScoringSource, axis: PlotAxis) -> exp.Expr:
    """The feature's value, or NULL outside the axis's range. Before the range is known, only infinities are dropped.

    CASE WHEN source."age" >= 20 AND source."age" <= 60 THEN source."age" END
    """
    dialect = rows.engine.dialect
    value = dialect.value(rows.column(axis.feature), axis.kind)
    bounds = axis.domain or ([-1e300, 1e300] if axis.kind is Kind.FLOAT else [])
    if axis.is_categorical or not bounds:
        return value
    low, high = map(dialect.literal, bounds)
    return sql("CASE WHEN :x >= :low AND :x <= :high THEN :x END", x=value, low=low, high=high)


def _bin_lookup(rows: ScoringSource, axis: PlotAxis, join_alias: str) -> Lookup:
    """The expression for a row's bin on an axis, from 1. It gives 0 for a value that is missing or off the axis."""
    value = _drawable_value(rows, axis)
    if axis.is_categorical:
        return rows.engine.category_code(value, pa.array(axis.domain), join_alias)
    low, high = axis.domain
    edges = sorted({_bin_edge(low, high, index) for index in range(1, N_BINS)})
    return rows.engine.bin_code(value, pa.array(edges), join_alias)


def _bin_edge(low: Any, high: Any, index: int) -> Any:
    """The value `index / N_BINS` of the way from `low` to `high`, of the same type as they are."""
    span = (_time_as_datetime(high) - _time_as_datetime(low)) * index
    value = _time_as_datetime(low) + (span // N_BINS if isinstance(low, int) else span / N_BINS)
    if isinstance(low, Decimal):
        return value.quantize(low)
    return value.time() if isinstance(low, time) else value


def _time_as_datetime(value: Any) -> Any:
    """A time of day as a datetime, which supports subtraction. Any other value is returned unchanged."""
    return datetime.combine(EPOCH, value) if isinstance(value, time) else value


def _points_query(rows: ScoringSource, columns: dict[str, exp.Expr], joins: Iterable[exp.Join] = ()) -> exp.Select:
    """`SELECT <expression> AS <key>, ... FROM <table> AS source <joins>`."""
    query = rows.select(columns)
    query.set("joins", list(joins))
    return query
