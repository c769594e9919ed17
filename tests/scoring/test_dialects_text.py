"""The text that the dialects write, mainly for Snowflake, Redshift and SQL Server, which no test runs."""

import pytest
import sqlglot
from sqlglot import exp

from sqltree import SQLTreeError
from sqltree.dialects import DIALECTS, dialect_named
from sqltree.dialects.base import number
from tests.scoring.trees import churn, cut, groups, one_class_each, random_tree, tree_of


def case_of(split, dialect):
    return one_class_each(split, mix=False).to_case(dialect)


@pytest.mark.parametrize(
    ("dialect", "value", "expected"),
    [
        *((dialect, 43.35, "43.35") for dialect in DIALECTS),
        ("postgres", 1e-300, "1e-300"),
        ("postgres", 1 / 3, "0.3333333333333333"),
        ("mysql", 1 / 3, "0.3333333333333333"),
        ("spark", 1 / 3, "0.3333333333333333"),
        ("bigquery", 1 / 3, "0.3333333333333333"),
        ("duckdb", 1 / 3, "0.3333333333333333e0"),
        ("sqlite", 1 / 3, "0.333333333333333315"),
        ("snowflake", 1 / 3, "CAST('0.3333333333333333' AS DOUBLE)"),
        ("redshift", 1e-300, "CAST('1e-300' AS DOUBLE PRECISION)"),
    ],
)
def test_a_float_is_as_plain_as_the_dialect_allows(dialect, value, expected):
    dialect = dialect_named(dialect)
    assert dialect.render(dialect.plain_float(value)) == expected


def test_a_snowflake_double_is_never_a_fixed_point_number():
    dialect = dialect_named("snowflake")
    assert dialect.render(dialect.literal(1.0)) == "CAST('1.0' AS DOUBLE)"


def test_snowflake_names_are_those_of_an_ordinary_table():
    tree = tree_of([cut("age", 30), (1, 0), cut("net pay", 5), (1, 0), (0, 1)], mix=False)
    query = sqlglot.parse_one(tree.to_sql("customers", "snowflake", keep="Id"), "snowflake")
    assert {column.name for column in query.find_all(exp.Column)} == {"ID", "AGE", "net pay"}
    assert query.named_selects == ["ID", "PREDICTION"]


def test_bigquery_gets_legal_names_for_the_probabilities():
    tree = tree_of([cut("x", 1, 2), (1, 0, 0), (0, 1, 0), (0, 0, 1)], ("1.5", "N/A", "très-bien"))
    names = sqlglot.parse_one(tree.to_sql("t", "bigquery", proba=True), "bigquery").named_selects
    assert names[2:] == ["proba_1_5", "proba_N_A", "proba_très-bien"]
    with pytest.raises(SQLTreeError, match="would clash"):
        tree_of([(1, 1)], ("N.A", "N/A")).to_sql("t", "bigquery", proba=True)


def test_redshift_compares_text_with_a_character_after_its_trailing_spaces():
    text = case_of(groups("x", ["tea"], ["tea "], ["coffee"]), "redshift")
    assert """COLLATE(CAST("x" AS VARCHAR(65534)) || '|', 'case_sensitive') = 'tea |'""" in text


def test_redshift_lists_constants_without_values():
    lines = dialect_named("redshift").constant_rows(["leaf", "score"], [["1", "'a'"], ["2", "'b'"]])
    assert lines == ["SELECT 1 AS leaf, 'a' AS score", "UNION ALL SELECT 2, 'b'"]


def test_sql_server_ignores_the_padding_of_ordinary_categories():
    text = churn(mix=False).to_case("tsql")
    assert "CAST([plan] AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2 = N'pro'" in text


def test_sql_server_trims_only_a_padding_type_where_trailing_spaces_count():
    text = case_of(groups("x", ["tea"], ["tea "], ["coffee"]), "tsql")
    assert "IIF(DATALENGTH(ISNULL(NULLIF([x], [x]), '')) > 0, RTRIM([x]), [x])" in text
    assert "AS VARBINARY(MAX)) = CAST(CAST(N'tea ' AS NVARCHAR(MAX)) AS VARBINARY(MAX))" in text


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
def test_sql_server_never_gets_a_backslash_before_a_line_break(line_break):
    dialect = dialect_named("tsql")
    assert dialect.render(dialect.literal(f"C:\\d\\{line_break}b")) == f"(N'C:\\d' + NCHAR(92) + N'{line_break}b')"


def test_trino_wraps_only_large_expressions_and_only_once():
    assert "TRY(" not in random_tree(0, 30, mix=False).to_case("trino")
    dialect = dialect_named("trino")
    whens = [exp.If(this=exp.Var(this=f"x <= {index}"), true=number(str(index))) for index in range(2000)]
    case = exp.Case(ifs=whens)
    once = dialect.render(case)
    assert "TRY(" in once
    assert dialect.render(dialect.within_limits(case)) == once
