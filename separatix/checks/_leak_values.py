"""A column whose values settle the target."""

import numpy as np

from separatix._arrays import count_steps, ratio
from separatix._cohort.hazards.dependence import dependence_of
from separatix._cohort.standards import EXCESS, FINE, MAX_OUTPUTS, MIN_CASES
from separatix._cohort.survey import MAX_SURVEYED
from separatix._targets import Quantities, Target
from separatix.checks._leak_suspects import (
    PROMISING,
    SHORTLIST,
    STRONG,
    Leak,
    are_bands,
    least_evidence,
    units_of,
)
from separatix.checks._view import DataView, level_codes, unexplained, unit_rows

_AMPLE_EVIDENCE = 120  # pairs of rows, before a noisy copy can be told from a strong column
_TIGHT = 0.97  # of the column's variance lies between classes, as in a noisy copy
_BEYOND_CLOCK = 20  # times less than the time leaves; the last value of a series does not do so well
_MAX_EXAMINED = 32  # outputs, which bounds the time; more than elsewhere, since a leak may concern only one


def screened(view: DataView, runs: list[range]) -> np.ndarray:
    """Return the share that each column, and then each run of indicators, leaves at a first look."""
    screen = view.screen
    if runs:
        screen = np.vstack([screen, level_codes(view.cohort.cleaned[view.screen_rows], runs)])
    return _screened(view.cohort.target, view.screen_rows, screen)


def by_value(view: DataView, runs: list[range], promise: np.ndarray) -> list[Leak]:
    features, values = _shortlist(view, runs, promise)
    if not features:
        return []
    target = view.cohort.target
    rows = view.rows
    taken, outputs = target.take(rows).outcomes(_MAX_EXAMINED)
    units = units_of(view)
    units = None if units is None else units[rows]
    left, evidence = unexplained(values, outputs, units)
    as_copy = left
    if isinstance(target, Quantities):
        left, as_copy = _in_own_units(values, unit_rows(target.values[rows][:, taken].T), units, left)
    left = np.where(evidence < least_evidence(view), 1, np.maximum(left, 0))
    least = left.min(0)
    sure, alone = _bars(view)
    stands_out = (least < EXCESS * least[:, None]).sum(1) == 1
    suspect = (left <= sure) | ((as_copy <= alone) & (evidence >= _AMPLE_EVIDENCE) & stands_out)
    # Where the clock has lowered the bar, any period cuts the trend into bands.
    if isinstance(target, Quantities) and sure == target.leak_bars[0]:
        for output, at in np.argwhere(left < PROMISING):
            y = target.values[rows, taken[output]]
            suspect[output, at] |= are_bands(values[at], y, least_evidence(view))
    honest = np.zeros(len(features), dtype=bool)
    if target.n_classes > 1 and suspect.any():
        honest = _honest_measurements(values, outputs[0], least, sure)
    return [
        _suspect(view, features[at], 1 - least[at], taken[left[:, at].argmin()], honest[at])
        for at in np.flatnonzero(suspect.any(0))
    ]


def _honest_measurements(
    values: np.ndarray, classes: np.ndarray, left: np.ndarray, sure: float
) -> np.ndarray:
    """Excuse a measured column, unlike a code, if the classes overlap in it or another parts them too."""
    measured = count_steps(values, axis=1) > FINE * (values.shape[1] - 1)
    in_company = (left < STRONG).sum() > 1
    between = [ratio(np.bincount(classes, x) ** 2, np.bincount(classes)).sum() for x in unit_rows(values)]
    return measured & (np.array(between) < _TIGHT) & ((left > sure) | in_company)


def _in_own_units(
    values: np.ndarray, outputs: np.ndarray, units: np.ndarray | None, of_ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of a quantity left by any link, and by a line.

    Ranks hide a noisy copy of a skewed target, but they show when one wild row makes the whole fit.
    A law of nature may explain 99% of a quantity, but seldom by a line.
    """
    broad = of_ranks < PROMISING
    if not broad.any():
        return of_ranks, of_ranks
    by_line = np.where(broad, 1 - (outputs @ unit_rows(values).T) ** 2, 1)
    by_curve = np.where(broad, unexplained(values, outputs, units)[0], 1)
    return np.minimum.reduce([of_ranks, by_line, by_curve]), by_line


def _suspect(view: DataView, features: range, explained: float, output: int, honest: bool) -> Leak:
    names = tuple(dict.fromkeys(map(view.name, features)))
    how = f"alone explains {explained:.1%} of {view.cohort.target.describe_output(output)}"
    if len(names) == 1:
        return Leak(names[0], names, explained, how, honest)
    return Leak(f"{names[0]} to {names[-1]}", names, explained, f"(one-hot encoded) {how}", honest)


def _shortlist(view: DataView, runs: list[range], left: np.ndarray) -> tuple[list[range], np.ndarray]:
    """Return the most promising columns and runs of indicators, and their values on all sampled rows."""
    X = view.cohort.cleaned
    n_strong = np.count_nonzero(left < view.cohort.target.leak_bars[1])
    best = np.argsort(left, kind="stable")[: np.clip(n_strong, SHORTLIST, MAX_SURVEYED)]
    best, n_columns = best[left[best] < PROMISING].tolist(), len(view.columns)
    runs = [runs[at - n_columns] for at in best if at >= n_columns]
    most_levels = len(view.screen_rows) // MIN_CASES  # a few rows cannot show what more levels know
    columns = [column for column, features in view.categories.items() if len(features) > most_levels][
        :SHORTLIST
    ]
    columns += [int(view.columns[at]) for at in best if at < n_columns]
    columns = sorted({column for column in columns if not any(column in run for run in runs)})
    values = view.values(np.array(columns, dtype=np.intp), view.rows)
    if runs:
        values = np.vstack([values, level_codes(X[view.rows], runs)])
    return [range(column, column + 1) for column in columns] + runs, values


def _screened(target: Target, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    left = unexplained(values, target.take(rows).outcomes(MAX_OUTPUTS)[1])[0].min(0)
    if target.n_classes > 1:
        return left
    # This reaches every output, if only for straight links.
    linear = unit_rows(target.values[rows].T.astype(float)) @ unit_rows(values).T
    return np.minimum(left, 1 - (linear**2).max(0))


def _bars(view: DataView) -> tuple[float, ...]:
    target = view.cohort.target
    dependence = dependence_of(view.cohort)
    places = next((each.places for each in (dependence.decides, *dependence.others) if each.block), None)
    if places is None:
        return target.leak_bars[:2]
    # In a slow series the clock, or the last value, explains nearly everything. A leak does better.
    rows = view.rows
    times = places[None, rows].astype(float)
    by_time = unexplained(times, target.take(rows).outcomes(_MAX_EXAMINED)[1])[0].min()
    return tuple(min(bar, by_time / _BEYOND_CLOCK) for bar in target.leak_bars[:2])
