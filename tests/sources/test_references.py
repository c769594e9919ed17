"""Names and queries in exported SQL: brackets, Jinja and WITH clauses."""

import duckdb
import pytest

import sqltree
from sqltree import SQLTreeError
from sqltree.dialects import DIALECTS
from sqltree.sources.references import split_with_clause, table_named
from sqltree.sources.source import table_of
from tests.sources.helpers import read


@pytest.fixture(scope="module")
def tree():
    return sqltree.fit("SELECT i AS x, i > 20 AS y FROM range(40) AS t(i)", "y", prune="none")


@pytest.mark.parametrize(
    ("dialect", "data", "expected"),
    [
        ("tsql", "[dbo].[customers]", "[dbo].[customers]"),
        ("tsql", "crm.dbo.[Order Details]", "[crm].[dbo].[Order Details]"),
        ("tsql", '[a.b;"c]."d"', '[a.b;"c].[d]'),
        ("tsql", "[a]]b]", "[a]]b]"),
        ("sqlite", "[my leads]", '"my leads"'),
        ("duckdb", "[draft]", '"[draft]"'),
    ],
)
def test_brackets_are_quotes_where_the_dialect_has_them(dialect, data, expected):
    assert table_of(data, dialect).sql(dialect) == expected


TEMPLATED_TABLES = [
    "{{ ref('customers') }}",
    '{{ source("crm.eu", "Leads;}}") }}',
    "{{- ref('package', 'customers', v=2) -}}",
    "{{ target.schema }}.customers",
]
TEMPLATED_QUERIES = [
    "SELECT * FROM {{ source('crm', 'leads') }} WHERE day > '{{ var('day') }}'",
    "{{ config(materialized='table') }}\nSELECT * FROM {{ ref('a') }}",
    "{# It's new; (see below #} {% set ids = {'a': {'b': 1}} %} SELECT * FROM {{ ref('a') }}",
    "SELECT * FROM {{ ref('a') }} {% if is_incremental() %} WHERE id > (SELECT MAX(id) FROM {{ this }}) {% endif %}",
    "({{ dbt_utils.union_relations([ref('a'), ref('b')]) }})",
]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_jinja_is_exported_as_it_was_written(tree, dialect):
    for table in TEMPLATED_TABLES:
        assert f"FROM {table} AS " in tree.to_sql(table, dialect)
    for query in TEMPLATED_QUERIES:
        assert f"FROM ({query}) AS " in tree.to_sql(query, dialect)


def test_a_semicolon_is_dropped_and_the_tag_after_it_is_kept(tree):
    query = "SELECT * FROM t {% if x %} WHERE a; -- done\n{% endif %}"
    assert "(SELECT * FROM t {% if x %} WHERE a {% endif %})" in tree.to_sql(query, "duckdb")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("SELECT * FROM {{ ref('a') }}; DROP TABLE t", "several statements"),
        ("DELETE FROM {{ ref('a') }}", "starts with 'DELETE'"),
        ("WITH u AS (SELECT 1) INSERT INTO {{ this }} SELECT * FROM u", "writes"),
        ("{{ ref('a') }} WHERE x > 1", "Write a query in full"),
    ],
)
def test_a_template_must_still_be_one_table_or_query(text, reason):
    with pytest.raises(SQLTreeError, match=reason):
        table_of(text, "duckdb")


def test_a_connection_refuses_jinja():
    for text in TEMPLATED_TABLES + TEMPLATED_QUERIES:
        with pytest.raises(SQLTreeError, match=r"holds Jinja.*name the table that dbt built"):
            read(text)
    with pytest.raises(SQLTreeError, match="holds Jinja"):
        table_named("{{ this }}", "duckdb")


@pytest.mark.parametrize(
    "data",
    [
        '"{{ t }}"',
        "SELECT 1 AS a WHERE '{{1, 2}, {3, 4}}' LIKE '{%' AND '{{' <> CONCAT('}}', $${% x %}$$, '%}')",
        "SELECT 1 AS a /* {{ ref('a') }} */ -- {{ ref('b') }}",
        "SELECT CARDINALITY(MAP {{'x': 1}: 2}) AS a",
    ],
)
def test_braces_that_are_sql_are_not_jinja(data):
    with duckdb.connect() as con:
        con.execute('CREATE TABLE "{{ t }}" AS SELECT 1 AS a')
        assert read(data, con)[1] == {"a": [1]}


@pytest.mark.parametrize(
    ("dialect", "clause", "rest"),
    [
        ("tsql", "", "SELECT * FROM t WITH (NOLOCK)"),
        ("tsql", "", "(WITH a AS (SELECT 1) SELECT * FROM a)"),
        ("tsql", "with a (x) as (select 1), [b) select] as (select ')' as y)", "select * from a, [b) select]"),
        ("tsql", "-- Why\nWITH a AS (SELECT 1)", "-- Then\nSELECT * FROM a"),
        ("tsql", "WITH a AS (SELECT 1)", "(SELECT * FROM a) UNION (SELECT 2)"),
        ("duckdb", "WITH a AS MATERIALIZED (WITH b AS (SELECT 1) FROM b)", "FROM a SELECT *"),
        ("postgres", "WITH RECURSIVE a (n) AS (SELECT 1) CYCLE n SET seen USING path", "SELECT n FROM a"),
        ("tsql", "{# It's ) #} WITH a AS (SELECT * FROM {{ source('a)', 'b') }})", "SELECT * FROM {{ ref('c') }}"),
        ("tsql", "WITH a AS (SELECT 1) {% if x %}, b AS (SELECT 2) {% endif %}", "SELECT * FROM a"),
        ("tsql", "WITH a AS (SELECT 1)", "{% if x %} SELECT * FROM a {% else %} SELECT 2 {% endif %}"),
        ("tsql", "", "{% if x %} WITH a AS (SELECT 1) SELECT * FROM a {% else %} SELECT 2 {% endif %}"),
    ],
)
def test_a_with_clause_is_split_from_its_query(dialect, clause, rest):
    assert split_with_clause(f"{clause} {rest}".strip(), dialect) == (clause, rest)
