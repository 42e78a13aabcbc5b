"""What the three answers share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape
from textwrap import fill
from typing import Any

from separatix._display.table import Table
from separatix._display.text import format_value, printable
from separatix._evidence.intervals import Interval


@dataclass(frozen=True, repr=False)
class Answer(ABC):
    """A few plain sentences, over a table of the figures behind them."""

    text: str

    @property
    @abstractmethod
    def table(self) -> Table:
        """The figures. ``pandas.DataFrame(answer.table)`` works."""

    def __repr__(self) -> str:
        table, text = self._view(), fill(printable(self.text), 100)
        return f"{text}\n\n{table!r}" if table.n_rows else text

    def _repr_html_(self) -> str:
        table = self._view()
        return f"<p>{escape(self.text)}</p>{table._repr_html_() if table.n_rows else ''}"

    def _view(self) -> Table:
        return self.table


def with_range(gain: Interval) -> str:
    point, low, high = (
        # A gain that is next to nothing beside its interval reads best as zero.
        format_value(round(value, 3) if max(abs(gain.low), abs(gain.high)) >= 0.001 else value)
        for value in (gain.point, gain.low, gain.high)
    )
    return f"{point} (95% interval {low} to {high})"


def bounds(interval: Interval, name: str) -> dict[str, Any]:
    return {name: interval.point, "lower": interval.low, "upper": interval.high}
