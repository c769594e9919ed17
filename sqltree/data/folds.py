"""Dealing the rows out to several trees: what each one learns from, and what is held out from it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.data.encoding import Encoded, has_many_copies, merge_copies
from sqltree.data.examples import Examples
from sqltree.data.tallies import sample
from sqltree.engines.primitives import PRIME, scramble
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Role
from sqltree.syntax import alias, select, sql

LOTS = 10_000


@dataclass(frozen=True)
class Scheme:
    """What is held out: each of some `folds`, a random `share`, or with neither, the rows marked `held`.

    Attributes:
        refit: Whether tree 0 learns from all rows, beside the trees that have some held out.
    """

    folds: int = 0
    share: float = 0.0
    refit: bool = False


class Deal(NamedTuple):
    """Rows with the number of their tree in `node`."""

    training: Encoded
    held: Encoded | None
    trees: int


def latest_rows(examples: Examples, share: float, seed: int) -> exp.Expr:
    """A mark for about this share of the rows, the latest by the `validate_by` column."""
    x, column = next((x, c) for x, c in examples.inputs.items() if c.role is Role.VALIDATE_BY)
    values, weights, _ = sample(examples, {x: column.kind}, seed)[x]
    if len(values) < 2:
        raise SQLTreeError(f'validate_by needs at least two different values in "{column.name}".')
    later = 1 - np.cumsum(weights[:-1]) / weights.sum()
    last = values[int(np.abs(later - share).argmin())].as_py()
    literal = examples.engine.dialect.literal(last)
    return sql("CASE WHEN :x > :last THEN 1 ELSE 0 END", x=exp.column(x), last=literal)


def deal(encoded: Encoded, scheme: Scheme | None, seed: int) -> Deal:
    """Give every row a lot, and hold out a range of lots from each tree."""
    at_random = scheme is not None and bool(scheme.folds or scheme.share)
    # A hash of a row's values treats all its copies alike, in dealing and in routing light fragments.
    hashed = at_random or any(codebook.column.null_share for codebook in encoded.codebooks)
    if encoded.sampled and hashed and (encoded.weighted or has_many_copies(encoded)):
        marks = [] if at_random or scheme is None else [sql("held")]
        encoded = _stored(merge_copies(encoded, *marks), replacing=encoded)
    if scheme is None:
        query = select("SELECT *, 0 AS node FROM :rows", rows=encoded.relation.table)
        return Deal(encoded.then("root", query), None, 1)

    lots = scheme.folds or LOTS
    width = 1 if scheme.folds else min(max(round(scheme.share * LOTS), 1), LOTS - 1)
    if not at_random:
        ranges, lot = [(1, 2)], sql("held")
    else:
        ranges = [(fold * width, (fold + 1) * width) for fold in range(scheme.folds or 1)]
        if encoded.sampled:
            draw = encoded.engine.row_hash([*encoded.identity(), exp.Literal.number(seed)])
            lot = sql(":draw % :lots", draw=draw, lots=lots)
        else:
            encoded = _stored(_shuffled(merge_copies(encoded), seed), replacing=encoded)
            lot = sql("turn * :width % :lots", width=width, lots=lots)
    ranges = [(0, 0)] * scheme.refit + ranges
    training, held = (_side(encoded, lot, ranges, lots if at_random else None, held) for held in (False, True))
    encoded.engine.prepare_to_group(encoded.rows * len(ranges))
    return Deal(replace(training, rows=encoded.rows * len(ranges)), held, len(ranges))


def _stored(encoded: Encoded, replacing: Encoded) -> Encoded:
    stored = replace(encoded, relation=encoded.engine.store(encoded.relation))
    encoded.engine.release(replacing.relation)
    return stored


def _shuffled(encoded: Encoded, seed: int) -> Encoded:
    """Number the rows in `turn`: by target, so that folds are stratified, and at random within it.

    Only sorting and integer arithmetic are used, so that every engine and every row order gives the same folds.
    """
    relation = encoded.relation
    order = exp.Order(expressions=[exp.Ordered(this=column) for column in encoded.identity()])
    number = alias(exp.Window(this=exp.RowNumber(), order=order), "number")
    relation = relation.then("sorted", select("SELECT *, :number FROM :rows", number=number, rows=relation.table))
    query = select(
        "SELECT *, ROW_NUMBER() OVER (ORDER BY y, :draw, number) AS turn FROM :rows",
        draw=scramble(sql("number + :seed", seed=(int(seed) * 1_000_003) % PRIME)),
        rows=relation.table,
    )
    return replace(encoded, relation=relation.then("shuffled", query))


def _side(encoded: Encoded, lot: exp.Expr, ranges: list[tuple[int, int]], lots: int | None, held: bool) -> Encoded:
    """The rows that each tree learns from, or those held out from it.

    A row of weight w stands for w rows, which chance would spread over both sides. Its lot decides where 1 / sqrt(w)
    of it goes, and the rest is shared out evenly: each side then has the mean and the variance that chance gives.
    """
    first, end = np.array(ranges).T
    share = (end - first) / (lots or 1)
    trees = pa.table({"node": range(len(ranges)), "low": first, "high": end, "share": share if held else 1 - share})
    here = sql(":lot >= low AND :lot < high" if held else ":lot < low OR :lot >= high", lot=lot)
    columns = [*encoded.identity(), exp.column("node")]
    if encoded.weighted and lots:
        loose = sql("CASE WHEN w > 1 THEN 1 / SQRT(w) ELSE 1 END")
        weight = sql("w * (CASE WHEN :here THEN :loose ELSE 0 END + share * (1 - :loose))", here=here, loose=loose)
        columns, here = [*columns, alias(weight, "w")], sql(":weight > 0", weight=weight)
    elif encoded.weighted:
        columns.append(exp.column("w"))
    query = select(
        "SELECT :columns FROM :rows CROSS JOIN :trees AS trees WHERE :here",
        columns=columns,
        rows=encoded.relation.table,
        trees=encoded.engine.constant_table(trees),
        here=here,
    )
    return encoded.then("held" if held else "training", query)
