"""Values and users' text, made fit to print or to store as JSON."""

import textwrap
from collections.abc import Mapping, Sequence
from math import floor, isfinite, isinf, isnan, log10
from numbers import Integral, Real
from typing import Any

import numpy as np

PlainMapping = Mapping[str, Any]

_SCREEN_WIDTH = 100


def format_value(value: object) -> str:
    """Return a cell as people read it: three decimals where that suits, and a dash for nothing.

    Examples
    --------
    >>> [format_value(value) for value in (0.5, 12345.678, 0.000012, 7, float("nan"), True)]
    ['0.500', '12,346', '1.2e-05', '7', '-', 'True']
    """
    if not isinstance(value, Real) or isinstance(value, Integral):
        return "-" if value is None else printable(value)
    size = abs(float(value))
    if isnan(size):
        return "-"
    if size and not 0.001 <= size < 1e12:
        return f"{float(value):.2g}"
    return _fixed(float(value), 3 if size < 1000 else 0)


def printable(text: object) -> str:
    """Return text on one line, with the characters that would steer a terminal spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def blanked(text: str) -> str:
    """Return text on one line, with a space for each character that would steer a terminal."""
    return "".join(char if char.isprintable() else " " for char in text)


def wrapped(text: str, opening: str = "", indent: str = "") -> list[str]:
    """Return lines that fit a screen. The first starts with ``opening``, and the others with ``indent``."""
    return textwrap.wrap(
        text, _SCREEN_WIDTH, initial_indent=opening, subsequent_indent=indent, break_on_hyphens=False
    )


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 row" and "1,200 rows"."""
    plural = "" if count == 1 else "s"
    return f"{count:,} {noun}{plural}"


def capitalised(text: str) -> str:
    """Return text with a capital first. Unlike ``str.capitalize``, it leaves the rest alone."""
    return text[:1].upper() + text[1:]


def everyday(label: str) -> str:
    """Return a metric's label as people say it. A negated loss is named as the loss itself."""
    return label.removeprefix("negative ").replace("ROC-AUC", "AUC").replace("MAE", "mean absolute error")


def listed(names: Sequence[object] | np.ndarray, at_most: int = 4) -> str:
    """Return a few quoted names for a message, and how many more there are."""
    shown = ", ".join(repr(str(name)) for name in names[:at_most])
    return shown if len(names) <= at_most else f"{shown} and {len(names) - at_most:,} more"


def number(value: float | None, sign: str = "", unit: float = 1.0) -> str:
    """Format a score. A loss may be in any units, so ``unit`` gives the size of the baseline's."""
    if value is None or isnan(value):
        return "n/a"
    if unit < 0.05 or abs(value) >= 1e9:
        return f"{value:{sign}.2e}"
    if abs(value) >= 1000:
        return _fixed(value, 0, sign)
    return f"{round(value, 3):{sign}z.3f}"


def span(point: float, low: float | None, high: float | None, unit: float = 1.0) -> str:
    """Format a difference with its interval."""
    middle, start, end = (number(value, "+", unit) for value in (point, low, high))
    return f"{middle} (95% interval {start} to {end})"


def negated(point: Any, lower: Any, upper: Any) -> tuple[Any, Any, Any]:
    """Return minus a value, with the ends of its interval swapped. None and zero stay as they are.

    Examples
    --------
    >>> negated(-2.0, None, 0.0)
    (2.0, 0.0, None)
    """
    point, lower, upper = (-value if value else value for value in (point, lower, upper))
    return point, upper, lower


def number_on_axis(value: float, size: float, sign: str = "") -> str:
    """Format a value to the decimals that give three digits at ``size``, so that its neighbours align."""
    if not 1e-3 <= size < 1e7 or abs(value) > 1000 * size:
        return f"{value:{sign}z.2e}" if value else "0"
    decimals = max(0, 2 - floor(log10(size)))
    return _fixed(value, decimals, sign)


def round_number(value: float) -> str:
    """Format a value that is already round, such as a tick's, in as few characters as it needs."""
    if not value or 1e-3 <= abs(value) < 1e5:
        return f"{value:z,.8g}"
    digits, power = f"{value:.5e}".split("e")
    return f"{float(digits):g}e{int(power)}"


def percent(share: float) -> str:
    """Format a share to three digits, so that neither a rare event nor a rare mistake is rounded away."""
    is_whole = share >= 1 - 1e-9  # but for rounding
    at_most = 100 if is_whole else 99.9
    return f"{min(100 * share, at_most):.3g}%"


def rough_number(value: float) -> str:
    """Format a value of the user's data to three digits, or to a whole number if that has more."""
    return _fixed(value, 0) if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def _fixed(value: float, decimals: int, sign: str = "") -> str:
    """Group the thousands, and never show a negative zero."""
    return f"{value:{sign}z,.{decimals}f}"


def aligned(rows: Sequence[Sequence[str]], layout: Sequence[str], gap: str = "  ") -> list[str]:
    """Return rows of cells as lines of a table.

    A column's ``layout`` is "<" or ">", then its width; without one, that of its widest cell.

    Examples
    --------
    >>> aligned([["name", "n"], ["a", "10"]], ["<", ">3"])
    ['name    n', 'a      10']
    """
    if not rows:
        return []
    columns = []
    for cells, look in zip(zip(*rows, strict=True), layout, strict=True):
        if look in ("<", ">"):
            look += str(max(map(len, cells)))
        columns.append([format(cell, look) for cell in cells])
    return [gap.join(row).rstrip() for row in zip(*columns, strict=True)]


def plain(value: object, keep_infinite: bool = False) -> Any:
    """Return a copy in dicts, lists, text and Python numbers. Numbers that are not finite become None.

    With ``keep_infinite`` only NaN does, and the caller must spell infinity before it writes JSON.

    Examples
    --------
    >>> plain({1: (np.float32(0.5), np.array([np.nan, np.inf]))})
    {'1': [0.5, [None, None]]}
    """
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        is_kept = isfinite(value) or (keep_infinite and isinf(value))
        return float(value) if is_kept else None
    if isinstance(value, Mapping):
        return {str(key): plain(item, keep_infinite) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, keep_infinite) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        items = value.tolist()
        return items if value.dtype.kind in "biu" else plain(items, keep_infinite)
    return " ".join(str(value).split())


def setting_label(setting: str, column: str | None) -> str:
    """Name the rows that a score holds for."""
    rows = {"rows": "more rows like these", "subjects": "new subjects", "later": "later rows"}[setting]
    return rows if column is None else f"{rows} (by {column!r})"
