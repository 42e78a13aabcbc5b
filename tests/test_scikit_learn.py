"""The diagnostic among scikit-learn's own tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics, model_selection
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.datasets import load_iris, make_circles
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Bunch
from sklearn.utils.estimator_checks import check_estimator

from separatix import DiagnosticReport, SeparabilityDiagnostic, diagnose

rng = np.random.default_rng(0)
X = rng.normal(size=(240, 3))
NOISY = X + rng.normal(size=X.shape) / 2
y = (NOISY[:, 0] > 0.6).astype(int)
GROUPS, WEIGHTS = np.arange(240) // 6, rng.uniform(0.2, 3, 240)


def quick(**parameters):
    return SeparabilityDiagnostic(budget="fast", **parameters)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("mode", ["classification", "regression"])
def test_every_estimator_check_passes(mode):
    results = check_estimator(quick(target_mode=mode), on_fail=None)
    assert len(results) > 40
    assert {
        r["check_name"]: r["exception"] for r in results if r["status"] not in ("passed", "skipped")
    } == {}


def test_the_defaults_are_those_of_the_contract():
    assert SeparabilityDiagnostic().get_params() == {
        **dict.fromkeys(
            ["candidates", "preprocessor", "cv", "scoring", "pos_label", "horizon", "max_samples", "n_jobs"]
        ),
        **dict.fromkeys(["group_column", "time_column"]),
        **{"target_mode": "classification", "budget": "standard", "min_gain": 0.01, "mlp_probes": False},
        **{"topology": "graph", "max_dense_mb": 512, "refit": True, "random_state": 0, "verbose": False},
    }
    with pytest.raises(TypeError):
        SeparabilityDiagnostic("regression")


def test_the_mode_sets_the_tags_and_the_methods():
    assert is_classifier(quick()) and is_regressor(quick(target_mode="regression"))
    assert not hasattr(quick(target_mode="regression"), "predict_proba")
    assert not hasattr(quick(target_mode="auto").fit(X, NOISY[:, 0]), "predict_proba")
    assert not hasattr(quick(), "transform")


def test_a_fit_sets_the_promised_attributes():
    frame = pd.DataFrame(X, columns=list("abc"))
    fitted = quick().fit(frame, np.array(["no", "yes"])[y])
    assert type(fitted.recommend_) is str and fitted.recommend_ == fitted.report_.recommendation
    assert isinstance(fitted.report_, DiagnosticReport) and isinstance(fitted.plausible_family_set_, Bunch)
    assert fitted.plausible_family_set_ == fitted.report_.plausible_family_set
    assert list(fitted.classes_) == ["no", "yes"] and list(fitted.feature_names_in_) == list("abc")
    assert_array_equal(fitted.predict(frame), fitted.estimator_.predict(frame))


def test_multilabel_classes_are_a_list_of_arrays():
    fitted = quick().fit(X, (NOISY > 0).astype(int))
    assert [each.tolist() for each in fitted.classes_] == [[0, 1]] * 3
    assert fitted.predict(X).shape == fitted.predict_proba(X).shape == (240, 3)


def test_without_a_refit_nothing_predicts_not_even_an_earlier_model():
    fitted = quick().fit(X, y).set_params(refit=False).fit(X, y)
    assert not any(hasattr(fitted, name) for name in ("estimator_", "predict", "predict_proba", "score"))
    with pytest.raises(NotFittedError):
        quick().predict(X)


def test_it_ends_a_pipeline():
    rings = make_circles(300, noise=0.05, factor=0.5, random_state=0)
    pipeline = make_pipeline(StandardScaler(), quick()).fit(*rings)
    assert pipeline[-1].recommend_ == "smooth_nonlinear_recommended"
    assert pipeline.score(*make_circles(300, noise=0.05, factor=0.5, random_state=1)) > 0.95


def test_iris_sorted_by_class_cross_validates_well():
    assert model_selection.cross_val_score(quick(), *load_iris(return_X_y=True)).mean() > 0.9


def test_a_grid_search_finds_the_better_setting():
    rings = make_circles(300, noise=0.05, factor=0.5, random_state=0)
    search = model_selection.GridSearchCV(
        quick(preprocessor=SelectKBest()), {"preprocessor__k": [1, 2]}, cv=2, error_score="raise"
    )
    assert search.fit(*rings).best_params_ == {"preprocessor__k": 2}


def test_routed_groups_and_weights_reach_fit_and_score():
    with sklearn.config_context(enable_metadata_routing=True):
        result = model_selection.cross_validate(
            quick(),
            X,
            y,
            cv=model_selection.GroupKFold(2),
            params={"groups": GROUPS, "sample_weight": WEIGHTS},
            return_estimator=True,
            return_indices=True,
            error_score="raise",
        )
    fitted, train, test = result["estimator"][0], result["indices"]["train"][0], result["indices"]["test"][0]
    direct = quick().fit(X[train], y[train], sample_weight=WEIGHTS[train], groups=GROUPS[train])
    assert fitted.report_.grouping["n_units"] == 20
    assert_allclose(fitted.predict_proba(X), direct.predict_proba(X))
    expected = metrics.balanced_accuracy_score(y[test], fitted.predict(X[test]), sample_weight=WEIGHTS[test])
    assert result["test_score"][0] == pytest.approx(expected)


def test_a_clone_is_unfitted_and_a_pickle_keeps_all_but_the_rows():
    fitted = quick(min_gain=0.02, max_samples=200).fit(X, y)
    assert clone(fitted).get_params() == fitted.get_params() and not hasattr(clone(fitted), "report_")
    copy = pickle.loads(pickle.dumps(fitted))
    assert_array_equal(copy.predict_proba(X), fitted.predict_proba(X))
    assert copy.report_.to_dict(terse=False) == fitted.report_.to_dict()


@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        model_selection.TimeSeriesSplit(3),
        model_selection.ShuffleSplit(4, test_size=0.4, train_size=0.5, random_state=0),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
@pytest.mark.parametrize("form", ["splitter", "list", "generator"])
def test_splits_that_are_no_partition_are_obeyed(splitter, form):
    splits = list(splitter.split(X))
    report = diagnose(
        X, y, budget="fast", cv={"splitter": splitter, "list": splits, "generator": iter(splits)}[form]
    )
    plan = report.to_dict(terse=False)["metrics"]["probe_evaluation"]
    assert plan["test_rows"] == [test.tolist() for _, test in splits]
    assert plan["train_sizes"] == [len(train) for train, _ in splits]
    assert report.metrics["probes"]["linear"]["balanced_accuracy"] > 0.75 and not report.errors


def test_a_whole_number_sets_the_folds():
    assert diagnose(X, y, cv=4).metrics["probe_evaluation"]["test_sizes"] == [60] * 4


@pytest.mark.parametrize(
    ("target", "measure"),
    [
        (y, metrics.balanced_accuracy_score),
        ((NOISY > 0).astype(int), lambda *pair, **more: metrics.f1_score(*pair, average="micro", **more)),
        (
            NOISY * [1, 5, 20],
            lambda *pair, **more: metrics.r2_score(*pair, multioutput="variance_weighted", **more),
        ),
    ],
    ids=["classes", "labels", "quantities"],
)
def test_score_is_the_first_primary_metric(target, measure):
    fitted = quick(target_mode="auto").fit(X, target)
    expected = measure(target, fitted.predict(X), sample_weight=WEIGHTS)
    assert fitted.score(X, target, WEIGHTS) == pytest.approx(expected)


def test_decisions_are_balanced_but_probabilities_keep_the_real_frequencies():
    rng = np.random.default_rng(1)
    rare = rng.random(2000) < 0.08
    rows = rng.normal(size=(2000, 2)) + rare[:, None]
    fitted = quick().fit(rows, rare)
    assert fitted.predict_proba(rows)[:, 1].mean() == pytest.approx(rare.mean(), abs=0.015)
    assert fitted.predict(rows)[rare].mean() > 0.65
    reported = fitted.report_.metrics["probes"][fitted.report_.recommended_probe]["balanced_accuracy"]
    assert fitted.score(rows, rare) == pytest.approx(reported, abs=0.03)


def test_with_no_family_recommended_the_linear_probe_is_delivered():
    fitted = quick().fit(X[:10], [0, 1] * 5)
    assert fitted.report_.recommended_probe is None and fitted.estimator_.coef_.shape == (1, 3)


@pytest.mark.parametrize("state", [7, np.random.RandomState(7), None], ids=["int", "RandomState", "None"])
def test_any_random_state_can_be_replayed_from_the_report(state):
    report = diagnose(X, y, budget="fast", random_state=state)
    again = diagnose(X, y, budget="fast", random_state=report.config["seed"])
    assert again.metrics["paired_probe_comparisons"] == report.metrics["paired_probe_comparisons"]
