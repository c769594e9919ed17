"""Finding the independent observations among the rows, so that none is on both sides of validation."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import pdtrc
from sqlglot import exp

from sqltree.binning.copies import FEW_DISTINCT_ROWS, MANY_COPIES, CopyCounts, count_copies, discrete_values
from sqltree.binning.encoding import EncodedRows
from sqltree.options import WeightType
from sqltree.sources.training_rows import sum_of_weights
from sqltree.syntax import select, sql


class Observations(NamedTuple):
    """How many independent observations each distinct row stands for.

    Attributes:
        per_row: SQL for that number, in the column `n`; None if every distinct row is one observation.
        n_copies: The number of rows that only repeat an observation.
    """

    per_row: exp.Expr | None = None
    n_copies: float = 0


def merge_copies(rows: EncodedRows, weights_are_counts: bool, apart: list[str]) -> EncodedRows:
    """Replace the copies of a row with one row of their total weight `w` and their number `n`.

        SELECT codes0, y, CAST(COUNT(*) AS DOUBLE) AS w, CAST(COUNT(*) AS DOUBLE) AS n FROM rows GROUP BY codes0, y

    Args:
        apart: Further columns, in which copies must agree too.
    """
    query = select(
        "SELECT :columns, :weight AS w, :count AS n FROM :rows GROUP BY :columns",
        columns=[*rows.value_columns(), *map(exp.column, apart)],
        weight=exp.cast(sum_of_weights(rows.is_weighted), "DOUBLE"),
        count=exp.cast(sum_of_weights(rows.is_weighted and weights_are_counts), "DOUBLE"),
        rows=rows.relation.table,
    )
    return replace(rows.then("merged", query), is_weighted=True)


def has_copies(rows: EncodedRows, finds_blocks: bool) -> bool:
    """Test cheaply for many copies, or for a block of them. Distinct rows fill hash buckets as Poisson counts.

    A block stands out from about 12 copies in 200,000 rows, and from about 45 in 10 million.

    SELECT n, COUNT(*) AS buckets FROM (SELECT COUNT(*) AS n FROM rows GROUP BY <hash of codes0, y> % 262144) GROUP BY n
    """
    n_buckets = 2**18 if finds_blocks else 2**10
    bucket = sql(":hash % :n_buckets", hash=rows.engine.row_hash(rows.value_columns()), n_buckets=n_buckets)
    query = select(
        "SELECT n, COUNT(*) AS buckets FROM (SELECT COUNT(*) AS n FROM :rows GROUP BY :bucket) AS counts GROUP BY n",
        rows=rows.relation.table,
        bucket=bucket,
    )
    n, buckets = (column.to_numpy().astype(float) for column in rows.engine.fetch(rows.relation.statement(query)))
    mean = n @ buckets / n_buckets
    variance = n**2 @ buckets / n_buckets - mean**2
    return bool(variance > 1.25 * mean or pdtrc(n.max() - 1, mean) * n_buckets < 1e-4)


def find_observations(merged: EncodedRows, weight_type: WeightType | None) -> Observations:
    """Decide which counts of `merge_copies` are counts of independent rows. `weight_type` is the user's option."""
    if weight_type == "count":
        return Observations(sql("n"))
    counts = count_copies(merged.engine, merged.relation, merged.value_columns()[:-1])
    if not counts.copies:
        return Observations()
    n_values = (m.n_bins if m.has_ranges else discrete_values(m.column, len(m.values)) for m in merged.mappers)
    if counts.is_tiny or counts.repeat_by_chance(n_values):
        repeats = _repeats_of_the_table(merged, counts)
        count = sql("n / :repeats", repeats=repeats) if repeats > 1 else sql("n")
        return Observations(count, (counts.distinct_rows + counts.copies) * (1 - 1 / repeats))
    # A few blocks among single rows are a sentinel or a default. Many are a class that was oversampled.
    if counts.is_mostly_single and 0 < counts.blocks <= np.clip(counts.distinct_rows / 100, 1, FEW_DISTINCT_ROWS):
        return Observations(sql("CASE WHEN n >= :many THEN n ELSE 1 END", many=MANY_COPIES))
    return Observations(None, counts.copies)


def design_effect(rows: EncodedRows, observations: Observations, has_weights: bool) -> float:
    """Return Kish's factor on the variance of a sum over merged rows, against as many independent rows of weight 1.

    SELECT SUM(w * w / <number of observations>) / SUM(w) AS factor FROM rows
    """
    squares = sql("w * w" if has_weights else "w * n")  # An exposure is no weight: it does not multiply an observation.
    if observations.per_row:
        squares = sql(":squares / :count", squares=squares, count=observations.per_row.copy())
    query = select("SELECT SUM(:squares) / SUM(w) AS factor FROM :rows", squares=squares, rows=rows.relation.table)
    return max(float(rows.engine.fetch(rows.relation.statement(query))[0][0].as_py()), 1.0)


def design_effect_of_groups(rows: EncodedRows, value: exp.Expr) -> float:
    """Return the same factor where rows come in groups. It is measured by how much a `value` agrees within groups."""
    query = select(
        """
        SELECT SUM(w) AS w, SUM(total) AS total, SUM(squares) AS squares,
            SUM(w * w) AS w_w, SUM(w * total) AS w_total, SUM(total * total) AS total_total
        FROM (
            SELECT SUM(:w) AS w, SUM(:w * :value) AS total, SUM(:w * :value * :value) AS squares
            FROM :rows WHERE group_number IS NOT NULL GROUP BY group_number
        ) AS by_group
        """,
        w=sql("w") if rows.is_weighted else exp.cast(sql("1"), "DOUBLE"),
        value=value,
        rows=rows.relation.table,
    )
    found = rows.engine.fetch(rows.relation.statement(query))
    weight, total, squares, w_w, w_total, total_total = (column[0].as_py() or 0.0 for column in found)
    mean = total / (weight or 1)
    of_groups, of_rows = total_total - 2 * mean * w_total + mean * mean * w_w, squares - mean * total
    return float(max(of_groups / of_rows, 1.0)) if of_rows > 1e-12 * squares else 1.0


def _repeats_of_the_table(merged: EncodedRows, counts: CopyCounts) -> int:
    """Return k if the whole table was written k times, which shows as a small factor of every count. Otherwise 1."""
    least = int(counts.least_count)
    if counts.is_tiny or not 1 < least < MANY_COPIES:
        return 1
    template = "SELECT 1 AS found FROM :rows WHERE n / :least <> ROUND(n / :least) LIMIT 1"
    query = select(template, rows=merged.relation.table, least=least)
    return 1 if len(merged.engine.fetch(merged.relation.statement(query))) else least
