"""Fill missing cells from the other columns.

With only the column's mean in the gaps, a nonlinear probe would win by learning to impute.
"""

from dataclasses import dataclass

import numpy as np

MAX_COLUMNS = 300
_STEPS = 8


@dataclass(frozen=True)
class Imputation:
    """A joint normal model of the scaled columns."""

    mean: np.ndarray
    precision: np.ndarray

    def fill(self, values: np.ndarray, missing: np.ndarray) -> None:
        """Set the missing cells to their conditional means, by conjugate gradients on all rows at once."""
        rows = np.flatnonzero(missing.any(1))
        gaps = missing[rows]
        left = gaps * (np.where(gaps, 0, self.mean - values[rows]).clip(-10, 10) @ self.precision)
        found, direction, size = np.zeros_like(left), left, np.vecdot(left, left)
        for _ in range(min(_STEPS, gaps.sum(1).max(initial=0))):
            pushed = gaps * (direction @ self.precision)
            length = (size / (np.vecdot(direction, pushed) + 1e-30))[:, None]
            found, left = found + length * direction, left - length * pushed
            before, size = size, np.vecdot(left, left)
            direction = left + (size / (before + 1e-30))[:, None] * direction
        values[missing] = (self.mean + found)[gaps]


def fit_imputation(values: np.ndarray, missing: np.ndarray, mean: np.ndarray) -> Imputation:
    """Estimate the covariances from the rows where both cells are present."""
    present, centred = (~missing).astype(float), np.where(missing, 0, values - mean).clip(-10, 10)
    pairs = present.T @ present
    spectrum, vectors = np.linalg.eigh(centred.T @ centred / (pairs + 2))
    # Such a matrix need not be positive, and few rows for so many columns overstate its structure.
    floor = 0.02 + values.shape[1] / len(values) - 2 * min(spectrum[0], 0)
    return Imputation(mean, (vectors / (np.maximum(spectrum, 0) + floor)) @ vectors.T)
