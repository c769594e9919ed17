"""Columns: their kinds (families of SQL types) and their roles in a fit."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import StrEnum
from typing import Literal

Value = bool | int | float | Decimal | date | time | datetime | str
"""A value of a column that is not NULL, as Python holds it."""
Names = str | Iterable[str] | None
"""An option that takes one column name or several."""
Classes = bool | str | Iterable[Value]
"""An option that takes a list of classes, or True for all of them."""
Notation = Literal["point", "comma", "day first", "month first", "year first"]
"""The decimal separator or the order of a date, in a column that a file holds as text."""


class Kind(StrEnum):
    """A family of SQL types whose values compare in the same way and are fetched as the same Python type."""

    BOOLEAN = "boolean"
    INTEGER = "integer"
    FLOAT = "float"
    DECIMAL = "decimal"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    TIMESTAMPTZ = "timestamptz"  # Its values are datetimes in UTC.
    TEXT = "text"  # Enums and UUIDs too.
    OTHER = "other"  # Lists, blobs and whatever else cannot be split.

    @property
    def is_number(self) -> bool:
        return self in (Kind.INTEGER, Kind.FLOAT, Kind.DECIMAL)

    @property
    def is_temporal(self) -> bool:
        return self in (Kind.DATE, Kind.TIME, Kind.TIMESTAMP, Kind.TIMESTAMPTZ)


COMPATIBLE_KINDS = ({Kind.INTEGER, Kind.FLOAT, Kind.DECIMAL}, {Kind.DATE, Kind.TIMESTAMP})
"""SQL can compare the kinds in each set, so a column of one can be scored by a tree that was trained on another."""


class Role(StrEnum):
    """How a fit uses a column."""

    NUMERIC = "numeric"  # Split by thresholds: numbers, dates and times.
    CATEGORICAL = "categorical"
    ORDERED = "ordered"  # Categories with a given order.
    TARGET = "target"
    WEIGHT = "weight"
    EXPOSURE = "exposure"
    VALIDATE_BY = "validate_by"  # Orders the rows, so that the last ones are held out.
    GROUPS = "groups"  # Rows with the same value stay together in validation.
    EXCLUDED = "excluded"  # Left out by the user.
    ID = "id"  # Left out because it looks like an identifier.
    UNSUPPORTED = "unsupported"  # Left out because its type cannot be split.

    @property
    def is_feature(self) -> bool:
        return self in (Role.NUMERIC, Role.CATEGORICAL, Role.ORDERED)


@dataclass(frozen=True, slots=True)
class Column:
    """A column of the training data.

    Attributes:
        distinct: The number of distinct values, or None if the fit did not count them.
        null_share: The fraction of rows in which it is missing, or None if the fit did not count them.
        notation: How the training file wrote it. A file that is scored is read in the same way.
    """

    name: str
    kind: Kind
    role: Role
    distinct: int | None = None
    null_share: float | None = None
    notation: Notation | None = None


def listed(names: Names) -> list[str]:
    """Return an option's column names as a list, in order and without duplicates."""
    if names is None:
        return []
    if isinstance(names, str):
        return [names]
    return list(dict.fromkeys(names))


def fold_text(text: str) -> str:
    """Normalize text for loose comparison: remove letter case, accents and surrounding spaces."""
    letters = unicodedata.normalize("NFKD", text.strip()).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def show(value: Value) -> str:
    """Format a value for display, on one line and at full precision. Text that could be misread is quoted."""
    match value:
        case bool():
            return "true" if value else "false"
        case float():
            return repr(value).removesuffix(".0")
        case Decimal():
            return f"{value:f}"
        case str() if not value or value != value.strip() or "," in value or not value.isprintable():
            return repr(value)
    return str(value)
