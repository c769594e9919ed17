"""The public `Ensemble`, and the calls that give one or a `Tree` without fitting: `from_model` and `load`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike

from sqltree.arguments import checked, with_checked_methods
from sqltree.model import saving
from sqltree.model.columns import Classes, Names, Value
from sqltree.model.ensemble import EnsembleModel
from sqltree.predictor import Predictor
from sqltree.tree import Tree
lazy from sqltree.analysis.predict import predict_into
lazy from sqltree.compiler.export import Outputs, to_case, to_sql
lazy from sqltree.importers import import_model
lazy from sqltree.report.ensembles import as_text, title
lazy from sqltree.report.sql_comments import as_comment


@with_checked_methods
@dataclass(frozen=True, repr=False)
class Ensemble(Predictor):
    """Trees whose values are added up: immutable, and tied to no connection. It scores as a `Tree` does."""

    model: EnsembleModel

    @property
    def trees(self) -> list[Tree]:
        """The trees. Those of a boosted model each predict a term of a sum, such as the log odds."""
        return [Tree(tree) for tree in self.model.trees]

    def predict_into(
        self,
        table: str,
        data: object,
        con: object = None,
        *,
        keep: Names = None,
        proba: Classes = False,
        rename: Mapping[str, str] | None = None,
        replace: bool = False,
    ) -> None:
        """As `Tree.predict_into`."""
        predict_into(self.model, table, data, con, Outputs(keep, proba, rename=rename), replace)

    def to_case(self, dialect: str = "duckdb", *, proba: Value | None = None, digits: int | None = None) -> str:
        """As `Tree.to_case`. With many classes it repeats the trees, which `to_sql` does not."""
        return to_case(self.model, dialect, proba, False, digits)

    def to_sql(
        self,
        data: object,
        dialect: str = "duckdb",
        *,
        keep: Names = None,
        proba: Classes = False,
        rename: Mapping[str, str] | None = None,
        digits: int | None = None,
    ) -> str:
        """As `Tree.to_sql`. `digits` rounds the values of the leaves."""
        query = to_sql(self.model, data, dialect, Outputs(keep, proba, rename=rename), digits, {})
        return f"{as_comment(title(self.model))}\n{query}"

    def save(self, path: str | PathLike[str]) -> None:
        """Write the ensemble as JSON, atomically."""
        saving.save(self.model, path)

    def __repr__(self) -> str:
        return as_text(self.model)


@checked
def from_model(model: object, feature_names: Sequence[str] | None = None, *, target: str = "y") -> Ensemble:
    """An ensemble that predicts what a fitted scikit-learn, LightGBM or XGBoost model does, in SQL.

    Args:
        feature_names: The columns that the model's features are. By default its own names, or `x0`, `x1` and so on.
        target: The column that `evaluate` compares the predictions with.
    """
    return Ensemble(import_model(model, feature_names, target))


@checked
def load(path: str | PathLike[str]) -> Tree | Ensemble:
    """The tree or ensemble that `save` wrote. Loading runs no code."""
    model = saving.load(path)
    return Ensemble(model) if isinstance(model, EnsembleModel) else Tree(model)
