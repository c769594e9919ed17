"""How a predicate refers to a feature: by the table's column, or by a helper column that cleans it once."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from sqlglot import exp

from sqltree.compiler.query import SOURCE_ALIAS, ScoringQuery
from sqltree.dialects import Dialect, VectorizedDialect
from sqltree.model.columns import Kind, Value, fold_text
from sqltree.model.fitted import BaseModel

BITS_PER_CATEGORY = 64
"""A bit string is used while it has at most this many bits for each category that a list would name."""


class Operands:
    """The expressions that stand for the features in the predicates of one tree.

    Args:
        query: The query that the predicates go into. Without one, they refer to unqualified columns.
        source_kinds: The kind of each column in the rows to score; None marks a column with only NULLs. Exported SQL
            has no such knowledge, and takes each column to have its training kind.
    """

    def __init__(
        self,
        model: BaseModel,
        dialect: Dialect,
        query: ScoringQuery | None = None,
        source_kinds: Mapping[str, Kind | None] | None = None,
    ) -> None:
        self.dialect = dialect
        self._model, self._is_exported = model, source_kinds is None
        self._table_alias = SOURCE_ALIAS if query else None
        self._query = query if query and query.allows_helper_columns else None
        self._kinds = {name: column.kind for name, column in model.features.items()} | dict(source_kinds or {})
        self._ordered: dict[tuple[str, bool], str] = {}
        self._helper_names: dict[tuple[str, str], str] = {}
        self._taken_names = {name.lower() for name in (*self._kinds, *(column.name for column in model.columns))}

    def kind(self, feature: str) -> Kind:
        return self._kinds[feature] or Kind.OTHER

    def is_cleaned(self, feature: str) -> bool:
        """Whether `ordered` is a helper column in which NaN has become NULL, and a float has become a double."""
        return self._query is not None and self.kind(feature) in self.dialect.with_nan

    def ordered(self, feature: str, without_nan: bool = False) -> str:
        """The rendered value to compare with a threshold or, `without_nan`, to test for NULL."""
        if (feature, without_nan) not in self._ordered:
            dialect, kind, column = self.dialect, self.kind(feature), self._column(feature)
            if self.is_cleaned(feature):
                value = dialect.value(column, kind)
            else:
                value = dialect.comparable(column, kind)
                value = dialect.without_nan(value, kind) if without_nan else value
            self._ordered[feature, without_nan] = dialect.render(self._once(feature, "clean", value))
        return self._ordered[feature, without_nan]

    def category(self, feature: str) -> exp.Expr:
        """The value to compare with categories. Text keeps the column's own collation where that is safe."""
        if self.kind(feature) is Kind.TEXT and not self._needs_exact_comparison(feature):
            return self._column(feature)
        return self._once(feature, "category", self._exact_category(feature))

    def code_test(self, feature: str, categories: tuple[Value, ...]) -> exp.Expr | None:
        """Test for these categories by a helper column with the value's position in `categories`, where that is fast.

        GET_BIT(CAST('0110' AS BIT), plan__code) = 1
        """
        dialect, codes = self.dialect, self.categories[feature]
        is_dense = len(codes) <= BITS_PER_CATEGORY * len(categories)
        if not (self._query and isinstance(dialect, VectorizedDialect) and is_dense):
            return None

        def build() -> exp.Expr:
            is_as_stored = self.kind(feature) is Kind.TEXT and not self._needs_exact_comparison(feature)
            value = self._column(feature) if is_as_stored else self._exact_category(feature)
            return dialect.position_in(value, [*map(dialect.comparison_literal, codes)])

        code = self._query.helper_column("clean", self._helper_name(feature, "code"), build)
        return dialect.has_code(code, {codes[category] for category in categories}, len(codes) + 1)

    @cached_property
    def categories(self) -> dict[str, dict[Value, int]]:
        """For each feature, the categories that its splits list, with their positions from 1."""
        found: dict[str, dict[Value, None]] = defaultdict(dict)
        for node in self._model.nodes:
            for group in node.split.groups if node.split else ():
                found[str(node.feature)] |= dict.fromkeys(group)
        return {feature: {value: code for code, value in enumerate(values, 1)} for feature, values in found.items()}

    def _exact_category(self, feature: str) -> exp.Expr:
        kind, column = self.kind(feature), self._column(feature)
        return column if kind in (Kind.INTEGER, Kind.BOOLEAN) else self.dialect.value(column, kind)

    def _needs_exact_comparison(self, feature: str) -> bool:
        return self.dialect.has_inexact_text_equality or feature in self._collation_sensitive

    @cached_property
    def _collation_sensitive(self) -> set[str]:
        """The features with categories that a collation could treat as equal, such as `tea`, `Tea` and `téa `."""
        texts = {name: [text for text in values if isinstance(text, str)] for name, values in self.categories.items()}
        return {feature for feature, values in texts.items() if len(set(map(fold_text, values))) < len(values)}

    def _column(self, feature: str) -> exp.Expr:
        """The table's column. One with only NULLs may be of any type, so it is written as NULL."""
        if self._kinds[feature] is None:
            return exp.Null()
        column = self.dialect.column(feature, self._table_alias)
        return self.dialect.with_nan_visible(column, self.kind(feature)) if self._is_exported else column

    def _once(self, feature: str, suffix: str, value: exp.Expr) -> exp.Expr:
        """Put a computed value into a helper column, if the query allows that."""
        if self._query is None or isinstance(value, exp.Column | exp.Null):
            return value
        return self._query.helper_column("clean", self._helper_name(feature, suffix), lambda: value)

    def _helper_name(self, feature: str, suffix: str) -> str:
        """A name such as `bill_length__clean`, which needs no quotes and is short enough for every engine."""
        if (feature, suffix) not in self._helper_names:
            stem = "_".join(re.findall("[a-z0-9]+", fold_text(feature)))[:40]
            name = plain = f"{stem if stem[:1].isalpha() else 'x' + stem}__{suffix}"
            if name in self._taken_names:
                name = f"{plain}_{len(self._taken_names)}"
            self._taken_names.add(name)
            self._helper_names[feature, suffix] = name
        return self._helper_names[feature, suffix]
