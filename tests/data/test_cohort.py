"""Sampling to the budget, the fold plan, and the inferred kind of target."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from separatix import diagnose
from separatix._cohort.building import build_cohort
from separatix._cohort.inputs import check_inputs
from separatix._cohort.sampling import deal_batches, sample_rows

N = 50_000
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 1))


def inputs(y, weights=None, groups=None, mode="classification"):
    return check_inputs(X[: len(y)], y, weights, groups, mode)


def test_a_sample_keeps_a_rare_class_and_weights_it_back():
    y = np.repeat([0, 1, 2], [N - 5020, 5000, 20])
    rows, weights = sample_rows(inputs(y), 2000, 0)
    assert len(set(rows)) == 2000 and (y[rows] == 2).sum() == 20
    assert np.bincount(y[rows], weights) == pytest.approx(np.bincount(y), rel=0.2)


def test_a_sample_keeps_a_rare_label():
    Y = np.c_[X > 0, X > 1, np.arange(N) % 2500 == 0]
    rows, weights = sample_rows(inputs(Y), 2000, 0)
    assert len(rows) == 2000 and Y[rows, 2].sum() == 20
    assert weights @ Y[rows] == pytest.approx(Y.sum(0), rel=0.2)


def test_a_sample_keeps_whole_groups_and_the_rare_class_in_them():
    groups = np.random.default_rng(0).integers(2500, size=N)
    y = np.where(np.arange(N) < 8, 2, X[:, 0] > 0)
    rows, _ = sample_rows(inputs(y, groups=groups), 2000, 0)
    assert 1800 < len(rows) <= 2000 and (y[rows] == 2).sum() == 8
    assert rows.tolist() == np.flatnonzero(np.isin(groups, groups[rows])).tolist()


def test_groups_larger_than_the_budget_are_all_kept_in_part():
    rows, _ = sample_rows(inputs(X[:, 0] > 0, groups=np.arange(N) % 8), 2000, 0)
    assert len(rows) == 2000 and len(set(rows % 8)) == 8


def test_rows_with_no_weight_or_no_target_are_never_drawn():
    y = np.where(np.arange(N) % 3 == 0, np.nan, X[:, 0])
    rows, _ = sample_rows(inputs(y, np.arange(N) % 2, mode="regression"), 500, 0)
    assert len(rows) == 500 and (rows % 3).all() and (rows % 2).all()


@settings(max_examples=20, derandomize=True, deadline=None)
@given(n=st.integers(50, 3000), size=st.integers(20, 900), n_rare=st.integers(1, 10))
def test_batches_together_give_every_row_its_own_weight(n, size, n_rare):
    weights = np.arange(n) % 4
    y = np.where(np.arange(n) < n_rare, 2, X[:n, 0] > 0)
    total = sum(np.bincount(*batch, minlength=n) for batch in deal_batches(inputs(y, weights), size, 0))
    np.testing.assert_allclose(total, weights)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    n=st.integers(60, 600), n_groups=st.integers(2, 60), n_folds=st.integers(2, 7), seed=st.integers(0, 99)
)
def test_folds_test_every_row_once_and_never_split_a_group(n, n_groups, n_folds, seed):
    groups = np.random.default_rng(seed).integers(n_groups, size=n)
    cohort = build_cohort(
        inputs(X[:n, 0] > 0, groups=groups), cv=None, max_rows=n, n_folds=n_folds, repeat_rows=0, seed=seed
    )
    assert len(cohort.splits) == min(n_folds, len(set(groups)))
    assert sorted(np.concatenate([test for _, test in cohort.splits])) == list(range(n))
    for train, test in cohort.splits:
        assert len(train) + len(test) == n and not set(groups[train]) & set(groups[test])


SOME = X[:600, 0]


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        pytest.param(rng.integers(2, size=600), "singlelabel", id="flags"),
        pytest.param(rng.integers(1, 27, size=600), "singlelabel", id="26 codes"),
        pytest.param(rng.choice([110.0, 205.0, 300.0], 600), "singlelabel", id="sparse codes"),
        pytest.param(np.where(SOME > 0, "a", "b"), "singlelabel", id="words"),
        pytest.param((SOME > 0)[:, None], "singlelabel", id="a column vector"),
        pytest.param(np.c_[SOME > 0, SOME > 1].astype(int), "multilabel", id="labels"),
        pytest.param(rng.poisson(3, 600), "regression", id="counts"),
        pytest.param(np.round(rng.lognormal(12, 0.5, 600), -3), "regression", id="prices"),
        pytest.param(np.c_[SOME, -SOME], "regression", id="several quantities"),
    ],
)
def test_auto_tells_classes_from_quantities(y, kind):
    read = inputs(y, mode="auto")
    assert read.target.kind == kind and read.inferred


def test_the_report_says_what_was_inferred_and_why():
    report = diagnose(X[:100], SOME[:100], budget="fast")
    assert report.target["inferred"] and "fractional" in report.target["reason"]
    assert "fractional" in str(report)
    assert not diagnose(X[:100], SOME[:100], budget="fast", target_mode="regression").target["inferred"]
