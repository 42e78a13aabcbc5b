"""A report's sentences: the summary, the warnings and the next step."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from separatix._cohort.cohort import Cohort
from separatix._cohort.hazards import Selection
from separatix._cohort.narration import describe_columns, describe_data, describe_rows, describe_sample
from separatix._display.text import listed, number, span
from separatix._evidence.intervals import PAIRED
from separatix._evidence.support import TESTED_IN_TRAINING
from separatix._messages import either, named
from separatix._probes.registry import CORE
from separatix._report.ceiling import cost_of_simplicity
from separatix._report.outcome import Outcome, WithoutLeak
from separatix._report.promise import promise_alerts
from separatix._report.target import describe_hidden_signal, describe_wild, target_notes
from separatix._verdict import wording
from separatix._verdict.rule import INCONCLUSIVE

_UNEVEN = 0.25  # the share of the rows that their weights leave in effect


_RESULTS = {
    "better": "beats",
    "worse": "is worse than",
    "no_clear_difference": "does not clearly differ from",
}


def summary_section(outcome: Outcome, candidates: Mapping[str, Any], plausible: list[str]) -> dict[str, Any]:
    verdict = outcome.verdict
    ladder = outcome.judged
    size = outcome.scores.metrics[0].unit if outcome.scores else 1.0
    reasons = [
        *verdict.doubts,
        *_code_notes(outcome),
        *cost_of_simplicity(outcome),
        *target_notes(outcome),
        *_candidate_notes(candidates, outcome.study.metric().name, size),
        *_network_notes(outcome),
    ]
    if ladder and outcome.geometry and not outcome.is_preprocessed:
        reasons += outcome.geometry.explanation
    if plausible and verdict.family in CORE:
        reasons.append(f"Core families not ruled out: {', '.join(plausible)}.")
    cause = outcome.support.shortfall or "no probe finished"
    return {
        "headline": wording.headline(verdict),
        "finding": wording.finding(ladder, verdict, outcome.networks.lead, _is_overruled(outcome))
        if ladder
        else f"No held-out comparison is possible: {cause}.",
        "alerts": list(_alerts(outcome)),
        "reasons": reasons,
        "data": describe_data(outcome.study.cohort),
        "next_step": find_remedy(outcome) or wording.next_step(verdict),
    }


def _is_overruled(outcome: Outcome) -> bool:
    """Whether the verdict is not the one that the scores alone give."""
    ladder = outcome.judged
    if ladder is None or outcome.verdict.recommendation != INCONCLUSIVE:
        return False
    return outcome.overlooked is not None or ladder.has_signal()


def decision_path(outcome: Outcome) -> list[str]:
    ladder = outcome.judged
    verdict = outcome.verdict
    if ladder is None:
        path = [f"Support gate failed: {outcome.support.shortfall or 'no probe finished'}."]
    else:
        path = [
            f"Support gate passed: {describe_data(outcome.study.cohort)}",
            *wording.decision_path(ladder, verdict),
        ]
    if lead := outcome.networks.lead:
        path.append(
            f"{lead.network} {'clearly beats' if lead.wins() else 'does not clearly beat'} every "
            "simpler probe."
        )
    return [*path, f"Verdict: {verdict.recommendation}, with {verdict.confidence} confidence."]


def _alerts(outcome: Outcome) -> Iterator[str]:
    """Yield what a reader must see beside the verdict."""
    for finding in outcome.findings:
        if finding.questions_verdict:
            is_next_step = finding.code == "leak" and outcome.without_leak
            yield finding.message if is_next_step else f"{finding.message} {finding.remedy}"
    if outcome.without_leak:
        yield _describe_without(outcome.without_leak)
    cohort = outcome.study.cohort
    yield from filter(None, (describe_wild(cohort), describe_hidden_signal(outcome)))
    if selection := cohort.found(Selection):
        yield selection.describe(cohort)
    if outcome.scores:
        yield from promise_alerts(outcome.holds_for, outcome.scores.metrics[0].unit)
    if cohort.inputs.misaligned:
        yield cohort.inputs.describe_misalignment()
    if sample := describe_sample(cohort):
        yield f"{sample} {_growth_note(outcome)}".strip()


def _describe_without(found: WithoutLeak) -> str:
    scores = found.scores.metrics[0]
    score = number(scores.points.get(found.verdict.probe or "linear"), unit=scores.unit)
    headline = wording.headline(found.verdict)
    return f"Without {listed(found.columns)}: {headline[0].lower()}{headline[1:]}, with a score of {score}."


def _growth_note(outcome: Outcome) -> str:
    if (growth := outcome.growth) is None:
        return ""
    if not growth.is_growing:
        rival = "richer family" if outcome.verdict.family else "probe"
        return f"No {rival} is pulling ahead as the rows grow."
    return (
        f"The lead of {growth.rival} grew from {number(growth.with_fewer.point, '+')} at "
        f"{growth.fewer_rows:,} rows to "
        f"{number(growth.with_all.point, '+')}, so it may win on all of them: "
        f"raise {named('max_samples')} to see."
    )


def _code_notes(outcome: Outcome) -> Iterator[str]:
    if outcome.codes:
        yield (
            f"The whole numbers in {listed(outcome.codes)} behave as codes, not amounts, and were read so. "
            "To reach this score, treat them as categories in your own model too."
        )


def _network_notes(outcome: Outcome) -> Iterator[str]:
    """Say whether the networks ran, to whoever asked for them."""
    trial = outcome.networks
    if trial.lead and not trial.lead.wins():
        yield f"The MLP probes ran. The best, {trial.lead.network}, does not clearly beat the simpler ones."
    elif not trial.lead and outcome.config["mlp_probes"]:
        yield f"The MLP probes did not run: {trial.reason}."


def _candidate_notes(candidates: Mapping[str, Any], metric: str, size: float) -> Iterator[str]:
    for name, entry in candidates.items():
        if entry["result"]:
            gap = entry["difference"][metric]
            lead = span(gap["point_delta"], gap["lower_95"], gap["upper_95"], size)
            yield (
                f"Your {name!r} {_RESULTS[entry['result']]} {entry['compared_with']}: {lead}, in "
                f"{entry['time_ratio']:,.1f} times the time."
            )
        elif entry["status"] == "ok":
            yield f"Your {name!r} was not compared: {entry['reason']}."


def warnings_section(outcome: Outcome) -> list[str]:
    issues = [
        f"{each.message} {each.remedy}"
        for each in outcome.findings
        if each.severity == "issue" and not each.questions_verdict
    ]
    study = outcome.study
    columns = () if outcome.is_preprocessed else describe_columns(study.cohort)
    notes = [*_alerts(outcome), *describe_rows(study.cohort), *study.describe_candidates(), *columns, *issues]
    return list(dict.fromkeys(notes))


def find_remedy(outcome: Outcome) -> str | None:
    cohort = outcome.study.cohort
    ladder = outcome.judged
    if outcome.support.shortfall == TESTED_IN_TRAINING:
        return "Pass a cv whose test rows are left out of training, and run this again."
    if remedy := _remedy_for_hazards(outcome):
        return remedy
    if outcome.verdict.family:
        return None
    if _may_be_counts(cohort) and (ladder is None or outcome.verdict.recommendation == INCONCLUSIVE):
        return (
            f"Weights add no rows to the evidence. If {named('sample_weight')} counts identical "
            "observations, repeat each row that many times, and run this again without it."
        )
    if ladder is None:
        return None
    if not outcome.is_preprocessed and not len(cohort.scaling.centred) + len(cohort.scaling.kept_sparse):
        built = either("how X was built", "the file")
        return f"No usable column{either(' of X')} varies from row to row. Check {built}, and run this again."
    if outcome.verdict.recommendation != INCONCLUSIVE:
        return None
    if cohort.is_grouped and ladder.metrics[0].method != PAIRED:
        return "Collect rows from more groups, and run this again."
    return _about_uneven_weights(cohort.inputs.weights_of(cohort.rows))


def _remedy_for_hazards(outcome: Outcome) -> str | None:
    """Return the step that comes before any advice on models or on rows."""
    if leak := outcome.without_leak:
        return (
            f"Check that {listed(leak.columns)} would be known when the target is not. If not, drop "
            f"{'them' if len(leak.columns) > 1 else 'it'} and run this again."
        )
    cohort = outcome.study.cohort
    if cohort.found(Selection):
        return "Run this again on the columns as they were before any selection."
    if outcome.verdict.recommendation != INCONCLUSIVE:
        return None
    if outcome.overlooked:
        return f"Plot the target against {outcome.overlooked.name!r}, and check how that column was read."
    if cohort.plan == "forward":
        return "Collect a longer history, or columns whose link with the target lasts, and run this again."
    if cohort.unit == "group" and not cohort.is_grouped:
        return "Collect rows from more subjects, and run this again."
    return None


def _may_be_counts(cohort: Cohort) -> bool:
    weights = cohort.inputs.weights_of(cohort.rows)
    return bool(np.median(weights) > 1 and (weights == np.round(weights)).all())


def _about_uneven_weights(weights: np.ndarray) -> str | None:
    weights = weights / weights.max()
    effective = weights.sum() ** 2 / (weights**2).sum()
    if effective >= _UNEVEN * len(weights):
        return None
    return (
        f"The weights are so uneven that {len(weights):,} rows count as about {effective:,.0f}. "
        "Cap the largest weights or collect more rows, and run this again."
    )
