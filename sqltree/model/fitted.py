"""All that a fit learned."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from sqltree.arrays import Floats, Ints
from sqltree.model.columns import Column
from sqltree.model.nodes import Node, Record
from sqltree.model.smoothing import class_shares, shrink
from sqltree.model.target import Target

Missing = Literal["fractional", "branch"]
Smoothing = Literal["none", "laplace", "shrinkage"]
Loss = Literal["impurity", "error"]


class SizeScore(NamedTuple):
    """How one size on the pruning path did. Losses are for each unit of weight; `score` is accuracy or R2."""

    n_leaves: int
    training_loss: float
    loss: float
    standard_error: float
    score: float


@dataclass(frozen=True)
class Validation:
    """How the size was validated, in words such as `10 folds`, and the result at each size, largest first."""

    method: str
    loss_name: str
    sizes: tuple[SizeScore, ...]

    def at(self, n_leaves: int) -> SizeScore | None:
        return next((size for size in self.sizes if size.n_leaves == n_leaves), None)


@dataclass(frozen=True, repr=False)
class Model:
    """The fully grown tree, the nodes at which it is pruned, and what is needed to read it.

    Attributes:
        pruned: The ids of the records that are leaves, although they have children.
        shrinkage: The strength of hierarchical shrinkage; 0 under other smoothing.
        forced_depth: The levels at which the pruning path ends: those of `first_splits`, in a validated fit.
    """

    target: Target
    columns: tuple[Column, ...]
    records: tuple[Record, ...]
    pruned: frozenset[int] = frozenset()
    algorithm: str = "cart"
    criterion: str = "gini"
    missing: Missing = "fractional"
    smoothing: Smoothing = "none"
    shrinkage: float = 0.0
    prune_loss: Loss = "impurity"
    forced_depth: int = 0
    validation: Validation | None = None
    notes: tuple[str, ...] = ()

    @property
    def root(self) -> Node:
        return self.nodes[0]

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes that pruning left, in preorder."""
        parents, depths = self.lineage
        estimates = self.estimates()
        classes = self.target.classes
        predictions = [classes[i] for i in self.target.labels(estimates)] if classes else estimates[:, 0].tolist()
        places = self._places()
        built: dict[int, Node] = {}
        for id in reversed(places):
            record, parent = self.records[id], int(parents[id])
            grows = bool(record.children) and id not in self.pruned
            asked = self.records[parent].split if id else None
            built[id] = Node(
                id=id,
                parent=parent if id else None,
                branch=places[id],
                depth=int(depths[id]),
                condition=asked.condition(places[id]) if asked else "",
                n=record.n,
                counts=dict(zip(classes, record.values, strict=False)),
                estimate=tuple(estimates[id].tolist()),
                prediction=predictions[id],
                split=record.split if grows else None,
                children=tuple(built[child] for child in record.children) if grows else (),
                stop=None if grows else record.stop or "pruned",
                runners_up=record.runners_up if grows else (),
            )
        return tuple(reversed(built.values()))

    @cached_property
    def by_id(self) -> dict[int, Node]:
        return {node.id: node for node in self.nodes}

    @cached_property
    def leaves(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes if node.is_leaf)

    @cached_property
    def features(self) -> dict[str, Column]:
        """The columns that the tree could split on, by name, in the order of the table."""
        return {column.name: column for column in self.columns if column.role.is_feature}

    @cached_property
    def lineage(self) -> tuple[Ints, Ints]:
        """Each record's parent and depth. The root is its own parent."""
        parents, depths = list(range(len(self.records))), [0] * len(self.records)
        for id, record in enumerate(self.records):
            for child in record.children:
                parents[child], depths[child] = id, depths[id] + 1
        return np.array(parents), np.array(depths)

    @cached_property
    def weights(self) -> Floats:
        """Each record's `n`."""
        return np.array([record.n for record in self.records], dtype=float)

    @cached_property
    def values(self) -> Floats:
        """A row for each record's `values`."""
        return np.array([record.values for record in self.records], dtype=float)

    @cached_property
    def steering(self) -> Floats:
        return self.target.steering(self.values[self.lineage[1] == 0].sum(axis=0))

    def estimates(self, shrinkage: float | None = None) -> Floats:
        """A row for each record: its class probabilities or its value, after smoothing."""
        own = class_shares(self.values, laplace=self.smoothing == "laplace") if self.target.classes else self.values
        return shrink(own, self.weights, *self.lineage, self.shrinkage if shrinkage is None else shrinkage)

    def _places(self) -> dict[int, int]:
        """The id of each node that pruning left, in preorder, with its place among its siblings."""
        places, waiting = {}, [(0, 0)]
        while waiting:
            place, id = waiting.pop()
            places[id] = place
            if id not in self.pruned:
                waiting.extend(reversed(list(enumerate(self.records[id].children))))
        return places
