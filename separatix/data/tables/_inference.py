"""Decide what one column is, and fit its encoding."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy from sklearn.feature_extraction.text import TfidfVectorizer  # most tables have no text

from separatix.data.tables._columns import DURATION, Column, Dates, Numbers, Strings
from separatix.data.tables._encodings import (
    UNSPACED,
    CategoryEncoding,
    DateEncoding,
    Encoding,
    NumberEncoding,
    OneHot,
    RemarkedEncoding,
    TextEncoding,
    TimestampEncoding,
    calendar_part,
    split_words,
)
from separatix.data.tables._remarks import LIMITS, find_remarks
from separatix.data.tables._spellings import (
    COMMA,
    DATE,
    POINT,
    Reading,
    Spelling,
    UnclearDateOrder,
    code_as_number,
    detect,
    detect_dates,
    is_padded,
    unit_of,
)
from separatix.data.tables._timestamps import DAY, Stamp, find_timestamps

# Each level and word is a feature: these bound the matrix's width.
MAX_LEVELS = 10_000
MAX_WORDS = 5_000
# Every cell is read to its end, but a long column's vocabulary comes from a sample: that bounds its memory.
VOCABULARY_CHARS = 20_000_000
_MIN_VOCABULARY_CELLS = 1_000  # however long they are, since a word must occur in several
_MIN_PROSE_LEVELS = 10
_PROBED_LEVELS = 100
_PHRASE_WORDS = 1.5  # in the mean cell; phrases are text only if they seldom repeat
_SENTENCE_WORDS = 6  # sentences are text even if they repeat, unless there are few of them
_FEW_SENTENCES = 50
_PROBED_CHARS = 200  # of a cell: enough to tell prose from a name
_MANY_PHRASES = 1_000  # past this, a column may be notes even though a few stock phrases fill most cells
_POOLED_SHARE = 0.25  # of the cells: if so many would be pooled as rare, their words tell more than levels do
_FEW_MEASUREMENTS = 10  # so few, such as "36 months" and "60 months", lose nothing as levels
_IDENTIFIER_SHARE = 0.95  # of the cells differ: not all, since a few rows may have been entered twice
_WORD_BREAK = re.compile(f"[ {UNSPACED}]")

# For each calendar part, the days that the dates must span for it to say more than the date does.
CYCLES = {"month": 365, "day of month": 58, "weekday": 7, "hour": 1}


@dataclass(frozen=True)
class Fitted:
    """A column's reading and encoding, with the features and the level codes of the fitted rows."""

    kind: str
    detail: str
    encoding: Encoding | None = None
    block: Any = None
    codes: np.ndarray | None = None
    slips: int = 0


_EMPTY = Fitted("empty", "left out: every cell is missing")
_CONSTANT = Fitted("constant", "left out: every cell is the same")
_IDENTIFIER = Fitted("identifier", "left out: nearly every cell is different")


def fit_column(column: Column, name: str) -> Fitted:
    """Read a column, without the target."""
    if not isinstance(column, Strings):
        return _noting_times(_fit_values(column), column, name)
    try:
        fitted = _fit_written(column, name)
        if fitted is None or fitted.slips:
            fitted = _fit_remarked(column, name) or fitted
    except UnclearDateOrder as doubt:  # a frame has no setting for the order, and a guess could scramble time
        return _with_note(_fit_strings(column), f"not read as dates, so convert it yourself: {doubt}")
    return fitted or _fit_strings(column)


def _fit_written(column: Strings, name: str) -> Fitted | None:
    """Read text that is nearly all numbers, truth values or dates."""
    reading = None if column.categorical else detect(column) or detect_dates(column)
    if reading:
        return _noting_slips(_noting_times(_fit_reading(column, reading), column, name), reading)
    return _fit_measurements(column)


def _fit_remarked(column: Strings, name: str) -> Fitted | None:
    """Read numbers or dates that stand beside words such as "refused", or limits such as "<0.4"."""
    found = find_remarks(column)
    if found is None:
        return None
    fitted = _fit_written(found.bare, name)
    if fitted is None or fitted.encoding is None:
        return None
    encoding = RemarkedEncoding(fitted.encoding, found.common)
    flags = encoding.flags(found.remarks)[column.codes]
    fitted = replace(fitted, encoding=encoding, block=np.hstack([fitted.block, flags]))
    if not LIMITS.keys().isdisjoint(found.remarks):
        fitted = _with_note(fitted, "limits read at their number")
    if found.common:
        fitted = _with_note(fitted, f"a flag for {', '.join(map(repr, found.common))}")
    return fitted


def _fit_measurements(column: Strings) -> Fitted | None:
    """Read numbers that share a unit, such as "39.5 mm"."""
    if column.categorical or len(column.distinct) <= _FEW_MEASUREMENTS:
        return None
    if not (unit := unit_of(column)):
        return None
    bare = column.without_suffix(unit)
    if not (reading := detect(bare, (POINT, COMMA))):
        return None
    fitted = _fit_reading(bare, reading)
    if isinstance(fitted.encoding, NumberEncoding):
        fitted = replace(fitted, encoding=replace(fitted.encoding, unit=unit))
    return _noting_slips(_with_note(fitted, f"in{unit}"), reading)


def _fit_reading(column: Strings, reading: Reading) -> Fitted:
    spelling, values, slips = reading
    fitted = _fit_values(spelling.column(values, column.codes), spelling, slips)
    if slips and isinstance(fitted.encoding, NumberEncoding):
        fitted = replace(fitted, encoding=_noting_padded(fitted.encoding, column.distinct, values))
    return fitted


def _noting_slips(fitted: Fitted, reading: Reading) -> Fitted:
    if not reading.slips:
        return fitted
    fitted = replace(fitted, slips=reading.slips)
    return _with_note(fitted, f"unreadable cells taken as missing: {reading.slips}")


def _with_note(fitted: Fitted, note: str) -> Fitted:
    return replace(fitted, detail=f"{fitted.detail}; {note}")


def fit_timestamps(column: Column, stamp: Stamp, number: NumberEncoding | None = None) -> Fitted:
    """Read a column of numbers that `find_timestamps` took for times."""
    number = number or NumberEncoding()
    clock = stamp.clock(number.encode(column)[:, 0])
    parts = _telling_parts(Dates(clock, clock))
    encoding = TimestampEncoding(number, stamp, parts)
    detail = ", ".join([f"a numeric timestamp ({stamp.description}): the number as it is", *parts])
    return Fitted("date", detail, encoding, encoding.encode(column))


def _noting_times(fitted: Fitted, column: Column, name: str) -> Fitted:
    """Read as times, if they are, the numbers that came as text or as objects."""
    is_duration = isinstance(column, Numbers) and column.detail == DURATION
    if is_duration or not isinstance(fitted.encoding, NumberEncoding):
        return fitted
    stamp = find_timestamps([name], fitted.block).get(0)
    return fit_timestamps(column, stamp, fitted.encoding) if stamp else fitted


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
        return _fit_dates(column, spelling or DATE, tolerant=slips > 0)
    encoding = NumberEncoding(spelling)
    return Fitted(column.kind, column.detail, encoding, encoding.encode(column))


def _telling_parts(column: Dates) -> tuple[str, ...]:
    """Return the calendar parts that vary, and whose cycle the dates span."""
    span = np.nanmax(column.instant) - np.nanmin(column.instant)
    clock = column.clock[~np.isnan(column.clock)]
    spanned = [part for part, days in CYCLES.items() if span >= days * DAY]
    return tuple(part for part in spanned if np.ptp(calendar_part(clock, part)) > 0)


def _fit_dates(column: Dates, spelling: Spelling, tolerant: bool) -> Fitted:
    parts = _telling_parts(column)
    encoding = DateEncoding(float(np.nanmin(column.instant)), parts, tolerant, spelling)
    fitted = Fitted("date", ", ".join(["days since the earliest", *parts]), encoding, encoding.encode(column))
    return fitted if spelling == DATE else _with_note(fitted, spelling.detail)


def _fit_strings(column: Strings) -> Fitted:
    keys, labels, codes = column.levels()  # level 0 is the missing cells
    counts = np.bincount(codes, minlength=len(keys))
    n_levels = len(keys) - 1
    n_present = len(codes) - counts[0]
    if n_levels == 0:
        return _EMPTY
    if counts[1] == len(codes):
        return _CONSTANT
    fitted = _fit_text(column) if _is_prose(labels[1:], counts[1:]) else None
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
    positions = np.full(len(keys), rest)
    positions[kept] = np.arange(len(kept))
    position_of = {keys[level]: i for i, level in enumerate(kept) if not _is_variant(keys, level)}
    by_number = _levels_by_number(keys, position_of, rest)
    by_spelling = _levels_by_spelling(keys, labels, positions)
    encoding = CategoryEncoding(tuple(names), position_of, rest, by_number, held_numbers, by_spelling)
    return Fitted("category", detail, encoding, OneHot(positions[codes]))


def _is_variant(keys: list[str], level: int) -> bool:
    """Tell whether a level differs only in case from a commoner one."""
    return level > 0 and keys[level] == keys[level - 1]


def _levels_by_spelling(keys: list[str], labels: list[str], positions: np.ndarray) -> dict[str, int]:
    n_spellings = Counter(keys)
    return {labels[level]: int(positions[level]) for level, key in enumerate(keys) if n_spellings[key] > 1}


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
    """Return the levels that get a feature: those seen at least twice, commonest first if too many."""
    commonest = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
    return np.sort(commonest[counts[commonest] >= 2])


def _is_prose(levels: list[str], counts: np.ndarray) -> bool:
    """Tell whether cells have several words, and differ too often to be levels."""
    if len(levels) < _MIN_PROSE_LEVELS:
        return False
    probe = levels[:: max(1, len(levels) // _PROBED_LEVELS)]
    words = 1 + sum(len(_WORD_BREAK.findall(text[:_PROBED_CHARS])) for text in probe) / len(probe)
    if words >= _PHRASE_WORDS and _seldom_repeat(counts):
        return True
    return words >= _SENTENCE_WORDS and len(levels) > _FEW_SENTENCES


def _seldom_repeat(counts: np.ndarray) -> bool:
    n_cells = counts.sum()
    if len(counts) > n_cells / 2:
        return True
    n_pooled = n_cells - counts[_common_levels(counts)].sum()
    return bool(len(counts) > _MANY_PHRASES and n_pooled > _POOLED_SHARE * n_cells)


def _fit_text(column: Strings) -> Fitted | None:
    texts = column.distinct
    sample = _vocabulary_sample(texts)
    vectorizer = TfidfVectorizer(
        analyzer=split_words,
        min_df=min(max(len(sample) // 200, 2), 5),  # one cell in 200, from 2 to 5 cells
        max_features=MAX_WORDS,
        sublinear_tf=True,
    )
    try:
        weights = vectorizer.fit_transform(sample)
    except ValueError:  # no word occurs often enough
        return None
    detail = f"tf-idf of {weights.shape[1]} words"
    if len(sample) < len(texts):
        weights = vectorizer.transform(texts)
        detail += f", chosen from {len(sample)} cells"
    return Fitted("text", detail, TextEncoding(vectorizer), weights[column.codes])


def _vocabulary_sample(texts: list[str]) -> list[str]:
    """Return whole cells, the same on every run, that hold about `VOCABULARY_CHARS` characters at most."""
    share = VOCABULARY_CHARS / sum(map(len, texts))
    size = max(int(share * len(texts)), _MIN_VOCABULARY_CELLS)
    if size >= len(texts):
        return texts
    chosen = np.random.default_rng(0).choice(len(texts), size, replace=False)
    return [texts[at] for at in chosen.tolist()]
