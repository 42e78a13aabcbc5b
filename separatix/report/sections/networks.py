"""The MLP probes and their audit."""

from typing import Any

from separatix.evidence.intervals import PAIRED
from separatix.probes.registry import BASELINE, MLP
from separatix.report.outcome import Outcome
from separatix.report.sections.comparisons import pair_entry, probe_entry, probes_section, resampling
from separatix.verdict.networks import SKILL_TRIGGER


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
    others = (
        dict.fromkeys([BASELINE, *filter(None, map(lead.strongest_simpler, metrics))])
        if lead.is_paired
        else {}
    )
    return section | {
        "architectures": {
            name: probe_entry(study, metrics, name)
            for name in (*study.ladder, *study.errors)
            if name not in aligned
        },
        "best_architecture": lead.network,
        "aligned_comparators": aligned,
        "required_comparators_complete": lead.is_complete,
        "pairwise_comparisons": {
            f"{lead.network}__vs__{other}": pair_entry(metrics, lead.network, other) for other in others
        },
    }


def _audit(outcome: Outcome) -> dict[str, Any]:
    study = outcome.networks.study
    lead = outcome.networks.lead
    strongest = (
        {scores.metric.name: lead.strongest_simpler(scores) for scores in lead.ladder.metrics} if lead else {}
    )
    audit = resampling(study or outcome.study, lead.ladder if lead else None, outcome.networks.reason)
    return audit | {
        "status": audit["status"] if lead else "not_run",
        "method": PAIRED,
        "scope": "dummy_and_metric_strongest_simpler",
        "comparators_by_metric": {
            metric.name: {"dummy": BASELINE, "strongest_simpler": strongest.get(metric.name)}
            for metric in outcome.study.metrics
        },
    }
