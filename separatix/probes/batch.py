"""One problem on several folds, with the work that the probes share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatix._arrays import Matrix
from separatix._cohort.folds import Splits
from separatix._cohort.scaling import NARROW
from separatix._targets import Head, Target
from separatix.probes.solvers.losses import Loss
from separatix.probes.solvers.moments import Moments
from separatix.probes.solvers.ridge import fit_ridge
from separatix.probes.views import (
    Pool,
    Projection,
    Residuals,
    Space,
    fit_pool,
    fit_projection,
    fit_space,
    scaled_residuals,
)

_WIDE_POOL = 48


@dataclass(frozen=True)
class Base:
    """A smooth probe's linear part: every column, or for wide data the pool and the leading directions."""

    pool: Pool
    projection: Projection

    def __call__(self, X: Matrix) -> np.ndarray:
        return self.pool(X) if self.projection.axes is None else np.hstack([self.pool(X), self.projection(X)])

    def allowed(self) -> np.ndarray:
        n_directions = 0 if self.projection.axes is None else self.projection.axes.shape[1]
        return np.hstack([self.pool.allowed, np.ones((len(self.pool.allowed), n_directions), dtype=bool)])


@dataclass(frozen=True)
class Batch:
    """Scaled columns X, targets Y (outputs, rows) and weights, with each fold's training and test rows."""

    X: Matrix
    Y: np.ndarray
    weights: np.ndarray
    loss: Loss
    train: np.ndarray  # (folds, rows), boolean
    tests: tuple[np.ndarray, ...]
    seed: int

    def __sizeof__(self) -> int:
        """Dask sends a large argument to its workers only once, and this is how it tells."""
        return 4 * self.X.size + self.Y.nbytes

    def moments(self, features: Matrix) -> Moments:
        dtype = features.dtype
        return Moments(
            features, self.Y.astype(dtype, copy=False), self.weights.astype(dtype, copy=False), self.train
        )

    def held_out(self, raw: np.ndarray) -> list[np.ndarray]:
        """Turn raw outputs (folds, outputs, rows) into each fold's predictions (test rows, outputs)."""
        return [self.loss.mean(fold[:, test]).T for fold, test in zip(raw, self.tests, strict=True)]

    @property
    def is_wide(self) -> bool:
        return self.X.shape[1] > NARROW

    @cached_property
    def projection(self) -> Projection:
        return fit_projection(self.X, NARROW, self.seed)

    @cached_property
    def space(self) -> Space:
        return fit_space(self.X, self.projection)

    @cached_property
    def points(self) -> np.ndarray:
        """The rows in the space where distances are measured."""
        return self.space(self.X)

    @cached_property
    def pool(self) -> Pool:
        return fit_pool(self.moments(self.X), _WIDE_POOL if self.is_wide else NARROW)

    @cached_property
    def base(self) -> Base:
        return Base(self.pool, self.projection)

    @cached_property
    def residuals(self) -> Residuals:
        moments = self.moments(self.base(self.X))
        ridge = fit_ridge(moments, self.base.allowed().astype(np.float32), self.loss.coupled)
        return scaled_residuals(moments, moments.outputs(ridge.coef(), moments.target_mean), self.seed)


def make_batch(
    X: Matrix, target: Target, weights: np.ndarray, head: Head, splits: Splits | None, seed: int
) -> Batch:
    """Encode the target for the solvers. With no splits, the batch is one fit on every row."""
    splits = splits or ((np.arange(len(target)), np.arange(0)),)
    Y, weights = head.encode(target, weights)
    train = np.zeros((len(splits), len(target)), dtype=bool)
    for fold, (rows, _) in enumerate(splits):
        train[fold, rows] = True
    weights = np.maximum(weights / weights.mean(), 1e-12).astype(np.float32)
    return Batch(
        X,
        np.ascontiguousarray(Y, dtype=np.float32),
        weights,
        head.loss,
        train,
        tuple(test for _, test in splits),
        seed,
    )
