"""The histogram query: a GROUP BY of node, class and bin, for every feature of a batch and every node of a level."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Ints, Mask
from sqltree.binning.encoding import EncodedRows
from sqltree.binning.packing import BitField, Packing, unpack_code, word_column
from sqltree.histograms.aggregates import Aggregates
from sqltree.histograms.counts import BinCounts
from sqltree.histograms.node_sums import sum_columns, weighted_terms
from sqltree.syntax import Relation, alias, format_field, select, sql

MIN_ROWS_TO_BUNDLE = 1000
"""With this many rows for each node and class, grouping by a bundle saves more time than its larger result costs."""


@dataclass(frozen=True)
class HistogramQuery:
    """The query for the nodes numbered below `n_nodes` and a batch of features.

    Each row of its result has a `slot_bin`, which is `slot * stride + bin`, and the sums. A slot is
    `node * n_classes + class`. Bins are numbered through all the bundles, and the stride is a power of two above them.
    A bundle is one feature or, on a large table, several narrow ones taken together.

    Attributes:
        is_counted: (n_nodes, all features) whether to count each feature at each node; None to count all.
    """

    rows: EncodedRows
    n_nodes: int
    features: range
    aggregates: Aggregates
    is_counted: Mask | None = None

    def fetch(self) -> pa.Table:
        fields = [self.rows.packing.field_of(bundle) for bundle in self._bundles()]
        if self.is_counted is None and (query := self._array_query(fields)):
            return self.rows.engine.fetch(query)
        groups_apart = self.is_counted is None and self.rows.engine.groups_features_apart(self.rows.n_rows)
        return self.rows.engine.fetch(self._union_query(fields) if groups_apart else self._unpivot_query(fields))

    def parse(self, result: pa.Table) -> BinCounts:
        """Convert the result of `fetch`. This uses no connection, so another thread may do it."""
        slot_bin, *sums = (column.to_numpy() for column in result.columns)
        slot, bin = slot_bin >> self._bin_bits, slot_bin & (2**self._bin_bits - 1)
        packing, bundles = self.rows.packing, self._bundles()
        first_bins = np.cumsum([0, *(packing.n_bins[feature] for feature in self.features)])
        if len(bundles) < len(self.features):
            first_of_feature = dict(zip(self.features, first_bins.tolist(), strict=False))
            feature_bins = _feature_bins(packing, bundles, self._first_bins(), first_of_feature).take(bin, axis=1)
            is_used = feature_bins >= 0
            source_row = np.nonzero(is_used)[1]
            slot, bin, sums = slot[source_row], feature_bins[is_used], [column[source_row] for column in sums]
        return BinCounts.from_groups(slot, bin, sums, first_bins, self.aggregates.n_classes)

    @property
    def _n_slots(self) -> int:
        return self.n_nodes * max(self.aggregates.n_classes, 1)

    @cached_property
    def _bin_bits(self) -> int:
        return int(self._first_bins()[-1]).bit_length()

    def _bundles(self) -> list[list[int]]:
        if self.is_counted is None and self.rows.is_large and self.rows.n_rows > MIN_ROWS_TO_BUNDLE * self._n_slots:
            return sorted(bundle for bundle in self.rows.packing.bundles if bundle[0] in self.features)
        return [[feature] for feature in self.features]

    def _first_bins(self) -> Ints:
        """Return (n_bundles + 1,) the number of each bundle's first bin, and the end."""
        packing = self.rows.packing
        sizes = (packing.field_of(b).mask + 1 if len(b) > 1 else packing.n_bins[b[0]] for b in self._bundles())
        return np.cumsum([0, *sizes])

    def _array_query(self, fields: Sequence[BitField]) -> exp.Query | None:
        """Use the engine's own form, if it has one. That fills an array of all the bins for each slot, rows or not."""
        first_bins = self._first_bins()
        if not self.rows.engine.sums_into_arrays or self._n_slots * first_bins[-1] > self.rows.n_rows * len(fields):
            return None
        counted = self._counted_rows([word_column(word) for word in sorted({field.word for field in fields})])
        codes = [sql("(:word >> :shift) & :mask", word=word_column(f.word), shift=f.shift, mask=f.mask) for f in fields]
        values = [sql("w" if self.rows.is_weighted else "1"), *self._terms()]
        query = self.rows.engine.histogram_query(counted.table, codes, np.diff(first_bins).tolist(), values)
        if query is None:
            return None
        sums = [exp.column(f"sum{i}") for i in range(len(values))]
        template = "SELECT :key AS slot_bin, :sums FROM :bins AS bins"
        return counted.statement(select(template, key=self._slot_bin(sql("bin")), sums=sums, bins=query))

    def _unpivot_query(self, fields: Sequence[BitField]) -> exp.Query:
        """Unpivot the packed codes with a cross join. The text is short, so it is quick to plan.

        SELECT slot * 512 + fields.first_bin + ((codes0 >> fields.shift) & fields.mask) AS slot_bin, SUM(w) AS weight
        FROM counted CROSS JOIN (VALUES ...) AS fields GROUP BY 1

        With `is_counted`, `fields` has a row for each node's own features, and is joined on the node.
        """
        engine, first_bins = self.rows.engine, self._first_bins()
        words, shifts, masks = zip(*fields, strict=True)
        columns = [word_column(word) for word in sorted(set(words))]
        table = pa.table({"word": words, "shift": shifts, "mask": masks, "first_bin": first_bins[:-1]})
        joined = "CROSS JOIN :fields AS fields"
        if self.is_counted is not None:
            node, feature = np.nonzero(self.is_counted[:, self.features])
            table = table.take(feature).add_column(0, "own_node", pa.array(node, pa.int32()))
            columns, joined = [*columns, exp.column("node")], "JOIN :fields AS fields ON node = fields.own_node"
        counted = self._counted_rows(columns)
        bin = sql("fields.first_bin + :code", code=unpack_code(words, "fields"))
        bin = engine.grouping_key(bin, int(first_bins[-1]))
        query = select(
            f"SELECT :key AS slot_bin, :sums FROM :rows {joined} GROUP BY :groups",
            key=self._slot_bin(bin.copy()),
            groups=self._groups(bin),
            sums=self._sums(),
            rows=counted.table,
            fields=engine.constant_table(table),
        )
        return counted.statement(query)

    def _union_query(self, fields: Sequence[BitField]) -> exp.Query:
        """Group by each bundle apart, so that the groups of each stay in the processor's cache.

        SELECT slot * 512 + 0 + code0 AS slot_bin, SUM(w) AS weight FROM counted GROUP BY slot, code0
        UNION ALL SELECT slot * 512 + 256 + code1 AS slot_bin, SUM(w) AS weight FROM counted GROUP BY slot, code1
        """
        # The terms are rendered once and filled in as text, which is far quicker than a tree for each of them.
        engine, render = self.rows.engine, self.rows.engine.dialect.render

        @cache
        def code_template(mask: int) -> str:
            code = sql("(:word >> :shift) & :mask", word=format_field("word"), shift=format_field("shift"), mask=mask)
            return render(engine.narrowed(code, mask + 1))

        codes = [code_template(f.mask).format(word=word_column(f.word).name, shift=f.shift) for f in fields]
        columns: list[exp.Expr] = [word_column(word) for word in sorted({field.word for field in fields})]
        if engine.is_columnar:
            columns = [exp.Var(this=f"{code} AS code{i}") for i, code in enumerate(codes)]
            codes = [f"code{i}" for i in range(len(codes))]
        counted = self._counted_rows(columns).materialized()

        @cache
        def key_template(n_bins: int) -> str:
            return render(engine.grouping_key(format_field("code"), n_bins, self.rows.n_rows / self._n_slots))

        key = self._slot_bin(
            sql(":first + CAST(:code AS INT)", first=format_field("first_bin"), code=format_field("key"))
        )
        template = "SELECT :key AS slot_bin, :sums FROM :rows GROUP BY :groups"
        groups = self._groups(format_field("key"))
        term = render(select(template, key=key, sums=self._sums(), rows=counted.table, groups=groups))
        terms = (
            term.format(key=key_template(end - first).format(code=code), first_bin=first)
            for code, (first, end) in zip(codes, pairwise(self._first_bins().tolist()), strict=True)
        )
        union = exp.Paren(this=exp.Var(this="\nUNION ALL\n".join(terms)))
        return counted.statement(select("SELECT * FROM :bins AS bins", bins=union))

    def _counted_rows(self, code_columns: Sequence[exp.Expr]) -> Relation:
        """Select the rows to count, each with its slot and what it adds to the sums.

        SELECT node * 2 + y AS slot, w, codes0 FROM rows WHERE node < 4
        """
        rows, n_classes = self.rows, self.aggregates.n_classes
        slot = sql("CAST(node AS INT) * :n_classes + y", n_classes=n_classes) if n_classes else sql("node")
        columns: list[exp.Expr] = [alias(rows.engine.grouping_key(slot, self._n_slots), "slot")]
        columns += [exp.column("w")] * rows.is_weighted
        terms = weighted_terms(rows.engine, self.aggregates, rows.is_weighted)
        columns += [alias(term, f"term{i}") for i, term in enumerate(terms, 1)]
        template = "SELECT :columns FROM :rows WHERE node < :n_nodes"
        query = select(template, columns=[*columns, *code_columns], rows=rows.relation.table, n_nodes=self.n_nodes)
        return rows.relation.then("counted", query)

    def _slot_bin(self, bin: exp.Expr) -> exp.Expr:
        return sql("CAST(slot AS BIGINT) * :stride + :bin", stride=2**self._bin_bits, bin=bin)

    def _groups(self, bin: exp.Expr) -> list[exp.Expr]:
        """Two narrow keys suit a columnar engine. One that works row by row compares or hashes one key much faster."""
        return [exp.column("slot"), bin] if self.rows.engine.is_columnar else [exp.Literal.number(1)]

    def _sums(self) -> list[exp.Expr]:
        return sum_columns(self._terms(), self.rows.is_weighted)

    def _terms(self) -> list[exp.Expr]:
        return [exp.column(f"term{i + 1}") for i in range(len(self.aggregates.terms))]


def _feature_bins(
    packing: Packing, bundles: Sequence[Sequence[int]], first_of_bundle: Ints, first_of_feature: dict[int, int]
) -> Ints:
    """Return (largest bundle, n_bundle_bins) the bin of each feature that a bundle's bin stands for; -1 pads."""
    feature_bins = np.full((max(map(len, bundles)), first_of_bundle[-1]), -1)
    for bundle, (start, end) in zip(bundles, pairwise(first_of_bundle), strict=True):
        for member, feature in enumerate(bundle):
            _, shift, mask = packing.fields[feature]
            code = (np.arange(end - start) >> (shift - packing.field_of(bundle).shift)) & mask
            feature_bins[member, start:end] = first_of_feature[feature] + code
    return feature_bins
