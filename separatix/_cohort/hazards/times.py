"""Proposals that a column says when each row happened."""

import re
from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

from separatix._arrays import dense, standardise
from separatix._cohort.cohort import Cohort, first_rows
from separatix._cohort.folds import FIRST_TRAINING_SHARE
from separatix._cohort.hazards.memory import block_length, memory_of
from separatix._cohort.hazards.sorting import counts, is_monotonic
from separatix._cohort.planning import LATER, Setting
from separatix._cohort.standards import MAX_OUTPUTS
from separatix._cohort.survey import Survey
from separatix.data.tables._subjects import are_even, words_of

_TIME_NAME = re.compile(r"\b(date\w*|time|timestamp|ts|t|year|yr|quarter|month|week|day|period|wave)\b")
_TRAIT_NAME = re.compile(r"birth|born|dob|built|found|\b(age|per|since|of|to)\b")  # such a time is a feature
_YEARS = (1800, 2200)  # of the calendar
_FIRST_STAMP = 10_000_101  # the least date in eight digits; seconds since 1970 are larger still
_LONGEST_CYCLE = 60  # minutes in an hour; weeks in a year and days in a month are fewer
_FEWEST_BLOCKS = 8  # among the tested rows, or the bootstrap has too few to resample


def time_columns(cohort: Cohort, survey: Survey) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the position in X and the values of each column that may say when a row happened."""
    columns = cohort.columns
    dates = {columns.sources([date])[0]: date for date in columns.dates[::-1]}
    for source, date in sorted(dates.items()):
        if not _TRAIT_NAME.search(words_of(columns.readings[source].name).replace("date of", "date")):
            yield source, dense(cohort.matrix[:, [date]])[:, 0]
    for at, source in enumerate(survey.sources.tolist()):
        is_number = source not in dates and not survey.is_category[at]
        if is_number and is_named_like_time(survey.names[at]) and _orders_rows(survey.values[:, at]):
            yield source, survey.values[:, at]


def is_named_like_time(name: str) -> bool:
    words = words_of(name)
    return bool(_TIME_NAME.search(words)) and not _TRAIT_NAME.search(words)


def _orders_rows(values: np.ndarray) -> bool:
    """A name is not enough: a duration, or a day of the month, does not order the rows."""
    values = values[np.isfinite(values)]
    levels, sizes = np.unique(values, return_counts=True)
    if len(levels) <= 2:
        return False
    is_calendar = levels[0] >= _FIRST_STAMP or (_YEARS[0] < levels[0] and levels[-1] < _YEARS[1])
    is_count = len(levels) > _LONGEST_CYCLE and counts(levels) and are_even(sizes)
    return bool(is_calendar or is_count or is_monotonic(values))


def in_time(cohort: Cohort, times: np.ndarray, source: int | None = None) -> Setting:
    """Return the setting of later rows. Rows with no time count as the earliest."""
    times = np.where(np.isnan(times), -np.inf, times)
    if cohort.unit == "copies":
        times = times[first_rows(cohort.units)]
    places = rankdata(times, method="min").astype(np.intp) - 1  # floats, from SciPy 1.18
    ties = np.random.default_rng(0).random(len(times))  # or a file sorted by its target would show in them
    outputs = standardise(cohort.target.tamed().main_outputs(MAX_OUTPUTS))
    wanted = block_length(memory_of(outputs[np.argsort(places + ties)]))
    longest = max(1, int(len(times) * (1 - FIRST_TRAINING_SHARE) / _FEWEST_BLOCKS))
    column = None if source is None else cohort.column_name(source)
    block = min(wanted, longest)
    return Setting(LATER, column, source, places=places, block=block, outlasts_blocks=wanted > 2 * longest)
