"""The linear and kernel probes beside scikit-learn's models on the same folds."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.svm import SVC

from separatix import diagnose

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def scores(probe, rival, X, y):
    ours = diagnose(X, y, cv=FOLDS).metrics["probes"][probe]["balanced_accuracy"]
    return ours, cross_val_score(rival, X, y, cv=FOLDS, scoring="balanced_accuracy").mean()


def test_many_gaussian_classes_score_as_with_shrinkage_lda():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 40
    X = 0.7 * rng.normal(size=(40, 30))[y] + rng.normal(size=(400, 30))
    ours, theirs = scores("linear_discriminant", LinearDiscriminantAnalysis("lsqr", "auto"), X, y)
    assert ours > theirs - 0.02


def test_digits_score_as_with_a_support_vector_machine():
    ours, theirs = scores("kernel_approx", SVC(C=10), *load_digits(return_X_y=True))
    assert ours > theirs - 0.015
