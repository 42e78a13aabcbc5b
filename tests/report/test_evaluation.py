import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import make_classification, make_multilabel_classification, make_regression
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from separatix import Evaluation, diagnose, evaluate
from separatix._display.table import Table

X, y = make_classification(200, 5, n_informative=3, n_redundant=0, random_state=0)
X3, y3 = make_classification(240, 5, n_informative=3, n_redundant=0, n_classes=3, random_state=0)
FOLDS = KFold(3, shuffle=True, random_state=0)
BINARY = {name: name for name in ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "roc_auc")}
BINARY |= {
    "average_precision": "average_precision",
    "log_loss": "neg_log_loss",
    "brier_score": "neg_brier_score",
}
MACRO = {"precision": "precision_macro", "recall": "recall_macro", "f1": "f1_macro", "macro_f1": "f1_macro"}
MULTICLASS = MACRO | {"accuracy": "accuracy", "roc_auc": "roc_auc_ovr", "log_loss": "neg_log_loss"}
MULTILABEL = MACRO | {"micro_f1": "f1_micro", "sample_jaccard": "jaccard_samples", "accuracy": "accuracy"}
REGRESSION = {"r2": "r2", "mae": "neg_mean_absolute_error", "rmse": "neg_root_mean_squared_error"}


def assert_as_cross_validate(estimator, X, y, scoring, **options):
    evaluation = evaluate(estimator, X, y, **options)
    expected = cross_validate(estimator, X, y, scoring=scoring, **options)
    by_fold = evaluation.metrics.summarize(list(scoring), aggregate=False)
    for name, theirs in scoring.items():
        scores = expected[f"test_{name}"] * (-1 if theirs.startswith("neg_") else 1)
        assert_allclose(by_fold[name], scores, err_msg=name)
        together = getattr(evaluation.metrics, name)(aggregate=True)
        assert_allclose(
            [together["mean"][0], together["std"][0]], [scores.mean(), scores.std(ddof=1)], atol=1e-12
        )


@pytest.mark.parametrize(
    "cv",
    [
        FOLDS,
        RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        TimeSeriesSplit(3),
        ShuffleSplit(3, random_state=0),
    ],
)
def test_a_splitter_is_obeyed_exactly(cv):
    assert_as_cross_validate(LogisticRegression(), X, y, BINARY, cv=cv)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_every_kind_of_target_scores_as_in_scikit_learn():
    assert_as_cross_validate(GaussianNB(), X3, y3, MULTICLASS, cv=GroupKFold(3), groups=np.arange(240) % 12)
    labels = make_multilabel_classification(120, 6, n_classes=3, random_state=0)
    assert_as_cross_validate(KNeighborsClassifier(), *labels, MULTILABEL, cv=FOLDS)
    assert_as_cross_validate(
        Ridge(), *make_regression(90, 4, n_targets=2, noise=9, random_state=0), REGRESSION, cv=FOLDS
    )
    assert_as_cross_validate(Ridge(), X3, y3, REGRESSION, cv=FOLDS)  # the estimator sets the task


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_splitter_keeps_copies_and_a_class_of_one_row():
    rows = np.r_[:240, :60]
    labels = np.r_[y3[rows][:-1], 9]
    scoring = {"accuracy": "accuracy", "balanced_accuracy": "balanced_accuracy"}
    assert_as_cross_validate(KNeighborsClassifier(1), X3[rows], labels, scoring, cv=FOLDS)


def test_own_folds_keep_copies_together_and_say_so():
    rows = np.r_[:200, :200]
    coin = np.random.default_rng(0).integers(2, size=200)[rows]
    evaluation = evaluate(KNeighborsClassifier(1), X[rows], coin)
    predictions = evaluation.get_predictions()
    assert evaluation.metrics.accuracy()["mean"][0] < 0.62
    assert_array_equal(predictions["row"], np.arange(400))
    assert_array_equal(predictions["truth"], coin)
    assert_array_equal(predictions["fold"][:200], predictions["fold"][200:])
    assert "Found 200 copied rows" in repr(evaluation)
    assert sum(evaluation.data.folds()["test"]) == sum(evaluation.data.target()["rows"]) == 400


def test_the_summary_says_what_was_done_to_the_rows():
    labels = np.r_[np.nan, 7, y[2:]]
    text = repr(evaluate(KNeighborsClassifier(), X, labels, sample_weight=np.arange(200) % 50 != 9))
    for part in ("1 row with no target", "4 rows with no weight", "compare on: '7.0'", "trained without"):
        assert part in text
    assert "sample of 100 of 200" in repr(evaluate(GaussianNB(), X, y, max_samples=100))
    assert "favours rare" in repr(evaluate(GaussianNB(), X, X[:, 0] > np.sort(X[:, 0])[-15], max_samples=60))
    assert "favours rare" not in repr(evaluate(GaussianNB(), X, y, max_samples=60))
    walks = np.random.default_rng(0).normal(size=(600, 4)).cumsum(0)
    assert "forward folds" in repr(evaluate(Ridge(), walks[:, 1:], walks[:, 0]))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    st.integers(0, 99),
    st.sampled_from(["precision", "recall", "f1"]),
    st.sampled_from(["micro", "macro", "weighted"]),
)
def test_weighted_averages_match_scikit_learn(seed, name, average):
    weights = np.random.default_rng(seed).exponential(size=240)
    evaluation = evaluate(GaussianNB(), X3, y3, cv=FOLDS, sample_weight=weights)
    predicted = cross_val_predict(GaussianNB(), X3, y3, cv=FOLDS, params={"sample_weight": weights})
    ours, theirs = getattr(evaluation.metrics, name), getattr(metrics, f"{name}_score")
    assert_allclose(ours(average)["pooled"], theirs(y3, predicted, average=average, sample_weight=weights))
    assert_allclose(
        ours(pos_label=2)["pooled"], theirs(y3, predicted, average=None, sample_weight=weights)[2]
    )
    assert_allclose(
        evaluation.metrics.confusion_matrix(), metrics.confusion_matrix(y3, predicted, sample_weight=weights)
    )


def test_custom_scorers():
    scoring = {
        "named": "matthews_corrcoef",
        "made": metrics.make_scorer(metrics.matthews_corrcoef),
        "function": metrics.matthews_corrcoef,
        "plain": lambda model, X, y: metrics.matthews_corrcoef(y, model.predict(X)),
    }
    table = evaluate(GaussianNB(), X, y, cv=FOLDS).metrics.summarize(scoring, aggregate=False)
    expected = cross_validate(GaussianNB(), X, y, cv=FOLDS, scoring="matthews_corrcoef")["test_score"]
    assert_allclose([table[name] for name in scoring], [expected] * 4)
    weighted = evaluate(GaussianNB(), X, y, sample_weight=y + 1).metrics
    table = weighted.summarize(["accuracy", metrics.accuracy_score, lambda a, b: (a == b).mean()])
    assert table["accuracy"] == pytest.approx(table["accuracy_score"])
    assert table.notes == ("<lambda> takes no sample_weight, so it counts every distinct row once.",)


def test_a_model_without_probabilities_has_no_log_loss():
    assert "log_loss" not in evaluate(SVC(), X, y).metrics.available()
    both = evaluate([SVC(), GaussianNB()], X, y).metrics
    assert np.isnan(both.summarize()["log_loss"]).tolist() == [True, False]
    assert both.versus("SVC", "log_loss")["verdict"] == ["unknown"]


def test_intervals_and_paired_gains():
    found = evaluate({"nb": GaussianNB(), "twin": GaussianNB(), "guess": DummyClassifier()}, X, y).metrics
    row = found.intervals("accuracy").rows()[0]
    binomial = 1.96 * np.sqrt(row["score"] * (1 - row["score"]) / 200)
    assert row["upper"] - row["score"] == pytest.approx(binomial, rel=0.2)
    assert found.intervals("log_loss")["score"] == pytest.approx(found.log_loss()["pooled"])
    loss = found.intervals("log_loss").rows()[0]
    assert 0 < loss["lower"] < loss["score"] < loss["upper"]
    nearly = evaluate(KNeighborsClassifier(1).fit(X, y), X, np.r_[1 - y[0], y[1:]])
    assert nearly.metrics.intervals()["upper"] == [1]
    for scoring in ("accuracy", "log_loss"):
        assert found.versus("nb", scoring)["verdict"] == ["no clear difference", "worse"]


def test_a_fitted_estimator_is_not_refitted():
    model = LogisticRegression().fit(X3[:150], y3[:150])
    test = np.flatnonzero(y3[150:] != 1) + 150  # it knows a class that these rows lack
    evaluation, proba = evaluate(model, X3[test], y3[test]), model.predict_proba(X3[test])
    accuracy, coefficient = model.score(X3[test], y3[test]), model.coef_[0, 0]
    model.fit(X, y)
    scores = evaluation.metrics.summarize()
    assert scores["accuracy"] == pytest.approx([accuracy])
    assert scores["log_loss"] == pytest.approx([metrics.log_loss(y3[test], proba, labels=[0, 1, 2])])
    assert evaluation.inspection.coefficients()["mean"][0] == coefficient
    assert evaluation.inspection.permutation_importance().n_rows == 5
    assert "Nothing was refitted" in repr(evaluation)
    assert len(evaluate(model, X, y, cv=3).reports_) == 3


def test_predictions_come_in_the_rows_order():
    labels = pd.Series(np.array(["no", "yes"])[y], index=np.arange(200)[::-1])
    frame = pd.DataFrame(evaluate([GaussianNB(), SVC()], X, labels, cv=FOLDS).get_predictions())
    first = frame[frame["model"] == "GaussianNB"]
    assert_array_equal(first["prediction"], cross_val_predict(GaussianNB(), X, labels, cv=FOLDS))
    expected = cross_val_predict(GaussianNB(), X, labels, cv=FOLDS, method="predict_proba")
    assert_allclose(first["probability[yes]"], expected[:, 1])
    later = evaluate(GaussianNB(), X, y, cv=TimeSeriesSplit(3)).get_predictions()
    assert_array_equal(later["row"], np.arange(50, 200))


def test_each_fold_has_its_report():
    evaluation = evaluate(LogisticRegression(), X, y, cv=FOLDS)
    for fold, (report, (_, test)) in enumerate(zip(evaluation.reports_, FOLDS.split(X), strict=True)):
        assert report.get_estimator() is evaluation.get_estimator(fold=fold)
        assert report.metrics.accuracy()["mean"] == pytest.approx(
            [report.get_estimator().score(X[test], y[test])]
        )
        assert_array_equal(report.get_predictions()["row"], test)


def test_coefficients_are_named_through_searches_and_pipelines():
    frame = pd.DataFrame(X, columns=list("abcde"))
    search = GridSearchCV(make_pipeline(SelectKBest(k=2), RidgeClassifier()), {}, cv=2)
    evaluation = evaluate({"search": search, "nb": GaussianNB()}, frame, y, cv=FOLDS)
    best = evaluation.get_estimator("search").best_estimator_
    table = evaluation.inspection.coefficients("search", aggregate=False)
    assert table["feature"][:3] == [*frame.columns[best[0].get_support()], "(intercept)"]
    assert_allclose(table["coefficient"][:2], best[1].coef_.ravel())
    with pytest.raises(ValueError, match="permutation_importance"):
        evaluation.inspection.coefficients("nb")
    with pytest.raises(ValueError, match="Name one of the models"):
        evaluation.inspection.coefficients()


def test_documents_go_to_the_estimator_as_they_are():
    documents = [f"{'good' if label else 'poor'} film w{row}" for row, label in enumerate(y)]
    evaluation = evaluate(make_pipeline(CountVectorizer(), LogisticRegression()), documents, y)
    table = evaluation.inspection.coefficients()
    assert table["feature"][table["mean"].argmax()] == "good"
    assert evaluation.inspection.permutation_importance()["importance"][0] > 0.4


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_columns_are_described(container):
    table = evaluate(RidgeClassifier(), container(X), y).data.columns()
    assert_allclose([table[key] for key in ("mean", "std", "min")], [X.mean(0), X.std(0), X.min(0)])


def test_curves_drivers_and_checks_are_wired():
    evaluation = evaluate(LogisticRegression(), X, np.where(X[:, 3] + 0.3 * X[:, 0] > 0, "up", "down"), cv=3)
    assert f"{evaluation.metrics.roc_auc()['pooled'][0]:.3f}" in repr(evaluation.curves(bands=True))
    assert "x3" in evaluation.drivers().drivers["up"][0]
    assert "overfitting" in repr(evaluation.checks.summarize())


@pytest.mark.parametrize(
    ("estimator", "X", "y"),
    [
        (GaussianNB(), X3.astype("float32"), np.array(list("abc"))[y3]),
        (KNeighborsClassifier(), *make_multilabel_classification(60, 5, random_state=0)),
        (Ridge(), *make_regression(60, 3, n_targets=2, noise=5, random_state=0)),
    ],
)
def test_json_and_pickle_give_the_same_evaluation(estimator, X, y):
    evaluation = evaluate(estimator, X, y, cv=TimeSeriesSplit(2))
    full = json.loads(json.dumps(evaluation.to_dict(terse=False), allow_nan=False))
    stored = Evaluation.from_dict(full)
    for again in (stored, pickle.loads(pickle.dumps(evaluation))):
        assert again.to_dict(terse=False) == full
        assert repr(again.get_predictions()) == repr(evaluation.get_predictions())
        assert repr(again.reports_[1]) == repr(evaluation.reports_[1])
    with pytest.raises(ValueError, match="only their predictions"):
        stored.inspection.coefficients()
    with pytest.raises(ValueError, match="terse=False"):
        Evaluation.from_dict(evaluation.to_dict())


def test_users_text_stays_text(capsys):
    evaluation = evaluate(
        {"<img src=x>\x1b[2J": GaussianNB(), "<img>": SVC(C=-1)}, X, np.array(["a", "<img>"])[y]
    )
    for view in (
        evaluation,
        evaluation.data.target(),
        evaluation.metrics.summarize(),
        evaluation.get_predictions(),
    ):
        assert "<img" not in view._repr_html_() and "&lt;img" in view._repr_html_()
        assert "\x1b" not in repr(view)
    evaluation.help()
    assert ".metrics.summarize()" in capsys.readouterr().out


def test_a_wide_or_long_table_prints_within_bounds():
    lines = repr(Table({f"column_{j}": np.arange(100) / 3 for j in range(30)})).splitlines()
    assert max(map(len, lines)) <= 120 and lines[-1] == "... and 40 more rows"
    assert sum(line.count("column_29") for line in lines) == 1
    assert repr(Table({"row": range(61)})).endswith("... and 1 more row")


@pytest.mark.parametrize(
    ("estimators", "options", "message"),
    [
        ([], {}, "at least one"),
        ([SVC(), Ridge()], {}, "mix classifiers and regressors"),
        (SVC(), {"cv": 1}, "cv == 1"),
        (SVC(), {"cv": "five"}, "number of folds"),
        (SVC(), {"cv": "prefit"}, "not fitted"),
        (SVC(), {"scoring": "r2"}, "does not apply"),
        (SVC(C=-1), {}, "'C' parameter"),
        ([SVC(), SVC().fit(X, y)], {}, "Only some"),
        (SVC().fit(X, y + 5), {}, "none of the estimator's classes"),
    ],
)
def test_bad_input_names_its_cause(estimators, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(estimators, X, y, **options)


def test_a_reports_evaluation_holds_the_ladder_and_the_candidates():
    target = X[:, 0] - 3 * X[:, 2] + np.random.default_rng(0).normal(0, 0.1, 200)
    evaluation = diagnose(
        pd.DataFrame(X, columns=list("abcde")), target, candidates=[Ridge(1e4)], cv=4
    ).evaluation
    assert evaluation.metrics.versus().rows()[-1]["verdict"] == "worse"
    coefficients = evaluation.inspection.coefficients()
    assert dict(zip(coefficients["feature"], coefficients["mean"], strict=True))["c"] == pytest.approx(
        -3, abs=0.05
    )
    assert evaluation.inspection.permutation_importance()["column"][:2] == ["c", "a"]
    alone = evaluate(Ridge(1e4), X, target, cv=4)  # a number of folds means the same in both
    assert_allclose(alone.get_predictions()["prediction"], evaluation.get_predictions("Ridge")["prediction"])
