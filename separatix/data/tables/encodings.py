"""What was learnt about one column, and how it turns that column into features."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Protocol

import numpy as np

from separatix.data.tables.cells import spell
from separatix.data.tables.columns import Column, Dates, Numbers, Strings
from separatix.data.tables.spellings import (
    DATE,
    POINT,
    TIME,
    TRUTH,
    Spelling,
    code_as_number,
    gaps_in,
    is_padded,
)

DAY = 86_400.0
# For each calendar part, the days that the dates must span for it to say more than the date does.
CYCLES = {"month": 365, "weekday": 7, "hour": 1}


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

    def suffixes(self) -> list[str]:
        return [""]

    def encode(self, column: Column) -> np.ndarray:
        if isinstance(column, Dates):
            raise ValueError("held numbers when fitted, but now holds dates")
        values = column.values if isinstance(column, Numbers) else self._parse(column.distinct)[column.codes]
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

    def suffixes(self) -> list[str]:
        return ["", *(f" ({part})" for part in self.parts)]

    def encode(self, column: Column) -> np.ndarray:
        dates = column if isinstance(column, Dates) else self._parse(as_strings(column))
        days = (dates.instant - self.origin) / DAY
        return np.column_stack([days, *(calendar_part(dates.clock, part) for part in self.parts)])

    def _parse(self, column: Strings) -> Any:
        values = DATE.parse(column.distinct)
        if not self.tolerant:
            _refuse_words(values, column.distinct, "dates")
        return DATE.column(values, column.codes)


@dataclass(frozen=True)
class CategoryEncoding:
    """Indicators. ``positions`` maps a case-folded level to its feature, and all others go to ``rest``.

    A code may arrive in another form than it was fitted in: "01100" as 1100, or the reverse. For the number
    of each level that has a feature, ``by_number`` maps all the fitted levels with that number to theirs.
    """

    labels: tuple[str, ...]
    positions: dict[str, int]
    rest: int
    by_number: dict[float, dict[str, int]]
    held_numbers: bool  # some fitted cells were numbers, so the number 1 is the level "1" and never "01"

    def suffixes(self) -> list[str]:
        return [f"={label}" for label in self.labels]

    def encode(self, column: Column) -> OneHot:
        strings = as_strings(column)
        if self.by_number:
            found = [self._match(text.casefold(), text in strings.from_numbers) for text in strings.distinct]
        else:
            found = [self.positions.get(text.casefold(), self.rest) for text in strings.distinct]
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
    """The tf-idf weights of the words in each cell's first ``max_chars`` characters."""

    vectorizer: Any
    max_chars: int

    def suffixes(self) -> list[str]:
        return [f": {word}" for word in self.vectorizer.get_feature_names_out()]

    def encode(self, column: Column) -> Any:
        strings = as_strings(column)
        starts = [text[: self.max_chars] for text in strings.distinct]
        return self.vectorizer.transform(starts)[strings.codes]


def calendar_part(clock: np.ndarray, part: str) -> np.ndarray:
    """Return the month (1 to 12), the weekday (Monday is 0) or the hour with its fraction."""
    if part == "hour":
        return clock % DAY / 3600
    days = np.floor(clock / DAY)
    if part == "weekday":
        return (days + 3) % 7
    months = np.nan_to_num(days).astype(np.int64).astype("datetime64[D]").astype("datetime64[M]")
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
