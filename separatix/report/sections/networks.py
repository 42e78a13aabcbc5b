"""The MLP probes and their audit."""

from typing import Any

from separatix.evidence.intervals import PAIRED
from separatix.report.outcome import Outcome
from separatix.report.sections.comparisons import pair_entry, probe_entry, probes_section, resampling
from separatix.verdict.families import BASELINE, MLP
from separatix.verdict.networks import SKILL_TRIGGER


def networks_section(outcome: Outcome) -> dict[str, Any]:
    trial = outcome.networks
    section: dict[str, Any] = {
        "status": "completed" if trial.challenge else "not_run",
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
    if trial.study is None or trial.challenge is None:
        return section
    study, challenge, metrics = trial.study, trial.challenge, trial.challenge.contest.metrics
    aligned = probes_section(study, challenge.contest, {})
    others = (
        dict.fromkeys([BASELINE, *filter(None, map(challenge.strongest_simpler, metrics))])
        if challenge.is_paired
        else {}
    )
    return section | {
        "architectures": {
            name: probe_entry(study, metrics, name)
            for name in (*study.ladder, *study.errors)
            if name not in aligned
        },
        "best_architecture": challenge.network,
        "aligned_comparators": aligned,
        "required_comparators_complete": challenge.is_complete,
        "pairwise_comparisons": {
            f"{challenge.network}__vs__{other}": pair_entry(metrics, challenge.network, other)
            for other in others
        },
    }


def _audit(outcome: Outcome) -> dict[str, Any]:
    study, challenge = outcome.networks.study, outcome.networks.challenge
    strongest = (
        {scores.metric: challenge.strongest_simpler(scores) for scores in challenge.contest.metrics}
        if challenge
        else {}
    )
    audit = resampling(
        study or outcome.study, challenge.contest if challenge else None, outcome.networks.reason
    )
    return audit | {
        "status": audit["status"] if challenge else "not_run",
        "method": PAIRED,
        "scope": "dummy_and_metric_strongest_simpler",
        "comparators_by_metric": {
            metric: {"dummy": BASELINE, "strongest_simpler": strongest.get(metric)}
            for metric in outcome.metrics
        },
    }
