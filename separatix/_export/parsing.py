"""Steps that turn dates and spelled numbers into numbers.

scikit-learn has no such steps, so each is a function of numpy's or pandas' in a FunctionTransformer.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.impute import MissingIndicator
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import OneHotEncoder

from separatix._export.expression import Call, Variable, call
from separatix._export.steps import attribute, chain, method, pandas, step
from separatix.data.tables import _frames as frames
from separatix.data.tables._encodings import (
    DateEncoding,
    Encoding,
    NumberEncoding,
    RemarkedEncoding,
    TimestampEncoding,
)
from separatix.data.tables._remarks import LIMITS
from separatix.data.tables._spellings import COMMA, DAY_FIRST, SIGNS, TIME
from separatix.data.tables._timestamps import Epoch, Packed, Stamp

_ATTRIBUTES = {"month": "month", "day of month": "day", "weekday": "day_of_week", "hour": "hour"}
_UNITS = {"seconds": "s", "milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}
_AROUND = rf"{SIGNS.strip()}\s"
_NOT_DIGITS = f"{_AROUND}'’)"

# Patterns and their replacements. pandas applies one only to the cells that matched it before any change.
_MINUS = {"[−(]": "-", rf"^(.+)-[{_AROUND}]*$": r"-\1"}  # as accountants write it
_CLOCK_AS_DURATION = {
    r"(?i)^\s*12(:.*m)": r"0\1",
    r"(\d+):(\d+):?([\d.]*)": r"\1h \2min 0\3s",
    "(?i)am": "",
    "(?i)pm": " 12h",
}
_DAY_AFTER_MONTH = {r"^\s*(\d\d?)[-/., ]+(\d\d?)[-/., ]+": r"\2/\1/"}
_NO_DIGIT = r"^\D+$"  # pandas would read "today" as a date, and "inf" as a number
_NO_OFFSET = {r"(:\d\d(?:\.\d+)?) ?[+-]\d\d(?::?\d\d)?\s*$": r"\1"}

_AS_SERIES = method("squeeze", axis=1)
_AS_COLUMN = Variable("as_column", step(np.expand_dims, axis=1))
_TIDIED = Variable(
    "tidied",
    chain(
        method("astype", str), method("replace", regex={r"\s+": " "}), method("replace", regex={"^ | $": ""})
    ),
    "Text without stray spaces.",
)
_WITHOUT_REMARKS = Variable(
    "without_remarks",
    chain(_TIDIED, method("replace", regex=dict.fromkeys([*LIMITS.values(), _NO_DIGIT], ""))),
    "A limit such as <0.4 becomes its number, and a word becomes missing.",
)


def parser(encoding: Encoding | None, dtype: str | None) -> tuple[Any, int] | None:
    """Return the steps that make numbers of a one-column pandas frame, and how many they make."""
    if isinstance(encoding, RemarkedEncoding):
        found = parser(encoding.values, dtype)
        return found and (chain(_WITHOUT_REMARKS, found[0]), found[1])
    if isinstance(encoding, DateEncoding):
        return _calendar(_to_dates(encoding, dtype), encoding.parts)
    if isinstance(encoding, TimestampEncoding):
        steps = [*_to_numbers(encoding.number), *_from_stamps(encoding.stamp)]
        return _calendar(steps, encoding.parts)
    if dtype == frames.DURATION:
        return _in_seconds([]), 1
    if not isinstance(encoding, NumberEncoding) or encoding.spelling is None:
        return None
    if encoding.spelling == TIME:  # as a duration, since its hours may pass 24
        reader = _in_seconds([method("astype", str), method("replace", regex=_CLOCK_AS_DURATION)])
        return Variable("read_time", reader, "Times such as 1:30 pm, in seconds."), 1
    reader = chain(_AS_SERIES, *_to_numbers(encoding), _AS_COLUMN)
    return Variable("read_number", reader, "Numbers that are stored as text."), 1


def remark_flags(encoding: RemarkedEncoding) -> tuple[Any, int]:
    """Return the steps that flag a column's cells with no value and its remarks, and how many they make."""
    values = encoding.values
    if isinstance(values, DateEncoding | TimestampEncoding):
        values = replace(values, parts=())
    reader: Any = parser(replace(encoding, values=values), None)
    flags = [("gaps", chain(reader[0], call(MissingIndicator, features="all")))]
    if encoding.remarks:
        flags.append(("remarks", _one_flag_each(encoding.remarks)))
    return call(FeatureUnion, flags), 1 + len(encoding.remarks)


def _one_flag_each(remarks: tuple[str, ...]) -> Call:
    steps = [
        _AS_SERIES,
        _TIDIED,
        attribute("str"),
        method("normalize", "NFKC"),
        attribute("str"),
        method("lower"),
    ]
    steps += [attribute("str"), method("removesuffix", ".")]
    limits = {f".*(?:{sign}).*": remark for remark, sign in LIMITS.items() if remark in remarks}
    if limits:
        steps.append(method("replace", regex=limits))
    flags = call(OneHotEncoder, categories=[list(remarks)], handle_unknown="ignore", sparse_output=False)
    return chain(*steps, method("fillna", ""), _AS_COLUMN, flags)


def _in_seconds(before: list[Call]) -> Call:
    to_durations = step(pandas().to_timedelta, errors="coerce")
    to_seconds = method("div", call(pandas().Timedelta, seconds=1))
    return chain(_AS_SERIES, *before, to_durations, to_seconds, _AS_COLUMN)


def _to_numbers(encoding: NumberEncoding) -> list[Call]:
    if encoding.spelling is None:
        return []
    marks = {f"[.{_NOT_DIGITS}]": "", ",": "."} if encoding.spelling == COMMA else {f"[,{_NOT_DIGITS}]": ""}
    steps = [method("astype", str)]
    if encoding.unit:
        steps.append(method("replace", rf"\s*{re.escape(encoding.unit.strip())}\s*$", "", regex=True))
    return [*steps, method("replace", regex=_MINUS | marks), step(pandas().to_numeric, errors="coerce")]


def _to_dates(encoding: DateEncoding, dtype: str | None) -> list[Call]:
    if dtype == "period":
        return [attribute("dt.start_time")]
    if dtype == frames.DATETIME:
        return []
    rewrites: dict[str, str] = {}
    if encoding.spelling == DAY_FIRST:  # pandas' dayfirst would also turn round any 2024-01-02 among them
        rewrites |= _DAY_AFTER_MONTH
    if "hour" in encoding.parts:  # the probes read the local clock
        rewrites |= _NO_OFFSET
    steps = [method("astype", str), method("replace", regex=rewrites)] if rewrites else []
    return [*steps, step(pandas().to_datetime, errors="coerce", format="mixed", utc=True)]


def _from_stamps(stamp: Stamp) -> list[Call]:
    if isinstance(stamp, Epoch):
        return [step(pandas().to_datetime, errors="coerce", unit=_UNITS[stamp.unit])]
    assert isinstance(stamp, Packed)
    pattern = "%Y%m%d" + "%H%M%S"[: 2 * stamp.n_fields]
    to_text = [method("round"), method("astype", "Int64"), method("astype", str)]
    return [*to_text, step(pandas().to_datetime, errors="coerce", format=pattern)]


def _calendar(to_dates: list[Call], parts: tuple[str, ...]) -> tuple[Any, int]:
    readers = {"days": method("to_julian_date")}
    readers |= {_ATTRIBUTES[part]: attribute(_ATTRIBUTES[part]) for part in parts}
    union = call(FeatureUnion, [(name, chain(reader, _AS_COLUMN)) for name, reader in readers.items()])
    steps = chain(_AS_SERIES, *to_dates, step(pandas().DatetimeIndex), union)
    return Variable("read_date", steps), len(readers)
