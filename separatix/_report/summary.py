"""A report's sentences: the summary, the decision path and the warnings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from separatix._cohort.hazards import Selection
from separatix._cohort.narration import describe_columns, describe_data, describe_rows, describe_sample
from separatix._display.text import listed, number, span
from separatix._evidence.support import Growth
from separatix._probes.registry import CORE, LINEAR, USUAL_PROBES
from separatix._report import answers
from separatix._report.advice import next_step
from separatix._report.ceiling import blend_is_better, cost_of_simplicity
from separatix._report.outcome import Outcome, WithoutLeak
from separatix._report.promise import promise_alerts, setting_arguments
from separatix._report.target import describe_hidden_signal, describe_wild
from separatix._verdict import wording
from separatix._verdict.doubts import about_periods, about_probes
from separatix._verdict.rule import INCONCLUSIVE

_RESULTS = {
    "better": "beats",
    "worse": "is worse than",
    "no_clear_difference": "does not clearly differ from",
}


def summary_section(outcome: Outcome, candidates: Mapping[str, Any], plausible: list[str]) -> dict[str, Any]:
    verdict = outcome.verdict
    ladder = outcome.judged
    unit = outcome.scores.metrics[0].unit if outcome.scores else 1.0
    lead = outcome.networks.lead
    finding = f"No held-out comparison is possible: {outcome.why_not_judged}."
    if ladder:
        finding = wording.finding(ladder, verdict, lead, _is_overruled(outcome))
    comparison = wording.comparison(ladder, verdict, lead, f"The {verdict.probe} probe") if ladder else None
    blend = list(cost_of_simplicity(outcome))
    notes = [
        *_candidate_notes(candidates, outcome.study.metric().name, unit),
        *_network_notes(outcome),
    ]
    reasons = [*verdict.doubts, *_code_notes(outcome), *notes, *blend]
    if outcome.growth and not outcome.is_growing:
        rival = "richer family" if verdict.family else "probe"
        reasons.append(f"No {rival} is pulling ahead as the rows grow.")
    if ladder and outcome.geometry and not outcome.is_preprocessed:
        reasons += outcome.geometry.explanation
    if len(plausible) > 1 and verdict.family in CORE:
        reasons.append(f"Core families not ruled out: {', '.join(plausible)}.")
    why = [comparison, *_unanswered(outcome), *notes, *(blend if blend_is_better(outcome) else ())]
    return {
        "headline": wording.headline(verdict),
        "signal": answers.describe_signal(outcome),
        "quality": answers.describe_quality(outcome),
        "scope": answers.describe_scope(outcome),
        "finding": finding,
        "alerts": list(_alerts(outcome)),
        "why": list(filter(None, why)),
        "reasons": reasons,
        "data": describe_data(outcome.study.cohort),
        "next_step": next_step(outcome),
    }


def _unanswered(outcome: Outcome) -> Iterator[str]:
    """Yield the doubts and the notes that the first answers do not already give."""
    has_periods = any(each.kind == "period" for each in outcome.segments)
    answered = (*about_periods(outcome.holds_for, has_periods), *about_probes(USUAL_PROBES, outcome.growth))
    given = [text for _, text in answered]
    yield from (doubt for doubt in outcome.verdict.doubts if doubt not in given)
    if outcome.verdict.has_signal and outcome.verdict.family is not LINEAR:  # or the next step names them
        yield from _code_notes(outcome)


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
        path = [f"Support gate failed: {outcome.why_not_judged}."]
    else:
        path = [
            f"Support gate passed: {describe_data(outcome.study.cohort)}",
            *wording.decision_path(ladder, verdict),
        ]
    if lead := outcome.networks.lead:
        result = "clearly beats" if lead.wins() else "does not clearly beat"
        path.append(f"{lead.network} {result} every simpler probe.")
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
    if outcome.growth and outcome.growth.is_growing:
        yield _describe_growth(outcome.growth)


def _describe_without(found: WithoutLeak) -> str:
    score = number(found.score, unit=found.scores.metrics[0].unit)
    headline = wording.headline(found.verdict)
    return f"Without {listed(found.columns)}: {headline[0].lower()}{headline[1:]}, with a score of {score}."


def _describe_growth(growth: Growth) -> str:
    return (
        f"The lead of {growth.rival} grew from {number(growth.with_fewer.point, '+')} at "
        f"{growth.fewer_rows:,} rows to {number(growth.with_all.point, '+')}, so it may win on all the rows."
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


def _candidate_notes(candidates: Mapping[str, Any], metric: str, unit: float) -> Iterator[str]:
    for name, entry in candidates.items():
        if entry["result"]:
            gap = entry["difference"][metric]
            lead = span(gap["point_delta"], gap["lower_95"], gap["upper_95"], unit)
            is_apart = gap["lower_95"] > 0 or gap["upper_95"] < 0
            is_slight = is_apart and entry["result"] == "no_clear_difference"
            result = "differs too little to matter from" if is_slight else _RESULTS[entry["result"]]
            yield (
                f"Your {name!r} {result} {entry['compared_with']}: {lead}, in "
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
    alerts = list(_alerts(outcome))
    given = [each for each in setting_arguments(outcome.holds_for) if each in " ".join(alerts)]
    notes = [
        describe_sample(study.cohort),
        *describe_rows(study.cohort),
        *study.describe_candidates(),
        *columns,
        *issues,
    ]
    notes = [note if note in alerts else _without_advice(note, given) for note in notes if note]
    return list(dict.fromkeys(filter(None, [*alerts, *notes])))


def _without_advice(note: str, arguments: Sequence[str]) -> str:
    """Drop the sentences that advise an argument which an alert has already given."""
    sentences = re.split(r"(?<=\.) (?=[A-Z])", note)
    return " ".join(each for each in sentences if not any(argument in each for argument in arguments))
