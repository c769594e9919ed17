"""Random trees on random rows, against the oracle."""

import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sqltree.compiler.paths import rule_clauses
from tests import oracle
from tests.scoring.checks import assert_agrees
from tests.scoring.trees import random_rows, random_tree


def quick(examples):
    return settings(
        max_examples=examples, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )


@st.composite
def trees(draw):
    seed, n_classes = draw(st.integers(0, 10**6)), draw(st.sampled_from([2, 3, 0, 5]))
    chance, places, target = random.Random(seed), range(n_classes), {}
    if n_classes and chance.random() < 0.4:
        target["class_weight"] = tuple(chance.choice([0.5, 1.0, 3.0]) for _ in places)
    if n_classes and chance.random() < 0.4:
        target["costs"] = tuple(tuple(float(a != b and chance.randint(1, 5)) for b in places) for a in places)
    options = {"missing": chance.choice(["fractional"] * 3 + ["branch"]), "shrinkage": chance.choice([0, 4.0])}
    return random_tree(seed, chance.choice([1, 2, 5, 9, 14, 25]), n_classes, target=target, **options)


@quick(15)
@given(tree=trees())
def test_exported_sql_agrees_with_the_oracle(runner, tree):
    assert_agrees(runner, tree, random_rows(tree.n_nodes, 40))


@quick(8)
@given(tree=trees())
def test_the_rules_put_each_row_in_its_leaf_and_no_other(runner, tree):
    table = random_rows(tree.n_nodes, 40)
    name, clauses = runner.load(table), rule_clauses(tree.model, runner.name)
    meets = ", ".join(f"CASE WHEN {clauses[leaf.id]} THEN 1 ELSE 0 END AS in_{leaf.id}" for leaf in tree.model.leaves)
    found = sorted(runner.run(f"SELECT id, {meets} FROM {name}"))
    for row, (_, *flags) in zip(table.to_pylist(), found, strict=True):
        assert flags == [leaf is oracle.leaf(tree.model, row) for leaf in tree.model.leaves], row


@quick(8)
@given(tree=trees())
def test_predict_and_explain_agree_with_the_oracle(database, tree):
    table = random_rows(tree.n_nodes, 30)
    name, rows, model = database.load(table), table.to_pylist(), tree.model
    expected = pytest.approx([oracle.prediction(model, row) for row in rows])
    assert tree.predict(name, database.con).tolist() == expected

    why = tree.explain(name, database.con, keep="id").sort_values("id")
    assert why["prediction"].tolist() == expected
    assert why["leaf"].tolist() == [oracle.leaf(model, row).id for row in rows]
    subjects = map(tree.classes.index, why["class"]) if tree.classes else [0] * len(rows)
    estimates = [oracle.estimate(model, row)[subject] for row, subject in zip(rows, subjects, strict=True)]
    assert (why["base"] + why.filter(like="contribution_").sum(axis=1)).tolist() == pytest.approx(estimates, abs=1e-9)
