from dataclasses import replace
from datetime import UTC, date, datetime, time
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import sqltree
from sqltree.analysis.scoring import ScoringSource
from sqltree.engines.registry import open_engine
from sqltree.model.columns import Kind
from sqltree.model.splits import Split
from sqltree.report.charts import plot_partition
from sqltree.report.charts.density import PlotAxis, count_cells, plot_axis_for
from sqltree.report.charts.regions import regions
from sqltree.sources.source import attach
from tests.report import trees
from tests.report.pictures import legible_texts

AGE = PlotAxis("age", Kind.INTEGER, False, [0, 100])
CALLS = PlotAxis("calls", Kind.INTEGER, False, [0, 9])
PLAN = PlotAxis("plan", Kind.TEXT, True, ["basic", "pro"])


def test_regions_follow_the_thresholds():
    grid = regions(trees.churn(), AGE, PLAN)
    assert grid.x_edges == [-3, 30.5, 103]
    assert grid.estimates[..., 1] == pytest.approx(np.array([[0.85, 0.1], [0.35, 0.1]]))


def test_regions_average_over_other_features_even_where_null_has_a_branch():
    model = replace(trees.churn(), splits=(trees.churn().splits[0], Split("plan", missing=1)), missing="branch")
    assert regions(model, AGE, CALLS).estimates[0, :, 1] == pytest.approx([0.6, 0.1])


def test_every_engine_counts_the_cells(database):
    table = database.load(
        {
            "age": [20, 20, 20, 60, None],
            "plan": ["basic", "basic", "basic", "pro", "pro"],
            "churn": [True, True, False, False, False],
        }
    )
    model = trees.churn()
    with open_engine(table, database.con) as engine:
        rows = ScoringSource(engine, attach(engine, table))
        cells = count_cells(rows, model, *(plot_axis_for(rows, model.features[name]) for name in ("age", "plan")))
    assert sorted(cells[["x", "y", "label", "n"]].fillna(-1).itertuples(index=False)) == [
        (-1, -1, False, 1),
        (20, 1, False, 1),
        (20, 1, True, 2),
        (60, 2, False, 1),
    ]


def test_outliers_and_missing_values_are_left_out_and_counted():
    customers = pd.DataFrame({"age": [*range(998), 10**9, None], "plan": "pro", "churn": [None, *[False] * 999]})
    figure = plot_partition(trees.churn(), "age", "plan", customers)
    assert figure.axes[0].get_xlim()[1] < 1100
    assert {"Larger dots hold more rows. Not drawn: 2 rows.", "unknown"} <= set(legible_texts(figure))


@pytest.mark.slow
def test_a_large_tree_is_averaged_over_its_best_leaves():
    data = pd.DataFrame({"age": [0, 10**6], "income": [0, 10**6], "y": "class 00"})
    assert "of 1,000 leaves." in " ".join(legible_texts(plot_partition(trees.bushy(1000), "age", "income", data)))


@pytest.mark.parametrize(
    "values",
    [
        [1.5, 2.5, 4.5, float("inf")],
        [Decimal(text) for text in ("0.10", "0.25", "7.00", "9.99")],
        [date(2024, month, 1) for month in (1, 2, 6, 9)],
        [time(hour) for hour in (1, 2, 6, 9)],
        [datetime(2024, 1, 1, hour, tzinfo=UTC) for hour in (1, 2, 6, 9)],
        [False, False, True, True],
        trees.AWKWARD[:4],
    ],
    ids=lambda values: type(values[0]).__name__,
)
@pytest.mark.slow
def test_any_kind_of_feature_has_its_dots_in_the_right_region(values):
    data = pa.table({"$x$": values, "level": [7] * 4, "y": [0.0, 0.0, 1.0, 1.0]})
    tree = sqltree.fit(data, "y", task="regression", prune="none")
    figure = tree.plot_partition("$x$", "level", data)
    mesh, dots = figure.axes[0].collections[:2]
    intervals = mesh.get_coordinates()[0, :, 0].searchsorted(dots.get_offsets()[:, 0]) - 1
    assert mesh.to_rgba(mesh.get_array()[0, intervals]).tolist() == dots.get_facecolors().tolist()
    assert len(set(intervals)) > 1
    assert "$x$" in legible_texts(figure)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [("aeg", "plan", 'Did you mean "age"'), ("age", "age", "twice"), ("age", "calls", '"calls" .* no values')],
)
def test_the_error_names_a_feature_that_cannot_be_drawn(x, y, message):
    with pytest.raises(sqltree.SQLTreeError, match=message):
        plot_partition(trees.churn(), x, y, pd.DataFrame({"age": [1], "calls": [None], "churn": [True]}))
