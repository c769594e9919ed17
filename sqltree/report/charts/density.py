"""Where the rows lie in the plane of two features. The database counts them on a grid."""

from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
from sqlglot import exp

from sqltree.analysis.predict import doubles
from sqltree.analysis.rows import Rows
from sqltree.engines.primitives import Lookup
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Column, Kind, Role
from sqltree.model.fitted import Model
from sqltree.syntax import alias, select, sql

BINS, MOST_LEVELS, MOST_DOTS, MOST_ZOOMS = 40, 24, 100_000, 3
TAIL = 0.005
"""The share of rows at either end that may be left out, where they would squeeze the rest into a corner."""
EPOCH = date(1970, 1, 1)

LEVELS = """
    SELECT x FROM :rows AS points WHERE x IS NOT NULL GROUP BY x ORDER BY COUNT(*) DESC, x LIMIT :most
"""
ENDS = "SELECT MIN(x) AS low, MAX(x) AS high FROM :rows AS points"
BANDS = """
    SELECT MIN(x) AS low, MAX(x) AS high, COUNT(*) AS n FROM :rows AS points WHERE bin > 0 GROUP BY bin ORDER BY bin
"""
CELLS = """
    SELECT x_bin, y_bin, label, COUNT(*) AS n, AVG(number) AS mean,
        MIN(x) AS x_low, MAX(x) AS x_high, MIN(y) AS y_low, MAX(y) AS y_high
    FROM :rows AS points GROUP BY x_bin, y_bin, label ORDER BY n DESC, x_bin, y_bin LIMIT :most
"""


class Side(NamedTuple):
    """One side of the plane. `marks` are a categorical feature's levels, or the two ends of another's range."""

    feature: str
    kind: Kind
    is_categorical: bool
    marks: list[Any]

    def position(self, value: Any) -> float:
        """Where a value is drawn: a level at its rank from 1, and a moment in days from 1970, as Matplotlib has it."""
        is_moment = isinstance(value, date | time)
        return float(pd.Timestamp(_subtractable(value)).timestamp() / 86400 if is_moment else value)


def side_of(rows: Rows, column: Column) -> Side:
    """The commonest levels of a feature, or the range that holds nearly all of its values."""
    kind = rows.kind_of(column.name, column.kind) or Kind.OTHER
    side = Side(column.name, kind, column.role is not Role.NUMERIC, [])
    marks = [] if kind is Kind.OTHER else (_levels if side.is_categorical else _range)(rows, side)
    if not marks:
        raise SQLTreeError(f'Column "{column.name}" of {rows.source.name} has no values to draw.')
    return side._replace(marks=marks)


def count_cells(rows: Rows, model: Model, x: Side, y: Side) -> pd.DataFrame:
    """For each cell and class, its `n` rows and their middle, at `x` and `y`; NaN for rows off the plane.

    The class is in `label`. For a numeric target, `mean` is the cell's.
    """
    blank, actual = exp.cast(exp.Null(), "INT"), rows.actual(model)
    columns: dict[str, exp.Expr] = {"label": blank, "number": blank.copy()}
    if actual is not None:
        columns["label" if model.target.classes else "number"] = actual
    joins: list[exp.Join] = []
    for name, side in {"x": x, "y": y}.items():
        lookup = _bin(rows, side, f"{name}_bins")
        columns |= {name: lookup.code.copy() if side.is_categorical else _value(rows, side), f"{name}_bin": lookup.code}
        joins += lookup.joins
    table = rows.engine.fetch(select(CELLS, rows=_points(rows, columns, joins), most=MOST_DOTS))

    cells = pd.DataFrame({"n": doubles(table["n"]), "mean": doubles(table["mean"])})
    cells["label"] = rows.labels(table["label"], model)
    on_plane = (doubles(table["x_bin"]) > 0) & (doubles(table["y_bin"]) > 0)
    for name, side in {"x": x, "y": y}.items():
        kind = Kind.INTEGER if side.is_categorical else side.kind
        ends = (rows.values(table[f"{name}_{end}"].filter(on_plane), kind) for end in ("low", "high"))
        cells.loc[on_plane, name] = [(side.position(a) + side.position(b)) / 2 for a, b in zip(*ends, strict=True)]
    return cells


def _levels(rows: Rows, side: Side) -> list[Any]:
    table = rows.engine.fetch(select(LEVELS, rows=_points(rows, {"x": _value(rows, side)}), most=MOST_LEVELS))
    found = rows.values(table["x"], side.kind)
    return [level for level in rows.source.orders.get(side.feature, sorted(found)) if level in found]


def _range(rows: Rows, side: Side) -> list[Any]:
    table = rows.engine.fetch(select(ENDS, rows=_points(rows, {"x": _value(rows, side)})))
    ends = [rows.values(table[end], side.kind)[0] for end in ("low", "high")]
    if None in ends:
        return []
    for _ in range(MOST_ZOOMS):
        lookup = _bin(rows, side._replace(marks=ends), "bins")
        points = _points(rows, {"x": _value(rows, side), "bin": lookup.code}, lookup.joins)
        bands = rows.engine.fetch(select(BANDS, rows=points))
        reached = doubles(bands["n"]).cumsum()
        first, last = reached.searchsorted([TAIL * reached[-1], (1 - TAIL) * reached[-1]])
        bulk = [rows.values(bands["low"], side.kind)[first], rows.values(bands["high"], side.kind)[last]]
        low, high, start, stop = map(side.position, [*bulk, *ends])
        if not 0 < high - low < (stop - start) / 3:
            break
        ends = bulk
    return ends


def _value(rows: Rows, side: Side) -> exp.Expr:
    """The feature's value where it can be drawn: finite, and within the range once that is known."""
    dialect = rows.engine.dialect
    value = dialect.value(rows.column(side.feature), side.kind)
    if side.is_categorical or not (ends := side.marks or ([-1e300, 1e300] if side.kind is Kind.FLOAT else [])):
        return value
    low, high = map(dialect.literal, ends)
    return sql("CASE WHEN :x >= :low AND :x <= :high THEN :x END", x=value, low=low, high=high)


def _bin(rows: Rows, side: Side, label: str) -> Lookup:
    """A row's place along a side, from 1; 0 if it has none."""
    if side.is_categorical:
        return rows.engine.category_code(_value(rows, side), pa.array(side.marks), label)
    low, high = side.marks
    return rows.engine.bin_code(
        _value(rows, side), pa.array(sorted({_step(low, high, i) for i in range(1, BINS)})), label
    )


def _step(low: Any, high: Any, steps: int) -> Any:
    """The value so many bins up from `low`, in its own type."""
    span = (_subtractable(high) - _subtractable(low)) * steps
    value = _subtractable(low) + (span // BINS if isinstance(low, int) else span / BINS)
    if isinstance(low, Decimal):
        return value.quantize(low)
    return value.time() if isinstance(low, time) else value


def _subtractable(value: Any) -> Any:
    return datetime.combine(EPOCH, value) if isinstance(value, time) else value


def _points(rows: Rows, columns: dict[str, exp.Expr], joins: Iterable[exp.Join] = ()) -> exp.Select:
    named = [alias(value, name) for name, value in columns.items()]
    query = select("SELECT :columns FROM :rows AS source", columns=named, rows=rows.source.table.copy())
    query.set("joins", list(joins))
    return query
