"""The argument `at` of `Tree.split`: thresholds, or lists of categories."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from sqltree.arrays import Ints
from sqltree.binning.cuts import as_thresholds
from sqltree.binning.mapper import BinMapper
from sqltree.errors import SQLTreeError, suggestion
from sqltree.model.columns import Column, Kind, Role, Value, show
from sqltree.model.splits import Split


def given_split(column: Column, at: Any, levels: Iterable[Any] = ()) -> Split:
    """Read `at` for a column. The categories that it does not list are not yet in any group."""
    items = list(at) if _is_list(at) else [at]
    has_lists = any(map(_is_list, items))
    if not items:
        return Split(column.name)
    if column.role is Role.NUMERIC:
        if has_lists:
            raise SQLTreeError(f'"{column.name}" is split by thresholds, so at must list those, as in [25, 40].')
        return Split(column.name, cuts=tuple(as_thresholds(column, items, "at")))
    lists = [list(item) if _is_list(item) else [item] for item in items]
    groups = [tuple(_as_category(column, value) for value in each) for each in lists]
    listed = [value for group in groups for value in group]
    if len(set(listed)) < len(listed) or not all(groups):
        raise SQLTreeError(f'at must list each category of "{column.name}" at most once, and no empty group.')
    if column.role is Role.ORDERED:
        return _ordered_split(column, groups, has_lists, tuple(_as_category(column, level) for level in levels))
    return Split(column.name, groups=tuple(groups) if has_lists else (tuple(listed),))


def branch_of_each_code(split: Split, mapper: BinMapper) -> Ints:
    """The mapper's edges are the split's thresholds. Categories in no group share one more branch."""
    if split.cuts:
        return np.arange(mapper.n_bins) - 1
    if not split.groups:
        return np.append(1, np.zeros(mapper.n_bins - 1, np.int64))
    branches = {value: branch for branch, group in enumerate(split.groups) for value in group}
    return np.array([-1, *(branches.get(value, len(split.groups)) for value in mapper.python_values)])


def as_counted(given: Split, counted: Split | None, column: Column) -> Split:
    """Return the split that the search made of the given one, with every listed category in its group.

    Raises if some branch has no rows.
    """
    if given.groups and column.role is Role.CATEGORICAL:
        present = [value for group in (counted.groups if counted else ()) for value in group]
        for group in given.groups if counted else ():
            if not set(group) & set(present):
                hint = suggestion(show(group[0]), map(show, present))
                raise SQLTreeError(f'No row of the node has "{column.name}" = {show(group[0])}.{hint}')
        if counted:
            own = {value: group for group in given.groups for value in group}
            return replace(counted, groups=tuple(own.get(group[0], group) for group in counted.groups))
    elif counted and counted.known_branches == given.known_branches:
        return replace(counted, cuts=given.cuts, groups=given.groups)
    raise SQLTreeError(f'With this at, a branch of the split on "{column.name}" would have no rows.')


def _ordered_split(
    column: Column, groups: list[tuple[Value, ...]], has_lists: bool, levels: tuple[Value, ...]
) -> Split:
    """A single level is a threshold: the last level of a branch."""
    if unknown := [value for group in groups for value in group if value not in levels]:
        raise SQLTreeError(f'at gives {show(unknown[0])}, which is not a level of "{column.name}".')
    runs = [sorted(map(levels.index, group)) for group in groups]
    if any(run[-1] - run[0] + 1 != len(run) for run in runs):
        raise SQLTreeError(f'"{column.name}" is ordered, so each list in at must hold consecutive levels.')
    ends = {0, len(levels), *(run[-1] + 1 for run in runs), *(run[0] for run in runs if has_lists)}
    return Split(column.name, groups=tuple(levels[start:end] for start, end in pairwise(sorted(ends))))


def _as_category(column: Column, value: Any) -> Value:
    """On a command line, every value is text."""
    if column.kind is Kind.TEXT:
        return str(value)
    if column.kind is Kind.BOOLEAN:
        if str(value).lower() not in ("true", "false"):
            raise SQLTreeError(f'at gives {value!r} for "{column.name}", which holds true and false.')
        return str(value).lower() == "true"
    converted: Value = as_thresholds(column, [value], "at")[0]
    return converted


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)
