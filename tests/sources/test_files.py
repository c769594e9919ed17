"""Reading CSV and Parquet files: dialects, type inference and errors."""

import gzip
from datetime import date, datetime, time

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sqltree
from sqltree import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.sources.source import table_of
from sqltree.syntax import select
from tests.sources.helpers import expecting, read

CLEAN = "n,x,zip,country,y\n1,0.5,00501,NA,yes\n,1.5,10001,US,no\n3,,02134,,yes\n"
ROWS = {
    "n": [1, None, 3],
    "x": [0.5, 1.5, None],
    "zip": ["00501", "10001", "02134"],
    "country": ["NA", "US", None],
    "y": ["yes", "no", "yes"],
}
VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces after commas": CLEAN.replace(",", ", "),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "title": "Customers\nMade on Monday, by hand\n\n" + CLEAN,
    "padded title": "Customers,,,,\n,,,,\n" + CLEAN,
    "NA": CLEAN.replace("\n,", "\nNA,").replace("3,,", "3,NA,"),
    "question marks": CLEAN.replace("\n,", "\n?,").replace("3,,", "3, ?,"),
    "a last line of spaces": CLEAN + "  \n",
    "a line of spaces among semicolons": CLEAN.replace(",", ";")
    .replace("yes\n,", "yes\n \n,")
    .replace("\n;", "\n \n;"),
    "mixed line endings": CLEAN.replace("\n", "\r\n", 2),
    "a title above semicolons": "Customers\n" + CLEAN.replace(",", ";"),
    "a long title": "Customers\n" * 25 + CLEAN,
    "padded details": "Made by,export,,,\nRows,3,,,\n" + CLEAN,
    "two header rows": "Counts,,Place,,\n" + CLEAN,
    "a line for the separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "padded text": CLEAN.replace("US", " US\xa0"),
    "totals": CLEAN + "4,2.0,Total,,\n",
    "totals that replace a number": CLEAN + "Grand total:,2,,,\n",
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
}


@pytest.fixture
def write_csv(tmp_path):
    """A function that writes text to a file and returns its path. The default name needs escaping in SQL."""

    def write(text, name="it's.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def one_column(values):
    """Return CSV text with these values in column x, and a constant column y."""
    return "x;y\n" + "".join(f"{value};a\n" for value in values)


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_csv_variants_give_the_same_rows(write_csv, text):
    source, rows = read(write_csv(text))
    assert repr(rows) == repr(ROWS)
    assert not source.is_stored
    assert not any(field.type_warning for field in source.fields.values())


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["TRUE", "false", "NA"], [True, False, None]),
        (["t", "f"], ["t", "f"]),
        (["2", "3", "4", "5more"], ["2", "3", "4", "5more"]),
        (["#1", "NULL", "'a'"], ["#1", "NULL", "'a'"]),
        (["+1", "-2"], [1, -2]),
        (["1.5", "-Inf"], [1.5, float("-inf")]),
        (["tea", " tea", "tea ", "te\u0301", "t\xe9"], ["tea", "tea", "tea", "t\xe9", "t\xe9"]),
        ([10**19 + 1, 10**19 + 2], ["10000000000000000001", "10000000000000000002"]),
        ([2**63 - 1, 2**63 - 2], [2**63 - 1, 2**63 - 2]),
        (["8.90%", "10 %", "0", "#DIV/0!"], [8.9, 10.0, 0.0, None]),
        (["$1001.51", "-$2", "$-3", "($1,000.50)", "$ (4)"], [1001.51, -2.0, -3.0, -1000.5, -4.0]),
        (["1,001.51", "12", "1,00,000", "5-", "\u22126"], [1001.51, 12.0, 100000.0, -5.0, -6.0]),
        (["1,234,567", "1,234"], [1234567.0, 1234.0]),
        (["1.001,51", "1.200", "1\xa0234,5", "1,5E-3"], [1001.51, 1200.0, 1234.5, 0.0015]),
        (["1 234 €", "5 €"], [1234.0, 5.0]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1 Aug 2023", "02-SEP-23", "3 October 2023"], [date(2023, 8, 1), date(2023, 9, 2), date(2023, 10, 3)]),
        (["Mar 1, 2024", "August 12, 2024"], [date(2024, 3, 1), date(2024, 8, 12)]),
        (["2024/01/02", "2024.1.3"], [date(2024, 1, 2), date(2024, 1, 3)]),
        (["3/28/24"], [date(2024, 3, 28)]),
        (["3/28/2024 0:05", "3/1/2024 1:02:03 PM"], [datetime(2024, 3, 28, 0, 5), datetime(2024, 3, 1, 13, 2, 3)]),
        (["28.03.2024 10:05:01.5", "01.03.2024"], [datetime(2024, 3, 28, 10, 5, 1, 500000), datetime(2024, 3, 1)]),
        (["2024-01-02T03:04", "2024-01-02"], [datetime(2024, 1, 2, 3, 4), datetime(2024, 1, 2)]),
        (["9:05", "23:00:01"], [time(9, 5), time(23, 0, 1)]),
        (["12 months", "24 months", "36 months"], ["12 months", "24 months", "36 months"]),
        (["1"] * 3000 + ["1,234.5"], [1.0] * 3000 + [1234.5]),
        (["1.200"] * 3000 + ["1,5"], [1200.0] * 3000 + [1.5]),
        ([""] * 3000 + ["2"], [None] * 3000 + [2]),
        (["1"] * 3000 + ["01"], ["1"] * 3000 + ["01"]),
        ([f"{i:05}" for i in range(50)], [f"{i:05}" for i in range(50)]),
        (["01/02/2024", "13/02/2024"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (["01/02/2024", "01/13/2024"], [date(2024, 1, 2), date(2024, 1, 13)]),
        (["2024-01-02", "NA"], [date(2024, 1, 2), None]),
        (["1"] * 30_000 + ["1.5"], [1.0] * 30_000 + [1.5]),
    ],
)
def test_column_types_are_inferred_from_the_values(write_csv, values, expected):
    source, rows = read(write_csv(one_column(values)))
    source.check_type("x")
    assert repr(rows["x"]) == repr(expected)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([f"{length}.5 mm" for length in range(20)], "0.5 mm"),
        ([*range(20), "unknown"], "numbers.*'unknown'.*missing="),
        (["1,234", "2,500", "12"], "'1,234'.*decimal="),
        (["$1.50", "€2.00", "$1,000.00"], r"different units: \$ and €"),
        (["5%", "0.05", "7%"], "different units: none and %"),
        (["1,5", "2.5", "3,25"], "numbers.*'2.5'"),
        ([1] * 3000 + [*range(20), "unknown"], "numbers.*'unknown'"),
        (["2024-01-31", "2024-02-30"], "dates.*'2024-02-30'"),
        (["13/01/2024", "01/13/2024"], "dates"),
        (["1/13/55", "1/14/70"], "dates"),
        (["01/02/2024", "03/04/2024"], "'01/02/2024'.*date_order="),
        (["13/02/24", "14/02/24"], "'13/02/24'.*date_order="),
    ],
)
def test_numbers_and_dates_never_silently_become_categories(write_csv, values, message):
    source, _ = read(write_csv(one_column(values)))
    source.check_type("y")
    with pytest.raises(SQLTreeError, match=f'Column "x".*{message}'):
        source.check_type("x")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Total: 3\n", "Line: 5"),
        (CLEAN + "4,1,2,3,no,extra\n", "Line: 5"),
        ("Sales,2024\nx,y\n1,2\n3,4\n", "title"),
        ("", "is empty"),
        ("\n\n", "is empty"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "no header"),
        ("% Iris\n@RELATION iris\n@attribute x real\n@attribute y {a,b}\n@data\n1,a\n", "ARFF"),
        (CLEAN + " \n4,1\n", "Row 5 .* starts with '4'"),
        (CLEAN + '4,1,"2,3,no\n', "Line: 5"),
    ],
)
def test_a_file_that_cannot_be_read_safely_is_refused(write_csv, text, message):
    with pytest.raises(SQLTreeError, match=message):
        read(write_csv(text))[0].column("y")


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (["10001", "1.0"], Kind.TEXT, ["10001", "1.0"]),
        (["true"], Kind.TEXT, ["true"]),
        (["NA"], Kind.TEXT, ["NA"]),
        (["NA"], Kind.INTEGER, [None]),
        (["007"], Kind.INTEGER, [7.0]),
        (["2.5"], Kind.INTEGER, [2.5]),
        (["2"], Kind.FLOAT, [2.0]),
        (["1", "0"], Kind.BOOLEAN, [True, False]),
        (["2024-01-02 03:00:00"], Kind.TIMESTAMP, [datetime(2024, 1, 2, 3)]),
    ],
)
def test_a_scored_file_is_read_with_the_training_kinds(write_csv, values, kind, expected):
    path = write_csv(one_column(values))
    assert repr(read(path, kinds={"x": kind, "absent": kind})[1]["x"]) == repr(expected)
    exported = select("SELECT x FROM :rows AS source", rows=table_of(str(path), "duckdb", expecting({"x": kind})))
    assert duckdb.sql(exported.sql("duckdb")).fetchall() == [(value,) for value in expected]


def test_na_is_missing_in_number_and_date_columns_but_kept_in_text(write_csv):
    _, rows = read(write_csv("None,NA,day\nNA,NA,13/01/2024\n?,?,NA\nUS,1,\n"))
    assert rows == {"None": ["NA", "?", "US"], "NA": [None, None, 1], "day": [date(2024, 1, 13), None, None]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;z\n1,5;1.200\n2,5;800\n", [1200, 800]),
        ("x;z\n1,5;1,200\n2,5;800\n", [1.2, 800]),
        ("x;z\n1.5;1,200\n2.5;800\n", [1200, 800]),
        ("x;z\n13/01/2024;01/02/2024\n", [date(2024, 2, 1)]),
        ("x;z\n01/13/2024;01/02/2024\n", [date(2024, 1, 2)]),
    ],
)
def test_another_column_settles_an_ambiguous_one(write_csv, text, expected):
    assert read(write_csv(text))[1]["z"] == expected


def test_an_unquoted_na_is_missing_only_in_a_file_that_quotes_its_text(write_csv):
    assert read(write_csv('"x","y"\n1,"a"\n2,NA\n3,"NA"\n'))[1]["y"] == ["a", None, "NA"]
    assert read(write_csv('x,y\n1,"a, b"\n2,NA\n'))[1]["y"] == ["a, b", "NA"]
    assert read(write_csv('"x","y"\n1,US\n2,NA\n'))[1]["y"] == ["US", "NA"]


def test_a_row_named_total_stays_unless_it_is_the_sum(write_csv):
    source, rows = read(write_csv("brand,litres\nShell,10\nBP,20\nTotal,25\n"))
    assert (rows["litres"], source.notes) == ([10, 20, 25], ())
    tree = sqltree.fit(write_csv("brand,litres\nShell,10\nBP,20\nEsso,5\nTotal,35\n"), "litres")
    assert (tree.root.n, tree.notes[0]) == (3, "The row of totals in it's.csv was left out.")


def test_a_stray_line_and_a_line_break_in_a_cell_are_read_together(write_csv):
    assert read(write_csv('x,y\n1,"a\nb"\n \n2,c\n'))[1] == {"x": [1, 2], "y": ["a\nb", "c"]}


def test_scoring_reports_a_value_of_the_wrong_kind(write_csv):
    with pytest.raises(SQLTreeError, match=r"Column \"x\".*'tall'.*trained on float"):
        read(write_csv(one_column([1, "tall"])), kinds={"x": Kind.FLOAT})


def test_a_glob_infers_types_from_all_files_and_requires_one_header(write_csv, tmp_path):
    for part in range(12):
        write_csv("x,y\n1,a\n", f"part{part:02}.csv")
    write_csv("x,y\n2.5,b\n", "part99.csv")
    assert read(str(tmp_path / "part*.csv"))[1]["x"] == [1] * 12 + [2.5]
    write_csv("y,x\n1,2\n", "part50.csv")
    with pytest.raises(SQLTreeError, match="part50"):
        read(str(tmp_path / "part*.csv"))


@pytest.mark.slow
def test_a_parallel_read_keeps_the_row_order(write_csv):
    rows = 300_000
    assert read(write_csv(one_column(f"{i}.{'0' * 80}" for i in range(rows))))[1]["x"] == list(range(rows))


def test_compressed_files_and_parquet_are_read(tmp_path):
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(VARIANTS["tabs"].encode()))
    pq.write_table(pa.table(ROWS), tmp_path / "select a.parquet")
    assert read(str(tmp_path / "a.tsv.gz"))[1] == ROWS
    for path in (tmp_path / "select a.parquet", str(tmp_path / "*.parquet")):
        source, rows = read(path)
        assert (rows, source.is_stored) == (ROWS, True)


def test_the_error_names_a_missing_file(tmp_path):
    with pytest.raises(SQLTreeError, match=r"No file matches .*absent\.csv"):
        read(str(tmp_path / "absent.csv"))


@pytest.mark.parametrize("data", ["{}", "SELECT * FROM '{}'"])
def test_nan_in_parquet_is_missing_though_the_files_statistics_leave_it_out(tmp_path, data):
    pq.write_table(pa.table({"x": [1.0, 2.0, float("nan")], "y": ["lo", "hi", "gone"]}), path := tmp_path / "a.parquet")
    tree = sqltree.fit(data.format(path), "y", prune="none", mix=True)
    assert tree.model.features["x"].null_share == pytest.approx(1 / 3)
    assert tree.predict(path).tolist() == ["lo", "hi", "gone"]
