"""A stored field that is lost or retyped is refused by name on loading, or else does no harm."""

import gzip
import json
from contextlib import contextmanager
from pathlib import Path

import pytest
from sklearn.datasets import make_moons

from separatix import DiagnosticReport, Evaluation, compare, diagnose

RELEASED = json.loads(gzip.decompress((Path(__file__).parent / "stored" / "full-v1.json.gz").read_bytes()))
LOST = object()


def places(value, path=()):
    """Yield each field's holder and path. One item stands for a list, and two for the models."""
    keys = list(value) if isinstance(value, dict) else [0] if isinstance(value, list) and value else []
    for key in keys:
        yield value, (*path, key)
        is_another_model = path[-1:] in [("probes",), ("models",), ("predictions",)] and key != "linear"
        if not is_another_model and (path[-1:] != ("comparisons",) or key == keys[0]):
            yield from places(value[key], (*path, key))


@contextmanager
def damaged(holder, key, value):
    before = holder.copy()
    if value is LOST:
        del holder[key]
    else:
        holder[key] = value
    yield
    holder.clear()
    (holder.update if isinstance(holder, dict) else holder.extend)(before)


def mishandled(stored, load, use):
    for holder, path in list(places(stored)):
        key = path[-1]
        other = 7 if isinstance(holder[key], str) else "seven"
        for value in (other,) if key == 0 else (LOST, other, None):
            with damaged(holder, key, value):
                try:
                    loaded = load(stored)
                except ValueError as error:
                    name = next(part for part in reversed(path) if part != 0)
                    if name not in str(error) and name != "schema_version":
                        yield path, value, str(error)
                    continue
                try:
                    use(loaded)
                except Exception as error:
                    yield path, value, repr(error)


@pytest.fixture(scope="module")
def report():
    return diagnose(*make_moons(120, noise=0.2, random_state=0), budget="fast")


def test_every_field_of_a_report(report):
    def use(loaded):
        return str(loaded), loaded.to_html(), loaded.plausible_family_set

    assert list(mishandled(report.to_dict(), DiagnosticReport.from_dict, use)) == []


def test_every_field_of_an_evaluation(report):
    def use(loaded):
        return str(loaded), loaded.get_predictions()

    assert list(mishandled(report.evaluation.to_dict(terse=False), Evaluation.from_dict, use)) == []


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("metrics.probes", [], "'metrics.probes' must be an object, not \\[\\]"),
        ("metrics.primary_metrics", [], "'metrics.primary_metrics' is empty"),
        ("metrics.probe_evaluation.test_rows", LOST, "test_rows' is missing"),
        ("confidence", "total", "'confidence' must be one of"),
        ("evaluation.rows", LOST, "'evaluation.rows' is missing"),
        ("metrics.probes.linear.scores", {}, "is missing, though it has an interval"),
        ("view.x", [1.0], "'view.x' has 1 entries"),
        ("evaluation.rows.weights", [1.0], "'evaluation.rows.weights' has 1 entries"),
        ("evaluation.rows.splits", [{"train": None, "test": [10**6]}], "must hold positions"),
        ("evaluation.rows.predictions.linear.dtype", "real", "must name a NumPy type"),
    ],
)
def test_a_released_report_is_checked_before_it_is_upgraded(path, value, message):
    stored = holder = RELEASED["reports"]["labels"]
    *parents, key = path.split(".")
    for parent in parents:
        holder = holder[parent]
    with damaged(holder, key, value), pytest.raises(ValueError, match=message):
        DiagnosticReport.from_dict(stored)


def test_compare_checks_dicts_too(report):
    stored = report.to_dict()
    del stored["evaluation"]["models"]["linear"]["scores"]
    with pytest.raises(ValueError, match=r"'models\.linear\.scores' is missing"):
        compare([report, stored])


def test_the_settings_of_a_target_are_read_on_loading():
    stored = RELEASED["reports"]["quantity"]
    with (
        damaged(stored["evaluation"]["rows"], "target_settings", {"scale": {"link": 7}}),
        pytest.raises(ValueError, match="target_settings' does not fit"),
    ):
        DiagnosticReport.from_dict(stored)
