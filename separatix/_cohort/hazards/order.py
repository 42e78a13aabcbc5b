"""Proposals from the order of the file: that it is a series, or that it lists subjects one after another.

Sorting makes neighbours alike too, so only the likeness that no sort key explains counts.
"""

from dataclasses import replace

import numpy as np

from separatix._arrays import spread_rows, standardise
from separatix._cohort.cohort import Cohort, first_rows, renumbered
from separatix._cohort.hazards.harm import MAX_TELLING, Gauge
from separatix._cohort.hazards.memory import (
    LAGS,
    LASTING,
    at_first_lag,
    autocorrelations,
    block_length,
    by_chance,
    memory_of,
    remembers,
)
from separatix._cohort.hazards.sorting import counts, is_monotonic, is_sorted_by, sort_keys
from separatix._cohort.hazards.times import Clock, in_time, is_named_like_time
from separatix._cohort.planning import SUBJECTS, Setting
from separatix._cohort.ranks import rank_scores, unit_means
from separatix._cohort.sampling import turns
from separatix._cohort.standards import EXCESS, NEARLY_ALL, SAMPLE
from separatix._cohort.survey import Survey
from separatix._targets import MIN_CLASS_ROWS, Target
from separatix.data.tables._subjects import MIN_SUBJECTS

_JUMPY = 2.5  # the root mean square step over the median one, which is 1.5 for normal steps
_SMOOTH = 6  # terms of the polynomial that stands for a smooth trend


def propose_file_order(cohort: Cohort, survey: Survey, gauge: Gauge) -> Setting | None:
    """Propose that the file is a series, or that it lists each subject's rows together."""
    if cohort.columns.n_given == 1:  # a lone counter can only be the real feature
        return None
    target = cohort.target
    target_lasts = remembers(memory_of(gauge.outputs))
    is_sorted = target_lasts and is_sorted_by(target)
    keys = sort_keys(survey) if target_lasts else []
    memory = _memory_of_columns(survey, target, keys)
    columns_last = memory is not None
    if is_sorted:  # a running total is sorted, and so are classes that were collected one by one
        is_series = columns_last and target.n_classes == 1
    else:
        is_series = target_lasts and _lasts_beyond_keys(survey, gauge, keys, columns_last)
    if is_series and not _is_listing(survey, gauge, keys):
        return in_time(cohort, Clock(_file_times(survey, keys)))
    if cohort.is_grouped or not survey.is_measured.any():
        return None
    classes = target.class_codes() * is_sorted
    if is_series and not is_sorted:
        stretches = _stretches(cohort, survey, classes, block_length(memory_of(gauge.residuals)))
        return replace(stretches, is_tentative=True)
    return None if memory is None else _stretches(cohort, survey, classes, block_length(memory))


def lasts_across(units: np.ndarray, gauge: Gauge) -> bool:
    """Say whether each unit's target follows that of the one before it in the file, as a day's does."""
    means = unit_means(gauge.outputs, renumbered(first_rows(units)))
    return bool(memory_of(standardise(means))[1] > LASTING + by_chance(len(means)))


def _memory_of_columns(survey: Survey, target: Target, keys: list[int]) -> np.ndarray | None:
    """Return a typical measurement's memory, if it lasts beyond what the target and the sort keys explain."""
    measured = np.setdiff1d(np.flatnonzero(survey.is_measured), keys)
    if len(measured) < 2:
        return None
    classes = target.class_codes()
    by_class = np.argsort(classes, kind="stable")
    measured = measured[spread_rows(len(measured), MAX_TELLING)]
    causes = survey.values[:, keys]
    if target.n_classes == 1 and is_sorted_by(target):
        causes = np.column_stack([causes, target.main_outputs(1)])
    for rows in (by_class[:SAMPLE], by_class)[: 1 + (len(classes) > SAMPLE)]:
        scores = _without_means(rank_scores(survey.values[np.ix_(rows, measured)]), classes[rows])
        for cause in rank_scores(causes[rows]).T if causes.size else ():
            scores = _without_trend(scores, cause)
        if np.median(at_first_lag(scores)) <= max(LASTING, by_chance(len(rows), len(measured))):
            return None
    return np.median(autocorrelations(scores), axis=0)


def _lasts_beyond_keys(survey: Survey, gauge: Gauge, keys: list[int], columns_last: bool) -> bool:
    """Say whether the target still remembers among the rows that the sort keys leave tied.

    A clock is no such key. Where other columns last too, neither is a measure that happens to rise.
    """
    if not keys or is_named_like_time(survey.names[keys[0]]):
        return True
    sorting = [at for at in keys if not (_is_clock(survey, at) or (columns_last and survey.is_measured[at]))]
    is_new = (np.abs(np.diff(survey.values[:, sorting], axis=0)) > 0).any(1)
    if 2 * is_new.mean() > 1:
        return False
    left = _without_means(gauge.residuals, np.r_[0, is_new.cumsum()])
    return remembers(memory_of(left if columns_last else _without_trend(left, np.linspace(-1, 1, len(left)))))


def _is_listing(survey: Survey, gauge: Gauge, keys: list[int]) -> bool:
    """A series moves in steps of a like size. A listing by place or by batch stays, and then jumps."""
    if any(_is_clock(survey, at) for at in keys) or not len(survey.sources):
        return False
    values = standardise(survey.values)
    memory = at_first_lag(_without(values, gauge.outputs))
    if any(is_named_like_time(survey.names[at]) for at in np.flatnonzero(memory > NEARLY_ALL)):
        return False
    lasting = np.flatnonzero((memory > max(LASTING, NEARLY_ALL * memory.max())) & survey.is_measured)
    return 2 * sum(_jumps(values[:, at]) for at in lasting) >= len(lasting)


def _jumps(standardised: np.ndarray) -> bool:
    """A rounded series stays too, but it moves by less than its spread."""
    steps = np.abs(np.diff(standardised))
    moves = steps[steps > 0]
    size = np.sqrt((moves**2).mean())
    stays = len(moves) < NEARLY_ALL * len(steps)
    return bool(size > _JUMPY * np.median(moves) or (stays and size > NEARLY_ALL))


def _is_clock(survey: Survey, at: int) -> bool:
    values = survey.values[:, at]
    return is_named_like_time(survey.names[at]) or (is_monotonic(values) and counts(values))


def _file_times(survey: Survey, keys: list[int]) -> np.ndarray:
    """Return each row's place in the file; or in its own series, if several are listed one after another."""
    has_clock = any(_is_clock(survey, at) and is_monotonic(survey.values[:, at]) for at in keys)
    if not keys or has_clock or not survey.is_category[keys[0]] or _is_clock(survey, keys[0]):
        return np.arange(len(survey.values), dtype=float)
    entities = renumbered(survey.values[:, keys[0]])
    return turns(entities) / np.bincount(entities)[entities]


def _stretches(cohort: Cohort, survey: Survey, classes: np.ndarray, wanted: int) -> Setting:
    """Cut each class's rows into stretches, at the biggest jumps, where one subject gives way to the next."""
    measured = np.flatnonzero(survey.is_measured)
    scores = rank_scores(survey.values[:, measured[spread_rows(len(measured), MAX_TELLING)]])
    fewest = max(MIN_CLASS_ROWS, MIN_SUBJECTS // len(np.unique(classes)))
    units = np.empty(len(classes), dtype=np.intp)
    for code in np.unique(classes):
        rows = np.flatnonzero(classes == code)
        jumps = np.r_[0, (np.diff(scores[rows], axis=0) ** 2).sum(1)]
        count = min(len(rows), max(fewest, len(rows) // max(wanted, LAGS)))
        edges = np.linspace(0, len(rows), 2 * count + 1)[1::2].astype(int)
        cuts = [start + jumps[start:stop].argmax() for start, stop in zip(edges, edges[1:], strict=False)]
        units[rows] = code * len(classes) + np.searchsorted(cuts, np.arange(len(rows)), side="right")
    units = renumbered(units[first_rows(cohort.units)])
    outlasts = EXCESS * wanted > len(classes)
    return Setting(SUBJECTS, units=units, outlasts_blocks=outlasts, basis="neighbours in the file")


def _without(values: np.ndarray, terms: np.ndarray) -> np.ndarray:
    return values - terms @ np.linalg.lstsq(terms.T @ terms, terms.T @ values)[0]


def _without_trend(values: np.ndarray, cause: np.ndarray) -> np.ndarray:
    return _without(values, np.vander(cause, _SMOOTH))


def _without_means(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return values - unit_means(values, codes)[codes]
