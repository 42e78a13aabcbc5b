"""What lowers confidence although the scores do not show it."""

from collections.abc import Iterator, Sequence

from separatix.checks import Finding
from separatix.data.cohort import Hazards
from separatix.evidence.growth import Growth
from separatix.probes.rungs.polynomial import MAX_PAIRED_COLUMNS
from separatix.verdict.families import PROBES

Doubt = tuple[str, str]  # the highest confidence that it allows, and why


def about_probes(finished: Sequence[str], growth: Growth | None) -> Iterator[Doubt]:
    if absent := [name for name in PROBES if name not in finished]:
        yield "low", f"Not every probe ran: {', '.join(absent)} did not."
    if growth and growth.is_growing:
        yield "medium", "A richer family is still gaining with more rows."


def about_findings(findings: Sequence[Finding]) -> Iterator[Doubt]:
    if any(finding.questions_verdict for finding in findings):
        yield "medium", "The scores may only measure the column named beside the verdict."
    if any(each.code in ("shared_rows", "time_overlap") and each.severity == "issue" for each in findings):
        yield "medium", "The training and test rows overlap."


def about_rows(hazards: Hazards, n_rows: int) -> Iterator[Doubt]:
    if hazards.drift_outlasts_blocks:
        yield "low", "The series is short beside its memory, so chance can pass for signal."
    if hazards.n_synthetic:
        yield "medium", "Some synthetic rows may remain among those tested."
    if hazards.n_stray_rows > n_rows / 10:
        yield "medium", "Many rows are in classes too rare to compare on."


def about_no_signal(hazards: Hazards, n_columns: int) -> Iterator[Doubt]:
    if n_columns > MAX_PAIRED_COLUMNS:
        yield "medium", "There are too many columns to try every pair of them."
    if hazards.counters:
        yield "medium", "A column that was left out as a row number does predict the target."
