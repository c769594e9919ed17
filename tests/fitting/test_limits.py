"""At the stated limits a fit works, and past them it is refused."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

pytestmark = pytest.mark.slow

CAPPED = """
import os, resource, sys
os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # Its own pool starts by reserving a gigabyte.
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
import sqltree
try:
    print(sqltree.fit(sys.stdin.read(), "y", **{options}).n_leaves, "leaves")
except sqltree.SQLTreeError as error:
    print(error)
"""


def fit_in_two_gigabytes(query, **options):
    if sys.platform != "linux":
        pytest.skip("Only Linux enforces the cap.")
    program = [sys.executable, "-c", CAPPED.format(options=options)]
    return subprocess.run(program, input=query, check=True, capture_output=True, text=True).stdout


def test_two_thousand_columns(grow):
    x = np.random.default_rng(0).integers(0, 90, (300, 2000))
    tree = grow(pa.table({f"c{i}": x[:, i] for i in range(2000)} | {"y": x[:, 1777] > 40}))
    assert (tree.root.feature, tree.n_leaves) == ("c1777", 2)


def test_a_hundred_thousand_categories(con, grow):
    rows = "SELECT 'k' || i % 100000 AS x, hash(i % 100000) % 2 = 0 AS y FROM range(300000) t(i)"
    assert grow(rows).evaluate(rows, con=con).accuracy == 1


def test_a_thousand_classes(con, grow):
    rows = "SELECT i // 3 AS x, 'c' || i // 3 AS y FROM range(3000) t(i)"
    assert grow(rows, criterion="entropy").evaluate(rows, con=con).accuracy == 1


def test_a_depth_of_two_thousand(con, grow):
    rows = "SELECT i AS x, i % 2 AS y FROM range(2001) t(i)"
    tree = grow(rows)
    assert tree.depth == 2000
    assert tree.evaluate(rows, con=con).accuracy == 1


def test_a_thousand_classes_are_validated_in_two_gigabytes():
    rows = "SELECT hash(i) % 9999 AS noise, i // 10 AS x, 'c' || i // 10 AS y FROM range(10000) t(i)"
    assert fit_in_two_gigabytes(rows, criterion="entropy") == "1000 leaves\n"


def test_a_thousand_classes_by_a_hundred_thousand_values_fit_in_two_gigabytes():
    rows = "SELECT i AS x, 'c' || i // 100 AS y FROM range(100000) t(i)"
    assert fit_in_two_gigabytes(rows, criterion="entropy", prune="none", max_depth=2) == "4 leaves\n"


PAST = {
    "5,000 columns are more than the limit": f"SELECT {', '.join(f'1 AS c{i}' for i in range(5000))}, 1 AS y",
    "2,000,000 categories, more than the limit": "SELECT 'k' || i // 2 AS x, i % 2 AS y FROM range(4000000) t(i)",
    "2,000,000 classes, more than the limit": "SELECT i AS x, 'c' || i // 2 AS y FROM range(4000000) t(i)",
    "deeper than the limit of 2,500": "SELECT i AS x, i % 2 AS y FROM range(2600) t(i)",
}


@pytest.mark.parametrize("cause", PAST)
def test_input_past_a_limit_is_refused_in_two_gigabytes(cause):
    assert cause in fit_in_two_gigabytes(PAST[cause], prune="none")
