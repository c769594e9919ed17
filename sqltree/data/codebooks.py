"""Codebooks: how each feature's values become small integers, and how a cut between codes becomes a value again."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sqltree.data.bins import equal_bins, tail_fine_bins
from sqltree.data.examples import Examples
from sqltree.data.tallies import Tally, count_distinct, sample, tally
from sqltree.data.thresholds import midpoint, shortest
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Column, Kind, Role, Value, show
from sqltree.sources.roles import Roles

EXACT_ROWS = 100_000
DEFAULT_BINS = 255
MOST_COUNTS = 100 * EXACT_ROWS
MAX_CATEGORIES = 250_000
FEW_CATEGORIES = 1000


@dataclass(frozen=True)
class Binning:
    """How numbers, dates and times are coded.

    Attributes:
        max_bins: `"auto"`, `"exact"` or a number.
        equal_bins: CHAID's number of bins, which then holds at any size unless `max_bins` is a number.
        cut_at_values: Whether cuts are values of the data, as in C4.5 and CHAID, rather than midpoints.
        classes: The search holds a count for each of them and each of a column's codes, and `"auto"` keeps those few.
    """

    max_bins: int | str = "auto"
    equal_bins: int | None = None
    cut_at_values: bool = False
    classes: int = 1

    def bins(self, size: float) -> int | None:
        """The most bins of a column in a table of this size; None for no limit."""
        if not isinstance(self.max_bins, str):
            return int(self.max_bins)
        if self.equal_bins or self.max_bins == "exact":
            return self.equal_bins
        return DEFAULT_BINS if self.samples(size) else MOST_COUNTS // self.classes

    def samples(self, size: float) -> bool:
        """Whether a table of this size is known only through bins from a sample."""
        return self.max_bins != "exact" and size > EXACT_ROWS


class Cut(NamedTuple):
    threshold: Value
    shown: Value


@dataclass(frozen=True)
class Codebook:
    """NULL has code 0. Code i stands for `values[i - 1]` or, if `binned`, for what is above the edge before, up to it.

    The last bin has no upper edge.
    """

    name: str
    column: Column
    values: pa.Array
    binned: bool = False
    cut_at_values: bool = False

    @cached_property
    def size(self) -> int:
        """The number of codes, NULL's included."""
        return len(self.values) + 1 + self.binned

    @cached_property
    def levels(self) -> tuple[Value, ...]:
        return tuple(self.values.to_pylist())

    def value(self, code: int) -> Any:
        return self.levels[code - 1] if self.size <= EXACT_ROWS else self.values[code - 1].as_py()

    def last_code(self, below: int, above: int) -> int:
        """The greatest code that a cut between these two, which are neighbours at a node, sends to the first side."""
        if above == below + 1 or (self.binned and self.cut_at_values):
            return below
        if self.binned or self.column.role is Role.ORDERED:
            return (below + above - 1) // 2
        return bisect_right(range(self.size), self._middle(below, above), below + 1, above, key=self.value) - 1

    def cut(self, below: int, above: int) -> Cut:
        code = self.last_code(below, above)
        if self.binned:
            return Cut(self.value(code), self.value(code))
        low, high = self.value(code), self.value(code + 1)
        threshold = low if self.cut_at_values else self._middle(below, above)
        return Cut(threshold, shortest(threshold, low, high))

    def _middle(self, below: int, above: int) -> Any:
        """Halfway between 0.1 and 0.2 is 0.15, not 0.15000000000000002, except where J48 must be matched."""
        low, high = self.value(below), self.value(above)
        middle = midpoint(low, high)
        return (
            shortest(middle, low, high, digits=15) if isinstance(middle, float) and not self.cut_at_values else middle
        )


def make_codebooks(
    examples: Examples, roles: Roles, binning: Binning, seed: int
) -> tuple[list[Codebook], list[Column]]:
    """A codebook for each feature, and the columns that turn out to be ids."""
    features = {x: column for x, column in examples.inputs.items() if column.role.is_feature}
    numeric = {x: column.kind for x, column in features.items() if column.role is Role.NUMERIC}
    tallies = tally(examples, {x: c.kind for x, c in features.items() if x not in numeric}, FEW_CATEGORIES)
    tallies |= sample(examples, numeric, seed) if binning.samples(examples.size) else tally(examples, numeric)

    codebooks, ids = [], []
    for x, column in features.items():
        found = tallies[x]
        if x in numeric:
            column = replace(column, distinct=len(found.values) if found.complete else None)
            codebooks.append(_for_numbers(x, column, found, binning, examples))
            continue
        column = replace(column, distinct=len(found.values) if found.complete else count_distinct(examples, x))
        if column.name not in roles.named and is_id(column, examples.size):
            ids.append(replace(column, role=Role.ID))
        elif column.role is Role.ORDERED:
            levels = _in_order(column, _categories(examples, x, column, found), roles.orders[column.name])
            codebooks.append(Codebook(x, column, levels))
        else:
            codebooks.append(Codebook(x, column, _categories(examples, x, column, found)))
    return codebooks, ids


def is_id(column: Column, size: float) -> bool:
    """Whether a column is text with over 100 values, over 90% of them unique."""
    known = size * (1 - (column.null_share or 0))
    return column.kind is Kind.TEXT and (column.distinct or 0) > max(100, 0.9 * known)


def _categories(examples: Examples, x: str, column: Column, found: Tally) -> pa.Array:
    if (column.distinct or 0) > MAX_CATEGORIES:
        raise SQLTreeError(
            f'Column "{column.name}" has {column.distinct:,} categories, more than the limit of {MAX_CATEGORIES:,}. '
            "Group them or exclude it."
        )
    return found.values if found.complete else tally(examples, {x: column.kind})[x].values


def _in_order(column: Column, present: pa.Array, levels: Sequence[Value]) -> pa.Array:
    try:
        ordered = pa.array([str(level) for level in levels] if column.kind is Kind.TEXT else levels).cast(present.type)
    except (pa.ArrowException, TypeError) as error:
        raise SQLTreeError(f'The levels given for "{column.name}" must be {column.kind} values: {error}') from error
    if ordered.null_count or len(ordered.unique()) < len(ordered):
        raise SQLTreeError(f'The levels given for "{column.name}" must all differ, and none can be missing.')
    if unlisted := set(present.to_pylist()) - set(ordered.to_pylist()):
        raise SQLTreeError(
            f'Column "{column.name}" holds {show(min(unlisted))}, which is not among its ordered levels.'
        )
    return ordered


def _for_numbers(x: str, column: Column, found: Tally, binning: Binning, examples: Examples) -> Codebook:
    bins = binning.bins(examples.size)
    if len(found.values) < 2 or not bins or (found.complete and len(found.values) <= bins and not binning.equal_bins):
        return Codebook(x, column, found.values, cut_at_values=binning.cut_at_values)
    ends = (equal_bins if binning.equal_bins else tail_fine_bins)(found.weights, bins)
    edges = found.values.take(ends)
    if column.kind is Kind.FLOAT and not binning.cut_at_values:
        gaps = zip(edges.to_pylist(), found.values.take(ends + 1).to_pylist(), strict=True)
        edges = pa.array([shortest(midpoint(low, high), low, high) for low, high in gaps])
    if not found.complete and len(edges):
        edges = examples.engine.thin_edges(edges, np.cumsum(found.weights)[ends] / found.weights.sum())
    return Codebook(x, column, edges, binned=True, cut_at_values=binning.cut_at_values)
