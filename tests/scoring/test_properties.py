"""Random trees on random rows, against the oracle."""

import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sqltree.compiler.rules import rule_clauses
from tests import oracle
from tests.scoring.checks import assert_matches_oracle
from tests.scoring.trees import random_rows, random_tree


def few_examples(examples):
    """Hypothesis settings for a few repeatable examples, with no time limit."""
    return settings(
        max_examples=examples, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )


@st.composite
def trees(draw):
    seed, n_classes = draw(st.integers(0, 10**6)), draw(st.sampled_from([2, 3, 0, 5]))
    rng, indices, target = random.Random(seed), range(n_classes), {}
    if n_classes and rng.random() < 0.4:
        target["class_weight"] = tuple(rng.choice([0.5, 1.0, 3.0]) for _ in indices)
    if n_classes and rng.random() < 0.4:
        target["costs"] = tuple(tuple(float(a != b and rng.randint(1, 5)) for b in indices) for a in indices)
    options = {"missing": rng.choice(["fractional"] * 3 + ["branch"]), "shrinkage": rng.choice([0, 4.0])}
    return random_tree(seed, rng.choice([1, 2, 5, 9, 14, 25]), n_classes, target=target, **options)


@few_examples(15)
@given(tree=trees())
def test_exported_sql_agrees_with_the_oracle(scoring_database, tree):
    assert_matches_oracle(scoring_database, tree, random_rows(tree.n_nodes, 40))


@few_examples(8)
@given(tree=trees())
def test_the_rules_put_each_row_in_its_leaf_and_no_other(scoring_database, tree):
    table = random_rows(tree.n_nodes, 40)
    name, clauses = scoring_database.load(table), rule_clauses(tree.model, scoring_database.name)
    rule_columns = ", ".join(
        f"CASE WHEN {clauses[leaf.id]} THEN 1 ELSE 0 END AS in_{leaf.id}" for leaf in tree.model.leaves
    )
    result = sorted(scoring_database.run(f"SELECT id, {rule_columns} FROM {name}"))
    for row, (_, *flags) in zip(table.to_pylist(), result, strict=True):
        assert flags == [leaf is oracle.leaf(tree.model, row) for leaf in tree.model.leaves], row


@few_examples(8)
@given(tree=trees())
def test_predict_and_explain_agree_with_the_oracle(database, tree):
    table = random_rows(tree.n_nodes, 30)
    name, rows, model = database.load(table), table.to_pylist(), tree.model
    expected = pytest.approx([oracle.prediction(model, row) for row in rows])
    assert tree.predict(name, database.con).tolist() == expected

    explanation = tree.explain(name, database.con, keep="id").sort_values("id")
    assert explanation["prediction"].tolist() == expected
    assert explanation["leaf"].tolist() == [oracle.leaf(model, row).id for row in rows]
    class_indices = map(tree.classes.index, explanation["class"]) if tree.classes else [0] * len(rows)
    estimates = [oracle.estimate(model, row)[index] for row, index in zip(rows, class_indices, strict=True)]
    assert (explanation["base"] + explanation.filter(like="contribution_").sum(axis=1)).tolist() == pytest.approx(
        estimates, abs=1e-9
    )
