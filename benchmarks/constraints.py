"""The cost of constraints and of edits: `python -m benchmarks.constraints [--rows 20000 1000000] [--runs 3]`.

Each figure is a ratio of median times. A constrained fit is compared with the same fit without constraints, and an edit
with a default fit of depth 2.
"""

import argparse
from functools import partial

import duckdb

import sqltree
from benchmarks.tables import create
from benchmarks.timing import machine, race

MONOTONE = {"monotone": {"u0": 1, "u1": -1, "s1": 1, "i2": -1}}
ALL_CONSTRAINTS = {**MONOTONE, "min_leaf": 0.001, "min_events": 5, "cuts": {"u0": 0.05, "i2": 10}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[2000, 20_000, 1_000_000])
    parser.add_argument("--runs", type=int, default=3)
    arguments, con = parser.parse_args(), duckdb.connect()
    print(machine("duckdb"), "\n")
    print("| Rows | `monotone` | All constraints | `split` | `split(at=)` | `grow`, 2 levels | `refit` |")
    print("|---" * 7 + "|")
    for rows in arguments.rows:
        create(con, "train", rows, missing=0.1)
        fit = partial(sqltree.fit, "train", "y", con=con, progress=False)
        fits = race(fit, partial(fit, **MONOTONE), partial(fit, **ALL_CONSTRAINTS), runs=arguments.runs)
        tree = fits[1][1]
        node = max(tree.root.children, key=lambda child: child.n).id
        edits = race(
            partial(fit, max_depth=2),
            partial(tree.split, node, "s1", "train", con),
            partial(tree.split, node, "u4", "train", con, at=[0.3, 0.6]),
            partial(tree.grow, node, "train", con, max_depth=3, progress=False),
            partial(tree.refit, "train", con),
            runs=arguments.runs,
        )
        ratios = [seconds / times[0][0] for times in (fits, edits) for seconds, _ in times[1:]]
        print(f"| {rows:,} |", " | ".join(f"{ratio:.2f}" for ratio in ratios), "|", flush=True)


if __name__ == "__main__":
    main()
