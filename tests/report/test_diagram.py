import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import matplotlib
import pandas as pd
import pytest

import sqltree
from sqltree.report import cards
from sqltree.report.diagram import plot_tree
from sqltree.report.layout import node_positions
from tests.report import trees
from tests.report.pictures import legible_texts

LONG_NAMES = ("average_monthly_spend_over_the_last_twelve_months_in_euros", "W" * 120)


@pytest.mark.parametrize("model", [trees.bushy(500), trees.chain(2000), trees.awkward()], ids=["bushy", "deep", "wide"])
def test_nodes_keep_their_order_and_distance_with_parents_in_the_middle(model):
    positions, levels = node_positions(model), defaultdict(list)
    for node in model.nodes:
        levels[node.depth].append(positions[node.id])
        if node.children:
            assert positions[node.id] == pytest.approx(
                (positions[node.children[0].id] + positions[node.children[-1].id]) / 2
            )
    assert min(b - a for level in levels.values() for a, b in pairwise(level)) == pytest.approx(1)
    assert min(positions.values()) == 0


@pytest.mark.parametrize(
    "model",
    [
        trees.bushy(12, 26, LONG_NAMES),
        trees.bushy(5, 0),
        trees.with_empty_leaf(),
        replace(trees.churn(), pruned=frozenset({0})),
        pytest.param(trees.bushy(50, 3, LONG_NAMES), marks=pytest.mark.slow),
    ],
    ids=["long names", "regression", "empty leaf", "one leaf", "50 leaves"],
)
def test_every_node_is_labelled_and_no_labels_overlap(model):
    assert {f"#{node.id}" for node in model.nodes} <= set(legible_texts(plot_tree(model, full=True)))


def test_names_are_not_parsed_as_math():
    assert "$x$ and $\\nope{$" in legible_texts(plot_tree(trees.awkward()))


def test_a_large_tree_is_pruned_for_display():
    assert any("of 50 leaves; tree.plot(full=True)" in text.get_text() for text in plot_tree(trees.bushy(50)).texts)


@pytest.mark.slow
def test_a_tree_too_large_to_label_is_drawn_without_text():
    figure = plot_tree(trees.chain(2000), full=True)
    assert "too large to label" in " ".join(legible_texts(figure))
    assert max(figure.get_size_inches()) < 20


def test_a_notebook_gets_one_picture_and_matplotlib_settings_are_restored():
    before = matplotlib.rcParams.copy()
    figure = plot_tree(trees.churn())
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert figure.canvas.manager is None  # pyplot would show it a second time.
    assert matplotlib.rcParams["text.parse_math"] == before["text.parse_math"]


def test_without_matplotlib_the_error_names_the_extra():
    script = "import sys; sys.modules['matplotlib'] = None; from sqltree.report import charts, diagram, page"
    run = subprocess.run([sys.executable, "-c", f"{script}; diagram.plot_tree(None)"], capture_output=True, text=True)
    assert 'SQLTreeError: Pictures need Matplotlib, the "plot" extra' in run.stderr


@pytest.mark.parametrize("template", ["{}{}", "{1}{0}", "{0:.30}{1}{0:.29}"])
def test_long_categories_can_be_told_apart_or_are_counted(template):
    names = [template.format("Wholesale of machinery, equipment and supplies for industry", k) for k in range(8)]
    frame = pd.DataFrame({"sector": names, "z": range(8), "y": [0] * 4 + [1] * 4})
    tree = sqltree.fit(frame, "y", features="sector", prune="none")
    for node in tree.root.children:
        on_card = "".join(cards.card_for(tree.model, node).condition)
        counted = re.search(r"and (\d) more}$", on_card)
        assert len(set(re.findall(r"\d", on_card[: counted.start()]))) + int(counted[1]) == 4
    assert all(f"{k}" in "".join(re.findall("sector in {.*?}", tree.to_dot())) for k in range(8))
    ticks = (
        sqltree.fit(frame, "y", first_splits="sector").plot_partition("sector", "z", frame).axes[0].get_xticklabels()
    )
    assert len({tick.get_text() for tick in ticks}) == 8
