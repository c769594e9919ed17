"""C4.5's pruning: by an upper confidence bound on the training errors, with subtree raising."""

import math
from collections.abc import Iterable
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from sqltree.arrays import Floats
from sqltree.data.encoding import Encoded
from sqltree.induction.buds import Bud, preorder
from sqltree.induction.recount import recount
from sqltree.induction.search import J48_SLACK, Search

MARGIN = 0.1 + J48_SLACK
"""A smaller tree is taken unless it is estimated to make more than this many more errors."""


def estimated_errors(weight: float, errors: float, confidence: float) -> float:
    """The upper end of a confidence interval on a leaf's errors."""
    if weight < J48_SLACK:
        return 0.0
    if errors < 1:
        none_wrong = weight * (1 - math.pow(confidence, 1 / weight))
        one_wrong = estimated_errors(weight, 1, confidence) - 1
        return errors + none_wrong + errors * (one_wrong - none_wrong)
    if errors + 0.5 >= weight:
        return max(weight, errors)
    z, f = NormalDist().inv_cdf(1 - confidence), (errors + 0.5) / weight
    spread = z * math.sqrt(f / weight - f * f / weight + z * z / (4 * weight * weight))
    return weight * (f + z * z / (2 * weight) + spread) / (1 + z * z / weight)


def collapse(root: Bud, search: Search, forced_depth: int) -> None:
    """Undo, from the top, the splits under which there are no fewer training errors."""
    below: dict[Bud, float] = {}
    for bud in reversed(list(preorder(root))):
        below[bud] = sum(below[child] for child in bud.children) if bud.children else _errors(bud.sums, search)[1]
    for bud in preorder(root):
        if bud.children and bud.depth >= forced_depth and below[bud] >= _errors(bud.sums, search)[1] - 1e-3:
            bud.make_leaf("pruned")


def prune_pessimistically(root: Bud, rows: Encoded, search: Search, forced_depth: int) -> None:
    """Bottom up, put in each node's place the best of a leaf, its subtree and the subtree of its heaviest child.

    The last needs the node's rows sent down that subtree. One pass serves all the nodes whose children are done.
    """
    estimates: dict[Bud, float] = {}  # Of the subtrees that are done.

    def as_leaf(sums: Floats) -> float:
        return estimated_errors(*_errors(sums, search), search.settings.confidence)

    def decide(bud: Bud, raised: Bud | None) -> None:
        leaf, kept = as_leaf(bud.sums), sum(estimates[child] for child in bud.children)
        lifted = sum(as_leaf(node.sums) for node in preorder(raised) if not node.children) if raised else math.inf
        if bud.depth < forced_depth and bud.children:
            estimates[bud] = kept
        elif not bud.children or leaf <= min(kept, lifted) + MARGIN:
            bud.make_leaf("pruned" if bud.children else bud.stop or "pruned")
            estimates[bud] = leaf
        elif raised and lifted <= kept + MARGIN:
            _raise(bud, raised, estimates)
        else:
            estimates[bud] = kept

    while root not in estimates:
        ready = []
        for bud in reversed(list(preorder(root))):
            if bud not in estimates and all(child in estimates for child in bud.children):
                may_raise = search.settings.subtree_raising and bud.children and bud.depth >= forced_depth
                if may_raise and _heaviest(bud).children:
                    ready.append(bud)
                else:
                    decide(bud, None)
        for bud, raised in _try_raising(root, ready, rows, search):
            decide(bud, raised)


def _errors(counts: Floats, search: Search) -> tuple[float, float]:
    """A leaf's weight and its errors."""
    steered = search.steered(counts).tolist()
    return sum(steered), sum(steered) - max(steered)


def _heaviest(bud: Bud) -> Bud:
    """The last child wins a tie."""
    most = max(child.weight for child in bud.children)
    return next(child for child in reversed(bud.children) if child.weight > most - J48_SLACK)


def _try_raising(root: Bud, ready: list[Bud], rows: Encoded, search: Search) -> Iterable[tuple[Bud, Bud]]:
    """For each of these buds, a copy of its heaviest child's subtree with the counts of all the bud's rows."""
    if not ready:
        return []
    raised = {bud: _copy(_heaviest(bud), bud.depth) for bud in ready}
    trial = {bud: replace(copy, weight=bud.weight) for bud, copy in raised.items()}
    stale = {node for copy in trial.values() for node in preorder(copy)}
    for bud in reversed(list(preorder(root))):  # The ways down to them, and nothing else.
        if any(child in trial for child in bud.children):
            trial[bud] = replace(bud, children=[trial.get(c) or replace(c, children=()) for c in bud.children])
    totals = recount(rows, [trial[root]], search, stale=stale)
    for node, sums in zip(preorder(trial[root]), totals.sums, strict=True):
        node.weight, node.sums = float(sums.sum()), sums
    return [(bud, trial[bud]) for bud in ready]


def _copy(top: Bud, depth: int) -> Bud:
    copies: dict[Bud, Bud] = {}
    for bud in reversed(list(preorder(top))):
        copies[bud] = replace(bud, depth=bud.depth - top.depth + depth, children=[copies[c] for c in bud.children])
    return copies[top]


def _raise(bud: Bud, raised: Bud, estimates: dict[Bud, float]) -> None:
    """Put the subtree in the bud's place, to be pruned again wherever new rows have reached it."""
    for old, new in zip(preorder(_heaviest(bud)), preorder(raised), strict=True):
        if new is not raised and np.abs(old.sums - new.sums).max() < 1e-9:
            estimates[new] = estimates[old]
        new.gain *= new.weight / old.weight if old.weight else 1
    bud.split, bud.question, bud.children = raised.split, raised.question, raised.children
    bud.gain, bud.runners_up = raised.gain, ()
