"""Which column plays which part in a fit, as far as names and types tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from sqltree.errors import SQLTreeError
from sqltree.model.columns import Column, Kind, Names, Role, Value, listed
from sqltree.sources.source import Source

MAX_FEATURES = 4000


@dataclass(frozen=True)
class ColumnRequest:
    """What the user said about the columns."""

    target: str
    features: Names = None
    exclude: Names = None
    categorical: Names = None
    ordered: Mapping[str, Sequence[Value]] | None = None
    weight: str | None = None
    validate_by: str | None = None
    first_splits: Names = None


@dataclass(frozen=True)
class Roles:
    """Every column of the source with its role.

    Attributes:
        target: The target's column; None if the target is an expression.
        orders: The levels of each ordered column.
        named: The columns that the user asked for, which are never set aside.
        stated: Those of them that the user said are categories.
        first_splits: The columns that must make the top levels, in order.
    """

    columns: tuple[Column, ...]
    target: str | None
    orders: Mapping[str, tuple[Value, ...]]
    named: frozenset[str]
    stated: frozenset[str]
    first_splits: tuple[str, ...]

    def column_with(self, role: Role) -> Column | None:
        return next((column for column in self.columns if column.role is role), None)


def assign_roles(source: Source, request: ColumnRequest, dialect: str) -> Roles:
    def resolve(names: Names) -> set[str]:
        return {source.column(name).name for name in listed(names)}

    if not isinstance(request.ordered, Mapping | None):
        raise SQLTreeError('ordered must give each column its levels, as in {"size": ["small", "large"]}.')
    features, excluded, categorical = map(resolve, (request.features, request.exclude, request.categorical))
    stated_orders = {source.column(name).name: tuple(levels) for name, levels in (request.ordered or {}).items()}
    if both := categorical & set(stated_orders):
        raise SQLTreeError(f'Column "{min(both)}" is named as both categorical and ordered.')
    orders = {name: levels for name, levels in {**source.orders, **stated_orders}.items() if name not in categorical}
    stated = frozenset(categorical | set(stated_orders))
    named = stated | features

    in_expression = _columns_of_expression(request.target, source, dialect)
    target = None if in_expression else source.column(request.target).name
    reserved = dict.fromkeys(in_expression or resolve(target), Role.TARGET)
    for role, option in ((Role.WEIGHT, request.weight), (Role.VALIDATE_BY, request.validate_by)):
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
        return Role.CATEGORICAL if name in categorical or kind in (Kind.TEXT, Kind.BOOLEAN) else Role.NUMERIC

    columns = tuple(Column(name, field.kind, role_of(name, field.kind)) for name, field in source.fields.items())
    count = sum(column.role.is_feature for column in columns)
    if not count:
        raise SQLTreeError(f"No column of {source.name} is left to split on. Check features and exclude.")
    if count > MAX_FEATURES:
        raise SQLTreeError(f"{count:,} columns are more than the limit of {MAX_FEATURES:,}. Choose some with features.")
    first_splits = tuple(source.column(name).name for name in listed(request.first_splits))
    return Roles(columns, target, orders, named, stated, first_splits)


def columns_in(expression: str, source: Source, dialect: str, option: str) -> set[str]:
    """The columns that the user's SQL expression reads. Anything but one expression is refused."""
    trees = _parse(expression, dialect)
    if len(trees) != 1 or not isinstance(trees[0], exp.Condition | exp.Paren) or trees[0].find(exp.Query):
        raise SQLTreeError(f"{option} must be one SQL expression over the columns, not {expression!r}.")
    return {source.column(column.name).name for column in trees[0].find_all(exp.Column)}


def _columns_of_expression(target: str, source: Source, dialect: str) -> set[str]:
    """The columns of a target that is an expression; none if it is, or was meant to be, a column's name."""
    if not isinstance(target, str):
        raise SQLTreeError(
            f"target must be a column's name or a SQL expression, not {type(target).__name__}. "
            "For X and y apart, use the estimators in sqltree.sklearn."
        )
    trees = [] if target in source.fields else _parse(target, dialect)
    if not trees or trees[0] is None or isinstance(trees[0], exp.Column | exp.Alias):
        return set()
    return columns_in(target, source, dialect, "target")


def _parse(text: str, dialect: str) -> list[exp.Expr | None]:
    try:
        return sqlglot.parse(text, dialect)
    except sqlglot.errors.SqlglotError:
        return []


def _check_reserved(source: Source, name: str, role: Role, is_feature: bool) -> None:
    field = source.fields[name]
    if is_feature:
        raise SQLTreeError(f'Column "{name}" is the {role} column, so it cannot be a feature too.')
    if role is Role.WEIGHT and not field.kind.is_number:
        raise SQLTreeError(f'The weight column "{name}" must hold numbers, not {field.type}.')
    if role is Role.VALIDATE_BY and not (field.kind.is_temporal or field.kind.is_number):
        raise SQLTreeError(f'validate_by needs dates, times or numbers, but "{name}" is of type {field.type}.')
