"""Weighted, centred sums over each fold's training rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from separatix._arrays import Matrix, dense


@dataclass(frozen=True)
class Moments:
    """Features X (rows, features), targets Y (outputs, rows), and which rows each fold trains on."""

    X: Matrix
    Y: np.ndarray
    row_weights: np.ndarray
    train: np.ndarray
    calm: np.ndarray | None = None  # how far each row counts in the sums; in a likelihood it counts in full

    def in_single(self) -> "Moments":
        if self.X.dtype == np.float32:
            return self
        X, Y, row_weights = (part.astype(np.float32) for part in (self.X, self.Y, self.row_weights))
        return replace(self, X=X, Y=Y, row_weights=row_weights)

    @cached_property
    def _stretch(self) -> np.ndarray:
        """Make each fold's weights add up to its effective number of rows (Kish)."""
        return (self.train @ self.row_weights) / (self.train @ self.row_weights**2)

    @cached_property
    def full_weights(self) -> np.ndarray:
        return self.train * self.row_weights * self._stretch[:, None]

    @cached_property
    def weights(self) -> np.ndarray:
        return self.full_weights if self.calm is None else self.full_weights * self.calm

    @cached_property
    def size(self) -> np.ndarray:
        return self.weights.sum(1, keepdims=True)

    @cached_property
    def mean(self) -> np.ndarray:
        return self.weights @ self.X / self.size

    @cached_property
    def squares(self) -> np.ndarray:
        return np.maximum(self.weights @ (self.X * self.X) - self.size * self.mean**2, 0)

    @cached_property
    def target_mean(self) -> np.ndarray:
        return self.weights @ self.Y.T / self.size

    @cached_property
    def target_squares(self) -> np.ndarray:
        return np.maximum(self.weights @ (self.Y**2).T - self.size * self.target_mean**2, 1e-6 * self.size)

    @cached_property
    def cross(self) -> np.ndarray:
        """Products of the targets with the features, (folds, outputs, features)."""
        return self.against((self.Y - self.target_mean[:, :, None]) * self.weights[:, None])

    def against(self, values: np.ndarray) -> np.ndarray:
        """Multiply (folds, outputs, rows) by the centred features."""
        products = (values.reshape(-1, values.shape[2]) @ self.X).reshape(*values.shape[:2], -1)
        return products - values.sum(2, keepdims=True) * self.mean[:, None]

    def outputs(self, coef: np.ndarray, at_mean: np.ndarray) -> np.ndarray:
        """Return linear models' outputs (folds, outputs, rows), given their values at the mean row."""
        raw = np.ascontiguousarray(coef.reshape(-1, coef.shape[2]) @ self.X.T).reshape(*coef.shape[:2], -1)
        raw += self.intercept(coef, at_mean)[:, :, None]
        return raw

    def intercept(self, coef: np.ndarray, at_mean: np.ndarray) -> np.ndarray:
        return at_mean - np.vecdot(coef, self.mean[:, None])

    def gram_columns(self, columns: np.ndarray) -> np.ndarray:
        """Return one column of each fold's Gram matrix."""
        return self.against((dense(self.X[:, columns]).T * self.weights)[:, None])[:, 0]

    def grams(self) -> np.ndarray:
        """Return each fold's Gram matrix: in a partition, the total less the fold's own block."""
        rooted = self.X * np.sqrt(self.row_weights * (1 if self.calm is None else self.calm))[:, None]
        times_out = (~self.train).sum(0)
        if times_out.min() == times_out.max() > 0:
            blocks = np.array([_gram(rooted[~rows]) for rows in self.train])
            grams = np.subtract(blocks.sum(0) / int(times_out[0]), blocks, out=blocks)
        else:
            grams = np.array([_gram(rooted[rows]) for rows in self.train])
        grams *= self._stretch[:, None, None]
        grams -= (self.size * self.mean)[:, :, None] * self.mean[:, None]
        return grams


def _gram(block: np.ndarray) -> np.ndarray:
    return block.T @ block
