"""Assigning rows to validation folds: the rows that each tree learns from, and those held out from it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Floats
from sqltree.binning.encoding import EncodedRows
from sqltree.binning.value_counts import sample_values
from sqltree.engines.primitives import PRIME, scramble
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Role
from sqltree.sources.training_rows import TrainingRows, sum_of_weights
from sqltree.syntax import alias, select, sql
from sqltree.validation.plan import ValidationPlan


class Folds(NamedTuple):
    """Each row once for every tree that uses it, with the number of that tree in `node`."""

    training: EncodedRows
    held_out: EncodedRows | None
    n_trees: int

    @property
    def main_rows(self) -> EncodedRows:
        """The training rows of tree 0."""
        rows = self.training
        if self.n_trees == 1:
            return rows
        main = rows.then("main", select("SELECT * FROM :rows WHERE node = 0", rows=rows.relation.table))
        return replace(main, n_rows=rows.n_rows // self.n_trees)


def mark_latest_rows(rows: TrainingRows, share: float, seed: int) -> exp.Expr:
    """Return an expression that is 1 on about this share of the rows, the latest by the `validate_by` column.

    CASE WHEN x3 > CAST('2024-09-30' AS DATE) THEN 1 ELSE 0 END
    """
    x, column = next((x, column) for x, column in rows.columns.items() if column.role is Role.VALIDATE_BY)
    values, weights, _ = sample_values(rows, {x: column.kind}, seed)[x]
    if len(values) < 2:
        raise SQLTreeError(f'validate_by needs at least two different values in "{column.name}".')
    share_after = 1 - np.cumsum(weights[:-1]) / weights.sum()
    last = values[int(np.abs(share_after - share).argmin())].as_py()
    return sql("CASE WHEN :x > :last THEN 1 ELSE 0 END", x=exp.column(x), last=rows.engine.dialect.literal(last))


def assign_folds(rows: EncodedRows, plan: ValidationPlan | None, seed: int) -> Folds:
    """Put each row in a bucket, and hold out a range of buckets from each tree."""
    share = plan.share if plan else None
    # A hash of a row's values treats all its copies alike, both here and when light fractional rows are routed.
    uses_hash = share is not None or any(mapper.column.null_share for mapper in rows.mappers)
    if rows.is_large and uses_hash and (rows.is_weighted or _has_many_copies(rows)):
        rows = _replace_stored(rows, _merge_copies(rows, is_marked=plan is not None and share is None))
    if plan is None:
        return Folds(rows.then("root", select("SELECT *, 0 AS node FROM :rows", rows=rows.relation.table)), None, 1)

    if share is None:
        bucket, ranges = sql("held_out"), [(1, 2)]
    else:
        width, n_buckets = share.numerator, share.denominator
        ranges = [(fold * width, (fold + 1) * width) for fold in range(plan.n_folds)]
        if rows.is_large:
            row_hash = rows.engine.row_hash([*rows.value_columns(), exp.Literal.number(seed)])
            bucket = sql(":hash % :n_buckets", hash=row_hash, n_buckets=n_buckets)
        else:
            rows = _replace_stored(rows, _shuffle(_merge_copies(rows), seed))
            bucket = sql("shuffled_rank * :width % :n_buckets", width=width, n_buckets=n_buckets)

    low, high = np.array([(0, 0)] * plan.refits + ranges).T
    trees = pa.table({"node": range(plan.n_trees), "low": low, "high": high})
    training_share = held_out_share = None
    if share is not None:
        held_out_share = (high - low) / share.denominator
        training_share = 1 - held_out_share
    training = _rows_of_trees(rows, "training", trees, sql(":b < low OR :b >= high", b=bucket), training_share)
    held_out = _rows_of_trees(rows, "held_out", trees, sql(":b >= low AND :b < high", b=bucket), held_out_share)
    rows.engine.prepare_to_group(rows.n_rows * plan.n_trees)
    return Folds(replace(training, n_rows=rows.n_rows * plan.n_trees), held_out, plan.n_trees)


def _rows_of_trees(
    rows: EncodedRows, step: str, trees: pa.Table, belongs: exp.Expr, share: Floats | None
) -> EncodedRows:
    """Pair each row with the trees for which it `belongs` on one side of validation.

        SELECT codes0, y, node FROM rows CROSS JOIN (VALUES ...) AS trees WHERE bucket < low OR bucket >= high

    A row of weight w stands for w rows, which chance would spread over both sides. So its bucket decides where only
    1 / sqrt(w) of it goes, and the side gets its `share` of the rest. That gives the mean and variance of chance.
    """
    columns = [*rows.value_columns(), exp.column("node")]
    if rows.is_weighted and share is not None:
        trees = trees.append_column("share", pa.array(share))
        by_bucket = sql("CASE WHEN w > 1 THEN 1 / SQRT(w) ELSE 1 END")
        template = "w * (CASE WHEN :belongs THEN :part ELSE 0 END + share * (1 - :part))"
        weight = sql(template, belongs=belongs, part=by_bucket)
        columns, belongs = [*columns, alias(weight, "w")], sql(":weight > 0", weight=weight)
    elif rows.is_weighted:
        columns.append(exp.column("w"))
    query = select(
        "SELECT :columns FROM :rows CROSS JOIN :trees AS trees WHERE :belongs",
        columns=columns,
        rows=rows.relation.table,
        trees=rows.engine.constant_table(trees),
        belongs=belongs,
    )
    return rows.then(step, query)


def _merge_copies(rows: EncodedRows, is_marked: bool = False) -> EncodedRows:
    """Replace the copies of a row with one row of their total weight. Those marked `held_out` stay apart.

    SELECT codes0, y, CAST(COUNT(*) AS DOUBLE) AS w FROM rows GROUP BY codes0, y
    """
    query = select(
        "SELECT :columns, :weight AS w FROM :rows GROUP BY :columns",
        columns=[*rows.value_columns(), *[exp.column("held_out")] * is_marked],
        weight=exp.cast(sum_of_weights(rows.is_weighted), "DOUBLE"),
        rows=rows.relation.table,
    )
    return replace(rows.then("merged", query), is_weighted=True)


def _has_many_copies(rows: EncodedRows, n_buckets: int = 1024) -> bool:
    """Test for copies cheaply. Distinct rows fill hash buckets with a variance equal to the mean, and copies raise it.

    SELECT COUNT(*) AS n FROM rows GROUP BY <hash of codes0, y> % 1024
    """
    bucket = sql(":hash % :n_buckets", hash=rows.engine.row_hash(rows.value_columns()), n_buckets=n_buckets)
    query = select("SELECT COUNT(*) AS n FROM :rows GROUP BY :bucket", rows=rows.relation.table, bucket=bucket)
    counts = rows.engine.fetch(rows.relation.statement(query))["n"].to_numpy()
    return len(counts) < n_buckets or bool(counts.var() > 1.25 * counts.mean())


def _shuffle(rows: EncodedRows, seed: int) -> EncodedRows:
    """Number the rows in `shuffled_rank`: by target, so that folds are stratified, and at random within it.

    Only sorting and integer arithmetic are used, so that every engine and every row order gives the same folds.

        WITH sorted AS (SELECT *, ROW_NUMBER() OVER (ORDER BY codes0, y) AS sorted_rank FROM rows)
        SELECT *, ROW_NUMBER() OVER (ORDER BY y, <hash of sorted_rank, seed>, sorted_rank) AS shuffled_rank FROM sorted
    """
    order = exp.Order(expressions=[exp.Ordered(this=column) for column in rows.value_columns()])
    rank = alias(exp.Window(this=exp.RowNumber(), order=order), "sorted_rank")
    rows = rows.then("sorted", select("SELECT *, :rank FROM :rows", rank=rank, rows=rows.relation.table))
    query = select(
        "SELECT *, ROW_NUMBER() OVER (ORDER BY y, :hash, sorted_rank) AS shuffled_rank FROM :rows",
        hash=scramble(sql("sorted_rank + :seed", seed=(int(seed) * 1_000_003) % PRIME)),
        rows=rows.relation.table,
    )
    return rows.then("shuffled", query)


def _replace_stored(old: EncodedRows, new: EncodedRows) -> EncodedRows:
    stored = replace(new, relation=new.engine.store(new.relation))
    old.engine.release(old.relation)
    return stored
