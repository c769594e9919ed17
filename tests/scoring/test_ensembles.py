"""The SQL of an ensemble gives its source's predictions in every dialect that can be run."""

from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestClassifier

import sqltree
from tests.ensembles.models import edge_rows, table, target
from tests.scoring.checks import scores

MODELS = {
    "boosted": (HistGradientBoostingClassifier(max_iter=20, max_leaf_nodes=4), 2),
    "boosted, classes": (HistGradientBoostingClassifier(max_iter=3, max_leaf_nodes=4), 3),
    "forest": (RandomForestClassifier(4, max_leaf_nodes=10, random_state=0), 3),
    "500 trees": (HistGradientBoostingRegressor(max_iter=500, max_leaf_nodes=16, min_samples_leaf=5), "number"),
}


@cache
def fitted(name):
    model, kind = MODELS[name]
    X, signal = table(categories=name != "forest")
    imported = sqltree.from_model(model.fit(X, target(signal, kind)))
    return model, imported, edge_rows(imported, X).sample(60, random_state=0)


def as_table(rows):
    plain = {name: pa.array(rows[name].tolist(), from_pandas=True) for name in rows}
    return pa.table(plain)


@pytest.mark.parametrize("name", [*list(MODELS)[:3], pytest.param("500 trees", marks=pytest.mark.slow)])
def test_the_exported_sql_predicts_as_the_source(scoring_database, name):
    model, imported, rows = fitted(name)
    found = np.array(scores(scoring_database, imported, as_table(rows), proba=bool(imported.classes)), dtype=float)
    np.testing.assert_allclose(found[:, 0], model.predict(rows), rtol=1e-9)
    if imported.classes:
        np.testing.assert_allclose(found[:, 1:], model.predict_proba(rows), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", ["boosted", "boosted, classes"])
def test_each_engine_scores_an_ensemble_in_every_form(database, name):
    model, imported, rows = fitted(name)
    source = database.load(as_table(rows).append_column("id", pa.array(range(len(rows)))))
    expected = model.predict_proba(rows)[:, 1]
    imported.predict_into("scored", source, database.con, proba=[1])
    for query in (
        "SELECT proba_1 FROM scored",
        f"SELECT proba_1 FROM ({imported.to_sql(source, database.name, proba=[1])}) AS every_column",
        f"SELECT {imported.to_case(database.name, proba=1)} FROM {source}",
    ):
        np.testing.assert_allclose(np.ravel(database.run(f"{query} ORDER BY id")), expected, rtol=1e-9)
    database.run("DROP TABLE scored")
