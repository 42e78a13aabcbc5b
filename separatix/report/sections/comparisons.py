"""Scores, paired differences, and the evidence for the recommendation."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

from separatix.evidence.intervals import PAIRED, Scores
from separatix.evidence.study import Study
from separatix.probes.recipes import write_recipe
from separatix.probes.registry import BASELINE, LADDER, PROBES, USUAL_PROBES
from separatix.report.outcome import Outcome
from separatix.verdict.contest import LadderScores
from separatix.verdict.plausible import decision_method, plausible_set


def model_entry(
    study: Study, metrics: Sequence[Scores], name: str, why_not: str | None = None
) -> dict[str, Any]:
    """Return a model's status, its score under each metric's name, the intervals, and its time."""
    ran = name in study.table.columns
    intervals = {
        scores.metric.name: _interval_entry(scores, name) for scores in metrics if name in scores.points
    }
    points = {metric: interval["score"] for metric, interval in intervals.items()}
    return {
        "status": "ok" if ran else "failed" if name in study.errors else "skipped",
        "reason": None if ran else study.errors.get(name, why_not),
        **points,
        "scores": points,
        "intervals": intervals,
        "seconds": study.table.columns[name].seconds if ran else None,
    }


def _interval_entry(scores: Scores, name: str) -> dict[str, float]:
    interval = scores.interval(name)
    lower, upper = scores.bounds(name)
    return {"score": interval.point, "standard_error": interval.error, "lower_95": lower, "upper_95": upper}


def probe_entry(
    study: Study, metrics: Sequence[Scores], name: str, why_not: str | None = None
) -> dict[str, Any]:
    entry = model_entry(study, metrics, name, why_not)
    ran = name in study.runs
    family = PROBES[name].family
    return entry | {
        "family": family and family.name,
        "probe_recipe": write_recipe(study.runs[name].estimator) if ran else None,
        "probe_recipe_status": {"status": "available" if ran else "unavailable", "reason": entry["reason"]},
    }


def probes_section(study: Study, ladder: LadderScores | None, skipped: Mapping[str, str]) -> dict[str, Any]:
    metrics = ladder.metrics if ladder else ()
    names = [name for name in LADDER if name in (*USUAL_PROBES, *study.ladder, *study.errors)]
    return {name: probe_entry(study, metrics, name, skipped.get(name)) for name in names}


def pair_entry(metrics: Sequence[Scores], first: str, second: str) -> dict[str, Any]:
    """Return the first model's scores minus the second's."""
    gaps = {
        scores.metric.name: scores.difference(first, second)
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


def resampling(study: Study, ladder: LadderScores | None, reason: str | None) -> dict[str, Any]:
    """Describe the resamples behind a ladder."""
    paired = [scores for scores in ladder.metrics if scores.method == PAIRED] if ladder else []
    return {
        "status": "available" if paired else "unavailable",
        "reason": None if paired else reason or "too few independent groups to resample",
        "method": PAIRED,
        "resamples_requested": study.n_resamples,
        "resamples_used": min((len(scores.deviations) for scores in paired), default=0),
        "resample_plan_id": paired[0].plan_id if paired else None,
    }


def paired_section(outcome: Outcome) -> dict[str, Any]:
    ladder = outcome.judged
    paired = [scores for scores in ladder.metrics if scores.method == PAIRED] if ladder else []
    pairs = combinations(outcome.study.ladder, 2) if paired else ()
    comparisons = {f"{first}__vs__{second}": pair_entry(paired, first, second) for first, second in pairs}
    return resampling(outcome.study, ladder, outcome.support.shortfall) | {"comparisons": comparisons}


def evidence_section(outcome: Outcome) -> dict[str, Any]:
    ladder = outcome.judged
    family = outcome.verdict.family
    signal = ladder is not None and ladder.has_signal()
    best = {each.name: ladder.best(each) for each in ladder.families} if ladder else {}
    return {
        "raw_best_family": ladder.leader(ladder.families).name if ladder else None,
        "recommended_family": family and family.name,
        "best_probe_by_family": best,
        "signal_detected": signal,
        "comparisons": _family_comparisons(ladder) if ladder else [],
        "plausible_family_set": asdict(plausible_set(ladder, family if signal else None)),
    }


def _family_comparisons(ladder: LadderScores) -> list[dict[str, Any]]:
    best = ladder.best_probe
    decided = [("signal_gate", best, BASELINE, ladder.has_signal())]
    for simpler, richer in combinations(ladder.families, 2):
        decided.append(
            (
                f"{richer.name}_over_{simpler.name}",
                ladder.best(richer),
                ladder.best(simpler),
                ladder.beats(richer, simpler),
            )
        )
    return [
        {
            "name": name,
            "clearly_better": won,
            "decision_method": decision_method(ladder),
            **pair_entry(ladder.metrics, first, second),
        }
        for name, first, second, won in decided
    ]


def candidates_section(outcome: Outcome) -> dict[str, Any]:
    """Compare each of the caller's estimators with the recommended probe, or else with the linear one."""
    study = outcome.study
    names = [*study.candidates, *(name for name in study.errors if name not in LADDER)]
    return {name: _candidate_entry(study, outcome.scores, name, outcome.reference_probe) for name in names}


def _candidate_entry(study: Study, ladder: LadderScores | None, name: str, probe: str) -> dict[str, Any]:
    entry = model_entry(study, ladder.metrics if ladder else (), name)
    entry |= {
        "compared_with": probe,
        "result": None,
        "beats_recommended": None,
        "difference": {},
        "time_ratio": None,
    }
    if ladder and all({name, probe} <= scores.points.keys() for scores in ladder.metrics):
        entry["result"] = ladder.judge(name, probe)
        entry["beats_recommended"] = entry["result"] == "better"
        entry["difference"] = pair_entry(ladder.metrics, name, probe)["metrics"]
        entry["time_ratio"] = entry["seconds"] / study.table.columns[probe].seconds
    elif entry["status"] == "ok":
        entry["reason"] = f"it does not give the scores that {study.metric().name} needs"
    return entry
