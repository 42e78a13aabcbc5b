"""Work is spared only where it cannot change the answer."""

import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from separatix import SeparabilityDiagnostic, diagnose, make_probe_estimator
from separatix._cohort.building import build_cohort
from separatix._cohort.inputs import check_inputs


def folds(y, n_columns=3, groups=None, cv="shuffled"):
    X = np.random.default_rng(0).normal(size=(len(y), n_columns))
    inputs = check_inputs(X, y, None, groups, "auto", False)
    return build_cohort(inputs, cv=cv, max_rows=20_000, seed=0, spares_folds=True).splits


def classes(n_rows, share=0.5):
    return np.random.default_rng(1).random(n_rows) < share


@pytest.mark.parametrize(
    "y, options, n_folds",
    [
        (classes(3000), {}, 5),
        (classes(5000), {}, 3),
        (classes(12_000), {}, 2),
        (classes(12_000, share=0.02), {}, 4),
        (classes(12_000), {"groups": np.arange(12_000) % 200}, 4),
        (classes(4000), {"n_columns": 200}, 4),
        (classes(12_000), {"cv": 5}, 5),
    ],
)
def test_only_plentiful_rows_get_fewer_folds_and_every_row_is_tested(y, options, n_folds):
    splits = folds(y, **options)
    assert len(splits) == n_folds
    assert np.array_equal(np.sort(np.concatenate([test for _, test in splits])), np.arange(len(y)))


def test_time_keeps_three_periods():
    assert len(folds(classes(12_000), cv="time")) == 3


def test_two_folds_give_the_verdict_and_nearly_the_score_of_five():
    X, y = make_friedman1(10_000, 6, noise=2, random_state=0)
    spared, full = diagnose(X, y), diagnose(X, y, cv=5)
    assert spared.recommendation == full.recommendation
    assert spared.score == pytest.approx(full.score, abs=0.005)


def kernel_of(report):
    return report.metrics["probes"]["kernel_approx"]["probe_recipe"]


def landmarks(report):
    return kernel_of(report)["estimator"]["parameters"]["rung"]["parameters"]["n_landmarks"]


def test_the_kernel_is_polished_where_it_gains_and_is_delivered_so():
    X = np.random.default_rng(0).normal(size=(3600, 4))
    y = np.sin(1.5 * X.sum(1)) + np.cos(2 * (X[:, 0] - X[:, 1]))
    model = SeparabilityDiagnostic(target_mode="regression").fit(X[:3000], y[:3000])
    rebuilt = make_probe_estimator(kernel_of(model.report_)).fit(X[:3000], y[:3000])
    assert model.report_.recommended_probe == "kernel_approx"
    assert landmarks(model.report_) > 400
    for fitted in (model, rebuilt):
        assert fitted.score(X[3000:], y[3000:]) > model.report_.score - 0.02


def test_a_kernel_that_adds_nothing_stays_a_draft():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    assert landmarks(diagnose(X, X.sum(1) + rng.normal(size=3000) / 2 > 0)) == 200
