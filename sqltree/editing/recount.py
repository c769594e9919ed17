"""Counting a finished tree's nodes on other rows, by the SQL that scores them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sqltree.analysis.scoring import fetch_scores, open_tree_scoring, to_floats
from sqltree.arrays import Floats, share_of
from sqltree.compiler.decision_path import decode_path
from sqltree.errors import SQLTreeError
from sqltree.histograms.node_sums import aggregate_columns
from sqltree.histograms.recount import sums_over_subtrees
from sqltree.induction.objectives import objective_of
from sqltree.model.fitted import Model
from sqltree.syntax import select, sql

MAX_PASSES = 3
"""A tree that mixes branches divides rows by its counts, so it is counted again with the new ones."""


def recount(model: Model, data: object, con: object) -> Model:
    """Return the model with the statistics of these rows. It must have no pruned branches. Its values are stale."""
    for _ in range(MAX_PASSES):
        before, objective = model.tree.weight, objective_of(model)
        fractional, whole = (replace(model.tree, statistics=sums) for sums in _node_sums(model, data, con))
        is_divided = not np.array_equal(fractional.statistics, whole.statistics)
        whole_rows = objective.summarize(whole) if is_divided else None
        model = replace(model, tree=objective.summarize(fractional), whole_rows=whole_rows)
        if not is_divided or np.allclose(model.tree.weight, before):
            break
    return model


def with_gains_of_counts(model: Model) -> Model:
    """Compute each split's gain from the nodes' statistics, and drop the tests and runners-up of the former rows."""
    tree, objective = model.tree, objective_of(model)
    sums = tree.statistics.T
    if not model.target.classes:
        sums = np.array([tree.weight, tree.weight * objective.in_units_of_sums(sums[0])])
    of_branch = objective.branch_gain(sums, objective.per_unit_weight(sums[:, tree.parent]))
    gains = share_of(tree.sum_children(np.where(tree.weight > 0, of_branch, 0)), tree.weight)[~tree.is_leaf]
    splits = (replace(s, gain=g, statistic=None, log_p=None) for s, g in zip(model.splits, gains.tolist(), strict=True))
    return replace(model, splits=tuple(splits), runners_up=((),) * len(model.splits))


def _node_sums(model: Model, data: object, con: object) -> Floats:
    """Return (2, n_nodes, n_sums) the objective's sums, with fractional rows divided and with each row in one leaf.

    SELECT decision_path, y AS label, SUM(w) AS weight FROM (<the scored rows>) WHERE w > 0 GROUP BY decision_path, y
    """
    aggregates, options = objective_of(model).node_aggregates, model.settings.options
    with open_tree_scoring(model, data, con, labelled=True, where=options.get("where")) as (rows, compiler):
        columns = rows.target_and_weight(model, options.get("weight"))
        keys = [sql("decision_path"), *[sql("y")] * bool(aggregates.n_classes)]

        def fetch() -> pa.Table:
            query = select(
                "SELECT :keys, :sums FROM :scored AS scored WHERE w > 0 GROUP BY :keys",
                keys=keys,
                sums=aggregate_columns(rows.engine, aggregates, is_weighted=True),
                scored=compiler.select({**columns, "decision_path": compiler.decision_path()}),
            )
            return rows.engine.fetch(query)

        found = fetch_scores(compiler, rows, fetch, required=["decision_path"])
        if not len(found):
            raise SQLTreeError(f"There is nothing to count: no row of {rows.source.name} has a target and a weight.")
        groups = np.column_stack([to_floats(values) for values in found.columns[len(keys) :]])
        if aggregates.n_classes:
            groups = groups * np.eye(aggregates.n_classes)[model.target.indexes_of(rows.to_labels(found["y"], model))]
    if not np.isfinite(groups).all():
        raise SQLTreeError(f"The target {model.target.name} holds infinite values. Filter them out.")

    n_additive, sums = aggregates.n_additive, np.array([aggregates.empty(len(model.tree))] * 2)
    for text, group in zip(found["decision_path"].to_pylist(), groups, strict=True):
        path = decode_path(text, model, compiler.tree_index)
        for totals, fractions in zip(sums, (path.fractions, {path.leaf: 1.0}), strict=True):
            for leaf, fraction in fractions.items():
                part = np.append(fraction * group[:n_additive], group[n_additive:])
                totals[leaf.index] = aggregates.merge(totals[None, leaf.index], part[None])
    return np.array([sums_over_subtrees(model.tree, totals, aggregates) for totals in sums])
