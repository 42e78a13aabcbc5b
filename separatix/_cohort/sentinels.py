"""Codes such as -999 that stand for a missing cell."""

from itertools import product

import numpy as np

_MIN_ORDINARY_ROWS = 10
# How many distinct values may be cut from the (low, high) ends, the most first.
_CUTS = sorted(product(range(4), repeat=2), key=sum, reverse=True)[:-1]
_NINES = [10**digits - less for digits in range(2, 10) for less in (1, 2, 3)]
_LONG_CODES = np.outer([-1, 1], [*_NINES, 99.9, 999.9, 9999.9]).ravel()
_CODES = np.r_[_LONG_CODES, -9, -8, -7, -2, -1, 9]


def find_sentinels(ordered: np.ndarray) -> dict[int, np.ndarray]:
    """Return each column's sentinel values, given the sorted columns (columns, rows), NaN last."""
    steps = np.diff(ordered, axis=1)
    widest = np.fmax.reduce(steps, axis=1, initial=0)
    span = np.fmax.reduce(ordered, axis=1) - ordered[:, 0]
    varied = ordered[:, ordered.shape[1] // 20] != ordered[:, -1 - ordered.shape[1] // 20]
    negative_code = (ordered[:, 0] < 0) & (widest >= 1) & np.isin(ordered[:, 0], _CODES)
    suspects = np.flatnonzero(((widest > 0.4 * span) | negative_code) & varied)
    finest = steps[suspects].min(1, where=steps[suspects] > 0, initial=np.inf)
    found = {int(column): _cut_off(ordered[column]) for column in suspects[widest[suspects] > 3 * finest]}
    return {column: values for column, values in found.items() if len(values)}


def target_sentinels(y: np.ndarray) -> np.ndarray:
    """Mark the cells of a quantity that hold a code such as -999. Any other extreme may be the real thing."""
    coded = np.zeros(y.shape, dtype=bool)
    for column in np.flatnonzero(np.isin([y.min(0), y.max(0)], _LONG_CODES).any(0)):
        codes = np.intersect1d(_cut_off(np.sort(y[:, column])), _LONG_CODES)
        coded[:, column] = np.isin(y[:, column], codes)
    return coded


def _cut_off(column: np.ndarray) -> np.ndarray:
    column = column[~np.isnan(column)]
    starts = np.r_[0, np.flatnonzero(np.diff(column)) + 1, len(column)]
    values, counts = column[starts[:-1]], np.diff(starts)
    for low, high in _CUTS:
        stop = len(values) - high
        if stop - low < 2 or starts[stop] - starts[low] < _MIN_ORDINARY_ROWS:
            continue
        ordinary, levels = column[starts[low] : starts[stop]], values[low:stop]
        ends = [end for end in (slice(low), slice(stop, None)) if len(values[end])]
        if all(_is_cut_off(values[end], counts[end], ordinary, levels) for end in ends):
            return np.r_[values[:low], values[stop:]]
    return values[:0]


def _is_cut_off(end: np.ndarray, counts: np.ndarray, ordinary: np.ndarray, levels: np.ndarray) -> bool:
    if not end.all():  # zero is an amount, however far it lies from the others
        return False
    gap = max(levels[0] - end[-1], end[0] - levels[-1])
    few = len(end) <= 2 and counts.sum() <= 4 * len(ordinary)
    if few and gap > _gap_needed(ordinary, len(levels), counts.min()):
        return True
    # A customary code that repeats needs less of a gap, and may fill most rows.
    apart = gap > 0.75 * (levels[-1] - levels[0]) or (end[-1] < 0 <= levels[0] and len(levels) >= 5)
    return bool(
        apart and counts.min() >= 3 and np.isin(end, _CODES).all() and gap > 3 * np.median(np.diff(levels))
    )


def _gap_needed(ordinary: np.ndarray, n_distinct: int, repeats: int) -> float:
    """Heavy tails and widely spaced levels make big gaps of their own, so they need a bigger one."""
    span = ordinary[-1] - ordinary[0]
    middle = ordinary[len(ordinary) * 9 // 10] - ordinary[len(ordinary) // 10]
    if middle == 0:
        return np.inf
    if n_distinct == 2 or (repeats == 1 and span > 5 * middle):
        return 90 * span
    return (5 if repeats > 1 and n_distinct >= 10 else 12) * span
