"""Deciding between classification and regression, and finding the classes."""

import math

from sqlglot import exp

from sqltree.binning.ids import are_whole_numbers, is_id
from sqltree.binning.value_counts import ValueCounts, count_distinct, count_values
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Column, Role
from sqltree.sources.training_rows import TrainingRows

MAX_CLASSES = 2000
MAX_CODES = 12
"""A target of at most this many whole numbers may well hold the codes of classes."""


def find_classes(rows: TrainingRows, task: str | None) -> ValueCounts | None:
    """Return the classes with their weights, or None for regression.

    Without a task, a target is for regression if it is a number with more than two values.
    """
    if task == "regression" or (task is None and _has_three_numbers(rows)):
        _check_numeric_target(rows)
        return None
    classes = count_values(rows, {"y": rows.target_kind}, MAX_CLASSES)["y"]
    distinct = len(classes.values) if classes.is_complete else count_distinct(rows, "y")
    if is_id(Column("y", rows.target_kind, Role.TARGET, distinct), rows.size):
        raise SQLTreeError(
            f"The target {rows.target_name} looks like an id: it has {distinct:,} values in {rows.n_rows:,} rows."
        )
    if not classes.is_complete:
        raise SQLTreeError(
            f"The target {rows.target_name} has {distinct:,} classes, more than the limit of {MAX_CLASSES:,}."
        )
    return classes


def may_hold_codes(rows: TrainingRows) -> bool:
    """Whether a numeric target has only a few whole numbers. Its ends rule most targets out with no query."""
    low, high = rows.target_range or (0.5, 0.5)
    if not (low.is_integer() and high.is_integer() and high - low < 1000):
        return False
    found = count_values(rows, {"y": rows.target_kind}, MAX_CODES)["y"]
    return found.is_complete and are_whole_numbers(found.values)


def _has_three_numbers(rows: TrainingRows) -> bool:
    """Look for a value between the target's ends.

    SELECT 1 AS found FROM (...) WHERE y > (SELECT MIN(y) FROM ...) AND y < (SELECT MAX(y) FROM ...) LIMIT 1
    """
    if not rows.target_kind.is_number:
        return False
    low, high = (
        rows.query("SELECT :end FROM :rows", ["y"], end=end(this=exp.column("y"))) for end in (exp.Min, exp.Max)
    )
    template = "SELECT 1 AS found FROM :rows WHERE y > (:low) AND y < (:high) LIMIT 1"
    return len(rows.fetch(rows.query(template, ["y"], low=low, high=high))) > 0


def _check_numeric_target(rows: TrainingRows) -> None:
    if rows.target_range is None:
        raise SQLTreeError(f"Regression needs numbers, but the target {rows.target_name} is {rows.target_kind}.")
    if any(map(math.isinf, rows.target_range)):
        raise SQLTreeError(f"The target {rows.target_name} holds infinite values, which have no mean. Filter them out.")
