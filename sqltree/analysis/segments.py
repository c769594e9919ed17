"""Drift monitoring: each leaf's share of the rows and its rate or mean, in training and in new data."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlglot import exp

from sqltree.analysis import intervals
from sqltree.analysis.scoring import ScoringSource, fetch_scores, open_tree_scoring, to_floats
from sqltree.arrays import Floats
from sqltree.compiler.compiler import Compiler
from sqltree.compiler.decision_path import decode_path
from sqltree.compiler.rules import rule_descriptions
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind, Role
from sqltree.model.fitted import Model
from sqltree.model.tree_arrays import TreeArrays
from sqltree.sources.row_values import columns_in
from sqltree.syntax import select, sql, verbatim

MAX_SEGMENTS = 2_000_000
"""The most rows to fetch or return, so that a `by` with very many values cannot exhaust memory."""
LEAST_SHARE = 0.0001
"""In the stability index, a smaller share counts as this, so that an empty leaf has a finite term."""

# A period is one value of `by`. For classification, `label` is the target and y is 1. For regression, `label` is NULL
# and y is the target minus the training mean, so that its variance is not lost to rounding. y is NULL in a row with
# no target.
SUMS = """
    SELECT period, decision_path, label, SUM(w) AS weight, SUM(CASE WHEN y IS NOT NULL THEN w END) AS labelled_weight,
        SUM(w * y) AS y_sum, SUM(w * y * y) AS y_squares
    FROM :scored AS scored GROUP BY period, decision_path, label LIMIT :max_rows
"""


def segments(
    model: Model, data: object, con: object = None, by: str | None = None, weight: str | None = None
) -> pd.DataFrame:
    """Implements `Tree.segments`."""
    with open_tree_scoring(model, data, con, labelled=True) as (rows, compiler):
        period, period_kind = _period_expression(rows, by)
        target = rows.target(model) if _has_target(model, rows) else None
        target, w = rows.with_exposure(model, target, weight)
        columns = {"period": period, "w": w, **_target_columns(compiler, target)}

        def fetch() -> pa.Table:
            scored = compiler.select({**columns, "decision_path": compiler.decision_path()})
            return rows.engine.fetch(select(SUMS, scored=scored, max_rows=MAX_SEGMENTS + 1))

        sums = fetch_scores(compiler, rows, fetch, required=["decision_path"])
        periods = rows.to_values(sums["period"], period_kind)
        labels = rows.to_labels(sums["label"], model)

    if not len(sums):
        raise SQLTreeError(f"There are no rows in {rows.source.name}.")
    if max(len(sums), len(set(periods)) * len(model.leaves)) > MAX_SEGMENTS:
        raise SQLTreeError(f"That is over {MAX_SEGMENTS:,} segments. Give by fewer values, or prune the tree.")
    leaf_sums = _sums_by_leaf(compiler, sums, periods, labels)
    sorted_periods = sorted(leaf_sums, key=lambda period: (period is None, period))
    whole, fractional = np.stack([leaf_sums[period] for period in sorted_periods], axis=1)
    frame = _compare_with_training(model, whole, fractional, labelled=target is not None)
    if by is not None:
        frame.insert(0, "by" if by in frame.columns else by, pd.Index(sorted_periods).repeat(len(model.leaves)))
    return frame


def _period_expression(rows: ScoringSource, by: str | None) -> tuple[exp.Expr, Kind]:
    """The expression to group by, and its kind: a column, the user's SQL or, without `by`, the constant 0."""
    if by is None:
        return exp.Literal.number(0), Kind.INTEGER
    if by in rows.source.fields or by.isidentifier():
        period, kind = rows.column(by), rows.source.column(by).kind
    else:
        columns_in(by, rows.source, rows.engine.dialect.name, "by")  # Raises unless `by` is one valid expression.
        period = verbatim(by)
        kind = rows.engine.describe(rows.select({"period": period.copy()}))[0].kind
    if kind is Kind.OTHER:
        raise SQLTreeError(f"by must give numbers, dates, times or text, which {by} does not.")
    return rows.engine.dialect.value(period, kind), kind


def _has_target(model: Model, rows: ScoringSource) -> bool:
    """Whether the rows have the target column or, for a target expression, all the columns that it reads."""
    names = {name.lower() for name in rows.source.fields}
    inputs = {column.name.lower() for column in model.columns if column.role is Role.TARGET}
    return model.target.name.lower() in names or (model.target.is_expression and inputs <= names)


def _target_columns(compiler: Compiler, target: exp.Expr | None) -> dict[str, exp.Expr]:
    """The expressions for the columns `label` and `y` that `SUMS` reads."""
    null = compiler.dialect.cast(exp.Null(), Kind.FLOAT)
    if target is None:
        return {"label": null, "y": null.copy()}
    if compiler.model.target.classes:
        return {"label": target, "y": sql("CASE WHEN :label IS NOT NULL THEN 1 END", label=target.copy())}
    mean = compiler.dialect.literal(compiler.model.root.estimate[0])
    return {"label": null, "y": sql(":y - :mean", y=target, mean=mean)}


def _sums_by_leaf(compiler: Compiler, sums: pa.Table, periods: list[Any], labels: list[Any]) -> dict[Any, Floats]:
    """Add up the result of `SUMS` by leaf. `periods` and `labels` are those two columns as Python values.

    Returns:
        For each period, a (2, n_leaves, 4) array. Index 0 puts each row wholly in one leaf, and index 1 divides
        fractional rows among their leaves. The last axis is `weight`, `labelled_weight`, `y_sum` and `y_squares`. For
        classification, `y_sum` is the weight of the class that the leaf's rate refers to.
    """
    model, tree_index = compiler.model, compiler.tree_index
    rate_classes = [
        model.target.classes[index] if model.target.classes else None for index in _rate_class_indexes(model)
    ]
    paths = {text: decode_path(text, model, tree_index) for text in sums["decision_path"].unique().to_pylist()}
    statistics = np.nan_to_num(np.column_stack([to_floats(column) for column in sums.columns[3:]]))
    leaf_sums: dict[Any, Floats] = defaultdict(lambda: np.zeros((2, len(model.leaves), 4)))
    for period, text, label, row in zip(periods, sums["decision_path"].to_pylist(), labels, statistics, strict=True):
        path = paths[text]
        weights_only = row * [1, 1, 0, 0]
        for totals, fractions in zip(leaf_sums[period], ({path.leaf: 1.0}, path.fractions), strict=True):
            for leaf, fraction in fractions.items():
                index = tree_index.leaf_index(leaf)
                totals[index] += fraction * (row if label == rate_classes[index] else weights_only)
    return leaf_sums


def _rate_class_indexes(model: Model) -> list[int]:
    """For each leaf, the index of the class that its rate refers to: the positive class, else the leaf's prediction."""
    target = model.target
    if target.classes and target.positive is None:
        return [target.classes.index(leaf.prediction) for leaf in model.leaves]
    return [target.positive or 0] * len(model.leaves)


def _compare_with_training(model: Model, whole: Floats, fractional: Floats, labelled: bool) -> pd.DataFrame:
    """The result of `segments`, with a row for each period and leaf.

    Args:
        whole: (n_periods, n_leaves, 4) sums with each row in one leaf. The reported statistics come from these.
        fractional: The same with fractional rows divided. The tests use these, since training divided its rows too.
    """
    rules = rule_descriptions(model)
    columns: dict[str, Any] = {
        "leaf": np.array([leaf.id for leaf in model.leaves]),
        "rule": np.array([rules[leaf.id] for leaf in model.leaves], dtype=object),
        "n": whole[..., 0],
    }
    with np.errstate(invalid="ignore", divide="ignore"):  # An empty leaf gives NaN.
        columns |= _comparison_columns("share", _shares(model.counted_by_rules, whole), _shares(model, fractional))
        columns["psi"] = _stability_terms(columns["train_share"], columns["share"])
        if labelled and model.predicts_rates:
            rates = _event_rates(model.counted_by_rules, whole), _event_rates(model, fractional)
            columns |= _comparison_columns("rate", *rates)
        elif labelled and model.target.classes:
            columns |= _comparison_columns("rate", _rates(model.counted_by_rules, whole), _rates(model, fractional))
        elif labelled:
            columns |= _comparison_columns("mean", _means(model.counted_by_rules, whole), _means(model, fractional))
    columns["moved"] = np.any([flags for name, flags in columns.items() if name.endswith("_moved")], axis=0)
    return pd.DataFrame({name: np.broadcast_to(values, whole.shape[:2]).ravel() for name, values in columns.items()})


def _shares(model: Model, sums: Floats) -> tuple[intervals.Rate, intervals.Rate]:
    """Each leaf's share of the rows, in training and now.

    If training left out rows with no target, so does this, in each period that has a row with one.
    """
    weights, labelled = sums[..., 0], sums[..., 1]
    weights = np.where(model.target.has_nulls & labelled.any(axis=1, keepdims=True), labelled, weights)
    unit = model.settings.weight_unit if model.exposure else 1  # The tests count rows, not days or years.
    training = intervals.Rate(_leaf_arrays(model).weight / unit, np.array(model.root.n / unit))
    return training, intervals.Rate(weights / unit, weights.sum(axis=1, keepdims=True) / unit)


def _stability_terms(training: Floats, now: Floats) -> Floats:
    """Each leaf's term of the population stability index, which is their sum."""
    return np.asarray((now - training) * np.log(np.maximum(now, LEAST_SHARE) / np.maximum(training, LEAST_SHARE)))


def _event_rates(model: Model, sums: Floats) -> tuple[intervals.EventRate, intervals.EventRate]:
    """Each leaf's events and exposure, in training and now."""
    leaves, exposure = _leaf_arrays(model), sums[..., 1]
    events = np.maximum(sums[..., 2] + model.root.estimate[0] * exposure, 0).round(9)
    return intervals.EventRate(leaves.statistics[:, 0] * leaves.weight, leaves.weight), intervals.EventRate(
        events, exposure
    )


def _rates(model: Model, sums: Floats) -> tuple[intervals.Rate, intervals.Rate]:
    """Each leaf's rate, in training and now."""
    leaves = _leaf_arrays(model)
    of_rate_class = leaves.statistics[np.arange(len(leaves)), _rate_class_indexes(model)]
    return intervals.Rate(of_rate_class, leaves.weight), intervals.Rate(sums[..., 2], sums[..., 1])


def _means(model: Model, sums: Floats) -> tuple[intervals.Mean, intervals.Mean]:
    """Each leaf's mean, in training and now."""
    leaves, (_, n, total, squares) = _leaf_arrays(model), np.moveaxis(sums, -1, 0)
    mean, squared_error = leaves.statistics.T[:2]
    training = intervals.Mean(np.where(leaves.weight > 0, mean, np.nan), leaves.weight, squared_error)
    return training, intervals.Mean(model.root.estimate[0] + total / n, n, np.maximum(squares - total * total / n, 0))


def _leaf_arrays(model: Model) -> TreeArrays:
    return model.tree[np.array([leaf.index for leaf in model.leaves])]


def _comparison_columns[Statistic: (intervals.Rate, intervals.EventRate, intervals.Mean)](
    name: str,
    whole: tuple[Statistic, Statistic],
    fractional: tuple[Statistic, Statistic],
) -> dict[str, Any]:
    """The five columns for one statistic: its training value, its new value and interval, and whether it moved."""
    (training, now), (divided_in_training, divided_now) = whole, fractional
    low, high = now.interval()
    return {
        f"train_{name}": training.value,
        name: now.value,
        f"{name}_low": low,
        f"{name}_high": high,
        f"{name}_moved": divided_now.differs_from(divided_in_training),
    }
