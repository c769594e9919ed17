"""The target as the database sums it: the index of a class, or a number moved and scaled to sum well."""

import math
from dataclasses import dataclass

import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Floats
from sqltree.data.codebooks import is_id
from sqltree.data.examples import Examples
from sqltree.data.tallies import count_distinct, tally
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Column, Role

MAX_CLASSES = 2000


@dataclass(frozen=True)
class Classes:
    values: pa.Array
    weights: Floats


@dataclass(frozen=True)
class Numbers:
    """Sums are of `(y - offset) / unit`. The offset keeps the variance of 1e9 + noise; the unit keeps powers finite."""

    offset: float
    unit: float


Outcome = Classes | Numbers


def find_outcome(examples: Examples, task: str | None) -> Outcome:
    """Classes, unless the task is regression or the target is a number with more than two values."""
    if task == "regression" or (task is None and _has_three_numbers(examples)):
        return _numbers(examples)
    found = tally(examples, {"y": examples.target_kind}, MAX_CLASSES)["y"]
    distinct = len(found.values) if found.complete else count_distinct(examples, "y")
    if is_id(Column("y", examples.target_kind, Role.TARGET, distinct), examples.size):
        raise SQLTreeError(
            f"The target {examples.target} looks like an id: it has {distinct:,} values in {examples.rows:,} rows."
        )
    if not found.complete:
        raise SQLTreeError(
            f"The target {examples.target} has {distinct:,} classes, more than the limit of {MAX_CLASSES:,}."
        )
    return Classes(found.values, found.weights)


def _has_three_numbers(examples: Examples) -> bool:
    if not examples.target_kind.is_number:
        return False
    ends = {
        end: examples.query("SELECT :end FROM :rows", ["y"], end=f(this=exp.column("y"))) for end, f in _ENDS.items()
    }
    query = examples.query("SELECT 1 AS found FROM :rows WHERE y > (:low) AND y < (:high) LIMIT 1", ["y"], **ends)
    return len(examples.fetch(query)) > 0


_ENDS = {"low": exp.Min, "high": exp.Max}


def _numbers(examples: Examples) -> Numbers:
    if examples.target_range is None:
        raise SQLTreeError(f"Regression needs numbers, but the target {examples.target} is {examples.target_kind}.")
    low, high = examples.target_range
    if math.isinf(low) or math.isinf(high):
        raise SQLTreeError(f"The target {examples.target} holds infinite values, which have no mean. Filter them out.")
    offset = min(max(0.0, low), high)
    exponent = math.frexp(max(high - offset, offset - low))[1]
    return Numbers(offset, 1.0 if abs(exponent) < 100 else math.ldexp(1, exponent - 1))
