"""fit_forest and fit_boosted."""

import logging
import pickle

import duckdb
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import metrics
from sklearn.model_selection import cross_val_score

import sqltree
from sqltree import SQLTreeError
from sqltree import sklearn as estimators
from sqltree.cli import main
from tests.constraints.tables import GRADES, TRUE_RATES, loans, policies, segment_of
from tests.constraints.test_constraints import MONOTONE, worst_step
from tests.ensembles.models import table, target

slow = pytest.mark.slow


def rows(kind, n=600, seed=0):
    X, signal = table(n, seed, categories=True)
    return X.assign(
        y=target(signal, kind) if kind == "number" else np.digitize(signal, [-1, 1][3 - kind :]).astype(str)
    )


@pytest.mark.parametrize("kind", [2, pytest.param(3, marks=slow), pytest.param("number", marks=slow)])
def test_a_forest_beats_a_tree_and_its_out_of_bag_score_is_that_of_new_rows(kind, tmp_path):
    train, new = rows(kind), rows(kind, 4000, 1)
    sqltree.fit_forest(train, "y", n_trees=30, max_leaves=40).save(tmp_path / "forest.json")
    forest = sqltree.load(tmp_path / "forest.json")
    found, of_tree = forest.evaluate(new), sqltree.fit(train, "y", prune="none").evaluate(new)
    assert (found.accuracy or found.r2) > (of_tree.accuracy or of_tree.r2) + 0.01
    assert forest.model.validation.value == pytest.approx(found.accuracy or found.r2, abs=0.05)
    assert "Validation (out of bag)" in str(forest)
    assert len({tree.root.feature for tree in forest.trees}) > 2
    assert np.mean([tree.root.n for tree in forest.trees]) == pytest.approx(600, rel=0.03)
    of_trees = [tree.predict_proba(new[:50]) if forest.classes else tree.predict(new[:50]) for tree in forest.trees]
    own = forest.predict_proba(new[:50]) if forest.classes else forest.predict(new[:50])
    np.testing.assert_allclose(own, np.mean(of_trees, axis=0), atol=1e-9)


def test_the_number_of_statements_does_not_depend_on_the_number_of_trees(caplog):
    counts = []
    for n_trees in (5, 25):
        with caplog.at_level(logging.DEBUG, "sqltree.sql"):
            sqltree.fit_forest(rows(2, 200), "y", n_trees=n_trees, max_depth=3)
        counts.append(len(caplog.messages))
        caplog.clear()
    assert counts[0] == counts[1]


@slow
def test_a_default_forest_stays_within_its_leaves():
    forest = sqltree.fit_forest(rows("number", 1500), "y")
    assert 45_000 < forest.model.n_leaves <= 50_000


@slow
@pytest.mark.parametrize("n_copies", [1, 3])
def test_copies_and_groups_do_not_inflate_the_out_of_bag_score(n_copies):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"a": rng.random(400), "b": rng.random(400), "y": rng.random(400) < 0.5})
    copied = pd.concat([people] * n_copies)
    grouped = pd.concat([people.assign(customer_id=range(400))] * 3).assign(amount=rng.random(1200))
    for frame in (copied, grouped):
        assert sqltree.fit_forest(frame, "y", n_trees=20).model.validation.value < 0.58


@slow
def test_a_large_table_of_few_observations_is_not_sampled_down_to_fewer(monkeypatch):
    monkeypatch.setattr("sqltree.validation.bootstrap.SAMPLE_ROWS", 1000)
    frame = rows(2, 400)
    copied = frame.loc[frame.index.repeat(300)]
    grouped = rows(2, 120_000).assign(customer_id=np.arange(120_000) % 150)
    for data, expected in [(copied, 0.85), (grouped, 0.75)]:
        forest = sqltree.fit_forest(data, "y", n_trees=10, max_leaves=100)
        assert forest.evaluate(data).accuracy > expected
        assert np.std([tree.root.n for tree in forest.trees]) < 0.15 * len(data)


@slow
def test_a_table_of_few_distinct_rows_gives_its_rates():
    frame = pd.DataFrame({"x": [0, 0, 1, 1], "y": [False, True] * 2, "n": [9000, 1000, 4000, 6000]})
    for fit in (sqltree.fit_forest, sqltree.fit_boosted):
        found = fit(frame, "y", weight="n", n_trees=50).predict_proba(frame)[True]
        np.testing.assert_allclose(found, [0.1, 0.1, 0.6, 0.6], atol=0.02)


def test_a_round_of_boosting_is_a_newton_step():
    frame = pd.DataFrame({"x": [0] * 40 + [1] * 60, "y": [1] * 30 + [0] * 10 + [1] * 10 + [0] * 50})
    boosted = sqltree.fit_boosted(frame, "y", n_trees=2, learning_rate=0.5, validation=0)
    score = np.full(2, np.log(40 / 60))
    for _ in range(2):
        p, n = 1 / (1 + np.exp(-score)), np.array([40, 60])
        score += 0.5 * (np.array([30, 10]) - n * p) / (n * p * (1 - p) + 1)
    np.testing.assert_allclose(boosted.predict_proba(frame)[1].iloc[[0, -1]], 1 / (1 + np.exp(-score)), rtol=1e-6)


@slow
@pytest.mark.parametrize("kind", [2, 3, "number"])
def test_boosting_beats_a_tree_and_reports_the_loss_of_new_rows(kind, tmp_path):
    train, new = rows(kind, 2000), rows(kind, 4000, 1)
    sqltree.fit_boosted(train, "y", n_trees=15, learning_rate=0.3, max_depth=4).save(tmp_path / "model.json")
    boosted = pickle.loads(pickle.dumps(sqltree.load(tmp_path / "model.json")))
    found, of_tree = boosted.evaluate(new), sqltree.fit(train, "y").evaluate(new)
    assert (found.log_loss or found.rmse) < (of_tree.log_loss or of_tree.rmse)
    assert boosted.model.validation.value == pytest.approx(found.log_loss or found.rmse, rel=0.25)
    assert boosted.trees[0].plot().axes
    assert "weight" in str(boosted.trees[0])


@slow
def test_the_validated_loss_of_a_large_table_is_that_of_the_delivered_model():
    frame = rows(2, 120_000)
    boosted = sqltree.fit_boosted(frame, "y", n_trees=5, learning_rate=0.5, subsample=0.5)
    assert boosted.model.validation.value == pytest.approx(boosted.evaluate(frame).log_loss, abs=0.01)
    forest = sqltree.fit_forest(frame, "y", n_trees=8, max_leaves=30)
    assert forest.model.validation.value == pytest.approx(forest.evaluate(frame).accuracy, abs=0.03)


@slow
@pytest.mark.parametrize("kind", [2, 3, "number"])
def test_sampled_rows_give_nearly_the_loss_of_all_of_them(kind, monkeypatch):
    frame, options = rows(kind, 12_000), {"n_trees": 6, "learning_rate": 0.5, "max_depth": 3}
    of_all = sqltree.fit_boosted(frame, "y", **options)
    monkeypatch.setattr("sqltree.ensembles.boosting.MAX_SCORED_ROWS", 12_000)
    monkeypatch.setattr("sqltree.ensembles.boosting.SAMPLE_ROWS", 5000)
    sampled = sqltree.fit_boosted(frame, "y", **options)
    found, expected = (model.evaluate(frame) for model in (sampled, of_all))
    assert sampled.to_case() != of_all.to_case()
    assert (found.log_loss or found.rmse) == pytest.approx(expected.log_loss or expected.rmse, rel=0.08)
    assert sampled.trees[0].root.n == pytest.approx(of_all.trees[0].root.n, rel=0.1)


def test_a_sample_for_boosting_keeps_a_rare_class_whole():
    x = np.arange(20_000)
    frame = pd.DataFrame({"x": x % 200, "z": x % 977, "y": x % 200 < 2})
    options = {"n_trees": 1, "validation": 0, "max_features": 2, "max_depth": 1}
    of_all, sampled = (sqltree.fit_boosted(frame, "y", subsample=share, **options).trees[0] for share in (1, 0.05))
    assert sampled.root.children[0].n == pytest.approx(of_all.root.children[0].n)
    assert 1e-4 < abs(sampled.root.n / of_all.root.n - 1) < 0.2


def test_the_noise_of_a_sample_does_not_favour_a_column_of_many_categories():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=20_000), "shop": rng.choice([f"s{k}" for k in range(40)], 20_000)})
    frame["y"] = rng.logistic(size=20_000) < frame.x
    boosted = sqltree.fit_boosted(frame, "y", n_trees=5, subsample=0.1, validation=0, max_depth=3, max_features=2)
    assert boosted.importances().set_index("feature").importance["shop"] < 0.02


@pytest.mark.parametrize("options", [{"validation": 0}, {"groups": "customer"}])
def test_a_sample_for_boosting_does_not_draw_equal_rows_together(options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.integers(4, size=20_000), "customer": np.arange(20_000) // 2})
    frame["y"] = rng.logistic(size=20_000) < frame.x - 1
    boosted = sqltree.fit_boosted(frame, "y", features=["x"], n_trees=4, learning_rate=1, subsample=0.1, **options)
    np.testing.assert_allclose(boosted.predict_proba(frame)[True], frame.groupby("x").y.transform("mean"), atol=0.02)


@pytest.mark.parametrize("max_features", [1, 5])
def test_each_node_chooses_among_its_own_random_features(max_features):
    """Few features are counted by a join, and many by dropping the others' histograms."""
    frame = pd.DataFrame(np.random.default_rng(0).random((300, 10))).add_prefix("x").eval("y = x0 > 0.5")
    forest = sqltree.fit_forest(frame, "y", n_trees=200, max_depth=1, max_features=max_features, subsample=0.5)
    assert np.mean([tree.root.feature == "x0" for tree in forest.trees]) == pytest.approx(max_features / 10, abs=0.08)
    assert np.mean([tree.root.n for tree in forest.trees]) == pytest.approx(300, rel=0.03)


@pytest.mark.parametrize("fit", [sqltree.fit_forest, sqltree.fit_boosted])
def test_a_leak_is_noted(fit):
    frame = rows(2, 200)
    (note,) = fit(frame.assign(refund=frame.y), "y", n_trees=1, max_features=1, max_depth=1).notes
    assert note.startswith('"refund" alone explains 100%')


@slow
def test_boosting_stops_early_on_noise():
    frame = rows(2).assign(y=np.random.default_rng(0).random(600) < 0.5)
    assert len(sqltree.fit_boosted(frame, "y", patience=3).trees) < 8


@slow
@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_the_scale_of_the_target_does_not_matter(factor):
    frame, options = rows("number", 200), {"n_trees": 3, "validation": 0}
    expected = sqltree.fit_boosted(frame, "y", **options).predict(frame)
    np.testing.assert_allclose(sqltree.fit_boosted(frame, f"y * {factor}", **options).predict(frame), expected * factor)


@slow
def test_boosted_rates_use_the_exposure():
    frame = policies(10_000)
    boosted = sqltree.fit_boosted(frame, "claims", exposure="years * 365", n_trees=20, learning_rate=0.3, max_depth=2)
    np.testing.assert_allclose(boosted.predict(frame).groupby(segment_of(frame)).mean() * 365, TRUE_RATES, rtol=0.25)
    assert boosted.evaluate(frame).deviance == pytest.approx(boosted.model.validation.value, rel=0.15)


@slow
@pytest.mark.parametrize("name", ["bad", "NOT bad", "loss"])
def test_boosting_is_monotone(name):
    frame = loans(null_share=0.1)
    frame = frame.assign(y=frame.eval(name.replace("NOT", "not"))).drop(columns=["bad", "loss"])
    positive = {"positive": False} if name == "NOT bad" else {}
    boosted = sqltree.fit_boosted(frame, "y", ordered={"grade": GRADES}, monotone=MONOTONE, n_trees=8, **positive)
    if positive:
        swept = frame.loc[frame.index[:50].repeat(20)].assign(income=np.tile(np.linspace(0, 100, 20), 50))
        steps = np.diff(boosted.predict_proba(swept)[False].to_numpy().reshape(50, -1))
        assert steps.min() < 0 and steps.max() < 1e-12
    else:
        assert worst_step(boosted, frame[:50]) < 1e-12


@pytest.mark.parametrize("fit", [sqltree.fit_forest, sqltree.fit_boosted])
def test_each_engine_gives_the_same_model_and_is_left_as_found(database, fit):
    frame = loans(200, null_share=0.1).drop(columns="loss")
    source, options = database.load(frame), {"n_trees": 2, "max_depth": 2}
    found, expected = fit(source, "bad", con=database.con, **options), fit(frame, "bad", **options)
    np.testing.assert_allclose(found.predict_proba(frame), expected.predict_proba(frame), rtol=1e-6)
    assert found.model.validation.value == pytest.approx(expected.model.validation.value)
    assert database.tables() == [source]


@slow
def test_each_engine_can_sample_rows_and_features(database, monkeypatch):
    monkeypatch.setattr("sqltree.ensembles.boosting.MAX_SCORED_ROWS", 1000)
    monkeypatch.setattr("sqltree.ensembles.boosting.SAMPLE_ROWS", 500)
    frame = rows(3, 1500)
    options = {"con": database.con, "n_trees": 1, "max_depth": 1, "max_features": 1, "learning_rate": 0.5}
    found = sqltree.fit_boosted(database.load(frame), "y", **options)
    assert sum(tree.root.n for tree in found.trees) == pytest.approx(
        1500 * (1 - (frame.y.value_counts(True) ** 2).sum()), rel=0.25
    )


@pytest.mark.parametrize("fit", [sqltree.fit_forest, sqltree.fit_boosted])
def test_an_interrupted_fit_leaves_nothing_behind(fit, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    con = duckdb.connect()
    monkeypatch.setattr("sqltree.induction.grower.Grower._result", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit(rows(2, 100), "y", con=con, n_trees=2)
    assert con.sql("SHOW ALL TABLES").fetchall() == []


def test_only_boosting_needs_scratch_space():
    frame, options = rows(2, 100), {"n_trees": 3, "max_depth": 3}
    assert str(sqltree.fit_forest(frame, "y", scratch=False, **options)) == str(
        sqltree.fit_forest(frame, "y", **options)
    )
    with pytest.raises(SQLTreeError, match="temporary table"):
        sqltree.fit_boosted(frame, "y", scratch=False)


@slow
@pytest.mark.parametrize("fit", [sqltree.fit_forest, sqltree.fit_boosted])
@pytest.mark.parametrize("y", [[0.5, 1.5], [2.0, 2.0], ["a", "b"]])
def test_two_rows_with_nothing_to_split_on(fit, y):
    frame = pd.DataFrame({"x": [1, 1], "y": y})
    task = "classification" if y[0] == "a" else "regression"
    assert fit(frame, "y", task=task, n_trees=5).predict(frame).between(*y).all()


@slow
@pytest.mark.parametrize("kind", ["Forest", "Boosted"])
def test_the_estimators_and_the_commands(kind, tmp_path):
    frame = rows(2, 300)
    X, options = frame.drop(columns="y"), {"n_trees": 8, "max_depth": 4}
    assert cross_val_score(getattr(estimators, f"SQL{kind}Classifier")(**options), X, frame.y, cv=2).mean() > 0.7
    regressor = getattr(estimators, f"SQL{kind}Regressor")(**options).fit(X, X.c)
    assert metrics.r2_score(X.c, regressor.predict(X)) > 0.5
    assert regressor.feature_importances_.argmax() == X.columns.get_loc("c")

    command = f"fit-{kind.lower()} examples/penguins.csv --target sex --n-trees 3 --max-depth 4 --save"
    result = CliRunner().invoke(main, [*command.split(), str(tmp_path / "model.json")])
    expected = getattr(sqltree, f"fit_{kind.lower()}")("examples/penguins.csv", "sex", n_trees=3, max_depth=4)
    assert result.output == f"{expected}\n" == f"{sqltree.load(tmp_path / 'model.json')}\n"


def test_a_column_for_each_tree_changes_no_score_and_stays_out_of_the_result(monkeypatch):
    penguins = "examples/penguins.csv"
    forest = sqltree.fit_forest(penguins, "sex", n_trees=5)
    expected = duckdb.sql(forest.to_sql(penguins, proba=True)).df()
    monkeypatch.setattr("sqltree.compiler.ensemble.MAX_INLINE_LEAVES", 0)
    query = forest.to_sql(penguins, proba=True)
    assert "sqltree_tree_4" in query
    pd.testing.assert_frame_equal(duckdb.sql(query).df(), expected)


@pytest.mark.parametrize("column", ["sex", "species"])
def test_sorting_the_rows_for_a_large_forest_changes_neither_their_scores_nor_their_order(column, monkeypatch):
    penguins = pd.read_csv("examples/penguins.csv").sample(frac=1, random_state=0)
    forest = sqltree.fit_forest(penguins, column, n_trees=5)
    expected = forest.predict_proba(penguins)
    monkeypatch.setattr("sqltree.compiler.ensemble.MAX_INLINE_LEAVES", 0)
    assert "sqltree_sorted" in forest.to_sql("penguins", keep=[])
    pd.testing.assert_frame_equal(forest.predict_proba(penguins), expected)
