"""Turns a `Condition` into a SQL predicate."""

from sqlglot import exp

from sqltree.compiler.conditions import Condition
from sqltree.compiler.layout import text_of
from sqltree.compiler.operands import Operands
from sqltree.model.columns import Kind, Value


class PredicateBuilder:
    """Builds the predicates of one tree. Each is true where its condition holds, and false or NULL elsewhere.

        "age" <= 30
        ("age" > 30 OR "age" IS NULL)
        "plan" IN ('basic', 'plus')

    Each is rendered to text once and cached, since a large tree repeats them by the thousand.

    Args:
        uses_bit_strings: Look each category up once, and test its code against a bit string. That is faster than
            comparing text at every node, but cannot be read.
    """

    def __init__(self, operands: Operands, uses_bit_strings: bool = False) -> None:
        self.dialect = operands.dialect
        self._operands = operands
        self._uses_bit_strings = uses_bit_strings
        self._rendered: dict[Condition, str] = {}

    def build(self, *conditions: Condition) -> exp.Expr:
        """The predicate that all these conditions hold."""
        return exp.Var(this=" AND ".join(map(self.render, conditions)))

    def render(self, condition: Condition) -> str:
        """The predicate as text. An OR is in parentheses, so the text can be joined to others with AND."""
        text = self._rendered.get(condition)
        if text is None:
            text = self._rendered[condition] = self._predicate(condition)
        return text

    def _predicate(self, condition: Condition) -> str:
        non_null = self._non_null_predicate(condition)
        if not condition.missing:
            return non_null or "1 = 0"
        missing = f"{self._operands.ordered(condition.feature, without_nan=True)} IS NULL"
        return f"({non_null} OR {missing})" if non_null else missing

    def _non_null_predicate(self, condition: Condition) -> str | None:
        """The predicate for the non-NULL values that meet the condition; None if there are none."""
        feature, lower, upper, operands = condition.feature, condition.lower, condition.upper, self._operands
        if not condition.allows_others:
            return self.dialect.render(self._is_among(feature, condition.included)) if condition.included else None
        if condition.excluded:
            excluded = [*map(self.dialect.comparison_literal, condition.excluded)]
            return self.dialect.render(self.dialect.not_in(operands.category(feature), excluded))
        if upper is not None:  # `NaN <= x` is not true on any engine, so this needs no guard against NaN.
            upper_test = self._comparison(feature, "<=", upper)
            return f"{self._comparison(feature, '>', lower)} AND {upper_test}" if lower is not None else upper_test
        if lower is None:
            return f"{operands.ordered(feature, without_nan=True)} IS NOT NULL"
        if operands.is_cleaned(feature) or operands.kind(feature) not in self.dialect.with_nan:
            return self._comparison(feature, ">", lower)
        column, threshold = exp.Var(this=operands.ordered(feature)), self.dialect.comparison_literal(lower)
        return self.dialect.render(self.dialect.greater_than(column, threshold, operands.kind(feature)))

    def _comparison(self, feature: str, operator: str, threshold: Value) -> str:
        is_double = self._operands.is_cleaned(feature) and self._operands.kind(feature) is Kind.FLOAT
        if is_double and isinstance(threshold, float):
            literal = self.dialect.plain_float(threshold)
        else:
            literal = self.dialect.comparison_literal(threshold)
        return f"{self._operands.ordered(feature)} {operator} {text_of(literal, self.dialect)}"

    def _is_among(self, feature: str, categories: tuple[Value, ...]) -> exp.Expr:
        if self._uses_bit_strings and (test := self._operands.code_test(feature, categories)):
            return test
        return self.dialect.is_in(self._operands.category(feature), [*map(self.dialect.comparison_literal, categories)])
