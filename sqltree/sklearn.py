"""sqltree as scikit-learn estimators, for pipelines, grid searches and cross-validation."""

import inspect
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from sqltree import fitting
from sqltree.arrays import Floats
from sqltree.errors import SQLTreeError
from sqltree.option_fields import describe_options
from sqltree.options import (
    BoostedRateOptions,
    BoostingOptions,
    ClassOptions,
    ForestOptions,
    PositiveOption,
    RateOptions,
    Task,
    TreeOptions,
)
from sqltree.predictor import Predictor
from sqltree.sources import frames

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_array, check_consistent_length, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("sqltree.sklearn needs scikit-learn. Install sqltree with its [sklearn] extra.") from error

__all__ = [
    "SQLBoostedClassifier",
    "SQLBoostedRegressor",
    "SQLForestClassifier",
    "SQLForestRegressor",
    "SQLTreeClassifier",
    "SQLTreeRegressor",
]


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """What all the estimators share. The parameters are the options of the function that `_learn` names."""

    _learn: ClassVar[str] = "fit"
    _attribute: ClassVar[str] = "tree_"
    weight: str | None

    @property
    def _fitted(self) -> Predictor:
        predictor: Predictor = getattr(self, self._attribute)
        return predictor

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    @property
    def feature_importances_(self) -> Floats:
        """Each input column's share of the tree's gain."""
        check_is_fitted(self)
        importances = self._fitted.importances().set_index("feature")["importance"]
        return np.asarray(importances.reindex(self._names, fill_value=0.0), dtype=float)

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None, task: Task) -> Self:
        rows = self._rows(X, reset=True)
        check_consistent_length(rows, y, sample_weight)
        options = self.get_params(deep=False)
        target = _unused_name(y.name, rows)
        rows[target] = y.to_numpy()
        if sample_weight is not None:
            if self.weight is not None:
                raise SQLTreeError("Give either sample_weight or weight, not both.")
            options["weight"] = _unused_name("sample_weight", rows)
            rows[options["weight"]] = column_or_1d(sample_weight, dtype=float)
        setattr(self, self._attribute, getattr(fitting, self._learn)(rows, target, task=task, **options))
        return self

    def _rows(self, X: Any, reset: bool = False) -> pd.DataFrame:
        """Copy X to a frame in which each column keeps its type. An array's columns are named x0, x1 and so on."""
        if not reset:
            check_is_fitted(self)
        if isinstance(X, pd.DataFrame):
            rows = X.reset_index(drop=True)
        elif frames.is_frame(X):
            X = rows = frames.to_arrow(X, {}).to_pandas(types_mapper=pd.ArrowDtype)
        else:
            # NumPy would make text of the numbers in a list that also holds text.
            dtype = object if _is_list_with_text(X) else None
            X = check_array(X, accept_sparse="csr", dtype=dtype, ensure_all_finite=False, estimator=self)
            rows = pd.DataFrame(X.toarray() if issparse(X) else X).infer_objects()
        validate_data(self, X, reset=reset, skip_check_array=True)
        if reset:  # SHAP hides `feature_names_in_` while it predicts, so the names are kept apart from it.
            self._names = list(getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)]))
        return rows.set_axis(self._names, axis="columns")


class _Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the model. `sample_weight` is read as the option `weight_type` says."""
        labels = _target(self, y, dtype=None)
        check_classification_targets(labels.to_numpy())
        self._fit(X, labels, sample_weight, "classification")
        self.classes_ = np.unique(labels.to_numpy())
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        rows = self._rows(X)
        return np.asarray(self._fitted.predict(rows), dtype=self.classes_.dtype)

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`. A class whose rows all had no weight has probability 0."""
        rows = self._rows(X)
        shares = np.zeros((len(rows), len(self.classes_)))
        learned = np.searchsorted(self.classes_, np.array(self._fitted.classes, dtype=self.classes_.dtype))
        shares[:, learned] = self._fitted.predict_proba(rows)
        return shares


class _Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the model. `sample_weight` is read as the option `weight_type` says."""
        return self._fit(X, _target(self, y, dtype=float), sample_weight, "regression")

    def predict(self, X: Any) -> Floats:
        rows = self._rows(X)
        return np.asarray(self._fitted.predict(rows), dtype=float)


@dataclass(eq=False, repr=False, kw_only=True)
class SQLTreeClassifier(ClassOptions, TreeOptions, _Classifier):
    """A classification tree that takes text columns and missing values as they are.

    Attributes:
        tree_: The fitted `sqltree.Tree`, to print, draw or export as SQL.
        classes_: The classes, sorted.
    """


@dataclass(eq=False, repr=False, kw_only=True)
class SQLTreeRegressor(RateOptions, TreeOptions, _Regressor):
    """A regression tree that takes text columns and missing values as they are.

    Attributes:
        tree_: The fitted `sqltree.Tree`, to print, draw or export as SQL.
    """


@dataclass(eq=False, repr=False, kw_only=True)
class SQLForestClassifier(PositiveOption, ForestOptions, _Classifier):
    """A random forest for classification.

    Attributes:
        ensemble_: The fitted `sqltree.Ensemble`, to print or export as SQL.
        classes_: The classes, sorted.
    """

    _learn, _attribute = "fit_forest", "ensemble_"


@dataclass(eq=False, repr=False, kw_only=True)
class SQLForestRegressor(ForestOptions, _Regressor):
    """A random forest for regression.

    Attributes:
        ensemble_: The fitted `sqltree.Ensemble`, to print or export as SQL.
    """

    _learn, _attribute = "fit_forest", "ensemble_"


@dataclass(eq=False, repr=False, kw_only=True)
class SQLBoostedClassifier(PositiveOption, BoostingOptions, _Classifier):
    """Gradient-boosted trees for classification.

    Attributes:
        ensemble_: The fitted `sqltree.Ensemble`, to print or export as SQL.
        classes_: The classes, sorted.
    """

    _learn, _attribute = "fit_boosted", "ensemble_"


@dataclass(eq=False, repr=False, kw_only=True)
class SQLBoostedRegressor(BoostedRateOptions, BoostingOptions, _Regressor):
    """Gradient-boosted trees for regression.

    Attributes:
        ensemble_: The fitted `sqltree.Ensemble`, to print or export as SQL.
    """

    _learn, _attribute = "fit_boosted", "ensemble_"


for _estimator in (*_Classifier.__subclasses__(), *_Regressor.__subclasses__()):
    _estimator.__doc__ = f"{inspect.getdoc(_estimator)}\n\n{describe_options(_estimator, 'Parameters')}"


def _target(estimator: _Estimator, y: ArrayLike | None, dtype: type | None) -> pd.Series[Any]:
    if y is None:
        raise SQLTreeError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    name = str(getattr(y, "name", None) or "y")
    if isinstance(y, pd.Series) and not isinstance(y.dtype, np.dtype) and not y.hasnans:
        y = y.astype(object).infer_objects()  # scikit-learn would make floats of nullable integers and booleans.
    values = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=dtype, input_name="y")
    return pd.Series(values, name=name)


def _is_list_with_text(X: Any) -> bool:
    return isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U"


def _unused_name(name: str, rows: pd.DataFrame) -> str:
    while name.lower() in rows.columns.str.lower():
        name += "_"
    return name
