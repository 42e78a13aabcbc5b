"""Test rows that lie among the training rows in time."""

import numpy as np

from separatix._cohort.folds import Splits
from separatix._messages import either
from separatix.checks.base import CheckNotApplicable, Observation, check
from separatix.checks.data.neighbours import unexplained
from separatix.checks.data.sample import DataView
from separatix.checks.data.shared_rows import MAX_SPLITS

_MIN_AMONG = 0.25
_MIN_EXPLAINED = 0.2
_MAX_DATES = 4


@check(
    "time_overlap",
    "Training and test rows overlap in time",
    "issue",
    lambda: (
        "If the model must predict the future, sort the rows by time and pass "
        + either("cv=TimeSeriesSplit().", "--cv time.")
    ),
)
def time_overlap(view: DataView) -> Observation | None:
    cohort = view.cohort
    dates = cohort.columns.dates[:_MAX_DATES]
    drifts = cohort.unit == "block"
    if not len(dates) and not drifts:
        raise CheckNotApplicable("There is no date column, and the rows do not drift.")
    if cohort.plan == "contiguous":
        return None
    if drifts:
        among = _share_among(np.arange(len(cohort.rows), dtype=float), cohort.splits)
        message = f"The rows drift like a time series, and {_overlap(among)}."
        return Observation(message, {"share": among}) if among >= _MIN_AMONG else None
    return _by_date(view, dates)


def _by_date(view: DataView, dates: np.ndarray) -> Observation | None:
    """Only the user knows whether a date is when the row happened, so weak evidence gives a tip."""
    cohort = view.cohort
    given = cohort.has_own_splits
    times = view.values(dates, np.arange(len(cohort.rows)))
    left, evidence = unexplained(times[:, view.rows], cohort.target.take(view.rows).outcomes(4)[1])
    explained = np.where((1 - left) * np.sqrt(evidence) > 4, 1 - left, 0).max(0)
    among = [_share_among(time, cohort.splits) for time in times]
    at = int(explained.argmax())
    moves = explained[at] >= _MIN_EXPLAINED
    if min(among) < _MIN_AMONG or not (moves or given):  # splits that respect one date are splits by time
        return None
    name = view.name(dates[at])
    return Observation(
        f"By {name!r}, {_overlap(among[at])}."
        + f" That date explains {explained[at]:.0%} of the target." * bool(moves),
        {"share": among[at], "explained": explained[at]},
        [name],
        "issue" if moves and given else "tip",
    )


def _overlap(share: float) -> str:
    return f"{share:.0%} of test rows have training rows both before and after them, within the test period"


def _share_among(time: np.ndarray, splits: Splits) -> float:
    """Return the share of test rows inside the span of the training rows that fall in the test period."""
    among = []
    for train, test in splits[:MAX_SPLITS]:
        known, asked = time[train], time[test]
        inside = known[(known > np.fmin.reduce(asked)) & (known < np.fmax.reduce(asked))]
        among.append((asked >= inside.min(initial=np.inf)) & (asked <= inside.max(initial=-np.inf)))
    return float(np.concatenate(among).mean()) if among else 0.0
