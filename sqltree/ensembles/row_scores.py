"""The table of each row's running sums during boosting, and the gradients that follow from them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
from sqlglot import exp

from sqltree.arrays import TINY
from sqltree.binning.encoding import EncodedRows
from sqltree.binning.mapper import BinMapper
from sqltree.binning.packing import word_column
from sqltree.binning.splits import BinSplits, extend_to_thresholds
from sqltree.compiler.compiler import Compiler
from sqltree.engines.primitives import PRIME
from sqltree.ensembles.losses import BoostingLoss
from sqltree.ensembles.members import as_member
from sqltree.model.columns import Column, Kind, Role
from sqltree.model.target import Target
from sqltree.model.tree_arrays import TreeArrays
from sqltree.syntax import Relation, alias, balanced_chain, select, sql, union_all
from sqltree.validation.folds import Folds
from sqltree.validation.observations import has_copies, merge_copies

MIN_HESSIAN = 1e-9
MAX_HELD_OUT_ROWS = 200_000
"""More would slow each round, and hardly sharpen the held-out loss."""


class MeanLoss(NamedTuple):
    mean: float
    standard_error: float


class Gradients(NamedTuple):
    """The rows that one round learns from.

    Attributes:
        sampling_noise: What one given split gains on average only because these rows are a sample.
    """

    rows: EncodedRows
    sampling_noise: float


class RowScores:
    """A stored table with the codes, `y`, `w`, the sums `f0, f1, ...`, and `held_out`, which is 1 or 0.

    Up to two models are boosted side by side: one on all the rows, and one that is validated. A row is there once for
    each, with the model's number in `model`.

    Attributes:
        n_rows: The number of training rows in the table.
    """

    def __init__(self, folds: Folds, loss: BoostingLoss, max_rows: int, seed: int) -> None:
        """Of a larger table, a sample of about `max_rows` is kept."""
        rows = self._rows = folds.training
        self._engine, self._loss, self._design_effect = rows.engine, loss, folds.design_effect
        self._code_mappers = [_code_mapper(feature, mapper) for feature, mapper in enumerate(rows.mappers)]
        parts = [self._first_scores(rows, 0, max_rows, seed)]
        if folds.held_out:
            parts.append(self._first_scores(folds.held_out, 1, MAX_HELD_OUT_ROWS, seed))
        self._table = self._engine.store(Relation(select("SELECT * FROM :parts AS parts", parts=union_all(parts))))
        self._gradients: Relation | None = None
        count = select("SELECT COUNT(*) FROM :rows WHERE held_out = 0", rows=self._table.table.copy())
        self.n_rows = int(self._engine.fetch(count)[0][0].as_py())

    def _first_scores(self, part: EncodedRows, held_out: int, max_rows: int, seed: int) -> exp.Select:
        """Return the rows with the start of each sum, sampled by their first gradients if there are too many."""
        if has_copies(part, finds_blocks=True):  # A hash would draw all the copies of a row together, or none.
            part = merge_copies(part, weights_are_counts=False, apart=["node"])
        sums = [alias(self._engine.dialect.literal(start), f"f{k}") for k, start in enumerate(self._loss.base.tolist())]
        columns = [*part.value_columns(), alias(sql("node"), "model"), alias(exp.convert(held_out), "held_out"), *sums]
        template, weight = "SELECT :columns, CAST(:w AS DOUBLE) AS w FROM :rows", sql("w" if part.is_weighted else "1")
        query = part.relation.statement(select(template, columns=columns, w=weight, rows=part.relation.table))
        query = select("SELECT * FROM :part AS part", part=query)
        if part.n_rows <= max_rows:
            return query
        sizes = [_gradient_size(*self._loss.residual_and_hessian(output)) for output in range(len(sums))]
        kept, salt = [exp.column(each.alias_or_name) for each in columns], exp.Literal.number(-1 - seed)
        return self._sample(self._loss.with_helpers(query), kept, balanced_chain(exp.Add, sizes), max_rows, [salt])

    def _sample(
        self, rows: exp.Select, columns: Sequence[exp.Expr], size: exp.Expr, n_rows: float, salts: Sequence[exp.Expr]
    ) -> exp.Select:
        """Draw at most about `n_rows`, each with a chance in proportion to `w * size`, and divide `w` by that chance.

        All sums stay unbiased, and the rows that matter most, such as those of a rare class, are all kept. This is
        minimal variance sampling (Ibragimov and Gusev 2019).
        """
        total = self._engine.fetch(select("SELECT SUM(w * :size) FROM :rows AS sized", size=size, rows=rows.copy()))
        factor = self._engine.dialect.literal(_rounded(n_rows / max(total[0][0].as_py() or 0.0, TINY**0.5)))
        return select(
            """SELECT :columns, CASE WHEN chance < 1 THEN w / chance ELSE w END AS w
            FROM (SELECT *, w * :size * :factor AS chance FROM :rows AS sized) AS drawn WHERE :draw < chance * :p""",
            columns=columns,
            size=size,
            factor=factor,
            rows=rows,
            draw=self._engine.row_hash([*self._rows.value_columns(), *salts]),
            p=PRIME,
        )

    def gradients(self, share: float, seed: int) -> Gradients:
        """Return about this share of the training rows, once for each sum, as the objective `Newton` reads them.

        SELECT codes0, residual / hessian AS y, w * hessian AS w, model * 3 + output AS node FROM ...
        """
        engine, n_sums, values = self._engine, len(self._loss.base), self._rows.value_columns()
        residuals, hessians = zip(*map(self._loss.residual_and_hessian, range(n_sums)), strict=True)
        training = select("SELECT * FROM :rows WHERE held_out = 0", rows=self._table.table.copy())
        derivatives = select(
            """SELECT :values, w, :residual AS residual, :hessian AS hessian, CAST(model * :n + k AS INT) AS node
            FROM :rows AS scores CROSS JOIN :outputs AS outputs""",
            values=values,
            residual=_by_number("k", residuals),
            hessian=_by_number("k", hessians),
            n=n_sums,
            rows=self._loss.with_helpers(training),
            outputs=engine.constant_table(pa.table({"k": range(n_sums)})),
        )
        n_rows, passed_on = self.n_rows * n_sums * share, [exp.column("node")]
        if share < 1:
            residual, hessian, node = map(exp.column, ["residual", "hessian", "node"])
            size, salts = _gradient_size(residual, hessian), [node, exp.Literal.number(seed)]
            passed_on.append(exp.column("chance"))
            derivatives = self._sample(derivatives, [*values, residual, hessian, *passed_on], size, n_rows, salts)
        query = select(
            "SELECT :words, residual / (hessian + :least) AS y, w * (hessian + :least) AS w, :others FROM :rows AS d",
            words=values[:-1],
            others=passed_on,
            least=engine.dialect.literal(MIN_HESSIAN),
            rows=derivatives,
        )
        if self._gradients:
            engine.release(self._gradients)
        self._gradients = engine.store(Relation(query))
        rows = replace(self._rows, relation=self._gradients, is_weighted=True, n_rows=max(int(n_rows), 1))
        return Gradients(rows, _sampling_noise(rows) if share < 1 else 0.0)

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

    def held_out_loss(self) -> MeanLoss | None:
        """Return the loss of the held-out rows; None if there are none."""
        query = select(
            """SELECT SUM(w) AS weight, SUM(w * loss) AS total, SUM(w * loss * loss) AS squares
            FROM (SELECT w, :loss AS loss FROM :rows WHERE held_out = 1) AS losses""",
            loss=self._engine.flush_to_zero(self._loss.loss()),
            rows=self._table.table.copy(),
        )
        weight, total, squares = (column[0].as_py() for column in self._engine.fetch(query).columns)
        if not weight:
            return None
        variance = max(squares / weight - (total / weight) ** 2, 0)
        return MeanLoss(total / weight, math.sqrt(self._design_effect * variance / weight))


def _sampling_noise(sample: EncodedRows) -> float:
    """Return the Horvitz-Thompson variance of the sum of the gradients, for each unit of hessian."""
    query = select(
        "SELECT SUM(CASE WHEN chance < 1 THEN (1 - chance) * :g * :g ELSE 0 END) / SUM(w) FROM :rows",
        g=sample.engine.flush_to_zero(sql("w * y")),
        rows=sample.relation.table,
    )
    return _rounded(sample.engine.fetch(query)[0][0].as_py() or 0.0)


def _rounded(total: float) -> float:
    """The last digits of a sum depend on the order of its terms, and must not change the model."""
    return float(f"{total:.3g}")


def _gradient_size(residual: exp.Expr, hessian: exp.Expr) -> exp.Expr:
    """How much a row of unit weight can change a tree. The hessian gives a chance to a row that is fitted well."""
    return sql("ABS(:residual) + :hessian / 2", residual=residual, hessian=hessian)


def _code_mapper(feature: int, mapper: BinMapper) -> BinMapper:
    """Return the mapper of a column `b<feature>` whose values are the feature's codes."""
    is_categorical = mapper.column.role is Role.CATEGORICAL
    column = Column(f"b{feature}", Kind.INTEGER, Role.CATEGORICAL if is_categorical else Role.NUMERIC)
    return BinMapper(mapper.alias, column, pa.array(range(1, mapper.n_bins)), not is_categorical, True)


def _by_number(name: str, values: Sequence[exp.Expr]) -> exp.Expr:
    """Return `CASE name WHEN 0 THEN ... ELSE ... END`, or the only value."""
    whens = [exp.If(this=exp.convert(number), true=value) for number, value in enumerate(values[:-1])]
    return exp.Case(this=exp.column(name), ifs=whens, default=values[-1]) if whens else values[0]
