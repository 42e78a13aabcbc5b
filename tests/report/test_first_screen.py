"""The five answers that open a report."""

import json
import re
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from jsonschema import validate
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score

from separatix import DiagnosticReport, diagnose
from separatix._evidence.intervals import score_models

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(900, 4)), columns=["age", "bill", "calls", "visits"])
NOISE = rng.normal(size=900)
SIGNAL = X.age + 0.7 * X.bill
TOWN = rng.choice(["Ayr", "<b>Bath\x1b", "Cork"], 900)
DAYS = pd.date_range("2020-01-01", periods=900)
PATIENTS = np.arange(900) // 15
CASES = {
    "churn": (X, pd.Series(np.where(SIGNAL + NOISE > 1.5, "left", "stayed"), name="churn"), {}),
    "spend": (X.assign(town=TOWN), (SIGNAL + NOISE / 2).rename("spend"), {}),
    "towns": (X.assign(town=TOWN), SIGNAL + NOISE * np.where(TOWN == "Cork", 1.5, 0.3), {}),
    "periods": (
        X.assign(day=DAYS),
        SIGNAL + NOISE * np.where(DAYS.year > 2021, 2, 0.2),
        {"time_column": "day"},
    ),
    "product": (X, SIGNAL + X.age * X.calls + NOISE / 2, {}),
    "bend": (X, X.age + 2 * np.abs(X.bill - 0.3) + NOISE / 4, {}),
    "rules": (X, (X.age > 0.3) * (X.bill > 0) * (X.calls < 0.8) * 5 + NOISE / 10, {}),
    "one column": (X, 2 * X.calls + NOISE, {}),
    "leak": (X.assign(refund=1.0 * (SIGNAL + NOISE > 0)), SIGNAL + NOISE > 0, {}),
    "patients": (X.assign(patient_id=PATIENTS), SIGNAL + 2 * NOISE[PATIENTS] + NOISE / 5, {}),
    "sample": (X, SIGNAL + NOISE, {"max_samples": 300}),
    "rare": (X[:60], pd.Series(np.where(np.arange(60) % 8, "fine", "fraud"), name="kind"), {}),
    "loss": (X, SIGNAL + NOISE, {"scoring": "neg_mean_absolute_error"}),
}


@cache
def report(name):
    features, target, options = CASES[name]
    return diagnose(features, target, budget="fast", **options)


def screen(name):
    return " ".join(str(report(name)).split())


def held_out(name):
    found = report(name)
    table = found._study.table
    return table, table.columns[found.recommended_probe]


def test_the_answers_come_in_order_and_name_the_target():
    text = str(report("churn"))
    assert re.findall(r"^(\w[\w ]*):", text, re.MULTILINE)[:5] == [
        "Signal",
        "How good",
        "Holds for",
        "Columns",
        "Next",
    ]
    assert "Yes. The columns predict 'churn' (p < 0.001)" in text
    assert text.index("age") < text.index("bill") and "visits" not in text
    assert report("churn").recommendation not in text and "not ruled out" not in text


def test_two_classes_are_quoted_by_auc_and_the_events_share():
    table, column = held_out("churn")
    is_event = table.target.names[table.truth] == "left"
    chance = column.scores[:, table.target.positive]
    auc = report("churn").target["auc"]
    assert auc["score"] == pytest.approx(roc_auc_score(is_event, chance))
    top = is_event[np.argsort(-chance)[:90]].mean()
    assert f"AUC {auc['score']:.3f}" in screen("churn")
    assert (
        f"'left' makes up {100 * is_event.mean():.3g}% of the held-out rows, and {100 * top:.3g}%"
        in screen("churn")
    )


def test_the_quick_auc_has_the_interval_of_the_full_bootstrap():
    found = report("churn")
    study = found._study
    full = score_models(study.table, study.metric("roc_auc"), study.resamples).bounds(found.recommended_probe)
    assert (found.target["auc"]["lower"], found.target["auc"]["upper"]) == pytest.approx(full, abs=0.001)


def test_a_quantity_is_quoted_in_its_own_units():
    table, column = held_out("spend")
    assert f"mean absolute error is {mean_absolute_error(table.truth, column.decisions):.3g}" in screen(
        "spend"
    )
    assert "of 'spend', against" in screen("spend")
    bins = report("spend").target["by_prediction"]
    assert np.mean([each["actual"] for each in bins]) == pytest.approx(table.truth.mean())
    assert all(each["upper"] - each["lower"] == pytest.approx(1.3, abs=0.6) for each in bins[1:-1])


def test_a_loss_is_quoted_as_a_positive_number():
    entry = report("loss").holds_for[0]
    assert (
        f"error {-entry['score']:.3f} (95% interval {-entry['upper']:.3f} to {-entry['lower']:.3f})"
        in screen("loss")
    )


def test_a_category_is_shown_only_where_its_levels_differ():
    assert report("spend").segments == []
    (found,) = report("towns").segments
    table, column = held_out("towns")
    for part in found["parts"]:
        rows = TOWN[table.rows[table.tested]] == part["name"]
        assert -part["score"] == pytest.approx(mean_absolute_error(table.truth[rows], column.decisions[rows]))
    assert "varies by 'town'" in screen("towns") and "(Cork)" in screen("towns")
    assert "\x1b" not in str(report("towns")) and "<b>Bath" not in report("towns").to_html()


def test_periods_are_named_by_their_dates_and_said_once():
    (found,) = report("periods").segments
    table, column = held_out("periods")
    last = table.split_slices()[-1]
    assert found["parts"][-1]["score"] == pytest.approx(r2_score(table.truth[last], column.decisions[last]))
    assert found["parts"][-1]["name"].endswith(f" to {DAYS[-1]:%Y-%m-%d}")
    assert "varies by period" in screen("periods") and "swings" not in screen("periods")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("churn", "logistic regression"),
        ("spend", "ridge regression"),
        ("periods", "Validate on later rows (by 'day')"),
        ("product", "'age' × 'calls'"),
        ("bend", "a bend in 'bill'"),
        ("rules", "Tune gradient-boosted trees."),
        ("one column", "Check that you will have 'calls'"),
        ("leak", "Check that you will have 'refund'"),
        ("rare", "class 'fraud', which has only 8"),
    ],
)
def test_the_next_step_is_particular_to_the_data(name, advice):
    assert advice in report(name).summary["next_step"]


def test_the_advice_names_the_familys_best_probe_alone():
    points = np.random.default_rng(0).uniform(-1, 1, (800, 2))
    found = diagnose(points, np.sin(7 * points[:, 0]) * np.sin(7 * points[:, 1]) > 0, budget="fast")
    advice = found.summary["next_step"]
    named = {probe for probe, word in {"knn": "neighbours", "kernel_approx": "RBF"}.items() if word in advice}
    assert named == {found.recommended_probe}


def test_a_sample_is_no_doubt():
    assert report("sample").summary["alerts"] == [] and "Take care" not in report("sample").to_html()
    assert screen("sample").count("a sample of 300 of 900 rows") == 1


@pytest.mark.parametrize("name", CASES)
def test_no_argument_or_sentence_is_given_twice(name):
    for pattern in (r'\w+="\w+"', r"[A-Z][^.:\[]{25,}\. "):
        found = re.findall(pattern, screen(name))
        assert len(found) == len(set(found))


def test_a_gain_with_an_interval_above_zero_is_never_called_no_gain():
    features, target, _ = CASES["product"]
    found = diagnose(features, target, budget="fast", min_gain=0.6, candidates={"mine": LinearRegression()})
    assert "less than min_gain=0.6" in found.summary["why"][0]
    assert "No richer" not in str(found) and "any further gain" not in found.summary["next_step"]


@pytest.mark.parametrize("name", ["churn", "towns", "periods"])
def test_a_terse_report_follows_the_schema_and_prints_alike(name):
    text = report(name).to_json()
    validate(
        json.loads(text), json.loads(files("separatix").joinpath("_report/report.schema.json").read_text())
    )
    assert str(DiagnosticReport.from_json(text)) == str(report(name))
