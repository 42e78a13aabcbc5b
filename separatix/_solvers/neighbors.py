"""Exact nearest neighbours, by matrix products."""

import numpy as np

_CELLS_AT_ONCE = 500_000
_STRIPS = 16


def lift(points: np.ndarray, as_query: bool) -> np.ndarray:
    """Append two columns, so that a query times a reference is their squared distance."""
    squares, ones = np.vecdot(points, points)[:, None], np.ones((len(points), 1), dtype=points.dtype)
    return np.hstack([-2 * points, squares, ones] if as_query else [points, ones, squares])


def squared_distances(queries: np.ndarray, references: np.ndarray) -> np.ndarray:
    distances = lift(queries, True) @ lift(references, False).T
    return np.maximum(distances, 0, out=distances)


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
