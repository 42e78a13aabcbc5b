"""Write an outcome up as a report."""

from typing import Any

from separatix._cohort.narration import describe_sample
from separatix._display.text import plain
from separatix._report import data, evidence
from separatix._report.ceiling import ceiling_section
from separatix._report.diagnostic import DiagnosticReport
from separatix._report.outcome import Outcome
from separatix._report.promise import holds_for_section
from separatix._report.summary import decision_path, summary_section, warnings_section
from separatix._report.target import target_section
from separatix.geometry._describe import SECTIONS


def write_report(outcome: Outcome, runtime: dict[str, Any]) -> DiagnosticReport:
    cohort = outcome.study.cohort
    verdict = outcome.verdict
    metrics = _metrics(outcome)
    plausible = metrics[cohort.target.evidence_key]["plausible_family_set"]
    summary = summary_section(outcome, metrics["candidates"], plausible["plausible_families"])
    skipped = {**outcome.skipped, **dict(outcome.geometry.skipped if outcome.geometry else ())}
    crashed = {finding.code: finding.message for finding in outcome.findings if finding.severity == "error"}
    settings = evidence.setting_scores(outcome)
    sentences = [
        f"{summary['headline']}.",
        summary["finding"],
        *summary["alerts"],
        describe_sample(cohort),
        summary["next_step"],
    ]
    fields = {
        "recommendation": verdict.recommendation,
        "recommendation_text": " ".join(filter(None, sentences)),
        "confidence": verdict.confidence,
        "recommended_probe": verdict.probe,
        "score": settings[0].score if settings else None,
        "p_value": outcome.judged.p_value() if outcome.judged else None,
        "ceiling": ceiling_section(outcome),
        "holds_for": holds_for_section(settings),
        "top_columns": evidence.top_columns_section(outcome),
        "segments": evidence.segments_section(outcome),
        "summary": summary,
        "decision_path": decision_path(outcome),
        "target": target_section(outcome),
        "scores": evidence.scores_section(outcome),
        "metrics": metrics,
        "warnings": warnings_section(outcome),
        "errors": [
            {"name": name, "message": text}
            for name, text in {**outcome.study.errors, **outcome.errors, **crashed}.items()
        ],
        "skipped_diagnostics": [{"name": name, "reason": reason} for name, reason in skipped.items()],
        "densification_events": data.densification_section(outcome),
        "sampling": data.sampling_section(outcome),
        "grouping": data.grouping_section(cohort),
        "preprocessing": data.preprocessing_section(outcome),
        "config": outcome.config,
        "runtime": runtime,
    }
    rows = {"folds": data.fold_assignment(cohort), "view": evidence.view_section(outcome)}
    study = outcome.study if outcome.study.table.columns else None
    return DiagnosticReport(**plain(fields), _rows=rows, _study=study)


def _metrics(outcome: Outcome) -> dict[str, Any]:
    study = outcome.study
    deciding = outcome.scores.metrics if outcome.scores else ()
    unavailable = {
        "status": "unavailable",
        "reason": outcome.skipped.get("geometry") or outcome.errors.get("geometry"),
    }
    return {
        "primary_metrics": [metric.name for metric in study.metrics],
        "metric_labels": {metric.name: metric.label for metric in study.metrics},
        "gain_units": {each.metric.name: each.unit for each in deciding},
        study.cohort.target.evidence_key: evidence.evidence_section(outcome),
        "importance_metric": evidence.importance_metric(outcome),
        "probes": evidence.probes_section(study, outcome.scores, outcome.skipped),
        "candidates": evidence.candidates_section(outcome),
        "probe_evaluation": data.folds_section(study.cohort),
        "paired_probe_comparisons": evidence.paired_section(outcome),
        "mlp_probes": evidence.networks_section(outcome),
        "without_leak": evidence.without_leak_section(outcome.without_leak),
        "checks": [finding.to_dict() for finding in outcome.findings],
        **(outcome.geometry.sections if outcome.geometry else dict.fromkeys(SECTIONS, unavailable)),
    }
