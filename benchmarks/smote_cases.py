"""More random tables for hazards.py: rows that SMOTE made, and their innocent twins."""

import numpy as np
from hazard_cases import MISSED, among, hazard, measures, signal, twin, warns
from scipy.spatial import KDTree
from sklearn.preprocessing import scale


def oversampled(rng, X, shuffles=True, share=1):
    """Return X with SMOTE's rows for a rare class of noise."""
    y = rng.random(len(X)) < rng.uniform(0.05, 0.25)
    rare = X[y]
    first = rng.integers(len(rare), size=int(share * (len(X) - len(rare))) - len(rare))
    second = KDTree(rare).query(rare, 6)[1][first, rng.integers(1, 6, len(first))]
    X = np.r_[X, rare[first] + rng.random((len(first), 1)) * (rare[second] - rare[first])]
    rows = rng.permutation(len(X)) if shuffles else slice(None)
    return X[rows], np.r_[y, np.ones(len(first), bool)][rows]


@hazard
def smote(rng):
    n_rows = rng.integers(600, 2000)
    X = np.c_[measures(rng, n_rows) * rng.lognormal(), np.eye(10)[rng.integers(10, size=n_rows)]]
    X, y = oversampled(rng, X)
    return scale(X) if rng.random() < 0.5 else X, y


@hazard
def smote_saved_with_few_digits(rng):
    X, y = oversampled(rng, measures(rng))
    X[:, 0] /= rng.uniform(1, 30)
    return X.round(rng.integers(3, 5)), y


@hazard
def smote_saved_with_few_significant_digits(rng):
    X, y = oversampled(rng, np.exp(measures(rng)))
    return np.char.mod(f"%.{rng.integers(3, 6)}g", X).astype(float), y


@hazard
def smote_cut_to_whole_numbers(rng):
    """imbalanced-learn gives each column its type back."""
    X, y = oversampled(rng, rng.integers(rng.integers(300, 3000), size=measures(rng).shape))
    return X.astype(int), y


@hazard
def smote_on_one_fractional_column(rng):
    n_rows = rng.integers(600, 1500)
    X = np.c_[rng.normal(30, 6, n_rows).round(rng.integers(1, 4)), rng.integers([60, 6], size=(n_rows, 2))]
    X, y = oversampled(rng, X)
    return np.c_[X[:, 0], X[:, 1:].astype(int)], y


@hazard
def smote_appended_to_a_survey(rng):
    X = rng.integers(rng.integers(2, 8), size=(rng.integers(500, 1500), rng.integers(15, 30)))
    X, y = oversampled(rng, X, shuffles=False)
    return X.astype(int), y


@hazard
def smote_shuffled_into_a_survey(rng):
    X = rng.integers(rng.integers(3, 12), size=(rng.integers(500, 1500), rng.integers(10, 30)))
    X, y = oversampled(rng, X)
    return X.astype(int), y


@hazard
def smote_to_a_share_of_the_largest_class(rng):
    X = rng.integers(rng.integers(3, 12), size=(rng.integers(500, 1500), rng.integers(10, 30)))
    X, y = oversampled(rng, X, share=rng.choice([0.5, 0.6, 0.75, 0.8]))
    return X.astype(int), y


@hazard
def smote_shuffled_into_indicators(rng):
    levels = rng.integers(3, size=(rng.integers(500, 1500), rng.integers(7, 20)))
    X, y = oversampled(rng, np.eye(3)[levels].reshape(len(levels), -1))
    return X.astype(int), y


@hazard
def smote_cut_towards_zero(rng):
    X = rng.normal(size=(rng.integers(500, 1500), rng.integers(7, 15))) * rng.uniform(2, 8)
    X, y = oversampled(rng, X.round())
    return X.astype(int), y


def is_unwarned(report):
    is_warned = report.confidence == "low" and warns(report, "SMOTE")
    return report.recommended_probe is not None and not is_warned


@among(MISSED, is_unwarned)
def smote_shuffled_into_a_few_flags(rng):
    """Real rows lie between others too, so a warning may be all that can be given."""
    X, y = oversampled(rng, rng.integers(2, size=(rng.integers(500, 1200), rng.integers(14, 22))))
    return X.astype(int), y


def equal_classes(rng):
    """Return a column of labels, as undersampling leaves them."""
    return rng.permutation(2 * rng.integers(150, 900))[:, None] % 2


@twin
def equal_classes_on_a_coarse_grid(rng):
    y = equal_classes(rng)
    X = rng.normal(size=(len(y), rng.integers(2, 7))) * np.where(y, rng.uniform(1, 4), 15)
    return X.round(), y.ravel()


@twin
def an_equal_class_that_answers_alike(rng):
    y = equal_classes(rng)
    X = rng.normal(size=(len(y), rng.integers(5, 20)))
    alike = rng.normal(size=y.shape) + rng.uniform(0.2, 0.6) * X
    return np.where(y, alike, 1.2 * X).round().clip(-2, 2) + 3, y.ravel()


@twin
def an_equal_class_that_mostly_says_yes(rng):
    y = equal_classes(rng)
    X = rng.random((len(y), rng.integers(10, 25))) < np.where(y, rng.uniform(0.8, 0.95), 0.5)
    return X.astype(int), y.ravel()


@twin
def a_survey_in_two_sorted_batches(rng):
    X = rng.integers(rng.integers(2, 6), size=(rng.integers(500, 1500), rng.integers(4, 20)))
    y = signal(rng, X) > 0
    rows = np.lexsort([y, rng.integers(2, size=len(y))])
    return X[rows], y[rows]


@twin
def classes_on_a_coarse_grid(rng):
    y = rng.integers(2, size=rng.integers(200, 800))
    return (rng.normal(size=(len(y), rng.integers(2, 5))) * np.where(y, 0.25, 1.5)[:, None]).round(1), y


@twin
def a_class_that_varies_mostly_in_one_way(rng):
    y = rng.integers(2, size=rng.integers(300, 800))
    X = rng.normal(size=(len(y), rng.integers(20, 40)))
    along = np.outer(rng.normal(size=len(y)), rng.normal(size=X.shape[1])) + rng.uniform(0.02, 0.05) * X
    return np.where(y[:, None], 1 + along, X), y


@twin
def a_class_recorded_with_more_digits(rng):
    X = measures(rng)
    y = signal(rng, X) > 0
    return np.where((y & (rng.random(len(y)) < 0.8))[:, None], X, X.round(2)), y


@twin
def a_class_along_a_curve(rng):
    y = rng.integers(2, size=rng.integers(300, 600))
    X = rng.normal(size=(len(y), rng.integers(8, 16)))
    curve = np.sin(np.outer(X[:, 0], rng.uniform(0.2, 1, X.shape[1]))) + rng.uniform(0.002, 0.004) * X
    return np.where(y[:, None], curve, X), y
