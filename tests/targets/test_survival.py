"""Times to an event, against pair counts and lifelines' Cox model."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from separatix import SeparabilityDiagnostic, diagnose
from separatix._probes.estimator import Probe
from separatix._targets import read_target
from separatix.metrics._concordance import concordance
from separatix.metrics._counts import Weighting


def simulate(n_rows, log_hazard, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    event = rng.exponential(np.exp(-log_hazard(X))) ** 0.7
    follow_up = rng.exponential(np.exp(0.7 * X.d))
    return X, pd.DataFrame({"time": np.minimum(event, follow_up), "event": event <= follow_up})


def by_pairs(truth, risks, weights):
    event, time = truth.T
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & (event == 0))
    pairs = outlasts * (event * weights)[:, None] * weights
    return (pairs * (np.sign(risks - risks.T) + 1) / 2).sum() / pairs.sum()


def test_concordance_counts_pairs_with_ties_and_weights():
    rng = np.random.default_rng(0)
    truth = np.column_stack([rng.random(300) < 0.6, rng.integers(30, size=300)]).astype(float)
    risks = (rng.normal(size=300) - truth[:, 1] / 10).round(1)[:, None]
    weights = rng.uniform(0.5, 2, 300)
    factors = np.vstack([np.ones(300), rng.exponential(size=(30, 300))])
    found = concordance(truth, risks, Weighting(weights, np.arange(300), factors))
    expected = [by_pairs(truth, risks, weights * each) for each in factors]
    assert found[0] == pytest.approx(expected[0])
    np.testing.assert_allclose(found, expected, atol=0.3 * np.std(expected))
    halves = np.arange(300) % 2
    by_half = concordance(truth, risks, Weighting(weights, halves, np.eye(2)))
    assert by_half[1] == pytest.approx(by_pairs(truth, risks, weights * halves))


def test_the_linear_probe_maximises_the_partial_likelihood():
    X, y = simulate(3000, lambda X: X.a - 0.5 * X.b)
    latest_first = y.time.to_numpy().argsort()[::-1]
    columns = X.to_numpy()[latest_first]
    events = y.event.to_numpy()[latest_first]

    def loss(coef):
        logs = columns @ coef
        return np.mean(events * (np.logaddexp.accumulate(logs) - logs))

    probe = Probe(target_mode="survival").fit(X, y)
    np.testing.assert_allclose(probe.coef_, minimize(loss, np.zeros(4)).x, atol=0.04)


def test_the_linear_probe_is_a_cox_model():
    lifelines = pytest.importorskip("lifelines")
    X, y = simulate(3000, lambda X: X.a - 0.5 * X.b)
    cox = lifelines.CoxPHFitter().fit(X.join(y), "time", "event")
    probe = Probe(target_mode="survival", horizon=0.8).fit(X, y)
    np.testing.assert_allclose(probe.coef_, cox.params_, atol=0.04)
    risks = 1 - cox.predict_survival_function(X, times=[0.8]).to_numpy()[0]
    assert np.abs(probe.predict_proba(X)[:, 1] - risks).mean() < 0.015


def test_it_ranks_the_rossi_prisoners_as_cox_does():
    lifelines = pytest.importorskip("lifelines")
    rossi = pytest.importorskip("lifelines.datasets").load_rossi()
    X = rossi.drop(columns=["week", "arrest"])
    cox = lifelines.CoxPHFitter().fit(rossi, "week", "arrest")
    probe = Probe(target_mode="survival").fit(X, rossi[["week", "arrest"]])
    assert probe.score(X, rossi[["week", "arrest"]]) == pytest.approx(cox.concordance_index_, abs=0.015)


@pytest.mark.parametrize(
    ("log_hazard", "probe"),
    [(lambda X: 0 * X.a, None), (lambda X: X.a, "linear"), (lambda X: 1.5 * X.a * X.b, "smooth_poly")],
)
def test_follow_up_that_depends_on_a_column_is_no_signal(log_hazard, probe):
    report = diagnose(*simulate(1000, log_hazard), topology="off")
    assert report.recommended_probe == probe
    assert "a time and an event flag" in report.summary["data"]


def test_each_way_to_give_the_outcome_reads_alike():
    X, y = simulate(200, lambda X: X.a)
    ways = (
        np.rec.fromarrays([y.event, y.time], names="e,t"),
        y.assign(event=y.event + 1),
        pd.DataFrame({"censored": ~y.event, "days": y.time}),
        y.assign(time=pd.to_timedelta(y.time, "D")),
        y.to_numpy(float),
    )
    expected = Probe(target_mode="survival").fit(X, y).predict(X)
    for way in ways:
        np.testing.assert_allclose(Probe(target_mode="survival").fit(X, way).predict(X), expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "events"),
    [
        *((name, [0, 1]) for name in ("alive", "account_alive", "survived_until_end", "censored_note")),
        *((name, [1, 0]) for name in ("uncensored", "non_censored", "isNotAlive", "not_yet_censored")),
    ],
)
def test_a_flag_of_no_event_is_turned_round_unless_its_name_is_negated(name, events):
    target, _ = read_target(np.array([[1, 5.0], [0, 3.0]]), [name, "days"], "survival")
    assert target.values[:, 0].tolist() == events


def test_two_columns_are_survival_only_if_they_plainly_are():
    X, y = simulate(100, lambda X: X.a)
    assert diagnose(X, y, target_mode="regression").target["kind"] == "regression"
    assert diagnose(X, y.set_axis(["price", "sold"], axis=1)).target["kind"] == "regression"


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"event": False}, {}, "censored"),
        ({"time": -1.5}, {}, "negative"),
        ({"event": 3}, {}, "event flag"),
        ({}, {"horizon": 1e6}, "outside the follow-up"),
        ({}, {"scoring": "accuracy"}, "concordance"),
    ],
)
def test_refusals(change, options, message):
    X, y = simulate(60, lambda X: X.a)
    with pytest.raises(ValueError, match=message):
        SeparabilityDiagnostic(target_mode="survival", **options).fit(X, y.assign(**change))
