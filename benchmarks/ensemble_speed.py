"""Ensembles beside their peers, export included: `python -m benchmarks.ensemble_speed [WORK ...] [--scale 0.1]`.

Each function gives our call and the peer's. A call returns a function for its held-out score, which is not timed.
"""

import argparse
import tempfile
from bisect import bisect_left
from dataclasses import replace
from pathlib import Path

import duckdb
import lightgbm
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, log_loss

import sqltree
from benchmarks import peers, tables
from benchmarks.timing import machine, race

N_TREES, FOREST_LEAVES = 100, 500
PEER_SIZE = {"n_trees": N_TREES, "patience": N_TREES, "learning_rate": 0.1, "max_leaves": 31, "max_depth": 6}


def train_lightgbm(con):
    rows = peers.export(con, "train")
    data = lightgbm.Dataset(rows.x, rows.y, categorical_feature=rows.text)
    return rows, lightgbm.train({"objective": "binary", "verbose": -1}, data, N_TREES)


def peer_score(con, rows, metric, predict):
    held_out = peers.export(con, "held_out", rows)
    return metric(held_out.y, predict(held_out.x))


def boosting(con, n_trees=None):
    def ours():
        model = sqltree.fit_boosted("train", "y", con=con, n_trees=n_trees, progress=False)
        return lambda: model.evaluate("held_out", con).log_loss

    def theirs():
        rows, booster = train_lightgbm(con)
        return lambda: peer_score(con, rows, log_loss, booster.predict)

    return ours, theirs


def boosting_to_the_peers_loss(con):
    """Stop at the first round whose loss is within 0.002 of the peer's. The search for that round is not timed."""
    goal, whole = boosting(con)[1]()() + 0.002, sqltree.fit_boosted("train", "y", con=con, progress=False).model

    def is_reached(n_trees):
        model = replace(whole, trees=whole.trees[:n_trees], outputs=whole.outputs[:n_trees])
        return sqltree.Ensemble(model).evaluate("held_out", con).log_loss <= goal

    return boosting(con, 1 + bisect_left(range(1, len(whole.trees)), True, key=is_reached))


def forest(con):
    def ours():
        model = sqltree.fit_forest("train", "y", con=con, progress=False)
        return lambda: model.evaluate("held_out", con).accuracy

    def theirs():
        rows = peers.export(con, "train")
        model = RandomForestClassifier(N_TREES, max_leaf_nodes=FOREST_LEAVES, n_jobs=-1).fit(rows.x, rows.y)
        return lambda: peer_score(con, rows, accuracy_score, model.predict)

    return ours, theirs


def scoring(con):
    rows, booster = train_lightgbm(con)
    model = sqltree.fit_boosted("train", "y", con=con, **PEER_SIZE)

    def ours():
        chances = model.predict_proba("train", con)[True]
        return lambda: log_loss(rows.y, chances)

    def theirs():
        chances = booster.predict(peers.export(con, "(SELECT * EXCLUDE y FROM train)", rows).x)
        return lambda: log_loss(rows.y, chances)

    return ours, theirs


WORK = {
    "boosting": (boosting, 1_000_000, "LightGBM"),
    "boosting_to_loss": (boosting_to_the_peers_loss, 1_000_000, "LightGBM"),
    "boosting_large": (boosting, 10_000_000, "LightGBM"),
    "forest": (forest, 1_000_000, "scikit-learn"),
    "scoring": (scoring, 1_000_000, "LightGBM"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=list(WORK), help=f"any of {', '.join(WORK)}; all by default")
    parser.add_argument("--scale", type=float, default=1, help="a factor on the rows")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many runs is reported")
    arguments = parser.parse_args()
    print(machine("duckdb", "lightgbm", "scikit-learn"), "\n")
    print("| Work | Rows | sqltree, s | Score | Peer | Its time, s | Its score | Times as fast |\n" + "|---" * 8 + "|")
    for name in arguments.work:
        rivals, n_rows, peer = WORK[name]
        n_rows = int(n_rows * arguments.scale)
        with tempfile.TemporaryDirectory() as folder, duckdb.connect(Path(folder) / "ensembles.duckdb") as con:
            tables.create(con, "train", n_rows)
            tables.create(con, "held_out", 300_000, first=n_rows)
            con.execute("CHECKPOINT")
            (ours, our_score), (theirs, their_score) = race(*rivals(con), runs=arguments.runs, warm_up=False)
            cells = (
                f"{ours:.1f} | {our_score():.4f} | {peer} | {theirs:.1f} | {their_score():.4f} | {theirs / ours:.2f}"
            )
            print(f"| {name} | {n_rows:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
