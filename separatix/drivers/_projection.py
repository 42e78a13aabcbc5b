"""The target projection of a caller's own PLS model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cross_decomposition import PLSRegression
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from separatix._arrays import ratio, varies
from separatix.drivers._pls import explained_over_residual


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
