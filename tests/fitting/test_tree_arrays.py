"""The array forms of the tree algorithms give what their plain forms give, on random trees."""

import numpy as np
import pytest

from sqltree.induction.best_first import best_first_splits
from sqltree.model.tree_arrays import TreeArrays
from sqltree.pruning.cost_complexity import pruning_path
from tests.fitting.plain_pruning import best_first_nodes, weakest_link_sequence

each_seed = pytest.mark.parametrize("seed", range(25))


def random_trees(rng, n_trees=1, n_splits=30):
    parent = [-1] * n_trees
    for _ in range(n_splits):
        parent += [rng.choice(sorted(set(range(len(parent))) - set(parent)))] * rng.choice([2, 2, 2, 3, 5])
    trees = TreeArrays.leaves(np.array(parent), np.ones(len(parent)), np.ones((len(parent), 1)))
    trees.split[trees.children.lengths > 0] = 0
    return trees


@each_seed
def test_preorder_is_that_of_a_recursive_walk(seed):
    trees = random_trees(np.random.default_rng(seed), n_trees=3)
    children = trees.children.tolist()

    def walk(node, depth):
        return [(node, depth), *(below for child in children[node] for below in walk(child, depth + 1))]

    renumbered, old_index = trees.in_preorder()
    assert list(zip(old_index, renumbered.depth, strict=True)) == [each for root in range(3) for each in walk(root, 0)]


@each_seed
def test_the_pruning_path_is_the_sequence_of_weakest_links(seed):
    rng = np.random.default_rng(seed)
    tree = random_trees(rng)
    loss = tree.over_subtree(np.add, rng.exponential(size=len(tree)))
    path = pruning_path(tree, loss)
    alphas, subtrees = zip(*weakest_link_sequence(tree, loss), strict=True)
    assert path.alpha.tolist() == pytest.approx(alphas)
    assert path.n_leaves.tolist() == [len(leaves) for leaves in subtrees]
    assert path.sum_over_leaves(loss).tolist() == pytest.approx([loss[leaves].sum() for leaves in subtrees])


@each_seed
def test_the_best_splits_are_those_of_a_priority_queue(seed):
    rng = np.random.default_rng(seed)
    trees = random_trees(rng, n_trees=3, n_splits=80)
    gain = rng.integers(0, 12, len(trees)).astype(float)  # With many ties.
    for max_leaves in (1, 2, 7, 20, 45, 1000):
        expected = set().union(*(best_first_nodes(trees, gain, root, max_leaves) for root in range(3)))
        assert set(np.flatnonzero(best_first_splits(trees, gain, max_leaves))) == expected
