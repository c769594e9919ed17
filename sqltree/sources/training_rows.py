"""The rows to learn from, under short aliases: the features `x0, x1, ...`, the target `y` and the weight `w`."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import pyarrow as pa
from sqlglot import exp

from sqltree.engines.base import Engine
from sqltree.engines.primitives import ValueRange
from sqltree.model.columns import Column, Kind, Value
from sqltree.syntax import Part, Relation, alias, select, sql


@dataclass(frozen=True)
class TrainingRows:
    """The rows of the source that have a target and a positive weight.

    Separate validation data is appended to them, and the column `held_out` is then 1 on its rows.

    Attributes:
        expressions: The SQL that each alias stands for, over `relation` under the name `source`.
        conditions: What a row of `relation` must meet to be a training row.
        columns: The features and the `validate_by` and `groups` columns, by alias.
        ranges: The range of each of those, and whether it has NULLs.
        ends: The least and greatest value of each number, date or time, in its own type.
        weight_unit: What the user's weights have been divided by.
        n_unlabelled: The number of rows that were left out for having no target.
        target_range: The least and greatest value of a target that is a number.
    """

    engine: Engine
    relation: Relation
    expressions: Mapping[str, exp.Expr]
    conditions: tuple[exp.Expr, ...]
    columns: Mapping[str, Column]
    target_name: str
    target_kind: Kind
    ranges: Mapping[str, ValueRange] = field(default_factory=dict)
    ends: Mapping[str, tuple[Value, Value]] = field(default_factory=dict)
    n_rows: int = 0
    total_weight: float = 0.0
    weight_unit: float = 1.0
    n_unlabelled: int = 0
    target_range: tuple[float, float] | None = None

    @property
    def is_weighted(self) -> bool:
        return "w" in self.expressions

    @property
    def size(self) -> float:
        """The size that defaults depend on. A table with counts is as large as its rows written out."""
        return max(self.n_rows, self.total_weight)

    def select(self, aliases: Iterable[str]) -> exp.Select:
        """Build a query of these columns.

        SELECT source."age" AS x0, source."churn" AS y FROM "customers" AS source WHERE NOT source."churn" IS NULL
        """
        columns = [alias(self.expressions[name].copy(), name) for name in aliases]
        query = select("SELECT :columns FROM :rows AS source", columns=columns, rows=self.relation.table.copy())
        return query.where(*(condition.copy() for condition in self.conditions), copy=False)

    def query(self, template: str, aliases: Iterable[str], **parts: Part) -> exp.Select:
        """Fill a query template, in which `:rows` has these columns and `:weight` is the weight of a group of rows."""
        rows = self.select([*aliases, *["w"] * self.is_weighted]).subquery("training", copy=False)
        return select(template, rows=rows, weight=sum_of_weights(self.is_weighted), **parts)

    def with_weight_unit(self, unit: float) -> TrainingRows:
        """Divide the weights by a unit, such as their mean, so that the user's unit does not matter."""
        weight = sql(":w / :unit", w=self.expressions["w"].copy(), unit=self.engine.dialect.literal(unit))
        total = float(f"{self.total_weight / unit:.14g}")
        return replace(self, expressions={**self.expressions, "w": weight}, total_weight=total, weight_unit=unit)

    def scaled_target(self) -> tuple[exp.Expr, float, float]:
        """Return a numeric `y` scaled to lie from 0 to 1, its least value, and half its range, which is finite."""
        low, high = self.target_range or (0.0, 0.0)
        literal, half_range = self.engine.dialect.literal, high / 2 - low / 2 or 1.0
        scaled = sql("(CAST(y AS DOUBLE) / 2 - :low) / :width", low=literal(low / 2), width=literal(half_range))
        return self.engine.flush_to_zero(scaled), low, half_range

    def mean_and_deviation(self) -> tuple[float, float]:
        """Return those of a numeric target. It is scaled first, so that no square overflows."""
        scaled, low, half_range = self.scaled_target()
        parts = {"w": sql("w" if self.is_weighted else "1"), "y": scaled}
        found = self.fetch(self.query("SELECT SUM(:w * :y), SUM(:w * :y * :y) FROM :rows", ["y"], **parts))
        mean, square = (float(values[0].as_py()) / self.total_weight for values in found.columns)
        return low + mean * half_range * 2, math.sqrt(max(square - mean * mean, 0)) * half_range * 2

    def dispersion(self) -> float:
        """Return the target's variance over its mean, which is 1 for Poisson counts."""
        mean, deviation = self.mean_and_deviation()
        return deviation / mean * deviation if mean else 0.0

    def projected(self, aliases: Iterable[str]) -> TrainingRows:
        """Keep only these columns and the weight, in a materialized CTE that a statement may read many times."""
        expressions = {name: exp.column(name, "source") for name in [*aliases, *["w"] * self.is_weighted]}
        relation = self.relation.then("projected", self.select(expressions)).materialized()
        return replace(self, relation=relation, expressions=expressions, conditions=())

    def with_row_ids(self) -> TrainingRows:
        """Add the column `id`, the engine's row number. Rows that are not in a table are first copied to one."""
        table, rows = self.relation.table, self
        if not (isinstance(table, exp.Table) and self.engine.has_row_ids(table)):
            rows = self.stored(self.select(self.expressions))
        return replace(rows, expressions={**rows.expressions, "id": exp.column(self.engine.row_id or "", "source")})

    def stored(self, query: exp.Query) -> TrainingRows:
        """Read from a temporary copy of a query's result, which has a column for each alias."""
        copy = self.engine.store(self.relation.then("input", query))
        expressions = {name: exp.column(name, "source") for name in self.expressions}
        return replace(self, relation=copy, expressions=expressions, conditions=())

    def fetch(self, query: exp.Query) -> pa.Table:
        return self.engine.fetch(self.relation.statement(query))


def sum_of_weights(is_weighted: bool) -> exp.Expr:
    return sql("SUM(w)" if is_weighted else "COUNT(*)")
