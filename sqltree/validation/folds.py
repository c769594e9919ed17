"""Assigning rows to validation folds: the rows that each tree learns from, and those held out from it."""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Floats
from sqltree.binning.description import DataDescription
from sqltree.binning.encoding import EncodedRows, encode
from sqltree.binning.value_counts import sample_values
from sqltree.engines.primitives import PRIME, scramble
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Role
from sqltree.options import DataOptions
from sqltree.sources.training_rows import TrainingRows
from sqltree.syntax import alias, select, sql
from sqltree.validation import observations
from sqltree.validation.plan import ValidationPlan


class Folds(NamedTuple):
    """Each row once for every tree that uses it, with the number of that tree in `node`.

    Attributes:
        design_effect: The factor by which weights, copies and groups raise the variance of a sum over the rows.
        n_copies: The number of rows that stay in one fold with another because they repeat it.
    """

    training: EncodedRows
    held_out: EncodedRows | None
    n_trees: int
    design_effect: float = 1.0
    n_copies: float = 0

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


def encode_for(description: DataDescription, plan: ValidationPlan | None, seed: int) -> EncodedRows:
    """Encode the rows, with the column that `assign_folds` needs for this plan."""
    latest = mark_latest_rows(description.rows, plan.latest_share, seed) if plan and plan.latest_share else None
    return encode(description, held_out=latest, group=description.group if plan and plan.share else None)


def assign_folds(
    rows: EncodedRows,
    description: DataDescription,
    plan: ValidationPlan | None,
    options: DataOptions,
    divides_missing: bool = False,
) -> Folds:
    """Put each row in a bucket, and hold out a range of buckets from each tree."""
    share = plan.share if plan else None
    is_grouped = share is not None and description.group is not None
    apart = ["group_number"] * is_grouped + ["held_out"] * (plan is not None and share is None)
    rows, is_merged = merged_rows(rows, description, options.seed, apart, share is not None, divides_missing)
    if plan is None:
        return Folds(rows.then("root", select("SELECT *, 0 AS node FROM :rows", rows=rows.relation.table)), None, 1)

    found, design_effect = observations.Observations(), 1.0
    if is_grouped:
        design_effect = observations.design_effect_of_groups(rows, _comparable_target(description))
    elif is_merged and share:
        found = observations.find_observations(rows, options.weight_type)
        if found.n_copies or description.weight_type == "importance":
            design_effect = observations.design_effect(rows, found, has_weights=description.weight_type is not None)

    if share is None:
        bucket, low, high = sql("held_out"), np.array([0] * plan.refits + [1]), np.array([0] * plan.refits + [2])
    else:
        bucket = _bucket(rows, share, is_grouped, options.seed)
        high = np.arange(1 - plan.refits, plan.n_folds + 1) * share.numerator
        low = np.maximum(high - share.numerator, 0)
    trees = pa.table({"node": range(plan.n_trees), "low": low, "high": high})
    held_out_share = (high - low) / (share.denominator if share else 1)
    is_training, is_held_out = sql(":b < low OR :b >= high", b=bucket), sql(":b >= low AND :b < high", b=bucket)
    training = _rows_of_trees(rows, "training", trees, is_training, 1 - held_out_share, found.per_row)
    held_out = _rows_of_trees(rows, "held_out", trees, is_held_out, held_out_share, found.per_row)
    rows.engine.prepare_to_group(rows.n_rows * plan.n_trees)
    training = replace(training, n_rows=rows.n_rows * plan.n_trees)
    return Folds(training, held_out, plan.n_trees, design_effect, found.n_copies)


def merged_rows(
    rows: EncodedRows,
    description: DataDescription,
    seed: int,
    apart: list[str],
    at_random: bool = True,
    divides_missing: bool = False,
) -> tuple[EncodedRows, bool]:
    """Merge the copies of each row where that matters, and shuffle a small table. Also return whether it did.

    It matters because a hash of a row's values treats all its copies alike, both in drawing the folds and in routing
    light fractional rows. On a large table merging is slow, so it is done only if there are copies or weights.

    Args:
        apart: As in `merge_copies`.
        at_random: Whether rows will be held out at random.
        divides_missing: Whether growth will divide the rows that lack a value.
    """
    is_grouped, is_needed = "group_number" in apart, at_random
    if rows.is_large:
        routes_by_hash = divides_missing and any(mapper.column.null_share for mapper in rows.mappers)
        uses_hash = (at_random and not is_grouped) or routes_by_hash
        is_needed = uses_hash and (rows.is_weighted or observations.has_copies(rows, finds_blocks=at_random))
    if not is_needed:
        return rows, False
    merged = observations.merge_copies(rows, description.weight_type == "count", apart)
    return _replace_stored(rows, merged if rows.is_large else _shuffle(merged, is_grouped, seed)), True


def _bucket(rows: EncodedRows, share: Fraction, is_grouped: bool, seed: int) -> exp.Expr:
    """Return a number below the share's denominator. Consecutive ranks, or groups, go to the folds in turn."""
    width, n_buckets = share.numerator, share.denominator
    if not rows.is_large:
        return sql("(shuffled_rank - 1) * :width % :n_buckets", width=width, n_buckets=n_buckets)
    number = rows.engine.row_hash([*rows.value_columns(), exp.Literal.number(seed)])
    if is_grouped:
        of_group = sql("(group_number - 1 + :seed) * :width", seed=int(seed), width=width)
        number = sql("COALESCE(:of_group, :of_row)", of_group=of_group, of_row=number)
    return sql(":number % :n_buckets", number=number, n_buckets=n_buckets)


def _comparable_target(description: DataDescription) -> exp.Expr:
    """Return the target as a number from 0 to 1: whether it is the commonest class, or its place in its range."""
    if description.classes:
        return sql("CASE WHEN y = :commonest THEN 1 ELSE 0 END", commonest=int(description.classes.weights.argmax()))
    return description.rows.scaled_target()[0]


def _rows_of_trees(
    rows: EncodedRows, step: str, trees: pa.Table, belongs: exp.Expr, share: Floats, n_observations: exp.Expr | None
) -> EncodedRows:
    """Pair each row with the trees for which it `belongs` on one side of validation.

        SELECT codes0, y, node FROM rows CROSS JOIN (VALUES ...) AS trees WHERE bucket < low OR bucket >= high

    Chance would spread a row of n observations over both sides. So its bucket decides where only 1 / sqrt(n) of it
    goes, and the side gets its `share` of the rest. That gives the mean and variance of chance.
    """
    columns = [*rows.value_columns(), exp.column("node")]
    if n_observations:
        trees = trees.append_column("share", pa.array(share))
        by_bucket = sql("CASE WHEN :n > 1 THEN 1 / SQRT(:n) ELSE 1 END", n=n_observations.copy())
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


def _shuffle(rows: EncodedRows, is_grouped: bool, seed: int) -> EncodedRows:
    """Number the rows in `shuffled_rank`: by target, so that folds are stratified, and at random within it.

    The rows of a group get one number, by their greatest target. Only sorting and integer arithmetic are used, so that
    every engine and every row order gives the same folds.

        WITH sorted AS (SELECT *, ROW_NUMBER() OVER (ORDER BY codes0, y) AS sorted_rank FROM rows)
        SELECT *, DENSE_RANK() OVER (ORDER BY y, <hash of sorted_rank, seed>, sorted_rank) AS shuffled_rank FROM sorted
    """
    keys = [*rows.value_columns(), *[sql("COALESCE(group_number, 0)")] * is_grouped]
    rank: exp.Expr = exp.Window(this=exp.RowNumber(), order=exp.Order(expressions=[exp.Ordered(this=k) for k in keys]))
    if is_grouped:
        rank = sql("COALESCE(2 * group_number, 2 * :of_row + 1)", of_row=rank)
    rows = rows.then("sorted", select("SELECT *, :rank AS sorted_rank FROM :rows", rank=rank, rows=rows.relation.table))
    if is_grouped:
        template = "SELECT *, MAX(y) OVER (PARTITION BY sorted_rank) AS stratum FROM :rows"
        rows = rows.then("stratified", select(template, rows=rows.relation.table))
    query = select(
        "SELECT *, DENSE_RANK() OVER (ORDER BY :stratum, :hash, sorted_rank) AS shuffled_rank FROM :rows",
        stratum=exp.column("stratum" if is_grouped else "y"),
        hash=scramble(sql("sorted_rank + :seed", seed=(int(seed) * 1_000_003) % PRIME)),
        rows=rows.relation.table,
    )
    return rows.then("shuffled", query)


def _replace_stored(old: EncodedRows, new: EncodedRows) -> EncodedRows:
    stored = replace(new, relation=new.engine.store(new.relation))
    old.engine.release(old.relation)
    return stored
