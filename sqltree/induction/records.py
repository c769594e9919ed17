"""From buds, which speak in codes, to the records of a finished tree, which speak in the table's values."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqltree.arrays import Floats
from sqltree.data.codebooks import Codebook, Cut
from sqltree.data.outcomes import Numbers, Outcome
from sqltree.induction.buds import Bud, neighbours, preorder, question_of
from sqltree.induction.candidates import Candidate
from sqltree.induction.search import Search
from sqltree.model.columns import Role, Value
from sqltree.model.nodes import Record, RunnerUp
from sqltree.model.splits import Split
from sqltree.stats.routing import Question

HUGE = 1e300
"""Stands for a figure that is too large for a double."""


def records_of(roots: Sequence[Bud], search: Search, outcome: Outcome, with_splits: bool = True) -> tuple[Record, ...]:
    """The trees in preorder, one after another. Squared errors are in the units of the sums, which keep them finite."""
    buds = list(preorder(*roots))
    number = {bud: i for i, bud in enumerate(buds)}
    children = [tuple(number[child] for child in bud.children) for bud in buds]
    if isinstance(outcome, Numbers):
        weights = _tidy(np.array([bud.weight for bud in buds])).tolist()
        values: list[tuple[float, ...]] = [(_mean(bud, outcome),) for bud in buds]
        errors = _squared_errors(buds, children, [mean / outcome.unit for (mean,) in values], outcome)
    else:
        counts = _tidy(np.array([bud.sums for bud in buds]))
        weights, values, errors = _tidy(counts.sum(axis=1)).tolist(), _tuples(counts), [0.0] * len(buds)

    def record(i: int, bud: Bud) -> Record:
        if not (with_splits and bud.split and bud.question):
            return Record(weights[i], values[i], errors[i], None, children[i], bud.stop)
        scale = search.unit * search.unit / bud.weight if bud.weight else 0.0
        rivals = (split_of(o, question_of(o, search), o.gain * scale, search) for o in bud.runners_up)
        runners_up = tuple(RunnerUp(rival.feature, rival.condition(0), rival.gain) for rival in rivals)
        split = split_of(bud.split, bud.question, bud.gain * scale, search)
        return Record(weights[i], values[i], errors[i], split, children[i], None, runners_up)

    return tuple(record(i, bud) for i, bud in enumerate(buds))


def in_target_units(records: tuple[Record, ...], unit: float) -> tuple[Record, ...]:
    return records if unit == 1 else tuple(replace(r, sse=min(r.sse * unit * unit, HUGE)) for r in records)


def split_of(candidate: Candidate, question: Question, gain: float, search: Search) -> Split:
    codebook = search.codebooks[question.feature]
    cuts: list[Cut] = []
    groups: tuple[tuple[Value, ...], ...] = ()
    if question.cut != codebook.size:  # Otherwise it is IS NULL.
        if codebook.column.role is Role.NUMERIC:
            cuts = [codebook.cut(below, above) for below, above in neighbours(candidate)]
        else:
            groups = _groups(question, codebook)
    tested = not math.isnan(candidate.log_p)
    return Split(
        feature=codebook.column.name,
        cuts=tuple(cut.threshold for cut in cuts),
        shown=tuple(cut.shown for cut in cuts),
        groups=groups,
        missing=question.missing,
        gain=min(gain, HUGE) if candidate.gain else 0.0,
        statistic=candidate.statistic if tested else None,
        log_p=candidate.log_p if tested else None,
    )


def _groups(question: Question, codebook: Codebook) -> tuple[tuple[Value, ...], ...]:
    levels = codebook.levels
    if question.cut is not None:
        return levels[: question.cut], levels[question.cut :]
    groups: list[list[Value]] = [[] for _ in range(max(question.branches) + 1)]
    for code, branch in zip(question.codes, question.branches, strict=True):
        groups[branch].append(levels[code - 1])
    return tuple(map(tuple, groups))


def _tidy(weights: Floats) -> Floats:
    """Fragments that add up to a whole number miss it in the last digits."""
    whole = weights.round()
    return np.where(np.abs(weights - whole) < 1e-11 * whole, whole, weights)


def _tuples(counts: Floats) -> list[tuple[float, ...]]:
    """The rows. With many classes most counts are zero, so all the zeros are one object."""
    cells = np.empty(counts.shape, dtype=object)
    cells.fill(0.0)
    cells[counts != 0] = counts[counts != 0]
    return [tuple(row.tolist()) for row in cells]


def _mean(bud: Bud, outcome: Numbers) -> float:
    if not bud.weight:
        return outcome.offset
    return min(max(outcome.offset + float(bud.sums[1]) / bud.weight * outcome.unit, bud.span[0]), bud.span[1])


def _squared_errors(
    buds: Sequence[Bud], children: Sequence[Sequence[int]], means: Sequence[float], outcome: Numbers
) -> list[float]:
    """Only a leaf's comes from its sum of squares, which loses digits; an inner node's is built from its children's."""
    errors = [0.0] * len(buds)
    for i, bud in reversed(list(enumerate(buds))):
        if children[i]:
            gaps = [means[child] - means[i] for child in children[i]]
            errors[i] = sum(errors[c] + buds[c].weight * gap * gap for c, gap in zip(children[i], gaps, strict=True))
        elif bud.weight:
            _, total, squares = bud.sums[:3].tolist()
            width = bud.span[1] / outcome.unit - bud.span[0] / outcome.unit
            errors[i] = min(max(squares - total * total / bud.weight, 0), bud.weight * width * width / 4)
    return errors
