"""Decide what one non-numeric column is, and fit its encoding."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from separatix.data.tables.columns import Column, Dates, Numbers, Strings
from separatix.data.tables.encodings import (
    CYCLES,
    DAY,
    CategoryEncoding,
    DateEncoding,
    Encoding,
    NumberEncoding,
    OneHot,
    TextEncoding,
    calendar_part,
)
from separatix.data.tables.spellings import Spelling, code_as_number, detect, is_padded

# Each level and word is a feature: these bound the matrix's width.
MAX_LEVELS = 1_000
MAX_WORDS = 5_000
# Splitting text into words is slow, so a long column has less of each cell read.
COLUMN_CHARS = 5_000_000
MAX_CHARS = 2_000
MIN_CHARS = 200
_FEW_LEVELS = 100  # past this, a level must also be common
_ROWS_PER_COMMON_LEVEL = 2_000  # rarer than one row in so many, a level costs more than it can tell
_IDENTIFIER_SHARE = 0.95  # of the cells differ: not all, since a few rows may have been entered twice
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # in Chinese and Japanese, each character counts as a word
_WORD_BREAK = re.compile(f"[ {_UNSPACED}]")


@dataclass(frozen=True)
class Fitted:
    """A column's reading and encoding, with the features and the level codes of the fitted rows."""

    kind: str
    detail: str
    encoding: Encoding | None = None
    block: Any = None
    codes: np.ndarray | None = None


_EMPTY = Fitted("empty", "left out: every cell is missing")
_CONSTANT = Fitted("constant", "left out: every cell is the same")
_IDENTIFIER = Fitted("identifier", "left out: nearly every cell is different")


def fit_column(column: Column) -> Fitted:
    """Read a column, without the target."""
    if not isinstance(column, Strings):
        return _fit_values(column)
    if not column.categorical and (found := detect(column)):
        spelling, values, slips = found
        fitted = _fit_values(spelling.column(values, column.codes), spelling, slips)
        if slips and isinstance(fitted.encoding, NumberEncoding):
            fitted = replace(fitted, encoding=_noting_padded(fitted.encoding, column.distinct, values))
        note = f"; unreadable cells taken as missing: {slips}" if slips else ""
        return replace(fitted, detail=fitted.detail + note)
    return _fit_strings(column)


def _noting_padded(encoding: NumberEncoding, distinct: list[str], values: np.ndarray) -> NumberEncoding:
    """Record whether the unread cells include codes with a leading zero, and how to know them without it."""
    unread = np.flatnonzero(np.isnan(values)).tolist()
    padded = [distinct[i] for i in unread if is_padded(distinct[i])]
    if not padded:
        return encoding
    width = max(map(len, padded))
    least_unpadded = float("1" + "0" * (width - 1))
    is_fixed_width = np.nanmin(values) >= least_unpadded
    return replace(encoding, had_padded=True, padded_below=least_unpadded if is_fixed_width else None)


def _fit_values(column: Numbers | Dates, spelling: Spelling | None = None, slips: int = 0) -> Fitted:
    values = column.instant if isinstance(column, Dates) else column.values
    if np.isnan(values).all():
        return _EMPTY
    if (values == values[0]).all():
        return _CONSTANT
    if isinstance(column, Dates):
        return _fit_dates(column, tolerant=slips > 0)
    encoding = NumberEncoding(spelling)
    return Fitted(column.kind, column.detail, encoding, encoding.encode(column))


def _fit_dates(column: Dates, tolerant: bool) -> Fitted:
    first = np.nanmin(column.instant)
    span = np.nanmax(column.instant) - first
    clock = column.clock[~np.isnan(column.clock)]
    spanned = [part for part, days in CYCLES.items() if span >= days * DAY]
    parts = tuple(part for part in spanned if np.ptp(calendar_part(clock, part)) > 0)
    encoding = DateEncoding(float(first), parts, tolerant)
    detail = ", ".join(["days since the earliest", *parts])
    return Fitted("date", detail, encoding, encoding.encode(column))


def _fit_strings(column: Strings) -> Fitted:
    keys, labels, codes = column.levels()
    counts = np.bincount(codes, minlength=len(keys))
    n_levels = len(keys) - 1
    n_present = len(codes) - counts[0]
    if n_levels == 0:
        return _EMPTY
    if counts[1] == len(codes):
        return _CONSTANT
    fitted = _fit_text(column) if _is_prose(labels[1:], n_present) else None
    if fitted is None:
        mostly_differ = n_levels > max(_IDENTIFIER_SHARE * n_present, 2)
        if mostly_differ and n_present > len(codes) / 2:
            return _IDENTIFIER
        fitted = _fit_category(keys, labels, codes, counts, held_numbers=bool(column.from_numbers))
    return replace(fitted, codes=codes - 1)


def _fit_category(
    keys: list[str], labels: list[str], codes: np.ndarray, counts: np.ndarray, held_numbers: bool
) -> Fitted:
    seen = np.flatnonzero(counts)
    kept = _common_levels(counts) if len(seen) > 2 else seen[seen > 0][:1]  # one feature tells two apart
    if not len(kept):
        return _IDENTIFIER
    n_rare = len(seen) - len(kept) if len(seen) > 2 else 0
    rest = len(kept) if n_rare else -1
    names = [labels[level] or "(missing)" for level in kept]
    detail = f"{len(seen)} levels"
    if counts[0]:
        detail += " counting missing"
    if n_rare:
        names.append("(rare)")
        detail += f", {n_rare} pooled as rare"
    position_of = {keys[level]: i for i, level in enumerate(kept)}
    by_number = _levels_by_number(keys, position_of, rest)
    encoding = CategoryEncoding(tuple(names), position_of, rest, by_number, held_numbers)
    positions = np.full(len(keys), rest)
    positions[kept] = np.arange(len(kept))
    return Fitted("category", detail, encoding, OneHot(positions[codes]))


def _levels_by_number(keys: list[str], position_of: dict[str, int], rest: int) -> dict[float, dict[str, int]]:
    """Group the levels by their number. A rare level is recorded only where it shares a kept level's."""
    numbers = map(code_as_number, position_of)
    by_number: dict[float, dict[str, int]] = {number: {} for number in numbers if number is not None}
    if not by_number:
        return by_number
    for key in keys:
        number = code_as_number(key)
        if number in by_number:
            by_number[number][key] = position_of.get(key, rest)
    return by_number


def _common_levels(counts: np.ndarray) -> np.ndarray:
    least = 2 if len(counts) <= _FEW_LEVELS else max(2, counts.sum() / _ROWS_PER_COMMON_LEVEL)
    commonest = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
    kept = commonest[counts[commonest] >= least]
    if len(kept) < _FEW_LEVELS:  # thinly spread levels still get some features
        kept = commonest[:_FEW_LEVELS][counts[commonest[:_FEW_LEVELS]] >= 2]
    return np.sort(kept)


def _is_prose(levels: list[str], n_rows: int) -> bool:
    """Tell whether cells have several words, and differ too often to be levels."""
    if len(levels) < 10:
        return False
    probe = levels[:: max(1, len(levels) // 100)]
    words = 1 + sum(len(_WORD_BREAK.findall(text[:MIN_CHARS])) for text in probe) / len(probe)
    varied = len(levels) > min(n_rows / 2, MAX_LEVELS)
    return (words >= 1.5 and varied) or (words >= 6 and len(levels) > 50)


def _fit_text(column: Strings) -> Fitted | None:
    from sklearn.feature_extraction.text import TfidfVectorizer  # most tables have no text

    n_texts = len(column.distinct)
    max_chars = min(max(COLUMN_CHARS // n_texts, MIN_CHARS), MAX_CHARS)
    vectorizer = TfidfVectorizer(
        token_pattern=f"[{_UNSPACED}]|[^\\W{_UNSPACED}]+",
        min_df=min(max(n_texts // 200, 2), 5),
        max_features=MAX_WORDS,
        sublinear_tf=True,
    )
    try:
        weights = vectorizer.fit_transform([text[:max_chars] for text in column.distinct])
    except ValueError:  # no word occurs often enough
        return None
    detail = f"tf-idf of {weights.shape[1]} words"
    if max(map(len, column.distinct)) > max_chars:
        detail += f", from each cell's first {max_chars} characters"
    return Fitted("text", detail, TextEncoding(vectorizer, max_chars), weights[column.codes])
