import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from separatix import diagnose
from separatix._display.markup import tag
from separatix._files import write_whole
from separatix._report.comparison import compare
from separatix._report.diagnostic import DiagnosticReport

OVERFLOW = """() => {
    document.querySelectorAll("details").forEach(each => each.open = true);
    const boxes = [document.documentElement, ...document.querySelectorAll("figure .sx-scroll")];
    return Math.max(...boxes.map(each => each.scrollWidth - each.clientWidth));
}"""
HOST_STYLES = """() => [...document.querySelectorAll("html, body, #host, #host *")].map(each => {
    const style = getComputedStyle(each);
    const names = [...style].filter(name => !/^(block-size|height|.*-origin)$/.test(name));
    return names.map(name => style.getPropertyValue(name)).join();
})"""
QUESTIONS = ["Signal", "How good", "Holds for", "Columns", "Next"]
COLOURS = "() => ['color', 'backgroundColor'].map(name => getComputedStyle(document.body)[name])"


@pytest.fixture(scope="module")
def browser_tab():
    playwright = pytest.importorskip("playwright.sync_api", reason="the page tests need playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the page tests need chromium on PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        yield browser.new_page(viewport={"width": 360, "height": 740})


@pytest.fixture
def show(browser_tab, tmp_path):
    """Open HTML from a file at phone width, and fail if it asks for anything else."""
    path, asked = tmp_path / "page.html", []

    def record(request):
        asked.append(request.url)

    def opened(html):
        write_whole(path, html)
        browser_tab.goto(path.as_uri())
        return browser_tab

    browser_tab.on("request", record)
    yield opened
    browser_tab.remove_listener("request", record)
    assert set(asked) == {path.as_uri()}


def test_every_page_fits_a_phone_and_leads_with_the_verdict(report, show):
    tab = show(report.to_html())
    assert tab.evaluate(OVERFLOW) == 0
    assert tab.inner_text("h1") == report.summary["headline"]
    assert all(alert in tab.inner_text("header") for alert in report.summary["alerts"])
    text = tab.text_content("main")
    assert all(each in text for each in [*report.warnings, *(error["name"] for error in report.errors)])
    questions = tab.locator("header dt").all_inner_texts()
    assert questions == [each for each in QUESTIONS if each in questions]
    assert questions == QUESTIONS or not report.recommended_probe
    assert tab.locator("h2").all_inner_texts()[-3:] == [
        "Caveats",
        "How the columns were read",
        "About this run",
    ]


def test_names_stay_text(report_of, odd_names, show):
    tab = show(report_of("named").to_html())
    assert tab.locator("script, img, [onerror]").count() == 0
    for place in (".sx-forest th", ".sx-words td", "svg text"):
        assert set(odd_names) <= set(tab.locator(place).all_text_contents())
    assert set(odd_names) == set(tab.locator("header .sx-estimates th").all_text_contents())
    assert "<script>&amp;" in tab.locator(".sx-key span").all_text_contents()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_colour_schemes_are_legible(report_of, show, scheme):
    tab = show(report_of("moons").to_html())
    tab.emulate_media(color_scheme=scheme)
    text, paper = (sum(map(int, colour[4:-1].split(","))) / 3 for colour in tab.evaluate(COLOURS))
    assert (paper - text if scheme == "light" else text - paper) > 180


def test_a_marker_sits_at_its_score_on_the_axis(report_of, show):
    report = report_of("moons")
    ladder = show(report.to_html()).locator(".sx-forest").first
    marks = [float(label) for label in ladder.locator("tfoot text").all_text_contents()]
    boxes = [
        each.bounding_box()
        for each in (*ladder.locator("tfoot line").all(), ladder.locator(".sx-recommended path"))
    ]
    first, *_, last, marker = (box["x"] + box["width"] / 2 for box in boxes)
    drawn = marks[0] + (marker - first) / (last - first) * (marks[-1] - marks[0])
    assert drawn == pytest.approx(
        report.metrics["probes"][report.recommended_probe]["balanced_accuracy"], abs=0.005
    )


def test_notebook_views_style_nothing_outside_themselves(report_of, show):
    report = report_of("moons")
    evaluation = report.evaluation
    views = [report, evaluation, report.curves(by=0.25), evaluation.checks.summarize(), compare([report])]
    host = "<!doctype html><div id=host><h1>a</h1><p class=sx-note>b<table><td>c</table><svg></svg></div>"
    before = show(host).evaluate(HOST_STYLES)
    tab = show(host + "".join(view._repr_html_() for view in views))
    assert tab.evaluate(HOST_STYLES) == before
    assert len(set(tab.locator("style").all_text_contents())) == 1
    assert tab.evaluate(OVERFLOW) == 0


def test_two_classes_get_four_curves_with_bands(report_of, show):
    report = report_of("moons")
    tab = show(report.to_html())
    assert tab.locator(".sx-charts figcaption").all_inner_texts() == [
        "ROC curve",
        "Precision-recall curve",
        "Decision curve",
        "Calibration",
    ]
    assert tab.locator(".sx-charts figure").first.locator("polygon").count() == 3
    assert tab.locator(".sx-key:has(+ .sx-charts) span").all_inner_texts() == [
        report.recommended_probe,
        "linear",
        "naive Bayes",
    ]


@pytest.mark.parametrize(("pos_label", "event"), [(None, "churn"), ("stay", "stay")])
def test_the_curves_are_captioned_with_their_own_class(pos_label, event):
    X = np.random.default_rng(0).normal(size=(200, 3))
    report = diagnose(X[:, :2], np.where(X.sum(1) > 1, "churn", "stay"), pos_label=pos_label, budget="fast")
    assert report.curves().chart("roc").title.endswith(f"(positive: {event})")
    assert f"probabilities of class {event}," in report.to_html()


@pytest.mark.parametrize("case", ["regression", "multilabel", "many_classes", "too_few_rows"])
def test_other_targets_and_training_scores_get_no_curves(report_of, case):
    assert "ROC" not in report_of(case).to_html()


def test_a_regression_page_draws_each_bin_at_its_values(report_of, show):
    report = report_of("regression")
    bins = report.target["by_prediction"]
    for each, n_dots in ((report, 300), (DiagnosticReport.from_json(report.to_json()), 0)):
        picture = show(each.to_html()).get_by_label("Predicted against actual")
        assert picture.locator("g circle").count() == n_dots
        means = picture.locator("circle.sx-fill").all()
        for key, axis, sign in (("predicted", "cx", 1), ("actual", "cy", -1)):
            drawn = [float(mean.get_attribute(axis)) for mean in means]
            assert sign * np.corrcoef(drawn, [found[key] for found in bins])[0, 1] > 0.9999


def test_a_notebook_shows_the_answers_and_folds_the_rest(report_of, show):
    tab = show("<!doctype html>" + report_of("moons")._repr_html_())
    assert tab.locator("dt:visible").all_inner_texts() == QUESTIONS
    assert tab.locator("h2:visible").count() == 0 < tab.locator("h2").count()


def test_a_stored_report_gives_the_same_page(report):
    assert DiagnosticReport.from_json(report.to_json(terse=False)).to_html() == report.to_html()
    terse = DiagnosticReport.from_json(report.to_json()).to_html()
    assert "<polyline" not in terse
    assert ("terse=False" in terse) != report.recommendation.startswith("insufficient")


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters() | st.sampled_from("<>\"'&\ud800")))
def test_no_text_adds_markup_or_fails_to_encode(text):
    html = tag("p", text, title=text).encode()
    assert (html.count(b"<"), html.count(b">"), html.count(b'"')) == (2, 2, 2)


def test_the_page_is_written_as_it_is_returned(report_of, tmp_path):
    assert report_of("regression").to_html(tmp_path / "a.html") == (tmp_path / "a.html").read_text("utf-8")
    assert os.listdir(tmp_path) == ["a.html"]


def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    write_whole(tmp_path / "a", "old")
    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_whole(tmp_path / "a", "new")
    assert os.listdir(tmp_path) == ["a"] and (tmp_path / "a").read_text() == "old"


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions and links")
def test_permissions_are_ordinary_and_links_are_followed(tmp_path):
    new, old, link = tmp_path / "new", tmp_path / "old", tmp_path / "link"
    write_whole(new, "")
    old.write_text("")
    assert new.stat().st_mode == old.stat().st_mode
    old.chmod(0o600)
    link.symlink_to(old)
    write_whole(link, "text")
    assert link.is_symlink() and old.read_text() == "text" and stat.S_IMODE(old.stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["missing/a.html", "."])
def test_an_error_names_the_callers_path(tmp_path, name):
    with pytest.raises(OSError) as caught:
        write_whole(tmp_path / name, "text")
    assert caught.value.filename == str(tmp_path / name) and not os.listdir(tmp_path)
