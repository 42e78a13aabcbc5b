import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from separatix._cohort.building import build_cohort
from separatix._cohort.inputs import check_inputs
from separatix._evidence import importance
from separatix._evidence.estimators import run_estimators
from separatix._evidence.importance import TRAINING_ROWS, permutation_importance, training_table
from separatix._evidence.ladder import Ladder
from separatix._evidence.study import Study

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 4))
y = X @ [2, 0, 1, 0] + rng.normal(size=600)
FOLDS = KFold(3)


def run(estimator, X, y, cv=FOLDS, max_rows=100_000):
    inputs = check_inputs(X, y, None, None, "auto", raw=True)
    cohort = build_cohort(inputs, cv=cv, max_rows=max_rows, n_folds=3, repeat_rows=0, seed=0)
    return Study.of(cohort).with_runs(run_estimators({"m": estimator}, cohort, [], None))


def shuffled(study, metric=None, **options):
    return permutation_importance(study, "m", study.metric(metric), **options)


def test_training_scores_are_those_of_cross_validate():
    expected = cross_validate(
        LogisticRegression(), X, y > 0, cv=FOLDS, scoring="roc_auc", return_train_score=True
    )
    table = training_table(run(LogisticRegression(), X, y > 0), "m")
    assert_allclose(
        table.score("m", table.target.metric("roc_auc"), table.by_fold()), expected["train_score"]
    )


def test_training_rows_are_capped_but_keep_a_rare_class():
    many = rng.normal(size=(30_000, 2))
    rare = many[:, 0] > 3
    table = training_table(run(RidgeClassifier(), many, rare), "m")
    assert len(table.truth) == 3 * TRAINING_ROWS
    assert table.truth.sum() == 2 * rare.sum()
    assert np.average(table.truth, weights=table.weights) == pytest.approx(rare.mean(), rel=0.1)


def test_a_probe_keeps_the_fit_of_each_fold():
    own = run(LinearRegression(), X, y)
    ladder = Ladder(own.cohort)
    study = own.with_probes(ladder.run(ladder.learners("linear")))
    assert (study.candidates, study.ladder) == (("m",), ("linear",))
    assert study.fits("linear")[1].estimator is study.fits("linear")[1].estimator
    for probe, plain in zip(study.fits("linear"), study.fits("m"), strict=True):
        assert_allclose(probe.estimator.coef_[[0, 2]], plain.estimator.coef_[[0, 2]], atol=0.02)
        assert probe.fit_seconds > 0


@pytest.mark.parametrize("cv", [FOLDS, RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)])
def test_importance_is_what_theory_says(cv):
    # Shuffling a column adds twice its squared coefficient to the squared error.
    found = shuffled(run(LinearRegression(), X, y, cv), "neg_mean_squared_error", n_repeats=10)
    assert_allclose(found.mean, [8, 0, 2, 0], rtol=0.2, atol=0.03)
    assert_allclose(found.by_fold.mean(0), found.mean)
    assert found.n_rows == 600


def test_importance_works_where_a_fold_has_one_row():
    assert shuffled(run(LinearRegression(), X[:40], y[:40], LeaveOneOut())).mean.argmax() == 0


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, sparse.csr_matrix, sparse.csr_array])
def test_importance_is_the_same_in_any_container_and_batch(container, monkeypatch):
    holes = X * (np.abs(X) > 0.5)
    expected = shuffled(run(LinearRegression(), holes, y)).drops
    monkeypatch.setattr(importance, "_CELLS_AT_ONCE", 8000)
    assert_allclose(shuffled(run(LinearRegression(), container(holes), y)).drops, expected, atol=1e-5)


def test_importance_is_by_the_callers_own_columns_and_leaves_them_alone():
    frame = pd.DataFrame(
        {"size": X[:, 1], "shade": pd.Categorical(np.where(y > 0, "red", "blue"))}, index=[7] * 600
    )
    before = frame.copy()
    encode = make_column_transformer((OneHotEncoder(), ["shade"]), remainder="passthrough")
    found = shuffled(run(make_pipeline(encode, LinearRegression()), frame, y))
    assert found.columns == ("size", "shade") and found.mean[1] > 1 > 0.02 > found.mean[0]
    pd.testing.assert_frame_equal(frame, before)


def test_importance_says_why_it_cannot_be_had():
    with pytest.raises(ValueError, match="needs probabilities"):
        shuffled(run(RidgeClassifier(), X, y > 0), "neg_log_loss")
    with pytest.raises(ValueError, match="limit"):
        shuffled(run(RidgeClassifier(), rng.normal(size=(30, 2001)), y[:30] > 0))


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_a_pickle_holds_only_the_cohorts_rows(container):
    large = rng.normal(size=(40_000, 30))
    study = run(LinearRegression(), container(large), large[:, 0] + large[:, 1] ** 2, cv=3, max_rows=300)
    expected, _ = shuffled(study).drops, study.resamples
    stored = pickle.dumps(study)
    assert len(stored) < large.nbytes / 10
    again = pickle.loads(pickle.dumps(pickle.loads(stored)))
    assert_allclose(shuffled(again).drops, expected, rtol=0, atol=1e-14)  # the layout in memory may differ
    assert not again.with_runs(run_estimators({"new": LinearRegression()}, again.cohort, [], None)).errors
