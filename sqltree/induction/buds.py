"""The nodes of a tree while it grows and is pruned. They speak in codes, and they change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sqltree.arrays import Floats
from sqltree.induction.candidates import Candidate
from sqltree.induction.search import Search
from sqltree.model.columns import Role
from sqltree.stats.routing import Question
from sqltree.stats.totals import Totals


@dataclass(eq=False, repr=False, slots=True)
class Bud:
    """A growing node.

    Attributes:
        sums: As in a histogram; for regression with the sum of squares.
        span: For regression, the least and greatest target.
        gain: The split's total gain, in the units of the sums.
        idle: How many splits in a row, down to here, gained no more than noise would.
    """

    tree: int
    depth: int
    weight: float
    sums: Floats
    span: Sequence[float] = ()
    split: Candidate | None = None
    question: Question | None = None
    children: Sequence[Bud] = ()
    gain: float = 0.0
    runners_up: Sequence[Candidate] = ()
    stop: str | None = None
    idle: int = 0

    def make_leaf(self, why: str) -> None:
        self.split, self.question, self.children, self.runners_up, self.stop = None, None, (), (), why

    def shares(self) -> list[float]:
        total = sum(child.weight for child in self.children)
        return [child.weight / total if total else 1 / len(self.children) for child in self.children]


def preorder(*roots: Bud) -> Iterator[Bud]:
    waiting = list(reversed(roots))
    while waiting:
        bud = waiting.pop()
        yield bud
        waiting.extend(reversed(bud.children))


def settle(buds: Sequence[Bud], totals: Totals, search: Search) -> None:
    """Give the buds the totals that the database counted."""
    weights = search.weight(totals.sums.T).tolist()
    for bud, weight, sums, span in zip(buds, weights, totals.sums, map(tuple, totals.ranges.tolist()), strict=True):
        bud.weight, bud.sums, bud.span = weight, sums, span


def neighbours(split: Candidate) -> list[tuple[int, int]]:
    """For each cut of an ordered feature, the codes seen on either side of it."""
    known = [(code, branch) for code, branch in zip(split.codes, split.branches, strict=True) if code]
    return [(below, above) for (below, a), (above, b) in pairwise(known) if a != b]


def question_of(split: Candidate, search: Search) -> Question:
    """The split as rows are routed by it. It has a branch for every code of an ordered feature, seen or not."""
    codebook = search.codebooks[split.feature]
    has_null = split.codes[0] == 0
    missing = split.branches[0] if has_null and split.branches[0] >= 0 else None
    codes, branches = split.codes[has_null:], split.branches[has_null:]
    if not any(branches):
        return Question(split.feature, cut=codebook.size, missing=missing)
    if codebook.column.role is Role.CATEGORICAL:
        return Question(split.feature, None, codes, branches, missing)
    lasts = [codebook.last_code(below, above) for below, above in neighbours(split)]
    if len(lasts) == 1:
        return Question(split.feature, cut=lasts[0], missing=missing)
    every = range(1, codebook.size)
    return Question(split.feature, None, every, [sum(code > last for last in lasts) for code in every], missing)
