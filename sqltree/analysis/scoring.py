"""What all scoring queries share: the rows to score, their connection, and fetching the scores."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import Floats, Mask
from sqltree.compiler.compiler import Compiler
from sqltree.compiler.export import compiler_for
from sqltree.compiler.query import SOURCE_ALIAS, ScoringQuery
from sqltree.compiler.scorer import Scorer
from sqltree.engines.base import Engine
from sqltree.engines.registry import open_engine
from sqltree.errors import SQLTreeError
from sqltree.model.columns import COMPATIBLE_KINDS, Kind
from sqltree.model.ensemble import AnyModel
from sqltree.model.fitted import BaseModel, Model
from sqltree.sources.expectations import expected_by_model
from sqltree.sources.row_values import as_rate, check_events_have_exposure, row_filter, row_value
from sqltree.sources.source import Source, attach
from sqltree.syntax import alias, column, select, sql, verbatim

SMALL_TREE_LEAVES = 100
"""Up to this many leaves the whole weighted sum is cheap, so no query is spent on finding which leaves it needs."""
PANDAS_CONVERSIONS: dict[Kind, Callable[[Any], object]] = {Kind.DECIMAL: float, Kind.DATE: pd.Timestamp}
"""A label of these kinds often comes back from pandas as another type, which does not equal the original."""


@dataclass(frozen=True)
class ScoringSource:
    """The rows to score, with the engine that holds them.

    Attributes:
        not_sql: As in `BaseModel`.
        takes_booleans_as_numbers: Other libraries do, and their models do not say which features were booleans.
    """

    engine: Engine
    source: Source
    not_sql: frozenset[str] = frozenset()
    takes_booleans_as_numbers: bool = False

    def select(self, columns: Mapping[str, exp.Expr]) -> exp.Select:
        """`SELECT <expression> AS <key>, ... FROM <table> AS source`. For scores, use `Compiler.select`."""
        aliased = [alias(value, name) for name, value in columns.items()]
        return select("SELECT :columns FROM :rows AS source", columns=aliased, rows=self.source.table.copy())

    def column(self, name: str) -> exp.Expr:
        """`source."name"`. Raises if there is no such column."""
        return column(self.source.column(name).name, SOURCE_ALIAS)

    def number(self, text: str, option: str) -> exp.Expr:
        """The column or SQL that the user gave for an option, cast to a double. Raises if it is not a number."""
        return row_value(option, text, self.source, self.engine.dialect.name, self.not_sql).number(
            self.engine, self.source
        )

    def weight(self, text: str | None, option: str = "weight") -> exp.Expr:
        """Each row's weight or exposure, or 1. Runs a query to check that none is negative or infinite."""
        if text is None:
            return self.engine.dialect.literal(1.0)
        weight = self.number(text, option)
        is_invalid = sql("w < 0 OR w = :infinity", infinity=self.engine.dialect.literal(math.inf))
        weights = self.select({"w": weight.copy()})
        query = select("SELECT w FROM :rows AS weights WHERE :is_invalid LIMIT 1", rows=weights, is_invalid=is_invalid)
        invalid = self.engine.fetch(query)
        if invalid.num_rows:
            raise SQLTreeError(f'The {option} "{text}" holds {invalid[0][0]}. No {option} may be negative or infinite.')
        return weight

    def with_exposure(
        self, model: BaseModel, target: exp.Expr | None, weight: str | None
    ) -> tuple[exp.Expr | None, exp.Expr]:
        """Return the target and the weight. If the model has an exposure, they become the rate and that exposure."""
        if model.exposure is None:
            return target, self.weight(weight)
        exposure = self.weight(model.exposure, "exposure")
        if target:
            check_events_have_exposure(self.engine, self.source.table, target, exposure, [])
        return target and as_rate(target, exposure), sql(":w * :exposure", w=self.weight(weight), exposure=exposure)

    def target_and_weight(self, model: BaseModel, weight: str | None) -> dict[str, exp.Expr]:
        """The expressions for the columns `y` and `w`. A row with no target has no weight."""
        y, w = self.with_exposure(model, self.target(model), weight)
        if y is None:
            raise self.no_rows_error()
        return {"y": y, "w": sql("CASE WHEN :y IS NOT NULL THEN :w END", y=y.copy(), w=w)}

    def no_rows_error(self) -> SQLTreeError:
        return SQLTreeError(f"There is nothing to evaluate: no row of {self.source.name} has a target and a weight.")

    def target(self, model: BaseModel) -> exp.Expr | None:
        """The true value of the target; None if its column has an incompatible type and only NULLs."""
        target, dialect = model.target, self.engine.dialect
        if target.is_expression and target.name not in self.source.fields:
            return dialect.value(verbatim(target.name), target.kind if target.classes else Kind.FLOAT)
        kind = self.resolve_kind(target.name, target.kind)
        if kind is None:
            return None
        return dialect.value(self.column(target.name), kind if target.classes else Kind.FLOAT)

    def resolve_kind(self, name: str, trained: Kind) -> Kind | None:
        """The kind to read a column as, given its kind in training.

        For a column of an incompatible kind, returns None if it has only NULLs, and raises otherwise.
        """
        field = self.source.column(name)
        if field.kind is trained or field.kind is self.engine.dialect.stored_as.get(trained):
            return trained
        if (field.kind, trained) == (Kind.BOOLEAN, Kind.FLOAT) and self.takes_booleans_as_numbers:
            return trained
        if any({field.kind, trained} <= kinds for kinds in COMPATIBLE_KINDS):
            return field.kind
        non_null = self.select({"found": self.column(name)}).where(self.column(name).is_(exp.Null()).not_())
        if not self.engine.fetch(non_null.limit(1)).num_rows:
            return None
        self.source.check_type(name)
        raise SQLTreeError(
            f'Column "{name}" of {self.source.name} is of type {field.type}, but the tree was trained on {trained} '
            "values. Cast it in a query, or convert it in the frame."
        )

    def kept_columns(self, names: Sequence[str]) -> dict[str, exp.Expr]:
        """The user's columns under the aliases `c0`, `c1`, ..., which cannot clash with a query's other aliases."""
        fetchable = [self.engine.fetchable(self.column(name), self.source.column(name)) for name in names]
        return {f"c{index}": value for index, value in enumerate(fetchable)}

    def kept_frame(self, table: pa.Table, names: Sequence[str]) -> pd.DataFrame:
        """The `kept_columns` of a query's result, under their original names."""
        columns = {
            name: self.engine.convert_values(
                table[f"c{index}"].combine_chunks(), self.source.column(name).kind
            ).to_pandas()
            for index, name in enumerate(names)
        }
        return pd.DataFrame(columns, index=range(len(table)))

    def to_values(self, fetched: pa.ChunkedArray, kind: Kind) -> list[Any]:
        """A fetched column as Python values of this kind."""
        return list(self.engine.convert_values(fetched.combine_chunks(), kind).to_pylist())

    def to_labels(self, fetched: pa.ChunkedArray, model: BaseModel) -> list[Any]:
        """Fetched values of `target`, with each known class as the model's own label, even from a compatible type."""
        kind = model.target.kind
        labels: dict[object, object] = {label: label for label in model.target.classes}
        if convert := PANDAS_CONVERSIONS.get(kind):
            labels |= {convert(label): label for label in model.target.classes}
        return [labels.get(value, value) for value in self.to_values(fetched, kind)]


@contextmanager
def open_scoring(
    model: AnyModel,
    data: object,
    con: object,
    *,
    labelled: bool = False,
    scratch: bool = False,
    writes: bool = False,
    where: str | None = None,
) -> Iterator[tuple[ScoringSource, Scorer]]:
    """Open the data, check the columns that the tree splits on, and yield the rows with a compiler for them.

    Args:
        labelled: The target will be read too.
        scratch: Temporary tables may be created.
        writes: A table of the user's will be written.
        where: A condition on the rows.
    """
    with open_engine(data, con, scratch, writes=writes) as engine:
        source = attach(engine, data, expected_by_model(model, labelled))
        if where is not None:
            condition = row_filter(where, source, engine.dialect.name, model.not_sql)
            filtered = select("SELECT * FROM :rows AS source WHERE :condition", rows=source.table, condition=condition)
            source = replace(source, name=f"{source.name} where {where}", table=filtered.subquery())
        rows = ScoringSource(engine, source, model.not_sql, takes_booleans_as_numbers=not isinstance(model, Model))
        used = dict.fromkeys(node.feature for node in model.nodes if node.feature is not None)
        source_kinds = {name: rows.resolve_kind(name, model.features[name].kind) for name in used}
        query = ScoringQuery(engine.dialect, engine.dialect.render(rows.source.table.copy()))
        yield rows, compiler_for(model, engine.dialect, query, source_kinds)


@contextmanager
def open_tree_scoring(
    model: Model, data: object, con: object, **options: Any
) -> Iterator[tuple[ScoringSource, Compiler]]:
    """`open_scoring`, for the queries that ask for a row's leaf or path."""
    with open_scoring(model, data, con, **options) as (rows, compiler):
        assert isinstance(compiler, Compiler)
        yield rows, compiler


def fetch_scores(
    compiler: Scorer, rows: ScoringSource, fetch: Callable[[], pa.Table], required: Sequence[str]
) -> pa.Table:
    """Run a scoring query with as small a weighted sum as the rows allow, since the sum is slow to plan and to run.

    Args:
        fetch: Builds the query with `compiler` and runs it. It is called again, with more leaves in the weighted sum,
            for as long as one of the `required` columns has a NULL.
    """
    if not isinstance(compiler, Compiler):
        return fetch()
    for leaves in _leaf_sets_to_try(compiler, rows):
        compiler.limit_weighted_sum(leaves)
        table = fetch()
        if not any(table[name].null_count for name in required):
            break
    return table


def _leaf_sets_to_try(compiler: Compiler, rows: ScoringSource) -> Iterator[Mask]:
    """Yield (n_leaves,) masks of the leaves to put in the weighted sum, from the cheapest to the complete one."""
    n_leaves = len(compiler.model.leaves)
    yield np.zeros(n_leaves, dtype=bool)

    # In a large tree, try only the leaves below the nodes at which some row is unmatched.
    if n_leaves > SMALL_TREE_LEAVES:
        needed = np.zeros(n_leaves, dtype=bool)
        last_nodes = compiler.select({"id": compiler.last_node_id()})
        query = select("SELECT DISTINCT id FROM :last_nodes AS last_nodes", last_nodes=last_nodes)
        for node_id in rows.engine.fetch(query)["id"].to_pylist():
            below = compiler.tree_index.leaf_ranges[node_id]
            if len(below) > 1:
                needed[below.start : below.stop] = True
        if needed.mean() < 0.5:
            yield needed

    # This also serves if the rows changed after the query above.
    yield np.ones(n_leaves, dtype=bool)


def to_floats(values: pa.ChunkedArray) -> Floats:
    """A fetched column of numbers as an (n_rows,) array, with NaN for NULL."""
    return np.array(values.cast(pa.float64(), safe=False).to_numpy())


def add_columns(frame: pd.DataFrame, added: Mapping[str, object]) -> pd.DataFrame:
    """The frame with more columns after its own. An added name that the frame already has gets the prefix `tree_`."""

    def unused_name(name: str) -> str:
        return unused_name(f"tree_{name}") if name in frame.columns else name

    renamed = {unused_name(name): values for name, values in added.items()}
    return pd.concat([frame, pd.DataFrame(renamed, index=frame.index)], axis=1)
