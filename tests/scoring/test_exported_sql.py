"""The form of the exported SQL: its comments, its length, its options, and the faster forms for a large tree."""

import re

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sqltree
from sqltree import SQLTreeError
from sqltree.compiler import compiler, leaf_lookup
from sqltree.dialects import DIALECTS
from tests import oracle
from tests.scoring.checks import assert_matches_oracle, scores
from tests.scoring.trees import churn, cut, groups, one_class_each, random_rows, random_tree, tree_of


@pytest.fixture(scope="module")
def four_classes():
    rows = """
        SELECT (HASH(i, 1) % 1000) / 7 AS a, (HASH(HASH(i), 2) % 1000) / 7 AS b, 'k' || i % 7 AS k,
            'class ' || (FLOOR(a / 30) + FLOOR(b / 50) + (i % 7 < 3)::INT)::INT % 4 AS y
        FROM range(900) t(i)
    """
    tree = sqltree.fit(rows, "y")
    assert 20 < tree.n_leaves < 60
    return tree


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_leaf_takes_at_most_four_lines_or_nine_with_probabilities(four_classes, dialect):
    assert len(four_classes.to_sql("t", dialect).splitlines()) <= 4 * four_classes.n_leaves
    assert len(four_classes.to_sql("t", dialect, proba=True, leaf=True).splitlines()) <= 9 * four_classes.n_leaves


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("keep", [None, "id"])
def test_the_tree_is_written_once_with_a_comment_on_each_leaf(four_classes, dialect, keep):
    text = four_classes.to_sql("t", dialect, keep=keep, proba=True, leaf=True)
    assert text.startswith(f"-- Classification tree for y: {four_classes.n_leaves} leaves")
    found = re.findall(r"-- leaf (\d+): ([\d,]+) rows?, class \d rate [\d.]+$", text, re.MULTILINE)
    assert sorted((int(id), int(n)) for id, n in found) == [(leaf.id, leaf.n) for leaf in four_classes.model.leaves]


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "spark", "snowflake"])
def test_nan_is_cleaned_once_for_each_column_and_thresholds_are_plain(dialect):
    tree = tree_of([cut("x", 2.5), cut("x", 0.25), (9, 1), (1, 8), cut("x", 43.35), (3, 1), (0, 2)], mix=False)
    text = tree.to_sql("t", dialect, proba=True)
    assert text.count("NaN") == 1
    assert re.findall(r"x__clean \S+ (\S+) THEN", text) == ["2.5", "43.35", "0.25"]


@pytest.mark.parametrize("mix", [False, True])
def test_helper_columns_stay_out_of_the_result(scoring_database, mix):
    tree, table = random_tree(2, 12, n_classes=3, mix=mix), random_rows(2, 30)
    text = tree.to_sql(scoring_database.load(table), scoring_database.name, proba=True, leaf=True)
    for row, result in zip(table.to_pylist(), sorted(scoring_database.run(text)), strict=True):
        label, *probabilities, leaf = result[table.num_columns :]
        assert (label, leaf) == (oracle.prediction(tree.model, row), oracle.leaf(tree.model, row).id)
        assert probabilities == pytest.approx(oracle.estimate(tree.model, row))


def test_a_helper_column_takes_no_name_that_is_in_use(duckdb_database):
    names = ["a b", "a_b", "a_b__clean", "9", "é"]
    tree = tree_of([*(item for name in names for item in (cut(name, 0.5), (1, 2))), (9, 0)], mix=False)
    table = {name: [float(row != index) for row in range(6)] for index, name in enumerate(names)}
    assert_matches_oracle(duckdb_database, tree, table)


def test_mixing_names_each_weight_and_computes_it_once():
    text = churn().to_sql("t", proba=True)
    assert text.count("age__clean <= 30.5") == 1
    assert "sqltree_branch_2 * sqltree_branch_3 AS sqltree_weight_3, -- leaf 3: 40 rows, yes rate 0.1" in text
    assert re.search(r"0.75 \* sqltree_weight_1\s+\+ 0.1 \* sqltree_weight_3\s+\+ 0.6 \* sqltree_weight_4", text)


HOSTILE = "a\n1/0 {{ 1/0 }} {% x {# ${y} %s ?;\r\u2028\\"


def test_names_and_values_in_comments_stay_text(duckdb_database):
    tree = tree_of([cut("x", 1), (3, 1), (1, 3)], classes=("no", HOSTILE[:28]), target={"name": HOSTILE}, mix=False)
    comments = re.findall("-- .*", tree.to_sql("t"))
    assert len(comments) == 3
    assert all(comment.isprintable() and not re.search(r"[{}%$?;]|\\$", comment) for comment in comments)
    assert_matches_oracle(duckdb_database, tree, {"x": [1, 2]})


def test_a_value_that_looks_like_jinja_is_safe_to_paste_into_a_template(scoring_database):
    values = ["{{ a }}", "{% b", "{# c", "{{{"]
    tree = one_class_each(groups("x", *([value] for value in values)), mix=False)
    assert not re.search("{[{%#]", tree.to_case(scoring_database.name))
    assert_matches_oracle(scoring_database, tree, {"x": values})


def test_in_a_template_only_the_table_is_jinja():
    text = one_class_each(groups("{{ a }}", ["b"], ["c"]), mix=False).to_sql("{{ ref('t') }}")
    assert """source."{{ '{' }}{ a }}" =""" in text
    assert text.endswith("FROM {{ ref('t') }} AS source")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_query_is_exported_as_it_was_written(dialect):
    text = churn(mix=False).to_sql("WITH c AS (SELECT * FROM t) SELECT * FROM c", dialect)
    if dialect == "tsql":  # There, WITH can only start a statement.
        assert text.splitlines()[1:3] == ["WITH c AS (SELECT * FROM t)", "SELECT"]
        assert "FROM (SELECT * FROM c) AS source" in text
    else:
        assert "FROM (WITH c AS (SELECT * FROM t) SELECT * FROM c) AS source" in text


@pytest.mark.parametrize("mix", [False, True])
def test_digits_round_the_scores_but_no_threshold_or_label(duckdb_database, mix):
    tree = tree_of([cut("x", 0.123456789), (2, 1), (4999, 5001)], mix=mix)
    rows = {"x": [0.123456789, 0.12345679]}
    assert scores(duckdb_database, tree, rows, proba=True, digits=2) == [("no", 0.67, 0.33), ("yes", 0.5, 0.5)]
    assert duckdb_database.run(f"SELECT {tree.to_case(proba=True, digits=3)} FROM (SELECT 0e0 AS x)") == [(0.333,)]
    regression = tree_of([cut("x", 1.0), (1, 12345.678), (1, -0.00012345)], classes=(), mix=mix)
    assert scores(duckdb_database, regression, {"x": [1.0, 2.0]}, digits=3) == [(12300,), (-0.000123,)]


@pytest.mark.parametrize("digits", [0, 18, 2.5, True])
def test_digits_must_be_a_count(digits):
    with pytest.raises(SQLTreeError, match="digits must be a whole number"):
        churn().to_sql("t", digits=digits)


@pytest.mark.parametrize(
    ("classes", "proba", "expected"),
    [
        (("bad", "good"), ["bad"], ["proba_bad"]),
        (("bad", "good"), "good", ["proba_good"]),
        (("bad", "good"), [], []),
        ((False, True), True, ["proba_false", "proba_true"]),
        ((False, True), False, []),
        ((False, True), [False], ["proba_false"]),
        ((0, 1), [1, 0], ["proba_1", "proba_0"]),
    ],
)
def test_proba_selects_classes(classes, proba, expected):
    tree = tree_of([cut("x", 1), (3, 1), (1, 3)], classes, mix=False)
    result = duckdb.sql(tree.to_sql("SELECT 0 AS x", keep=[], proba=proba)).df()
    assert list(result.columns) == ["prediction", *expected]
    assert [result[name][0] for name in expected] == [0.75 if name[6:] in "bad false 0" else 0.25 for name in expected]


def test_proba_names_a_class_that_does_not_exist():
    with pytest.raises(SQLTreeError, match='Did you mean "yes"'):
        churn().to_sql("t", proba=["yess"])


@pytest.mark.parametrize("missing", [0, 1])
def test_exported_sql_takes_nan_in_parquet_as_missing(tmp_path, duckdb_database, missing):
    pq.write_table(pa.table({"x": [1.0, 2.0, float("nan")]}), path := tmp_path / "a.parquet")
    duckdb_database.con.execute(f"CREATE VIEW v AS FROM '{path}'")
    for threshold in 0.5, 5.5:
        tree = one_class_each(cut("x", threshold, missing=missing), mix=False)
        expected = [int(threshold < 1)] * 2 + [missing]
        assert [row[-1] for row in duckdb_database.run(tree.to_sql("v"))] == expected
        assert [row[0] for row in duckdb_database.run(f"SELECT {tree.to_case()} FROM v")] == expected


@pytest.fixture
def every_tree_is_large(monkeypatch):
    monkeypatch.setattr(compiler, "MAX_READABLE_LEAVES", 0)
    monkeypatch.setattr(compiler, "MIN_SORTED_LEAVES", 0)
    monkeypatch.setattr(compiler, "SORT_DEPTH", 2)
    monkeypatch.setattr(leaf_lookup, "MAX_WHENS", 3)


@pytest.mark.parametrize(("seed", "classes", "mix"), [(0, 0, False), (1, 3, False), (2, 2, True)])
def test_the_forms_for_a_large_tree_match_the_oracle(scoring_database, every_tree_is_large, seed, classes, mix):
    assert_matches_oracle(scoring_database, random_tree(seed, 30, classes, mix=mix), random_rows(seed, 60))


def test_rows_that_are_sorted_for_speed_come_back_in_their_order(every_tree_is_large):
    tree, table = random_tree(4, 30, 0, mix=False), random_rows(4, 300)
    expected = pytest.approx([oracle.prediction(tree.model, row) for row in table.to_pylist()])
    con = duckdb.connect()
    con.from_arrow(table).create("t")
    con.execute("SET default_order = 'desc'")
    text = tree.to_sql("t", keep="id")
    assert "sqltree_sorted" in text
    assert "GET_BIT" in text
    assert con.sql(text).df()["prediction"].tolist() == expected
    assert tree.predict(table).tolist() == expected
    assert tree.explain(table)["prediction"].tolist() == expected
    tree.predict_into("scores", "t", con, keep="id")
    assert con.table("scores").df()["prediction"].tolist() == expected
