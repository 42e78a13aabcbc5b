"""Series whose neighbouring rows resemble each other, so that shuffled folds would peek."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft

from separatix._arrays import Matrix, filled_columns, spread_rows, take_columns
from separatix._cohort.cohort import Cohort, Doubt, Hazard, Policy, first_rows, renumbered
from separatix._cohort.hazards.counters import run_lengths
from separatix._messages import either
from separatix._targets import Quantities, Target

# Long memory needs long blocks. R² swings more between blocks than a score of classes, so it needs more.
_FEWEST_BLOCKS = 6
_FEWEST_BLOCKS_OF_QUANTITIES = 10
_MIN_ROWS = 40
_MAX_COLUMNS, _MAX_OUTPUTS, _MAX_DATES = 64, 8, 3
_LAGS = 8
_STRONG = 0.8
_NOTICEABLE = 0.3
_FAINT = 0.05
_FOOLED = 0.15


@dataclass(frozen=True)
class Drift(Hazard):
    """The folds follow time, and ``block`` consecutive rows are resampled as one."""

    block: int | None = None
    outlasts_blocks: bool = False  # the series is too short for blocks as long as its memory
    date: int | None = None  # the column that gave the order, if the file's own is not it

    @classmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        series = None if cohort.is_grouped else find_drift(cohort.matrix, cohort.target, cohort.columns.dates)
        # Given splits are held against the dates by the check of time overlap.
        if series is None or (series.date is not None and cohort.has_own_splits):
            return cohort
        n_rows = len(series.order)
        fewest = _FEWEST_BLOCKS_OF_QUANTITIES if isinstance(cohort.target, Quantities) else _FEWEST_BLOCKS
        block = min(series.block, n_rows // fewest)
        places = np.argsort(series.order)[first_rows(cohort.units)]  # copies share the place of the first
        units = renumbered(places * (n_rows // block) // n_rows)
        found = cls(block, series.block > block, series.date)
        return cohort.noting(found, units=units, unit="block", places=places)

    def describe(self, cohort: Cohort) -> str:
        order = "" if self.date is None else f", in the order of {cohort.columns.name(self.date)!r}"
        found = f"The {len(cohort.rows):,} rows drift as a series does{order}."
        resampled = f"blocks of {self.block:,} rows were resampled as one."
        if cohort.has_own_splits:
            return f"{found} Your splits were obeyed, and {resampled}"
        remedy = f"If their order means nothing, pass {either('a shuffled cv', '--cv shuffled')}."
        return f"{found} The folds are contiguous, and {resampled} {remedy}"

    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        return {"grouping": {"drift_detected": self.block is not None, "block_rows": self.block}}

    def doubts(self, cohort: Cohort, has_signal: bool) -> Iterator[Doubt]:
        if self.outlasts_blocks:
            yield "low", "The series is short beside its memory, so chance can pass for signal."


@dataclass(frozen=True)
class TimeOrder:
    """``order`` lists the rows from first to last in time, and their memory spans ``block`` of them."""

    order: np.ndarray
    block: int
    date: int | None = None


def find_drift(X: Matrix, target: Target, dates: np.ndarray) -> TimeOrder | None:
    """Look for a series in the order of the rows, then in that of each date."""
    if len(target) < _MIN_ROWS:
        return None
    y = _standardise(target.main_outputs(_MAX_OUTPUTS))
    times = {int(date): take_columns(X, np.array([date]))[:, 0] for date in dates[:_MAX_DATES]}
    dated = any(_orders_rows(time, slack=0.15) for time in times.values())
    if block := _block_in_file_order(X, target, y, dated):
        return TimeOrder(np.arange(len(target)), block)
    for date, time in times.items():
        ties = np.random.default_rng(0).random(len(y))  # or a file sorted by its target would show in them
        order = np.lexsort((ties, time))
        # A smooth trend may be the date's real effect, as a date of birth has.
        memory = _memory(_without(y[order], np.vander(np.linspace(-1, 1, len(y)), 6)), target)[1]
        if _remembers(memory):
            return TimeOrder(order, _block_length(memory), date)
    return None


def _memory(y: np.ndarray, target: Target) -> tuple[np.ndarray, np.ndarray]:
    """Return the output that remembers most (of classes, a typical one), and its correlation at every lag."""
    size = fft.next_fast_len(2 * len(y), real=True)
    sums = fft.irfft(np.abs(fft.rfft(y.T, size)) ** 2, size)[:, : len(y)]
    memory = sums / np.maximum(sums[:, :1], np.finfo(float).tiny)
    ranked = np.argsort(memory[:, 1 : _LAGS + 1].sum(1))
    chosen = ranked[len(ranked) // 2 if target.n_classes > 1 else -1]
    return y[:, chosen], memory[chosen]


def _remembers(memory: np.ndarray) -> bool:
    """Noise in the target thins its memory at every lag alike, so several lags together still show it."""
    chance = 4 / np.sqrt(len(memory))
    return bool(
        memory[1] > max(_NOTICEABLE, chance)
        or memory[1 : _LAGS + 1].mean() > max(_FAINT, chance / _LAGS**0.5)
    )


def _block_in_file_order(X: Matrix, target: Target, outputs: np.ndarray, dated: bool) -> int | None:
    y, memory = _memory(outputs, target)
    # In a panel listed date by date, a row follows the one that is a whole period before it.
    period = 1 + int(memory[1 : len(y) // 20].argmax())
    panel = memory[period] > max(0.5, 4 / np.sqrt(len(y)), memory[1] + _NOTICEABLE)
    panel = panel and (y[period:] != y[:-period]).any()  # an exact cycle is a design
    if not (panel or _remembers(memory)):
        return None
    if not dated:
        columns = filled_columns(X)
        values = take_columns(X, columns[spread_rows(max(1, len(columns)), _MAX_COLUMNS)])
        order = np.argsort(np.arange(len(y)) % period, kind="stable") if panel else slice(None)
        if target.looks_sorted():
            drifts = _most_columns_walk(values.T, y)
        else:
            drifts = _columns_drift(values[order].T, y[order], memory[period if panel else 1])
        if not drifts:
            return None
    return _block_length(memory, period if panel else 1)


def _columns_drift(values: np.ndarray, y: np.ndarray, target_memory: float) -> bool:
    clocks = np.array([_orders_rows(column) for column in values], dtype=bool)
    if clocks.any() and (_wanders(y) or (_switches(y) and any(map(_is_steady, values[clocks])))):
        return True
    values = values[~clocks & np.isfinite(values).any(1)]
    if not values.size:
        return False
    centred, memory = _own_memory(values, y, bool(clocks.any()))
    if any(map(_creeps, values[memory > _STRONG])):
        return True
    measured = np.array([_is_measured(column) for column in values])
    if not measured.any():
        return False
    values, centred, memory = values[measured], centred[:, measured], memory[measured]
    if np.median(memory) > _STRONG and target_memory > 0.5:
        return True
    # Listings by town or by batch repeat values from row to row. A series moves.
    moving = (np.diff(values) == 0).mean(1) < 0.2
    if (memory[moving] > _STRONG).any() and target_memory > _STRONG:
        return True
    drifting = moving & (memory > _NOTICEABLE)
    fooled = np.clip(target_memory / 2, _FAINT, _FOOLED)
    return bool(drifting.mean() >= 0.5 and _placebo_skill(centred[:, moving], y) > fooled)


def _most_columns_walk(values: np.ndarray, y: np.ndarray) -> bool:
    """A running total or a single episode looks sorted, but sorting does not make the columns wander."""
    values = values[np.isfinite(values).any(1)]
    if not values.size:
        return False
    lasting = values[_own_memory(values, y, False)[1] > _STRONG]
    return 2 * sum(map(_creeps, lasting)) > len(values)


def _own_memory(values: np.ndarray, y: np.ndarray, has_clock: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns standardised, and the memory that they do not owe to the order of a sorted file."""
    levels, ranks = np.unique(y, return_inverse=True)
    trends = [np.vander(ranks / len(levels), min(6, len(levels)))]
    trends += [np.vander(np.linspace(-1, 1, len(y)), 6)[:, :-1]] * has_clock
    centred = _standardise(values.T)
    return centred, _autocorrelation(_without(centred, np.hstack(trends)))


def _without(values: np.ndarray, trends: np.ndarray) -> np.ndarray:
    basis = np.linalg.qr(trends)[0]
    return values - basis @ (basis.T @ values)


def _creeps(column: np.ndarray) -> bool:
    """A slow series, even rounded or filled forward, moves both ways in small steps. A listing jumps."""
    column = column[np.isfinite(column)]
    steps = np.diff(column)
    sizes = np.abs(steps[steps != 0])
    if min((steps > 0).sum(), (steps < 0).sum()) < max(8, len(sizes) / 4):
        return False
    step, levels = np.sqrt(np.mean(sizes**2)), column[1:][steps != 0]
    return bool(step < 2.2 * np.median(sizes) and levels.std() > 1.1 * step)


def _switches(y: np.ndarray) -> bool:
    """Say whether the target holds a state for long, uneven spells, which no cycle or threshold does."""
    runs = run_lengths(y)
    return bool(len(runs) >= 8 and np.median(runs) >= 5 and runs.std() > 0.5 * runs.mean())


def _placebo_skill(points: np.ndarray, y: np.ndarray) -> float:
    """Return how well each row's nearest neighbour predicts the target when that is rolled out of step."""
    queries = np.arange(len(points))[spread_rows(len(points), 200)]
    distances = (points**2).sum(1) - 2 * points[queries] @ points.T
    distances[np.arange(len(queries)), queries] = np.inf
    shifts = np.linspace(0.2 * len(y), 0.8 * len(y), 20).astype(int)[:, None]
    y = _standardise(y[:, None])[:, 0]
    return float((y[(queries + shifts) % len(y)] * y[(distances.argmin(1) + shifts) % len(y)]).mean())


def _standardise(values: np.ndarray) -> np.ndarray:
    """Return z-scores, zero for missing cells. Tails are clipped, or one wild cell could hide a drift."""
    ordered = np.sort(values, axis=0)
    last = np.maximum(np.isfinite(values).sum(0) - 1, 0)
    low, high = np.take_along_axis(ordered, np.array([last // 100, last - last // 100]), axis=0)
    values = np.clip(values, low, np.where(high > low, high, np.inf))
    values = np.nan_to_num(values - np.nanmean(values, axis=0))
    return values / np.maximum(np.sqrt((values**2).mean(0)), np.finfo(float).tiny)


def _autocorrelation(centred: np.ndarray) -> np.ndarray:
    """Return each column's correlation with itself one row on."""
    return (centred[1:] * centred[:-1]).sum(0) / np.maximum((centred**2).sum(0), np.finfo(float).tiny)


def _orders_rows(column: np.ndarray, slack: float = 0.0) -> bool:
    """Say whether the column rises, or falls, from the first rows to the last with little disorder."""
    column = column[np.isfinite(column)]
    steps = np.diff(column[spread_rows(max(1, len(column)), 200)])
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(max(rises, falls) >= 8 and min(rises, falls) <= slack * (rises + falls))


def _is_measured(column: np.ndarray) -> bool:
    """Rule out flags, codes, and the settings of a designed experiment."""
    _, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    if len(counts) < 10 or counts.max() > len(column) / 2:
        return False
    return not (_is_steady(column) or (counts.min() > 1 and np.median(counts) == counts.max()))


def _is_steady(column: np.ndarray) -> bool:
    steps = np.diff(column[np.isfinite(column)])
    return bool(np.isclose(steps, np.median(steps), rtol=1e-6, atol=0).mean() > 0.8)


def _wanders(y: np.ndarray) -> bool:
    """Tell a random walk from a curve with noise: its bends grow with the lag, as the lag's root."""
    near, far = (np.median(np.abs(y[2 * lag :] - 2 * y[lag:-lag] + y[: -2 * lag])) for lag in (1, 4))
    return bool(1.5 * near < far < 3 * near)


def _block_length(memory: np.ndarray, period: int = 1) -> int:
    """Return a few times the lag at which the target has forgotten most of what it remembered."""
    lag = period
    while 4 * lag < len(memory) and memory[lag : lag + period].max() > 0.2 * memory[period]:
        lag *= 2
    return 4 * lag
