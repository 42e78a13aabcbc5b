"""Many weightings of the same rows: resamples, folds, or just one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from separatix._arrays import summing

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Weighting:
    """In weighting ``b``, row ``i`` counts ``factors[b, buckets[i]] * weights[i]``."""

    weights: np.ndarray
    buckets: np.ndarray
    factors: np.ndarray

    @classmethod
    def single(cls, weights: np.ndarray) -> "Weighting":
        """Return the one weighting that ``weights`` is."""
        return cls(weights, np.zeros(len(weights), dtype=np.intp), np.ones((1, 1)))

    @cached_property
    def _by_bucket(self) -> sparse.csc_array:
        return summing(self.buckets, self.factors.shape[1], self.weights)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Sum the columns of ``values`` (rows, columns) under each weighting."""
        return self.factors @ (self._by_bucket @ values)

    def means(self, values: np.ndarray) -> np.ndarray:
        """Average the columns of ``values`` under each weighting."""
        return self.sums(values) / self.sums(np.ones((len(values), 1)))

    def counts(self, codes: np.ndarray, size: int, where: np.ndarray | bool = True) -> np.ndarray:
        """Return the weight of each code below ``size``, among the rows in ``where``."""
        cells = np.bincount(self.buckets * size + codes, self.weights * where, self.factors.shape[1] * size)
        return self.factors @ cells.reshape(-1, size)

    def dense(self) -> Iterator[np.ndarray]:
        """Yield the weights themselves, (weightings, rows), a few weightings at a time."""
        step = max(1, _CELLS_AT_ONCE // len(self.weights))
        for start in range(0, len(self.factors), step):
            yield self.factors[start : start + step, self.buckets] * self.weights
