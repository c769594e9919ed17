"""XGBoost's boosters and estimators, read from their JSON. Only an estimator stops at the best iteration."""

import json
from itertools import pairwise
from typing import Any

import numpy as np

from sqltree.importers.foreign import (
    ForeignModel,
    ForeignSplit,
    ForeignTree,
    in_double_precision,
    refuse,
    require_fitted,
)
from sqltree.model.ensemble import Link

LINKS: dict[str, Link] = {
    **dict.fromkeys(["reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror"], "identity"),
    **dict.fromkeys(["reg:absoluteerror", "reg:quantileerror", "rank:ndcg", "rank:pairwise", "rank:map"], "identity"),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], "exp"),
    **dict.fromkeys(["multi:softprob", "multi:softmax"], "softmax"),
    "binary:logistic": "logistic",
}


def read(model: Any) -> ForeignModel:
    is_estimator = hasattr(model, "get_booster")
    require_fitted(model, model.__sklearn_is_fitted__() if is_estimator else hasattr(model, "save_raw"))
    learner = json.loads((model.get_booster() if is_estimator else model).save_raw("json"))["learner"]
    objective, settings, booster = (
        learner["objective"]["name"],
        learner["learner_model_param"],
        learner["gradient_booster"],
    )
    if is_estimator and callable(model.objective):
        refuse(model, "has a custom objective")
    if objective not in LINKS:
        refuse(model, f"has the objective {objective}")
    if booster["name"] == "gblinear":
        refuse(model, "is a linear model")
    if int(settings.get("num_target", 1)) > 1:
        refuse(model, "has several targets")
    if is_estimator and model.missing is not None and not np.isnan(model.missing):
        refuse(model, f"takes {model.missing} for a missing value")

    forest, link = booster.get("gbtree", booster)["model"], LINKS[objective]
    n_outputs, n_trees = max(int(settings["num_class"]), 1), len(forest["trees"])
    if is_estimator and "best_iteration" in learner["attributes"]:
        n_trees = forest["iteration_indptr"][int(learner["attributes"]["best_iteration"]) + 1]
    # After training with dropout, each tree has a factor. XGBoost 3.4 keeps them beside the trees, older ones above.
    factors = (booster | forest).get("weight_drop", [1.0] * n_trees)
    trees = [_tree(model, forest["trees"][i], forest["tree_info"][i], factors[i]) for i in range(n_trees)]

    base = np.broadcast_to(np.array(json.loads(settings["base_score"]), np.float32).astype(float), n_outputs)
    base = np.log(base / (1 - base)) if link == "logistic" else np.log(base) if link == "exp" else base
    classes = list(range(max(n_outputs, 2))) if link in ("logistic", "softmax") else []
    names, categories = learner["feature_names"] or None, _categories(model, learner, forest)
    return ForeignModel(
        "XGBoost", int(settings["num_feature"]), names, classes, trees, list(base), link, 1.0, categories
    )


def _categories(model: Any, learner: dict[str, Any], forest: dict[str, Any]) -> dict[int, Any]:
    categories = {}
    encodings = forest.get("cats", {}).get("enc", [])
    for feature in (index for index, type in enumerate(learner["feature_types"]) if type == "c"):
        if not encodings:
            refuse(model, "does not hold the labels of its categories. Fit it on a frame, with XGBoost 3.1 or later")
        values, offsets = encodings[feature]["values"], encodings[feature].get("offsets")
        if offsets and not all(0 <= byte < 128 for byte in values):
            refuse(model, "has categories that are not ASCII, whose labels XGBoost does not store whole")
        categories[feature] = (
            [bytes(values[start:end]).decode() for start, end in pairwise(offsets)] if offsets else values
        )
    return categories


def _tree(model: Any, tree: dict[str, Any], output: int, factor: float) -> ForeignTree:
    """A value goes left if its float32 is below the threshold. The listed categories go right."""
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        refuse(model, "has trees with several values in a leaf")
    children = np.column_stack([tree["left_children"], tree["right_children"]])
    numbers = np.array(tree["split_conditions"], np.float32).astype(float)
    lists = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    listed = {node: tree["categories"][start : start + size] for node, start, size in lists}

    splits: list[ForeignSplit | None] = []
    for node, goes_left in enumerate(tree["default_left"]):
        split = ForeignSplit(tree["split_indices"][node], int(not goes_left), tree["loss_changes"][node])
        if children[node, 0] < 0:
            splits.append(None)
        elif node in listed:  # The branches change places, so that the listed categories go left.
            children[node] = children[node, ::-1].copy()
            splits.append(split._replace(missing=int(goes_left), left_codes=listed[node]))
        else:
            splits.append(split._replace(threshold=in_double_precision(numbers[node], is_strict=True)))
    return ForeignTree(children, splits, np.array(tree["sum_hessian"], float), factor * numbers[:, None], output)
