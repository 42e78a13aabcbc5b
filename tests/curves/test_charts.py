import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import auc, average_precision_score, roc_curve

from separatix.curves import CalibrationDisplay, RocCurveDisplay, performance_table
from separatix.curves._displays import DISPLAYS

P, Y, T = [0.1, 0.4, 0.6, 0.9], [0, 0, 0, 1], [5, 7, 6, 2]


def owners(table, kind):
    return [(line.name, line.population, line.horizon) for line in table.chart(kind).references]


def test_models_share_their_populations_lines():
    table = performance_table({"a": P, "b": P}, Y)
    assert owners(table, "gains") == [("random_guess", None, None), ("perfect_model", "all", None)]


def test_populations_and_horizons_keep_their_own_lines_at_equal_risk():
    table = performance_table({"a": P, "b": P}, {"a": Y, "b": Y}, times={"a": T, "b": T}, horizons=[3, 4])
    assert owners(table, "decision")[1:] == [("treat_all", name, h) for name in "ab" for h in (3, 4)]
    colours = [line.color for line in table.chart("decision").lines]
    assert colours == [0, 1, 2, 3, None, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("kind", "heights"),
    [
        ("roc", {"random_guess": 0.5}),
        ("precision_recall", {"random_guess": 0.25}),
        ("gains", {"random_guess": 0.5, "perfect_model": 1}),
        ("lift", {"random_guess": 1, "perfect_model": 2}),
        ("decision", {"treat_none": 0, "treat_all": -0.5}),
        ("interventions_avoided", {"treat_all": 0, "treat_none": 50}),
        ("calibration", {"perfect_calibration": 0.5}),
    ],
)
def test_reference_heights_at_one_half(kind, heights):
    lines = performance_table(P, Y).chart(kind).references
    assert {line.name: np.interp(0.5, line.x, line.y) for line in lines} == pytest.approx(heights)


@pytest.mark.parametrize("kind", DISPLAYS)
@pytest.mark.parametrize("stratified_by", ["probability_threshold", "ppcr"])
def test_each_display_draws_its_chart_with_names_as_text(kind, stratified_by):
    table = performance_table({r"$\bad$": P, "_flat": [0.5] * 4}, Y, stratified_by=stratified_by)
    display = table.plot(kind, ax=Figure().subplots())
    display.figure_.draw_without_rendering()
    assert type(display) is DISPLAYS[kind]
    assert [text.get_text() for text in display.ax_.get_legend().texts][:2] == [r"\$\bad\$", "_flat"]
    for artist, line in zip(display.lines_, display.chart.lines, strict=True):
        assert_allclose(artist.get_xydata(), np.c_[line.x, line.y])


def test_calibration_can_show_bins_alone():
    display = performance_table(P, Y).plot("calibration", ax=Figure().subplots(), method="binned")
    assert isinstance(display, CalibrationDisplay)
    assert [artist.get_linestyle() for artist in display.lines_] == ["None", "-"]


def test_from_estimator_matches_scikit_learn():
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = np.where(X.sum(1) > 0, "yes", "no")
    model = LogisticRegression().fit(X[:, :1], y)
    display = RocCurveDisplay.from_estimator(model, X[:, :1], y, pos_label="no", ax=Figure().subplots())
    expected = roc_curve(y == "no", model.predict_proba(X[:, :1])[:, 0], drop_intermediate=False)
    assert_allclose(display.lines_[0].get_xydata(), np.c_[expected[:2]])


def test_chart_data_is_small_strict_json():
    p = np.random.default_rng(0).random(2000)
    data = performance_table(p, np.arange(2000) % 2).chart_data(list(DISPLAYS), max_points=40)
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    roc = data["roc"]["lines"][0]
    assert (len(roc["x"]), roc["x"][0], roc["x"][-1]) == (40, 0, 1)


def test_html_has_a_section_per_series_and_escapes_names():
    html = performance_table({"<i>a": P, "b": P}, Y, by=0.5)._repr_html_()
    assert (html.count("<details"), html.count('scope="row"')) == (2, 6)
    assert "&lt;i&gt;a" in html and "<i>" not in html and "nan" not in html


@pytest.mark.parametrize("p", [[0.5] * 4, [0.9, 0.1, 0.1, 0.1], [0.9, 0.9, 0.9, 0.1]])
def test_the_area_drawn_under_tied_precision_is_the_average_precision(p):
    y = [1, 0, 0, 1]
    line = performance_table(p, y).chart("precision_recall").lines[0]
    assert auc(line.x, line.y) == pytest.approx(average_precision_score(y, p))
