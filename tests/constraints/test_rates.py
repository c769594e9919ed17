"""Trees of rates, and the reports of a segmentation: KS, deviance and the stability index."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import mean_poisson_deviance
from sklearn.tree import DecisionTreeRegressor

import sqltree
from sqltree import SQLTreeError
from sqltree.analysis.scoring import open_scoring
from sqltree.report.charts.density import count_cells, plot_axis_for
from sqltree.sklearn import SQLTreeRegressor
from tests.constraints.tables import TRUE_RATES, loans, policies, segment_of


@pytest.fixture(scope="module")
def tree():
    return sqltree.fit(policies(), "claims", exposure="years")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("has_exposure", [False, True])
def test_the_tree_is_scikit_learns(seed, has_exposure):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(0, 1000, (600, 3)), columns=list("abc"))
    exposure = rng.uniform(0.2, 3, 600) if has_exposure else np.ones(600)
    events = rng.poisson(exposure * np.exp(X.a / 400 - X.b / 700 - 1))
    peer = DecisionTreeRegressor(criterion="poisson", max_depth=3, min_weight_fraction_leaf=0.02)
    peer.fit(X, events / exposure, exposure)
    options = {"criterion": "poisson", "max_depth": 3, "min_leaf": 0.02, "prune": "none"}
    if has_exposure:
        X, options = X.assign(years=exposure), {**options, "exposure": "years"}
    ours = SQLTreeRegressor(**options).fit(X, events)
    np.testing.assert_allclose(ours.predict(X), peer.predict(X[list("abc")]), rtol=1e-9)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))])
def test_the_default_finds_four_segments_in_years_or_in_days(seed):
    frame = policies(seed=seed)
    in_years = sqltree.fit(frame, "claims", criterion="poisson", exposure="years")
    in_days = sqltree.fit(frame, "claims", criterion="poisson", exposure="years * 365")
    for tree, factor in [(in_years, 1), (in_days, 365)]:
        assert tree.n_leaves == 4
        assert (tree.predict(frame).groupby(segment_of(frame)).nunique() == 1).all()
        np.testing.assert_allclose(factor * tree.predict(frame).groupby(segment_of(frame)).mean(), TRUE_RATES, rtol=0.2)
        assert not tree.notes


@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_no_segments(seed):
    frame = policies(3000, seed)
    frame["claims"] = np.random.default_rng(seed).poisson(0.1 * frame.years)
    assert sqltree.fit(frame, "claims", exposure="years").n_leaves <= 2


def test_no_rate_is_zero(tree):
    frame = policies(2000)
    frame.loc[frame.age > 40, "claims"] = 0
    for options in ({}, {"prune": "none"}, {"algorithm": "id3", "max_depth": 3}, {"first_splits": "colour"}):
        assert sqltree.fit(frame, "claims", exposure="years", **options).predict(frame).min() > 0
    unsmoothed = sqltree.fit(policies(2000), "claims", exposure="years", prune="none", max_depth=2)
    refitted = unsmoothed.refit(frame.assign(claims=frame.claims * (frame.age < 25)))
    assert refitted.rules().events.min() == 0 < refitted.predict(frame).min()


def test_every_report_shows_events_exposure_and_rate(tree, tmp_path):
    frame = policies()
    tree.save(tmp_path / "tree.json")
    loaded = sqltree.load(tmp_path / "tree.json")
    rules = loaded.rules().sort_values("rate")
    by_segment = frame.groupby(segment_of(frame))
    np.testing.assert_allclose(rules.events, by_segment.claims.sum())
    np.testing.assert_allclose(rules.exposure, by_segment.years.sum())
    assert str(loaded) == str(tree)
    assert str(tree).startswith("Rate tree for claims per unit of years")
    assert str(tree).splitlines()[2].split()[-5:] == ["exposure", "share", "events", "rate", "prediction"]
    for text in (tree.to_sql("t"), tree.to_html(), tree.to_dot()):
        assert f"{rules.events.iloc[0]:.0f} events" in text


def test_evaluate_gives_the_deviance_that_validation_promised(tree):
    new = policies(seed=9)
    found = tree.evaluate(new)
    expected = mean_poisson_deviance(new.claims / new.years, tree.predict(new), sample_weight=new.years)
    assert (found.deviance, found.events) == pytest.approx((expected, new.claims.sum()))
    promised = tree.pruning_path().set_index("n_leaves").loc[4]
    assert promised.validation_loss == pytest.approx(found.deviance, abs=2 * promised.validation_se)
    assert promised.validation_score == pytest.approx(1 - found.deviance / found.baseline, abs=0.03)


def test_segments_flag_a_rate_that_moved_in_any_unit():
    tree, new = sqltree.fit(policies(), "claims", exposure="years * 365", max_depth=2), policies(seed=9)
    assert not tree.segments(new).moved.any()
    found = tree.segments(new.assign(claims=new.claims * np.where(segment_of(new) == 3, 2, 1)))
    assert found.moved.tolist() == (found.train_rate == found.train_rate.max()).tolist()
    assert ((found.rate_low < found.rate) & (found.rate < found.rate_high)).all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"years": 0.0}, {}, "exposure is 0 in .* rows that have events"),
        ({"years": -1.0}, {}, 'exposure column "years" holds a negative'),
        ({"years": np.nan}, {}, 'exposure column "years" is missing'),
        ({"claims": -1}, {}, "negative values"),
        ({"claims": "many"}, {}, 'target column "claims" must hold numbers'),
        ({}, {"criterion": "squared_error"}, 'exposure goes with criterion="poisson"'),
        ({}, {"task": "classification"}, "poisson criterion is for regression"),
    ],
)
def test_bad_counts_and_exposures_are_named(change, options, message):
    with pytest.raises(SQLTreeError, match=message):
        sqltree.fit(policies(100).assign(**change), "claims", exposure="years", **options)


def test_ks_and_the_stability_index():
    frame, new = loans(), loans(seed=1).query("age > 25")
    tree = sqltree.fit(frame, "bad", exclude="loss", max_depth=3)
    scores = tree.predict_proba(new)[True]
    assert tree.evaluate(new).ks == pytest.approx(ks_2samp(scores[new.bad], scores[~new.bad]).statistic)
    found = tree.segments(new)
    expected = (found.share - found.train_share) * np.log(found.share / found.train_share)
    np.testing.assert_allclose(found.psi, expected)
    assert tree.segments(frame).psi.sum() == pytest.approx(0) != found.psi.sum()
    assert np.isfinite(tree.segments(new[:1]).psi).all()


def test_a_plot_takes_a_title(tree):
    assert tree.plot(title="Motor claims").texts[0].get_text() == "Motor claims"


def test_the_dots_of_a_partition_plot_are_rates():
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 0, 1, 1], "years": [1.0, 3, 2, 2], "claims": [1, 1, 4, 8]})
    model = sqltree.fit(frame, "claims", exposure="years", prune="none").model
    with open_scoring(model, frame, None, labelled=True) as (rows, _):
        cells = count_cells(rows, model, *(plot_axis_for(rows, model.features[name]) for name in "ab"))
    assert sorted(cells["mean"]) == [0.5, 3]
