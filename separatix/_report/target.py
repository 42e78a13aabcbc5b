"""What was predicted, on which scale, and how closely."""

from collections.abc import Iterator
from typing import Any

from separatix._cohort.cohort import Cohort
from separatix._display.text import counted, number, rough_number
from separatix._evidence.quoted import actual_by_prediction, area_scores
from separatix._evidence.study import Study
from separatix._messages import setting
from separatix._probes.registry import BASELINE
from separatix._report.evidence import bounded_score
from separatix._report.outcome import Outcome

_WORST_LISTED = 20
_WORST_NAMED = 3
_WHERE_THEY_APPLY = ("positive", "positive_share", "scale", "limits", "horizon", "grades")


def target_section(outcome: Outcome) -> dict[str, Any]:
    cohort = outcome.study.cohort
    given = cohort.inputs.target
    study = outcome.recommended_study or outcome.study
    probe = outcome.verdict.probe or outcome.reference_probe
    is_scored = outcome.judged is not None and probe in study.ladder
    is_quantity = given.mode == "regression"
    area = area_scores(study, probe) if is_scored else None
    return {
        "kind": given.kind,
        "mode": given.mode,
        "name": cohort.inputs.target_name,
        "names": given.names,
        "inferred": cohort.inputs.inferred is not None,
        "reason": cohort.inputs.inferred,
        **dict.fromkeys(_WHERE_THEY_APPLY),
        **cohort.target.facts(cohort.weights),
        "typical_error": _typical_error(study, probe),
        "auc": bounded_score(area, probe) if area else None,
        "by_prediction": actual_by_prediction(study.table, probe) if is_scored and is_quantity else [],
        "wild_rows": cohort.rows[cohort.target.wild_rows()[:_WORST_LISTED]],
    }


def _typical_error(study: Study, probe: str) -> float | None:
    table = study.table
    if (column := table.columns.get(probe)) is None:
        return None
    return table.target.typical_error(table.truth, column.decisions, table.tested_weights)


def describe_misses(study: Study, probe: str, name: str) -> Iterator[str]:
    """Yield what the deciding score does not say: the size of a miss, and plain R²."""
    target = study.table.target
    if (size := _typical_error(study, probe)) is None:
        return
    blind = rough_number(_typical_error(study, BASELINE) or 0.0)
    typical = target.describe_error(size).removesuffix(".").replace("the target", name)
    yield f"{typical}, against {blind} for the baseline."
    if target.mode == "regression" and study.metric().loss_name != "mae":
        mean = -study.table.pooled_score(probe, study.metric("mae"))
        yield f"The mean absolute error is {rough_number(mean)}."
    if study.metric().needs_scale:
        as_given = study.table.pooled_score(probe, study.metric(target.kept_metric))
        yield f"R² on the target as given is {number(as_given)}."


def describe_hidden_signal(outcome: Outcome) -> str | None:
    """Say so where the columns do tell the classes apart, and only the caller's scorer cannot use it."""
    ladder = outcome.judged
    if ladder is None or outcome.verdict.family or not ladder.metrics[0].metric.is_scorer:
        return None
    if ladder.probabilities is None or not ladder.alone(ladder.probabilities).has_signal():
        return None
    return (
        f"The probabilities do carry signal, but by {ladder.metrics[0].metric.label} no decision clearly "
        f"beats a blind guess. To judge the signal itself, pass {setting('scoring', 'roc_auc')}."
    )


def describe_wild(cohort: Cohort) -> str | None:
    """Name the worst of the targets that were pulled in."""
    wild = cohort.target.wild_rows()
    if not len(wild):
        return None
    low, high = cohort.target.facts(cohort.weights)["limits"]
    worst = (f"{cohort.target.values[at, 0]:g} in row {cohort.rows[at]:,}" for at in wild[:_WORST_NAMED])
    return (
        f"Pulled {counted(len(wild), 'far target')} that no probe foresees in to between {low:.4g} and "
        f"{high:.4g}, for fitting and for the verdict. Check the worst: {', '.join(worst)} (counting from 0)."
    )
