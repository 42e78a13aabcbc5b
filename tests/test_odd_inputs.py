"""Unusual but fair input gets the answer that its plain form gets, and advice that fits."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from separatix import SeparabilityDiagnostic, diagnose, evaluate

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 3))
QUANTITY = X[:, 0] + X[:, 1] ** 2 + rng.normal(size=200) / 3
y, ROWS = (QUANTITY > 0.7).astype(int), np.arange(200)


def predictions(evaluation, model):
    return pd.DataFrame(evaluation.get_predictions(model))["prediction"].tolist()


def decisions(*data, **options):
    report = diagnose(*data, budget="fast", **options)
    assert report.errors == []
    return predictions(report.evaluation, "linear")


def test_masked_cells_are_missing_cells():
    mask = rng.random(X.shape) < 0.2
    masked = np.ma.masked_array(np.where(mask, rng.normal(size=X.shape), X), mask)
    assert decisions(masked, y) == decisions(np.where(mask, np.nan, X), y)


def test_the_unit_of_the_weights_does_not_matter():
    weights = rng.uniform(1, 2, 200)
    assert decisions(X, y, sample_weight=weights * 1e200) == decisions(X, y, sample_weight=weights)


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_the_unit_of_sparse_columns_does_not_matter(unit):
    wide = sparse.hstack([X[:, :1].clip(0.5) - 0.5, sparse.random(200, 200, 0.05, random_state=0)])
    assert decisions(wide * unit, y) == decisions(wide, y)


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_a_target_whose_squares_are_no_floats_is_refused(unit):
    with pytest.raises(ValueError, match="Rescale y"):
        diagnose(X, QUANTITY * unit)


def test_fractional_categories_are_classes():
    fitted = SeparabilityDiagnostic(budget="fast").fit(X, pd.Series(y + 0.5, dtype="category"))
    plain = SeparabilityDiagnostic(budget="fast").fit(X, y)
    assert fitted.predict(X).tolist() == (plain.predict(X) + 0.5).tolist()


def test_records_reach_the_callers_vectoriser():
    records = [dict(zip("abc", row, strict=True)) for row in X.tolist()]
    fitted = SeparabilityDiagnostic(preprocessor=DictVectorizer(), budget="fast").fit(records, y)
    plain = SeparabilityDiagnostic(preprocessor=FunctionTransformer(), budget="fast").fit(X, y)
    assert fitted.recommend_ == plain.recommend_ == "smooth_nonlinear_recommended"
    assert fitted.predict(records).tolist() == plain.predict(X).tolist()
    piped = evaluate({"m": make_pipeline(DictVectorizer(), LogisticRegression())}, records, y, cv=3)
    direct = evaluate({"m": LogisticRegression()}, X, y, cv=3)
    assert predictions(piped, "m") == predictions(direct, "m")


def test_a_column_that_the_preprocessor_reads_is_not_called_left_out():
    strands = ["".join(letters) for letters in rng.choice(list("ACGT"), (200, 30))]
    rich = [strand.count("A") > 7 for strand in strands]
    report = diagnose(strands, rich, preprocessor=CountVectorizer(analyzer="char"), budget="fast")
    assert report.recommendation == "linear_likely_sufficient" and report.warnings == []


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_a_preprocessor_that_works_in_place_leaves_the_callers_rows_alone(container):
    rows = container(X.copy())
    SeparabilityDiagnostic(preprocessor=StandardScaler(copy=False), budget="fast").fit(rows, y).predict(rows)
    assert np.array_equal(rows, X)


def test_a_fitted_model_that_works_in_place_leaves_the_callers_frame_alone():
    model = make_pipeline(StandardScaler(copy=False), LogisticRegression()).fit(X.copy(), y)
    frame = pd.DataFrame(X.copy())
    evaluate(model, frame, y, cv="prefit")
    assert np.array_equal(frame, X)


def test_a_model_fitted_on_an_array_reads_a_nullable_frame():
    fitted, gappy = SeparabilityDiagnostic(budget="fast").fit(X, y), np.where(X > 1, np.nan, X)
    assert np.allclose(
        fitted.predict_proba(pd.DataFrame(gappy).astype("Float64")), fitted.predict_proba(gappy)
    )


def test_a_split_with_an_empty_list_is_dropped():
    split = (ROWS[:100], ROWS[100:])
    assert decisions(X, y, cv=[split, (ROWS, [])]) == decisions(X, y, cv=[split])


def test_splits_that_test_on_their_training_rows_support_no_family():
    report = diagnose(X, rng.permutation(y), cv=[(ROWS, ROWS)], budget="fast")
    assert report.recommendation == "insufficient_data_or_unreliable_geometry"
    assert "left out of training" in report.recommendation_text


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"X": np.ones((200, 2))}, "No usable column of X varies"),
        ({"groups": ROWS % 2}, "out. Collect rows from more groups"),
        ({"sample_weight": np.where(ROWS < 4, 1e9, 1)}, "200 rows count as about 4."),
        ({"min_gain": 0.5}, "less than min_gain=0.5"),
    ],
)
def test_the_text_names_what_stands_in_the_way(change, advice):
    assert advice in diagnose(**{"X": X, "y": y, **change}).recommendation_text
