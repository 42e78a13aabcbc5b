"""Columns that say whose a row is: subjects such as patients or shops, and numbered identifiers."""

import re
import sys
from itertools import islice, takewhile

import numpy as np

from separatix.data.tables._columns import Strings
from separatix.data.tables._spellings import GAPS

MIN_SUBJECTS = 10  # fewer cannot be held out and resampled
MIN_PERSONS = 5  # but a study of a few people is about others all the same, where a few shops may be all
_MIN_UNNAMED = 30  # levels that a text column needs when nothing else speaks for it
_MIN_ROWS_EACH = 1.5  # pairs, some of them incomplete
_EVEN = 0.5  # the deviation of subjects' sizes, over their mean; districts and brands differ more
_RUNS_EACH = 1.1  # a few subjects come back later in a file that lists them one by one
_DIGITS = "0123456789"
_MAX_DIGITS = sys.float_info.max_10_exp

_PERSON = "subject|subj|patient|participant|person|individual|speaker|mouse|rat|animal"
_WHO = (
    f"{_PERSON}|user|customer|client|student|pupil|household|family|child|worker|employee|player|driver"
    "|member|respondent|rater|sku|device|machine|account|session|school|hospital|clinic|site|store|shop"
    "|firm|company|mrn|email|e mail"
)
_NUMBER = "( ?(id|no|nr|nbr|num|number|code|key))?"
_ID_NAME = re.compile(
    rf"(.* )?(id|uid|uuid|pid|identifier)|id .*|id(code|no|nr|num|number)|({_WHO}){_NUMBER}"
)
_PERSON_NAME = re.compile(f"({_PERSON}){_NUMBER}")
_QUANTITY_NAME = re.compile(
    r"\b(age|year|yr|month|week|day|date|hour|minute|time|count|n|total|size|price|score|dose|amount)s?\b"
)
_FACTOR_NAME = re.compile(
    r"\b(treatment|trt|dose|condition|arm|diet|drug|variety|cultivar|fertili[sz]er|method|algorithm|material"
    r"|type|kind|category|model|brand|species|hr|hour)s?$"
)
_MAYBE_ID = re.compile(f"id|{_WHO}")
_WORD_EDGE = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def text_subjects(name: str, codes: np.ndarray) -> np.ndarray | None:
    """Return a subject code per row if a text column's levels (-1 for missing) look like subjects."""
    return _own_code_if_missing(codes) if may_be_subjects(name, codes) else None


def may_be_subjects(name: str, codes: np.ndarray) -> bool:
    sizes = np.bincount(codes[codes >= 0])
    if not _repeats(sizes, name) or is_factor(name):
        return False
    spread = len(sizes) >= _MIN_UNNAMED and sizes.max() <= sizes.sum() / MIN_SUBJECTS
    return bool(spread or is_id(name) or _lie_together(codes, sizes))


def number_subjects(names: list[str], numbers: np.ndarray) -> dict[int, np.ndarray]:
    """Return subject codes for the whole-number columns that are named like IDs or come in even runs."""
    named = {j for j, name in enumerate(names) if _MAYBE_ID.search(name.lower()) and is_id(name)}
    found = {j: _number_codes(names[j], numbers[:, j], j in named) for j in sorted(named | _in_runs(numbers))}
    return {j: codes for j, codes in found.items() if codes is not None}


def identifier_numbers(column: Strings) -> np.ndarray | None:
    """Return each row's number (NaN if missing), if all cells are one prefix and one suffix around digits."""
    present = (text.lower() for text in column.distinct if text.lower() not in GAPS)
    probe = list(islice(present, 2))  # two differ in the number and in nothing else
    prefix = common_start(probe).rstrip(_DIGITS)
    reversed_tails = [text[len(prefix) :][::-1] for text in probe]
    suffix = common_start(reversed_tails)[::-1].lstrip(_DIGITS)
    pattern = re.compile(f"{re.escape(prefix)}([0-9]{{1,{_MAX_DIGITS}}}){re.escape(suffix)}")
    numbers = []
    for text in map(str.lower, column.distinct):
        if match := pattern.fullmatch(text):
            numbers.append(float(match[1]))
        elif text in GAPS:
            numbers.append(np.nan)
        else:
            return None
    return np.array(numbers)[column.codes] if probe else None


def common_start(texts: list[str]) -> str:
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in shared)


def _in_runs(numbers: np.ndarray) -> set[int]:
    """Screen all columns at once for runs of equal values, so that few need sorting."""
    repeats = (numbers[1:] == numbers[:-1]) & (numbers[1:] != 0)  # mostly-zero counts are not runs
    n_repeats = repeats.sum(axis=0)
    runs = len(numbers) - n_repeats
    return set(np.flatnonzero((runs >= MIN_SUBJECTS) & (runs * _MIN_ROWS_EACH <= len(numbers))).tolist())


def _number_codes(name: str, values: np.ndarray, named: bool) -> np.ndarray | None:
    present = ~np.isnan(values)
    levels, inverse, sizes = np.unique(values[present], return_inverse=True, return_counts=True)
    may_be_scaled = named and words_of(name).endswith("id")
    if not _repeats(sizes, name) or ((levels != np.round(levels)).any() and not may_be_scaled):
        return None
    codes = np.full(len(values), -1)
    codes[present] = inverse
    if named or (are_even_runs(codes) and not (_QUANTITY_NAME.search(words_of(name)) or is_factor(name))):
        return _own_code_if_missing(codes)
    return None


def are_even_runs(codes: np.ndarray) -> bool:
    """A file sorted by an age, a count or a town has runs too, but their sizes tail off."""
    sizes = np.bincount(codes[codes >= 0])
    return are_even(sizes) and _lie_together(codes, sizes)


def are_even(sizes: np.ndarray) -> bool:
    """Say whether the levels are seen about equally often, as subjects and periods are."""
    return bool(sizes.std() <= _EVEN * sizes.mean())


def fewest_subjects(name: str) -> int:
    return MIN_PERSONS if _PERSON_NAME.fullmatch(words_of(name)) else MIN_SUBJECTS


def _repeats(sizes: np.ndarray, name: str) -> bool:
    enough = len(sizes) >= fewest_subjects(name) and sizes.sum() >= _MIN_ROWS_EACH * len(sizes)
    return bool(enough and sizes.max() <= sizes.sum() / 2)


def _lie_together(codes: np.ndarray, sizes: np.ndarray) -> bool:
    return bool(1 + np.count_nonzero(np.diff(codes[codes >= 0])) <= _RUNS_EACH * len(sizes))


def _own_code_if_missing(codes: np.ndarray) -> np.ndarray:
    missing = codes < 0
    return np.where(missing, codes.max() + np.cumsum(missing), codes)


def is_id(name: str) -> bool:
    return _ID_NAME.fullmatch(words_of(name)) is not None


def is_factor(name: str) -> bool:
    """Say whether new rows will have the same levels. A study's treatments come in even runs too."""
    return _FACTOR_NAME.search(words_of(name)) is not None


def words_of(name: str) -> str:
    return _WORD_EDGE.sub(" ", name).strip().lower()
