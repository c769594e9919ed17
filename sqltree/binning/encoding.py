"""Encoding the training rows, once, as the working table of packed bin codes.

SELECT CAST(y = 'yes' AS SMALLINT) AS y, <code of x0> * 1 | <code of x1> * 256 AS codes0
FROM <training rows> AS r LEFT JOIN <the categories of x1> AS x1_codes ON x1 = x1_codes.known
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.binning.description import DataDescription
from sqltree.binning.mapper import BinMapper
from sqltree.binning.packing import Packing, word_column
from sqltree.binning.value_counts import ValueCounts
from sqltree.engines.base import Engine
from sqltree.engines.primitives import Lookup, ValueRange, join
from sqltree.sources.training_rows import TrainingRows
from sqltree.syntax import Relation, alias, balanced_chain, select, sql


@dataclass(frozen=True)
class EncodedRows:
    """The working table.

    Its columns are the words `codes0, codes1, ...`, the class index or numeric target `y`, and the weight `w` if it
    `is_weighted`. Until folds are assigned, it has `held_out` if the data says which rows are held out, or
    `group_number` if groups of rows stay together. After that it has `node`.

    Attributes:
        is_large: As in `DataDescription`.
        n_rows: About how many rows there are, for choosing between forms of a query.
    """

    engine: Engine
    relation: Relation
    mappers: Sequence[BinMapper]
    packing: Packing
    is_weighted: bool
    is_large: bool
    n_rows: int

    def then(self, step: str, query: exp.Query) -> EncodedRows:
        """Continue with the result of a query that reads these rows, as a CTE named after `step`."""
        return replace(self, relation=self.relation.then(step, query))

    def value_columns(self) -> list[exp.Expr]:
        """Return the words and `y`. Two rows that agree in these are copies of each other."""
        return [*map(word_column, range(self.packing.n_words)), exp.column("y")]


class _Stage(NamedTuple):
    """Some columns of the working table, with the aliases of the training rows and the joins that they need."""

    outputs: dict[str, exp.Expr]
    inputs: list[str]
    joins: list[exp.Join]

    def query(self, rows: Relation, *passed_on: exp.Expr) -> exp.Select:
        columns = [*passed_on, *(alias(value, name) for name, value in self.outputs.items())]
        query = select("SELECT :columns FROM :rows AS r", columns=columns, rows=rows.table)
        query.set("joins", self.joins)
        return query


def encode(description: DataDescription, held_out: exp.Expr | None = None, group: str | None = None) -> EncodedRows:
    """Look up every bin code and pack them.

    Args:
        held_out: An expression for the column of that name.
        group: The alias of a column whose values to number, in `group_number`.
    """
    rows, engine = description.rows, description.rows.engine
    packing = Packing(tuple(mapper.n_bins for mapper in description.mappers))
    stages = _plan_stages(description, packing, held_out)
    if group:
        stages[0].outputs["group_number"], joins = _group_number(rows, group)
        stages[0].joins.extend(joins)
        stages[0].inputs.extend({group}.difference(stages[0].inputs))
    in_parallel = len(stages) > 1 and engine.row_id and engine.scratch
    relation = _join_stages(rows, stages) if in_parallel else _chain_stages(rows, stages)
    engine.release(rows.relation)
    return EncodedRows(
        engine, relation, description.mappers, packing, rows.is_weighted, description.is_large, rows.n_rows
    )


def _plan_stages(description: DataDescription, packing: Packing, held_out: exp.Expr | None) -> list[_Stage]:
    """Divide the words among stages, since a wide table needs more joins than one query should hold."""
    rows, mappers, engine = description.rows, description.mappers, description.rows.engine
    y = _target_code(engine, description.classes)
    outputs = {"y": y.code} | {name: exp.column(name) for name in ("w", "held_out") if name in rows.expressions}
    if held_out:
        outputs["held_out"] = held_out
    outputs[word_column(0).name] = exp.Literal.number(0)  # A table with no features still has one word.
    not_features = [x for x in rows.expressions if x not in rows.columns or not rows.columns[x].role.is_feature]
    stages = [_Stage(outputs, not_features, list(y.joins))]

    for word, members in groupby(packing.fields.items(), lambda member: member[1].word):
        shifts = {feature: field.shift for feature, field in members}
        lookups = {f: _feature_code(engine, mappers[f], rows.ranges[mappers[f].alias]) for f in shifts}
        joins = [joined for lookup in lookups.values() for joined in lookup.joins]
        if word and len(stages[-1].joins) + len(joins) > engine.max_joins:
            stages.append(_Stage({}, [], []))
        terms = [sql("CAST(:code AS BIGINT) * :unit", code=lookups[f].code, unit=2 ** shifts[f]) for f in shifts]
        packed = balanced_chain(exp.BitwiseOr, terms)
        stages[-1].outputs[word_column(word).name] = exp.cast(packed, "INT") if packing.bits_in(word) < 32 else packed
        stages[-1].inputs.extend(mappers[f].alias for f in shifts)
        stages[-1].joins.extend(joins)
    return stages


def _chain_stages(rows: TrainingRows, stages: Sequence[_Stage]) -> Relation:
    """Run the stages in turn. Each passes on the outputs of the earlier ones and the inputs of the later ones."""
    engine, relation = rows.engine, rows.relation.then("training", rows.select(rows.expressions))
    for i, stage in enumerate(stages):
        passed_on = [name for earlier in stages[:i] for name in earlier.outputs]
        passed_on += [name for later in stages[i + 1 :] for name in later.inputs]
        previous = relation
        relation = engine.store(previous.then("encoded", stage.query(previous, *map(exp.column, passed_on))))
        engine.release(previous)
    return relation


def _join_stages(rows: TrainingRows, stages: Sequence[_Stage]) -> Relation:
    """Run each stage on its own inputs alone, and join the results by row number."""
    engine, rows = rows.engine, rows.with_row_ids()

    def run(stage: _Stage) -> Relation:
        inputs = rows.relation.then("training", rows.select(["id", *stage.inputs]))
        return engine.store(inputs.then("part", stage.query(inputs, exp.column("id"))))

    first, *others = parts = [run(stage) for stage in stages]
    whole = _Stage({name: exp.column(name) for stage in stages for name in stage.outputs}, [], [])
    for i, part in enumerate(others):
        whole.joins.append(join(part.table, f"part{i}", sql("r.id = :id", id=exp.column("id", f"part{i}")), "LEFT"))
    relation = engine.store(first.then("encoded", whole.query(first)))
    for part in (rows.relation, *parts):
        engine.release(part)
    return relation


def _feature_code(engine: Engine, mapper: BinMapper, value_range: ValueRange) -> Lookup:
    value, values, label = exp.column(mapper.alias), mapper.values, f"{mapper.alias}_codes"
    if not len(values):
        return Lookup(sql("CASE WHEN :x IS NULL THEN 0 ELSE :code END", x=value, code=int(mapper.has_ranges)))
    if mapper.has_ranges:
        return engine.bin_code(value, values, label, value_range)
    if pa.types.is_signed_integer(values.type) and (np.diff(values.to_numpy().astype(np.int64)) == 1).all():
        # Consecutive integers need no lookup.
        code = sql("CAST(:x AS BIGINT) - :first + 1", x=value, first=engine.dialect.literal(mapper.value(1)))
        return Lookup(sql("COALESCE(:code, 0)", code=code) if value_range.has_nulls else code)
    return engine.category_code(value, values, label)


def _group_number(rows: TrainingRows, x: str) -> Lookup:
    """Number a column's values in their order, from 1. NULL stays NULL.

    LEFT JOIN (SELECT x0 AS known, ROW_NUMBER() OVER (ORDER BY x0) AS code FROM ... GROUP BY x0) ON x0 = known
    """
    template = "SELECT :x AS known, ROW_NUMBER() OVER (ORDER BY :x) AS code FROM :rows WHERE :x IS NOT NULL GROUP BY :x"
    numbers = rows.query(template, [x], x=exp.column(x))
    matches = sql(":x = numbers.known", x=exp.column(x))
    return Lookup(exp.column("code", "numbers"), (join(numbers, "numbers", matches, "LEFT"),))


def _target_code(engine: Engine, classes: ValueCounts | None) -> Lookup:
    if classes is None:
        return Lookup(sql("CAST(y AS DOUBLE)"))
    if len(classes.values) == 2:
        second = engine.dialect.literal(classes.values[1].as_py())
        return Lookup(sql("CAST(CAST(y = :second AS INT) AS SMALLINT)", second=second))
    code, joins = engine.category_code(exp.column("y"), classes.values, "y_codes")
    return Lookup(sql("CAST(:code - 1 AS SMALLINT)", code=code), joins)
