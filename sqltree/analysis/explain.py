"""Why each row got its prediction.

Each step down the tree moves the estimate, and the move is credited to the column that was asked (Saabas's method). A
row that mixes gets the mix of its leaves' credits, so the credits and the root's estimate always add up to its own.
"""

from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from sqltree.analysis.predict import decoded, doubles
from sqltree.analysis.rows import add_columns, plainly_if_possible, scoring
from sqltree.arrays import Floats
from sqltree.compiler.paths import rule_words
from sqltree.compiler.routes import Route, read_route
from sqltree.model.columns import Names, listed
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node

MOST_SHARINGS = 6


def explain(model: Model, data: object, con: object = None, keep: Names = None) -> pd.DataFrame:
    kept = listed(keep)
    with scoring(model, data, con) as (rows, compiler):
        compiler.expect(scores=2)

        def fetch() -> pa.Table:
            return rows.engine.fetch(
                compiler.select_named({**rows.kept(kept), "y": compiler.coded(), "route": compiler.route()})
            )

        table = plainly_if_possible(compiler, rows, fetch, ["y", "route"])
        frame = rows.frame(table, kept)

    # Rows with one route have one explanation, so each is worked out once.
    texts = table["route"].cast(pa.large_string()).combine_chunks().dictionary_encode()
    which = texts.indices.to_numpy()
    routes = [read_route(text, model, compiler.outline) for text in texts.dictionary.to_pylist()]
    subjects = np.full(len(routes), model.target.positive or 0)
    if model.target.classes and model.target.positive is None:
        subjects[which] = doubles(table["y"])

    words, credits = rule_words(model, every_gap=True), _credits(model, routes, subjects.tolist())
    base = np.array(model.root.estimate)[subjects]
    added: dict[str, object] = {
        "leaf": np.array([route.leaf.id for route in routes], dtype=int)[which],
        "path": pd.Index([words[route.leaf.id] for route in routes]).take(which),
        "shared": pd.Index([_sharing(route) for route in routes]).take(which),
        "prediction": decoded(model, table["y"]),
    }
    if model.target.classes:
        added["class"] = pd.Index(model.target.classes).take(subjects[which])
        added["probability"] = (base + credits.sum(axis=1)).clip(0, 1)[which]
    added["base"] = base[which]
    added |= {f"contribution_{name}": credit[which] for name, credit in zip(model.features, credits.T, strict=True)}
    frame = add_columns(frame, added)
    return frame if rows.source.index is None else frame.set_axis(rows.source.index)


def _credits(model: Model, routes: list[Route], subjects: list[int]) -> Floats:
    """A row for each route and a column for each feature. `subjects` is the part of the estimate that each explains."""
    columns = {name: place for place, name in enumerate(model.features)}

    @lru_cache(maxsize=1)
    def by_node(subject: int) -> dict[Node, Floats]:
        credits = {model.root: np.zeros(len(columns))}
        for node in model.nodes:
            for child in node.children:
                credits[child] = credits[node].copy()
                credits[child][columns[str(node.feature)]] += child.estimate[subject] - node.estimate[subject]
        return credits

    credits = np.zeros((len(routes), len(columns)))
    for place in np.argsort(subjects):  # One class at a time, so that only its table is in memory.
        for leaf, part in routes[place].parts.items():
            credits[place] += part * by_node(subjects[place])[leaf]
    return credits


def _sharing(route: Route) -> str:
    """Such as `age is missing at node 0: 60% to age <= 30, 40% to age > 30`; empty for a row that stays whole."""
    told = [*map(_shared_at, route.shared_at[:MOST_SHARINGS])]
    rest = len(route.shared_at) - len(told)
    return "; ".join([*told, f"and at {rest:,} more"] if rest else told)


def _shared_at(node: Node) -> str:
    assert node.split
    lack = "missing" if not node.split.groups else "missing or unseen" if node.split.missing is None else "unseen"
    ways = [
        f"{share:.0%} to {child.condition}" for child, share in zip(node.children, node.shares, strict=True) if share
    ]
    more = f", and to {len(ways) - MOST_SHARINGS:,} more" if ways[MOST_SHARINGS:] else ""
    return f"{node.feature} is {lack} at node {node.id}: {', '.join(ways[:MOST_SHARINGS])}{more}"
