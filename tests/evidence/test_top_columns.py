"""The columns that carry the signal, against planted answers and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from separatix import diagnose
from separatix._evidence import top_columns


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def quick(X, y, **options):
    report = diagnose(X, y, budget="fast", topology="off", **options)
    assert report.errors == []
    return report


def clear(report):
    return [each["column"] for each in report.top_columns if each["lower"] > 0.01]


X = normal(400, 5)
SIGNAL = 2 * X[:, 3] + 1.2 * X[:, 1] + 0.5 * normal(400)


def test_the_intervals_hold_scikit_learns_importances():
    fresh = normal(20_000, 5)
    target = 2 * fresh[:, 3] + 1.2 * fresh[:, 1] + 0.5 * normal(20_000)
    expected = permutation_importance(
        LinearRegression().fit(X, SIGNAL), fresh, target, n_repeats=1, random_state=0
    )
    for each in quick(X, SIGNAL).top_columns:
        assert each["lower"] - 0.01 < expected.importances_mean[each["position"]] < each["upper"] + 0.01


TIMES = np.random.default_rng(0).exponential(np.exp(-SIGNAL))
TARGETS = {
    "two classes": (SIGNAL > 1, {}),
    "three classes": (np.array(["a", "b", "c"])[np.digitize(SIGNAL, [-1, 1])], {}),
    "labels": (np.c_[SIGNAL > 0, SIGNAL > 1], {}),
    "quantities": (np.c_[SIGNAL, SIGNAL + normal(400, 1)[:, 0]], {}),
    "grades": (np.digitize(SIGNAL, [-2, 0, 2]), {"target_mode": "ordinal"}),
    "survival": (np.c_[TIMES < 5, TIMES.clip(max=5)], {"target_mode": "survival"}),
    "a loss": (SIGNAL, {"scoring": "neg_mean_absolute_error"}),
    "a scorer": (SIGNAL, {"scoring": "explained_variance"}),
    "later rows": (SIGNAL, {"cv": "time"}),
    "groups and weights": (SIGNAL, {"groups": np.arange(400) % 40, "sample_weight": 1 + np.arange(400) % 3}),
}


@pytest.mark.parametrize("name", TARGETS)
def test_every_kind_of_target_names_its_columns(name):
    y, options = TARGETS[name]
    assert clear(quick(X, y, **options)) == ["x3", "x1"]


def test_columns_that_stand_in_for_each_other_are_one_group():
    grade = np.digitize(X[:, 1], [-1, -0.4, 0.4, 1])
    frame = pd.DataFrame(
        {
            "noise": X[:, 0],
            "size": X[:, 3],
            "grade": np.array(list("cadbe"))[grade],
            "price": np.exp(2 * X[:, 3] + 0.1 * X[:, 2]),
            "grade number": grade,
        }
    )
    report = quick(frame, SIGNAL)
    groups = {each["column"]: each["group"] for each in report.top_columns}
    assert groups == {"size": 0, "price": 0, "grade": 1, "grade number": 1, "noise": 2}
    assert set(clear(report)) == set(frame) - {"noise"}


def test_a_column_is_no_copy_of_the_one_that_fills_its_gaps():
    seldom = np.where(np.arange(400) % 10 == 0, X[:, 3] + X[:, 0], np.nan)
    filled = np.c_[X[:, [3, 1]], seldom]
    study = quick(filled, SIGNAL)._study
    shared = top_columns._Shuffler(study, "linear").related._shared_variance(np.arange(3))
    assert shared[0, 2] < 0.2


def test_a_date_a_text_and_a_gap_each_count_as_their_column():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta((300 * X[:, 3]).round(), "D")
    words = [
        f"the order {at} was {'late' if value > 0 else 'fine'} today" for at, value in enumerate(X[:, 1])
    ]
    frame = pd.DataFrame({"seen": days, "note": words, "bill": np.where(X[:, 2] > 0, X[:, 0], np.nan)})
    report = quick(frame, SIGNAL + 2 * (X[:, 2] > 0), cv="shuffled")
    assert sorted(clear(report)) == ["bill", "note", "seen"]


def test_a_preprocessor_is_given_the_raw_columns():
    frame = pd.DataFrame({"unused": X[:, 1], "town": np.where(X[:, 1] > 0, "a", "b"), "size": X[:, 3]})
    front = make_column_transformer((OneHotEncoder(), ["town"]), (StandardScaler(), ["size"]))
    assert clear(quick(frame, SIGNAL, preprocessor=front)) == ["size", "town"]


def test_a_pair_that_matters_only_together_is_found_among_many():
    wide = normal(600, 120)
    assert sorted(clear(quick(wide, wide[:, 17] * wide[:, 90] > 0))) == ["x17", "x90"]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_wide_data_costs_few_predictions(container, monkeypatch):
    wide = normal(300, 3000)
    wide[wide < 0.5] = 0
    cells = []
    predict = top_columns._predict

    def counting(*args):
        cells.append(args[-1].size)
        return predict(*args)

    monkeypatch.setattr(top_columns, "_predict", counting)
    report = quick(container(wide), wide[:, 2500] + 0.1 * normal(300))
    assert clear(report) == ["x2500"]
    assert len(cells) <= 5 and sum(cells) < 15 * wide.size


def test_summing_a_linear_models_other_terms_changes_no_prediction():
    wide = normal(300, 110)
    study = quick(wide, wide[:, :40].sum(1) > 0)._study
    fit, scaled = study.fits("linear")[0].estimator, study.cohort.scaled
    narrow, columns, _ = top_columns._narrowed(fit, scaled, np.arange(110)[None] % 20 == 0)
    assert columns.shape[1] == 7
    np.testing.assert_allclose(narrow._outputs(columns), fit._outputs(scaled), atol=1e-5)


def test_without_signal_no_column_is_named_and_the_p_value_agrees_with_the_gate():
    reports = [quick(X, slope * X[:, 0] + normal(400)) for slope in (0, 0.1, 0.2, 0.3, 0.5)]
    has_signal = [report.recommended_probe is not None for report in reports]
    assert has_signal[-1] and not has_signal[0]
    assert [report.p_value < 0.05 for report in reports] == has_signal
    assert [bool(report.top_columns) for report in reports] == has_signal
