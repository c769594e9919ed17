"""An ensemble as a sum of its trees' CASE expressions.

WITH sqltree_clean AS (...), sqltree_sums AS (
  SELECT *, -1.2 + CASE ... END + CASE ... END + ... AS sqltree_sum_0 FROM sqltree_clean AS source
)
SELECT CASE WHEN sqltree_sum_0 > 0 THEN 'yes' ELSE 'no' END, 1 / (1 + EXP(-sqltree_sum_0)) FROM sqltree_sums
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
from sqlglot import exp

from sqltree.arrays import TIE
from sqltree.compiler.layout import text_of
from sqltree.compiler.operands import Operands
from sqltree.compiler.plain_case import PlainCaseBuilder
from sqltree.compiler.predicates import PredicateBuilder
from sqltree.compiler.query import ScoringQuery, Step
from sqltree.compiler.scorer import ExportStyle, Scorer
from sqltree.compiler.tree_index import EqualRuns, TreeIndex
from sqltree.dialects import Dialect, VectorizedDialect
from sqltree.model.columns import Kind, Value
from sqltree.model.ensemble import EnsembleModel
from sqltree.syntax import balanced_chain, sql

MAX_EXPONENT = 300.0
"""PostgreSQL raises an error where EXP would overflow or underflow."""
MAX_INLINE_LEAVES = 10_000
"""With more leaves, DuckDB is faster if each tree is a helper column, and if similar rows are next to each other."""


class EnsembleCompiler(Scorer):
    """The arguments are as in `Compiler`. `digits` rounds the values of the leaves."""

    model: EnsembleModel

    def __init__(
        self,
        model: EnsembleModel,
        dialect: Dialect,
        query: ScoringQuery | None = None,
        source_kinds: Mapping[str, Kind | None] | None = None,
        style: ExportStyle | None = None,
    ) -> None:
        super().__init__(model, dialect, query)
        self._style = style or ExportStyle()
        self._predicates = PredicateBuilder(Operands(model, dialect, query, source_kinds), uses_bit_strings=True)
        self._indexes = [TreeIndex(tree) for tree in model.trees]

    def estimate(self, class_index: int) -> exp.Expr:
        link, one = self.model.link, self.dialect.literal(1.0)
        if link == "logistic":
            against = -self._sum(0) if class_index else self._sum(0)
            return sql(":one / (:one + :odds)", one=one, odds=self._exp(against))
        if link == "softmax":
            powers = [self._exp(self._sum(output)) for output in range(len(self.model.base))]
            return sql(":power / :total", power=powers[class_index].copy(), total=balanced_chain(exp.Add, powers))
        if len(self.model.target.classes) == 2 and class_index == 0:  # This saves a forest half its SQL.
            return self.dialect.greatest([sql(":one - :p", one=one, p=self._sum(1)), self.dialect.literal(0.0)])
        return self._exp(self._sum(0)) if link == "exp" else self._sum(class_index)

    def _label(self, labels: Sequence[Value]) -> exp.Expr:
        """The class of the greatest sum. The first wins a tie."""
        literal, margin = self.dialect.literal, TIE if self.model.link == "identity" else 0.0
        if len(labels) == 2 and self.model.link != "softmax":
            second, threshold = (self._sum(0), 0.0) if self.model.link == "logistic" else (self._sum(1), 0.5 + margin)
            is_second = sql(":score > :threshold", score=second, threshold=literal(threshold))
            return exp.Case(ifs=[exp.If(this=is_second, true=literal(labels[1]))], default=literal(labels[0]))
        if len(labels) == 1:
            return literal(labels[0])

        def score(output: int) -> exp.Expr:
            """Equal votes may differ in their last digits, so an earlier class gets a slight lead."""
            lead = margin * (len(labels) - output) / len(labels)
            return sql(":sum + :lead", sum=self._sum(output), lead=literal(lead)) if lead else self._sum(output)

        whens = [exp.If(this=score(output), true=literal(label)) for output, label in enumerate(labels[:-1])]
        best = self._once("best", "sqltree_best", lambda: self.dialect.greatest([*map(score, range(len(labels)))]))
        return exp.Case(this=best, ifs=whens, default=literal(labels[-1]))

    def _sum(self, output: int) -> exp.Expr:
        model = self.model
        members = [index for index, own in enumerate(model.outputs) if own in (None, output)]

        if self._is_vectorized and model.n_leaves > MAX_INLINE_LEAVES:
            self.query.sort_rows(lambda: self._tree_case(0, range(len(model.trees[0].leaves))))

        def total() -> exp.Expr:
            value = balanced_chain(
                exp.Add, [self._case(index, output) for index in members] or [self.dialect.literal(0.0)]
            )
            if model.scale != 1:
                value = sql(":value * :scale", value=value, scale=self.dialect.literal(model.scale))
            return sql(":base + :value", base=self.dialect.literal(model.base[output]), value=value)

        return self._once("sums", f"sqltree_sum_{output}", total)

    def _case(self, index: int, output: int) -> exp.Expr:
        position = output if self.model.outputs[index] is None else 0
        values = [self._style.rounded(leaf.estimate[position]) for leaf in self.model.trees[index].leaves]
        serves_many_classes = self.model.outputs[index] is None and len(self.model.target.classes) > 2
        if not (self._is_vectorized and serves_many_classes):
            if self._is_vectorized and self.model.n_leaves > MAX_INLINE_LEAVES:
                return self._once("tree", f"sqltree_tree_{index}", lambda: self._tree_case(index, values))
            return self._tree_case(index, values)
        # The tree is written once, and each class's value is taken from a list.
        leaf = self._once("tree", f"sqltree_leaf_{index}", lambda: self._tree_case(index, range(1, len(values) + 1)))
        # The values are written as one text, since a large forest has a million of them.
        texts = {value: text_of(self.dialect.literal(value), self.dialect) for value in set(values)}
        return self.dialect.element_at(leaf, [exp.Var(this=", ".join(texts[value] for value in values))])

    @property
    def _is_vectorized(self) -> bool:
        has_helpers = self._query is not None and self._query.allows_helper_columns
        return has_helpers and isinstance(self.dialect, VectorizedDialect)

    def _tree_case(self, index: int, values: Sequence[float]) -> exp.Expr:
        """Return the CASE of a tree, given the result of each of its leaves."""
        tree_index = self._indexes[index]
        builder = PlainCaseBuilder(
            tree_index,
            self._predicates,
            EqualRuns(values),
            lambda node: self.dialect.literal(values[tree_index.leaf_index(node)]),
            on_unmatched=None,
        )
        return builder.build(self.model.trees[index].root)

    def _exp(self, power: exp.Expr) -> exp.Expr:
        if self._greatest_sum > MAX_EXPONENT:
            least = self.dialect.literal(-MAX_EXPONENT)
            power = -self.dialect.greatest([-self.dialect.greatest([power, least]), least.copy()])
        return exp.Exp(this=power)

    @cached_property
    def _greatest_sum(self) -> float:
        """A bound on the size of any sum."""
        totals = np.abs(self.model.base)
        for tree, output in zip(self.model.trees, self.model.outputs, strict=True):
            totals[output or 0] += abs(self.model.scale) * np.abs(tree.tree.value).max()
        return float(totals.max())

    def _once(self, step: Step, name: str, build: Callable[[], exp.Expr]) -> exp.Expr:
        if self._query and self._query.allows_helper_columns:
            return self._query.helper_column(step, name, build)
        return exp.Paren(this=build())
