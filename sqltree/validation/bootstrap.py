"""The bootstrap samples of a forest, and its score on the rows that each tree did not see."""

import math
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.binning.description import DataDescription
from sqltree.binning.encoding import EncodedRows
from sqltree.binning.splits import BinSplits
from sqltree.engines.primitives import PRIME, scramble
from sqltree.histograms.recount import rows_at_leaves
from sqltree.induction.objectives.base import Objective
from sqltree.model.tree_arrays import TreeArrays
from sqltree.options import DataOptions
from sqltree.syntax import Relation, alias, select, sql
from sqltree.validation import observations
from sqltree.validation.folds import Folds, merged_rows

POISSON_QUANTILES = [int(PRIME * p) for p in accumulate(math.exp(-1) / math.factorial(k) for k in range(6))]
"""A hash below the k-th of these draws a row k times. A Poisson count of mean 1 needs no pass over all the rows."""
SAMPLE_ROWS = 120_000
"""By default a tree's sample comes from no more rows than this. More would hardly improve a tree of 500 leaves."""
SCORED_ROWS = 50_000
"""The out-of-bag score of a table with over twice this many rows comes from a sample of this size."""


def draw_samples(
    rows: EncodedRows, description: DataDescription, n_trees: int, subsample: float | None, options: DataOptions
) -> Folds:
    """Weight each observation for each tree by a hash. A group is one observation, and so are the copies of a row.

    SELECT codes0, y, node, w * times AS w FROM (SELECT *, <0, 1, 2... by a hash> AS times FROM rows CROSS JOIN trees)
    """
    engine, is_grouped, found = rows.engine, description.group is not None, observations.Observations()
    rows, is_merged = merged_rows(rows, description, options.seed, apart=["group_number"] * is_grouped)
    if is_merged:
        count = rows.relation.statement(select("SELECT COUNT(*) FROM :rows", rows=rows.relation.table))
        rows = replace(rows, n_rows=int(engine.fetch(count)[0][0].as_py()))
    if is_merged and not is_grouped:
        found = observations.find_observations(rows, options.weight_type)
    share = subsample or min(SAMPLE_ROWS / rows.n_rows, 1)
    times, weight = (
        _times_drawn(rows, share, found, options.seed),
        exp.cast(sql("w" if rows.is_weighted else "1"), "DOUBLE"),
    )

    def part(rows: EncodedRows, weight: exp.Expr, condition: exp.Expr, share: float) -> EncodedRows:
        paired = _with_draws(rows, n_trees, is_grouped, options.seed)
        columns = [*rows.value_columns(), exp.column("node"), alias(weight, "w")]
        query = select("SELECT :columns FROM :rows WHERE :kept", columns=columns, rows=paired.table, kept=condition)
        stored = engine.store(paired.then("drawn", query))
        return replace(rows, relation=stored, is_weighted=True, n_rows=math.ceil(rows.n_rows * n_trees * share))

    in_bag = part(rows, sql(":w * :times", w=weight.copy(), times=times), sql(":times > 0", times=times), share)
    out_of_bag = part(_rows_to_score(rows), weight, sql("draw < :end", end=POISSON_QUANTILES[0]), 1.0)
    engine.prepare_to_group(in_bag.n_rows)
    return Folds(in_bag, out_of_bag, n_trees, n_copies=found.n_copies)


def _times_drawn(rows: EncodedRows, share: float, found: observations.Observations, seed: int) -> exp.Expr:
    """Return the factor on a row's weight in one tree. Its mean is 1, also where the tree keeps a `share` of rows."""
    whens = [exp.If(this=sql("draw < :end", end=end), true=exp.convert(k)) for k, end in enumerate(POISSON_QUANTILES)]
    times: exp.Expr = exp.Case(ifs=whens, default=exp.convert(len(whens)))
    if share < 1:
        times = sql(
            "CASE WHEN :hash < :bound THEN :times / :share ELSE 0 END",
            hash=rows.engine.row_hash([*rows.value_columns(), exp.column("node"), exp.Literal.number(seed)]),
            bound=int(PRIME * share),
            times=times,
            share=rows.engine.dialect.literal(float(share)),
        )
    if found.per_row:  # The draws of n observations add up to n, give or take its square root.
        times = sql("1 + (:times - 1) / SQRT(CASE WHEN :n > 1 THEN :n ELSE 1 END)", times=times, n=found.per_row)
    return times


def _with_draws(rows: EncodedRows, n_trees: int, is_grouped: bool, seed: int) -> Relation:
    """Pair each row with each tree, and give the pair a `draw` in `range(PRIME)`."""
    engine, salts = rows.engine, np.random.default_rng(seed).integers(PRIME, size=n_trees)
    identity, draw = sql("shuffled_rank"), scramble(sql("CAST(observation AS BIGINT) + salt"))
    if rows.is_large:
        identity, draw = engine.row_hash(rows.value_columns()), engine.row_hash([sql("observation + salt")])
        identity = sql("COALESCE(group_number, :of_row)", of_row=identity) if is_grouped else identity
    query = select(
        """SELECT observations.*, node, :draw AS draw
        FROM (SELECT *, :identity AS observation FROM :rows) AS observations CROSS JOIN :trees AS trees""",
        draw=draw,
        identity=identity,
        rows=rows.relation.table,
        trees=engine.constant_table(pa.table({"node": np.arange(n_trees, dtype=np.int32), "salt": salts})),
    )
    return rows.relation.then("paired", query)


def _rows_to_score(rows: EncodedRows) -> EncodedRows:
    if rows.n_rows <= 2 * SCORED_ROWS:
        return rows
    query = select(
        "SELECT * FROM :rows WHERE :hash < :bound",
        rows=rows.relation.table,
        hash=rows.engine.row_hash([*rows.value_columns(), exp.Literal.number(0)]),
        bound=PRIME * SCORED_ROWS // rows.n_rows,
    )
    return replace(rows.then("scored", query), n_rows=SCORED_ROWS)


def out_of_bag_score(rows: EncodedRows, trees: TreeArrays, splits: BinSplits, objective: Objective) -> float | None:
    """Return the accuracy or R2 of each row's mean over the trees that did not see it. None if there is no such row."""
    is_wanted = trees.is_leaf[:, None] & ((trees.value > 0) | (not objective.target.classes))
    node, output = np.nonzero(is_wanted)
    value = objective.in_units_of_sums(trees.value[node, output])
    leaves = rows.engine.constant_table(pa.table({"leaf": node, "label": output, "estimate": value}))
    at_leaves = rows_at_leaves(rows, trees, splits)
    words = rows.value_columns()[:-1]
    # Rows with the same codes and target reach the same leaves. Each leaf belongs to another tree.
    votes = select(
        """SELECT :words, y, label, SUM(w * estimate) AS total, SUM(w) AS weight, COUNT(DISTINCT leaf) AS n_trees
        FROM :rows AS r JOIN :leaves AS leaves ON node = leaf GROUP BY :words, y, label""",
        words=words,
        rows=at_leaves.relation.table,
        leaves=leaves,
    )
    if objective.target.classes:
        query = select(
            """SELECT SUM(CASE WHEN label = y THEN weight / n_trees ELSE 0 END) / SUM(weight / n_trees) FROM (
                SELECT *, ROW_NUMBER() OVER (PARTITION BY :words, y ORDER BY total DESC, label) AS place
                FROM :votes AS votes
            ) AS ranked WHERE place = 1""",
            words=words,
            votes=votes,
        )
        accuracy = rows.engine.fetch(at_leaves.relation.statement(query))[0][0].as_py()
        return None if accuracy is None else float(accuracy)
    aggregates, literal = objective.bin_aggregates, rows.engine.dialect.literal
    query = select(
        """SELECT SUM(w), SUM(w * y), SUM(w * y * y), SUM(w * (y - mean) * (y - mean))
        FROM (
            SELECT weight / n_trees AS w, (y - :offset) / :unit AS y, total / weight AS mean FROM :votes AS votes
        ) AS r""",
        offset=literal(aggregates.offset),
        unit=literal(aggregates.unit),
        votes=votes,
    )
    *sums, errors = (column[0].as_py() for column in rows.engine.fetch(at_leaves.relation.statement(query)).columns)
    return None if errors is None else float(objective.validation_score(np.array(errors), np.array(sums)))
