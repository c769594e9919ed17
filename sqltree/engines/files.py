"""What an engine is told about the files to read, and what it reports back."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

from sqlglot import exp

from sqltree.arguments import check_fields
from sqltree.model.columns import Kind, Notation


@dataclass(frozen=True)
class File:
    """A path or glob, with what its files cannot tell by themselves. Pass it as `data`, where a path is not enough.

    Attributes:
        encoding: The name of any codec of Python, such as "cp1252" or "utf-16".
        decimal: The decimal separator, for numbers such as 1,234 that can be read both ways.
        date_order: The order of dates such as 01/02/2024.
        missing: More words that mean a missing value among numbers, dates or truth values.
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    encoding: str | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["day first", "month first", "year first"] | None = None
    missing: Sequence[str] | str = ()

    def __post_init__(self) -> None:
        check_fields(self)

    def __str__(self) -> str:
        return os.path.expanduser(self.path)  # noqa: PTH111  Path would collapse the // of a URL.

    def call_with(self, **more: object) -> str:
        """Write the call that has these arguments too, for an error message."""
        options = {key: value for key, value in (vars(self) | more).items() if value and key != "path"}
        return f"sqltree.File({', '.join([repr(str(self)), *(f'{key}={value!r}' for key, value in options.items())])})"


class Expected(NamedTuple):
    """What is known of a column before it is read, usually from the training data.

    Attributes:
        is_verbatim: Whether some of its categories have padding, which must therefore be kept.
        is_categorical: Whether the user declared it so. Then only plain numbers and ISO dates are converted.
    """

    kind: Kind | None = None
    notation: Notation | None = None
    is_verbatim: bool = False
    is_categorical: bool = False


class FileTable(NamedTuple):
    """One or more files, read as a table.

    Attributes:
        table: What to put after FROM.
        type_warnings: As in `Field`, by column name.
        notations: The notation in which each column of numbers or dates was read.
        row_index: The name given to a first column that had none.
        notes: What was left out.
    """

    table: exp.Expr
    type_warnings: Mapping[str, str] = frozendict()
    notations: Mapping[str, Notation] = frozendict()
    row_index: str | None = None
    notes: tuple[str, ...] = ()


def is_parquet(path: str) -> bool:
    return path.lower().endswith((".parquet", ".pq"))


def is_workbook(path: str) -> bool:
    return path.lower().endswith(".xlsx")
