"""How numbers, text and the values of the user's columns are written in JSON, and checked when they are read."""

import math
import sys
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from sqltree.model.columns import Kind, Value

Count = Annotated[int, Meta(ge=0, le=sys.maxsize)]
OptionalIndex = Annotated[int, Meta(ge=-1, le=sys.maxsize)]
Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Weight = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
Number = float | Literal["Infinity", "-Infinity", "NaN"]
"""JSON has only finite numbers, so the others are written as text."""
Text = Annotated[str, Meta(pattern=r"\A[^\ud800-\udfff]*\Z")]
"""JSON can hold half of a surrogate pair, which no database accepts."""
Word = Annotated[str, Meta(pattern=r"\A\w+\Z")]

SCHEMAS: Mapping[Kind, Any] = {
    Kind.BOOLEAN: list[bool],
    Kind.INTEGER: list[int],
    Kind.FLOAT: list[Finite | Literal["Infinity", "-Infinity"]],
    Kind.DECIMAL: list[Annotated[str, Meta(pattern=r"\A-?\d+(\.\d+)?\Z")]],
    Kind.DATE: list[date],
    Kind.TIME: list[Annotated[time, Meta(tz=False)]],
    Kind.TIMESTAMP: list[Annotated[datetime, Meta(tz=False)]],
    Kind.TIMESTAMPTZ: list[Annotated[datetime, Meta(tz=True)]],
    Kind.TEXT: list[Text],
    Kind.OTHER: tuple[()],
}
"""The schema of a list of values of each kind."""


def read_values(saved: list[Any], kind: Kind, description: str) -> tuple[Value, ...]:
    """Convert saved values to Python's. Only values of the column's own kind pass, so only constants can reach SQL."""
    try:
        values = msgspec.convert(saved, SCHEMAS[kind])
    except msgspec.ValidationError as error:
        raise ValueError(f"{description} must be {kind} values: {error}") from None
    if kind is Kind.FLOAT:
        return tuple(map(float, values))
    return tuple(map(Decimal, values) if kind is Kind.DECIMAL else values)


def write_values(values: Iterable[Value]) -> list[Any]:
    return [_write_value(value) for value in values]


def write_number(number: float) -> Number:
    if math.isfinite(number):
        return float(number)
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def _write_value(value: Value) -> object:
    match value:
        case float():
            return write_number(value)
        case Decimal():
            return f"{value:f}"
        case date() | time():
            return value.isoformat()
    return value
