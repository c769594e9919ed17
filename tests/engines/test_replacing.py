"""`predict_into(replace=True)` loses nothing but the old rows. PostgreSQL's cases are in test_postgres.py."""

import pytest

import sqltree
from sqltree import SQLTreeError
from tests.engines.samples import FEATURES, customers

PLAIN = "CREATE TABLE scores (prediction TEXT, id BIGINT)"
CLICKHOUSE = "CREATE TABLE scores (prediction String, id Int64) ENGINE = "
SPARK = "CREATE TABLE scores (id BIGINT, prediction STRING) USING "
CASES = [
    *((engine, "indexes", [PLAIN, "CREATE INDEX by_id ON scores (id)"]) for engine in ("duckdb", "sqlite")),
    *((engine, "constraints", [PLAIN.replace("BIGINT", "BIGINT PRIMARY KEY")]) for engine in ("duckdb", "sqlite")),
    ("duckdb", "comments", [PLAIN, "COMMENT ON COLUMN scores.id IS 'The customer'"]),
    ("sqlite", "triggers", [PLAIN, "CREATE TRIGGER noted AFTER UPDATE ON scores BEGIN SELECT 1; END"]),
    ("clickhouse", "sorting key", [f"{CLICKHOUSE} MergeTree ORDER BY id"]),
    ("clickhouse", "engine", [f"{CLICKHOUSE} Log"]),
    ("spark", "partitioning", [f"{SPARK} parquet PARTITIONED BY (prediction)"]),
    ("spark_connect", "format", [f"{SPARK} orc"]),
]
DEFINITION = {
    "duckdb": "SELECT table_oid FROM duckdb_tables() WHERE table_name = 'scores'",
    "sqlite": "SELECT sql FROM sqlite_master WHERE tbl_name = 'scores'",
    "clickhouse": "SHOW CREATE TABLE scores",
    "spark": "SHOW CREATE TABLE scores",
}


@pytest.fixture(scope="module")
def tree():
    return sqltree.fit(customers(), "churn", features=FEATURES, max_depth=2)


@pytest.mark.parametrize(
    ("database", "attachment", "statements"),
    [pytest.param(*case, marks=[] if case[0] in ("duckdb", "sqlite") else pytest.mark.slow) for case in CASES],
    indirect=["database"],
)
def test_a_table_is_kept_if_its_columns_match_and_otherwise_refused(database, attachment, statements, tree):
    source = database.load(customers())
    for statement in [*statements, "INSERT INTO scores (prediction, id) VALUES ('old', 7)"]:
        database.run(statement)
    before = database.run(DEFINITION[database.name])
    with pytest.raises(SQLTreeError, match=f"would lose its {attachment}\\."):
        tree.predict_into("scores", source, database.con, keep="id", leaf=True, replace=True)
    assert database.run("SELECT prediction, id FROM scores") == [("old", 7)]

    tree.predict_into("scores", source, database.con, keep="id", replace=True)
    assert database.run("SELECT id, prediction FROM scores ORDER BY id") == list(enumerate(tree.predict(customers())))
    assert (database.run(DEFINITION[database.name]), database.tables()) == (before, ["scores", source])


@pytest.mark.parametrize("database", ["duckdb", "sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("column", "message"), [("id BIGINT CHECK (id < 9)", "(?i)check constraint"), ("id TEXT UNIQUE", "would lose")]
)
def test_rows_that_the_table_would_refuse_or_convert_leave_it_as_it_was(database, tree, column, message):
    source = database.load(customers())
    database.run(f"CREATE TABLE scores (prediction TEXT, {column})")
    database.run("INSERT INTO scores VALUES ('old', '7')")
    with pytest.raises(SQLTreeError, match=message):
        tree.predict_into("scores", source, database.con, keep="id", replace=True)
    assert (database.run("SELECT prediction FROM scores"), database.tables()) == ([("old",)], ["scores", source])
