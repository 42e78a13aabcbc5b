"""Rows that were copied or oversampled, as against rows that repeat by chance."""

import numpy as np
from scipy import sparse

from separatix.data.matrices import Matrix, filled_columns, take_columns

# A row is no chance repeat if it is this many times commoner than its two halves would make it.
_SURPRISE = 15


def hash_rows(X: Matrix) -> np.ndarray:
    """Return a 64-bit number for each row, the same for equal rows."""
    salt = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) * 2 + 1
    if sparse.issparse(X):
        running = np.r_[np.uint64(0), np.cumsum(_bits(X.data) * salt[X.indices])]
        return np.diff(running[X.indptr])
    step = max(1, 100_000 // max(1, X.shape[1]))
    return np.concatenate([_bits(X[start : start + step]) @ salt for start in range(0, len(X), step)])


def _bits(values: np.ndarray) -> np.ndarray:
    bits = np.add(values, 0.0, dtype=float).view(np.uint64)  # adding zero makes -0.0 equal 0.0
    return bits ^ (bits >> np.uint64(32))  # round numbers differ only in their top bits


def find_copies(X: Matrix, y: np.ndarray) -> np.ndarray | None:
    """Return the position of each row's first copy, or None if no row is a copy."""
    _, first, pattern, counts = np.unique(
        hash_rows(X), return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) == len(pattern):
        return None
    copied = counts[pattern] > 1
    if not _has_measured_column(X[first]):
        half = X.shape[1] // 2
        by_chance = _frequency(X[:, :half]) * _frequency(X[:, half:]) / len(pattern)
        copied &= counts[pattern] > _SURPRISE * by_chance
    source = np.where(copied, first[pattern], np.arange(len(pattern)))
    return source if _targets_agree(source, y) else None


def _frequency(X: Matrix) -> np.ndarray:
    _, pattern, counts = np.unique(hash_rows(X), return_inverse=True, return_counts=True)
    return counts[pattern]


def _has_measured_column(distinct_rows: Matrix) -> bool:
    """Say whether some column is so fine-grained that its values would hardly repeat by chance."""
    values = take_columns(distinct_rows, filled_columns(distinct_rows))[:2000]
    steps = np.diff(np.sort(values, axis=0), axis=0)
    moved = steps > 0
    finest = np.where(moved, steps, np.inf).min(0, initial=np.inf)
    n_values, n_possible = moved.sum(0) + 1, np.where(moved, steps, 0).sum(0) / finest
    return bool(((n_values >= max(8, len(values) / 2)) & (n_possible > 3 * n_values)).any())


def _targets_agree(source: np.ndarray, y: np.ndarray) -> bool:
    """Copies share their target; fresh measurements at the same settings do not."""
    later = source != np.arange(len(source))
    if not later.any():
        return False
    outcome = hash_rows(y.reshape(len(y), -1))
    commonness = _frequency(y.reshape(len(y), -1))[later] / len(y)
    return bool((outcome != outcome[source])[later].mean() <= 0.4 * (1 - commonness).mean())


def merge_copies(source: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first of each set of copies with one target, and each row's position among those."""
    keys = hash_rows(np.column_stack([source, y]))
    _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
    return np.unique(first[pattern], return_inverse=True)
