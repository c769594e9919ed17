"""Every figure that a tree shows is true of the rows, or of the SQL, that it stands beside."""

import json
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import accuracy_score, brier_score_loss, log_loss, roc_auc_score

import sqltree
from tests.fitting.tables import random_table

MODES = [
    {},
    {"mix": True},
    {"mix": True, "validation": 0.3, "select": "min"},
    {"missing": "branch"},
    {"algorithm": "c45"},
    {"algorithm": "c45", "validation": 3},
    {"algorithm": "id3", "max_depth": 3},
    {"algorithm": "chaid", "missing": "fractional"},
]


def saved_and_loaded(tree, folder, **options):
    tree.save(folder / "tree.json", **options)
    return sqltree.load(folder / "tree.json")


@pytest.mark.parametrize(("classes", "options"), [*((2, mode) for mode in MODES), (0, {"mix": True})], ids=str)
def test_each_rule_has_the_figures_of_its_sql(con, fit, tmp_path, classes, options):
    table = random_table(0, rows=300, classes=classes, missing=0.3)
    tree = saved_and_loaded(fit(table, positive="q", **options) if classes else fit(table, **options), tmp_path)
    con.register("people", table)
    outcome, rules = "rate" if classes else "mean", tree.rules()
    value = "(y = 'q')::INT" if classes else "y"
    selected = [con.sql(f"SELECT COUNT(*), AVG({value}) FROM people WHERE {rule}").fetchall()[0] for rule in rules.sql]
    assert len(rules) > 1
    assert rules[["n", outcome]].to_numpy() == pytest.approx(np.array(selected, dtype=float), nan_ok=True)

    segments = tree.segments(table)
    assert segments.train_share.to_numpy() == pytest.approx(segments.share.to_numpy())
    assert segments[f"train_{outcome}"].to_numpy() == pytest.approx(segments[outcome].to_numpy(), nan_ok=True)
    assert not segments.moved.any()


def test_the_nodes_of_a_tree_that_mixes_stay_fractional(fit):
    tree = fit(random_table(0, rows=300, missing=0.3), algorithm="c45")
    assert any(node.n % 1 for node in tree.nodes)
    assert not (tree.rules().n % 1).any()


def test_validating_c45_does_not_change_its_tree(fit):
    table = random_table(1, rows=400)
    plain, validated = fit(table, algorithm="c45"), fit(table, algorithm="c45", validation=4, smoothing="none")
    assert [node.condition for node in validated.nodes] == [node.condition for node in plain.nodes]


@pytest.mark.parametrize("target", ["y", "y > 0"])
def test_rows_with_no_target_move_no_segment(fit, target):
    rng = np.random.default_rng(0)
    x = rng.random(4000)
    frame = pd.DataFrame({"x": x, "y": np.where(rng.random(4000) < x / 2, np.nan, rng.random(4000) < x)})
    tree = fit(frame, target)
    segments = tree.segments(frame)
    assert len(segments) > 1
    assert not segments.moved.any()
    assert segments.n.sum() == 4000
    assert tree.segments(frame.assign(x=x**3)).moved.any()


def test_only_the_levels_that_can_reach_a_node_are_listed(grow):
    levels = ["low", "fair", "good", "high"]
    frame = pd.DataFrame({"g": levels * 4, "other": np.arange(16) % 3, "y": [0, 0.5, 10, 12] * 4})
    tree = grow(frame, ordered={"g": levels})
    expected = ["g in {low, fair}", "g = low", "g = fair", "g in {good, high}", "g = good", "g = high"]
    assert [node.condition for node in tree.nodes[1:]] == expected
    assert sorted(tree.prune(n_leaves=2).rules().rule) == ["g in {good, high}", "g in {low, fair}"]


def test_a_runner_up_lists_only_the_levels_that_reach_its_node(grow):
    frame = pd.DataFrame({"g": [*"AABBCCDD"], "x": [0, 0, 0, 0, 0, 0, 0, 1], "y": [0, 0, 0, 0, 20, 20, 20, 24]})
    upper = grow(frame, ordered={"g": [*"ABCD"]}).root.children[1]
    assert (upper.feature, [other.condition for other in upper.runners_up]) == ("x", ["g = C"])


def test_a_long_run_of_levels_is_written_by_its_ends(grow):
    grades = [f"{letter}{digit}" for letter in "ABCDE" for digit in range(1, 6)]
    tree = grow(pd.DataFrame({"g": grades, "y": [grade >= "D5" for grade in grades]}), ordered={"g": grades})
    assert [node.condition for node in tree.root.children] == ["g from A1 to D4", "g from D5 to E5"]
    assert tree.rules().rule[0] == "g from D5 to E5"


@pytest.mark.parametrize("options", [{}, {"prune": "none"}, {"algorithm": "c45"}, {"algorithm": "chaid"}], ids=str)
def test_a_threshold_is_shown_as_it_is_scored(fit, options):
    x = np.random.default_rng(0).random(300)
    tree = fit(pd.DataFrame({"x": x, "y": x > 0.4}), max_depth=1, **options)
    cut = tree.root.split.cuts[0]
    rules = tree.rules()
    for text in str(tree), tree.to_dot(), tree.to_case("postgres"), " ".join(rules.rule), " ".join(rules.sql):
        assert re.search(rf"(<=|>|&gt;|&lt;=) {re.escape(repr(cut))}(?!\d)", text)
    assert len(repr(cut)) < 8 or options


@pytest.mark.parametrize("type", [pa.float32(), pa.float64()])
def test_a_midpoint_has_no_floating_point_noise(grow, type):
    assert grow(pa.table({"x": pa.array([0.1, 0.2], type), "y": ["a", "b"]})).root.threshold == 0.15
    assert grow(pa.table({"x": pa.array([1.234567, 9.0], type), "y": ["a", "b"]})).root.threshold == 5.1172835


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("criterion", "metric"), [("gini", brier_score_loss), ("entropy", log_loss)])
def test_validation_scores_are_those_of_scikit_learn(fit, classes, criterion, metric):
    train, held = (random_table(seed, 300, classes).to_pandas() for seed in (1, 2))
    tree = fit(train, validation=held, criterion=criterion)
    for row in tree.pruning_path().query("n_leaves < 20").iloc[::3].itertuples():
        sized = tree.prune(n_leaves=row.n_leaves)
        chances = sized.predict_proba(held)
        if classes == 2:
            assert row.validation_auc == pytest.approx(roc_auc_score(held.y, chances["q"]))
        expected = metric(held.y == "q", chances["q"]) if classes == 2 else metric(held.y, chances)
        assert row.validation_loss == pytest.approx(expected)
        assert row.validation_score == pytest.approx(accuracy_score(held.y, sized.predict(held)))


def test_the_summary_gives_the_auc_and_the_baseline(fit):
    tree = fit("SELECT i AS x, i < 30 AS y FROM range(150) t(i)")
    assert re.search(r"\(10 folds\): AUC (1.000|0.9\d\d), accuracy [\d.]+% \(baseline 80.0%\), ", str(tree))
    three = str(fit("SELECT i AS x, 'c' || i // 60 AS y FROM range(150) t(i)"))
    assert "AUC" not in three
    assert "(baseline 40.0%)" in three


def test_a_probability_that_differs_from_the_rate_is_shown_too(grow):
    rows = "SELECT i AS x, i >= 8 AS y FROM range(1008) t(i)"
    smoothed = grow(rows, smoothing="laplace")
    assert re.search(r"x <= 7 \* +8 +0.8% +0% +10.0% +false", str(smoothed))
    for text in smoothed.to_html(), smoothed.to_dot():
        assert text.count("0% true, scored") == text.count("0% true, scored 10.0%") == 1
    assert "scored" not in str(grow(rows))


@pytest.fixture(scope="module")
def salaries():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"age": rng.random(200), "y": rng.choice(np.arange(30_000, 99_999), 200, replace=False)})


def test_no_export_holds_the_rows_below_a_pruned_node(fit, salaries, tmp_path):
    tree = fit(salaries).prune(n_leaves=1)

    def leaked(text):
        return set(salaries.y) & set(map(int, re.findall(r"(?<![\d.])\d{5}(?=\.0\b|[^\d.])", text.replace(",", ""))))

    tree.save(tmp_path / "all.json", keep_pruned=True)
    assert leaked((tmp_path / "all.json").read_text())
    tree.save(tmp_path / "tree.json")
    saved = (tmp_path / "tree.json").read_text()
    assert json.loads(saved)["trees"][0]["parent"] == [-1]
    assert len(json.loads(saved)["validation"]["sizes"]) == 1
    for text in (
        saved,
        tree.to_html(),
        tree.to_dot(),
        tree.to_sql("t"),
        tree.to_frame().to_csv(),
        tree.to_text(full=True),
    ):
        assert not leaked(text)


@pytest.mark.parametrize("seed", range(4))
def test_a_saved_tree_reads_and_prunes_as_the_original_does(fit, tmp_path, seed):
    table = random_table(seed, rows=250, classes=[0, 2][seed % 2])
    fitted = fit(table, mix=seed > 1).prune(n_leaves=12)
    inner = [node.id for node in fitted.nodes if node.children]
    for tree in fitted, fitted.prune(nodes=inner[-1:]):
        loaded = saved_and_loaded(tree, tmp_path)
        assert (str(loaded), loaded.to_sql("t", leaf=True)) == (str(tree), tree.to_sql("t", leaf=True))
        pd.testing.assert_frame_equal(loaded.rules(), tree.rules())
        assert str(loaded.prune(nodes=inner[1:2])) == str(tree.prune(nodes=inner[1:2]))
        assert loaded.prune(n_leaves=99).n_leaves == tree.n_leaves
    assert str(saved_and_loaded(fitted, tmp_path).prune(n_leaves=4)) == str(fitted.prune(n_leaves=4))
    assert saved_and_loaded(fitted, tmp_path, keep_pruned=True).model == fitted.model
