"""What lowers confidence although the scores do not show it."""

from collections.abc import Iterator, Sequence

from separatix._cohort.cohort import Cohort, Doubt
from separatix.checks import Finding
from separatix.evidence.growth import Growth
from separatix.probes.registry import USUAL_PROBES
from separatix.probes.rungs.polynomial import MAX_PAIRED_COLUMNS


def about_probes(finished: Sequence[str], growth: Growth | None) -> Iterator[Doubt]:
    if absent := [name for name in USUAL_PROBES if name not in finished]:
        yield "low", f"Not every probe ran: {', '.join(absent)} did not."
    if growth and growth.is_growing:
        yield "medium", "A richer family is still gaining with more rows."


def about_findings(findings: Sequence[Finding]) -> Iterator[Doubt]:
    if any(finding.questions_verdict for finding in findings):
        yield "medium", "The scores may only measure the column named beside the verdict."
    if any(each.code in ("shared_rows", "time_overlap") and each.severity == "issue" for each in findings):
        yield "medium", "The training and test rows overlap."


def about_data(cohort: Cohort, has_signal: bool) -> Iterator[Doubt]:
    for hazard in cohort.hazards:
        yield from hazard.doubts(cohort, has_signal)
    if not has_signal and cohort.scaled.shape[1] > MAX_PAIRED_COLUMNS:
        yield "medium", "There are too many columns to try every pair of them."
    if not has_signal and cohort.inputs.misaligned:
        yield "low", "The rows may be paired wrongly."
