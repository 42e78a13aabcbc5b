"""Test rows that the training rows give away: as copies, by their subject, or in time."""

import numpy as np
from scipy.special import fdtrc

from separatix._arrays import ratio
from separatix._cohort.cohort import Cohort
from separatix._cohort.folds import Splits
from separatix._cohort.hazards import Copies
from separatix._cohort.hazards.copies import find_copies
from separatix._cohort.hazards.dependence import dependence_of
from separatix._cohort.planning import LATER
from separatix._cohort.standards import MAX_OUTPUTS
from separatix._messages import either, setting
from separatix.checks._base import CheckNotApplicable, Observation, check
from separatix.checks._view import DataView, unexplained

_SPLITS_EXAMINED = 10
_MIN_SHARE = 0.01  # of the test rows have a relative in training; fewer cannot move a score by min_gain

# This finding rules out high confidence, so the subject must matter, surely, and to many test rows.
_MIN_EXPLAINED_BY_SUBJECT = 0.1
_MAX_P_VALUE = 1e-4
_MIN_SEEN = 0.2
_MAX_SUBJECT_COLUMNS = 8

_MIN_AMONG = 0.25  # of the test rows; shuffled folds have nearly all, and folds in time none
_MIN_EXPLAINED_BY_DATE = 0.2  # of the target, for it to count as moving with the date
_MIN_Z = 4  # of that share, whose noise is about one over the root of the pairs compared
_MAX_DATES = 4
_MAX_DATED_OUTPUTS = 4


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
    share = _share_seen(np.arange(len(cohort.rows)), cohort.splits)
    how = "are also training rows"
    if not share:
        share = _share_seen(_relatives(cohort), cohort.splits)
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


def _share_seen(codes: np.ndarray, splits: Splits) -> float:
    """Return the share of test rows whose code also occurs in their split's training rows."""
    size = codes.max() + 1
    seen = []
    for train, test in splits[:_SPLITS_EXAMINED]:
        in_training = np.bincount(codes[train], minlength=size)
        seen.append(in_training[codes[test]] > 0)
    return float(np.concatenate(seen).mean()) if seen else 0.0


@check(
    "subjects",
    "The signal may rest on knowing the subject",
    "issue",
    lambda: (
        "If the model must work on new subjects, pass that column as " + either("group_column=.", "--groups.")
    ),
)
def subjects(view: DataView) -> Observation | None:
    cohort = view.cohort
    if cohort.inputs.groups is not None:
        raise CheckNotApplicable(f"{setting('groups')} was given.")
    if not view.subjects:
        raise CheckNotApplicable("No column looks like subjects.")
    dependence = dependence_of(cohort)
    if dependence.policy and dependence.policy.order == "shuffled":
        raise CheckNotApplicable(f"{setting('cv', 'shuffled')} was given.")
    # One wild row must not pass for a subject's effect.
    outputs = cohort.target.tamed().main_outputs(MAX_OUTPUTS).T
    unmeasured = [name for name in view.subjects if name not in dependence.measured]
    explained = {name: _explained(view.subjects[name], outputs) for name in unmeasured[:_MAX_SUBJECT_COLUMNS]}
    strong = [name for name in explained if explained[name] >= _MIN_EXPLAINED_BY_SUBJECT]
    strong.sort(key=lambda name: -explained[name])
    seen = {name: _share_seen(view.subjects[name], cohort.splits) for name in strong}
    names = [name for name in strong if seen[name] >= _MIN_SEEN]
    if not names:
        return None
    name = names[0]
    count = np.count_nonzero(np.bincount(view.subjects[name]))
    return Observation(
        f"Column {name!r} looks like {count:,} subjects and explains {explained[name]:.0%} of the target. "
        f"{seen[name]:.0%} of test rows have their subject in training. The scores hold for known subjects; "
        f"for new ones, pass {name!r} as {either('group_column=', '--groups')}.",
        {"explained": {each: explained[each] for each in names}, "n_subjects": count, "seen": seen[name]},
        names,
    )


def _explained(codes: np.ndarray, outputs: np.ndarray) -> float:
    """Return the largest share of an output's variance that lies between subjects, beyond chance."""
    sizes = np.bincount(codes)
    n_rows = len(codes)
    n_subjects = np.count_nonzero(sizes)
    if not 1 < n_subjects < n_rows:
        return 0.0
    centred = outputs - outputs.mean(1, keepdims=True)
    between = np.array([ratio(np.bincount(codes, y) ** 2, sizes).sum() for y in centred])
    total = np.vecdot(centred, centred)
    within = np.maximum(total - between, 1e-12 * total) / (n_rows - n_subjects)
    p_values = fdtrc(n_subjects - 1, n_rows - n_subjects, ratio(between / (n_subjects - 1), within))
    explained = 1 - ratio(within, total / (n_rows - 1), 1.0)
    return float(np.where(p_values < _MAX_P_VALUE, explained, 0).max())


@check(
    "time_overlap",
    "Training and test rows overlap in time",
    "issue",
    lambda: (
        "If the model must predict the future, pass "
        + either('time_column= or cv="time".', "--time or --cv time.")
    ),
)
def time_overlap(view: DataView) -> Observation | None:
    """An issue where the splits are the caller's and the target moves in time; a tip if only one holds."""
    cohort = view.cohort
    dates = cohort.columns.dates[:_MAX_DATES]
    drifts = cohort.unit == "block"
    if not len(dates) and not drifts:
        raise CheckNotApplicable("There is no date column, and the rows do not drift.")
    if cohort.plan == "forward" or any(each.name == LATER for each in dependence_of(cohort).others):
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
    _, outputs = cohort.target.take(view.rows).outcomes(_MAX_DATED_OUTPUTS)
    left, evidence = unexplained(times[:, view.rows], outputs)
    explained = np.where((1 - left) * np.sqrt(evidence) > _MIN_Z, 1 - left, 0).max(0)
    among = [_share_among(time, cohort.splits) for time in times]
    at = int(explained.argmax())
    moves = explained[at] >= _MIN_EXPLAINED_BY_DATE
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
    for train, test in splits[:_SPLITS_EXAMINED]:
        known = time[train]
        asked = time[test]
        inside = known[(known > np.fmin.reduce(asked)) & (known < np.fmax.reduce(asked))]
        among.append((asked >= inside.min(initial=np.inf)) & (asked <= inside.max(initial=-np.inf)))
    return float(np.concatenate(among).mean()) if among else 0.0
