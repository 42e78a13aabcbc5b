"""What holds for every probe: honest folds, weights as copies, and a refit in batches."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LinearRegression

from separatix._probes.batch import Batch
from separatix._probes.estimator import Probe
from separatix._probes.learner import Size
from separatix._probes.linear import ScreenedLinear
from separatix._probes.network import Network
from separatix._probes.registry import LADDER, size_probes
from separatix._solvers.losses import Logistic, Softmax, Squared

# The baseline is left out: it is one constant for the whole cohort, on purpose.
LEARNERS = ["linear", "smooth_poly", "smooth_spline", "knn", "kernel_approx", "trees"]


def learner(name, n_rows, n_columns, n_outputs=1):
    others = {"mlp": Network(8, 1, 10), "linear_screened": ScreenedLinear()}
    return (others | size_probes(LADDER, Size(n_rows, n_columns, n_outputs)))[name]


@pytest.mark.parametrize("shape", ["narrow", "wide", "sparse"])
@pytest.mark.parametrize("loss", [Squared(), Logistic(), Softmax()], ids=lambda loss: type(loss).__name__)
@pytest.mark.parametrize("name", [*LEARNERS, "linear_screened", "mlp"])
def test_a_fold_never_sees_its_own_held_out_targets(name, loss, shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 5 if shape == "narrow" else 160)).astype(np.float32)
    X *= rng.random(X.shape) < (0.4 if shape == "sparse" else 1)
    signal = (X[:, :3] + X[:, 3:4] * X[:, 4:5] + rng.normal(size=(150, 3))).T
    Y = {Squared: signal[:1], Logistic: signal[:1] > 0, Softmax: signal == signal.max(0)}[type(loss)]
    train = np.arange(150) % 3 != np.arange(3)[:, None]
    tests = tuple(np.flatnonzero(~rows) for rows in train)
    X = sparse.csr_array(X) if shape == "sparse" else X
    batch = Batch(X, Y.astype(np.float32), np.ones(150, np.float32), loss, train, tests, 0)
    changed = batch.Y.copy()
    changed[:, tests[1]] = changed[:, rng.choice(150, 50)]
    probe = learner(name, *X.shape, len(Y))
    before, after = probe.fit(batch)[1], probe.fit(replace(batch, Y=changed))[1]
    assert_allclose(after[1], before[1], atol=5e-3)  # folds share arrays, so their rounding can differ
    assert np.abs(after[0] - before[0]).max() > 0.01


@pytest.mark.parametrize("mode", ["classification", "regression"])
@pytest.mark.parametrize("name", ["dummy", *LEARNERS, "mlp"])
def test_a_weight_is_so_many_copies(name, mode):
    rng = np.random.default_rng(0)
    X, counts = rng.normal(size=(120, 3)), rng.integers(4, size=120)
    y = X[:, 0] + X[:, 1] ** 2 + rng.normal(size=120)
    y = y > 1 if mode == "classification" else y
    rows = rng.permutation(np.repeat(np.arange(120), counts))
    method = "predict_proba" if mode == "classification" else "predict"
    weighted = Probe(learner(name, 120, 3), target_mode=mode).fit(X, y, counts)
    copied = Probe(learner(name, 120, 3), target_mode=mode).fit(X[rows], y[rows])
    assert_allclose(getattr(weighted, method)(X), getattr(copied, method)(X), rtol=1e-7)


@pytest.mark.parametrize("kind", ["classes", "labels", "quantities"])
@pytest.mark.parametrize("name", ["dummy", *LEARNERS, "mlp"])
def test_a_refit_in_batches_is_as_good_as_one_fit(name, kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3600, 3))
    signal = X + X[:, ::-1] ** 2 / 2 + rng.normal(size=X.shape) / 2
    y = {"classes": signal.argmax(1), "labels": signal > 0.5, "quantities": signal}[kind]
    rows = np.argsort(signal.argmax(1)[:2100], kind="stable")  # a sorted file must not give one-sided batches
    probe = Probe(
        learner(name, 700, 3, 3), target_mode="regression" if kind == "quantities" else "classification"
    )
    whole = probe.fit(X[rows], y[rows]).score(X[2100:], y[2100:])
    batched = probe.set_params(batch_rows=700).fit(X[rows], y[rows]).score(X[2100:], y[2100:])
    assert batched == pytest.approx(whole, abs=0.04)


def test_every_batch_counts_and_coefficients_are_in_the_columns_own_units():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 3)) * [1, 100, 0.01] + 5
    y = X @ [2, 0.03, -100] + rng.normal(size=8000)
    probe = Probe(target_mode="regression", batch_rows=400).fit(X, y)
    assert_allclose(probe.coef_, LinearRegression().fit(X, y).coef_, rtol=0.01)


def test_a_refit_in_batches_knows_a_class_of_one_row():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    y = np.r_[X[:-1, 0] > 0, 2]
    probe = Probe(batch_rows=500).fit(X, y)
    assert list(probe.classes_) == [0, 1, 2] and (probe.predict(X) == y).mean() > 0.95
    assert_allclose(probe.predict_proba(X).sum(1), 1)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_prediction_does_not_depend_on_the_rows_beside_it(name):
    X = np.random.default_rng(0).normal(size=(9000, 3))
    probe = Probe(learner(name, 100, 3)).fit(X[:100], X[:100, 0] * X[:100, 1] > 0)
    assert_allclose(probe.predict_proba(X)[8100::50], probe.predict_proba(X[8100::50]), atol=1e-6)
