"""What a branch, or a whole path, asks of one column."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqltree.model.columns import Value
from sqltree.model.nodes import Node
from sqltree.model.splits import Split, among, between

MOST_VALUES_IN_WORDS = 30


class Bound(NamedTuple):
    cut: Any
    shown: Value


@dataclass(frozen=True, slots=True)
class Condition:
    """The values of a column that pass.

    Attributes:
        named: Values that pass.
        others: Whether further values pass: those that are not `barred` and lie in `above < x <= up_to`.
        missing: Whether NULL passes.
    """

    feature: str
    named: tuple[Value, ...] = ()
    others: bool = False
    barred: tuple[Value, ...] = ()
    above: Bound | None = None
    up_to: Bound | None = None
    missing: bool = False

    def __and__(self, other: Condition) -> Condition:
        others = self.others and other.others
        return Condition(
            self.feature,
            named=tuple(sorted({*self._passing(other.named), *other._passing(self.named)})),
            others=others,
            barred=tuple(sorted({*self.barred, *other.barred})) if others else (),
            above=max(filter(None, (self.above, other.above)), default=None),
            up_to=min(filter(None, (self.up_to, other.up_to)), default=None),
            missing=self.missing and other.missing,
        )

    def _passing(self, values: tuple[Value, ...]) -> set[Value]:
        return set(values).difference(self.barred) if self.others else set(values).intersection(self.named)

    def words(self) -> str:
        """Such as `30 < age <= 45` or `plan in {a, b} or missing`, where an unseen category counts as missing."""
        if self.named:
            known = among(self.feature, self.named, MOST_VALUES_IN_WORDS)
            known += " or unseen" if self.others and not self.missing else ""
        elif self.barred:
            known = f"{self.feature} is unseen"
        elif self.others:
            known = between(self.feature, *(bound.shown if bound else None for bound in (self.above, self.up_to)))
        else:
            return f"{self.feature} is missing" if self.missing else f"no value of {self.feature}"
        return f"{known} or missing" if self.missing else known


def of_branches(split: Split, start: int, stop: int) -> Condition:
    """The rows that have a branch of their own in `range(start, stop)`."""
    missing = split.missing is not None and start <= split.missing < stop
    if split.groups or start == split.known_branches:
        named = tuple(value for group in split.groups[start:stop] for value in group)
        return Condition(split.feature, named, missing=missing)
    above = Bound(split.cuts[start - 1], split.shown[start - 1]) if start else None
    up_to = Bound(split.cuts[stop - 1], split.shown[stop - 1]) if stop <= len(split.cuts) else None
    return Condition(split.feature, others=True, above=above, up_to=up_to, missing=missing)


def of_strays(split: Split) -> Condition | None:
    """The rows that have no branch of their own, if there can be any."""
    if split.groups:
        barred = tuple(value for group in split.groups for value in group)
        return Condition(split.feature, others=True, barred=barred, missing=split.missing is None)
    return Condition(split.feature, missing=True) if split.missing is None else None


def of_children(node: Node) -> list[Condition]:
    """The rows that go to each child when nothing mixes: those with no branch of their own take the heaviest."""
    if (split := node.split) is None:
        return []
    conditions = [of_branches(split, branch, branch + 1) for branch in range(len(node.children))]
    own = conditions[heaviest := node.heaviest]
    conditions[heaviest] = replace(
        own,
        others=own.others or bool(split.groups),
        barred=tuple(value for other in conditions if other is not own for value in other.named),
        missing=own.missing or split.missing is None,
    )
    return conditions
