"""Sparse input costs what its filled cells cost. An array as long as this width could not be allocated."""

import numpy as np
import pytest
from scipy import sparse

from separatix import SeparabilityDiagnostic, diagnose
from separatix._arrays import select_columns

WIDTH = 2**44
STEP = 2**33  # between the filled columns


def widened(X):
    X = sparse.csr_array(X)
    return sparse.csr_array((X.data, X.indices.astype(np.int64) * STEP, X.indptr), (X.shape[0], WIDTH))


def table(n_columns, density):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, n_columns)) * (rng.random((300, n_columns)) < density)
    X[:, 1:7] = rng.normal(size=(300, 6))
    return X, X[:, 3] + rng.normal(size=300) / 2


@pytest.mark.parametrize(("n_columns", "density"), [(20, 0.1), (600, 0.02)])
@pytest.mark.parametrize("mode", ["classification", "regression"])
def test_empty_columns_change_nothing(n_columns, density, mode):
    X, y = table(n_columns, density)
    y = y if mode == "regression" else (y > 0).astype(int)
    narrow, wide = (
        SeparabilityDiagnostic(target_mode=mode, budget="fast", random_state=0).fit(each, y)
        for each in (sparse.csr_array(X), widened(X))
    )
    report = wide.report_
    assert report.errors == [] and report.preprocessing["n_columns"] == WIDTH
    assert [check for check in report.metrics["checks"] if check["severity"] == "error"] == []
    assert report.score == pytest.approx(narrow.report_.score)
    np.testing.assert_allclose(wide.predict(widened(X)), narrow.predict(sparse.csr_array(X)), atol=0.05)
    assert report.to_html() and report.to_json(terse=False)


def test_messages_keep_the_callers_positions():
    X, y = table(20, 0.1)
    X[:, 9], X[:, 11], X[5, 2] = y > 0, np.arange(300) // 5, 1e9
    report = diagnose(widened(X), y > 0, budget="fast", group_column=11 * STEP)
    assert report.errors == [] and f"x{9 * STEP}" in str(report) and f"x{2 * STEP}" in report.to_json()


def test_copies_and_row_numbers_are_still_found():
    X, y = table(600, 0.02)
    copied = diagnose(widened(np.r_[X, X]), np.r_[y, y] > 0, budget="fast")
    assert copied.errors == [] and copied.grouping["n_copied_rows"] > 0
    X[:, 8] = np.argsort(np.argsort(y)) + 1
    order = np.argsort(y)
    numbered = diagnose(widened(X[order]), y[order] > 0, budget="fast")
    assert numbered.preprocessing["row_number_columns"] == [f"x{8 * STEP}"]


@pytest.mark.parametrize("columns", [[], [4], [7, 2, 7, 19]])
def test_select_columns_is_indexing(columns):
    X, _ = table(20, 0.1)
    chosen = select_columns(widened(X), [column * STEP for column in columns])
    np.testing.assert_array_equal(chosen.toarray(), X[:, columns])
