"""Codes such as -999 that stand for a missing cell."""

import numpy as np

_MIN_ORDINARY_ROWS = 10
# How many distinct values may be cut from the (low, high) ends, the most first.
_CUTS = ((2, 2), (2, 1), (1, 2), (2, 0), (0, 2), (1, 1), (1, 0), (0, 1))


def find_sentinels(ordered: np.ndarray) -> dict[int, np.ndarray]:
    """Return each column's sentinel values, given the sorted columns (columns, rows), NaN last."""
    steps = np.diff(ordered, axis=1)
    widest = np.fmax.reduce(steps, axis=1, initial=0)
    span = np.fmax.reduce(ordered, axis=1) - ordered[:, 0]
    varied = ordered[:, ordered.shape[1] // 20] != ordered[:, -1 - ordered.shape[1] // 20]
    suspects = np.flatnonzero((widest > 0.4 * span) & (widest < span) & varied)
    found = {int(column): _cut_off(ordered[column]) for column in suspects}
    return {column: values for column, values in found.items() if len(values)}


def _cut_off(column: np.ndarray) -> np.ndarray:
    column = column[~np.isnan(column)]
    starts = np.r_[0, np.flatnonzero(np.diff(column)) + 1, len(column)]
    values, counts = column[starts[:-1]], np.diff(starts)
    for low, high in _CUTS:
        stop = len(values) - high
        if stop - low < 2:
            continue
        ordinary = column[starts[low] : starts[stop]]
        ends = [(values[low] - values[low - 1], counts[:low])] * bool(low)
        ends += [(values[-high] - values[stop - 1], counts[stop:])] * bool(high)
        enough = len(ordinary) >= max(_MIN_ORDINARY_ROWS, len(column) / 5)
        if enough and all(gap > _gap_needed(ordinary, stop - low, repeats.min()) for gap, repeats in ends):
            return np.r_[values[:low], values[stop:]]
    return values[:0]


def _gap_needed(ordinary: np.ndarray, n_distinct: int, repeats: int) -> float:
    """Heavy tails and widely spaced levels make big gaps of their own, so they need a bigger one."""
    span = ordinary[-1] - ordinary[0]
    middle = ordinary[len(ordinary) * 9 // 10] - ordinary[len(ordinary) // 10]
    if middle == 0:
        return np.inf
    if n_distinct == 2 or (repeats == 1 and span > 5 * middle):
        return 90 * span
    return (5 if repeats > 1 and n_distinct >= 10 else 12) * span
