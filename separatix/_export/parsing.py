"""Steps that turn dates and spelled numbers into numbers.

scikit-learn has no such steps, so each is a function of numpy's or pandas' in a FunctionTransformer.
"""

import re
from typing import Any

import numpy as np
from sklearn.pipeline import FeatureUnion

from separatix._export.expression import Call, Variable, call
from separatix._export.steps import attribute, chain, method, pandas, step
from separatix.data.tables import _frames as frames
from separatix.data.tables._encodings import DateEncoding, Encoding, NumberEncoding, TimestampEncoding
from separatix.data.tables._spellings import COMMA, DAY_FIRST, TIME, Spelling
from separatix.data.tables._timestamps import Epoch, Packed, Stamp

_ATTRIBUTES = {"month": "month", "day of month": "day", "weekday": "day_of_week", "hour": "hour"}
_UNITS = {"seconds": "s", "milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}
_SIGNS = {"−": "-", r"^\s*\((.*)\)\s*$": r"-\1", r"^(.+)-\s*$": r"-\1"}  # as accountants write them
_NOT_DIGITS = r"$€£¥%'’\s"


_AS_SERIES = method("squeeze", axis=1)
_AS_COLUMN = Variable("as_column", step(np.expand_dims, axis=1))


def parser(encoding: Encoding | None, dtype: str | None) -> tuple[Any, int] | None:
    """Return the steps that make numbers of a one-column pandas frame, and how many they make."""
    if isinstance(encoding, DateEncoding):
        return _calendar(_to_dates(dtype, encoding.spelling), encoding.parts)
    if isinstance(encoding, TimestampEncoding):
        steps = [*_to_numbers(encoding.number), *_from_stamps(encoding.stamp)]
        return _calendar(steps, encoding.parts)
    if dtype == frames.DURATION:
        return chain(_AS_SERIES, method("div", call(pandas().Timedelta, seconds=1)), _AS_COLUMN), 1
    if not isinstance(encoding, NumberEncoding) or encoding.spelling is None:
        return None
    if encoding.spelling == TIME:
        to_times = [method("astype", str), step(pandas().to_datetime, errors="coerce", format="mixed")]
        return _parts(to_times, {name: attribute(name) for name in ("hour", "minute")}), 2
    reader = chain(_AS_SERIES, *_to_numbers(encoding), _AS_COLUMN)
    return Variable("read_number", reader, "Numbers that are stored as text."), 1


def _to_numbers(encoding: NumberEncoding) -> list[Call]:
    if encoding.spelling is None:
        return []
    marks = {f"[.{_NOT_DIGITS}]": "", ",": "."} if encoding.spelling == COMMA else {f"[,{_NOT_DIGITS}]": ""}
    steps = [method("astype", str)]
    if encoding.unit:
        steps.append(method("replace", rf"\s*{re.escape(encoding.unit.strip())}\s*$", "", regex=True))
    return [*steps, method("replace", regex=_SIGNS | marks), step(pandas().to_numeric, errors="coerce")]


def _to_dates(dtype: str | None, spelling: Spelling) -> list[Call]:
    if dtype == "period":
        return [attribute("dt.start_time")]
    if dtype == frames.DATETIME:
        return []
    order = {"dayfirst": True} if spelling == DAY_FIRST else {}
    return [step(pandas().to_datetime, errors="coerce", format="mixed", utc=True, **order)]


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
    return _parts(to_dates, readers), len(readers)


def _parts(to_dates: list[Call], readers: dict[str, Call]) -> Variable:
    union = call(FeatureUnion, [(name, chain(reader, _AS_COLUMN)) for name, reader in readers.items()])
    return Variable("read_date", chain(_AS_SERIES, *to_dates, step(pandas().DatetimeIndex), union))
