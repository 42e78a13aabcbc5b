"""Numbers, truth values, dates and times of day that are stored as text."""

import datetime as dt
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from separatix.data.tables._columns import Dates, Numbers, Strings

_SHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
NULLS = frozenset({"", "na", "n/a", "n.a.", "<na>", "nan", "null", "\\n", "?", *_SHEET_ERRORS})
# Among numbers or dates these mean "missing" too. Among words, "None" may well be a level.
GAPS = NULLS | {"none", "nat", "-", "--", "—", ".", "missing"}
MIN_SHARE = 0.9  # of a column's cells and of its distinct values, for the rest to count as typing slips
_PROBED = 40  # distinct values tried before the whole column is

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?", re.IGNORECASE)
_PADDED = re.compile(r"0\d+")
_NUMERAL = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", re.IGNORECASE)
_EPOCH = dt.datetime(1970, 1, 1)
_UNITS = "$€£¥% "


def _number_parser(decimal: str, thousands: str) -> Callable[[str], float]:
    # A leading zero or more digits than a float holds make a code, not a quantity.
    whole = rf"0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|\d*[{decimal}]\d+"
    pattern = re.compile(rf"[+-]?[$€£¥]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
    plain = str.maketrans({decimal: ".", **dict.fromkeys(f"{thousands}'’{_UNITS}")})

    def parse(text: str) -> float:
        text = text.strip(_UNITS).replace("−", "-")
        if text[:1] == "(" and text[-1:] == ")":  # as accountants write a negative amount
            text = "-" + text[1:-1].strip(_UNITS)
        elif text[-1:] == "-":
            text = "-" + text[:-1]
        return float(text.translate(plain)) if pattern.fullmatch(text) else np.nan

    return parse


_POINT, _COMMA = _number_parser(".", ","), _number_parser(",", ".")


def _time_of_day(text: str) -> float:
    match = _TIME.fullmatch(text)
    if not match:
        return np.nan
    hour = int(match[1]) % 12 + 12 * (match[4].lower() == "pm") if match[4] else int(match[1])
    return hour * 3600 + int(match[2]) * 60 + float(match[3] or 0)


def _iso_date(text: str) -> complex:
    """Return the instant as the real part and the local clock as the imaginary part."""
    if not _ISO_DATE.match(text):
        return np.nan
    try:
        moment = dt.datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
    except ValueError:
        return np.nan
    clock = (moment.replace(tzinfo=None) - _EPOCH).total_seconds()
    return complex(clock - (moment.utcoffset() or dt.timedelta()).total_seconds(), clock)


_PARSERS: dict[str, Callable[[str], complex]] = {
    "truth": lambda text: _TRUTH.get(text.lower(), np.nan),
    "point": _POINT,
    "comma": _COMMA,
    "time": _time_of_day,
    "date": _iso_date,
}


@dataclass(frozen=True)
class Spelling:
    """One way to write values as text."""

    name: str
    kind: str
    detail: str

    def parse(self, distinct: list[str]) -> np.ndarray:
        """Return the value of each text, or NaN."""
        return np.array(list(map(_PARSERS[self.name], distinct)))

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


def is_padded(text: str) -> bool:
    """Tell whether a text is a whole number with a leading zero, which no spelling reads."""
    return _PADDED.fullmatch(text) is not None


def code_as_number(text: str) -> float | None:
    """Return the number that a file reader would make of a code such as "01100" or "250.10", if any."""
    return float(text) if _NUMERAL.fullmatch(text) else None


def currencies_in(distinct: list[str]) -> list[str]:
    """Return the currency signs that occur. Amounts in several are not one quantity."""
    text = "".join(distinct)
    return [sign for sign in "$€£¥" if sign in text]


def gaps_in(distinct: list[str]) -> np.ndarray:
    """Return a mask of the texts that spell "missing"."""
    return np.fromiter(map(GAPS.__contains__, map(str.lower, distinct)), bool, len(distinct))


def detect(
    column: Strings, spellings: tuple[Spelling, ...] = (TRUTH, POINT, COMMA, TIME, DATE)
) -> tuple[Spelling, np.ndarray, int] | None:
    """Return the spelling that reads most of a column, its distinct values, and how many cells it fails."""
    probe = [text for text in column.distinct[:_PROBED] if text.lower() not in GAPS]
    if not any(text.lower() in _TRUTH or any(map(str.isdigit, text)) for text in probe):
        return None
    best, counts, present = None, column.counts(), ~gaps_in(column.distinct)
    for spelling in spellings:
        if np.isfinite(spelling.parse(probe)).mean() < 0.5 or len(currencies_in(column.distinct)) > 1:
            continue
        values = spelling.parse(column.distinct)
        failed = np.isnan(values) & present
        slips = int(counts[failed].sum())
        if not slips:
            return spelling, values, 0
        share = 1 - max(slips / counts[present].sum(), failed.sum() / present.sum())
        if share >= MIN_SHARE and (best is None or slips < best[2]):
            best = spelling, values, slips
    return best
