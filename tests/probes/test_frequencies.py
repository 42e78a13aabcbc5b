"""Probabilities are for the real class frequencies, though training favours rare classes."""

import numpy as np
import pytest

from separatix._probes.estimator import Probe
from separatix._probes.learner import Size
from separatix._probes.registry import PROBES

rng = np.random.default_rng(0)
X = rng.normal(size=(12_000, 5))
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + rng.normal(size=len(X)) / 2
y = (SIGNAL > 2.2).astype(int)


@pytest.mark.parametrize("name", ["linear", "smooth_poly", "smooth_spline", "kernel_approx", "trees"])
@pytest.mark.parametrize("batch_rows", [100_000, 1000])
def test_the_mean_probability_on_new_rows_is_the_class_frequency(name, batch_rows):
    probe = Probe(PROBES[name].sized(Size(4000, 5, 1)), batch_rows=batch_rows).fit(X[:4000], y[:4000])
    assert probe.predict_proba(X[4000:])[:, 1].mean() == pytest.approx(y[4000:].mean(), rel=0.15)
