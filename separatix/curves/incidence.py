"""The Aalen-Johansen estimate at a horizon, for many subsets of the same rows.

A censored row hands its weight on to the rows still at risk (Efron's redistribution to the right), and the
estimate is the weight that the events end up with. Weights change only at censoring times, so time
is cut into spans between those, once. A subset is then a tally by span, and is never sorted.
"""

from dataclasses import dataclass

import numpy as np

CENSORED, EVENT, COMPETING = 0, 1, 2
# A tally's third row: competing events, and rows followed past the horizon.
_NEITHER = 2


@dataclass(frozen=True)
class FollowUp:
    """Each row's weight, and its place in a flat tally of (censored, event, neither) by span."""

    slots: np.ndarray
    weights: np.ndarray
    n_spans: int

    @classmethod
    def until(cls, horizon: float, status: np.ndarray, times: np.ndarray, weights: np.ndarray) -> "FollowUp":
        """Cut time into spans. Each ends with a censoring time, whose events come first."""
        ended = np.flatnonzero(times <= horizon)
        ended = ended[np.argsort(times[ended])]
        status, times = status[ended].astype(np.intp), times[ended]
        ends = np.unique(times[status == CENSORED])
        n_spans = len(ends) + 1
        slots = np.full(len(weights), _NEITHER * n_spans + len(ends))
        slots[ended] = status * n_spans + np.searchsorted(ends, times)
        return cls(slots, weights, n_spans)

    def risk(self, rows: np.ndarray | slice = slice(None)) -> float:
        """Return the risk of the event by the horizon among these rows."""
        weights = self.weights[rows]
        return _events(np.bincount(self.slots[rows], weights, 3 * self.n_spans)) / weights.sum()

    def running_events(self, batches: list[np.ndarray]) -> np.ndarray:
        """Return the estimated events in the first batch of rows, in the first two, and so on."""
        tally = np.zeros(3 * self.n_spans)
        found, events = np.empty(len(batches)), 0.0
        for index, rows in enumerate(batches):
            if len(rows):
                np.add.at(tally, self.slots[rows], self.weights[rows])
                events = _events(tally)
            found[index] = events
        return found


def _events(tally: np.ndarray) -> float:
    censored, events, neither = tally.reshape(3, -1)
    leaving = censored + events
    leaving += neither
    heirs = np.cumsum(leaving[:0:-1])[::-1]
    # Once nobody is left the estimate keeps its last value.
    last = len(heirs) - np.searchsorted(heirs[::-1], 0, "right")
    growth = censored[:last] / heirs[:last]
    growth += 1
    return float(events[0] + events[1 : last + 1] @ np.cumprod(growth, out=growth))
