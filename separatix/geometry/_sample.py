"""The small, class-aware sample on which every measure is taken."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from separatix._cohort.cohort import renumbered
from separatix._cohort.sampling import take_evenly, turns
from separatix._targets import Target
from separatix._targets.base import Words
from separatix._targets.classes import units_per_class

MAX_ROWS = 1200  # every pair of them gets a distance
NARROW = 256  # a sparse sample of so few columns takes about a megabyte when dense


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
    of_points = _fingerprints(points[rows], rng)
    of_targets = _fingerprints(target.values[rows].reshape(len(rows), -1), rng)
    keys = np.column_stack([units[rows], of_points, of_targets])
    _, first, copy_of = np.unique(keys, axis=0, return_index=True, return_inverse=True)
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
    """Return the lower median of the counts that are not zero."""
    counts = np.sort(counts[counts > 0])
    return int(counts[(len(counts) - 1) // 2]) if len(counts) else 0
