import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from separatix import DiagnosticReport, SeparabilityDiagnostic, diagnose
from separatix.insights._stakes import Risks, Stakes

COSTS = {"cost_false_positive": 1, "cost_false_negative": 9}


def draw(n_rows, seed):
    """The event is the first class, so that a mix-up of the columns shows."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, np.where(rng.random(n_rows) < expit(1.5 * X[:, 0] - X[:, 1] - 2.5), "fraud", "honest")


@pytest.fixture(scope="module")
def fitted():
    candidates = {"balanced": LogisticRegression(class_weight="balanced"), "svm": LinearSVC()}
    return SeparabilityDiagnostic(candidates=candidates, budget="fast").fit(*draw(3000, 0))


def on_new_rows(model, found):
    X, y = draw(30_000, 1)
    acted = model.predict_proba(X)[:, found.column] >= found.threshold
    happened = y == found.event
    cost = np.mean((acted & ~happened) + 9 * (happened & ~acted))
    return {
        "share": acted.mean(),
        "precision": happened[acted].mean(),
        "recall": acted[happened].mean(),
        "cost": cost,
    }


@pytest.mark.parametrize("stakes", [COSTS, {"capacity": 0.05}, {**COSTS, "capacity": 300}])
def test_the_figures_hold_on_new_rows_through_predict_proba(fitted, stakes):
    found = fitted.report_.decision(**stakes)
    truth = on_new_rows(fitted, found)
    assert (found.event, found.column) == ("fraud", 0)
    for name, figure in found.rules["threshold"].items():
        assert abs(figure.point - truth[name]) < 0.75 * (figure.high - figure.low), name


def test_the_blend_is_scored_where_it_is_delivered():
    model = SeparabilityDiagnostic(refit="best", budget="fast").fit(*draw(2000, 0))
    found = model.report_.decision(capacity=0.2)
    assert found.model == "the blend" and on_new_rows(model, found)["share"] == pytest.approx(0.2, abs=0.025)


def test_costs_capacity_and_the_two_plain_rules(fitted):
    report = fitted.report_
    found = report.decision(**COSTS)
    frequency = np.mean(draw(3000, 0)[1] == "fraud")
    assert found.threshold == 0.1
    assert found.rules["all"]["cost"].point == pytest.approx(1 - frequency)
    assert found.rules["none"]["cost"].point == pytest.approx(9 * frequency)
    assert found.saving.point == pytest.approx(1 - frequency - found.cost.point) and found.saving.low > 0
    exact = binomtest(round(found.recall.point * frequency * 3000), round(frequency * 3000)).proportion_ci()
    assert found.recall[1:] == pytest.approx(exact, abs=0.005)
    limited = report.decision(**COSTS, capacity=300)
    assert limited.share.point == pytest.approx(0.1) and "capacity sets the threshold" in limited.text
    assert limited.threshold == report.decision(capacity=0.1).threshold
    assert report.decision(**COSTS, capacity=0.9).threshold == 0.1


def test_probabilities_that_are_clearly_off_get_another_threshold(fitted):
    found = fitted.report_.decision(**COSTS, model="balanced")
    assert 0.25 < found.threshold < 0.6 and "did clearly worse" in found.text
    assert found.cost.point == pytest.approx(fitted.report_.decision(**COSTS).cost.point, rel=0.1)


def test_true_probabilities_keep_the_implied_threshold():
    rng = np.random.default_rng(0)
    stakes = Stakes((1, 30), None)
    kept = 0
    for proba in rng.beta(0.5, 6, (200, 400)):
        risks = Risks(proba, rng.random(400) < proba, np.ones(400), np.arange(400))
        kept += not stakes.refutes_implied(risks)
    assert kept >= 196


def test_a_tuned_threshold_is_scored_on_rows_that_did_not_choose_it(fitted):
    table = fitted.report_._study.table
    proba, happened = table.columns["balanced"].scores[:, 0], table.truth == 0
    total = 0
    for fold in np.unique(table.folds):
        is_own = table.folds == fold
        levels = np.sort(proba[~is_own])
        acted = proba >= (levels[1:] + levels[:-1])[:, None] / 2
        costs = (acted & ~happened) + 9 * (happened & ~acted)
        total += costs[costs[:, ~is_own].sum(1).argmin(), is_own].sum()
    assert fitted.report_.decision(**COSTS, model="balanced").cost.point == pytest.approx(
        total / 3000, abs=0.004
    )


def test_ties_never_pass_the_capacity():
    rng = np.random.default_rng(0)
    for capacity in rng.uniform(0.01, 0.99, 50):
        proba, weights = rng.integers(6, size=40) / 5, rng.random(40)
        threshold = Stakes(None, capacity).affordable(Risks(proba, proba > 0, weights, np.arange(40)))
        next_level = proba[proba < threshold].max()
        shares = [np.average(proba >= each, weights=weights) for each in (threshold, next_level)]
        assert shares[0] <= capacity < shares[1]


def test_weights_count_and_groups_widen_the_intervals():
    X, y = draw(100, 0)
    rows = np.arange(100).repeat(8)
    X = X[rows] + np.random.default_rng(0).normal(0, 0.05, (800, 3))
    weights = np.where(y[rows] == "fraud", 2.0, 1.0)
    found = diagnose(X, y[rows], groups=rows, sample_weight=weights, budget="fast").decision(capacity=0.3)
    frequency = found.rules["all"]["precision"]
    assert frequency.point == pytest.approx(np.average(y[rows] == "fraud", weights=weights))
    assert frequency.high - frequency.low > 0.15


def test_it_prints_converts_plots_and_survives_full_json(fitted):
    pytest.importorskip("matplotlib")
    stored = DiagnosticReport.from_json(fitted.report_.to_json(terse=False))
    for stakes, label in (
        (COSTS, "cost per row"),
        ({"capacity": 0.1}, "precision"),
        ({"capacity": 1e-6}, "recall"),
    ):
        found = stored.decision(**stakes)
        assert found.text == fitted.report_.decision(**stakes).text
        assert pd.DataFrame(found.table).act_on.tolist() == ["threshold", "all", "none"]
        assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["threshold"] == found.threshold
        assert label in repr(found) and label in found._repr_html_() and label in found.plot().get_ylabel()


@pytest.mark.parametrize(
    ("stakes", "message"),
    [
        ({}, "Pass both"),
        ({"cost_false_positive": 1}, "Pass both"),
        ({**COSTS, "cost_false_positive": 0}, "above 0"),
        ({**COSTS, "cost_false_negative": np.nan}, "above 0"),
        ({"capacity": 1.5}, "share between 0 and 1"),
        ({"capacity": 3000}, "below 3,000"),
        ({"capacity": "10%"}, "share between 0 and 1"),
        ({"capacity": 0.1, "model": "svm"}, "gives no probabilities"),
        ({"capacity": 0.1, "model": "other"}, "Name one of"),
    ],
)
def test_bad_stakes_are_refused(fitted, stakes, message):
    with pytest.raises(ValueError, match=message):
        fitted.report_.decision(**stakes)


def test_it_needs_one_event_and_the_predictions(fitted):
    X, _ = draw(200, 0)
    grades = np.digitize(X[:, 0], [-0.5, 0.5])
    for y in (X[:, 0], grades):
        with pytest.raises(ValueError, match="one event"):
            diagnose(X, y, budget="fast").decision(capacity=0.1)
    assert diagnose(X, grades, pos_label=2, budget="fast").decision(capacity=0.1).precision.point == 1
    with pytest.raises(ValueError, match="terse=False"):
        DiagnosticReport.from_json(fitted.report_.to_json()).decision(capacity=0.1)
