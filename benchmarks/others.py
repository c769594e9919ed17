"""sqltree beside JoinBoost, YDF and orbital, at 1M rows: `python -m benchmarks.others PYTHON [WORK ...]`.

Those peers do not run on Python 3.15, so PYTHON is the interpreter of an environment of their own:

    python3.14 -m venv peers && peers/bin/pip install "duckdb<2" "scikit-learn<1.10" joinboost orbital pandas ydf

JoinBoost takes minutes, so a peer that trains runs once. Each function returns our seconds and the peer's.
"""

import argparse
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np

import sqltree
from benchmarks import older_peers
from benchmarks.ensemble_speed import N_TREES, PEER_SIZE
from benchmarks.tables import create
from benchmarks.timing import machine, race


def seconds(call, *arguments, **options):
    return race(partial(call, *arguments, **options), warm_up=False)[0][0]


def tree(con, folder, peer):
    ours = seconds(sqltree.fit, "train", "y", con=con, max_depth=older_peers.DEPTH, prune="none")
    return ours, float(peer("joinboost_tree"))


def exact(con, folder, peer):
    ours = seconds(sqltree.fit, "train", "y", con=con, max_depth=older_peers.DEPTH, prune="none", max_bins="exact")
    return ours, float(peer("ydf_cart"))


def rounds(con, folder, peer):
    """The time of one round. Ours includes its share of describing and encoding the table."""
    start = partial(sqltree.fit_boosted, "train", "y", con=con, **PEER_SIZE)
    return seconds(start) / N_TREES, float(peer("joinboost_rounds")) / older_peers.JOINBOOST_ROUNDS


def imported(con, folder, peer):
    """Both sides' queries are written beforehand, and run here. orbital's faster form counts."""
    sample, model = older_peers.model_to_import(con)
    peer("orbital")
    queries = [sqltree.from_model(model).to_sql("train", keep=[]), *(path.read_text() for path in folder.glob("*.sql"))]
    (ours, predicted), *theirs = race(*(lambda query=query: con.sql(query).to_arrow_table() for query in queries))
    np.testing.assert_allclose(predicted[0][: len(sample)], model.predict(sample), atol=1e-9)
    return ours, min(taken for taken, _ in theirs)


WORK = {
    "tree": (tree, "regression", "A regression tree of depth 8", "JoinBoost"),
    "exact": (exact, "binary", 'Depth 8, `max_bins="exact"`', "YDF's CART"),
    "rounds": (rounds, "regression", "A round of boosting", "JoinBoost"),
    "imported": (imported, "regression", "Scoring 100 imported trees", "orbital's SQL"),
}


def run_peer(python, folder, job):
    command = [python, older_peers.__file__, job, folder]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip().rpartition("\n")[2]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python")
    parser.add_argument("work", nargs="*", default=list(WORK), help=f"any of {', '.join(WORK)}; all by default")
    arguments = parser.parse_args()
    print(machine("duckdb"), "\n\n| Work | Peer | sqltree, s | Peer, s | Times as fast |\n" + "|---" * 5 + "|")
    for compare, target, work, peer in map(WORK.get, arguments.work):
        with tempfile.TemporaryDirectory() as folder, duckdb.connect() as con:
            create(con, "train", 1_000_000, target)
            con.table("train").to_parquet(f"{folder}/train.parquet")
            ours, theirs = compare(con, Path(folder), partial(run_peer, arguments.python, folder))
        print(f"| {work} | {peer} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
