"""Sending rows down trees whose splits are already chosen, to find their sums at every node."""

from dataclasses import replace

import numpy as np
from sqlglot import exp

from sqltree.arrays import Floats, Ints, Mask
from sqltree.binning.encoding import EncodedRows
from sqltree.binning.splits import BinSplits, are_categorical, extend_to_thresholds
from sqltree.histograms.aggregates import Aggregates
from sqltree.histograms.node_sums import sum_by_node
from sqltree.histograms.routing import Routing, route_rows
from sqltree.histograms.working_table import WorkingTable
from sqltree.model.tree_arrays import TreeArrays
from sqltree.syntax import Relation, alias, select, sql


def count_at_nodes(
    rows: EncodedRows,
    tree: TreeArrays,
    splits: BinSplits,
    aggregates: Aggregates,
    new_shares: Mask | None = None,
) -> Floats:
    """Return the (n_nodes, n_sums) sums of the rows that reach each node.

    Args:
        rows: Their `node` is the number of their tree, which must be the index of its root.
        new_shares: (n_nodes,) the nodes at which missing values are divided as these rows' known values are, instead
            of by the children's weights in `tree`.
    """
    inner = np.flatnonzero(~tree.is_leaf)
    routing = _route_by_weights(rows, tree, inner, splits)
    needs_new_shares = routing.has_missing & (routing.splits.default_branch < 0)
    needs_new_shares &= new_shares is not None and new_shares[inner]
    depths_of_leaves = set(tree.depth[tree.is_leaf].tolist())
    if len(depths_of_leaves) > 3 and rows.engine.routes_recursively(rows.n_rows) and not needs_new_shares.any():
        return sum_by_node(_at_every_node(rows, routing), len(tree), aggregates)

    # Only the levels with leaves need a query, since every other node is the sum of its leaves.
    table, sums = WorkingTable(rows), aggregates.empty(len(tree))
    for depth, level in enumerate(tree.levels):
        is_here, leaves = tree.depth[inner] == depth, level[tree.is_leaf[level]]
        is_read_twice = is_here.any() and (len(leaves) or needs_new_shares[is_here].any())
        is_too_long = table.n_pending >= rows.engine.max_depth_without_scratch / 2
        if (is_read_twice or is_too_long) and table.is_worth_storing(n_queries=2):
            table.store()
        if len(leaves):
            sums[leaves] = sum_by_node(table.rows, len(tree), aggregates)[leaves]
        if is_here.any():
            table.advance(_with_new_shares(routing.select(is_here), needs_new_shares[is_here], table, len(tree)))
    table.close()
    return sums_over_subtrees(tree, sums, aggregates)


def rows_at_leaves(rows: EncodedRows, tree: TreeArrays, splits: BinSplits) -> EncodedRows:
    """Return the rows with the index of their leaf in `node`. The arguments are as in `count_at_nodes`."""
    inner = np.flatnonzero(~tree.is_leaf)
    routing = _route_by_weights(rows, tree, inner, splits)
    table = WorkingTable(rows)
    for depth in range(len(tree.levels) - 1):
        finished = np.flatnonzero(tree.is_leaf & (tree.depth <= depth))
        table.advance(routing.select(tree.depth[inner] == depth).keeping(finished))
        if table.is_worth_storing(n_queries=2):
            table.store()
    return table.rows


def sums_over_subtrees(tree: TreeArrays, sums: Floats, aggregates: Aggregates) -> Floats:
    """Fill in the (n_nodes, n_sums) sums of the inner nodes, from those of the leaves."""
    totals = tree.over_subtree(np.add, sums[:, : aggregates.n_additive])
    if not aggregates.with_range:
        return totals
    return np.column_stack(
        [totals, tree.over_subtree(np.minimum, sums[:, -2]), tree.over_subtree(np.maximum, sums[:, -1])]
    )


def _route_by_weights(rows: EncodedRows, tree: TreeArrays, nodes: Ints, splits: BinSplits) -> Routing:
    """Route these nodes by their splits. Rows with no branch take the default, or else go by the children's weights."""
    splits = extend_to_thresholds(splits[tree.split[nodes]], rows.mappers)
    child, branches = tree.children[nodes].values, splits.branch_index
    default = branches.repeat(splits.default_branch)
    share = np.where(default < 0, branches.shares(tree.weight[child]), branches.position == default)

    has_nulls = np.array([bool(mapper.column.null_share) for mapper in rows.mappers], dtype=bool)[splits.feature]
    n_categories = np.array(rows.packing.n_bins)[splits.feature] - 1
    lists_categories = are_categorical(rows.mappers)[splits.feature] & ~splits.tests_null_only
    has_unseen = lists_categories & (splits.codes.lengths < n_categories)
    return Routing(nodes, splits, child, share, has_nulls & (splits.missing_branch < 0), has_unseen)


def _at_every_node(rows: EncodedRows, routing: Routing) -> EncodedRows:
    """Return each row once for every node that it reaches, by one recursive CTE.

    WITH RECURSIVE visits AS (SELECT codes0, y, w, node FROM rows UNION ALL (<the routing query over visits>))
    """
    visits = Relation(exp.to_table("sqltree_visits"))
    routed = route_rows(replace(rows, relation=visits, is_weighted=True), routing, salt=sql("r.route_key"))
    first_visits = select(
        "SELECT :values, :weight, CAST(node AS INT) AS node FROM :rows",
        values=rows.value_columns(),
        weight=alias(exp.cast(sql("w" if rows.is_weighted else "1"), "DOUBLE"), "w"),
        rows=rows.relation.table,
    )
    next_visits = routed.relation.statement(select("SELECT * FROM :rows", rows=routed.relation.table))
    union = exp.Union(this=first_visits, expression=exp.Subquery(this=next_visits), distinct=False)
    query = select("SELECT * FROM :visits", visits=visits.table).with_(
        visits.table.name, as_=union, recursive=True, copy=False
    )
    return replace(rows.then("visited", query), is_weighted=True)


def _with_new_shares(routing: Routing, is_wanted: Mask, table: WorkingTable, n_nodes: int) -> Routing:
    """At the wanted nodes, divide missing values in the shares in which the rows with a known value divide."""
    if not is_wanted.any():
        return routing
    nowhere = np.zeros_like(is_wanted)
    known = table.preview(replace(routing, has_missing=nowhere, has_unseen=nowhere))
    weight = sum_by_node(known, n_nodes, Aggregates())[routing.child, 0]
    branches = routing.splits.branch_index
    return replace(routing, share=np.where(branches.repeat(is_wanted), branches.shares(weight), routing.share))
