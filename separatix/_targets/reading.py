"""Choose the kind of a caller's target, and say why."""

import re
from dataclasses import dataclass

import numpy as np

from separatix._messages import either, named, setting
from separatix._targets.base import Target
from separatix._targets.classes import MIN_CLASS_ROWS, Classes
from separatix._targets.follow_up import event_and_time, flag_column, looks_like_survival
from separatix._targets.grades import Grades
from separatix._targets.labels import Labels
from separatix._targets.quantities import Quantities
from separatix._targets.survival import EventTimes
from separatix._targets.whole_numbers import whole_number_mode

KINDS: dict[str, type[Target]] = {
    each.kind: each for each in (Classes, Labels, Quantities, Grades, EventTimes)
}
MODES = (*dict.fromkeys(each.mode for each in KINDS.values()), "auto")
MAX_OUTPUTS = 1000  # the default max_dense_mb then holds 7 rows a class, which take about a minute
_ENOUGH_ROWS = 200_000  # to infer the mode from
_RATING = re.compile(r"rating|(?<![a-z])stars?(?![a-z])|grade|quality|severity|satisf|likert", re.IGNORECASE)
_MOST_GRADES = 11  # from 0 to 10
_WORDED_GRADES = (
    ("none", "very low", "low", "medium", "moderate", "high", "very high"),
    ("none", "mild", "moderate", "severe"),
    ("very poor", "very bad", "poor", "bad", "fair", "average", "good", "very good", "excellent"),
    ("strongly disagree", "disagree", "neutral", "agree", "strongly agree"),
    ("never", "rarely", "sometimes", "often", "always"),
)
_FEW_CLASSES = 20  # so few are accepted even if most rows have one of their own
_MANY_CLASSES = 50  # more numbers than this are checked for being amounts


@dataclass(frozen=True)
class Declared:
    """What y's container said about it."""

    categorical: bool = False
    order: list | None = None  # the levels of an ordered categorical
    fields: list[str] | None = None  # those of a structured array
    names: list[str] | None = None


def read_target(
    y: np.ndarray,
    names: list[str] | None,
    mode: str,
    declared: Declared | None = None,
    for_fitting: bool = True,
) -> tuple[Target, str | None]:
    """Encode a target with no missing cells. If the mode is "auto", also return the reason for the choice.

    A few test rows, unlike those ``for_fitting``, may nearly all have a class of their own.
    """
    _check_cells(y)
    declared = declared or Declared()
    names = declared.fields or declared.names or names
    reason = None
    if mode == "auto" or (mode == "classification" and declared.fields):
        mode, reason = _declared_mode(y, names, declared) or _infer_mode(y)
    if mode == "survival":
        target: Target = EventTimes.read(*event_and_time(y, names))
    elif mode == "ordinal":
        target = Grades.read(y, names, declared.order or _worded_order(y))
    elif mode == "regression":
        target = Quantities.read(y, names)
    elif y.ndim == 2:
        target = Labels.read(y, names)
    else:
        target = _read_classes(y, declared.categorical, for_fitting)
    if len(target.names) > MAX_OUTPUTS:
        raise ValueError(
            f"{named('y')} has {len(target.names):,} classes or columns, and the limit is {MAX_OUTPUTS:,}. "
            "Merge or leave out the rare ones, "
            f"or pass {setting('target_mode', 'regression')} if it is a quantity."
        )
    return target, reason


def _check_cells(y: np.ndarray) -> None:
    if y.dtype.kind == "c":
        raise ValueError("Complex data not supported in y. Pass its real and imaginary parts as columns.")
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError(
            f"{either('Input y', 'The target')} contains infinity. Leave those rows out, or set them to NaN."
        )


def _read_classes(y: np.ndarray, categorical: bool, for_fitting: bool) -> Classes:
    target = Classes.read(y, None)
    if not categorical:
        target.check_whole()
    are_mostly_distinct = target.n_classes > max(_FEW_CLASSES, len(y) / 2)
    is_too_many = are_mostly_distinct or (not categorical and _is_amount(target))
    if for_fitting and is_too_many and target.n_classes <= MAX_OUTPUTS:
        as_text = "" if are_mostly_distinct else " If the numbers are classes, pass them as text."
        raise ValueError(
            f"{named('y')} has {target.n_classes:,} distinct values in {len(y):,} rows, "
            f"too many for classes. Pass {setting('target_mode', 'regression')} if it is a quantity.{as_text}"
        )
    return target


def _is_amount(target: Classes) -> bool:
    """Say whether these are many numbers, of which a quarter occur too seldom to be learnt as classes."""
    if target.names.dtype.kind not in "iuf" or target.n_classes <= _MANY_CLASSES:
        return False
    counts = target.counts()
    is_quantity = whole_number_mode(target.names.astype(float), counts)[0] == "regression"
    return is_quantity and bool(np.quantile(counts, 0.25) < 2 * MIN_CLASS_ROWS)


def _declared_mode(y: np.ndarray, names: list[str] | None, declared: Declared) -> tuple[str, str] | None:
    """Return the mode that y's type or names make plain, and the reason."""
    if looks_like_survival(y, names) or (declared.fields and flag_column(y) is not None):
        override = setting("target_mode", "regression")
        return "survival", f"it holds a time and an event flag; {override} reads them as two quantities"
    reason = _why_ordered(y, names, declared) if y.ndim == 1 else None
    if reason and _has_three_values(y):
        return "ordinal", reason
    return ("classification", "it is categorical") if declared.categorical else None


def _why_ordered(y: np.ndarray, names: list[str] | None, declared: Declared) -> str | None:
    if declared.order:
        return "it is an ordered categorical"
    if _worded_order(y):
        return "its words have a usual order"
    if names and _RATING.search(names[0]) and _is_rating(y):
        return f"{names[0]!r} holds a few numbers and is named like a rating"
    return None


def _has_three_values(y: np.ndarray) -> bool:
    others = y[y != y[0]]
    return bool(len(others) and (others != others[0]).any())


def _is_rating(y: np.ndarray) -> bool:
    return y.dtype.kind in "iuf" and len(np.unique(y)) <= _MOST_GRADES


def _worded_order(y: np.ndarray) -> list[str] | None:
    """Return words such as low, medium and high in their order, if they all belong to one scale."""
    if y.ndim != 1 or y.dtype.kind != "U":
        return None
    scales = [scale for scale in _WORDED_GRADES if _plain_word(y[0]) in scale]
    words = np.unique(y).tolist() if scales else []
    for scale in scales:
        places = {word: scale.index(_plain_word(word)) for word in words if _plain_word(word) in scale}
        if len(places) == len(words):
            return sorted(words, key=places.__getitem__)
    return None


def _plain_word(word: str) -> str:
    return word.strip().lower().replace("_", " ")


def _infer_mode(y: np.ndarray) -> tuple[str, str]:
    """Return "classification" or "regression" for a target with no missing cells, and the reason."""
    y = y[:: max(1, len(y) // _ENOUGH_ROWS)]
    if y.dtype.kind == "b":
        return "classification", f"it {'has several columns of' if y.ndim == 2 else 'is'} true or false"
    if y.dtype.kind == "m":
        return "regression", "it holds durations"
    if y.dtype.kind not in "iuf":
        return "classification", "its values are not numbers"
    if y.ndim == 2:
        if np.isin(y, (0, 1)).all():
            return "classification", "it has several columns of 0 and 1"
        return "regression", "it has several columns of numbers"
    values, counts = np.unique(y, return_counts=True)
    if len(values) > 2 and (values != np.round(values)).any():
        return "regression", "it has fractional values"
    return whole_number_mode(values.astype(float), counts)
