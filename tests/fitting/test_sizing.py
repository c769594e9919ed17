"""Pruning, validation, smoothing and costs: the default tree is the right size, and says what it did."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import sqltree
from sqltree.validation import finishing
from tests.fitting.plain_pruning import weakest_link_sequence
from tests.fitting.tables import random_table

TABLE = random_table(0, rows=400, missing=0)
RARE = "SELECT x, i < CASE x WHEN 0 THEN 2 ELSE 40 END AS y FROM range(2) s(x), range(100) t(i)"


@pytest.fixture(scope="module")
def tree(fit):
    return fit(TABLE)


@pytest.mark.parametrize("seed", range(6))
def test_noise_gives_hardly_any_tree(fit, seed):
    rng, rows = np.random.default_rng(seed), [50, 200, 600][seed % 3]
    y = rng.normal(size=rows) if seed % 2 else rng.random(rows) < 0.5
    frame = pd.DataFrame({"a": rng.integers(0, 4, rows), "b": rng.choice(list("pqr"), rows), "y": y})
    assert fit(frame.assign(c=rng.random(rows)) if seed > 2 else frame).n_leaves <= 3


def test_one_percent_of_positives_are_ranked_as_well_as_by_the_best_depth(fit):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(90_000, 4)).round(2), columns=list("abcd"))
    y = rng.random(len(x)) < 1 / (1 + np.exp(5.6 - 1.2 * x.a + 0.8 * x.b))
    train, test = slice(40_000), slice(40_000, None)
    peers = (DecisionTreeClassifier(max_depth=depth, random_state=0).fit(x[train], y[train]) for depth in range(3, 9))
    best = max(roc_auc_score(y[test], peer.predict_proba(x[test])[:, 1]) for peer in peers)
    assert roc_auc_score(y[test], fit(x.assign(y=y)[train]).predict_proba(x[test])[True]) >= best - 0.01


def test_a_rare_class_keeps_its_probabilities(fit):
    tree = fit(RARE)
    assert [leaf.estimate[1] for leaf in tree.root.children] == pytest.approx([0.02, 0.40], abs=0.02)
    assert [leaf.prediction for leaf in tree.root.children] == [False, False]


def test_weights_are_counts(fit):
    rows = "SELECT * FROM (VALUES (0, 'a', 70), (1, 'b', 30)) v(x, y, w)"
    assert fit(rows, weight="w").n_leaves == fit(rows, weight="w", min_split=20, prune="none").n_leaves == 2


def test_thousands_of_rare_categories_do_not_crowd_out_signal(fit):
    rng = np.random.default_rng(0)
    x = rng.random(8000).round(2)
    frame = pd.DataFrame(
        {"junk": rng.integers(0, 3000, 8000).astype(str), "x": x, "y": rng.random(8000) < 0.3 + 0.4 * x}
    )
    assert {node.feature for node in fit(frame, max_depth=4).nodes} == {"x", None}


def test_any_size_on_the_path_can_be_chosen_later(tree):
    path = tree.pruning_path()
    assert path.n_leaves.iloc[-1] == 1 < tree.n_leaves < path.n_leaves[0]
    assert path.alpha.is_monotonic_increasing
    assert path.validation_loss.notna().all()
    for size in path.n_leaves:
        assert tree.prune(n_leaves=size).n_leaves == size
    for row in path.drop_duplicates("alpha", keep="last").itertuples():
        assert tree.prune(alpha=row.alpha).n_leaves <= row.n_leaves


def test_pruning_by_hand_keeps_the_ids(tree):
    cut = next(child for child in tree.root.children if child.children)
    smaller = tree.prune(nodes=[cut.id])
    assert {node.id for node in smaller.nodes} < {node.id for node in tree.nodes}
    assert next(node for node in smaller.nodes if node.id == cut.id).stop == "pruned"


def test_the_rules_for_choosing_a_size(fit):
    least, within = (fit(TABLE, select=rule, smoothing="none") for rule in ("min", "1se"))
    path = least.pruning_path().set_index("n_leaves")
    best = path.loc[least.n_leaves]
    assert best.validation_loss == pytest.approx(path.validation_loss.min())
    assert within.n_leaves == path[path.validation_loss <= best.validation_loss + best.validation_se].index.min()


@pytest.mark.parametrize("seed", range(3))
def test_mean_size_is_the_mean_of_the_best_sizes_of_the_folds(fit, monkeypatch, seed):
    found, validate = [], finishing.validate
    monkeypatch.setattr(finishing, "validate", lambda *call: found.append(call[1]) or validate(*call))
    table = random_table(seed, rows=150, classes=0, missing=0)
    tree = fit(table, select="mean_size", smoothing="none", validation=4)

    (folds,) = found
    losses, best_sizes = folds.losses("impurity", 0).total, []
    for fold in range(4):
        nodes = np.flatnonzero(folds.trees.tree_index == fold)
        fold_tree = folds.trees.select(nodes)
        subtrees = [leaves for _, leaves in weakest_link_sequence(fold_tree, fold_tree.statistics[:, 1])]
        best_sizes.append(len(min(reversed(subtrees), key=lambda leaves: losses[nodes[leaves]].sum().round(9))))
    sizes = tree.pruning_path().n_leaves
    assert len(set(best_sizes)) > 1
    assert abs(tree.n_leaves - np.mean(best_sizes)) == pytest.approx((sizes - np.mean(best_sizes)).abs().min())


@pytest.mark.parametrize("options", [{}, {"validation": 0.3}])
def test_the_seed_decides_the_folds(fit, options):
    first, again, other = (fit(TABLE, seed=seed, max_depth=3, **options).pruning_path() for seed in (1, 1, 2))
    assert first.validation_loss.tolist() == pytest.approx(again.validation_loss.tolist())
    assert first.validation_loss.min() != pytest.approx(other.validation_loss.min())


@pytest.mark.parametrize(("classes", "loss"), [(2, "impurity"), (3, "error"), (0, "impurity")])
def test_validation_losses_are_those_of_the_pruned_trees(fit, classes, loss):
    train, held = (random_table(seed, 150, classes, missing=0.1).to_pandas() for seed in (1, 2))
    tree = fit(train, validation=held, prune_loss=loss, missing="branch", criterion="gini" if classes else None)
    assert tree.root.n == 150
    for row in tree.pruning_path().iloc[::6].itertuples():
        sized = tree.prune(n_leaves=row.n_leaves)
        if not classes:
            errors = (sized.predict(held) - held.y) ** 2
        elif loss == "error":
            errors = sized.predict(held) != held.y
        else:
            errors = ((sized.predict_proba(held) - pd.get_dummies(held.y)) ** 2)["q"]
        assert (row.validation_loss, row.validation_se) == pytest.approx(
            (errors.mean(), errors.std(ddof=0) / 150**0.5), abs=1e-8
        )


def test_held_out_rows_count_in_the_final_nodes(con, fit):
    tree = fit(TABLE, validation=0.4)
    assert tree.n_leaves > 1
    leaf_of = con.from_arrow(TABLE).select(tree.to_case(leaf=True)).fetchall()
    assert all(leaf_of.count((node.id,)) == node.n for node in tree.nodes if node.is_leaf)


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
def test_reduced_error_pruning_leaves_no_better_cut(fit, algorithm):
    held = random_table(1, rows=200, missing=0).to_pandas()
    tree = fit(TABLE, algorithm=algorithm, prune="reduced_error", validation=held, smoothing="none", missing="branch")

    def errors(tree):
        return (tree.predict(held) != held.y).sum()

    assert tree.n_leaves > 1
    assert all(errors(tree.prune(nodes=[node.id])) > errors(tree) for node in tree.nodes if node.children)


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_pessimistic_pruning_suits_other_algorithms(fit, algorithm):
    sizes = [
        fit(TABLE, algorithm=algorithm, prune="pessimistic", confidence=c, max_depth=7).n_leaves for c in (0.4, 0.01)
    ]
    assert fit(TABLE, algorithm=algorithm, prune="none", max_depth=7).n_leaves > sizes[0] > sizes[1]


def test_the_latest_rows_show_that_a_rule_has_expired(fit):
    rng = np.random.default_rng(0)
    day, x = np.arange(1000), rng.integers(0, 2, 1000)
    y = np.where(day < 800, x, 1 - x)
    frame = pd.DataFrame({"day": [dt.date(2020, 1, 1) + dt.timedelta(int(d)) for d in day], "x": x, "y": y})
    dated = fit(frame, validate_by="day", smoothing="none")
    assert (dated.n_leaves, dated.root.n, dated.features) == (1, 1000, ["x"])
    assert 'validate_by="day"' in " ".join(fit(frame).notes)


def test_smoothing_follows_its_formulas(fit):
    assert [leaf.estimate[1] for leaf in fit(RARE, smoothing="laplace").root.children] == [3 / 102, 41 / 102]
    tree = fit(TABLE, prune="none", smoothing="shrinkage")
    strength, root, child = tree.model.shrinkage, tree.root, tree.root.children[0]
    assert strength > 0
    assert child.estimate[0] == pytest.approx(0.5 + (child.counts["p"] / child.n - 0.5) / (1 + strength / root.n))


@pytest.mark.parametrize(
    "weighting", [{"class_weight": "balanced"}, {"class_weight": {True: 3}}, {"costs": {(True, False): 3}}]
)
def test_class_weights_and_costs_change_labels_but_not_counts(con, fit, weighting):
    tree = fit(RARE, smoothing="none", prune_loss="error", **weighting)
    assert [(leaf.prediction, leaf.estimate[1]) for leaf in tree.root.children] == [(False, 0.02), (True, 0.4)]
    assert con.sql(f"SELECT sum(({tree.to_case()})::INT) FROM ({RARE})").fetchall() == [(100,)]


def test_class_weights_affect_splits_as_in_scikit_learn(grow):
    frame = TABLE.to_pandas()[["real", "whole", "y"]]
    peer = DecisionTreeClassifier(max_depth=3, class_weight={"p": 7, "q": 1}, random_state=0).fit(
        frame.iloc[:, :2], frame.y
    )
    assert (grow(frame, max_depth=3, class_weight={"p": 7}).predict(frame) == peer.predict(frame.iloc[:, :2])).all()


def test_the_fit_says_what_it_did(fit):
    tree = fit("""
        SELECT 'customer ' || i AS id, [i] AS list, i % 7 AS x, i % 3 * 10 + hash(i) % 5 AS refund,
               CASE WHEN i > 1 THEN 'class ' || i % 3 END AS y
        FROM range(400) t(i)
    """)
    assert tree.features == ["x", "refund"]
    for note, start in zip(tree.notes, ["2 rows have no", '"id" looks', '"list" is of', '"refund" alone'], strict=True):
        assert note.startswith(start)
        assert start in str(tree)


def test_an_honest_table_gets_no_notes(tree):
    assert tree.notes == []


def test_an_id_is_used_when_asked_for(grow):
    assert grow("SELECT 'k' || i AS id, i % 2 AS y FROM range(200) t(i)", features=["id"]).n_leaves == 2


def test_nothing_but_an_id_gives_a_root(fit):
    assert fit("SELECT 'k' || i AS id, i % 2 AS y FROM range(200) t(i)").n_leaves == 1


def test_pruning_runs_no_query(tree, monkeypatch):
    monkeypatch.setattr("sqltree.engines.base.Engine._running", None)
    assert isinstance(tree.prune(n_leaves=2), sqltree.Tree)
