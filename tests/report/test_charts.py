from dataclasses import replace

import pandas as pd
import pytest

from sqltree import SQLTreeError
from sqltree.analysis.evaluate import evaluate
from sqltree.model.fitted import SizeScore, Validation
from sqltree.report import charts
from tests.report import trees
from tests.report.pictures import legible_texts


def lines(axes):
    """The points of each line, by its label."""
    return {line.get_label(): line.get_xydata().tolist() for line in axes.lines}


def test_the_pruning_chart_has_both_losses_and_marks_the_size():
    sizes = (
        SizeScore(3, 0.25, 0.31, 0.02, 0.8),
        SizeScore(2, 0.3, 0.3, 0.02, 0.8),
        SizeScore(1, 0.42, 0.43, 0.02, 0.7),
    )
    model = replace(trees.churn(), pruned=frozenset({1}), validation=Validation("10 folds", "Brier score", sizes))
    figure = charts.plot_pruning(model)
    assert lines(figure.axes[0]) == {
        "training": [[3, 0.25], [2, 0.3], [1, 0.42]],
        "validation (10 folds)": [[3, 0.31], [2, 0.3], [1, 0.43]],
        "this tree: 2 leaves": [[2, 0], [2, 1]],
    }
    assert "Brier score" in legible_texts(figure)


def test_without_validation_the_pruning_chart_has_only_the_training_loss():
    assert lines(charts.plot_pruning(trees.prices()).axes[0])["training"] == [[2, 25], [1, 2050]]


def test_a_ranking_shows_the_best_columns_from_the_top():
    names = [*trees.AWKWARD, "long " * 30, *(f"x{i}" for i in range(60))]
    figure = charts.plot_ranking(pd.DataFrame({"feature": names, "gain": [1 / (i + 1) for i in range(66)]}))
    assert {"The best 40 of 66 columns", *trees.AWKWARD[:4]} <= set(legible_texts(figure))
    assert figure.axes[0].yaxis_inverted()
    assert [bar.get_width() for bar in figure.axes[0].patches[:2]] == [1, 0.5]


def test_the_area_of_an_entropy_chart_is_the_entropy_after_the_split():
    labels, shares = ["sunny", "overcast", "rainy"], [5 / 14, 4 / 14, 5 / 14]
    figure = charts.plot_entropy_chart("outlook", labels, shares, [0.971, 0, 0.971], before=0.9403)
    assert sum(bar.get_width() * bar.get_height() for bar in figure.axes[0].patches) == pytest.approx(0.694, abs=1e-3)
    assert {"outlook: information gain 0.247", *labels} <= set(legible_texts(figure))


def test_a_crowded_entropy_chart_labels_the_bars_that_have_room():
    labels = [f"a category with a long name, number {i}" for i in range(200)] + ["$wide$"]
    figure = charts.plot_entropy_chart("x", labels, [0.004] * 200 + [0.2], [0.5] * 201, before=1)
    assert "$wide$" in legible_texts(figure)


CUSTOMERS = pd.DataFrame({"age": [20, 20, 50, 50], "plan": "basic", "churn": [True, False, False, False]})


def test_the_curves_run_from_corner_to_corner():
    figure = charts.plot_evaluation(evaluate(trees.churn(), CUSTOMERS))
    gains, roc = (lines(axes)["the tree"] for axes in figure.axes)
    assert (gains, roc) == ([[0, 0], [0.5, 1], [1, 1]], [[0, 0], [1 / 3, 1], [1, 1]])
    assert "ROC: AUC 0.833" in legible_texts(figure)


def test_curves_need_a_positive_class_and_rows_of_both_classes():
    with pytest.raises(SQLTreeError, match="positive="):
        charts.plot_evaluation(evaluate(trees.prices(), pd.DataFrame({"area": [1.0], "price": [2.0]})))
    with pytest.raises(SQLTreeError, match="some rows of the class true"):
        charts.plot_evaluation(evaluate(trees.churn(), CUSTOMERS[1:]))
