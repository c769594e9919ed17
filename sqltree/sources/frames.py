"""Convert pandas, Polars and Arrow frames to Arrow tables, which an engine can scan repeatedly."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import pandas as pd
import pyarrow as pa

from sqltree.engines.addresses import is_from_package
from sqltree.model.columns import Kind, Value

ARROW_TYPES = {
    Kind.BOOLEAN: pa.bool_(),
    Kind.INTEGER: pa.int64(),
    Kind.FLOAT: pa.float64(),
    Kind.DECIMAL: pa.decimal128(18, 3),
    Kind.DATE: pa.date32(),
    Kind.TIME: pa.time64("us"),
    Kind.TIMESTAMP: pa.timestamp("us"),
    Kind.TIMESTAMPTZ: pa.timestamp("us", "UTC"),
    Kind.TEXT: pa.string(),
}
"""The type to give a column that is entirely NULL, by the kind that the caller expects."""


def is_lazy(data: object) -> bool:
    """Return whether `data` is a DuckDB relation, Spark DataFrame or Arrow dataset, which the engine scans itself."""
    is_arrow_dataset = is_from_package(data, "pyarrow") and hasattr(data, "scanner")
    return is_from_package(data, "duckdb") or is_from_package(data, "pyspark") or is_arrow_dataset


def is_frame(data: object) -> bool:
    """Return whether `data` is a pandas, Polars or Arrow frame, which `to_arrow` can convert."""
    is_single_column = hasattr(type(data), "dtype") or hasattr(type(data), "type")
    if is_lazy(data) or is_single_column:
        return False
    return isinstance(data, pd.DataFrame) or is_from_package(data, "polars") or hasattr(data, "__arrow_c_stream__")


def to_arrow(frame: Any, kinds: Mapping[str, Kind]) -> pa.Table:
    """Read a frame into an Arrow table. An all-NULL column takes its type from `kinds`, by lower-case name."""
    if isinstance(frame, pd.DataFrame):
        arrays = [_series_to_arrow(values) for _, values in frame.items()]
        table = pa.table(arrays, [str(label) for label in frame.columns])
    elif is_from_package(frame, "polars"):
        table = frame.lazy().collect().to_arrow()
    else:
        table = frame if isinstance(frame, pa.Table) else pa.table(frame)
    columns = [
        _with_supported_type(values, kinds.get(name.lower()))
        for name, values in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.table(columns, table.column_names)


def category_orders(frame: pd.DataFrame) -> dict[str, tuple[Value, ...]]:
    """Return the categories of each ordered Categorical column, in order, by column name."""
    return {
        str(label): tuple(_series_to_arrow(pd.Series(dtype.categories)).to_pylist())
        for label, dtype in frame.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
    }


def mixed_columns(frame: pd.DataFrame) -> list[str]:
    """Return the names of the columns that hold both numbers and strings."""

    def is_mixed(values: pd.Series[Any]) -> bool:
        if values.dtype != object or not pd.api.types.infer_dtype(values).startswith("mixed"):
            return False
        types = set(map(type, values.dropna()))
        return str in types and any(issubclass(each, Number) for each in types)

    return [str(label) for label, values in frame.items() if is_mixed(values)]


def _series_to_arrow(values: pd.Series[Any]) -> pa.Array:
    """Convert a pandas column. NaN becomes NULL. Intervals, periods and mixed objects become text."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes = values.cat.codes.to_numpy()
        categories = _series_to_arrow(pd.Series(values.cat.categories))
        return categories.take(pa.array(codes, mask=codes < 0))
    if isinstance(values.dtype, pd.SparseDtype):
        values = pd.Series(values.to_numpy())
    if not isinstance(values.dtype, pd.IntervalDtype | pd.PeriodDtype):
        try:
            return pa.array(values, from_pandas=True)
        except pa.ArrowException, TypeError, OverflowError:
            pass
    return pa.array([str(value) for value in values], pa.string(), mask=values.isna().to_numpy(dtype=bool))


def _with_supported_type(values: pa.ChunkedArray, kind: Kind | None) -> pa.ChunkedArray:
    """Give an all-NULL column the type of `kind`, and widen float16, which the engines cannot read."""
    if kind in ARROW_TYPES and values.null_count == len(values):
        return pa.nulls(len(values), ARROW_TYPES[kind])
    return values.cast(pa.float32()) if values.type == pa.float16() else values
