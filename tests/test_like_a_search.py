"""The diagnostic offers what scikit-learn's searches do, and takes columns by name."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from separatix import SeparabilityDiagnostic, compare, diagnose, evaluate, stability

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(240, 3)), columns=list("abc"))
NOISY = X.to_numpy() + rng.normal(size=X.shape) / 2
y = (NOISY[:, 0] > 0.6).astype(int)
FRAME = X.assign(sold=y, shop=np.arange(240) // 6, w=rng.uniform(0.5, 2, 240))


def quick(**parameters):
    return SeparabilityDiagnostic(budget="fast", topology="off", **parameters)


@pytest.fixture(scope="module")
def fitted():
    return quick(candidates={"bayes": GaussianNB(), "broken": LogisticRegression(C=-1)}).fit(X, y)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_names_give_the_same_report_as_values(library):
    frame = library(FRAME)
    named = diagnose(frame, "sold", groups="shop", sample_weight="w", budget="fast")
    given = diagnose(X, y, groups=FRAME.shop, sample_weight=FRAME.w, budget="fast")
    assert named.score == pytest.approx(given.score) and named.grouping["n_units"] == 40
    assert frame.shape == (240, 6)


def test_several_names_are_several_targets_and_a_list_of_classes_is_not():
    report = diagnose(X.assign(p=NOISY[:, 0], q=NOISY[:, 1]), ["p", "q"], budget="fast")
    assert report.target["names"] == ["p", "q"]
    assert diagnose(X, ["ab"[each] for each in y], budget="fast").target["kind"] == "singlelabel"


def test_fit_and_evaluate_take_names_too():
    assert quick().fit(X.assign(shop=FRAME.shop), y, groups="shop").report_.grouping["n_units"] == 40
    by_name = evaluate(GaussianNB(), X.assign(sold=y), "sold").metrics.summarize()
    assert by_name == evaluate(GaussianNB(), X, y).metrics.summarize()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: diagnose(FRAME, "solt"), "Did you mean 'sold'"),
        (lambda: diagnose(FRAME, ["sold", "zzz"]), "zzz. is no column"),
        (lambda: diagnose(NOISY, "sold"), "X is no frame"),
        (lambda: diagnose(FRAME[["sold"]], "sold"), "no column besides"),
        (lambda: diagnose(FRAME[["a", "sold", "sold"]], "sold"), "names 2 columns"),
        (lambda: diagnose(FRAME, "sold", groups="shop", group_column="w"), "not both"),
        (lambda: quick().fit(FRAME, "sold"), "not its name"),
    ],
)
def test_a_wrong_name_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_results_have_a_row_for_each_model(fitted):
    assert (fitted.confidence_, fitted.best_score_) == (fitted.report_.confidence, fitted.report_.score)
    results = pd.DataFrame(pickle.loads(pickle.dumps(fitted)).cv_results_).set_index("model")
    pooled = fitted.report_.evaluation.metrics.intervals()
    assert results.mean_test_score[pooled["model"]].tolist() == pytest.approx(pooled["score"])
    assert results.mean_test_score[results.recommended].item() == fitted.best_score_
    assert results.rank_test_score[results.mean_test_score.idxmax()] == 1
    assert (results.status["broken"], results.rank_test_score["broken"]) == ("failed", len(results))
    assert not hasattr(quick(), "cv_results_")


@pytest.mark.parametrize(
    ("target", "parameters"),
    [
        (y, {}),
        (y, {"scoring": "f1"}),
        (1 - y, {"scoring": "precision", "pos_label": 0}),
        (np.digitize(NOISY[:, 0], [0, 1.2]), {}),
        ((NOISY > 0.5).astype(int), {}),
    ],
)
def test_the_decision_function_agrees_with_predict(target, parameters):
    model = quick(**parameters).fit(X, target)
    margins = model.decision_function(X)
    assert np.isfinite(margins).all()
    assert_array_equal(margins > 0 if target.max() == 1 else margins.argmax(1), model.predict(X))
    if margins.ndim == 1:
        assert np.diff(model.predict_proba(X)[np.argsort(margins), 1]).min() > -1e-6


def test_only_classes_and_labels_have_a_decision_function():
    assert not hasattr(quick(target_mode="ordinal"), "decision_function")
    assert not hasattr(quick(refit=False), "decision_function")
    assert not hasattr(quick(target_mode="auto").fit(X, NOISY[:, 0]), "decision_function")


def test_candidates_parameters_are_nested_by_name():
    given = {"l__r": LogisticRegression(), "l": GaussianNB()}
    model = quick(candidates=given).set_params(candidates__l__r__C=2, candidates__l=LogisticRegression(C=3))
    parameters = clone(model).get_params()
    assert (parameters["candidates__l__r__C"], parameters["candidates__l__C"]) == (2, 3)
    assert isinstance(given["l"], GaussianNB)
    listed = quick().set_params(candidates=[LogisticRegression()], candidates__LogisticRegression__C=4)
    assert listed.candidates[0].C == 4
    assert quick(candidates=LogisticRegression()).set_params(candidates__C=5).candidates.C == 5
    with pytest.raises(ValueError, match="The candidates are 'l__r', 'l'"):
        model.set_params(candidates__forest__C=1)


def test_a_grid_search_tunes_a_candidate():
    def of_candidate(diagnostic, X, y):
        return diagnostic.report_.metrics["candidates"]["lr"]["balanced_accuracy"]

    model = quick(candidates={"lr": LogisticRegression()}, refit=False)
    search = GridSearchCV(model, {"candidates__lr__C": [1e-6, 1]}, scoring=of_candidate, cv=2).fit(X, y)
    assert search.best_params_ == {"candidates__lr__C": 1}


def test_a_notebook_shows_the_verdict_once_there_is_one(fitted):
    headline = fitted.report_.summary["headline"]
    assert headline in fitted._repr_mimebundle_()["text/html"] and headline in fitted._repr_html_()
    assert "SeparabilityDiagnostic" in quick()._repr_html_() and headline not in quick()._repr_html_()


def test_compare_takes_fitted_diagnostics(fitted):
    blind = make_pipeline(StandardScaler(), quick()).fit(X[["b", "c"]], y)
    expected = compare([fitted.report_, blind[-1].report_]).table
    assert compare([fitted, blind]).table == expected and expected["verdict"][-1] == "worse"
    with pytest.raises(NotFittedError):
        compare([fitted, quick()])


def test_stability_counts_verdicts_and_spreads_scores(fitted):
    folds = cross_validate(make_pipeline(StandardScaler(), quick()), X, y, cv=3, return_estimator=True)
    found = stability(folds)
    assert found.counts == {"linear_likely_sufficient": 3} and "the same in all 3 runs" in repr(found)
    scores = [each[-1].report_.metrics["probes"]["trees"]["balanced_accuracy"] for each in folds["estimator"]]
    trees = pd.DataFrame(found.families).set_index("family").loc["partitioning"]
    expected = [np.mean(scores), np.std(scores, ddof=1), min(scores), 0]
    assert trees[["mean", "std", "min", "recommended"]].tolist() == pytest.approx(expected)
    blind = diagnose(X[["b", "c"]], y, budget="fast")
    mixed = stability({"none": blind, "all": fitted, "stored": fitted.report_.to_dict()})
    assert list(mixed.counts.items()) == [(fitted.recommend_, 2), (blind.recommendation, 1)]
    assert "not the same" in mixed._repr_html_()


def test_stability_refuses_what_it_cannot_count(fitted):
    for results, message in [
        (fitted, "two or more"),
        ({"fit_time": [1, 1]}, "return_estimator=True"),
        ([fitted, diagnose(X, y, budget="fast", scoring="roc_auc")], "different metrics"),
    ]:
        with pytest.raises(ValueError, match=message):
            stability(results)
    with pytest.raises(TypeError, match="is a GaussianNB"):
        stability([fitted, GaussianNB()])


def test_the_importances_select_the_columns_that_matter():
    frame = X.assign(kind=rng.choice(list("xyz"), 240))
    importances = quick().fit(frame, y).feature_importances_
    assert importances.shape == (4,) and importances[0] > 0.2 > 5 * importances[1:].max() >= 0
    selector = SelectFromModel(quick(target_mode="regression")).fit(X, NOISY[:, 1] - NOISY[:, 2])
    assert selector.get_feature_names_out().tolist() == ["b", "c"]
