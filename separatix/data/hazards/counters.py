"""Row numbers and IDs that give the target away because the file was sorted by it."""

import re
from collections.abc import Callable

import numpy as np

from separatix.data.matrices import Matrix, filled_columns, take_columns
from separatix.data.targets import Target

_MIN_ROWS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])id$|^(index|row|row_?(id|number))$)|[a-z]I[dD]$")


def find_counters(
    X: Matrix, target: Target, sampled_share: float, name_of: Callable[[int], str], groups: np.ndarray | None
) -> np.ndarray:
    """Return the columns that number the rows, or the groups, in an order which sorts the target."""
    if X.shape[1] == 1 or X.shape[0] < _MIN_ROWS:  # a lone counter can only be the real feature
        return np.zeros(0, dtype=np.intp)
    filled = filled_columns(X)
    choices: list[np.ndarray] = [np.arange(X.shape[0])]
    if groups is not None and groups.max() + 1 >= _MIN_ROWS:
        choices.append(np.sort(np.unique(groups, return_index=True)[1]))
    found = set()
    for rows in choices:
        columns = filled[_on_a_grid_without_repeats(take_columns(X[rows[:64]], filled))]
        for column, values in zip(columns, take_columns(X, columns).T, strict=True):
            known = np.flatnonzero(np.isfinite(values))
            # A column that numbers the groups has no more values than there are groups.
            if len(rows) < len(values) and len(np.unique(values[known])) > len(rows):
                continue
            named = bool(_ID_NAME.search(name_of(column)))
            if _numbers_rows(values[rows], sampled_share, named):
                order = known[np.argsort(values[known], kind="stable")]
                if _gives_away(values[order], target.take(order)):
                    found.add(column)
    return np.array(sorted(found) if len(found) < X.shape[1] else [], dtype=np.intp)


def _on_a_grid_without_repeats(head: np.ndarray) -> np.ndarray:
    """A cheap first look, at all columns together."""
    steps = np.diff(np.sort(head, axis=0), axis=0)
    moved = steps > 0
    with np.errstate(all="ignore"):
        multiples = steps / np.where(moved, steps, np.inf).min(0)
        regular = (np.abs(multiples - np.round(multiples)) < 0.01).mean(0) > 0.15
    return (moved.mean(0) > 0.9) & (regular | (head == np.round(head)).all(0, where=np.isfinite(head)))


def _numbers_rows(values: np.ndarray, sampled_share: float, named: bool) -> bool:
    known = values[np.isfinite(values)]
    steps = np.diff(np.unique(known))
    if len(steps) + 1 < 0.98 * len(values):  # a few may be missing or entered twice
        return False
    # Wide gaps, as in a sample of a shuffled file, look like any measure: only the name tells them apart.
    if (named or _is_monotonic(known)) and (known == np.round(known)).all():
        return True
    multiples = steps / steps.min()
    return bool(
        np.median(multiples) * sampled_share <= 5 and np.abs(multiples - np.round(multiples)).max() < 0.05
    )


def _gives_away(counter: np.ndarray, target: Target) -> bool:
    """Say whether the target, in the counter's order, was sorted or collected in batches."""
    if target.kind == "regression":
        return is_sorted(target) and not _is_linear(counter, target.values)
    if target.kind == "multilabel":
        return is_sorted(target)
    runs = run_lengths(target.values)
    return is_sorted(target) or (len(runs) <= 4 * len(target.names) and runs.min() >= _MIN_ROWS)


def _is_linear(counter: np.ndarray, y: np.ndarray) -> bool:
    """Sorted uniform draws leave about 1 / rows of their variance off the line. A formula leaves less."""
    with np.errstate(all="ignore"):
        return any(1 - np.corrcoef(counter, column)[0, 1] ** 2 < 0.05 / len(y) for column in y.T)


def run_lengths(values: np.ndarray) -> np.ndarray:
    """Return the length of each stretch of equal values."""
    return np.diff(np.r_[-1, np.flatnonzero(np.diff(values)), len(values) - 1])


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
