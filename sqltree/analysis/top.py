"""The rows to act on first, when there is a budget for only so many."""

import re
from numbers import Integral

import pandas as pd
from sqlglot import exp

from sqltree.analysis.predict import doubles
from sqltree.analysis.rows import Rows, add_columns, scoring
from sqltree.compiler.compiler import place_of
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind, Names, listed
from sqltree.model.fitted import Model
from sqltree.syntax import select, sql

CANDIDATES = "SELECT * FROM (SELECT scored.*, :merit AS merit FROM :scored AS scored) AS valued WHERE :good_enough"
BEST = "SELECT * FROM (SELECT candidates.*, :place AS place, :tied AS tied FROM :candidates AS candidates) AS ranked"


def top(
    model: Model,
    data: object,
    k: int,
    con: object = None,
    value: str | None = None,
    per: Names = None,
    tie_break: Names = None,
    keep: Names = None,
    positive: object = None,
) -> pd.DataFrame:
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise SQLTreeError(f"k must be a whole number of rows, at least 1, not {k!r}.")
    subject = _subject(model, positive)
    with scoring(model, data, con) as (rows, compiler):
        groups = listed(per)
        kept = listed([*groups, *(rows.source.fields if keep is None else listed(keep))])
        breakers = [_direction(rows, text) for text in listed(tie_break)]
        # The kept columns settle what is still tied, so that the same rows come back every time.
        breakers += [(name, False) for name in kept if rows.source.column(name).kind is not Kind.OTHER]
        names = listed([*kept, *(name for name, _ in breakers)])
        columns = {**rows.kept(names), "score": compiler.estimate(subject)}
        if value is not None:
            columns["amount"] = rows.number(value, "value")

        def candidates(good_enough: exp.Expr) -> exp.Select:
            merit = sql("score" if value is None else "score * amount")
            return select(CANDIDATES, scored=compiler.select_named(columns), merit=merit, good_enough=good_enough)

        def key(name: str) -> exp.Expr:
            return compiler.dialect.value(exp.column(f"c{names.index(name)}"), rows.source.column(name).kind)

        contenders = candidates(sql("1 = 1") if groups else _good_enough(rows, candidates(sql("1 = 1")), k))
        order = [_ordered(exp.column("merit"), True), *(_ordered(key(name), down) for name, down in breakers)]
        place = exp.Window(this=exp.RowNumber(), partition_by=[*map(key, groups)], order=exp.Order(expressions=order))
        tied = exp.Window(this=sql("COUNT(*)"), partition_by=[*map(key, groups), exp.column("merit")])
        best = select(BEST, candidates=contenders, place=place, tied=tied).where(sql("place <= :k", k=k), copy=False)
        table = rows.engine.fetch(best.order_by(*(_ordered(key(name)) for name in groups), "place", copy=False))
        frame = rows.frame(table, kept)

    added: dict[str, object] = {"probability" if model.target.classes else "prediction": doubles(table["score"])}
    if value is not None:
        added["expected_value"] = doubles(table["merit"])
    return add_columns(
        frame, added | {"rank": doubles(table["place"]).astype(int), "tied": doubles(table["tied"]).astype(int)}
    )


def _subject(model: Model, positive: object) -> int:
    """The place in a node's estimate of the figure to rank by."""
    if positive is not None:
        return place_of(model, positive, "positive")
    if len(model.target.classes) > 1 and model.target.positive is None:
        raise SQLTreeError(f"Say which class to rank by, as in positive={model.target.classes[0]!r}.")
    return model.target.positive or 0


def _direction(rows: Rows, text: str) -> tuple[str, bool]:
    """The column that `spend` or `spend DESC` names, and whether its largest values come first."""
    if text not in rows.source.fields and (parts := re.fullmatch(r"(.+?)\s+(asc|desc)", text, re.IGNORECASE)):
        return parts[1], parts[2].lower() == "desc"
    return text, False


def _good_enough(rows: Rows, candidates: exp.Select, k: int) -> exp.Expr:
    """A test for the rows that reach the k-th best merit. Finding that is cheap, and spares sorting all the rest."""
    best = "SELECT merit FROM :rows AS candidates WHERE merit IS NOT NULL ORDER BY merit DESC LIMIT 1 OFFSET :skip"
    kth = doubles(rows.engine.fetch(select(best, rows=candidates, skip=k - 1))["merit"])
    return sql("merit >= :kth", kth=rows.engine.dialect.literal(float(kth[0]))) if len(kth) else sql("1 = 1")


def _ordered(key: exp.Expr, descending: bool = False) -> exp.Expr:
    return exp.Ordered(this=key, desc=descending, nulls_first=False)
