"""Feature contributions to each row's prediction, by Saabas's method.

Each step down the tree changes the estimate, and the change is credited to the feature of that split. A fractional row
gets the weighted sum of its leaves' contributions. So the root's estimate plus the contributions is the row's estimate.
"""

from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from sqltree.analysis.predict import decode_predictions
from sqltree.analysis.scoring import add_columns, fetch_scores, open_tree_scoring, to_floats
from sqltree.arrays import Floats
from sqltree.compiler.decision_path import DecisionPath, decode_path
from sqltree.compiler.rules import rule_descriptions
from sqltree.model.columns import Names, listed
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node

MAX_LISTED = 6
"""The `shared` column lists at most this many nodes, and this many branches of each, to stay readable."""


def explain(model: Model, data: object, con: object = None, keep: Names = None) -> pd.DataFrame:
    """Implements `Tree.explain`."""
    kept = listed(keep)
    with open_tree_scoring(model, data, con) as (rows, compiler):
        compiler.set_score_count(2)

        def fetch() -> pa.Table:
            columns = rows.kept_columns(kept)
            columns |= {"y_pred": compiler.encoded_prediction(), "decision_path": compiler.decision_path()}
            return rows.engine.fetch(compiler.select(columns, keeps_order=True))

        table = fetch_scores(compiler, rows, fetch, required=["y_pred", "decision_path"])
        frame = rows.kept_frame(table, kept)

    # Rows with the same path have the same explanation, so it is computed once for each distinct path.
    encoded = table["decision_path"].cast(pa.large_string()).combine_chunks().dictionary_encode()
    path_of_row = encoded.indices.to_numpy()  # (n_rows,) indices into `paths`
    paths = [decode_path(text, model, compiler.tree_index) for text in encoded.dictionary.to_pylist()]

    # The class to explain for each path is the positive one or, if there is none, the predicted one.
    class_indices = np.full(len(paths), model.target.positive or 0)
    if model.target.classes and model.target.positive is None:
        class_indices[path_of_row] = to_floats(table["y_pred"])

    rules = rule_descriptions(model, always_show_missing=True)
    contributions = _contributions(model, paths, class_indices.tolist())
    base = np.array(model.root.estimate)[class_indices]
    added: dict[str, object] = {
        "leaf": np.array([path.leaf.id for path in paths], dtype=int)[path_of_row],
        "path": pd.Index([rules[path.leaf.id] for path in paths]).take(path_of_row),
        "shared": pd.Index([_describe_fractions(path) for path in paths]).take(path_of_row),
        "prediction": decode_predictions(model, table["y_pred"]),
    }
    if model.target.classes:
        added["class"] = pd.Index(model.target.classes).take(class_indices[path_of_row])
        added["probability"] = (base + contributions.sum(axis=1)).clip(0, 1)[path_of_row]
    added["base"] = base[path_of_row]
    for feature, contribution in zip(model.features, contributions.T, strict=True):
        added[f"contribution_{feature}"] = contribution[path_of_row]
    frame = add_columns(frame, added)
    return frame if rows.source.index is None else frame.set_axis(rows.source.index)


def _contributions(model: Model, paths: list[DecisionPath], class_indices: list[int]) -> Floats:
    """The (n_paths, n_features) contributions.

    Args:
        class_indices: For each path, the class whose probability is explained; 0 for regression.
    """
    feature_indices = {name: index for index, name in enumerate(model.features)}

    @lru_cache(maxsize=1)
    def node_contributions(class_index: int) -> dict[Node, Floats]:
        """For each node, the (n_features,) contributions of the splits above it."""
        by_node = {model.root: np.zeros(len(feature_indices))}
        for node in model.nodes:
            for child in node.children:
                change = child.estimate[class_index] - node.estimate[class_index]
                by_node[child] = by_node[node].copy()
                by_node[child][feature_indices[str(node.feature)]] += change
        return by_node

    contributions = np.zeros((len(paths), len(feature_indices)))
    for index in np.argsort(class_indices):  # In order of class, so that the cache needs only one class at a time.
        for leaf, fraction in paths[index].fractions.items():
            contributions[index] += fraction * node_contributions(class_indices[index])[leaf]
    return contributions


def _describe_fractions(path: DecisionPath) -> str:
    """The text of the `shared` column, which is empty unless the row is fractional."""
    parts = [_describe_unmatched(node) for node in path.unmatched_at[:MAX_LISTED]]
    if len(path.unmatched_at) > MAX_LISTED:
        parts.append(f"and at {len(path.unmatched_at) - MAX_LISTED:,} more")
    return "; ".join(parts)


def _describe_unmatched(node: Node) -> str:
    """How a node divides an unmatched row: `age is missing at node 0: 40% to age <= 30, 60% to age > 30`."""
    assert node.split
    if not node.split.groups:
        reason = "missing"
    elif node.split.missing is None:
        reason = "missing or unseen"
    else:
        reason = "unseen"
    branches = [
        f"{share:.0%} to {child.condition}" for child, share in zip(node.children, node.shares, strict=True) if share
    ]
    more = f", and to {len(branches) - MAX_LISTED:,} more" if len(branches) > MAX_LISTED else ""
    return f"{node.feature} is {reason} at node {node.id}: {', '.join(branches[:MAX_LISTED])}{more}"
