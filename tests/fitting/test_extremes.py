"""The ends of what a table can hold."""

import numpy as np
import pyarrow as pa
import pytest

BIG = 1.7976931348623157e308


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45", "chaid"])
@pytest.mark.parametrize(
    "rows",
    [
        "SELECT 1 AS x, 'a' AS y",
        "SELECT i AS x, 'a' AS y FROM range(50) t(i)",
        "SELECT 1 AS x, NULL::DOUBLE AS gap, NULL::TEXT AS blank, i % 2 AS y FROM range(50) t(i)",
    ],
)
def test_nothing_to_split_gives_a_root(con, fit, algorithm, rows):
    tree = fit(rows, algorithm=algorithm)
    assert tree.n_nodes == 1
    assert set(tree.predict(rows, con=con)) == {tree.classes[0]}


@pytest.mark.parametrize(
    "y",
    [
        [1e-12, 3e-12, 0.1, 1e12],
        [-BIG, -1.0, 1e300, BIG],
        [1e-310, 2e-310, 4e-310, 5e-324],
        [1e9, 1e9 + 1e-6, 1e9 + 1, 0],
    ],
)
def test_targets_of_any_size_come_back(fit, grow, y):
    table = pa.table({"x": [1, 2, 3, 4], "y": y})
    assert grow(table).predict(table).tolist() == y
    assert np.isfinite(fit(pa.concat_tables([table] * 5)).predict(table)).all()


@pytest.mark.parametrize(
    "x",
    [
        pa.array([-BIG, -5e-324, 0.0, 5e-324, BIG]),
        pa.array([-(2**63), -(2**63) + 1, 0, 2**63 - 2, 2**63 - 1]),
        pa.array([0, 1, 2**63, 2**64 - 2, 2**64 - 1], pa.uint64()),
        pa.array(["-1", "0", "1e-20", "2e-20", "1e17"]).cast(pa.decimal128(38, 20)),
    ],
    ids=lambda x: str(x.type),
)
def test_features_at_the_ends_of_their_range(grow, x):
    table = pa.table({"x": x, "y": list("abcde")})
    assert grow(table).predict(table).tolist() == list("abcde")


def test_rows_of_no_weight_leave_no_trace(grow):
    tree = grow("SELECT * FROM (VALUES (1, 'a', 2), (2, 'z', 0), (9, 'b', 2)) v(x, y, w)", weight="w")
    assert (tree.classes, tree.root.threshold) == (["a", "b"], 5)


def test_c45_sees_a_column_of_tiny_values(fit):
    assert fit("SELECT i * 1e-9 AS x, i < 20 AS y FROM range(40) t(i)", algorithm="c45").n_leaves == 2


@pytest.mark.parametrize("max_bins", [10, 3000])
def test_max_bins_limits_the_thresholds(grow, max_bins):
    tree = grow("SELECT i AS x, i AS y FROM range(4500) t(i)", max_bins=max_bins)
    assert 0.8 * max_bins <= tree.n_leaves <= max_bins  # Unlimited, each row would have its own leaf.


def test_classes_that_look_like_one_are_noted(grow):
    assert "'Yes ' and 'yes' differ only in" in grow(pa.table({"x": [1, 2, 3], "y": ["yes", "no", "Yes "]})).notes[0]
    assert not grow(pa.table({"x": [1, 2], "y": ["yes", "no"]})).notes
