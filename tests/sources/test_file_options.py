"""Files that need more than a path: the advice in errors, scoring as in training, and workbooks."""

import gzip
import re
from datetime import date, datetime, timedelta

import duckdb
import numpy as np
import pandas as pd
import pytest

import sqltree
from sqltree import File, SQLTreeError
from tests.sources.helpers import read


def advised_calls(path):
    with pytest.raises(SQLTreeError) as error:
        sqltree.fit(path, "y")
    return [eval(call) for call in re.findall(r"sqltree\.File\(.*?\)", str(error.value))], str(error.value)


@pytest.mark.parametrize(("encoding", "call"), [("latin-1", 0), ("cp1252", 0), ("utf-16", 1)])
@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_the_advice_for_another_encoding_reads_the_file(tmp_path, encoding, call, name):
    word = "€ café" if encoding == "cp1252" else "café"
    header = "t °C"
    data = f"{header},y\n8.90%,{word}\n".encode(encoding)
    (path := tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    calls, message = advised_calls(path)
    assert "is not UTF-8" in message
    assert read(calls[call])[1] == {header: [8.9], "y": [word]}


def test_utf16_without_a_byte_order_mark_is_not_taken_for_utf8(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("x,y\n1,a\n".encode("utf-16-le"))
    assert "'utf-16-le' if" in advised_calls(path)[1]
    assert read(File(path, encoding="utf-16-le"))[1] == {"x": [1], "y": ["a"]}


def test_a_byte_that_is_not_utf8_is_found_far_down(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(("x,y\n" + "1,a\n" * 5000 + "2,é\n").encode("latin-1"))
    assert re.search(r"(?s)is not UTF-8.*Line: 5002", advised_calls(path)[1])


@pytest.mark.parametrize(
    ("cells", "readings"),
    [
        (["1,234", "12"], [[1234, 12], [1.234, 12]]),
        (["01/02/2024"], [[date(2024, 2, 1)], [date(2024, 1, 2)]]),
        (["13/02/24"], [[date(2024, 2, 13)], [date(2013, 2, 24)]]),
        ([*range(20), "t.b.d."], [[*range(20), None]]),
    ],
)
def test_each_advised_call_gives_its_reading(tmp_path, cells, readings):
    (path := tmp_path / "a.csv").write_text("x;rate;y\n" + "".join(f"{cell};5%;a\n" for cell in cells))
    rows = [read(call)[1] for call in advised_calls(path)[0]]
    assert [each["x"] for each in rows] == readings
    assert {rate for each in rows for rate in each["rate"]} == {5}


@pytest.mark.parametrize(
    ("trained_on", "cell", "expected"),
    [
        (["13/01/2024", "13/03/2024"], "01/04/2024", "high"),
        (["01/13/2024", "03/13/2024"], "01/04/2024", "low"),
        (["1,5", "2.000,5"], "1.900", "high"),
        (["1,5", "2.000,5"], "1,900", "low"),
        (["1.5", "2,000.5"], "1,900", "high"),
        (["1.5", "2,000.5"], "1.900", "low"),
        (["1,5", "2.000,5"], "1900.5", "high"),
        (["00501", "10001"], "10001", "high"),
    ],
)
def test_a_scored_file_is_read_as_the_training_file_was(tmp_path, trained_on, cell, expected):
    (tmp_path / "train.csv").write_text("x;y\n{};low\n{};high\n".format(*trained_on))
    (path := tmp_path / "new.csv").write_text(f"id;X\n1;{cell}\n")
    sqltree.fit(tmp_path / "train.csv", "y", prune="none").save(tmp_path / "tree.json")
    tree = sqltree.load(tmp_path / "tree.json")
    assert tree.predict(path).tolist() == [expected]
    assert duckdb.sql(tree.to_sql(str(path), keep=[])).fetchall() == [(expected,)]


def test_exported_sql_fails_on_a_bad_cell_that_a_later_file_has(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n1,a\n2,b\n")
    query = sqltree.fit(path, "y", prune="none").to_sql(str(path))
    path.write_text("x,y\nNA,a\ntall,b\n")
    with pytest.raises(duckdb.ConversionException, match="tall"):
        duckdb.sql(query).fetchall()


def test_padding_is_kept_for_a_tree_whose_categories_have_it(tmp_path):
    frame = pd.DataFrame({"x": ["tea", "tea ", "Tea"], "y": ["a", "b", "c"]})
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    assert sqltree.fit(frame, "y", prune="none").predict(path).tolist() == ["a", "b", "c"]


def test_declared_categories_stay_as_they_are_written(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,z,y\n5%,$1,a\n10%,$2,b\n")
    tree = sqltree.fit(path, "y", ordered={"x": ["5%", "10%"]}, categorical="z", prune="none")
    assert tree.root.split.groups == (("5%",), ("10%",))
    assert tree.predict(path).tolist() == ["a", "b"]


def test_a_category_that_is_typed_in_two_ways_gets_a_note():
    tree = sqltree.fit(pd.DataFrame({"plan": ["basic", "BASIC", "pro"], "y": [0, 0, 1]}), "y")
    assert any("In \"plan\", 'BASIC' and 'basic'" in note for note in tree.notes)


@pytest.mark.parametrize("seed", range(6))
def test_random_values_come_back_from_any_notation(tmp_path, seed):
    rng = np.random.default_rng(seed)
    numbers = (rng.normal(size=40) * 10.0 ** rng.integers(0, 8, 40)).round(2).tolist()
    times = [datetime(2020, 1, 1) + timedelta(minutes=minutes) for minutes in rng.integers(0, 10**6, 40).tolist()]
    number_format = rng.choice(["{:,.2f}", "${:,.2f}", "{:.2f} %", "{:.9e}"])
    separators = str.maketrans(",.", rng.choice([",.", ".,", " ,", "'."]))
    time_format = rng.choice(["%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %B %Y %H:%M:%S", "%b %d, %Y %H:%M"])
    cells = zip(numbers, times, strict=True)
    lines = [f"{number_format.format(x).translate(separators)};{t.strftime(time_format)}\n" for x, t in cells]
    (path := tmp_path / "a.csv").write_text("x;t\n" + "".join(lines))
    assert read(path)[1] == {"x": numbers, "t": times}


def write_workbook(path, rows):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in rows:
        book.active.append(row)
    book.create_sheet("Other").append(["not", "read"])
    book.save(path)
    return path


def test_a_workbook_is_read_like_a_csv(tmp_path):
    rows = [
        ["Customers"],
        [],
        ["zip", "n", "x", "day", "seen", "ok", "rate"],
        ["00501", 1, 1.234, date(2024, 1, 2), datetime(2024, 1, 2), True, "8,9%"],
        ["10001", 2, "#DIV/0!", None, datetime(2024, 1, 2, 3, 4), False, "n/a"],
        ["Total", 3],
    ]
    assert read(str(write_workbook(tmp_path / "a.xlsx", rows)))[1] == {
        "zip": ["00501", "10001"],
        "n": [1, 2],
        "x": [1.234, None],
        "day": [date(2024, 1, 2), None],
        "seen": [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4)],
        "ok": [True, False],
        "rate": [8.9, None],
    }


def test_a_workbook_gives_the_tree_of_its_csv(tmp_path):
    frame = pd.read_csv("examples/penguins.csv").astype(object)
    path = write_workbook(tmp_path / "a.xlsx", [list(frame), *frame.where(frame.notna(), None).to_numpy().tolist()])
    tree = sqltree.fit(path, "species")
    assert str(tree) == str(sqltree.fit("examples/penguins.csv", "species"))
    assert tree.predict(path).tolist() == tree.predict("examples/penguins.csv").tolist()
    with pytest.raises(SQLTreeError, match="cannot read the file"):
        tree.to_sql(path)


def test_a_workbook_that_cannot_be_read_is_refused(tmp_path):
    (tmp_path / "text.xlsx").write_text("x,y\n1,a\n")
    for data, message in [
        (tmp_path / "text.xlsx", "as a workbook"),
        (write_workbook(tmp_path / "empty.xlsx", []), "is empty"),
        (str(tmp_path / "*.xlsx"), "2 workbooks"),
        ("sales.xls", "Save it as .xlsx"),
        (File("examples/penguins.csv", encoding="klingon"), "encoding='klingon'"),
    ]:
        with pytest.raises(SQLTreeError, match=message):
            read(data)
