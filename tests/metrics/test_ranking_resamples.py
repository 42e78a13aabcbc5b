"""Resampling a ranking in bins gives the spread of resampling it row by row."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from separatix.metrics._counts import Weighting, area_under_roc, average_precision


@pytest.mark.parametrize("share", [0.5, 0.01])
@pytest.mark.parametrize(
    ("ours", "theirs"), [(area_under_roc, roc_auc_score), (average_precision, average_precision_score)]
)
def test_binned_resamples_follow_scikit_learn(ours, theirs, share):
    rng = np.random.default_rng(0)
    positive = rng.random(5000) < share
    score = 1.5 * positive + rng.normal(size=5000)
    factors = np.vstack([np.ones(200), rng.exponential(size=(100, 200))])
    weighting = Weighting(rng.uniform(0.5, 2, 5000), np.arange(5000) % 200, factors)
    found = weighting.ranked(ours, positive, score)
    exact = np.array([theirs(positive, score, sample_weight=row) for row in next(weighting.dense())])
    assert found[0] == pytest.approx(exact[0])
    assert (found - exact).std() < 0.15 * exact.std()
