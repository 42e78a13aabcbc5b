"""Scores of how well a score orders the rows. Rows lie on the last axis of the weights."""

import numpy as np

from separatix._arrays import ratio


def cumulative_counts(
    positive: np.ndarray, score: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positive and negative weight at or above each distinct score, highest first."""
    order = np.argsort(score)[::-1]
    ranked = score[order]
    last = np.r_[np.flatnonzero(ranked[1:] != ranked[:-1]), len(order) - 1]  # inf - inf would split a tie
    weights = weights[..., order]
    hits = np.cumsum(weights * positive[order], axis=-1)[..., last]
    return hits, np.cumsum(weights * ~positive[order], axis=-1)[..., last]


def area_under_roc(positive: np.ndarray, score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the ROC area, or NaN where a class is absent."""
    hits, alarms = cumulative_counts(positive, score, weights)
    height = hits - np.diff(hits, prepend=0) / 2
    return ratio((np.diff(alarms, prepend=0) * height).sum(-1), hits[..., -1] * alarms[..., -1], np.nan)


def average_precision(positive: np.ndarray, score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the average precision, or NaN where no row is positive."""
    hits, alarms = cumulative_counts(positive, score, weights)
    return ratio((np.diff(hits, prepend=0) * ratio(hits, hits + alarms)).sum(-1), hits[..., -1], np.nan)
