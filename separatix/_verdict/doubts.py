"""What caps a verdict's confidence, beyond the scores themselves."""

from collections.abc import Iterator, Sequence

from separatix._cohort.cohort import Cohort, Doubt
from separatix._cohort.hazards.dependence import dependence_of
from separatix._display.text import number, setting_label
from separatix._evidence.settings import SettingScore
from separatix._evidence.support import Growth
from separatix._probes.polynomial import MAX_PAIRED_COLUMNS
from separatix._probes.registry import USUAL_PROBES
from separatix._verdict.scores import LadderScores
from separatix.checks._base import Finding


def about_probes(finished: Sequence[str], growth: Growth | None) -> Iterator[Doubt]:
    if absent := [name for name in USUAL_PROBES if name not in finished]:
        yield "low", f"Not every probe ran: {', '.join(absent)} did not."
    if growth and growth.is_growing:
        yield "medium", "A richer family is still gaining with more rows."


def about_candidates(ladder: LadderScores, candidates: Sequence[str], probe: str) -> Iterator[Doubt]:
    """A model that clearly beats the probe shows that the probes have missed something."""
    for name in candidates:
        is_scored = all({name, probe} <= scores.points.keys() for scores in ladder.metrics)
        if is_scored and ladder.judge(name, probe) == "better":
            yield "medium", f"The probes miss something that your {name!r} finds."


def about_findings(findings: Sequence[Finding]) -> Iterator[Doubt]:
    if any(finding.questions_verdict for finding in findings):
        yield "medium", "The scores may only measure the column named beside the verdict."
    if any(each.code in ("shared_rows", "time_overlap") and each.severity == "issue" for each in findings):
        yield "medium", "The training and test rows overlap."


def about_data(cohort: Cohort, has_signal: bool) -> Iterator[Doubt]:
    for hazard in cohort.hazards:
        yield from hazard.doubts(cohort, has_signal)
    if cohort.scaled.shape[1] > MAX_PAIRED_COLUMNS:
        yield "medium", "There are too many columns to try every pair of them."
    if not has_signal and cohort.inputs.misaligned:
        yield "low", "The rows may be paired wrongly."


def about_memory(cohort: Cohort, ladder: LadderScores) -> Iterator[Doubt]:
    if not dependence_of(cohort).decides.outlasts_blocks:
        return
    if ladder.follows_steps:
        yield "medium", "The series is short beside its memory, so the score is less sure than its interval."
    else:
        yield "low", "The series is short beside its memory, so chance can pass for signal."


def about_settings(holds_for: Sequence[SettingScore]) -> Iterator[Doubt]:
    """High confidence needs every plausible reading of the rows to agree. The deciding one comes first."""
    for other in holds_for[1:]:
        if other.is_clearly_below(holds_for[0]):
            rows = setting_label(other.setting.name, other.setting.column)
            yield "medium", f"The score is lower on {rows}."


def about_periods(holds_for: Sequence[SettingScore], has_signal: bool) -> Iterator[Doubt]:
    for each in holds_for:
        if each.swing and has_signal:
            worst, best = map(number, each.swing)
            yield (
                "medium",
                f"On later rows, the score swings from one period to the next, between {worst} and {best}.",
            )
