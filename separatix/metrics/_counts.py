"""Weighted counts under many weightings at once, and the scores that read from them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from separatix._arrays import batches, ratio, spread_rows, summing

_CELLS_AT_ONCE = 2_000_000
_MANY_WEIGHTINGS = 100  # more than there are folds
_MANY_ROWS = 2000
_N_EDGES = 128  # among all rows, and as many among the positive ones

RankMeasure = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Counts:
    """The weight of each class's hits, true rows and predicted rows."""

    hits: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray

    def pooled(self) -> Counts:
        """Return the counts of all classes as one, for micro averages."""
        return Counts(*(part.sum(-1, keepdims=True) for part in (self.hits, self.actual, self.predicted)))

    def precision(self, zero_division: float = 0.0) -> np.ndarray:
        return ratio(self.hits, self.predicted, zero_division)

    def recall(self, zero_division: float = 0.0) -> np.ndarray:
        return ratio(self.hits, self.actual, zero_division)

    def fbeta(self, beta: float = 1.0, zero_division: float = 0.0) -> np.ndarray:
        return ratio((1 + beta**2) * self.hits, beta**2 * self.actual + self.predicted, zero_division)

    def accuracy(self) -> np.ndarray:
        return ratio(self.hits.sum(-1), self.actual.sum(-1), np.nan)

    def balanced_accuracy(self) -> np.ndarray:
        return ratio(self.recall().sum(-1), (self.actual > 0).sum(-1), np.nan)


def cumulative_counts(
    positive: np.ndarray, score: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positive and negative weight at or above each distinct score, highest first."""
    order = np.argsort(score)[::-1]
    ranked = score[order]
    last = np.r_[np.flatnonzero(ranked[1:] != ranked[:-1]), len(order) - 1]  # inf - inf would split a tie
    weights = weights[..., order]
    hits = np.cumsum(weights * positive[order], axis=-1)[..., last]
    return hits, np.cumsum(weights * ~positive[order], axis=-1)[..., last]


def area_under_roc(positive: np.ndarray, score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the ROC area, or NaN where a class is absent."""
    hits, alarms = cumulative_counts(positive, score, weights)
    height = hits - np.diff(hits, prepend=0) / 2
    return ratio((np.diff(alarms, prepend=0) * height).sum(-1), hits[..., -1] * alarms[..., -1], np.nan)


def average_precision(positive: np.ndarray, score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the average precision, or NaN where no row is positive."""
    hits, alarms = cumulative_counts(positive, score, weights)
    return ratio((np.diff(hits, prepend=0) * ratio(hits, hits + alarms)).sum(-1), hits[..., -1], np.nan)


@dataclass(frozen=True)
class Weighting:
    """In weighting ``b``, row ``i`` counts ``factors[b, buckets[i]] * weights[i]``."""

    weights: np.ndarray
    buckets: np.ndarray
    factors: np.ndarray

    @classmethod
    def single(cls, weights: np.ndarray) -> Weighting:
        """Return the one weighting that ``weights`` is."""
        return cls(weights, np.zeros(len(weights), dtype=np.intp), np.ones((1, 1)))

    @cached_property
    def _by_bucket(self) -> sparse.csc_array:
        return summing(self.buckets, self.factors.shape[1], self.weights)

    @cached_property
    def _totals(self) -> np.ndarray:
        return self.sums(np.ones((len(self.weights), 1)))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Sum the columns of ``values`` (rows, columns) under each weighting."""
        return self.factors @ (self._by_bucket @ values)

    def means(self, values: np.ndarray) -> np.ndarray:
        """Average the columns of ``values`` under each weighting."""
        return self.sums(values) / self._totals

    def counts(self, codes: np.ndarray, size: int, where: np.ndarray | bool = True) -> np.ndarray:
        """Return the weight of each code below ``size``, among the rows in ``where``."""
        cells = np.bincount(self.buckets * size + codes, self.weights * where, self.factors.shape[1] * size)
        return self.factors @ cells.reshape(-1, size)

    def ranked(self, measure: RankMeasure, positive: np.ndarray, score: np.ndarray) -> np.ndarray:
        """Return a measure of how the score ranks the positive rows, under each weighting.

        Among many resamples of many rows the first is exact, and the others differ from it as they do
        when the scores are binned.
        """
        if len(self.factors) < _MANY_WEIGHTINGS or len(score) < _MANY_ROWS or not positive.any():
            return np.concatenate([measure(positive, score, weights) for weights in self.dense()])
        ordered = [np.sort(each) for each in (score, score[positive])]
        edges = np.unique(np.concatenate([each[spread_rows(len(each), _N_EDGES)] for each in ordered]))
        cells = np.arange(2 * len(edges) + 2)  # each bin's negative rows, then its positive ones
        bins = np.searchsorted(edges, score, side="right")
        counts = self.counts(2 * bins + positive, len(cells))
        binned = measure(cells % 2 == 1, cells // 2, counts)
        exact = measure(positive, score, self.factors[0, self.buckets] * self.weights)
        return binned - binned[0] + exact

    def dense(self) -> Iterator[np.ndarray]:
        """Yield the weights themselves, (weightings, rows), a few weightings at a time."""
        for batch in batches(len(self.factors), len(self.weights), cells_at_once=_CELLS_AT_ONCE):
            yield self.factors[batch, self.buckets] * self.weights
