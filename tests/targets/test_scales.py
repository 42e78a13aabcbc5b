"""A quantity is learnt on the scale that held-out rows favour."""

import numpy as np
import pytest
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import d2_tweedie_score, r2_score

from separatix import SeparabilityDiagnostic, diagnose, make_probe_estimator
from separatix._evidence import scale
from separatix._probes.estimator import Probe

LINEAR = "linear_likely_sufficient"


def linear(n_rows=1200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    return X, X[:, :2] @ [0.8, -0.6], rng


def fitted(X, y, **options):
    return SeparabilityDiagnostic(target_mode="regression", topology="off", **options).fit(X, y)


def test_the_log_link_is_poisson_regression():
    X, signal, rng = linear(3000)
    y = rng.poisson(np.exp(0.5 + 0.8 * signal))
    weights = rng.uniform(0.5, 2, len(y))
    probe = Probe(target_mode="regression", scale="log").fit(X, y, weights)
    expected = PoissonRegressor(alpha=0).fit(X, y, weights)
    np.testing.assert_allclose(probe.coef_, expected.coef_, atol=0.02)


def test_log_linear_counts_are_linear_and_keep_r2():
    X, signal, rng = linear()
    y = rng.poisson(np.exp(0.5 + 0.9 * signal))
    model = fitted(X, y)
    report = model.report_
    assert (report.recommendation, report.target["scale"]) == (LINEAR, "log")
    assert model.score(X, y) == pytest.approx(d2_tweedie_score(y, model.predict(X), power=1))
    entry = report.metrics["probes"]["linear"]
    assert entry["scores"]["r2_uniform_average"] == pytest.approx(r2_score(y, model.predict(X)), abs=0.03)
    assert "log link" in str(report)
    rebuilt = make_probe_estimator(entry["probe_recipe"]).fit(X, y)
    np.testing.assert_allclose(rebuilt.predict(X), model.predict(X), rtol=0.02)


def test_heavy_costs_show_their_signal_and_keep_their_mean():
    X, signal, rng = linear(3000)
    y = rng.lognormal(5 + 0.6 * signal, 2) * (rng.random(3000) < 0.75)
    model = fitted(X, y)
    assert model.recommend_ == LINEAR
    assert model.report_.target["limits"] is None
    assert model.predict(X).min() > 0
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.02)


def test_mistyped_targets_are_named_and_hide_nothing():
    X, signal, rng = linear()
    y = 50 + 10 * signal + 3 * rng.normal(size=len(X))
    mistyped = np.arange(7, len(y), 100)
    y[mistyped] *= 100
    report = diagnose(X, y, topology="off")
    assert report.recommendation == LINEAR
    assert sorted(report.target["wild_rows"]) == mistyped.tolist()
    assert f"row {y.argmax():,}" in " ".join(report.summary["alerts"])
    assert report.target["typical_error"] == pytest.approx(0.6745 * 3, rel=0.15)


def test_a_lone_mistyped_amount_is_found_among_many_rows():
    X, signal, rng = linear(4500)
    y = np.exp(signal + 0.3 * rng.normal(size=len(X)))
    y[1] *= 10_000
    assert diagnose(X, y, budget="fast", topology="off").target["wild_rows"] == [1]


def test_far_targets_that_a_rule_predicts_are_kept():
    X, signal, rng = linear()
    y = signal + rng.normal(size=len(X)) + 40 * ((X[:, 2] > 1) & (X[:, 3] > 0.8))
    report = diagnose(X, y, topology="off")
    assert report.target["limits"] is None
    assert report.recommendation != LINEAR


def test_a_sum_of_skewed_columns_stays_on_the_identity():
    X, _, rng = linear()
    X = np.exp(X)
    y = 5 + X[:, :2] @ [3, 2] + rng.normal(size=len(X))
    report = diagnose(X, y, topology="off")
    assert (report.recommendation, report.target["scale"]) == (LINEAR, "identity")


def test_a_plain_target_costs_no_fit_and_stays_above_zero(monkeypatch):
    monkeypatch.delattr(scale._Trial, "predict")
    X, signal, rng = linear(300)
    model = fitted(X, 10 + signal + rng.normal(size=300))
    assert model.predict(100 * X).min() == 0


@pytest.mark.parametrize("given", ["cubic", {"link": "log", "limits": [2, 1]}, {"power": 2}])
def test_an_unknown_scale_is_refused(given):
    X, signal, _ = linear(50)
    with pytest.raises(ValueError, match="scale must be"):
        Probe(target_mode="regression", scale=given).fit(X, signal)
