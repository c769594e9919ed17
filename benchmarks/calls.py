"""Every public call, in Python and on the command line, on a small and a large table: `python -m benchmarks.calls`.

Each call runs once with no options, on the table "orders" in a DuckDB file. A model is the one fitted on that table.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from io import BytesIO
from pathlib import Path

import duckdb

import sqltree
from benchmarks.tables import SHAPES, create
from benchmarks.timing import machine, race

SIZES = (1000, 1_000_000)


def time_python(con, folder, timed):
    data = {"data": "train", "con": con}
    timed("rank_features", lambda: sqltree.rank_features(target="y", **data))
    timed("plot_entropy", lambda: sqltree.plot_entropy(target="y", feature="c2", **data).savefig(BytesIO()))
    for fit in (sqltree.fit, sqltree.fit_forest, sqltree.fit_boosted):
        model = timed(fit.__name__, partial(fit, target="y", **data))
        calls = shared_calls(model, data, folder / f"{fit.__name__}.json")
        for name, call in (calls | tree_calls(model, data) if fit is sqltree.fit else calls).items():
            timed(f"{fit.__name__}(...).{name}", call)


def shared_calls(model, data, path):
    return {
        "print": lambda: str(model),
        "predict": lambda: model.predict(**data),
        "predict_proba": lambda: model.predict_proba(**data),
        "predict_into": lambda: model.predict_into("scores", **data, replace=True),
        "evaluate": lambda: model.evaluate(**data),
        "top": lambda: model.top(k=100, **data),
        "to_sql": lambda: model.to_sql("train"),
        "to_case": model.to_case,
        "save": lambda: model.save(path),
        "load": lambda: sqltree.load(path),
    }


def tree_calls(tree, data):
    return {
        "segments": lambda: tree.segments(**data),
        "explain": lambda: tree.explain(**data),
        "rules": tree.rules,
        "to_frame": tree.to_frame,
        "to_html": tree.to_html,
        "to_dot": tree.to_dot,
        "plot": lambda: tree.plot().savefig(BytesIO()),
        "plot_pruning": lambda: tree.plot_pruning().savefig(BytesIO()),
        "plot_partition": lambda: tree.plot_partition("amount0", "day0", **data).savefig(BytesIO()),
        "prune": lambda: tree.prune(n_leaves=8),
        "split": lambda: tree.split(0, "count1", **data),
        "grow": lambda: tree.grow(0, **data, max_depth=2),
        "refit": lambda: tree.refit(**data),
    }


COMMANDS = [
    "rank train --target y --db data.duckdb",
    "fit train --target y --db data.duckdb --save fit.json",
    "fit train.csv --target y",
    "show fit.json",
    "sql fit.json train",
    "predict fit.json train --db data.duckdb -o scores.csv",
    "predict fit.json train.csv -o scores.parquet",
    "evaluate fit.json train --db data.duckdb",
    "split fit.json 0 count1 train --db data.duckdb",
    "refit fit.json train --db data.duckdb",
    "evaluate fit_boosted.json train --db data.duckdb",
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=SIZES, metavar="ROWS")
    sizes = parser.parse_args().sizes
    print(machine("duckdb"), "\n\n| Call | Rows | Seconds |\n|---|---|---|")

    def timed(name, call):
        ((seconds, result),) = race(call, runs=1, warm_up=False)
        print(f"| `{name}` | {n_rows:,} | {seconds:.2f} |", flush=True)
        return result

    for n_rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            with duckdb.connect(f"{folder}/data.duckdb") as con:
                create(con, "train", n_rows, shape=SHAPES["orders"], missing=0.05)
                con.table("train").to_csv(f"{folder}/train.csv")
                time_python(con, Path(folder), timed)
            for command in COMMANDS:
                words = [sys.executable, "-m", "sqltree", *command.split()]
                timed(f"sqltree {command}", partial(subprocess.run, words, cwd=folder, check=True, capture_output=True))


if __name__ == "__main__":
    main()
