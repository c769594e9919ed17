"""PostgreSQL's own behaviour: roles, transactions, types and lost connections."""

import logging
import re
import time
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from importlib import import_module
from pathlib import Path

import pytest

import sqltree
from sqltree import SQLTreeError
from sqltree.engines.postgres.drivers import Status
from tests.engines.samples import FEATURES, assert_same_tree, before_statement, ctrl_c, customers
from tests.engines.servers import postgres_server

LIST_SETTINGS = "SELECT name, setting FROM pg_settings"
UPDATE_ALL_ROWS = "UPDATE customers SET churn = 'yes', age = age + 100"


def fit(con, data="customers", **options):
    return sqltree.fit(data, "churn", con=con, features=FEATURES, max_depth=3, **options)


@pytest.fixture(scope="module")
def expected():
    return fit(None, customers())


@pytest.fixture
def admin(postgres_database):
    """The superuser's database, in autocommit mode, with the table `customers`."""
    postgres_database.load(customers(), "customers")
    return postgres_database


@pytest.fixture(params=["psycopg", "psycopg2"])
def connect(request):
    return import_module(request.param).connect


@pytest.fixture
def user(admin, postgres_url, connect):
    """A second connection, with psycopg's default: its first statement opens a transaction."""
    con = connect(postgres_url)
    yield type(admin)(con)
    con.close()


@pytest.fixture
def analyst_url(admin, postgres_url):
    """The URL of a role that has only the grants in sql/."""
    admin.run("CREATE DATABASE crm")
    admin.run("REVOKE ALL ON DATABASE crm FROM PUBLIC")
    url = postgres_url.removesuffix("postgres") + "crm"
    with admin.con.connect(url, autocommit=True) as con:
        con.execute("REVOKE ALL ON SCHEMA public FROM PUBLIC")
        type(admin)(con).load(customers(), "customers")
        con.execute((Path(__file__).parents[2] / "sql/postgres/grants.sql").read_text())
        con.execute("ALTER ROLE analyst PASSWORD 'open sesame'")
    yield url.replace("postgres@", "analyst:open%20sesame@")
    admin.run("DROP DATABASE crm WITH (FORCE)")
    admin.run("DROP ROLE analyst")


def test_the_documented_grants_are_enough(admin, analyst_url, expected, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    tree = fit(analyst_url)
    assert_same_tree(tree, expected)
    assert "CREATE TEMPORARY" in caplog.text
    tree.predict_into("scores.churn", "customers", con=analyst_url)
    tree.predict_into("scores.churn", "customers", con=analyst_url, keep=["id"], replace=True)
    tree.save(tmp_path / "tree.json")
    assert "sesame" not in caplog.text + (tmp_path / "tree.json").read_text()

    admin.run("REVOKE TEMPORARY ON DATABASE crm FROM analyst")
    assert_same_tree(fit(analyst_url), expected)


@pytest.mark.parametrize("password", [":sesame", ":open%zzsesame", ":open sesame", ":open%00sesame"])
def test_a_failed_login_shows_no_password(postgres_url, password, caplog):
    caplog.set_level(logging.DEBUG)
    urls = [postgres_url.replace("postgres@", f"nobody{password}@"), f"{postgres_url}?user=x&password={password[1:]}"]
    for url in urls:
        with pytest.raises(SQLTreeError, match="Could not connect") as caught:
            fit(url)
        assert "sesame" not in "".join(traceback.format_exception(caught.value)) + caplog.text
        assert caught.value.__context__ is None


def test_a_read_only_transaction_gives_the_same_tree(user, expected):
    user.run("SET TRANSACTION READ ONLY")
    assert_same_tree(fit(user.con), expected)


def test_an_idle_connection_stays_idle(user):
    tree = fit(user.con)
    tree.predict_into("scores", "customers", con=user.con)
    assert user.con.info.transaction_status == Status.IDLE
    assert user.tables() == ["customers", "scores"]


@pytest.mark.parametrize("ending", ["success", "error", "Ctrl-C"])
def test_an_open_transaction_is_left_as_found(admin, user, ending):
    user.run("SET work_mem = '5MB'")
    user.run("INSERT INTO customers (id, churn) VALUES (-1, 'no')")
    settings = user.run(LIST_SETTINGS)
    data, outcome = {
        "success": ("customers", nullcontext()),
        "error": ("SELECT * FROM customers WHERE 1 / id < 2", pytest.raises(SQLTreeError, match="division by zero")),
        "Ctrl-C": ("SELECT customers.* FROM customers, pg_sleep(60)", ctrl_c(after=0.5)),
    }[ending]
    with outcome:
        assert fit(user.con, data).root.n == pytest.approx(301)
    assert (user.run(LIST_SETTINGS), user.tables()) == (settings, ["customers"])
    assert admin.run("SELECT id FROM customers WHERE id < 0") == []
    user.con.commit()
    assert admin.run("SELECT id FROM customers WHERE id < 0") == [(-1,)]


def test_only_scratch_tables_are_analyzed(admin):
    admin.run("CREATE TABLE untouched AS SELECT 1")
    fit(admin.con)
    assert admin.run("SELECT reltuples FROM pg_class WHERE relname = 'untouched'") == [(-1,)]


def test_a_failed_transaction_is_refused(user):
    with pytest.raises(Exception, match="division"):
        user.run("SELECT 1 / 0")
    with pytest.raises(SQLTreeError, match="Roll it back"):
        fit(user.con)


@pytest.mark.parametrize(("in_transaction", "scratch"), [(False, "auto"), (False, False), (True, "auto")])
def test_a_change_during_the_fit_is_not_seen(admin, user, expected, in_transaction, scratch):
    if in_transaction:
        user.run("SELECT 1")
    with before_statement("GROUP BY", lambda: admin.run(UPDATE_ALL_ROWS)):
        assert_same_tree(fit(user.con, scratch=scratch), expected)


def test_without_snapshot_or_scratch_only_a_change_to_the_source_is_an_error(admin, user, expected):
    user.run("SELECT 1")
    with before_statement("GROUP BY", lambda: admin.load({"x": [1]})):
        assert_same_tree(fit(user.con, scratch=False), expected)
    with (
        before_statement("CROSS JOIN", lambda: admin.run(UPDATE_ALL_ROWS)),
        pytest.raises(SQLTreeError, match="changed"),
    ):
        fit(user.con, scratch=False)


def test_a_dropped_connection_is_a_clear_error(admin, user):
    terminate = f"SELECT pg_terminate_backend({user.con.info.backend_pid}, 5000)"
    with before_statement("CROSS JOIN", lambda: admin.run(terminate)), pytest.raises(SQLTreeError, match="was lost"):
        fit(user.con)
    assert admin.tables() == ["customers"]
    with pytest.raises(SQLTreeError, match="closed"):
        fit(user.con)


def test_fits_can_run_concurrently(admin, postgres_url, expected):
    with ThreadPoolExecutor() as pool:
        for tree in pool.map(fit, [postgres_url] * 3):
            assert_same_tree(tree, expected)


def test_connection_settings_do_not_affect_the_tree(user, expected):
    from psycopg import ClientCursor
    from psycopg.rows import dict_row

    for setting in ("extra_float_digits = -5", "DateStyle = 'SQL, DMY'", "standard_conforming_strings = off"):
        user.run(f"SET {setting}")
    if hasattr(user.con, "row_factory"):
        user.con.row_factory, user.con.cursor_factory = dict_row, ClientCursor
    else:
        user.con.cursor_factory = import_module("psycopg2.extras").RealDictCursor
    assert_same_tree(fit(user.con), expected)


def test_enums_and_uuids_are_text_and_arrays_are_not_features(postgres_database):
    run, con, key = postgres_database.run, postgres_database.con, str(uuid.UUID(int=1))
    run("CREATE TYPE mood AS ENUM ('sad', 'glad')")
    run("CREATE TABLE t (key uuid, tags int[], price numeric, y mood)")
    run(f"INSERT INTO t VALUES ('{key}', '{{1}}', 'NaN', 'sad'), (gen_random_uuid(), '{{2}}', 1, 'glad')")
    tree = sqltree.fit("t", "y", con=con, prune="none")
    assert (tree.features, tree.classes, tree.root.feature) == (["key", "price"], ["glad", "sad"], "key")
    top = tree.top("t", 2, con=con).set_index("y")
    assert (top.loc["sad", "key"], list(top.loc["sad", "tags"])) == (key, [1])


def test_the_error_for_a_case_folded_name_suggests_quotes(postgres_database):
    postgres_database.run('CREATE TABLE "Leads" AS SELECT 1 AS x, 2 AS y')
    with pytest.raises(SQLTreeError, match="double quotes"):
        sqltree.fit("Leads", "y", con=postgres_database.con)
    assert sqltree.fit('"Leads"', "y", con=postgres_database.con).n_nodes == 1


def test_a_rare_sentinel_may_have_more_digits_than_the_sampled_decimals(postgres_database):
    rows = "SELECT CASE WHEN i = 1 THEN -99999.125 ELSE i * 0.5 END AS x, i = 1 AS y FROM generate_series(1, 400000) i"
    tree = sqltree.fit(rows, "y", con=postgres_database.con, prune="none", max_depth=1)
    assert [leaf.n for leaf in tree.root.children] == [1, 399_999]


ATTACHMENTS = {
    "grants": ["GRANT SELECT ON scores TO PUBLIC"],
    "row-level security": [
        "ALTER TABLE scores ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY low ON scores USING (id < 5)",
    ],
    "indexes": ["CREATE INDEX ON scores (id)"],
    "constraints": ["ALTER TABLE scores ADD CHECK (id >= 0)"],
    "constraints, of NOT NULL": ["ALTER TABLE scores ALTER id SET NOT NULL"],
    "defaults": ["ALTER TABLE scores ALTER id SET DEFAULT 0"],
    "comments": ["COMMENT ON COLUMN scores.id IS 'The customer'"],
    "partitioning": [
        "CREATE TABLE history (LIKE scores) PARTITION BY RANGE (id)",
        "ALTER TABLE history ATTACH PARTITION scores DEFAULT",
    ],
    "partitioning, as the parent": [
        "ALTER TABLE scores RENAME TO part",
        "CREATE TABLE scores (LIKE part) PARTITION BY RANGE (id)",
        "ALTER TABLE scores ATTACH PARTITION part DEFAULT",
    ],
}


@pytest.mark.parametrize("attachment", ATTACHMENTS)
def test_replacing_keeps_a_table_whose_columns_match_and_otherwise_loses_nothing(user, expected, attachment):
    user.run("CREATE TABLE scores AS SELECT CAST('old' AS VARCHAR(9)) AS prediction, 7 AS id")
    for statement in ATTACHMENTS[attachment]:
        user.run(statement)
    relations = (
        "SELECT oid, relname FROM pg_class WHERE relnamespace = CAST(CURRENT_SCHEMA() AS REGNAMESPACE) ORDER BY 1"
    )
    before = user.run(relations)
    with pytest.raises(SQLTreeError, match=f"would lose its {attachment.partition(',')[0]}\\."):
        expected.predict_into("scores", "customers", user.con, keep="id", leaf=True, replace=True)
    assert user.run("SELECT * FROM scores") == [("old", 7)]
    expected.predict_into("scores", "customers", user.con, keep="id", replace=True)
    assert [label for (label,) in user.run("SELECT prediction FROM scores ORDER BY id")] == list(
        expected.predict(customers())
    )
    assert user.run(relations) == before


def test_a_large_tree_gives_several_scores_for_rows_that_repeat(admin):
    """With repeated rows, the planner caches a lateral join by every mention of an outer column."""
    tree = sqltree.fit(
        "SELECT i / 7 AS x, hash(i) % 3 AS y FROM range(4000) t(i)", "y", task="classification", prune="none"
    )
    admin.run("CREATE TABLE repeated AS SELECT CAST(i % 5 AS FLOAT) AS x FROM generate_series(1, 3000) AS i")
    admin.run("ANALYZE repeated")
    assert tree.n_leaves > 2000
    scored = admin.run(tree.to_sql("repeated", "postgres", proba=True))
    assert [row[1] for row in scored] == tree.predict(
        "SELECT CAST(i % 5 AS DOUBLE) AS x FROM range(1, 3001) t(i)"
    ).tolist()


def test_a_sql_ascii_database_works_until_its_text_cannot_be_read(admin, postgres_url, connect, expected):
    admin.run("CREATE DATABASE legacy ENCODING 'SQL_ASCII' TEMPLATE template0")
    url = postgres_url.removesuffix("postgres") + "legacy"
    with admin.con.connect(url, autocommit=True, client_encoding="UTF8") as con:
        type(admin)(con).load(customers(), "customers")
        con.execute("CREATE TABLE t AS SELECT convert_from('\\x5afc72696368', 'SQL_ASCII') AS city, 1 AS y")
    with closing(connect(url)) as con:
        assert_same_tree(fit(con), expected)
        expected.predict_into("scores", "customers", con)
        with pytest.raises(SQLTreeError, match="encoding SQL_ASCII") as caught:
            sqltree.fit("t", "y", con=con)
    advised = f"SELECT {re.search('as in (.*)[.]', str(caught.value))[1]} AS city, y FROM t"
    assert sqltree.fit(advised, "city", con=url).classes == ["Zürich"]
    admin.run("DROP DATABASE legacy WITH (FORCE)")


def test_a_standby_fits_and_explains_a_conflict_with_recovery(admin, postgres_url, connect, expected):
    def conflict():
        admin.run("TRUNCATE customers")
        time.sleep(1)

    with postgres_server(standby_of=postgres_url) as url, closing(connect(url)) as con:
        assert_same_tree(fit(con), expected)
        with before_statement("CROSS JOIN", conflict), pytest.raises(SQLTreeError, match="standby cancelled"):
            fit(con)
