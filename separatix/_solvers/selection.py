"""The features that stand out in each fold's training rows."""

import numpy as np
from scipy.special import chdtri

from separatix._solvers.moments import Moments

_MAX_STRONG = 20


def association(moments: Moments) -> np.ndarray:
    """Return a chi-squared statistic for each feature against the targets, (folds, features)."""
    explained = ((moments.size / moments.target_squares)[:, None] @ moments.cross**2)[:, 0]
    return explained / (moments.squares + 1e-6 * moments.size)


def significance_bar(n_tested: int, n_outputs: int, false_finds: float) -> float:
    """Return the chi-squared value that about ``false_finds`` of so many useless features would pass."""
    return float(chdtri(n_outputs, min(0.5, false_finds / max(1, n_tested))))


def forward_select(moments: Moments, allowed: np.ndarray) -> np.ndarray:
    """Add the feature that most reduces the squared error until none beats chance. One mask per fold."""
    cross, squares, left = moments.cross.copy(), moments.squares.copy(), moments.target_squares.copy()
    folds, chosen = np.arange(len(cross)), np.zeros(allowed.shape, dtype=bool)
    # Features that work together look weak one by one, so search past the bar, then go back to the best.
    bar, loose_bar = (significance_bar(allowed.sum(1).max(), cross.shape[1], finds) for finds in (0.3, 1.5))
    path, surplus, record = chosen.copy(), np.zeros(len(cross)), np.zeros(len(cross))
    taken = np.zeros((len(cross), _MAX_STRONG, cross.shape[2]), dtype=cross.dtype)
    floor = np.where(allowed, 1e-3 * moments.squares + 1e-6, np.inf)
    for step in range(min(_MAX_STRONG, int(moments.size.min()) // 4)):
        gain = ((moments.size / left)[:, None] @ cross**2)[:, 0] / np.where(squares > floor, squares, np.inf)
        best = gain.argmax(1)
        found = (gain[folds, best] > loose_bar) & (surplus > record - bar / 2)
        if not found.any():
            break
        path[folds[found], best[found]] = True
        # One step of a pivoted Cholesky factorisation takes the feature out of all the others.
        inverse = (found / np.sqrt(np.maximum(squares[folds, best], 1e-12)))[:, None]
        taken[:, step] = (
            moments.gram_columns(best) - (taken[folds, :, best][:, None] @ taken)[:, 0]
        ) * inverse
        explained = cross[folds, :, best] * inverse
        cross -= explained[:, :, None] * taken[:, step, None]
        squares -= taken[:, step] ** 2
        before, left = left, np.maximum(left - explained**2, 1e-4 * moments.target_squares)
        surplus += found * ((moments.size * np.log(before / left)).sum(1) - bar)
        chosen, record = np.where((surplus > record)[:, None], path, chosen), np.maximum(surplus, record)
    return chosen


def top_mask(scores: np.ndarray, count: int, bar: float = -np.inf) -> np.ndarray:
    """Mark each fold's ``count`` highest scores, among those above the bar."""
    mask = scores > bar
    if scores.shape[1] > count:
        np.put_along_axis(mask, np.argpartition(-scores, count, axis=1)[:, count:], False, axis=1)
    return mask
