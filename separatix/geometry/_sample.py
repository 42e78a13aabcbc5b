"""The small, class-aware sample on which every measure is taken, and its rows' neighbours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from separatix._cohort.cohort import renumbered
from separatix._cohort.sampling import take_evenly, turns
from separatix._solvers.neighbors import smallest
from separatix._targets import Target
from separatix._targets.base import Words
from separatix._targets.classes import units_per_class

MAX_ROWS = 1200
NARROW = 256  # a sparse sample of so few columns takes about a megabyte when dense

NEIGHBORS = 10
ROUNDING = 1e-6  # float32 error in a squared distance, relative to the squared lengths


@dataclass(frozen=True)
class Sample:
    """Rows of the cohort in random order, with any kind of target in one form."""

    rows: np.ndarray  # positions in the cohort
    points: Any  # centred if dense
    targets: np.ndarray  # (rows, columns), centred
    weights: np.ndarray  # sum to 1, in equal shares for the classes
    units: np.ndarray  # codes from 0
    strata: np.ndarray  # class codes, or all 0
    peers: np.ndarray  # for each row, how many other units hold its class
    support: int  # how many units stand behind a typical class, label or target
    has_classes: bool
    words: Words

    def __len__(self) -> int:
        return len(self.rows)


def sample_size(n_rows: int) -> int:
    """Return all of 300 rows, 436 of 1,000 and 1,073 of 20,000: the work is the square of this."""
    return min(n_rows, int(55 * n_rows**0.3), MAX_ROWS)


def draw_sample(
    points: Any, target: Target, weights: np.ndarray, units: np.ndarray, rng: np.random.Generator
) -> Sample:
    """Draw as evenly from the classes, and from as many units, as the size allows."""
    strata = target.class_codes()
    rows = rng.permutation(np.flatnonzero(weights > 0))
    size = sample_size(len(rows))
    if size < len(rows):
        rows = rows[np.argsort(turns(units[rows]), kind="stable")]
        rows = rng.permutation(rows[take_evenly(strata[rows], size)])
    rows, weights = _merge_copies(points, target, weights, units, rows, rng)
    strata = strata[rows]
    units = renumbered(units[rows])
    target = target.take(rows)
    class_units = units_per_class(target, units)
    weights = weights / np.bincount(strata, weights)[strata]
    weights /= weights.sum()
    return Sample(
        rows=rows,
        points=_centred(points[rows]),
        targets=target.centred(weights).astype(np.float32),
        weights=weights,
        units=units,
        strata=strata,
        peers=class_units[strata] - 1,
        support=min(_typical(class_units), target.fewest_rows(), round(1 / (weights @ weights))),
        has_classes=target.class_names is not None,
        words=target.words,
    )


def _merge_copies(
    points: Any,
    target: Target,
    weights: np.ndarray,
    units: np.ndarray,
    rows: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Fold a unit's identical rows into one weight, or they would fill a neighbourhood between them."""
    if len(np.unique(units[rows])) == len(rows):
        return rows, weights[rows]
    keys = [_fingerprints(block, rng) for block in (points[rows], target.values[rows].reshape(len(rows), -1))]
    _, first, copy_of = np.unique(
        np.column_stack([units[rows], *keys]), axis=0, return_index=True, return_inverse=True
    )
    order = rng.permutation(len(first))
    return rows[first][order], np.bincount(copy_of.ravel(), weights[rows])[order]


def _fingerprints(block: Any, rng: np.random.Generator) -> np.ndarray:
    mix = rng.random(block.shape[1])
    # A dense BLAS product can give equal rows sums that differ in the last digit.
    return block @ mix if sparse.issparse(block) else (block * mix).sum(axis=1)


def _centred(points: Any) -> Any:
    if sparse.issparse(points):
        if points.shape[1] > NARROW:
            return sparse.csr_array(points)
        points = points.toarray()
    points = points - points[0]  # makes a constant column exactly zero
    return points - points.mean(axis=0)


def _typical(counts: np.ndarray) -> int:
    counts = np.sort(counts[counts > 0])
    return int(counts[(len(counts) - 1) // 2]) if len(counts) else 0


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
    nearest = smallest(ranked, k)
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
