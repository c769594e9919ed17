"""Choosing the bins of every feature, and setting aside the columns that turn out to be ids."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from sqltree.binning.cuts import allowed_edges
from sqltree.binning.ids import are_whole_numbers, is_id, is_named_like_an_id
from sqltree.binning.mapper import BinMapper
from sqltree.binning.quantiles import equal_weight_bins, quantile_bins, wide_gaps
from sqltree.binning.thresholds import midpoint, shorten
from sqltree.binning.value_counts import ValueCounts, count_distinct, count_values, sample_values
from sqltree.engines.primitives import as_doubles
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Column, Kind, Role, Value, show
from sqltree.sources.roles import Roles
from sqltree.sources.training_rows import TrainingRows

LARGE_TABLE_ROWS = 100_000
"""Above this size, bins come from a sample, and the database draws folds by its own hash function."""
DEFAULT_BINS = 255
"""With NULL's, the codes fill one byte."""
MAX_CATEGORIES = 250_000
TAPER_END_ROWS = 50_000
"""A validated fit searches less as the table grows, so that its time has no cliff. The taper ends at this size."""


def taper(size: float) -> float:
    """Return the factor on the bins and the patience of a validated fit: 1 from 50,000 rows up, and 4 at 25,000."""
    return max(TAPER_END_ROWS / size, 1) ** 2


@dataclass(frozen=True)
class BinningRule:
    """How numbers, dates and times are binned.

    Attributes:
        max_bins: `"auto"`, `"exact"` or a number.
        equal_weight_bins: CHAID's number of bins, which it uses at any size unless `max_bins` is a number.
        thresholds_at_values: As in `BinMapper`.
        is_validated: Whether the tree's size is chosen by validation.
        table_size: The size of the whole table, where the rows are those of one node. They then get no more bins.
    """

    max_bins: int | str = "auto"
    equal_weight_bins: int | None = None
    thresholds_at_values: bool = False
    is_validated: bool = False
    table_size: float = 0.0

    def is_large(self, size: float) -> bool:
        return self.max_bins != "exact" and size > LARGE_TABLE_ROWS

    def bin_limit(self, size: float, n_classes: int) -> int | None:
        """Return the most bins that a column gets in a table of this size; None for no limit."""
        if not isinstance(self.max_bins, str):
            return int(self.max_bins)
        if self.equal_weight_bins or self.max_bins == "exact":
            return self.equal_weight_bins
        if self.is_large(size):
            return DEFAULT_BINS
        limit = 100 * LARGE_TABLE_ROWS // max(n_classes, 1)  # The search holds a count for each bin and class.
        if self.is_validated:
            limit = min(limit, int(DEFAULT_BINS * taper(max(size, self.table_size))))
        return limit


def fit_bin_mappers(
    rows: TrainingRows, roles: Roles, rule: BinningRule, n_classes: int, seed: int
) -> tuple[list[BinMapper], dict[str, Column]]:
    """Return a mapper for each feature, and the columns that are ids, by alias."""
    features = {x: column for x, column in rows.columns.items() if column.role.is_feature}
    may_be_ids = {x for x, c in features.items() if c.name not in roles.requested and c.name not in roles.first_splits}
    numeric = {x: column.kind for x, column in features.items() if column.role is Role.NUMERIC}
    named = [
        x for x, kind in numeric.items() if x in may_be_ids and kind.is_number and is_named_like_an_id(features[x].name)
    ]
    # An id may have millions of values, so at first only a few are fetched.
    counts = count_values(rows, {x: c.kind for x, c in features.items() if x not in numeric or x in named}, limit=1000)
    for x in named:
        if are_whole_numbers(counts[x].values):
            features[x] = replace(features[x], role=Role.CATEGORICAL)
            del numeric[x]
    counts |= sample_values(rows, numeric, seed) if rule.is_large(rows.size) else count_values(rows, numeric)

    mappers, ids, limit = [], {}, rule.bin_limit(rows.size, n_classes)
    for x, column in features.items():
        found = counts[x]
        if found.is_complete:
            column = replace(column, distinct=len(found.values))
        elif x not in numeric or (column.kind is Kind.INTEGER and _may_be_unique(rows, x, found)):
            column = replace(column, distinct=count_distinct(rows, x))
        if column.name in roles.cuts:
            edges = allowed_edges(column, found, roles.cuts[column.name], limit)
            mappers.append(BinMapper(x, column, edges, has_ranges=True))
        elif x in numeric:
            mappers.append(_numeric_mapper(rows, x, column, found, rule, limit))
        elif x in may_be_ids and column.role is Role.CATEGORICAL and is_id(column, rows.size):
            ids[x] = replace(column, role=Role.ID)
        else:
            categories = found.values if found.is_complete else _fetch_categories(rows, x, column)
            if column.role is Role.ORDERED:
                categories = _ordered_levels(column, categories, roles.orders[column.name])
            mappers.append(BinMapper(x, column, categories))
    return mappers, ids


def _may_be_unique(rows: TrainingRows, x: str, sample: ValueCounts) -> bool:
    """Whether a column of integers has room for a value for each row, and its sample shows no repeat."""
    has_room = rows.ranges[x].high - rows.ranges[x].low + 1 >= rows.n_rows
    return has_room and (rows.is_weighted or sample.weights.max(initial=0) == 1)


def _fetch_categories(rows: TrainingRows, x: str, column: Column) -> pa.Array:
    if (column.distinct or 0) > MAX_CATEGORIES:
        raise SQLTreeError(
            f'Column "{column.name}" has {column.distinct:,} categories, more than the limit of {MAX_CATEGORIES:,}. '
            "Group them or exclude it."
        )
    return count_values(rows, {x: column.kind})[x].values


def _ordered_levels(column: Column, present: pa.Array, levels: Sequence[Value]) -> pa.Array:
    """Convert the user's levels to the column's type, and check that they cover the values that are present."""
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


def _numeric_mapper(
    rows: TrainingRows, x: str, column: Column, counts: ValueCounts, rule: BinningRule, limit: int | None
) -> BinMapper:
    """Give each value its own bin if the limit allows, and otherwise make ranges."""
    values, weights, is_complete = counts
    if limit is None or len(values) < 2 or (is_complete and len(values) <= limit and not rule.equal_weight_bins):
        return BinMapper(
            x, column, values, thresholds_at_values=rule.thresholds_at_values, shortens_thresholds=rule.is_validated
        )
    if rule.equal_weight_bins:
        ends = equal_weight_bins(weights, limit)
        gaps = ends[:0]
    else:
        gaps = wide_gaps(as_doubles(values), most=limit // 32)
        ends = quantile_bins(weights, limit - len(gaps))
    ends = np.union1d(ends, gaps)
    edges = values.take(ends)
    if not rule.thresholds_at_values:
        neighbours = zip(edges.to_pylist(), values.take(ends + 1).to_pylist(), strict=True)
        edges = pa.array([shorten(midpoint(low, high), low, high) for low, high in neighbours], values.type)
    if not is_complete and len(ends):
        kept = rows.engine.edges_to_keep(edges, np.cumsum(weights)[ends] / weights.sum())
        edges = edges.take(np.union1d(kept, ends.searchsorted(gaps)))
    return BinMapper(x, column, edges, has_ranges=True, thresholds_at_values=rule.thresholds_at_values)
