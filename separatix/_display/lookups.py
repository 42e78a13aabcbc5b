"""Look-ups in a report's plain values. A stored report has no objects, so these go by names and keys."""

from typing import Any

from separatix._display.text import PlainMapping

BASELINE = "dummy"  # the registry of probes, which also names it, cannot be imported from this layer


def verdict_line(report: PlainMapping) -> str:
    return f"{report['summary']['headline']} ({report['confidence']} confidence)"


def is_held_out(report: PlainMapping) -> bool:
    return bool(report["metrics"]["probe_evaluation"]["plan"] != "resubstitution")


def main_metric(metrics: PlainMapping) -> str:
    """Return the name of the first deciding metric, from a report's ``metrics``."""
    return metrics["primary_metrics"][0]


def probes_and_networks(metrics: PlainMapping) -> dict[str, Any]:
    """Return each one's entry in a report's ``metrics``, by name."""
    return metrics["probes"] | metrics["mlp_probes"]["architectures"]


def family_evidence(metrics: PlainMapping) -> PlainMapping:
    """Return the comparisons of the families. Each kind of target keeps them under its own key."""
    return next(value for key, value in metrics.items() if key.endswith("recommendation_evidence"))


def strongest_simpler(report: PlainMapping, metric: str) -> str | None:
    """Return the probe that a network had to beat, if networks ran."""
    audit = report["metrics"]["mlp_probes"]["pairwise_comparison_audit"]
    return audit["comparators_by_metric"][metric]["strongest_simpler"]


def names_a_loss(metric: str) -> bool:
    return metric.startswith("neg_")


def baseline_score(report: PlainMapping, metric: str) -> float | None:
    return report["metrics"]["probes"][BASELINE]["scores"].get(metric)


def gain_unit(report: PlainMapping, metric: str) -> float:
    """Return a whole gain. Where a stored report does not say, it is 1, or for a loss the baseline's."""
    usual = abs(baseline_score(report, metric) or 0.0) if names_a_loss(metric) else 1.0
    return report["metrics"].get("gain_units", {}).get(metric, usual)
