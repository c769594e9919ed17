"""Validation never sees a training row: weights, copies, groups and ids do not inflate it."""

import numpy as np
import pandas as pd
import pytest

import sqltree
from sqltree import SQLTreeError
from sqltree.binning.ids import is_named_like_an_id
from tests.fitting.tables import assert_same_tree


def noise(rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.random((rows, 4)), columns=[*"abcd"]).assign(y=rng.random(rows) < 0.5)


def survey(rows=3000, seed=0):
    """A few categorical columns, so that rows repeat by chance."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.choice([*"pqrst"], rows) for name in "abc"})
    return frame.assign(y=rng.random(rows) < 0.2 + 0.5 * (frame.a < "r") * (frame.b > "p") + 0.15 * (frame.c == "t"))


def orders(customers=500, each=12, seed=0):
    """Each customer's coin flip is the target of all their orders."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame({"customer_id": np.arange(customers), "age": rng.uniform(18, 80, customers).round(2)})
    frame = people.assign(y=rng.random(customers) < 0.5).loc[np.repeat(people.index, each)]
    return frame.assign(amount=rng.random(len(frame)), order_id=rng.permutation(len(frame))).reset_index(drop=True)


def validated(tree):
    return tree.pruning_path().set_index("n_leaves").loc[tree.n_leaves]


def assert_found_nothing(tree, spread=0.07):
    assert tree.n_leaves <= 3
    assert tree.pruning_path().validation_score.max() < 0.5 + spread


@pytest.mark.parametrize(
    "weights",
    [
        lambda rng: np.full(1000, 3),
        lambda rng: rng.exponential(size=1000),
        lambda rng: rng.uniform(500, 3000, 1000),
        lambda rng: rng.integers(500, 3000, 1000),
        lambda rng: rng.integers(1, 6, 1000),
        lambda rng: np.full(1000, 1e-3),
    ],
    ids=["constant", "exponential", "survey", "whole survey", "small whole", "sum to 1"],
)
@pytest.mark.slow
def test_weights_on_noise_find_nothing(fit, weights):
    frame = noise().assign(w=weights(np.random.default_rng(1)))
    tree = fit(frame, weight="w")
    assert_found_nothing(tree, spread=0.09)
    assert tree.root.n == pytest.approx(frame.w.sum())
    assert tree.root.counts[True] == pytest.approx(frame.w[frame.y].sum())
    assert "one observation" in tree.notes[0]


@pytest.mark.parametrize("options", [{}, {"algorithm": "chaid"}, {"min_leaf": 50}], ids=str)
@pytest.mark.slow
def test_the_unit_of_a_weight_does_not_matter(fit, options):
    rng = np.random.default_rng(0)
    days = rng.integers(10, 366, 2000)
    claims = pd.DataFrame({"age": rng.integers(18, 80, 2000), "region": rng.choice([*"nsew"], 2000)})
    claims["y"] = rng.poisson(days / 365 * np.where(claims.age < 30, 1.5, 0.3)) / days
    in_days, *others = (fit(claims.assign(w=days / unit), weight="w", **options) for unit in (1, 30, 365))
    assert 1 < in_days.n_leaves < 20
    for tree, unit in zip(others, (30, 365), strict=True):
        assert [node.condition for node in tree.nodes] == [node.condition for node in in_days.nodes]
        figures = tree.to_frame()[["n", "mean", "sd", "prediction"]] * [unit, 1, 1, 1]
        assert figures.to_numpy() == pytest.approx(in_days.to_frame()[figures.columns].to_numpy())


@pytest.mark.parametrize("copies", [2, 12])
def test_repeated_rows_of_noise_find_nothing(fit, copies):
    tree = fit(pd.concat([noise()] * copies))
    assert_found_nothing(tree)
    assert "repeat another" in tree.notes[0]


def test_a_repeated_table_of_categories_finds_nothing(fit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 6, (1000, 4)), columns=[*"abcd"]).assign(y=rng.random(1000) < 0.5)
    assert_found_nothing(fit(pd.concat([frame] * 3)))


def test_an_oversampled_class_finds_nothing(fit):
    frame = noise(1500).assign(y=np.arange(1500) < 100)
    tree = fit(pd.concat([frame, *[frame[frame.y]] * 13]))
    assert tree.pruning_path().validation_auc.max() < 0.6


@pytest.mark.slow
def test_repeated_rows_of_a_large_table_find_nothing(fit):
    assert_found_nothing(fit(pd.concat([noise(40_000)] * 3)), spread=0.02)


def test_the_user_can_say_that_weights_and_copies_are_counts(fit):
    weighted = fit(noise(200).assign(w=5), weight="w", weight_type="count")
    assert validated(weighted).validation_score > 0.9
    assert_same_tree(weighted, fit(pd.concat([noise(200)] * 5), weight_type="count"))


@pytest.mark.parametrize("has_noise", [True, False])
def test_an_aggregated_table_gives_the_tree_of_its_rows(fit, has_noise):
    rows = survey() if has_noise else survey().assign(y=lambda frame: (frame.a == frame.b) | (frame.c == "t"))
    counts = rows.value_counts().reset_index()
    tree = fit(counts, weight="count")
    assert_same_tree(tree, fit(rows))
    assert tree.n_leaves > 2
    assert "read as counts" in tree.notes[0]
    assert fit(counts, weight="count", weight_type="importance").notes[0].startswith("Each row")


def test_survey_weights_on_repeating_rows_are_not_counts(fit):
    frame = survey().assign(w=np.random.default_rng(1).integers(500, 3000, 3000))
    tree = fit(frame, weight="w")
    assert 2 < tree.n_leaves < 20
    assert "one observation" in tree.notes[0]


@pytest.mark.parametrize("ids", [lambda id: id, lambda id: "C" + id.astype(str), lambda id: id.where(id > 4)])
@pytest.mark.slow
def test_an_id_that_repeats_is_the_group(fit, ids):
    frame = orders()
    tree = fit(frame.assign(customer_id=ids(frame.customer_id), shop_id=frame.customer_id % 150))
    assert tree.features == ["age", "amount"]
    assert_found_nothing(tree, spread=0.08)
    assert 'Rows with the same "customer_id" stayed together in validation.' in tree.notes


@pytest.mark.slow
def test_groups_may_have_any_name(fit):
    frame = orders().rename(columns={"customer_id": "who"})
    assert validated(fit(frame, exclude="who")).validation_score > 0.9
    tree = fit(frame, groups="who")
    assert tree.features == ["age", "amount"]
    assert_found_nothing(tree, spread=0.08)


@pytest.mark.slow
def test_groups_stay_together_in_a_large_table(fit):
    assert_found_nothing(fit(orders(customers=3000, each=40)), spread=0.06)


def test_every_engine_makes_the_same_groups(database, fit):
    frame = orders(customers=60, each=4).drop(columns="order_id").rename(columns={"customer_id": "who"})
    frame = frame.assign(who=("c" + frame.who.astype(str)).where(frame.who > 2), y=frame.y ^ (frame.amount > 0.8))
    options = {"groups": "who", "max_depth": 3, "validation": 3}
    tree = sqltree.fit(database.load(frame), "y", con=database.con, **options)
    pd.testing.assert_frame_equal(tree.pruning_path(), fit(frame, **options).pruning_path())


@pytest.mark.parametrize("n_groups", [1, 2, 3])
def test_a_few_groups_still_give_a_tree_of_every_row(fit, n_groups):
    assert fit(noise(90).assign(g=np.arange(90) % n_groups), groups="g").root.n == 90


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"groups": "y"}, "both the target and the groups"),
        ({"groups": "a", "features": ["a"]}, "cannot be a feature too"),
        ({"groups": ["a", "b"]}, "groups must be text"),
        ({"groups": "a", "validate_by": "b"}, "held out at random"),
        ({"weight_type": "frequency"}, "weight_type must be 'count' or"),
    ],
)
def test_a_bad_option(fit, options, cause):
    with pytest.raises(SQLTreeError, match=cause):
        fit(noise(50), **options)


def signal(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((rows, 3)), columns=[*"abc"])
    return frame.assign(y=rng.random(rows) < 0.15 + 0.7 * frame.a * (frame.b > 0.3), w=rng.exponential(size=rows))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "weights", "copies", "groups"])
def test_the_validated_loss_is_what_fresh_rows_give(fit, kind):
    fresh, errors = signal(50_000, seed=100), []
    for seed in range(6):
        frame = signal(800, seed)
        if kind in ("copies", "groups"):
            frame = frame.loc[frame.index.repeat(np.random.default_rng(seed).integers(1, 6, 800))]
        if kind == "groups":
            frame = frame.assign(user_id=frame.index, c=np.random.default_rng(seed).random(len(frame)))
        tree = fit(frame, criterion="gini", **{"weight" if kind == "weights" else "exclude": "w"})
        brier_score = ((tree.predict_proba(fresh)[True] - fresh.y) ** 2).mean()
        errors.append((validated(tree).validation_loss - brier_score) / validated(tree).validation_se)
    assert abs(np.mean(errors)) < 1
    assert np.sqrt(np.mean(np.square(errors))) < 2


@pytest.mark.parametrize(
    "name", ["id", "ID", "customer_id", "PatientID", "order_key", "rownames", "userid", "Unnamed: 0"]
)
def test_a_name_of_an_id(name):
    assert is_named_like_an_id(name)


@pytest.mark.parametrize("name", ["paid", "Valid", "humid", "monkey", "key_rate", "idle_hours", "t", "BID"])
def test_a_name_of_something_else(name):
    assert not is_named_like_an_id(name)


@pytest.mark.parametrize("rows", [40, 1000])
def test_the_id_of_a_sorted_export_is_set_aside(fit, rows):
    frame = noise(rows).sort_values("y").assign(customer_id=np.arange(rows))
    tree = fit(frame)
    assert tree.features == [*"abcd"]
    assert tree.notes[0].startswith('"customer_id" looks like an id')
    assert fit(frame, features=["a", "customer_id"]).root.threshold is not None


@pytest.mark.parametrize("rows", [1000, 110_000])
def test_any_other_unique_integer_stays_with_a_note(grow, rows):
    tree = grow(f"SELECT i AS t, i // 2 AS half, i % 7 > 2 AS y FROM range({rows}) t(i)", max_depth=1)
    assert tree.features == ["t", "half"]
    assert tree.notes == ['"t" has a different whole number in every row. If it is an id, exclude it.']


def test_an_id_of_few_values_is_a_category(fit):
    tree = fit("SELECT i % 6 AS store_id, i / 7 AS pipe_id, i % 6 IN (1, 4) AS y FROM range(600) t(i)")
    assert tree.root.split.groups == ((0, 2, 3, 5), (1, 4))
    assert tree.columns.role.tolist() == ["categorical", "numeric", "target"]


def test_a_target_of_codes_gets_a_note(fit):
    rows = "SELECT i % 11 AS x, {} AS y FROM range(60) t(i)"
    assert 'task="classification"' in fit(rows.format("i % 5 + 1")).notes[0]
    assert not fit(rows.format("i % 5 + 1"), task="regression").notes
    assert not fit(rows.format("i % 30")).notes


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))])
def test_a_block_of_identical_rows_survives_the_holdout(fit, seed):
    frame = noise(200_000).assign(y=lambda frame: frame.pop("d") < 0.05)
    frame.iloc[:200] = [-999.0, -999.0, -999.0, True]
    assert fit(frame, seed=seed).predict_proba(frame[:1])[True][0] > 0.9


@pytest.mark.parametrize(
    ("x", "sentinel"),
    [
        ("hash(i) % 1000000 / 1000", "-999"),
        pytest.param("(hash(i) % 900000)::INT", "9999999", marks=pytest.mark.slow),
        pytest.param("exp(hash(i) % 1000000 / 100000)", "-1", marks=pytest.mark.slow),
        pytest.param("(hash(i) % 1000000 / 100)::DECIMAL(9, 2)", "-999", marks=pytest.mark.slow),
        pytest.param("TIMESTAMP '2020-01-01' + to_seconds(i)", "TIMESTAMP '1900-01-01'", marks=pytest.mark.slow),
    ],
)
def test_a_rare_sentinel_gets_a_leaf_of_its_own(con, fit, x, sentinel):
    rows = f"""SELECT IF(i < 20, {sentinel}, {x}) AS x, IF(i < 20, 100000, 99 + hash(-i) % 2001 / 1000) AS y
        FROM range(1000000) t(i)"""
    assert fit(rows).evaluate(rows, con).rmse < 1
