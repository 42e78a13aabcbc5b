"""One problem on several folds, with the narrow views of it that the probes share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from separatix._arrays import Matrix
from separatix._cohort.folds import Splits
from separatix._cohort.preparation import Layout
from separatix._cohort.scaling import NARROW
from separatix._probes.inner_folds import deal_parts, unit_codes
from separatix._probes.levels import N_PARTS, Levels, Statistics, find_levels, fit_statistics
from separatix._probes.views import (
    Base,
    Pool,
    Projection,
    Residuals,
    Space,
    fit_pool,
    fit_projection,
    fit_space,
    scaled_residuals,
)
from separatix._solvers.losses import Loss
from separatix._solvers.moments import Moments
from separatix._solvers.ridge import fit_ridge
from separatix._targets import Head, Target

_WIDE_POOL = 48  # columns of wide data that each fold keeps, beside the leading directions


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
    layout: Layout | None = None  # without it, no column is read as levels
    units: np.ndarray | None = None  # rows with one code are alike, so they never test each other
    unfavoured: np.ndarray | None = None  # the weights before any class was favoured
    exposures: np.ndarray | None = None  # of rates; the weights include them

    def __sizeof__(self) -> int:
        """Dask sends a large argument to its workers only once, and this is how it tells."""
        return 4 * self.X.size + self.Y.nbytes

    def moments(self, features: Matrix) -> Moments:
        dtype = features.dtype
        Y = self.Y.astype(dtype, copy=False)
        return Moments(
            features, Y, self.weights.astype(dtype, copy=False), self.train, exposures=self.exposures
        )

    def held_out(self, raw: np.ndarray) -> list[np.ndarray]:
        """Turn raw outputs (folds, outputs, rows) into each fold's predictions (test rows, outputs)."""
        return [self.loss.mean(fold[:, test]).T for fold, test in zip(raw, self.tests, strict=True)]

    def in_row_order(self, held_out: list[np.ndarray]) -> np.ndarray:
        """Join the predictions of folds that test each row once."""
        return np.concatenate(held_out)[self._places]

    @cached_property
    def _places(self) -> np.ndarray:
        return np.argsort(np.concatenate(self.tests))

    @property
    def real_weights(self) -> np.ndarray:
        return self.weights if self.unfavoured is None else self.unfavoured

    @cached_property
    def parts(self) -> np.ndarray:
        """Each row's inner part, for what a fold must learn from some of its rows and try on others."""
        n_rows = len(self.weights)
        codes = np.arange(n_rows) if self.units is None else unit_codes(self.units, N_PARTS)
        return deal_parts(codes, N_PARTS, self.seed)

    @cached_property
    def levels(self) -> Levels:
        nothing = Layout(np.zeros(0), np.zeros(0), [], np.zeros(0, dtype=np.intp))
        return find_levels(self.X, self.layout or nothing)

    @cached_property
    def _statistics(self) -> list[tuple[Statistics, Statistics]]:
        found = self.levels(self.X)
        return [
            fit_statistics(self.levels, found, self.Y, self.real_weights * rows, self.parts, self.loss)
            for rows in self.train
        ]

    @property
    def tree_statistics(self) -> list[Statistics]:
        return [for_trees for for_trees, _ in self._statistics]

    @property
    def linear_statistics(self) -> list[Statistics]:
        return [for_linear for _, for_linear in self._statistics]

    def with_statistics(self, features: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Append every fold's linear statistics, and return each fold's prior sizes, zero for the others'."""
        blocks = [each.values for each in self.linear_statistics]
        owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        scale = np.broadcast_to(scale, (len(blocks), features.shape[1]))
        if not len(owners):
            return features, scale
        is_own = owners == np.arange(len(blocks))[:, None]
        return np.hstack([features, *blocks]), np.hstack([scale, is_own])

    @cached_property
    def columns(self) -> np.ndarray:
        """Those that the narrow views draw on: all but the indicators of thin levels."""
        kept = np.delete(np.arange(self.X.shape[1]), self.levels.thin_columns)
        return kept if len(kept) else np.zeros(1, dtype=np.intp)

    @cached_property
    def _usable(self) -> Matrix:
        return self.X if len(self.columns) == self.X.shape[1] else self.X[:, self.columns]

    @property
    def is_wide(self) -> bool:
        return len(self.columns) > NARROW

    @property
    def is_narrowed(self) -> bool:
        """Whether the smooth probes' linear part is anything other than the columns."""
        has_statistics = any(each.values.size for each in self.linear_statistics)
        return self.is_wide or has_statistics or len(self.columns) < self.X.shape[1]

    def best_columns(self, width: int) -> Pool:
        """Return each fold's ``width`` most promising columns."""
        pool = fit_pool(self.moments(self._usable), width)
        return replace(pool, columns=self.columns[pool.columns])

    @cached_property
    def projection(self) -> Projection:
        projection = fit_projection(self._usable, NARROW, self.seed)
        return projection if self._usable is self.X else replace(projection, columns=self.columns)

    @cached_property
    def space(self) -> Space:
        return fit_space(self.X, self.projection)

    @cached_property
    def points(self) -> np.ndarray:
        """The rows in the space where distances are measured."""
        return np.ascontiguousarray(self.space(self.X))

    @cached_property
    def pool(self) -> Pool:
        return self.best_columns(_WIDE_POOL if self.is_wide else NARROW)

    @cached_property
    def base(self) -> Base:
        return Base(self.pool, self.projection)

    @cached_property
    def residuals(self) -> Residuals:
        features, allowed = self.with_statistics(self.base(self.X), self.base.allowed())
        moments = self.moments(features)
        ridge = fit_ridge(moments, allowed.astype(np.float32), self.loss.coupled)
        return scaled_residuals(moments, moments.outputs(ridge.coef(), moments.target_mean), self.seed)


def make_batch(
    X: Matrix,
    target: Target,
    weights: np.ndarray,
    head: Head,
    splits: Splits | None,
    seed: int,
    layout: Layout | None = None,
    units: np.ndarray | None = None,
) -> Batch:
    """Encode the target for the solvers. With no splits, the batch is one fit on every row."""
    splits = splits or ((np.arange(len(target)), np.arange(0)),)
    Y, favoured = head.encode(target, weights)
    exposures = head.exposures(target)
    return Batch(
        X,
        np.ascontiguousarray(Y, dtype=np.float32),
        _about_one(favoured),
        head.loss,
        training_mask(splits, len(target)),
        tuple(test for _, test in splits),
        seed,
        layout,
        units,
        _about_one(weights if exposures is None else favoured),
        None if exposures is None else exposures.astype(np.float32),
    )


def training_mask(splits: Splits, n_rows: int) -> np.ndarray:
    """Mark each fold's training rows, (folds, rows)."""
    mask = np.zeros((len(splits), n_rows), dtype=bool)
    for fold, (train, _) in enumerate(splits):
        mask[fold, train] = True
    return mask


def _about_one(weights: np.ndarray) -> np.ndarray:
    return np.maximum(weights / weights.mean(), 1e-12).astype(np.float32)
