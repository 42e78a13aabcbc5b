"""Columns, rows and arguments in another order never pass in silence."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from separatix import SeparabilityDiagnostic, diagnose, evaluate
from separatix._probes.estimator import Probe
from separatix.data.tables import TableEncoder

N = 150
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(N, 3)), columns=list("abc"))
y = X["a"] + rng.normal(size=N) / 2 > 0
FRAMES = {
    "names": X,
    "numbers": X.set_axis([7, 8, 9], axis=1),
    "positions": X.set_axis(range(3), axis=1),
    "mixed": X.set_axis(["a", 1, 2.5], axis=1),
    "levels": X.set_axis(pd.MultiIndex.from_product([["size"], list("abc")]), axis=1),
    "polars": pl.from_pandas(X),
    "pyarrow": pa.table(X),
}


def turned(frame):
    if isinstance(frame, pd.DataFrame):
        return frame.iloc[:, [1, 0, 2]]
    return frame.select(["b", "a", "c"])


@pytest.mark.parametrize("form", FRAMES)
def test_reordered_columns_are_refused(form):
    frame = FRAMES[form]
    fitted = SeparabilityDiagnostic(budget="fast").fit(frame, y)
    models = [
        fitted,
        fitted.estimator_,
        fitted.report_.evaluation.get_estimator("knn"),
        Probe().fit(frame, y),
    ]
    calls = [method for model in models for method in (model.predict, model.predict_proba)]
    calls += [lambda rows, model=model: model.score(rows, y) for model in models]
    terms = fitted.report_.nonlinear_terms().transformer
    for call in (*calls, terms.transform, terms.fit):
        call(frame)
        with pytest.raises(ValueError, match="same order"):
            call(turned(frame))


@pytest.mark.parametrize("form", ["names", "numbers", "polars"])
def test_so_they_are_in_front_of_a_preprocessor(form):
    fitted = SeparabilityDiagnostic(budget="fast", preprocessor=StandardScaler()).fit(FRAMES[form], y)
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(turned(FRAMES[form]))


@pytest.mark.parametrize("index", [np.arange(N), [f"row {row}" for row in range(N)]], ids=["numbers", "text"])
@pytest.mark.parametrize("name", ["y", "groups", "sample_weight"])
def test_an_index_in_another_order(name, index):
    frame = X.set_axis(index)
    columns = {"y": y.to_numpy(), "groups": np.arange(N) // 3, "sample_weight": 1 + np.arange(N) % 2}
    given = {key: pd.Series(values, index) for key, values in columns.items()}
    assert "same index" not in str(diagnose(frame, **given, budget="fast"))
    given[name] = given[name][::-1]
    message = f"X and {name} have the same index in different orders"
    with pytest.raises(ValueError, match=message):
        diagnose(frame, **given)
    with pytest.raises(ValueError, match=message):
        evaluate(LogisticRegression(), frame, **given)
    report = SeparabilityDiagnostic(budget="fast").fit(frame, **given).report_
    assert message in report.recommendation_text and message in " ".join(str(report).split())


def test_permutation_test_score_shuffles_a_series_and_is_not_refused():
    diagnostic = SeparabilityDiagnostic(budget="fast", topology="off")
    score, shuffled, _ = permutation_test_score(diagnostic, X, y, cv=2, n_permutations=2, random_state=0)
    assert shuffled.max() < 0.65 < 0.75 < score


def test_diagnose_takes_groups_and_weights_only_by_name():
    with pytest.raises(TypeError, match="positional"):
        diagnose(X, y, np.arange(N) // 3)


def test_a_pyarrow_table_gives_the_answers_of_a_pandas_frame():
    frame = X.assign(
        b=X["b"].mask(X["c"] > 1),
        town=np.where(y ^ (X["c"] > 1), "Oslo", "Rome"),
        size=pd.Categorical(np.where(X["b"] > 0, "S", "L")),
        seen=pd.date_range("2024", periods=N)[np.random.default_rng(0).permutation(N)],
    )
    own = make_pipeline(TableEncoder(), Probe())

    def answers(features, target, groups):
        fitted = SeparabilityDiagnostic(budget="fast").fit(features, target, groups=groups)
        evaluations = fitted.report_.evaluation, evaluate(own, features, target, cv=3, groups=groups)
        importances = [each.inspection.permutation_importance(n_repeats=2) for each in evaluations]
        assert sorted(importances[0]["column"]) == sorted(frame.columns)
        scores = [each.metrics.accuracy()["mean"] for each in evaluations]
        numbers = [
            fitted.predict_proba(features)[:, 1],
            *scores,
            *(each["importance"] for each in importances),
        ]
        return fitted.predict(features), np.concatenate(numbers), diagnose(features, target).recommendation

    groups = np.arange(N) // 3
    arrow = answers(pa.table(frame), pa.chunked_array([y.to_numpy()]), pa.array(groups))
    pandas = answers(frame, y, groups)
    assert_array_equal(arrow[0], pandas[0])
    assert_allclose(arrow[1], pandas[1], atol=1e-6)
    assert arrow[2] == pandas[2]
