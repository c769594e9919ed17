"""Frames of any library as Arrow tables, which an engine can scan again and again with no conversion."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from sqltree.engines.registry import made_by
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


def is_lazy(data: object) -> bool:
    """Whether `data` is a recipe for rows, which an engine follows itself: a relation, Spark frame or Arrow dataset."""
    return (
        made_by(data, "duckdb") or made_by(data, "pyspark") or (made_by(data, "pyarrow") and hasattr(data, "scanner"))
    )


def is_frame(data: object) -> bool:
    """Whether `data` is a table in Python. A single column has a `dtype` or a `type`."""
    if is_lazy(data) or hasattr(type(data), "dtype") or hasattr(type(data), "type"):
        return False
    return isinstance(data, pd.DataFrame) or made_by(data, "polars") or hasattr(data, "__arrow_c_stream__")


def to_arrow(frame: Any, kinds: Mapping[str, Kind]) -> pa.Table:
    """The frame's rows, read once. A column of nothing but NULLs has no type of its own, and takes it from `kinds`."""
    if isinstance(frame, pd.DataFrame):
        table = pa.table([_array(values) for _, values in frame.items()], [str(label) for label in frame.columns])
    elif made_by(frame, "polars"):
        table = frame.lazy().collect().to_arrow()
    else:
        table = frame if isinstance(frame, pa.Table) else pa.table(frame)
    columns = [
        _readable(values, kinds.get(name)) for name, values in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.table(columns, table.column_names)


def orders_of(frame: pd.DataFrame) -> dict[str, tuple[Value, ...]]:
    """The levels of each ordered Categorical."""
    return {
        str(label): tuple(_array(pd.Series(dtype.categories)).to_pylist())
        for label, dtype in frame.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
    }


def _array(values: "pd.Series[Any]") -> pa.Array:
    """A pandas column, with NaN as NULL. What has no SQL type becomes text: intervals, periods and mixed objects."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, levels = values.cat.codes.to_numpy(), _array(pd.Series(values.cat.categories))
        return levels.take(pa.array(codes, mask=codes < 0))
    if isinstance(values.dtype, pd.SparseDtype):
        values = pd.Series(values.to_numpy())
    if not isinstance(values.dtype, pd.IntervalDtype | pd.PeriodDtype):
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, TypeError, OverflowError):
            pass
    return pa.array([str(value) for value in values], pa.string(), mask=values.isna().to_numpy(dtype=bool))


def _readable(values: pa.ChunkedArray, kind: Kind | None) -> pa.ChunkedArray:
    if kind in ARROW_TYPES and values.null_count == len(values):
        return pa.nulls(len(values), ARROW_TYPES[kind])
    return values.cast(pa.float32()) if values.type == pa.float16() else values
