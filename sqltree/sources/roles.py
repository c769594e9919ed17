"""Assign each column its role in a fit, from the user's options and the column types. No rows are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from sqltree.engines.files import Expected
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Column, Kind, Names, Role, Value, listed
from sqltree.options import WeightType
from sqltree.sources.row_values import RowValue, row_value
from sqltree.sources.source import Source

MAX_FEATURES = 4000
"""The documented limit. The length of the training queries grows with the number of features."""


@dataclass(frozen=True)
class ColumnRequest:
    """The options of `fit` that refer to columns, as the user gave them, and then what an edit of a tree adds.

    Attributes:
        rule: The SQL that selects the rows of the edited node.
        expected: What the tree knows of the columns.
        weight_unit: What the tree's fit divided the weights by.
        not_sql: Text from a saved file that may only be the name of a column.
    """

    target: str
    features: Names = None
    exclude: Names = None
    categorical: Names = None
    ordered: Mapping[str, Sequence[Value]] | None = None
    weight: str | None = None
    exposure: str | None = None
    where: str | None = None
    validate_by: str | None = None
    first_splits: Names = None
    groups: str | None = None
    weight_type: WeightType | None = None
    monotone: Mapping[str, int] | None = None
    cuts: Mapping[str, Any] | None = None

    rule: str | None = None
    expected: Mapping[str, Expected] = field(default_factory=dict)
    weight_unit: float | None = None
    not_sql: frozenset[str] = frozenset()

    @classmethod
    def of(cls, options: object) -> Self:
        return cls(**{each.name: getattr(options, each.name) for each in fields(cls) if hasattr(options, each.name)})


@dataclass(frozen=True)
class Roles:
    """The columns of the source, each with its role. Names are spelled as in the source.

    Attributes:
        values: The target and, where the user gave them, the weight, the exposure, `validate_by` and `groups`.
        orders: The categories of each ordered column, in order.
        requested: The columns that the user named as features. They are never dropped as identifiers.
        declared_categorical: The columns in `categorical` or `ordered`. Their type warnings are ignored.
        first_splits: The columns that the top levels of the tree must split on, in order.
    """

    columns: tuple[Column, ...]
    values: Mapping[Role, RowValue]
    orders: Mapping[str, tuple[Value, ...]]
    requested: frozenset[str]
    declared_categorical: frozenset[str]
    first_splits: tuple[str, ...]
    monotone: Mapping[str, int]
    cuts: Mapping[str, Any]

    @property
    def target(self) -> RowValue:
        return self.values[Role.TARGET]


def assign_roles(source: Source, request: ColumnRequest, dialect: str) -> Roles:
    """Resolve the column names in the request, check that they are consistent, and give every column a role."""

    def resolve(names: Names) -> set[str]:
        return {source.column(name).name for name in listed(names)}

    def by_column(option: Mapping[str, Any] | None) -> dict[str, Any]:
        return {source.column(name).name: value for name, value in (option or {}).items()}

    features, excluded, categorical = resolve(request.features), resolve(request.exclude), resolve(request.categorical)
    requested_orders = {name: tuple(levels) for name, levels in by_column(request.ordered).items()}
    if both := categorical & set(requested_orders):
        raise SQLTreeError(f'Column "{min(both)}" is named as both categorical and ordered.')
    all_orders = {**source.orders, **requested_orders}
    orders = {name: levels for name, levels in all_orders.items() if name not in categorical}
    monotone, cuts = by_column(request.monotone), by_column(request.cuts)
    first_splits = tuple(source.column(name).name for name in listed(request.first_splits))
    stated = frozenset(categorical | set(requested_orders))
    named = stated.union(features, monotone, cuts)
    values = {
        role: row_value(role, text, source, dialect, request.not_sql)
        for role in (Role.TARGET, Role.WEIGHT, Role.EXPOSURE, Role.VALIDATE_BY, Role.GROUPS)
        if (text := getattr(request, role)) is not None
    }
    reserved = _reserved_columns(values, features, named)

    def role_of(name: str, kind: Kind) -> Role:
        if name in reserved:
            return reserved[name]
        if name in excluded or (request.features is not None and name not in features):
            return Role.EXCLUDED
        if kind is Kind.OTHER and name in named:
            raise SQLTreeError(f'Column "{name}" is of type {source.fields[name].type}, which cannot be split.')
        if kind is Kind.OTHER:
            return Role.UNSUPPORTED
        if name in orders:
            return Role.ORDERED
        if name in source.row_indexes and name not in named and name not in first_splits:
            return Role.ID
        is_categorical = name in categorical or name in source.categorical or kind in (Kind.TEXT, Kind.BOOLEAN)
        return Role.CATEGORICAL if is_categorical else Role.NUMERIC

    columns = tuple(
        Column(name, field.kind, role_of(name, field.kind), notation=source.notations.get(name))
        for name, field in source.fields.items()
    )
    n_features = sum(column.role.is_feature for column in columns)
    if not n_features:
        raise SQLTreeError(f"No column of {source.name} is left to split on. Check features and exclude.")
    if n_features > MAX_FEATURES:
        raise SQLTreeError(
            f"{n_features:,} columns are more than the limit of {MAX_FEATURES:,}. Choose some with features."
        )
    for column in columns:
        _check_constraints(column, column.name in monotone, column.name in cuts)
    return Roles(columns, values, orders, named, stated, first_splits, monotone, cuts)


def _reserved_columns(values: Mapping[Role, RowValue], features: set[str], named: frozenset[str]) -> dict[str, Role]:
    """The columns that these values read are not features, unless the user names one that is only in an expression."""
    reserved: dict[str, Role] = {}
    for role, value in values.items():
        for name in value.columns:
            if name in reserved and not (value.is_expression or values[reserved[name]].is_expression):
                raise SQLTreeError(f'Column "{name}" cannot be both the {reserved[name]} and the {role} column.')
            if role is not Role.TARGET and value.is_expression and name in named:
                continue
            if name in features:
                raise SQLTreeError(f'Column "{name}" is the {role} column, so it cannot be a feature too.')
            reserved.setdefault(name, role)
    return reserved


def _check_constraints(column: Column, is_monotone: bool, has_cuts: bool) -> None:
    if (is_monotone or has_cuts) and not column.role.is_feature:
        raise SQLTreeError(f'{"monotone" if is_monotone else "cuts"} names "{column.name}", which is not a feature.')
    if is_monotone and column.role is Role.CATEGORICAL and column.kind is not Kind.BOOLEAN:
        raise SQLTreeError(f'monotone names "{column.name}", whose categories have no order. Give one with ordered.')
    if has_cuts and column.role is not Role.NUMERIC:
        raise SQLTreeError(f'cuts names "{column.name}", which holds categories, not numbers, dates or times.')
