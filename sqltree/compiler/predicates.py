"""From a condition to the SQL that tests it."""

from collections import defaultdict
from collections.abc import Mapping

from sqlglot import exp

from sqltree.compiler.conditions import Condition
from sqltree.dialects import Dialect
from sqltree.model.columns import Kind, Value, fold_text
from sqltree.model.fitted import Model
from sqltree.syntax import sql


class Predicates:
    """Writes the tests of one tree. Each is rendered once, since a large tree repeats them by the thousand.

    A test is true where its condition holds, and false or NULL elsewhere.

    Args:
        table: The alias that qualifies the columns.
        found: The kind of each column in the rows to score, where that is known; None if it holds only NULL.
    """

    def __init__(
        self, model: Model, dialect: Dialect, table: str | None = None, found: Mapping[str, Kind | None] | None = None
    ) -> None:
        self.dialect = dialect
        self._table = table
        self._kinds = {name: column.kind for name, column in model.features.items()} | dict(found or {})
        self._confusable = _confusable(model)
        self._texts: dict[Condition, str] = {}
        self._operands: dict[tuple[str, bool], str] = {}

    def __call__(self, *conditions: Condition) -> exp.Expr:
        """The test that all these conditions hold."""
        return exp.Var(this=" AND ".join(map(self.text, conditions)))

    def text(self, condition: Condition) -> str:
        """The test as text that can stand beside AND."""
        if (text := self._texts.get(condition)) is None:
            text = self._texts[condition] = self.dialect.render(self._test(condition))
        return text

    def _test(self, condition: Condition) -> exp.Expr:
        known = self._of_known(condition)
        if not condition.missing:
            return known or sql("1 = 0")
        missing = exp.Is(this=self._operand(condition.feature, without_nan=True), expression=exp.Null())
        return exp.Paren(this=exp.Or(this=known, expression=missing)) if known else missing

    def _of_known(self, condition: Condition) -> exp.Expr | None:
        feature, above, up_to = condition.feature, condition.above, condition.up_to
        if not condition.others:
            return self.dialect.among(*self._categories(feature, condition.named)) if condition.named else None
        if condition.barred:
            return self.dialect.outside(*self._categories(feature, condition.barred))
        if up_to:  # NaN fails this test on every engine, so it needs no care.
            upper = exp.LTE(this=self._operand(feature), expression=self.dialect.comparand(up_to.cut))
            if not above:
                return upper
            lower = exp.GT(this=self._operand(feature), expression=self.dialect.comparand(above.cut))
            return exp.And(this=lower, expression=upper)
        if above:
            kind = self._kinds[feature] or Kind.OTHER
            return self.dialect.exceeds(self._operand(feature), self.dialect.comparand(above.cut), kind)
        return exp.Not(this=exp.Is(this=self._operand(feature, without_nan=True), expression=exp.Null()))

    def _categories(self, feature: str, values: tuple[Value, ...]) -> tuple[exp.Expr, list[exp.Expr]]:
        column, kind = self._column(feature)
        if kind is not Kind.TEXT or self.dialect.loose_text or feature in self._confusable:
            column = self.dialect.value(column, kind)
        return column, [self.dialect.comparand(value) for value in values]

    def _operand(self, feature: str, without_nan: bool = False) -> exp.Expr:
        """A column, ready to be compared with a cut."""
        if (feature, without_nan) not in self._operands:
            column, kind = self._column(feature)
            column = self.dialect.comparable(column, kind)
            operand = self.dialect.without_nan(column, kind) if without_nan else column
            self._operands[feature, without_nan] = self.dialect.render(operand)
        return exp.Var(this=self._operands[feature, without_nan])

    def _column(self, feature: str) -> tuple[exp.Expr, Kind]:
        kind = self._kinds[feature]
        return (self.dialect.column(feature, self._table), kind) if kind else (exp.Null(), Kind.OTHER)


def _confusable(model: Model) -> set[str]:
    """The columns with categories that a collation could take for one another, such as `tea`, `Tea` and `téa `."""
    categories: dict[str, set[str]] = defaultdict(set)
    for node in model.nodes:
        if node.split:
            for group in node.split.groups:
                categories[node.split.feature].update(value for value in group if isinstance(value, str))
    return {feature for feature, values in categories.items() if len({*map(fold_text, values)}) < len(values)}
