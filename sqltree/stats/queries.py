"""The two GROUP BY queries of a level: its histograms, and its nodes' totals."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Floats, Ints
from sqltree.data.encoding import Encoded
from sqltree.data.examples import total_weight
from sqltree.data.outcomes import Classes, Numbers
from sqltree.data.packing import Layout, Place, unpack, word
from sqltree.engines.syntax import Relation, alias, fold, select, sql, union_all
from sqltree.stats.histograms import Counts

ROWS_PER_BUNDLE = 1000
"""With this many rows for each node and class, counting narrow features together saves more than it adds."""


class Totals(NamedTuple):
    """A row for each node: its sums as in a histogram and, for regression, its least and greatest target."""

    sums: Floats
    ranges: Floats


def count_cells(rows: Encoded, nodes: int, features: range, powers: int) -> Counts:
    """The histograms of the first `nodes` nodes. A row of the result has a slot (node and class), a cell and sums."""
    layout, classes = rows.layout, _classes(rows)
    slots = nodes * max(classes, 1)
    bundled = rows.sampled and rows.rows > ROWS_PER_BUNDLE * slots
    bundles = [b for b in layout.bundles if b[0] in features] if bundled else [[feature] for feature in features]
    places = [layout.place_of(bundle) for bundle in bundles]
    bases = np.cumsum([0, *(p.mask + 1 if b[1:] else layout.sizes[b[0]] for b, p in zip(bundles, places, strict=True))])

    slot = sql("node * :k + y", k=classes) if classes else sql("node")
    carried = {"slot": rows.engine.bounded(slot, slots), **_terms(rows, powers)}
    count = _place_by_place if rows.rows >= rows.engine.counts_apart else _all_places_at_once
    found = rows.engine.fetch(count(rows, nodes, places, bases, carried))
    slot_of, cell_of, *sums = (column.to_numpy() for column in found.columns)

    offsets = layout.offsets[features.start : features.stop + 1] - layout.offsets[features.start]
    entry, cell = _unbundle(layout, bundles, bases, cell_of) if bundled else (slice(None), cell_of.astype(np.int64))
    node, label = np.divmod(slot_of[entry].astype(np.int64), max(classes, 1))
    return Counts.of(node, cell, label, np.array([column[entry] for column in sums], dtype=float), offsets, classes)


def _unbundle(layout: Layout, bundles: Sequence[Sequence[int]], bases: Ints, found: Ints) -> tuple[Ints, Ints]:
    """A bundle's cell stands for a cell of each of its features. Gives each entry that many times, with those cells."""
    first = layout.offsets[min(map(min, bundles))]
    cells = np.full((max(map(len, bundles)), bases[-1]), -1)
    for bundle, (start, end) in zip(bundles, pairwise(bases), strict=True):
        for member, feature in enumerate(bundle):
            _, shift, mask = layout.places[feature]
            code = (np.arange(end - start) >> (shift - layout.place_of(bundle).shift)) & mask
            cells[member, start:end] = layout.offsets[feature] - first + code
    members = cells.take(found, axis=1)
    return np.nonzero(members >= 0)[1], members[members >= 0]


def _all_places_at_once(
    rows: Encoded, nodes: int, places: Sequence[Place], bases: Ints, carried: dict[str, exp.Expr]
) -> exp.Query:
    """Each row meets each place in its words. The query is short, and so is quick to plan."""
    words, shifts, masks = zip(*places, strict=True)
    counted = _counted(rows, nodes, {word(i).name: word(i) for i in sorted(set(words))} | carried)
    query = select(
        "SELECT slot, :cell AS cell, :sums FROM :rows CROSS JOIN :places AS places GROUP BY 1, 2",
        cell=rows.engine.bounded(sql("places.base + :code", code=unpack(words, "places")), int(bases[-1])),
        sums=_sums(rows, {term: exp.column(term) for term in carried}),
        rows=counted.table,
        places=rows.engine.constants(pa.table({"word": words, "shift": shifts, "mask": masks, "base": bases[:-1]})),
    )
    return counted.statement(query)


def _place_by_place(
    rows: Encoded, nodes: int, places: Sequence[Place], bases: Ints, carried: dict[str, exp.Expr]
) -> exp.Query:
    """Each place's groups are few enough to stay in the cache. A column store does best to unpack the rows first."""
    codes, words = {}, {}
    for i, (index, shift, mask) in enumerate(places):
        code = sql("(:word >> :shift) & :mask", word=word(index), shift=shift, mask=mask)
        codes[f"code{i}"], words[word(index).name] = rows.engine.bounded(code, max(mask + 1, 256)), word(index)
    counted = _counted(rows, nodes, (codes if rows.engine.columnar else words) | carried, once=True)
    parts = (
        select(
            "SELECT slot, :base + CAST(:code AS INT) AS cell, :sums FROM :rows GROUP BY slot, :code",
            base=base,
            code=exp.column(name) if rows.engine.columnar else code,
            sums=_sums(rows, {term: exp.column(term) for term in carried}),
            rows=counted.table,
        )
        for (name, code), base in zip(codes.items(), bases.tolist(), strict=False)
    )
    return counted.statement(union_all(parts))


def _counted(rows: Encoded, nodes: int, columns: dict[str, exp.Expr], once: bool = False) -> Relation:
    named = [alias(value, name) for name, value in columns.items()]
    query = select("SELECT :named FROM :rows WHERE node < :nodes", named=named, rows=rows.relation.table, nodes=nodes)
    return rows.relation.then("counted", query, once)


def count_nodes(rows: Encoded, nodes: int, powers: int = 3) -> Totals:
    """The totals of nodes numbered below `nodes`; for regression, with this many powers of the target."""
    classes = _classes(rows)
    template = (
        "SELECT :node AS node, y, :sums FROM :rows GROUP BY 1, 2"
        if classes
        else "SELECT :node AS node, MIN(y) AS low, MAX(y) AS high, :sums FROM :rows GROUP BY 1"
    )
    sums = _sums(rows, _terms(rows, powers))
    query = select(template, node=rows.engine.bounded(sql("node"), nodes), sums=sums, rows=rows.relation.table)
    node, *found = (column.to_numpy() for column in rows.engine.fetch(rows.relation.statement(query)).columns)
    totals = Totals(np.zeros((nodes, classes or powers)), np.full((nodes, 2), [np.inf, -np.inf]))
    if len(node) and classes:
        totals.sums[node, found[0]] = found[1]
    elif len(node):
        totals.ranges[node], totals.sums[node] = np.transpose(found[:2]), np.transpose(found[2:])
    return totals


def _classes(rows: Encoded) -> int:
    return len(rows.outcome.values) if isinstance(rows.outcome, Classes) else 0


def _terms(rows: Encoded, powers: int) -> dict[str, exp.Expr]:
    """What each row adds to the sums: its weight, unless rows are just counted, and that times the target's powers."""
    terms: dict[str, exp.Expr] = {"w": sql("w")} if rows.weighted else {}
    if isinstance(rows.outcome, Numbers):
        literal, y = rows.engine.dialect.literal, sql("y")
        if rows.outcome.offset:
            y = sql(":y - :offset", y=y, offset=literal(rows.outcome.offset))
        if rows.outcome.unit != 1:
            y = sql(":y / :unit", y=y, unit=literal(rows.outcome.unit))
        for power in range(1, powers):
            factors = [y] if power == 1 else [rows.engine.flushed(y.copy()) for _ in range(power)]
            terms[f"y{power}"] = fold(exp.Mul, [sql("w")] * rows.weighted + factors)
    return terms


def _sums(rows: Encoded, terms: dict[str, exp.Expr]) -> list[exp.Expr]:
    powers = (alias(sql("SUM(:term)", term=term), f"sum_{name}") for name, term in terms.items() if name[0] == "y")
    return [alias(total_weight(rows.weighted), "weight"), *powers]
