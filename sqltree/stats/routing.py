"""The one relational step that moves rows down a level: from (codes, node, weight) to the same."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa
from sqlglot import exp

from sqltree.data.encoding import Encoded
from sqltree.data.packing import Place, unpack
from sqltree.engines.base import PRIME
from sqltree.engines.syntax import Part, alias, select, sql

LIGHT = 0.3
"""On large tables a fragment lighter than this is not divided again, or fragments would multiply without end."""

NO_BRANCH, NULL, BELOW, ABOVE = range(-1, 3)
"""A node's exits, counted from its base. For a split by groups, each code is an exit."""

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
    """Where a node's rows go. Without a question, they all go to its one child.

    Attributes:
        children: The node that each branch leads to; None drops its rows.
        shares: How to divide a row that has no branch; None where there is no such row, or to drop it.
    """

    node: int
    question: Question | None
    children: Sequence[int | None]
    shares: Sequence[float] | None = None


def descend(rows: Encoded, forks: Sequence[Fork], depth: int, strangers: bool = False) -> Encoded:
    """The rows of these nodes, in their children. With `strangers`, some may have codes that a question lacks.

    The splits are data in two small tables, so the query is the same whatever their number.
    """
    engine, relation = rows.engine, rows.relation
    codes = sum(rows.layout.sizes[fork.question.feature] for fork in forks if fork.question)
    listed = codes * ROWS_PER_EXIT < rows.rows
    splits, routes = _tables(rows, forks, listed)
    mixes = any(share != 1 for share in routes["share"])
    carried = [*rows.identity(), *([exp.column("w")] if rows.weighted else [])]

    asked = select(
        "SELECT :carried, splits.base, splits.cut, :code AS code "
        "FROM :rows AS r JOIN :splits AS splits ON r.node = splits.parent",
        carried=carried,
        code=unpack(splits["word"], "splits"),
        rows=relation.table,
        splits=engine.constants(pa.table(splits)),
    )
    relation = relation.then("asked", asked)
    exit = sql("code" if listed else "CASE WHEN cut < 0 OR code = 0 THEN code WHEN code > cut THEN 2 ELSE 1 END")
    parts: dict[str, Part] = {"carried": carried, "exit": exit, "rows": relation.table}
    if strangers and any(fork.question and fork.question.cut is None for fork in forks):
        gated = select(
            "SELECT :carried, base + CASE WHEN known.gate IS NULL THEN -1 ELSE :exit END AS gate "
            "FROM :rows AS r LEFT JOIN :known AS known ON known.gate = base + :exit",
            known=engine.constants(pa.table({"gate": sorted(set(routes["gate"]))})),
            **parts,
        )
    else:
        gated = select("SELECT :carried, base + :exit AS gate FROM :rows", **parts)
    relation = relation.then("gated", gated)  # Worked out in the join itself, the gate misleads DuckDB's estimates.

    weight, kept = sql("w" if rows.weighted else "1"), None
    if mixes and rows.sampled:
        draw = sql(":hash / :p", hash=engine.row_hash([*rows.identity(), exp.Literal.number(-depth - 1)]), p=PRIME)
        heavy = sql(":w >= :light", w=weight, light=engine.dialect.literal(LIGHT))
        kept = sql("CASE WHEN share = 1 OR :heavy THEN TRUE ELSE :u >= low AND :u < high END", heavy=heavy, u=draw)
        weight = sql("CASE WHEN :heavy THEN :w * share ELSE :w END", heavy=heavy, w=weight)
    elif mixes:
        weight = sql(":w * share", w=weight)
    wanted = ["gate", "child", *(["share"] if mixes else []), *(["low", "high"] if kept else [])]
    routed = select(
        "SELECT :columns, routes.child AS node FROM :rows AS r JOIN :routes AS routes ON r.gate = routes.gate",
        columns=[*rows.identity(), *([alias(weight, "w")] if mixes or rows.weighted else [])],
        rows=relation.table,
        routes=engine.constants(
            pa.table({name: pa.array(routes[name], pa.int32() if name == "child" else None) for name in wanted})
        ),
    )
    if kept:
        routed.where(kept, copy=False)
    return replace(rows, relation=relation.then("routed", routed), weighted=rows.weighted or mixes)


def _tables(rows: Encoded, forks: Sequence[Fork], listed: bool) -> tuple[dict[str, list[int]], dict[str, list[float]]]:
    """For each node, where its code is and where its exits start; for each exit, its children and their shares."""
    splits, routes, base = [], [(0, 0, 1.0, 0.0, 1.0)], 2  # No row takes route 0, but a table needs a row.
    for node, question, children, shares in forks:
        exits, place, cut, width = [(NULL, 0)], Place(0, 0, 0), 0, ABOVE + 1
        if question:
            place, cut = rows.layout.places[question.feature], -1 if question.cut is None else question.cut
            exits = [] if question.missing is None else [(NULL, question.missing)]
            if question.cut is None:
                width = rows.layout.sizes[question.feature]
                exits += zip(question.codes, question.branches, strict=True)
            elif listed:
                width = rows.layout.sizes[question.feature]
                exits += [(code, int(code > cut)) for code in range(1, width)]
            else:
                exits += [(BELOW, 0), (ABOVE, 1)]
        splits.append((node, *place, cut, base))
        routes += [(base + exit, child, 1.0, 0.0, 1.0) for exit, b in exits if (child := children[b]) is not None]
        if question and shares:
            for child, share, high in zip(children, shares, accumulate(shares), strict=True):
                if child is not None and share > 0:
                    lacking = [NO_BRANCH] * (question.cut is None) + [NULL] * (question.missing is None)
                    routes += [(base + exit, child, share, high - share, high) for exit in lacking]
        base += width + 1
    return (
        dict(
            zip(("parent", "word", "shift", "mask", "cut", "base"), map(list, zip(*splits, strict=True)), strict=True)
        ),
        dict(zip(("gate", "child", "share", "low", "high"), map(list, zip(*routes, strict=True)), strict=True)),
    )
