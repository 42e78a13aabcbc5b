"""The MLP probes: their trigger, their override and its audit."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from separatix import SeparabilityDiagnostic, diagnose, make_probe_estimator
from separatix._probes import registry
from separatix._probes.network import Network

MLP = "feedforward_mlp_recommended"
rng = np.random.default_rng(0)
X = rng.normal(size=(1000, 6))
STRIPES = np.sin(1.5 * X.sum(1)) > 0  # oblique to every column, and too fine for a kernel on six
FEW, WEAK = X[:120, :2], X[:120, 0] + X[:120, 2] > 0


def networks(X=FEW, y=WEAK, **parameters):
    report = diagnose(X, y, **{"budget": "fast", "mlp_probes": True, **parameters})
    section = report.metrics["mlp_probes"]
    audit = section["pairwise_comparison_audit"]
    assert (audit["method"], audit["scope"]) == ("paired_oof_bootstrap", "dummy_and_metric_strongest_simpler")
    assert (
        audit["resamples_requested"] == 200
        and list(audit["comparators_by_metric"]) == report.metrics["primary_metrics"]
    )
    assert report.recommendation != MLP and not section["recommendation_override"]
    return report, section, audit


@pytest.fixture
def brief(monkeypatch):
    first, *others = registry.MLP.probes
    small = replace(registry.PROBES[first], settings={"width": 8, "depth": 1, "epochs": 20})
    monkeypatch.setitem(registry.PROBES, first, small)
    for name in others:
        monkeypatch.delitem(registry.PROBES, name)


def test_oblique_stripes_need_a_network():
    fitted = SeparabilityDiagnostic(budget="fast", mlp_probes=True).fit(X, STRIPES)
    section = fitted.report_.metrics["mlp_probes"]
    best, audit = section["best_architecture"], section["pairwise_comparison_audit"]
    assert (
        fitted.recommend_ == MLP
        and section["required_comparators_complete"]
        and len(section["architectures"]) == 4
    )
    assert (audit["status"], audit["reason"], audit["resamples_used"]) == ("available", None, 200)
    simpler = section["aligned_comparators"]
    strongest = max(simpler, key=lambda name: simpler[name]["balanced_accuracy"])
    assert list(simpler) == list(fitted.report_.metrics["probes"]) and audit["resample_plan_id"]
    assert audit["comparators_by_metric"] == {
        "balanced_accuracy": {"dummy": "dummy", "strongest_simpler": strongest}
    }
    assert list(section["pairwise_comparisons"]) == [f"{best}__vs__dummy", f"{best}__vs__{strongest}"]
    assert "feedforward_mlp" not in fitted.plausible_family_set_.plausible_families
    assert best in str(fitted.report_)
    new = np.random.default_rng(1).normal(size=(1000, 6))
    assert fitted.score(new, np.sin(1.5 * new.sum(1)) > 0) > 0.75
    entry = section["architectures"][best]
    rebuilt = cross_val_score(make_probe_estimator(entry["probe_recipe"]), X, STRIPES, cv=3).mean()
    assert rebuilt == pytest.approx(entry["balanced_accuracy"], abs=0.08)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"mlp_probes": False}, "off"),
        ({"y": FEW[:, 0] > 0}, "skill"),
        ({"groups": np.zeros(120)}, "one group"),
        ({"X": FEW[:3], "y": [0, 1, 1]}, "too few"),
    ],
)
def test_the_audit_says_why_they_did_not_run(options, reason):
    _, section, audit = networks(**options)
    assert (audit["status"], audit["resamples_used"], audit["resample_plan_id"]) == ("not_run", 0, None)
    assert reason in audit["reason"] and section["pairwise_comparisons"] == {}


def test_networks_that_all_fail_are_listed_as_errors(monkeypatch):
    monkeypatch.setattr(Network, "fit", lambda learner, batch: 1 / 0)
    report, _, audit = networks()
    assert audit["status"] == "not_run" and "ZeroDivisionError" in audit["reason"]
    assert len(report.errors) == 4


@pytest.mark.usefixtures("brief")
def test_too_few_groups_to_resample_leave_the_audit_unavailable():
    _, section, audit = networks(groups=np.arange(120) % 3)
    assert (audit["status"], audit["resample_plan_id"]) == ("unavailable", None) and audit["reason"]
    assert section["architectures"] and section["pairwise_comparisons"] == {}


@pytest.mark.usefixtures("brief")
@pytest.mark.parametrize("kind", ["classes", "labels", "quantities"])
def test_grouped_networks_cannot_recognise_subjects(kind):
    groups = np.arange(240) % 40
    noise = np.random.default_rng(1).normal(size=(40, 3))[groups]
    y = {"classes": noise.argmax(1), "labels": noise > 0, "quantities": noise}[kind]
    report, section, audit = networks(X[groups] + X[-240:] / 50, y, groups=groups)
    assert audit["status"] == "available" and report.errors == []
    assert audit["resample_plan_id"] == report.metrics["paired_probe_comparisons"]["resample_plan_id"]
    metric = report.metrics["primary_metrics"][0]
    assert section["aligned_comparators"]["knn"][metric] < 0.75


@pytest.mark.usefixtures("brief")
def test_networks_have_a_smaller_cohort_of_whole_groups():
    rows = np.random.default_rng(0).normal(size=(2100, 3))
    report, section, _ = networks(rows[:, :2], rows[:, 0] + rows[:, 2] > 0, groups=np.arange(2100) // 7)
    assert section["n_samples"] < 2100 and section["n_samples"] % 7 == 0
    assert report.metrics["probe_evaluation"]["n_samples"] == 2100


@pytest.mark.usefixtures("brief")
@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        ({}, "The MLP probes ran."),
        ({"y": FEW[:, 0] > 0}, "The MLP probes did not run: a simpler probe already"),
        ({"groups": np.zeros(120)}, "The MLP probes did not run"),
    ],
)
def test_the_printed_report_says_whether_they_ran(options, sentence):
    assert sentence in " ".join(str(networks(**options)[0]).split())
    assert "MLP" not in str(networks(**options, mlp_probes=False)[0])
