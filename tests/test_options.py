"""Scoring, candidates, progress, and a probe that fails."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from separatix import SeparabilityDiagnostic, diagnose
from separatix._probes.kernel import Kernel
from separatix._probes.learner import Fit
from separatix._probes.trees import Trees

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 3))
CURVED = X * np.roll(X, 1, axis=1) + rng.normal(size=X.shape) / 10
y = X[:, 0] + rng.normal(size=400) / 3 > 0
TARGETS = {
    "binary": (CURVED[:, 0] > 0.1).astype(int),
    "classes": CURVED.argmax(1),
    "labels": (CURVED > 0).astype(int),
    "quantity": CURVED[:, 0] * 1e-4,
}
SCORINGS = {
    "binary": [
        "accuracy",
        "balanced_accuracy",
        "f1_macro",
        "roc_auc",
        "average_precision",
        "neg_log_loss",
        "neg_brier_score",
    ],
    "classes": ["accuracy", "f1_macro", "roc_auc_ovr", "neg_log_loss"],
    "labels": ["accuracy", "f1_micro", "f1_macro", "jaccard_samples", "roc_auc", "average_precision"],
    "quantity": ["r2", "neg_mean_absolute_error", "neg_mean_squared_error", "neg_root_mean_squared_error"],
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(("kind", "scoring"), [(kind, name) for kind in SCORINGS for name in SCORINGS[kind]])
def test_each_scoring_decides_the_verdict_and_is_what_score_returns(kind, scoring):
    mode = "regression" if kind == "quantity" else "classification"
    fitted = SeparabilityDiagnostic(target_mode=mode, scoring=scoring, budget="fast").fit(X, TARGETS[kind])
    assert len(fitted.report_.metrics["primary_metrics"]) == 1 and fitted.report_.errors == []
    assert fitted.recommend_ == "smooth_nonlinear_recommended"
    expected = get_scorer(scoring)(fitted, X, TARGETS[kind])
    assert fitted.score(X, TARGETS[kind]) == pytest.approx(expected, rel=1e-4)


def test_ranking_reads_scores_where_decisions_say_nothing():
    rows = np.random.default_rng(0).normal(size=(1500, 2))
    rare = rows[:, 0] + 2 * rows[:, 1] > 3
    assert (
        diagnose(rows[:, :1], rare, scoring="roc_auc", budget="fast").metrics["probes"]["linear"]["roc_auc"]
        > 0.68
    )


def test_a_large_min_gain_keeps_the_simpler_family():
    bent = X[:, 0] + X[:, 1] ** 2 / 4
    assert diagnose(X, bent, budget="fast").recommendation == "smooth_nonlinear_recommended"
    assert diagnose(X, bent, budget="fast", min_gain=0.3).recommendation == "linear_likely_sufficient"


def test_candidates_run_on_the_same_folds_and_leave_the_verdict_alone():
    striped, folds = np.sin(40 * X[:, 1]) + X[:, 0] > 0, KFold(3, shuffle=True, random_state=0)
    informed = make_pipeline(FunctionTransformer(lambda X: np.c_[X, np.sin(40 * X)]), LogisticRegression())
    candidates = {"informed": informed, "guess": DummyClassifier(), "broken": LogisticRegression(C=-1)}
    alone, report = (
        diagnose(X, striped, cv=folds, scoring="accuracy", candidates=c) for c in (None, candidates)
    )
    assert (report.recommendation, report.confidence) == (alone.recommendation, alone.confidence)
    better, worse, broken = (report.metrics["candidates"][name] for name in candidates)
    assert better["accuracy"] == pytest.approx(
        (cross_val_predict(informed, X, striped, cv=folds) == striped).mean()
    )
    assert better["beats_recommended"] and better["difference"]["accuracy"]["lower_95"] > 0
    assert better["compared_with"] == report.recommended_probe and better["time_ratio"] > 0
    assert (worse["result"], worse["beats_recommended"]) == ("worse", False)
    assert broken["status"] == "failed" and [error["name"] for error in report.errors] == ["broken"]
    assert not hasattr(informed[-1], "coef_")


def test_a_list_of_candidates_is_named_for_them():
    found = diagnose(X, y, budget="fast", candidates=[LogisticRegression()] * 2).metrics["candidates"]
    assert [entry["result"] for entry in found.values()] == ["no_clear_difference"] * 2
    assert all("logisticregression" in name.lower() for name in found)


def crash(learner, batch):
    raise MemoryError("out of room")


def give_nan(learner, batch):
    return Fit([], [np.full((len(test), 1), np.nan) for test in batch.tests])


@pytest.mark.parametrize(
    ("learner", "name", "fault", "cause", "status"),
    [
        (Kernel, "kernel_approx", crash, "MemoryError: out of room", "unavailable"),
        (Trees, "trees", give_nan, "missing or infinite", "available"),
    ],
)
def test_a_failing_probe_is_listed_and_lowers_confidence(monkeypatch, learner, name, fault, cause, status):
    monkeypatch.setattr(learner, "fit", fault)
    report = diagnose(X, y, budget="fast")
    [error] = report.errors
    assert error["name"] == name and cause in error["message"] and cause in str(report)
    assert (report.recommendation, report.confidence) == ("linear_likely_sufficient", "low")
    assert report.metrics["probes"][name]["probe_recipe"] is None
    assert report.plausible_family_set["status"] == status


def test_a_fit_is_silent_unless_verbose(capsys):
    diagnose(X, y, budget="fast")
    assert capsys.readouterr() == ("", "")


def test_half_a_million_rows_are_sampled_and_show_signs_of_life(capsys):
    rows = np.random.default_rng(0).normal(size=(500_000, 3)).astype(np.float32)
    target = rows[:, 0] + rows[:, 1] > 0
    fitted = SeparabilityDiagnostic(budget="fast", verbose=True).fit(rows[:, 1:], target)
    out, progress = capsys.readouterr()
    assert out == "" and "5,000 of 500,000 rows" in progress.splitlines()[0]
    assert "Fitting trees" in progress and "Refitting on 500,000 rows" in progress
    report = fitted.report_
    assert (
        report.metrics["probe_evaluation"]["n_samples"] <= 5000 and report.sampling["limited_by"] == "budget"
    )
    assert "sample of 5,000 of 500,000" in report.recommendation_text
    assert fitted.recommend_ == "linear_likely_sufficient" and not report.sampling["growth"]["still_growing"]
    assert fitted.score(rows[:, 1:], target) == pytest.approx(0.75, abs=0.005)


def test_geometry_that_fails_is_listed_and_leaves_the_verdict_alone(monkeypatch):
    whole = diagnose(X, y, budget="fast")
    monkeypatch.setattr("separatix._diagnosis.describe_geometry", lambda *data, **options: 1 / 0)
    report = diagnose(X, y, budget="fast")
    assert [error["name"] for error in report.errors] == ["geometry"]
    assert (report.recommendation, report.confidence) == (whole.recommendation, whole.confidence)
