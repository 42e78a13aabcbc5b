"""A stored diagnostic holds the model and the report's figures, and nothing about single rows."""

import copy
import io
import pickle
from functools import cache

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from separatix import SeparabilityDiagnostic, compare, evaluate
from separatix._probes.estimator import Probe
from separatix._probes.network import Network

N = 613  # no other length in a model or a report
SHAPES = {
    "linear": lambda a, b, c: a - b,
    "smooth_poly": lambda a, b, c: a * b,
    "smooth_spline": lambda a, b, c: np.sin(4 * a) + np.abs(b),
    "kernel_approx": lambda a, b, c: np.sin(2 * a + 2 * b) * np.cos(c),
    "trees": lambda a, b, c: 3.0 * (a > 0.3) * (b > -0.5) * (c < 0.6),
    None: lambda a, b, c: 0 * a,
}


def data(probe, n=N):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    y = SHAPES[probe](*X.to_numpy().T) + rng.normal(size=n) / 10
    return X.assign(mail=[f"person{row}@example.org" for row in rng.permutation(n)]), y


def scaler():
    return make_column_transformer((StandardScaler(), ["a", "b", "c"]))


@cache
def fitted(probe, n=N):
    own = make_pipeline(scaler(), KNeighborsRegressor())
    diagnostic = SeparabilityDiagnostic(target_mode="regression", budget="fast", candidates={"own": own})
    return diagnostic.fit(*data(probe, n), groups=np.arange(n) // 2, sample_weight=1 + np.arange(n) % 2)


def through_pickle(value):
    return pickle.loads(pickle.dumps(value))


def through_joblib(value):
    joblib.dump(value, file := io.BytesIO())
    return joblib.load(io.BytesIO(file.getvalue()))


def through_skops(value):
    skops = pytest.importorskip("skops.io")
    stored = skops.dumps(value)
    return skops.loads(stored, trusted=skops.get_untrusted_types(data=stored))


def contents(value, seen):
    """Yield everything that an object holds in memory, whatever it would pickle."""
    if id(value) in seen or isinstance(value, type):
        return
    seen[id(value)] = value
    yield value
    if isinstance(value, dict):
        parts = [*value, *value.values()]
    elif isinstance(value, list | tuple | set | frozenset):
        parts = value
    elif isinstance(value, np.ndarray):
        parts = value.ravel().tolist()
    else:
        parts = getattr(value, "__dict__", {}).values()
    for part in parts:
        yield from contents(part, seen)


def assert_holds_no_rows(value, X, y):
    held = list(contents(value, {}))
    assert not [each for each in held if isinstance(each, str) and each in set(X["mail"])]
    lengths = {len(each) for each in held if isinstance(each, list | tuple)}
    assert len(y) not in lengths.union(*(getattr(each, "shape", ()) for each in held))
    numbers = [each for each in held if isinstance(each, float)]
    assert not np.isin(y, numbers).any()
    for column in X[["a", "b", "c"]].to_numpy().T:  # a median is a cell, and the columns are centred on it
        assert set(column[np.isin(column, numbers)]) <= {np.median(column)}


@pytest.mark.parametrize("store", [through_pickle, through_joblib, through_skops])
@pytest.mark.parametrize("probe", SHAPES)
def test_a_stored_diagnostic_holds_no_rows_and_still_predicts(probe, store):
    diagnostic, (X, y) = fitted(probe), data(probe)
    assert diagnostic.report_.recommended_probe == probe
    assert diagnostic.report_.evaluation.get_estimator("own") and diagnostic.report_.to_html()  # fills caches
    again = store(diagnostic)
    assert_holds_no_rows(again, X, y)
    assert_holds_no_rows(store(diagnostic.report_), X, y)
    assert_array_equal(again.predict(X), diagnostic.predict(X))
    assert again.score(X, y) == diagnostic.score(X, y)
    assert again.report_.to_dict() == diagnostic.report_.to_dict()


@pytest.mark.parametrize("kind", ["classes", "labels"])
def test_nor_does_a_classifier(kind):
    X, y = data("linear")
    target = y > 1 if kind == "classes" else np.c_[y > 1, y < 0]
    assert_holds_no_rows(through_pickle(SeparabilityDiagnostic(budget="fast").fit(X, target)), X, y)


def test_nor_does_a_network():
    X, y = data("smooth_poly")
    probe = Probe(Network(8, 1, 5), target_mode="regression").fit(X, y)
    assert_holds_no_rows(through_pickle(probe), X, y)


def test_the_search_for_rows_finds_them_in_memory():
    with pytest.raises(AssertionError):
        assert_holds_no_rows(fitted("linear"), *data("linear"))


@pytest.mark.parametrize("preprocessor", [None, scaler()], ids=["plain", "preprocessed"])
def test_hidden_identifiers_are_not_stored_either(preprocessor):
    X, y = data("linear")
    X = X.iloc[np.argsort(y)].assign(mail=[f"person{row}@example.org" for row in range(5001, 5001 + N)])
    diagnostic = SeparabilityDiagnostic(target_mode="regression", budget="fast", preprocessor=preprocessor)
    assert_holds_no_rows(through_pickle(diagnostic.fit(X, np.sort(y))), X, y)


@pytest.mark.parametrize("probe", ["linear", "smooth_poly", None])
def test_its_size_does_not_grow_with_the_rows(probe):
    small, large = (len(pickle.dumps(fitted(probe, n))) for n in (N, 8 * N))
    assert large - small < 7 * N  # under a byte for each added row


def test_a_pickled_report_prints_draws_and_compares(tmp_path):
    report = fitted("linear").report_
    again = through_pickle(through_pickle(report))
    assert str(again) == str(report) and again.evaluation is None
    assert report.summary["headline"] in again.to_html(tmp_path / "page.html")
    assert str(compare([again, report])) == str(compare([report.to_dict(), report]))


def test_a_report_read_from_full_json_is_pickled_without_its_rows():
    report = fitted("linear").report_
    again = through_pickle(type(report).from_json(report.to_json(terse=False)))
    assert_holds_no_rows(again, *data("linear"))
    assert again.to_dict() == report.to_dict()


@pytest.mark.parametrize(
    "method", ["learning_curve", "nonlinear_terms", "suspect_rows", "curves", "drivers", "plot"]
)
def test_a_method_that_needs_the_rows_says_how_to_get_them(method):
    again = through_pickle(fitted("linear").report_)
    with pytest.raises(ValueError, match="pickles leave out.*[Rr]un the diagnosis again"):
        getattr(again, method)(*["data"] * (method == "plot"))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_in_memory_keeps_the_rows(duplicate):
    diagnostic = fitted("linear")
    for report in (duplicate(diagnostic).report_, duplicate(diagnostic.report_)):
        assert report.to_dict(terse=False) == diagnostic.report_.to_dict(terse=False)
        assert report.drivers(n_permutations=99).drivers


@pytest.mark.parametrize("source", ["evaluate", "report"])
def test_a_pickled_evaluation_is_whole(source):
    X, y = data("linear")
    own = {"own": make_pipeline(scaler(), Ridge())}
    evaluation = evaluate(own, X, y) if source == "evaluate" else fitted("linear").report_.evaluation
    again = through_pickle(evaluation)
    assert again.to_dict(terse=False) == evaluation.to_dict(terse=False)
    for model in evaluation.models:
        assert_array_equal(
            again.get_estimator(model, 1).predict(X), evaluation.get_estimator(model, 1).predict(X)
        )
    first, second = (
        each.inspection.permutation_importance("own", n_repeats=2) for each in (again, evaluation)
    )
    assert_array_equal(first["importance"], second["importance"])
