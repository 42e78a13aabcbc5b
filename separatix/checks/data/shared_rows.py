"""Test rows that the model was trained on: the rows themselves, their copies, or their groups."""

import numpy as np

from separatix._cohort.cohort import Cohort
from separatix._cohort.folds import Splits
from separatix._cohort.hazards import Copies
from separatix._cohort.hazards.copies import find_copies
from separatix._messages import either
from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.data.sample import DataView

MAX_SPLITS = 10
_MIN_SHARE = 0.01


@check(
    "shared_rows",
    "Training and test rows overlap",
    "issue",
    lambda: either(
        "Leave cv unset, which keeps copies and groups in one fold, or pass splits that keep them apart.",
        "Leave out --cv, which keeps copies and groups in one fold.",
    ),
)
def shared_rows(view: DataView) -> Observation | None:
    cohort = view.cohort
    if not any(len(train) for train, _ in cohort.splits):
        raise CheckNotApplicable("The training rows are not known.")
    if cohort.plan != "given":
        return None
    share = share_seen(np.arange(len(cohort.rows)), cohort.splits)
    how = "are also training rows"
    if not share:
        share = share_seen(_relatives(cohort), cohort.splits)
        how = "have a copy" if cohort.inputs.groups is None else "have a row of their own group"
        how += " among the training rows"
        if share < _MIN_SHARE:
            return None
    return Observation(f"{share:.1%} of test rows {how}, so the scores flatter the model.", {"share": share})


def _relatives(cohort: Cohort) -> np.ndarray:
    if cohort.unit != "block":
        return cohort.units
    # Here the units are blocks of time, which are another check's concern.
    copies = find_copies(cohort.matrix, cohort.target.values) if cohort.found(Copies) else None
    return np.arange(len(cohort.rows)) if copies is None else copies


def share_seen(codes: np.ndarray, splits: Splits) -> float:
    """Return the share of test rows whose code also occurs in their split's training rows."""
    size = codes.max() + 1
    seen = [np.bincount(codes[train], minlength=size)[codes[test]] > 0 for train, test in splits[:MAX_SPLITS]]
    return float(np.concatenate(seen).mean()) if seen else 0.0
