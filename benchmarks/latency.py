"""What a user waits for at the prompt: `python -m benchmarks.latency`.

The calls on a tree are timed at two sizes. A ratio well above 4 would mean that the time grows faster than the tree.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb
from sklearn.datasets import load_iris

import sqltree
from benchmarks.tables import create
from benchmarks.timing import machine, race


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def main():
    print(machine("duckdb"), "\n\n| Call | Seconds |\n|---|---|")
    iris = load_iris(as_frame=True).frame
    fit_iris = partial(sqltree.fit, iris, "target", task="classification")
    con = duckdb.connect()
    create(con, "train", 200_000)
    create(con, "test", 10_000, first=10**10)
    calls = {
        "`import sqltree`": python("-c", "import sqltree"),
        "`from sqltree import fit`": python("-c", "from sqltree import fit"),
        "`sqltree --help`": python("-m", "sqltree", "--help"),
        "Default fit on 150 rows": fit_iris,
        "`predict` on one row": partial(fit_iris().predict, iris.head(1)),
        "`rank_features`, 200,000 x 20": partial(sqltree.rank_features, "train", "y", con),
    }
    for name, call in calls.items():
        print(f"| {name} | {race(call)[0][0]:.3f} |", flush=True)

    print("\n| Call | 1,250 leaves, s | 5,000 leaves, s | Ratio |\n|---|---|---|---|")
    trees = [sqltree.fit("train", "y", con=con, prune="none", max_leaves=leaves) for leaves in (1250, 5000)]
    with tempfile.TemporaryDirectory() as folder:

        def path(tree):
            return Path(folder) / f"{tree.n_leaves}.json"

        calls = {
            "`print`": str,
            "`evaluate`, 10,000 rows": lambda tree: tree.evaluate("test", con=con),
            "`explain`, 10,000 rows": lambda tree: tree.explain("test", con=con),
            "`rules`": lambda tree: tree.rules(),
            "`to_sql`": lambda tree: tree.to_sql("test"),
            "`save`": lambda tree: tree.save(path(tree)),
            "`load`": lambda tree: sqltree.load(path(tree)),
        }
        for name, call in calls.items():
            (small, _), (large, _) = race(*(partial(call, tree) for tree in trees))
            print(f"| {name} | {small:.2f} | {large:.2f} | {large / small:.1f} |", flush=True)

    tree = sqltree.fit("train", "y", con=con, prune="none", max_leaves=700)
    row = con.sql("FROM test LIMIT 1").df().assign(**{tree.root.feature: None})
    print(f"\n`predict` on one row with a NULL, at 700 leaves: {race(partial(tree.predict, row))[0][0]:.3f} s")


if __name__ == "__main__":
    main()
