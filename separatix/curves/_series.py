"""One model on one population, at a horizon or not, and its confusion counts at any cutoffs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatix.curves._measures import Cells
from separatix.curves._populations import FollowUp, Population

# A power of two, so that multiplying by it is exact.
_LOOKUP_CELLS = 4096
# Absorbs rounding in ranks, which are counted in rows.
RANK_SLACK = 1e-6
_HALVINGS = 60  # which narrow a distance to under 1e-18


def grid(by: float) -> np.ndarray:
    """Return 0, by, ..., 1, rounded so that 0.3 equals a stored 0.3."""
    steps = np.round(np.arange(np.ceil(1 / by)) * by, 12)
    return np.r_[steps[steps < 1], 1.0]


PERCENTS = grid(0.01)


@dataclass(frozen=True)
class Ranking:
    """Rows by rising probability. ``ranks[i]`` is the weight before row ``i``; one more entry ends it.

    Ranks count the lightest row as 1, so whole weights act as copies and their scale does not matter.
    """

    order: np.ndarray
    probs: np.ndarray
    ranks: np.ndarray

    @classmethod
    def of(cls, probs: np.ndarray, weights: np.ndarray, stable: bool = False) -> Ranking:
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
        low = np.zeros(len(centres))
        high = np.ones(len(centres))
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            start, stop = self.within(centres, middle)
            enough = self.ranks[stop] - self.ranks[start] >= count - RANK_SLACK
            low = np.where(enough, low, middle)
            high = np.where(enough, middle, high)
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
        size = len(distinct) + 1
        population = self.population
        if population.follow_up:
            counts = _estimated_cells(population.follow_up, bins, size)
        else:
            by_bin = population.weighting.counts(2 * bins + population.events, 2 * size)
            tp, fn = _sides(by_bin[:, 1::2])
            fp, tn = _sides(by_bin[:, ::2])
            counts = np.stack([tp, fp, fn, tn])
        return Cells(*counts[..., position])


def _cutoffs_reached(probs: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
    """Count the sorted cutoffs at or below each probability. Only rows near one need a search."""
    reached = np.searchsorted(cutoffs, np.arange(_LOOKUP_CELLS + 2) / _LOOKUP_CELLS, "right")
    by_cell = np.where(np.diff(reached), -1, reached[:-1])  # -1 where a cutoff divides the cell
    bins = by_cell[(probs * _LOOKUP_CELLS).astype(np.intp)]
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
