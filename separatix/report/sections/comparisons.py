"""Scores, paired differences, and the evidence for the recommendation."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

from separatix.evidence.intervals import PAIRED, Scores
from separatix.evidence.study import Study
from separatix.probes.recipes import write_recipe
from separatix.report.outcome import Outcome
from separatix.verdict.contest import Contest, in_units
from separatix.verdict.families import BASELINE, FAMILY_OF, PROBES
from separatix.verdict.plausible import decision_method, plausible_set

EVIDENCE_KEYS = {
    "singlelabel": "recommendation_evidence",
    "multilabel": "multilabel_recommendation_evidence",
    "regression": "regression_recommendation_evidence",
}


def model_entry(
    study: Study, metrics: Sequence[Scores], name: str, why_not: str | None = None
) -> dict[str, Any]:
    """Return a model's status, its score under each metric's name, the intervals, and its time."""
    ran = name in study.table.columns
    intervals = {
        scores.metric: (scores.interval(name), scores) for scores in metrics if name in scores.points
    }
    return {
        "status": "ok" if ran else "failed" if name in study.errors else "skipped",
        "reason": None if ran else study.errors.get(name, why_not),
        **{metric: interval.point for metric, (interval, _) in intervals.items()},
        "scores": {metric: interval.point for metric, (interval, _) in intervals.items()},
        "intervals": {
            metric: {
                "score": interval.point,
                "standard_error": interval.error,
                "lower_95": interval.low,
                "upper_95": min(interval.high, scores.perfect),
            }
            for metric, (interval, scores) in intervals.items()
        },
        "seconds": study.table.columns[name].seconds if ran else None,
    }


def probe_entry(
    study: Study, metrics: Sequence[Scores], name: str, why_not: str | None = None
) -> dict[str, Any]:
    entry, ran = model_entry(study, metrics, name, why_not), name in study.estimators
    return entry | {
        "family": FAMILY_OF.get(name, "feedforward_mlp"),
        "probe_recipe": write_recipe(study.estimators[name]) if ran else None,
        "probe_recipe_status": {"status": "available" if ran else "unavailable", "reason": entry["reason"]},
    }


def probes_section(study: Study, contest: Contest | None, skipped: Any) -> dict[str, Any]:
    metrics = contest.metrics if contest else ()
    names = [name for name in FAMILY_OF if name in (*PROBES, *study.ladder, *study.errors)]
    return {name: probe_entry(study, metrics, name, skipped.get(name)) for name in names}


def pair_entry(metrics: Sequence[Scores], first: str, second: str) -> dict[str, Any]:
    """Return the first model's scores minus the second's."""
    gaps = {
        scores.metric: scores.difference(first, second)
        for scores in metrics
        if {first, second} <= scores.points.keys()
    }
    return {
        "first_probe": first,
        "second_probe": second,
        "metrics": {
            metric: {
                "point_delta": gap.point,
                "paired_standard_error": gap.error,
                "lower_95": gap.low,
                "upper_95": gap.high,
            }
            for metric, gap in gaps.items()
        },
    }


def resampling(study: Study, contest: Contest | None, reason: str | None) -> dict[str, Any]:
    """Describe the resamples behind a contest."""
    paired = [scores for scores in contest.metrics if scores.method == PAIRED] if contest else []
    return {
        "status": "available" if paired else "unavailable",
        "reason": None if paired else reason or "too few independent groups to resample",
        "method": PAIRED,
        "resamples_requested": study.n_resamples,
        "resamples_used": min((len(scores.deviations) for scores in paired), default=0),
        "resample_plan_id": paired[0].plan_id if paired else None,
    }


def paired_section(outcome: Outcome) -> dict[str, Any]:
    contest = outcome.judged
    paired = [scores for scores in contest.metrics if scores.method == PAIRED] if contest else []
    pairs = combinations(outcome.study.ladder, 2) if paired else ()
    comparisons = {f"{first}__vs__{second}": pair_entry(paired, first, second) for first, second in pairs}
    return resampling(outcome.study, contest, outcome.support.shortfall) | {"comparisons": comparisons}


def evidence_section(outcome: Outcome) -> dict[str, Any]:
    contest, family = outcome.judged, outcome.verdict.family
    signal = contest is not None and contest.has_signal()
    best = {each.name: contest.best(each) for each in contest.families} if contest else {}
    return {
        "raw_best_family": contest.leader(contest.families).name if contest else None,
        "recommended_family": family and family.name,
        "best_probe_by_family": best,
        "signal_detected": signal,
        "comparisons": _family_comparisons(contest) if contest else [],
        "plausible_family_set": asdict(plausible_set(contest, family if signal else None)),
    }


def _family_comparisons(contest: Contest) -> list[dict[str, Any]]:
    best = contest.best_probe
    decided = [("signal_gate", best, BASELINE, contest.has_signal())]
    for simpler, richer in combinations(contest.families, 2):
        decided.append(
            (
                f"{richer.name}_over_{simpler.name}",
                contest.best(richer),
                contest.best(simpler),
                contest.beats(richer, simpler),
            )
        )
    return [
        {
            "name": name,
            "clearly_better": won,
            "decision_method": decision_method(contest),
            **pair_entry(contest.metrics, first, second),
        }
        for name, first, second, won in decided
    ]


def candidates_section(outcome: Outcome) -> dict[str, Any]:
    """Compare each of the caller's estimators with the recommended probe, or else with the linear one."""
    study, contest = outcome.study, outcome.contest
    probe = outcome.reference_probe
    names = [*study.candidates, *(name for name in study.errors if name not in FAMILY_OF)]
    entries = {name: model_entry(study, contest.metrics if contest else (), name) for name in names}
    for name, entry in entries.items():
        comparable = contest and all({name, probe} <= scores.points.keys() for scores in contest.metrics)
        entry |= {
            "compared_with": probe,
            "result": None,
            "beats_recommended": None,
            "difference": {},
            "time_ratio": None,
        }
        if contest and comparable:
            better, worse = _leads(contest, name, probe), _leads(contest, probe, name)
            entry["result"] = "better" if better else "worse" if worse else "no_clear_difference"
            entry["beats_recommended"], entry["difference"] = (
                better,
                pair_entry(contest.metrics, name, probe)["metrics"],
            )
            entry["time_ratio"] = entry["seconds"] / study.table.columns[probe].seconds
        elif entry["status"] == "ok":
            entry["reason"] = f"it does not give the scores that {outcome.metrics[0]} needs"
    return entries


def _leads(contest: Contest, first: str, second: str) -> bool:
    return contest.vote(
        lambda scores: in_units(scores, scores.difference(first, second)).stands_out(contest.min_gain)
    )
