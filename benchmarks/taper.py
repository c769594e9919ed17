"""The time of the default fit as a table grows: `python -m benchmarks.taper [--runs 3]`.

The defaults taper with the size of the table. A ratio above 1.5 would be a cliff: a fit that takes much longer than
the same fit on twice the rows.
"""

import argparse
from functools import partial

import duckdb

import sqltree
from benchmarks.tables import create, create_smooth
from benchmarks.timing import machine, race

SERIES = [[1000 * 2**k for k in range(10)], [1560 * 2**k for k in range(9)]]
"""Each size is twice the one before. Those of the second lie just below the sizes at which a default changes."""
TABLES = {
    "Noisy, two classes": create,
    "Noisy, two classes, NULLs": partial(create, missing=0.2),
    "Noisy, regression": partial(create, target="regression"),
    "Noisy, regression, NULLs": partial(create, target="regression", missing=0.2),
    "Smooth, two classes": create_smooth,
    "Smooth, two classes, NULLs": partial(create_smooth, missing=0.1),
    "Smooth, regression": partial(create_smooth, regression=True),
    "Smooth, regression, NULLs": partial(create_smooth, regression=True, missing=0.1),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs, con = parser.parse_args().runs, duckdb.connect()
    sizes = sorted(size for series in SERIES for size in series)
    print(machine("duckdb"), "\n")
    print("| Table | Worst ratio | At |", " | ".join(f"{size:,}" for size in sizes), "|")
    print("|---" * (len(sizes) + 3) + "|")
    for name, make in TABLES.items():
        for size in sizes:
            make(con, f"rows{size}", size)
        fits = [partial(sqltree.fit, f"rows{size}", "y", con=con, progress=False) for size in sizes]
        seconds = {size: taken for size, (taken, _) in zip(sizes, race(*fits, runs=runs), strict=True)}
        ratio, at = max((seconds[size] / seconds[2 * size], size) for size in sizes if 2 * size in seconds)
        print(
            f"| {name} | {ratio:.2f} | {at:,} |", " | ".join(f"{seconds[size]:.1f}" for size in sizes), "|", flush=True
        )


if __name__ == "__main__":
    main()
