"""Which files a path reads, what its folders add, and the saved index of a frame."""

import pandas as pd
import pytest

import sqltree
from tests.sources.helpers import read

SUFFIXES = pytest.mark.parametrize("suffix", ["csv", "parquet"])


def write(path, index=False, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = pd.DataFrame(columns)
    frame = frame.sample(frac=1, random_state=0) if index else frame
    (frame.to_csv if path.suffix == ".csv" else frame.to_parquet)(path, index=index)
    return path


@SUFFIXES
@pytest.mark.parametrize("name", ["x=5/a", "year=2024/a", "a[1]", "a*", "a?", "[b]/a1", "a{1,2}", "it's 100%"])
def test_a_path_to_a_file_reads_exactly_that_file(tmp_path, name, suffix):
    for other in ("a1", "b/a1"):
        write(tmp_path / f"{other}.{suffix}", x=[9], y=["other"])
    path = write(tmp_path / f"{name}.{suffix}", x=[1], y=["a"])
    assert read(path)[1] == read(str(path))[1] == {"x": [1], "y": ["a"]}


@SUFFIXES
def test_a_glob_takes_the_wider_type_and_keeps_its_partition_columns(tmp_path, suffix):
    write(tmp_path / "year=2023" / "city=New%20York" / f"a.{suffix}", x=[1], y=["a"])
    write(tmp_path / "year=2024" / "city=Oslo" / f"a.{suffix}", x=[0.4], y=["b"])
    rows = read(str(tmp_path / "**" / f"*.{suffix}"))[1]
    assert rows == {"x": [1, 0.4], "y": ["a", "b"], "year": [2023, 2024], "city": ["New York", "Oslo"]}


@SUFFIXES
def test_a_folder_of_a_glob_does_not_overwrite_a_column(tmp_path, suffix):
    write(tmp_path / "x=5" / "year=2024" / f"a.{suffix}", x=[1], y=["a"])
    assert read(str(tmp_path / "**" / f"*.{suffix}"))[1] == {"x": [1], "y": ["a"], "year": [2024]}


@SUFFIXES
@pytest.mark.parametrize("n_more", [0, 10])
def test_a_saved_index_is_no_feature_and_is_not_needed_for_scoring(tmp_path, suffix, n_more):
    columns = {"x": [0, 1] * 10, **{f"z{i}": [0] * 20 for i in range(n_more)}}
    tree = sqltree.fit(write(tmp_path / f"a.{suffix}", index=True, **columns, y=[0] * 9 + [1] * 11), "y", prune="none")
    assert tree.features == list(columns)
    assert "saved row index" in tree.notes[0]
    assert len(tree.predict(pd.DataFrame(columns))) == 20
