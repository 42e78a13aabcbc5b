"""Words such as "refused", and limits such as "<0.4", in a column of numbers or dates."""

import re
from collections import Counter
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

from separatix.data.tables._columns import Strings
from separatix.data.tables._dates import MONTHS, looks_like_a_date
from separatix.data.tables._spellings import GAPS, SIGNS, first_texts, gaps_in, is_padded

# The remarks of limits. Detection limits vary by batch, so each direction has one flag, not each limit.
BELOW = "<x"
ABOVE = ">x"
LIMITS = {BELOW: r"^(?:<=?|≤) ?(?=.*\d)", ABOVE: r"^(?:>=?|≥) ?(?=.*\d)|(?<=\d)\+$"}

_MIN_CELLS = 3  # a rarer word is a slip
_MAX_REMARKS = 20  # more are a vocabulary, which levels or text suit better
_VALUES_PER_REMARK = 2  # at least, so that the distinct cells are mostly values
_MOST_LEVELS = 20  # so few values, such as school grades or dress sizes, lose little as levels
_MIN_VALUES = 10  # in a short column, where they seldom repeat and levels would lose them all
_MIN_PROBED_SHARE = 0.25  # of the first distinct cells look like values: the words may all come first
_MIN_CODE_DIGITS = 4  # as the shortest postcodes have

_LIMITS = {remark: re.compile(pattern) for remark, pattern in LIMITS.items()}
# A cell with a digit is a word only in a phrase, as in "see note 3" or "wave 2", and not "SW1A 1AA".
_WORD = re.compile(rf"^\D*$|[^\W\d]{{2}} [^\W\d]{{2}}|^(?!(?:{'|'.join(MONTHS)})\b)[^\W\d]{{4,}}\W", re.I)
_LIKE_A_NUMBER = re.compile(rf"[<>≤≥=(+−{SIGNS}-]*[\d.,:'’ ]*\d(e[+-]?\d+)?[.)+{SIGNS}-]*( \D{{1,6}})?", re.I)
_MIXED_CODE = re.compile(r"[A-Z\d -]*(\d[ -]?[A-Z]|[A-Z][ -]?\d|\d-\d)[A-Z\d -]*", re.IGNORECASE)


class Remarked(NamedTuple):
    """A column without its remarks, each distinct cell's remark or "", and the remarks that get a flag."""

    bare: Strings
    remarks: list[str]
    common: tuple[str, ...]


def find_remarks(column: Strings) -> Remarked | None:
    """Set apart the limits and the few repeated words, if the other cells are too varied to be levels.

    The distinct cells decide, so the words may fill any share of the rows. Rare words stay, as slips.
    """
    if column.categorical or len(column.distinct) <= _MIN_VALUES or not _starts_with_values(column):
        return None
    remarks = list(map(remark_of, column.distinct))
    common = _common(remarks, column)
    set_apart = {*common, *LIMITS}
    if set_apart.isdisjoint(remarks):
        return None
    remarks = [remark if remark in set_apart else "" for remark in remarks]
    bare = without_remarks(column, remarks)
    return Remarked(bare, remarks, common) if _holds_values(bare, len(common)) else None


def remark_of(text: str) -> str:
    """Return a cell's word in lower case, or its limit's direction; "" for a value or a missing cell."""
    if _WORD.search(text):
        word = text.lower()
        return "" if word in GAPS else word.removesuffix(".")
    return next((remark for remark, sign in _LIMITS.items() if sign.search(text)), "")


def without_remarks(column: Strings, remarks: list[str]) -> Strings:
    """Return a column in which a limit is its number, and a word is missing."""
    return replace(column, distinct=list(map(_bare, column.distinct, remarks, strict=True)))


def _bare(text: str, remark: str) -> str:
    if remark in _LIMITS:
        return _LIMITS[remark].sub("", text)
    return "" if remark else text


def _starts_with_values(column: Strings) -> bool:
    """Spare names, codes and prose a pass over all their cells."""
    probe = first_texts(column)
    n_values = sum(bool(_LIKE_A_NUMBER.fullmatch(text)) or looks_like_a_date(text) for text in probe)
    return n_values > _MIN_PROBED_SHARE * len(probe)


def _common(remarks: list[str], column: Strings) -> tuple[str, ...]:
    sizes: Counter[str] = Counter()
    for remark, count in zip(remarks, column.counts().tolist(), strict=True):
        if remark:
            sizes[remark] += count
    return tuple(sorted(remark for remark, size in sizes.items() if size >= _MIN_CELLS))


def _holds_values(bare: Strings, n_remarks: int) -> bool:
    is_present = ~gaps_in(bare.distinct)
    values = set(compress(bare.distinct, is_present))
    if n_remarks > min(_MAX_REMARKS, len(values) / _VALUES_PER_REMARK) or _are_codes(values):
        return False
    seldom_repeat = len(values) > bare.counts()[is_present].sum() / 2
    return len(values) > _MOST_LEVELS or bool(seldom_repeat and len(values) >= _MIN_VALUES)


def _are_codes(texts: set[str]) -> bool:
    """Tell whether digits of one width stand beside a code such as "01100" or "SW1A", as in postcodes."""
    widths = {len(text) for text in texts if text.isdecimal()}
    if len(widths) != 1 or min(widths) < _MIN_CODE_DIGITS:
        return False
    return any(is_padded(text) or _MIXED_CODE.fullmatch(text) for text in texts)
