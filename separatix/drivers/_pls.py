"""Partial least squares from cross-products: fits, left-out folds, shuffles and target projection."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit
from sklearn.cross_decomposition import PLSRegression
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from separatix._arrays import batches, ratio, standardise, summing, varies

# A sum of squares below this share of its total is what rounding left of zero.
NEGLIGIBLE = 1e-12

_SINGULAR = 1e-10

MAX_LEFT_OUT_SINGLY = 1000
N_FOLDS = 20

_TIE = 1e-9  # a shuffle that equals the data but for rounding counts against it


def pearson(
    n: np.ndarray, x: np.ndarray, y: np.ndarray, xx: np.ndarray, yy: np.ndarray, xy: np.ndarray
) -> np.ndarray:
    """Return correlations from sums over standardised rows; NaN where a side is constant."""
    x_spread = n * xx - x**2
    y_spread = n * yy - y**2
    defined = (x_spread > NEGLIGIBLE * n**2) & (y_spread > NEGLIGIBLE * n**2)
    spread = np.sqrt(x_spread * y_spread * defined)
    return ratio(n * xy - x * y, spread, np.nan).clip(-1, 1)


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


# No fold is refitted from its rows. Its training sums are the totals less those of the rows left out.


@dataclass(frozen=True)
class HeldOut:
    """The sum of squared held-out errors, and the coefficients (folds, columns)."""

    press: float
    coefficients: np.ndarray

    def stable(self, alpha: float) -> np.ndarray:
        """Return whether each column's coefficient differs from zero."""
        return _jackknife(self.coefficients, alpha)

    def stable_together(self, clusters: np.ndarray, signs: np.ndarray, alpha: float) -> np.ndarray:
        """Return whether the summed coefficient of each column's cluster differs from zero.

        Near copies trade their shares from fold to fold, so each can look unstable while the sum is firm.
        """
        joint = summing(clusters, clusters.max() + 1, signs) @ self.coefficients.T
        return _jackknife(joint.T, alpha)[clusters]


def _jackknife(estimates: np.ndarray, alpha: float) -> np.ndarray:
    freedom = len(estimates) - 1
    margin = stdtrit(freedom, 1 - alpha / 2) * np.sqrt(freedom * estimates.var(0))
    return np.abs(estimates.mean(0)) > margin + NEGLIGIBLE


def assign_folds(units: np.ndarray, seed: int) -> np.ndarray:
    """Return each row's fold: its own unit (a row or a group), or a random one if units are many."""
    count = units.max() + 1
    if count <= MAX_LEFT_OUT_SINGLY:
        return units
    return np.random.default_rng([seed, 1]).permutation(count)[units] % N_FOLDS


def hold_out(block: Block, y: np.ndarray, folds: np.ndarray, n_components: int) -> HeldOut:
    """Fit without each fold in turn, scaling included. ``y`` is standardised."""
    count = folds.max() + 1
    cross = y @ block.values
    coefficients = np.empty((count, len(cross)))
    press = 0.0
    for batch in batches(count, block.values.size // count):
        rows = (folds >= batch.start) & (folds < batch.stop)
        left_out = block.values[rows], y[rows], folds[rows] - batch.start
        coefficients[batch], errors = _fit_without(block, cross, *left_out, n_components)
        press += errors @ errors
    return HeldOut(float(press), coefficients)


def _fit_without(
    block: Block, cross: np.ndarray, X: np.ndarray, y: np.ndarray, folds: np.ndarray, n_components: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each fold's coefficients, in the block's units, and the errors of its rows ``X``, ``y``."""
    count = folds.max() + 1
    by_fold = summing(folds, count)
    kept = len(block.values) - np.bincount(folds)[:, None]
    # All the rows sum to zero, so those kept sum to minus those left out.
    x_mean = -(by_fold @ X) / kept
    y_mean = -(by_fold @ y)[:, None] / kept
    squares = block.squares - by_fold @ X**2 - kept * x_mean**2
    scale = np.sqrt(ratio(kept - 1, squares * (squares > NEGLIGIBLE * block.squares)))

    def gram_times(vectors: np.ndarray) -> np.ndarray:
        vectors = vectors * scale
        left_out = summing(folds, count, np.einsum("ij,ij->i", X, vectors[folds])) @ X
        centring = kept * x_mean * (x_mean * vectors).sum(1, keepdims=True)
        return (block.gram_times(vectors) - left_out - centring) * scale

    cross = (cross - summing(folds, count, y) @ X - kept * x_mean * y_mean) * scale
    coefficients = fit_pls(gram_times, cross, n_components, len(block.values))[0] * scale
    intercepts = y_mean[:, 0] - (x_mean * coefficients).sum(1)
    return coefficients, y - np.einsum("ij,ij->i", X, coefficients[folds]) - intercepts[folds]


@dataclass
class Tally:
    """How often shuffles reached each column's statistic: in that column, and in any."""

    observed: np.ndarray
    own: np.ndarray | int = 0
    anywhere: np.ndarray | int = 0
    shuffles: int = 0

    def add(self, shuffled: np.ndarray) -> None:
        bar = self.observed * (1 - _TIE)
        self.own = self.own + (shuffled >= bar).sum(0)
        self.anywhere = self.anywhere + (shuffled.max(1, keepdims=True) >= bar).sum(0)
        self.shuffles += len(shuffled)

    def p_values(self, familywise: bool) -> np.ndarray:
        """Return each column's p-value, which is 1 before any shuffle."""
        reached = self.anywhere if familywise else self.own
        return (np.ones(len(self.observed)) + reached) / (self.shuffles + 1)


def shuffles(
    y: np.ndarray, units: np.ndarray, count: int, width: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield batches (shuffles, rows) of the standardised ``y``, moved a whole unit at a time.

    Groups of unequal size cannot swap rows. So each takes another group's mean, and its own departures
    from its mean change sign together, or not at all. For single rows that is a plain permutation.
    """
    means = np.bincount(units, y) / np.bincount(units)
    within = y - means[units]
    varies_within = within @ within > NEGLIGIBLE * len(y)
    for batch in batches(count, max(len(y), width), at_least=8):
        moved = rng.permuted(np.tile(means, (batch.stop - batch.start, 1)), axis=1)
        if len(means) == len(y):
            yield moved[:, units]
        else:
            signs = rng.choice([-1.0, 1.0], moved.shape)[:, units] if varies_within else 0
            yield standardise((moved[:, units] + signs * within).T).T


def tally_shuffles(
    block: Block, shuffled: Iterator[np.ndarray], n_components: int, selectivity: Tally, correlation: Tally
) -> None:
    """Add every shuffle to both tallies. One that cannot be fitted has no selectivity ratios."""
    for batch in shuffled:
        cross = batch @ block.values
        correlation.add(np.abs(cross) / (len(block.values) - 1))
        coefficients, fitted = block.fit(cross, n_components)
        selectivity.add(block.selectivity(coefficients[fitted > 0]))


@dataclass(frozen=True)
class TargetProjection:
    """The one direction of a PLS model that predicts a response, in the model's scaled units.

    For a model of several responses, each array has a first axis of responses, like ``coef_``.

    Attributes
    ----------
    weights : ndarray of shape (columns,)
        The coefficients, scaled to length 1.
    scores : ndarray of shape (rows,)
        Each row's place along that direction.
    loadings : ndarray of shape (columns,)
        The slope of each column on the scores.
    selectivity_ratio : ndarray of shape (columns,)
        See :func:`selectivity_ratio`.
    """

    weights: np.ndarray
    scores: np.ndarray
    loadings: np.ndarray
    selectivity_ratio: np.ndarray


def target_projection(model: PLSRegression, X: ArrayLike) -> TargetProjection:
    """Project the rows on the direction that predicts each response.

    Parameters
    ----------
    model : PLSRegression
        Fitted, on one response or many.
    X : array-like of shape (rows, columns)
        Usually the rows that it was fitted on. The model's own centring and scaling are applied.

    Returns
    -------
    TargetProjection

    Examples
    --------
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True)
    >>> target_projection(PLSRegression(2).fit(X, Y), X).scores.shape
    (3, 20)
    """
    if not isinstance(model, PLSRegression):
        raise TypeError(f"model must be a fitted PLSRegression, not {type(model).__name__}.")
    check_is_fitted(model)
    coefficients = model.y_loadings_ @ model.x_rotations_.T
    length = np.linalg.norm(coefficients, axis=1, keepdims=True)
    scores = ratio(model.y_loadings_ @ model.transform(X).T, length)
    scaled = _in_model_units(model, check_array(X, dtype=np.float64, ensure_min_samples=2))
    squares = (scores**2).sum(1, keepdims=True)
    loadings = ratio(scores @ scaled, squares)
    selectivity = explained_over_residual(loadings**2 * squares, (scaled**2).sum(0))
    parts = (ratio(coefficients, length), scores, loadings, selectivity)
    return TargetProjection(*(part[0] if len(part) == 1 else part for part in parts))


def selectivity_ratio(model: PLSRegression, X: ArrayLike) -> np.ndarray:
    """Return the variance of each column that the target projection explains, over what it leaves.

    Parameters
    ----------
    model, X
        As for :func:`target_projection`.

    Returns
    -------
    ndarray of shape (columns,), or (responses, columns) for several responses
        Infinite for a column with no residual, and 0 for a constant one.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> X.columns[selectivity_ratio(PLSRegression(2).fit(X, y), X).argmax()]
    'bmi'
    """
    return target_projection(model, X).selectivity_ratio


def _in_model_units(model: PLSRegression, X: np.ndarray) -> np.ndarray:
    # The model's means and scales are private, but inverse_transform is (scores @ loadings') * scale + mean.
    loadings = model.x_loadings_.T
    mean = model.inverse_transform(np.zeros((1, len(loadings))))
    stretched = model.inverse_transform(np.eye(len(loadings))) - mean
    scale = ratio((stretched * loadings).sum(0), (loadings**2).sum(0))
    return (X - mean) * varies(X) / np.where(scale > 0, scale, 1)
