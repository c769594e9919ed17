"""The query of a level's totals: a GROUP BY of node and class."""

from typing import NamedTuple

import numpy as np

from sqltree.arrays import Floats
from sqltree.data.encoding import Encoded
from sqltree.stats.terms import count_classes, sums_of, terms_of
from sqltree.syntax import select, sql


class Totals(NamedTuple):
    """A row for each node: its sums as in a histogram and, for regression, its least and greatest target."""

    sums: Floats
    ranges: Floats


def count_nodes(rows: Encoded, nodes: int, powers: int = 3) -> Totals:
    """The totals of nodes numbered below `nodes`; for regression, with this many powers of the target."""
    classes = count_classes(rows)
    template = (
        "SELECT :node AS node, y, :sums FROM :rows GROUP BY 1, 2"
        if classes
        else "SELECT :node AS node, MIN(y) AS low, MAX(y) AS high, :sums FROM :rows GROUP BY 1"
    )
    sums = sums_of(rows, terms_of(rows, powers))
    query = select(template, node=rows.engine.grouping_key(sql("node"), nodes), sums=sums, rows=rows.relation.table)
    node, *found = (column.to_numpy() for column in rows.engine.fetch(rows.relation.statement(query)).columns)
    totals = no_totals(rows, nodes, powers)
    if len(node) and classes:
        totals.sums[node, found[0]] = found[1]
    elif len(node):
        totals.ranges[node], totals.sums[node] = np.transpose(found[:2]), np.transpose(found[2:])
    return totals


def no_totals(rows: Encoded, nodes: int, powers: int) -> Totals:
    """The totals of nodes that none of these rows reaches."""
    return Totals(np.zeros((nodes, count_classes(rows) or powers)), np.full((nodes, 2), [np.inf, -np.inf]))
