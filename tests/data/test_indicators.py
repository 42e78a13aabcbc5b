"""Subjects that came one-hot encoded."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder, scale

from separatix import SeparabilityDiagnostic, diagnose
from separatix._cohort.hazards.indicators import exclusive_runs


def visits(name):
    rng = np.random.default_rng(0)
    who = rng.permutation(np.repeat(np.arange(80), 8))
    X = pd.DataFrame(rng.normal(size=(80, 4))[who] + 0.6 * rng.normal(size=(640, 4))).add_prefix("lab")
    return X.assign(**{name: np.char.add("p", who.astype(str))}), rng.integers(2, size=80)[who]


def by_scikit_learn(X):
    encoder = OneHotEncoder(sparse_output=False)
    columns = make_column_transformer((encoder, ["patient_id"]), remainder="passthrough")
    return columns.set_output(transform="pandas").fit_transform(X)


@pytest.mark.parametrize(
    ("encode", "name"),
    [
        (pd.get_dummies, "patient_id"),
        (lambda X: pd.get_dummies(X, drop_first=True), "patient_id"),
        (by_scikit_learn, "patient_id"),
        (lambda X: scale(pd.get_dummies(X, dtype=float)), "x4 to x83"),
        (lambda X: sparse.csr_array(pd.get_dummies(X, dtype=float)), "x4 to x83"),
    ],
)
def test_the_verdict_is_that_of_the_column_itself(encode, name):
    X, y = visits("patient_id")
    report = diagnose(encode(X), y)
    rows, subjects = report.holds_for
    assert report.preprocessing["n_preselected_columns"] == 0
    assert (subjects["column"], subjects["decides"]) == (name, True)
    assert rows["score"] > 0.9
    assert subjects["score"] == pytest.approx(diagnose(X, y).holds_for[1]["score"], abs=0.06)


def test_the_delivered_model_ignores_the_indicators():
    X, y = visits("patient_id")
    X = pd.get_dummies(X, dtype=float)
    model = SeparabilityDiagnostic().fit(X, y)
    strangers = X.assign(**dict.fromkeys(X.columns[4:], 0.0))
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(strangers))


def test_districts_stay_a_feature():
    rng = np.random.default_rng(0)
    district = rng.integers(50, size=1000)
    X = np.c_[rng.normal(size=(1000, 4)), np.eye(50)[district]]
    report = diagnose(X, rng.normal(size=50)[district] + 0.5 * rng.normal(size=1000))
    assert [each["setting"] for each in report.holds_for] == ["rows"]


@pytest.mark.parametrize("seed", range(20))
def test_runs_are_the_blocks_that_were_encoded(seed):
    rng = np.random.default_rng(seed)
    blocks = [np.eye(width)[rng.integers(width, size=400)] for width in rng.integers(1, 9, size=6)]
    ends = np.cumsum([block.shape[1] for block in blocks])
    expected = [range(end - block.shape[1], end) for block, end in zip(blocks, ends, strict=True)]
    assert exclusive_runs(sparse.csr_array(np.hstack(blocks))) == [run for run in expected if len(run) > 1]


@pytest.mark.parametrize("form", ["P-{:03}", "sub_{:03}", "{}.0", "anna.{}@example.org"])
def test_a_level_may_have_separators(form):
    rng = np.random.default_rng(0)
    who = rng.integers(80, size=640)
    X = pd.DataFrame(rng.normal(size=(640, 4))).add_prefix("lab").assign(patient_id=[*map(form.format, who)])
    report = diagnose(pd.get_dummies(X), rng.normal(size=80)[who] + 0.5 * rng.normal(size=640))
    assert [each["column"] for each in report.holds_for if each["decides"]] == ["patient_id"]


@pytest.mark.parametrize(
    "encode", [pd.DataFrame, pd.get_dummies, lambda X: pd.get_dummies(X).to_numpy(float)]
)
@pytest.mark.parametrize("name", ["treatment", "customer_type"])
def test_treatments_listed_in_order_are_no_subjects(encode, name):
    rng = np.random.default_rng(0)
    level = np.repeat(np.arange(12), 40)
    X = pd.DataFrame(rng.normal(size=(480, 3))).add_prefix("x").assign(**{name: [f"t{at}" for at in level]})
    report = diagnose(encode(X), 2 * rng.normal(size=12)[level] + rng.normal(size=480))
    assert report.recommended_probe and report.score > 0.5
