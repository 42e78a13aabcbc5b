"""A column that holds the target's mean over the other rows of a group, and so falls as a row's own rises."""

from collections.abc import Iterator

import numpy as np

from separatix._arrays import count_steps, standardise
from separatix._cohort.standards import EXCESS, LOOK, MAX_CELLS, MIN_CASES, NEARLY_ALL
from separatix.checks._leak_suspects import (
    FLATTERING,
    PROMISING,
    SETTLED,
    SHORTLIST,
    Leak,
    least_evidence,
    on_all_rows,
    outputs_of,
)
from separatix.checks._view import DataView, cells, unit_rows

_HOW = "looks like a leave-one-out mean of the target, which within a group gives each row's own away"


def by_leaving_out(view: DataView, tied: np.ndarray) -> list[Leak]:
    """Find such means in the groups that a column names, or else by their values alone.

    ``tied`` lists the columns whose equal values go with equal classes.
    """
    is_mean = (view.screen > np.floor(view.screen)).any(1)
    if not is_mean.any():
        return []
    found = set(_within_keys(view, view.columns[is_mean]))
    if view.cohort.target.n_classes == 2:
        rates = np.intersect1d(tied, view.columns[is_mean])
        found.update(column for column in rates if _come_in_pairs(*on_all_rows(view, column)))
    elif view.cohort.target.n_classes < 2:
        found.update(_in_own_order(view, is_mean))
    columns = np.array(sorted(found), dtype=np.intp)
    shares = (unit_rows(view.values(columns, view.rows)) @ unit_rows(_encoded(view, view.rows)[None])[0]) ** 2
    names = map(view.name, columns)
    return [Leak(name, (name,), share, _HOW) for name, share in zip(names, shares.tolist(), strict=True)]


def _encoded(view: DataView, rows: np.ndarray) -> np.ndarray:
    """Return the number that an encoder would average."""
    target = view.cohort.target
    return target.values[rows].astype(float) if target.n_classes > 1 else outputs_of(target, rows)[0]


def _slopes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the sign of the line that three points lie on, or zero. The first axis holds the three."""
    with np.errstate(over="ignore", invalid="ignore"):
        dx = x[1:] - x[0]
        dy = y[1:] - y[0]
        along = (dx * dy).sum(0)
        across = dx[0] * dy[1] - dx[1] * dy[0]
        return np.where(np.abs(across) < FLATTERING * np.abs(along), np.sign(along), 0)


def _threes(order: np.ndarray) -> np.ndarray:
    """Return each three neighbours along the last axis, stacked along a new first one."""
    return np.stack([order[..., :-2], order[..., 1:-1], order[..., 2:]])


def _within_keys(view: DataView, columns: np.ndarray) -> Iterator[int]:
    """Any three rows of a group lie on a falling line."""
    y = _encoded(view, view.rows)
    for keys in _keys(view):
        threes = _threes(np.argsort(keys))
        are_telling = (keys[threes[0]] == keys[threes[2]]) & (np.ptp(y[threes], axis=0) > 0)
        threes = threes[:, are_telling]
        if threes.shape[1] < least_evidence(view):
            continue
        threes = threes[:, :: 1 + threes.shape[1] * len(threes) // LOOK]
        x = cells(view.cohort.cleaned, view.rows[threes.ravel()], columns)
        slopes = _slopes(x.reshape(*threes.shape, -1), y[threes, None])
        yield from columns[(slopes < 0).mean(0) > NEARLY_ALL].tolist()


def _keys(view: DataView) -> list[np.ndarray]:
    """Return codes for the columns of text or whole numbers with the most levels, the likeliest encoded."""
    n_steps = count_steps(view.screen, axis=1)
    is_key = ~(view.screen > np.floor(view.screen)).any(1) & (n_steps > 1)
    ranked = view.columns[is_key][np.argsort(-n_steps[is_key], kind="stable")]
    named = [codes[view.rows] for codes in view.subjects.values()]  # with their rare levels apart
    return [*named[:SHORTLIST], *view.values(np.sort(ranked[:SHORTLIST]), view.rows)]


def _in_own_order(view: DataView, is_mean: np.ndarray) -> Iterator[int]:
    """Where the groups' lines lie apart, the sorted column is a saw: short falls, and jumps between them."""
    falls, rises = _count_lines(view.screen[is_mean], _encoded(view, view.screen_rows))
    best = np.argsort(rises - falls, kind="stable")[:SHORTLIST]
    best = best[falls[best] > MIN_CASES + rises[best]]
    if not len(best):
        return
    columns = np.sort(view.columns[is_mean][best])
    falls, rises = _count_lines(view.values(columns, view.rows), _encoded(view, view.rows))
    yield from columns[falls > EXCESS * rises + FLATTERING * len(view.rows) + MIN_CASES].tolist()


def _count_lines(values: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count, in each column's order, the three distinct neighbours on a falling line, and on a rising one."""
    order = np.argsort(values, axis=1)
    x = _threes(np.take_along_axis(values, order, 1))
    slopes = _slopes(x, _threes(y[order])) * (x[0] < x[1]) * (x[1] < x[2])
    return (slopes < 0).sum(1), (slopes > 0).sum(1)


def _come_in_pairs(x: np.ndarray, outputs: np.ndarray) -> bool:
    """In a group of n rows with k hits, the hits hold (k - 1) / (n - 1), and the misses k / (n - 1).

    The column's mean is the overall rate, which gives the same equation in any unit.
    """
    y = outputs[0]
    x = standardise(x[:, None])[:, 0]
    of_hits, n_hits = np.unique(x[y == 1], return_counts=True)
    of_misses, n_misses = np.unique(x[y == 0], return_counts=True)
    if not 0 < len(of_hits) * len(of_misses) <= MAX_CELLS:
        return False
    n_others = n_hits[:, None] + n_misses - 1
    units = (of_misses - of_hits[:, None]) * n_others
    error = of_misses - units * (n_hits[:, None] / n_others - y.mean())
    hits, misses = np.nonzero((np.abs(error) < SETTLED) & (units != 0))
    if len(hits) <= 2:
        return False
    units = units[hits, misses]
    paired = np.unique(hits[np.abs(units / np.median(np.abs(units))).round(2) == 1])
    return bool(len(paired) > 2 and n_hits[paired].sum() > PROMISING * n_hits.sum())
