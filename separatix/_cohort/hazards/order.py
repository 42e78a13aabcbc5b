"""Proposals that the rows lie in an order: by a time column, or as neighbours in the file."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import fft
from scipy.stats import rankdata

from separatix._arrays import dense, spread_rows, standardise
from separatix._cohort.cohort import Cohort, first_rows, renumbered
from separatix._cohort.folds import FIRST_TRAINING_SHARE
from separatix._cohort.hazards.harm import MAX_OUTPUTS, Gauge
from separatix._cohort.planning import LATER, SUBJECTS, Setting
from separatix._cohort.ranks import rank_scores
from separatix._cohort.sampling import turns
from separatix._cohort.survey import LOOK, MIN_LEVELS, Survey
from separatix._targets import MIN_CLASS_ROWS, Target
from separatix.data.tables._subjects import words_of

_TIME_NAME = re.compile(r"\b(date\w*|time|timestamp|ts|t|year|yr|quarter|month|week|day|period|wave)\b")
_TRAIT_NAME = re.compile(r"birth|born|dob|built|found|\b(age|per|since|of|to)\b")  # such a time is a feature
_YEARS = (1800, 2200)
_EPOCH = 1e7  # larger numbers under a time's name are stamps, such as 20240131 or seconds since 1970
_LAGS = 8  # noise thins a memory at every lag alike, so several lags together still show it
_CHANCE = 4.0  # standard errors, since every table is tested
_FAINT = 0.02  # a weaker correlation between neighbours does no harm
_LASTING = 0.2  # one as strong as this is memory that matters; a block outlasts it
_SORTED = 0.8  # of the steps go one way in a sorted file, even if several were joined; in a series, half
_JUMPY = 2.5  # the root mean square step over the median one, which is 1.5 for normal steps
_FEWEST_BLOCKS = 8  # among the tested rows, or the bootstrap has too few to resample
_SMOOTH = 6  # terms of the polynomial that stands for a smooth trend


def time_columns(cohort: Cohort, survey: Survey) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the position in X and the values of each column that may say when a row happened."""
    columns = cohort.columns
    dates = {columns.sources([date])[0]: date for date in columns.dates[::-1]}
    for source, date in sorted(dates.items()):
        if not _TRAIT_NAME.search(words_of(columns.readings[source].name).replace("date of", "date")):
            yield source, dense(cohort.matrix[:, [date]])[:, 0]
    for at, source in enumerate(survey.sources.tolist()):
        if source not in dates and not survey.is_category[at] and _is_time(survey, at):
            yield source, survey.values[:, at]


def is_named_like_time(name: str) -> bool:
    words = words_of(name)
    return bool(_TIME_NAME.search(words)) and not _TRAIT_NAME.search(words)


def _is_time(survey: Survey, at: int) -> bool:
    """A name is not enough: a duration, or a day of the month, does not order the rows."""
    if not is_named_like_time(survey.names[at]):
        return False
    values = survey.values[:, at]
    values = values[np.isfinite(values)]
    levels, sizes = np.unique(values, return_counts=True)
    if len(levels) < 3:
        return False
    is_calendar = levels[0] > _EPOCH or (_YEARS[0] < levels[0] and levels[-1] < _YEARS[1])
    is_count = len(levels) > LOOK / 2 and _is_steady(levels) and sizes.std() < sizes.mean() / 2
    return bool(is_calendar or is_count or _is_monotonic(values))


def in_time(cohort: Cohort, times: np.ndarray, source: int | None = None) -> Setting:
    """Return the setting of later rows. Rows with no time count as the earliest."""
    times = np.where(np.isnan(times), -np.inf, times)
    if cohort.unit == "copies":
        times = times[first_rows(cohort.units)]
    places = rankdata(times, method="min") - 1
    ties = np.random.default_rng(0).random(len(times))  # or a file sorted by its target would show in them
    outputs = standardise(cohort.target.tamed().main_outputs(MAX_OUTPUTS))
    wanted = _block_length(_memory(outputs[np.lexsort((ties, places))]))
    longest = max(1, int(len(times) * (1 - FIRST_TRAINING_SHARE) / _FEWEST_BLOCKS))
    column = None if source is None else cohort.column_name(source)
    block = min(wanted, longest)
    return Setting(LATER, column, source, places=places, block=block, outlasts_blocks=wanted > 2 * longest)


def propose_file_order(cohort: Cohort, survey: Survey, gauge: Gauge) -> Setting | None:
    """Propose that the file is a series, or that it lists each subject's rows together."""
    n_rows = len(cohort.rows)
    if cohort.columns.n_given == 1:  # a lone counter can only be the real feature
        return None
    target = cohort.target
    remembers = _remembers(_memory(gauge.outputs))
    is_sorted = remembers and is_sorted_by(target)
    keys = _sort_keys(survey) if remembers else []
    memory = _own_memory(survey, target, keys)
    columns_last = memory is not None and memory[1] > max(_LASTING, _CHANCE / np.sqrt(n_rows))
    if is_sorted and target.n_classes == 1:
        is_series = columns_last
    else:
        is_series = remembers and not is_sorted and _is_series(survey, gauge, keys, columns_last)
    if is_series and not _is_listing(survey, gauge, keys):
        return in_time(cohort, _file_times(survey, keys))
    if cohort.is_grouped or not survey.is_measured.any():
        return None
    classes = target.class_codes() * is_sorted
    if is_series and not is_sorted:
        stretches = _neighbours(cohort, survey, classes, _block_length(_memory(gauge.residuals)))
        return replace(stretches, is_tentative=True)
    if memory is not None and columns_last:
        return _neighbours(cohort, survey, classes, _block_length(memory))
    return None


def _file_times(survey: Survey, keys: list[int]) -> np.ndarray:
    """Return each row's place in the file; or in its own series, if several are listed one after another."""
    entities = _entities(survey, keys)
    if entities is None:
        return np.arange(len(survey.values), dtype=float)
    return turns(entities) / np.bincount(entities)[entities]


def _entities(survey: Survey, keys: list[int]) -> np.ndarray | None:
    if not keys or not survey.is_category[keys[0]] or any(_is_clock(survey, at) for at in keys[:1]):
        return None
    if any(_is_clock(survey, at) and _is_monotonic(survey.values[:, at]) for at in keys):
        return None
    return renumbered(survey.values[:, keys[0]])


def is_sorted_by(target: Target) -> bool:
    """Say whether the rows were sorted by their target, perhaps in several batches."""
    if target.n_classes > 1:
        return bool(target.looks_sorted() or np.count_nonzero(np.diff(target.values)) < 3 * target.n_classes)
    return any(_is_monotonic(y, _SORTED) and _varies(y) for y in target.main_outputs(MAX_OUTPUTS).T)


def rises_through_file(times: np.ndarray) -> bool:
    """Say whether the file is listed by this time, throughout or within each subject."""
    return _is_monotonic(times[np.isfinite(times)], _SORTED)


def lasts_across(units: np.ndarray, gauge: Gauge) -> bool:
    """Say whether each unit's target follows that of the one before it in the file, as a day's does."""
    in_file = renumbered(first_rows(units))
    means = np.column_stack([np.bincount(in_file, y) / np.bincount(in_file) for y in gauge.outputs.T])
    return bool(_memory(standardise(means))[1] > 2 * _LASTING + _CHANCE / np.sqrt(len(means)))


def _varies(values: np.ndarray) -> bool:
    return bool(np.diff(values).any())


def _is_series(survey: Survey, gauge: Gauge, keys: list[int], columns_last: bool) -> bool:
    """A file sorted by its columns has neighbours that are alike for no other reason."""
    if any(is_named_like_time(survey.names[at]) for at in keys[:1]):
        return True
    clocks = [at for at in keys if _is_clock(survey, at)]
    measures = [at for at in keys if at not in clocks and survey.is_measured[at]]
    if measures and not columns_last and not (clocks and len(keys) > 2):
        return False
    is_tied = (np.diff(survey.values[:, keys], axis=0) == 0).all(1)
    if len(keys) > 1 and not clocks and is_tied.mean() < _LASTING:  # a grid of settings
        return False
    if not keys:
        return True
    left = gauge.residuals
    for at in keys:
        if survey.is_category[at]:
            left = _without_means(left, renumbered(survey.values[:, at]))
    if keys and not columns_last:
        left = _without(left, np.vander(np.linspace(-1, 1, len(left)), _SMOOTH))
    return _remembers(_memory(left))


def _is_listing(survey: Survey, gauge: Gauge, keys: list[int]) -> bool:
    """A series moves in steps of a like size. A listing by place or by batch stays, and then jumps."""
    if any(_is_clock(survey, at) for at in keys) or not len(survey.sources):
        return False
    values = standardise(survey.values)
    own = standardise(_without(values, gauge.outputs))
    memory = (own[1:] * own[:-1]).mean(0)
    if any(is_named_like_time(survey.names[at]) for at in np.flatnonzero(memory > _SORTED)):
        return False
    lasting = np.flatnonzero((memory > max(_LASTING, _SORTED * memory.max())) & survey.is_measured)
    return not len(lasting) or bool(np.mean([_jumps(values[:, at]) for at in lasting]) >= 0.5)


def _jumps(standardised: np.ndarray) -> bool:
    steps = np.abs(np.diff(standardised))
    moves = steps[steps > 0]
    size = np.sqrt((moves**2).mean())
    stays = len(moves) < _SORTED * len(steps)
    return bool(size > _JUMPY * np.median(moves) or (stays and size > _SORTED))


def _is_clock(survey: Survey, at: int) -> bool:
    values = survey.values[:, at]
    counts_rows = _is_steady(values) and _is_monotonic(values) and values[0] != values[1]
    return counts_rows or is_named_like_time(survey.names[at])


def _sort_keys(survey: Survey) -> list[int]:
    """Return the columns that the file is sorted by: the first throughout, each next within its ties."""
    steps = np.nan_to_num(np.diff(survey.values, axis=0))
    tied = np.ones(len(steps), dtype=bool)
    keys: list[int] = []
    while tied.sum() >= MIN_LEVELS:
        rises = (steps[tied] > 0).sum(0)
        falls = (steps[tied] < 0).sum(0)
        is_key = (np.minimum(rises, falls) == 0) & (rises + falls > 0)
        for at in np.flatnonzero(survey.is_category & (rises + falls > 0) & (not keys)):
            is_key[at] = rises[at] + falls[at] < len(np.unique(survey.values[:, at]))
        if not is_key.any():
            break
        keys += np.flatnonzero(is_key).tolist()
        tied &= (steps[:, is_key] == 0).all(1)
    return keys


def _own_memory(survey: Survey, target: Target, keys: list[int]) -> np.ndarray | None:
    """Return how a typical measurement remembers, beyond what the target and the sort keys explain."""
    measured = np.setdiff1d(np.flatnonzero(survey.is_measured), keys)
    if len(measured) < 2:
        return None
    rows = np.argsort(target.class_codes(), kind="stable")[: LOOK * LOOK // 4]
    measured = measured[spread_rows(len(measured), 2 * MAX_OUTPUTS)]
    scores = rank_scores(survey.values[np.ix_(rows, measured)])
    scores = _without_means(scores, target.class_codes()[rows])
    if np.median((scores[1:] * scores[:-1]).mean(0) / (scores.var(0) + _FAINT)) < _LASTING:
        return None
    causes = survey.values[:, keys][rows]
    if target.n_classes == 1 and is_sorted_by(target):
        causes = np.column_stack([causes, target.main_outputs(1)[rows]])
    for cause in rank_scores(causes).T[:MAX_OUTPUTS] if causes.size else ():
        scores = _without(scores, np.vander(cause, _SMOOTH))
    return np.median(_autocorrelations(scores), axis=0)


def _neighbours(cohort: Cohort, survey: Survey, classes: np.ndarray, wanted: int) -> Setting:
    """Cut each class's rows into stretches, at the biggest jumps, where one subject gives way to the next."""
    scores = rank_scores(survey.values[:, survey.is_measured])
    fewest = max(MIN_CLASS_ROWS, 2 * _FEWEST_BLOCKS // len(np.unique(classes)))
    units = np.empty(len(classes), dtype=np.intp)
    for code in np.unique(classes):
        rows = np.flatnonzero(classes == code)
        jumps = np.r_[0, (np.diff(scores[rows], axis=0) ** 2).sum(1)]
        count = min(len(rows), max(fewest, len(rows) // max(wanted, _LAGS)))
        edges = ((np.arange(count) + 0.5) * len(rows) / count).astype(int)
        cuts = [start + jumps[start:stop].argmax() for start, stop in zip(edges, edges[1:], strict=False)]
        units[rows] = code * len(classes) + np.searchsorted(cuts, np.arange(len(rows)), side="right")
    units = renumbered(units[first_rows(cohort.units)])
    outlasts = wanted > len(classes) / 3
    return Setting(SUBJECTS, units=units, outlasts_blocks=outlasts, basis="neighbours in the file")


def _autocorrelations(centred: np.ndarray) -> np.ndarray:
    """Return each column's correlation with itself at every lag, (columns, lags)."""
    size = fft.next_fast_len(2 * len(centred), real=True)
    sums = fft.irfft(np.abs(fft.rfft(centred.T, size)) ** 2, size)[:, : len(centred)]
    return sums / np.maximum(sums[:, :1], np.finfo(np.float32).eps)


def _memory(centred: np.ndarray) -> np.ndarray:
    return _autocorrelations(centred).mean(0)


def _remembers(memory: np.ndarray) -> bool:
    """Test the first lags, and any one: in a panel listed by date, a row follows one a period before."""
    chance = _CHANCE / np.sqrt(len(memory))
    at_first = memory[1 : _LAGS + 1].mean() > max(_FAINT, chance / np.sqrt(_LAGS))
    return bool(at_first or memory[1 : len(memory) // _LAGS].max() > max(_LASTING, chance))


def _block_length(memory: np.ndarray) -> int:
    """Return a few times the lag at which most of what was remembered is forgotten."""
    if len(memory) <= 2 * _LAGS or not _remembers(memory):
        return 1
    period = 1 + int(memory[1 : len(memory) // _LAGS].argmax())
    if memory[period] < memory[1] + _LASTING:
        period = 1
    lag = period
    while 4 * lag < len(memory) and memory[lag : lag + period].max() > _LASTING * memory[period]:
        lag *= 2
    return 4 * lag


def _without(values: np.ndarray, trends: np.ndarray) -> np.ndarray:
    return values - trends @ np.linalg.lstsq(trends, values)[0]


def _without_means(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    sizes = np.maximum(np.bincount(codes), 1)
    return values - np.column_stack([(np.bincount(codes, column) / sizes)[codes] for column in values.T])


def _is_monotonic(values: np.ndarray, share: float = 1.0) -> bool:
    steps = np.diff(values)
    return bool(max((steps > 0).sum(), (steps < 0).sum()) >= share * np.count_nonzero(steps))


def _is_steady(values: np.ndarray) -> bool:
    """Say whether the steps are nearly all small multiples of the least, as in a sample of a counter."""
    steps = np.abs(np.diff(values))
    steps = steps[steps > 0]
    if not len(steps):
        return False
    multiples = steps / steps.min()
    is_whole = np.abs(multiples - np.round(multiples)) < _FAINT
    return bool(is_whole.mean() > _SORTED and np.median(multiples) < MIN_LEVELS)
