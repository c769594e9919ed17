"""The option `cuts`: bins whose edges are the multiples of a step, or the thresholds in a list."""

import math
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from sqltree.binning.quantiles import quantile_bins
from sqltree.binning.value_counts import ValueCounts
from sqltree.engines.primitives import as_doubles
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Column, Kind, Value


def allowed_edges(column: Column, counts: ValueCounts, allowed: Any, limit: int | None) -> pa.Array:
    """Return the edges for a list of thresholds or a step. A step gives the multiples next above the values."""
    if not isinstance(allowed, Real):
        edges = as_thresholds(column, allowed, "cuts")
    elif not (column.kind.is_number and 0 < float(allowed) < math.inf):
        raise SQLTreeError(f'cuts for "{column.name}" must be a list of thresholds or, for numbers, a step above 0.')
    else:
        values = as_doubles(counts.values)
        is_finite = np.isfinite(values)
        multiples, index = np.unique(np.ceil(values[is_finite] / float(allowed) - 1e-9), return_inverse=True)
        if limit and len(multiples) > limit:
            multiples = multiples[quantile_bins(np.bincount(index, counts.weights[is_finite]).astype(float), limit)]
        edges = as_thresholds(column, (int(multiple) * Decimal(str(allowed)) for multiple in multiples), "cuts")
    is_as_wide = not len(edges) or column.kind.is_temporal
    return pa.array(edges, counts.values.type if is_as_wide else None)


def as_thresholds(column: Column, given: Iterable[Any], option: str) -> list[Any]:
    """Convert thresholds, which may be text, to distinct and ascending values of the column's kind."""
    return sorted({_as_threshold(column, value, option) for value in given})


def is_allowed(column: Column, threshold: Any, allowed: Any) -> bool:
    if isinstance(allowed, Real):
        return not Decimal(str(threshold)) % Decimal(str(allowed))
    return threshold in as_thresholds(column, allowed, "cuts")


def _as_threshold(column: Column, value: Any, option: str) -> Value:
    text, kind = str(value), column.kind
    with suppress(ValueError, ArithmeticError):
        if kind.is_number and (number := Decimal(text)).is_finite():
            return math.floor(number) if kind is Kind.INTEGER else float(number) if kind is Kind.FLOAT else number
        if kind is Kind.TIME:
            return time.fromisoformat(text)
        if kind.is_temporal:
            moment = datetime.fromisoformat(text)
            in_utc = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
            by_kind: dict[Kind, date] = {Kind.DATE: moment.date(), Kind.TIMESTAMPTZ: in_utc}
            return by_kind.get(kind, moment.replace(tzinfo=None))
    raise SQLTreeError(f'{option} gives {value!r} for "{column.name}", which holds {kind} values.')
