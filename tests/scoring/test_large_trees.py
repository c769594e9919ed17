"""Deep, wide and many-classed trees: the SQL grows linearly, and every engine's parser accepts it."""

import copy
import pickle
from datetime import datetime, timedelta

import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp

from sqltree import SQLTreeError
from sqltree.analysis import scoring
from sqltree.compiler import compiler, export
from sqltree.dialects import DIALECTS
from tests import oracle
from tests.engines.samples import before_statement
from tests.scoring.checks import assert_matches_oracle, predictions
from tests.scoring.trees import chain, cut, groups, one_class_each, random_rows, random_tree, tree_of


def timestamp(seconds):
    return datetime(2020, 1, 1) + timedelta(seconds=seconds)


def balanced(depth, **options):
    """A complete binary tree on a timestamp column, since timestamp predicates nest the deepest."""

    def preorder(start, stop):
        if stop - start == 1:
            return [(start % 3 + 1, start % 5)]
        middle = (start + stop) // 2
        return [cut("x", timestamp(middle - 1)), *preorder(start, middle), *preorder(middle, stop)]

    return tree_of(preorder(0, 2**depth), **options)


def test_a_chain_deeper_than_any_nesting_limit(scoring_database):
    assert_matches_oracle(scoring_database, chain(70), {"x": [0, 1, 35, 69, 70, None]})


def test_a_depth_of_1200_is_exact_on_sqlite(sqlite_database):
    tree, table = chain(1200), sqlite_database.load({"x": [*range(1201), None]})
    result = sqlite_database.run(f"SELECT {tree.to_case('sqlite')} FROM {table}")
    assert [label for (label,) in result] == [*(["no", "yes"] * 601)[:1201], "no"]


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
@pytest.mark.parametrize("shape", ["deep", "balanced"])
def test_the_documented_limits_on_depth_and_leaves(request, engine, shape):
    database = request.getfixturevalue(f"{engine}_database")
    tree = chain(2000, value=timestamp) if shape == "deep" else balanced(12)
    table = pa.table({"x": [timestamp(0), timestamp(1001), timestamp(5000), None]})
    expected = [oracle.prediction(tree.model, row) for row in table.to_pylist()]
    assert predictions(database, tree, table) == expected
    assert tree.explain(database.load(table), database.con)["prediction"].tolist() == expected


@pytest.mark.parametrize("missing", [pytest.param("fractional", marks=pytest.mark.slow), "branch"])
def test_a_balanced_tree_with_more_levels_than_sqlite_can_nest(sqlite_database, missing):
    assert_matches_oracle(
        sqlite_database, balanced(9, missing=missing), {"x": [*map(timestamp, range(0, 520, 37)), None]}
    )


def test_the_sql_grows_about_linearly_with_the_tree():
    assert len(chain(240).to_case()) < 7 * len(chain(60).to_case())


def test_a_deep_tree_can_be_pickled_and_copied():
    tree = chain(1200)
    assert pickle.loads(pickle.dumps(tree)).model == tree.model
    assert copy.deepcopy(tree).depth == 1200


def test_more_classes_than_a_function_takes_arguments(sqlite_database):
    tree = one_class_each(groups("x", *([f"k{index}"] for index in range(130))))
    assert predictions(sqlite_database, tree, {"x": ["k7", "k129", "new", None]}) == [7, 129, 0, 0]


def test_weight_columns_shorten_the_sql_and_are_not_in_the_result(scoring_database, monkeypatch):
    monkeypatch.setattr(compiler, "MAX_READABLE_LEAVES", 0)
    tree, table = random_tree(3, 20, n_classes=5), random_rows(3, 30)
    inline = tree.to_sql("t", scoring_database.name)
    monkeypatch.setattr(compiler, "MAX_INLINE_WEIGHTS", 0)
    is_shorter = len(tree.to_sql("t", scoring_database.name)) < len(inline) / 2
    assert is_shorter == DIALECTS[scoring_database.name].star_except
    assert_matches_oracle(scoring_database, tree, table)
    result = scoring_database.run(tree.to_sql(scoring_database.load(table), scoring_database.name))
    assert len(result[0]) == table.num_columns + 1


def test_to_case_refuses_a_long_weighted_sum_of_many_classes(monkeypatch):
    monkeypatch.setattr(export, "MAX_CASE_LENGTH", 5000)
    with pytest.raises(SQLTreeError, match="Use to_sql"):
        random_tree(3, 20, n_classes=5).to_case()
    assert random_tree(3, 20, n_classes=5, missing="branch").to_case().startswith("CASE")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses(dialect):
    text = random_tree(5, 7, n_classes=3).to_sql("crm.customers", dialect, proba=True, leaf=True)
    names = sqlglot.parse_one(text, dialect).named_selects
    expected = ["*", "prediction", "proba_c00", "proba_c01", "proba_c02", "leaf"]
    assert names == ([*map(str.upper, expected)] if dialect == "snowflake" else expected)


@pytest.mark.slow
def test_sql_server_never_gets_more_than_ten_levels_of_case():
    def nesting(node):
        return (nesting(node.parent) if node.parent else 0) + isinstance(node, exp.Case | exp.Coalesce)

    for tree in balanced(11), random_tree(1, 300, n_classes=3):
        assert max(map(nesting, sqlglot.parse_one(tree.to_case("tsql"), "tsql").find_all(exp.Case))) <= 10


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.slow
def test_a_weighted_sum_limited_to_the_needed_subtrees_matches_the_oracle(database, monkeypatch, classes):
    monkeypatch.setattr(scoring, "SMALL_TREE_LEAVES", 0)
    monkeypatch.setattr(compiler, "MAX_READABLE_LEAVES", 0)
    tree, table = random_tree(classes, 40, n_classes=classes), random_rows(classes, 40, gaps=0.1)
    assert_matches_oracle(database, tree, table)
    for row in table.to_pylist()[:8]:
        data = database.load(pa.Table.from_pylist([row], table.schema))
        result = tree.predict_proba(data, database.con).iloc[0] if classes else tree.predict(data, database.con)
        assert list(result) == pytest.approx(oracle.estimate(tree.model, row))
        assert tree.explain(data, database.con)["leaf"][0] == oracle.leaf(tree.model, row).id


def test_rows_that_change_between_the_passes_still_get_their_weighted_sum(duckdb_database, monkeypatch):
    monkeypatch.setattr(scoring, "SMALL_TREE_LEAVES", 0)
    tree = chain(8, feature=lambda level: f"x{level}")
    before, after = ({f"x{level}": None if level == null_at else 9 for level in range(8)} for null_at in (7, 0))
    duckdb_database.load({name: pa.array([value], pa.int64()) for name, value in before.items()}, "changing")
    other = duckdb_database.con.cursor()
    with before_statement("COALESCE", lambda: other.execute("UPDATE changing SET x0 = NULL, x7 = 9")):
        result = tree.predict_proba("changing", duckdb_database.con)
    assert list(result.iloc[0]) == pytest.approx(oracle.estimate(tree.model, after))
