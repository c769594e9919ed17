"""ClickHouse's types: the kind of each, and the Arrow types that the library expects of a result."""

import re
from contextlib import suppress

import pyarrow as pa

from sqltree.model.columns import Kind

KIND_BY_PATTERN = {
    "Bool": Kind.BOOLEAN,
    "U?Int(8|16|32|64)|Nothing": Kind.INTEGER,
    r"B?Float\d+": Kind.FLOAT,
    "Decimal.*": Kind.DECIMAL,
    "Date(32)?": Kind.DATE,
    "Time(64.*)?": Kind.TIME,
    r"DateTime(64)?\(.*'.*": Kind.TIMESTAMPTZ,
    "DateTime.*": Kind.TIMESTAMP,
    "String|FixedString.*|Enum.*|UUID|IPv[46]": Kind.TEXT,
}
"""The first pattern that matches the name of a type gives its kind. `Nothing` is the type of a bare NULL."""


def plain_type(type: str) -> str:
    """Return `String` for `LowCardinality(Nullable(String))`."""
    wrapped = re.fullmatch(r"(?s)(?:LowCardinality|Nullable)\((.*)\)", type)
    return plain_type(wrapped[1]) if wrapped else type


def kind_of(type: str, is_in_utc: bool) -> Kind:
    """A DateTime is always an instant. One that names no zone is also a plain timestamp, if the session's is UTC."""
    kinds = (kind for pattern, kind in KIND_BY_PATTERN.items() if re.fullmatch(pattern, type, re.DOTALL))
    kind = next(kinds, Kind.OTHER)
    return Kind.TIMESTAMPTZ if kind is Kind.TIMESTAMP and not is_in_utc else kind


def with_signed_integers(table: pa.Table) -> pa.Table:
    """Counts and codes are unsigned, and often narrow. NumPy would overflow on those, or turn them into floats."""
    for index, field in enumerate(table.schema):
        if pa.types.is_integer(field.type):
            with suppress(pa.ArrowInvalid):  # A column of the user's may hold integers from 2**63 up.
                table = table.set_column(index, field.name, table.column(index).cast(pa.int64()))
    return table
