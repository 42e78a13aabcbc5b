"""Each hazard where it must fire, and where it must not."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.signal import lfilter
from sklearn.model_selection import KFold

from separatix import SeparabilityDiagnostic, diagnose

NO_SIGNAL = {"feature_or_target_bottleneck_likely", "inconclusive"}
LINEAR = "linear_likely_sufficient"


def quick(X, y, **parameters):
    report = diagnose(X, y, **{"budget": "fast", "topology": "off", **parameters})
    assert report.errors == []
    return report


def says(report, words):
    return any(words in warning for warning in report.warnings)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("kind", ["classes", "quantity", "labels", "sparse", "flags", "gaps"])
def test_copied_rows_are_no_signal(rng, kind):
    X, noise = rng.normal(size=(200, 40 if kind == "flags" else 5)), rng.normal(size=(200, 3))
    y = {"quantity": noise[:, 0], "labels": noise > 0}.get(kind, noise[:, 0] > 0)
    X = {"flags": X > 0, "gaps": np.where(X > 1.2, np.nan, X), "sparse": sparse.csr_array(X)}.get(kind, X)
    rows = rng.permutation(np.repeat(np.arange(200), 3))
    report = quick(X[rows], y[rows])
    assert report.recommendation in NO_SIGNAL
    assert report.grouping["n_copied_rows"] == 400 and says(report, "400 copied rows")


def test_an_oversampled_class_is_no_signal(rng):
    X, y = rng.normal(size=(340, 5)), np.arange(340) < 40
    rows = rng.permutation(np.r_[np.arange(340), rng.choice(40, 260)])
    report = quick(X[rows], y[rows])
    assert report.recommendation in NO_SIGNAL and report.grouping["n_copied_rows"] == 260


@pytest.mark.parametrize("flipped", [0, 0.1])
def test_discrete_rows_that_repeat_by_chance_are_not_copies(rng, flipped):
    X = rng.integers(3, size=(600, 3))
    report = quick(X, (X.sum(1) > 3) ^ (rng.random(600) < flipped))
    assert report.grouping["n_copied_rows"] == 0 and report.sampling["n_used"] == 600
    assert report.recommendation == LINEAR


def test_fresh_measurements_at_the_same_settings_are_not_copies(rng):
    X = np.repeat(rng.normal(size=(60, 3)), 4, axis=0)[rng.permutation(240)]
    assert quick(X, X[:, 0] + rng.normal(size=240)).grouping["n_copied_rows"] == 0


@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize("memory", [1, 0.98], ids=["random walks", "slow series"])
def test_unrelated_drifting_series_are_no_signal(rng, memory, classify):
    series = lfilter([1], [1, -memory], rng.normal(size=(7, 900))).T
    y = series[:, 0]
    report = quick(series[:, 1:], y > np.median(y) if classify else y)
    assert report.recommendation in NO_SIGNAL and says(report, "drift")
    plan = report.to_dict(terse=False)["metrics"]["probe_evaluation"]
    assert (np.diff(plan["fold_assignments"]) >= 0).all() and report.grouping["resampling_unit"] == "block"


def test_a_real_relation_between_drifting_series_is_still_found(rng):
    X = lfilter([1], [1, -0.95], rng.normal(size=(3, 900))).T
    report = quick(X, X[:, 0] - X[:, 1] + rng.normal(size=900))
    assert report.holds_for[-1]["setting"] == "later" and report.recommendation == LINEAR


def test_a_date_that_orders_the_rows_is_evidence_of_drift(rng):
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=500), "noise": rng.normal(size=500)})
    assert quick(frame, rng.normal(size=500).cumsum()).grouping["drift_detected"]


@pytest.mark.parametrize("order", ["class", "quantity", "column", "grid"])
def test_sorted_files_and_grids_do_not_drift(rng, order):
    X = rng.normal(size=(512, 3))
    if order == "grid":
        X = np.indices((16, 16, 2)).reshape(3, -1).T / 4
    y = X[:, 0] + X[:, 1] / 2 + rng.normal(size=512) / 4
    rows = np.argsort({"column": X[:, 0], "grid": np.arange(512)}.get(order, y))
    report = quick(X[rows], y[rows] > 0 if order == "class" else y[rows])
    assert not report.grouping["drift_detected"] and report.recommendation == LINEAR


@pytest.mark.parametrize("shape", ["running total", "one episode"])
def test_a_series_that_looks_sorted_still_drifts(rng, shape):
    y = rng.exponential(size=600).cumsum() if shape == "running total" else abs(np.arange(600) - 300) < 90
    report = quick(rng.normal(size=(600, 5)).cumsum(0), y)
    assert not report.holds_for[0]["decides"] and report.confidence == "low"


def test_explicit_splits_and_groups_win(rng):
    walks = rng.normal(size=(300, 4)).cumsum(0)
    given = quick(walks[:, 1:], walks[:, 0], cv=KFold(3, shuffle=True, random_state=0))
    assert given.metrics["probe_evaluation"]["plan"] == "given" and says(given, "Your splits were obeyed")
    grouped = quick(walks[:, 1:], walks[:, 0], groups=np.arange(300) % 30, cv="shuffled")
    assert grouped.metrics["probe_evaluation"]["plan"] == "grouped" and grouped.grouping["n_units"] == 30


@pytest.mark.parametrize("layout", ["row numbers", "IDs with gaps", "shuffled since", "quantity"])
def test_row_numbers_in_a_sorted_file_are_left_out(rng, layout):
    y = np.sort(rng.normal(size=400))
    counter = 10_000 + rng.integers(1, 9, 400).cumsum() if layout == "IDs with gaps" else np.arange(400)
    rows = rng.permutation(400) if layout == "shuffled since" else np.arange(400)
    X = np.c_[rng.normal(size=(400, 3)), counter]
    report = quick(X[rows], (y if layout == "quantity" else y > 0)[rows])
    assert report.preprocessing["row_number_columns"] == ["x3"] and says(report, "x3")
    assert report.recommendation in NO_SIGNAL


def test_the_refit_ignores_the_row_numbers_too(rng):
    y = np.arange(300) >= 150
    X = np.c_[np.arange(300), y + rng.normal(size=300)]
    fitted = SeparabilityDiagnostic(budget="fast").fit(X, y)
    np.testing.assert_array_equal(fitted.predict_proba(X), fitted.predict_proba(X * [0, 1]))


@pytest.mark.parametrize("classify", [False, True])
def test_a_counter_that_is_the_real_feature_stays(rng, classify):
    y = np.arange(400) / 100 + rng.normal(size=400) * 0.7
    report = quick(np.c_[np.arange(400), rng.normal(size=400)], y > 2 if classify else y)
    assert report.preprocessing["row_number_columns"] == [] and report.recommendation == LINEAR


@pytest.mark.parametrize("n_stray", [1, 3])
def test_a_class_with_fewer_rows_than_folds_is_set_aside_but_still_known(rng, n_stray):
    X = rng.normal(size=(200, 3))
    y = np.where(np.arange(200) < n_stray, "stray", np.where(X.sum(1) > 0, "up", "down"))
    fitted = SeparabilityDiagnostic().fit(X, y)
    sampling = fitted.report_.sampling
    assert (sampling["stray_classes"], sampling["n_stray_rows"]) == (["stray"], n_stray)
    assert fitted.recommend_ == LINEAR and says(fitted.report_, "stray")
    assert list(fitted.classes_) == ["down", "stray", "up"] and fitted.predict_proba(X).shape == (200, 3)


def test_a_rare_but_usable_class_stays_and_is_in_every_fold(rng):
    y = np.r_[np.full(10, 2), rng.integers(2, size=390)]
    report = quick(rng.normal(size=(400, 3)) + 3 * np.eye(3)[y], y, cv=5)
    assert report.sampling["n_stray_rows"] == 0
    assert [
        (y[rows] == 2).sum() for rows in report.to_dict(False)["metrics"]["probe_evaluation"]["test_rows"]
    ] == [2] * 5


@pytest.mark.parametrize("code", [-999, 9999, -1e30])
def test_sentinels_count_as_missing_cells(rng, code):
    X, gaps = rng.normal(size=(500, 3)), np.outer(rng.random(500) < 0.06, [True, False, False])
    y = X[:, 0] + X[:, 1] + rng.normal(size=500) / 2 > 0
    coded, blank = quick(np.where(gaps, code, X), y), quick(np.where(gaps, np.nan, X), y)
    assert coded.preprocessing["sentinels"] == {"x0": [code]} and says(coded, f"{gaps.sum()} cells")
    assert coded.recommendation == LINEAR
    assert coded.metrics["probes"]["linear"]["scores"] == pytest.approx(
        blank.metrics["probes"]["linear"]["scores"]
    )


def test_a_common_word_that_is_absent_is_no_sentinel(rng):
    words = rng.uniform(0.5, 1, (400, 200)) * (rng.random((400, 200)) < np.r_[0.7, np.full(199, 0.05)])
    assert quick(sparse.csr_array(words), words[:, 0] > 0).preprocessing["sentinels"] == {}


def test_heavy_tails_and_rare_flags_are_not_sentinels(rng):
    flag = rng.random(600) < 0.01
    tails = [rng.lognormal(0, 2, 600), rng.standard_cauchy(600), rng.pareto(1.5, 600)]
    X = np.column_stack([*tails, flag, 999 * flag, rng.poisson(0.3, 600), rng.choice([1, 10, 100], 600)])
    assert quick(X, X[:, 0] > 1).preprocessing["sentinels"] == {}
