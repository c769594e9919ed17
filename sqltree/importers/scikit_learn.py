"""scikit-learn's trees, forests, gradient boosting and histogram gradient boosting."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sqltree.arrays import Floats, share_of
from sqltree.importers.foreign import (
    ForeignModel,
    ForeignSplit,
    ForeignTree,
    in_double_precision,
    refuse,
    require_fitted,
)
from sqltree.model.ensemble import Link

TREES = (DecisionTreeClassifier, DecisionTreeRegressor)
FORESTS = (
    *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
)
BOOSTERS = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
HISTOGRAM_BOOSTERS = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)


def read(model: Any) -> ForeignModel:
    if isinstance(model, Pipeline):
        steps = [type(step).__name__ for _, step in model.steps[:-1] if step not in (None, "passthrough")]
        refuse(model, f"has the transformers {', '.join(steps)}. Apply them in SQL, and import its last step")
    if not isinstance(model, TREES + FORESTS + BOOSTERS + HISTOGRAM_BOOSTERS):
        refuse(model, "is not a decision tree, a forest or gradient boosting")
    require_fitted(model, hasattr(model, "n_features_in_"))
    if getattr(model, "n_outputs_", 1) > 1:
        refuse(model, "has several targets")
    classes = list(model.classes_) if is_classifier(model) else []
    header = f"scikit-learn's {type(model).__name__}", model.n_features_in_, getattr(model, "feature_names_in_", None)

    if isinstance(model, TREES + FORESTS):
        trees = [_tree(each.tree_, None, bool(classes)) for each in getattr(model, "estimators_", [model])]
        return ForeignModel(*header, classes, trees, [0.0] * (len(classes) or 1), scale=1 / len(trees))
    link: Link = "softmax" if len(classes) > 2 else "logistic" if classes else "identity"
    if isinstance(model, BOOSTERS):
        if model.init not in (None, "zero"):
            refuse(model, f"starts from a {type(model.init).__name__}")
        factor = 2 if model.loss == "exponential" else 1  # That loss learns half the log odds.
        base = model._raw_predict_init(_any_row(model))[0] * factor
        trees = [_tree(each.tree_, k, False) for stage in model.estimators_ for k, each in enumerate(stage)]
        return ForeignModel(*header, classes, trees, base, link, model.learning_rate * factor)

    if not isinstance(model.loss, str):
        refuse(model, "has a custom loss")
    order, categories = _histogram_features(model)
    trees = [_histogram_tree(each, k, order) for stage in model._predictors for k, each in enumerate(stage)]
    link = "exp" if model.loss in ("poisson", "gamma") else link
    return ForeignModel(*header, classes, trees, model._baseline_prediction.ravel(), link, categories=categories)


def _any_row(model: Any) -> Floats:
    return np.zeros((1, model.n_features_in_), np.float32)


def _tree(tree: Any, output: int | None, has_classes: bool) -> ForeignTree:
    """These trees round each value to a float32 before they compare it."""
    children, weight = np.column_stack([tree.children_left, tree.children_right]), tree.weighted_n_node_samples
    loss = weight * tree.impurity
    columns = (tree.feature, 1 - tree.missing_go_to_left.astype(int), loss - loss[children].sum(axis=1), tree.threshold)
    splits = [
        ForeignSplit(feature, missing, gain, in_double_precision(threshold)) if feature >= 0 else None
        for feature, missing, gain, threshold in zip(*(column.tolist() for column in columns), strict=True)
    ]
    value = tree.value[:, 0, :]
    value = share_of(value, value.sum(axis=1, keepdims=True)) if has_classes else value
    return ForeignTree(children, splits, weight, value, output)


def _histogram_features(model: Any) -> tuple[list[int], dict[int, Any]]:
    """Return the column of each feature that the trees number, categorical ones first, and the categories."""
    if model.is_categorical_ is None:
        return list(range(model.n_features_in_)), {}
    categorical, others = (
        np.flatnonzero(model.is_categorical_).tolist(),
        np.flatnonzero(~model.is_categorical_).tolist(),
    )
    labels = model._preprocessor.named_transformers_["encoder"].categories_
    return categorical + others, {f: values[~pd.isna(values)] for f, values in zip(categorical, labels, strict=True)}


def _histogram_tree(predictor: Any, output: int, order: list[int]) -> ForeignTree:
    """An unseen category counts as missing."""

    def split_of(node: Any) -> ForeignSplit:
        missing = 1 - int(node["missing_go_to_left"])
        split = ForeignSplit(order[node["feature_idx"]], missing, float(node["gain"]), float(node["num_threshold"]))
        if not node["is_categorical"]:
            return split
        bits = np.unpackbits(
            predictor.raw_left_cat_bitsets[node["bitset_idx"]].astype("<u4").view(np.uint8), bitorder="little"
        )
        return split._replace(left_codes=np.flatnonzero(bits).tolist(), unseen=missing)

    nodes = predictor.nodes
    splits = [None if node["is_leaf"] else split_of(node) for node in nodes]
    children = np.column_stack([nodes["left"], nodes["right"]]).astype(np.int64)
    return ForeignTree(children, splits, nodes["count"].astype(float), nodes["value"][:, None], output)
