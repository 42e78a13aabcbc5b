"""The rows that a curve counts, and their risk by a horizon where some leave early."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatix.metrics._counts import Weighting

CENSORED = 0
EVENT = 1
COMPETING = 2
# A tally's third row: competing events, and rows followed past the horizon.
_NEITHER = 2

CENSORING_HEURISTICS = ("adjusted", "excluded")


# A censored row hands its weight on to the rows still at risk (Efron's redistribution to the right), and the
# estimate is the weight that the events end up with. Weights change only at censoring times, so time
# is cut into spans between those, once. A subset is then a tally by span, and is never sorted.


@dataclass(frozen=True)
class FollowUp:
    """Each row's weight, and its place in a flat tally of (censored, event, neither) by span."""

    slots: np.ndarray
    weights: np.ndarray
    n_spans: int

    @classmethod
    def until(cls, horizon: float, status: np.ndarray, times: np.ndarray, weights: np.ndarray) -> FollowUp:
        """Cut time into spans. Each ends with a censoring time, whose events come first."""
        ended = np.flatnonzero(times <= horizon)
        ended = ended[np.argsort(times[ended])]
        status = status[ended].astype(np.intp)
        times = times[ended]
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
        found = np.empty(len(batches))
        events = 0.0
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


# What each heuristic turns a competing event into.
COMPETING_HEURISTICS = {
    "adjusted_as_negative": COMPETING,
    "adjusted_as_censored": CENSORED,
    "adjusted_as_composite": EVENT,
    "excluded": COMPETING,
}


@dataclass(frozen=True, eq=False)
class Population:
    """The rows of one population that count, at one horizon if there is one.

    ``kept`` picks them from the caller's rows, and ``excluded`` is the weight that a heuristic dropped.
    The first weighting is the data as they are; any others are resamples.
    """

    name: str
    events: np.ndarray
    weighting: Weighting
    kept: np.ndarray | slice
    horizon: float | None = None
    follow_up: FollowUp | None = None
    excluded: float = 0.0

    @property
    def weights(self) -> np.ndarray:
        return self.weighting.weights

    @cached_property
    def prevalence(self) -> float:
        """The share of events, or their estimated risk by the horizon."""
        if self.follow_up:
            return float(self.follow_up.risk())
        return float(self.weights.sum(where=self.events) / self.weights.sum())


def binary_population(name: str, events: np.ndarray, weighting: Weighting) -> Population:
    """Return a population whose outcomes are all known."""
    kept = slice(None) if weighting.weights.all() else weighting.weights > 0
    events = events[kept]
    if events.all() or not events.any():
        raise ValueError(
            f"Population {name!r} has one class only, among rows with weight. "
            "Curves need both events and non-events."
        )
    weighting = Weighting(weighting.weights[kept], weighting.buckets[kept], weighting.factors)
    return Population(name, events, weighting, kept)


@dataclass(frozen=True)
class Survival:
    """A population followed over time, and the heuristics for rows that leave early."""

    name: str
    status: np.ndarray
    times: np.ndarray
    weights: np.ndarray
    censoring: str
    competing: str

    def at(self, horizon: float) -> Population:
        """Return the population at a horizon: drop rows first, then recode."""
        self._check_follow_up(horizon)
        dropped = self._dropped(horizon)
        kept = ~dropped & (self.weights > 0)
        times = self.times[kept]
        weights = self.weights[kept]
        status = np.array([CENSORED, EVENT, COMPETING_HEURISTICS[self.competing]])[self.status[kept]]
        events = (status == EVENT) & (times <= horizon)
        if events.all() or not events.any():
            raise ValueError(
                f"{'Every' if events.any() else 'No'} row kept in population {self.name!r} has the event by "
                f"horizon {horizon:g}. Curves need both events and non-events; choose another horizon."
            )
        follow_up = FollowUp.until(horizon, status, times, weights)
        excluded = float(self.weights[dropped].sum())
        return Population(self.name, events, Weighting.single(weights), kept, horizon, follow_up, excluded)

    def _dropped(self, horizon: float) -> np.ndarray:
        by_status = np.array([self.censoring == "excluded", False, self.competing == "excluded"])
        return by_status[self.status] & (self.times <= horizon)

    def _check_follow_up(self, horizon: float) -> None:
        last = self.times.max(where=self.weights > 0, initial=0)
        if horizon > last:
            raise ValueError(
                f"Horizon {horizon:g} is beyond the follow-up of population {self.name!r}, which ends at "
                f"{last:g}, so its risk cannot be estimated. Choose an earlier horizon."
            )
