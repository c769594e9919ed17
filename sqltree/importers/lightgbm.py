"""LightGBM's boosters and estimators, read from `dump_model`, which stops at the best iteration as `predict` does."""

import math
from typing import Any

import numpy as np

from sqltree.importers.foreign import ForeignModel, ForeignSplit, ForeignTree, refuse, require_fitted
from sqltree.model.ensemble import Link

LINKS: dict[str, Link] = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"], "identity"),
    **dict.fromkeys(["lambdarank", "rank_xendcg"], "identity"),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "exp"),
    **dict.fromkeys(["binary", "cross_entropy"], "logistic"),
    "multiclass": "softmax",
}
ZERO = float(np.float32(1e-35))
"""LightGBM takes any number up to this size for 0."""


def read(model: Any) -> ForeignModel:
    require_fitted(model, hasattr(model, "dump_model") or hasattr(model, "booster_"))
    booster = getattr(model, "booster_", model)
    dump = booster.dump_model()
    objective, *settings = dump.get("objective", "custom").split()
    if objective not in LINKS or "sqrt" in settings:
        refuse(model, "has a custom objective" if objective == "custom" else f"has the objective {dump['objective']}")
    link, n_outputs = LINKS[objective], dump["num_tree_per_iteration"]
    classes = list(getattr(model, "classes_", range(max(n_outputs, 2)) if link in ("logistic", "softmax") else []))
    if classes and link not in ("logistic", "softmax"):
        refuse(model, f"is a classifier with the objective {objective}")

    trees = [_tree(model, each["tree_structure"], i % n_outputs) for i, each in enumerate(dump["tree_info"])]
    scale = next((float(text.partition(":")[2]) for text in settings if text.startswith("sigmoid:")), 1.0)
    scale /= len(trees) / n_outputs if dump["average_output"] else 1
    names = dump["feature_names"]
    has_names = names != [f"Column_{index}" for index in range(len(names))]
    categories = _categories(model, booster.params, dump, trees)
    return ForeignModel(
        "LightGBM", len(names), names if has_names else None, classes, trees, [0.0] * n_outputs, link, scale, categories
    )


def _categories(model: Any, params: dict[str, Any], dump: dict[str, Any], trees: list[ForeignTree]) -> dict[int, Any]:
    """A pandas Categorical is split by its codes. The values of any other categorical column are their own codes."""
    labels = dump["pandas_categorical"]
    if labels:
        features = sorted(params.get("categorical_column") or params.get("categorical_feature") or [])
        if len(features) != len(labels):
            refuse(model, "has ordered Categoricals, or categorical features that are not pandas Categoricals too")
        return dict(zip(features, labels, strict=True))
    used = {split.feature for tree in trees for split in tree.splits if split and split.left_codes}
    return {
        feature: range(max(dump["feature_infos"][dump["feature_names"][feature]]["values"]) + 1) for feature in used
    }


def _tree(model: Any, root: dict[str, Any], output: int) -> ForeignTree:
    nodes, children = [root], []
    for node in nodes:
        children.append([len(nodes), len(nodes) + 1])
        nodes += [node[side] for side in ("left_child", "right_child") if side in node]
    if any("leaf_coeff" in node for node in nodes):
        refuse(model, "has linear trees")
    splits = [_split(model, node) if "left_child" in node else None for node in nodes]
    weight, value = (np.array([node.get(key, 0) for node in nodes], float) for key in ("leaf_count", "leaf_value"))
    return ForeignTree(np.array(children), splits, weight, value[:, None], output)


def _split(model: Any, node: dict[str, Any]) -> ForeignSplit:
    feature, gain, threshold = node["split_feature"], node["split_gain"], node["threshold"]
    if node["decision_type"] == "==":
        return ForeignSplit(feature, 1, gain, left_codes=[*map(int, str(threshold).split("||"))])
    if node["missing_type"] == "Zero":
        refuse(model, "was trained with zero_as_missing")
    if abs(threshold) <= ZERO:
        threshold = ZERO if threshold >= 0 else math.nextafter(-ZERO, -1)
    goes_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0  # Otherwise NaN counts as 0.
    return ForeignSplit(feature, int(not goes_left), gain, math.inf if threshold >= 1e300 else float(threshold))
