"""The tree as DataFrames: its nodes, its columns and their importance."""

import math

import pandas as pd

from sqltree.model.fitted import BaseModel, Model
from sqltree.model.nodes import Node
from sqltree.report import measures


def nodes_frame(model: Model) -> pd.DataFrame:
    """A row for each node, in preorder: its position, its training statistics, and its split or why it has none."""
    rows = [_position_columns(node) | node_statistics(model, node) | _split_columns(node) for node in model.nodes]
    return pd.DataFrame(rows).astype({"parent": "Int64"})


def node_statistics(model: Model, node: Node) -> dict[str, object]:
    """A node's prediction and size, with its rate and lift or, for regression, its mean and standard deviation."""
    common = {"prediction": node.prediction, "n": node.n, "support": measures.support(model, node)}
    if model.predicts_rates:
        rate, overall = measures.mean(model, node), measures.mean(model, model.root)
        rates = {"rate": rate, "lift": rate / (overall or math.nan)}
        return {**common, "events": measures.events(model, node), "exposure": node.n, **rates}
    if not model.target.classes:
        mean, overall = measures.mean(model, node), measures.mean(model, model.root)
        return {**common, "mean": mean, "difference": mean - overall, "sd": measures.deviation(model, node)}
    return {
        **common,
        "rate": measures.rate(model, node),
        "lift": measures.lift(model, node),
        "probability": measures.probability(model, node),
    }


def _position_columns(node: Node) -> dict[str, object]:
    return {"node": node.id, "parent": node.parent, "depth": node.depth, "condition": node.condition}


def _split_columns(node: Node) -> dict[str, object]:
    """The node's class counts and its split. A leaf has NaN for the split's statistics."""
    split = node.split
    log_p = split.log_p if split and split.log_p is not None else math.nan
    return {
        **{f"n_{label}": count for label, count in node.counts.items()},
        "is_leaf": node.is_leaf,
        "stop": node.stop,
        "feature": node.feature,
        "by_hand": bool(split and split.by_hand),
        "gain": split.gain if split else math.nan,
        "statistic": split.statistic if split and split.statistic is not None else math.nan,
        "p_value": math.exp(log_p),
        "log_p": log_p,
        "runners_up": list(node.runners_up),
    }


def importances(model: BaseModel) -> pd.DataFrame:
    """Each feature's share of the total gain, highest first. A split's gain is multiplied by its node's weight.

    The shares add up to 1, unless no split gains anything: then all are 0.
    """
    gains, splits = dict.fromkeys(model.features, 0.0), dict.fromkeys(model.features, 0)
    for node in model.nodes:
        if node.split:
            gains[node.split.feature] += node.n * max(node.split.gain, 0)
            splits[node.split.feature] += 1
    total = sum(gains.values()) or 1
    rows = [(feature, gain / total, splits[feature]) for feature, gain in gains.items()]
    frame = pd.DataFrame(rows, columns=["feature", "importance", "splits"])
    return frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def columns_frame(model: BaseModel) -> pd.DataFrame:
    """Each column of the training data: its kind, its role, its distinct values and its share of NULLs."""
    rows = [(c.name, c.kind.value, c.role.value, c.distinct, c.null_share) for c in model.columns]
    frame = pd.DataFrame(rows, columns=["column", "kind", "role", "distinct", "null_share"])
    return frame.astype({"distinct": "Int64", "null_share": float})
