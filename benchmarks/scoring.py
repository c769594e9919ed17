"""Scoring in the database beside exporting the rows to a peer: `python -m benchmarks.scoring [--scale 0.1]`.

The large tree is the default fit of the rows that are scored. LightGBM gets one tree with as many leaves. A peer's time
is its export and its `predict` alone: it computes no metric, ranks no rows and writes no table.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import duckdb

import sqltree
from benchmarks import peers
from benchmarks.tables import SHAPES, create
from benchmarks.timing import machine, race

ALL_WITH_NULLS = SHAPES["measurements"]._replace(with_nulls=list(SHAPES["measurements"].columns))


def exported_prediction(con, peer):
    return peer.predict(peers.export(con, "(SELECT * EXCLUDE y FROM scored)", peer.training).x)


def report(table, calls, peer_name, peer_call, runs):
    *ours, (theirs, _) = race(*calls.values(), peer_call, runs=runs)
    for name, (seconds, _) in zip(calls, ours, strict=True):
        print(f"| {table} | {name} | {seconds:.2f} | {peer_name} | {theirs:.2f} | {theirs / seconds:.2f} |", flush=True)


def large_tree(con, table, runs):
    tree = sqltree.fit("scored", "y", con=con, progress=False)
    peer = peers.fit_lightgbm(con, "sample", max_depth=-1, num_leaves=tree.n_leaves)
    query = tree.to_sql("scored", keep="i3")
    calls = {
        "`evaluate`": partial(tree.evaluate, "scored", con),
        "`segments`": partial(tree.segments, "scored", con),
        "`predict_into`": partial(tree.predict_into, "scores", "scored", con, keep="i3", replace=True),
        "`predict`": partial(tree.predict, "scored", con),
        "`top`": partial(tree.top, "scored", 1000, con, keep="i3"),
        "`top`, every column": partial(tree.top, "scored", 1000, con),
        "Exported SQL": lambda: con.sql(query).to_arrow_table(),
    }
    report(f"{table}, {tree.n_leaves:,} leaves", calls, "LightGBM", partial(exported_prediction, con, peer), runs)


def depth_eight(con, table, runs):
    query = sqltree.fit("sample", "y", con=con, max_depth=peers.DEPTH, prune="none").to_sql("scored", keep=[])
    peer_call = partial(exported_prediction, con, peers.fit_sklearn(con, "sample"))
    report(
        f"{table}, depth 8", {"Exported SQL": lambda: con.sql(query).to_arrow_table()}, "scikit-learn", peer_call, runs
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a factor on the 10 million rows")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print(machine("duckdb", "lightgbm", "scikit-learn"), "\n")
    print("| Table and tree | Call | sqltree, s | Peer | Peer, s | Times as fast |\n" + "|---" * 6 + "|")
    for table, missing in ("No NULLs", 0), ("A tenth missing", 0.1):
        with tempfile.TemporaryDirectory() as folder, duckdb.connect(Path(folder) / "scoring.duckdb") as con:
            for name, rows in ("scored", 10_000_000), ("sample", 1_000_000):
                create(con, name, int(rows * arguments.scale), missing=missing, shape=ALL_WITH_NULLS)
            con.execute("CHECKPOINT")
            large_tree(con, table, arguments.runs)
            depth_eight(con, table, arguments.runs)


if __name__ == "__main__":
    main()
