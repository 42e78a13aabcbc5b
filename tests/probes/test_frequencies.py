"""Probabilities are for the real class frequencies, though training favours rare classes."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.calibration import calibration_curve

from separatix import SeparabilityDiagnostic, diagnose
from separatix._probes.calibration import fit_calibrations
from separatix._probes.estimator import Probe
from separatix._probes.learner import Size
from separatix._probes.registry import PROBES
from separatix._solvers.losses import Logistic, Softmax

rng = np.random.default_rng(0)
X = rng.normal(size=(12_000, 5))
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + rng.normal(size=len(X)) / 2
y = (SIGNAL > 2.2).astype(int)


@pytest.mark.parametrize("name", ["linear", "smooth_poly", "smooth_spline", "kernel_approx", "trees"])
@pytest.mark.parametrize("batch_rows", [100_000, 1000])
def test_the_mean_probability_on_new_rows_is_the_class_frequency(name, batch_rows):
    probe = Probe(PROBES[name].sized(Size(4000, 5, 1)), batch_rows=batch_rows).fit(X[:4000], y[:4000])
    assert probe.predict_proba(X[4000:])[:, 1].mean() == pytest.approx(y[4000:].mean(), rel=0.15)


def mean_gap(truth, proba):
    observed, stated = calibration_curve(truth, proba, n_bins=8, strategy="quantile")
    return np.abs(observed - stated).mean()


def test_held_out_and_delivered_probabilities_come_true():
    model = SeparabilityDiagnostic().fit(X[:5000], y[:5000])
    assert mean_gap(y[5000:], model.predict_proba(X[5000:])[:, 1]) < 0.01
    for name in ("smooth_poly", "knn", "kernel_approx", "trees"):
        table = model.report_.evaluation.get_predictions(name)
        assert mean_gap(table["truth"], table["probability[1]"]) < 0.015, name


def test_unanimous_votes_are_tempered_whichever_class_comes_first():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    rare = X[:, 0] + rng.normal(size=400) > 1.2
    found = []
    for label in (False, True):
        table = diagnose(X, rare == label, budget="fast").evaluation.get_predictions("knn")
        found.append(table[f"probability[{label}]"])
    np.testing.assert_allclose(*found, atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("temperature", [0.4, 1.0, 2.5])
def test_a_known_distortion_is_undone(n_classes, temperature):
    rng = np.random.default_rng(0)
    raw = 1.5 * rng.normal(size=(6000, n_classes))
    truth = np.eye(n_classes)[(raw + rng.gumbel(size=raw.shape)).argmax(1)]
    stated = softmax(raw / temperature + (temperature != 1) * np.arange(n_classes) / 2, axis=1)
    kept, loss = (slice(1, None), Logistic()) if n_classes == 2 else (slice(None), Softmax())
    shares = truth.mean(0)[kept]
    (calibrate,) = fit_calibrations(stated[:, kept], truth.T[kept], np.ones((1, 6000)), loss, shares, shares)
    assert np.abs(calibrate(stated[:, kept]) - softmax(raw, axis=1)[:, kept]).mean() < 0.012
