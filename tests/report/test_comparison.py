import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from separatix import DiagnosticReport, compare, diagnose, evaluate

X, y = make_classification(300, 6, n_informative=4, n_redundant=0, random_state=1)
BASE = evaluate(GaussianNB(), X, y)


def stored(evaluation, terse):
    return json.loads(json.dumps(evaluation.to_dict(terse), allow_nan=False))


def fingerprint(estimator, y, **options):
    return evaluate(estimator, X, y, **options).to_dict()["target_fingerprint"]


def test_targets_are_judged_by_value():
    same = [y.astype(float), y.astype(bool), y.astype("int8"), pd.Series(y, dtype="category"), list(y)]
    assert {fingerprint(GaussianNB(), each) for each in same} == {fingerprint(GaussianNB(), y)}
    words = np.array(["a", "b"])[y]
    assert fingerprint(GaussianNB(), words) == fingerprint(GaussianNB(), pd.Series(words, dtype="category"))
    assert fingerprint(LinearRegression(), X[:, 0]) == fingerprint(
        LinearRegression(), X[:, 0].astype("float32")
    )


def test_the_fingerprint_ignores_seeds_folds_and_samples():
    options = [{"random_state": 3}, {"cv": 3}, {"cv": list(KFold(4).split(X))[::-1]}, {"max_samples": 100}]
    assert {fingerprint(GaussianNB(), y, **each) for each in options} == {fingerprint(GaussianNB(), y)}


@pytest.mark.parametrize("other", [y[::-1], 1 - y, y + 1, np.r_[1 - y[0], y[1:]]])
def test_different_targets_are_refused(other):
    with pytest.raises(ValueError, match="different targets"):
        compare([BASE, stored(evaluate(GaussianNB(), X, other), terse=True)])


def test_training_data_may_differ():
    fitted = evaluate(GaussianNB().fit(X[:20], y[:20]), X[200:], y[200:])
    split = evaluate(GaussianNB(), X, y, cv=[(np.arange(200), np.arange(200, 300))])
    assert compare([fitted, split]).table["paired"] == [None, True]
    with pytest.raises(ValueError, match="different targets"):
        compare([fitted, BASE])


def test_the_paired_interval_is_that_of_the_rows_differences():
    other = evaluate(GaussianNB(), X[:, 1:], y, cv=3, random_state=5)
    hits = [each.get_predictions()["prediction"] == y for each in (BASE, other)]
    gaps = hits[0].astype(float) - hits[1]
    row = compare([BASE, other], scoring="accuracy").table.rows()[1]
    assert row["gap"] == pytest.approx(-abs(gaps.mean()))
    assert row["upper"] - row["gap"] == pytest.approx(1.96 * gaps.std() / np.sqrt(300), rel=0.2)


def test_full_forms_pair_and_terse_ones_say_that_they_cannot():
    other = evaluate(SVC(), X, y)
    fresh = compare([BASE, other]).table
    assert compare([stored(BASE, False), stored(other, False)]).table == fresh
    terse = compare([stored(BASE, True), other]).table
    assert terse["score"] == pytest.approx(fresh["score"])
    assert terse["paired"] == [None, False] and "terse=False" in repr(terse)
    assert terse["lower"][1] < fresh["lower"][1]


def test_groups_are_resampled_whole():
    rng = np.random.default_rng(0)
    groups = np.arange(600) // 30
    features = rng.normal(size=(20, 2))[groups] + rng.normal(0, 0.01, (600, 2))
    target, widths = features.sum(1), []
    for given in (groups, np.arange(600)):
        pair = [evaluate(LinearRegression(), features[:, [j]], target, groups=given) for j in (0, 1)]
        row = compare(pair, scoring="mse").table.rows()[1]
        widths.append(row["upper"] - row["lower"])
    assert widths[0] > 3 * widths[1]


def test_reasons_not_to_pair_or_to_trust_are_given():
    samples = [evaluate(GaussianNB(), X, y, max_samples=60, random_state=seed) for seed in (0, 1)]
    assert "mostly different rows" in repr(compare(samples))
    assert "too few independent" in repr(compare([BASE, evaluate(SVC(), X, y, groups=np.arange(300) % 3)]))
    assert "different sample weights" in repr(compare([BASE, evaluate(SVC(), X, y, sample_weight=y + 1)]))
    assert "No score for neg_log_loss" in repr(compare([BASE, evaluate(SVC(), X, y)], scoring="log_loss"))
    stray = np.r_[5, y[1:]]
    assert "rare classes" in repr(compare([evaluate(SVC(), X, stray, cv=cv) for cv in (3, KFold(3))]))


def test_the_best_of_many_equals_is_rarely_called_better():
    rng, alarms = np.random.default_rng(0), 0
    guessers = [DummyClassifier(strategy="uniform", random_state=seed).fit(X, y) for seed in range(6)]
    for _ in range(30):
        alarms += "worse" in compare([evaluate(guessers, X, rng.permutation(y))]).table["verdict"]
    assert alarms <= 4


def test_the_page_is_self_contained_and_escaped():
    page = compare({"<script>a</script>": BASE, "b": evaluate({"<img>": SVC()}, X, y)}).to_html()
    assert page.startswith("<!doctype html>") and "&lt;script&gt;" in page
    assert not any(part in page for part in ("<script", "<img", "http", "src="))


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="list, or a dict"):
        compare(BASE)
    with pytest.raises(TypeError, match="is a GaussianNB"):
        compare([BASE, GaussianNB()])
    with pytest.raises(ValueError, match="not a stored evaluation"):
        compare([BASE, {"a": 1}])
    with pytest.raises(ValueError, match="schema version 99"):
        compare([BASE.to_dict() | {"schema_version": 99}])


def test_reports_fresh_and_stored():
    report = diagnose(X, y, candidates={"mine": GaussianNB()}, budget="fast")
    forms = [
        report,
        DiagnosticReport.from_json(report.to_json(terse=False)),
        DiagnosticReport.from_json(report.to_json()),
    ]
    comparison = compare([*forms, report.to_dict(), BASE])
    assert comparison.verdicts["recommendation"] == [report.recommendation] * 4
    assert set(comparison.table["model"]) == {report.recommended_probe, "mine", "GaussianNB"}
    assert {row["name"] for row in comparison.table.rows() if row["paired"] is False} == {"#3", "#4"}


def test_scores_on_training_rows_are_never_ranked():
    tiny, unsplit = diagnose(X[:3], [0, 1, 1]), diagnose(X, y, groups=np.zeros(300))
    assert "Held-out" not in repr(tiny.evaluation) + repr(tiny.evaluation.reports_[0].metrics.summarize())
    comparison = compare({"tiny": tiny, "unsplit": unsplit, "base": BASE})
    assert comparison.table["name"] == ["base"] and "'tiny', 'unsplit'" in repr(comparison)
    with pytest.raises(ValueError, match="could not be split"):
        compare([tiny])
