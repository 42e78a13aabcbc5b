"""The next step, where more rows of the same kind would not bring a verdict."""

import numpy as np

from separatix._cohort.cohort import Cohort
from separatix._messages import either, named
from separatix.evidence.intervals import PAIRED
from separatix.evidence.support import TESTED_IN_TRAINING
from separatix.report.outcome import Outcome
from separatix.verdict.rule import INCONCLUSIVE

_UNEVEN = 0.25  # the share of the rows that their weights leave in effect


def find_remedy(outcome: Outcome) -> str | None:
    cohort = outcome.study.cohort
    ladder = outcome.judged
    if outcome.support.shortfall == TESTED_IN_TRAINING:
        return "Pass a cv whose test rows are left out of training, and run this again."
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
