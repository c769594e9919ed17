"""The growth loop. It serves every algorithm, and grows a whole level of several trees at a time."""

from collections.abc import Callable
from itertools import count

import numpy as np

from sqltree.data.folds import Deal
from sqltree.errors import SQLTreeError
from sqltree.induction.buds import Bud, settle
from sqltree.induction.search import Search
from sqltree.induction.splitting import split_level
from sqltree.induction.stopping import Bounds, keep_best_splits, why_stop
from sqltree.stats.histograms import Histogram
from sqltree.stats.levels import Levels, Parting

MAX_DEPTH = 2500


def grow(
    deal: Deal,
    search: Search,
    bounds: Bounds,
    on_root: Callable[[Histogram], None],
    on_level: Callable[[], object],
) -> list[Bud]:
    """Grow each of the deal's trees, and give their roots. `on_root` sees the histograms of the first root."""
    levels = Levels(deal.training, deal.trees, search.criterion.powers)
    roots = level = [Bud(tree, 0, 0.0, np.empty(0)) for tree in range(deal.trees)]
    _settle(level, levels, search, bounds)
    mixed = False
    for depth in count():
        if all(bud.stop for bud in level):
            break
        if depth == MAX_DEPTH:
            raise SQLTreeError(f"The tree is deeper than the limit of {MAX_DEPTH:,} levels. Set max_depth or min_leaf.")

        split_level(level, levels, search, bounds, roots[0].weight, on_root)
        if bounds.max_leaves:
            keep_best_splits(roots, bounds)

        parents = [(node, bud) for node, bud in enumerate(level) if bud.children]
        partings = [_parting(node, bud, search, bounds) for node, bud in parents]
        # Histograms tell the children's class counts, but not a numeric target's range or where light fragments go.
        mixed = mixed or any(parting.shares for parting in partings)
        ask = search.regression or (mixed and deal.training.sampled)
        level = [parents[i][1].children[branch] for i, branch in levels.descend(partings, with_totals=ask)]
        if ask and level:
            _settle(level, levels, search, bounds)
        on_level()
    levels.close()
    return roots


def _settle(level: list[Bud], levels: Levels, search: Search, bounds: Bounds) -> None:
    settle(level, levels.totals(), search)
    for bud in level:
        bud.stop = why_stop(bud, search, bounds)


def _parting(node: int, bud: Bud, search: Search, bounds: Bounds) -> Parting:
    assert bud.split and bud.question
    for child in bud.children:
        child.stop = why_stop(child, search, bounds)
    weights, wanted = [child.weight for child in bud.children], [not child.stop for child in bud.children]
    return Parting(node, bud.question, weights, wanted, None if bud.split.unplaced is None else bud.shares())
