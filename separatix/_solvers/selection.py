"""The features that stand out in each fold's training rows."""

import numpy as np
from scipy.special import chdtri

from separatix._solvers.moments import Moments

_MAX_STRONG = 20
_ROWS_PER_STRONG = 4
# How many useless features may pass the bar for being kept, and the one for being tried.
_FALSE_KEPT = 0.3
_FALSE_TRIED = 1.5
_LEAST_OWN_VARIANCE = 1e-3  # a feature with a smaller share left is a mixture of those already taken


def association(moments: Moments) -> np.ndarray:
    """Return a chi-squared statistic for each feature against the targets, (folds, features)."""
    explained = _explained(moments.cross, moments.size / moments.target_squares)
    return explained / (moments.squares + 1e-6 * moments.size)


def _explained(cross: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Sum the squared products over the outputs, each in units of its variance: (folds, features)."""
    return (precisions[:, None] @ cross**2)[:, 0]


def significance_bar(n_tested: int, n_outputs: int, false_finds: float) -> float:
    """Return the chi-squared value that about ``false_finds`` of so many useless features would pass."""
    return float(chdtri(n_outputs, min(0.5, false_finds / max(1, n_tested))))


def forward_select(moments: Moments, allowed: np.ndarray) -> np.ndarray:
    """Add the feature that most reduces the squared error until none beats chance. One mask per fold."""
    # These three lose what each feature on the path explains.
    cross = moments.cross.copy()
    squares = moments.squares.copy()
    left = moments.target_squares.copy()
    n_folds, n_outputs, n_features = cross.shape
    folds = np.arange(n_folds)

    # Features that work together look weak one by one, so search past the bar, then go back to the best.
    n_tested = allowed.sum(1).max()
    bar = significance_bar(n_tested, n_outputs, _FALSE_KEPT)
    loose_bar = significance_bar(n_tested, n_outputs, _FALSE_TRIED)
    path = np.zeros(allowed.shape, dtype=bool)
    surplus = np.zeros(n_folds)  # of the path's gains over the bar
    chosen = path.copy()  # the path as it was at its record surplus
    record = np.zeros(n_folds)
    taken = np.zeros((n_folds, _MAX_STRONG, n_features), dtype=cross.dtype)
    floor = np.where(allowed, _LEAST_OWN_VARIANCE * moments.squares + 1e-6, np.inf)
    for step in range(min(_MAX_STRONG, int(moments.size.min()) // _ROWS_PER_STRONG)):
        gain = _explained(cross, moments.size / left) / np.where(squares > floor, squares, np.inf)
        best = gain.argmax(1)
        found = (gain[folds, best] > loose_bar) & (surplus > record - bar / 2)
        if not found.any():
            break
        path[folds[found], best[found]] = True
        # One step of a pivoted Cholesky factorisation takes the feature out of all the others.
        floored = np.maximum(squares[folds, best], 1e-12)
        inverse = (found / np.sqrt(floored))[:, None]
        known = (taken[folds, :, best][:, None] @ taken)[:, 0]
        taken[:, step] = (moments.gram_columns(best) - known) * inverse
        explained = cross[folds, :, best] * inverse
        cross -= explained[:, :, None] * taken[:, step, None]
        squares -= taken[:, step] ** 2
        before = left
        left = np.maximum(left - explained**2, 1e-4 * moments.target_squares)
        surplus += found * ((moments.size * np.log(before / left)).sum(1) - bar)
        chosen = np.where((surplus > record)[:, None], path, chosen)
        record = np.maximum(surplus, record)
    return chosen


def top_mask(scores: np.ndarray, count: int, bar: float = -np.inf) -> np.ndarray:
    """Mark each fold's ``count`` highest scores, among those above the bar."""
    mask = scores > bar
    if scores.shape[1] > count:
        np.put_along_axis(mask, np.argpartition(-scores, count, axis=1)[:, count:], False, axis=1)
    return mask
