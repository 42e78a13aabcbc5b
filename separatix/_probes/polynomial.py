"""A linear model on the columns and their products."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np

from separatix._arrays import Matrix, batches, take_columns
from separatix._probes.batch import Batch
from separatix._probes.learner import Fit, Learner, Size, allocate_features, between, fit_features
from separatix._probes.views import Base, Projection, Residuals, fit_projection
from separatix._solvers.glm import Effort
from separatix._solvers.selection import significance_bar, top_mask

_MOST_FOR_ALL_COLUMNS = 20  # so few columns get every product
_MOST_DIRECTIONS = 16  # of more columns; on public tables, further ones add nothing to the screened pairs
_SKETCHED_DIRECTIONS = 10
_FACTOR_LIMIT = 8  # deviations; further out, one row's square would rule the fit
_CELLS_IN_CACHE = 100_000
_SCREENING_COST = 4e8  # rows × columns² in each fold
_FEWEST_SCREENING_ROWS = 800  # whatever the cost: on fewer, a product is lost among a million pairs
# The shortlist is by a rougher score, so it is longer and its bar lower, by these factors.
_SHORTLIST_LENGTH = 3
_SHORTLIST_LENIENCE = 6
MAX_PAIRED_COLUMNS = 2048  # two million pairs; time and memory grow with their number


@dataclass(frozen=True)
class Polynomial(Learner):
    """All products of the leading directions, and those of columns that best fit the linear residual."""

    n_directions: int = 16
    degree: int = 2
    n_screened: int = 64
    product_scale: float = 0.3  # the prior size of a product, beside 1 for a column

    limits = {
        "n_directions": (1, 40),
        "degree": (2, 3),
        "n_screened": (0, 2000),
        "product_scale": (0.0, 100.0),
    }

    @classmethod
    def sized(cls, size: Size) -> Self:
        most = _MOST_FOR_ALL_COLUMNS if size.n_columns <= _MOST_FOR_ALL_COLUMNS else _MOST_DIRECTIONS
        return cls(
            n_directions=between(np.sqrt(size.n_rows / 2.5), 8, most),
            degree=3 if size.n_columns <= 4 else 2,
            n_screened=between(size.n_rows / 20, 8, 96),
            product_scale=0.25 if size.n_columns <= 50 else 0.5,
        )

    def sketched(self) -> Self:
        return replace(
            self, n_directions=min(self.n_directions, _SKETCHED_DIRECTIONS), n_screened=self.n_screened // 2
        )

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
        # Columns screened from many fit the noise, so the classes look more cleanly separated than they are.
        effort = Effort(select="always" if batch.is_wide else "if_noisy")
        return fit_features(features, scale, batch, effort, with_statistics=True)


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
        directions = self.directions(points) / self.spread
        used, pairs = np.unique(self.pairs, return_inverse=True)
        widths = [*map(len, self.powers), len(pairs)]
        features, (_, *blocks, screened) = allocate_features(base, widths, np.result_type(base, directions))
        for power, block in zip(self.powers, blocks, strict=True):
            _multiply(directions, power, block)
        _multiply(take_columns(X, used), pairs, screened)
        return features


def _multiply(columns: np.ndarray, terms: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Fill ``products`` (terms, rows) with the product of the columns in each term."""
    factors = np.ascontiguousarray(columns.T).clip(-_FACTOR_LIMIT, _FACTOR_LIMIT)
    for some in batches(len(terms), len(columns), cells_at_once=_CELLS_IN_CACHE):
        first, second, *others = terms[some].T
        np.multiply(factors[first], factors[second], out=products[some])
        for column in others:
            products[some] *= factors[column]
    return products


def screen_products(batch: Batch, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of columns that some fold picks, and which each fold picks (folds, pairs).

    Two columns may matter only together, so every pair is tried; of very many columns, only the pool's.
    """
    residuals = batch.residuals
    n_columns = len(batch.columns)
    everything = n_columns <= MAX_PAIRED_COLUMNS
    columns = batch.columns if everything else batch.pool.columns
    values = take_columns(batch.X[residuals.rows], columns).clip(-_FACTOR_LIMIT, _FACTOR_LIMIT)
    values -= values.mean(0)
    n_tried = n_columns if everything else int(batch.pool.allowed.sum(1).max())
    bar = significance_bar(n_tried * (n_tried + 1) // 2, residuals.values.shape[1], false_finds=0.5)
    shortlists = [
        _shortlist(values, residuals, fold, _SHORTLIST_LENGTH * count, bar, True if everything else allowed)
        for fold, allowed in enumerate(batch.pool.allowed)
    ]
    listed = np.unique(np.concatenate(shortlists))
    pairs = np.column_stack(np.divmod(listed, len(columns)))
    products = _multiply(values, pairs, np.empty((len(pairs), len(values)), dtype=values.dtype))
    scores = residuals.association(products.T)
    is_listed = [np.isin(listed, own, assume_unique=True, kind="sort") for own in shortlists]
    picked = top_mask(scores * is_listed, count, bar)
    return columns[pairs[picked.any(0)]], picked[:, picked.any(0)]


def _shortlist(
    values: np.ndarray, residuals: Residuals, fold: int, count: int, bar: float, allowed: Any
) -> np.ndarray:
    """Return the likeliest pairs, by one matrix product for each output, as positions in a square matrix."""
    n_rows = int(_SCREENING_COST / (values.shape[1] if allowed is True else allowed.sum()) ** 2)
    n_rows = max(n_rows, _FEWEST_SCREENING_ROWS)
    rows = np.flatnonzero(residuals.shares[fold])[:n_rows]
    outputs = residuals.values[fold][: max(1, n_rows // max(1, len(rows))), rows]
    values = values[rows] * allowed
    shares = residuals.shares[fold, rows]
    values /= np.sqrt(shares @ values**2 / (shares.sum() + 1e-12) + 1e-4)
    scores = np.triu(sum(((values * output[:, None]).T @ values) ** 2 for output in outputs)).ravel()
    likely = np.flatnonzero(scores > bar / _SHORTLIST_LENIENCE * shares.sum())
    return likely[top_mask(scores[None, likely], count)[0]]
