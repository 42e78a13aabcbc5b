"""Give a file's text columns their types: numbers, dates, or tidy labels."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from separatix._extras import require
from separatix._messages import either, setting
from separatix.data.files._database import Database, PandasColumn, literal, single
from separatix.data.tables._cells import spell
from separatix.data.tables._columns import Strings
from separatix.data.tables._frames import factorize_series
from separatix.data.tables._remarks import LIMITS, find_remarks
from separatix.data.tables._spellings import (
    COMMA,
    GAPS,
    MIN_SHARE,
    NULLS,
    POINT,
    Reading,
    UnclearDateOrder,
    currencies_in,
    detect,
    detect_dates,
    first_texts,
    gaps_in,
    unit_of,
)

_PLAIN = r" *-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d\d?)? *"
_MAYBE_THOUSANDS = r" *-?[1-9]\d{0,2}\.\d{3} *"

_FILLER = re.compile(r"[*#?_.-]+")  # as in ***, printed where there is no value
_MAX_LABELS = 100  # a target with more distinct numbers is a measurement, so anything else in it is a slip
# With more distinct numbers than these, a rare word in a target is a slip too.
_MAX_WHOLE_LABELS = 30
_MAX_FRACTIONAL_LABELS = 10
_PROBED = 200  # distinct values, searched for mixed currencies and decimal marks

# A column's best readings as numbers, by decimal mark. The mark is "" where it makes no difference.
Readings = dict[str, Reading]


def plain_numbers(db: Database, columns: list[int]) -> dict[int, bool]:
    """Find the text columns of ``picked`` that DuckDB can cast as they are, and whether each has decimals."""
    if not columns:
        return {}
    cells = (
        f"SELECT unnest([{', '.join(f'c{j}' for j in columns)}]) AS cell, unnest({columns}) AS j FROM picked"
    )
    gaps = ", ".join(map(literal, GAPS))
    query = f"""
        SELECT j, bool_or(point) FROM (
            SELECT *, regexp_full_match(cell, '{_PLAIN}') AS plain, plain AND contains(cell, '.') AS point
            FROM ({cells})
        ) GROUP BY j HAVING bool_or(plain)
            AND bool_and(CASE WHEN plain THEN true ELSE lower(trim(cell)) IN ({gaps}) END)
            AND bool_or(point) = bool_or(point AND NOT regexp_full_match(cell, '{_MAYBE_THOUSANDS}'))
    """
    return dict(db.execute(query).fetchall())


def spells_a_number_twice(db: Database, j: int) -> bool:
    """Tell whether a cast would merge cells of ``picked``, such as 1.1 and 1.10."""
    number = f"TRY_CAST(c{j} AS DOUBLE)"
    return single(
        db, f"SELECT count(DISTINCT c{j}) > count(DISTINCT {number}) FROM picked WHERE {number} % 1 <> 0"
    )


def missing_spellings(texts: list[str]) -> frozenset[str]:
    """Return what means "missing", in lower case, in a column with these distinct values."""
    fillers = set(filter(_FILLER.fullmatch, texts))
    present = [text for text in texts if text.lower() not in GAPS and text not in fillers]
    if present and (~np.isnan(_as_numbers(present))).mean() >= MIN_SHARE:
        return GAPS | fillers
    return _null_labels(texts)


def _null_labels(labels: list[str]) -> frozenset[str]:
    codes = list(filter(None, labels))
    two_letters = len(codes) > 2 and all(len(code) == 2 and code.isupper() for code in codes)
    return NULLS - {"na"} if two_letters else NULLS  # North America, Namibia


def _as_numbers(texts: list[str]) -> np.ndarray:
    return np.fmin(POINT.parse(texts), COMMA.parse(texts))


def narrow(values: np.ndarray) -> Any:
    """Return whole numbers as integers, so that 12.0 and 12 are one label."""
    present = values[~np.isnan(values)]
    if (present != np.round(present)).any() or (np.abs(present) > 2**53).any():
        return values
    if len(present) == len(values):
        return values.astype(np.int64)
    return require("pandas", "cli").array(values, "Int64")


@dataclass
class TextColumns:
    """Reads the text columns of one file together, since one column can show another's decimal mark."""

    separator: str | None
    decimal: str | None
    day_first: bool | None
    target_mode: str
    marks: set[str]  # the decimal marks that some column is sure to use
    notes: list[str] = field(default_factory=list)

    def read(
        self, columns: dict[str, PandasColumn], labels: list[str], groups: str | None, weights: str | None
    ) -> dict[str, Any]:
        """Return the typed values of each column. Labels and groups lose no cell to a guess."""
        strings = {name: Strings.of(*factorize_series(series)) for name, series in columns.items()}
        for name in filter(strings.__contains__, labels):
            strings[name] = self._without_strays(name, strings[name])
        exact = {name for name in labels if name in strings and self._holds_labels(strings[name])}
        numbers = {
            name: _readings(column, name in exact or name == groups) for name, column in strings.items()
        }
        self.marks |= {mark for found in numbers.values() if len(found) == 1 for mark in found}
        for name in filter(numbers.get, strings):
            if name == groups or (name in exact and self.target_mode != "regression"):
                numbers[name] = self._unless_merging(name, strings[name], numbers[name], name == groups)
        typed = {}
        for name, column in strings.items():
            is_feature = name not in (*labels, groups, weights)
            typed[name] = self._read(name, column, numbers[name], name in labels, is_feature)
        return typed

    def _holds_labels(self, target: Strings) -> bool:
        return self.target_mode == "classification" or len(target.distinct) <= _MAX_LABELS

    def _without_strays(self, name: str, target: Strings) -> Strings:
        """Blank the few cells of a numeric target that are no numbers, unless they could be a class."""
        if not self._holds_labels(target):
            return target  # it is read like any column
        values = _as_numbers(target.distinct)
        present = ~gaps_in(target.distinct)
        strays = np.isnan(values) & present
        if self.target_mode != "regression":
            words_are_strays = self.target_mode == "auto" and _is_measured(values)
            is_stray = _has_no_digit if words_are_strays else _FILLER.fullmatch
            strays &= np.array([bool(is_stray(text)) for text in target.distinct])
        counts = target.counts()
        n_numbers = counts[~np.isnan(values)].sum()
        n_strays = counts[strays].sum()
        if not n_strays or n_numbers < MIN_SHARE * counts[present].sum():
            return target
        self._note(name, int(n_strays), "numbers")
        blanked = np.where(strays, "", np.array(target.distinct, dtype=object))
        return Strings(blanked.tolist(), target.codes)

    def _unless_merging(self, name: str, column: Strings, readings: Readings, is_groups: bool) -> Readings:
        """Give up the readings as numbers where they would merge two labels, such as 1.1 and 1.10."""
        values = next(iter(readings.values())).values
        pair = _twin_labels(column, values, min_share=0 if is_groups else 1 - MIN_SHARE)
        is_measured = self.target_mode == "auto" and len(np.unique(values)) > _MAX_WHOLE_LABELS
        if not pair or (is_measured and not is_groups):
            return readings
        remedy = "write them alike" if is_groups else f"pass {setting('target_mode', 'regression')}"
        self.notes.append(
            f"Kept {pair[0]!r} and {pair[1]!r} apart in {name!r}. If they are one number, {remedy}."
        )
        return {}

    def _read(self, name: str, column: Strings, readings: Readings, is_label: bool, is_feature: bool) -> Any:
        if not readings:
            _refuse_mixed_currencies(name, column)
            _refuse_mixed_marks(name, column)
        reading = self._reading(name, column, readings, is_label)
        may_have_remarks = is_feature and (reading is None or reading.slips > 0)
        if may_have_remarks and (cells := self._with_remarks(name, column)) is not None:
            return cells
        if reading is None:
            return _labels(column)
        self._note_slips(name, reading)
        if reading.spelling.kind == "date":
            return _as_datetimes(reading.values)[column.codes]
        return narrow(reading.values[column.codes])

    def _reading(self, name: str, column: Strings, readings: Readings, is_label: bool) -> Reading | None:
        if readings:
            return readings[self._mark(name, column, readings)]
        return None if is_label else _read_dates(name, column, self.day_first)

    def _with_remarks(self, name: str, column: Strings) -> np.ndarray | None:
        """Keep the words and limits for the encoder, beside values that need no setting to be read."""
        found = find_remarks(column)
        if found is None:
            return None
        reading = self._reading(name, found.bare, _readings(found.bare, exact=False), is_label=False)
        if reading is None:
            return None
        self._note_slips(name, reading)
        values = _as_datetimes(reading.values) if reading.spelling.kind == "date" else reading.values
        cells = list(map(_with_remark, spell(values.tolist()), found.remarks, strict=True))
        return np.array(cells, dtype=object)[column.codes]

    def _note_slips(self, name: str, reading: Reading) -> None:
        self._note(name, reading.slips, "dates" if reading.spelling.kind == "date" else "numbers")

    def _mark(self, name: str, column: Strings, readings: Readings) -> str:
        if len(readings) == 1:
            return next(iter(readings))
        if self.decimal or len(self.marks - {""}) == 1:
            return self.decimal or max(self.marks)
        differ = np.abs(readings["."].values - readings[","].values) > 0
        example = column.distinct[differ.argmax()]
        if self.separator == "," or (self.separator != ";" and "." in example):
            return "."
        raise ValueError(
            f"In column {name!r}, {example!r} could have a decimal mark or a thousands separator. "
            f"Give the decimal mark, as {setting('decimal', '.')} or {setting('decimal', ',')}, "
            "or save it without thousands separators."
        )

    def _note(self, name: str, slips: int, kind: str) -> None:
        if slips:
            self.notes.append(f"Cells of {name!r} that are not {kind} were read as missing: {slips:,}.")


def _as_datetimes(values: np.ndarray) -> np.ndarray:
    return np.round(values.real * 1e6).astype("datetime64[us]")


def _with_remark(value: str, remark: str) -> str | None:
    if remark in LIMITS:
        return remark.replace("x", value) if value else None
    return remark or value or None


def _has_no_digit(text: str) -> bool:
    return not any(map(str.isdigit, text))


def _is_measured(values: np.ndarray) -> bool:
    distinct = np.unique(values[np.isfinite(values)])
    return len(distinct) > (_MAX_FRACTIONAL_LABELS if (distinct % 1).any() else _MAX_WHOLE_LABELS)


def _twin_labels(column: Strings, values: np.ndarray, min_share: float) -> list[str]:
    """Return two spellings of one fraction that each have this share of its cells, if there are such."""
    spellings: dict[float, Counter] = defaultdict(Counter)
    for text, value, count in zip(column.distinct, values, column.counts(), strict=True):
        if np.isfinite(value) and value % 1:
            spellings[value][text] += count
    for uses in spellings.values():
        too_few = max(1, min_share * uses.total()) if min_share else 0
        common = [text for text, count in uses.items() if count > too_few]
        if len({len(re.sub(r"\D", "", text).lstrip("0")) for text in common}) > 1:  # not 0.5 and .5
            return sorted(common)[:2]
    return []


def _refuse_mixed_currencies(name: str, column: Strings) -> None:
    signs = currencies_in(column.distinct)
    probe = first_texts(column, _PROBED)
    if len(signs) > 1 and np.isfinite(_as_numbers(probe)).mean() >= MIN_SHARE:
        raise ValueError(
            f"Column {name!r} mixes currencies ({', '.join(signs)}). "
            f"Convert them to one, or leave it out with {setting('drop')}."
        )


def _readings(column: Strings, exact: bool) -> Readings:
    """An ``exact`` reading has no slips, and drops no unit."""
    column = column if exact else column.without_suffix(unit_of(column))
    found = {mark: detect(column, (spelling,)) for mark, spelling in ((".", POINT), (",", COMMA))}
    fewest = 0 if exact else min((reading.slips for reading in found.values() if reading), default=0)
    best = {mark: reading for mark, reading in found.items() if reading and reading.slips == fewest}
    if len(best) == 2 and np.array_equal(best["."].values, best[","].values, equal_nan=True):
        return {"": best["."]}
    return best


def _refuse_mixed_marks(name: str, column: Strings) -> None:
    probe = first_texts(column, _PROBED)
    point = ~np.isnan(POINT.parse(probe))
    comma = ~np.isnan(COMMA.parse(probe))
    if (point | comma).all() and (point > comma).any() and (comma > point).any():
        first = probe[np.argmax(point > comma)]
        second = probe[np.argmax(comma > point)]
        raise ValueError(f"Column {name!r} mixes decimal marks ({first!r}, {second!r}). Use one of them.")


def _labels(column: Strings) -> np.ndarray:
    known = set(map(str.casefold, column.distinct)) - {""}
    texts = [
        text[:-1] if text[-1:] == "." and text[:-1].casefold() in known else text for text in column.distinct
    ]
    _, labels, codes = Strings(texts, column.codes).levels()
    nulls = _null_labels(labels)
    cells = [None if label.casefold() in nulls else label for label in labels]
    return np.array(cells, dtype=object)[codes]


def _read_dates(name: str, column: Strings, day_first: bool | None) -> Reading | None:
    try:
        return detect_dates(column, day_first)
    except UnclearDateOrder as doubt:
        if doubt.is_mixed:
            raise ValueError(f"Column {name!r} {doubt}. Use one order.") from None
        choices = either("day_first=True or day_first=False", "--day-first or --month-first")
        raise ValueError(
            f"In column {name!r}, {doubt}. Pass {choices}, or write dates like 2024-01-31."
        ) from None
