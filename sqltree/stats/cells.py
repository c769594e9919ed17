"""The query of a level's histograms: a GROUP BY of node, class and code for each feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Ints
from sqltree.data.encoding import Encoded
from sqltree.data.packing import Layout, Place, unpack, word
from sqltree.stats.histograms import Counts
from sqltree.stats.terms import count_classes, sums_of, terms_of
from sqltree.syntax import Relation, alias, format_field, select, sql

ROWS_PER_BUNDLE = 1000
"""With this many rows for each node and class, counting narrow features together saves more than it adds."""
ROWS_PER_BYTE = 20_000
"""With this many, it does not matter that a count is kept for every value of a byte."""


@dataclass(frozen=True)
class Cells:
    """What the histogram query gives: rows of a slot (node and class), a cell of one of the bundles, and sums.

    Attributes:
        bases: The first cell of each bundle, and then the number of cells.
    """

    rows: pa.Table
    layout: Layout
    features: range
    bundles: Sequence[Sequence[int]]
    bases: Ints
    classes: int

    def counts(self) -> Counts:
        slot, cell, *sums = (column.to_numpy() for column in self.rows.columns)
        offsets = self.layout.offsets[self.features.start : self.features.stop + 1]
        if len(self.bundles) < len(self.features):
            entry, cell = self._unbundled(cell)
            slot, sums = slot[entry], [column[entry] for column in sums]
        return Counts.of(slot, cell, sums, offsets - offsets[0], self.classes)

    def _unbundled(self, found: Ints) -> tuple[Ints, Ints]:
        """A bundle's cell stands for a cell of each of its features. Gives each entry that often, with those cells."""
        layout = self.layout
        cells = np.full((max(map(len, self.bundles)), self.bases[-1]), -1)
        for bundle, (start, end) in zip(self.bundles, pairwise(self.bases), strict=True):
            for member, feature in enumerate(bundle):
                _, shift, mask = layout.places[feature]
                code = (np.arange(end - start) >> (shift - layout.place_of(bundle).shift)) & mask
                cells[member, start:end] = layout.offsets[feature] - layout.offsets[self.features.start] + code
        members = cells.take(found, axis=1)
        return np.nonzero(members >= 0)[1], members[members >= 0]


def count_cells(rows: Encoded, nodes: int, features: range, powers: int) -> Cells:
    """The histograms of the first `nodes` nodes."""
    layout, classes = rows.layout, count_classes(rows)
    slots = nodes * max(classes, 1)
    bundles = [[feature] for feature in features]
    if rows.sampled and rows.rows > ROWS_PER_BUNDLE * slots:
        bundles = sorted(bundle for bundle in layout.bundles if bundle[0] in features)
    places = [layout.place_of(bundle) for bundle in bundles]
    bases = np.cumsum([0, *(p.mask + 1 if b[1:] else layout.sizes[b[0]] for b, p in zip(bundles, places, strict=True))])

    slot = sql("CAST(node AS INT) * :k + y", k=classes) if classes else sql("node")
    carried = {"slot": rows.engine.grouping_key(slot, slots), **terms_of(rows, powers)}
    apart = rows.engine.counts_apart and (rows.sampled or not rows.few)
    count = _place_by_place if apart else _all_places_at_once
    query = count(_Asked(rows, nodes, slots, carried), places, bases)
    return Cells(rows.engine.fetch(query), layout, features, bundles, bases, classes)


class _Asked(NamedTuple):
    """The rows to count, and what each brings besides its codes: its slot and its terms of the sums."""

    rows: Encoded
    nodes: int
    slots: int
    carried: dict[str, exp.Expr]

    def counted(self, columns: Sequence[exp.Expr]) -> Relation:
        # DuckDB keeps the slot's bound only if it comes first.
        named = [*(alias(value, name) for name, value in self.carried.items()), *columns]
        relation = self.rows.relation
        query = select("SELECT :named FROM :rows WHERE node < :n", named=named, rows=relation.table, n=self.nodes)
        return relation.then("counted", query)

    def sums(self) -> list[exp.Expr]:
        return sums_of(self.rows, {term: exp.column(term) for term in self.carried})


def _all_places_at_once(asked: _Asked, places: Sequence[Place], bases: Ints) -> exp.Query:
    """Each row meets each place in its words. The query is short, and so is quick to plan."""
    words, shifts, masks = zip(*places, strict=True)
    counted = asked.counted(_words(places))
    table = pa.table({"word": words, "shift": shifts, "mask": masks, "base": bases[:-1]})
    query = select(
        "SELECT slot, :cell AS cell, :sums FROM :rows CROSS JOIN :places AS places GROUP BY 1, 2",
        cell=asked.rows.engine.grouping_key(sql("places.base + :code", code=unpack(words, "places")), int(bases[-1])),
        sums=asked.sums(),
        rows=counted.table,
        places=asked.rows.engine.constant_table(table),
    )
    return counted.statement(query)


def _place_by_place(asked: _Asked, places: Sequence[Place], bases: Ints) -> exp.Query:
    """Each place's groups are few enough to stay in the cache. A column store does best to unpack the rows first."""
    engine, rows = asked.rows.engine, asked.rows.rows
    code = sql(
        "(:word >> :shift) & :mask", word=format_field("word"), shift=format_field("shift"), mask=format_field("mask")
    )
    wide, narrow = engine.dialect.render(code.copy()), engine.dialect.render(engine.grouping_key(code, 256))
    codes = [
        (narrow if p.mask < 256 else wide).format(word=word(p.word).name, shift=p.shift, mask=p.mask) for p in places
    ]
    columns = _words(places)
    if engine.columnar:
        columns = [exp.Var(this=f"{code} AS code{i}") for i, code in enumerate(codes)]
        codes = [f"code{i}" for i in range(len(codes))]
    counted = asked.counted(columns).materialized()

    @cache
    def grouping(size: int) -> str:
        template = "SELECT slot, :base + CAST(:key AS INT) AS cell, :sums FROM :rows GROUP BY slot, :key"
        key = engine.grouping_key(format_field("code"), size)
        return engine.dialect.render(
            select(template, base=format_field("base"), key=key, sums=asked.sums(), rows=counted.table)
        )

    # A whole byte is the bound that costs each row least, and a tight one each node.
    sizes = np.maximum(np.diff(bases), 256 * (rows > ROWS_PER_BYTE * asked.slots)).tolist()
    parts = (grouping(size).format(code=code, base=base) for size, code, base in zip(sizes, codes, bases, strict=False))
    cells = exp.Paren(this=exp.Var(this="\nUNION ALL\n".join(parts)))
    return counted.statement(select("SELECT * FROM :cells AS cells", cells=cells))


def _words(places: Sequence[Place]) -> list[exp.Expr]:
    return [word(index) for index in sorted({place.word for place in places})]
