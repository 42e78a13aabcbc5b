"""Nearest neighbours, by matrix products: among all references, or among those near the query's cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from separatix._arrays import batches, spread_rows, summing

_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly between 0 and 1
_MOST_STRIPS = 16  # references in each set whose minimum is taken
_N_CELLS = 64
# On public tables, searching so many finds 88% to 100% of the ten nearest, and the vote is as good.
_LEAST_SEARCHED = 1000
_SEARCHED_SHARE = 0.1
_ROWS_FOR_CELLS = 4000


def lift(points: np.ndarray, as_query: bool) -> np.ndarray:
    """Append two columns, so that a query times a reference is their squared distance."""
    lifted = np.ones((len(points), points.shape[1] + 2), dtype=points.dtype)
    np.multiply(points, -2 if as_query else 1, out=lifted[:, :-2])
    lifted[:, -2 if as_query else -1] = np.einsum("ij,ij->i", points, points)
    return lifted


def squared_distances(queries: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Return them as (queries, references), by one product. Rounding may leave some just below zero."""
    return lift(queries, as_query=True) @ lift(references, as_query=False).T


def kmeans_step(points: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Move each seed to the middle of the points that are nearest to it, and drop those with none."""
    closest = squared_distances(points, seeds).argmin(1)
    members = summing(closest, len(seeds), np.ones(len(points), dtype=points.dtype))
    counts = np.bincount(closest, minlength=len(seeds))
    return (members @ points)[counts > 0] / counts[counts > 0, None].astype(points.dtype)


@dataclass(frozen=True)
class InvertedFile:
    """An inverted file: for each cell's centre, the references in the cell and just beyond its borders."""

    centres: np.ndarray
    members: np.ndarray  # (cells, references)

    def nearest(self, queries: np.ndarray, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's nearest among its cell's members, as positions in ``points``."""
        asked = lift(queries, as_query=True)
        references = lift(points.astype(queries.dtype, copy=False), as_query=False)
        cells = (asked @ lift(self.centres, as_query=False).T).argmin(1)
        return _search(asked, references, self.members, cells, count)


def fit_inverted_file(points: np.ndarray, rows: np.ndarray) -> InvertedFile:
    """Index these rows of ``points``. A few thousand are one cell, so their search is exact."""
    n_searched = max(_LEAST_SEARCHED, int(_SEARCHED_SHARE * len(rows)))
    if len(rows) <= 3 * n_searched:
        return InvertedFile(points[:1], rows[None])
    references = points[rows]
    sample = references[spread_rows(len(rows), _ROWS_FOR_CELLS)]
    centres = kmeans_step(sample, sample[spread_rows(len(sample), _N_CELLS)])
    beyond = squared_distances(centres, references)
    beyond -= beyond.min(0)
    return InvertedFile(centres, rows[np.sort(smallest(beyond, n_searched), axis=1)])


def nearest(queries: np.ndarray, references: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of each query's ``count`` nearest references, and the squared distances."""
    everyone = np.arange(len(references))[None]
    cells = np.zeros(len(queries), dtype=np.intp)
    return _search(lift(queries, as_query=True), lift(references, as_query=False), everyone, cells, count)


def _search(
    queries: np.ndarray, references: np.ndarray, members: np.ndarray, cells: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Search the members of each query's cell. The queries and the references are lifted."""
    strips = int(np.clip(np.sqrt(members.shape[1] / count) // 2, 1, _MOST_STRIPS))
    members = np.hstack([members, np.full((len(members), -members.shape[1] % strips), -1)])
    padding = np.zeros((1, references.shape[1]), dtype=references.dtype)
    padding[0, -1] = np.finfo(references.dtype).max / 2  # far from everything
    references = np.concatenate([references, padding])
    positions = np.empty((len(queries), count), dtype=np.intp)
    distances = np.empty(positions.shape, dtype=queries.dtype)
    for rows, to_members in _distances(queries, references, members, cells):
        positions[rows], distances[rows] = _least(to_members, count, strips)
    positions += cells[:, None] * members.shape[1]
    return members.take(positions), np.maximum(distances, 0, out=distances)


def _distances(
    queries: np.ndarray, references: np.ndarray, members: np.ndarray, cells: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield some queries and their distances to their cells' members. Small cells share a batch."""
    order = np.argsort(cells, kind="stable")
    searched = lru_cache(maxsize=1)(lambda cell: references.take(members[cell], axis=0).T)
    for part in batches(len(order), members.shape[1], at_least=16):
        rows = order[part]
        asked = queries.take(rows, axis=0)
        found, starts = np.unique(cells[rows], return_index=True)
        distances = np.empty((len(rows), members.shape[1]), dtype=queries.dtype)
        for cell, (start, stop) in zip(found.tolist(), pairwise([*starts.tolist(), len(rows)]), strict=True):
            np.matmul(asked[start:stop], searched(cell), out=distances[start:stop])
        yield rows, distances


def _least(distances: np.ndarray, count: int, strips: int) -> tuple[np.ndarray, np.ndarray]:
    """Minima are far cheaper than selection, and the nearest rows lie in the sets with the least minima."""
    n_rows, width = distances.shape
    n_sets = width // strips
    sets = smallest(_bits(distances).reshape(n_rows, strips, n_sets).min(1), count)
    members = np.tile(sets, strips) + np.arange(0, width, n_sets).repeat(count)
    rows = np.arange(n_rows)[:, None]
    near = distances.take(members + rows * width)
    best = smallest(near, count) + rows * near.shape[1]
    return members.take(best), near.take(best)


def smallest(distances: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of each row's ``count`` smallest distances, in no order.

    Positive floats sort as their bits do. With its position in its last bits, each distance takes that
    along through a plain partition, which is several times as fast as ``argpartition``.
    """
    labels, positions = _shuffled_labels(distances.shape[1])
    last_bits = (1 << len(labels).bit_length()) - 1
    keys = _bits(distances) | last_bits
    keys -= labels
    keys.partition(count - 1, axis=1)
    found = ~keys[:, :count]
    found &= last_bits
    return positions.take(found)


def _bits(distances: np.ndarray) -> np.ndarray:
    return distances.view(f"i{distances.itemsize}")


@lru_cache(maxsize=256)
def _shuffled_labels(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a label for each position and the way back, so that ties do not favour a file's first rows."""
    positions = np.argsort(np.arange(count) * _GOLDEN % 1)
    labels = np.argsort(positions).astype(np.int32)
    return labels, positions
