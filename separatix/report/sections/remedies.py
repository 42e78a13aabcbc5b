"""The next step, where more rows of the same kind would not bring a verdict."""

from separatix.evidence.intervals import PAIRED
from separatix.evidence.support import IN_SAMPLE
from separatix.report.outcome import Outcome
from separatix.verdict.families import INCONCLUSIVE

_UNEVEN = 0.25  # the share of the rows that their weights leave in effect


def find_remedy(outcome: Outcome) -> str | None:
    cohort, contest, scaling = outcome.study.cohort, outcome.judged, outcome.scaling
    if outcome.support.shortfall == IN_SAMPLE:
        return "Pass a cv whose test rows are left out of training, and run this again."
    if contest is None or outcome.verdict.family:
        return None
    if not outcome.is_preprocessed and not len(scaling.centred) + len(scaling.kept_sparse):
        return "No usable column of X varies from row to row. Check how X was built, and run this again."
    if outcome.verdict.recommendation != INCONCLUSIVE:
        return None
    if cohort.inputs.groups is not None and contest.metrics[0].method != PAIRED:
        return "Collect rows from more groups, and run this again."
    weights = cohort.inputs.weights_of(cohort.rows)
    weights = weights / weights.max()
    if (effective := weights.sum() ** 2 / (weights**2).sum()) < _UNEVEN * len(weights):
        return (
            f"The weights are so uneven that {len(weights):,} rows count as about {effective:,.0f}. "
            "Cap the largest weights or collect more rows, and run this again."
        )
    return None
