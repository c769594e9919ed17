"""Metrics on labelled rows. The database aggregates them, so the result's size does not grow with the rows."""

import math
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlglot import exp

from sqltree.analysis.metrics import Metrics
from sqltree.analysis.scoring import ScoringSource, fetch_scores, open_scoring, to_floats
from sqltree.arrays import TINY
from sqltree.compiler.scorer import Scorer
from sqltree.errors import SQLTreeError
from sqltree.model.ensemble import AnyModel
from sqltree.model.fitted import BaseModel
from sqltree.syntax import Relation, alias, select, sql

CURVE_POINTS = 1000
"""The most points on the gains and ROC curves, which is enough for a chart. The AUC is exact for any number."""
MAX_CONFUSION_CLASSES = 3000
"""The confusion matrix is dense, so its memory grows with the square of the number of classes."""

# In these queries y is the target, y_pred the prediction, and w the weight, which is NULL if the row lacks a target or
# a weight. `complete` is NULL if some row has no score, which makes `fetch_scores` try again.

# The target is centred on the training mean, so that its variance is not lost to rounding.
REGRESSION_SUMS = """
    SELECT SUM(w) AS weight, COUNT(*) - COUNT(w) AS left_out,
        CASE WHEN COUNT(y_pred) = COUNT(*) THEN 1 END AS complete,
        SUM(w * (y - y_pred) * (y - y_pred)) AS squared_error, SUM(w * ABS(y - y_pred)) AS absolute_error,
        SUM(w * (y - :mean)) AS centred_sum, SUM(w * (y - :mean) * (y - :mean)) AS centred_squares,
        MAX(y) - MIN(y) AS y_range, :more
    FROM :scored AS scored
"""
POISSON_DEVIANCE = "2 * SUM(w * (CASE WHEN y > 0 THEN y * (LN(y) - LN(:rate)) ELSE 0 END - y + :rate))"
# p_true is the probability given to the row's true class, and score that of the positive class. A tree gives few
# distinct probabilities, so the result is small. The two queries after this one read it.
GROUPED_SCORES = """
    SELECT y, y_pred, p_true, score, SUM(w) AS weight, COUNT(*) - COUNT(w) AS left_out
    FROM (SELECT y, w, y_pred, :p_true AS p_true, :score AS score FROM :scored AS scored) AS predictions
    GROUP BY y, y_pred, p_true, score
"""
CONFUSION_COUNTS = """
    SELECT y, y_pred, SUM(weight) AS weight, SUM(left_out) AS left_out,
        CASE WHEN COUNT(y_pred + p_true + score) = COUNT(*) THEN 1 END AS complete,
        -SUM(weight * LN(:clipped_p_true)) AS loss
    FROM :grouped AS grouped GROUP BY y, y_pred LIMIT :max_rows
"""
# `concordant` is the numerator of the AUC: the weight of the (positive, negative) pairs in which the positive row has
# the higher score. A tie counts as half.
CURVE = """
    SELECT MIN(score) AS threshold, SUM(weight) AS weight, SUM(positives) AS positives,
        SUM((weight - positives) * (cumulative_positives - positives / 2)) AS concordant,
        MAX(ABS(cumulative_positives / NULLIF(all_positives, 0) - cumulative_negatives / NULLIF(all_negatives, 0)))
            AS ks
    FROM (
        SELECT score, weight, positives, SUM(positives) OVER (ORDER BY score DESC) AS cumulative_positives,
            SUM(weight - positives) OVER (ORDER BY score DESC) AS cumulative_negatives,
            SUM(positives) OVER () AS all_positives, SUM(weight - positives) OVER () AS all_negatives,
            NTILE(:points) OVER (ORDER BY score DESC) AS point
        FROM (
            SELECT score, SUM(grouped.weight) AS weight,
                SUM(CASE WHEN y = :positive THEN grouped.weight ELSE 0 END) AS positives
            FROM :grouped AS grouped WHERE grouped.weight > 0 GROUP BY score
        ) AS scores
    ) AS ranked
    GROUP BY point ORDER BY point
"""


def evaluate(model: AnyModel, data: object, con: object = None, weight: str | None = None) -> Metrics:
    """Implements `Tree.evaluate`."""
    with open_scoring(model, data, con, labelled=True, scratch=True) as (rows, compiler):
        if model.target.classes:
            return _evaluate_classification(rows, compiler, weight)
        return _evaluate_regression(rows, compiler, weight)


def _evaluate_regression(rows: ScoringSource, compiler: Scorer, weight: str | None) -> Metrics:
    target_and_weight = rows.target_and_weight(compiler.model, weight)
    mean = compiler.dialect.literal(compiler.model.overall_estimate[0])

    deviances = []
    if compiler.model.predicts_rates:
        least = compiler.dialect.literal(TINY)
        rates = (compiler.dialect.greatest([rate, least.copy()]) for rate in (exp.column("y_pred"), mean.copy()))
        deviances = [alias(sql(POISSON_DEVIANCE, rate=rate), f"deviance{i}") for i, rate in enumerate(rates)]

    def fetch() -> pa.Table:
        scored = compiler.select({**target_and_weight, "y_pred": compiler.encoded_prediction()})
        return rows.engine.fetch(select(REGRESSION_SUMS, scored=scored, mean=mean, more=deviances))

    sums = fetch_scores(compiler, rows, fetch, required=["complete"])
    n, left_out = _row_totals(sums, rows)
    squared_error, absolute_error, centred_sum, centred_squares, y_range, *deviance = (
        float(to_floats(column)[0]) for column in sums.columns[3:]
    )
    # For a constant target, rounding could leave a tiny sum of squares in place of 0.
    total_squares = centred_squares - centred_sum * centred_sum / n if y_range else 0
    # As in scikit-learn, a constant target has an R2 of 1 if it is predicted exactly, and otherwise 0.
    r2 = 1 - squared_error / total_squares if total_squares > 0 else float(squared_error == 0)
    metrics = Metrics(
        n,
        left_out,
        baseline=math.sqrt(centred_squares / n),
        rmse=math.sqrt(squared_error / n),
        mae=absolute_error / n,
        r2=r2,
    )
    if not deviance:
        return metrics
    events = centred_sum + n * compiler.model.overall_estimate[0]
    return replace(metrics, deviance=deviance[0] / n, baseline=deviance[1] / n, events=events)


def _evaluate_classification(rows: ScoringSource, compiler: Scorer, weight: str | None) -> Metrics:
    model, engine, dialect = compiler.model, rows.engine, compiler.dialect
    target_and_weight = rows.target_and_weight(model, weight)
    # The log loss clips probabilities as scikit-learn does, so that it stays finite.
    clipped_p_true = dialect.greatest([exp.column("p_true"), dialect.literal(sys.float_info.epsilon)])
    # This leaves room for NULL, and to see one class too many.
    max_rows = (MAX_CONFUSION_CLASSES + 2) * len(model.target.classes)
    stored: list[Relation] = []  # The grouped scores of each attempt. The last is the complete one.

    def fetch() -> pa.Table:
        stored.append(engine.store(Relation(_grouped_scores_query(rows, compiler, target_and_weight))))
        grouped = stored[-1].table.copy()
        return engine.fetch(select(CONFUSION_COUNTS, grouped=grouped, clipped_p_true=clipped_p_true, max_rows=max_rows))

    counts = fetch_scores(compiler, rows, fetch, required=["complete"])
    n, left_out = _row_totals(counts, rows)
    confusion = _confusion_matrix(model, rows, counts)
    correct = pd.Series(np.diag(confusion), confusion.index.rename(None))
    majority_class = model.target.classes[int(np.argmax(model.overall_estimate))]
    metrics = Metrics(
        n,
        left_out,
        baseline=float(confusion.sum(axis=1).to_dict()[majority_class] / n),
        accuracy=float(correct.sum() / n),
        confusion=confusion,
        precision=(correct / confusion.sum(axis=0).to_numpy()).fillna(0),
        recall=(correct / confusion.sum(axis=1).to_numpy()).fillna(0),
        log_loss=float(np.nansum(to_floats(counts["loss"])) / n),
    )
    if model.target.positive is None:
        return metrics
    positive = model.target.classes[model.target.positive]
    curve = select(
        CURVE, grouped=stored[-1].table.copy(), positive=dialect.comparison_literal(positive), points=CURVE_POINTS
    )
    return _with_curves(replace(metrics, positive=positive), engine.fetch(curve))


def _grouped_scores_query(rows: ScoringSource, compiler: Scorer, target_and_weight: dict[str, exp.Expr]) -> exp.Select:
    """`GROUPED_SCORES`, filled in. With two classes only one probability is computed, and the other is 1 minus it:

    CASE WHEN y = 'no' THEN 1 - p1 WHEN y = 'yes' THEN p1 ELSE 0 END AS p_true, p1 AS score
    """
    target = compiler.model.target
    positive = target.positive or 0
    indices = range(len(target.classes))
    computed = [positive] if len(indices) == 2 else indices
    probabilities = [exp.column(f"p{k}") if k in computed else 1 - exp.column(f"p{1 - k}") for k in indices]
    whens = [
        exp.If(this=exp.column("y").eq(compiler.dialect.comparison_literal(label)), true=probability)
        for label, probability in zip(target.classes, probabilities, strict=True)
    ]
    p_true = exp.Case(ifs=whens, default=exp.Literal.number(0))

    compiler.set_score_count(1 + len(computed))
    columns = {**target_and_weight, "y_pred": compiler.encoded_prediction()}
    columns |= {f"p{k}": compiler.estimate(k) for k in computed}
    return select(GROUPED_SCORES, scored=compiler.select(columns), p_true=p_true, score=probabilities[positive])


def _row_totals(sums: pa.Table, rows: ScoringSource) -> tuple[float, int]:
    """The total weight of the rows that were evaluated, and the number of rows left out."""
    n = float(np.nansum(to_floats(sums["weight"])))
    if not n:
        raise rows.no_rows_error()
    return n, int(to_floats(sums["left_out"]).sum())


def _confusion_matrix(model: BaseModel, rows: ScoringSource, counts: pa.Table) -> pd.DataFrame:
    """The result of `CONFUSION_COUNTS` as a square matrix. Classes unseen in training come after the tree's own."""
    counts = counts.filter(to_floats(counts["weight"]) > 0)
    actual = rows.to_labels(counts["y"], model)
    classes = [*model.target.classes, *sorted(set(actual).difference(model.target.classes))]
    if len(classes) > MAX_CONFUSION_CLASSES:
        raise SQLTreeError(f"The target {model.target.name} has too many values in {rows.source.name} to be classes.")
    class_indices = {label: index for index, label in enumerate(classes)}
    actual_indices = [class_indices[label] for label in actual]
    weights = np.zeros((len(classes), len(classes)))
    np.add.at(weights, (actual_indices, counts["y_pred"].to_numpy()), to_floats(counts["weight"]))
    return pd.DataFrame(weights, pd.Index(classes, name="actual"), pd.Index(classes, name="predicted"))


def _with_curves(metrics: Metrics, curve: pa.Table) -> Metrics:
    """The metrics with the AUC, gains and ROC curve filled in from the result of `CURVE`."""
    threshold, weight, positives, concordant, ks = map(to_floats, curve.columns)  # Each is (n_points,).
    selected = weight.cumsum()
    true_positives = positives.cumsum()
    false_positives = (weight - positives).cumsum()
    with np.errstate(invalid="ignore", divide="ignore"):  # Rows of only one class give NaN.
        auc = float(concordant.sum() / (true_positives[-1] * false_positives[-1]))
        tpr = true_positives / true_positives[-1]
        fpr = false_positives / false_positives[-1]
        rate = true_positives / selected
        gains = {
            "threshold": threshold,
            "share_of_rows": selected / selected[-1],
            "share_of_positives": tpr,
            "rate": rate,
            "lift": rate / rate[-1],
        }
    roc = {"fpr": [0, *fpr], "tpr": [0, *tpr]}
    return replace(metrics, auc=auc, ks=float(ks.max()), gains=pd.DataFrame(gains), roc=pd.DataFrame(roc))
