"""Every engine must give the same results as DuckDB."""

import logging
from functools import cache

import pandas as pd
import pytest

import sqltree
from tests.engines.samples import FEATURES, assert_same_tree, customers

FITS = {
    "cart": {"target": "churn", "weight": "w", "max_depth": 4},
    "c45": {"target": "churn", "weight": "w", "algorithm": "c45", "max_depth": 4},
    "id3": {"target": "churn", "weight": "w", "algorithm": "id3", "max_depth": 3},
    "chaid": {"target": "churn", "weight": "w", "algorithm": "chaid"},
    "regression": {"target": "spend", "missing": "branch", "max_depth": 3},
    "bins": {"target": "spend > 10", "max_bins": 8, "validation": 0.3, "prune": "reduced_error", "max_depth": 3},
    "by time": {"target": "member", "features": ["spend", "age"], "validate_by": "joined", "max_depth": 3},
}


def fit(name, data, **options):
    return sqltree.fit(data, **{"features": FEATURES} | FITS[name] | options)


@cache
def expected(name):
    """Return the tree that DuckDB fits with these options."""
    return fit(name, customers())


@pytest.fixture
def table(database):
    return database.load(customers())


@pytest.mark.parametrize("name", FITS)
def test_the_tree_is_the_same(database, table, name):
    assert_same_tree(fit(name, table, con=database.con), expected(name))
    assert database.tables() == [table]


@pytest.mark.parametrize("name", ["cart", "c45", "id3", "chaid", "regression"])
def test_a_fit_without_scratch_gives_the_same_tree_and_only_reads(database, table, name, caplog):
    tree = expected(name)
    with caplog.at_level(logging.DEBUG, "sqltree.sql"):
        assert_same_tree(fit(name, table, con=database.con, scratch=False), tree)
    verbs = {message.split()[0] for message in caplog.messages}
    assert "WITH" in verbs
    assert verbs <= {"SELECT", "WITH", "SET", "RESET", "BEGIN", "COMMIT", "SAVEPOINT", "RELEASE", "EXPLAIN"}


def test_a_join_gives_the_same_tree(database):
    rows = customers()
    left, right = database.load(rows.drop(["churn", "w"])), database.load(rows.select(["id", "churn", "w"]))
    query = f"SELECT a.*, b.churn, b.w FROM {left} AS a JOIN {right} AS b ON a.id = b.id"
    assert_same_tree(fit("chaid", query, con=database.con), expected("chaid"))


@pytest.mark.slow
def test_a_large_table_gives_exact_counts_and_an_equally_accurate_tree(database):
    """Above 100,000 rows, samples and held-out rows come from the engine's own hash."""
    rows = customers(101_000)
    options = {"target": "churn", "features": ["age", "income", "plan", "member"], "max_depth": 3}
    tree = sqltree.fit(database.load(rows), con=database.con, **options)
    assert tree.root.n == pytest.approx(len(rows))
    reached = tree.explain(rows)["leaf"].value_counts()
    assert {node.id: node.n for node in tree.nodes if node.is_leaf} == reached.to_dict()
    assert tree.evaluate(rows).accuracy == pytest.approx(
        sqltree.fit(rows, **options).evaluate(rows).accuracy, abs=0.005
    )


CALLS = {
    "predict": lambda tree, data, con: tree.predict(data, con=con).to_frame(),
    "predict_proba": lambda tree, data, con: tree.predict_proba(data, con=con).round(9),
    "explain": lambda tree, data, con: tree.explain(data, con=con).astype(str),
    "evaluate": lambda tree, data, con: pd.DataFrame({"report": [str(tree.evaluate(data, con=con))]}),
    "segments": lambda tree, data, con: tree.segments(data, con=con, by="joined"),
    "top": lambda tree, data, con: tree.top(data, 5, con=con, tie_break="id", keep=["id", "plan"]),
    "rank_features": lambda tree, data, con: sqltree.rank_features(data, "churn", con=con, features=FEATURES),
}


@pytest.mark.parametrize("call", CALLS)
def test_each_call_gives_the_same_frame(database, table, call):
    def run(data, con):
        frame = CALLS[call](expected("cart"), data, con)
        return frame.sort_values(list(frame.columns), key=lambda column: column.astype(str), ignore_index=True)

    pd.testing.assert_frame_equal(run(table, database.con), run(customers(), None), check_dtype=False)
    assert database.tables() == [table]


def test_plots_draw_the_same_shapes(database, table):
    def shapes(data, con):
        figures = [
            expected("cart").plot_partition("age", "income", data, con=con),
            sqltree.plot_entropy(data, "churn", "plan", con=con),
        ]
        return [patch.get_extents().bounds for figure in figures for patch in figure.axes[0].patches]

    assert shapes(table, database.con) == [pytest.approx(bounds) for bounds in shapes(customers(), None)] != []


def test_predict_into_can_replace_the_table_that_it_reads(database, table):
    tree = expected("cart")
    tree.predict_into("scores", table, con=database.con)
    predictions = tree.predict(customers()).tolist()
    assert database.run("SELECT prediction FROM scores ORDER BY id") == [(label,) for label in predictions]

    tree.predict_into("scores", "SELECT * FROM scores WHERE id < 2", con=database.con, keep=["id"], replace=True)
    assert database.run("SELECT * FROM scores ORDER BY id") == list(enumerate(predictions[:2]))
    assert database.tables() == ["scores", table]
