"""Judging a tree on labelled rows. The database sums, and what it sends back does not grow with the rows."""

import math
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlglot import exp

from sqltree.analysis.evaluation import Evaluation
from sqltree.analysis.predict import doubles
from sqltree.analysis.rows import Rows, plainly_if_possible, scoring
from sqltree.compiler.compiler import Compiler
from sqltree.errors import SQLTreeError
from sqltree.model.fitted import Model
from sqltree.syntax import Relation, select, sql

CURVE_POINTS = 1000
MAX_CLASSES = 3000

# In these queries y is the truth, and w the weight: NULL for a row that lacks either.
ERRORS = """
    SELECT SUM(w) AS weight, COUNT(*) - COUNT(w) AS left_out,
        CASE WHEN COUNT(guess) = COUNT(*) THEN 1 END AS complete,
        SUM(w * (y - guess) * (y - guess)) AS squared, SUM(w * ABS(y - guess)) AS absolute,
        SUM(w * (y - :mean)) AS drift, SUM(w * (y - :mean) * (y - :mean)) AS spread, MAX(y) - MIN(y) AS width
    FROM :scored AS scored
"""
ALIKE_ROWS = """
    SELECT y, guess, chance, score, SUM(w) AS weight, COUNT(*) - COUNT(w) AS left_out
    FROM (SELECT y, w, guess, :chance AS chance, :score AS score FROM :scored AS scored) AS judged
    GROUP BY y, guess, chance, score
"""
PAIRS = """
    SELECT y, guess, SUM(weight) AS weight, SUM(left_out) AS left_out,
        CASE WHEN COUNT(guess + chance + score) = COUNT(*) THEN 1 END AS complete, -SUM(weight * LN(:chance)) AS loss
    FROM :alike AS alike GROUP BY y, guess LIMIT :most
"""
# A negative row is outranked by the positives of a higher score, and by half of those that tie with it.
CURVE = """
    SELECT MIN(score) AS threshold, SUM(weight) AS weight, SUM(hits) AS hits,
        SUM((weight - hits) * (hits_so_far - hits / 2)) AS outranked
    FROM (
        SELECT score, weight, hits, SUM(hits) OVER (ORDER BY score DESC) AS hits_so_far,
            NTILE(:points) OVER (ORDER BY score DESC) AS point
        FROM (
            SELECT score, SUM(alike.weight) AS weight, SUM(CASE WHEN y = :positive THEN alike.weight ELSE 0 END) AS hits
            FROM :alike AS alike WHERE alike.weight > 0 GROUP BY score
        ) AS scores
    ) AS ranked
    GROUP BY point ORDER BY point
"""


def evaluate(model: Model, data: object, con: object = None, weight: str | None = None) -> Evaluation:
    with scoring(model, data, con, labelled=True, scratch=True) as (rows, compiler):
        return (_of_classes if model.target.classes else _of_numbers)(rows, compiler, weight)


def _of_numbers(rows: Rows, compiler: Compiler, weight: str | None) -> Evaluation:
    truth = _truth(rows, compiler.model, weight)
    mean = compiler.dialect.literal(compiler.model.root.estimate[0])

    def fetch() -> pa.Table:
        return rows.engine.fetch(
            select(ERRORS, scored=compiler.select_named({**truth, "guess": compiler.coded()}), mean=mean)
        )

    table = plainly_if_possible(compiler, rows, fetch, ["complete"])
    n, left_out = _size(table, rows)
    squared, absolute, drift, spread, width = (float(doubles(values)[0]) for values in table.columns[3:])
    variation = spread - drift * drift / n if width else 0
    r2 = 1 - squared / variation if variation > 0 else float(not squared)
    return Evaluation(n, left_out, math.sqrt(spread / n), rmse=math.sqrt(squared / n), mae=absolute / n, r2=r2)


def _of_classes(rows: Rows, compiler: Compiler, weight: str | None) -> Evaluation:
    model, engine, dialect = compiler.model, rows.engine, compiler.dialect
    truth = _truth(rows, model, weight)
    least = dialect.greatest([exp.column("chance"), dialect.literal(sys.float_info.epsilon)])  # As scikit-learn clips.
    stored: list[Relation] = []

    def fetch() -> pa.Table:
        stored.append(engine.store(Relation(_alike_rows(rows, compiler, truth))))
        most = (MAX_CLASSES + 2) * len(model.target.classes)
        return engine.fetch(select(PAIRS, alike=stored[-1].table.copy(), chance=least, most=most))

    pairs = plainly_if_possible(compiler, rows, fetch, ["complete"])
    n, left_out = _size(pairs, rows)
    confusion = _confusion(model, rows, pairs)
    right = pd.Series(np.diag(confusion), confusion.index.rename(None))
    commonest = max(model.root.counts, key=model.root.counts.__getitem__)
    evaluation = Evaluation(
        n,
        left_out,
        baseline=float(confusion.sum(axis=1).to_dict()[commonest] / n),
        accuracy=float(right.sum() / n),
        confusion=confusion,
        precision=(right / confusion.sum(axis=0).to_numpy()).fillna(0),
        recall=(right / confusion.sum(axis=1).to_numpy()).fillna(0),
        log_loss=float(np.nansum(doubles(pairs["loss"])) / n),
    )
    if model.target.positive is None:
        return evaluation
    positive = model.target.classes[model.target.positive]
    curve = select(CURVE, alike=stored[-1].table.copy(), positive=dialect.comparand(positive), points=CURVE_POINTS)
    return _with_curves(replace(evaluation, positive=positive), engine.fetch(curve))


def _truth(rows: Rows, model: Model, weight: str | None) -> dict[str, exp.Expr]:
    if (actual := rows.actual(model)) is None:
        raise _nothing_to_judge(rows)
    return {"y": actual, "w": sql("CASE WHEN :y IS NOT NULL THEN :w END", y=actual.copy(), w=rows.weight(weight))}


def _alike_rows(rows: Rows, compiler: Compiler, truth: dict[str, exp.Expr]) -> exp.Select:
    """The rows, grouped by truth, label, the `chance` that the truth was given and the positive class's `score`."""
    target = compiler.model.target
    places = range(len(target.classes))
    needed = [target.positive or 0] if len(places) == 2 else places
    shares = [exp.column(f"p{place}") if place in needed else 1 - exp.column(f"p{1 - place}") for place in places]
    whens = [
        exp.If(this=exp.column("y").eq(compiler.dialect.comparand(label)), true=share)
        for label, share in zip(target.classes, shares, strict=True)
    ]
    compiler.expect(scores=1 + len(needed))
    scored = compiler.select_named(
        {**truth, "guess": compiler.coded(), **{f"p{k}": compiler.estimate(k) for k in needed}}
    )
    chance = exp.Case(ifs=whens, default=exp.Literal.number(0))
    return select(ALIKE_ROWS, scored=scored, chance=chance, score=shares[target.positive or 0])


def _size(sums: pa.Table, rows: Rows) -> tuple[float, int]:
    """The weight of the rows that can be judged, and the number that cannot."""
    if not (n := float(np.nansum(doubles(sums["weight"])))):
        raise _nothing_to_judge(rows)
    return n, int(doubles(sums["left_out"]).sum())


def _nothing_to_judge(rows: Rows) -> SQLTreeError:
    return SQLTreeError(f"There is nothing to evaluate: no row of {rows.source.name} has a target and a weight.")


def _confusion(model: Model, rows: Rows, pairs: pa.Table) -> pd.DataFrame:
    """A square table over the tree's classes, and after them any others that the rows hold."""
    pairs = pairs.filter(doubles(pairs["weight"]) > 0)
    actual = rows.labels(pairs["y"], model)
    classes = [*model.target.classes, *sorted(set(actual).difference(model.target.classes))]
    places = {label: place for place, label in enumerate(classes)}
    if len(classes) > MAX_CLASSES:
        raise SQLTreeError(f"The target {model.target.name} has too many values in {rows.source.name} to be classes.")
    weights = np.zeros((len(classes), len(classes)))
    np.add.at(weights, ([places[label] for label in actual], pairs["guess"].to_numpy()), doubles(pairs["weight"]))
    return pd.DataFrame(weights, pd.Index(classes, name="actual"), pd.Index(classes, name="predicted"))


def _with_curves(evaluation: Evaluation, curve: pa.Table) -> Evaluation:
    threshold, weight, hits, outranked = map(doubles, curve.columns)
    misses = (weight - hits).cumsum()
    weight, hits = weight.cumsum(), hits.cumsum()
    with np.errstate(invalid="ignore", divide="ignore"):
        auc = float(outranked.sum() / (hits[-1] * misses[-1]))
        reached, found, rate = weight / weight[-1], hits / hits[-1], hits / weight
        gains = {"share_of_rows": reached, "share_of_positives": found, "rate": rate, "lift": rate / rate[-1]}
        roc = {"fpr": [0, *misses / misses[-1]], "tpr": [0, *found]}
    return replace(evaluation, auc=auc, gains=pd.DataFrame({"threshold": threshold, **gains}), roc=pd.DataFrame(roc))
