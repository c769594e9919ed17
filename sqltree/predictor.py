"""What the public `Tree` and `Ensemble` share. Each method delegates to a lower-level package."""

from dataclasses import dataclass
from typing import Self

lazy import pandas as pd

from sqltree.arguments import with_checked_methods
from sqltree.model import saving
from sqltree.model.columns import Names, Value
from sqltree.model.ensemble import AnyModel
lazy from sqltree.analysis.evaluate import evaluate
lazy from sqltree.analysis.predict import predict, predict_proba
lazy from sqltree.analysis.top import top
lazy from sqltree.report.evaluation import Evaluation
lazy from sqltree.report.frames import columns_frame, importances


@with_checked_methods
@dataclass(frozen=True, repr=False)
class Predictor:
    model: AnyModel

    @property
    def classes(self) -> list[Value]:
        """The classes, sorted and of the target's own type; empty for regression."""
        return list(self.model.target.classes)

    @property
    def features(self) -> list[str]:
        """The columns that the tree could split on, in the order of the table."""
        return list(self.model.features)

    @property
    def notes(self) -> list[str]:
        """The fit's warnings: what it left out or found suspicious."""
        return list(self.model.notes)

    @property
    def columns(self) -> pd.DataFrame:
        """Each column of the training data, with its role, its number of distinct values and its share of NULLs."""
        return columns_frame(self.model)

    def predict(self, data: object, con: object = None) -> pd.Series:
        """The label or value of each row. A frame's order and index are kept."""
        return predict(self.model, data, con)

    def predict_proba(self, data: object, con: object = None) -> pd.DataFrame:
        """The probabilities of each row, with a column for each class. A frame's order and index are kept."""
        return predict_proba(self.model, data, con)

    def evaluate(self, data: object, con: object = None, *, weight: str | None = None) -> Evaluation:
        """Metrics on labelled rows, computed in the database. `weight` is a column or SQL expression of counts."""
        return Evaluation(**vars(evaluate(self.model, data, con, weight)))

    def top(
        self,
        data: object,
        k: int,
        con: object = None,
        *,
        value: str | None = None,
        per: Names = None,
        tie_break: Names = None,
        keep: Names = None,
        positive: Value | None = None,
    ) -> pd.DataFrame:
        """The k rows of highest probability or predicted value. `tied` counts the rows with the same score.

        Args:
            value: A column to multiply by, so as to rank by expected value.
            per: Columns to group by. Each group gives k rows.
            tie_break: Columns that order rows of equal score: ascending, or descending as in `"spend DESC"`. The
                `keep` columns, by default all, break any remaining ties.
            positive: The class to rank by; by default the fit's positive class.
        """
        return top(self.model, data, k, con, value, per, tie_break, keep, positive)

    def importances(self) -> pd.DataFrame:
        """Each feature's share of the total gain, with each split weighted by its training rows."""
        return importances(self.model)

    def __reduce__(self) -> tuple[object, tuple[type[Self], str]]:
        """Pickle the saved JSON, which is flat, since pickling linked nodes would hit the recursion limit."""
        return _from_json, (type(self), saving.dumps(self.model))

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _from_json(handle: type[Predictor], text: str) -> Predictor:
    """A pickle can run any code, so its SQL needs no check."""
    return handle(saving.parse(text))
