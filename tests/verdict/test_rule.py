"""The decision rule on scores that are made up, so that the right answer is known."""

import numpy as np
import pytest

from separatix._evidence.intervals import MARGINAL, PAIRED, Scores
from separatix._evidence.support import Support
from separatix._verdict.networks import NetworkLead
from separatix._verdict.plausible import plausible_set
from separatix._verdict.rule import decide
from separatix._verdict.scores import LadderScores
from separatix.metrics._registry import find_metric

CORE = ["linear", "smooth_nonlinear", "local_kernel"]


def scores(linear, smooth, local, trees, error=0.002, method=PAIRED, without=None, unit=None, **more):
    points = {"dummy": 0.5, "linear": linear, "smooth_poly": smooth, "smooth_spline": smooth - 0.01}
    points |= {"knn": local - 0.01, "kernel_approx": local, "trees": trees, **more}
    points = {name: (p - 1) * unit if unit else p for name, p in points.items() if name != without}
    deviations = np.random.default_rng(0).normal(size=(500, len(points))) * error * (unit or 1)
    metric = find_metric("mae" if unit else "r2", "regression")
    return Scores(metric, points, deviations, method, 5000)


def ladder(*metrics, rows=5000, min_gain=0.01):
    return LadderScores(metrics, Support(rows, 2, None), min_gain)


def plausible(*metrics):
    return plausible_set(ladder(*metrics), decide(ladder(*metrics)).family)


@pytest.mark.parametrize(
    ("points", "verdict", "families"),
    [
        ((0.8, 0.8, 0.8, 0.8), "linear_likely_sufficient", CORE),
        ((0.8, 0.8, 0.7, 0.7), "linear_likely_sufficient", CORE[:2]),
        ((0.7, 0.8, 0.8, 0.8), "smooth_nonlinear_recommended", CORE[1:]),
        ((0.7, 0.7, 0.8, 0.8), "kernel_or_local_recommended", CORE[2:]),
        ((0.7, 0.7, 0.7, 0.8), "high_capacity_or_partitioning_recommended", CORE),
        ((0.5, 0.5, 0.5, 0.5), "feature_or_target_bottleneck_likely", []),
    ],
)
def test_clear_scores_give_a_confident_verdict(points, verdict, families):
    found = decide(ladder(scores(*points)))
    assert (found.recommendation, found.confidence) == (verdict, "high")
    found = plausible(scores(*points))
    assert (
        found.plausible_families == families == [name for name, a in found.assessments.items() if a.included]
    )
    assert found.status == ("available" if families else "not_applicable")
    assert found.minimum_recommended_family == next(iter(families), None)


@pytest.mark.parametrize(("min_gain", "family"), [(0.01, "smooth_nonlinear"), (0.05, "linear")])
def test_a_certain_gain_must_also_reach_min_gain(min_gain, family):
    assert decide(ladder(scores(0.8, 0.83, 0.8, 0.8, error=1e-4), min_gain=min_gain)).family.name == family


def test_an_uncertain_gain_does_not_escalate_but_costs_confidence():
    verdict = decide(ladder(scores(0.8, 0.83, 0.8, 0.8, error=0.03)))
    assert verdict.family.name == "linear" and verdict.confidence != "high" and verdict.doubts


def test_wide_intervals_rule_nothing_out():
    verdict = decide(ladder(scores(0.53, 0.5, 0.56, 0.5, error=0.05), rows=60))
    assert (verdict.recommendation, verdict.confidence) == ("inconclusive", "low")


def test_the_gate_allows_for_picking_the_best_of_many():
    lucky = scores(0.5, 0.5, 0.5, 0.5 + 2.1 * 0.02 * 2**0.5, error=0.02)
    assert lucky.difference("trees", "dummy").low > 0 and decide(ladder(lucky)).family is None


def test_two_of_three_metrics_decide():
    flat, curved = scores(0.8, 0.8, 0.8, 0.8), scores(0.7, 0.8, 0.8, 0.8)
    assert decide(ladder(curved, flat, flat)).family.name == "linear"
    assert decide(ladder(flat, curved, curved)).family.name == "smooth_nonlinear"
    assert plausible(flat, curved).minimum_recommended_family is None
    assert decide(ladder(flat, curved)).confidence != "high"


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_gain_in_a_loss_has_no_units(unit):
    assert decide(ladder(scores(0.7, 0.8, 0.8, 0.8, unit=unit))).family.name == "smooth_nonlinear"
    assert decide(ladder(scores(0.8, 0.802, 0.8, 0.8, error=1e-5, unit=unit))).family.name == "linear"


def test_the_plausible_set_says_how_it_was_decided_and_needs_every_core_probe():
    paired, marginal = scores(0.8, 0.8, 0.8, 0.8), scores(0.8, 0.8, 0.8, 0.8, method=MARGINAL)
    assert [plausible(*m).decision_method for m in ([paired], [marginal], [paired, marginal])] == [
        "paired_oof_bootstrap",
        "marginal_standard_error_fallback",
        "mixed",
    ]
    assert plausible(scores(0.8, 0.8, 0.8, 0.8, without="knn")).status == "unavailable"
    assert plausible(scores(0.8, 0.8, 0.8, 0.8, without="trees")).status == "available"


@pytest.mark.parametrize(
    ("options", "wins"),
    [
        ({"mlp": 0.8}, True),
        ({"mlp": 0.715, "error": 1e-4}, False),
        ({"mlp": 0.74, "error": 0.03}, False),
        ({"mlp": 0.8, "method": MARGINAL}, False),
        ({"mlp": 0.8, "without": "knn"}, False),
    ],
)
def test_a_network_must_lead_clearly_by_enough_and_against_every_probe(options, wins):
    assert NetworkLead(ladder(scores(0.6, 0.6, 0.6, 0.7, **options)), "mlp").wins() == wins
