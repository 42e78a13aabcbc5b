"""Row numbers and IDs that give the target away because the file was sorted by it."""

import numpy as np

from separatix.data.matrices import Matrix, filled_columns, take_columns
from separatix.data.targets import Target

_MIN_ROWS = 20


def find_counters(X: Matrix, target: Target, sampled_share: float = 1.0) -> np.ndarray:
    """Return the columns that number the rows in an order which sorts the target."""
    if X.shape[1] == 1 or X.shape[0] < _MIN_ROWS:  # a lone counter can only be the real feature
        return np.zeros(0, dtype=np.intp)
    columns = filled_columns(X)
    columns = columns[_on_a_grid_without_repeats(take_columns(X[:64], columns))]
    found = [
        column
        for column, values in zip(columns, take_columns(X, columns).T, strict=True)
        if _numbers_rows(values, sampled_share) and is_sorted(target.take(np.argsort(values)))
    ]
    return np.array(found if len(found) < X.shape[1] else [], dtype=np.intp)


def _on_a_grid_without_repeats(head: np.ndarray) -> np.ndarray:
    """A cheap first look, at all columns together."""
    steps = np.diff(np.sort(head, axis=0), axis=0)
    with np.errstate(all="ignore"):
        multiples = steps / steps.min(0)
        regular = (np.abs(multiples - np.round(multiples)) < 0.01).mean(0) > 0.15
    return (steps > 0).all(0) & (regular | (head == np.round(head)).all(0))


def _numbers_rows(values: np.ndarray, sampled_share: float) -> bool:
    steps = np.diff(np.sort(values))
    if not steps.min() > 0:
        return False
    if _is_monotonic(values) and (values == np.round(values)).all():
        return True
    multiples = steps / steps.min()
    return bool(
        np.median(multiples) * sampled_share <= 5 and np.abs(multiples - np.round(multiples)).max() < 0.05
    )


def _is_monotonic(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def is_sorted(target: Target) -> bool:
    """Say whether the rows, in this order, look sorted by their target."""
    if target.kind == "regression":
        return any(_is_monotonic(column) and _is_ragged(column) for column in target.values.T)
    columns = target.values.reshape(len(target), -1).T
    runs = np.count_nonzero(np.diff(columns, axis=1), axis=1) + 1
    if target.kind == "multilabel":
        return bool(((runs == 2) & (np.minimum(columns.sum(1), (~columns).sum(1)) >= 5)).any())
    # A few stray rows, or two sorted files joined, still make a sorted file.
    counts = np.bincount(target.values)
    by_chance = len(target) * (1 - ((counts / len(target)) ** 2).sum())
    return bool(runs[0] <= max(np.count_nonzero(counts), min(np.count_nonzero(counts) + 2, by_chance / 10)))


def _is_ragged(values: np.ndarray) -> bool:
    """Sorted draws rise in uneven steps; a formula of the counter rises smoothly."""
    steps = np.abs(np.diff(values))
    return bool(np.abs(np.diff(steps)).sum() > 0.2 * steps.sum())
