"""The distances within the sample: each row's neighbours, and how many directions the rows fill.

Unlike the probes' search, this keeps every distance, since the boundary and the landmarks read them too.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from separatix._solvers.neighbors import smallest

NEIGHBORS = 10
ROUNDING = 1e-6  # float32 error in a squared distance, relative to the squared lengths
TINY = 1e-30  # keeps a divisor above zero, in float32 too

_LEAST_GROWTH = 1e-4  # in log distance; the dimension divides by it
_ROWS_FOR_SPREAD = 64  # the sample is in random order, so its first rows stand for all


@dataclass(frozen=True)
class Neighborhoods:
    """Squared distances between rows, and each row's nearest rows from other units."""

    squared: np.ndarray  # (rows, rows)
    neighbors: np.ndarray  # (rows, k), nearest first
    radii: np.ndarray  # (rows, k) distances to them; 0 for a tie


@dataclass(frozen=True)
class Shape:
    """How many directions the rows fill."""

    effective_rank: float
    intrinsic_dimension: float | None
    distance_concentration: float
    tied_fraction: float


def centred_gram(points: Any) -> np.ndarray:
    """Return the inner products of the centred rows, without making sparse rows dense."""
    gram = points @ points.T
    if sparse.issparse(gram):
        gram = gram.toarray()
        gram -= gram[0].copy()  # makes identical rows exactly zero
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1, keepdims=True)
    return gram


def find_neighbors(gram: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> Neighborhoods:
    """Find up to ten neighbours a row: as many as the largest unit has outside itself."""
    n_rows = len(gram)
    lengths = gram.diagonal()
    largest_unit = np.bincount(units).max()
    squared = gram * np.float32(-2)
    squared += lengths
    squared += lengths[:, None]
    np.maximum(squared, 0, out=squared)
    # Ties break differently for each row, or discrete data would share the same few neighbours.
    ranked = squared + np.float32(ROUNDING * np.median(lengths) + TINY)
    jitter = 1 + rng.random(2 * n_rows - 1, np.float32) / 1000
    ranked *= sliding_window_view(jitter, n_rows)
    np.fill_diagonal(ranked, np.inf)
    if largest_unit > 1:
        ranked[units[:, None] == units] = np.inf
    k = min(NEIGHBORS, int(n_rows - largest_unit))
    each = np.arange(n_rows)[:, None]
    nearest = smallest(ranked, k)
    nearest = nearest[each, np.argsort(ranked[each, nearest], axis=1)]
    near = squared[each, nearest]
    is_apart = near > ROUNDING * lengths[:, None]
    return Neighborhoods(squared, nearest, np.sqrt(near * is_apart))


def measure_shape(gram: np.ndarray, space: Neighborhoods, n_columns: int) -> Shape:
    """Measure the rank, dimension and concentration of rows that are not all the same."""
    dimension = _intrinsic_dimension(space.radii)
    return Shape(
        effective_rank=float(np.clip(_participation_ratio(gram), 1, n_columns)),
        intrinsic_dimension=None if dimension is None else min(dimension, float(n_columns)),
        distance_concentration=_concentration(space.squared),
        tied_fraction=float(np.mean(space.radii[:, 0] == 0)),
    )


def _participation_ratio(gram: np.ndarray) -> float:
    """Return trace(C)² / trace(C²) of the covariance C, which needs no eigenvalues."""
    scaled = gram / gram.diagonal().mean()
    # Products of two different rows estimate trace(C²) without the bias of a small sample.
    np.fill_diagonal(scaled, 0)
    return len(gram) * (len(gram) - 1) / float(np.vdot(scaled, scaled))


def _intrinsic_dimension(radii: np.ndarray) -> float | None:
    """In d dimensions the log distance grows by 1 / (d * j) from neighbour j to the next."""
    k = radii.shape[1]
    inner = max(k // 2, 1)  # nearer ones are too often near-copies
    apart = radii[radii[:, inner - 1] > 0]
    if len(apart) < len(radii) / 2:
        return None
    widening = apart[:, -1] / apart[:, inner - 1]
    factors = np.maximum(widening, 1)
    growth = np.log(factors).mean()
    return float(np.sum(1 / np.arange(inner, k)) / growth) if growth > _LEAST_GROWTH else None


def _concentration(squared: np.ndarray) -> float:
    """Return 1 less the relative spread of one row's distances, for the median row."""
    distances = np.sqrt(squared[:_ROWS_FOR_SPREAD])
    is_itself = np.eye(len(distances), len(squared), dtype=bool)
    others = distances[~is_itself].reshape(len(distances), -1)
    spread = others.std(axis=1) / np.maximum(others.mean(axis=1), TINY)
    return float(np.clip(1 - np.median(spread), 0, 1))
