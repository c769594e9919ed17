"""An imported model predicts what its source does, on every row."""

import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import ensemble as sk
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

import sqltree
from sqltree import SQLTreeError
from sqltree.cli import main
from tests.ensembles.models import edge_rows, library, table, target

SMALL = {"n_estimators": 6, "max_depth": 4, "random_state": 0}


def lgbm(kind, **options):
    return lambda: getattr(library("lightgbm"), f"LGBM{kind}")(**SMALL, verbose=-1, min_data_per_group=5, **options)


def xgb(kind, **options):
    return lambda: getattr(library("xgboost"), f"XGB{kind}")(**SMALL, enable_categorical=True, **options)


def hist(kind, **options):
    return lambda: getattr(sk, f"HistGradientBoosting{kind}")(max_iter=6, **options)


# Each has a way to make it, its kind of target, and whether it takes NULLs and categories.
MODELS = {
    "tree": (lambda: DecisionTreeClassifier(max_depth=6, class_weight="balanced"), 3, True, False),
    "regression tree": (lambda: DecisionTreeRegressor(max_depth=6), "number", True, False),
    "extra tree": (lambda: ExtraTreeRegressor(max_depth=6, random_state=0), "number", True, False),
    "forest": (lambda: sk.RandomForestClassifier(**SMALL | {"max_depth": None}), 3, True, False),
    "forest of two classes": (lambda: sk.RandomForestClassifier(**SMALL | {"max_depth": None}), 2, True, False),
    "regression forest": (lambda: sk.RandomForestRegressor(**SMALL), "number", True, False),
    "extra trees": (lambda: sk.ExtraTreesClassifier(**SMALL), 2, True, False),
    "boosting": (lambda: sk.GradientBoostingClassifier(**SMALL), 3, False, False),
    "boosting, exponential": (lambda: sk.GradientBoostingClassifier(**SMALL, loss="exponential"), 2, False, False),
    "boosting, huber": (lambda: sk.GradientBoostingRegressor(**SMALL, loss="huber"), "number", False, False),
    "histogram": (hist("Classifier"), 2, True, True),
    "histogram, classes": (hist("Classifier"), 3, True, False),
    "histogram, poisson": (hist("Regressor", loss="poisson"), "positive", True, True),
    "lightgbm": (lgbm("Classifier", sigmoid=0.7), 2, True, True),
    "lightgbm, classes": (lgbm("Classifier"), 3, True, True),
    "lightgbm, tweedie": (lgbm("Regressor", objective="tweedie"), "positive", True, False),
    "lightgbm, forest": (lgbm("Regressor", boosting_type="rf", subsample=0.5, subsample_freq=1), "number", True, True),
    "lightgbm, dart": (lgbm("Regressor", boosting_type="dart"), "number", True, True),
    "xgboost": (xgb("Classifier"), 2, True, True),
    "xgboost, classes": (xgb("Classifier", max_cat_to_onehot=10), 3, True, True),
    "xgboost, poisson": (xgb("Regressor", objective="count:poisson"), "positive", True, False),
    "xgboost, dart": (xgb("Regressor", booster="dart", rate_drop=0.5), "number", True, False),
    "xgboost, forest": (xgb("RFClassifier"), 3, True, False),
}
QUICK = ["tree", "histogram"]


def assert_same_predictions(imported, model, rows):
    if imported.classes:
        np.testing.assert_allclose(imported.predict_proba(rows), model.predict_proba(rows), rtol=1e-5, atol=1e-12)
        assert imported.predict(rows).tolist() == list(model.predict(rows))
    else:
        np.testing.assert_allclose(imported.predict(rows), model.predict(rows), rtol=1e-5)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in MODELS]
)
def test_every_row_gets_the_models_own_prediction(name, tmp_path):
    make, kind, nulls, categories = MODELS[name]
    X, signal = table(nulls=nulls, categories=categories)
    model = make().fit(X, target(signal, kind))
    sqltree.from_model(model).save(tmp_path / "model.json")
    imported = sqltree.load(tmp_path / "model.json")
    assert not categories or {"city", "shop"} & {node.feature for tree in imported.trees for node in tree.nodes}
    rows = edge_rows(imported, X, nulls, unseen=not name.startswith("xgboost"))  # XGBoost refuses an unseen category.
    assert_same_predictions(imported, model, rows)


@pytest.mark.slow
def test_boosters_and_the_best_iteration():
    lightgbm, xgboost = library("lightgbm"), library("xgboost")
    (X, signal), (held_out, other) = table(200), table(200, seed=1)
    options = {"n_estimators": 60, "learning_rate": 0.9}
    first = lightgbm.LGBMRegressor(**options, verbose=-1)
    first.fit(X, signal + 20, eval_set=[(held_out, other + 20)], callbacks=[lightgbm.early_stopping(5, verbose=False)])
    second = xgboost.XGBRegressor(**options, early_stopping_rounds=5)
    second.fit(X, signal + 20, eval_set=[(held_out, other + 20)], verbose=False)
    for model in (first, second, first.booster_, lightgbm.Booster(model_str=first.booster_.model_to_string())):
        assert len(sqltree.from_model(model).trees) < 30
        assert_same_predictions(sqltree.from_model(model), model, held_out)
    booster = second.get_booster()
    assert len(sqltree.from_model(booster).trees) == len(sqltree.from_model(second).trees) + 5
    np.testing.assert_allclose(sqltree.from_model(booster).predict(X), booster.predict(xgboost.DMatrix(X)), rtol=1e-5)


@pytest.mark.slow
def test_lightgbm_categories_that_are_their_own_codes():
    X, signal = table()
    X["c"] += 3
    model = lgbm("Regressor")().fit(X.to_numpy(), signal + 20, categorical_feature=[2])
    rows = X.assign(c=np.resize([0, 1, 3, 6, 9, -1, np.nan], len(X)))
    np.testing.assert_allclose(sqltree.from_model(model, list(X)).predict(rows), model.predict(rows.to_numpy()), 1e-5)


@pytest.fixture(scope="module")
def penguins():
    frame = pd.read_csv("examples/penguins.csv")
    X = pd.get_dummies(frame.drop(columns="species"))
    model = sk.RandomForestClassifier(**SMALL).fit(X, frame.species)
    return X.assign(species=frame.species), model, sqltree.from_model(model, target="species")


def test_an_ensemble_is_evaluated_ranked_printed_and_pickled(penguins):
    frame, model, imported = penguins
    X = frame.drop(columns="species")
    found = pickle.loads(pickle.dumps(imported)).evaluate(frame)
    assert found.accuracy == pytest.approx(model.score(X, frame.species))
    assert found.log_loss == pytest.approx(metrics.log_loss(frame.species, model.predict_proba(X)))
    best = imported.top(frame, 5, positive="Chinstrap").probability
    np.testing.assert_allclose(best, np.sort(model.predict_proba(X)[:, 1])[::-1][:5])
    importance = imported.importances().set_index("feature").importance[list(X)]
    np.testing.assert_allclose(importance, model.feature_importances_, atol=0.02)
    assert str(imported).startswith("Classification ensemble for species: 6 trees")
    assert importance.idxmax() in str(imported).splitlines()[3]
    assert "imported" in str(imported.trees[0])
    assert imported.trees[0].plot().axes


def test_the_command_line_scores_an_ensemble(penguins, tmp_path, monkeypatch):
    frame, model, imported = penguins
    monkeypatch.chdir(tmp_path)
    imported.save("model.json")
    frame.to_parquet("rows.parquet")

    def run(command):
        return CliRunner().invoke(main, command.split())

    assert run("predict model.json rows.parquet --proba -o out.csv").exit_code == 0
    assert list(pd.read_csv("out.csv").prediction) == list(model.predict(frame.drop(columns="species")))
    assert run("show model.json").output == f"{imported}\n"
    assert run("sql model.json t").output == f"{imported.to_sql('t')}\n"
    assert "accuracy" in run("evaluate model.json rows.parquet").output
    for command in ("sql model.json --leaf", "show model.json -f dot", "refit model.json rows.parquet"):
        assert "holds an ensemble" in run(command).output


def squared_error(y, predicted):
    return predicted - y, np.ones(len(y))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: make_pipeline(StandardScaler(), DecisionTreeRegressor()), "transformers StandardScaler"),
        (LinearRegression, "LinearRegression cannot be reproduced"),
        (lambda: sk.GradientBoostingRegressor(**SMALL, init=LinearRegression()), "starts from a LinearRegression"),
        (lgbm("Regressor", linear_tree=True), "linear trees"),
        (lgbm("Regressor", objective=squared_error), "custom objective"),
        (lgbm("Regressor", zero_as_missing=True), "zero_as_missing"),
        (xgb("Regressor", objective=squared_error), "custom objective"),
        (xgb("Regressor", missing=0), "takes 0 for a missing value"),
        (lambda: library("xgboost").XGBRegressor(booster="gblinear", n_estimators=2), "linear model"),
    ],
)
@pytest.mark.slow
def test_what_cannot_be_reproduced_is_refused_by_name(make, message):
    X, signal = table(200, nulls=False)
    with pytest.raises(SQLTreeError, match=message):
        sqltree.from_model(make().fit(X, signal))


def test_other_mistakes_are_named():
    X, signal = table(50, nulls=False)
    for call, message in [
        (lambda: sqltree.from_model(DecisionTreeRegressor()), "has not been fitted"),
        (lambda: sqltree.from_model(DecisionTreeRegressor().fit(X, np.c_[signal, signal])), "several targets"),
        (lambda: sqltree.from_model(DecisionTreeRegressor().fit(X, signal), ["a"]), "model's 4 features"),
        (lambda: sqltree.from_model(DecisionTreeRegressor().fit(X, signal), target="a"), 'feature is named "a"'),
    ]:
        with pytest.raises(SQLTreeError, match=message):
            call()


@pytest.mark.parametrize(
    ("old", "new"),
    [('"link": "identity"', '"link": "logistic"'), ('"outputs": [null', '"outputs": [7'), ("[null, ", "[")],
)
def test_a_damaged_ensemble_is_refused(penguins, tmp_path, old, new):
    penguins[2].save(path := tmp_path / "model.json")
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(SQLTreeError, match="is damaged"):
        sqltree.load(path)
