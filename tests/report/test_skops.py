"""A fitted diagnostic survives skops, which loads only what it can find by name."""

import numpy as np
import pandas as pd
import pytest

from separatix import SeparabilityDiagnostic
from separatix._probes.estimator import Probe
from separatix._probes.learner import Size
from separatix._probes.registry import LEARNERS

skops = pytest.importorskip("skops.io")

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(120, 3)), columns=list("abc"))
X = X.assign(
    c=X.c.mask(X.b > 1),
    town=pd.Categorical(rng.choice(list("xyz"), 120)),
    day=pd.Timestamp("2020") + pd.to_timedelta(rng.integers(999, size=120), "D"),
    note=[" ".join(rng.choice(["good", "bad", "late", "fine", "very", "not"], 8)) for _ in range(120)],
)
y = X.a + X.a * X.b + 0.3 * rng.normal(size=120)


def reloaded(model):
    stored = skops.dumps(model)
    return skops.loads(stored, trusted=skops.get_untrusted_types(data=stored))


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_probe(learner):
    probe = Probe(learner.sized(Size(120, 12, 3, True, True))).fit(X, np.digitize(y, [-0.5, 0.5]))
    np.testing.assert_array_equal(reloaded(probe).predict_proba(X), probe.predict_proba(X))


@pytest.mark.parametrize(
    ("target", "options"),
    [
        (np.where(y > 0, "up", "down"), {"scoring": "f1", "refit": "best"}),
        (np.exp(y), {"target_mode": "regression"}),
        (np.column_stack([X.b < 1, np.exp(-y)]), {"target_mode": "survival"}),
    ],
)
def test_a_diagnostic_with_its_report(target, options):
    model = SeparabilityDiagnostic(budget="fast", **options).fit(X, target)
    loaded = reloaded(model)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert loaded.report_.to_json() == model.report_.to_json()
