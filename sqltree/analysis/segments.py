"""Whether the tree still holds: each leaf's share of the rows and its rate, in training and now."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlglot import exp

from sqltree.analysis import intervals
from sqltree.analysis.predict import doubles
from sqltree.analysis.rows import Rows, plainly_if_possible, scoring
from sqltree.arrays import Floats
from sqltree.compiler.compiler import Compiler
from sqltree.compiler.paths import rule_words
from sqltree.compiler.routes import read_route
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind, Role
from sqltree.model.fitted import Model
from sqltree.sources.roles import columns_in
from sqltree.syntax import select, sql, verbatim

MAX_LINES = 2_000_000

# A class target comes as `label`, with y = 1. A number comes as y, less the training mean so that it sums well.
SUMS = """
    SELECT period, route, label, SUM(w) AS weight, SUM(CASE WHEN y IS NOT NULL THEN w END) AS labelled,
        SUM(w * y) AS total, SUM(w * y * y) AS squares
    FROM :scored AS scored GROUP BY period, route, label LIMIT :most
"""


def segments(
    model: Model, data: object, con: object = None, by: str | None = None, weight: str | None = None
) -> pd.DataFrame:
    with scoring(model, data, con, labelled=True) as (rows, compiler):
        period, period_kind = _period(rows, by)
        actual = rows.actual(model) if _has_target(model, rows) else None
        columns = {"period": period, "w": rows.weight(weight), **_outcome(compiler, actual)}

        def fetch() -> pa.Table:
            scored = compiler.select_named({**columns, "route": compiler.route()})
            return rows.engine.fetch(select(SUMS, scored=scored, most=MAX_LINES + 1))

        sums = plainly_if_possible(compiler, rows, fetch, ["route"])
        periods = rows.values(sums["period"], period_kind)
        labels = rows.labels(sums["label"], model)

    if not len(sums):
        raise SQLTreeError(f"There are no rows in {rows.source.name}.")
    if max(len(sums), len(set(periods)) * len(model.leaves)) > MAX_LINES:
        raise SQLTreeError(f"That is over {MAX_LINES:,} segments. Give by fewer values, or prune the tree.")
    tallies = _tally(compiler, sums, periods, labels)
    order = sorted(tallies, key=lambda period: (period is None, period))
    whole, shared = np.stack([tallies[period] for period in order], axis=1)
    frame = _compare(model, whole, shared, labelled=actual is not None)
    if by is not None:
        frame.insert(0, "by" if by in frame.columns else by, pd.Index(order).repeat(len(model.leaves)))
    return frame


def _period(rows: Rows, by: str | None) -> tuple[exp.Expr, Kind]:
    if by is None:
        return exp.Literal.number(0), Kind.INTEGER
    if by in rows.source.fields or by.isidentifier():
        period, kind = rows.column(by), rows.source.column(by).kind
    else:
        columns_in(by, rows.source, rows.engine.dialect.name, "by")
        period = verbatim(by)
        kind = rows.engine.describe(rows.select({"period": period.copy()}))[0].kind
    if kind is Kind.OTHER:
        raise SQLTreeError(f"by must give numbers, dates, times or text, which {by} does not.")
    return rows.engine.dialect.value(period, kind), kind


def _has_target(model: Model, rows: Rows) -> bool:
    inputs = {column.name for column in model.columns if column.role is Role.TARGET}
    return model.target.name in rows.source.fields or (model.target.is_expression and inputs <= set(rows.source.fields))


def _outcome(compiler: Compiler, actual: exp.Expr | None) -> dict[str, exp.Expr]:
    nothing = compiler.dialect.cast(exp.Null(), Kind.FLOAT)
    if actual is None:
        return {"label": nothing, "y": nothing.copy()}
    if compiler.model.target.classes:
        return {"label": actual, "y": sql("CASE WHEN :label IS NOT NULL THEN 1 END", label=actual.copy())}
    mean = compiler.dialect.literal(compiler.model.root.estimate[0])
    return {"label": nothing, "y": sql(":y - :mean", y=actual, mean=mean)}


def _tally(compiler: Compiler, sums: pa.Table, periods: list[Any], labels: list[Any]) -> dict[Any, Floats]:
    """For each period, the four sums of each leaf, twice: with every row in its one leaf, and with rows shared out."""
    model, outline = compiler.model, compiler.outline
    subjects = [model.target.classes[place] if model.target.classes else None for place in _subjects(model)]
    routes = {text: read_route(text, model, outline) for text in sums["route"].unique().to_pylist()}
    figures = np.nan_to_num(np.column_stack([*map(doubles, sums.columns[3:])]))
    tallies: dict[Any, Floats] = defaultdict(lambda: np.zeros((2, len(model.leaves), 4)))
    for period, text, label, line in zip(periods, sums["route"].to_pylist(), labels, figures, strict=True):
        route, missed = routes[text], line * [1, 1, 0, 0]
        for tally, parts in zip(tallies[period], ({route.leaf: 1.0}, route.parts), strict=True):
            for leaf, part in parts.items():
                place = outline.leaves[leaf.id][0]
                tally[place] += part * (line if label == subjects[place] else missed)
    return tallies


def _subjects(model: Model) -> list[int]:
    """For each leaf, the place of the class that its rate speaks of: the positive one, or else its own label."""
    target = model.target
    if target.classes and target.positive is None:
        return [target.classes.index(leaf.prediction) for leaf in model.leaves]
    return [target.positive or 0] * len(model.leaves)


def _compare(model: Model, whole: Floats, shared: Floats, labelled: bool) -> pd.DataFrame:
    """The result, from sums indexed by period, leaf and figure.

    The figures shown put each row in one leaf. The flags compare the rows as shared out, as the training rows were.
    """
    words, sizes = rule_words(model), np.array([leaf.n for leaf in model.leaves])
    columns: dict[str, Any] = {
        "leaf": np.array([leaf.id for leaf in model.leaves]),
        "rule": np.array([words[leaf.id] for leaf in model.leaves], dtype=object),
        "n": whole[..., 0],
    }
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = (intervals.Rate(sums[..., 0], sums[..., 0].sum(axis=1, keepdims=True)) for sums in (whole, shared))
        columns |= _side_by_side("share", intervals.Rate(sizes, np.array(model.root.n)), *shares)
        if labelled:
            columns |= _outcomes(model, sizes, whole, shared)
    columns["moved"] = np.any([flags for name, flags in columns.items() if name.endswith("_moved")], axis=0)
    return pd.DataFrame({name: np.broadcast_to(values, whole.shape[:2]).ravel() for name, values in columns.items()})


def _outcomes(model: Model, sizes: Floats, whole: Floats, shared: Floats) -> dict[str, Any]:
    records = [model.records[leaf.id] for leaf in model.leaves]
    own = np.array([record.values[place] for record, place in zip(records, _subjects(model), strict=True)])
    if model.target.classes:
        rates = (intervals.Rate(sums[..., 2], sums[..., 1]) for sums in (whole, shared))
        return _side_by_side("rate", intervals.Rate(own, sizes), *rates)

    def mean(sums: Floats) -> intervals.Mean:
        _, n, total, squares = np.moveaxis(sums, -1, 0)
        return intervals.Mean(model.root.estimate[0] + total / n, n, np.maximum(squares - total * total / n, 0))

    trained = intervals.Mean(np.where(sizes > 0, own, np.nan), sizes, np.array([record.sse for record in records]))
    return _side_by_side("mean", trained, mean(whole), mean(shared))


def _side_by_side(
    name: str, trained: intervals.Figure, whole: intervals.Figure, shared: intervals.Figure
) -> dict[str, Any]:
    low, high = whole.interval()
    return {
        f"train_{name}": trained.value,
        name: whole.value,
        f"{name}_low": low,
        f"{name}_high": high,
        f"{name}_moved": shared.differs_from(trained),
    }
