"""What every way of forming branches works with, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqltree.arrays import TINY, Floats, Ints, Mask
from sqltree.data.codebooks import Codebook
from sqltree.induction.criteria import Criterion
from sqltree.induction.settings import Settings
from sqltree.model.columns import Role
from sqltree.model.target import TIE
from sqltree.stats.histograms import Histogram

J48_SLACK = 1e-6
ROUNDING = 1e-14
"""A gain below this, for each unit of weight, is rounding error."""


@dataclass(frozen=True)
class Search:
    """The rules of a split search.

    Attributes:
        steering: The factor on each class's weight when splits are scored; None if all are 1.
        unit: What one unit of the sums is worth in a numeric target.
    """

    settings: Settings
    criterion: Criterion
    codebooks: Sequence[Codebook]
    steering: Floats | None = None
    unit: float = 1.0

    @cached_property
    def nominal(self) -> Mask:
        """For each feature, whether its values have no order."""
        return np.array([codebook.column.role is Role.CATEGORICAL for codebook in self.codebooks])

    @cached_property
    def sizes(self) -> Ints:
        """For each feature, its number of known codes."""
        return np.array([codebook.size - 1 for codebook in self.codebooks])

    @property
    def regression(self) -> bool:
        return self.criterion.impurity is None

    @property
    def missing_branches(self) -> bool:
        return self.settings.missing == "branch"

    def unconditional(self) -> "Search":
        """The same search without the rules that could refuse a split."""
        algorithm = replace(self.settings.algorithm, j48=False)
        return replace(self, settings=replace(self.settings, algorithm=algorithm, min_leaf=0))

    def weight(self, sums: Floats) -> Floats:
        return sums[0] if self.regression else sums.sum(axis=0)  # type: ignore[no-any-return]

    def steered(self, sums: Floats) -> Floats:
        return sums if self.steering is None else (sums.T * self.steering).T

    def profile(self, sums: Floats) -> Floats:
        """The sums for one unit of weight, as the criterion sees them: class shares, or 1 and the mean."""
        sums = self.steered(sums)
        return sums / np.maximum(self.weight(sums), TINY)

    def separation(self, branch: Floats, parent_profile: Floats) -> Floats:
        return self.criterion.separation(self.steered(branch), parent_profile)

    def lowered(self, limit: float | Floats) -> float | Floats:
        """The least weight that counts as reaching a limit."""
        return limit * (1 - TIE) - J48_SLACK * self.settings.algorithm.j48


@dataclass(frozen=True)
class Proposal:
    """A split for each run of `cells`.

    Attributes:
        cells: A two-way cut needs only one cell for each side, with the code next to the cut.
        branch: For each cell; -1 for NULL where it has no branch.
        penalty: For each run, what comes off its gain.
        log_p: For each run, the adjusted p-value that it competes with, where that is not its branches' own.
        log_multiplier: For each run, Bonferroni's multiplier of its branches' own p-value.
    """

    cells: Histogram
    branch: Ints
    penalty: Floats | float = 0.0
    log_p: Floats | None = None
    log_multiplier: Floats | float = 0.0


def first_best(values: Floats, starts: Ints, floor: Floats | float) -> Ints:
    """In each run of values, the index of the first that ties with the greatest. Differences under `floor` tie too."""
    best = np.maximum.reduceat(values, starts)
    enough = np.repeat(best - TIE * np.abs(best) - floor, np.diff(starts, append=len(values)))
    tied = np.flatnonzero(values >= enough)
    return tied[np.searchsorted(tied, starts)]


def last_to_take_over(values: Floats, starts: Ints, margin: Floats) -> Ints:
    """The same by J48's scan, in which a value takes over only if it beats the best so far by the run's margin."""
    # Values more than a hundred margins below the greatest could matter only through an unbroken chain of near ties.
    best = np.maximum.reduceat(values, starts)
    enough = np.repeat(best - 100 * margin, np.diff(starts, append=len(values)))
    near = np.flatnonzero((values >= enough) & (values > -np.inf))
    run, chosen = np.searchsorted(starts, near, side="right") - 1, starts.copy()
    while len(near):
        firsts = np.flatnonzero(np.append(True, run[1:] != run[:-1]))
        chosen[run[firsts]] = near[firsts]
        beats = values[near] > values[chosen[run]] + margin[run]
        near, run = near[beats], run[beats]
    return chosen
