"""Numbers that are points in time: counts since 1970, and packed digits such as 20240131."""

import re
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from separatix._arrays import count_steps

DAY = 86_400.0

_PROBED_ROWS = 100  # tried first, so that few columns are read in full
_PLACEHOLDERS = (0, -1)  # stand for "never" or "unknown"
_MIN_DISTINCT = 10  # with no name to go by, fewer values may be codes that happen to fit
_MIN_SHARE_NAMED = 0.9  # of the cells must be times; the rest are slips, or marks such as 99999999
_MIN_SHARE_UNNAMED = 0.99  # a wide spread of amounts or codes has many cells in any range

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TIME_WORD = re.compile(
    r"\w*(timestamp|datetime)s?|(unix|[acm])?times?|dates?|days?|ts|dt|at|stamp|epoch|unix|utc|when|ymd"
    r"|yyyymmdd|dob|created|updated|modified|posted|published|started|ended|expires|expiry|login|seen"
)
_DURATION_WORD = re.compile(r"duration|elapsed|latency|delta|interval|timeout|cpu|per")
_OTHER_WORD = re.compile(
    r"(\w*phone|tel|mobile|fax|(user|order|item)?id|uid|key|code|no|nr|num|number|account|serial|isbn|sku"
    r"|hash|seed|amount|price|cost|value|revenue|sale|income|salary|profit|budget|balance|asset|cap|gdp|total"
    r"|sum|count|population|volume|size|byte|view|usd|eur)s?"
)


class Stamp(Protocol):
    """One way to write a time as a number."""

    @property
    def description(self) -> str: ...

    def bounds(self, is_named: bool) -> tuple[float, float]:
        """Return the range of the numbers that may be times."""

    def spans(self) -> tuple[float, float]:
        """Return the least and the most days that a column may span, if its name says nothing."""

    def clock(self, values: np.ndarray) -> np.ndarray:
        """Return seconds since 1970, or NaN for a number that is no time."""


@dataclass(frozen=True)
class Epoch:
    """A count of ``unit`` since 1970."""

    unit: str
    per_second: float

    @property
    def description(self) -> str:
        return f"{self.unit} since 1970"

    def bounds(self, is_named: bool) -> tuple[float, float]:
        # Any number in range is a time, so without a name the range is narrow. Ten-digit North American
        # phone numbers start in 2033.
        years = np.array(["1980", "2100"] if is_named else ["2000", "2033"], dtype="datetime64[s]")
        low, high = years.astype(float) * self.per_second
        return low, high

    def spans(self) -> tuple[float, float]:
        return 2, 20 * 365  # serial numbers lie closer together, and amounts spread further

    def clock(self, values: np.ndarray) -> np.ndarray:
        return _within(values, self.bounds(is_named=True)) / self.per_second


@dataclass(frozen=True)
class Packed:
    """The digits of a date, then those of the first ``n_fields`` of hour, minute and second."""

    n_fields: int

    @property
    def description(self) -> str:
        return "digits as YYYYMMDD" + "hhmmss"[: 2 * self.n_fields]

    def bounds(self, is_named: bool) -> tuple[float, float]:
        # Few numbers in range are valid dates, so the range may be wide whatever the name.
        return 1900_00_00 * 100.0**self.n_fields, 2100_00_00 * 100.0**self.n_fields

    def spans(self) -> tuple[float, float]:
        return 31, np.inf  # within one month, dates look like serial numbers

    def clock(self, values: np.ndarray) -> np.ndarray:
        is_whole = _within(values, self.bounds(is_named=True)) == np.floor(values)
        digits = np.where(is_whole, values, 0).astype(np.int64) * 100 ** (3 - self.n_fields)
        date, time = np.divmod(digits, 1_00_00_00)
        return _days(date) * DAY + _seconds_of_day(time)


# Packed digits come first: 2024013112 is also a count of seconds, but counts are seldom all valid dates.
_STAMPS: tuple[Stamp, ...] = (
    *map(Packed, range(4)),
    Epoch("seconds", 1.0),
    Epoch("milliseconds", 1e3),
    Epoch("microseconds", 1e6),
    Epoch("nanoseconds", 1e9),
)
_SMALLEST = min(stamp.bounds(is_named=True)[0] for stamp in _STAMPS)


def find_timestamps(names: list[str], numbers: np.ndarray) -> dict[int, Stamp]:
    """Return how each column of times is written, by its position. The columns are screened together."""
    large = np.flatnonzero(np.fmax.reduce(numbers, axis=0) >= _SMALLEST)
    says_time = {j: _says_time(names[j]) for j in large.tolist()}
    named = [j for j, said in says_time.items() if said]
    unnamed = [j for j, said in says_time.items() if said is None]
    return _find_among(numbers, named, is_named=True) | _find_among(numbers, unnamed, is_named=False)


def _says_time(name: str) -> bool | None:
    """Tell whether a name speaks for times (True), against them (False), or says nothing (None)."""
    words = [word.lower() for word in _WORDS.findall(name)]
    if any(map(_DURATION_WORD.fullmatch, words)):
        return False
    if any(map(_TIME_WORD.fullmatch, words)):
        return True
    return False if any(map(_OTHER_WORD.fullmatch, words)) else None


def _find_among(numbers: np.ndarray, positions: list[int], is_named: bool) -> dict[int, Stamp]:
    if not positions:
        return {}
    columns = np.array(positions)
    step = max(1, len(numbers) // _PROBED_ROWS)
    probe = numbers[::step, columns]
    half = _present(probe).sum(axis=0) / 2
    found: dict[int, Stamp] = {}
    for stamp in _STAMPS:
        n_in_range = np.isfinite(_within(probe, stamp.bounds(is_named))).sum(axis=0)
        in_range = np.flatnonzero(n_in_range >= half)
        n_valid = np.isfinite(stamp.clock(probe[:, in_range])).sum(axis=0)
        likely = columns[in_range[n_valid >= half[in_range]]]
        confirmed = likely[_are_times(numbers[:, likely], stamp, is_named)]
        found = dict.fromkeys(confirmed.tolist(), stamp) | found
    return found


def _are_times(block: np.ndarray, stamp: Stamp, is_named: bool) -> np.ndarray:
    """Return a mask of the columns whose cells and span fit this way of writing times."""
    clock = stamp.clock(_within(block, stamp.bounds(is_named)))
    share = np.isfinite(clock).sum(axis=0) / _present(block).sum(axis=0)
    days = (np.fmax.reduce(clock, axis=0) - np.fmin.reduce(clock, axis=0)) / DAY
    if is_named:
        return (share >= _MIN_SHARE_NAMED) & (days > 0)
    least, most = stamp.spans()
    n_distinct = 1 + count_steps(clock)
    return (share >= _MIN_SHARE_UNNAMED) & (days >= least) & (days <= most) & (n_distinct >= _MIN_DISTINCT)


def _present(values: np.ndarray) -> np.ndarray:
    return ~np.isnan(values) & ~np.isin(values, _PLACEHOLDERS)


def _within(values: np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    return np.where((values >= bounds[0]) & (values < bounds[1]), values, np.nan)


def _days(date: np.ndarray) -> np.ndarray:
    """Return the days since 1970 of YYYYMMDD, or NaN if there is no such date."""
    year, month, day = _fields(date)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    exists = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(exists, days.astype(np.int64), np.nan)


def _seconds_of_day(time: np.ndarray) -> np.ndarray:
    """Return the seconds since midnight of hhmmss, or NaN if there is no such time."""
    hour, minute, second = _fields(time)
    exists = (hour < 24) & (minute < 60) & (second < 60)
    return np.where(exists, hour * 3600 + minute * 60 + second, np.nan)


def _fields(digits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return digits // 10_000, digits // 100 % 100, digits % 100
