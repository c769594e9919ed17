"""Edge cases of values, names and types, in each dialect whose SQL is executed."""

import math
import random
import struct
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

import sqltree
from sqltree.dialects import dialect_named
from sqltree.model.splits import Split
from tests.scoring.checks import assert_matches_oracle, predictions, scores
from tests.scoring.trees import cut, groups, one_class_each, tree_of

NOON = datetime(2024, 3, 10, 12)
MICROSECOND = timedelta(microseconds=1)

ASCENDING = {
    "single precision": pa.array([0.1, 1.0000001, 1.0000002, 1.0000004], pa.float32()),
    "neighbouring doubles": [1.0000000000000002, 1.0000000000000004, 10.0],
    "ends of the doubles": [-math.inf, -1.7976931348623157e308, -1e-300, 0.0, 5e-324, 1.7976931348623157e308, math.inf],
    "large integers": [-(2**63), 2**53, 2**53 + 1, 2**63 - 1],
    "decimals": [Decimal("-0.01"), Decimal("0.10"), Decimal("0.11"), Decimal("1234567.89")],
    "dates": [date(1901, 1, 1), date(2024, 2, 28), date(2024, 2, 29)],
    "times": [time(0), time(12), time(12, 0, 0, 1), time(23, 59, 59, 999999)],
    "timestamps": [NOON - MICROSECOND, NOON, NOON + MICROSECOND],
    "zoned timestamps": [NOON.replace(tzinfo=UTC) + step * MICROSECOND for step in range(3)],
}


@pytest.mark.parametrize("kind", ASCENDING)
def test_adjacent_values_fall_on_the_right_sides_of_a_threshold(scoring_database, kind):
    values = pa.array(ASCENDING[kind])
    if kind == "ends of the doubles" and not scoring_database.has_infinity:
        values = values[1:-1]
    tree = one_class_each(cut("x", *values.to_pylist()[:-1]))
    if kind == "times" and scoring_database.name in ("spark", "databricks"):
        values = values.cast(pa.string())  # Spark's TIME type is off by default.
    assert predictions(scoring_database, tree, {"x": values}) == [*range(len(values))]


@pytest.mark.parametrize("split", [cut("x", 0.1), groups("x", [0.1, 0.2], [0.10000000149011612, 0.3])])
def test_a_float32_is_compared_by_its_exact_double_value(scoring_database, split):
    assert predictions(scoring_database, one_class_each(split), {"x": pa.array([0.1], pa.float32())}) == [1]


def test_doubles_are_read_back_exactly(scoring_database):
    rng, dialect = random.Random(0), dialect_named(scoring_database.name)
    doubles = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(150)] + [rng.random() for _ in range(150)]
    doubles = [*filter(math.isfinite, doubles)]
    literals = ", ".join(f"{dialect.render(dialect.literal(value))} AS v{index}" for index, value in enumerate(doubles))
    assert scoring_database.run(f"SELECT {literals}") == [tuple(doubles)]


@pytest.mark.parametrize("mix", [True, False])
@pytest.mark.parametrize("split", [cut("x", 3.0), cut("x", 3.0, missing=0), Split("x", missing=1)])
def test_nan_is_missing(scoring_database, split, mix):
    tree = tree_of([split, (3, 0), (0, 1)], mix=mix)
    largest = math.inf if scoring_database.has_infinity else 1e308
    assert_matches_oracle(scoring_database, tree, {"x": [-largest, 3, largest, math.nan, None]})


def test_an_unseen_category_is_divided_between_branches(scoring_database):
    north = [groups("x", ["blue"], ["green"], ["red"]), (1, 0), (0, 0), (0, 2)]
    tree = tree_of([groups("g", ["n"], ["s"]), *north, (5, 0)])
    rows = {"g": ["n", "n", "z", "n"], "x": ["pink", "green", "red", "blue"]}
    assert predictions(scoring_database, tree, rows) == ["yes", "yes", "no", "no"]


TEXTS = ["O'Hare", "a,b", "C:\\", "5% ? $1 ${x}", "東京", "tea", "tea ", "Tea", "NULL", "", "a\n  THEN b", ":x", "/*"]
TEXTS += ["C:\\d", "\\\n", "a\tb\r", '"', "téa", "🌳", "🌲"]


def test_special_characters_are_escaped_in_categories_and_labels(scoring_database):
    texts = sorted(TEXTS)
    leaves = [[int(label == text) for label in texts] for text in texts]
    tree = tree_of([groups("x", *([text] for text in texts)), *leaves], texts)
    assert predictions(scoring_database, tree, {"x": [*texts, "other"]}) == [*texts, texts[0]]


@pytest.mark.parametrize("name", ["order", 'a.b "in"', "rowid", "prediction", "source", "x`y", "two\nlines"])
def test_column_names_are_quoted(scoring_database, name):
    assert predictions(scoring_database, one_class_each(cut(name, 1)), {name: [1, 2]}) == [0, 1]


def test_tied_classes_go_to_the_first(scoring_database):
    two = tree_of([cut("x", 1), (0.3, 0), (0, 0.1 + 0.2)], ("a", "b"))
    three = tree_of([cut("x", 1, 2), (0.1, 0, 0), (0, 0.3, 0), (0, 0, 0.1 + 0.2)], ("a", "b", "c"))
    assert predictions(scoring_database, two, {"x": [None, 2]}) == ["a", "b"]
    assert predictions(scoring_database, three, {"x": [None, 3]}) == ["b", "c"]


def test_leaf_values_of_very_different_sizes(scoring_database):
    tree = tree_of([cut("x", 1, 2), (1, 1e-15), (1, 1e9 + 0.5), (2, -1e300)], classes=())
    assert predictions(scoring_database, tree, {"x": [1, 2, 3, None]}) == [1e-15, 1e9 + 0.5, -1e300, -5e299]


def test_a_tree_that_is_only_a_root(scoring_database):
    assert (
        scores(scoring_database, tree_of([(1, 3)]), {"x": [1, 2]}, proba=True, leaf=True)
        == [("yes", 0.25, 0.75, 0)] * 2
    )


LABELS = [
    (-1, 2, 10),
    ("01", "1", "1.0"),
    (False, True),
    (date(2024, 1, 1), date(2024, 1, 2)),
    (0.5, 2.0),
    (2**63, 2**70),
]


@pytest.mark.parametrize("classes", [*LABELS, (Decimal("0.10"), Decimal("2.00"))], ids=str)
def test_labels_keep_their_type(database, classes):
    leaves = [[int(label == leaf_label) for label in classes] for leaf_label in classes]
    tree = tree_of([cut("x", *range(len(classes) - 1)), *leaves], classes)
    result = tree.predict(database.load({"x": range(len(classes))}), database.con).tolist()
    assert [(label, type(label)) for label in result] == [(label, type(label)) for label in classes]


@pytest.mark.parametrize(
    ("engine", "column"),
    [
        ("duckdb", "x COLLATE NOCASE"),
        ("duckdb", "CAST(x AS ENUM ('tea', 'Tea'))"),
        ("sqlite", "x COLLATE NOCASE"),
        pytest.param("spark", "x COLLATE UTF8_LCASE", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("extra_categories", [[], [*"abcde"]], ids=["short", "long"])
def test_a_collation_merges_no_categories(request, engine, column, extra_categories):
    database = request.getfixturevalue(f"{engine}_database")
    rows = f"SELECT {column} AS x FROM (SELECT 'tea' AS x UNION ALL SELECT 'Tea') AS t"
    tree = one_class_each(groups("x", ["tea", *extra_categories], ["Tea"]))
    assert sorted(database.run(tree.to_sql(rows, engine))) == [("Tea", 1), ("tea", 0)]


@pytest.mark.parametrize(
    ("type", "values"),
    [
        ("DATE", ["-infinity", "2024-01-01", "infinity"]),
        ("TIMESTAMP", ["-infinity", "2024-01-01", "infinity"]),
        ("TIMESTAMP_NS", ["2024-01-01 00:00:00.000000001", "2024-01-01 00:00:00.000001001", "2025-01-01"]),
        ("TIME", ["00:00:00", "00:00:00.000001", "24:00:00"]),
        ("UUID", [f"00000000-0000-0000-0000-00000000000{digit}" for digit in range(10)]),
        ("ENUM ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j')", [*"abcdefghij"]),
    ],
)
@pytest.mark.parametrize("categorical", [None, "x"])
def test_training_and_scoring_see_the_same_values(type, values, categorical):
    rows = ", ".join(f"(CAST('{value}' AS {type}), {index % 2})" for index, value in enumerate(values))
    data = f"SELECT * FROM (VALUES {rows}) AS t(x, y)"
    tree = sqltree.fit(data, "y", prune="none", categorical=categorical)
    assert tree.predict_proba(data)[1].tolist() == [index % 2 for index in range(len(values))]


def test_a_timestamptz_threshold_ignores_the_session_time_zone(duckdb_database):
    tree = one_class_each(cut("x", NOON.replace(tzinfo=UTC)))
    duckdb_database.run("SET TimeZone = 'Asia/Tokyo'")
    assert predictions(duckdb_database, tree, {"x": ASCENDING["zoned timestamps"]}) == [0, 1, 1]


def test_sqlite_reads_every_iso_format_of_a_timestamp(sqlite_database):
    noon = NOON.replace(tzinfo=UTC)
    same = ["2024-03-10T12:00:00Z", "2024-03-10 12:00", "2024-03-10 12:00:00.000"]
    texts = [
        *same,
        *((noon + step * MICROSECOND).astimezone(timezone(timedelta(hours=-5))).isoformat() for step in (0, 1)),
    ]
    tree = one_class_each(cut("x", noon - MICROSECOND, noon))
    assert predictions(sqlite_database, tree, {"x": texts}) == [1, 1, 1, 1, 2]
    assert predictions(sqlite_database, one_class_each(cut("x", time(12))), {"x": ["12:00", "12:00:00.5"]}) == [0, 1]
