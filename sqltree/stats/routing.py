"""The one relational step that moves rows down a level: from (codes, node, weight) to the same."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa
from sqlglot import exp

from sqltree.data.encoding import Encoded
from sqltree.data.packing import unpack
from sqltree.engines.primitives import PRIME
from sqltree.syntax import Part, alias, select, sql

LIGHT, LIGHTEST, HEAVIEST = 1e-7, 0.1, 0.6
"""On large tables a light fragment is not divided again, or fragments would multiply without end. Light is this share
of the rows, kept between these two weights."""

NO_BRANCH, NULL, BELOW, ABOVE = range(-1, 3)
"""A node's exits, counted from its base. For a split by groups, each code is an exit."""

WHOLE = (1.0, 0.0, 1.0)
"""A route's share of a row, and the range of draws with which a light fragment takes it."""

ROWS_PER_EXIT = 200
"""With this many rows for each, a cut too gets an exit for every code, which spares the rows a comparison."""


@dataclass(frozen=True, slots=True)
class Question:
    """A split in codes: those up to `cut` take branch 0 and the others branch 1, or else `codes` take `branches`."""

    feature: int
    cut: int | None = None
    codes: Sequence[int] = ()
    branches: Sequence[int] = ()
    missing: int | None = None


class Fork(NamedTuple):
    """Where a node's rows go.

    Attributes:
        children: The node that each branch leads to; None drops its rows.
        shares: How to divide a row that has no branch; None where there is no such row, or to drop it.
    """

    node: int
    question: Question
    children: Sequence[int | None]
    shares: Sequence[float] | None = None


def descend(rows: Encoded, forks: Sequence[Fork], depth: int, strangers: bool = False) -> Encoded:
    """The rows of these nodes, in their children. With `strangers`, some may have codes that a question lacks.

    The splits are data in two small tables, so the query is the same whatever their number.
    """
    listed = sum(rows.layout.sizes[fork.question.feature] for fork in forks) * ROWS_PER_EXIT < rows.rows
    splits, routes = _tables(rows, forks, listed)
    known = routes["gate"].unique() if strangers and any(fork.question.cut is None for fork in forks) else None
    return _routed(_gated(_asked(rows, splits), listed, known), routes, depth)


def _asked(rows: Encoded, splits: pa.Table) -> Encoded:
    """Each row with the `code` that its node asks for, and that node's `base` and `cut`."""
    query = select(
        "SELECT :carried, splits.base, splits.cut, :code AS code "
        "FROM :rows AS r JOIN :splits AS splits ON r.node = splits.parent",
        carried=_carried(rows),
        code=unpack(splits["word"].to_pylist(), "splits"),
        rows=rows.relation.table,
        splits=rows.engine.constant_table(splits),
    )
    return rows.then("asked", query)


def _gated(rows: Encoded, listed: bool, known: pa.Array | None) -> Encoded:
    """Each row with its `gate`: its node's base plus its exit. Worked out in a join, it misleads DuckDB's estimates.

    Where the `known` gates are given, a row that has none of them takes `NO_BRANCH`.
    """
    exit = sql("code" if listed else "CASE WHEN cut < 0 OR code = 0 THEN code WHEN code > cut THEN 2 ELSE 1 END")
    parts: dict[str, Part] = {"carried": _carried(rows), "exit": exit, "rows": rows.relation.table}
    if known is None:
        return rows.then("gated", select("SELECT :carried, base + :exit AS gate FROM :rows", **parts))
    query = select(
        "SELECT :carried, base + CASE WHEN known.gate IS NULL THEN -1 ELSE :exit END AS gate "
        "FROM :rows AS r LEFT JOIN :known AS known ON known.gate = base + :exit",
        known=rows.engine.constant_table(pa.table({"gate": known})),
        **parts,
    )
    return rows.then("gated", query)


def _routed(rows: Encoded, routes: pa.Table, depth: int) -> Encoded:
    """Each row in every child that its gate leads to, with its share of the weight."""
    engine, mixes = rows.engine, bool((routes["share"].to_numpy() != 1).any())
    weight, kept = sql("w" if rows.weighted else "1"), None
    if mixes and rows.sampled:
        draw = sql(":hash / :p", hash=engine.row_hash([*rows.identity(), exp.Literal.number(-depth - 1)]), p=PRIME)
        light = engine.dialect.literal(min(max(LIGHT * rows.rows, LIGHTEST), HEAVIEST))
        heavy = sql(":w >= :light", w=weight, light=light)
        kept = sql("CASE WHEN share = 1 OR :heavy THEN TRUE ELSE :u >= low AND :u < high END", heavy=heavy, u=draw)
        weight = sql("CASE WHEN :heavy THEN :w * share ELSE :w END", heavy=heavy, w=weight)
    elif mixes:
        weight = sql(":w * share", w=weight)
    wanted = ["gate", "child", *(["share"] if mixes else []), *(["low", "high"] if kept else [])]
    query = select(
        "SELECT :columns, routes.child AS node FROM :rows AS r JOIN :routes AS routes ON r.gate = routes.gate",
        columns=[*rows.identity(), *([alias(weight, "w")] if mixes or rows.weighted else [])],
        rows=rows.relation.table,
        routes=engine.constant_table(routes.select(wanted)),
    )
    return replace(rows.then("routed", query.where(kept, copy=False)), weighted=rows.weighted or mixes)


def _carried(rows: Encoded) -> list[exp.Expr]:
    return [*rows.identity(), *([exp.column("w")] if rows.weighted else [])]


def _tables(rows: Encoded, forks: Sequence[Fork], listed: bool) -> tuple[pa.Table, pa.Table]:
    """For each node, where its code is and where its exits start; for each exit, its children and their shares."""
    splits, routes, base = [], [(0, 0, *WHOLE)], 2  # No row takes route 0, but a table needs a row.
    for node, question, children, shares in forks:
        width, exits = _exits(question, rows.layout.sizes[question.feature], listed)
        splits.append((node, *rows.layout.places[question.feature], -1 if question.cut is None else question.cut, base))
        routes += [(base + exit, child, *WHOLE) for exit, branch in exits if (child := children[branch]) is not None]
        if shares:
            lacking = [NO_BRANCH] * (question.cut is None) + [NULL] * (question.missing is None)
            for child, share, high in zip(children, shares, accumulate(shares), strict=True):
                if child is not None and share > 0:
                    routes += [(base + exit, child, share, high - share, high) for exit in lacking]
        base += width + 1
    return _table("parent word shift mask cut base", splits), _table("gate child share low high", routes)


def _exits(question: Question, codes: int, listed: bool) -> tuple[int, list[tuple[int, int]]]:
    """The room that a node's exits take, and each exit that has a branch, with it."""
    own = [] if question.missing is None else [(NULL, question.missing)]
    if question.cut is None:
        return codes, [*own, *zip(question.codes, question.branches, strict=True)]
    if listed:
        return codes, [*own, *((code, int(code > question.cut)) for code in range(1, codes))]
    return ABOVE + 1, [*own, (BELOW, 0), (ABOVE, 1)]


def _table(names: str, rows: Sequence[Sequence[float]]) -> pa.Table:
    """Every stored row has a node, so the children are of a narrow type."""
    columns = zip(names.split(), zip(*rows, strict=True), strict=True)
    return pa.table({name: pa.array(values, pa.int32() if name == "child" else None) for name, values in columns})
