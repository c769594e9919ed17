"""What a model expects of the columns that it scores. Type inference on the new rows alone could give other types."""

import re
import unicodedata
from collections.abc import Iterable

from sqltree.engines.files import Expected
from sqltree.model.columns import Role, Value
from sqltree.model.fitted import BaseModel


def expected_by_model(model: BaseModel, labelled: bool, also: Iterable[str] = ()) -> dict[str, Expected]:
    """Return the notation of every column, and the kind of those that will be read.

    Args:
        labelled: Whether the target's columns will be read.
        also: Features that will be read, although the tree may not split on them.
    """
    categories: dict[str, set[Value]] = {name: set() for name in also}
    for split in (node.split for node in model.nodes if node.split):
        categories.setdefault(split.feature, set()).update(*split.groups)
    if labelled:
        categories |= {column.name: set(model.target.classes) for column in model.columns if column.role is Role.TARGET}
    return {
        column.name: Expected(
            column.kind if column.name in categories else None,
            column.notation,
            is_verbatim=any(map(_is_untidy, categories.get(column.name, ()))),
        )
        for column in model.columns
    }


def _is_untidy(value: Value) -> bool:
    """Whether cleaning a file's cells would change this category, which then came from a table or a frame."""
    if not isinstance(value, str):
        return False
    return value != unicodedata.normalize("NFC", re.sub("[\xa0\u202f]", " ", value).strip(" "))
