"""Fill missing cells from the rest of their row.

With only the column's mean in the gaps, a nonlinear probe would win by learning to impute.
"""

from dataclasses import dataclass

import numpy as np

MAX_IMPUTED_COLUMNS = 300  # the time grows as their cube
IMPUTATION_ROWS = 5000  # which measure a correlation to within 0.015
_STEPS = 8  # of conjugate gradients, which are exact for a row with so many gaps
_FARTHEST = 10  # deviations, so that one wild cell does not sway the others
_RIDGE = 0.02  # added to each eigenvalue, since collinear columns have some near zero
_TINY = 1e-30  # a row that has converged divides nothing by nothing


@dataclass(frozen=True)
class Imputation:
    """A joint normal model of the scaled columns."""

    mean: np.ndarray
    precision: np.ndarray

    def fill(self, values: np.ndarray, missing: np.ndarray) -> None:
        """Set the missing cells to their conditional means, by conjugate gradients on all rows at once."""
        rows = np.flatnonzero(missing.any(1))
        columns = np.flatnonzero(missing.any(0))
        shortfalls = self.mean - values[rows]
        offsets = np.where(missing[rows], 0, shortfalls).clip(-_FARTHEST, _FARTHEST)
        gaps = missing[np.ix_(rows, columns)]
        precision = self.precision[np.ix_(columns, columns)]
        left = gaps * (offsets @ self.precision[:, columns])
        found = np.zeros_like(left)
        direction = left
        size = np.vecdot(left, left)
        for _ in range(min(_STEPS, gaps.sum(1).max(initial=0))):
            pushed = gaps * (direction @ precision)
            length = (size / (np.vecdot(direction, pushed) + _TINY))[:, None]
            found = found + length * direction
            left = left - length * pushed
            before = size
            size = np.vecdot(left, left)
            direction = left + (size / (before + _TINY))[:, None] * direction
        values[missing] = (self.mean[columns] + found)[gaps]


def fit_imputation(values: np.ndarray, missing: np.ndarray, mean: np.ndarray) -> Imputation:
    """Estimate the covariances from the rows where both cells are present."""
    present = (~missing).astype(float)
    centred = np.where(missing, 0, values - mean).clip(-_FARTHEST, _FARTHEST)
    pairs = present.T @ present
    spectrum, vectors = np.linalg.eigh(centred.T @ centred / (pairs + 2))
    # Such a matrix need not be positive, and few rows for so many columns overstate its structure.
    floor = _RIDGE + values.shape[1] / len(values) - 2 * min(spectrum[0], 0)
    return Imputation(mean, (vectors / (np.maximum(spectrum, 0) + floor)) @ vectors.T)
