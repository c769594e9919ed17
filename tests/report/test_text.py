import io
import re
from dataclasses import replace

import pytest

from sqltree.model.fitted import SizeScore, Validation
from sqltree.model.smoothing import shrink
from sqltree.report import formatting
from sqltree.report.text import as_text
from tests.models import NodeSpec, with_nodes
from tests.report import trees


def test_a_tree_of_two_classes_gives_the_rate_of_the_positive_one():
    assert as_text(trees.churn()).splitlines() == [
        "Classification tree for churn: 3 leaves, depth 2, 100 rows, cart with gini",
        "",
        "node  condition (* leaf)           rows  share  churn = true  prediction",
        "   0  all rows                      100   100%         30.0%  false",
        "   1  ├─ age <= 30                   40  40.0%         60.0%  true",
        "   2  │  ├─ plan = basic *           20  20.0%         85.0%  true",
        "   3  │  └─ plan in {plus, pro} *    20  20.0%         35.0%  false",
        "   4  └─ age > 30 *                  60  60.0%         10.0%  false",
        "",
        "Validation (10 folds): accuracy 82.0% (baseline 70.0%), Brier score 0.3 with 3 leaves.",
        'Note: "id" looks like an id.',
    ]


def test_a_regression_tree_gives_the_standard_deviation():
    assert as_text(trees.prices()).splitlines()[2:] == [
        "node  condition (* leaf)  rows  share    sd  prediction",
        "   0  all rows               4   100%  45.3        60.0",
        "   1  ├─ area <= 2.5 *       2  50.0%   5.0        15.0",
        "   2  └─ area > 2.5 *        2  50.0%   5.0       105.0",
    ]


def test_with_shrinkage_both_mean_and_prediction_are_shown():
    model = trees.prices()
    shrunk = replace(model.tree, value=shrink(model.tree, model.tree.value, 4))
    last = as_text(replace(model, tree=shrunk, smoothing="shrinkage", shrinkage=4)).splitlines()[-1]
    assert last.split()[-3:] == ["105.0", "5.0", "82.5"]


@pytest.mark.parametrize(("scale", "offset", "expected"), [(1e-15, 0, "1.05e-13"), (1, 1e9, "1,000,000,105.0")])
def test_predictions_keep_the_digits_that_differ(scale, offset, expected):
    model = trees.prices()
    statistics = model.tree.statistics * [scale, scale**2] + [offset, 0]
    moved = replace(model.tree, statistics=statistics, value=statistics[:, :1])
    assert as_text(replace(model, tree=moved)).endswith(expected)


def test_a_significance_test_shows_its_statistic_and_a_p_value_too_small_for_a_double():
    assert "chi2 = 4,000.0, p = 1e-1000" in as_text(trees.awkward())


def test_many_classes_give_way_to_the_commonest():
    model = with_nodes(trees.bushy(1, 26), [NodeSpec(10, (0,) * 22 + (1, 2, 4, 3))])
    assert "  class 24 40.0%, class 25 30.0%, class 23 20.0%  " in as_text(model)


def test_an_empty_leaf_has_no_rate():
    assert as_text(trees.with_empty_leaf()).splitlines()[5].split()[-4:] == ["0", "0%", "-", "false"]


def test_a_large_tree_is_pruned_for_display_and_shows_both_scores():
    sizes = tuple(SizeScore(n, 0, 0, 0, 0.9 if n == 50 else 0.8) for n in range(50, 0, -1))
    model = replace(trees.bushy(50), validation=Validation("10 folds", "Brier score", sizes))
    text = as_text(model)
    shown = text.count(" *  ") + text.count(" ...  ")
    assert 8 < shown <= 20
    assert f"Showing the best {shown} of 50 leaves; tree.to_text(full=True) shows all." in text
    scores = re.findall(r"accuracy (\S+) \(baseline \S+\), Brier score 0 with (\d+) leaves", text)
    assert scores == [("90.0%", "50"), ("80.0%", str(shown))]
    assert as_text(model, full=True).count(" *  ") == 50


def test_a_tree_pruned_by_hand_has_no_validation_score():
    assert "(10 folds): no score" in as_text(replace(trees.churn(), pruned=frozenset({1})))


def test_the_lines_of_a_deep_tree_stay_short():
    lines = as_text(trees.chain(2000), full=True).splitlines()
    assert len(lines) > 4000
    assert max(map(len, lines)) < 200
    assert "(depth 2000) age > 1999 *" in lines[-3]


def test_an_encoding_without_box_drawing_characters_gets_ascii(monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    assert as_text(trees.churn()).isascii()


@pytest.mark.parametrize(("share", "text"), [(0, "0%"), (1e-5, "<0.1%"), (0.99999, ">99.9%"), (1, "100%")])
def test_a_share_is_not_rounded_to_0_or_100_percent(share, text):
    assert formatting.percent(share) == text
