"""A diagnosis's scores, comparisons, leading columns and segments, as a report holds them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np

from separatix._evidence.intervals import PAIRED, Z_95, Scores
from separatix._evidence.settings import SettingScore
from separatix._evidence.study import Study
from separatix._probes.recipes import write_recipe
from separatix._probes.registry import BASELINE, LADDER, MLP, PROBES, USUAL_PROBES
from separatix._report.outcome import Outcome, WithoutLeak
from separatix._verdict.networks import SKILL_TRIGGER
from separatix._verdict.plausible import decision_method, plausible_set
from separatix._verdict.scores import LadderScores

_UNRELIABLE_MARGIN = 0.2  # reliability is 1 for an exact gain, and 0 once its interval reaches this far


def setting_scores(outcome: Outcome) -> tuple[SettingScore, ...]:
    """Return the score in each setting. A recommended network has its own, from its own rows."""
    lead = outcome.networks.lead
    if outcome.verdict.family is not MLP or lead is None or not outcome.holds_for:
        return outcome.holds_for
    deciding, *others = outcome.holds_for
    return SettingScore.of(deciding.setting, lead.ladder.metrics[0], lead.network, decides=True), *others


def without_leak_section(found: WithoutLeak | None) -> dict[str, Any] | None:
    if found is None:
        return None
    return {
        "columns": found.columns,
        "recommendation": found.verdict.recommendation,
        "score": found.score,
    }


def bounded_score(scores: Scores, model: str) -> dict[str, float]:
    lower, upper = scores.bounds(model)
    return {"score": scores.points[model], "lower": lower, "upper": upper}


def _model_entry(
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


def _probe_entry(
    study: Study, metrics: Sequence[Scores], name: str, why_not: str | None = None
) -> dict[str, Any]:
    entry = _model_entry(study, metrics, name, why_not)
    ran = name in study.runs
    family = PROBES[name].family
    return entry | {
        "family": family and family.name,
        "probe_recipe": write_recipe(study.runs[name].estimator) if ran else None,
        "probe_recipe_status": {"status": "available" if ran else "unavailable", "reason": entry["reason"]},
    }


def _with_kept_metric(study: Study, metrics: Sequence[Scores]) -> Sequence[Scores]:
    """Add the kind's best-known score, so that reports can be read alike whatever decided them."""
    kept = study.table.target.kept_metric
    if kept is None or kept in (scores.metric.name for scores in metrics):
        return metrics
    return [*metrics, study.scores(study.metric(kept))]


def probes_section(study: Study, ladder: LadderScores | None, skipped: Mapping[str, str]) -> dict[str, Any]:
    metrics = _with_kept_metric(study, ladder.metrics) if ladder else ()
    names = [name for name in LADDER if name in (*USUAL_PROBES, *study.ladder, *study.errors)]
    return {name: _probe_entry(study, metrics, name, skipped.get(name)) for name in names}


def _pair_entry(metrics: Sequence[Scores], first: str, second: str) -> dict[str, Any]:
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


def _paired(ladder: LadderScores | None) -> list[Scores]:
    """Return the scores on those metrics that could be resampled."""
    return [scores for scores in ladder.metrics if scores.method == PAIRED] if ladder else []


def _resampling(study: Study, ladder: LadderScores | None, reason: str | None) -> dict[str, Any]:
    """Describe the resamples behind a ladder."""
    paired = _paired(ladder)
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
    paired = _paired(ladder)
    pairs = combinations(outcome.study.ladder, 2) if paired else ()
    comparisons = {f"{first}__vs__{second}": _pair_entry(paired, first, second) for first, second in pairs}
    return _resampling(outcome.study, ladder, outcome.support.shortfall) | {"comparisons": comparisons}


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
            **_pair_entry(ladder.metrics, first, second),
        }
        for name, first, second, won in decided
    ]


def candidates_section(outcome: Outcome) -> dict[str, Any]:
    """Compare each of the caller's estimators with the recommended probe, or else with the linear one."""
    study = outcome.study
    names = [*study.candidates, *(name for name in study.errors if name not in LADDER)]
    return {name: _candidate_entry(study, outcome.scores, name, outcome.reference_probe) for name in names}


def _candidate_entry(study: Study, ladder: LadderScores | None, name: str, probe: str) -> dict[str, Any]:
    entry = _model_entry(study, ladder.metrics if ladder else (), name)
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
        entry["difference"] = _pair_entry(ladder.metrics, name, probe)["metrics"]
        entry["time_ratio"] = entry["seconds"] / study.table.columns[probe].seconds
    elif entry["status"] == "ok":
        entry["reason"] = f"it does not give the scores that {study.metric().name} needs"
    return entry


def networks_section(outcome: Outcome) -> dict[str, Any]:
    trial = outcome.networks
    section: dict[str, Any] = {
        "status": "completed" if trial.lead else "not_run",
        "reason": trial.reason,
        "trigger": {"best_simpler_skill": trial.skill, "threshold": SKILL_TRIGGER},
        "n_samples": trial.study and len(trial.study.cohort.rows),
        "architectures": {},
        "best_architecture": None,
        "recommendation_override": outcome.verdict.family is MLP,
        "aligned_comparators": {},
        "required_comparators_complete": False,
        "pairwise_comparisons": {},
        "pairwise_comparison_audit": _audit(outcome),
    }
    if trial.study is None or trial.lead is None:
        return section
    study = trial.study
    lead = trial.lead
    metrics = lead.ladder.metrics
    aligned = probes_section(study, lead.ladder, {})
    strongest = filter(None, map(lead.strongest_simpler, metrics))
    others = dict.fromkeys([BASELINE, *strongest]) if lead.is_paired else {}
    return section | {
        "architectures": {
            name: _probe_entry(study, metrics, name)
            for name in (*study.ladder, *study.errors)
            if name not in aligned
        },
        "best_architecture": lead.network,
        "aligned_comparators": aligned,
        "required_comparators_complete": lead.is_complete,
        "pairwise_comparisons": {
            f"{lead.network}__vs__{other}": _pair_entry(metrics, lead.network, other) for other in others
        },
    }


def _audit(outcome: Outcome) -> dict[str, Any]:
    study = outcome.networks.study
    lead = outcome.networks.lead
    strongest = {}
    if lead:
        strongest = {scores.metric.name: lead.strongest_simpler(scores) for scores in lead.ladder.metrics}
    audit = _resampling(study or outcome.study, lead.ladder if lead else None, outcome.networks.reason)
    return audit | {
        "status": audit["status"] if lead else "not_run",
        "scope": "dummy_and_metric_strongest_simpler",
        "comparators_by_metric": {
            metric.name: {"dummy": BASELINE, "strongest_simpler": strongest.get(metric.name)}
            for metric in outcome.study.metrics
        },
    }


def scores_section(outcome: Outcome) -> dict[str, float | None]:
    scores: dict[str, float | None] = dict.fromkeys(("signal_score", "linearity_score", "nonlinearity_score"))
    for name in ("overlap_score", "fragmentation_score", "topology_score"):
        scores[name] = getattr(outcome.geometry, name, None)
    if (ladder := outcome.judged) is None:
        return scores | {"reliability_score": 0.0}
    probes = [ladder.best(family) for family in ladder.families]
    skills = {
        probe: float(np.clip(np.mean([each.skill(probe) for each in ladder.metrics]), 0, 1))
        for probe in probes
    }
    best = max(skills, key=skills.__getitem__)
    scores["signal_score"] = skills[best]
    if outcome.verdict.family and skills[best] and "linear" in skills:
        share = skills["linear"] / skills[best]
        scores |= {"linearity_score": share, "nonlinearity_score": 1 - share}
    margin = ladder.gain(ladder.metrics[0], best).margin(Z_95)
    reliability = 1 - np.nan_to_num(margin, nan=1) / _UNRELIABLE_MARGIN
    return scores | {"reliability_score": float(np.clip(reliability, 0, 1))}


def view_section(outcome: Outcome) -> dict[str, Any] | None:
    """Return a sample of rows in two dimensions, with those that the recommended probe gets wrong."""
    study = outcome.study
    probe = outcome.reference_probe
    if outcome.geometry is None or probe not in study.ladder:
        return None
    table = study.table
    target = table.target
    view = outcome.geometry.view
    tested, first = np.unique(table.tested, return_index=True)
    shown = np.isin(view.rows, tested)
    rows = view.rows[shown]
    first_predictions = first[np.searchsorted(tested, rows)]
    decided = table.columns[probe].decisions[first_predictions]
    drawn = study.cohort.scaling.centred[:2]
    names = {f"column {at}": study.cohort.columns.name(column) for at, column in enumerate(drawn, 1)}
    return {
        "probe": probe,
        "axes": [names.get(axis, axis) for axis in view.axes],
        "rows": table.rows[rows],
        "x": view.coordinates[shown, 0].astype(float).round(4),
        "y": view.coordinates[shown, 1].astype(float).round(4),
        "color": target.take(rows).colours(),
        "color_label": target.words.colour,
        "classes": target.class_names,
        "wrong": target.mistakes(target.values[rows], decided),
        "wrong_means": target.words.mistake,
    }


def top_columns_section(outcome: Outcome) -> list[dict[str, Any]]:
    """Return an entry for each column. The members of a group each have the whole group's figures."""
    groups = outcome.top_columns.groups if outcome.top_columns else ()
    return [
        {
            "column": outcome.study.cohort.column_name(position),
            "position": position,
            "importance": group.importance,
            "lower": group.lower,
            "upper": group.upper,
            "group": rank,
        }
        for rank, group in enumerate(groups)
        for position in group.columns
    ]


def importance_metric(outcome: Outcome) -> dict[str, Any] | None:
    """Say what the importances are measured in."""
    if (found := outcome.top_columns) is None:
        return None
    return {"name": found.metric.name, "label": found.metric.label, "unit": found.unit}


def segments_section(outcome: Outcome) -> list[dict[str, Any]]:
    return [
        {
            "kind": found.kind,
            "column": found.column,
            "metric": found.metric.name,
            "label": found.metric.label,
            "parts": [
                {
                    "name": part.label,
                    "n_rows": part.n_rows,
                    "score": part.score.point,
                    "lower": part.bounds[0],
                    "upper": part.bounds[1],
                }
                for part in found.segments
            ],
        }
        for found in outcome.segments
    ]
