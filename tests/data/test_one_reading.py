"""Scores count every row, and every feature reads the cells as the probes do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import KFold, cross_val_score

from separatix import SeparabilityDiagnostic, diagnose, evaluate

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 3))
y = 20 + 3 * X[:, 0] - X[:, 1] + rng.normal(size=300)
CODED = np.arange(300) % 15 == 0
WEIGHTS = rng.uniform(0.5, 2, 300)


@pytest.mark.parametrize("code", [99, -999, 9999.9])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_score_counts_the_rows_that_fit_left_out(code, weights):
    given = np.where(CODED, code, y)
    fitted = SeparabilityDiagnostic(target_mode="regression", budget="fast").fit(X, given, weights)
    assert fitted.report_.sampling["n_without_target"] == CODED.sum()
    expected = r2_score(given, fitted.predict(X), sample_weight=weights)
    assert expected < 0.1 and fitted.score(X, given, weights) == pytest.approx(expected)


def test_score_counts_a_code_in_one_of_several_targets():
    Y = np.c_[np.where(CODED, -999, y), X[:, 2]]
    fitted = SeparabilityDiagnostic(
        target_mode="regression", budget="fast", scoring="neg_mean_absolute_error"
    )
    assert fitted.fit(X, Y).score(X, Y) == pytest.approx(-mean_absolute_error(Y, fitted.predict(X)))


@pytest.mark.parametrize("code", [99, -999])
def test_evaluate_trains_and_scores_on_every_row(code):
    given = np.where(CODED, code, y)
    found = evaluate(LinearRegression(), X, given, cv=KFold(3))
    expected = cross_val_score(LinearRegression(), X, given, cv=KFold(3))
    assert found.metrics.r2()["mean"][0] == pytest.approx(expected.mean())
    assert len(evaluate(LinearRegression(), X, given).get_predictions()["row"]) == 300
    fitted = LinearRegression().fit(X, y)
    assert evaluate(fitted, X, given).metrics.r2()["mean"][0] == pytest.approx(fitted.score(X, given))


def with_cell(cell):
    """Two columns that say the same, and have the same gaps."""
    values = np.c_[X, X[:, 0] + X[:, 2] / 1000]
    values[CODED, 0] = cell
    values[np.roll(CODED, 1), 3] = cell
    return values


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("code", [-999, 9999])
def test_a_sentinel_is_a_missing_cell_to_every_feature(container, code):
    coded, blank = (diagnose(container(with_cell(cell)), y, budget="fast") for cell in (code, np.nan))
    columns = coded.evaluation.data.columns()
    assert_allclose(columns["mean"], np.nanmean(with_cell(np.nan), axis=0))
    assert_allclose(columns["missing"], [1 / 15, 0, 0, 1 / 15])
    assert coded.metrics["checks"] == blank.metrics["checks"]
    found = coded.evaluation.checks.summarize().findings
    assert found == blank.evaluation.checks.summarize().findings
    assert {each["code"]: each["severity"] for each in found}["collinear_columns"] != "passed"
    drivers = coded.drivers(n_permutations=99)
    assert drivers.drivers == blank.drivers(n_permutations=99).drivers
    assert drivers.per_attribute[0].q2_cv > 0.8


@pytest.mark.parametrize("count", [7, 250])
def test_a_table_of_counts_is_told_to_repeat_its_rows(count):
    cells = np.array([[dose, sex, sick] for dose in range(4) for sex in (0, 1) for sick in (0, 1)])
    counts = count * np.where(cells[:, 2], 1 + 3 * cells[:, 0], 10 - 3 * cells[:, 0])
    report = diagnose(cells[:, :2], cells[:, 2], sample_weight=counts, budget="fast")
    assert report.recommended_probe is None and "repeat each row" in report.summary["next_step"]
    rows = np.repeat(cells, counts, axis=0)
    assert diagnose(rows[:, :2], rows[:, 2], budget="fast").recommendation == "linear_likely_sufficient"
    shares = diagnose(cells[:, :2], cells[:, 2], sample_weight=counts / counts.sum(), budget="fast")
    assert "repeat each row" not in str(shares)
