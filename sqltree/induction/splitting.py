"""Splitting the buds of one level by the candidates that win there."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sqltree.arrays import Floats
from sqltree.induction.buds import Bud, question_of
from sqltree.induction.candidates import Candidate, Candidates, Scored, find_candidates
from sqltree.induction.scaling import gain_scale, preparer
from sqltree.induction.search import Search
from sqltree.induction.selection import Choice, choose
from sqltree.induction.stopping import Bounds, looks_like_noise
from sqltree.model.target import TIE
from sqltree.stats.histograms import Histogram
from sqltree.stats.levels import Levels


def split_level(
    level: Sequence[Bud],
    levels: Levels,
    search: Search,
    bounds: Bounds,
    rows: float,
    on_root: Callable[[Histogram], None],
) -> None:
    """Give each open bud its children, or its reason for having none. `rows` is the weight of the whole table."""
    depth, prepare = level[0].depth, preparer(level, search)

    def examine(histogram: Histogram) -> tuple[list[Scored], list[Scored]]:
        histogram, forced = prepare(histogram), []
        if not depth and len(root := histogram.runs(histogram.node == 0)):
            on_root(root)
        if depth < len(bounds.first_splits):
            own = histogram.runs(histogram.feature == bounds.first_splits[depth])
            forced = find_candidates(own, search.unconditional(), by_category=True)
        return forced, find_candidates(histogram, search)

    found = levels.survey(examine)
    _force(level, Candidates(forced for forced, _ in found), search)
    candidates = Candidates(free for _, free in found)
    for choice in choose(candidates, search, rows):
        if not (bud := level[choice.node]).children:
            _split_if_good(bud, choice, candidates, search, bounds)
    for bud in level:
        if not bud.children:
            bud.stop = bud.stop or "no split"


def _force(level: Sequence[Bud], candidates: Candidates, search: Search) -> None:
    """Split on one feature wherever it divides the rows. Its own split is listed before its `IS NULL`."""
    for node, first in zip(*np.unique(candidates.figures["node"], return_index=True), strict=True):
        if len(candidates[first].sums) > 1:
            _split(level[node], candidates[first], search, gain_scale(level[node], search))


def _split_if_good(bud: Bud, choice: Choice, candidates: Candidates, search: Search, bounds: Bounds) -> None:
    settings = search.settings
    if choice.winner is None:
        bud.stop = "no gain"
        return
    split = candidates[choice.winner]
    scale = gain_scale(bud, search)
    gain = split.gain * scale * search.unit * search.unit / bud.weight
    if settings.algorithm.branching == "merged" and -choice.merit > math.log(settings.alpha_split):
        bud.stop = "not significant"
    elif len(split.sums) < 2:
        bud.stop = "min_leaf"
    elif gain < settings.min_gain * (1 - TIE):
        bud.stop = "min_gain"
    else:
        idle = bud.idle + 1 if bounds.patience and looks_like_noise(split, search) else 0
        _split(bud, split, search, scale, idle)
        if bud.tree == 0:
            others = (candidates[index] for index in choice.runners_up)
            bud.runners_up = [o._replace(gain=o.gain * scale) for o in others if len(o.sums) > 1]


def _split(bud: Bud, split: Candidate, search: Search, scale: float, idle: int = 0) -> None:
    question, sums = question_of(split, search), split.sums
    if search.settings.algorithm.j48 and question.cut is None:
        # Every category of the table gets a branch, even an empty one.
        known = search.codebooks[split.feature].size - 1
        has_own = question.missing is not None
        sums = np.zeros((known + has_own, sums.shape[1]))
        sums[[code - 1 for code in question.codes] + [known] * has_own] = split.sums
        question = replace(
            question, codes=range(1, known + 1), branches=range(known), missing=known if has_own else None
        )
    weights: Floats = search.weight(sums.T)
    if split.unplaced is not None:
        sums = sums + np.outer(weights / weights.sum(), split.unplaced)
        weights = search.weight(sums.T)
    bud.split, bud.question, bud.gain = split, question, split.gain * scale
    bud.children = [Bud(bud.tree, bud.depth + 1, w, s, idle=idle) for w, s in zip(weights.tolist(), sums, strict=True)]
