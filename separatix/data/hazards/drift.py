"""Series whose neighbouring rows resemble each other, so that shuffled folds would peek."""

from collections.abc import Sequence

import numpy as np

from separatix.data.hazards.counters import is_sorted
from separatix.data.matrices import Matrix, filled_columns, spread_rows, take_columns
from separatix.data.targets import Target

_MIN_ROWS = 40
_MAX_COLUMNS = 64
_STRONG = 0.8
_NOTICEABLE = 0.3
_FOOLED = 0.15


def drift_block(X: Matrix, target: Target, dates: Sequence[int] = ()) -> int | None:
    """Return how many consecutive rows to resample as one, or None if the rows do not drift."""
    if len(target) < _MIN_ROWS:
        return None
    y = _standardise(
        target.matrix()[:, spread_rows(len(target.names), _MAX_COLUMNS)]
        if target.kind != "regression"
        else target.values
    )
    memory = _autocorrelation(y)
    typical = float(np.median(memory) if target.kind == "singlelabel" else memory.max())
    if typical < max(_NOTICEABLE, 4 / np.sqrt(len(y))):
        return None
    dated = any(_orders_rows(take_columns(X, np.array([date]))[:, 0], slack=0.15) for date in dates)
    if not dated and (is_sorted(target) or not _columns_drift(X, y[:, memory.argmax()], typical)):
        return None
    return _block_length(y[:, memory.argmax()])


def _columns_drift(X: Matrix, y: np.ndarray, target_memory: float) -> bool:
    columns = filled_columns(X)
    values = take_columns(X, columns[spread_rows(max(1, len(columns)), _MAX_COLUMNS)]).T
    clocks = np.array([_orders_rows(column) for column in values], dtype=bool)
    if clocks.any() and _wanders(y):
        return True
    measured = values[~clocks][[_is_measured(column) for column in values[~clocks]]].T
    if not measured.size:
        return False
    # In a file roughly sorted by the target or by a column, other columns only follow that order.
    levels, ranks = np.unique(y, return_inverse=True)
    trends = [np.vander(ranks / len(levels), min(6, len(levels)))]
    trends += [np.vander(np.linspace(-1, 1, len(y)), 6)[:, :-1]] * bool(clocks.any())
    centred, basis = _standardise(measured), np.linalg.qr(np.hstack(trends))[0]
    memory = _autocorrelation(centred - basis @ (basis.T @ centred))
    if np.median(memory) > _STRONG and target_memory > 0.5:
        return True
    # Listings by town or by batch repeat values from row to row. A series moves.
    moving = (np.diff(measured, axis=0) == 0).mean(0) < 0.2
    if (memory[moving] > _STRONG).any() and target_memory > _STRONG:
        return True
    drifting = moving & (memory > _NOTICEABLE)
    return bool(drifting.mean() >= 0.5 and _placebo_skill(centred[:, moving], y) > _FOOLED)


def _placebo_skill(points: np.ndarray, y: np.ndarray) -> float:
    """Return how well each row's nearest neighbour predicts the target when that is rolled out of step."""
    queries = np.arange(len(points))[spread_rows(len(points), 200)]
    distances = (points**2).sum(1) - 2 * points[queries] @ points.T
    distances[np.arange(len(queries)), queries] = np.inf
    shifts = np.linspace(0.2 * len(y), 0.8 * len(y), 20).astype(int)[:, None]
    y = _standardise(y[:, None])[:, 0]
    return float((y[(queries + shifts) % len(y)] * y[(distances.argmin(1) + shifts) % len(y)]).mean())


def _standardise(values: np.ndarray) -> np.ndarray:
    """Return z-scores, with zero for missing cells. One wild cell must not hide a drift, so tails are clipped."""
    ordered = np.sort(values, axis=0)
    last = np.maximum(np.isfinite(values).sum(0) - 1, 0)
    low, high = np.take_along_axis(ordered, np.array([last // 100, last - last // 100]), axis=0)
    values = np.clip(values, low, np.where(high > low, high, np.inf))
    values = np.nan_to_num(values - np.nanmean(values, axis=0))
    return values / np.maximum(np.sqrt((values**2).mean(0)), np.finfo(float).tiny)


def _autocorrelation(centred: np.ndarray, lag: int = 1) -> np.ndarray:
    """Return each column's correlation with itself ``lag`` rows on."""
    return (centred[lag:] * centred[:-lag]).sum(0) / np.maximum((centred**2).sum(0), np.finfo(float).tiny)


def _orders_rows(column: np.ndarray, slack: float = 0.0) -> bool:
    """Say whether the column rises, or falls, from the first rows to the last with little disorder."""
    column = column[np.isfinite(column)]
    steps = np.diff(column[spread_rows(max(1, len(column)), 200)])
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return max(rises, falls) >= 8 and min(rises, falls) <= slack * (rises + falls)


def _is_measured(column: np.ndarray) -> bool:
    """Rule out flags, codes, and the settings of a designed experiment."""
    _, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    if len(counts) < 10 or counts.max() > len(column) / 2:
        return False
    steps = np.diff(column)
    steady = np.isclose(steps, np.nanmedian(steps), rtol=1e-6, atol=0).mean() > 0.8
    return not (steady or (counts.min() > 1 and np.median(counts) == counts.max()))


def _wanders(y: np.ndarray) -> bool:
    """Tell a random walk from a curve with noise: its bends grow with the lag, as the lag's root."""
    near, far = (np.median(np.abs(y[2 * lag :] - 2 * y[lag:-lag] + y[: -2 * lag])) for lag in (1, 4))
    return bool(1.5 * near < far < 3 * near)


def _block_length(y: np.ndarray) -> int:
    """Return a few times the lag at which the target forgets itself, leaving at least ten blocks."""
    longest, lag = len(y) // 10, 1
    while 4 * lag < longest and _autocorrelation(y[:, None], lag)[0] > 0.2:
        lag *= 2
    return min(4 * lag, longest)
