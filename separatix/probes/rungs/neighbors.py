"""A weighted vote of the nearest rows."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from separatix.data.matrices import Matrix
from separatix.probes.batch import Batch
from separatix.probes.rungs.base import Fit
from separatix.probes.solvers.neighbors import nearest
from separatix.probes.views import Space


@dataclass(frozen=True)
class Neighbors:
    """Votes count by the inverse squared distance. A fold with too few rows uses all of them."""

    n_neighbors: int = 10

    def fit(self, batch: Batch) -> Fit:
        votes = [
            self._remember(batch, rows).vote(batch.points[test])
            for rows, test in zip(batch.train, batch.tests, strict=True)
        ]
        return self._remember(batch, batch.train[0]), votes

    def _remember(self, batch: Batch, rows: np.ndarray) -> "Memory":
        return Memory(
            batch.space, self.n_neighbors, [(batch.points[rows], batch.Y.T[rows], batch.weights[rows])]
        )


@dataclass(frozen=True)
class Memory:
    """Training rows, as blocks of points, targets and weights."""

    space: Space
    n_neighbors: int
    blocks: list[tuple[np.ndarray, np.ndarray, np.ndarray]]

    def predict(self, X: Matrix) -> np.ndarray:
        return self.vote(self.space(X.astype(float)))

    def absorb(self, batch: Batch, share: float) -> "Memory":
        return replace(self, blocks=[*self.blocks, (self.space(batch.X), batch.Y.T, batch.weights)])

    def vote(self, queries: np.ndarray) -> np.ndarray:
        if not len(queries):
            return np.zeros((0, self.blocks[0][1].shape[1]))
        distances, targets, weights = reduce(
            self._nearest_of, (self._search(queries, *block) for block in self.blocks)
        )
        votes = weights / (distances + 1e-5)
        return (votes[:, None] @ targets)[:, 0] / votes.sum(1, keepdims=True)

    def _search(
        self, queries: np.ndarray, points: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        at, distances = nearest(
            queries, points.astype(queries.dtype, copy=False), min(self.n_neighbors, len(points))
        )
        return distances, targets[at], weights[at]

    def _nearest_of(self, *candidates: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
        joined = [np.concatenate(parts, axis=1) for parts in zip(*candidates, strict=True)]
        best = np.argsort(joined[0], axis=1)[:, : self.n_neighbors]
        return tuple(part[np.arange(len(best))[:, None], best] for part in joined)
