"""A tree and the user's rows, brought together on one engine."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Mask
from sqltree.compiler.compiler import SOURCE, Compiler
from sqltree.compiler.export import trained_kinds
from sqltree.engines.base import Engine
from sqltree.engines.registry import open_engine
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.model.fitted import Model
from sqltree.sources.source import Source, attach
from sqltree.syntax import alias, column, select, sql, verbatim

FEW_LEAVES = 100
ALIKE = ({Kind.INTEGER, Kind.FLOAT, Kind.DECIMAL}, {Kind.DATE, Kind.TIMESTAMP})
LIKE_VALUE: dict[Kind, Callable[[Any], object]] = {Kind.DECIMAL: float, Kind.DATE: pd.Timestamp}
"""What a value becomes on its way through pandas, where that is not equal to it."""


@dataclass(frozen=True)
class Rows:
    """The rows to score, on their engine."""

    engine: Engine
    source: Source

    def select(self, columns: Mapping[str, exp.Expr]) -> exp.Select:
        """A query of the rows. One that holds a tree's expressions comes from their `Compiler`."""
        named = [alias(value, text) for text, value in columns.items()]
        return select("SELECT :columns FROM :rows AS source", columns=named, rows=self.source.table.copy())

    def column(self, name: str) -> exp.Expr:
        return column(self.source.column(name).name, SOURCE)

    def number(self, name: str, option: str) -> exp.Expr:
        """The column that an option names, as a double."""
        if not (field := self.source.column(name)).kind.is_number:
            self.source.check_type(name)
            raise SQLTreeError(f'The {option} column "{name}" must hold numbers, not {field.type}.')
        return self.engine.dialect.value(self.column(name), Kind.FLOAT)

    def weight(self, name: str | None) -> exp.Expr:
        """Each row's frequency weight: that column, or 1."""
        if name is None:
            return self.engine.dialect.literal(1.0)
        unfit = sql("w < 0 OR w = :endless", endless=self.engine.dialect.literal(math.inf))
        weights = self.select({"w": self.number(name, "weight")})
        found = self.engine.fetch(
            select("SELECT w FROM :rows AS weights WHERE :unfit LIMIT 1", rows=weights, unfit=unfit)
        )
        if found.num_rows:
            raise SQLTreeError(
                f'The weight column "{name}" holds {found[0][0]}. No weight may be negative or infinite.'
            )
        return self.number(name, "weight")

    def actual(self, model: Model) -> exp.Expr | None:
        """The true value of the target; None if its column is empty and of no usable type."""
        target, dialect = model.target, self.engine.dialect
        if target.is_expression and target.name not in self.source.fields:
            return dialect.value(verbatim(target.name), target.kind if target.classes else Kind.FLOAT)
        kind = self.kind_of(target.name, target.kind)
        return dialect.value(self.column(target.name), kind if target.classes else Kind.FLOAT) if kind else None

    def kind_of(self, name: str, trained: Kind) -> Kind | None:
        """How to read a column that was of the `trained` kind; None if it is of another but holds only NULL."""
        field = self.source.column(name)
        if field.kind is trained or field.kind is self.engine.dialect.stored_as.get(trained):
            return trained
        if any({field.kind, trained} <= kinds for kinds in ALIKE):
            return field.kind
        known = self.select({"found": self.column(name)}).where(self.column(name).is_(exp.Null()).not_())
        if not self.engine.fetch(known.limit(1)).num_rows:
            return None
        self.source.check_type(name)
        raise SQLTreeError(
            f'Column "{name}" of {self.source.name} is of type {field.type}, but the tree was trained on {trained} '
            "values. Cast it in a query, or convert it in the frame."
        )

    def kept(self, names: Sequence[str]) -> dict[str, exp.Expr]:
        """Columns of the user's to fetch, under names that cannot clash with ours."""
        return {f"c{place}": self.column(name) for place, name in enumerate(names)}

    def frame(self, table: pa.Table, names: Sequence[str]) -> pd.DataFrame:
        """The `kept` columns of a result, under their own names."""
        columns = {
            name: self.engine.typed(table[f"c{place}"].combine_chunks(), self.source.column(name).kind).to_pandas()
            for place, name in enumerate(names)
        }
        return pd.DataFrame(columns, index=range(len(table)))

    def values(self, fetched: pa.ChunkedArray, kind: Kind) -> list[Any]:
        return list(self.engine.typed(fetched.combine_chunks(), kind).to_pylist())

    def labels(self, fetched: pa.ChunkedArray, model: Model) -> list[Any]:
        """Fetched values of `actual`. A class comes back as itself, also from a column of a like type."""
        kind = model.target.kind
        classes: dict[object, object] = {label: label for label in model.target.classes}
        if like := LIKE_VALUE.get(kind):
            classes |= {like(label): label for label in model.target.classes}
        return [classes.get(value, value) for value in self.values(fetched, kind)]


@contextmanager
def scoring(
    model: Model, data: object, con: object, *, labelled: bool = False, scratch: bool = False, writes: bool = False
) -> Iterator[tuple[Rows, Compiler]]:
    """The rows, checked for the columns that the tree uses, and the compiler that writes SQL for them."""
    with open_engine(data, con, scratch, writes=writes) as engine:
        rows = Rows(engine, attach(engine, data, trained_kinds(model, labelled)))
        used = dict.fromkeys(node.feature for node in model.nodes if node.feature is not None)
        found = {name: rows.kind_of(name, model.features[name].kind) for name in used}
        yield rows, Compiler(model, engine.dialect, rows.source.table, found)


def plainly_if_possible(
    compiler: Compiler, rows: Rows, fetch: Callable[[], pa.Table], scores: Sequence[str]
) -> pa.Table:
    """Fetch with as little of the weighted form as leaves none of the `scores` NULL. It is slow to plan and to run."""
    for mixed in _mixings(compiler, rows):
        compiler.mix_among(mixed)
        table = fetch()
        if not any(table[name].null_count for name in scores):
            break
    return table


def _mixings(compiler: Compiler, rows: Rows) -> Iterator[Mask]:
    """No leaves; in a large tree, those below the nodes where rows are stuck; and, should the rows change, all."""
    count = len(compiler.model.leaves)
    yield np.zeros(count, dtype=bool)
    if count > FEW_LEAVES:
        mixed, ends = np.zeros(count, dtype=bool), rows.select({"id": compiler.last_node()})
        for id in rows.engine.fetch(select("SELECT DISTINCT id FROM :ends AS ends", ends=ends))["id"].to_pylist():
            below = compiler.outline.leaves[id]
            mixed[below.start : below.stop] |= len(below) > 1
        if mixed.mean() < 0.5:
            yield mixed
    yield np.ones(count, dtype=bool)


def add_columns(frame: pd.DataFrame, added: Mapping[str, object]) -> pd.DataFrame:
    """The user's columns and then ours, with `tree_` before any name of ours that is taken."""

    def free(name: str) -> str:
        return free(f"tree_{name}") if name in frame.columns else name

    return pd.concat([frame, pd.DataFrame({free(name): added[name] for name in added}, index=frame.index)], axis=1)
