"""The tree as a plain CASE, in which a row follows one path to one leaf."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from sqltree.compiler.conditions import Condition, of_branches, of_children, of_strays
from sqltree.compiler.outline import Agreement, Outline
from sqltree.compiler.predicates import Predicates
from sqltree.model.columns import Value
from sqltree.model.nodes import Node


class Arm(NamedTuple):
    """`WHEN all the conditions hold THEN result`. An arm with no condition is the ELSE."""

    conditions: tuple[Condition, ...]
    result: exp.Expr


class PlainCase:
    """Writes the CASE that gives each row its leaf's answer.

    It nests as the tree does where the dialect has room. Elsewhere the largest branch of a node carries on in the same
    CASE, so only the smaller ones nest, which cannot happen more than log2(leaves) times. With no room left, their
    conditions are joined by AND.

    Args:
        answers: One for each leaf.
        stuck: Gives the answer for a row that meets a node with no branch for it. Without this, the row follows the
            heaviest.
    """

    def __init__(
        self, outline: Outline, test: Predicates, answers: Sequence[Value], stuck: Callable[[Node], exp.Expr] | None
    ) -> None:
        self._outline, self._test, self._answers, self._stuck = outline, test, answers, stuck
        self._agree = Agreement(answers)
        self.has_gaps = False
        """Whether a row can be stuck in what has been written."""

    def write(self, root: Node) -> exp.Expr:
        return self._case(root, self._test.dialect.max_nesting, frozenset())

    def _case(self, node: Node, room: int, known: frozenset[str]) -> exp.Expr:
        """`room` is how deep CASE may still nest. The `known` columns cannot be NULL in a row that comes here."""
        *arms, (_, otherwise) = self._arms(node, room - 1, known)
        if not arms:
            return otherwise
        whens = [exp.If(this=self._test(*arm.conditions), true=arm.result) for arm in arms]
        return exp.Case(ifs=whens, default=None if isinstance(otherwise, exp.Null) else otherwise)

    def _arms(self, node: Node, room: int, known: frozenset[str]) -> Iterator[Arm]:
        """The arms of a node's CASE, of which the last is the ELSE."""
        while not self._settled(node):
            branches, strays = self._branches(node, known)
            if self._outline.height[node.id] - 1 <= room:
                last = None if strays else _wordiest(branches)
                for child, condition in branches.items():
                    if child is not last:
                        yield Arm((condition,), self._case(child, room, _learn(known, condition)))
                yield Arm((), self._case(last, room, _learn(known, branches[last])) if last else self._gap(node))
                return
            if strays:
                yield Arm((strays,), self._gap(node))
            node = max(branches, key=lambda child: len(self._outline.leaves[child.id]))
            for child, condition in branches.items():
                if child is not node:
                    yield from self._aside(child, condition, room, _learn(known, condition))
            known = _learn(known, branches[node])
        yield Arm((), self._test.dialect.literal(self._answers[self._outline.leaves[node.id][0]]))

    def _aside(self, child: Node, condition: Condition, room: int, known: frozenset[str]) -> list[Arm]:
        if room:
            return [Arm((condition,), self._case(child, room, known))]
        return [Arm((condition, *arm.conditions), arm.result) for arm in self._arms(child, 0, known)]

    def _branches(self, node: Node, known: frozenset[str]) -> tuple[dict[Node, Condition], Condition | None]:
        """The condition that leads to each child, and that of the rows which meet none of them."""
        assert node.split
        if self._stuck:
            conditions = [of_branches(node.split, child.branch, child.branch + 1) for child in node.children]
            strays = of_strays(node.split) if node.split.groups or node.feature not in known else None
            self.has_gaps |= strays is not None
        else:
            conditions, strays = of_children(node), None
        if node.feature in known:
            conditions = [replace(condition, missing=False) for condition in conditions]
        return dict(zip(node.children, conditions, strict=True)), strays

    def _gap(self, node: Node) -> exp.Expr:
        assert self._stuck
        return self._stuck(node)

    def _settled(self, node: Node) -> bool:
        return self._agree(self._outline.leaves[node.id])


def _wordiest(branches: dict[Node, Condition]) -> Node:
    """The branch that is best left to ELSE: the one that takes unseen values or NULL, else the last."""
    return max(branches, key=lambda child: (bool(branches[child].barred), branches[child].missing, child.branch))


def _learn(known: frozenset[str], condition: Condition) -> frozenset[str]:
    return known if condition.missing or condition.feature in known else known | {condition.feature}
