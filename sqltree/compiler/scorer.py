"""`Scorer`: what the scoring queries ask of a compiler, whether it has one tree or many."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from sqltree.compiler.query import ScoringQuery
from sqltree.dialects import Dialect
from sqltree.model.columns import Value
from sqltree.model.fitted import BaseModel
from sqltree.syntax import alias


@dataclass(frozen=True)
class ExportStyle:
    """What exported SQL has beyond the SQL that sqltree runs itself.

    Attributes:
        digits: The significant digits of the scores; None for all.
        comments: A comment for each node, by id.
    """

    digits: int | None = None
    comments: Mapping[int, str] = field(default_factory=dict)

    def rounded(self, value: float) -> float:
        return float(f"{value:.{self.digits}g}") if self.digits else value


class Scorer(ABC):
    """With a query, the expressions may refer to its helper columns, so they must go into it."""

    def __init__(self, model: BaseModel, dialect: Dialect, query: ScoringQuery | None) -> None:
        self.model = model
        self.dialect = dialect
        self._query = query

    @property
    def query(self) -> ScoringQuery:
        assert self._query
        return self._query

    def select(self, columns: Mapping[str, exp.Expr], keeps_order: bool = False) -> exp.Select:
        """The query of these expressions, each aliased by its key, to be fetched or put after FROM."""
        return self.query.subquery([alias(value, name) for name, value in columns.items()], keeps_order)

    def set_score_count(self, n_scores: int) -> None:  # noqa: B027  A compiler may ignore this.
        """Say how many scores each query will have."""

    def prediction(self) -> exp.Expr:
        """The predicted class or, for regression, the value.

        CASE WHEN "age" <= 30 THEN 'yes' WHEN "calls" > 2 THEN 'yes' ELSE 'no' END
        """
        classes = self.model.target.classes
        return self._label(classes) if classes else self.estimate(0)

    def encoded_prediction(self) -> exp.Expr:
        """`prediction` with class indices in place of the labels, since every driver fetches integers unchanged."""
        classes = self.model.target.classes
        return self._label(range(len(classes))) if classes else self.estimate(0)

    @abstractmethod
    def estimate(self, class_index: int) -> exp.Expr:
        """The probability of one class or, for regression with index 0, the value."""

    @abstractmethod
    def _label(self, labels: Sequence[Value]) -> exp.Expr:
        """The predicted class, written as its entry in `labels`."""
