"""The condition that a branch, or a whole path, puts on one feature."""

from dataclasses import dataclass, replace
from typing import Any

from sqltree.model.columns import Value
from sqltree.model.nodes import Node
from sqltree.model.splits import Split, among, among_levels, between

MAX_LISTED_CATEGORIES = 30
"""A rule in words lists about this many categories and counts the rest, to stay readable. Its SQL lists them all."""


@dataclass(frozen=True, slots=True)
class Condition:
    """A set of values of one feature.

    Attributes:
        included: Categories that are in the set.
        allows_others: Whether the set also has the other non-NULL values that lie in `lower < x <= upper` and are not
            `excluded`. It is true for a numeric interval, and for a set that takes unseen categories.
        lower: None if the interval has no lower bound.
        upper: None if it has no upper bound.
        missing: Whether NULL is in the set.
    """

    feature: str
    included: tuple[Value, ...] = ()
    allows_others: bool = False
    excluded: tuple[Value, ...] = ()
    lower: Any = None
    upper: Any = None
    missing: bool = False

    def __and__(self, other: Condition) -> Condition:
        """The intersection of two conditions on the same feature."""
        allows_others = self.allows_others and other.allows_others
        return Condition(
            self.feature,
            included=tuple(sorted({*self._accepted(other.included), *other._accepted(self.included)})),
            allows_others=allows_others,
            excluded=tuple(sorted({*self.excluded, *other.excluded})) if allows_others else (),
            lower=max((end for end in (self.lower, other.lower) if end is not None), default=None),
            upper=min((end for end in (self.upper, other.upper) if end is not None), default=None),
            missing=self.missing and other.missing,
        )

    def _accepted(self, categories: tuple[Value, ...]) -> set[Value]:
        """Those of the categories that meet this condition."""
        if self.allows_others:
            return set(categories).difference(self.excluded)
        return set(categories).intersection(self.included)

    def describe(self, levels: tuple[Value, ...] | None = None) -> str:
        """The condition in words, such as `30 < age <= 45` or `plan in {a, b} or missing`.

        "or missing" covers unseen categories too. "or unseen" appears only where NULL does not meet the condition.

        Args:
            levels: The levels of an ordered feature.
        """
        if self.included:
            if levels:
                text = among_levels(self.feature, self.included, levels)
            else:
                text = among(self.feature, self.included, MAX_LISTED_CATEGORIES)
            if self.allows_others and not self.missing:
                text += " or unseen"
        elif self.excluded:
            text = f"{self.feature} is unseen"
        elif self.allows_others:
            text = between(self.feature, self.lower, self.upper)
        else:
            return f"{self.feature} is missing" if self.missing else f"no value of {self.feature}"
        return f"{text} or missing" if self.missing else text


def branch_condition(split: Split, start: int, stop: int) -> Condition:
    """The condition of the rows that match one of the branches in `range(start, stop)`."""
    missing = split.missing is not None and start <= split.missing < stop
    only_missing_branch = start == split.known_branches
    if split.groups or only_missing_branch:
        included = tuple(category for group in split.groups[start:stop] for category in group)
        return Condition(split.feature, included, missing=missing)
    lower = split.cuts[start - 1] if start else None
    upper = split.cuts[stop - 1] if stop <= len(split.cuts) else None
    return Condition(split.feature, allows_others=True, lower=lower, upper=upper, missing=missing)


def unmatched_condition(split: Split) -> Condition | None:
    """The condition of the rows that match no branch; None if every value matches one."""
    if split.groups:
        seen = tuple(category for group in split.groups for category in group)
        return Condition(split.feature, allows_others=True, excluded=seen, missing=split.missing is None)
    return Condition(split.feature, missing=True) if split.missing is None else None


def child_conditions(node: Node) -> list[Condition]:
    """A condition for each child, such that every row meets exactly one. Unmatched rows take the default branch."""
    split = node.split
    if split is None:
        return []
    conditions = [branch_condition(split, branch, branch + 1) for branch in range(len(node.children))]
    default = conditions[node.default_branch]
    conditions[node.default_branch] = replace(
        default,
        allows_others=default.allows_others or bool(split.groups),
        excluded=tuple(category for other in conditions if other is not default for category in other.included),
        missing=default.missing or split.missing is None,
    )
    return conditions
