"""Narrow views of the columns, and of what a linear fit leaves. A `Batch` makes each once for all probes."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils.extmath import randomized_svd

from separatix._arrays import Matrix, dense, mixed_down, spread_rows, take_columns
from separatix._solvers.moments import Moments
from separatix._solvers.selection import association, top_mask

_ROWS_FOR_COMPONENTS = 2000
_ROWS_FOR_SCREENING = 4000
_ROWS_FOR_SIZES = 500
_REACH = 2.5  # usual sizes, beyond which a value is compressed
_RESIDUAL_DIRECTIONS = 3  # more outputs are mixed down to this many


@dataclass(frozen=True)
class Projection:
    """The leading principal directions of the columns; or the columns themselves, if ``axes`` is None."""

    axes: np.ndarray | None
    columns: np.ndarray | None = None  # those that it reads, if not all

    def __call__(self, X: Matrix) -> np.ndarray:
        X = X if self.columns is None else X[:, self.columns]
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
        return points if self.reach is None else _arcsinh(points / self.reach) * self.stretch


def _arcsinh(values: np.ndarray) -> np.ndarray:
    """NumPy's own takes seven times as long, unless the processor has AVX-512."""
    sizes = np.abs(values)
    sizes += np.sqrt(sizes * sizes + 1)
    return np.copysign(np.log(sizes, out=sizes), values, out=sizes)


def usual_sizes(X: np.ndarray) -> np.ndarray:
    """Return each column's median distance from zero, among the rows where it is not zero."""
    sizes = np.sort(np.abs(X[spread_rows(len(X), _ROWS_FOR_SIZES)].T))
    usual = sizes[np.arange(len(sizes)), -1 - np.count_nonzero(sizes, axis=1) // 2]
    return np.where(usual > 1e-9, usual, 1)


def fit_space(X: Matrix, projection: Projection) -> Space:
    """Keep each column's spread, but stop a few far rows from holding all of it."""
    if projection.axes is not None:
        return Space(projection)
    sample = projection(X[spread_rows(X.shape[0], _ROWS_FOR_COMPONENTS)])
    reach = _REACH * usual_sizes(sample)
    compressed = _arcsinh(sample / reach)
    stretch = (sample.std(0) + 1e-6) / (compressed.std(0) + 1e-6)
    return Space(projection, reach, stretch)


@dataclass(frozen=True)
class Pool:
    """Columns that some fold uses, and which of them each fold may use (folds, columns)."""

    columns: np.ndarray
    allowed: np.ndarray

    def __call__(self, X: Matrix) -> np.ndarray:
        return take_columns(X, self.columns)


def fit_pool(moments: Moments, width: int) -> Pool:
    """Pick each fold's columns by how their value, or distance from the median, goes with the target."""
    n_folds = len(moments.train)
    n_columns = moments.X.shape[1]
    if n_columns <= width:
        return Pool(np.arange(n_columns), np.ones((n_folds, n_columns), dtype=bool))
    of_sizes = replace(moments, X=abs(moments.X))
    allowed = top_mask(np.maximum(association(moments), association(of_sizes)), width)
    columns = np.flatnonzero(allowed.any(0))
    return Pool(columns, allowed[:, columns])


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
    """Return the residuals of linear outputs (folds, outputs, rows), in a few directions."""
    rng = np.random.default_rng(seed)
    weights = moments.row_weights
    # Heavy rows, such as those of a rare class, carry most of the information.
    rows = np.argsort(rng.random(len(weights)) / weights)[:_ROWS_FOR_SCREENING]
    values = (moments.Y[:, rows] - outputs[:, :, rows]) * moments.weights[:, None, rows]
    values = mixed_down(values, _RESIDUAL_DIRECTIONS, rng)
    is_training = moments.train[:, None, rows]
    means = values.sum(2) / np.maximum(is_training.sum(2), 1)
    values -= is_training * means[:, :, None]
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
