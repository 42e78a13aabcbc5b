"""Dates and times of day that are written as text, as seconds."""

import datetime as dt
import re
from contextlib import suppress
from functools import cache, partial

import numpy as np

_EPOCH = dt.datetime(1970, 1, 1)
_PIVOT_YEAR = 69  # of two digits: 68 is 2068 and 69 is 1969, as in POSIX
_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {
    spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3])
} | {"sept": 9}

_TIME = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?", re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PLAIN_ISO = re.compile(
    r"(?!0000)(\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?)(?:Z| UTC|\+00:00)?", re.ASCII
)
_LOOKS_LIKE = re.compile(
    r"\d{1,4}([/-])\d\d?\1\d{1,4}|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d\b|.{0,3}[a-z]{3,9}\W.{0,5}\d\d", re.I
)
_CLOCK = re.compile(r"[ T](?=\d\d?:\d\d)")
_THREE_FIELDS = re.compile(r"(\w+)[-/., ]+(\w+)[-/., ]+(\d{4}|\d\d?)[-/., ]*", re.ASCII)


def looks_like_a_date(text: str) -> bool:
    return _LOOKS_LIKE.match(text) is not None


def time_of_day(text: str) -> float:
    """Return the seconds since midnight, or NaN."""
    match = _TIME.fullmatch(text)
    if not match:
        return np.nan
    hour = int(match[1]) % 12 + 12 * (match[4].lower() == "pm") if match[4] else int(match[1])
    return hour * 3600 + int(match[2]) * 60 + float(match[3] or 0)


def parse_dates(texts: list[str], day_first: bool | None = None) -> np.ndarray:
    """Return seconds since 1970, or NaN: the instant as the real part, the local clock as the imaginary.

    Dates such as 01/02/2024 are read only if ``day_first`` gives their order.

    Examples
    --------
    >>> parse_dates(["1970-01-02", "2 Jan 1970", "2/1/70", "never"], day_first=True).real
    array([86400., 86400., 86400.,    nan])
    """
    values = _plain_iso(texts) * (1 + 1j)
    midnight = cache(partial(_midnight, day_first=day_first))  # many rows share a day
    for at in np.flatnonzero(np.isnan(values)).tolist():
        moment = _iso(texts[at])
        if moment is None:
            day, *clock = _CLOCK.split(texts[at], maxsplit=1)
            moment = (midnight(day) + sum(map(time_of_day, clock))) * (1 + 1j)
        values[at] = moment
    return values


def seconds(times: np.ndarray) -> np.ndarray:
    """Return datetime64 values as seconds since 1970, or timedelta64 values as seconds."""
    if times.dtype.kind == "M":
        times = times.astype("datetime64[us]") - np.datetime64(0, "us")
    return times / np.timedelta64(1, "s")


def _plain_iso(texts: list[str]) -> np.ndarray:
    """Read ISO dates with no offset from UTC, the usual kind, in one call."""
    plain = [match[1] if match else "NaT" for match in map(_PLAIN_ISO.fullmatch, texts)]
    with suppress(ValueError):  # a day that does not exist, such as 2023-02-30
        return seconds(np.array(plain, dtype="datetime64[us]"))
    return np.full(len(texts), np.nan)


def _iso(text: str) -> complex | None:
    if not _ISO_DATE.match(text):
        return None
    try:
        moment = dt.datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
    except ValueError:
        return None
    clock = (moment.replace(tzinfo=None) - _EPOCH).total_seconds()
    return complex(clock - (moment.utcoffset() or dt.timedelta()).total_seconds(), clock)


def _midnight(text: str, day_first: bool | None) -> float:
    match = _THREE_FIELDS.fullmatch(text.lower())
    if fields := match and _year_month_day(match[1], match[2], match[3], day_first):
        year, month, day = fields
        with suppress(ValueError, OverflowError):
            start = dt.datetime(_full_year(year), MONTHS.get(month) or int(month), int(day))
            return (start - _EPOCH).total_seconds()
    return np.nan


def _year_month_day(first: str, second: str, third: str, day_first: bool | None) -> tuple[str, ...] | None:
    if len(first) == 4 and first.isdecimal():
        return first, second, third
    if first in MONTHS:
        return third, first, second
    if second in MONTHS or day_first:
        return third, second, first
    return None if day_first is None else (third, first, second)


def _full_year(digits: str) -> int:
    if len(digits) == 1:
        raise ValueError("A year has two digits or four.")
    year = int(digits)
    if len(digits) == 4:
        return year
    return year + (2000 if year < _PIVOT_YEAR else 1900)
