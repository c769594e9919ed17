"""The tree as a weighted sum, for the rows that go down several branches.

    value(fork) = weight(left) * value(left) + weight(right) * value(right)

A side's weight is 1 if the row meets its condition, 0 if it meets the other's, and otherwise its training share. Each
side is written once, so the text is linear in the tree, and a CASE skips it where its weight is 0, so a row pays only
for the nodes that it reaches.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

from sqlglot import exp

from sqltree.compiler.outline import Agreement, Fork, Side
from sqltree.compiler.predicates import Predicates
from sqltree.dialects.base import number
from sqltree.syntax import balanced_chain


class Turn(NamedTuple):
    """A fork, as seen by a path that takes one of its sides."""

    taken: Side
    other: Side

    def reversed(self) -> "Turn":
        return Turn(self.other, self.taken)


class WeightedSum:
    """Writes the mix of the leaves' values, of which there is one for each leaf."""

    def __init__(self, test: Predicates, values: Sequence[float]) -> None:
        self._test, self._values, self._literal = test, values, test.dialect.literal
        self._agree = Agreement(values)

    def write(self, root: Fork) -> exp.Expr:
        terms = self._terms(self._spine(root), self._room())
        return _sum(terms) if terms else self._literal(0.0)

    def _room(self) -> int:
        """How deep the CASEs that skip a side may nest. Each takes about twice the room of a plain one."""
        return self._test.dialect.max_nesting // 2

    def _spine(self, fork: Fork | None) -> list[Turn]:
        """The path that always takes the side with more leaves, as long as they differ."""
        turns = []
        while fork:
            turn = Turn(*sorted(fork.sides, key=self._size, reverse=True))
            turns.append(turn)
            fork = turn.taken.fork if self._size(turn.taken) > 1 else None
        return turns

    def _terms(self, spine: list[Turn], room: int) -> list[exp.Expr]:
        """What hangs off a stretch of a spine: that of its upper part + the chance of passing it * that of its lower.

        The parts hold about as many leaves each, so however deep the tree, the text nests about log2(leaves) times.
        """
        if len(spine) == 1:
            return self._beside(spine[0], room)
        sizes = [*accumulate(self._size(turn.other) for turn in spine)]
        middle = min(bisect_left(sizes, sizes[-1] / 2) + 1, len(spine) - 1)
        upper, lower = spine[:middle], spine[middle:]
        return self._past(upper, self._terms(lower, room - 1), room) + self._terms(upper, room)

    def _beside(self, turn: Turn, room: int) -> list[exp.Expr]:
        """What one fork adds, apart from the rest of its spine."""
        if self._size(turn.other) > 1:
            below = self._terms(self._spine(turn.other.fork), room - 1)
            return self._past([turn.reversed()], below, room)
        turn = Turn(*sorted(turn, key=lambda side: side.leaves.start))
        values = [self._values[side.leaves[0]] if self._size(side) == 1 else 0.0 for side in turn]
        return self._blend(turn, values) if any(values) else []

    def _blend(self, turn: Turn, values: list[float]) -> list[exp.Expr]:
        """The mix of a constant for each side."""
        mixed = sum(side.share * value for side, value in zip(turn, values, strict=True))
        return [self._case([*zip(turn, map(self._literal, values), strict=True)], mixed)]

    def _past(self, turns: list[Turn], terms: list[exp.Expr], room: int) -> list[exp.Expr]:
        """Terms, times the part of the row that takes all these turns. Without room for a CASE, none is skipped."""
        if not terms:
            return []
        weights = [self._weight(turn, skipped=room > 0) for turn in turns]
        total = exp.Paren(this=_sum(terms)) if terms[1:] else terms[0]
        product = exp.Mul(this=total, expression=balanced_chain(exp.Mul, weights))
        if room <= 0:
            return [product]
        skips = [exp.If(this=self._test(turn.other.condition), true=number("0")) for turn in turns]
        return [exp.Case(ifs=skips, default=product)]

    def _weight(self, turn: Turn, skipped: bool = False) -> exp.Expr:
        """`skipped` says that no row which meets the other side's condition comes here."""
        results = [(turn.taken, number("1")), (turn.other, number("0"))]
        return self._case(results[:1] if skipped else results, turn.taken.share)

    def _case(self, results: list[tuple[Side, exp.Expr]], otherwise: float) -> exp.Expr:
        whens = [exp.If(this=self._test(side.condition), true=result) for side, result in results]
        return exp.Case(ifs=whens, default=self._literal(otherwise))

    def _size(self, side: Side) -> int:
        return 1 if self._agree(side.leaves) else len(side.leaves)


class SharedSum(WeightedSum):
    """The same, with each fork's weight read from a column, so that the sums of many classes need not repeat its tests.

    Args:
        columns: Receives the columns that the sum reads, by name.
    """

    def __init__(self, test: Predicates, values: Sequence[float], columns: dict[str, exp.Expr]) -> None:
        super().__init__(test, values)
        self._columns = columns

    def _room(self) -> int:
        return 0

    def _blend(self, turn: Turn, values: list[float]) -> list[exp.Expr]:
        ways = zip((turn, turn.reversed()), values, strict=True)
        return [exp.Mul(this=self._literal(value), expression=self._weight(way)) for way, value in ways if value]

    def _weight(self, turn: Turn, skipped: bool = False) -> exp.Expr:
        leaves = turn.taken.leaves
        if leaves.start > turn.other.leaves.start:
            return exp.Paren(this=exp.Sub(this=number("1"), expression=self._weight(turn.reversed())))
        if (name := f"sqltree_{leaves.stop}") not in self._columns:  # No two forks divide the leaves at one place.
            self._columns[name] = super()._weight(turn)
        return exp.Var(this=name)


def _sum(terms: list[exp.Expr]) -> exp.Expr:
    return reduce(lambda total, term: exp.Add(this=total, expression=term), terms)
