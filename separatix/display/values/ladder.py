"""A report's scores, and its paired differences, as forests."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from separatix.display.plain import PlainMapping
from separatix.display.values.forest import Forest, Row

_BASELINE = "dummy"
_GROUPS = {
    None: "Baseline",
    "linear": "Linear",
    "smooth_nonlinear": "Smooth",
    "local_kernel": "Local or kernel",
    "partitioning": "Trees",
    "feedforward_mlp": "Networks",
}
_ON_TRAINING_ROWS = (
    "These scores are from the training rows. They flatter every probe, and support no family."
)


def is_held_out(report: PlainMapping) -> bool:
    return bool(report["metrics"]["probe_evaluation"]["plan"] != "resubstitution")


def ladder_forest(report: PlainMapping, metric: str | None = None) -> Forest:
    """Return every model's score with its interval, simplest first."""
    metric = _chosen(report, metric)
    rows = tuple(_scored(row, entry, metric) for row, entry in _models(report))
    baseline = _baseline(report, metric)
    label = report["metrics"]["metric_labels"][metric]
    where = "Held-out" if is_held_out(report) else "Training"
    interval = ", with 95% interval" if any(row.lower is not None for row in rows) else ""
    forest = Forest(
        f"{report['summary']['headline']} ({report['confidence']} confidence)",
        f"{where} {label}{interval} (higher is better)",
        rows,
        line=baseline,
        line_label="Baseline",
        baseline=baseline,
        is_loss=_names_a_loss(metric),
        unit=gain_unit(report, metric),
        alerts=tuple(f"Take care: {alert}" for alert in report["summary"]["alerts"]),
    )
    if not forest.scored:
        return replace(forest, notes=(report["summary"]["finding"],))
    notes = [] if is_held_out(report) else [_ON_TRAINING_ROWS]
    return replace(forest, notes=(*notes, *_network_notes(report, metric, forest)))


def differences_forest(report: PlainMapping, metric: str | None = None) -> Forest:
    """Return every model's score minus that of the recommended probe, or else of the baseline."""
    metrics = report["metrics"]
    metric = _chosen(report, metric)
    reference = _reference(report, metric)
    baseline = _baseline(report, metric)
    gaps = dict(_gaps(report, reference, metric))
    others = [row for row, entry in _models(report) if metric in entry["intervals"]]
    others = [row for row in others if row.name not in (reference, _BASELINE)]
    rows = tuple(replace(row, **gaps[row.name]) for row in others if row.name in gaps)
    paired = metrics["paired_probe_comparisons"]["status"] == "available"
    if not rows or baseline is None:
        return Forest("No differences to show", "", (), notes=(report["summary"]["finding"],))
    absent = [row.name for row in others if row.name not in gaps and row.group != "Networks"]
    notes = []
    if absent:
        notes.append(f"Not compared with {reference}: {', '.join(absent)}.")
    if not paired:
        notes.append(f"The intervals are not paired: {metrics['paired_probe_comparisons']['reason']}.")
    unit = gain_unit(report, metric)
    return Forest(
        f"{'Paired differences' if paired else 'Differences'} from {reference}",
        f"Gain in {metrics['metric_labels'][metric]} over {reference}, with 95% interval",
        rows,
        line=0.0,
        line_label=f"Level with {reference}",
        baseline=baseline - metrics["probes"][reference]["scores"][metric],
        min_gain=report["config"]["min_gain"] * unit,
        is_loss=_names_a_loss(metric),
        unit=unit,
        notes=tuple(notes),
    )


def _chosen(report: PlainMapping, metric: str | None) -> str:
    known = report["metrics"]["primary_metrics"]
    if metric is not None and metric not in known:
        raise ValueError(
            f"metric must be one of {known}, not {metric!r}. For another, diagnose with scoring=."
        )
    return metric or known[0]


def _names_a_loss(metric: str) -> bool:
    return metric.startswith("neg_")


def gain_unit(report: PlainMapping, metric: str) -> float:
    """Return a whole gain: 1, or for a loss the baseline's, of which the rule counts a gain as a share."""
    return abs(_baseline(report, metric) or 0.0) if _names_a_loss(metric) else 1.0


def _baseline(report: PlainMapping, metric: str) -> float | None:
    return report["metrics"]["probes"][_BASELINE]["scores"].get(metric)


def _models(report: PlainMapping) -> Iterator[tuple[Row, PlainMapping]]:
    """Yield each model's row, as yet without numbers, and its entry in the report."""
    metrics = report["metrics"]
    evidence = _evidence(report)
    # The set weighs the core families only against each other, so it is moot once trees or a network win.
    core_lost = evidence["recommended_family"] in ("partitioning", "feedforward_mlp")
    plausible = [] if core_lost else evidence["plausible_family_set"]["plausible_families"]
    for name, entry in (metrics["probes"] | metrics["mlp_probes"]["architectures"]).items():
        role = "plausible" if entry["family"] in plausible else "other"
        recommended = evidence["recommended_family"] and name == report["recommended_probe"]
        yield Row(name, _GROUPS[entry["family"]], "recommended" if recommended else role), entry
    for name, entry in metrics["candidates"].items():
        yield Row(name, "Yours", "candidate"), entry


def _scored(row: Row, entry: PlainMapping, metric: str) -> Row:
    interval = entry["intervals"].get(metric)
    if interval is None or interval["score"] is None:
        return replace(row, status="no score" if entry["status"] == "ok" else entry["status"])
    return replace(row, point=interval["score"], lower=interval["lower_95"], upper=interval["upper_95"])


def strongest_simpler(report: PlainMapping, metric: str) -> str | None:
    audit = report["metrics"]["mlp_probes"]["pairwise_comparison_audit"]
    return audit["comparators_by_metric"][metric]["strongest_simpler"]


def _network_notes(report: PlainMapping, metric: str, forest: Forest) -> Iterator[str]:
    networks = report["metrics"]["mlp_probes"]
    rival = strongest_simpler(report, metric)
    if rival is None:
        return
    own = report["metrics"]["probes"][rival]["scores"].get(metric)
    aligned = networks["aligned_comparators"][rival]["scores"].get(metric)
    if own is None or forest.format(own) != forest.format(aligned):
        rows = f"{networks['n_samples']:,} rows"
        yield f"The networks had their own folds of {rows}, on which {rival} scores {forest.format(aligned)}."


def _reference(report: PlainMapping, metric: str) -> str:
    """A recommended network is shown against the probe that it had to beat."""
    chosen = next((row.name for row, _ in _models(report) if row.role == "recommended"), _BASELINE)
    return chosen if chosen in report["metrics"]["probes"] else strongest_simpler(report, metric) or _BASELINE


def _pairs(report: PlainMapping) -> Iterator[tuple[str, str, PlainMapping]]:
    metrics = report["metrics"]
    for pair in (
        *_evidence(report)["comparisons"],
        *metrics["paired_probe_comparisons"]["comparisons"].values(),
        *metrics["mlp_probes"]["pairwise_comparisons"].values(),
    ):
        yield pair["first_probe"], pair["second_probe"], pair["metrics"]
    for name, entry in metrics["candidates"].items():
        yield name, entry["compared_with"], entry["difference"]


def _gaps(report: PlainMapping, reference: str, metric: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each model's difference from the reference, whichever way round the report holds it."""
    for first, second, gaps in _pairs(report):
        if metric not in gaps or gaps[metric]["point_delta"] is None:
            continue
        lower, point, upper = (gaps[metric][key] for key in ("lower_95", "point_delta", "upper_95"))
        if first == reference:
            yield second, {"lower": _negated(upper), "point": _negated(point), "upper": _negated(lower)}
        elif second == reference:
            yield first, {"lower": lower, "point": point, "upper": upper}


def _negated(value: float | None) -> float | None:
    return -value if value else value


def _evidence(report: PlainMapping) -> PlainMapping:
    return next(value for key, value in report["metrics"].items() if key.endswith("recommendation_evidence"))
