"""100M rows beside 10M, with DuckDB held to 2 GB: `python -m benchmarks.scale [FOLDER]`. It needs 20 GB of disk."""

import multiprocessing
import resource
import sys
import tempfile
from pathlib import Path

import duckdb

import sqltree
from benchmarks.profiling import Recording
from benchmarks.tables import create


def write(path, rows):
    with duckdb.connect(path) as con:
        con.execute("SET enable_progress_bar = false")
        create(con, "train", rows)


def fit(path):
    """Seconds, the process's peak memory in GB, and where the time went."""
    latest = Recording()
    with duckdb.connect(path, read_only=True, config={"memory_limit": "2GB"}) as con:
        with latest.recording():
            sqltree.fit("train", "y", con=con, max_depth=8, prune="none", progress=False)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        return latest.seconds, peak, latest.summary(con)


def in_new_process(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def main():
    print("| Rows | Seconds | Times the first | Peak memory, GB | Profile |\n|---|---|---|---|---|")
    times = []
    for rows in (10**7, 10**8):
        with tempfile.TemporaryDirectory(dir=sys.argv[1] if len(sys.argv) > 1 else None) as folder:
            path = Path(folder) / "scale.duckdb"
            in_new_process(write, path, rows)
            seconds, peak, profile = in_new_process(fit, path)
        times.append(seconds)
        print(f"| {rows:,} | {seconds:.1f} | {seconds / times[0]:.1f} | {peak:.2f} | {profile} |", flush=True)


if __name__ == "__main__":
    main()
