"""The table of each row's running sums during boosting, and the gradients that follow from them."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
from sqlglot import exp

from sqltree.binning.encoding import EncodedRows
from sqltree.binning.mapper import BinMapper
from sqltree.binning.packing import word_column
from sqltree.binning.splits import BinSplits, extend_to_thresholds
from sqltree.compiler.compiler import Compiler
from sqltree.engines.primitives import PRIME
from sqltree.ensembles.losses import BoostingLoss, Softmax
from sqltree.ensembles.members import as_member
from sqltree.model.columns import Column, Kind, Role
from sqltree.model.target import Target
from sqltree.model.tree_arrays import TreeArrays
from sqltree.syntax import Relation, alias, select, sql, union_all
from sqltree.validation.folds import Folds

MIN_HESSIAN = 1e-9


class RowScores:
    """A stored table with the codes, `y`, `w`, the sums `f0, f1, ...`, and `held_out`, which is 1 or 0.

    Up to two models are boosted side by side: one on all the rows, and one that is validated. A row is there once for
    each, with the model's number in `model`.
    """

    def __init__(self, folds: Folds, loss: BoostingLoss) -> None:
        rows = self._rows = folds.training
        self._engine, self._loss, self._n_models = rows.engine, loss, folds.n_trees
        self._code_mappers = [_code_mapper(feature, mapper) for feature, mapper in enumerate(rows.mappers)]
        sums = [alias(self._engine.dialect.literal(start), f"f{k}") for k, start in enumerate(loss.base.tolist())]

        def start(part: EncodedRows, held_out: int) -> exp.Query:
            template = "SELECT :values, CAST(:w AS DOUBLE) AS w, node AS model, :held_out AS held_out, :sums FROM :rows"
            weight, values = sql("w" if part.is_weighted else "1"), part.value_columns()
            query = select(template, values=values, w=weight, held_out=held_out, sums=sums, rows=part.relation.table)
            return select("SELECT * FROM :part AS part", part=part.relation.statement(query))

        parts = union_all(start(part, held_out) for held_out, part in enumerate([rows, folds.held_out]) if part)
        self._table = self._engine.store(Relation(select("SELECT * FROM :parts AS parts", parts=parts)))
        self._gradients: Relation | None = None

    def gradients(self, share: float, seed: int) -> EncodedRows:
        """Return about this share of the training rows, once for each sum, as the objective `Newton` reads them.

        SELECT codes0, residual / hessian AS y, w * hessian AS w, model * 3 + output AS node FROM ...
        """
        engine, n_sums = self._engine, len(self._loss.base)
        helpers = [alias(self._loss.normalizer(), "normalizer")] if isinstance(self._loss, Softmax) else []
        rows = select(
            "SELECT *, :helpers FROM :rows WHERE held_out = 0", helpers=helpers, rows=self._table.table.copy()
        )
        if share < 1:
            draw = engine.row_hash([*self._rows.value_columns(), exp.Literal.number(seed)])
            rows = rows.where(sql(":draw < :bound", draw=draw, bound=int(PRIME * share)), copy=False)
        residuals, hessians = zip(*map(self._loss.residual_and_hessian, range(n_sums)), strict=True)
        query = select(
            """SELECT :words, residual / (hessian + :least) AS y, w * (hessian + :least) AS w, node FROM (
                SELECT :words, w, :residual AS residual, :hessian AS hessian, CAST(model * :n + k AS INT) AS node
                FROM :rows AS scores CROSS JOIN :outputs AS outputs
            ) AS gradients""",
            words=self._rows.value_columns()[:-1],
            least=engine.dialect.literal(MIN_HESSIAN),
            residual=_by_number("k", residuals),
            hessian=_by_number("k", hessians),
            n=n_sums,
            rows=rows,
            outputs=engine.constant_table(pa.table({"k": range(n_sums)})),
        )
        if self._gradients:
            engine.release(self._gradients)
        self._gradients = engine.store(Relation(query))
        n_rows = max(int(self._rows.n_rows * share), 1) * n_sums
        return replace(self._rows, relation=self._gradients, is_weighted=True, n_rows=n_rows)

    def add(self, trees: Sequence[TreeArrays], splits: BinSplits) -> None:
        """Add a tree to each sum of each model. The compiler writes it as a tree over the bin codes.

        SELECT codes0, y, w, model, held_out, f0 + CASE WHEN "b3" <= 17 THEN 0.04 ELSE -0.02 END AS f0
        FROM (SELECT *, NULLIF((codes0 >> 24) & 255, 0) AS b3 FROM scores)
        """
        rows, n_sums = self._rows, len(self._loss.base)
        splits, columns = extend_to_thresholds(splits, rows.mappers), tuple(m.column for m in self._code_mappers)
        models = [as_member(t, splits, self._code_mappers, Target("f", Kind.FLOAT), columns, "", "") for t in trees]
        steps = [Compiler(model, self._engine.dialect).estimate(0) for model in models]
        sums = [alias(sql(f"f{k} + :step", step=_by_number("model", steps[k::n_sums])), f"f{k}") for k in range(n_sums)]
        used = {split.feature for model in models for split in model.splits}
        codes = [
            alias(sql("NULLIF((:word >> :shift) & :mask, 0)", word=word_column(word), shift=shift, mask=mask), f"b{i}")
            for i, (word, shift, mask) in rows.packing.fields.items()
            if f"b{i}" in used
        ]
        query = select(
            "SELECT :values, w, model, held_out, :sums FROM (SELECT *, :codes FROM :rows) AS coded",
            values=rows.value_columns(),
            sums=sums,
            codes=codes,
            rows=self._table.table.copy(),
        )
        before, self._table = self._table, self._engine.store(Relation(query))
        self._engine.release(before)

    def held_out_loss(self) -> float | None:
        """Return the mean loss of the held-out rows; None if there are none."""
        template = "SELECT SUM(w * :loss) / SUM(w) FROM :rows WHERE held_out = 1"
        found = self._engine.fetch(select(template, loss=self._loss.loss(), rows=self._table.table.copy()))[0][0]
        return float(found.as_py()) if found.is_valid else None


def _code_mapper(feature: int, mapper: BinMapper) -> BinMapper:
    """Return the mapper of a column `b<feature>` whose values are the feature's codes."""
    is_categorical = mapper.column.role is Role.CATEGORICAL
    column = Column(f"b{feature}", Kind.INTEGER, Role.CATEGORICAL if is_categorical else Role.NUMERIC)
    return BinMapper(mapper.alias, column, pa.array(range(1, mapper.n_bins)), not is_categorical, True)


def _by_number(name: str, values: Sequence[exp.Expr]) -> exp.Expr:
    """Return `CASE name WHEN 0 THEN ... ELSE ... END`, or the only value."""
    whens = [exp.If(this=exp.convert(number), true=value) for number, value in enumerate(values[:-1])]
    return exp.Case(this=exp.column(name), ifs=whens, default=values[-1]) if whens else values[0]
