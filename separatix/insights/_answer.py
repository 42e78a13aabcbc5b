"""What the answers share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np

from separatix._display.table import Table
from separatix._display.text import format_value, plain, printable
from separatix._evidence.intervals import Interval

_NEGLIGIBLE = 0.02  # a gain is ruled out only if its interval stays under this much


class Estimate(NamedTuple):
    """A held-out figure and its 95% interval."""

    point: float
    low: float
    high: float

    def describe(self, write: Callable[[float], str], words: str = "") -> str:
        if np.isnan(self.point):
            return "-"
        if not self.low < self.high:
            return write(self.point)
        return f"{write(self.point)} ({words}{write(self.low)} to {write(self.high)})"


@dataclass(frozen=True, repr=False)
class Answer(ABC):
    """A few plain sentences, over a table of the figures behind them."""

    text: str

    @property
    @abstractmethod
    def table(self) -> Table:
        """The figures. ``pandas.DataFrame(answer.table)`` works."""

    def to_dict(self) -> dict[str, Any]:
        """Return the answer as values ready for JSON."""
        return plain(self._contents())

    @abstractmethod
    def _contents(self) -> dict[str, Any]:
        """Return what `to_dict` holds, with NaN still in place of an undefined number."""

    def __repr__(self) -> str:
        table = self._view()
        text = fill(printable(self.text), 100)
        return f"{text}\n\n{table!r}" if table.n_rows else text

    def _repr_html_(self) -> str:
        table = self._view()
        return f"<p>{escape(self.text)}</p>{table._repr_html_() if table.n_rows else ''}"

    def _view(self) -> Table:
        return self.table


def judge_gain(gain: Interval, unit: float, min_gain: float) -> str:
    """Return "yes" for a gain that is clear and worth having, "no" if that is ruled out, or "unclear"."""
    if gain.stands_out(min_gain * unit):
        return "yes"
    limit = max(_NEGLIGIBLE, 2 * min_gain) * unit
    return "no" if gain.point < limit / 2 and gain.high < limit else "unclear"


def format_threshold(probability: float) -> str:
    """Keep three digits of its distance from 0 or from 1, whichever is nearer.

    Examples
    --------
    >>> [format_threshold(each) for each in (0.1, 1 / 110, 0.99996543, 0.0)]
    ['0.1', '0.00909', '0.9999654', '0']
    """
    distance = min(probability, 1 - probability)
    decimals = 2 - int(np.floor(np.log10(distance))) if distance > 0 else 0
    return np.format_float_positional(probability, decimals, trim="-")


def with_range(gain: Interval | Estimate) -> str:
    point, low, high = _shown(gain, gain.point, gain.low, gain.high)
    return f"{point} (95% interval {low} to {high})"


def with_margin(interval: Interval | Estimate) -> str:
    point, margin = _shown(interval, interval.point, interval.point - interval.low)
    return f"{point} ± {margin}"


def _shown(interval: Interval | Estimate, *values: float) -> list[str]:
    """A value that is next to nothing beside its interval reads best as zero."""
    is_small = max(abs(interval.low), abs(interval.high)) < 0.001
    return [format_value(value if is_small else round(value, 3)) for value in values]


def bounds(interval: Interval | Estimate, name: str, prefix: str = "") -> dict[str, Any]:
    return {name: interval.point, f"{prefix}lower": interval.low, f"{prefix}upper": interval.high}
