"""What a released version stored still opens, whole."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from separatix import DiagnosticReport, Evaluation, compare, make_probe_estimator


def read(name):
    return json.loads(gzip.decompress((Path(__file__).parent / "stored" / name).read_bytes()))


STORED = read("full-v1.json.gz")
WITH_SETTINGS = read("full-v1-settings.json.gz")["reports"]  # has holds_for, and no top_columns
REPORTS = STORED["reports"] | {f"later {name}": report for name, report in WITH_SETTINGS.items()}


def lost(stored, read, path=""):
    """Yield the places where something that was stored is missing or changed."""
    if isinstance(stored, dict) and isinstance(read, dict):
        for key, value in stored.items():
            yield from lost(value, read.get(key, "(absent)"), f"{path}.{key}")
    elif isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        for pair in zip(stored, read, strict=True):
            yield from lost(*pair, path)
    elif read != (pytest.approx(stored) if isinstance(stored, float) else stored):
        yield path


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_opens_whole_and_still_answers(name):
    stored = REPORTS[name]
    report = DiagnosticReport.from_dict(stored)
    assert list(lost(stored, report.to_dict(terse=False))) == []
    assert report.summary["headline"] in str(report) and report.summary["headline"] in report.to_html()
    assert report.top_columns == [] and report.p_value is None
    if report.recommended_probe:
        assert report.suspect_rows().n_checked == report.sampling["n_rows"]
    assert compare([report, stored]).table["gap"][-1] <= 0


def test_an_evaluation_opens_whole():
    stored = STORED["evaluation"]
    evaluation = Evaluation.from_dict(stored)
    assert list(lost(stored, evaluation.to_dict(terse=False))) == []
    expected = stored["models"]["GaussianNB"]["scores"]["accuracy"]["score"]
    assert evaluation.metrics.accuracy()["pooled"] == [pytest.approx(expected)]


@pytest.mark.parametrize("name", STORED["reports"])
def test_every_recipe_rebuilds_a_model_that_learns(name):
    metrics = STORED["reports"][name]["metrics"]
    entries = metrics["probes"] | metrics["mlp_probes"]["architectures"]
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = {"labels": X > 0, "quantity": X[:, 0]}.get(name, X[:, 0] > 0)
    for probe, entry in entries.items():
        model = make_probe_estimator(entry["probe_recipe"], "ignore").fit(X[:200], y[:200])
        assert (model.score(X[200:], y[200:]) > 0.8) == (probe != "dummy"), probe
