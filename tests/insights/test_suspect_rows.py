import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

from separatix import diagnose
from separatix._report.diagnostic import DiagnosticReport

PLANTED = [7, 120, 333]


def blobs():
    X, codes = make_blobs(450, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
    given = codes.copy()
    given[PLANTED] = (codes[PLANTED] + 1) % 3
    names = np.array(["ant", "bee", "cat"], dtype=object)
    return X, names[given], names[codes]


@pytest.fixture(scope="module")
def report():
    return diagnose(*blobs()[:2], budget="fast")


def test_flipped_classes_are_listed_with_their_true_values(report):
    (_, given, true), found = blobs(), report.suspect_rows()
    listed = {(each.row, each.given, each.suggested) for each in found.suspects}
    assert listed == {(row, given[row], true[row]) for row in PLANTED}
    assert found.table["suspicion"] == sorted(found.table["suspicion"], reverse=True)
    assert len(json.loads(json.dumps(found.to_dict(), allow_nan=False))["suspects"]) == 3
    assert found.plot().get_title("left").startswith("Suspect rows: 3 of 450")


def test_positions_are_the_callers_despite_gaps_copies_and_an_index():
    X, y, _ = blobs()
    y[:5] = None
    rows = np.r_[np.arange(450), np.arange(100, 300)]
    frame = pd.DataFrame(X[rows], index=np.arange(650)[::-1])
    found = diagnose(frame, y[rows], sample_weight=(rows != 333) * 1.0, budget="fast").suspect_rows()
    assert sorted(found.rows) == [7, 120, 470]


def test_a_wrong_label_is_named():
    X, _, true = blobs()
    y = pd.DataFrame({"bee": true == "bee", "cat": true == "cat"}).astype(int)
    y.loc[PLANTED, "cat"] ^= 1
    found = diagnose(X, y).suspect_rows()
    listed = {(each.row, each.output, each.suggested) for each in found.suspects}
    assert listed == {(row, "cat", true[row] == "cat") for row in PLANTED}


def test_a_wrong_value_stands_out_from_uneven_noise_and_an_unpredictable_target():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 3, size=(900, 2))
    true = np.exp(X[:, 0]) + X[:, 1]
    y = np.c_[true * (1 + 0.1 * rng.normal(size=900)), rng.standard_t(2, size=900) / 10]
    y[PLANTED, 0] += 20
    found = diagnose(X, y, budget="fast").suspect_rows()
    assert {(each.row, each.output) for each in found.suspects} == {(row, 0) for row in PLANTED}
    assert all(each.suggested == pytest.approx(true[each.row], abs=1.5) for each in found.suspects)


@pytest.mark.parametrize("grades", [[10, 20, 30, 40], ["poor", "fair", "good", "best"]])
def test_a_wrong_grade_is_given_as_a_grade_not_as_a_rank(grades):
    X = np.random.default_rng(0).normal(size=(400, 3))
    codes = np.digitize(X[:, 0], [-1, 0, 1])
    row = X[:, 0].argmin()
    codes[row] = 3
    y = pd.Series(pd.Categorical.from_codes(codes, grades, ordered=True))
    report = diagnose(X, y, target_mode="ordinal", budget="fast")
    first = report.suspect_rows().suspects[0]
    assert (first.row, first.given, first.suggested) == (row, grades[3], grades[0])
    assert all(each.given != each.suggested for each in report.suspect_rows(deviations=0.1).suspects)


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.integers(0, 1000), st.sampled_from([0.5, 2, 6]), st.sampled_from([0, 3]))
def test_clean_overlapping_classes_have_few_suspects(seed, strength, offset):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, 3))
    y = strength * X[:, 0] + rng.logistic(size=600) > offset
    assert len(diagnose(X, y, budget="fast").suspect_rows().rows) <= 0.03 * 600


@pytest.mark.parametrize("draw", [lambda rng: rng.random(400) < 0.08, lambda rng: rng.standard_t(2, 400)])
def test_noise_has_none(draw):
    rng = np.random.default_rng(0)
    found = diagnose(rng.normal(size=(400, 4)), draw(rng), budget="fast").suspect_rows()
    assert found.rows == [] and "no probe shows signal" in str(found)
    assert not found.plot().axison


def test_a_stored_report_answers_only_what_it_holds(report):
    full, terse = (DiagnosticReport.from_json(report.to_json(terse=terse)) for terse in (False, True))
    assert full.suspect_rows() == report.suspect_rows()
    with pytest.raises(ValueError, match="terse=False"):
        terse.suspect_rows()
    for question in (full.learning_curve, full.nonlinear_terms):
        with pytest.raises(ValueError, match="needs the training rows"):
            question()


def test_bad_arguments_and_too_few_rows_are_named(report):
    with pytest.raises(ValueError, match="confidence must be"):
        report.suspect_rows(confidence=90)
    with pytest.raises(ValueError, match="deviations must be"):
        report.suspect_rows(deviations=0)
    with pytest.raises(ValueError, match="max_terms must be"):
        report.nonlinear_terms(0)
    tiny = diagnose(*(part[:10] for part in blobs()[:2]))
    assert tiny.suspect_rows().rows == []
    for question in (tiny.learning_curve, tiny.nonlinear_terms):
        with pytest.raises(ValueError, match="needs a held-out comparison"):
            question()
