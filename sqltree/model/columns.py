"""Columns: the kinds of value they hold and the roles they play in a fit."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import StrEnum
from typing import TypeAlias

Value: TypeAlias = bool | int | float | Decimal | date | time | datetime | str
Names: TypeAlias = str | Iterable[str] | None


class Kind(StrEnum):
    """A family of SQL types whose values compare alike and arrive as one Python type."""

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


class Role(StrEnum):
    """What a fit did with a column."""

    NUMERIC = "numeric"  # Split by cuts: numbers, dates and times.
    CATEGORICAL = "categorical"
    ORDERED = "ordered"
    TARGET = "target"
    WEIGHT = "weight"
    VALIDATE_BY = "validate_by"
    EXCLUDED = "excluded"
    ID = "id"
    UNSUPPORTED = "unsupported"

    @property
    def is_feature(self) -> bool:
        return self in (Role.NUMERIC, Role.CATEGORICAL, Role.ORDERED)


@dataclass(frozen=True, slots=True)
class Column:
    """A column of the training data. A figure that the fit had no need to count is None."""

    name: str
    kind: Kind
    role: Role
    distinct: int | None = None
    null_share: float | None = None


def listed(names: Names) -> list[str]:
    """The columns that an option names, each once."""
    return [*dict.fromkeys([names] if isinstance(names, str) else () if names is None else names)]


def fold_text(text: str) -> str:
    """What is left of text without its letter case, its accents and the spaces around it."""
    letters = unicodedata.normalize("NFKD", text.strip()).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def show(value: Value) -> str:
    """A value as a person would write it, on one line and with no digit lost."""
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
