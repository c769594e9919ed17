"""Helpers that run exported SQL and compare it with the plain Python tree walker in tests/oracle.py."""

import pyarrow as pa
from pytest import approx

from tests import oracle


def scores(database, tree, table, **options):
    """For each row in order, the columns that `to_sql` adds."""
    table = pa.table(table)
    if "id" not in table.column_names:
        table = table.append_column("id", pa.array(range(len(table))))
    statement = tree.to_sql(database.load(table), database.name, keep="id", **options)
    return [row[1:] for row in sorted(database.run(statement))]


def predictions(database, tree, table):
    return [row[0] for row in scores(database, tree, table)]


def assert_matches_oracle(database, tree, table):
    """Assert that the exported SQL gives each row the oracle's leaf, probabilities and prediction."""
    results = scores(database, tree, table, proba=bool(tree.classes), leaf=True)
    for row, (prediction, *probabilities, leaf) in zip(pa.table(table).to_pylist(), results, strict=True):
        assert leaf == oracle.leaf(tree.model, row).id, row
        if tree.classes:
            assert probabilities == approx(oracle.estimate(tree.model, row), abs=1e-12), row
            assert prediction == oracle.prediction(tree.model, row), row
        else:
            assert prediction == approx(oracle.prediction(tree.model, row), abs=1e-10), row
