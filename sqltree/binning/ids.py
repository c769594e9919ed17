"""Recognizing the columns that identify rows or entities, by their names together with their values."""

import re

import numpy as np
import pyarrow as pa

from sqltree.engines.primitives import as_doubles
from sqltree.model.columns import Column, Kind

MAX_ID_CATEGORIES = 100
"""An id with at most this many values, such as that of a store, is a category."""
ENTITIES = "account|client|cust|customer|employee|item|member|order|patient|product|record|row|session|store|user"
ID_NAME = re.compile(rf"(.* )?(id|key|pk|uuid|guid|({ENTITIES})id)|id .*|row ?names?|unnamed 0|index level \d+")
"""Matches the words of a name, in lower case with a space between them."""


def is_named_like_an_id(name: str) -> bool:
    """True for `id`, `customer_id`, `PatientID`, `order_key` and `rownames`, but not for `paid`."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)
    return bool(ID_NAME.fullmatch(" ".join(words).lower()))


def are_whole_numbers(values: pa.Array) -> bool:
    """A column of integers may be of another type: pandas makes floats of those that have a missing value."""
    numbers = as_doubles(values)
    return bool((numbers == np.floor(numbers)).all())


def is_id(column: Column, size: float) -> bool:
    """Whether a column of categories is an id. It is if it has two of three signs: the name, many values, few repeats.

    Args:
        size: The number of rows.
    """
    distinct, n_known = column.distinct or 0, size * (1 - (column.null_share or 0))
    has_many, is_nearly_unique = distinct > MAX_ID_CATEGORIES, distinct > max(0.9 * n_known, 2)
    if is_named_like_an_id(column.name):
        return has_many or is_nearly_unique
    return column.kind is Kind.TEXT and has_many and is_nearly_unique


def repeats(column: Column, n_rows: int) -> bool:
    """Whether some value of a counted column occurs in more than one row."""
    return (column.distinct or 0) < round(n_rows * (1 - (column.null_share or 0)))
