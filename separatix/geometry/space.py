"""Distances, nearest neighbours, and what they say about the rows without the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

NEIGHBORS = 10
ROUNDING = 1e-6  # float32 error in a squared distance, relative to the squared lengths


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
    n_rows, lengths, largest = len(gram), gram.diagonal(), np.bincount(units).max()
    squared = gram * np.float32(-2)
    squared += lengths
    squared += lengths[:, None]
    np.maximum(squared, 0, out=squared)
    # Ties break differently for each row, or discrete data would share the same few neighbours.
    ranked = squared + np.float32(ROUNDING * np.median(lengths) + 1e-30)
    ranked *= sliding_window_view(1 + rng.random(2 * n_rows - 1, np.float32) / 1000, n_rows)
    np.fill_diagonal(ranked, np.inf)
    if largest > 1:
        ranked[units[:, None] == units] = np.inf
    k, each = min(NEIGHBORS, n_rows - largest), np.arange(n_rows)[:, None]
    nearest = np.argpartition(ranked, k - 1, axis=1)[:, :k]
    nearest = nearest[each, np.argsort(ranked[each, nearest], axis=1)]
    near = squared[each, nearest]
    return Neighborhoods(squared, nearest, np.sqrt(near * (near > ROUNDING * lengths[:, None])))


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
    growth = np.log(np.maximum(apart[:, -1] / apart[:, inner - 1], 1)).mean()
    return float(np.sum(1 / np.arange(inner, k)) / growth) if growth > 1e-4 else None


def _concentration(squared: np.ndarray) -> float:
    """Return 1 less the relative spread of one row's distances, for the median row."""
    distances = np.sqrt(squared[:64])
    others = distances[~np.eye(len(distances), len(squared), dtype=bool)].reshape(len(distances), -1)
    spread = others.std(axis=1) / np.maximum(others.mean(axis=1), 1e-30)
    return float(np.clip(1 - np.median(spread), 0, 1))
