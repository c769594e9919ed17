"""Where a row went. The database writes its route as a short text, and Python reads that back as leaves and shares.

A row that stays whole has its leaf's id for a route. One that mixes has a `:`, then a mark for each side that it took.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from sqltree.arrays import Mask
from sqltree.compiler.outline import Fork, Outline, Side
from sqltree.compiler.predicates import Predicates
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.syntax import balanced_chain

MIXED = ":"


class Route(NamedTuple):
    """A row's one `leaf`, the `parts` of it that reach each leaf, and the nodes that had no branch for it."""

    leaf: Node
    parts: dict[Node, float]
    shared_at: tuple[Node, ...] = ()


def write_route(root: Fork, test: Predicates, mixed: Mask) -> exp.Expr:
    """The route of a row that mixes among the `mixed` leaves. Where CASE has room, it skips the forks not reached."""
    nothing = exp.Literal.string("")

    def marks(top: Fork, room: int) -> Iterator[exp.Expr]:
        waiting = [top]
        while waiting:
            sides = waiting.pop().sides
            whens = [exp.If(this=test(side.condition), true=exp.Literal.string(f"{_mark(side)} ")) for side in sides]
            yield exp.Case(ifs=whens, default=nothing.copy())
            for side, other in (sides, sides[::-1]):
                if not (side.fork and mixed[side.leaves.start : side.leaves.stop].any()):
                    continue
                if room:
                    skip = exp.If(this=test(other.condition), true=nothing.copy())
                    yield exp.Case(ifs=[skip], default=balanced_chain(exp.DPipe, [*marks(side.fork, room - 1)]))
                else:
                    waiting.append(side.fork)

    return balanced_chain(exp.DPipe, [exp.Literal.string(MIXED), *marks(root, test.dialect.max_nesting // 2)])


def read_route(text: str, model: Model, outline: Outline) -> Route:
    if not text.startswith(MIXED):
        return Route(leaf := model.by_id[int(text)], {leaf: 1.0})
    marks = set(text.removeprefix(MIXED).split())
    parts: dict[Node, float] = {}
    shared_at: dict[Node, None] = {}
    waiting = [(outline.forks[model.root.id], 1.0)]
    while waiting:
        fork, part = waiting.pop()
        ways = [(side, part) for side in fork.sides if _mark(side) in marks]
        if not ways:
            shared_at[fork.node] = None
            ways = [(side, part * side.share) for side in reversed(fork.sides) if side.share]
        for side, share in ways:
            if side.fork:
                waiting.append((side.fork, share))
            else:
                parts[model.leaves[side.leaves[0]]] = share
    return Route(_one_leaf(model, outline, parts, shared_at), parts, tuple(shared_at))


def _one_leaf(model: Model, outline: Outline, parts: dict[Node, float], shared_at: dict[Node, None]) -> Node:
    """The leaf that is left once each node that shared the row out keeps only its heaviest branch."""
    places = [outline.leaves[leaf.id][0] for leaf in parts]
    for node in shared_at:
        if places[0] in outline.leaves[node.id]:
            places = [place for place in places if place in outline.leaves[node.children[node.heaviest].id]]
    return model.leaves[places[0]]


def _mark(side: Side) -> str:
    return f"{side.leaves.start}-{side.leaves.stop}"
