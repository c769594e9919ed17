"""The split of a finished tree, in the values of the user's column, and its conditions in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqltree.model.columns import Value, show

SHOWN_VALUES = 8
"""A condition lists about this many categories, so that it fits on a line."""
SHOWN_LEVELS = 4
"""A longer run of ordered levels is written by its ends."""
MAX_RUNNER_UP_VALUES = 60


@dataclass(frozen=True, slots=True)
class Split:
    """A split by thresholds (`cuts`) or by categories (`groups`). With neither, it is a split on `IS NULL`.

    Attributes:
        cuts: Ascending. Branch i takes `cuts[i - 1] < x <= cuts[i]`, and the branch after the last cut takes the rest.
        groups: Branch i takes the values of `groups[i]`. A value in no group has no branch.
        missing: The branch that NULL takes, which may be one of its own after the others; None if it has none.
        default: The branch of the values that have none of their own. If None, they mix the branches or, where a
            row needs one leaf, take the heaviest.
        gain: The criterion's value for each unit of the node's weight.
        statistic: Chi-square or F, where the criterion is a test.
        log_p: The natural logarithm of that test's p-value, after any Bonferroni adjustment.
        by_hand: Whether `Tree.split` made it.
    """

    feature: str
    cuts: tuple[Value, ...] = ()
    groups: tuple[tuple[Value, ...], ...] = ()
    missing: int | None = None
    gain: float = 0.0
    statistic: float | None = None
    log_p: float | None = None
    default: int | None = None
    by_hand: bool = False

    @property
    def known_branches(self) -> int:
        """The number of branches that take values other than NULL."""
        return len(self.groups) or len(self.cuts) + 1

    @property
    def branches(self) -> int:
        return self.known_branches + (self.missing == self.known_branches)

    def condition(self, branch: int, levels: Sequence[Value] | None = None) -> str:
        """Describe one branch in words, such as `age <= 30` or `plan in {basic, plus} or missing`.

        Args:
            levels: For an ordered feature, the levels that can reach this split. No other is listed.
        """
        if branch == self.known_branches:
            return f"{self.feature} is missing"
        if self.groups:
            group = self.groups[branch]
            words = among(self.feature, group) if levels is None else among_levels(self.feature, group, levels)
        else:
            bounds = (None, *self.cuts, None)
            words = between(self.feature, bounds[branch], bounds[branch + 1])
        return f"{words} or missing" if branch == self.missing else words


class _RunnerUpFields(NamedTuple):
    feature: str
    condition: str
    gain: float


class RunnerUp(_RunnerUpFields):
    """The best split of a column that was not chosen at a node. `condition` describes its first branch.

    Attributes:
        split: Its thresholds or categories. None if it has too many to list, or comes from a file of format 1.
    """

    split: Split | None = None

    def given_by(self, split: Split) -> RunnerUp:
        if sum(map(len, split.groups)) <= MAX_RUNNER_UP_VALUES:
            self.split = Split(split.feature, split.cuts, split.groups)
        return self


def between(feature: str, above: Value | None, up_to: Value | None) -> str:
    """Describe a range in words. None leaves that end open."""
    if up_to is None:
        return f"{feature} is not missing" if above is None else f"{feature} > {show(above)}"
    return f"{feature} <= {show(up_to)}" if above is None else f"{show(above)} < {feature} <= {show(up_to)}"


def among(feature: str, values: tuple[Value, ...], most: int = SHOWN_VALUES) -> str:
    """Describe a set of values in words. A long set ends in `and 12 more` after `most` of them."""
    if len(values) == 1:
        return f"{feature} = {show(values[0])}"
    listed = values if len(values) <= most + 1 else values[:most]
    rest = f" and {len(values) - len(listed):,} more" if len(listed) < len(values) else ""
    return f"{feature} in {{{', '.join(map(show, listed))}{rest}}}"


def among_levels(feature: str, values: tuple[Value, ...], levels: Sequence[Value]) -> str:
    """Describe those of some consecutive values that are in `levels`, in that order: `grade from D5 to E5`."""
    members = set(values)
    run = tuple(level for level in levels if level in members)
    return among(feature, run) if len(run) <= SHOWN_LEVELS else f"{feature} from {show(run[0])} to {show(run[-1])}"
