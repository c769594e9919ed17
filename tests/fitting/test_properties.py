"""What must hold on any table, for every algorithm."""

import duckdb
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import sqltree
from tests.fitting.tables import assert_same_tree, random_table

OPTIONS = [
    {"max_depth": 4},
    {"prune": "none", "missing": "branch"},
    {"validation": 0.3, "max_depth": 5},
    {"algorithm": "id3"},
    {"algorithm": "chaid", "min_split": 8, "min_leaf": 3, "alpha_split": 0.5},
    {"algorithm": "c45"},
]
cases = given(seed=st.integers(0, 10**6), classes=st.sampled_from([0, 2, 3]))
quick = settings(max_examples=12, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
each_algorithm = pytest.mark.parametrize(
    "options", [pytest.param(each, marks=[pytest.mark.slow] * (i != 1)) for i, each in enumerate(OPTIONS)], ids=str
)


def table_for(options, seed, classes, **more):
    return random_table(seed, classes=classes or 2 * (options.get("algorithm") == "c45"), **more)


@each_algorithm
@quick
@cases
def test_weights_equal_repeated_rows_and_add_up(fit, options, seed, classes):
    table = table_for(options, seed, classes, weights=True)
    options = {**options, "weight_type": "count"}
    tree = fit(table, weight="w", **options)
    repeated = table.take(np.repeat(np.arange(len(table)), table["w"].to_numpy())).drop_columns("w")
    assert_same_tree(tree, fit(repeated, **options))
    assert tree.root.n == len(repeated)
    for node in tree.nodes:
        assert node.is_leaf or sum(child.n for child in node.children) == pytest.approx(node.n)
        assert not node.counts or sum(node.estimate) == pytest.approx(1)


@each_algorithm
@quick
@cases
def test_row_order_threads_and_scratch_change_nothing(fit, options, seed, classes):
    table = table_for(options, seed, classes)
    shuffled = table.take(np.random.default_rng(seed).permutation(len(table)))
    with duckdb.connect(config={"threads": 1}) as con:
        assert_same_tree(fit(table, **options), sqltree.fit(shuffled, "y", con=con, scratch=False, **options))
