"""The leaves that a row reaches. The database encodes them as a short text, and Python decodes it.

A row that reaches one leaf is encoded as that leaf's id, such as `3`. A fractional row is encoded as `:` and then a
token for each branch that it matched. A token is the branch's range of leaf indices, so `:1-3 ` is a row with
`age > 30` and `calls` missing.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from sqltree.arrays import Mask
from sqltree.compiler.predicates import PredicateBuilder
from sqltree.compiler.tree_index import BinaryBranch, BinarySplit, TreeIndex
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.syntax import balanced_chain

FRACTIONAL_PREFIX = ":"
"""Tells the encoding of a fractional row from a leaf's id."""


class DecisionPath(NamedTuple):
    """Where one row went.

    Attributes:
        leaf: The leaf that it reaches by taking the default branch wherever it is unmatched.
        fractions: The fraction of the row that reaches each leaf. They add up to 1.
        unmatched_at: The nodes that had no branch for it.
    """

    leaf: Node
    fractions: dict[Node, float]
    unmatched_at: tuple[Node, ...] = ()


def encode_fractional_path(root: BinarySplit, predicates: PredicateBuilder, included_leaves: Mask) -> exp.Expr:
    """The expression that encodes the path of a fractional row.

        ':' || CASE WHEN "age" <= 30 THEN '0-1 ' WHEN "age" > 30 THEN '1-3 ' ELSE '' END
            || CASE WHEN "age" <= 30 THEN '' ELSE
                CASE WHEN "calls" <= 2 THEN '1-2 ' WHEN "calls" > 2 THEN '2-3 ' ELSE '' END
            END

    A CASE skips each subtree that the row does not reach. Past the nesting limit nothing is skipped, and decoding
    ignores the extra tokens.

    Args:
        included_leaves: (n_leaves,) A subtree with none of these leaves is left out.
    """
    empty = exp.Literal.string("")

    def token_expressions(top: BinarySplit, nesting_left: int) -> Iterator[exp.Expr]:
        stack = [top]
        while stack:
            left, right = stack.pop().branches
            whens = [
                exp.If(this=predicates.build(branch.condition), true=exp.Literal.string(f"{_token(branch)} "))
                for branch in (left, right)
            ]
            yield exp.Case(ifs=whens, default=empty.copy())
            for branch, other in ((left, right), (right, left)):
                if not (branch.next_split and included_leaves[branch.leaves.start : branch.leaves.stop].any()):
                    continue
                if nesting_left:
                    skip = exp.If(this=predicates.build(other.condition), true=empty.copy())
                    below = list(token_expressions(branch.next_split, nesting_left - 1))
                    yield exp.Case(ifs=[skip], default=balanced_chain(exp.DPipe, below))
                else:
                    stack.append(branch.next_split)

    tokens = token_expressions(root, predicates.dialect.max_nesting // 2)
    return balanced_chain(exp.DPipe, [exp.Literal.string(FRACTIONAL_PREFIX), *tokens])


def decode_path(text: str | int, model: Model, tree_index: TreeIndex) -> DecisionPath:
    """Decode one value of `Compiler.decision_path`."""
    if not (isinstance(text, str) and text.startswith(FRACTIONAL_PREFIX)):
        leaf = model.by_id[int(text)]
        return DecisionPath(leaf, {leaf: 1.0})
    tokens = set(text.removeprefix(FRACTIONAL_PREFIX).split())
    fractions: dict[Node, float] = {}
    unmatched_at: dict[Node, None] = {}  # An ordered set: a multiway node has several binary splits.
    stack = [(tree_index.binary_splits[model.root.id], 1.0)]
    while stack:
        split, fraction = stack.pop()
        taken = [(branch, fraction) for branch in split.branches if _token(branch) in tokens]
        if not taken:
            unmatched_at[split.node] = None
            taken = [(branch, fraction * branch.share) for branch in reversed(split.branches) if branch.share]
        for branch, branch_fraction in taken:
            if branch.next_split:
                stack.append((branch.next_split, branch_fraction))
            else:
                fractions[model.leaves[branch.leaves[0]]] = branch_fraction
    leaf = _single_leaf(model, tree_index, list(fractions), list(unmatched_at))
    return DecisionPath(leaf, fractions, tuple(unmatched_at))


def _single_leaf(model: Model, tree_index: TreeIndex, reached: list[Node], unmatched_at: list[Node]) -> Node:
    """The one leaf of `reached` that is left if each of the `unmatched_at` nodes keeps only its default branch.

    Args:
        unmatched_at: Ancestors come before their descendants.
    """
    indices = [tree_index.leaf_index(leaf) for leaf in reached]
    for node in unmatched_at:
        if indices[0] in tree_index.leaf_ranges[node.id]:  # Otherwise an ancestor has dropped this node's subtree.
            default = node.children[node.default_branch]
            indices = [index for index in indices if index in tree_index.leaf_ranges[default.id]]
    return model.leaves[indices[0]]


def _token(branch: BinaryBranch) -> str:
    return f"{branch.leaves.start}-{branch.leaves.stop}"
