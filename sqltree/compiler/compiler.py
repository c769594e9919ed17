"""The expressions that a tree compiles to. All scoring, here or in exported SQL, is made of these."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sqlglot import exp

from sqltree.arrays import Floats, Mask
from sqltree.compiler.branch_weights import BranchWeights
from sqltree.compiler.conditions import unmatched_condition
from sqltree.compiler.decision_path import encode_fractional_path
from sqltree.compiler.fractional_label import fractional_label
from sqltree.compiler.layout import with_comment
from sqltree.compiler.leaf_lookup import case_by_leaf
from sqltree.compiler.operands import Operands
from sqltree.compiler.plain_case import PlainCaseBuilder
from sqltree.compiler.predicates import PredicateBuilder
from sqltree.compiler.query import ScoringQuery
from sqltree.compiler.scorer import ExportStyle, Scorer
from sqltree.compiler.tree_index import BinarySplit, EqualRuns, TreeIndex
from sqltree.compiler.weighted_sum import WeightColumnSumBuilder, WeightedSumBuilder
from sqltree.dialects import Dialect, VectorizedDialect
from sqltree.dialects.base import number
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind, Value
from sqltree.model.fitted import BaseModel, Model
from sqltree.model.nodes import Node
from sqltree.model.target import find_class
from sqltree.syntax import sql

MAX_READABLE_LEAVES = 100
"""Up to this many leaves, exported SQL is written to be read. Beyond it, it is written to be fast."""
MIN_SORTED_LEAVES = 400
"""A vectorized engine pays for every node that any row of a vector reaches. From this size on, sorting saves more."""
SORT_DEPTH = 5
"""The rows are sorted by their node at this depth, so that each vector stays in one small subtree."""
MAX_INLINE_WEIGHTS = 5000
"""Each class repeats the branch weights. Past this many leaves times classes, a subquery computes them once instead."""
MAX_WEIGHT_MENTIONS = 1600
"""In one lateral join, PostgreSQL allows 1,664 mentions of earlier columns. Nobody would read more."""
LEAF_COLUMN = "sqltree_leaf"

WriteLiteral = Callable[[Any], exp.Expr]


class Compiler(Scorer):
    """Compiles one tree for one dialect.

    A score is a plain CASE. Where a query has several, the CASE finds the leaf and each score is looked up by that.

    In a tree that mixes branches, a score is `COALESCE(<plain CASE>, <weighted sum>)`. The plain CASE gives NULL for a
    fractional row, which then gets the weighted sum. A small tree is exported with `BranchWeights` instead.

    Args:
        query: With a query, the expressions may refer to its helper columns, so they must go into it. Without one,
            each expression stands alone.
        source_kinds: As in `Operands`.
        style: Given if the SQL is to be exported.
    """

    model: Model

    def __init__(
        self,
        model: Model,
        dialect: Dialect,
        query: ScoringQuery | None = None,
        source_kinds: Mapping[str, Kind | None] | None = None,
        style: ExportStyle | None = None,
    ) -> None:
        super().__init__(model, dialect, query)
        self.tree_index = TreeIndex(model)
        self._style = style
        self._is_large = len(model.leaves) > MAX_READABLE_LEAVES
        self._is_vectorized = query is not None and self._is_large and isinstance(dialect, VectorizedDialect)
        self._predicates = PredicateBuilder(Operands(model, dialect, query, source_kinds), self._is_vectorized)
        self._summed_leaves = np.ones(len(model.leaves), dtype=bool)
        self._looks_up_scores = False

    def limit_weighted_sum(self, leaves: Mask) -> None:
        """Put only these leaves into later weighted sums. A fractional row that needs other leaves gets NULL.

        Args:
            leaves: (n_leaves,) Whole subtrees. If all are false, later scores are the plain CASE alone.
        """
        self._summed_leaves = leaves

    def set_score_count(self, n_scores: int) -> None:
        """Say how many scores each query will have. With several, it finds the leaf once and looks each score up."""
        self._looks_up_scores = n_scores > 1 and len(self.model.leaves) > 1

    # The scores

    def estimate(self, class_index: int) -> exp.Expr:
        """The probability of one class or, for regression with index 0, the value.

        CAST(CASE WHEN "age" <= 30 THEN 0.75 WHEN "calls" > 2 THEN 0.6 ELSE 0.1 END AS DOUBLE)
        """
        values = self._leaf_estimates[:, class_index]
        if self._style:
            values = np.array([*map(self._style.rounded, values.tolist())])
        if self._branch_weights:
            return self._branch_weights.weighted_sum(values)
        if not self._style or self._is_large:
            return self._score(values.tolist(), lambda: self._weighted_sum(values))
        score = self._score(values.tolist(), lambda: self._weighted_sum(values), self.dialect.plain_float)
        return self.dialect.cast(score, Kind.FLOAT)

    def leaf_id(self) -> exp.Expr:
        """The id of the row's leaf. An unmatched row takes the default branch, even in a tree that mixes.

        CASE WHEN "age" <= 30 THEN 1 WHEN "calls" > 2 THEN 4 ELSE 3 END
        """
        if self.model.mix:
            return self._case(self._leaf_ids, self.dialect.literal, on_unmatched=None)
        return self._plain_score(self._leaf_ids, self.dialect.literal)

    def last_node_id(self) -> exp.Expr:
        """The id of the first node at which the row is unmatched or, if there is none, of its leaf.

        CASE WHEN "age" <= 30 THEN 1
            WHEN "age" > 30 THEN CASE WHEN "calls" <= 2 THEN 3 WHEN "calls" > 2 THEN 4 ELSE 2 END
            ELSE 0 END
        """
        return self._case(self._leaf_ids, self.dialect.literal, lambda node: self.dialect.literal(node.id))

    def decision_path(self) -> exp.Expr:
        """The row's path, as `decode_path` reads it. Unless the tree mixes, that is the id of the leaf.

        COALESCE(CASE WHEN "age" <= 30 THEN '1' WHEN "age" > 30 THEN CASE ... END END, ':' || CASE ... END || ...)
        """
        if not self.model.mix:
            return self.leaf_id()
        ids = [*map(str, self._leaf_ids)]
        return self._score(ids, lambda: encode_fractional_path(self._root_split, self._predicates, self._summed_leaves))

    def _label(self, labels: Sequence[Value]) -> exp.Expr:
        """The predicted class, written as its entry in `labels`."""
        target, estimates = self.model.target, self._leaf_estimates
        if self._branch_weights:
            return self._branch_weights.label(target.utilities(estimates), labels)
        leaf_labels = [labels[index] for index in target.labels(estimates)]
        return self._score(
            leaf_labels, lambda: fractional_label(target, estimates, labels, self._weighted_sum, self.dialect)
        )

    def _score(
        self, leaf_values: Sequence[Any], build_fractional: Callable[[], exp.Expr], write: WriteLiteral | None = None
    ) -> exp.Expr:
        """The value of the row's leaf or, for a fractional row, the expression from `build_fractional`."""
        plain = self._plain_score(leaf_values, write or self.dialect.literal)
        may_differ = not EqualRuns(leaf_values).all_equal(range(len(leaf_values))) or self._looks_up_scores
        if not (self._has_fractional_rows and may_differ and self._summed_leaves.any()):
            return plain
        fractional = build_fractional()
        if not self._summed_leaves.all():
            # This CASE gives 1 only for a row that enters a subtree whose leaves are all in the sum.
            covered = self._plain_case(self._summed_leaves.astype(int).tolist(), self.dialect.literal)
            fractional = sql("CASE WHEN :covered = 1 THEN :fractional END", covered=covered, fractional=fractional)
        return exp.Coalesce(this=plain, expressions=[fractional])

    # Rows that reach one leaf

    def _plain_score(self, leaf_values: Sequence[Any], write: WriteLiteral) -> exp.Expr:
        """The value of the row's leaf; NULL for a fractional row."""
        if not self._looks_up_scores:
            return self._plain_case(leaf_values, write)
        values = [*map(write, leaf_values)]
        keys = range(1, len(values) + 1) if self._is_vectorized else self._leaf_ids

        def find_leaf() -> exp.Expr:
            return self._plain_case(keys, self.dialect.literal)

        if not self.query.allows_helper_columns:
            return self.query.joined_column(find_leaf, keys, values)
        leaf = self.query.helper_column("tree", LEAF_COLUMN, find_leaf)
        if leaf_values is keys:
            return leaf
        return self.dialect.element_at(leaf, values) if self._is_vectorized else case_by_leaf(leaf, keys, values)

    def _plain_case(self, leaf_values: Sequence[Any], write: WriteLiteral) -> exp.Expr:
        return self._case(leaf_values, write, (lambda _: exp.Null()) if self.model.mix else None)

    def _case(
        self, leaf_values: Sequence[Any], write: WriteLiteral, on_unmatched: Callable[[Node], exp.Expr] | None
    ) -> exp.Expr:
        """The CASE of `PlainCaseBuilder`. Where people will read comments on the leaves, every leaf is written."""
        comments = self._style.comments if self._style else {}
        runs = EqualRuns(self._leaf_ids if comments and not self._is_large else leaf_values)
        if self._is_vectorized and runs.count >= MIN_SORTED_LEAVES:
            self.query.sort_rows(self._sort_key)

        def result(node: Node) -> exp.Expr:
            return with_comment(write(leaf_values[self.tree_index.leaf_index(node)]), comments.get(node.id, ""))

        return PlainCaseBuilder(self.tree_index, self._predicates, runs, result, on_unmatched).build(self.model.root)

    def _sort_key(self) -> exp.Expr:
        """The id of the row's node at `SORT_DEPTH`."""
        tops = [
            node for node in self.model.nodes if node.depth == SORT_DEPTH or (node.is_leaf and node.depth < SORT_DEPTH)
        ]
        runs = EqualRuns([top.id for top in tops for _ in self.tree_index.leaf_ranges[top.id]])
        builder = PlainCaseBuilder(self.tree_index, self._predicates, runs, lambda node: number(str(node.id)), None)
        return builder.build(self.model.root)

    # Fractional rows

    @cached_property
    def _has_fractional_rows(self) -> bool:
        splits = (node.split for node in self.model.nodes if node.split)
        return self.model.mix and any(map(unmatched_condition, splits))

    @cached_property
    def _branch_weights(self) -> BranchWeights | None:
        """The readable form of mixing, if the SQL is a query for export and can have a column for each node."""
        # The weights mention each branch of each path. The label and the probabilities may each sum over the leaves.
        mentions = max(sum(leaf.depth for leaf in self.model.leaves), 2 * self._leaf_estimates.size)
        is_small = not self._is_large and mentions <= MAX_WEIGHT_MENTIONS
        if self._style and self._query and self._query.allows_helper_columns and is_small and self._has_fractional_rows:
            return BranchWeights(self.model, self._predicates, self._query, self._style.comments)
        return None

    def _weighted_sum(self, leaf_values: Floats) -> exp.Expr:
        """The weighted sum of `leaf_values`, of shape (n_leaves,). Leaves left out of the sum count as 0."""
        values = np.where(self._summed_leaves, leaf_values, 0).tolist()
        n_classes = self._leaf_estimates.shape[1]
        is_repetitive = n_classes > 2 and self._summed_leaves.sum() * n_classes > MAX_INLINE_WEIGHTS
        if self._query and self.dialect.star_except and is_repetitive:
            return WeightColumnSumBuilder(self._predicates, values, self._query).build(self._root_split)
        return WeightedSumBuilder(self._predicates, values).build(self._root_split)

    @cached_property
    def _leaf_ids(self) -> list[int]:
        return [leaf.id for leaf in self.model.leaves]

    @cached_property
    def _leaf_estimates(self) -> Floats:
        """(n_leaves, n_classes) probabilities or, for regression, (n_leaves, 1) values."""
        return np.array([leaf.estimate for leaf in self.model.leaves])

    @property
    def _root_split(self) -> BinarySplit:
        return self.tree_index.binary_splits[self.model.root.id]


def class_index_of(model: BaseModel, label: object, option: str) -> int:
    """The index of the class that the user gave for an option. True stands for the positive class."""
    target = model.target
    if not target.classes:
        raise SQLTreeError(f"{option} needs classes, but this is a regression tree.")
    if label is True and target.kind is not Kind.BOOLEAN and target.positive is not None:
        return target.positive
    return find_class(label, target.classes, option)
