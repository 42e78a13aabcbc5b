"""Nearest neighbours, by matrix products: among all references, or among those near the query's cell."""

from dataclasses import dataclass

import numpy as np

from separatix._arrays import spread_rows, summing

_CELLS_AT_ONCE = 500_000
_STRIPS = 16
_N_CELLS = 64
# On public tables, searching so many finds 88% to 100% of the ten nearest, and the vote is as good.
_LEAST_SEARCHED = 1000
_SEARCHED_SHARE = 0.1
_ROWS_FOR_CELLS = 4000


def lift(points: np.ndarray, as_query: bool) -> np.ndarray:
    """Append two columns, so that a query times a reference is their squared distance."""
    squares, ones = np.vecdot(points, points)[:, None], np.ones((len(points), 1), dtype=points.dtype)
    return np.hstack([-2 * points, squares, ones] if as_query else [points, ones, squares])


def squared_distances(queries: np.ndarray, references: np.ndarray) -> np.ndarray:
    distances = lift(queries, True) @ lift(references, False).T
    return np.maximum(distances, 0, out=distances)


def kmeans_step(points: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Move each seed to the middle of the points that are nearest to it, and drop those with none."""
    closest = (lift(points, True) @ lift(seeds, False).T).argmin(1)
    members = summing(closest, len(seeds), np.ones(len(points), dtype=points.dtype))
    counts = np.bincount(closest, minlength=len(seeds))
    return (members @ points)[counts > 0] / counts[counts > 0, None].astype(points.dtype)


@dataclass(frozen=True)
class InvertedFile:
    """An inverted file: for each cell's centre, the references in the cell and just beyond its borders."""

    centres: np.ndarray
    members: list[np.ndarray]

    def nearest(self, queries: np.ndarray, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's nearest among its cell's members, as positions in ``points``."""
        cells = squared_distances(queries, self.centres).argmin(1)
        positions = np.empty((len(queries), count), dtype=np.intp)
        distances = np.empty(positions.shape, dtype=queries.dtype)
        for cell in np.unique(cells):
            asking = np.flatnonzero(cells == cell)
            members = self.members[cell]
            references = points.take(members, axis=0).astype(queries.dtype, copy=False)
            at, distances[asking] = nearest(queries[asking], references, count)
            positions[asking] = members[at]
        return positions, distances


def fit_inverted_file(points: np.ndarray, rows: np.ndarray) -> InvertedFile:
    """Index these rows of ``points``. A few thousand are one cell, so their search is exact."""
    n_searched = max(_LEAST_SEARCHED, int(_SEARCHED_SHARE * len(rows)))
    if len(rows) <= 3 * n_searched:
        return InvertedFile(points[:1], [rows])
    references = points[rows]
    sample = references[spread_rows(len(rows), _ROWS_FOR_CELLS)]
    centres = kmeans_step(sample, sample[spread_rows(len(sample), _N_CELLS)])
    beyond = squared_distances(centres, references)
    beyond -= beyond.min(0)
    reach = np.partition(beyond, n_searched, axis=1)[:, n_searched]
    return InvertedFile(centres, [rows[own <= limit] for own, limit in zip(beyond, reach, strict=True)])


def nearest(queries: np.ndarray, references: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of each query's ``count`` nearest references, and the squared distances."""
    strips = int(np.clip(np.sqrt(len(references) / count) // 2, 1, _STRIPS))
    lifted = np.zeros(
        (-(-len(references) // strips) * strips, references.shape[1] + 2), dtype=references.dtype
    )
    lifted[: len(references)] = lift(references, False)
    lifted[len(references) :, -1] = np.finfo(lifted.dtype).max / 2  # padding, far from everything
    step, queries = max(16, _CELLS_AT_ONCE // len(lifted)), lift(queries, True)
    found = [
        _smallest(queries[at : at + step] @ lifted.T, count, strips) for at in range(0, len(queries), step)
    ]
    positions, distances = zip(*found, strict=True)
    return np.concatenate(positions), np.maximum(np.concatenate(distances), 0)


def _smallest(distances: np.ndarray, count: int, strips: int) -> tuple[np.ndarray, np.ndarray]:
    """Minima are far cheaper than selection, and the nearest rows lie in the sets with the least minima."""
    n_queries, n_sets = len(distances), distances.shape[1] // strips
    minima = distances.reshape(n_queries, strips, n_sets).min(1)
    sets = np.argpartition(minima, count - 1, axis=1)[:, :count]
    members = (sets[:, None] + n_sets * np.arange(strips)[:, None]).reshape(n_queries, -1)
    rows = np.arange(n_queries)[:, None]
    near = distances.take(members + rows * distances.shape[1])
    best = np.argpartition(near, count - 1, axis=1)[:, :count]
    return members[rows, best], near[rows, best]
