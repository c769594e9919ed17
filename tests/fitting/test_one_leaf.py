"""By default a cart tree sends each row to one leaf, and all its figures describe the rows that get there."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sqltree import SQLTreeError
from sqltree.compiler.rules import rule_clauses
from tests import oracle
from tests.fitting.tables import random_table

FITS = [
    {},
    {"prune": "none"},
    {"prune": "none", "min_leaf": 7},
    {"validation": 0.3},
    {"validation": 0.3, "missing": "branch"},
    {"first_splits": "word", "max_depth": 4},
    {"algorithm": "c45", "mix": False},
    {"algorithm": "id3", "mix": False},
    {"algorithm": "chaid", "missing": "fractional", "mix": False, "alpha_split": 1, "alpha_merge": 1, "min_leaf": 1},
]


def assert_every_count_is_true(con, tree, table, weight="1"):
    """Each node's count must be that of the training rows which its WHERE clause selects."""
    clauses = rule_clauses(tree.model)
    outcome = f"y = '{tree.classes[0]}'" if tree.classes else "y"
    columns = [f"SUM([{weight}, {weight} * ({outcome})::DOUBLE][i]) FILTER ({clauses[n.id]})" for n in tree.nodes]
    query = f"SELECT {', '.join(columns)} FROM training, range(1, 3) t(i) GROUP BY i ORDER BY i"
    sizes, totals = con.from_arrow(table).query("training", query).fetchall()
    assert sizes == pytest.approx([node.n for node in tree.nodes])
    if tree.classes:
        assert totals == pytest.approx([node.counts[tree.classes[0]] for node in tree.nodes], abs=1e-9)
    else:
        assert totals == pytest.approx([n.n * tree.model.tree.statistics[n.id, 0] for n in tree.nodes], abs=1e-9)


@pytest.mark.parametrize(("seed", "options"), [*enumerate(FITS)], ids=str)
def test_counts_rules_segments_and_predictions_agree(con, fit, seed, options):
    table = random_table(seed, rows=150, classes=3, missing=0.3, weights=True)
    tree = fit(table, weight="w", weight_type="count", **options)
    assert tree.n_leaves > 1
    assert_every_count_is_true(con, tree, table, "w")
    assert min(node.n for node in tree.nodes) >= options.get("min_leaf", 1)

    segments = tree.segments(table, con, weight="w")
    assert segments["share"].tolist() == pytest.approx(segments["train_share"].tolist())
    assert segments["rate"].tolist() == pytest.approx(segments["train_rate"].tolist())
    leaves = [oracle.leaf(tree.model, row) for row in table.to_pylist()]
    assert tree.predict_proba(table, con).to_numpy() == pytest.approx(np.array([leaf.estimate for leaf in leaves]))
    assert tree.to_case().startswith("CASE")


def test_the_means_of_a_regression_tree_are_recounted(con, grow):
    table = random_table(1, rows=100, classes=0, missing=0.3)
    assert_every_count_is_true(con, grow(table, max_depth=5), table)


def test_the_splits_are_chosen_by_fractional_weights_and_missing_values_take_the_heaviest_branch(grow):
    table = pa.table({"x": [1, 2, 3, 4, 5, None, None], "y": list("aabbbab")})
    whole, mixed = grow(table, max_depth=1), grow(table, max_depth=1, mix=True)
    assert [(node.condition, node.n) for node in whole.root.children] == [("x <= 2", 2), ("x > 2 or missing", 5)]
    assert [node.n for node in mixed.root.children] == pytest.approx([2.8, 4.2])
    assert whole.root.split.gain == mixed.root.split.gain
    assert whole.predict_proba(table)["a"].iloc[-1] == pytest.approx(1 / 5)
    assert mixed.predict_proba(table)["a"].iloc[-1] == pytest.approx(3 / 7)


def test_a_branch_that_only_fractional_rows_reached_is_removed(grow):
    rows = [(0, 0, "a")] * 6 + [(1, 0, "b")] * 10 + [(None, 1, "b")] * 2 + [(None, 1, "c")] * 2
    frame = pd.DataFrame(rows, columns=["x", "z", "y"])
    light = grow(frame, first_splits="x", mix=True).root.children[0]
    assert [child.n for child in light.children] == pytest.approx([6, 1.5])
    tree = grow(frame, first_splits="x")
    assert [(node.depth, node.n) for node in tree.nodes] == [(0, 20), (1, 6), (1, 14), (2, 10), (2, 4)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_validation_scores_the_tree_that_is_delivered(con, fit, seed):
    training, held_out = (random_table(seed + side, rows=200, missing=0.35) for side in (0, 10))
    tree = fit(training, validation=held_out, prune="none")
    validated = tree.pruning_path().validation_score[0]
    assert validated == pytest.approx(tree.evaluate(held_out, con).accuracy)
    mixed = fit(training, validation=held_out, prune="none", mix=True)
    assert mixed.pruning_path().validation_loss[0] != pytest.approx(tree.pruning_path().validation_loss[0])


@pytest.mark.parametrize(("algorithm", "mixes"), [("cart", False), ("c45", True), ("id3", True), ("chaid", False)])
def test_which_algorithms_mix_by_default(fit, algorithm, mixes):
    tree = fit(random_table(0, rows=200), algorithm=algorithm, max_depth=2)
    nothing = pd.DataFrame({name: [None] for name in tree.features})
    assert bool(tree.explain(nothing)["shared"][0]) == mixes


def test_only_fractional_rows_can_mix(fit):
    with pytest.raises(SQLTreeError, match='mix=True needs missing="fractional"'):
        fit(random_table(0), missing="branch", mix=True)


@pytest.mark.parametrize("options", [{}, {"prune": "none"}])
def test_a_node_of_one_class_is_not_split_for_the_fractional_rows_that_it_had(fit, options):
    tree = fit("SELECT * EXCLUDE (year) FROM 'examples/penguins.csv' WHERE year < 2009", "species", **options)
    assert [node.id for node in tree.nodes if node.children and max(node.counts.values()) == node.n] == []
