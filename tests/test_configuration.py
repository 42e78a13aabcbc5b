"""scikit-learn's global settings are obeyed: metadata routing, and frames from transformers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from separatix import SeparabilityDiagnostic, diagnose, evaluate
from separatix.data.tables import TableEncoder

N = 150
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 3))
y = X[:, 0] + X[:, 1] ** 2 + rng.normal(size=N) / 2
WEIGHTS, GROUPS = np.where(X[:, 1] > 0, 8.0, 1.0), np.arange(N) % 15
FOLDS = KFold(3)


@pytest.fixture
def routing():
    # From 1.10, scikit-learn's estimators request weights unasked, unless this is off.
    by_hand = dict.fromkeys({"enable_metadata_auto_requests"} & get_config().keys(), False)
    with config_context(enable_metadata_routing=True, **by_hand):
        yield


def ridge(request):
    return Ridge(30).set_fit_request(sample_weight=request).set_score_request(sample_weight=request)


def scaler(request):
    return StandardScaler().set_fit_request(sample_weight=request)


def run(entry, estimator, **options):
    if entry == "evaluate":
        return evaluate({"own": estimator}, X, y, cv=FOLDS, **options)
    return diagnose(X, y, candidates={"own": estimator}, cv=FOLDS, budget="fast", **options).evaluation


WEIGHTED, GROUPED = {"sample_weight": WEIGHTS}, {"groups": GROUPS}
ROUTED = {  # the estimator, and what it asks for
    "requested": (lambda: ridge(True), WEIGHTED),
    "refused": (lambda: ridge(False), {}),
    "first step": (lambda: make_pipeline(scaler(True), ridge(False)), WEIGHTED),
    "last step": (lambda: make_pipeline(scaler(False), ridge(True)), WEIGHTED),
    "no step": (lambda: make_pipeline(scaler(False), ridge(False)), {}),
    "search": (lambda: GridSearchCV(ridge(True), {"alpha": [1, 300]}, cv=GroupKFold(3)), WEIGHTED | GROUPED),
    "inner groups": (
        lambda: LassoCV(cv=GroupKFold(3), alphas=[0.01, 0.3]).set_fit_request(sample_weight=True),
        WEIGHTED | GROUPED,
    ),
}


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("entry", ["evaluate", "candidate"])
@pytest.mark.parametrize("name", ROUTED)
def test_an_estimator_gets_what_it_requests(name, entry):
    make, wanted = ROUTED[name]
    found = run(entry, make(), sample_weight=WEIGHTS, groups=GROUPS)
    expected = cross_val_predict(make(), X, y, cv=FOLDS, params=wanted)
    assert_allclose(found.get_predictions("own")["prediction"], expected)
    assert ("trained without" in str(found)) == ("sample_weight" not in wanted)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("entry", ["evaluate", "candidate"])
@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("nested", [False, True])
def test_so_does_a_preprocessor(nested, first, entry):
    front = make_pipeline(scaler(first)) if nested else scaler(first)
    found = run(entry, ridge(True), preprocessor=front, sample_weight=WEIGHTS)
    expected = cross_val_predict(make_pipeline(scaler(first), ridge(True)), X, y, cv=FOLDS, params=WEIGHTED)
    assert_allclose(found.get_predictions("own")["prediction"], expected)


@pytest.mark.usefixtures("routing")
def test_a_preprocessor_gets_it_in_front_of_the_probes_too():
    calls = []

    class Recorder(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None, sample_weight=None, groups=None):
            calls.append((X, sample_weight, groups))
            return self

        def transform(self, X):
            return X

    recorder = Recorder().set_fit_request(sample_weight=True, groups=True)
    diagnostic = SeparabilityDiagnostic(target_mode="regression", budget="fast", preprocessor=recorder)
    diagnostic.fit(X, y, WEIGHTS, GROUPS)
    assert len(calls) == 4  # three folds, and the refit
    for seen, weights, groups in calls:
        rows = (seen[:, [0]] == X[:, 0]).argmax(1)
        assert_allclose(weights, WEIGHTS[rows])
        assert_allclose(groups, GROUPS[rows])


@pytest.mark.usefixtures("routing")
def test_an_unset_request_is_scikit_learns_error():
    with pytest.raises(ValueError, match="set_fit_request"):
        run("evaluate", Ridge(), sample_weight=WEIGHTS)
    assert "set_fit_request" in run("candidate", Ridge(), sample_weight=WEIGHTS).errors["own"]
    assert not run("candidate", Ridge(), groups=GROUPS).errors


@pytest.mark.usefixtures("routing")
def test_a_preprocessor_that_asks_for_nothing_gets_nothing():
    found = run("candidate", ridge(True), preprocessor=StandardScaler(), sample_weight=WEIGHTS)
    assert not found.errors
    assert_allclose(found.get_estimator("own")[0].mean_, X[N // 3 :].mean(0))


@pytest.mark.usefixtures("routing")
def test_a_default_request_is_followed_as_scikit_learn_follows_it():
    if "enable_metadata_auto_requests" not in get_config():
        pytest.skip("needs scikit-learn 1.10")
    with config_context(enable_metadata_auto_requests=True):
        found = run("evaluate", Ridge(30), sample_weight=WEIGHTS)
        expected = cross_val_predict(Ridge(30), X, y, cv=FOLDS, params=WEIGHTED)
    assert_allclose(found.get_predictions("own")["prediction"], expected)


@pytest.mark.usefixtures("routing")
def test_weights_that_only_undo_a_sample_need_no_request():
    many = np.random.default_rng(0).normal(size=(3000, 2))
    assert not evaluate(LogisticRegression(), many, many[:, 0] > 2, max_samples=300).errors


@pytest.mark.parametrize("is_routed", [False, True])
@pytest.mark.parametrize(
    ("stack", "target"),
    [(StackingRegressor([("ridge", Ridge())]), y), (StackingClassifier([("bayes", GaussianNB())]), y > 1)],
    ids=["regressor", "classifier"],
)
def test_a_stack_with_its_default_final_estimator(stack, target, is_routed):
    expected = np.concatenate(
        [clone(stack).fit(X[train], target[train]).predict(X[test]) for train, test in FOLDS.split(X)]
    )
    with config_context(enable_metadata_routing=is_routed):
        alone = evaluate({"own": stack}, X, target, cv=FOLDS)
        beside = diagnose(X, target, candidates={"own": stack}, cv=FOLDS, budget="fast").evaluation
    for found in (alone, beside):
        assert_allclose(found.get_predictions("own")["prediction"], expected)


@pytest.mark.parametrize("output", ["pandas", "polars"])
@pytest.mark.parametrize("with_preprocessor", [False, True])
@pytest.mark.parametrize("form", ["array", "row number", "frame", "many levels"])
def test_frames_from_transformers_change_no_answer(form, with_preprocessor, output):
    target = np.sort(y) if form == "row number" else y
    frame = pd.DataFrame(X, columns=list("abc"))
    levels = {f"k{j}": np.char.add("k", np.roll(np.arange(N) % 25, j * j).astype(str)) for j in range(14)}
    features = {
        "array": X,
        "row number": np.c_[np.arange(N), X[np.argsort(y)]],
        "frame": frame.assign(town=np.where(X[:, 2] > 0, "Oslo", "Rome")),
        "many levels": frame.assign(**levels),
    }[form]
    first = TableEncoder() if isinstance(features, pd.DataFrame) else StandardScaler()
    options = {"preprocessor": first} if with_preprocessor else {}
    own = Ridge(solver="lsqr", tol=1e-12)
    candidates = {"own": own if with_preprocessor else make_pipeline(first, own)}

    def answers():
        fitted = SeparabilityDiagnostic(
            target_mode="regression", budget="fast", candidates=candidates, **options
        )
        report = fitted.fit(features, target).report_
        evaluation = report.evaluation
        assert not report.errors and not evaluation.checks.summarize().errors
        assert (
            len(evaluation.inspection.permutation_importance("own", n_repeats=1)["column"])
            == features.shape[1]
        )
        held_out = [evaluation.get_predictions(model)["prediction"] for model in ("own", "linear")]
        return [*held_out, fitted.predict(features)], list(
            evaluation.inspection.coefficients("own")["feature"]
        )

    expected, names = answers()
    with config_context(transform_output=output):
        found, found_names = answers()
    assert found_names == names
    # Frames are dense, and the probes centre dense columns.
    count = 1 if form == "many levels" and with_preprocessor else 3
    assert_allclose(found[:count], expected[:count], atol=1e-4)
