"""From a source to the examples: name its columns, check the weights and the target, and survey the inputs."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sqlglot import exp

from sqltree.data.examples import Examples
from sqltree.engines.base import Engine
from sqltree.engines.primitives import ValueRange
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Column, Kind, Role
from sqltree.sources.roles import Roles
from sqltree.sources.source import Source
from sqltree.syntax import Relation, alias, column, select, sql, union_all, verbatim

COLUMNS_PER_SURVEY = 500


def reads_in_place(source: Source, held: Source | None) -> bool:
    """Whether the examples are read from the user's table each time, rather than copied once."""
    return source.is_stored and held is None


def gather(
    engine: Engine, source: Source, roles: Roles, target: str, held: Source | None = None, where: str | None = None
) -> Examples:
    """Name the columns, check the weights and the target, and count the rows."""
    wanted = (c for c in roles.columns if c.role.is_feature or c.role is Role.VALIDATE_BY)
    inputs = {f"x{i}": c for i, c in enumerate(wanted)}
    weight, kind = roles.column_with(Role.WEIGHT), _target_kind(engine, source, roles, target)

    def all_of(rows: Source) -> Examples:
        def read(name: str, kind: Kind) -> exp.Expr:
            found = rows.column(name)
            if found.kind is not kind and not (found.kind.is_number and kind is Kind.FLOAT):
                raise SQLTreeError(
                    f'Column "{name}" holds {kind} values in {source.name}, but {found.type} in {rows.name}.'
                )
            return engine.dialect.value(column(found.name, "source"), kind)

        values = {x: read(c.name, c.kind) for x, c in inputs.items()}
        values["y"] = read(roles.target, kind) if roles.target else engine.dialect.value(verbatim(target), kind)
        if weight:
            values["w"] = read(weight.name, Kind.FLOAT)
        if held:
            values["held"] = exp.Literal.number(int(rows is held))
        conditions = (verbatim(where),) if where else ()
        return Examples(engine, Relation(rows.table), values, conditions, inputs, roles.target or target, kind)

    examples = all_of(source)
    if not reads_in_place(source, held):
        parts = [examples, all_of(held)] if held else [examples]
        copy = engine.store(examples.relation.then("input", union_all(part.select(part.values) for part in parts)))
        # DuckDB drops the guard against NaN from a query over Parquet, so the copy is read with one too.
        kinds = {x: c.kind for x, c in inputs.items()} | {"y": kind, "w": Kind.FLOAT, "held": Kind.INTEGER}
        values = {x: engine.dialect.without_nan(exp.column(x, "source"), kinds[x]) for x in examples.values}
        examples = replace(examples, relation=copy, values=values, conditions=())
    return _surveyed(_usable(examples, source.name, weight))


def _target_kind(engine: Engine, source: Source, roles: Roles, target: str) -> Kind:
    if roles.target:
        found = source.column(roles.target)
    else:
        query = select("SELECT :y AS y FROM :rows AS source", y=verbatim(target), rows=source.table.copy())
        (found,) = engine.describe(query)
    if found.kind is Kind.OTHER:
        raise SQLTreeError(f"The target {target} is of type {found.type}, which a tree cannot predict.")
    return found.kind


def _usable(examples: Examples, source: str, weight: Column | None) -> Examples:
    usable = "y IS NOT NULL AND w > 0" if weight else "y IS NOT NULL"
    figures = {"n": "COUNT(*)", "labelled": "COUNT(y)"}
    y = f"CASE WHEN {usable} THEN y END" if weight else "y"
    if examples.target_kind.is_number:
        figures |= {"low": f"MIN({y})", "high": f"MAX({y})"}
    if weight:
        figures |= {"usable": f"COUNT({y})", "weight": f"SUM(CASE WHEN {usable} THEN w END)"}
        figures |= {"lightest": "MIN(w)", "unweighed": "COUNT(CASE WHEN w IS NULL THEN y END)"}
    columns = [alias(sql(figure), name) for name, figure in figures.items()]
    (found,) = examples.fetch(examples.query("SELECT :columns FROM :rows", ["y"], columns=columns)).to_pylist()
    if not found["labelled"]:
        lack = f"no row with a value for {examples.target}" if found["n"] else "no rows"
        raise SQLTreeError(f"There is nothing to learn from: {source} has {lack}.")
    conditions = examples.conditions
    if found["labelled"] < found["n"]:
        conditions += (sql(":y IS NOT NULL", y=examples.values["y"].copy()),)
    if weight:
        _check_weights(weight.name, found)
        conditions += (sql(":w > 0", w=examples.values["w"].copy()),)
    return replace(
        examples,
        conditions=conditions,
        rows=found.get("usable", found["labelled"]),
        weight=float(found.get("weight", found["labelled"])),
        unlabelled=found["n"] - found["labelled"],
        target_range=(float(found["low"]), float(found["high"])) if "low" in found else None,
    )


def _check_weights(name: str, found: Mapping[str, Any]) -> None:
    if found["unweighed"]:
        problem = f"is missing in {found['unweighed']:,} rows. Fill those in or filter them out"
    elif found["lightest"] < 0:
        problem = f"holds a negative weight, {found['lightest']:g}"
    elif not found["usable"]:
        problem = "is zero in every row that has a target"
    elif not math.isfinite(found["weight"]):
        problem = "holds an infinite weight"
    else:
        return
    raise SQLTreeError(f'The weight column "{name}" {problem}.')


def _surveyed(examples: Examples) -> Examples:
    """With each input's NULLs counted and its extent found. The guard against NaN is slow, so it stays only if needed.

    NaN is the greatest number, and so the maximum shows it. A table may know these figures without a scan.
    """
    floats = [x for x, c in examples.inputs.items() if c.kind is Kind.FLOAT]
    bare = {x: value.this for x in floats if isinstance(value := examples.values[x], exp.Nullif)}
    found = _survey(replace(examples, values={**examples.values, **bare}), list(examples.inputs))
    with_nan = [x for x in bare if math.isnan(found[x][1].high)]
    found |= _survey(examples, with_nan)
    return replace(
        examples,
        values={**examples.values, **{x: bare[x] for x in bare.keys() - with_nan}},
        inputs={x: replace(c, null_share=found[x][0] / examples.rows) for x, c in examples.inputs.items()},
        extents={x: extent for x, (_, extent) in found.items()},
    )


def _survey(examples: Examples, names: list[str]) -> dict[str, tuple[int, ValueRange]]:
    """The number of NULLs and the extent of each of these inputs."""
    found = {}
    for start in range(0, len(names), COLUMNS_PER_SURVEY):
        batch = names[start : start + COLUMNS_PER_SURVEY]
        numbers = [x for x in batch if examples.inputs[x].kind in (Kind.INTEGER, Kind.FLOAT)]
        figures = [alias(exp.Count(this=exp.column(x)), x) for x in batch]
        figures += [alias(end(this=exp.column(x)), f"{x}_{end.key}") for x in numbers for end in (exp.Min, exp.Max)]
        (row,) = examples.fetch(examples.query("SELECT :figures FROM :rows", batch, figures=figures)).to_pylist()
        for x in batch:
            nulls, low, high = examples.rows - row[x], row.get(f"{x}_min"), row.get(f"{x}_max")
            found[x] = (
                nulls,
                ValueRange(has_nulls=nulls > 0) if low is None else ValueRange(float(low), float(high), nulls > 0),
            )
    return found
