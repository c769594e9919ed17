"""The expressions that a tree compiles to. All scoring, here or in exported SQL, is made of these."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
from sqlglot import exp

from sqltree.arrays import TIE, Floats, Mask
from sqltree.compiler.decision_path import encode_fractional_path
from sqltree.compiler.plain_case import PlainCaseBuilder
from sqltree.compiler.predicates import PredicateBuilder
from sqltree.compiler.tree_index import BinarySplit, TreeIndex
from sqltree.compiler.weighted_sum import WeightColumnSumBuilder, WeightedSumBuilder
from sqltree.dialects import Dialect
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind, Value
from sqltree.model.fitted import Model
from sqltree.model.target import find_class
from sqltree.syntax import alias, select, sql

SOURCE_ALIAS = "source"
"""The alias of the table to score. Columns are qualified, so that none is confused with an alias in the query."""
LEAF_NUMBER_COLUMN = "sqltree_leaf"
"""The subquery's column for a row's leaf index plus 1. The prefix keeps it apart from the user's columns."""
MAX_REPEATED_LEAVES = 1000
"""Each score repeats the plain CASE. Past this many leaves times scores, a subquery finds the leaf once instead."""
MAX_INLINE_WEIGHTS = 5000
"""Each class repeats the branch weights. Past this many leaves times classes, a subquery computes them once instead."""


class Compiler:
    """Compiles one tree for one dialect.

    A score is `COALESCE(<plain CASE>, <weighted sum>)`. The plain CASE gives NULL for a fractional row, which then gets
    the weighted sum. If no row can be fractional, the score is the plain CASE alone.

    Args:
        table: The rows to score. With a table, the expressions may refer to a subquery's columns, so they must go into
            `select`. Without one, each expression stands alone.
        source_kinds: As in `PredicateBuilder`.
    """

    def __init__(
        self,
        model: Model,
        dialect: Dialect,
        table: exp.Expr | None = None,
        source_kinds: Mapping[str, Kind | None] | None = None,
    ) -> None:
        self.model = model
        self.dialect = dialect
        self.tree_index = TreeIndex(model)
        self._predicates = PredicateBuilder(model, dialect, SOURCE_ALIAS if table else None, source_kinds)
        self._table = table
        self._summed_leaves = np.ones(len(model.leaves), dtype=bool)
        self._subquery_columns: dict[str, exp.Expr] = {}
        self._use_leaf_lookup = False

    def select(self, columns: Sequence[exp.Expr], star: bool = False) -> exp.Select:
        """A query of these columns from the table. With `star`, the table's own columns come first.

        If the expressions built so far need a subquery, it is added:

            SELECT * EXCLUDE (sqltree_leaf), LIST_EXTRACT(['yes', 'no', 'yes'], sqltree_leaf) AS "prediction", ...
            FROM (SELECT *, CASE ... END AS sqltree_leaf FROM "customers" AS source) AS source
        """
        assert self._table
        rows = self._table.copy()
        if self._subquery_columns:
            computed = [alias(value.copy(), name) for name, value in self._subquery_columns.items()]
            rows = select("SELECT *, :computed FROM :rows AS source", computed=computed, rows=rows)
        if star:
            columns = [exp.Star(except_=[exp.column(name) for name in self._subquery_columns]), *columns]
        return select("SELECT :columns FROM :rows AS source", columns=columns, rows=rows)

    def select_named(self, columns: Mapping[str, exp.Expr]) -> exp.Select:
        """`select`, with each expression aliased by its key."""
        return self.select([alias(value, name) for name, value in columns.items()])

    def limit_weighted_sum(self, leaves: Mask) -> None:
        """Put only these leaves into later weighted sums. A fractional row that needs other leaves gets NULL.

        Args:
            leaves: (n_leaves,) Whole subtrees. If all are false, later scores are the plain CASE alone.
        """
        self._summed_leaves = leaves
        self._subquery_columns = {}

    def set_score_count(self, n_scores: int) -> None:
        """Say how many scores each query will have. With many, it finds the leaf once and looks each score up."""
        is_repetitive = n_scores > 1 and n_scores * len(self.model.leaves) > MAX_REPEATED_LEAVES
        self._use_leaf_lookup = self.dialect.has_constant_time_lookup and is_repetitive

    def prediction(self) -> exp.Expr:
        """The predicted class or, for regression, the value.

        COALESCE(
            CASE WHEN "age" <= 30 THEN 'yes' WHEN "age" > 30 THEN CASE ... END END,
            CASE WHEN (<weighted sum>) > 0.5 THEN 'yes' ELSE 'no' END
        )
        """
        classes = self.model.target.classes
        return self._label(classes) if classes else self.estimate(0)

    def encoded_prediction(self) -> exp.Expr:
        """`prediction` with class indices in place of the labels, since every driver fetches integers unchanged."""
        classes = self.model.target.classes
        return self._label(range(len(classes))) if classes else self.estimate(0)

    def estimate(self, class_index: int) -> exp.Expr:
        """The probability of one class or, for regression with index 0, the value.

        COALESCE(CASE WHEN "age" <= 30 THEN 0.75 WHEN "age" > 30 THEN CASE ... END END, <weighted sum>)
        """
        values = self._leaf_estimates[:, class_index]
        return self._score(values.tolist(), lambda: self._weighted_sum(values))

    def leaf_id(self) -> exp.Expr:
        """The id of the row's leaf. An unmatched row follows the heaviest branch.

        CASE WHEN "age" <= 30 THEN 1 ELSE CASE WHEN "calls" > 2 THEN 4 ELSE 3 END END
        """
        ids = [leaf.id for leaf in self.model.leaves]
        return PlainCaseBuilder(self.tree_index, self._predicates, ids, on_unmatched=None).build(self.model.root)

    def last_node_id(self) -> exp.Expr:
        """The id of the first node at which the row is unmatched or, if there is none, of its leaf.

        CASE WHEN "age" <= 30 THEN 1
            WHEN "age" > 30 THEN CASE WHEN "calls" <= 2 THEN 3 WHEN "calls" > 2 THEN 4 ELSE 2 END
            ELSE 0 END
        """
        ids = [leaf.id for leaf in self.model.leaves]
        builder = PlainCaseBuilder(self.tree_index, self._predicates, ids, lambda node: self.dialect.literal(node.id))
        return builder.build(self.model.root)

    def decision_path(self) -> exp.Expr:
        """The row's path, as the text that `decode_path` reads.

        COALESCE(CASE WHEN "age" <= 30 THEN '1' WHEN "age" > 30 THEN CASE ... END END, ':' || CASE ... END || ...)
        """
        ids = [str(leaf.id) for leaf in self.model.leaves]
        return self._score(ids, lambda: encode_fractional_path(self._root_split, self._predicates, self._summed_leaves))

    def _score(self, leaf_values: Sequence[Value], build_fractional: Callable[[], exp.Expr]) -> exp.Expr:
        """The value of the row's leaf or, for a fractional row, the expression from `build_fractional`."""
        if self._use_leaf_lookup:
            leaf_number, nullable = self._leaf_number
            self._subquery_columns[LEAF_NUMBER_COLUMN] = exp.Var(this=leaf_number)
            literals = [self.dialect.literal(value) for value in leaf_values]
            plain = self.dialect.element_at(exp.column(LEAF_NUMBER_COLUMN), literals)
        else:
            plain, nullable = self._plain_case(leaf_values)
        if not (nullable and self._summed_leaves.any()):
            return plain
        plain.add_comments(["or, for a missing or unseen value, a mix of the branches:"])
        fractional = build_fractional()
        if not self._summed_leaves.all():
            # This CASE gives 1 only for a row that enters a subtree whose leaves are all in the sum.
            covered, _ = self._plain_case(self._summed_leaves.astype(int).tolist())
            fractional = sql("CASE WHEN :covered = 1 THEN :fractional END", covered=covered, fractional=fractional)
        return exp.Coalesce(this=plain, expressions=[fractional])

    def _plain_case(self, leaf_values: Sequence[Value]) -> tuple[exp.Expr, bool]:
        """The plain CASE, and whether it can give NULL, as it does for a fractional row."""
        on_unmatched = (lambda _: exp.Null()) if self.model.missing == "fractional" else None
        builder = PlainCaseBuilder(self.tree_index, self._predicates, leaf_values, on_unmatched)
        case = builder.build(self.model.root)
        return case, builder.uses_on_unmatched

    @cached_property
    def _leaf_number(self) -> tuple[str, bool]:
        """The rendered plain CASE for the leaf index plus 1, and whether it can give NULL."""
        case, nullable = self._plain_case(range(1, len(self.model.leaves) + 1))
        return self.dialect.render(case), nullable

    def _weighted_sum(self, leaf_values: Floats) -> exp.Expr:
        """The weighted sum of `leaf_values`, of shape (n_leaves,). Leaves left out of the sum count as 0."""
        values = np.where(self._summed_leaves, leaf_values, 0).tolist()
        n_classes = self._leaf_estimates.shape[1]
        is_repetitive = n_classes > 2 and self._summed_leaves.sum() * n_classes > MAX_INLINE_WEIGHTS
        if self._table and self.dialect.star_except and is_repetitive:
            return WeightColumnSumBuilder(self._predicates, values, self._subquery_columns).build(self._root_split)
        return WeightedSumBuilder(self._predicates, values).build(self._root_split)

    def _label(self, labels: Sequence[Value]) -> exp.Expr:
        """The predicted class, written as its entry in `labels`."""
        leaf_labels = [labels[index] for index in self.model.target.labels(self._leaf_estimates)]
        return self._score(leaf_labels, lambda: self._fractional_label(labels))

    def _fractional_label(self, labels: Sequence[Value]) -> exp.Expr:
        """The predicted class of a fractional row, from its weighted probabilities."""
        literals = [self.dialect.literal(label) for label in labels]
        threshold = self._decision_threshold()
        if threshold is None:
            return self.dialect.element_at(self._argmax_from_last(), literals[::-1])
        probability = self._weighted_sum(self._leaf_estimates[:, 1])
        is_second = sql(":p > :threshold", p=probability, threshold=self.dialect.literal(threshold))
        return exp.Case(ifs=[exp.If(this=is_second, true=literals[1])], default=literals[0])

    def _decision_threshold(self) -> float | None:
        """The probability above which the second of two classes is predicted, given the costs and class weights.

        None if there are not two classes, or if the costs allow no such threshold.
        """
        if len(self.model.target.classes) != 2:
            return None
        # The second class's margin over the first is linear in its probability. The threshold is where it crosses 0.
        margin_at_0, margin_at_1 = self.model.target.utilities(np.eye(2)) @ [-1, 1 - TIE]
        if not margin_at_0 <= 0 < margin_at_1:
            return None
        return float(f"{margin_at_0 / (margin_at_0 - margin_at_1):.12g}")

    def _argmax_from_last(self) -> exp.Expr:
        """The position of the class with the highest expected utility, where the last class is 1. For three classes:

            GREATEST(
                CAST(<weighted sum for class 0> * 2000000000000000 AS BIGINT) * 3 + 2,
                CAST(<weighted sum for class 1> * 1999999998000000 AS BIGINT) * 3 + 1,
                CAST(<weighted sum for class 2> * 1999999996000000 AS BIGINT) * 3 + 0
            ) % 3 + 1

        Comparing the sums in pairs would repeat each of them many times. Instead each is scaled to an integer that has
        the class's position as its remainder. Later classes get a slightly smaller scale, so that the first wins a tie.
        """
        utilities = self.model.target.utilities(self._leaf_estimates)  # (n_leaves, n_classes)
        n_classes = utilities.shape[1]
        # A double holds integers up to 1e15 exactly, and keys up to 4e18 fit in a BIGINT.
        base_scale = min(1e15, 4e18 / n_classes) / utilities.max()
        keys = []
        for index, utility in enumerate(utilities.T):
            scale = self.dialect.literal(float(f"{base_scale * (1 - TIE) ** index:.12g}"))
            scaled = sql(":utility * :scale", utility=self._weighted_sum(utility), scale=scale)
            integer = self.dialect.cast(scaled, Kind.INTEGER)
            keys.append(
                sql(":integer * :n + :remainder", integer=integer, n=n_classes, remainder=n_classes - 1 - index)
            )
        return sql(":best % :n + 1", best=self.dialect.greatest(keys), n=n_classes)

    @cached_property
    def _leaf_estimates(self) -> Floats:
        """(n_leaves, n_classes) probabilities or, for regression, (n_leaves, 1) values."""
        return np.array([leaf.estimate for leaf in self.model.leaves])

    @property
    def _root_split(self) -> BinarySplit:
        return self.tree_index.binary_splits[self.model.root.id]


def class_index_of(model: Model, label: object, option: str) -> int:
    """The index of the class that the user gave for an option. True stands for the positive class."""
    target = model.target
    if not target.classes:
        raise SQLTreeError(f"{option} needs classes, but this is a regression tree.")
    if label is True and target.kind is not Kind.BOOLEAN and target.positive is not None:
        return target.positive
    return find_class(label, target.classes, option)
