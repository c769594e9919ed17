"""The estimators, as scikit-learn uses them."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import sqltree
from sqltree.sklearn import SQLTreeClassifier, SQLTreeRegressor


@pytest.fixture
def penguins():
    X = pd.read_csv("examples/penguins.csv")
    return X, X.pop("species")


@pytest.mark.slow
@parametrize_with_checks([SQLTreeClassifier(), SQLTreeRegressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_the_parameters_are_the_options_of_fit():
    options = dict(inspect.signature(sqltree.fit).parameters)
    parameters = SQLTreeClassifier().get_params()
    assert set(parameters) == set(options) - {"data", "target", "con", "task", "exposure"}
    assert all(value == options[name].default for name, value in parameters.items())
    assert set(parameters) - set(SQLTreeRegressor().get_params()) == {"class_weight", "costs", "positive"}


def test_the_estimator_learns_the_tree_that_fit_does(penguins):
    X, y = penguins
    untouched = X.copy()
    model = SQLTreeClassifier(algorithm="c45", exclude=["year"]).fit(X, y)
    tree = sqltree.fit(X.assign(species=y), "species", algorithm="c45", exclude=["year"])
    assert str(model.tree_) == str(tree)
    assert list(pickle.loads(pickle.dumps(model)).predict(X)) == list(tree.predict(X))
    np.testing.assert_allclose(model.predict_proba(X), tree.predict_proba(X))
    assert model.feature_importances_[X.columns.get_loc("year")] == 0
    assert model.feature_importances_.sum() == pytest.approx(1)
    pd.testing.assert_frame_equal(X, untouched)


def test_a_pipeline_is_searched_on_text_and_nulls(penguins):
    scale = make_column_transformer((StandardScaler(), ["body_mass_g"]), remainder="passthrough")
    pipeline = make_pipeline(scale.set_output(transform="pandas"), SQLTreeClassifier(prune="none"))
    search = GridSearchCV(pipeline, {"sqltreeclassifier__max_depth": [1, 3]}, cv=2, error_score="raise").fit(*penguins)
    assert search.best_params_ == {"sqltreeclassifier__max_depth": 3}
    assert search.best_score_ > 0.9


ROWS = [[1, "a"], [2, "b"], [10, "a"], [None, "b"]]


@pytest.mark.parametrize(
    "X",
    [
        ROWS,
        [[1, "a"], [2, "b"], [10, "a"], [np.nan, "b"]],
        np.array(ROWS, dtype=object),
        pd.DataFrame(ROWS, index=[7, 7, 3, 1]),
        pd.DataFrame(ROWS, columns=["y", "sample_weight"]),
        pl.DataFrame(ROWS, ["n", "k"], orient="row"),
    ],
    ids=["list", "list with NaN", "objects", "odd labels", "names that clash", "polars"],
)
def test_each_column_keeps_its_type(X):
    y = pd.Series([1.0, 2.0, 3.0, 4.0], index=[3, 2, 1, 0])
    model = SQLTreeRegressor(prune="none", missing="branch").fit(X, y, sample_weight=[1, 1, 1, 1])
    assert list(model.predict(X)) == [1, 2, 3, 4]
    assert [column.kind.is_number for column in model.tree_.model.features.values()] == [True, False]


def test_sample_weights_are_repeated_rows(penguins):
    X, y = penguins
    times = np.arange(len(y)) % 3
    repeated = X.index.repeat(times)
    model = SQLTreeClassifier(prune="none", max_depth=3)
    weighted, written_out = clone(model).fit(X, y, times), clone(model).fit(X.loc[repeated], y[repeated])
    np.testing.assert_allclose(weighted.predict_proba(X), written_out.predict_proba(X))


def test_a_class_of_no_weight_keeps_its_column():
    model = SQLTreeClassifier(prune="none").fit([[1], [2], [3]], [10, 2, -1], sample_weight=[1, 0, 1])
    assert model.predict_proba([[1], [3]]).tolist() == [[0, 0, 1], [1, 0, 0]]
    assert model.predict([[1]]).dtype == model.classes_.dtype


def test_adaboost_improves_on_one_stump_with_weights_that_sum_to_one():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = X.sum(axis=1) > 0
    stump = SQLTreeClassifier(max_depth=1, prune="none")
    boosted = AdaBoostClassifier(stump, n_estimators=8, random_state=0).fit(X, y)
    assert len(boosted.estimators_) == 8
    assert boosted.score(X, y) > clone(stump).fit(X, y).score(X, y) + 0.1
    assert SQLTreeClassifier().fit(X, y, np.full(200, 1 / 200)).tree_.n_leaves > 2


def test_sparse_input_gives_the_tree_of_dense_input(penguins):
    X, y = penguins[0][["island", "sex"]], penguins[1]
    sparse, dense = (
        make_pipeline(OneHotEncoder(sparse_output=s), SQLTreeClassifier()).fit(X, y) for s in (True, False)
    )
    assert sparse[-1].tree_.n_leaves > 1
    np.testing.assert_array_equal(sparse.predict_proba(X), dense.predict_proba(X))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_shap_explains_a_model_that_was_fitted_on_a_frame():
    shap = pytest.importorskip("shap")
    X = pd.DataFrame({"used": [0, 1] * 20, "unused": [0, 0, 1, 1] * 10})
    model = SQLTreeRegressor(prune="none").fit(X, 10 * X["used"])
    values = shap.KernelExplainer(model.predict, X[:4]).shap_values(X[:2], silent=True)
    np.testing.assert_allclose(values, [[-5, 0], [5, 0]], atol=1e-9)


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (pd.Series([2**60, 2**60 + 1], dtype="Int64"), "i"),
        (pd.Series([False, True], dtype="boolean"), "b"),
        (pd.Series([1, 2], dtype="int64[pyarrow]"), "i"),
        (pd.Series([False, True], dtype="bool[pyarrow]"), "b"),
        (pd.Series([1, 2], dtype="category"), "i"),
        (pl.Series([1, 2]), "i"),
    ],
)
def test_the_classes_keep_the_type_of_the_target(y, kind):
    model = SQLTreeClassifier(prune="none").fit([[1], [2]], y)
    assert (model.classes_.dtype.kind, model.predict([[1], [2]]).tolist()) == (kind, list(y))


def test_a_pickled_tree_keeps_any_target_expression(penguins):
    frame = penguins[0].assign(species=penguins[1])
    tree = sqltree.fit(frame, "starts_with(species, 'A')")
    copy = pickle.loads(pickle.dumps(tree))
    assert (str(copy), str(copy.evaluate(frame))) == (str(tree), str(tree.evaluate(frame)))
    assert copy.prune(alpha=0).n_leaves == tree.prune(alpha=0).n_leaves
