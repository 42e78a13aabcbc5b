"""A column that holds the target's mean over the other rows of a group, and so falls as a row's own rises."""

from collections.abc import Iterator

import numpy as np

from separatix._arrays import count_steps, ratio
from separatix._cohort.cohort import renumbered
from separatix._cohort.standards import EXCESS, LOOK, MIN_CASES
from separatix.checks._leak_suspects import (
    FLATTERING,
    PROMISING,
    SHORTLIST,
    STRONG,
    Leak,
    all_rows,
    least_evidence,
    numbers_in,
    units_of,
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
    found = set(_within_keys(view, is_mean))
    if view.cohort.target.n_classes == 2:
        found.update(each for each in np.intersect1d(tied, view.columns[is_mean]) if _alternates(view, each))
    elif view.cohort.target.n_classes < 2:
        found.update(_in_own_order(view, is_mean))
    if not found:
        return []
    columns = np.array(sorted(found), dtype=np.intp)
    shares = _correlations(view.values(columns, view.rows), _encoded(view, view.rows)) ** 2
    names = map(view.name, columns)
    return [Leak(name, (name,), share, _HOW) for name, share in zip(names, shares.tolist(), strict=True)]


def _encoded(view: DataView, rows: np.ndarray | slice) -> np.ndarray:
    return _first_output(view.cohort.target.values[rows])


def _first_output(values: np.ndarray) -> np.ndarray:
    """Return the number that an encoder would average."""
    return (values if values.ndim == 1 else values[:, 0]).astype(float)


def _correlations(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    return unit_rows(values) @ unit_rows(y[None])[0]


def _within_keys(view: DataView, is_mean: np.ndarray) -> Iterator[int]:
    """Seek columns that fall with the target within a key's groups, though not over all rows."""
    overall = _correlations(view.screen[is_mean], _encoded(view, view.screen_rows))
    columns = view.columns[is_mean][overall > -PROMISING]
    y = _encoded(view, view.rows)
    for source, keys in _keys(view).items():
        order = np.lexsort([np.arange(len(keys)), keys])
        at = np.flatnonzero((np.diff(keys[order]) == 0) & (np.diff(y[order]) != 0))
        if len(at) < least_evidence(view):
            continue
        at = at[:: 1 + 2 * len(at) // LOOK]
        first, second = (cells(view.cohort.cleaned, view.rows[order[side]], columns) for side in (at, at + 1))
        falls = np.where((y[order[at]] < y[order[at + 1]])[:, None], first > second, first < second)
        for column in columns[falls.mean(0) > 1 - STRONG][:SHORTLIST].tolist():
            if _is_mean_of_others(view, column, source):
                yield column


def _keys(view: DataView) -> dict[int, np.ndarray]:
    """Return codes, by position in X, for the columns of text or whole numbers that have the most levels."""
    n_steps = count_steps(view.screen, axis=1)
    is_key = ~(view.screen > np.floor(view.screen)).any(1) & (n_steps > 1)
    ranked = np.sort(view.columns[is_key][np.argsort(-n_steps[is_key], kind="stable")][:SHORTLIST])
    columns = view.cohort.columns
    sources = [columns.sources([column])[0] for column in ranked]
    keys = dict(zip(sources, view.values(ranked, view.rows), strict=True))
    for name in list(view.subjects)[:SHORTLIST]:  # these keep their rare levels apart
        keys[columns.sources_named([name])[0]] = view.subjects[name][view.rows]
    return keys


def _is_mean_of_others(view: DataView, column: int, key: int) -> bool:
    """Work out the means. Their line to the column between groups must hold within the groups too."""
    rows = all_rows(view)
    x = numbers_in(view, column, rows)
    rows = rows[np.isfinite(x)]
    x = unit_rows(x[None, np.isfinite(x)])[0]
    if not len(rows):
        return False
    y = _first_output(view.cohort.inputs.target.values[rows])
    y = unit_rows(y[None])[0]
    groups = renumbered(view.cohort.given(key, rows)[0])
    sizes = np.bincount(groups)[groups]
    x_means, y_means = (np.bincount(groups, each)[groups] / sizes for each in (x, y))
    slope = ratio(x_means @ (y_means * (sizes > 1)), y_means @ (y_means * (sizes > 1)))
    within = x - x_means
    left = within + slope * ratio(y - y_means, sizes - 1)
    return bool(left @ left < PROMISING * (within @ within))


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
    with np.errstate(over="ignore", invalid="ignore"):
        dx = np.diff(np.take_along_axis(values, order, 1))
        dy = np.diff(y[order])
        first = dx[:, 1:] * dy[:, :-1]
        second = dx[:, :-1] * dy[:, 1:]
        in_line = np.abs(first - second) < FLATTERING * np.abs(first + second)
    return (in_line & (first < 0)).sum(1), (in_line & (first > 0)).sum(1)


def _alternates(view: DataView, column: int) -> bool:
    """Each group has one value for its hits and one for its misses, so pure levels of both take turns."""
    units = units_of(view)
    rows = view.rows if units is None else view.rows[np.unique(units[view.rows], return_index=True)[1]]
    x = view.values(np.array([column]), rows)[0]
    known = ~np.isnan(x)
    y = _encoded(view, rows[known])
    levels = renumbered(x[known])
    counts = np.array([np.bincount(levels, side) for side in (1 - y, y)])
    is_pure = (counts.min(0, initial=len(y)) == 0) & (counts.sum(0) > 2)
    n_turns = np.count_nonzero(np.diff(counts[0, is_pure] > 0))
    if n_turns <= max(EXCESS, STRONG * is_pure.sum()):
        return False
    # A district's figure may have many pure levels too, but it is not on the target's scale.
    is_on_scale = abs(np.nanmean(x) - _encoded(view, slice(None)).mean()) < STRONG * y.std()
    pure_shares = counts[:, is_pure].sum(1) / counts.sum(1)
    return bool(pure_shares.min() > (PROMISING if is_on_scale else 1 - STRONG))
