"""The mixing of branches in a form that a person can follow, with a named column for each weight.

    CASE WHEN "age" <= 30 THEN 1 WHEN "age" IS NULL THEN 0.4 ELSE 0 END AS sqltree_branch_1
    sqltree_branch_2 * sqltree_branch_3 AS sqltree_weight_3
    0.75 * sqltree_weight_1 + 0.1 * sqltree_weight_3 + 0.6 * sqltree_weight_4 AS sqltree_sum_1

A branch's column is the part of a row that takes the branch, and a leaf's weight is the product of those on its path.
Every row computes every weight, so a large tree uses `weighted_sum.py` instead.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial, reduce

from sqlglot import exp

from sqltree.arrays import TIE, Floats
from sqltree.compiler.conditions import branch_condition, unmatched_condition
from sqltree.compiler.layout import with_comment
from sqltree.compiler.predicates import PredicateBuilder
from sqltree.compiler.query import ScoringQuery
from sqltree.dialects.base import number
from sqltree.model.columns import Kind, Value
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.syntax import sql


class BranchWeights:
    """Builds scores from named weights, which it adds to the query. `comments` describes the nodes, by id."""

    def __init__(
        self, model: Model, predicates: PredicateBuilder, query: ScoringQuery, comments: Mapping[int, str]
    ) -> None:
        self._model, self._predicates, self._query, self._comments = model, predicates, query, comments
        self._dialect = predicates.dialect
        self._sum_names: dict[bytes, str] = {}

    def weighted_sum(self, leaf_values: Floats) -> exp.Expr:
        """A column with the sum of (n_leaves,) values times the weights of their leaves. Equal sums share one."""
        weights = self._leaf_weights

        def build() -> exp.Expr:
            terms: list[exp.Expr] = [
                exp.Mul(this=self._dialect.plain_float(value), expression=weight.copy())
                for value, weight in zip(leaf_values.tolist(), weights, strict=True)
                if value
            ]
            return reduce(lambda a, b: exp.Add(this=a, expression=b), terms) if terms else self._dialect.literal(0.0)

        name = self._sum_names.setdefault(leaf_values.tobytes(), f"sqltree_sum_{len(self._sum_names) + 1}")
        return self._query.helper_column("sums", name, build)

    def label(self, utilities: Floats, labels: Sequence[Value]) -> exp.Expr:
        """The label of the class with the highest mixed utility, of (n_leaves, n_classes). The first wins a tie.

        CASE WHEN sqltree_sum_1 >= sqltree_best THEN 'no' ELSE 'yes' END
        """
        sums = [self.weighted_sum(utility) for utility in utilities.T]

        def least_that_ties() -> exp.Expr:
            greatest = self._dialect.greatest([total.copy() for total in sums])
            least = sql(":greatest * :factor", greatest=greatest, factor=self._dialect.plain_float(1 - TIE))
            return with_comment(least, "the highest sum, less an allowance for rounding errors")

        best = self._query.helper_column("best", "sqltree_best", least_that_ties)
        *earlier, last = map(self._dialect.literal, labels)
        tests = (exp.GTE(this=total, expression=best.copy()) for total in sums)
        return exp.Case(
            ifs=[exp.If(this=test, true=label) for label, test in zip(earlier, tests, strict=False)], default=last
        )

    @cached_property
    def _leaf_weights(self) -> list[exp.Expr]:
        paths: dict[int, list[exp.Expr]] = {self._model.root.id: []}
        for node in self._model.nodes:
            for child in node.children:
                build = partial(self._branch_weight, node, child)
                paths[child.id] = [
                    *paths[node.id],
                    self._query.helper_column("branches", f"sqltree_branch_{child.id}", build),
                ]

        def product(leaf: Node) -> exp.Expr:
            weight = exp.Var(this=" * ".join(branch.name for branch in paths[leaf.id]))
            return with_comment(weight, self._comments.get(leaf.id, ""))

        return [
            self._query.helper_column("weights", f"sqltree_weight_{leaf.id}", partial(product, leaf))
            for leaf in self._model.leaves
        ]

    def _branch_weight(self, node: Node, child: Node) -> exp.Expr:
        assert node.split
        own = self._predicates.build(branch_condition(node.split, child.branch, child.branch + 1))
        whens = [exp.If(this=own, true=number("1"))]
        if child.n and (unmatched := unmatched_condition(node.split)):
            share = self._dialect.plain_float(node.shares[child.branch])
            whens.append(exp.If(this=self._predicates.build(unmatched), true=share))
        return self._dialect.cast(exp.Case(ifs=whens, default=number("0")), Kind.FLOAT)
