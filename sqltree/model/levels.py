"""Which levels of the ordered features can reach each node.

A split on an ordered feature lists all its levels, although the splits above it may have ruled some out.
"""

from collections.abc import Iterable, Mapping, Sequence

from sqltree.model.columns import Column, Role, Value
from sqltree.model.splits import Split
from sqltree.model.tree_arrays import TreeArrays

Levels = Mapping[str, tuple[Value, ...]]
"""Levels in their order, for each ordered feature."""


def all_levels(splits: Iterable[Split], columns: Iterable[Column]) -> Levels:
    """Return the levels of each ordered feature that one of these splits divides."""
    ordered = {column.name for column in columns if column.role is Role.ORDERED}
    return {split.feature: sum(split.groups, ()) for split in splits if split.feature in ordered and split.groups}


def levels_at_nodes(tree: TreeArrays, splits: Sequence[Split], at_root: Levels) -> list[Levels]:
    """Return the levels that can reach each node."""
    levels = [at_root] * len(tree)
    for node, children in enumerate(tree.children.tolist() if at_root else []):
        for branch, child in enumerate(children):
            split, levels[child] = splits[tree.split[node]], levels[node]
            if split.feature in at_root and split.groups:
                group = set(split.groups[branch] if branch < len(split.groups) else ())
                reaching = tuple(level for level in levels[node][split.feature] if level in group)
                levels[child] = {**levels[node], split.feature: reaching}
    return levels
