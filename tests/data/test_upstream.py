"""Steps that saw the target before the rows came here: selectors, projections and SMOTE."""

from itertools import combinations
from math import comb, log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE, SelectKBest, SelectPercentile, VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from separatix import SeparabilityDiagnostic, diagnose
from separatix._cohort.hazards.interpolation import Grid
from separatix._cohort.hazards.selection import _freedom
from separatix._cohort.upstream import SupervisedStep

QUICK = {"budget": "fast", "topology": "off"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def behind(steps, X, y):
    return make_pipeline(*steps, SeparabilityDiagnostic(**QUICK)).fit(X, y)[-1].report_


@pytest.mark.parametrize(
    "name, steps",
    [
        ("SelectKBest", [SelectKBest(k=2)]),
        ("SelectKBest", [SelectKBest(k=80), StandardScaler(), PCA(1)]),
        ("SelectKBest", [make_column_transformer((make_pipeline(SelectKBest(k=3)), slice(0, 900)))]),
        ("RFE", [RFE(RidgeClassifier(), n_features_to_select=12, step=0.2)]),
        ("LinearDiscriminantAnalysis", [LinearDiscriminantAnalysis()]),
    ],
)
def test_noise_behind_a_supervised_step_is_no_signal(rng, name, steps):
    report = behind(steps, rng.normal(size=(150, 1000)), rng.integers(2, size=150))
    assert report.holds_for[0]["score"] > 0.6
    assert (report.recommendation, report.confidence) == ("inconclusive", "low")
    assert report.summary["alerts"][0].startswith(name)


def test_the_step_is_seen_through_a_nested_pipeline_and_not_after_it(rng):
    X, y = rng.normal(size=(150, 1000)), rng.integers(2, size=150)
    inner = make_pipeline(StandardScaler(), SeparabilityDiagnostic(**QUICK))
    outer = make_pipeline(SelectKBest(k=2), inner).fit(X, y)
    assert inner[-1].report_.preprocessing["n_preselected_columns"] == 2
    assert inner.fit(outer[0].transform(X), y)[-1].report_.preprocessing["n_preselected_columns"] == 0


@pytest.mark.parametrize(
    "load, step", [(load_breast_cancer, SelectKBest(k=5)), (load_iris, LinearDiscriminantAnalysis())]
)
def test_signal_far_beyond_a_steps_reach_stands(load, step):
    report = behind([step], *load(return_X_y=True))
    assert report.recommended_probe and not report.preprocessing["n_preselected_columns"]


def test_a_score_beyond_the_reach_is_signal_though_no_column_shows_it(rng):
    X = np.c_[rng.normal(size=(600, 2)), np.zeros((600, 5))]
    report = behind([SelectKBest(lambda X, y: X.std(0), k=2)], X, X[:, 0] * X[:, 1] > 0)
    assert report.recommended_probe == "smooth_poly"


def test_steps_that_learn_nothing_of_these_targets_are_harmless(rng):
    X, y = np.c_[rng.integers(4, size=(200, 5)), np.zeros(200)], rng.integers(2, size=200)
    frozen = FrozenEstimator(make_pipeline(SelectKBest(k=2)).fit(rng.random(X.shape), y))
    for step in (VarianceThreshold(), TargetEncoder(), PCA(2), frozen):
        assert not behind([step], X, y).preprocessing["n_preselected_columns"]


def test_a_choice_is_worth_twice_the_logarithm_of_its_options():
    assert _freedom(SupervisedStep("", 1000, 7, False)) == pytest.approx(2 * log(comb(1000, 7)))
    assert _freedom(SupervisedStep("", 20, 10, False)) == 20


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_lax_selection_shows_in_the_columns(rng, container):
    y = rng.integers(2, size=200)
    X = SelectPercentile(percentile=50).fit_transform(rng.normal(size=(200, 600)), y)
    report = diagnose(container(X), y, **QUICK)
    assert report.recommendation == "inconclusive" and report.preprocessing["n_preselected_columns"] == 300


def test_rare_words_are_not_bunched_by_selection(rng):
    y = np.arange(400) % 2
    common = rng.random((400, 60)) < 0.3 + 0.12 * y[:, None]
    rare = np.eye(400)[:, :200]
    assert not diagnose(np.c_[common, rare], y, **QUICK).preprocessing["n_preselected_columns"]


def smote(rng, X, n_rare=80):
    """Append rows to the first ``n_rare`` as imbalanced-learn does, in the type of X."""
    y = rng.permutation(len(X)) < n_rare
    rare = X[y]
    starts = rng.integers(n_rare, size=len(X) - 2 * n_rare)
    near = NearestNeighbors(n_neighbors=5).fit(rare).kneighbors()[1]
    ends = near[starts, rng.integers(5, size=len(starts))]
    made = rare[starts] + rng.random((len(starts), 1)) * (rare[ends] - rare[starts])
    return np.r_[X, made.astype(X.dtype)], np.r_[y, np.ones(len(made), bool)]


@pytest.mark.parametrize("n_levels, n_columns", [(2, 30), (5, 20), (200, 6)])
def test_appended_rows_of_whole_numbers_are_left_out(rng, n_levels, n_columns):
    X, y = smote(rng, rng.integers(n_levels, size=(700, n_columns)))
    report = diagnose(X, y, **QUICK)
    assert report.recommended_probe is None
    assert report.evaluation._study.cohort.rows.max() < 700 and report.sampling["n_synthetic_rows"]


def test_shuffled_rows_of_fine_whole_numbers_are_left_out(rng):
    X, y = smote(rng, rng.integers(1000, size=(700, 6)))
    rows = rng.permutation(len(y))
    report = diagnose(X[rows], y[rows], **QUICK)
    kept = rows[report.evaluation._study.cohort.rows]
    assert report.recommended_probe is None
    assert (kept < 700).sum() > 680 and (kept >= 700).sum() < 30


def test_one_fractional_column_shows_them_by_its_digits(rng):
    X, y = smote(rng, np.c_[rng.normal(30, 6, 700).round(2), rng.integers([60, 6], size=(700, 2))])
    X[:, 1:] //= 1
    rows = rng.permutation(len(y))
    report = diagnose(X[rows], y[rows], **QUICK)
    kept = rows[report.evaluation._study.cohort.rows]
    assert report.recommended_probe is None
    assert (kept < 700).sum() > 695 and (kept >= 700).sum() < 10


def test_columns_that_were_added_later_do_not_hide_them(rng):
    X, y = smote(rng, rng.normal(size=(700, 4)))
    X = np.c_[np.arange(len(y)), X, rng.integers(3, size=len(y))]
    rows = rng.permutation(len(y))
    assert diagnose(X[rows], y[rows], **QUICK).sampling["n_synthetic_rows"] == pytest.approx(540, abs=5)


def test_a_quota_that_one_class_fills_last_is_no_oversampling(rng):
    X = rng.integers(4, size=(900, 6))
    y = np.r_[rng.random(600) < 0.25, np.ones(300, bool)]
    assert not diagnose(X, y, **QUICK).sampling["n_synthetic_rows"]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 999), st.integers(2, 6))
def test_in_line_is_what_a_search_along_every_segment_finds(seed, n_columns):
    X = np.random.default_rng(seed).integers(9, size=(14, n_columns)).astype(float)
    steps = np.ones(n_columns) * (1 + 1e-9)

    def is_between(x, a, b):
        if (x == a).all() or (x == b).all() or ((a - x) * (b - x) > 0).any():
            return False
        along = np.linspace(0, 1, 841)[:, None]  # 840 is a multiple of every length
        return (np.abs(a + along * (b - a) - x) <= steps).all(1).any()

    expected = [any(is_between(x, a, b) for a, b in combinations(X, 2)) for x in X]
    rows = np.arange(len(X))
    found = Grid(X, steps, slice(None), 0).chances(rows, rows, len(X))[0] < np.inf
    assert found.tolist() == expected
