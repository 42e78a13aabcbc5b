"""One problem on several folds, with the narrow views of it that the probes share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.utils.extmath import randomized_svd

from separatix._arrays import Matrix, dense, spread_rows, take_columns
from separatix._cohort.folds import Splits
from separatix._cohort.scaling import NARROW
from separatix._solvers.losses import Loss
from separatix._solvers.moments import Moments, top_mask
from separatix._solvers.ridge import fit_ridge
from separatix._targets import Head, Target

_ROWS_FOR_COMPONENTS = 2000
_ROWS_FOR_SCREENING = 4000

_WIDE_POOL = 48


@dataclass(frozen=True)
class Projection:
    """The leading principal directions of the columns; or the columns themselves, if ``axes`` is None."""

    axes: np.ndarray | None

    def __call__(self, X: Matrix) -> np.ndarray:
        return dense(X) if self.axes is None else X @ self.axes


def fit_projection(X: Matrix, width: int, seed: int) -> Projection:
    """Find at most ``width`` directions, without looking at the target."""
    if X.shape[1] <= width:
        return Projection(None)
    sample = X[spread_rows(X.shape[0], _ROWS_FOR_COMPONENTS)]
    axes = randomized_svd(
        sample, min(width, sample.shape[0]), n_iter=1, n_oversamples=8, random_state=seed, flip_sign=False
    )[2]
    return Projection(np.ascontiguousarray(axes.T))


@dataclass(frozen=True)
class Space:
    """Where distances are measured: the projection, with the long tails of narrow data drawn in."""

    projection: Projection
    reach: np.ndarray | None = None  # per column, how far values go before they are compressed
    stretch: np.ndarray | float = 1.0

    def __call__(self, X: Matrix) -> np.ndarray:
        points = self.projection(X)
        return points if self.reach is None else np.arcsinh(points / self.reach) * self.stretch


def usual_sizes(X: np.ndarray) -> np.ndarray:
    """Return each column's median distance from zero, among the rows where it is not zero."""
    sizes = np.sort(np.abs(X[spread_rows(len(X), 500)].T))
    usual = sizes[np.arange(len(sizes)), -1 - np.count_nonzero(sizes, axis=1) // 2]
    return np.where(usual > 1e-9, usual, 1)


def fit_space(X: Matrix, projection: Projection) -> Space:
    """Keep each column's spread, but stop a few far rows from holding all of it."""
    if projection.axes is not None:
        return Space(projection)
    sample = dense(X[spread_rows(X.shape[0], _ROWS_FOR_COMPONENTS)])
    reach = 2.5 * usual_sizes(sample)
    return Space(projection, reach, (sample.std(0) + 1e-6) / (np.arcsinh(sample / reach).std(0) + 1e-6))


@dataclass(frozen=True)
class Pool:
    """Columns that some fold uses, and which of them each fold may use (folds, columns)."""

    columns: np.ndarray
    allowed: np.ndarray

    def __call__(self, X: Matrix) -> np.ndarray:
        return take_columns(X, self.columns)


def fit_pool(moments: Moments, width: int) -> Pool:
    """Pick each fold's columns by how their value, or distance from the median, goes with the target."""
    n_folds, n_columns = len(moments.train), moments.X.shape[1]
    if n_columns <= width:
        return Pool(np.arange(n_columns), np.ones((n_folds, n_columns), dtype=bool))
    folded = Moments(abs(moments.X), moments.Y, moments.row_weights, moments.train)
    allowed = top_mask(np.maximum(association(moments), association(folded)), width)
    columns = np.flatnonzero(allowed.any(0))
    return Pool(columns, allowed[:, columns])


def association(moments: Moments) -> np.ndarray:
    """Return a chi-squared statistic for each feature against the targets, (folds, features)."""
    explained = ((moments.size / moments.target_squares)[:, None] @ moments.cross**2)[:, 0]
    return explained / (moments.squares + 1e-6 * moments.size)


@dataclass(frozen=True)
class Residuals:
    """What a linear fit leaves, on some rows, scaled so that a unit term times it is a z-score."""

    rows: np.ndarray
    values: np.ndarray  # (folds, outputs, rows), zero outside each fold's training rows
    shares: np.ndarray  # (folds, rows): each row's share of the squared values

    def association(self, terms: np.ndarray) -> np.ndarray:
        """Return a chi-squared statistic for each term (rows, terms), robust to uneven noise."""
        terms = terms - terms.mean(0)
        return ((self.values @ terms) ** 2).sum(1) / (self.shares @ terms**2 + 1e-6)


def scaled_residuals(moments: Moments, outputs: np.ndarray, seed: int) -> Residuals:
    """Return the residuals of linear outputs (folds, outputs, rows), in at most three directions."""
    rng = np.random.default_rng(seed)
    weights = moments.row_weights
    # Heavy rows, such as those of a rare class, carry most of the information.
    rows = np.argsort(rng.random(len(weights)) / weights)[:_ROWS_FOR_SCREENING]
    values = (moments.Y[:, rows] - outputs[:, :, rows]) * moments.weights[:, None, rows]
    if values.shape[1] > 3:
        values = rng.standard_normal((3, values.shape[1]), dtype=np.float32) @ values
    values -= (
        moments.train[:, None, rows]
        * (values.sum(2) / np.maximum(moments.train[:, rows].sum(1), 1)[:, None])[:, :, None]
    )
    values /= np.sqrt(np.vecdot(values, values))[:, :, None] + 1e-12
    return Residuals(rows, values, (values**2).mean(1))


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
