"""Past 100,000 rows: bins, sibling subtraction, low-weight fractional rows, a held-out share and bounded growth."""

import logging

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import sqltree
from benchmarks.tables import create, uniform
from sqltree.engines.base import Engine
from tests.fitting.tables import assert_same_tree, random_table


@pytest.fixture(scope="module")
def noisy(con):
    create(con, "noisy", 130_000, missing=0.3)
    return "noisy"


@pytest.mark.parametrize("sign", [1, -1])
def test_a_rule_for_the_top_twentieth_of_a_percent_is_found(con, grow, sign):
    con.execute(f"""
        CREATE OR REPLACE TABLE tail AS
        SELECT {sign} * pow(u, -0.8) AS x, {uniform(2)} AS noise, u < 0.0005 AS y
        FROM (SELECT i, {uniform(sign + 5)} AS u FROM range(1000000) t(i))
    """)
    found = grow("tail", max_depth=2).evaluate("tail", con=con)
    precision, recall = found.precision[True], found.recall[True]
    assert 2 * precision * recall / (precision + recall) >= 0.9


@pytest.mark.parametrize("classes", [0, 3])
def test_few_distinct_values_give_the_exact_tree(grow, classes):
    table = random_table(1, rows=110_000, classes=classes, missing=0.1)
    options = {"max_depth": 5, "missing": "branch"}
    assert_same_tree(grow(table, **options), grow(table, max_bins="exact", **options))


@pytest.mark.parametrize(
    "value",
    [
        "u",
        "exp(40 * u)",
        "CASE WHEN u < 0.01 THEN '-inf'::DOUBLE WHEN u < 0.5 THEN u * 1e-9 ELSE 1e9 + u END",
        "tan(3.14 * (u - 0.5))",
        "1e9 + u * 1e-3",
        "round(u, 3)::FLOAT",
        "(u * 1e6)::DECIMAL(18, 4)",
        "9007199254740992 + (u * 5000)::BIGINT",
        "DATE '1900-01-01' + (u * 60000)::INT",
        "TIMESTAMP '2024-01-01' + to_microseconds((u * 20000)::BIGINT)",
        "TIMESTAMPTZ '2024-01-01 00:00:00+02' + to_seconds((u * 1e8)::BIGINT)",
        "TIME '00:00:00' + to_microseconds((u * 8e10)::BIGINT)",
    ],
)
@pytest.mark.parametrize("known", ["i % 50 > 0", "true"])
@pytest.mark.slow
def test_binned_cuts_send_rows_where_the_exported_sql_does(con, grow, value, known):
    con.execute(f"""
        CREATE OR REPLACE TABLE binned AS
        SELECT CASE WHEN {known} THEN {value} END AS x, sin(60 * u) AS y
        FROM (SELECT i, {uniform(1)} AS u FROM range(101000) t(i))
    """)
    tree = grow("binned", max_depth=6, missing="branch")
    counted = dict(con.sql(f"SELECT {tree.to_case(leaf=True)}, count(*) FROM binned GROUP BY 1").fetchall())
    assert counted == {node.id: node.n for node in tree.nodes if node.is_leaf}
    assert len(counted) > 16


def test_more_bins_than_the_sample_has_values_lose_no_row(grow):
    rows = "SELECT i / 7 AS x, i > 90000 AS y FROM range(150000) t(i)"
    tree = grow(rows, max_bins=np.int64(10**6), seed=np.int64(1), max_depth=1)
    assert tree.root.threshold == pytest.approx(90000 / 7, abs=3)
    assert tree.root.children[0].n == int(tree.root.threshold * 7) + 1


@pytest.mark.parametrize("missing", [None, "fractional"])
@pytest.mark.slow
def test_threads_change_nothing_and_fractional_rows_add_up(con, fit, noisy, missing):
    tree = fit(noisy, max_depth=7, missing=missing)
    with duckdb.connect(config={"threads": 1}) as single:
        rows = con.sql(f"FROM {noisy} ORDER BY u1").to_arrow_table()
        assert_same_tree(tree, sqltree.fit(rows, "y", con=single, max_depth=7, missing=missing))
    assert tree.root.n == pytest.approx(130_000)
    for node in tree.nodes:
        assert node.is_leaf or sum(child.n for child in node.children) == pytest.approx(node.n)


@pytest.mark.parametrize(("options", "missing"), [({}, "branch"), ({"mix": True}, "fractional")])
def test_a_large_cart_tree_learns_the_branch_of_null_unless_it_mixes(grow, options, missing):
    rows = "SELECT CASE WHEN i % 10 > 0 THEN i END AS x, COALESCE(x < 20000, TRUE) AS y FROM range(101000) t(i)"
    tree = grow(rows, max_depth=1, **options)
    assert (tree.evaluate(rows).accuracy > 0.99) == (missing == "branch")
    assert tree.root.children[0].n == pytest.approx(28_100 if missing == "branch" else 20_000, rel=0.03)


def test_the_seed_decides_the_rows_that_are_held_out(fit):
    table = random_table(0, rows=110_000, missing=0)
    losses = [fit(table, max_depth=1, seed=seed).pruning_path().validation_loss[0] for seed in (1, 1, 2)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-9)
    assert losses[0] != pytest.approx(losses[2], rel=1e-5)


def test_tied_splits_go_to_the_first_column(grow):
    rows = "FROM (VALUES (1, 4, 0.1), (2, 3, 0.2), (3, 2, 0.7), (4, 1, 0.9)) v(a, b, y), range(125000) t(i)"
    tree = grow(f"SELECT a, b, y {rows} ORDER BY hash(i, a)")
    assert {node.feature for node in tree.nodes} == {"a", None}


def test_few_distinct_rows_are_spread_over_both_sides_of_validation(fit):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 2, (2, 200_000))
    tree = fit(pa.table({"a": a, "b": b, "y": rng.random(200_000) < 0.3 + 0.1 * a}))
    assert tree.root.feature == "a"
    assert tree.root.n == 200_000


def test_large_noise_stops_growing_early(fit):
    tree = fit(f"SELECT {uniform(0)} AS a, {uniform(1)} AS b, {uniform(2)} < 0.5 AS y FROM range(150000) t(i)")
    assert tree.n_leaves <= 3
    assert tree.pruning_path().n_leaves[0] < 100


@pytest.mark.slow
def test_what_a_binned_fit_fetches_does_not_grow_with_the_rows(con, grow, monkeypatch):
    fetched, fetch = [], Engine.fetch
    monkeypatch.setattr(Engine, "fetch", lambda *call: fetched.append(fetch(*call)) or fetched[-1])

    def cells(rows):
        create(con, "sized", rows)
        fetched.clear()
        grow("sized", max_depth=3)
        return sum(table.num_rows * table.num_columns for table in fetched)

    assert cells(600_000) < 1.05 * cells(150_000)


@pytest.mark.slow
def test_without_scratch_nothing_is_created(grow, noisy, caplog):
    with caplog.at_level(logging.DEBUG, "sqltree"):
        tree = grow(noisy, max_depth=3, missing="fractional", scratch=False)
    assert caplog.messages
    assert not [statement for statement in caplog.messages if statement.startswith("CREATE")]
    assert_same_tree(tree, grow(noisy, max_depth=3, missing="fractional"))


@pytest.mark.parametrize("validated", [{"validation": "SELECT * FROM copies LIMIT 9"}, {"validate_by": "day"}])
@pytest.mark.slow
def test_the_copies_of_a_row_are_divided_however_low_the_weight_of_each(con, grow, validated):
    con.execute("""
        CREATE OR REPLACE TABLE copies AS
        SELECT CASE WHEN i % 997 > 0 THEN i % 64 END AS x, COALESCE(x * x % 97, 0) AS y, i % 7 AS day
        FROM range(119000) t(i)
    """)
    options = {"features": ["x"], "min_leaf": 200, "missing": "fractional"}
    assert_same_tree(grow("copies", **options, **validated), grow("copies", max_bins="exact", **options, **validated))


@pytest.mark.parametrize("source", ["a table", "a table with a column named rowid", "a view", "a frame"])
@pytest.mark.slow
def test_a_wide_table_is_encoded_in_stages_that_keep_its_rows_together(con, grow, source):
    columns = ", ".join(f"{uniform(k)} AS {'rowid' if k == 0 and 'rowid' in source else f'x{k}'}" for k in range(30))
    rows = f"SELECT *, (x1 > 0.3) <> (x29 > 0.6) AS y FROM (SELECT {columns} FROM range(101000) t(i))"
    name = source.replace(" ", "_")
    con.execute(f"CREATE {'VIEW' if 'view' in source else 'TABLE'} {name} AS {rows}")
    tree = grow(con.table(name).to_arrow_table() if "frame" in source else name, max_depth=2)
    counted = dict(con.sql(f"SELECT {tree.to_case(leaf=True)}, count(*) FROM {name} GROUP BY 1").fetchall())
    assert counted == {node.id: node.n for node in tree.nodes if node.is_leaf}
    assert {node.feature for node in tree.nodes} == {"x1", "x29", None}
