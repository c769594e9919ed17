"""Sending rows down trees whose splits are already chosen, to find their sums at every node."""

from dataclasses import replace

import numpy as np

from sqltree.arrays import Floats, Ints, Mask
from sqltree.binning.encoding import EncodedRows
from sqltree.binning.splits import BinSplits, are_categorical, extend_to_thresholds
from sqltree.histograms.aggregates import Aggregates
from sqltree.histograms.node_sums import sum_by_node
from sqltree.histograms.routing import Routing
from sqltree.histograms.working_table import WorkingTable
from sqltree.model.tree_arrays import TreeArrays
from sqltree.ragged import RaggedIndex


def count_at_nodes(
    rows: EncodedRows,
    tree: TreeArrays,
    splits: BinSplits,
    aggregates: Aggregates,
    mixes: bool,
    new_shares: Mask | None = None,
) -> Floats:
    """Return the (n_nodes, n_sums) sums of the rows that reach each node.

    The database sums only the leaves, once every few levels. In between, a row that has reached its leaf stays there.

    Args:
        rows: Their `node` is the number of their tree, which must be the index of its root.
        mixes: Whether a missing or unseen value is divided among the branches. Otherwise it takes the heaviest.
        new_shares: (n_nodes,) the nodes at which missing values are divided as these rows' known values are, instead
            of by the children's weights in `tree`.
    """
    table, sums = WorkingTable(rows), aggregates.empty(len(tree))
    splits = BinSplits.concatenate([extend_to_thresholds(splits, rows.mappers), BinSplits.one_way(1)])
    waiting = np.empty(0, np.int64)  # The leaves that hold rows which are not summed yet.
    for depth, level in enumerate(tree.levels):
        waiting, inner = np.append(waiting, level[tree.is_leaf[level]]), level[~tree.is_leaf[level]]
        is_storing = len(inner) > 0 and table.n_pending >= rows.engine.max_chained_steps
        if is_storing:
            table.store()
        if len(waiting) and (is_storing or depth == len(tree.levels) - 1):
            sums[waiting] = sum_by_node(table.rows, len(tree), aggregates)[waiting]
            waiting = waiting[:0]
        if len(inner):
            routing = _route_by_weights(rows, tree, splits, np.append(inner, waiting), mixes)
            if mixes and new_shares is not None:
                routing = _with_new_shares(routing, new_shares[routing.node], table, len(tree))
            table.advance(routing)
    table.close()
    return _sum_upwards(tree, sums, aggregates)


def _route_by_weights(rows: EncodedRows, tree: TreeArrays, splits: BinSplits, nodes: Ints, mixes: bool) -> Routing:
    """Route these nodes by their splits. A leaf's split is the last of `splits`, which leads back to the leaf."""
    is_leaf, splits = tree.is_leaf[nodes], splits[tree.split[nodes]]
    child = np.append(tree.children[nodes[~is_leaf]].values, nodes[is_leaf])
    branches = RaggedIndex(splits.n_branches)
    share = branches.shares(tree.weight[child])
    if not mixes:
        share = np.isin(np.arange(len(child)), branches.argmax(share)).astype(float)

    has_nulls = np.array([bool(mapper.column.null_share) for mapper in rows.mappers])[splits.feature]
    n_categories = np.array(rows.packing.n_bins)[splits.feature] - 1
    lists_categories = are_categorical(rows.mappers)[splits.feature] & ~splits.tests_null_only
    has_unseen = lists_categories & (splits.codes.lengths < n_categories)
    return Routing(nodes, splits, child, share, has_nulls & (splits.missing_branch < 0), has_unseen)


def _with_new_shares(routing: Routing, is_wanted: Mask, table: WorkingTable, n_nodes: int) -> Routing:
    """At the wanted nodes, divide missing values in the shares in which the rows with a known value divide."""
    is_wanted = is_wanted & routing.has_missing
    if not is_wanted.any():
        return routing
    nowhere = np.zeros_like(is_wanted)
    known = table.preview(replace(routing, has_missing=nowhere, has_unseen=nowhere))
    weight = sum_by_node(known, n_nodes, Aggregates())[routing.child, 0]
    branches = RaggedIndex(routing.splits.n_branches)
    return replace(routing, share=np.where(branches.repeat(is_wanted), branches.shares(weight), routing.share))


def _sum_upwards(tree: TreeArrays, leaf_sums: Floats, aggregates: Aggregates) -> Floats:
    columns = [tree.over_subtree(np.add, leaf_sums[:, : aggregates.n_additive])]
    if aggregates.with_range:
        columns += [tree.over_subtree(np.minimum, leaf_sums[:, -2]), tree.over_subtree(np.maximum, leaf_sums[:, -1])]
    return np.column_stack(columns)
