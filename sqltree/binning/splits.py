"""`BinSplits`, the table of splits during a fit, and its translation from bin codes back to values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sqltree.arrays import ArrayTable, Floats, Ints, Mask
from sqltree.binning.mapper import BinMapper
from sqltree.model.columns import Role, Value
from sqltree.model.splits import Split
from sqltree.ragged import RaggedArray, RaggedIndex


@dataclass(frozen=True, eq=False)
class BinSplits(ArrayTable):
    """Splits in bin codes, one to a row.

    A split lists some codes other than NULL's, ascending, and the branch of each. On a categorical feature, a code that
    is not listed is an unseen category. On an ordered feature, a threshold lies wherever the branch changes, so a
    two-way split lists just the codes on either side. A split that sends every code to branch 0 tests `IS NULL`.

    Attributes:
        feature: (n_splits,) the index of the feature.
        n_branches: (n_splits,) including any branch that NULL has to itself.
        missing_branch: (n_splits,) the branch of NULL; -1 if it has none.
        default_branch: (n_splits,) the branch of the values that have none of their own; -1 if they are divided.
        codes: The listed codes of each split.
        branches: The branch of each listed code.
        gain: (n_splits,) the gain for each unit of the node's weight.
        statistic: (n_splits,) chi-square or F; NaN if the criterion is not a test.
        log_p: (n_splits,) the logarithm of that test's adjusted p-value.
    """

    feature: Ints
    n_branches: Ints
    missing_branch: Ints
    default_branch: Ints
    codes: RaggedArray
    branches: RaggedArray
    gain: Floats
    statistic: Floats
    log_p: Floats

    @property
    def tests_null_only(self) -> Mask:
        """(n_splits,) whether all the codes other than NULL's take the same branch."""
        return np.asarray(self.codes.index.count(self.branches.values > 0) == 0)

    @property
    def n_known_branches(self) -> Ints:
        """(n_splits,) the number of branches that take values other than NULL."""
        n_known = np.zeros(len(self), np.int64)  # A split that has lost its branches lists no code.
        np.maximum.at(n_known, self.codes.index.group, self.branches.values + 1)
        return n_known

    @property
    def branch_index(self) -> RaggedIndex:
        """Which branches, numbered through all the splits, belong to which split."""
        return RaggedIndex(self.n_branches)

    def without_branches(self, is_removed: Mask) -> BinSplits:
        """Remove the marked (n_branches in all,) branches, with their codes, and number the others anew."""
        branches, is_kept = self.branch_index, (~is_removed).astype(np.int64)
        n_branches = branches.sum(is_kept)
        new_branch = np.where(is_removed, -1, branches.cumsum(is_kept, n_branches) - 1)

        def renumbered(branch: Ints, starts: Ints) -> Ints:
            return np.where(branch >= 0, new_branch[starts + branch], -1)

        of_code = renumbered(self.branches.values, self.codes.index.repeat(branches.starts))
        n_codes = self.codes.index.count(of_code >= 0)
        return replace(
            self,
            n_branches=n_branches,
            missing_branch=renumbered(self.missing_branch, branches.starts),
            default_branch=renumbered(self.default_branch, branches.starts),
            codes=RaggedArray(n_codes, self.codes.values[of_code >= 0]),
            branches=RaggedArray(n_codes, of_code[of_code >= 0]),
        )


class _Boundaries(NamedTuple):
    """The thresholds of some splits. Each array has an entry for each threshold.

    Attributes:
        entry: The index in `codes.values` of the listed code below the threshold. The next code is above it.
        last_left: The greatest code of all that lies below the threshold.
    """

    entry: Ints
    last_left: Ints


def are_categorical(mappers: Sequence[BinMapper]) -> Mask:
    """Return (n_features,) whether the values of each feature have no order."""
    return np.array([mapper.column.role is Role.CATEGORICAL for mapper in mappers], dtype=bool)


def extend_to_thresholds(splits: BinSplits, mappers: Sequence[BinMapper]) -> BinSplits:
    """Raise the listed code below each threshold to the greatest code below it.

    Routing compares a row's code with the listed one. That is enough for a node's training rows, which have no code in
    between, but other rows must go where the threshold in the exported SQL will send them.
    """
    boundaries, codes = _find_boundaries(splits, mappers), splits.codes.values.copy()
    codes[boundaries.entry] = boundaries.last_left
    return replace(splits, codes=replace(splits.codes, values=codes))


def decode_splits(splits: BinSplits, mappers: Sequence[BinMapper]) -> list[Split]:
    """Translate splits to the values of the user's columns."""
    boundaries, codes = _find_boundaries(splits, mappers), splits.codes.values
    thresholds: list[list[tuple[int, int, int]]] = [[] for _ in range(len(splits))]
    columns = (splits.codes.index.group[boundaries.entry], codes[boundaries.entry], codes[boundaries.entry + 1])
    for row, below, above, last_left in zip(*(c.tolist() for c in (*columns, boundaries.last_left)), strict=True):
        thresholds[row].append((below, above, last_left))

    decoded = []
    for row, (listed, branches) in enumerate(zip(splits.codes.tolist(), splits.branches.tolist(), strict=True)):
        mapper = mappers[splits.feature.item(row)]
        cuts: list[Value] = []
        groups: tuple[tuple[Value, ...], ...] = ()
        if mapper.column.role is Role.NUMERIC:
            cuts = [mapper.threshold(*around) for around in thresholds[row]]
        elif mapper.column.role is Role.ORDERED and thresholds[row]:
            ends = [last_left for _, _, last_left in thresholds[row]]
            groups = tuple(
                mapper.python_values[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)
            )
        elif any(branches):
            groups = _category_groups(mapper, listed, branches)
        missing_branch, default_branch = splits.missing_branch.item(row), splits.default_branch.item(row)
        if missing_branch < 0 and mapper.column.null_share:  # So that the branch's condition says "or missing".
            missing_branch = default_branch
        is_tested = not math.isnan(splits.log_p.item(row))
        split = Split(
            feature=mapper.column.name,
            cuts=tuple(cuts),
            groups=groups,
            missing=missing_branch if missing_branch >= 0 else None,
            default=default_branch if default_branch >= 0 else None,
            gain=splits.gain.item(row),
            statistic=splits.statistic.item(row) if is_tested else None,
            log_p=splits.log_p.item(row) if is_tested else None,
        )
        decoded.append(split)
    return decoded


def _find_boundaries(splits: BinSplits, mappers: Sequence[BinMapper]) -> _Boundaries:
    codes, branches, row = splits.codes.values, splits.branches.values, splits.codes.index.group
    is_ordered = ~are_categorical(mappers)[splits.feature[row[:-1]]]
    entry = np.flatnonzero(is_ordered & (row[:-1] == row[1:]) & (branches[:-1] != branches[1:]))
    below, above, feature = codes[entry], codes[entry + 1], splits.feature[row[entry]]
    last_left, has_gap = below.copy(), above > below + 1
    for each in np.unique(feature[has_gap]).tolist():
        own = has_gap & (feature == each)
        last_left[own] = mappers[each].last_left_codes(below[own], above[own])
    return _Boundaries(entry, last_left)


def _category_groups(mapper: BinMapper, codes: list[int], branches: list[int]) -> tuple[tuple[Value, ...], ...]:
    groups: list[list[Value]] = [[] for _ in range(max(branches) + 1)]
    for code, branch in zip(codes, branches, strict=True):
        groups[branch].append(mapper.python_values[code - 1])
    return tuple(map(tuple, groups))
