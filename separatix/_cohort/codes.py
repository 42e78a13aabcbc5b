"""Values that stand for "not measured", such as -999, in a column or in a quantity to predict."""

from collections.abc import Callable

import numpy as np

from separatix._arrays import as_numbers, dense, spread_rows
from separatix._cohort.ranks import rank_test
from separatix._cohort.standards import EXCESS, LEVEL, MAX_CELLS, MIN_CASES, MIN_LEVELS, SAMPLE
from separatix.data.tables import TableEncoder
from separatix.data.tables._containers import Features, is_table

MIN_REPEATS = 3  # a rarer value is a wild cell, unless it is all nines
_CUSTOMARY_GAP = 0.75  # times the range of the other values, past which a customary code is one
_ANY_GAP = 5.0  # for a value that is no customary code
_ZERO_GAP = 0.2  # for a zero in a column, where a false find costs little
_TARGET_ZERO_GAP = 2.0  # for a zero in the target, where a false find costs the rows
_ENDINGS = (1, 2, 3)  # as in 999, 998 and 997
_NINES = [10**digits - less for digits in range(2, 10) for less in _ENDINGS]  # up to nine of them
_LONG_CODES = np.outer([-1, 1], [*_NINES, 99.9, 999.9, 9999.9]).ravel()  # which are codes even if rare
_CODES = np.r_[_LONG_CODES, -9, -8, -7, -2, -1, 9]  # as surveys have them
_ORDINARY_AMOUNTS = (97, 98, 99, 99.9)  # codes that are also prices and percentages


def find_sentinels(ordered: np.ndarray) -> dict[int, np.ndarray]:
    """Return each column's sentinel values, given the sorted columns (columns, rows), NaN last."""
    steps = np.diff(ordered, axis=1)
    widest = np.fmax.reduce(steps, axis=1, initial=0)
    span = np.fmax.reduce(ordered, axis=1) - ordered[:, 0]
    least = np.where(ordered[:, 0] == 0, _ZERO_GAP, _CUSTOMARY_GAP)
    rest = span - widest
    has_gap = 2 * widest > least * rest  # there may be one at each end
    suspects = np.flatnonzero(has_gap | np.isin(ordered[:, 0], _CODES))
    suspects = suspects[(steps[suspects] > 0).sum(1) >= 2]
    found = {int(column): _cut_off(ordered[column]) for column in suspects}
    return {column: values for column, values in found.items() if len(values)}


def _cut_off(column: np.ndarray) -> np.ndarray:
    """Return the most values, from either end, that a gap parts from the rest."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    may_be_code = (counts >= MIN_REPEATS) | np.isin(values, _LONG_CODES)
    n_low, n_high = (int(np.cumprod(end[: len(_ENDINGS)]).sum()) for end in (may_be_code, may_be_code[::-1]))
    cuts = [(low, high) for low in range(n_low + 1) for high in range(n_high + 1) if low + high]
    for low, high in sorted(cuts, key=sum, reverse=True):
        stop = len(values) - high
        if stop - low < 2 or counts[low:stop].sum() < MIN_CASES:
            continue
        ends = [end for end in (values[:low], values[stop:]) if len(end)]
        if all(_is_cut_off(end, values[low:stop]) for end in ends):
            return np.concatenate(ends)
    return values[:0]


def _is_cut_off(end: np.ndarray, levels: np.ndarray) -> bool:
    gap = max(levels[0] - end[-1], end[0] - levels[-1])
    span = levels[-1] - levels[0]
    if gap <= EXCESS * np.median(np.diff(levels)):
        return False
    if np.isin(end, _CODES).all():
        return bool(gap > _CUSTOMARY_GAP * span or end[-1] < 0 <= levels[0])
    if len(levels) < MIN_LEVELS:  # among a few sizes or doses, far ones are usual
        return bool(end[-1] < 0 <= levels[0] and gap > _ANY_GAP * span)
    return bool(gap > (_ANY_GAP if end.any() else _ZERO_GAP) * span)


def target_codes(y: np.ndarray, rows_of_x: Callable[[np.ndarray], Features]) -> np.ndarray:
    """Mark the cells of a quantity that hold a code. A far value that the columns predict is real."""
    coded = np.zeros(y.shape, dtype=bool)
    for column, values in find_sentinels(np.sort(y.T, axis=1)).items():
        for value in values:
            holds = y[:, column] == value
            if _is_code(value, holds, y[~np.isin(y[:, column], values), column], rows_of_x):
                coded[:, column] |= holds
    return coded


def _is_code(
    value: float, holds: np.ndarray, others: np.ndarray, rows_of_x: Callable[[np.ndarray], Features]
) -> bool:
    is_nines = value in _LONG_CODES
    if is_nines and value not in _ORDINARY_AMOUNTS:
        return True
    if value == 0 and (others.min() < _TARGET_ZERO_GAP * np.ptp(others) or _mostly(holds)):
        return False  # nothing sold, beside amounts that start well above nothing
    if value > 0 and not is_nines:
        return False
    sides = [np.flatnonzero(side) for side in (holds, ~holds)]
    rows = np.sort(np.concatenate([side[spread_rows(len(side), SAMPLE)] for side in sides]))
    X = _numbers(rows_of_x(rows))
    is_in_columns = _mostly(X[holds[rows]] == value) & _mostly(X[~holds[rows]] != value)
    if value != 0 and is_in_columns.any():
        return True
    return bool(rank_test(X, holds[rows, None].astype(float))[0].min(initial=1) > LEVEL)


def _mostly(marks: np.ndarray) -> np.ndarray:
    return 2 * marks.sum(0) > len(marks)


def _numbers(X: Features) -> np.ndarray:
    if len(X.shape) == 1:  # documents, which only the caller's own steps can read
        return np.zeros((len(X), 1))
    matrix = as_numbers(TableEncoder().set_output(transform="default").fit_transform(X) if is_table(X) else X)
    return dense(matrix[:, : MAX_CELLS // matrix.shape[0]])
