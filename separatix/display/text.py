"""Values and users' text, made fit to print."""

from collections.abc import Sequence
from math import isnan
from numbers import Integral, Real
from typing import Any


def format_value(value: Any) -> str:
    """Return a cell as people read it: three decimals where that suits, and a dash for nothing.

    Examples
    --------
    >>> [format_value(value) for value in (0.5, 12345.678, 0.000012, 7, float("nan"), True)]
    ['0.500', '12,346', '1.2e-05', '7', '-', 'True']
    """
    if not isinstance(value, Real) or isinstance(value, Integral):
        return "-" if value is None else printable(value)
    number = float(value)
    if isnan(number):
        return "-"
    if number and not 0.001 <= abs(number) < 1e12:
        return f"{number:.2g}"
    return f"{number + 0.0:,.{3 if abs(number) < 1000 else 0}f}"


def printable(text: object) -> str:
    """Return text on one line, with the characters that would steer a terminal spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def blanked(text: str) -> str:
    """Return text on one line, with a space for each character that would steer a terminal."""
    return "".join(char if char.isprintable() else " " for char in text)


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 row" and "1,200 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[Any], at_most: int = 4) -> str:
    """Return a few quoted names for a message, and how many more there are."""
    shown = ", ".join(repr(str(name)) for name in names[:at_most])
    return shown if len(names) <= at_most else f"{shown} and {len(names) - at_most:,} more"


def number(value: float | None, sign: str = "", unit: float = 1.0) -> str:
    """Format a score. A loss may be in any units, so ``unit`` gives the size of the baseline's."""
    if value is None or value != value:
        return "n/a"
    if unit < 0.05 or abs(value) >= 1e9:
        return f"{value:{sign}.2e}"
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{round(value, 3) + 0.0:{sign}.3f}"


def span(point: float, low: float | None, high: float | None, unit: float = 1.0) -> str:
    """Format a difference with its interval."""
    return "{} (95% interval {} to {})".format(*(number(value, "+", unit) for value in (point, low, high)))
