"""The `sqltree` command."""

import csv
import inspect
import io
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from click.testing import CliRunner

import sqltree
from sqltree.cli import main

PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"


@pytest.fixture(scope="module")
def tree():
    return sqltree.fit(PENGUINS, "species", max_depth=2, prune="none")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, tree):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PENGUINS, tmp_path)
    tree.save("tree.json")


def attempt(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def run(line):
    result = attempt(line)
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout


def test_fit_prints_and_saves_the_tree_that_python_learns(tree):
    assert run("fit penguins.csv --target species --max-depth 2 --prune none --save new.json") == f"{tree}\n"
    assert Path("new.json").read_text() == Path("tree.json").read_text()


@pytest.mark.parametrize(("command", "function"), [("fit", sqltree.fit), ("rank", sqltree.rank_features)])
def test_a_command_has_every_option_of_its_function(command, function):
    names = {option.name for option in main.commands[command].params}
    assert names - {"save", "keep_pruned", "output", "verbose"} == set(inspect.signature(function).parameters)


def test_text_becomes_the_arguments_that_python_takes():
    run(
        """fit penguins.csv --target 'body_mass_g > 4000' --features island,sex --features year --positive false
        --ordered island=Dream,Torgersen,Biscoe --categorical year --class-weight true=2 --costs true,false=3
        --validation 0.25 --max-bins exact --first-splits sex --no-scratch --seed 5 --save new.json"""
    )
    expected = sqltree.fit(
        *("penguins.csv", "body_mass_g > 4000"),
        **{"features": ["island", "sex", "year"], "ordered": {"island": ["Dream", "Torgersen", "Biscoe"]}},
        **{"categorical": ["year"], "positive": False, "class_weight": {True: 2}, "costs": {(True, False): 3}},
        **{"validation": 0.25, "first_splits": ["sex"], "seed": 5},
    )
    found = sqltree.load("new.json")
    assert (found.model.target, found.model.columns) == (expected.model.target, expected.model.columns)
    assert str(found) == str(expected)


def test_show_prints_text_rules_and_dot(tree):
    assert run("show tree.json") == f"{tree}\n"
    assert run("show tree.json --n-leaves 2") == f"{tree.prune(n_leaves=2)}\n"
    assert run("show tree.json -f dot").strip() == tree.to_dot().strip()
    rules = run("show tree.json --format rules")
    assert all(rule in rules for rule in tree.rules()["rule"])


@pytest.mark.parametrize(
    ("name", "mark"), [("a.html", b"<!doctype html>"), ("a.svg", b"<svg"), ("a.png", b"\x89PNG"), ("a.csv", b'"sql"')]
)
def test_show_takes_the_format_from_the_name_of_the_file(name, mark):
    assert run(f"show tree.json -o {name}") == ""
    assert mark in Path(name).read_bytes()[:500]


def test_the_printed_sql_gives_the_predictions(tree):
    expected = sorted(tree.predict("penguins.csv"))
    query = run("sql tree.json penguins.csv --keep year --rename prediction=guess")
    assert sorted(guess for _, guess in duckdb.sql(query).fetchall()) == expected
    assert run("sql tree.json --dialect postgres --proba-of Gentoo") == f"{tree.to_case('postgres', proba='Gentoo')}\n"
    assert run("sql tree.json t --proba-of Gentoo --digits 2") == f"{tree.to_sql('t', proba=['Gentoo'], digits=2)}\n"


def test_predict_writes_the_same_rows_everywhere(tree):
    printed = pd.read_csv(io.StringIO(run("predict tree.json penguins.csv --keep year --proba")))
    assert list(printed) == ["year", "prediction", "proba_Adelie", "proba_Chinstrap", "proba_Gentoo"]
    assert list(printed["prediction"]) == list(tree.predict("penguins.csv"))

    duckdb.connect("zoo.duckdb").execute("CREATE TABLE birds AS FROM 'penguins.csv'").close()
    for place in ("-o out.parquet", "-o out.tsv", "--into scores", "--into scores --replace"):
        run(f"predict tree.json birds --db zoo.duckdb --keep year --proba {place}")
    with duckdb.connect("zoo.duckdb") as con:
        for rows in ("scores", "'out.parquet'", "'out.tsv'"):
            pd.testing.assert_frame_equal(con.sql(f"FROM {rows}").df(), printed, check_dtype=False)


@pytest.mark.slow
def test_predict_keeps_the_order_of_a_large_file():
    rows = "SELECT i AS id, 'k' || i % 14 AS k, i % 2 AS y, repeat('.', 80) AS padding FROM range({}) t(i)"
    sqltree.fit(rows.format(28), "y", features=["k"], prune="none").save("parity.json")
    duckdb.sql(rows.format(300_000)).write_csv("large.csv")
    run("predict parity.json large.csv --keep id -o out.csv")
    assert pd.read_csv("out.csv").to_numpy().tolist() == [[i, i % 2] for i in range(300_000)]


def test_a_spreadsheet_runs_nothing_in_the_output_and_numbers_stay_numbers():
    dangerous, honest = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx"], ["-1.5", "+49", "-1e-3", "-", "a=b"]
    pd.DataFrame({"=head": dangerous + honest, "x": -1.5, "y": "=no"}).to_parquet("odd.parquet")
    run("fit odd.parquet --target y --save odd.json")
    header, *rows = csv.reader(io.StringIO(run("predict odd.json odd.parquet")))
    assert header == ["'=head", "x", "y", "prediction"]
    assert rows == [[text, "-1.5", "'=no", "'=no"] for text in [f"'{text}" for text in dangerous] + honest]


def test_a_failure_while_scoring_leaves_the_old_file():
    Path("out.csv").write_text("old")
    data = "SELECT p.*, IF(i < 2000, 1, error('too late')) AS bad FROM range(3000) t(i), 'penguins.csv' AS p"
    result = attempt(f'predict tree.json "{data}" -o out.csv')
    assert (result.exit_code, Path("out.csv").read_text()) == (1, "old")
    assert "too late" in result.stderr


def test_predict_ends_quietly_when_its_reader_leaves():
    data = "SELECT p.* FROM 'penguins.csv' AS p, range(100000)"
    command = [sys.executable, "-m", "sqltree", "predict", "tree.json", data]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().endswith(b'"prediction"\n')
        process.stdout.close()
        assert process.stderr.read() == b""


def test_evaluate_and_rank_print_what_python_gives(tree):
    assert run("evaluate tree.json penguins.csv --weight year") == f"{tree.evaluate('penguins.csv', weight='year')}\n"
    ranking = sqltree.rank_features("penguins.csv", "species", criterion="gini", where="year > 2007")
    printed = run("rank penguins.csv --target species --criterion gini --where 'year > 2007'")
    assert [line.split()[0] for line in printed.splitlines()] == ["feature", *ranking["feature"]]


@pytest.mark.parametrize("line", ["-v evaluate tree.json penguins.csv", "evaluate tree.json penguins.csv --verbose"])
def test_verbose_logs_statements_to_standard_error(line):
    result = attempt(line)
    assert "GROUP BY" in result.stderr
    assert result.stdout == run("evaluate tree.json penguins.csv")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("fit penguins.csv --target speces", 'Did you mean "species"'),
        ("fit absent.csv --target y", "No file matches absent.csv"),
        ("fit birds --target y --db typo.duckdb", "typo.duckdb does not exist"),
        ("fit penguins.csv --target species --algorithm cat", "'cart'"),
        ("fit penguins.csv --target species --costs 5", "ACTUAL,PREDICTED=COST"),
        ("fit penguins.csv --target species --save nowhere/tree.json", "Cannot write"),
        ("show penguins.csv", "not a saved tree"),
        ("show tree.json -o tree.xyz", "--format"),
        ("sql tree.json --proba", "need DATA"),
        ("predict tree.json 'SELECT 1 AS a'", "No column"),
        ("predict tree.json penguins.csv --keep yaer", 'Did you mean "year"'),
        ("predict tree.json penguins.csv --into scores", "needs --db"),
    ],
)
def test_a_mistake_is_one_message_on_standard_error(line, complaint):
    result = attempt(line)
    assert result.exit_code != 0
    assert complaint in result.stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "sqltree", "fit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True, cwd=PENGUINS.parents[1])
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"duckdb", "numpy", "pandas", "pyarrow", "sqlglot"}


def test_a_class_that_is_a_number_is_named_as_it_prints():
    years = sqltree.fit("penguins.csv", "year", task="classification", max_depth=1, prune="none")
    years.save("years.json")
    assert run("sql years.json --proba-of 2008") == f"{years.to_case(proba=2008)}\n"
