"""Reading the fitted models of scikit-learn, LightGBM and XGBoost. None of those libraries is imported before use."""

from collections.abc import Sequence
from importlib import import_module

from sqltree.engines.addresses import is_from_package
from sqltree.errors import SQLTreeError
from sqltree.importers.foreign import ForeignModel, as_ensemble
from sqltree.model.ensemble import EnsembleModel

PACKAGES = {"lightgbm": "lightgbm", "xgboost": "xgboost", "sklearn": "scikit_learn"}
"""Each library's importer. scikit-learn comes last, since the others' estimators derive from its classes."""


def import_model(model: object, feature_names: Sequence[str] | None, target: str) -> EnsembleModel:
    for package, module in PACKAGES.items():
        if is_from_package(model, package):
            foreign: ForeignModel = import_module(f"sqltree.importers.{module}").read(model)
            return as_ensemble(foreign, feature_names, target)
    raise SQLTreeError(f"model must be a fitted scikit-learn, LightGBM or XGBoost model, not {type(model).__name__}.")
