"""Target statistics of categories and codes: as strong as they should be, and never a leak."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from separatix import SeparabilityDiagnostic, diagnose


def scores(report):
    return {name: entry["r2_uniform_average"] for name, entry in report.metrics["probes"].items()}


def rated(seed, n_levels=400, n_rows=4000):
    """Return codes, a column, a target that adds their effects, and the share that can be explained."""
    rng = np.random.default_rng(seed)
    code, x = rng.integers(n_levels, size=n_rows), rng.normal(size=n_rows)
    y = rng.normal(size=n_levels)[code] + 0.5 * x + 0.5 * rng.normal(size=n_rows)
    return code, x, y, 1 - 0.25 / y.var()


@pytest.mark.parametrize(
    "spelled", [lambda code: 1000 + 3 * code, lambda code: [f"L{each}" for each in code]]
)
def test_an_additive_effect_of_many_levels_is_linear_and_nearly_all_found(spelled):
    code, x, y, possible = rated(0)
    X = pd.DataFrame({"lecturer": spelled(code), "x": x})
    model = SeparabilityDiagnostic(target_mode="regression", budget="fast").fit(X[:3000], y[:3000])
    assert model.recommend_ == "linear_likely_sufficient"
    assert r2_score(y[3000:], model.predict(X[3000:])) > possible - 0.08
    assert scores(model.report_)["smooth_spline"] > possible - 0.12


def test_levels_that_say_nothing_give_no_signal():
    code, x, _, _ = rated(1, n_levels=1500)
    X = pd.DataFrame({"number": code, "text": [f"L{each}" for each in code[::-1]], "x": x})
    report = diagnose(X, np.random.default_rng(2).normal(size=4000), budget="fast")
    assert min(score for name, score in scores(report).items() if name != "knn") > -0.03
    assert max(scores(report).values()) < 0.005


def test_a_smooth_curve_in_whole_numbers_is_no_code():
    rng = np.random.default_rng(3)
    age = rng.integers(18, 90, 3000)
    report = diagnose(np.c_[age, rng.normal(size=3000)], ((age - 54) / 20) ** 2 + rng.normal(size=3000))
    assert report.recommendation == "smooth_nonlinear_recommended"


def test_a_folds_statistics_ignore_its_own_test_targets():
    code, x, y, _ = rated(4)
    X, train, test = np.c_[code, x], np.arange(3000), np.arange(3000, 4000)
    predictions = []
    for target in (y, np.r_[y[train], y[test][::-1]]):
        evaluation = diagnose(X, target, cv=[(train, test)]).evaluation
        predictions.append(evaluation.get_predictions("linear_screened")["prediction"])
    np.testing.assert_allclose(*predictions, atol=1e-3)


def test_the_report_names_whole_numbers_that_were_read_as_codes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"same": 1.0, "age": rng.integers(20, 80, 3000), "shop": rng.integers(0, 150, 3000)})
    y = rng.normal(size=150)[X["shop"]] + X["age"] / 20 + rng.normal(size=3000)
    reasons = diagnose(X, y, cv="shuffled").summary["reasons"]
    (note,) = (each for each in reasons if "as codes" in each)
    assert "'shop'" in note and "'age'" not in note
