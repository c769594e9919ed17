"""The rows to learn from, under plain names: features `x0, x1, ...`, the target `y` and the weight `w`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import pyarrow as pa
from sqlglot import exp

from sqltree.engines.base import Engine
from sqltree.engines.primitives import ValueRange
from sqltree.model.columns import Column, Kind
from sqltree.syntax import Part, Relation, alias, select, sql


@dataclass(frozen=True)
class Examples:
    """The rows that have a target and some weight. With separate validation data, `held` is 1 on its rows.

    Attributes:
        values: What each plain name stands for, over `relation` under the alias `source`.
        conditions: What a row of `relation` must meet to be an example.
        inputs: The features and the `validate_by` column, by their plain names, with their shares of NULLs.
        extents: The range of each input that is a number, and whether it has NULLs.
        unlabelled: The number of rows left out for having no target.
        target_range: The least and greatest value of a target that is a number.
    """

    engine: Engine
    relation: Relation
    values: Mapping[str, exp.Expr]
    conditions: tuple[exp.Expr, ...]
    inputs: Mapping[str, Column]
    target: str
    target_kind: Kind
    extents: Mapping[str, ValueRange] = field(default_factory=dict)
    rows: int = 0
    weight: float = 0.0
    unlabelled: int = 0
    target_range: tuple[float, float] | None = None

    @property
    def weighted(self) -> bool:
        return "w" in self.values

    @property
    def size(self) -> float:
        """What the switches between small and large tables go by."""
        return max(self.rows, self.weight)

    def select(self, names: Iterable[str]) -> exp.Select:
        """These columns of the examples."""
        columns = [alias(self.values[name].copy(), name) for name in names]
        query = select("SELECT :columns FROM :rows AS source", columns=columns, rows=self.relation.table.copy())
        return query.where(*(condition.copy() for condition in self.conditions), copy=False)

    def query(self, template: str, names: Iterable[str], **parts: Part) -> exp.Select:
        """A query over `:rows`, which has these columns, and in which `:weight` is the weight of a group of rows."""
        rows = self.select([*names, *["w"] * self.weighted]).subquery("examples", copy=False)
        return select(template, rows=rows, weight=total_weight(self.weighted), **parts)

    def narrowed(self, names: Iterable[str]) -> "Examples":
        """Only these columns and the weight, read once in each statement."""
        values = {name: exp.column(name, "source") for name in [*names, *["w"] * self.weighted]}
        relation = self.relation.then("narrowed", self.select(values)).materialized()
        return replace(self, relation=relation, values=values, conditions=())

    def numbered(self) -> "Examples":
        """With a number for each row in `id`: from the table that holds them or, failing that, from a copy."""
        table, examples = self.relation.table, self
        if not (isinstance(table, exp.Table) and self.engine.has_row_ids(table)):
            copy = self.engine.store(self.relation.then("input", self.select(self.values)))
            examples = replace(self, relation=copy, values={x: exp.column(x) for x in self.values}, conditions=())
        return replace(examples, values={**examples.values, "id": exp.column(self.engine.row_id or "", "source")})

    def fetch(self, query: exp.Query) -> pa.Table:
        return self.engine.fetch(self.relation.statement(query))


def total_weight(weighted: bool) -> exp.Expr:
    return sql("SUM(w)" if weighted else "COUNT(*)")
