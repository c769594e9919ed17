"""The losses that boosting minimizes. Each gives SQL over a row's target `y` and its sums `f0`, `f1` and so on."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from sqlglot import exp

from sqltree.arrays import TINY, Floats
from sqltree.binning.description import DataDescription
from sqltree.model.ensemble import Link
from sqltree.syntax import balanced_chain, select, sql


class BoostingLoss(ABC):
    """`offset + unit * f` is a sum in the ensemble's units. Each loss picks them so that noise has a variance near 1.

    Attributes:
        base: (n_sums,) the start of each sum.
    """

    link: ClassVar[Link]
    name: ClassVar[str]
    min_leaf: ClassVar[float] = 1.0
    """The least hessian of a leaf, by default."""
    max_step: ClassVar[float] = 5.0
    """Where the hessian is small, a full Newton step overshoots."""
    base: Floats
    offset, unit = 0.0, 1.0

    @abstractmethod
    def residual_and_hessian(self, output: int) -> tuple[exp.Expr, exp.Expr]:
        """Return minus the gradient, and the hessian, for one sum."""

    @abstractmethod
    def loss(self) -> exp.Expr: ...

    def with_helpers(self, rows: exp.Select) -> exp.Select:
        """Add any further columns that `residual_and_hessian` reads."""
        return rows

    def noise_gain(self, mean_loss: float) -> float:
        """Return what one given split of noise gains."""
        return 1.0

    def reported(self, mean_loss: float) -> float:
        return mean_loss


class Logistic(BoostingLoss):
    link, name = "logistic", "log loss"

    def __init__(self, class_weights: Floats) -> None:
        self.base = np.log(class_weights[1:] / class_weights[0])

    def residual_and_hessian(self, output: int) -> tuple[exp.Expr, exp.Expr]:
        p = sql("1 / (1 + EXP(-f0))")
        return sql("y - :p", p=p), sql(":p * (1 - :p)", p=p)

    def loss(self) -> exp.Expr:
        return sql("LN(1 + EXP((1 - 2 * y) * f0))")


class Softmax(BoostingLoss):
    link, name = "softmax", "log loss"
    min_leaf = 0.25

    def __init__(self, class_weights: Floats) -> None:
        self.base = np.log(class_weights / class_weights.sum())

    def residual_and_hessian(self, output: int) -> tuple[exp.Expr, exp.Expr]:
        p = sql(f"EXP(f{output}) / normalizer")
        return sql("CASE WHEN y = :k THEN 1 ELSE 0 END - :p", k=output, p=p), sql(":p * (1 - :p)", p=p)

    def with_helpers(self, rows: exp.Select) -> exp.Select:
        return select("SELECT *, :total AS normalizer FROM :rows AS sums", total=self._normalizer(), rows=rows)

    def _normalizer(self) -> exp.Expr:
        return balanced_chain(exp.Add, [sql(f"EXP(f{output})") for output in range(len(self.base))])

    def loss(self) -> exp.Expr:
        whens = [exp.If(this=exp.convert(output), true=exp.column(f"f{output}")) for output in range(len(self.base))]
        return sql("LN(:total) - :own", total=self._normalizer(), own=exp.Case(this=exp.column("y"), ifs=whens))


class LeastSquares(BoostingLoss):
    link, name = "identity", "RMSE"
    min_leaf, max_step = 5.0, math.inf

    def __init__(self, description: DataDescription) -> None:
        self.offset, deviation = description.rows.mean_and_deviation()
        self.base, self.unit = np.zeros(1), deviation or 1.0
        literal = description.rows.engine.dialect.literal
        self._residual = sql("(y - :offset) / :unit - f0", offset=literal(self.offset), unit=literal(self.unit))

    def residual_and_hessian(self, output: int) -> tuple[exp.Expr, exp.Expr]:
        return self._residual.copy(), sql("CAST(1 AS DOUBLE)")

    def loss(self) -> exp.Expr:
        return sql(":r * :r", r=self._residual.copy())

    def noise_gain(self, mean_loss: float) -> float:
        return mean_loss

    def reported(self, mean_loss: float) -> float:
        return math.sqrt(mean_loss) * self.unit


class PoissonDeviance(BoostingLoss):
    """The rate is in units of its dispersion, as in the objective `Poisson`."""

    link, name = "exp", "Poisson deviance"
    min_leaf, max_step = 5.0, 1.0

    def __init__(self, description: DataDescription) -> None:
        rows = description.rows
        self._dispersion = rows.dispersion() or 1.0
        self.offset = math.log(self._dispersion)
        self.base = np.log([max(rows.mean_and_deviation()[0] / self._dispersion, TINY**0.25)])
        self._y = sql("y / :unit", unit=rows.engine.dialect.literal(self._dispersion))

    def residual_and_hessian(self, output: int) -> tuple[exp.Expr, exp.Expr]:
        return sql(":y - EXP(f0)", y=self._y.copy()), sql("EXP(f0)")

    def loss(self) -> exp.Expr:
        return sql("2 * (CASE WHEN y > 0 THEN :y * (LN(:y) - f0) ELSE 0 END - :y + EXP(f0))", y=self._y.copy())

    def reported(self, mean_loss: float) -> float:
        return mean_loss * self._dispersion


def loss_for(description: DataDescription, criterion: str | None) -> BoostingLoss:
    if description.classes is None:
        return PoissonDeviance(description) if criterion == "poisson" else LeastSquares(description)
    weights = description.classes.weights
    return Logistic(weights) if len(weights) == 2 else Softmax(weights)
