"""Building a `Model` by hand, from a list of nodes."""

from dataclasses import dataclass

import numpy as np

from sqltree.model.fitted import Model
from sqltree.model.splits import Split
from sqltree.model.tree_arrays import TreeArrays


@dataclass(frozen=True)
class NodeSpec:
    """`values` holds the weight of each class or, for regression, the mean alone."""

    n: float
    values: tuple
    sse: float = 0.0
    split: Split | None = None
    children: tuple = ()
    stop: str | None = None
    runners_up: tuple = ()


def model_of(target, columns, nodes, **fields):
    """Build a model from its nodes in preorder. Nothing is smoothed, and an empty node predicts as its parent does."""
    parent = np.full(len(nodes), -1)
    value = np.array([node.values for node in nodes], dtype=float)
    for id, node in enumerate(nodes):
        parent[list(node.children)] = id
        if not node.n:
            value[id] = value[parent[id]]
        elif target.classes:
            value[id] /= value[id].sum()
    is_split = np.array([node.split is not None for node in nodes])
    tree = TreeArrays(
        parent=parent,
        split=np.where(is_split, is_split.cumsum() - 1, -1),
        stop_reason=np.array([node.stop or "" for node in nodes], dtype=object),
        weight=np.array([node.n for node in nodes], dtype=float),
        statistics=np.array([node.values if target.classes else (*node.values, node.sse) for node in nodes], float),
        value=value,
    )
    fields.setdefault("mix", fields.get("missing") != "branch")
    inner = [node for node in nodes if node.split]
    return Model(target, columns, tree, tuple(n.split for n in inner), tuple(n.runners_up for n in inner), **fields)


def with_nodes(model, nodes):
    """Return a model with the same target and columns, and other nodes."""
    return model_of(model.target, model.columns, nodes, notes=model.notes)
