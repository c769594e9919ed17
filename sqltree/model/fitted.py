"""`Model`: everything that a fit learned."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sqltree.arrays import Mask
from sqltree.errors import SQLTreeError, suggestion
from sqltree.model.columns import Column
from sqltree.model.levels import Levels, all_levels, levels_at_nodes
from sqltree.model.nodes import Node
from sqltree.model.settings import Settings
from sqltree.model.splits import RunnerUp, Split
from sqltree.model.target import Target
from sqltree.model.tree_arrays import TreeArrays
from sqltree.options import Loss, Missing, Smoothing


class SizeScore(NamedTuple):
    """The result of one subtree on the pruning path.

    Losses are for each unit of weight, and `score` is accuracy or R2. Only a target of two classes has an `auc`.
    """

    n_leaves: int
    training_loss: float
    loss: float
    standard_error: float
    score: float
    auc: float | None = None

    def scaled(self, factor: float) -> SizeScore:
        """Convert the losses to another unit."""
        losses = self.training_loss * factor, self.loss * factor, self.standard_error * factor
        return SizeScore(self.n_leaves, *losses, self.score, self.auc)


@dataclass(frozen=True)
class Validation:
    """How the size was validated, in words such as `10 folds`, and the result at each size, largest first."""

    method: str
    loss_name: str
    sizes: tuple[SizeScore, ...]

    def at(self, n_leaves: int) -> SizeScore | None:
        return next((size for size in self.sizes if size.n_leaves == n_leaves), None)


@dataclass(frozen=True, repr=False)
class BaseModel:
    """What a tree and an ensemble both know of their fit."""

    target: Target
    columns: tuple[Column, ...]
    _: KW_ONLY
    criterion: str = "gini"
    notes: tuple[str, ...] = ()
    settings: Settings = field(default_factory=Settings)

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        raise NotImplementedError

    @cached_property
    def overall_estimate(self) -> tuple[float, ...]:
        """The class probabilities, or the mean, of all the training rows."""
        raise NotImplementedError

    @property
    def predicts_rates(self) -> bool:
        return self.criterion == "poisson"

    @property
    def exposure(self) -> str | None:
        """The column or SQL of the exposure. If there is one, a node's weight is its total."""
        return self.settings.options.get("exposure")

    @property
    def not_sql(self) -> frozenset[str]:
        """The texts of the target and the options that may only name columns."""
        return self.settings.not_sql.union([] if self.target.is_expression else [self.target.name])

    def column(self, name: str) -> Column:
        """Look up a column of the training data, in any letter case."""
        found = [column for column in self.columns if column.name.lower() == str(name).lower()]
        if not found:
            hint = suggestion(name, (column.name for column in self.columns))
            raise SQLTreeError(f'The training data has no column "{name}".{hint}')
        return next((column for column in found if column.name == name), found[0])

    @cached_property
    def features(self) -> dict[str, Column]:
        """The columns that the tree could split on, by name, in the order of the table."""
        return {column.name: column for column in self.columns if column.role.is_feature}


@dataclass(frozen=True, repr=False)
class Model(BaseModel):
    """The grown tree, the nodes at which it is pruned, and what is needed to read it.

    Attributes:
        tree: The grown tree, in preorder.
        splits: The table of splits that `tree.split` refers to.
        runners_up: For each of those splits, the best splits of other columns.
        pruned: The indexes of the nodes that act as leaves, although `tree` continues below them.
        ids: The id of each node of `tree`, if it has lost or gained branches. Otherwise an id is the index.
        whole_rows: If `tree` counts fractional rows, a copy that counts each row in one leaf, as the rules select it.
        mix: Whether scoring divides a row among the branches of a split that has none for its value.
        shrinkage: The strength of hierarchical shrinkage in `tree.value`; 0 under other smoothing.
        forced_depth: The number of top levels that the pruning path keeps: those of `first_splits`, if validated.
        is_edited: Whether `split`, `grow` or `refit` made this model, which therefore has no validation.
    """

    tree: TreeArrays
    splits: tuple[Split, ...]
    runners_up: tuple[tuple[RunnerUp, ...], ...]
    pruned: frozenset[int] = frozenset()
    ids: tuple[int, ...] = ()
    whole_rows: TreeArrays | None = None
    algorithm: str = "cart"
    missing: Missing = "fractional"
    mix: bool = False
    smoothing: Smoothing = "none"
    shrinkage: float = 0.0
    prune_loss: Loss = "impurity"
    forced_depth: int = 0
    validation: Validation | None = None
    is_edited: bool = False

    @property
    def weight_name(self) -> str:
        """What a node's weight is. In a boosted tree it is a sum of hessians, as it may be in an imported one."""
        return "exposure" if self.exposure else "weight" if self.algorithm in ("boosted", "imported") else "rows"

    @property
    def is_pruned(self) -> Mask:
        """(n_nodes,) whether each node of `tree` is in `pruned`."""
        return np.isin(np.arange(len(self.tree)), list(self.pruned))

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes that pruning left, in preorder."""
        tree, indexes = self.tree.cut_at(self.is_pruned, "pruned")
        ids, levels = (
            np.array(self.ids)[indexes] if self.ids else indexes,
            levels_at_nodes(tree, self.splits, self.levels),
        )
        classes, children = self.target.classes, tree.children.tolist()
        predictions = [classes[i] for i in self.target.labels(tree.value)] if classes else tree.value[:, 0].tolist()
        branches = {child: branch for siblings in children for branch, child in enumerate(siblings)}
        parents, split_rows = tree.parent.tolist(), tree.split.tolist()

        def condition(node: int) -> str:
            split: Split = self.splits[split_rows[parents[node]]]
            return split.condition(branches[node], levels[parents[node]].get(split.feature))

        nodes: dict[int, Node] = {}
        for i in reversed(range(len(tree))):
            parent, split = parents[i], split_rows[i]
            nodes[i] = Node(
                id=ids.item(i),
                index=indexes.item(i),
                parent=ids.item(parent) if i else None,
                branch=branches.get(i, 0),
                depth=tree.depth.item(i),
                condition=condition(i) if i else "",
                n=tree.weight.item(i),
                counts=dict(zip(classes, tree.statistics[i].tolist(), strict=False)),
                estimate=tuple(tree.value[i].tolist()),
                prediction=predictions[i],
                split=self.splits[split] if children[i] else None,
                children=tuple(nodes[child] for child in children[i]),
                stop=None if children[i] else tree.stop_reason[i] or "pruned",
                runners_up=self.runners_up[split] if children[i] else (),
            )
        return tuple(reversed(nodes.values()))

    @cached_property
    def levels(self) -> Levels:
        """The levels of each ordered feature that the tree splits on."""
        return all_levels(self.splits, self.columns)

    @cached_property
    def counted_by_rules(self) -> Model:
        """A copy whose nodes have the counts of the training rows that their rules select. Use it only for those."""
        return replace(self, tree=self.whole_rows, whole_rows=None) if self.whole_rows else self

    @property
    def root(self) -> Node:
        return self.nodes[0]

    @cached_property
    def overall_estimate(self) -> tuple[float, ...]:
        return self.root.estimate

    @cached_property
    def by_id(self) -> dict[int, Node]:
        return {node.id: node for node in self.nodes}

    def node(self, id: int) -> Node:
        if id not in self.by_id:
            raise SQLTreeError(f"This tree has no node with the id {id!r}. print(tree) shows the ids.")
        return self.by_id[id]

    @cached_property
    def leaves(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes if node.is_leaf)
