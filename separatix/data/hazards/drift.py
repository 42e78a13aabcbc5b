"""Series whose neighbouring rows resemble each other, so that shuffled folds would peek."""

from collections.abc import Sequence

import numpy as np

from separatix.data.hazards.counters import is_sorted
from separatix.data.matrices import Matrix, filled_columns, spread_rows, take_columns
from separatix.data.targets import Target

_MIN_ROWS = 40
_MAX_COLUMNS = 64
_STRONG = 0.7
_NOTICEABLE = 0.3


def drift_block(X: Matrix, target: Target, dates: Sequence[int] = ()) -> int | None:
    """Return how many consecutive rows to resample as one, or None if the rows do not drift."""
    if len(target) < _MIN_ROWS:
        return None
    y = target.matrix(float)[:, spread_rows(len(target.names), _MAX_COLUMNS)]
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
    measured = [column for column in values[~clocks] if _is_measured(column)]
    if not measured:
        return False
    # In a file sorted by one column, the columns that go with it follow a trend and nothing more.
    memory = _autocorrelation(np.column_stack(measured), degree=5 if clocks.any() else 0)
    together = np.median(memory) > _STRONG and np.median(memory) * target_memory > 0.55
    return bool(together or (memory.max() > 0.9 and target_memory > 0.85))


def _autocorrelation(values: np.ndarray, lag: int = 1, degree: int = 0) -> np.ndarray:
    """Return each column's correlation with itself ``lag`` rows on, about a polynomial trend."""
    low, high = np.nanquantile(values[spread_rows(len(values), 500)], [0.01, 0.99], axis=0)
    values = np.clip(values, low, np.where(high > low, high, np.inf))  # one wild cell must not hide a drift
    values = np.nan_to_num(values - np.nanmean(values, axis=0))
    if degree:
        trend = np.linalg.qr(np.vander(np.linspace(-1, 1, len(values)), degree + 1))[0]
        values = values - trend @ (trend.T @ values)
    return (values[lag:] * values[:-lag]).sum(0) / np.maximum((values**2).sum(0), np.finfo(float).tiny)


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
