"""From a source to its training rows: alias the columns, check the target and the weights, and count the NULLs."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sqlglot import exp

from sqltree.engines.base import Engine, Field
from sqltree.engines.primitives import ValueRange, as_doubles
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Column, Kind, Role, Value
from sqltree.sources.roles import Roles
from sqltree.sources.row_values import RowValue, as_rate, check_events_have_exposure
from sqltree.sources.source import Source
from sqltree.sources.training_rows import TrainingRows
from sqltree.syntax import Relation, alias, balanced_chain, sql, union_all

COLUMNS_PER_SUMMARY = 500
"""Each column adds three aggregates to the query, and PostgreSQL allows 1,664."""


class _ColumnSummary(NamedTuple):
    n_nulls: int
    value_range: ValueRange
    ends: tuple[Value, Value] | None


def reads_in_place(source: Source, validation_data: Source | None) -> bool:
    """Whether every query reads the user's table. Otherwise the columns that the fit needs are copied once."""
    return source.is_stored and validation_data is None


def inspect_source(
    engine: Engine, source: Source, roles: Roles, conditions: tuple[exp.Expr, ...], validation_data: Source | None
) -> TrainingRows:
    """Return the rows of a source that meet the conditions, counted and checked."""
    inputs = {c: RowValue(c.role, c.name, frozenset(), False) for c in roles.columns if c.role.is_feature}
    for role in (Role.VALIDATE_BY, Role.GROUPS):
        if value := roles.values.get(role):
            inputs[Column(value.text, _checked_kind(value, value.field(engine, source)), role)] = value
    columns = {f"x{i}": c for i, c in enumerate(inputs)}
    target, exposure = roles.target, roles.values.get(Role.EXPOSURE)
    factors = [roles.values[role] for role in (Role.WEIGHT, Role.EXPOSURE) if role in roles.values]
    target_kind = Kind.FLOAT if exposure else _checked_kind(target, target.field(engine, source))

    def with_aliases(part: Source) -> TrainingRows:
        def read(value: RowValue, kind: Kind) -> exp.Expr:
            found = None if value.is_expression else part.column(value.text)
            if found and found.kind is not kind and not (found.kind.is_number and kind is Kind.FLOAT):
                raise SQLTreeError(
                    f'Column "{value.text}" holds {kind} values in {source.name}, but {found.type} in {part.name}.'
                )
            return engine.dialect.value(value.sql(part), kind)

        values = {x: read(inputs[c], c.kind) for x, c in columns.items()}
        if exposure:
            values["y"] = as_rate(target.number(engine, part), exposure.number(engine, part))
        else:
            values["y"] = read(target, target_kind)
        if factors:
            values["w"] = balanced_chain(exp.Mul, [factor.number(engine, part) for factor in factors])
        if validation_data:
            values["held_out"] = exp.Literal.number(int(part is validation_data))
        return TrainingRows(engine, Relation(part.table), values, conditions, columns, target.text, target_kind)

    rows = with_aliases(source)
    if exposure:
        events, amount = target.number(engine, source), exposure.number(engine, source)
        check_events_have_exposure(engine, source.table, events, amount, conditions)
    if not reads_in_place(source, validation_data):
        parts = [rows, with_aliases(validation_data)] if validation_data else [rows]
        rows = rows.stored(union_all(part.select(part.expressions) for part in parts))
    name = f"{source.name}, as filtered," if conditions else source.name
    return _with_column_summaries(_with_usable_rows(rows, name, " times the ".join(map(str, factors))))


def _checked_kind(value: RowValue, field: Field) -> Kind:
    if value.option == Role.VALIDATE_BY and not (field.kind.is_temporal or field.kind.is_number):
        raise SQLTreeError(f'validate_by needs dates, times or numbers, but "{value.text}" is of type {field.type}.')
    if field.kind is Kind.OTHER and value.option == Role.GROUPS:
        raise SQLTreeError(f'groups needs numbers, dates or text, but "{value.text}" is of type {field.type}.')
    if field.kind is Kind.OTHER:
        raise SQLTreeError(f"The target {value.text} is of type {field.type}, which a tree cannot predict.")
    return field.kind


def _with_usable_rows(rows: TrainingRows, source_name: str, weight: str) -> TrainingRows:
    """Count the rows, and filter out those with no target or no weight. `weight` describes it, if there is one.

    SELECT COUNT(*) AS n, COUNT(y) AS labelled, MIN(y) AS low, MAX(y) AS high FROM (...) AS training
    """
    usable = "y IS NOT NULL AND w > 0"
    y = f"CASE WHEN {usable} THEN y END" if weight else "y"
    aggregates = {"n": "COUNT(*)", "labelled": "COUNT(y)"}
    if rows.target_kind.is_number:
        aggregates |= {"low": f"MIN({y})", "high": f"MAX({y})"}
    if weight:
        aggregates |= {"usable": f"COUNT({y})", "weight": f"SUM(CASE WHEN {usable} THEN w END)"}
        aggregates |= {"min_weight": "MIN(w)", "null_weights": "COUNT(CASE WHEN w IS NULL THEN y END)"}
    columns = [alias(sql(aggregate), name) for name, aggregate in aggregates.items()]
    (found,) = rows.fetch(rows.query("SELECT :columns FROM :rows", ["y"], columns=columns)).to_pylist()
    if not found["labelled"]:
        problem = f"no row with a value for {rows.target_name}" if found["n"] else "no rows"
        raise SQLTreeError(f"There is nothing to learn from: {source_name} has {problem}.")

    conditions = rows.conditions
    if found["labelled"] < found["n"]:
        conditions += (sql(":y IS NOT NULL", y=rows.expressions["y"].copy()),)
    if weight:
        _check_weights(weight, found)
        conditions += (sql(":w > 0", w=rows.expressions["w"].copy()),)
    return replace(
        rows,
        conditions=conditions,
        n_rows=found.get("usable", found["labelled"]),
        total_weight=float(found.get("weight", found["labelled"])),
        n_unlabelled=found["n"] - found["labelled"],
        target_range=(float(found["low"]), float(found["high"])) if "low" in found else None,
    )


def _check_weights(name: str, found: Mapping[str, Any]) -> None:
    if found["null_weights"]:
        problem = f"is missing in {found['null_weights']:,} rows. Fill those in or filter them out"
    elif found["min_weight"] < 0:
        problem = f"holds a negative weight, {found['min_weight']:g}"
    elif not found["usable"]:
        problem = "is zero in every row that has a target"
    elif not math.isfinite(found["weight"]):
        problem = "holds an infinite weight"
    else:
        return
    raise SQLTreeError(f"The {name} {problem}.")


def _with_column_summaries(rows: TrainingRows) -> TrainingRows:
    """Find each column's share of NULLs and its range, and drop the slow test for NaN where a column has none.

    NaN sorts above every number, so a column's maximum shows whether it has any.
    """
    floats = [x for x, c in rows.columns.items() if c.kind is Kind.FLOAT]
    unguarded = {x: value.this for x in floats if isinstance(value := rows.expressions[x], exp.Nullif)}
    summaries = _summarize(replace(rows, expressions={**rows.expressions, **unguarded}), list(rows.columns))
    with_nan = [x for x in unguarded if math.isnan(summaries[x].value_range.high)]
    summaries |= _summarize(rows, with_nan)
    return replace(
        rows,
        expressions={**rows.expressions, **{x: unguarded[x] for x in unguarded.keys() - with_nan}},
        columns={x: replace(c, null_share=summaries[x].n_nulls / rows.n_rows) for x, c in rows.columns.items()},
        ranges={x: summary.value_range for x, summary in summaries.items()},
        ends={x: summary.ends for x, summary in summaries.items() if summary.ends is not None},
    )


def _summarize(rows: TrainingRows, aliases: list[str]) -> dict[str, _ColumnSummary]:
    """Count the NULLs and find the range of these columns.

    SELECT COUNT(x0) AS x0, MIN(x0) AS x0_min, MAX(x0) AS x0_max, ... FROM (...) AS training
    """
    summaries = {}
    for start in range(0, len(aliases), COLUMNS_PER_SUMMARY):
        batch = aliases[start : start + COLUMNS_PER_SUMMARY]
        kinds = {x: rows.columns[x].kind for x in batch}
        ordered = [x for x in batch if kinds[x].is_number or kinds[x].is_temporal]
        columns = [alias(exp.Count(this=exp.column(x)), x) for x in batch]
        columns += [alias(end(this=exp.column(x)), f"{x}_{end.key}") for x in ordered for end in (exp.Min, exp.Max)]
        found = rows.fetch(rows.query("SELECT :columns FROM :rows", batch, columns=columns))
        for x in batch:
            n_nulls, ends, bounds = rows.n_rows - found[x][0].as_py(), None, (-math.inf, math.inf)
            if x in ordered and n_nulls < rows.n_rows:
                low, high = (rows.engine.convert_values(found[f"{x}_{end}"], kinds[x]) for end in ("min", "max"))
                ends = low[0].as_py(), high[0].as_py()
                bounds = as_doubles(low).item(), as_doubles(high).item()
            summaries[x] = _ColumnSummary(n_nulls, ValueRange(*bounds, n_nulls > 0), ends)
    return summaries
