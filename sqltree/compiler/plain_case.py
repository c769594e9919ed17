"""The tree as a plain CASE, in which a row follows one path to one leaf."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from sqltree.compiler.conditions import Condition, branch_condition, child_conditions, unmatched_condition
from sqltree.compiler.predicates import PredicateBuilder
from sqltree.compiler.tree_index import EqualRuns, TreeIndex
from sqltree.model.nodes import Node


class WhenClause(NamedTuple):
    """`WHEN <all the conditions> THEN result`. A clause with no conditions is the ELSE."""

    conditions: tuple[Condition, ...]
    result: exp.Expr


class PlainCaseBuilder:
    """Builds the CASE that gives each row the value of its leaf.

    The default branch of a split continues in its parent's CASE, and any other branch gets a nested one:

        CASE WHEN "age" <= 30 THEN 1 WHEN "calls" > 2 THEN 4 ELSE 3 END

    In a tree that is deeper than the dialect's nesting limit, the child with the most leaves continues instead. Only
    the smaller children nest, which cannot happen more than log2(n_leaves) times. If even that would pass the limit,
    the conditions on the way to each leaf are joined by AND.

    Args:
        equal_runs: The leaves that have equal results. A subtree of those is not split.
        result: Gives the result of a leaf, or of such a subtree.
        on_unmatched: Gives the result for a row that is unmatched at a node. If None, the row takes the default branch.
    """

    def __init__(
        self,
        tree_index: TreeIndex,
        predicates: PredicateBuilder,
        equal_runs: EqualRuns,
        result: Callable[[Node], exp.Expr],
        on_unmatched: Callable[[Node], exp.Expr] | None,
    ) -> None:
        self._tree_index = tree_index
        self._predicates = predicates
        self._result = result
        self._on_unmatched = on_unmatched
        self._equal_runs = equal_runs

    def build(self, root: Node) -> exp.Expr:
        return self._case(root, self._predicates.dialect.max_nesting, frozenset())

    def _case(self, node: Node, nesting_left: int, non_null: frozenset[str]) -> exp.Expr:
        """The CASE for a subtree, or a constant if all its leaves have one value.

        Args:
            nesting_left: How many levels of CASE may still be used.
            non_null: The features that cannot be NULL in a row that reaches this node.
        """
        *clauses, else_clause = self._clauses(node, nesting_left - 1, non_null)
        if not clauses:
            return else_clause.result
        whens = [exp.If(this=self._predicates.build(*clause.conditions), true=clause.result) for clause in clauses]
        default = None if isinstance(else_clause.result, exp.Null) else else_clause.result
        return exp.Case(ifs=whens, default=default)

    def _clauses(self, node: Node, nesting_left: int, non_null: frozenset[str]) -> Iterator[WhenClause]:
        """Yield the clauses of a subtree's CASE. The last is the ELSE."""
        leaf_ranges = self._tree_index.leaf_ranges
        while not self._equal_runs.all_equal(leaf_ranges[node.id]):
            branches, unmatched = self._branches(node, non_null)
            if self._tree_index.heights[node.id] - 1 <= nesting_left:
                # The whole subtree fits within the limit, so any child can get a nested CASE.
                else_child = None if unmatched else _else_child(branches)
                for child, condition in branches.items():
                    if child is not else_child:
                        yield WhenClause((condition,), self._case(child, nesting_left, _after(condition, non_null)))
                if else_child is None:
                    yield WhenClause((), self._unmatched_result(node))
                    return
                node, non_null = else_child, _after(branches[else_child], non_null)
                continue

            # Handle all other rows first, so that the largest child needs no condition and continues in this CASE.
            if unmatched:
                yield WhenClause((unmatched,), self._unmatched_result(node))
            largest = max(branches, key=lambda child: len(leaf_ranges[child.id]))
            for child, condition in branches.items():
                if child is not largest:
                    yield from self._smaller_child_clauses(child, condition, nesting_left, _after(condition, non_null))
            node, non_null = largest, _after(branches[largest], non_null)

        yield WhenClause((), self._result(node))

    def _smaller_child_clauses(
        self, child: Node, condition: Condition, nesting_left: int, non_null: frozenset[str]
    ) -> list[WhenClause]:
        """One clause with a nested CASE or, at the nesting limit, the child's own clauses with `condition` added."""
        if nesting_left:
            return [WhenClause((condition,), self._case(child, nesting_left, non_null))]
        clauses = self._clauses(child, 0, non_null)
        return [WhenClause((condition, *clause.conditions), clause.result) for clause in clauses]

    def _branches(self, node: Node, non_null: frozenset[str]) -> tuple[dict[Node, Condition], Condition | None]:
        """The condition for each child, and the condition of the rows that meet none of those, if there can be any."""
        assert node.split
        unmatched = None
        if self._on_unmatched:
            conditions = [branch_condition(node.split, child.branch, child.branch + 1) for child in node.children]
            if node.split.groups or node.feature not in non_null:
                unmatched = unmatched_condition(node.split)
        else:
            conditions = child_conditions(node)
        if node.feature in non_null:
            conditions = [replace(condition, missing=False) for condition in conditions]
        return dict(zip(node.children, conditions, strict=True)), unmatched

    def _unmatched_result(self, node: Node) -> exp.Expr:
        assert self._on_unmatched
        return self._on_unmatched(node)


def _else_child(branches: dict[Node, Condition]) -> Node:
    """The child to leave to ELSE, which saves its predicate: the one for unseen categories or NULL, else the last."""
    return max(branches, key=lambda child: (bool(branches[child].excluded), branches[child].missing, child.branch))


def _after(condition: Condition, non_null: frozenset[str]) -> frozenset[str]:
    """The features that cannot be NULL once a row has also met this condition."""
    if condition.missing or condition.feature in non_null:
        return non_null
    return non_null | {condition.feature}
