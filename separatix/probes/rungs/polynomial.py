"""A linear model on the columns and their products."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from separatix.data.matrices import Matrix, dense, take_columns
from separatix.probes.batch import Base, Batch
from separatix.probes.rungs.base import Fit, fit_features
from separatix.probes.solvers.glm import Effort
from separatix.probes.solvers.selection import significance_bar, top_mask
from separatix.probes.views import Projection, Residuals, fit_projection

_FACTOR_LIMIT = 8  # deviations; further out, one row's square would rule the fit
_SCREENING_COST = 2e8  # rows × columns², up to which every pair is tried


@dataclass(frozen=True)
class Polynomial:
    """All products of the leading directions, and the products of columns that best fit the linear residual."""

    n_directions: int = 16
    degree: int = 2
    n_screened: int = 64
    product_scale: float = 0.3  # the prior size of a product, beside 1 for a column

    def fit(self, batch: Batch) -> Fit:
        points = batch.projection(batch.X)
        directions = fit_projection(points, self.n_directions, batch.seed)
        spread = np.sqrt((directions(points) ** 2).mean(0) + 1e-12)
        powers = [
            np.array(list(combinations_with_replacement(range(len(spread)), degree)))
            for degree in range(2, self.degree + 1)
        ]
        pairs, picked = screen_products(batch, self.n_screened)
        features = _Products(batch.base, directions, spread, powers, pairs)
        # As in a polynomial kernel, a direction counts by its spread.
        weight = spread / np.sqrt((spread**2).mean())
        background = np.concatenate(
            [weight[power].prod(1) * self.product_scale ** (power.shape[1] - 1) for power in powers]
        )
        scale = np.hstack([batch.base.allowed(), np.tile(background, (len(picked), 1)), picked])
        return fit_features(features, scale, batch, Effort())


@dataclass(frozen=True)
class _Products:
    base: Base
    directions: Projection
    spread: np.ndarray
    powers: list[np.ndarray]
    pairs: np.ndarray

    def __call__(self, X: Matrix) -> np.ndarray:
        base = self.base(X)
        points = base if self.base.projection.axes is None else base[:, len(self.base.pool.columns) :]
        parts = [_multiply(self.directions(points) / self.spread, power) for power in self.powers]
        used, pairs = np.unique(self.pairs, return_inverse=True)
        return np.vstack([base.T, *parts, _multiply(take_columns(X, used), pairs)]).T


def _multiply(columns: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Return the product of the columns in each term, (terms, rows)."""
    factors = np.ascontiguousarray(columns.T).clip(-_FACTOR_LIMIT, _FACTOR_LIMIT)
    products = factors[terms[:, 0]]
    for column in terms.T[1:]:
        products *= factors[column]
    return products


def screen_products(batch: Batch, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of columns that some fold picks, and which each fold picks (folds, pairs)."""
    residuals, pool = batch.residuals, batch.pool
    # Two columns may matter only together, so look beyond the pool where that is cheap.
    everything = len(residuals.rows) * batch.X.shape[1] ** 2 * residuals.values.shape[1] <= _SCREENING_COST
    columns = np.arange(batch.X.shape[1]) if everything else pool.columns
    first, second = np.triu_indices(len(columns))
    values = dense(batch.X[residuals.rows][:, columns]).clip(-_FACTOR_LIMIT, _FACTOR_LIMIT)
    scores = np.array(
        [_pair_scores(values, residuals, fold)[first, second] for fold in range(len(batch.train))]
    )
    if not everything:
        scores *= pool.allowed[:, first] & pool.allowed[:, second]
    picked = top_mask(scores, count, significance_bar(len(first), residuals.values.shape[1], false_finds=0.5))
    used = np.flatnonzero(picked.any(0))
    return np.column_stack([columns[first[used]], columns[second[used]]]), picked[:, used]


def _pair_scores(values: np.ndarray, residuals: Residuals, fold: int) -> np.ndarray:
    """Return Residuals.association for every product of two centred columns, without making the products."""
    values = values - values.mean(0)
    shares = residuals.shares[fold, :, None]
    fit = sum(((values * output[:, None]).T @ values) ** 2 for output in residuals.values[fold])
    rooted, squared = values * np.sqrt(shares), values**2 * np.sqrt(shares)
    return fit / (np.maximum(squared.T @ squared - (rooted.T @ rooted) ** 2, 0) + 1e-4)
