"""Dates as people and spreadsheets write them."""

import re

import numpy as np

from separatix._extras import require
from separatix._messages import either
from separatix.data.tables.columns import Strings, seconds
from separatix.data.tables.spellings import DATE, MIN_SHARE, TIME, detect, gaps_in

_LOOKS_LIKE = re.compile(
    r"\d{1,4}([/-])\d\d?\1\d{1,4}|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d\b|.{0,3}[a-z]{3,9}\W.{0,5}\d\d", re.I
)
_CLOCK = re.compile(r"[ T](?=\d\d?:\d\d)")
_PUNCTUATION = re.compile(r"[-/., ]+")
_NAMED_MONTH = [f"{order} {year}" for order in ("%d %b", "%d %B", "%b %d", "%B %d") for year in ("%Y", "%y")]
_FORMATS = {
    None: ["%Y %m %d", *_NAMED_MONTH],
    True: ["%d %m %Y", "%d %m %y"],
    False: ["%m %d %Y", "%m %d %y"],
}


def read_dates(name: str, column: Strings, day_first: bool | None) -> tuple[np.ndarray, int] | None:
    """Return each distinct value as a datetime64 and the count of unreadable cells, if these are dates."""
    found = detect(column, (DATE,))
    if found and not found[2]:
        return _as_datetime(found[1].real), 0
    present = ~gaps_in(column.distinct)
    probe = [column.distinct[i] for i in np.flatnonzero(present)[:20]]
    if sum(map(bool, map(_LOOKS_LIKE.match, probe))) <= len(probe) / 2:
        return None
    values = _parse(name, column.distinct, day_first)
    failed = np.isnan(values) & present
    counts = column.counts()
    slips = int(counts[failed].sum())
    return (_as_datetime(values), slips) if slips <= (1 - MIN_SHARE) * counts[present].sum() else None


def _parse(name: str, texts: list[str], day_first: bool | None) -> np.ndarray:
    parts = [(*_CLOCK.split(text, maxsplit=1), "0:00") for text in texts]
    days = [_PUNCTUATION.sub(" ", part[0]).strip() for part in parts]
    clock = TIME.parse([part[1] for part in parts])
    read = {order: _try_formats(days, formats) + clock for order, formats in _FORMATS.items()}
    if day_first is None:
        day_first = _is_day_first(name, texts, read[True], read[False])
    return np.fmax.reduce([DATE.parse(texts).real, read[None], read[day_first]])


def _is_day_first(name: str, texts: list[str], day_first: np.ndarray, month_first: np.ndarray) -> bool:
    only_day = np.isnan(month_first) & ~np.isnan(day_first)
    only_month = np.isnan(day_first) & ~np.isnan(month_first)
    if only_day.any() and only_month.any():
        first = texts[only_day.argmax()]
        second = texts[only_month.argmax()]
        raise ValueError(
            f"Column {name!r} mixes day-first and month-first dates ({first!r}, {second!r}). Use one order."
        )
    differ = np.abs(day_first - month_first) > 0
    if only_day.any() or only_month.any() or not differ.any() or "." in texts[differ.argmax()][:3]:
        return not only_month.any()  # dates with dots put the day first
    choices = either("day_first=True or day_first=False", "--day-first or --month-first")
    raise ValueError(
        f"In column {name!r}, {texts[differ.argmax()]!r} could have the day or the month first. "
        f"Pass {choices}, or write dates like 2024-01-31."
    )


def _try_formats(days: list[str], formats: list[str]) -> np.ndarray:
    pandas = require("pandas", "cli")
    codes, distinct = pandas.factorize(np.array(days, dtype=object))
    parsed = [pandas.to_datetime(distinct, format=form, errors="coerce").to_numpy() for form in formats]
    return np.fmax.reduce([seconds(times) for times in parsed])[codes]


def _as_datetime(values: np.ndarray) -> np.ndarray:
    return np.round(values * 1e6).astype("datetime64[us]")
