"""Values and users' text, made fit to print."""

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
