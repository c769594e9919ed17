"""The k rows with the highest scores, overall or within each group."""

import re

import pandas as pd
from sqlglot import exp

from sqltree.analysis.scoring import ScoringSource, add_columns, open_scoring, to_floats
from sqltree.compiler.compiler import class_index_of
from sqltree.compiler.scorer import Scorer
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind, Names, listed
from sqltree.model.ensemble import AnyModel
from sqltree.option_fields import Range, check_number
from sqltree.syntax import Relation, alias, select, sql

# Rows are ranked by `expected_value`: the score, times the `value` column if there is one.
VALUED = "SELECT scored.*, :expected_value AS expected_value FROM :scored AS scored"
# This saves sorting the rows below the k-th value. If fewer than k rows have a value, all are candidates.
CANDIDATES = """
    SELECT valued.* FROM :valued AS valued CROSS JOIN (
        SELECT MIN(expected_value) AS kth, COUNT(expected_value) AS n_values
        FROM (SELECT expected_value FROM :valued AS valued ORDER BY :descending LIMIT :k) AS best
    ) AS cutoff
    WHERE expected_value >= kth OR n_values < :k
"""
RANKED = """
    SELECT * FROM (SELECT candidates.*, :row_rank AS row_rank, :tied AS tied FROM :candidates AS candidates) AS ranked
"""


def top(
    model: AnyModel,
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
    check_number("k", k, Range(1), whole=True)
    k = int(k)
    class_index = _ranking_class_index(model, positive)
    with open_scoring(model, data, con) as (rows, compiler):
        groups = listed(per)
        kept = listed([*groups, *(rows.source.fields if keep is None else listed(keep))])
        tie_breakers = [_parse_sort_key(rows, text) for text in listed(tie_break)]
        # The kept columns break any remaining ties, so that the same rows come back every time.
        tie_breakers += [(name, False) for name in kept if rows.source.column(name).kind is not Kind.OTHER]
        names = listed([*kept, *(name for name, _ in tie_breakers)])
        row_id = None if groups else _with_row_ids(rows, compiler)
        columns = {"source_row": row_id} if row_id else rows.kept_columns(names)
        columns["score"] = compiler.estimate(class_index)
        if value is not None:
            columns["amount"] = rows.number(value, "value")

        expected_value = sql("score" if value is None else "score * amount")
        valued = select(VALUED, scored=compiler.select(columns), expected_value=expected_value)

        def key(name: str) -> exp.Expr:
            """One of the user's columns, in the form to sort or partition by."""
            return compiler.dialect.value(exp.column(f"c{names.index(name)}"), rows.source.column(name).kind)

        order = [_ordered(exp.column("expected_value"), descending=True)]
        candidates = Relation(valued)
        if not groups:  # Each group has its own k-th value, so with groups no one cutoff applies.
            # The query reads these rows twice, and a source such as a sample would give other rows each time.
            stored = candidates.then("valued", valued).materialized()
            candidates = stored.then("candidates", select(CANDIDATES, valued=stored.table, descending=order, k=k))
        if row_id:
            candidates = _with_kept_columns(candidates, rows, names)
        order += [_ordered(key(name), descending) for name, descending in tie_breakers]
        rank = exp.Window(this=exp.RowNumber(), partition_by=[*map(key, groups)], order=exp.Order(expressions=order))
        tied = exp.Window(this=sql("COUNT(*)"), partition_by=[*map(key, groups), exp.column("expected_value")])
        query = select(RANKED, candidates=candidates.table, row_rank=rank, tied=tied)
        query = query.where(sql("row_rank <= :k", k=k), copy=False)
        query = query.order_by(*(_ordered(key(name)) for name in groups), "row_rank", copy=False)
        table = rows.engine.fetch(candidates.statement(query))
        frame = rows.kept_frame(table, kept)

    added: dict[str, object] = {"probability" if model.target.classes else "prediction": to_floats(table["score"])}
    if value is not None:
        added["expected_value"] = to_floats(table["expected_value"])
    added["rank"] = to_floats(table["row_rank"]).astype(int)
    added["tied"] = to_floats(table["tied"]).astype(int)
    return add_columns(frame, added)


def _with_row_ids(rows: ScoringSource, compiler: Scorer) -> exp.Expr | None:
    """Have the compiler's query read the table's row ids, if it has any, and return that column.

    Then only the few candidates need the kept columns, which would take longer to carry along than all else.
    """
    engine, table = rows.engine, rows.source.table
    if not (engine.row_id and isinstance(table, exp.Table) and engine.has_row_ids(table)):
        return None
    numbered = select("SELECT *, :id AS sqltree_source_row FROM :rows", id=exp.column(engine.row_id), rows=table.copy())
    compiler.query.table = engine.dialect.render(numbered.subquery())
    return exp.column("sqltree_source_row")


def _with_kept_columns(candidates: Relation, rows: ScoringSource, names: list[str]) -> Relation:
    query = select(
        "SELECT :columns FROM :candidates AS candidates JOIN :rows AS source ON :id = candidates.source_row",
        columns=[sql("candidates.*"), *(alias(column, name) for name, column in rows.kept_columns(names).items())],
        candidates=candidates.table,
        rows=rows.source.table.copy(),
        id=exp.column(rows.engine.row_id or "", "source"),
    )
    return candidates.then("kept", query)


def _ranking_class_index(model: AnyModel, positive: object) -> int:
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


def _ordered(key: exp.Expr, descending: bool = False) -> exp.Expr:
    return exp.Ordered(this=key, desc=descending, nulls_first=False)
