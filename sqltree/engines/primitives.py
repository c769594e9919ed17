"""The building blocks of the training queries. These are portable SQL, and an engine overrides where it has better."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Floats
from sqltree.dialects import Dialect
from sqltree.model.columns import Value
from sqltree.syntax import select, sql

PRIME = 2**31 - 1


class Lookup(NamedTuple):
    """An integer expression, and the joins that it reads from. The joins keep every row, once."""

    code: exp.Expr
    joins: tuple[exp.Join, ...] = ()


class ValueRange(NamedTuple):
    """What is known of all the values of a column: numbers that none lies outside, and whether any is NULL."""

    low: float = -math.inf
    high: float = math.inf
    has_nulls: bool = True


UNKNOWN_RANGE = ValueRange()


class Primitives(ABC):
    dialect: Dialect
    max_joins = 32
    """The most lookups that one query should hold."""
    row_id: str | None = None
    """A stored table's hidden row number, on an engine that is slow to carry many columns through joins."""
    columnar = False
    """Whether reading one of many narrow columns costs less than reading one of a few wide ones."""
    max_chain = 3
    """The most routing steps worth repeating in each query before their result is stored."""
    max_depth_without_scratch = 30
    counts_apart = True
    """Whether on many rows a GROUP BY for each feature beats one for all, whose groups outgrow the cache."""
    inlines_ctes = False
    """Whether the planner pastes a CTE's expressions into each use, so that a chain of them grows exponentially."""

    def constant_table(self, table: pa.Table) -> exp.Expr:
        """A small table of ours, with at least one row and no NULL, as something to join."""
        # The rows are written out here, since a tree with a node for each value is slow to copy and to print.
        cells = zip(*map(self._written, table.columns), strict=True)
        rows = [f"({', '.join(row)})" for row in cells]
        each = max(1, 80 // len(rows[-1]), len(rows) // 100)
        lines = [exp.Var(this=", ".join(rows[start : start + each])) for start in range(0, len(rows), each)]
        names = [exp.to_identifier(text) for text in table.column_names]
        return exp.Values(expressions=lines, alias=exp.TableAlias(this=exp.to_identifier("constants"), columns=names))

    def _array(self, values: pa.Array) -> exp.Expr:
        return exp.Array(expressions=[exp.Var(this=", ".join(self._written(values)))])

    def _written(self, values: pa.Array) -> list[str]:
        """The literal of each value."""
        if pa.types.is_integer(values.type):
            return [*map(str, values.to_pylist())]
        distinct = values.unique().to_pylist()
        literals = {value: self.dialect.render(self.dialect.literal(value)) for value in distinct}
        return [literals[value] for value in values.to_pylist()]

    def category_code(self, value: exp.Expr, values: pa.Array, label: str) -> Lookup:
        """The place of a value among `values`, from 1; 0 for NULL or any other. `label` is free to name a join."""
        known = self.constant_table(pa.table({"known": values, "code": np.arange(1, len(values) + 1)}))
        found = sql(":value = :known", value=value, known=exp.column("known", label))
        return Lookup(sql("COALESCE(:code, 0)", code=exp.column("code", label)), (join(known, label, found, "LEFT"),))

    def bin_code(self, value: exp.Expr, edges: pa.Array, label: str, value_range: ValueRange = UNKNOWN_RANGE) -> Lookup:
        """One more than the number of ascending `edges` below a value; 0 for NULL."""

        def search(edges: list[Value], first: int) -> exp.Expr:
            if not edges:
                return exp.Literal.number(first)
            middle = len(edges) // 2
            below, above = search(edges[:middle], first), search(edges[middle + 1 :], first + middle + 1)
            test = exp.LTE(this=value.copy(), expression=self.dialect.literal(edges[middle]))
            return exp.Case(ifs=[exp.If(this=test, true=below)], default=above)

        return Lookup(sql("CASE WHEN :x IS NULL THEN 0 ELSE :code END", x=value, code=search(edges.to_pylist(), 1)))

    def thin_edges(self, edges: pa.Array, shares: Floats) -> pa.Array:
        """The edges of bins, less any that would slow `bucket` for next to no rows. `shares` of them lie below each."""
        return edges

    def grouping_key(self, key: exp.Expr, size: int) -> exp.Expr:
        """A grouping key that lies in `range(size)`, for an engine that can make use of knowing so."""
        return key

    def flush_to_zero(self, number: exp.Expr) -> exp.Expr:
        """A double to raise to a power of up to 4. Where underflow is an error, a tiny one becomes 0 first."""
        return number

    @abstractmethod
    def row_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        """A number in `range(PRIME)` that looks random but depends only on these numbers, dates or times."""


def scramble(number: exp.Expr) -> exp.Expr:
    """A whole number that is not negative, mixed into `range(PRIME)` by arithmetic on which all engines agree."""
    number = exp.cast(number, "BIGINT")
    for multiplier, increment in ((950706376, 12345), (742938285, 54321)):
        number = sql("(:x % :p * :a + :c) % :p", x=number, a=multiplier, c=increment, p=PRIME)
        number = sql(":x * :x % :p", x=number, p=PRIME)
    return number


def join(source: exp.Expr, label: str, on: exp.Expr, side: str | None = None) -> exp.Join:
    """`JOIN source AS label ON on`."""
    joined = select("SELECT 1 FROM :source AS joined", source=source).args["from_"].this
    joined.args["alias"].set("this", exp.to_identifier(label))
    return exp.Join(this=joined, on=on, side=side)
