"""What was predicted, on which scale, and how closely."""

from collections.abc import Iterator
from typing import Any

from separatix._cohort.cohort import Cohort
from separatix._display.text import counted, number
from separatix._messages import setting
from separatix._report.outcome import Outcome

_WORST_LISTED = 20
_WORST_NAMED = 3
_WHERE_THEY_APPLY = ("positive", "positive_share", "scale", "limits", "horizon", "grades")


def target_section(outcome: Outcome) -> dict[str, Any]:
    cohort = outcome.study.cohort
    given = cohort.inputs.target
    return {
        "kind": given.kind,
        "mode": given.mode,
        "name": cohort.inputs.target_name,
        "names": given.names,
        "inferred": cohort.inputs.inferred is not None,
        "reason": cohort.inputs.inferred,
        **dict.fromkeys(_WHERE_THEY_APPLY),
        **cohort.target.facts(cohort.weights),
        "typical_error": _typical_error(outcome),
        "wild_rows": cohort.rows[cohort.target.wild_rows()[:_WORST_LISTED]],
    }


def _typical_error(outcome: Outcome) -> float | None:
    table = outcome.study.table
    if (column := table.columns.get(outcome.reference_probe)) is None:
        return None
    return table.target.typical_error(table.truth, column.decisions, table.weights[table.tested])


def target_notes(outcome: Outcome) -> Iterator[str]:
    """Yield what the deciding score does not say: the size of a miss, and plain R²."""
    study = outcome.study
    target = study.table.target
    if not outcome.verdict.family or (size := _typical_error(outcome)) is None:
        return
    note = target.describe_error(size)
    if study.metric().needs_scale:
        plain = study.table.pooled_score(outcome.reference_probe, study.metric(target.kept_metric))
        note += f" R² on the target as given is {number(plain)}."
    yield note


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
