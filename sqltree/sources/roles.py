"""Assign each column its role in a fit, from the user's options and the column types. No rows are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from sqltree.errors import SQLTreeError
from sqltree.model.columns import Column, Kind, Names, Role, Value, listed
from sqltree.options import WeightType
from sqltree.sources.source import Source

MAX_FEATURES = 4000
"""The documented limit. The length of the training queries grows with the number of features."""


@dataclass(frozen=True)
class ColumnRequest:
    """The options of `fit` that refer to columns, as the user gave them."""

    target: str
    features: Names = None
    exclude: Names = None
    categorical: Names = None
    ordered: Mapping[str, Sequence[Value]] | None = None
    weight: str | None = None
    validate_by: str | None = None
    first_splits: Names = None
    groups: str | None = None
    weight_type: WeightType | None = None


@dataclass(frozen=True)
class Roles:
    """The columns of the source, each with its role. Names are spelled as in the source.

    Attributes:
        target: The target column, or None if the target is an expression.
        orders: The categories of each ordered column, in order.
        requested: The columns in `features`, `categorical` or `ordered`. They are never dropped as identifiers.
        declared_categorical: The columns in `categorical` or `ordered`. Their type warnings are ignored.
        first_splits: The columns that the top levels of the tree must split on, in order.
    """

    columns: tuple[Column, ...]
    target: str | None
    orders: Mapping[str, tuple[Value, ...]]
    requested: frozenset[str]
    declared_categorical: frozenset[str]
    first_splits: tuple[str, ...]

    def column_with(self, role: Role) -> Column | None:
        """Return the first column that has this role, or None."""
        return next((column for column in self.columns if column.role is role), None)


def assign_roles(source: Source, request: ColumnRequest, dialect: str) -> Roles:
    """Resolve the column names in the request, check that they are consistent, and give every column a role."""

    def resolve(names: Names) -> set[str]:
        return {source.column(name).name for name in listed(names)}

    features = resolve(request.features)
    excluded = resolve(request.exclude)
    categorical = resolve(request.categorical)
    requested_orders = {source.column(name).name: tuple(levels) for name, levels in (request.ordered or {}).items()}
    if both := categorical & set(requested_orders):
        raise SQLTreeError(f'Column "{min(both)}" is named as both categorical and ordered.')
    all_orders = {**source.orders, **requested_orders}
    orders = {name: levels for name, levels in all_orders.items() if name not in categorical}
    stated = frozenset(categorical | set(requested_orders))
    named = stated | features
    first_splits = tuple(source.column(name).name for name in listed(request.first_splits))

    expression_columns = _target_expression_columns(request.target, source, dialect)
    target = None if expression_columns else source.column(request.target).name
    # The target, weight, validate_by and groups columns are reserved: they cannot also be features.
    reserved = dict.fromkeys(expression_columns or resolve(target), Role.TARGET)
    by_role = {Role.WEIGHT: request.weight, Role.VALIDATE_BY: request.validate_by, Role.GROUPS: request.groups}
    for role, option in by_role.items():
        for name in resolve(option):
            if name in reserved:
                raise SQLTreeError(f'Column "{name}" cannot be both the {reserved[name]} and the {role} column.')
            reserved[name] = role

    def role_of(name: str, kind: Kind) -> Role:
        if name in reserved:
            _check_reserved(source, name, reserved[name], is_feature=name in features)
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
    return Roles(columns, target, orders, named, stated, first_splits)


def columns_in(expression: str, source: Source, dialect: str, option: str) -> set[str]:
    """Return the columns that the user's SQL expression reads.

    Raise an error that names `option` unless the text is a single expression with no subquery.
    """
    expressions = _try_parse(expression, dialect)
    if (
        len(expressions) != 1
        or not isinstance(expressions[0], exp.Condition | exp.Paren)
        or expressions[0].find(exp.Query)
    ):
        raise SQLTreeError(f"{option} must be one SQL expression over the columns, not {expression!r}.")
    return {source.column(column.name).name for column in expressions[0].find_all(exp.Column)}


def _target_expression_columns(target: str, source: Source, dialect: str) -> set[str]:
    """Return the columns that the target expression reads, or an empty set if the target is a column name."""
    expressions = [] if target in source.fields else _try_parse(target, dialect)
    # Text that does not parse, or parses as `a` or as `a b` (an alias), is taken for a column name.
    if not expressions or expressions[0] is None or isinstance(expressions[0], exp.Column | exp.Alias):
        return set()
    return columns_in(target, source, dialect, "target")


def _try_parse(text: str, dialect: str) -> list[exp.Expr | None]:
    """Parse SQL into a list of statements, which is empty if the text is not valid."""
    try:
        return sqlglot.parse(text, dialect)
    except sqlglot.errors.SqlglotError:
        return []


def _check_reserved(source: Source, name: str, role: Role, is_feature: bool) -> None:
    """Check that a reserved column has a suitable type and is not also a feature."""
    field = source.fields[name]
    if is_feature:
        raise SQLTreeError(f'Column "{name}" is the {role} column, so it cannot be a feature too.')
    if role is Role.WEIGHT and not field.kind.is_number:
        raise SQLTreeError(f'The weight column "{name}" must hold numbers, not {field.type}.')
    if role is Role.VALIDATE_BY and not (field.kind.is_temporal or field.kind.is_number):
        raise SQLTreeError(f'validate_by needs dates, times or numbers, but "{name}" is of type {field.type}.')
    if role is Role.GROUPS and field.kind is Kind.OTHER:
        raise SQLTreeError(f'groups needs numbers, dates or text, but "{name}" is of type {field.type}.')
