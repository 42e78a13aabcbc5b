"""A weighted vote of the nearest rows."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from separatix._arrays import Matrix
from separatix._probes.batch import Batch
from separatix._probes.learner import Fit, Learner, Size, between
from separatix._probes.views import Space
from separatix._solvers.neighbors import InvertedFile, fit_inverted_file


@dataclass(frozen=True)
class Neighbors(Learner):
    """Votes count by the inverse squared distance. A fold with too few rows uses all of them."""

    n_neighbors: int = 10

    limits = {"n_neighbors": (1, 1000)}
    at_most_rows = "n_neighbors"
    gives_votes = True

    @classmethod
    def sized(cls, size: Size) -> Self:
        return cls(between(np.sqrt(size.n_rows) / 3, 3, 10))

    def fit(self, batch: Batch) -> Fit:
        blocks = [_known_rows(batch.points, batch, rows) for rows in batch.train]
        models = [Memory(batch.space, self.n_neighbors, [block]) for block in blocks]
        votes = [model.vote(batch.points[test]) for model, test in zip(models, batch.tests, strict=True)]
        return Fit(models, votes)


@dataclass(frozen=True)
class KnownRows:
    """A batch's rows, which its folds share, and an index of those that this fold trains on."""

    points: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    cells: InvertedFile


def _known_rows(points: np.ndarray, batch: Batch, used: np.ndarray) -> KnownRows:
    return KnownRows(points, batch.Y.T, batch.weights, fit_inverted_file(points, np.flatnonzero(used)))


@dataclass(frozen=True)
class Memory:
    """The training rows, a batch at a time."""

    space: Space
    n_neighbors: int
    blocks: list[KnownRows]

    def predict(self, X: Matrix) -> np.ndarray:
        return self.vote(self.space(X.astype(float)))

    def absorb(self, batch: Batch, share: float) -> Memory:
        block = _known_rows(np.ascontiguousarray(self.space(batch.X)), batch, batch.train[0])
        return replace(self, blocks=[*self.blocks, block])

    def vote(self, queries: np.ndarray) -> np.ndarray:
        if not len(queries):
            return np.zeros((0, self.blocks[0].targets.shape[1]))
        distances, targets, weights = reduce(
            self._nearest_of, (self._search(queries, block) for block in self.blocks)
        )
        votes = weights / (distances + 1e-5)
        return (votes[:, None] @ targets)[:, 0] / votes.sum(1, keepdims=True)

    def _search(self, queries: np.ndarray, block: KnownRows) -> tuple[np.ndarray, ...]:
        count = min(self.n_neighbors, block.cells.members.shape[1])
        rows, distances = block.cells.nearest(queries, block.points, count)
        return distances, block.targets[rows], block.weights[rows]

    def _nearest_of(self, *candidates: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
        joined = [np.concatenate(parts, axis=1) for parts in zip(*candidates, strict=True)]
        best = np.argsort(joined[0], axis=1)[:, : self.n_neighbors]
        return tuple(part[np.arange(len(best))[:, None], best] for part in joined)
