"""The report's sentences about the data, and its summary."""

from collections.abc import Iterator, Mapping
from typing import Any

from separatix.display.text import counted, listed, number, span
from separatix.report.outcome import Outcome
from separatix.report.sections.remedies import find_remedy
from separatix.verdict import wording
from separatix.verdict.contest import unit
from separatix.verdict.families import CORE

_PLANS = {
    "shuffled": "folds",
    "grouped": "grouped folds",
    "contiguous": "contiguous folds",
    "given": "given splits",
}
_RESULTS = {
    "better": "beats",
    "worse": "is worse than",
    "no_clear_difference": "does not clearly differ from",
}


def summary_section(outcome: Outcome, candidates: Mapping[str, Any], plausible: list[str]) -> dict[str, Any]:
    verdict, contest = outcome.verdict, outcome.judged
    size = unit(outcome.contest.metrics[0]) if outcome.contest else 1.0
    reasons = [*verdict.doubts, *_candidate_notes(candidates, outcome.metrics[0], size)]
    if contest and outcome.geometry and not outcome.is_preprocessed:
        reasons += outcome.geometry.explanation
    if plausible and verdict.family in CORE:
        reasons.append(f"Core families not ruled out: {', '.join(plausible)}.")
    cause = outcome.support.shortfall or "no probe finished"
    return {
        "headline": wording.headline(verdict),
        "finding": wording.finding(contest, verdict, outcome.networks.challenge)
        if contest
        else f"No held-out comparison is possible: {cause}.",
        "alerts": list(_alerts(outcome)),
        "reasons": reasons,
        "data": _describe_data(outcome),
        "next_step": find_remedy(outcome) or wording.next_step(verdict),
    }


def decision_path(outcome: Outcome) -> list[str]:
    contest, verdict = outcome.judged, outcome.verdict
    if contest is None:
        path = [f"Support gate failed: {outcome.support.shortfall or 'no probe finished'}."]
    else:
        path = [f"Support gate passed: {_describe_data(outcome)}", *wording.decision_path(contest, verdict)]
    if challenge := outcome.networks.challenge:
        path.append(
            f"{challenge.network} {'clearly beats' if challenge.wins() else 'does not clearly beat'} every "
            "simpler probe."
        )
    return [*path, f"Verdict: {verdict.recommendation}, with {verdict.confidence} confidence."]


def _describe_data(outcome: Outcome) -> str:
    cohort = outcome.study.cohort
    count = len(cohort.target.names)
    target = {"singlelabel": f"{count} classes", "multilabel": f"{count} labels"}.get(cohort.target.kind)
    target = target or ("regression" if count == 1 else f"regression on {count} targets")
    if cohort.inputs.inferred:
        target += f" (inferred from y: {cohort.inputs.inferred})"
    folds = "scored on the training rows" if cohort.splits else "no folds"
    if cohort.plan in _PLANS:
        repeats = f" repeated {cohort.repeats} times" * (cohort.repeats > 1)
        folds = f"{len(cohort.splits) // cohort.repeats} {_PLANS[cohort.plan]}{repeats}"
    n_columns = cohort.columns.encoder.n_features_in_ if cohort.columns.encoder else cohort.columns.count
    return f"{counted(len(cohort.rows), 'row')}, {counted(n_columns, 'column')}, {target}; {folds}."


def _alerts(outcome: Outcome) -> Iterator[str]:
    """Yield what a reader must see beside the verdict."""
    for finding in outcome.findings:
        if finding.questions_verdict:
            yield f"{finding.message} {finding.remedy}"
    if outcome.is_sampled:
        cohort = outcome.study.cohort
        sample = f"Judged on a sample of {cohort.n_sampled:,} of {cohort.inputs.n_usable:,} rows."
        yield f"{sample} {_growth_note(outcome)}".strip()


def _growth_note(outcome: Outcome) -> str:
    if (growth := outcome.growth) is None:
        return ""
    if not growth.is_growing:
        rival = "richer family" if outcome.verdict.family else "probe"
        return f"No {rival} is pulling ahead as the rows grow."
    return (
        f"The lead of {growth.rival} grew from {number(growth.with_fewer.point, '+')} at "
        f"{growth.fewer_rows:,} rows to "
        f"{number(growth.with_all.point, '+')}, so it may win on all of them: raise max_samples to see."
    )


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
    return [*_alerts(outcome), *_row_notes(outcome), *_column_notes(outcome), *issues]


def _row_notes(outcome: Outcome) -> Iterator[str]:
    cohort = outcome.study.cohort
    hazards, given = cohort.hazards, cohort.plan == "given"
    if cohort.inputs.n_without_target:
        codes = " or ".join(f"{code:g}" for code in cohort.inputs.target_codes)
        read = f", reading {codes} as missing" if codes else ""
        yield f"Left out {counted(cohort.inputs.n_without_target, 'row')} with no target{read}."
    obeyed = "Your splits were obeyed, and copies were resampled as one"
    if n_exact := hazards.n_copies - hazards.n_near_copies:
        done = obeyed if given else "Copies were merged into weights, so none is in two folds"
        yield f"Found {counted(n_exact, 'copied row')}. {done}."
    if hazards.n_near_copies:
        done = obeyed if given else "Each set was kept in one fold and resampled as one"
        yield (
            f"Found {counted(hazards.n_near_copies, 'row')} with almost the same measurements "
            f"as another, and a related target. {done}."
        )
    if hazards.n_synthetic:
        yield (
            f"Left out {counted(hazards.n_synthetic, 'row')} lying exactly between two others of "
            "their class, as SMOTE makes them. Oversample only inside training folds."
        )
    if hazards.drift_block:
        done = "Your splits were obeyed" if given else "The folds are contiguous"
        order = (
            ""
            if hazards.drift_date is None
            else f", in the order of {cohort.columns.name(hazards.drift_date)!r}"
        )
        yield (
            f"The {len(cohort.rows):,} rows drift as a series does{order}. "
            f"{done}, and blocks of {hazards.drift_block:,} rows were resampled as one."
            + " If their order means nothing, pass a shuffled cv."
            * (not given)
        )
    if hazards.n_stray_rows:
        yield (
            f"Set aside {counted(hazards.n_stray_rows, 'row')} in classes too rare to compare on: "
            f"{listed(hazards.stray_classes)}. The refit still knows them."
        )
    if unweighted := outcome.study.unweighted:
        yield f"Trained without the weights, which they do not accept: {listed(unweighted)}."


def _column_notes(outcome: Outcome) -> Iterator[str]:
    cohort, scaling = outcome.study.cohort, outcome.scaling
    readings = (
        cohort.columns.encoder.columns_ if cohort.columns.encoder and not outcome.is_preprocessed else ()
    )
    if identifiers := [reading.name for reading in readings if reading.kind == "identifier"]:
        yield f"Left out {counted(len(identifiers), 'column')} of identifiers: {listed(identifiers)}."
    if counters := [cohort.columns.name(column) for column in cohort.hazards.counters]:
        yield (
            f"Left out {counted(len(counters), 'column')} of row numbers or IDs "
            f"in a file sorted by the target: {listed(counters)}."
        )
    if scaling.sentinels and not outcome.is_preprocessed:
        names = [cohort.columns.name(column) for column in scaling.sentinels]
        example = next(iter(scaling.sentinels.values()))[0]
        yield (
            f"Read {counted(scaling.n_sentinel_cells, 'cell')} as missing, being sentinel values "
            f"(such as {example:g}) far from all others, in {listed(names)}."
        )
