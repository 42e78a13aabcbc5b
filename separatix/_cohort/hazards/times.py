"""Proposals that a column says when each row happened."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from separatix._arrays import dense, factorize, standardise
from separatix._cohort.cohort import Cohort, first_rows
from separatix._cohort.folds import FIRST_TRAINING_SHARE
from separatix._cohort.hazards.labels import index_as_columns, period_of
from separatix._cohort.hazards.memory import block_length, memory_of
from separatix._cohort.hazards.sorting import counts, is_monotonic
from separatix._cohort.planning import LATER, Setting
from separatix._cohort.ranks import rank_test
from separatix._cohort.standards import LEVEL, MAX_OUTPUTS, NEARLY_ALL
from separatix._cohort.survey import Survey, survey_columns
from separatix.data.tables._subjects import are_even, words_of

_TIME_NAME = re.compile(r"\b(date\w*|time|timestamp|ts|t|year|yr|quarter|month|week|day|period|wave)\b")
_TRAIT_NAME = re.compile(r"birth|born|dob|built|found|\b(age|per|since)\b")  # such a time is a feature
_SPAN_NAME = re.compile(r"\b(of|to)\b")  # a day of the week, or a time to delivery
_PART_NAME = re.compile(r"quarter|month|week")
_YEARS = (1800, 2200)  # of the calendar
_FIRST_STAMP = 10_000_101  # the least date in eight digits; seconds since 1970 are larger still
_TWO_DIGITS = 100  # the month or the week in 201801
_LONGEST_CYCLE = 60  # minutes in an hour; weeks in a year and days in a month are fewer
_FEWEST_BLOCKS = 8  # among the tested rows, or the bootstrap has too few to resample


class Clock(NamedTuple):
    """When each row happened. ``source`` is the position in X of a column that holds just that."""

    times: np.ndarray
    name: str | None = None
    source: int | None = None


def find_clocks(cohort: Cohort, survey: Survey) -> Iterator[Clock]:
    """Yield whatever may say when a row happened, in the columns and then in the index."""
    yield from (clock for clock in _in_columns(cohort, survey) if _is_kept_for_all(clock, cohort))
    if index := index_as_columns(cohort):
        found = _in_columns(index, survey_columns(index.matrix, index.columns, ()))
        yield from (clock._replace(source=None) for clock in found)


def _in_columns(cohort: Cohort, survey: Survey) -> Iterator[Clock]:
    columns = cohort.columns
    dates = {columns.sources([date])[0]: date for date in columns.dates[::-1]}
    for source, date in sorted(dates.items()):
        name = columns.readings[source].name
        if not _TRAIT_NAME.search(words_of(name)):
            yield Clock(dense(cohort.matrix[:, [date]])[:, 0], name, source)
    for at, source in enumerate(survey.sources.tolist()):
        name = survey.names[at]
        if source in dates or not is_named_like_time(name):
            continue
        if survey.is_category[at]:
            texts, codes = factorize(cohort.texts(source).tolist())
            periods = np.array(list(map(period_of, texts)))[codes]
            if len(texts) > 2 and np.isfinite(periods).mean() > NEARLY_ALL:
                yield Clock(periods, name)
        elif not dates and (finer := _with_part_of_year(survey, at)):
            yield finer
        elif _orders_rows(survey.values[:, at]):
            yield Clock(survey.values[:, at], name, source)


def _is_kept_for_all(clock: Clock, cohort: Cohort) -> bool:
    """A date that only some outcomes have, such as that of a cancellation, does not order the rows."""
    missing = np.isnan(clock.times)
    if missing.mean() < 1 - NEARLY_ALL:
        return True
    p_value = rank_test(missing[:, None].astype(float), cohort.target.main_outputs(MAX_OUTPUTS))[0][0]
    return bool(missing.mean() < FIRST_TRAINING_SHARE and p_value > LEVEL)


def _with_part_of_year(survey: Survey, at: int) -> Clock | None:
    """A few years are too few periods, but their months or weeks may stand beside them."""
    years = survey.values[:, at]
    levels = np.unique(years[np.isfinite(years)])
    if not (0 < len(levels) < _FEWEST_BLOCKS and _are_years(levels)):
        return None
    for name, parts, is_category in zip(survey.names, survey.values.T, survey.is_category, strict=True):
        is_part = is_named_like_time(name) and _PART_NAME.search(words_of(name)) and not is_category
        if is_part and np.isin(parts, np.arange(_LONGEST_CYCLE)).mean() > NEARLY_ALL:
            return Clock(years + parts / _LONGEST_CYCLE, f"{survey.names[at]}, {name}")
    return None


def _are_years(levels: np.ndarray) -> bool:
    return bool(_YEARS[0] < levels[0] and levels[-1] < _YEARS[1])


def is_named_like_time(name: str) -> bool:
    words = words_of(name)
    return bool(_TIME_NAME.search(words)) and not (_TRAIT_NAME.search(words) or _SPAN_NAME.search(words))


def _orders_rows(values: np.ndarray) -> bool:
    """A name is not enough: a duration, or a day of the month, does not order the rows."""
    values = values[np.isfinite(values)]
    levels, sizes = np.unique(values, return_counts=True)
    if len(levels) <= 2:
        return False
    years, parts = np.divmod(levels, _TWO_DIGITS)
    are_months = _are_years(years) and parts.max() < _LONGEST_CYCLE
    is_calendar = levels[0] >= _FIRST_STAMP or _are_years(levels) or are_months
    is_filled = 2 * len(levels) > np.ptp(levels) / np.diff(levels).min()  # as a panel's periods are
    is_count = len(levels) > _LONGEST_CYCLE and (counts(values) or is_filled) and are_even(sizes)
    return bool(is_calendar or is_count or is_monotonic(values))


def in_time(cohort: Cohort, clock: Clock) -> Setting:
    """Return the setting of later rows. Rows with no time count as the earliest."""
    times = np.where(np.isnan(clock.times), -np.inf, clock.times)
    if cohort.unit == "copies":
        times = times[first_rows(cohort.units)]
    places = rankdata(times, method="min").astype(np.intp) - 1
    ties = np.random.default_rng(0).random(len(times))  # or a file sorted by its target would show in them
    outputs = standardise(cohort.target.tamed().main_outputs(MAX_OUTPUTS))
    wanted = block_length(memory_of(outputs[np.argsort(places + ties)]))
    longest = max(1, int(len(times) * (1 - FIRST_TRAINING_SHARE) / _FEWEST_BLOCKS))
    block = min(wanted, longest)
    return Setting(
        LATER, clock.name, clock.source, places=places, block=block, outlasts_blocks=wanted > 2 * longest
    )
