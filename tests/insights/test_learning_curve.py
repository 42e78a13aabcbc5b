import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import TimeSeriesSplit
from sklearn.preprocessing import FunctionTransformer

from separatix import diagnose
from separatix._cohort.building import build_cohort
from separatix._cohort.inputs import check_inputs
from separatix.insights._learning import nested_splits


def linear(n_rows, n_columns, noise, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X.sum(1) / np.sqrt(n_columns) + noise * rng.normal(size=n_rows)


def test_many_weak_columns_want_more_rows():
    assert diagnose(*linear(300, 80, 0.5), budget="fast").learning_curve().answer == "yes"


def test_a_saturated_curve_is_flat_and_ends_at_the_reports_score():
    report = diagnose(*linear(1500, 3, 0.5))
    curve = report.learning_curve()
    assert (curve.answer, curve.best_is_changing, curve.sizes) == ("no", False, (150, 300, 600, 1200))
    table = report._study.table
    truth, predicted = table.truth, table.columns["linear"].decisions
    last = [point for point in curve.points if point.family == "linear"][-1].score
    assert last.point == pytest.approx(1 - np.mean((truth - predicted) ** 2) / truth.var())
    assert last.low < 0.8 < last.high  # the true R²
    assert curve.gain.error < last.error / 3  # the steps are paired
    assert json.loads(json.dumps(curve.to_dict(), allow_nan=False))["answer"] == "no"
    assert "1,200 rows" in str(curve)
    assert len(curve.plot().lines) == 4


def test_a_noisy_curve_is_not_called_flat():
    X, y = linear(100, 4, 0.7)
    assert diagnose(X, y > 0).learning_curve().answer == "unclear"


def test_noise_climbing_back_to_the_baseline_is_not_progress():
    rng = np.random.default_rng(0)
    curve = diagnose(rng.normal(size=(200, 20)), rng.normal(size=200), budget="fast").learning_curve()
    assert (curve.answer, curve.best_is_changing) == ("unclear", False)


def test_fine_structure_changes_the_best_family():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(1500, 3))
    y = X.sum(1) + 2 * np.sin(9 * X[:, 0]) * np.sin(9 * X[:, 1]) + 0.2 * rng.normal(size=1500)
    curve = diagnose(X, y, budget="fast").learning_curve()
    assert curve.best_is_changing
    assert curve.best_families[0] in ("linear", "smooth_nonlinear")
    assert curve.best_families[-1] in ("local_kernel", "partitioning")


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1000), st.integers(8, 120), st.booleans())
def test_subsets_are_nested_whole_and_tested_on_the_same_rows(seed, n_groups, grouped):
    rng = np.random.default_rng(seed)
    y, groups = rng.choice(3, 240, p=[0.6, 0.33, 0.07]), rng.integers(n_groups, size=240)
    inputs = check_inputs(rng.normal(size=(240, 2)), y, None, groups if grouped else None, "classification")
    cohort = build_cohort(inputs, cv=3, max_rows=1000, n_folds=3, repeat_rows=0, seed=seed)
    plans, classes = nested_splits(cohort, seed), cohort.target.values
    assert plans
    for smaller, larger in zip(plans, [*plans[1:], cohort.splits], strict=True):
        for (few, test), (many, same) in zip(smaller, larger, strict=True):
            assert np.array_equal(test, same)
            assert np.array_equal(few, many[np.isin(cohort.units[many], cohort.units[few])])
            assert grouped or set(classes[few]) == set(classes[many])


def test_the_curve_obeys_the_diagnosis_settings():
    X, y = linear(400, 3, 0.3)
    options = {"cv": TimeSeriesSplit(3), "scoring": "neg_mean_absolute_error"}
    curve = diagnose(X, y, preprocessor=FunctionTransformer(lambda X: X[:, :1]), **options).learning_curve()
    assert (curve.metric, curve.sizes[-1]) == ("negative MAE", 200)
    assert max(point.score.point for point in curve.points) < -0.55  # all three columns would give -0.24


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("question", ["learning_curve", "nonlinear_terms"])
def test_one_test_group_gives_no_interval_and_still_strict_json(question):
    rows = np.arange(300)
    report = diagnose(*linear(300, 3, 0.5), groups=rows // 100, cv=[(rows[:200], rows[200:])], budget="fast")
    answer = getattr(report, question)()
    gain = json.loads(json.dumps(answer.to_dict(), allow_nan=False))["gain"]
    assert gain == {"point": answer.gain.point, "lower": None, "upper": None}
    assert answer.plot().get_title("left")


def test_sparse_multilabel_groups_and_sampling():
    X, y = linear(900, 4, 0.3)
    labels, groups = np.c_[y > 0, X[:, 0] > 1].astype(int), np.arange(900) // 10
    curve = diagnose(sparse.csr_array(X), labels, groups=groups, max_samples=400, cv=3).learning_curve()
    assert curve.metric == "micro F1"
    assert "more groups" in curve.text and "of your 900 rows" in curve.text
    assert curve.points[3].score.point > 0.8
