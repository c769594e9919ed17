"""The query that moves rows from the nodes of one level to their children.

The splits are data in two small tables, so the query is the same however many nodes there are:

    WITH coded AS (
        SELECT codes0, y, w, splits.first_key, splits.threshold, (codes0 >> splits.shift) & splits.mask AS code
        FROM rows AS r JOIN splits ON r.node = splits.parent
    ), keyed AS (
        SELECT codes0, y, w,
            first_key + CASE WHEN threshold < 0 OR code = 0 THEN code WHEN code > threshold THEN 2 ELSE 1 END
            AS route_key
        FROM coded
    )
    SELECT codes0, y, w * share AS w, routes.child AS node FROM keyed AS r JOIN routes ON r.route_key = routes.route_key

A row with a missing value matches a route to every child, and so is divided among them.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sqlglot import exp

from sqltree.arrays import Floats, Ints, Mask
from sqltree.binning.encoding import EncodedRows
from sqltree.binning.packing import unpack_code
from sqltree.binning.splits import BinSplits, are_categorical
from sqltree.engines.primitives import PRIME
from sqltree.ragged import RaggedArray, RaggedIndex
from sqltree.syntax import Part, alias, select, sql

UNSEEN, MISSING, LEFT, RIGHT = range(-1, 3)
"""A row's routing key is its node's first key plus one of these or, where a split lists its codes, plus its code."""


@dataclass(frozen=True)
class Routing:
    """Where the rows of some nodes go. The rows of all other nodes are dropped.

    Attributes:
        node: (n_splits,) the number of each node that is split.
        child: (n_branches in all,) the number that the rows of each branch get; -1 drops them.
        share: (n_branches in all,) each branch's share of a row that has no branch of its own.
        has_missing: (n_splits,) whether rows with NULL may arrive, and have no branch.
        has_unseen: (n_splits,) whether rows may arrive with a category that the split does not list.
    """

    node: Ints
    splits: BinSplits
    child: Ints
    share: Floats
    has_missing: Mask
    has_unseen: Mask

    def select(self, rows: Mask) -> Routing:
        """Keep the routing of only some of the splits."""
        branches = rows.repeat(self.splits.n_branches)
        by_branch = self.child[branches], self.share[branches]
        return Routing(self.node[rows], self.splits[rows], *by_branch, self.has_missing[rows], self.has_unseen[rows])

    def keeping(self, nodes: Ints) -> Routing:
        """Also keep the rows of these nodes where they are, by a split of one branch."""
        ones, zeros, no = np.ones_like(nodes), np.zeros_like(nodes), np.zeros(len(nodes), dtype=bool)
        nan = np.full(len(nodes), np.nan)
        stay = BinSplits(zeros, ones, zeros, zeros, RaggedArray(ones, ones), RaggedArray(ones, zeros), nan, nan, nan)
        return Routing(
            np.append(self.node, nodes),
            BinSplits.concatenate([self.splits, stay]),
            np.append(self.child, nodes),
            np.append(self.share, ones),
            np.append(self.has_missing, no),
            np.append(self.has_unseen, no),
        )


class _Routes(NamedTuple):
    """For each route: its split's row, its key less the split's first key, and the index of its branch in `child`."""

    split: Ints
    offset: Ints
    branch: Ints


def route_rows(rows: EncodedRows, routing: Routing, salt: exp.Expr) -> EncodedRows:
    """Return the rows in their children, as further CTEs. Nothing is run.

    `salt` must differ between the splits that a row meets, since it seeds the row's random draws on a large table.
    """
    splits, n_bins = routing.splits, np.array(rows.packing.n_bins)[routing.splits.feature]
    # A split has one threshold, which is above all codes for IS NULL, or else lists the branch of every code.
    null_only = splits.tests_null_only
    has_threshold = null_only | (~are_categorical(rows.mappers)[splits.feature] & (splits.codes.lengths == 2))
    threshold = np.where(null_only, n_bins, np.where(has_threshold, splits.codes.values[splits.codes.index.starts], -1))
    first_key = 2 + RaggedIndex(1 + np.where(has_threshold, RIGHT + 1, n_bins)).starts

    word, shift, mask = rows.packing.field_array[splits.feature].T
    columns = {"word": word, "shift": shift, "mask": mask, "threshold": threshold, "first_key": first_key}
    if word.min() == word.max():
        del columns["word"]
    whole, divided = _whole_routes(rows, routing, threshold, null_only), _divided_routes(routing)
    listed_keys = None
    if routing.has_unseen.any():
        listed_keys = (first_key[whole.split] + whole.offset)[threshold[whole.split] < 0]

    coded = _with_codes(rows, pa.table({"parent": routing.node, **columns}), np.unique(word).tolist())
    return _in_children(_with_keys(coded, listed_keys), _route_table(routing, first_key, whole, divided), salt)


def _whole_routes(rows: EncodedRows, routing: Routing, threshold: Ints, null_only: Mask) -> _Routes:
    """Return the routes of the values that have a branch."""
    splits = routing.splits
    left, right = np.flatnonzero(threshold >= 0), np.flatnonzero((threshold >= 0) & ~null_only)
    missing, listed = np.flatnonzero(splits.missing_branch >= 0), np.flatnonzero(threshold < 0)
    parts = [
        (left, np.full(len(left), LEFT), np.zeros_like(left)),
        (right, np.full(len(right), RIGHT), np.ones_like(right)),
        (missing, np.full(len(missing), MISSING), splits.missing_branch[missing]),
    ]
    if len(listed):
        row, code, branch = _branch_of_each_code(rows, splits[listed])
        parts.append((listed[row], code, branch))
    split, offset, branch = map(np.concatenate, zip(*parts, strict=True))
    return _Routes(split, offset, splits.branch_index.starts[split] + branch)


def _branch_of_each_code(rows: EncodedRows, splits: BinSplits) -> tuple[Ints, Ints, Ints]:
    """Return the split's row, the code and the branch, for every code that has a branch.

    On an ordered feature a listed code also covers the codes down to the one before, and the last covers all above.
    """
    entries, last = splits.codes.index, splits.codes.values.copy()
    first = np.append(0, last[:-1]) + 1
    first[entries.starts] = 1
    last[entries.lasts] = np.array(rows.packing.n_bins)[splits.feature] - 1
    is_category = entries.repeat(are_categorical(rows.mappers)[splits.feature])
    first, last = np.where(is_category, splits.codes.values, [first, last])
    covered = RaggedIndex(last - first + 1)
    return (
        covered.repeat(entries.group),
        covered.repeat(first) + covered.position,
        covered.repeat(splits.branches.values),
    )


def _divided_routes(routing: Routing) -> _Routes:
    """Return the routes of missing and unseen values that have no branch: one to each branch with a share."""
    branches = routing.splits.branch_index
    missing = np.flatnonzero(branches.repeat(routing.has_missing) & (routing.share > 0))
    unseen = np.flatnonzero(branches.repeat(routing.has_unseen) & (routing.share > 0))
    branch = np.append(missing, unseen)
    return _Routes(branches.group[branch], np.repeat([MISSING, UNSEEN], [len(missing), len(unseen)]), branch)


def _route_table(routing: Routing, first_key: Ints, whole: _Routes, divided: _Routes) -> pa.Table:
    """Return each route's `route_key`, `child` and `share`. The shares of a split also divide [0, 1) into ranges."""
    branches = routing.splits.branch_index
    range_end = branches.cumsum(routing.share, branches.sum(routing.share))
    split, offset, branch = map(np.append, whole, divided, strict=True)
    ones = np.ones(len(whole.split))
    share, high = np.append(ones, routing.share[divided.branch]), np.append(ones, range_end[divided.branch])
    columns: dict[str, NDArray[Any]] = {
        "route_key": first_key[split] + offset,
        "child": routing.child[branch].astype(np.int32),  # Every stored row has a node, so the type is narrow.
        "share": share,
        "low": high - share,
        "high": high,
    }
    kept = np.flatnonzero(columns["child"] >= 0)
    if not len(kept):  # A constant table needs a row, and no row has the key 0.
        return pa.table({"route_key": [0], "child": [0], "share": [1.0]})
    return pa.table({name: values[kept] for name, values in columns.items()})


def _with_codes(rows: EncodedRows, splits: pa.Table, words: list[int]) -> EncodedRows:
    """Give each row the `code` of its node's feature, and that node's `first_key` and `threshold`."""
    query = select(
        "SELECT :columns, splits.first_key, splits.threshold, :code AS code "
        "FROM :rows AS r JOIN :splits AS splits ON r.node = splits.parent",
        columns=_row_columns(rows),
        code=unpack_code(words, "splits"),
        rows=rows.relation.table,
        splits=rows.engine.constant_table(splits),
    )
    return rows.then("coded", query)


def _with_keys(rows: EncodedRows, listed_keys: Ints | None) -> EncodedRows:
    """Give each row its `route_key`. With `listed_keys`, a category whose key is not among them is unseen."""
    offset = sql("CASE WHEN threshold < 0 OR code = 0 THEN code WHEN code > threshold THEN 2 ELSE 1 END")
    parts: dict[str, Part] = {"columns": _row_columns(rows), "offset": offset, "rows": rows.relation.table}
    if listed_keys is None:
        return rows.then("keyed", select("SELECT :columns, first_key + :offset AS route_key FROM :rows", **parts))
    query = select(
        "SELECT :columns, first_key + CASE WHEN threshold < 0 AND code > 0 AND listed.route_key IS NULL THEN -1 "
        "ELSE :offset END AS route_key "
        "FROM :rows AS r LEFT JOIN :listed AS listed ON listed.route_key = first_key + code",
        listed=rows.engine.constant_table(pa.table({"route_key": listed_keys})),
        **parts,
    )
    return rows.then("keyed", query)


def _in_children(rows: EncodedRows, routes: pa.Table, salt: exp.Expr) -> EncodedRows:
    """Join each row to the routes of its key."""
    divides = bool((routes["share"].to_numpy() != 1).any())
    weight, condition, route_columns = sql("w" if rows.is_weighted else "1"), None, ["route_key", "child"]
    if divides and rows.is_large:
        weight, condition = _divide_unless_light(rows, weight, salt)
        route_columns += ["share", "low", "high"]
    elif divides:
        weight = sql(":w * share", w=weight)
        route_columns += ["share"]
    is_weighted = rows.is_weighted or divides
    query = select(
        "SELECT :columns, routes.child AS node "
        "FROM :rows AS r JOIN :routes AS routes ON r.route_key = routes.route_key",
        columns=[*rows.value_columns(), *[alias(weight, "w")] * is_weighted],
        rows=rows.relation.table,
        routes=rows.engine.constant_table(routes.select(route_columns)),
    )
    return replace(rows.then("routed", query.where(condition, copy=False)), is_weighted=is_weighted)


def _divide_unless_light(rows: EncodedRows, weight: exp.Expr, salt: exp.Expr) -> tuple[exp.Expr, exp.Expr]:
    """Return a row's new weight and the condition for taking a route, on a large table.

    Fractional rows would multiply without end, so one of low weight is not divided again. It takes one branch whole,
    drawn by its hash in proportion to the shares. Low is under 0.1 up to a million rows, rising to 0.6 at six million.
    """
    engine = rows.engine
    draw = sql(":hash / :p", hash=engine.row_hash([*rows.value_columns(), salt]), p=PRIME)
    is_heavy = sql(":w >= :limit", w=weight, limit=engine.dialect.literal(min(max(1e-7 * rows.n_rows, 0.1), 0.6)))
    condition = sql("CASE WHEN share = 1 OR :heavy THEN TRUE ELSE :u >= low AND :u < high END", heavy=is_heavy, u=draw)
    return sql("CASE WHEN :heavy THEN :w * share ELSE :w END", heavy=is_heavy, w=weight), condition


def _row_columns(rows: EncodedRows) -> list[exp.Expr]:
    return [*rows.value_columns(), *[exp.column("w")] * rows.is_weighted]
