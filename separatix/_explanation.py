"""The steps of a diagnosis that explain its verdict, and cannot change it."""

from dataclasses import replace

from separatix._evidence.ceiling import measure_ceiling
from separatix._evidence.curvature import main_terms
from separatix._evidence.ladder import Ladder, Progress
from separatix._evidence.segments import measure_segments
from separatix._evidence.top_columns import MAX_RAW_COLUMNS, measure_top_columns
from separatix._probes.registry import SMOOTH
from separatix._report.outcome import Outcome


def explained(outcome: Outcome, ladder: Ladder, say: Progress) -> Outcome:
    """Add the ceiling, the columns that carry the signal, and the scores by segment."""
    outcome = _with_ceiling(outcome, ladder, say)
    outcome = _with_codes(outcome, ladder)
    outcome = _with_columns(outcome, say)
    return _with_segments(outcome)


def _with_ceiling(outcome: Outcome, ladder: Ladder, say: Progress) -> Outcome:
    probe = outcome.reference_probe
    if outcome.judged is None or probe not in outcome.judged.metrics[0].points:
        return outcome
    say("Blending the probes")
    return replace(outcome, ceiling=measure_ceiling(outcome.study, ladder, probe))


def _with_columns(outcome: Outcome, say: Progress) -> Outcome:
    study = outcome.recommended_study
    probe = outcome.verdict.probe
    if study is None or probe is None:
        return outcome
    if outcome.is_preprocessed and study.cohort.columns.n_given > MAX_RAW_COLUMNS:
        return outcome.skipping("top_columns", f"the preprocessor takes over {MAX_RAW_COLUMNS:,} columns")
    say("Shuffling the columns")
    try:
        outcome = replace(outcome, top_columns=measure_top_columns(study, probe))
    except Exception as error:  # such as a preprocessor that refuses mixed rows; the verdict stands
        outcome = outcome.failing("top_columns", error)
    if outcome.verdict.family is SMOOTH and "linear" in study.ladder and not outcome.is_preprocessed:
        outcome = replace(outcome, terms=main_terms(study, probe, outcome.leading_columns))
    return outcome


def _with_segments(outcome: Outcome) -> Outcome:
    study = outcome.recommended_study
    probe = outcome.verdict.probe
    if study is None or probe is None:
        return outcome
    try:
        return replace(outcome, segments=measure_segments(study, probe, outcome.leading_columns))
    except Exception as error:  # it reads the caller's raw cells, and the verdict stands without it
        return outcome.failing("segments", error)


def _with_codes(outcome: Outcome, ladder: Ladder) -> Outcome:
    if "linear_screened" not in outcome.study.ladder:
        return outcome
    return replace(outcome, codes=tuple(ladder.names_of_codes()))
