"""The k rows with the highest scores, overall or within each group."""

import re
from numbers import Integral

import pandas as pd
from sqlglot import exp

from sqltree.analysis.scoring import ScoringSource, add_columns, open_scoring, to_floats
from sqltree.compiler.compiler import class_index_of
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind, Names, listed
from sqltree.model.fitted import Model
from sqltree.syntax import select, sql

# Rows are ranked by `expected_value`: the score, times the `value` column if there is one.
CANDIDATES = """
    SELECT * FROM (SELECT scored.*, :expected_value AS expected_value FROM :scored AS scored) AS valued WHERE :cutoff
"""
KTH_VALUE = """
    SELECT expected_value FROM :candidates AS candidates
    WHERE expected_value IS NOT NULL ORDER BY expected_value DESC LIMIT 1 OFFSET :offset
"""
RANKED = """
    SELECT * FROM (SELECT candidates.*, :row_rank AS row_rank, :tied AS tied FROM :candidates AS candidates) AS ranked
"""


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
    """Implements `Tree.top`. With one `per` column, which is `c0`, the query has this form:

    SELECT * FROM (
        SELECT candidates.*,
            ROW_NUMBER() OVER (PARTITION BY c0 ORDER BY expected_value DESC, c0, c1) AS row_rank,
            COUNT(*) OVER (PARTITION BY c0, expected_value) AS tied
        FROM (...) AS candidates
    ) AS ranked WHERE row_rank <= 5 ORDER BY c0, row_rank
    """
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise SQLTreeError(f"k must be a whole number of rows, at least 1, not {k!r}.")
    k = int(k)
    class_index = _ranking_class_index(model, positive)
    with open_scoring(model, data, con) as (rows, compiler):
        groups = listed(per)
        kept = listed([*groups, *(rows.source.fields if keep is None else listed(keep))])
        tie_breakers = [_parse_sort_key(rows, text) for text in listed(tie_break)]
        # The kept columns break any remaining ties, so that the same rows come back every time.
        tie_breakers += [(name, False) for name in kept if rows.source.column(name).kind is not Kind.OTHER]
        names = listed([*kept, *(name for name, _ in tie_breakers)])
        columns = {**rows.kept_columns(names), "score": compiler.estimate(class_index)}
        if value is not None:
            columns["amount"] = rows.numeric_column(value, "value")

        def candidates(cutoff: exp.Expr) -> exp.Select:
            scored = compiler.select_named(columns)
            expected_value = sql("score" if value is None else "score * amount")
            return select(CANDIDATES, scored=scored, expected_value=expected_value, cutoff=cutoff)

        def key(name: str) -> exp.Expr:
            """One of the user's columns, in the form to sort or partition by."""
            return compiler.dialect.value(exp.column(f"c{names.index(name)}"), rows.source.column(name).kind)

        # Each group has its own k-th value, so with groups no one cutoff applies.
        cutoff = sql("1 = 1") if groups else _top_k_cutoff(rows, candidates(sql("1 = 1")), k)
        order = [_ordered(exp.column("expected_value"), descending=True)]
        order += [_ordered(key(name), descending) for name, descending in tie_breakers]
        rank = exp.Window(this=exp.RowNumber(), partition_by=[*map(key, groups)], order=exp.Order(expressions=order))
        tied = exp.Window(this=sql("COUNT(*)"), partition_by=[*map(key, groups), exp.column("expected_value")])
        query = select(RANKED, candidates=candidates(cutoff), row_rank=rank, tied=tied)
        query = query.where(sql("row_rank <= :k", k=k), copy=False)
        query = query.order_by(*(_ordered(key(name)) for name in groups), "row_rank", copy=False)
        table = rows.engine.fetch(query)
        frame = rows.kept_frame(table, kept)

    added: dict[str, object] = {"probability" if model.target.classes else "prediction": to_floats(table["score"])}
    if value is not None:
        added["expected_value"] = to_floats(table["expected_value"])
    added["rank"] = to_floats(table["row_rank"]).astype(int)
    added["tied"] = to_floats(table["tied"]).astype(int)
    return add_columns(frame, added)


def _ranking_class_index(model: Model, positive: object) -> int:
    """The index of the class whose probability ranks the rows; 0 for regression."""
    if positive is not None:
        return class_index_of(model, positive, "positive")
    if len(model.target.classes) > 1 and model.target.positive is None:
        raise SQLTreeError(f"Say which class to rank by, as in positive={model.target.classes[0]!r}.")
    return model.target.positive or 0


def _parse_sort_key(rows: ScoringSource, text: str) -> tuple[str, bool]:
    """Parse `spend` or `spend DESC` into the column's name and whether the order is descending."""
    if text not in rows.source.fields and (match := re.fullmatch(r"(.+?)\s+(asc|desc)", text, re.IGNORECASE)):
        return match[1], match[2].lower() == "desc"
    return text, False


def _top_k_cutoff(rows: ScoringSource, candidates: exp.Select, k: int) -> exp.Expr:
    """The predicate `expected_value >= <the k-th highest>`, or `1 = 1` if fewer than k rows have a value.

    The query for that value is cheap, and the predicate saves sorting all the other rows.
    """
    kth = to_floats(rows.engine.fetch(select(KTH_VALUE, candidates=candidates, offset=k - 1))["expected_value"])
    if not len(kth):
        return sql("1 = 1")
    return sql("expected_value >= :kth", kth=rows.engine.dialect.literal(float(kth[0])))


def _ordered(key: exp.Expr, descending: bool = False) -> exp.Expr:
    return exp.Ordered(this=key, desc=descending, nulls_first=False)
