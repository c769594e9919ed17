"""The SQL of an objective's aggregates, and the query that sums them for each node."""

import numpy as np
from sqlglot import exp

from sqltree.arrays import Floats
from sqltree.binning.encoding import EncodedRows
from sqltree.engines.base import Engine
from sqltree.histograms.aggregates import Aggregates
from sqltree.sources.training_rows import sum_of_weights
from sqltree.syntax import alias, select, sql


def weighted_terms(engine: Engine, aggregates: Aggregates, is_weighted: bool) -> list[exp.Expr]:
    """Return what one row adds to each sum but the weight, such as `w * (y - 40)`."""
    literal, y = engine.dialect.literal, sql("y")
    if aggregates.offset:
        y = sql(":y - :offset", y=y, offset=literal(aggregates.offset))
    if aggregates.unit != 1:
        y = sql(":y / :unit", y=y, unit=literal(aggregates.unit))
    terms = []
    for template in aggregates.terms:
        term = y.copy() if template == ":y" else sql(template, y=engine.flush_to_zero(y.copy()))
        terms.append(sql("w * :term", term=term) if is_weighted else term)
    return terms


def sum_columns(terms: list[exp.Expr], is_weighted: bool) -> list[exp.Expr]:
    """Return the columns `SUM(w) AS weight, SUM(<term>) AS sum1, ...`."""
    sums = [alias(exp.Sum(this=term), f"sum{i}") for i, term in enumerate(terms, 1)]
    return [alias(sum_of_weights(is_weighted), "weight"), *sums]


def aggregate_columns(engine: Engine, aggregates: Aggregates, is_weighted: bool) -> list[exp.Expr]:
    """Return the `sum_columns` of the aggregates, followed by any range."""
    columns = sum_columns(weighted_terms(engine, aggregates, is_weighted), is_weighted)
    return columns + [sql("MIN(y) AS low"), sql("MAX(y) AS high")] * aggregates.with_range


def sum_by_node(rows: EncodedRows, n_nodes: int, aggregates: Aggregates) -> Floats:
    """Return the (n_nodes, n_sums) sums of the rows at each node. All node numbers must be below `n_nodes`.

    SELECT node, y, SUM(w) AS weight FROM rows GROUP BY 1, 2
    SELECT node, SUM(w) AS weight, SUM(w * y) AS sum1, MIN(y) AS low, MAX(y) AS high FROM rows GROUP BY 1
    """
    columns = aggregate_columns(rows.engine, aggregates, rows.is_weighted)
    if aggregates.n_classes:
        template = "SELECT :node AS node, y, :columns FROM :rows GROUP BY 1, 2"
    else:
        template = "SELECT :node AS node, :columns FROM :rows GROUP BY 1"
    node_key = rows.engine.grouping_key(sql("node"), n_nodes)
    query = select(template, node=node_key, columns=columns, rows=rows.relation.table)
    node, *found = (column.to_numpy() for column in rows.engine.fetch(rows.relation.statement(query)).columns)

    sums = aggregates.empty(n_nodes)
    if len(node) and aggregates.n_classes:
        sums[node, found[0]] = found[1]
    elif len(node):
        sums[node] = np.transpose(found)
    return sums
