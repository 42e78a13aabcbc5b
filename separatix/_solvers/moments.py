"""Weighted, centred sums over each fold's training rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from separatix._arrays import Matrix, batches, dense
from separatix._spare_threads import share_tasks

_FEW_VECTORS = 5
_PRODUCTS_WORTH_A_THREAD = 1e8
_ROOM_FOR_SIGNAL = 1.3  # rates vary by their noise, and by what the columns explain


@dataclass(frozen=True)
class Moments:
    """Features X (rows, features), targets Y (outputs, rows), and which rows each fold trains on."""

    X: Matrix
    Y: np.ndarray
    row_weights: np.ndarray
    train: np.ndarray
    calm: np.ndarray | None = None  # how far each row counts in the sums; in a likelihood it counts in full
    exposures: np.ndarray | None = None  # of rates: a factor of the weights that is known precision

    def in_single(self) -> Moments:
        if self.X.dtype == np.float32:
            return self
        X, Y, row_weights = (part.astype(np.float32) for part in (self.X, self.Y, self.row_weights))
        return replace(self, X=X, Y=Y, row_weights=row_weights)

    @cached_property
    def _stretch(self) -> np.ndarray:
        """Make each fold's weights add up to its effective number of rows (Kish)."""
        own = self._own_weights
        return (self.train @ own) ** 2 / (self.train @ own**2) / (self.train @ self.row_weights)

    @cached_property
    def _own_weights(self) -> np.ndarray:
        if self.exposures is None:
            return self.row_weights
        return (self.row_weights / self.exposures).astype(self.row_weights.dtype)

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
        return product(self.weights, self.X) / self.size

    @cached_property
    def squares(self) -> np.ndarray:
        if "grams" in vars(self):
            return np.maximum(self.grams.diagonal(axis1=1, axis2=2), 0)
        return np.maximum(self.weights @ (self.X * self.X) - self.size * self.mean**2, 0)

    @cached_property
    def target_mean(self) -> np.ndarray:
        return self.weights @ self.Y.T / self.size

    @cached_property
    def target_squares(self) -> np.ndarray:
        squares = self.weights @ (self.Y**2).T - self.size * self.target_mean**2
        if self.exposures is not None:  # a few brief exposures rule those, but a rate's noise is known
            counted = self._own_weights * self.exposures
            mean_exposure = (self.train @ counted) / (self.train @ self._own_weights)
            noise = self.target_mean / mean_exposure[:, None]
            squares = np.minimum(squares, _ROOM_FOR_SIGNAL * self.size * noise)
        return np.maximum(squares, 1e-6 * self.size)

    @cached_property
    def cross(self) -> np.ndarray:
        """Products of the targets with the features, (folds, outputs, features)."""
        return self.against((self.Y - self.target_mean[:, :, None]) * self.weights[:, None])

    def against(self, values: np.ndarray) -> np.ndarray:
        """Multiply (folds, outputs, rows) by the centred features."""
        products = product(values, self.X)
        return products - values.sum(2, keepdims=True) * self.mean[:, None]

    def outputs(self, coef: np.ndarray, at_mean: np.ndarray) -> np.ndarray:
        """Return linear models' outputs (folds, outputs, rows), given their values at the mean row."""
        raw = product(coef, self.X.T)
        raw += self.intercept(coef, at_mean)[:, :, None]
        return raw

    def intercept(self, coef: np.ndarray, at_mean: np.ndarray) -> np.ndarray:
        return at_mean - np.vecdot(coef, self.mean[:, None])

    def gram_columns(self, columns: np.ndarray) -> np.ndarray:
        """Return one column of each fold's Gram matrix."""
        if "grams" in vars(self):
            return self.grams[np.arange(len(columns)), columns]
        return self.against((dense(self.X[:, columns]).T * self.weights)[:, None])[:, 0]

    @cached_property
    def grams(self) -> np.ndarray:
        """Each fold's Gram matrix."""
        roots = np.sqrt(self.row_weights * (1 if self.calm is None else self.calm))
        blocks, shares = _gram_blocks(self.train)
        n_features = self.X.shape[1]
        tasks = [(self.X, rows, None if (roots == 1).all() else roots) for rows in blocks]
        are_long = len(blocks[0]) * n_features**2 > _PRODUCTS_WORTH_A_THREAD
        of_blocks = np.reshape(share_tasks(_gram, tasks, are_long=are_long), (len(blocks), -1))
        shares = (shares * self._stretch[:, None]).astype(of_blocks.dtype)
        grams = (shares @ of_blocks).reshape(-1, n_features, n_features)
        for gram, total, mean in zip(grams, self.size * self.mean, self.mean, strict=True):
            gram -= total[:, None] * mean
        return grams


def _gram_blocks(train: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Return as few rows as will do, in blocks, and how often each fold counts each block."""
    n_folds = len(train)
    times_in = train.sum(0)
    if times_in.min() == times_in.max() < n_folds:  # repeated partitions: the total less the fold's own
        return [np.flatnonzero(~rows) for rows in train], 1 / (n_folds - times_in[0]) - np.eye(n_folds)
    if (train[1:] >= train[:-1]).all():  # each fold adds later rows
        return [np.flatnonzero(times_in == n_folds - fold) for fold in range(n_folds)], np.tri(n_folds)
    return [np.flatnonzero(rows) for rows in train], np.eye(n_folds)


def rows_of(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Copy some rows, in X's own layout."""
    return X.T.take(rows, axis=1).T if X.flags.f_contiguous else X.take(rows, axis=0)


def _gram(X: np.ndarray, rows: np.ndarray, roots: np.ndarray | None) -> np.ndarray:
    gram = np.zeros((X.shape[1], X.shape[1]), dtype=X.dtype)
    for part in batches(len(rows), X.shape[1], at_least=2 * X.shape[1]):
        block = rows_of(X, rows[part])
        if roots is not None:
            block *= roots[rows[part], None]
        gram += block.T @ block
    return gram


def product(vectors: np.ndarray, X: Matrix) -> np.ndarray:
    """Return ``vectors @ X``. For a few vectors, BLAS takes longer to repack X than to read it for each."""
    flat = vectors.reshape(-1, vectors.shape[-1])
    are_few = len(flat) <= _FEW_VECTORS and isinstance(X, np.ndarray)
    products = flat[:, None] @ X if are_few else np.ascontiguousarray(flat @ X)
    return products.reshape(*vectors.shape[:-1], -1)
