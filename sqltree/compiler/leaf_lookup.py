"""Looking a score up by the leaf that a row has reached."""

from collections.abc import Sequence
from operator import itemgetter

from sqlglot import exp

from sqltree.dialects.base import number

MAX_WHENS = 100
"""An engine tries each WHEN in turn, so a longer list of leaves is searched in two or more levels."""


def case_by_leaf(leaf: exp.Expr, ids: Sequence[int], values: Sequence[exp.Expr]) -> exp.Expr:
    """Return the value of the leaf with this id, or NULL if the id is NULL.

    CASE sqltree_leaf WHEN 1 THEN 0.75 WHEN 3 THEN 0.1 WHEN 4 THEN 0.6 END
    CASE WHEN sqltree_leaf <= 61 THEN CASE sqltree_leaf WHEN 5 THEN ... END WHEN sqltree_leaf <= 124 THEN ... END
    """
    if len(ids) <= MAX_WHENS:
        whens = [exp.If(this=number(str(id)), true=value) for id, value in zip(ids, values, strict=True)]
        return exp.Case(this=leaf.copy(), ifs=whens)
    ids, values = zip(*sorted(zip(ids, values, strict=True), key=itemgetter(0)), strict=True)
    size = max(round(len(ids) ** 0.5), -(-len(ids) // MAX_WHENS))
    groups = [(ids[start : start + size], values[start : start + size]) for start in range(0, len(ids), size)]
    whens = [
        exp.If(
            this=exp.LTE(this=leaf.copy(), expression=number(str(own[-1]))), true=case_by_leaf(leaf, own, its_values)
        )
        for own, its_values in groups
    ]
    return exp.Case(ifs=whens)
