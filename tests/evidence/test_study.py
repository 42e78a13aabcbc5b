import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from separatix.data.cohort import build_cohort
from separatix.data.inputs import check_inputs
from separatix.evidence import importance
from separatix.evidence.study import TRAINING_ROWS, Study

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 4))
y = X @ [2, 0, 1, 0] + rng.normal(size=600)
FOLDS = KFold(3)


def run(estimator, X, y, cv=FOLDS, max_rows=100_000):
    inputs = check_inputs(X, y, None, None, "auto", raw=True)
    cohort = build_cohort(inputs, cv=cv, max_rows=max_rows, n_folds=3, repeat_rows=0, seed=0)
    return Study.of(cohort).with_candidates({"m": estimator})


def test_training_scores_are_those_of_cross_validate():
    expected = cross_validate(
        LogisticRegression(), X, y > 0, cv=FOLDS, scoring="roc_auc", return_train_score=True
    )
    assert_allclose(
        run(LogisticRegression(), X, y > 0).training_scores("m", "roc_auc"), expected["train_score"]
    )


def test_training_rows_are_capped_but_keep_a_rare_class():
    many = rng.normal(size=(30_000, 2))
    rare = many[:, 0] > 3
    table = run(RidgeClassifier(), many, rare).training("m")
    assert len(table.truth) == 3 * TRAINING_ROWS
    assert table.truth.sum() == 2 * rare.sum()
    assert np.average(table.truth, weights=table.weights) == pytest.approx(rare.mean(), rel=0.1)


def test_a_probe_is_fitted_on_demand_and_once():
    own = run(LinearRegression(), X, y)
    probe = replace(own, kept={}, ladder=("m",))
    assert probe.fitted("m", 1) is probe.fits("m")[1].estimator
    assert_allclose(probe.fitted("m", 1).coef_, own.fitted("m", 1).coef_)
    assert probe.candidates == () and [len(each) for each in probe.times("m")] == [3, 3]


@pytest.mark.parametrize("cv", [FOLDS, RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)])
def test_importance_is_what_theory_says(cv):
    # Shuffling a column adds twice its squared coefficient to the squared error.
    found = run(LinearRegression(), X, y, cv).importance("m", "neg_mean_squared_error", n_repeats=10)
    assert_allclose(found.mean, [8, 0, 2, 0], rtol=0.2, atol=0.03)
    assert_allclose(found.by_fold.mean(0), found.mean)
    assert found.n_rows == 600


def test_importance_works_where_a_fold_has_one_row():
    assert run(LinearRegression(), X[:40], y[:40], LeaveOneOut()).importance("m").mean.argmax() == 0


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, sparse.csr_matrix, sparse.csr_array])
def test_importance_is_the_same_in_any_container_and_batch(container, monkeypatch):
    holes = X * (np.abs(X) > 0.5)
    expected = run(LinearRegression(), holes, y).importance("m").drops
    monkeypatch.setattr(importance, "_CELLS_AT_ONCE", 8000)
    assert_allclose(run(LinearRegression(), container(holes), y).importance("m").drops, expected, atol=1e-5)


def test_importance_is_by_the_callers_own_columns_and_leaves_them_alone():
    frame = pd.DataFrame(
        {"size": X[:, 1], "shade": pd.Categorical(np.where(y > 0, "red", "blue"))}, index=[7] * 600
    )
    before = frame.copy()
    encode = make_column_transformer((OneHotEncoder(), ["shade"]), remainder="passthrough")
    found = run(make_pipeline(encode, LinearRegression()), frame, y).importance("m")
    assert found.columns == ("size", "shade") and found.mean[1] > 1 > 0.02 > found.mean[0]
    pd.testing.assert_frame_equal(frame, before)


def test_importance_says_why_it_cannot_be_had():
    with pytest.raises(ValueError, match="needs probabilities"):
        run(RidgeClassifier(), X, y > 0).importance("m", "neg_log_loss")
    with pytest.raises(ValueError, match="limit"):
        run(RidgeClassifier(), rng.normal(size=(30, 2001)), y[:30] > 0).importance("m")


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_a_pickle_holds_only_the_cohorts_rows(container):
    large = rng.normal(size=(40_000, 30))
    study = run(LinearRegression(), container(large), large[:, 0] + large[:, 1] ** 2, cv=3, max_rows=300)
    expected, _ = study.importance("m").drops, study.resamples
    stored = pickle.dumps(study)
    assert len(stored) < large.nbytes / 10
    again = pickle.loads(pickle.dumps(pickle.loads(stored)))
    assert_array_equal(again.importance("m").drops, expected)
    assert not again.with_candidates([LinearRegression()]).errors
