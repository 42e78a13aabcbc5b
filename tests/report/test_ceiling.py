"""The best blend of the probes, and what stands beside the recommended one."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score

from separatix import DiagnosticReport, SeparabilityDiagnostic, diagnose


def bend_and_steps(n_rows, seed):
    """A product, which suits a polynomial, and a rule, which suits trees."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 8))
    rule = (X[:, 2] > 0) & (X[:, 3] > -0.3) & (X[:, 4] < 0.5)
    return X, X[:, 0] * X[:, 1] + 3 * rule + X[:, 5:].sum(1) + 0.5 * rng.normal(size=n_rows)


def test_new_rows_reach_the_ceiling_with_the_blend():
    X, y = bend_and_steps(1500, 0)
    X_new, y_new = bend_and_steps(5000, 1)
    simple, best = (
        SeparabilityDiagnostic(target_mode="regression", refit=refit).fit(X, y) for refit in (True, "best")
    )
    ceiling = best.report_.ceiling
    reached = r2_score(y_new, best.predict(X_new))
    assert ceiling["lower"] < ceiling["score"] < ceiling["upper"]
    assert sum(ceiling["weights"].values()) == pytest.approx(1)
    assert ceiling["score"] > best.report_.score
    assert reached > r2_score(y_new, simple.predict(X_new))
    assert reached > ceiling["lower"]
    assert "gives up" in " ".join(best.report_.summary["reasons"])
    assert DiagnosticReport.from_json(best.report_.to_json()).ceiling == ceiling


def test_the_ceiling_of_noise_is_chance():
    rng = np.random.default_rng(0)
    scores = [
        diagnose(rng.normal(size=(200, 10)), rng.permutation(200) % 2).ceiling["score"] for _ in range(12)
    ]
    assert np.mean(scores) < 0.525


def test_too_few_rows_have_no_ceiling():
    assert diagnose(np.arange(8.0)[:, None], [0, 1] * 4).ceiling is None


def test_refit_names_its_choices():
    with pytest.raises(ValueError, match="'best'"):
        SeparabilityDiagnostic(refit="all").fit(*bend_and_steps(50, 0))


class KnowsTheRipple(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.is_fitted_ = True
        return self

    def predict(self, X):
        return X[:, 0] + np.sin(1000 * X[:, 1])


def test_a_candidate_that_beats_the_probes_lowers_the_confidence():
    X = np.random.default_rng(0).normal(size=(2000, 3))
    y = KnowsTheRipple().predict(X)
    assert diagnose(X, y).confidence == "high"
    report = diagnose(X, y, candidates={"mine": KnowsTheRipple()})
    assert report.confidence == "medium"
    assert "your 'mine' finds" in " ".join(report.summary["reasons"])
