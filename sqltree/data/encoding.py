"""Encode once: from the examples to the working table of packed codes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.data.codebooks import Codebook
from sqltree.data.examples import Examples, total_weight
from sqltree.data.outcomes import Classes, Outcome
from sqltree.data.packing import Layout, word
from sqltree.engines.base import Engine
from sqltree.engines.primitives import Lookup, ValueRange, join
from sqltree.syntax import Relation, alias, balanced_chain, select, sql

BUCKETS = 1024
FEW_ROWS = 400_000


@dataclass(frozen=True)
class Encoded:
    """The working table: the layout's words, `y`, `w` if `weighted`, and `held` if the data says what is held out.

    Attributes:
        sampled: Whether the table is too large for every cut to be tried, which also allows other shortcuts.
    """

    engine: Engine
    relation: Relation
    codebooks: Sequence[Codebook]
    layout: Layout
    outcome: Outcome
    weighted: bool
    sampled: bool
    rows: int

    @property
    def few(self) -> bool:
        """Whether the rows are so few that planning a statement costs about as much as running it."""
        return self.rows < FEW_ROWS

    def then(self, step: str, query: exp.Query) -> "Encoded":
        """The rows of a query that reads these."""
        return replace(self, relation=self.relation.then(step, query))

    def identity(self) -> list[exp.Expr]:
        """The columns in which two rows must agree to be copies."""
        return [*self.layout.words(), exp.column("y")]


class _Stage(NamedTuple):
    """Columns of the working table, the examples' columns that they are made from, and the joins that takes."""

    made: dict[str, exp.Expr]
    reads: list[str]
    joins: list[exp.Join]

    def over(self, rows: Relation, *carried: exp.Expr) -> exp.Select:
        columns = [*carried, *(alias(value, name) for name, value in self.made.items())]
        query = select("SELECT :columns FROM :rows AS r", columns=columns, rows=rows.table)
        query.set("joins", self.joins)
        return query


def encode(
    examples: Examples, codebooks: Sequence[Codebook], outcome: Outcome, sampled: bool, held: exp.Expr | None = None
) -> Encoded:
    """Look up every code and pack them. A wide table needs more joins than a query should hold, so it takes stages."""
    engine, layout = examples.engine, Layout(tuple(codebook.size for codebook in codebooks))
    y = _outcome_code(engine, outcome)
    made = {"y": y.code} | {name: exp.column(name) for name in ("w", "held") if name in examples.values}
    made |= {"held": held} if held else {}
    others = [x for x in examples.values if x not in examples.inputs or not examples.inputs[x].role.is_feature]
    stages = [_Stage(made | {word(0).name: exp.Literal.number(0)}, others, list(y.joins))]
    for index, members in groupby(layout.places.items(), lambda member: member[1].word):
        shifts = {feature: place.shift for feature, place in members}
        lookups = {f: _feature_code(engine, codebooks[f], examples.extents[codebooks[f].name]) for f in shifts}
        joins = [joined for lookup in lookups.values() for joined in lookup.joins]
        if index and len(stages[-1].joins) + len(joins) > engine.max_joins:
            stages.append(_Stage({}, [], []))
        terms = [sql("CAST(:c AS BIGINT) * :unit", c=lookups[f].code, unit=2 ** shifts[f]) for f in shifts]
        packed = balanced_chain(exp.BitwiseOr, terms)
        stages[-1].made[word(index).name] = exp.cast(packed, "INT") if layout.bits_in(index) < 32 else packed
        stages[-1].reads.extend(codebooks[f].name for f in shifts)
        stages[-1].joins.extend(joins)

    run = _side_by_side if len(stages) > 1 and engine.row_id and engine.scratch else _one_after_another
    rows = run(examples, stages)
    engine.release(examples.relation)
    return Encoded(engine, rows, codebooks, layout, outcome, examples.weighted, sampled, examples.rows)


def _one_after_another(examples: Examples, stages: Sequence[_Stage]) -> Relation:
    """Each stage carries along what the earlier ones made and what the later ones need."""
    engine, rows = examples.engine, examples.relation.then("examples", examples.select(examples.values))
    for i, stage in enumerate(stages):
        carried = [*(name for done in stages[:i] for name in done.made), *(x for s in stages[i + 1 :] for x in s.reads)]
        before, rows = rows, engine.store(rows.then("encoded", stage.over(rows, *map(exp.column, carried))))
        engine.release(before)
    return rows


def _side_by_side(examples: Examples, stages: Sequence[_Stage]) -> Relation:
    """Each stage reads only its own columns, and the results are joined by the rows' numbers."""
    engine, examples = examples.engine, examples.numbered()

    def run(stage: _Stage) -> Relation:
        rows = examples.relation.then("examples", examples.select(["id", *stage.reads]))
        return engine.store(rows.then("part", stage.over(rows, exp.column("id"))))

    first, *others = parts = [*map(run, stages)]
    whole = _Stage({name: exp.column(name) for stage in stages for name in stage.made}, [], [])
    for i, part in enumerate(others):
        whole.joins.append(join(part.table, f"part{i}", sql("r.id = :id", id=exp.column("id", f"part{i}")), "LEFT"))
    rows = engine.store(first.then("encoded", whole.over(first)))
    for part in (examples.relation, *parts):
        engine.release(part)
    return rows


def merge_copies(encoded: Encoded, *marks: exp.Expr) -> Encoded:
    """One row, with their total weight, for all the copies of a row that agree in these further columns."""
    relation, weight = encoded.relation, exp.cast(total_weight(encoded.weighted), "DOUBLE")
    query = select(
        "SELECT :identity, :weight AS w FROM :rows GROUP BY :identity",
        identity=[*encoded.identity(), *marks],
        weight=weight,
        rows=relation.table,
    )
    return replace(encoded.then("merged", query), weighted=True)


def has_many_copies(encoded: Encoded) -> bool:
    """Distinct rows spread over the buckets of a hash with a variance equal to the mean; copies multiply it."""
    engine, relation = encoded.engine, encoded.relation
    bucket = sql(":hash % :buckets", hash=engine.row_hash(encoded.identity()), buckets=BUCKETS)
    query = select("SELECT COUNT(*) AS n FROM :rows GROUP BY :bucket", rows=relation.table, bucket=bucket)
    counts = engine.fetch(relation.statement(query))["n"].to_numpy()
    return len(counts) < BUCKETS or bool(counts.var() > 1.25 * counts.mean())


def _feature_code(engine: Engine, codebook: Codebook, extent: ValueRange) -> Lookup:
    value, values, label = exp.column(codebook.name), codebook.values, f"{codebook.name}_codes"
    if not len(values):
        return Lookup(sql("CASE WHEN :x IS NULL THEN 0 ELSE :known END", x=value, known=int(codebook.binned)))
    if codebook.binned:
        return engine.bin_code(value, values, label, extent)
    if pa.types.is_signed_integer(values.type) and (np.diff(values.to_numpy().astype(np.int64)) == 1).all():
        code = sql("CAST(:x AS BIGINT) - :first + 1", x=value, first=engine.dialect.literal(codebook.value(1)))
        return Lookup(sql("COALESCE(:code, 0)", code=code) if extent.has_nulls else code)
    return engine.category_code(value, values, label)


def _outcome_code(engine: Engine, outcome: Outcome) -> Lookup:
    if not isinstance(outcome, Classes):
        return Lookup(sql("CAST(y AS DOUBLE)"))
    if len(outcome.values) == 2:
        second = engine.dialect.literal(outcome.values[1].as_py())
        return Lookup(sql("CAST(CAST(y = :second AS INT) AS SMALLINT)", second=second))
    code, joins = engine.category_code(exp.column("y"), outcome.values, "y_codes")
    return Lookup(sql("CAST(:code - 1 AS SMALLINT)", code=code), joins)
