"""SMOTE's rows are found after they were cut to whole numbers and shuffled, and tight classes are spared."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from separatix import diagnose
from separatix._cohort.hazards.truncation import find_cut

N_ROWS, N_RARE = 600, 100


def oversampled(rng, X, n_classes=2):
    """Return X with rare classes of noise filled to the size of the first, and which rows were made."""
    y = np.r_[np.repeat(np.arange(1, n_classes), N_RARE), np.zeros(len(X) - N_RARE * (n_classes - 1), int)]
    n_each = np.count_nonzero(y == 0) - N_RARE
    parts = [X]
    for code in range(1, n_classes):
        rare = X[y == code]
        first = rng.integers(N_RARE, size=n_each)
        second = KDTree(rare).query(rare, 6)[1][first, rng.integers(1, 6, n_each)]
        parts.append(rare[first] + rng.random((n_each, 1)) * (rare[second] - rare[first]))
    y = np.r_[y, np.repeat(np.arange(1, n_classes), n_each)]
    rows = rng.permutation(len(y))
    return np.concatenate(parts).astype(int)[rows], y[rows], rows >= len(X)


TABLES = {
    "ratings": lambda rng: rng.integers(5, size=(N_ROWS, 14)),
    "indicators": lambda rng: np.eye(3)[rng.integers(3, size=(N_ROWS, 10))].reshape(N_ROWS, -1),
    "signed": lambda rng: (5 * rng.normal(size=(N_ROWS, 10))).round(),
}


@pytest.mark.parametrize("name", TABLES)
def test_made_rows_are_left_out(name):
    rng = np.random.default_rng(0)
    X, y, made = oversampled(rng, TABLES[name](rng))
    report = diagnose(X, y, budget="fast")
    assert report.recommended_probe is None
    assert report.sampling["n_synthetic_rows"] > made.sum() / 2  # others were merged as copies


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_real_rows_stay(n_classes):
    rng = np.random.default_rng(1)
    X, y, made = oversampled(rng, TABLES["signed"](rng), n_classes)
    found = find_cut(X.astype(float), y, np.ones(len(y))).made
    assert (found != made).mean() < 0.02


def test_a_class_whose_made_rows_cannot_be_picked_out_is_named():
    rng = np.random.default_rng(0)
    X, y, _ = oversampled(rng, rng.integers(2, size=(N_ROWS, 14)))
    report = diagnose(X, y, budget="fast")
    assert report.confidence == "low" and not report.sampling["n_synthetic_rows"]
    assert any("SMOTE" in warning for warning in report.warnings)


@pytest.mark.parametrize("name", ["tight", "mostly yes", "constant", "missing"])
def test_an_honest_class_of_equal_size_is_spared(name):
    rng = np.random.default_rng(0)
    y = rng.permutation(N_ROWS) % 2
    noise = rng.normal(size=(N_ROWS, 14))
    tight = (noise[:, :4] * np.where(y, 2, 15)[:, None]).round()
    X = {
        "tight": tight,
        "mostly yes": 1.0 * (noise + y[:, None] > 0),
        "constant": tight * y[:, None],
        "missing": np.where(noise[:, 4:8] > 2, np.nan, tight),
    }[name]
    report = diagnose(X, y, budget="fast")
    assert report.recommended_probe is not None
    assert not any("SMOTE" in warning for warning in report.warnings)


def test_a_split_after_the_sampler_lowers_the_confidence():
    rng = np.random.default_rng(0)
    X, y, made = oversampled(rng, TABLES["ratings"](rng))
    report = diagnose(X[:800], y[:800])
    assert report.sampling["n_synthetic_rows"] > made[:800].sum() / 2
    assert report.confidence == "low"


def test_a_class_filled_to_half_of_the_largest_is_found():
    rng = np.random.default_rng(0)
    X, y, made = oversampled(rng, TABLES["ratings"](rng))
    kept = ~made | (made.cumsum() <= 150)
    report = diagnose(X[kept], y[kept])
    assert report.recommended_probe is None
    assert report.sampling["n_synthetic_rows"] == pytest.approx(150, abs=20)
