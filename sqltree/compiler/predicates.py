"""Turns a `Condition` into a SQL predicate."""

from collections import defaultdict
from collections.abc import Mapping

from sqlglot import exp

from sqltree.compiler.conditions import Condition
from sqltree.dialects import Dialect
from sqltree.model.columns import Kind, Value, fold_text
from sqltree.model.fitted import Model
from sqltree.syntax import sql


class PredicateBuilder:
    """Builds the predicates of one tree. Each is true where its condition holds, and false or NULL elsewhere.

        "age" <= 30
        ("age" > 30 OR "age" IS NULL)
        "plan" IN ('basic', 'plus')

    Each is rendered to text once and cached, since a large tree repeats them by the thousand.

    Args:
        table_alias: The alias that qualifies the columns.
        source_kinds: The kind of each column in the rows to score, if known. None marks a column with only NULLs.
            A column that is not listed is taken to have its training kind.
    """

    def __init__(
        self,
        model: Model,
        dialect: Dialect,
        table_alias: str | None = None,
        source_kinds: Mapping[str, Kind | None] | None = None,
    ) -> None:
        self.dialect = dialect
        self._table_alias = table_alias
        self._kinds = {name: column.kind for name, column in model.features.items()} | dict(source_kinds or {})
        self._collation_sensitive = _collation_sensitive_features(model)
        self._rendered_predicates: dict[Condition, str] = {}
        self._rendered_operands: dict[tuple[str, bool], str] = {}

    def build(self, *conditions: Condition) -> exp.Expr:
        """The predicate that all these conditions hold."""
        return exp.Var(this=" AND ".join(map(self.render, conditions)))

    def render(self, condition: Condition) -> str:
        """The predicate as text. An OR is in parentheses, so the text can be joined to others with AND."""
        text = self._rendered_predicates.get(condition)
        if text is None:
            text = self.dialect.render(self._predicate(condition))
            self._rendered_predicates[condition] = text
        return text

    def _predicate(self, condition: Condition) -> exp.Expr:
        non_null = self._non_null_predicate(condition)
        if not condition.missing:
            return non_null or sql("1 = 0")
        missing = self._is_missing(condition.feature)
        return exp.Paren(this=exp.Or(this=non_null, expression=missing)) if non_null else missing

    def _non_null_predicate(self, condition: Condition) -> exp.Expr | None:
        """The predicate for the non-NULL values that meet the condition; None if there are none."""
        feature, lower, upper = condition.feature, condition.lower, condition.upper
        if not condition.allows_others:
            if not condition.included:
                return None
            return self.dialect.is_in(*self._category_operands(feature, condition.included))
        if condition.excluded:
            return self.dialect.not_in(*self._category_operands(feature, condition.excluded))
        if upper:  # `NaN <= x` is not true on any engine, so this needs no guard against NaN.
            upper_test = exp.LTE(
                this=self._operand(feature), expression=self.dialect.comparison_literal(upper.threshold)
            )
            if not lower:
                return upper_test
            lower_test = exp.GT(
                this=self._operand(feature), expression=self.dialect.comparison_literal(lower.threshold)
            )
            return exp.And(this=lower_test, expression=upper_test)
        if lower:
            kind = self._kinds[feature] or Kind.OTHER
            return self.dialect.greater_than(
                self._operand(feature), self.dialect.comparison_literal(lower.threshold), kind
            )
        return exp.Not(this=self._is_missing(feature))

    def _is_missing(self, feature: str) -> exp.Expr:
        """True for NULL and for NaN."""
        return exp.Is(this=self._operand(feature, without_nan=True), expression=exp.Null())

    def _category_operands(self, feature: str, categories: tuple[Value, ...]) -> tuple[exp.Expr, list[exp.Expr]]:
        """The column and the literals of an IN test. Text keeps the column's own collation where that is safe."""
        column, kind = self._column(feature)
        if kind is not Kind.TEXT or self.dialect.has_inexact_text_equality or feature in self._collation_sensitive:
            column = self.dialect.value(column, kind)
        return column, [self.dialect.comparison_literal(category) for category in categories]

    def _operand(self, feature: str, without_nan: bool = False) -> exp.Expr:
        """The feature's column, converted as the dialect needs for comparison with a threshold."""
        if (feature, without_nan) not in self._rendered_operands:
            column, kind = self._column(feature)
            column = self.dialect.comparable(column, kind)
            operand = self.dialect.without_nan(column, kind) if without_nan else column
            self._rendered_operands[feature, without_nan] = self.dialect.render(operand)
        return exp.Var(this=self._rendered_operands[feature, without_nan])

    def _column(self, feature: str) -> tuple[exp.Expr, Kind]:
        """The feature's column and kind. A column with only NULLs may be of any type, so it is written as NULL."""
        kind = self._kinds[feature]
        return (self.dialect.column(feature, self._table_alias), kind) if kind else (exp.Null(), Kind.OTHER)


def _collation_sensitive_features(model: Model) -> set[str]:
    """The features with categories that a collation could treat as equal, such as `tea`, `Tea` and `téa `."""
    categories: dict[str, set[str]] = defaultdict(set)
    for node in model.nodes:
        if node.split:
            for group in node.split.groups:
                categories[node.split.feature].update(value for value in group if isinstance(value, str))
    return {feature for feature, values in categories.items() if len(set(map(fold_text, values))) < len(values)}
