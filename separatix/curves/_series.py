"""One model on one population, at a horizon or not, and its confusion counts at any cutoffs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatix._arrays import ratio
from separatix.metrics._counts import Weighting

CENSORED, EVENT, COMPETING = 0, 1, 2
# A tally's third row: competing events, and rows followed past the horizon.
_NEITHER = 2

CENSORING_HEURISTICS = ("adjusted", "excluded")

# A power of two, so that multiplying by it is exact.
_LOOKUP_CELLS = 4096
# Absorbs rounding in ranks, which are counted in rows.
RANK_SLACK = 1e-6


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
        times, weights = self.times[kept], self.weights[kept]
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


def grid(by: float) -> np.ndarray:
    """Return 0, by, ..., 1, rounded so that 0.3 equals a stored 0.3."""
    steps = np.round(np.arange(np.ceil(1 / by)) * by, 12)
    return np.r_[steps[steps < 1], 1.0]


def divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return ratio(top, bottom, np.nan)


def treat_all(thresholds: np.ndarray, prevalence: float | np.ndarray) -> np.ndarray:
    """Return the net benefit of treating everybody."""
    return prevalence - (1 - prevalence) * divide(thresholds, 1 - thresholds)


def avoided(
    thresholds: np.ndarray, benefit: float | np.ndarray, prevalence: float | np.ndarray
) -> np.ndarray:
    """Return the net interventions avoided per 100, against treating everybody."""
    return 100 * (benefit - treat_all(thresholds, prevalence)) * divide(1 - thresholds, thresholds)


def band(values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | tuple[None, None]:
    """Return the middle 95% of the resamples, which follow the data's own values; None without any."""
    if len(values) == 1:
        return None, None
    lower, upper = np.quantile(values[1:], [0.025, 0.975], axis=0)
    return lower, upper


@dataclass(frozen=True)
class Cells:
    """The four cells of the confusion matrix, each (weightings, cutoffs)."""

    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tn: np.ndarray

    @property
    def n(self) -> np.ndarray:
        return (self.tp + self.fp) + (self.fn + self.tn)

    def counts(self) -> dict[str, np.ndarray]:
        return {
            "true_positives": self.tp,
            "false_positives": self.fp,
            "false_negatives": self.fn,
            "true_negatives": self.tn,
            "predicted_positives": self.tp + self.fp,
            "predicted_negatives": self.fn + self.tn,
            "real_positives": self.tp + self.fn,
            "real_negatives": self.fp + self.tn,
            "n": self.n,
        }

    def rates(self) -> dict[str, np.ndarray]:
        ppv = divide(self.tp, self.tp + self.fp)
        return {
            "sensitivity": divide(self.tp, self.tp + self.fn),
            "specificity": divide(self.tn, self.fp + self.tn),
            "false_positive_rate": divide(self.fp, self.fp + self.tn),
            "ppv": ppv,
            "npv": divide(self.tn, self.fn + self.tn),
            "lift": divide(ppv, (self.tp + self.fn) / self.n),
            "ppcr": (self.tp + self.fp) / self.n,
        }

    def benefits(self, thresholds: np.ndarray) -> dict[str, np.ndarray]:
        """Return the decision measures, for thresholds that start at 0, where everybody is positive."""
        benefit = (self.tp - self.fp * divide(thresholds, 1 - thresholds)) / self.n
        prevalence = (self.tp / self.n)[:, :1]
        return {
            "net_benefit": benefit,
            "net_benefit_interventions_avoided": avoided(thresholds, benefit, prevalence),
        }

    def avoided_from_cells(self, thresholds: np.ndarray) -> np.ndarray:
        """Return interventions avoided from the predicted negatives alone."""
        odds_against = np.where(thresholds < 1, divide(1 - thresholds, thresholds), np.nan)
        return 100 * (self.tn - self.fn * odds_against) / self.n


@dataclass(frozen=True)
class Ranking:
    """Rows by rising probability. ``ranks[i]`` is the weight before row ``i``; one more entry ends it.

    Ranks count the lightest row as 1, so whole weights act as copies and their scale does not matter.
    """

    order: np.ndarray
    probs: np.ndarray
    ranks: np.ndarray

    @classmethod
    def of(cls, probs: np.ndarray, weights: np.ndarray, stable: bool = False) -> "Ranking":
        order = np.argsort(probs, stable=stable)
        unit = max(weights.min(), weights.max() * 1e-9)
        return cls(order, probs[order].astype(float), np.r_[0, np.cumsum(weights[order] / unit)])

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """Return the observed probability at, or just below, each interpolated quantile."""
        rows = np.searchsorted(self.ranks, (self.ranks[-1] - 1) * shares + RANK_SLACK, "right") - 1
        return self.probs[np.minimum(rows, len(self.probs) - 1)]

    def within(self, centres: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and stop of the rows within each radius of its centre."""
        return self.probs.searchsorted(centres - radii), self.probs.searchsorted(centres + radii, "right")

    def radii(self, centres: np.ndarray, count: float) -> np.ndarray:
        """Return the distance from each centre to its ``count``-th nearest row, by bisection; never 0."""
        low, high = np.zeros(len(centres)), np.ones(len(centres))
        for _ in range(60):
            middle = (low + high) / 2
            start, stop = self.within(centres, middle)
            enough = self.ranks[stop] - self.ranks[start] >= count - RANK_SLACK
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return high


@dataclass(frozen=True, eq=False)
class Series:
    """A model's probabilities for the kept rows of a population."""

    model: str
    population: Population
    probs: np.ndarray
    split_ties: bool = True

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.of(self.probs, self.population.weights)

    def threshold_cutoffs(self, thresholds: np.ndarray) -> np.ndarray:
        """Return the lowest positive probability at each threshold. Nobody is positive at 1."""
        # In the probabilities' own precision, so that a float32 0.7 reaches the threshold 0.7.
        return np.where(thresholds < 1, thresholds.astype(self.probs.dtype).astype(float), np.inf)

    def rate_cutoffs(self, rates: np.ndarray) -> np.ndarray:
        """Return the lowest positive probability at each predicted-positive rate. Ties stay together."""
        above = np.nextafter(self.ranking.quantiles(1 - rates), np.inf)
        return np.select([rates == 0, rates == 1], [np.inf, 0], above)

    def cells(self, cutoffs: np.ndarray) -> Cells:
        """Count the rows at or above each cutoff, and below it, under each weighting."""
        distinct, position = np.unique(cutoffs, return_inverse=True)
        bins = _cutoffs_reached(self.probs, distinct)
        size, population = len(distinct) + 1, self.population
        if population.follow_up:
            counts = _estimated_cells(population.follow_up, bins, size)
        else:
            by_bin = population.weighting.counts(2 * bins + population.events, 2 * size)
            (tp, fn), (fp, tn) = _sides(by_bin[:, 1::2]), _sides(by_bin[:, ::2])
            counts = np.stack([tp, fp, fn, tn])
        return Cells(*counts[..., position])


def _cutoffs_reached(probs: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
    """Count the sorted cutoffs at or below each probability. Only rows near one need a search."""
    reached = np.searchsorted(cutoffs, np.arange(_LOOKUP_CELLS + 2) / _LOOKUP_CELLS, "right")
    bins = np.where(np.diff(reached), -1, reached[:-1])[(probs * _LOOKUP_CELLS).astype(np.intp)]
    near = np.flatnonzero(bins < 0)
    bins[near] = np.searchsorted(cutoffs, probs[near], "right")
    return bins


def _sides(by_bin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sum above and below each boundary between bins, each from its own end so that empty is exactly 0."""
    return np.cumsum(by_bin[..., :0:-1], -1)[..., ::-1], np.cumsum(by_bin[..., :-1], -1)


def _estimated_cells(follow_up: FollowUp, bins: np.ndarray, size: int) -> np.ndarray:
    # Sixteen bits hold every bin, and get numpy's linear-time sort.
    order = np.argsort(bins.astype(np.uint16), stable=True)
    batches = np.split(order, np.cumsum(np.bincount(bins, minlength=size))[:-1])
    above, below = _sides(np.bincount(bins, follow_up.weights, size))
    tp = np.minimum(follow_up.running_events(batches[:0:-1])[::-1], above)
    fn = np.minimum(follow_up.running_events(batches[:-1]), below)
    return np.stack([tp, above - tp, fn, below - fn])[:, None]
