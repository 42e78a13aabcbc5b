"""Partial least squares from cross-products, for many fits at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatix._arrays import ratio

# A sum of squares below this share of its total is what rounding left of zero.
NEGLIGIBLE = 1e-12

_SINGULAR = 1e-10  # per row; a component with less covariance or variance than this ends its fit


# Fits lie on the first axis and columns on the last.


@dataclass(frozen=True)
class Block:
    """Standardised descriptors (rows, columns)."""

    values: np.ndarray

    @cached_property
    def squares(self) -> np.ndarray:
        return np.einsum("ij,ij->j", self.values, self.values)

    @cached_property
    def _gram(self) -> np.ndarray:
        return self.values.T @ self.values

    def gram_times(self, vectors: np.ndarray) -> np.ndarray:
        """Return ``vectors @ X'X``, by the cheaper way."""
        rows, columns = self.values.shape
        return vectors @ self._gram if columns <= rows else (vectors @ self.values.T) @ self.values

    def fit(self, cross: np.ndarray, n_components: int) -> tuple[np.ndarray, np.ndarray]:
        """Fit the responses whose ``y'X`` is ``cross``, as :func:`fit_pls` does."""
        return fit_pls(self.gram_times, cross, n_components, len(self.values))

    def selectivity(self, coefficients: np.ndarray) -> np.ndarray:
        """Return each column's selectivity ratio against each fit's predictions."""
        cross = self.gram_times(coefficients)
        return explained_over_residual(ratio(cross**2, _dot(cross, coefficients)), self.squares)


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", left, right)[:, None]


def fit_pls(
    gram_times: Callable[[np.ndarray], np.ndarray], cross: np.ndarray, n_components: int, rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each fit's coefficients and its number of components. A fit stops where it turns singular."""
    coefficients = np.zeros_like(cross)
    fitted = np.zeros((len(cross), 1), dtype=int)
    earlier: list[tuple[np.ndarray, np.ndarray]] = []
    for component in range(n_components):
        length = np.sqrt(_dot(cross, cross))
        direction = ratio(cross, length)
        for rotation, loading in earlier:
            direction -= _dot(loading, direction) * rotation
        image = gram_times(direction)
        variance = _dot(direction, image)
        alive = (fitted == component) & (np.minimum(length, variance) > _SINGULAR * rows)
        inverse = ratio(alive, variance)
        step = _dot(direction, cross) * inverse
        coefficients += step * direction
        cross = cross - step * image
        fitted += alive
        earlier.append((direction, image * inverse))
    return coefficients, fitted[:, 0]


def explained_over_residual(explained: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Return the selectivity ratio: infinite without a residual, and 0 for a constant column."""
    residual = total - explained
    return np.where(total > 0, ratio(explained, residual * (residual > NEGLIGIBLE * total), np.inf), 0.0)
