"""Each kind of target through everything that a report and a fitted diagnostic offer."""

import json
import pickle

import jsonschema
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.preprocessing import FunctionTransformer

from separatix import DiagnosticReport, SeparabilityDiagnostic, compare, diagnose
from separatix._evidence.ceiling import BLEND, measure_ceiling
from separatix._evidence.ladder import Ladder
from separatix.cli import main

RNG = np.random.default_rng(0)
N_ROWS = 600
X = pd.DataFrame(RNG.normal(size=(N_ROWS, 3)), columns=list("abc")).assign(
    shop=RNG.choice(list("xyz"), N_ROWS)
)
SIGNAL = X.a.to_numpy()
TIMES = RNG.exponential(np.exp(-SIGNAL))
CASES = {
    "counts": (RNG.poisson(np.exp(0.5 + SIGNAL)), {}),
    "costs": (RNG.lognormal(1.5 * SIGNAL, 1.6), {}),
    "wild": (SIGNAL + 0.3 * RNG.standard_cauchy(N_ROWS), {}),
    "grades": (pd.qcut(SIGNAL + RNG.normal(size=N_ROWS), 4, labels=list("DCBA")), {}),
    "survival": (pd.DataFrame({"days": TIMES.clip(max=2), "died": TIMES < 2}), {"horizon": 1}),
    "scorer": (np.where(TIMES < 0.08, "bad", "good"), {"scoring": make_scorer(fbeta_score, beta=2)}),
}


@pytest.mark.parametrize("case", CASES)
def test_everything_works(case, capsys):
    y, options = CASES[case]
    weights = np.linspace(1, 2, N_ROWS)
    model = SeparabilityDiagnostic(target_mode="auto", **options)
    report = model.fit(X, y, sample_weight=weights, groups=np.arange(N_ROWS) % 100).report_
    assert report.recommended_probe == "linear"
    assert not report.errors
    assert model.score(X, y) == pytest.approx(report.score, abs=0.06)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))

    main(["schema", "diagnose"])
    stored = report.to_json(terse=False)
    jsonschema.validate(json.loads(stored), json.loads(capsys.readouterr().out))
    again = DiagnosticReport.from_json(stored)
    assert str(again) == str(report)
    assert "<svg" in again.to_html()
    assert compare([report, again]).table["score"][0] >= report.score
    assert again.evaluation.metrics.available() == report.evaluation.metrics.available()
    assert str(again.evaluation.metrics.summarize()) == str(report.evaluation.metrics.summarize())

    evaluation = report.evaluation
    assert len(evaluation.get_predictions("linear")["row"]) >= N_ROWS
    assert str(report.learning_curve())
    assert str(report.nonlinear_terms())
    assert str(evaluation.drivers())
    assert "Error" not in str(evaluation.checks.summarize())
    assert "a" in evaluation.inspection.permutation_importance("linear")["column"]
    assert str(evaluation.inspection.coefficients("linear"))
    assert str(evaluation.data)
    if case in ("survival", "scorer"):
        assert evaluation.curves("linear").to_html()
    if case != "survival":
        assert str(report.suspect_rows())


@pytest.mark.parametrize("case", ["counts", "grades", "survival"])
def test_networks_and_a_preprocessor(case):
    options = {"mlp_probes": True, "preprocessor": FunctionTransformer(), "budget": "fast"}
    report = diagnose(X.iloc[:200], CASES[case][0][:200], **options)
    assert not report.errors
    assert report.recommended_probe


@pytest.mark.parametrize("case", ["counts", "costs", "grades", "survival"])
def test_the_blend_is_as_good_as_the_linear_truth(case):
    y = CASES[case][0]
    study = diagnose(X, y, budget="fast", topology="off").evaluation._study
    ceiling = measure_ceiling(study, Ladder(study.cohort), "linear")
    assert ceiling.scores.points[BLEND] == pytest.approx(ceiling.scores.points["linear"], abs=0.02)
    assert ceiling.estimator.fit(X, y).score(X, y) > ceiling.scores.points[BLEND] - 0.02


def test_the_command_line_takes_an_event_and_its_label(tmp_path, capsys):
    path = tmp_path / "patients.csv"
    X.assign(days=TIMES.clip(max=2), state=np.where(TIMES < 2, "dead", "alive")).to_csv(path, index=False)
    command = ["diagnose", str(path), "--json", "-"]
    main([*command, "--target", "days", "--event", "state", "--positive", "dead", "--horizon", "1"])
    target = json.loads(capsys.readouterr().out)["target"]
    assert (target["kind"], target["horizon"]) == ("survival", 1)
    assert target["positive_share"] == pytest.approx(np.mean(TIMES < 2))
    main([*command, "--target", "state", "--drop", "days", "--positive", "dead"])
    assert json.loads(capsys.readouterr().out)["target"]["positive"] == "dead"
