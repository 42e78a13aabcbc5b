"""What a report promises to hold, and its JSON."""

import json
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from separatix import DiagnosticReport, diagnose, make_probe_estimator

PROBES = ["dummy", "linear", "smooth_poly", "smooth_spline", "knn", "kernel_approx", "trees"]
INSUFFICIENT = "insufficient_data_or_unreliable_geometry"
STORED = Path(__file__).parent / "stored"

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 3))
SIGNAL = X + rng.normal(size=X.shape) / 3
y = SIGNAL[:, 0] > 0
CASES = {
    "classes": (X, np.array(["a", "b", "é"])[SIGNAL.argmax(1)], {}),
    "labels": (X, SIGNAL > 0, {}),
    "quantities": (X, SIGNAL, {}),
    "few groups": (X, y, {"groups": np.arange(300) % 5, "cv": 5}),
    "one group": (X, y, {"groups": np.zeros(300)}),
    "three rows": (X[:3], [0, 1, 1], {}),
    "ten rows": (X[:10], [0, 1] * 5, {}),
}
TARGETS = [
    ("classes", "recommendation_evidence", ["balanced_accuracy"]),
    ("labels", "multilabel_recommendation_evidence", ["micro_f1", "macro_f1", "sample_jaccard"]),
    ("quantities", "regression_recommendation_evidence", ["r2_variance_weighted", "r2_uniform_average"]),
]


@cache
def report(name):
    features, target, parameters = CASES[name]
    return diagnose(features, target, budget="fast", **parameters)


def probes_of(name):
    return [*PROBES[:2], "linear_discriminant", *PROBES[2:]] if name == "classes" else PROBES


@pytest.mark.parametrize(("name", "key", "primary"), TARGETS)
def test_the_evidence_for_each_kind_of_target(name, key, primary):
    metrics = report(name).metrics
    evidence, plausible = metrics[key], metrics[key]["plausible_family_set"]
    assert metrics["primary_metrics"] == primary and list(metrics["probes"]) == probes_of(name)
    assert evidence["recommended_family"] == plausible["minimum_recommended_family"] == "linear"
    best = max(probes_of(name), key=lambda probe: sum(metrics["probes"][probe]["scores"].values()))
    assert evidence["raw_best_family"] == metrics["probes"][best]["family"]
    assert {each["decision_method"] for each in [*evidence["comparisons"], plausible]} == {
        "paired_oof_bootstrap"
    }
    assert list(plausible["assessments"]) == ["linear", "smooth_nonlinear", "local_kernel"]
    assert plausible["status"] == "available" and plausible["plausible_families"][0] == "linear"
    assert {"geometry", "neighborhood", "boundary", "graph", "topology"} <= metrics.keys()


@pytest.mark.parametrize(("name", "key", "primary"), TARGETS)
def test_every_pair_is_compared_as_first_minus_second(name, key, primary):
    probes, paired = report(name).metrics["probes"], report(name).metrics["paired_probe_comparisons"]
    assert (paired["status"], paired["resamples_used"]) == ("available", 200) and paired["resample_plan_id"]
    pairs = list(combinations(probes_of(name), 2))
    assert len(paired["comparisons"]) == len(pairs)
    for first, second in pairs:
        gaps = paired["comparisons"][f"{first}__vs__{second}"]["metrics"]
        assert list(gaps) == primary
        for metric, gap in gaps.items():
            assert gap["point_delta"] == pytest.approx(probes[first][metric] - probes[second][metric])
            assert gap["upper_95"] - gap["lower_95"] == pytest.approx(
                3.92 * gap["paired_standard_error"], rel=0.02
            )
            assert gap["lower_95"] <= gap["point_delta"] <= gap["upper_95"]


def test_a_reported_score_is_that_of_the_held_out_predictions():
    found = report("classes")
    table = found.evaluation._study.table
    for name in PROBES:
        expected = balanced_accuracy_score(table.truth, table.columns[name].decisions)
        assert found.metrics["probes"][name]["balanced_accuracy"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("budget", "folds", "resamples"), [("fast", 3, 200), ("standard", 5, 500), ("extended", 5, 1000)]
)
def test_a_budget_sets_the_folds_and_the_resamples(budget, folds, resamples):
    metrics = diagnose(X[:90], y[:90], budget=budget).metrics
    assert metrics["probe_evaluation"]["n_splits"] == folds * metrics["probe_evaluation"]["n_repeats"]
    assert (metrics["probe_evaluation"]["n_repeats"] > 1) == (budget != "fast")
    assert metrics["paired_probe_comparisons"]["resamples_requested"] == resamples


@pytest.mark.parametrize("name", CASES)
def test_scores_lie_between_0_and_1(name):
    kinds = ["signal", "linearity", "nonlinearity", "overlap", "fragmentation", "topology", "reliability"]
    assert set(report(name).scores) == {f"{kind}_score" for kind in kinds}
    assert all(score is None or 0 <= score <= 1 for score in report(name).scores.values())


def test_the_words_give_the_deciding_numbers_on_one_screen():
    found = report("classes")
    assert f"{found.metrics['probes']['linear']['balanced_accuracy']:.3f}" in found.recommendation_text
    assert found.recommendation_text.endswith(found.summary["next_step"])
    assert [step.split()[0] for step in found.decision_path[:2]] == ["Support", "Signal"]
    assert found.recommendation in found.decision_path[-1]
    assert all(name in str(found) for name in PROBES) and len(str(found).splitlines()) <= 40


def train_sizes(name):
    return report(name).metrics["probe_evaluation"]["effective_train_size_summary"]


def test_the_training_sizes_and_their_basis():
    numbers = {
        "min": 200,
        "max": 200,
        "median": 200,
        "mean": 200,
        "mean_fraction_of_evaluation_cohort": 2 / 3,
    }
    assert train_sizes("classes") == {"status": "available", "basis": "held_out_folds", **numbers}
    assert [type(train_sizes("classes")[key]) for key in numbers] == [int, int, float, float, float]
    assert train_sizes("one group") == {"status": "unavailable", "basis": None, **dict.fromkeys(numbers)}
    assert train_sizes("three rows")["basis"] == "resubstitution"


@pytest.mark.parametrize("name", ["one group", "three rows", "ten rows"])
def test_too_little_data_is_a_verdict_and_no_error(name):
    found = report(name)
    assert (found.recommendation, found.confidence, found.errors) == (INSUFFICIENT, "low", [])
    assert found.plausible_family_set["status"] == "not_applicable" and found.recommended_probe is None


def test_a_skipped_probe_has_a_reason_and_no_recipe():
    probe = report("one group").metrics["probes"]["linear"]
    assert probe["probe_recipe"] is None and probe["probe_recipe_status"]["status"] == "unavailable"
    assert {"name": "linear", "reason": probe["probe_recipe_status"]["reason"]} in report(
        "one group"
    ).skipped_diagnostics


@pytest.mark.parametrize(
    "question", ["learning_curve", "nonlinear_terms", "suspect_rows", "decision", "curves"]
)
def test_a_report_with_no_predictions_blames_the_data_and_not_its_storage(question):
    with pytest.raises(ValueError, match="no predictions to work from.*one group"):
        getattr(report("one group"), question)()


def test_too_few_groups_to_pair_use_the_marginal_fallback():
    found = report("few groups")
    assert found.plausible_family_set["decision_method"] == "marginal_standard_error_fallback"
    assert (found.recommendation, found.confidence) == ("linear_likely_sufficient", "low")
    paired = found.metrics["paired_probe_comparisons"]
    assert (paired["status"], paired["resample_plan_id"], paired["comparisons"]) == ("unavailable", None, {})


@pytest.mark.parametrize("terse", [True, False], ids=["terse", "full"])
@pytest.mark.parametrize("name", CASES)
def test_json_goes_both_ways(name, terse):
    found = report(name)
    text = found.to_json(terse=terse)
    assert json.loads(text, parse_constant=pytest.fail) == found.to_dict(terse)
    for back in (DiagnosticReport.from_json(text), DiagnosticReport.from_dict(found.to_dict(terse))):
        assert back == found and str(back) == str(found)
        assert back.to_dict(terse) == found.to_dict(terse) and back.to_dict() == found.to_dict()


def longest_list(value):
    inner = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    return max([len(inner) * isinstance(value, list), *map(longest_list, inner)])


def test_only_the_full_form_holds_rows():
    found = report("classes")
    assert longest_list(found.to_dict()) < 60
    assert (
        np.bincount(found.to_dict(False)["metrics"]["probe_evaluation"]["fold_assignments"]).tolist()
        == [100] * 3
    )


def test_numbers_that_are_not_finite_become_null():
    found = diagnose(X[:40], y[:40], budget="fast", max_dense_mb=float("inf"))
    assert json.loads(found.to_json(indent=2))["config"]["max_dense_mb"] is None


def test_changing_a_dict_leaves_the_report_alone():
    report("classes").to_dict()["metrics"]["probes"].clear()
    assert list(report("classes").metrics["probes"]) == probes_of("classes")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("report.json", "not a report's JSON"),
        ("[]", "no schema_version"),
        ('{"schema_version": 2}', "Upgrade"),
        ('{"schema_version": 1}', "'recommendation' is missing"),
    ],
)
def test_other_text_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        DiagnosticReport.from_json(text)


# Users keep such files. If one stops loading, mend the reader; do not write the file again.
def test_a_stored_version_1_report_still_reads():
    stored = DiagnosticReport.from_json((STORED / "report-v1.json").read_bytes())
    assert stored.recommendation == "linear_likely_sufficient" and stored.evaluation is not None
    assert stored.summary["headline"] in str(stored) and stored.summary["headline"] in stored.to_html()
    for probe in stored.metrics["probes"].values():
        assert make_probe_estimator(probe["probe_recipe"], "ignore").fit(X, y).predict(X).shape == y.shape


def test_a_stored_version_1_recipe_still_builds():
    probe = make_probe_estimator((STORED / "recipe-v1.json").read_text(), "ignore")
    crossed = X[:, 0] * X[:, 1] > 0
    assert probe.fit(X[:200], crossed[:200]).score(X[200:], crossed[200:]) > 0.8
