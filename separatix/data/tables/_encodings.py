"""How a fitted column of each kind becomes features."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Protocol

import numpy as np

from separatix.data.tables._cells import spell
from separatix.data.tables._columns import Column, Dates, Numbers, Strings
from separatix.data.tables._remarks import remark_of, without_remarks
from separatix.data.tables._spellings import (
    DATE,
    POINT,
    TIME,
    TRUTH,
    Spelling,
    code_as_number,
    gaps_in,
    is_padded,
)
from separatix.data.tables._timestamps import DAY, Stamp

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # in Chinese and Japanese, each character counts as a word
WORD = re.compile(f"[{UNSPACED}]|[^\\W{UNSPACED}]+")
_ASCII_BREAKS = {code: chr(code) if WORD.match(chr(code)) else " " for code in range(128)}


@dataclass(frozen=True)
class OneHot:
    """Indicator columns, as the position of each row's 1, or -1 for none."""

    positions: np.ndarray


class Encoding(Protocol):
    """Gives a block: a 2-D array, a sparse matrix or a `OneHot`."""

    def suffixes(self) -> list[str]:
        """Return what follows the column's name in each feature's name."""

    def encode(self, column: Column) -> Any: ...


@dataclass(frozen=True)
class NumberEncoding:
    """One feature. Without a ``spelling`` the fitted column held real numbers, so words are an error.

    A few codes with a leading zero among numbers in text, as in postcodes, are fitted as missing. They stay
    so, and ``padded_below`` finds those of them that arrive as numbers. In any other column, "01100" is 1100.
    """

    spelling: Spelling | None = None
    had_padded: bool = False
    padded_below: float | None = None
    unit: str = ""  # follows the number in each cell, as " mm" does

    def suffixes(self) -> list[str]:
        return [""]

    def encode(self, column: Column) -> np.ndarray:
        if isinstance(column, Dates):
            raise ValueError("held numbers when fitted, but now holds dates")
        if isinstance(column, Numbers):
            values = column.values
        else:
            values = self._parse(column.without_suffix(self.unit).distinct)[column.codes]
        if self.padded_below is not None:
            values = np.where(values < self.padded_below, np.nan, values)
        return values[:, None]

    def _parse(self, distinct: list[str]) -> np.ndarray:
        values = self.spelling.parse(distinct) if self.spelling else _any_numbers(distinct)
        if not self.had_padded and self.spelling not in (TRUTH, TIME):
            padded = [i for i in np.flatnonzero(np.isnan(values)).tolist() if is_padded(distinct[i])]
            values[padded] = [float(distinct[i]) for i in padded]
        if not self.spelling:
            _refuse_words(values, distinct, "numbers")
        return values


@dataclass(frozen=True)
class BlankEncoding:
    """One feature, for a numeric column in which every fitted cell was missing: its dtype meant nothing."""

    def suffixes(self) -> list[str]:
        return [""]

    def encode(self, column: Column) -> np.ndarray:
        if isinstance(column, Dates):
            return np.full((len(column.instant), 1), np.nan)
        if isinstance(column, Numbers):
            return column.values[:, None]
        return _any_numbers(column.distinct)[column.codes, None]


@dataclass(frozen=True)
class DateEncoding:
    """Days since ``origin``, then calendar parts by the local clock."""

    origin: float
    parts: tuple[str, ...]
    tolerant: bool = False  # the fitted column had slips, so new ones are missing too
    spelling: Spelling = DATE  # new rows keep the fitted order of day and month, even if they do not show it

    def suffixes(self) -> list[str]:
        return _calendar_suffixes(self.parts)

    def encode(self, column: Column) -> np.ndarray:
        dates = column if isinstance(column, Dates) else self._parse(as_strings(column))
        days = (dates.instant - self.origin) / DAY
        return _with_calendar(days, dates.clock, self.parts)

    def _parse(self, column: Strings) -> Any:
        values = self.spelling.parse(column.distinct)
        if not self.tolerant:
            _refuse_words(values, column.distinct, "dates")
        return self.spelling.column(values, column.codes)


@dataclass(frozen=True)
class TimestampEncoding:
    """The number itself, so that nothing is lost if it is no time after all, then calendar parts."""

    number: NumberEncoding
    stamp: Stamp
    parts: tuple[str, ...]

    def suffixes(self) -> list[str]:
        return _calendar_suffixes(self.parts)

    def encode(self, column: Column) -> np.ndarray:
        values = self.number.encode(column)[:, 0]
        return _with_calendar(values, self.stamp.clock(values), self.parts)


@dataclass(frozen=True)
class RemarkedEncoding:
    """The features of numbers or dates, then a flag for each common word and direction of limit."""

    values: Encoding
    remarks: tuple[str, ...]

    def suffixes(self) -> list[str]:
        return [*self.values.suffixes(), *(f"={remark}" for remark in self.remarks)]

    def encode(self, column: Column) -> np.ndarray:
        if not isinstance(column, Strings):
            return np.pad(self.values.encode(column), ((0, 0), (0, len(self.remarks))))
        found = list(map(remark_of, column.distinct))
        values = self.values.encode(without_remarks(column, found))
        return np.hstack([values, self.flags(found)[column.codes]])

    def flags(self, found: list[str]) -> np.ndarray:
        """Return a row of flags for each cell's remark."""
        return np.array(found, dtype=object)[:, None] == np.array(self.remarks, dtype=object)


@dataclass(frozen=True)
class CategoryEncoding:
    """Indicators. ``positions`` maps a case-folded level to its feature, and all others go to ``rest``.

    Where levels differ only in case, ``positions`` has the commonest, and ``by_spelling`` has them all.

    A code may arrive in another form than it was fitted in: "01100" as 1100, or the reverse. For the number
    of each level that has a feature, ``by_number`` maps all the fitted levels with that number to theirs.
    """

    labels: tuple[str, ...]
    positions: dict[str, int]
    rest: int
    by_number: dict[float, dict[str, int]]
    held_numbers: bool  # some fitted cells were numbers, so the number 1 is the level "1" and never "01"
    by_spelling: dict[str, int]

    def suffixes(self) -> list[str]:
        return [f"={label}" for label in self.labels]

    def encode(self, column: Column) -> OneHot:
        strings = as_strings(column)
        if self.by_number:
            found = [self._match(text.casefold(), text in strings.from_numbers) for text in strings.distinct]
        else:
            found = [self.positions.get(text.casefold(), self.rest) for text in strings.distinct]
        if self.by_spelling:
            found = list(map(self.by_spelling.get, strings.distinct, found, strict=True))
        return OneHot(np.array(found)[strings.codes])

    def _match(self, level: str, was_number: bool) -> int:
        is_verbatim = self.held_numbers or not was_number
        if is_verbatim and level in self.positions:
            return self.positions[level]
        number = code_as_number(level)
        if number is None or number not in self.by_number:
            return self.positions.get(level, self.rest)
        alike = self.by_number[number]
        if is_verbatim and level in alike:
            return alike[level]
        if not was_number:
            alike = {other: position for other, position in alike.items() if _same_digits(level, other)}
        if len(set(alike.values())) > 1:
            spellings = " and ".join(map(repr, alike))
            raise ValueError(f"held the codes {spellings} when fitted, and {level} could now be any of them")
        return next(iter(alike.values()), self.rest)


@dataclass(frozen=True)
class TextEncoding:
    """The tf-idf weights of the words in each cell."""

    vectorizer: Any

    def suffixes(self) -> list[str]:
        return [f": {word}" for word in self.vectorizer.get_feature_names_out()]

    def encode(self, column: Column) -> Any:
        strings = as_strings(column)
        return self.vectorizer.transform(strings.distinct)[strings.codes]


def values_of(encoding: Encoding | None) -> Encoding | None:
    """Return how a column's numbers or dates are encoded, apart from any remarks."""
    return encoding.values if isinstance(encoding, RemarkedEncoding) else encoding


def split_words(text: str) -> list[str]:
    """Return a text's words in lower case."""
    text = text.lower()
    if text.isascii():  # the same words, faster
        return text.translate(_ASCII_BREAKS).split()
    return WORD.findall(text)


def _calendar_suffixes(parts: tuple[str, ...]) -> list[str]:
    return ["", *(f" ({part})" for part in parts)]


def _with_calendar(values: np.ndarray, clock: np.ndarray, parts: tuple[str, ...]) -> np.ndarray:
    return np.column_stack([values, *(calendar_part(clock, part) for part in parts)])


def calendar_part(clock: np.ndarray, part: str) -> np.ndarray:
    """Return the month or the day of month (from 1), the weekday (Monday is 0) or the fractional hour."""
    if part == "hour":
        return clock % DAY / 3600
    days = np.floor(clock / DAY)
    if part == "weekday":
        return (days + 3) % 7  # 1970 began on a Thursday
    dates = np.nan_to_num(days).astype(np.int64).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    if part == "day of month":
        return days - months.astype("datetime64[D]").astype(np.int64) + 1
    return np.where(np.isnan(days), np.nan, months.astype(np.int64) % 12 + 1)


def as_strings(column: Column) -> Strings:
    """Return a column as text: a batch of new rows may have another dtype than the fitted rows had."""
    if isinstance(column, Strings):
        return column
    values = column.clock if isinstance(column, Dates) else column.values
    distinct, codes = np.unique(values, return_inverse=True)
    if isinstance(column, Dates):
        return Strings.of((distinct * 1e6).astype("datetime64[us]").tolist(), codes)
    if column.kind == "boolean":
        return Strings.of([{"0": False, "1": True}.get(text) for text in spell(distinct)], codes)
    return Strings.of(distinct.tolist(), codes)


def _any_numbers(distinct: list[str]) -> np.ndarray:
    return np.fmax.reduce([spelling.parse(distinct) for spelling in (POINT, TRUTH, TIME)])


def _same_digits(code: str, other: str) -> bool:
    """Tell whether two numerals differ only in their padding. Long codes differ where floats do not."""
    has_letter = "e" in code + other  # in text, "12e3" is a code of its own
    return not has_letter and Decimal(code) == Decimal(other)


def _refuse_words(values: np.ndarray, distinct: list[str], expected: str) -> None:
    failed = np.flatnonzero(np.isnan(values) & ~gaps_in(distinct))
    if len(failed):
        raise ValueError(f"held {expected} when fitted, but now holds {distinct[failed[0]][:40]!r}")
