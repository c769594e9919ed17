"""The tree as a weighted sum of its leaf values, for fractional rows.

    value(split) = weight(left) * value(left) + weight(right) * value(right)

A branch's weight is 1 if the row meets its condition, 0 if it meets the other branch's, and otherwise the branch's
training share. Each branch is written once, so the text is linear in the size of the tree. A CASE skips a branch whose
weight is 0, so the engine evaluates only the nodes that a row reaches.

Written directly, that formula would nest as deep as the tree, which engines do not allow. So the tree is decomposed
into heavy paths, and the sum along each path is built by halving the path.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial, reduce
from itertools import accumulate
from typing import NamedTuple

from sqlglot import exp

from sqltree.compiler.predicates import PredicateBuilder
from sqltree.compiler.query import ScoringQuery
from sqltree.compiler.tree_index import BinaryBranch, BinarySplit, EqualRuns
from sqltree.dialects.base import number
from sqltree.syntax import balanced_chain


class PathStep(NamedTuple):
    """A split on a path: the branch that the path takes, and the other one."""

    taken: BinaryBranch
    other: BinaryBranch

    def swapped(self) -> PathStep:
        return PathStep(self.other, self.taken)


class WeightedSumBuilder:
    """Builds the weighted sum of the leaf values.

        CASE WHEN "age" <= 30 THEN 0 ELSE
            CASE WHEN "calls" <= 2 THEN 0.1 WHEN "calls" > 2 THEN 0.6 ELSE 0.27 END
            * CASE WHEN "age" > 30 THEN 1 ELSE 0.6 END
        END
        + CASE WHEN "age" <= 30 THEN 0.75 WHEN "age" > 30 THEN 0.0 ELSE 0.3 END

    Args:
        leaf_values: One for each leaf.
    """

    def __init__(self, predicates: PredicateBuilder, leaf_values: Sequence[float]) -> None:
        self._predicates = predicates
        self._leaf_values = leaf_values
        self._literal = predicates.dialect.literal
        self._equal_runs = EqualRuns(leaf_values)

    def build(self, root: BinarySplit) -> exp.Expr:
        terms = self._path_terms(self._heavy_path(root), self._max_nesting())
        return _sum(terms) if terms else self._literal(0.0)

    def _max_nesting(self) -> int:
        """How deep the CASEs that skip a branch may nest. With its arithmetic, each nests about twice as deep."""
        return self._predicates.dialect.max_nesting // 2

    def _heavy_path(self, split: BinarySplit | None) -> list[PathStep]:
        """The path that always takes the branch with more leaves. It ends at a branch with a constant value."""
        path = []
        while split:
            step = PathStep(*sorted(split.branches, key=self._size, reverse=True))
            path.append(step)
            split = step.taken.next_split if self._size(step.taken) > 1 else None
        return path

    def _path_terms(self, path: list[PathStep], nesting_left: int) -> list[exp.Expr]:
        """The weighted terms of the subtrees beside a segment of a heavy path.

            terms(path) = weight of passing the upper part * terms(lower part) + terms(upper part)

        The two parts have about as many leaves each, so the text nests about log2(n_leaves) deep for any tree.
        """
        if len(path) == 1:
            return self._step_terms(path[0], nesting_left)
        cumulative_sizes = list(accumulate(self._size(step.other) for step in path))
        middle = min(bisect_left(cumulative_sizes, cumulative_sizes[-1] / 2) + 1, len(path) - 1)
        upper, lower = path[:middle], path[middle:]
        lower_terms = self._times_path_weight(upper, self._path_terms(lower, nesting_left - 1), nesting_left)
        return lower_terms + self._path_terms(upper, nesting_left)

    def _step_terms(self, step: PathStep, nesting_left: int) -> list[exp.Expr]:
        """The terms of the branch that leaves the heavy path here and, at the last step, of the path's own leaf."""
        if self._size(step.other) > 1:
            subtree_terms = self._path_terms(self._heavy_path(step.other.next_split), nesting_left - 1)
            return self._times_path_weight([step.swapped()], subtree_terms, nesting_left)
        left_first = PathStep(*sorted(step, key=lambda branch: branch.leaves.start))
        # A branch that is not constant is the rest of the heavy path. It has its own terms, so here it counts as 0.
        values = [self._leaf_values[branch.leaves[0]] if self._size(branch) == 1 else 0.0 for branch in left_first]
        return self._constant_terms(left_first, values) if any(values) else []

    def _constant_terms(self, step: PathStep, values: list[float]) -> list[exp.Expr]:
        """The weighted sum of one constant for each of the two branches.

        CASE WHEN "calls" <= 2 THEN 0.1 WHEN "calls" > 2 THEN 0.6 ELSE 0.27 END
        """
        average = sum(branch.share * value for branch, value in zip(step, values, strict=True))
        results = [(branch, self._literal(value)) for branch, value in zip(step, values, strict=True)]
        return [self._case(results, average)]

    def _times_path_weight(self, path: list[PathStep], terms: list[exp.Expr], nesting_left: int) -> list[exp.Expr]:
        """The sum of the terms times the fraction of the row that takes every step of the path, as at most one term.

            CASE WHEN "age" <= 30 THEN 0 ELSE <terms> * CASE WHEN "age" > 30 THEN 1 ELSE 0.6 END END

        The outer CASE only saves work, so it is left out at the nesting limit.
        """
        if not terms:
            return []
        guarded = nesting_left > 0
        weights = [self._weight(step, guarded) for step in path]
        total = exp.Paren(this=_sum(terms)) if len(terms) > 1 else terms[0]
        product = exp.Mul(this=total, expression=balanced_chain(exp.Mul, weights))
        if not guarded:
            return [product]
        guards = [exp.If(this=self._predicates.build(step.other.condition), true=number("0")) for step in path]
        return [exp.Case(ifs=guards, default=product)]

    def _weight(self, step: PathStep, guarded: bool = False) -> exp.Expr:
        """The weight of the branch that the step takes.

            CASE WHEN "age" <= 30 THEN 1 WHEN "age" > 30 THEN 0 ELSE 0.4 END

        Args:
            guarded: An outer CASE has already handled the rows of the other branch, so their WHEN is left out.
        """
        results = [(step.taken, number("1"))]
        if not guarded:
            results.append((step.other, number("0")))
        return self._case(results, step.taken.share)

    def _case(self, results: list[tuple[BinaryBranch, exp.Expr]], default: float) -> exp.Expr:
        whens = [exp.If(this=self._predicates.build(branch.condition), true=result) for branch, result in results]
        return exp.Case(ifs=whens, default=self._literal(default))

    def _size(self, branch: BinaryBranch) -> int:
        """The number of leaves below a branch; 1 if they all have the same value."""
        return 1 if self._equal_runs.all_equal(branch.leaves) else len(branch.leaves)


class WeightColumnSumBuilder(WeightedSumBuilder):
    """Builds the same sum from weights that a subquery computes, so that many classes need not repeat the predicates.

        SELECT 0.75 * sqltree_1 + ...
        FROM (SELECT *, CASE WHEN "age" <= 30 THEN 1 WHEN "age" > 30 THEN 0 ELSE 0.4 END AS sqltree_1, ... FROM ...)

    Args:
        query: The builder adds the weights that the sum needs to its helper columns.
    """

    def __init__(self, predicates: PredicateBuilder, leaf_values: Sequence[float], query: ScoringQuery) -> None:
        super().__init__(predicates, leaf_values)
        self._query = query

    def _max_nesting(self) -> int:
        return 0  # A CASE that skips a branch would repeat its predicate.

    def _constant_terms(self, step: PathStep, values: list[float]) -> list[exp.Expr]:
        return [
            exp.Mul(this=self._literal(value), expression=self._weight(direction))
            for direction, value in zip((step, step.swapped()), values, strict=True)
            if value
        ]

    def _weight(self, step: PathStep, guarded: bool = False) -> exp.Expr:
        """The split's column for its left branch, and 1 minus that column for its right."""
        leaves = step.taken.leaves
        if leaves.start > step.other.leaves.start:
            return exp.Paren(this=exp.Sub(this=number("1"), expression=self._weight(step.swapped())))
        name = f"sqltree_{leaves.stop}"  # Unique, since no two splits divide the leaves at the same index.
        return self._query.helper_column("branches", name, partial(super()._weight, step))


def _sum(terms: list[exp.Expr]) -> exp.Expr:
    return reduce(lambda total, term: exp.Add(this=total, expression=term), terms)
