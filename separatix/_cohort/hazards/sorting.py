"""What the order of a column's values shows: that it is sorted, or that it counts."""

import numpy as np

from separatix._cohort.standards import EXCESS, MAX_OUTPUTS, MIN_CASES
from separatix._cohort.survey import Survey
from separatix._targets import Target

_SORTED = 0.8  # of the steps go one way in a sorted file, even if several were joined; in a series, half
_BATCHES = 3  # sorted files that may have been joined; a class that returns more often is a series


def is_monotonic(values: np.ndarray, share: float = 1.0) -> bool:
    steps = np.diff(values)
    return bool(max((steps > 0).sum(), (steps < 0).sum()) >= share * np.count_nonzero(steps))


def rises_through_file(values: np.ndarray) -> bool:
    """Say whether the file is listed by these values, throughout or in a few stretches."""
    return is_monotonic(values[np.isfinite(values)], _SORTED)


def is_sorted_by(target: Target) -> bool:
    """Say whether the rows were sorted by their target, perhaps in several batches."""
    if target.n_classes > 1:
        return target.looks_sorted() or len(run_lengths(target.values)) <= _BATCHES * target.n_classes
    return any(rises_through_file(y) and np.ptp(y) > 0 for y in target.main_outputs(MAX_OUTPUTS).T)


def run_lengths(values: np.ndarray) -> np.ndarray:
    """Return the length of each stretch of equal values."""
    return np.diff(np.r_[-1, np.flatnonzero(np.diff(values)), len(values) - 1])


def counts(values: np.ndarray) -> bool:
    """Say whether the values come from a counter, even a sampled or a rescaled one.

    A measure that often takes two adjacent values repeats one at least half as often. A counter does not.
    """
    steps = np.diff(np.sort(values[np.isfinite(values)]))
    moves = steps[steps > 0]
    n_adjacent = (moves < 2 * moves.min(initial=np.inf)).sum()
    n_repeats = len(steps) - len(moves)
    return bool(n_adjacent / 2 > MIN_CASES + EXCESS * n_repeats or MIN_CASES < n_adjacent == len(steps))


def sort_keys(survey: Survey) -> list[int]:
    """Return the columns that the file is sorted by: the first throughout, each next within its ties."""
    steps = np.diff(survey.values, axis=0)
    rose = steps > 0
    fell = steps < 0
    tied = np.ones(len(steps), dtype=bool)
    keys: list[int] = []
    while tied.sum() >= MIN_CASES:
        rises = rose[tied].sum(0)
        falls = fell[tied].sum(0)
        is_key = (np.minimum(rises, falls) == 0) & (rises + falls > 0)
        for at in np.flatnonzero(survey.is_category & (rises + falls > 0) & (not keys)):
            is_key[at] = rises[at] + falls[at] < len(np.unique(survey.values[:, at]))
        if not is_key.any():
            break
        keys += np.flatnonzero(is_key).tolist()
        tied &= ~(rose | fell)[:, is_key].any(1)
    return keys
