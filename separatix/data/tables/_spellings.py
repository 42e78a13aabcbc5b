"""Numbers, truth values, dates and times of day that are stored as text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from separatix.data.tables._columns import Dates, Numbers, Strings
from separatix.data.tables._dates import looks_like_a_date, parse_dates, time_of_day

_SHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
NULLS = frozenset({"", "na", "n/a", "n.a.", "<na>", "nan", "null", "\\n", "?", *_SHEET_ERRORS})
# Among numbers or dates these mean "missing" too. Among words, "None" may well be a level.
GAPS = NULLS | {"none", "nat", "-", "--", "—", ".", "missing"}
MIN_SHARE = 0.9  # of a column's cells and of its distinct values, for the rest to count as typing slips
_PROBED = 40  # distinct values tried before the whole column is

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_PADDED = re.compile(r"0\d+")
_NUMERAL = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", re.IGNORECASE)
_CURRENCIES = "$€£¥"
SIGNS = f"{_CURRENCIES}% "  # may stand around a number
_UNIT = re.compile(r"(?<=\d) [^\d\s]{1,6}$")
_UNIT_CHARS = 8  # at the end of a cell: the longest unit, its space and a digit


def _number_parser(decimal: str, thousands: str) -> Callable[[str], float]:
    # A leading zero or more digits than a float holds make a code, not a quantity.
    whole = rf"0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|\d*[{decimal}]\d+"
    pattern = re.compile(rf"[+-]?[{_CURRENCIES}]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
    plain = str.maketrans({decimal: ".", **dict.fromkeys(f"{thousands}'’{SIGNS}")})

    def parse(text: str) -> float:
        text = text.strip(SIGNS).replace("−", "-")
        if text[:1] == "(" and text[-1:] == ")":  # as accountants write a negative amount
            text = "-" + text[1:-1].strip(SIGNS)
        elif text[-1:] == "-":
            text = "-" + text[:-1]
        return float(text.translate(plain)) if pattern.fullmatch(text) else np.nan

    return parse


def _each(parse: Callable[[str], float], texts: list[str]) -> np.ndarray:
    return np.fromiter(map(parse, texts), float, len(texts))


# By name, so that a fitted `Spelling` holds no function and can be stored.
_PARSERS: dict[str, Callable[[list[str]], np.ndarray]] = {
    "truth": partial(_each, lambda text: _TRUTH.get(text.lower(), np.nan)),
    "point": partial(_each, _number_parser(".", ",")),
    "comma": partial(_each, _number_parser(",", ".")),
    "time": partial(_each, time_of_day),
    "date": parse_dates,
    "day first": partial(parse_dates, day_first=True),
    "month first": partial(parse_dates, day_first=False),
}


@dataclass(frozen=True)
class Spelling:
    """One way to write values as text."""

    name: str
    kind: str
    detail: str

    def parse(self, distinct: list[str]) -> np.ndarray:
        """Return the value of each text, or NaN."""
        return _PARSERS[self.name](distinct)

    def column(self, values: np.ndarray, codes: np.ndarray) -> Numbers | Dates:
        """Expand parsed values to rows."""
        if self.kind == "date":
            return Dates(values.real[codes], np.where(np.isnan(values), np.nan, values.imag)[codes])
        return Numbers(values[codes], self.detail, self.kind)


TRUTH = Spelling("truth", "boolean", "true or yes as 1, false or no as 0")
POINT = Spelling("point", "number", "numbers stored as text")
COMMA = Spelling("comma", "number", "numbers stored as text, with decimal commas")
TIME = Spelling("time", "number", "a time of day, in seconds")
DATE = Spelling("date", "date", "dates stored as text")
DAY_FIRST = Spelling("day first", "date", "read day first")
MONTH_FIRST = Spelling("month first", "date", "read month first")


class Reading(NamedTuple):
    """A spelling that reads most of a column, the distinct values by it, and how many cells it fails."""

    spelling: Spelling
    values: np.ndarray
    slips: int


class UnclearDateOrder(ValueError):
    """A column's dates all read both ways (one example), or some only each way (an example of each)."""

    def __init__(self, *examples: str) -> None:
        super().__init__(*examples)
        self.is_mixed = len(examples) > 1

    def __str__(self) -> str:
        examples = ", ".join(map(repr, self.args))
        if self.is_mixed:
            return f"mixes day-first and month-first dates ({examples})"
        return f"{examples} could have the day or the month first"


def is_padded(text: str) -> bool:
    """Tell whether a text is a whole number with a leading zero, which no spelling reads."""
    return _PADDED.fullmatch(text) is not None


def code_as_number(text: str) -> float | None:
    """Return the number that a file reader would make of a code such as "01100" or "250.10", if any."""
    return float(text) if _NUMERAL.fullmatch(text) else None


def currencies_in(distinct: list[str]) -> list[str]:
    """Return the currency signs that occur. Amounts in several are not one quantity."""
    text = "".join(distinct)
    return [sign for sign in _CURRENCIES if sign in text]


def unit_of(column: Strings) -> str:
    """Return the unit, with its space, if cells such as "39.5 mm" all have the same one; otherwise ""."""
    if not any(_UNIT.search(text[-_UNIT_CHARS:]) for text in column.distinct[:_PROBED]):
        return ""
    units = {match[0] for text in column.distinct if (match := _UNIT.search(text[-_UNIT_CHARS:]))}
    return units.pop() if len(units) == 1 else ""


def gaps_in(distinct: list[str]) -> np.ndarray:
    """Return a mask of the texts that spell "missing"."""
    return np.fromiter(map(GAPS.__contains__, map(str.lower, distinct)), bool, len(distinct))


def detect(column: Strings, spellings: tuple[Spelling, ...] = (TRUTH, POINT, COMMA, TIME)) -> Reading | None:
    """Return the best reading of a column by these spellings, if any reads most of it."""
    probe = first_texts(column)
    if not any(text.lower() in _TRUTH or any(map(str.isdigit, text)) for text in probe):
        return None
    likely = [spelling for spelling in spellings if np.isfinite(spelling.parse(probe)).mean() >= 0.5]
    if not likely or len(currencies_in(column.distinct)) > 1:
        return None
    best: Reading | None = None
    counts = column.counts()
    present = ~gaps_in(column.distinct)
    for spelling in likely:
        values = spelling.parse(column.distinct)
        failed = np.isnan(values) & present
        slips = int(counts[failed].sum())
        if not slips:
            return Reading(spelling, values, 0)
        share = 1 - max(slips / counts[present].sum(), failed.sum() / present.sum())
        if share >= MIN_SHARE and (best is None or slips < best.slips):
            best = Reading(spelling, values, slips)
    return best


def detect_dates(column: Strings, day_first: bool | None = None) -> Reading | None:
    """Return a column's reading as dates, if it is one. Without ``day_first``, the dates must show the order.

    Raises `UnclearDateOrder` where they do not.
    """
    probe = first_texts(column)
    if sum(map(looks_like_a_date, probe)) <= len(probe) / 2:
        return None
    if not any(np.isfinite(each.parse(probe)).any() for each in (DAY_FIRST, MONTH_FIRST)):
        return None
    values = DATE.parse(column.distinct)
    unread = np.flatnonzero(np.isnan(values))
    texts = [column.distinct[at] for at in unread.tolist()]
    by_order = {spelling: spelling.parse(texts) for spelling in (DAY_FIRST, MONTH_FIRST)}
    is_read = np.isfinite(by_order[DAY_FIRST]) | np.isfinite(by_order[MONTH_FIRST])
    counts = column.counts()
    counts[unread] *= ~gaps_in(texts)
    most_slips = (1 - MIN_SHARE) * counts.sum()
    if counts[unread[~is_read]].sum() > most_slips:
        return None
    spelling = DATE
    if is_read.any():
        if day_first is None:
            day_first = _is_day_first(texts, by_order[DAY_FIRST], by_order[MONTH_FIRST])
        spelling = DAY_FIRST if day_first else MONTH_FIRST
        values[unread] = by_order[spelling]
    slips = int(counts[np.isnan(values)].sum())
    return Reading(spelling, values, slips) if slips <= most_slips else None


def first_texts(column: Strings, count: int = _PROBED) -> list[str]:
    """Return those of the first distinct values that do not spell "missing"."""
    return [text for text in column.distinct[:count] if text.lower() not in GAPS]


def _is_day_first(texts: list[str], day_first: np.ndarray, month_first: np.ndarray) -> bool:
    only_day = np.isnan(month_first) & ~np.isnan(day_first)
    only_month = np.isnan(day_first) & ~np.isnan(month_first)
    if only_day.any() and only_month.any():
        raise UnclearDateOrder(texts[only_day.argmax()], texts[only_month.argmax()])
    if only_day.any() or only_month.any():
        return bool(only_day.any())
    differ = np.abs(day_first - month_first) > 0
    example = texts[differ.argmax()]
    if differ.any() and "." not in example[:3]:  # dates with dots put the day first
        raise UnclearDateOrder(example)
    return True
