import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier, RidgeCV
from sklearn.metrics import balanced_accuracy_score, fbeta_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from separatix import diagnose
from separatix._cohort.building import build_cohort
from separatix._cohort.inputs import check_inputs
from separatix._evidence.estimators import name_estimators, run_estimators
from separatix._evidence.importance import training_table
from separatix._evidence.study import Study
from separatix.checks import CheckNotApplicable, ChecksSummaryDisplay, Observation, check
from separatix.checks._fit import is_wide
from separatix.checks._suite import Checks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
N = 600


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def study_of(models, X, y, cv=5):
    mode = "regression" if y.dtype.kind == "f" else "classification"
    inputs = check_inputs(X, y, None, None, mode, raw=True)
    cohort = build_cohort(inputs, cv=cv, max_rows=20_000, n_folds=5, repeat_rows=0, seed=0)
    return Study.of(cohort).with_runs(run_estimators(name_estimators(models), cohort, [], None))


def run(code, study):
    checks = Checks(study)
    (finding,) = checks.summarize(ignore=set(checks.available()) - {code}).findings
    assert finding["severity"] != "error", finding["message"]
    json.dumps(finding, allow_nan=False)
    return finding


def severity(code, model, X, y, cv=5):
    return run(code, study_of(model, X, y, cv))["severity"]


def linear(rng, n=N, offset=0.0):
    X = rng.normal(size=(n, 4))
    return X, (2 * X[:, 0] - X[:, 1] + rng.logistic(size=n) > offset).astype(int)


def crossed(rng):
    X = rng.normal(size=(N, 3))
    return X, (X[:, 0] * X[:, 1] > 0).astype(int)


@pytest.mark.parametrize(
    ("train", "test", "is_loss", "votes"),
    [
        (1.0, 0.899, False, True),
        (1.0, 0.905, False, False),  # a tenth of the training score, not of the test score
        (0.2, 0.169, False, True),
        (0.2, 0.175, False, False),  # under the floor
        (-0.899, -1.0, True, True),
        (-0.905, -1.0, True, False),  # for a loss, a tenth of the test score
        (0.5, 0.9, False, False),  # the good direction
    ],
)
def test_a_metric_votes_by_its_gap(train, test, is_loss, votes):
    assert is_wide(train, test, is_loss) is votes


def test_overfitting(rng):
    X, y = linear(rng)
    assert severity("overfitting", DecisionTreeClassifier(), X, y) == "issue"
    assert severity("overfitting", LogisticRegression(), X, y) == "passed"
    labels = np.c_[y, X[:, 2] + rng.normal(size=N) > 0]
    assert severity("overfitting", DecisionTreeClassifier(), X, labels) == "issue"


def test_a_minority_of_votes_is_no_overfitting():
    X, y = load_breast_cancer(return_X_y=True)
    forest = RandomForestClassifier(15, random_state=0)
    study = study_of(forest, X, y)
    name, table = study.candidates[0], study.table
    metric, training = study.metric("neg_log_loss"), training_table(study, name)
    train = training.score(name, metric, training.by_fold()).mean()
    assert is_wide(train, table.pooled_score(name, metric), is_loss=True)
    assert run("overfitting", study)["severity"] == "passed"


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_overfitting_ignores_the_units_of_the_target(rng, unit):
    X = rng.normal(size=(100, 10))
    assert (
        severity("overfitting", DecisionTreeRegressor(), X, unit * (X[:, 0] + rng.normal(size=100)))
        == "issue"
    )
    assert (
        severity("overfitting", LinearRegression(), X, unit * (X.sum(1) + 0.1 * rng.normal(size=100)))
        == "passed"
    )


def test_unstable_folds(rng):
    X, y = linear(rng)
    assert severity("unstable_folds", LogisticRegression(), X, y, KFold(5)) == "passed"
    y[:120] = 1 - y[:120]
    finding = run("unstable_folds", study_of(LogisticRegression(), X, y, KFold(5)))
    assert (finding["severity"], finding["numbers"]["worst_fold"]) == ("issue", 0)
    assert severity("unstable_folds", LogisticRegression(), X[:30], y[:30], LeaveOneOut()) == "not_applicable"
    errors = rng.normal(size=N)
    assert severity("unstable_folds", Ridge(), X, 2 * X[:, 0] + errors, KFold(5)) == "passed"
    errors[:120] *= 3
    assert severity("unstable_folds", Ridge(), X, 2 * X[:, 0] + errors, KFold(5)) == "issue"


def test_unstable_folds_of_counts_name_the_score_that_they_quote(rng):
    X = rng.normal(size=(N, 2))
    y = rng.poisson(np.exp(1.5 * X[:, 0]))
    y[:120] = rng.permutation(y[:120])
    report = diagnose(X, y, target_mode="regression", cv=KFold(5), budget="fast", candidates=[Ridge()])
    assert "D²" in report._study.metric().label
    finding = run("unstable_folds", report._study)
    errors = (y - cross_val_predict(Ridge(), X, y, cv=KFold(5))) ** 2
    assert finding["numbers"]["scores"] == pytest.approx(1 - errors.reshape(5, -1).mean(1) / y.var())
    assert finding["message"].startswith("Its R² runs")


def test_the_noise_of_small_folds_is_only_a_tip():
    found = {
        severity("unstable_folds", RidgeClassifier(), *linear(np.random.default_rng(k), 40))
        for k in range(15)
    }
    assert found == {"passed", "tip"}


def test_coefficients_of_unscaled_columns_mislead(rng):
    X, y = linear(rng)
    X = pd.DataFrame(X * [1, 1000, 1, 0.5], columns=list("abcd"))
    finding = run("misleading_coefficients", study_of(RidgeClassifier(), X, y))
    assert finding["columns"] == ["b", "d"]
    assert (
        severity("misleading_coefficients", make_pipeline(StandardScaler(), RidgeClassifier()), X, y)
        == "passed"
    )
    assert severity("misleading_coefficients", GaussianNB(), X, y) == "not_applicable"


def test_coefficients_of_twin_columns_mislead(rng):
    X = rng.normal(size=(N, 3))
    X = np.c_[X, X + 1e-4 * rng.normal(size=X.shape)]
    y = X[:, 0] + rng.normal(size=N)
    assert "cancel out" in run("misleading_coefficients", study_of(LinearRegression(), X, y))["message"]
    assert severity("misleading_coefficients", Ridge(), X, y) == "passed"


def test_impurity_importances(rng):
    X = pd.DataFrame(
        {"kind": rng.choice(["a", "b"], N), "noise": rng.normal(size=N), "dice": rng.integers(3, size=N)}
    )
    encode = make_column_transformer((OneHotEncoder(drop="first"), ["kind"]), remainder="passthrough")
    forest = make_pipeline(encode, RandomForestClassifier(10, random_state=0))
    y = ((X.kind == "a").to_numpy() ^ (rng.random(N) < 0.15)).astype(int)
    assert run("misleading_importances", study_of(forest, X, y))["columns"] == ["remainder__noise"]
    y = ((X.noise + (X.kind == "a")).to_numpy() > 0.5).astype(int)
    assert severity("misleading_importances", forest, X, y) == "passed"
    assert severity("misleading_importances", GaussianNB(), *linear(rng)) == "not_applicable"


def test_search_edge(rng):
    X = rng.normal(size=(150, 30))
    y = 0.3 * X.sum(1) + 2 * rng.normal(size=150)

    def search(*alphas):
        return make_pipeline(StandardScaler(), GridSearchCV(Ridge(), {"alpha": alphas}, cv=3))

    numbers = run("search_edge", study_of(search(0.01, 0.1, 1), X, y))["numbers"]
    assert numbers == {"alpha": {"edge": "highest", "value": 1, "n_folds": 5}}
    assert severity("search_edge", search(0.01, 40, 1e5), X, y) == "passed"
    assert severity("search_edge", RidgeCV(alphas=[1e3, 1e4, 1e5]), X, y) == "tip"
    assert severity("search_edge", Ridge(), X, y) == "not_applicable"


@pytest.mark.parametrize("depths", [[1, 8, 9], [50, 60, 70]])
def test_a_natural_limit_or_a_tie_is_no_edge(rng, depths):
    X = rng.normal(size=(200, 2))
    y = ((X[:, 0] > 0) ^ (rng.random(200) < 0.15)).astype(int)
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": depths}, cv=2)
    assert severity("search_edge", search, X, y) == "passed"


def test_calibration(rng):
    X, y = linear(rng)
    assert severity("poor_calibration", LogisticRegression(), X, y) == "passed"
    assert severity("poor_calibration", LogisticRegression(C=0.002), X, y) == "tip"
    assert severity("poor_calibration", RidgeClassifier(), X, y) == "not_applicable"
    classes = (X[:, :3] + rng.gumbel(size=(N, 3))).argmax(1)
    assert severity("poor_calibration", LogisticRegression(), X, classes) == "passed"
    assert severity("poor_calibration", GaussianNB(), np.tile(X, 8), classes) == "tip"
    assert severity("poor_calibration", DecisionTreeClassifier(), X, np.c_[y, classes == 0]) == "tip"


def test_underfitting(rng):
    assert severity("underfitting", LogisticRegression(), *crossed(rng)) == "issue"
    assert severity("underfitting", KNeighborsClassifier(), *crossed(rng)) == "passed"
    assert severity("underfitting", LogisticRegression(), *linear(rng, offset=5)) == "passed"
    X, y = linear(rng)
    assert severity("underfitting", DummyClassifier(), X, y) == "issue"
    assert severity("underfitting", DummyClassifier(), X, rng.permutation(y)) == "tip"
    assert severity("underfitting", Ridge(1e5), X, X[:, 0] + rng.normal(size=N)) == "issue"


def test_worse_than_ladder(rng):
    assert severity("worse_than_ladder", LogisticRegression(), *crossed(rng)) == "issue"
    assert severity("worse_than_ladder", LogisticRegression(), *linear(rng)) == "passed"
    rare = study_of(LogisticRegression(), *linear(rng, offset=4))
    assert "threshold" in run("worse_than_ladder", rare)["message"]
    assert run("worse_than_ladder", replace(rare, scoring="roc_auc"))["severity"] == "passed"


def test_checks_score_by_the_callers_own_scorer(rng):
    X, y = crossed(rng)
    study = replace(study_of(LogisticRegression(), X, y), scoring=make_scorer(fbeta_score, beta=2))
    held_out = cross_val_predict(LogisticRegression(), X, y, cv=study.table.splits)
    expected = pytest.approx(fbeta_score(y, held_out, beta=2))
    assert run("worse_than_ladder", study)["numbers"]["score"] == expected
    assert run("slower_than_ladder", study)["severity"] == "passed"
    own = check("own", "Own")(lambda model: Observation("Seen.", {"score": model.score()}))
    assert Checks(study).add(own).summarize().issues[-1]["numbers"]["score"] == expected


def with_seconds(study, **seconds):
    columns = {name: replace(each, seconds=seconds[name]) for name, each in study.table.columns.items()}
    return replace(study, table=replace(study.table, columns=columns), ladder=("linear",))


def test_slower_than_ladder(rng):
    models = {"linear": LogisticRegression(), "own": KNeighborsClassifier(25)}
    level, better = study_of(models, *linear(rng)), study_of(models, *crossed(rng))
    assert run("slower_than_ladder", with_seconds(level, linear=0.1, own=9))["severity"] == "tip"
    assert run("slower_than_ladder", with_seconds(level, linear=5, own=9))["severity"] == "passed"
    assert run("slower_than_ladder", with_seconds(level, linear=0.001, own=0.1))["severity"] == "passed"
    assert run("slower_than_ladder", with_seconds(better, linear=0.1, own=9))["severity"] == "passed"


def test_a_ladder_alone_checks_its_recommended_probe(rng):
    study = study_of({"linear": LogisticRegression(), "knn": KNeighborsClassifier(15)}, *crossed(rng))
    summary = Checks(replace(study, ladder=("linear", "knn"), recommended="knn")).summarize()
    assert {each["model"] for each in summary.findings} == {None, "knn"}
    assert not summary.errors and not summary.issues


def test_a_fitted_estimator_is_checked_as_far_as_it_can_be(rng):
    X, y = linear(rng)
    models, cohort = {"own": LogisticRegression(C=0.002).fit(*linear(rng))}, study_of([], X, y).cohort
    cohort = replace(cohort, splits=((np.arange(0), np.arange(N)),))
    summary = Checks(Study.of(cohort).with_runs(run_estimators(models, cohort, [], None))).summarize()
    assert [each["code"] for each in summary.tips + summary.issues + summary.errors] == ["poor_calibration"]
    assert {"overfitting", "shared_rows", "worse_than_ladder"} <= {
        each["code"] for each in summary.not_applicable
    }


class Counted(RegressorMixin, BaseEstimator):
    fits = 0

    def fit(self, X, y):
        Counted.fits += 1
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_no_check_refits_the_callers_model(rng):
    study = study_of(Counted(), rng.normal(size=(100, 3)), rng.normal(size=100))
    before = Counted.fits
    assert not Checks(study).summarize().errors
    assert Counted.fits == before == 5


@pytest.fixture
def checks(rng):
    return Checks(study_of({"a": LogisticRegression(), "b": GaussianNB(), "bad": Ridge()}, *linear(rng)))


def test_own_checks_run_on_each_model(checks):
    class Floor:
        code, title, severity, remedy = "floor", "Below the floor", "issue", "Do better."

        def run(self, model):
            if model.name == "b":
                raise CheckNotApplicable("Not b.")
            held_out = cross_val_predict(LogisticRegression(), model.X, model.y, cv=model.study.table.splits)
            return Observation(
                "Low.", {"gap": np.float64(model.score() - balanced_accuracy_score(model.y, held_out))}
            )

    summary = checks.add(Floor()).summarize()
    assert checks.available()[-1] == "floor"
    assert [(each["model"], each["numbers"]) for each in summary.issues] == [("a", {"gap": pytest.approx(0)})]
    assert summary.not_applicable[-1]["message"] == "Not b."
    assert "bad crashed" in str(summary)
    assert not checks.summarize(ignore="floor").issues
    assert not checks.add(check("floor", "Replaced")(lambda model: None)).summarize().issues


def test_a_crash_is_reported_and_stops_nothing(checks):
    before = checks.summarize()
    checks.add(check("divide", "Divides")(lambda model: 1 / 0)).add(check("odd", "Odd")(lambda model: True))
    after = checks.summarize()
    assert [each["message"].split(":")[0] for each in after.errors] == ["ZeroDivisionError", "TypeError"] * 2
    assert after.passed == before.passed and "4 crashed" in str(after)


def test_mistakes_name_their_remedy(checks):
    with pytest.raises(ValueError, match="No check has the code 'leek'. Use: leak"):
        checks.summarize(ignore=["leek"])
    with pytest.raises(TypeError, match="decorate"):
        checks.add(lambda model: None)
    with pytest.raises(ValueError, match="built-in"):
        checks.add(check("leak", "Mine")(lambda model: None))
    with pytest.raises(ValueError, match="severity"):
        checks.add(check("mine", "Mine", "fatal")(lambda model: None))


def test_the_summary_keeps_text_as_text_and_survives_storage(checks):
    assert str(checks.summarize()) == str(pickle.loads(pickle.dumps(checks)).summarize())
    summary = checks.add(check("<i>", "<b>", remedy="<u>")(lambda model: "<script>\x1b[2J")).summarize()
    assert "\x1b" not in str(summary) and "&lt;script&gt;" in summary._repr_html_()
    assert not any(tag in summary._repr_html_() for tag in ("<i>", "<b>", "<u>", "<script>"))
    assert str(ChecksSummaryDisplay(**json.loads(json.dumps(summary.to_dict())))) == str(summary)
    assert len(pd.DataFrame(summary.table())) == len(summary.findings)
