"""A fold's estimator is the one that made its predictions, and no model sees a row number."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from sklearn.tree import DecisionTreeClassifier

from separatix import SeparabilityDiagnostic, diagnose, evaluate
from separatix._probes.registry import USUAL_PROBES
from separatix.data.tables import TableEncoder
from separatix.data.tables._containers import take_rows

N = 180
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 4))
SIGNAL = X[:, :3] + X[:, 1:] ** 2 / 2 + rng.normal(size=(N, 3)) / 2
TARGETS = {
    "two classes": np.where(SIGNAL[:, 0] > 1.2, "rare", "usual"),
    "three classes": SIGNAL.argmax(1),
    "labels": (SIGNAL > 0.8).astype(int),
    "quantity": 100 + 10 * SIGNAL[:, 0],
    "quantities": SIGNAL,
}
TOWNS = rng.choice(["Oslo", "Rome", "Bern", None], N)
WIDE = sparse.hstack([X, sparse.random_array((N, 200), density=0.1, random_state=rng)], format="csr")
CODED = np.where(np.arange(N)[:, None] % 12 == [0, 1, 20, 20], [-999, np.nan, 0, 0], X)


def case(form, y):
    """Return X, y and the options of a diagnosis."""
    if form == "copies":
        rows = np.r_[:N, : N // 2]
        return X[rows], y[rows], {}
    if form == "row number":
        rows = np.argsort(y if y.ndim == 1 else y[:, 0], kind="stable")
        return np.c_[np.arange(N), X[rows]], y[rows], {}
    features = {"frame": pd.DataFrame(CODED, columns=list("abcd")).assign(town=TOWNS), "sparse": WIDE}
    options = {
        "preprocessor": {"preprocessor": StandardScaler()},
        "random preprocessor": {"preprocessor": GaussianRandomProjection(3)},
        "weights": {"sample_weight": np.arange(N) % 4},
        "sample": {"max_samples": 120},
    }
    return features.get(form, X), y, options.get(form, {})


def columns_of(table, prefix):
    return [values for name, values in table.items() if name.partition("[")[0] == prefix]


def assert_each_fold_predicts_its_rows(evaluation, X):
    assert not evaluation.errors
    for model in evaluation.models:
        table = evaluation.get_predictions(model)
        for fold in np.unique(table["fold"]).tolist():
            held = table["fold"] == fold
            estimator, rows = evaluation.get_estimator(model, fold), take_rows(X, table["row"][held])
            stored = np.column_stack(columns_of(table, "prediction"))[held]
            predicted = estimator.predict(rows).reshape(stored.shape)
            if stored.dtype.kind == "f":
                assert_allclose(predicted, stored, atol=1e-3 * stored.std() + 1e-4, err_msg=model)
                continue
            assert_array_equal(predicted, stored, err_msg=model)
            proba = estimator.predict_proba(rows)
            proba = np.column_stack([each[:, 1] for each in proba]) if isinstance(proba, list) else proba
            stored = np.column_stack(columns_of(table, "probability"))[held]
            assert_allclose(proba, stored, atol=1e-3, err_msg=model)


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize(
    "form",
    ["frame", "sparse", "preprocessor", "random preprocessor", "weights", "copies", "row number", "sample"],
)
def test_get_estimator_gives_get_predictions(form, kind):
    features, y, options = case(form, TARGETS[kind])
    unseeded = (ExtraTreesRegressor if y.dtype.kind == "f" else ExtraTreesClassifier)(3, min_samples_leaf=3)
    candidate = make_pipeline(TableEncoder(), unseeded) if form == "frame" else unseeded
    report = diagnose(features, y, budget="fast", topology="off", candidates={"own": candidate}, **options)
    expected = {*USUAL_PROBES, "own"}
    expected |= {"linear_screened"} if form == "sparse" else set()
    expected |= {"linear_discriminant"} if kind == "three classes" else set()
    assert set(report.evaluation.models) == expected
    if form == "row number" and kind != "labels":
        assert list(report.preprocessing["row_number_columns"]) == ["x0"]
    assert_each_fold_predicts_its_rows(report.evaluation, features)


def test_so_it_does_on_repeated_folds_and_in_evaluate():
    y = TARGETS["three classes"]
    assert_each_fold_predicts_its_rows(diagnose(X, y).evaluation, X)
    found = evaluate(ExtraTreesClassifier(3), X, y, preprocessor=GaussianRandomProjection(2))
    assert_each_fold_predicts_its_rows(found, X)


@pytest.mark.parametrize("max_samples", [None, 100])
def test_the_delivered_model_reads_columns_as_the_cohort_did(max_samples):
    rows = np.argsort(X[:, 0] + X[:, 1] > 0, kind="stable")
    frame = pd.DataFrame(CODED[rows], columns=list("abcd")).assign(town=TOWNS, row=np.arange(N))
    fitted = SeparabilityDiagnostic(budget="fast", max_samples=max_samples)
    fitted.fit(frame, (X[:, 0] + X[:, 1] > 0)[rows])
    fold = fitted.report_.evaluation.get_estimator("linear")
    assert fitted.estimator_.feature_names_.tolist() == fold.feature_names_.tolist()
    same = frame.assign(a=frame["a"].replace(-999, np.nan), row=frame["row"].to_numpy()[::-1])
    assert_array_equal(fitted.predict_proba(same), fitted.predict_proba(frame))


SORTED = np.arange(N) >= N // 2
IDS = [f"ID{row:04d}" for row in range(N)]
NUMBERED = {
    "array": np.c_[np.arange(N), X],
    "sparse": sparse.csr_matrix(np.c_[np.arange(N), X]),
    "objects": np.column_stack([np.array(IDS, dtype=object), X]),
    "pandas categories": pd.DataFrame({"n": pd.Categorical(IDS), "a": X[:, 0], "b": X[:, 1]}),
    **{
        f"{library} {spelling}": make({"n": ids, "a": X[:, 0], "b": X[:, 1]})
        for library, make in {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}.items()
        for spelling, ids in {"numbers": np.arange(N), "text": IDS}.items()
    },
}


def parse(X):
    """Read every cell as a number, an ID's digits included."""
    if sparse.issparse(X):
        return X.toarray()
    cells = (
        np.column_stack([np.asarray(X[name], object) for name in "nab"]) if type(X) is not np.ndarray else X
    )
    return np.array([[float(str(cell).removeprefix("ID")) for cell in row] for row in cells])


@pytest.mark.parametrize("form", NUMBERED)
def test_a_candidate_cannot_win_through_a_row_number(form):
    tree, linear = (
        make_pipeline(FunctionTransformer(parse), last)
        for last in (DecisionTreeClassifier(max_depth=2, random_state=0), LogisticRegression())
    )
    features = NUMBERED[form]
    assert tree.fit(features, SORTED).score(features, SORTED) == 1
    report = diagnose(features, SORTED, budget="fast", candidates={"tree": tree, "own": linear})
    evaluation = report.evaluation
    assert not evaluation.errors and report.metrics["candidates"]["tree"]["result"] != "better"
    for model in ("tree", "own"):
        table = evaluation.get_predictions(model)
        assert (table["prediction"] == table["truth"]).mean() < 0.65
    found = evaluation.inspection.permutation_importance("own", n_repeats=2)
    by_column = dict(zip(found["column"], found["importance"], strict=True))
    assert len(by_column) == features.shape[1] and by_column.get("n", by_column.get("x0")) == 0
    assert len(evaluation.inspection.coefficients("own")["feature"]) == features.shape[1] + 1
    assert not evaluation.checks.summarize().errors


@pytest.mark.parametrize("form", NUMBERED)
def test_a_preprocessor_cannot_win_through_a_row_number(form):
    features = NUMBERED[form]
    fitted = SeparabilityDiagnostic(budget="fast", preprocessor=FunctionTransformer(parse)).fit(
        features, SORTED
    )
    assert fitted.report_.recommended_probe is None and not fitted.report_.errors
    assert fitted.score(features, SORTED) < 0.7


@pytest.mark.parametrize("form", ["array", "sparse", "pandas numbers", "polars numbers"])
def test_a_candidates_coefficients_keep_their_names_behind_a_hidden_column(form):
    candidates = {
        "bare": LogisticRegression(),
        "scaled": make_pipeline(StandardScaler(with_mean=False), LogisticRegression()),
    }
    inspection = diagnose(NUMBERED[form], SORTED, budget="fast", candidates=candidates).evaluation.inspection
    names = ["n", "a", "b"] if " " in form else ["x0", "x1", "x2", "x3", "x4"]
    for model in candidates:
        assert list(inspection.coefficients(model)["feature"]) == [*names, "(intercept)"]


@pytest.mark.parametrize("form", ["array", "pandas text"])
def test_evaluate_leaves_a_row_number_in_and_says_so(form):
    found = evaluate(
        make_pipeline(FunctionTransformer(parse), DecisionTreeClassifier()), NUMBERED[form], SORTED
    )
    assert found.metrics.accuracy()["mean"][0] > 0.95 and "row number" in str(found)
