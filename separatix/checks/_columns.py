"""Columns that add nothing: constant ones, and those that repeat others."""

import numpy as np

from separatix._arrays import Matrix
from separatix._display.text import listed
from separatix.checks._base import MAX_NAMED, Observation, check
from separatix.checks._view import DataView, cells, strengths, unit_rows

_CELLS_AT_ONCE = 100_000

_MIN_CORRELATION = 0.99  # related measurements seldom reach this; one quantity in two units does
_WORTH_A_LOOK = 0.85  # few rows, and missing cells, blur a correlation
_MIN_INFLATION = 1e4  # the others explain 99.99% of the column
_MIN_ROWS = 20  # on fewer, columns agree by chance
_MIN_FILLED = 10  # cells that are not zero; two rare flags agree by chance too
# This runs in every fit, and its cost grows with the square of the columns, or for sums with the cube.
_MAX_COLUMNS = 1000
_MAX_CONFIRMED = 60
_MAX_COMBINED = 100
_CONFIRM_ROWS = 1000
_COMBINED_ROWS = 200


@check(
    "constant_columns",
    "Some columns never vary",
    "tip",
    "Drop them, or find out why they were not filled in.",
)
def constant_columns(view: DataView) -> Observation | None:
    """Find columns with one value, or none. A sparse matrix's empty columns are usual, so they pass."""
    X = view.cohort.cleaned
    suspects = view.columns[_same(view.screen, view.screen[:, :1]).all(1)]
    encoder = view.cohort.columns.encoder
    if encoder is not None:  # a rare level or word is no column of the caller's
        readings = [view.cohort.columns.readings[source] for source in encoder.sources_[suspects]]
        suspects = suspects[np.array([each.kind in ("number", "boolean") for each in readings], dtype=bool)]
    names = [each.name for each in view.cohort.columns.readings if each.kind in ("constant", "empty")]
    names += [view.name(column) for column in _constant(X, suspects).tolist()]
    if not names:
        return None
    return Observation(
        f"The same in all {X.shape[0]:,} rows used: {listed(names)}.",
        {"n_columns": len(names)},
        names[:MAX_NAMED],
    )


def _constant(X: Matrix, columns: np.ndarray) -> np.ndarray:
    """Read on, a block of rows at a time, only in the columns that have not yet varied."""
    start = 0
    while len(columns) and start < X.shape[0]:
        stop = start + max(2, _CELLS_AT_ONCE // len(columns))
        block = cells(X, np.arange(max(0, start - 1), min(stop, X.shape[0])), columns)
        columns = columns[_same(block, block[:1]).all(0)]
        start = stop
    return columns


def _same(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    return (values == first) | (np.isnan(values) & np.isnan(first))


@check(
    "collinear_columns",
    "Some columns repeat others",
    "tip",
    "Keep one of each set. Predictions barely change, but coefficients and importances become readable.",
)
def collinear_columns(view: DataView) -> Observation | None:
    """Find pairs of numeric columns that all but coincide, or failing that, a total and its parts."""
    if len(view.screen_rows) < _MIN_ROWS:
        return None
    is_numeric = [column not in view.categories for column in view.columns.tolist()]
    numeric = np.flatnonzero(is_numeric)[:_MAX_COLUMNS]
    columns = view.columns[numeric]
    screen = view.screen[numeric]
    if len(columns) < 2:
        return None
    return _pairs(view, columns, screen) or _combination(view, columns, screen)


def _pairs(view: DataView, columns: np.ndarray, screen: np.ndarray) -> Observation | None:
    closest = strengths(screen).max(1) * (np.count_nonzero(screen, axis=1) > 2)
    best = np.argsort(-closest, kind="stable")[:_MAX_CONFIRMED]
    columns = np.sort(columns[best[closest[best] > _WORTH_A_LOOK]])
    if len(columns) < 2:
        return None
    values = view.values(columns, view.rows[:_CONFIRM_ROWS])
    strength = np.tril(strengths(values))
    gappy = np.isnan(values).any(1)
    filled = np.count_nonzero(values, axis=1) >= _MIN_FILLED
    pairs = []
    for j, i in enumerate(strength.argmax(1).tolist()):
        if strength[j, i] > _WORTH_A_LOOK and filled[i] and filled[j]:
            exact = _correlation(values[[i, j]]) if gappy[i] or gappy[j] else min(1.0, float(strength[j, i]))
            earlier = view.name(columns[i])
            later = view.name(columns[j])
            if exact >= _MIN_CORRELATION and earlier != later:
                pairs.append((earlier, later, exact))
    pairs.sort(key=lambda pair: -pair[2])
    if not pairs:
        return None
    first, second, correlation = pairs[0]
    more = f" Others that repeat a column: {listed([pair[1] for pair in pairs[1:]])}." * (len(pairs) > 1)
    names = list(dict.fromkeys(name for pair in pairs for name in pair[:2]))
    return Observation(
        f"{second!r} repeats {first!r} (|r| = {correlation:.3f}).{more}", {"pairs": pairs}, names
    )


def _correlation(pair: np.ndarray) -> float:
    """Return |r| on the rows that have both, or 0 if it would rest on a few rows."""
    pair = pair[:, ~np.isnan(pair).any(0)]
    if np.count_nonzero(pair, axis=1).min() < _MIN_FILLED:
        return 0.0
    first, second = unit_rows(pair)
    return min(1.0, abs(float(first @ second)))


def _combination(view: DataView, columns: np.ndarray, screen: np.ndarray) -> Observation | None:
    """Find totals and their parts. Flags are left out, since indicators add up to one by design."""
    measured = ((screen != 0) & (screen != 1) & ~np.isnan(screen)).sum(1) >= _MIN_FILLED
    columns = columns[measured]
    if not 3 <= len(columns) <= _MAX_COMBINED:
        return None
    values = view.values(columns, view.rows[: max(_COMBINED_ROWS, 4 * len(columns))])
    values = values[:, ~np.isnan(values).any(0)]
    if values.shape[1] < _MIN_ROWS + 2 * len(columns):
        return None
    unit = unit_rows(values)
    correlations = unit @ unit.T + 1e-9 * np.eye(len(unit))  # an exact sum would make them singular
    inflation = np.diag(np.linalg.inv(correlations)) * unit.any(1)
    names = list(dict.fromkeys(view.name(column) for column in columns[inflation >= _MIN_INFLATION].tolist()))
    if len(names) < 2:
        return None
    message = f"Each of these is a weighted sum of other columns: {listed(names)}."
    return Observation(message, {"variance_inflation": inflation.max()}, names)
