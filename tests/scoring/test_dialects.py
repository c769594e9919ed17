"""What each dialect promises the compiler, checked on its engine."""

import math
import random
from datetime import UTC, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from sqlglot import exp

from sqltree.dialects import dialect_named
from sqltree.dialects.base import number
from sqltree.model.columns import Kind
from tests.scoring.checks import assert_matches_oracle, predictions
from tests.scoring.trees import cut, groups, one_class_each, random_rows, random_tree


@pytest.fixture
def dialect(scoring_database):
    return dialect_named(scoring_database.name)


@pytest.mark.slow
def test_a_tree_of_2000_leaves(scoring_database):
    tree = random_tree(0, 2000, n_classes=0, mix=False)
    assert_matches_oracle(scoring_database, tree, random_rows(0, 200))


@pytest.mark.slow
def test_a_mixing_tree_of_300_leaves(scoring_database):
    tree = random_tree(0, 300, n_classes=0, mix=True)
    assert_matches_oracle(scoring_database, tree, random_rows(0, 40))


@pytest.mark.parametrize("n_rows", [1, 2000])
def test_constant_rows_can_be_joined(scoring_database, dialect, n_rows):
    labels, scores = ["no", "a longer label", "C:\\d's", "東京"], [1.0, 0.25, 5e9, 1 / 3, -1e-30]
    rows = [(leaf, labels[leaf % 4], scores[leaf % 5]) for leaf in range(n_rows)]
    literals = [
        [str(leaf), dialect.render(dialect.literal(label)), dialect.render(dialect.plain_float(score))]
        for leaf, label, score in rows
    ]
    lines = dialect.constant_rows(["leaf", "score_0", "score_1"], literals)
    assert n_rows <= len(lines) <= n_rows + 2

    wanted = sorted({*range(0, n_rows, 97), n_rows - 1})
    table, commented = scoring_database.load({"id": wanted}), "".join(f"{line} -- a comment\n" for line in lines)
    score = dialect.render(dialect.cast(exp.column("score_1", "scores"), Kind.FLOAT))
    result = scoring_database.run(
        f"SELECT source.id, scores.score_0, {score} FROM {table} AS source LEFT JOIN (\n{commented}) AS scores "
        "ON scores.leaf = CASE WHEN source.id >= 0 THEN source.id ELSE 0 END"
    )
    assert sorted(result) == [rows[leaf] for leaf in wanted]


def decimals(seed, count, max_digits):
    """Doubles of up to this many significant digits, from about 1e-4 to 1e15, some of them whole."""
    rng = random.Random(seed)
    return [float(f"{rng.uniform(-1, 1):.{rng.randint(1, max_digits)}g}e{rng.randint(-3, 15)}") for _ in range(count)]


@pytest.mark.parametrize("max_digits", [6, 15, 17])
def test_plain_floats_are_exact_when_one_case_holds_them_all(scoring_database, dialect, max_digits):
    values = [value for value in decimals(max_digits, 300, max_digits) if "e" not in repr(value)]
    # One literal with an exponent would make the whole CASE a double, and hide how the DECIMALs are converted.
    literals = {value: dialect.plain_float(value) for value in values}
    bare = [value for value in values if "e" not in dialect.render(literals[value]).lower()]
    for expected in bare, values:
        whens = [exp.If(this=number(str(index)), true=literals[value].copy()) for index, value in enumerate(expected)]
        case = dialect.render(dialect.cast(exp.Case(this=exp.column("id"), ifs=whens), Kind.FLOAT))
        table = scoring_database.load({"id": range(len(expected))})
        assert sorted(scoring_database.run(f"SELECT id, {case} FROM {table}")) == [*enumerate(expected)]


def test_sqlite_reads_short_decimals_exactly(sqlite_database):
    dialect, rng = dialect_named("sqlite"), random.Random(0)
    values = [round(rng.uniform(0, 100), rng.randint(4, 13)) for _ in range(30_000)]
    rows = ", ".join(f"({dialect.literal(value).name})" for value in values)
    assert [value for (value,) in sqlite_database.run(f"VALUES {rows}")] == values


def test_helper_columns_can_be_computed_once_and_left_out(scoring_database, dialect):
    table = scoring_database.load({"x": [1]})
    if dialect.star_except:
        star = dialect.render(exp.Star(except_=[exp.column("a"), exp.column("b")]))
        steps = f"one AS (SELECT *, x + 1 AS a FROM {table}), two AS (SELECT *, a * 3 AS b FROM one)"
        query = f"WITH {steps} SELECT {star}, a + b AS total FROM two"
    elif join := dialect.lateral_join:
        fence = dialect.subquery_fence
        steps = f"{join} (SELECT source.x + 1 AS a {fence}) AS one {join} (SELECT one.a * 3 AS b {fence}) AS two"
        query = f"SELECT source.*, a + b AS total FROM {table} AS source {steps}"
    else:
        query = f"SELECT x, a * 4 AS total FROM (SELECT x, x + 1 AS a FROM {table} {dialect.subquery_fence}) AS one"
    assert scoring_database.run(f"-- A comment\n{query}") == [(1, 8)]


def test_the_rows_to_score_may_be_a_with_query(scoring_database):
    query = f"WITH doubled AS (SELECT x * 2 AS x FROM {scoring_database.load({'x': [1, 2]})}) SELECT * FROM doubled"
    statement = one_class_each(cut("x", 3)).to_sql(query, scoring_database.name)
    assert sorted(scoring_database.run(statement)) == [(2, 0), (4, 1)]


@pytest.mark.parametrize("type", [int, Decimal])
def test_whole_thresholds_beyond_64_bits(scoring_database, type):
    if scoring_database.name == "sqlite":
        pytest.skip("SQLite has no such numbers")
    values = [-(2**70), -(2**63) - 1, 2**63, 2**63 + 1, 2**70, 2**70 + 1]
    column = pa.array(map(Decimal, values), pa.decimal128(38))
    tree = one_class_each(cut("x", *map(type, values[:-1])))
    assert predictions(scoring_database, tree, {"x": column}) == [*range(6)]


def test_a_legal_name_is_accepted(scoring_database, dialect):
    texts = ["proba_N/A", "proba_1.5", "proba_${x}", "proba_🌳", "proba_a ", "proba_東京", "proba_" + "x" * 400]
    names = [dialect.render(dialect.identifier(dialect.legal_name(text))) for text in texts]
    inner = ", ".join(f"{index} AS {name}" for index, name in enumerate(names))
    assert scoring_database.run(f"SELECT {', '.join(names)} FROM (SELECT {inner}) AS t") == [tuple(range(len(texts)))]


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["mysql", "mariadb"])
@pytest.mark.parametrize("type", ["VARCHAR(9) CHARACTER SET latin1", "CHAR(9)", "ENUM('téa', 'tea') BINARY"])
@pytest.mark.parametrize("connection_charset", ["utf8mb4", "latin1"])
def test_mysql_compares_text_in_any_character_set(request, engine, type, connection_charset):
    database = request.getfixturevalue(f"{engine}_database")
    database.con.set_character_set(connection_charset)
    database.run(f"CREATE TABLE teas (id INT, x {type})")
    database.run("INSERT INTO teas VALUES (1, 'téa'), (2, 'tea')")
    statement = one_class_each(groups("x", ["other"], ["téa"], ["tea"])).to_sql("teas", "mysql", keep="id")
    assert sorted(database.run(statement)) == [(1, 1), (2, 2)]


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["mysql_unusual", "mariadb_unusual"])
def test_mysql_takes_a_zoned_threshold_outside_the_range_of_its_timestamps(request, engine):
    tree = one_class_each(cut("x", datetime(1960, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)))
    rows = {"x": [datetime(2024, 1, 1, tzinfo=UTC)]}
    assert predictions(request.getfixturevalue(f"{engine}_database"), tree, rows) == [1]


def test_spark_compares_times_that_are_text_of_any_precision(spark_database):
    tree = one_class_each(cut("x", time(11, 59, 59, 999999), time(12), time(12, 0, 0, 500000)))
    table = {"x": ["11:59:59", "12:00", "12:00:00", "12:00:00.000", "12:00:00.5", "12:00:00.51"]}
    assert predictions(spark_database, tree, table) == [0, 1, 1, 1, 2, 3]
    assert tree.predict(spark_database.load(table), spark_database.con).tolist() == [0, 1, 1, 1, 2, 3]


@pytest.mark.parametrize("split", [cut("x", time(12)), groups("x", [time(12)], [time(12, 0, 0, 1)])])
def test_spark_compares_times_when_its_time_type_is_on(spark_database, split):
    spark_database.con.conf.set("spark.sql.timeType.enabled", True)
    try:
        assert predictions(spark_database, one_class_each(split), {"x": [time(12), time(12, 0, 0, 1)]}) == [0, 1]
    finally:
        spark_database.con.conf.unset("spark.sql.timeType.enabled")


@pytest.mark.parametrize(("form", "n"), [("searched", 3000), ("simple", 3000)])
def test_trino_compiles_a_case_of_very_many_whens(trino_database, form, n):
    dialect, x = dialect_named("trino"), exp.column("x")
    tests = (exp.Var(this=f"x <= {i}") if form == "searched" else number(str(i)) for i in range(n))
    whens = [exp.If(this=test, true=dialect.literal(math.sqrt(i))) for i, test in enumerate(tests)]
    case = exp.Case(this=x if form == "simple" else None, ifs=whens, default=dialect.literal(-1.0))
    table = trino_database.load({"x": range(n + 1)})
    result = sorted(trino_database.run(f"SELECT x, {dialect.render(case)} FROM {table}"))
    assert result == [*((i, math.sqrt(i)) for i in range(n)), (n, -1.0)]
