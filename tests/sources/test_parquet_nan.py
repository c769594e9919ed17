"""NaN in a Parquet file is missing however the file is reached, although its statistics leave NaN out."""

import math

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest

import sqltree

FEATURES = ["x", "single", "constant"]


def table_with(missing):
    """Return rows in which the target depends on each float column being missing. NULL or NaN marks that."""
    rng = np.random.default_rng(0)
    is_missing = rng.random((4, 300)) < 0.25
    x = rng.random(300)

    def floats(values, row, type="float64"):
        return pa.array([missing if gap else value for value, gap in zip(values, is_missing[row], strict=True)], type)

    y = (is_missing[0] | (x < 0.3)) + 2.0 * is_missing[1] + 4.0 * is_missing[2]
    columns = [floats(x, 0), floats(rng.integers(1, 3, 300), 1, "float32"), floats([2.0] * 300, 2), floats(y, 3)]
    return pa.table([*columns, np.arange(300)], [*FEATURES, "y", "id"])


WITH_NULL = table_with(None)
WAYS = {
    "view": lambda con, path: "readings",
    "query": lambda con, path: f"SELECT * FROM read_parquet('{path}') WHERE id >= 0",
    "relation": lambda con, path: con.read_parquet(str(path)),
    "quoted name": lambda con, path: f'"{path}"',
    "dataset": lambda con, path: pyarrow.dataset.dataset(path),
    "path": lambda con, path: path,
}


@pytest.fixture(params=[way if way == "view" else pytest.param(way, marks=pytest.mark.slow) for way in WAYS])
def with_nan(request, tmp_path):
    """The arguments `data` and `con` for a file that has NaN where `WITH_NULL` has NULL."""
    pyarrow.parquet.write_table(table_with(math.nan), path := tmp_path / "readings.parquet")
    with duckdb.connect() as con:
        con.execute(f"CREATE VIEW readings AS FROM '{path}'")
        yield {"data": WAYS[request.param](con, path), "con": con}


def fit(data, target="y", missing="branch", **options):
    return sqltree.fit(data, target=target, features=FEATURES, missing=missing, max_depth=4, prune="none", **options)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"scratch": False, "target": "y * 2"}], ids=["scratch", "expression"])
def test_a_fit_takes_nan_for_missing(with_nan, options):
    assert str(fit(**with_nan, **options)) == str(fit(WITH_NULL, **options))


def test_every_other_call_takes_nan_for_missing(with_nan):
    tree = fit(WITH_NULL)
    calls = [
        lambda data, con: tree.predict(data, con=con).to_frame(),
        lambda data, con: tree.segments(data, con=con, by="constant"),
        lambda data, con: tree.top(data, 150, con=con, value="x", keep=["id"]),
        lambda data, con: tree.explain(data, con=con),
        lambda data, con: pd.DataFrame([str(tree.evaluate(data, con=con))]),
        lambda data, con: sqltree.rank_features(data, "y", con=con, features=FEATURES),
    ]
    for call in calls:
        pd.testing.assert_frame_equal(call(**with_nan), call(WITH_NULL, None))

    tree.predict_into("scores", **with_nan)
    scores = with_nan["con"].table("scores").to_arrow_table()
    assert scores["prediction"].to_pylist() == pytest.approx(tree.predict(WITH_NULL).tolist())
    pd.testing.assert_frame_equal(scores.drop(["prediction"]).to_pandas(), table_with(math.nan).to_pandas())


@pytest.mark.parametrize("with_nan", ["view"], indirect=True)
@pytest.mark.parametrize("options", [{}, {"missing": "fractional"}, {"missing": "fractional", "mix": True}], ids=str)
def test_exported_sql_takes_nan_for_missing(with_nan, options):
    tree = fit(WITH_NULL, **options)
    expected = pytest.approx(tree.predict(WITH_NULL).tolist(), rel=1e-5)
    for query in (tree.to_sql("readings"), f"SELECT id, {tree.to_case()} AS prediction FROM readings"):
        assert with_nan["con"].sql(query).order("id").to_arrow_table()["prediction"].to_pylist() == expected


def test_a_table_is_read_with_its_statistics(caplog):
    caplog.set_level("DEBUG", "sqltree.sql")
    with duckdb.connect() as con:
        con.from_arrow(WITH_NULL).create("readings")
        fit("readings", con=con)
    assert "REPLACE" not in caplog.text
