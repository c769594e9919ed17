"""Sending rows down trees whose splits are already chosen."""

from collections.abc import Sequence

import numpy as np

from sqltree.data.encoding import Encoded
from sqltree.induction.buds import Bud, preorder
from sqltree.induction.search import Search
from sqltree.model.target import TIE
from sqltree.stats.levels import Descent
from sqltree.stats.routing import Fork
from sqltree.stats.totals import Totals, count_nodes, no_totals


def recount(
    rows: Encoded, roots: Sequence[Bud], search: Search, powers: int = 3, stale: set[Bud] | None = None
) -> Totals:
    """The totals of these rows at every bud, in preorder.

    Args:
        stale: Buds whose shares for missing values are to be worked out anew from these rows. If there are any,
            only their totals are sure to be counted.
    """
    buds = list(preorder(*roots))
    number = {bud: i for i, bud in enumerate(buds)}
    descent, level = Descent(rows), list(roots)
    nodes = [root.tree for root in roots]
    totals = no_totals(rows, len(buds), powers)
    while True:
        descent.settle(readings=2)
        if stale is None or not stale.isdisjoint(level):
            found, places = count_nodes(descent.rows, max(nodes) + 1, powers), [number[bud] for bud in level]
            totals.sums[places], totals.ranges[places] = found.sums[nodes], found.ranges[nodes]
        parents = [(node, bud) for node, bud in zip(nodes, level, strict=True) if bud.children]
        if not parents:
            break
        level, forks = [], []
        for node, bud in parents:
            assert bud.question
            children = range(len(level), len(level) + len(bud.children))
            forks.append(Fork(node, bud.question, children, _shares(bud, search)))
            level += bud.children
        if stale and not search.missing_branches:
            unsure = [i for i, (_, bud) in enumerate(parents) if bud in stale and _mixes(bud, search)]
            _share_anew(forks, unsure, descent, len(level), search)
        descent.step(forks, strangers=any(_has_strangers(bud, search) for _, bud in parents))
        nodes = list(range(len(level)))
    descent.close()
    return totals


def _share_anew(forks: list[Fork], unsure: Sequence[int], descent: Descent, children: int, search: Search) -> None:
    """Give the forks at these places the shares in which their rows of known value divide."""
    if not unsure:
        return
    known = descent.preview([forks[i]._replace(shares=None) for i in unsure])
    weights = search.weight(count_nodes(known, children).sums.T)
    for i in unsure:
        found = weights[np.array(forks[i].children)]
        shares = found / found.sum() if found.any() else np.full(len(found), 1 / len(found))
        forks[i] = forks[i]._replace(shares=shares.tolist())


def _mixes(bud: Bud, search: Search) -> bool:
    """Whether NULLs may come here, with no branch of their own."""
    question = bud.question
    return bool(question and question.missing is None and search.codebooks[question.feature].column.null_share)


def _has_strangers(bud: Bud, search: Search) -> bool:
    """Whether categories may come here that the split never saw."""
    question = bud.question
    return bool(question and question.cut is None and len(question.codes) < search.sizes[question.feature])


def _shares(bud: Bud, search: Search) -> list[float] | None:
    if not (_mixes(bud, search) or _has_strangers(bud, search)):
        return None
    shares = bud.shares()
    if search.missing_branches:
        heaviest = next(i for i, share in enumerate(shares) if share >= max(shares) * (1 - TIE))
        return [float(i == heaviest) for i in range(len(shares))]
    return shares
