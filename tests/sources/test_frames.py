"""pandas, Polars and Arrow frames."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

import sqltree
from sqltree import SQLTreeError
from sqltree.engines.registry import open_engine
from sqltree.model.columns import Kind
from sqltree.sources.source import attach
from sqltree.syntax import select
from tests.sources.helpers import read

ROWS = {"x": [1.5, None], "k": ["a", None], "d": [date(2024, 1, 1), None], "b": [True, None]}
FRAMES = {
    "pandas": lambda: pd.DataFrame(ROWS),
    "pandas, nullable": lambda: pd.DataFrame(ROWS).convert_dtypes(),
    "pandas, Arrow-backed": lambda: pa.table(ROWS).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas, categorical": lambda: pd.DataFrame(ROWS).astype("category"),
    "polars": lambda: pl.DataFrame(ROWS, schema_overrides={"k": pl.Categorical}),
    "polars, lazy": lambda: pl.LazyFrame(ROWS),
    "table": lambda: pa.table(ROWS),
    "batch": lambda: pa.record_batch(ROWS),
    "one-shot reader": lambda: pa.table(ROWS).to_reader(),
    "dataset": lambda: pyarrow.dataset.dataset(pa.table(ROWS)),
}


@pytest.mark.parametrize("make_frame", FRAMES.values(), ids=FRAMES)
def test_a_frame_gives_the_same_rows_each_time_it_is_scanned(make_frame):
    with open_engine(frame := make_frame(), None) as engine:
        source = attach(engine, frame)
        for _ in range(2):
            assert engine.fetch(select("SELECT * FROM :rows AS s", rows=source.table)).to_pydict() == ROWS
    assert [field.kind for field in source.fields.values()] == [Kind.FLOAT, Kind.TEXT, Kind.DATE, Kind.BOOLEAN]


def test_labels_become_text_and_the_index_is_not_a_column():
    source, rows = read(pd.DataFrame({0: [1], ("a", 2): [2], 1.5: [3]}, index=["r"]))
    assert rows == {"0": [1], "('a', 2)": [2], "1.5": [3]}
    assert (list(source.index), source.is_stored) == (["r"], True)


def test_an_ordered_categorical_keeps_its_order():
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["L", "S"], ["S", "M", "L"], ordered=True),
            "band": pd.cut([15, 5], [0, 10, 20]),
            "unordered": pd.Categorical(["a", "b"]),
        }
    )
    source, rows = read(frame)
    assert source.orders == {"size": ("S", "M", "L"), "band": ("(0, 10]", "(10, 20]")}
    assert rows["band"] == ["(10, 20]", "(0, 10]"]


def test_columns_that_have_no_sql_type_are_still_read():
    frame = pd.DataFrame(
        {
            "mixed": [1, "a", np.nan],
            "month": pd.PeriodIndex(["2024-01", None, "2024-03"], freq="M"),
            "half": np.array([0.5, 1, np.nan], np.float16),
            "sparse": pd.arrays.SparseArray([0, 1, 0]),
            "list": [[1], [2], None],
        }
    )
    source, rows = read(frame)
    assert rows["mixed"] == ["1", "a", None]
    assert rows["month"] == ["2024-01", None, "2024-03"]
    assert rows["half"] == [0.5, 1, None]
    assert rows["sparse"] == [0, 1, 0]
    assert source.fields["list"].kind is Kind.OTHER


@pytest.mark.parametrize("kind", [kind for kind in Kind if kind is not Kind.OTHER])
@pytest.mark.parametrize("null", [None, np.nan])
def test_an_all_null_column_takes_the_expected_kind(kind, null):
    assert read(pd.DataFrame({"x": [null]}), kinds={"x": kind})[0].fields["x"].kind is kind


@pytest.mark.parametrize("labels", [["a", "a"], ["a", "A"], [1, "1"]])
def test_duplicate_column_names_are_refused(labels):
    with pytest.raises(SQLTreeError, match="2 columns named"):
        read(pd.DataFrame([[1, 2]], columns=labels))


@pytest.mark.parametrize("data", [pd.Series([1]), pl.Series([1]), pa.array([1]), np.ones((2, 2)), None])
def test_series_arrays_and_none_are_refused(data):
    with pytest.raises(SQLTreeError, match=type(data).__name__):
        read(data)


def test_a_categorical_of_integers_is_split_by_subsets_and_predicted_as_classes():
    frame = pd.DataFrame({"x": [1, 2, 3, 4] * 5, "y": [10, 20, 10, 30] * 5}).astype("category")
    tree = sqltree.fit(frame, "y", prune="none")
    assert (tree.classes, tree.root.split.groups) == ([10, 20, 30], ((1, 3), (2, 4)))
    assert not sqltree.fit(frame, "y", task="regression").classes


def test_only_a_column_that_mixes_numbers_and_strings_is_typed_like_a_files():
    frame = pd.DataFrame({"x": [1.234, "?", "3", None], "n": [1, "NA", 2, 3], "text": ["1", "?", " 2", "3"]})
    assert read(frame)[1] == {"x": [1.234, None, 3, None], "n": [1, None, 2, 3], "text": ["1", "?", " 2", "3"]}
    assert frame["x"][1] == "?"
    with pytest.raises(SQLTreeError, match=r"Column \"x\" of the frame.*'unknown'"):
        sqltree.fit(pd.DataFrame({"x": [*range(20), "unknown"], "y": 1}), "y")
