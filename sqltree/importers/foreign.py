"""The form that each importer gives another library's model, and its conversion to an `EnsembleModel`."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from sqltree.arrays import TINY, Floats, Ints, share_of
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Column, Kind, Role, Value
from sqltree.model.ensemble import EnsembleModel, Link, member_target, statistics_of_values
from sqltree.model.fitted import Model
from sqltree.model.splits import Split
from sqltree.model.target import Target
from sqltree.model.tree_arrays import TreeArrays

KINDS = {bool: Kind.BOOLEAN, int: Kind.INTEGER, float: Kind.FLOAT, str: Kind.TEXT}


class ForeignSplit(NamedTuple):
    """A two-way split. A number goes left if it is at most `threshold`, and a category if its code is in `left_codes`.

    Attributes:
        missing: The branch of NULL.
        unseen: The branch of a category that the model does not know.
        gain: The total gain.
    """

    feature: int
    missing: int
    gain: float
    threshold: float = math.nan
    left_codes: Collection[int] = ()
    unseen: int = 1


class ForeignTree(NamedTuple):
    """Arrays with an entry for each node, of which 0 is the root. Only the leaves' weights and values are read.

    Attributes:
        children: (n_nodes, 2); not read for a leaf.
        splits: None for a leaf.
        value: (n_nodes, n_outputs)
        output: As in `EnsembleModel.outputs`.
    """

    children: Ints
    splits: Sequence[ForeignSplit | None]
    weight: Floats
    value: Floats
    output: int | None


@dataclass(frozen=True)
class ForeignModel:
    """The fields are as in `EnsembleModel`.

    Attributes:
        names: The features' names, or None if the model has none.
        categories: The label of each code, for each categorical feature.
    """

    method: str
    n_features: int
    names: Sequence[str] | None
    classes: Sequence[Any]
    trees: Sequence[ForeignTree]
    base: Sequence[float]
    link: Link = "identity"
    scale: float = 1.0
    categories: dict[int, Sequence[Any]] = field(default_factory=dict)


def refuse(model: object, what: str) -> NoReturn:
    raise SQLTreeError(f"This {type(model).__name__} cannot be reproduced in SQL: it {what}.")


def require_fitted(model: object, is_fitted: bool) -> None:
    if not is_fitted:
        raise SQLTreeError(f"This {type(model).__name__} has not been fitted.")


def in_double_precision(threshold: float, is_strict: bool = False) -> float:
    """Return the greatest double whose float32 is at most the threshold or, `is_strict`, below it."""
    with np.errstate(over="ignore"):
        below = np.float32(threshold)
        if float(below) > threshold or (is_strict and float(below) == threshold):
            below = np.nextafter(below, np.float32(-np.inf))
        middle = float(below) / 2 + float(np.nextafter(below, np.float32(np.inf))) / 2
        return middle if np.float32(middle) == below else math.nextafter(middle, -math.inf)


def as_ensemble(foreign: ForeignModel, feature_names: Sequence[str] | None, target_name: str) -> EnsembleModel:
    given = foreign.names if feature_names is None else feature_names
    names = [f"x{index}" for index in range(foreign.n_features)] if given is None else [*map(str, given)]
    if len({name.lower() for name in names}) != foreign.n_features or len(names) != foreign.n_features:
        raise SQLTreeError(f"feature_names must give the model's {foreign.n_features} features different names.")
    if target_name.lower() in map(str.lower, names):
        raise SQLTreeError(f'A feature is named "{target_name}". Give the target\'s own name as target.')

    labels = {feature: _plain_values(values, names[feature]) for feature, values in foreign.categories.items()}
    columns = [Column(name, Kind.FLOAT, Role.NUMERIC) for name in names]
    for feature, values in labels.items():
        columns[feature] = Column(names[feature], _kind_of(values), Role.CATEGORICAL)
    classes = _plain_values(foreign.classes, target_name)
    target = Target(target_name, _kind_of(classes), classes=classes, positive=1 if len(classes) == 2 else None)
    columns.append(Column(target_name, target.kind, Role.TARGET))

    n_categories = {feature: len(values) for feature, values in labels.items()}

    def member(tree: ForeignTree) -> Model:
        own_target = member_target(target, tree.output, foreign.link)
        arrays, foreign_splits = _as_arrays(tree, bool(own_target.classes), n_categories)
        weights = arrays.weight[~arrays.is_leaf].tolist()
        splits = tuple(
            replace(_as_split(split, names[split.feature], labels.get(split.feature)), gain=split.gain / weight)
            for split, weight in zip(foreign_splits, weights, strict=True)
        )
        return Model(
            target=own_target,
            columns=tuple(columns),
            tree=arrays,
            splits=splits,
            runners_up=((),) * len(splits),
            algorithm="imported",
            criterion="unknown",
            missing="branch",
        )

    return EnsembleModel(
        target=target,
        columns=tuple(columns),
        criterion="unknown",
        trees=tuple(map(member, foreign.trees)),
        outputs=tuple(tree.output for tree in foreign.trees),
        base=tuple(map(float, foreign.base)),
        scale=foreign.scale,
        link=foreign.link,
        method=foreign.method,
    )


def _as_arrays(
    tree: ForeignTree, has_classes: bool, n_categories: dict[int, int]
) -> tuple[TreeArrays, list[ForeignSplit]]:
    """Put the nodes in preorder, and give each inner node the weighted mean of its leaves."""
    order: list[int] = []
    parents, splits, stack = [], [], [(0, -1)]
    while stack:
        node, parent = stack.pop()
        if split := tree.splits[node]:
            children, codes = tree.children[node].tolist(), range(n_categories.get(split.feature, 0))
            if codes and not any(code in codes for code in split.left_codes):  # A branch for NULL alone must be last.
                children, split = (
                    children[::-1],
                    split._replace(left_codes=codes, missing=1 - split.missing, unseen=1 - split.unseen),
                )
            splits.append(split)
            stack += [(child, len(order)) for child in reversed(children)]
        order.append(node)
        parents.append(parent)
    is_leaf = np.array([tree.splits[node] is None for node in order])
    arrays = TreeArrays.leaves(np.array(parents), np.maximum(tree.weight[order], TINY**0.25) * is_leaf, np.empty(0))
    weight, leaf_values = arrays.over_subtree(np.add, arrays.weight), tree.value[order].astype(float)
    totals = arrays.over_subtree(np.add, np.where(is_leaf[:, None], leaf_values * arrays.weight[:, None], 0))
    value = np.where(is_leaf[:, None], leaf_values, share_of(totals, weight[:, None]))
    statistics = totals if has_classes else statistics_of_values(replace(arrays, weight=weight, value=value))
    split_rows, stop_reason = np.where(is_leaf, -1, np.cumsum(~is_leaf) - 1), np.where(is_leaf, "imported", "")
    return TreeArrays(arrays.parent, split_rows, stop_reason.astype(object), weight, statistics, value), splits


def _as_split(split: ForeignSplit, name: str, labels: tuple[Value, ...] | None) -> Split:
    if labels is None:
        is_on_null = split.threshold == math.inf and split.missing == 1
        return Split(name, () if is_on_null else (split.threshold,), missing=split.missing, default=split.missing)
    left_codes = set(split.left_codes)
    left, right = (tuple(v for code, v in enumerate(labels) if (code in left_codes) == side) for side in (True, False))
    if not right and split.missing != 1:
        raise SQLTreeError(
            f'A split on "{name}" has a branch that no known category takes, which cannot be reproduced.'
        )
    return Split(name, groups=(left, right) if right else (left,), missing=split.missing, default=split.unseen)


def _plain_values(values: Sequence[Any], name: str) -> tuple[Value, ...]:
    plain = tuple(value.item() if isinstance(value, np.generic) else value for value in values)
    if len(types := set(map(type, plain))) > 1 or not types <= KINDS.keys():
        raise SQLTreeError(f'The labels of "{name}" must be all text, all numbers or all booleans.')
    return plain


def _kind_of(values: Sequence[Value]) -> Kind:
    return KINDS[type(values[0])] if values else Kind.FLOAT
