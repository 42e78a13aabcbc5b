"""Statistics that no wild cell can sway."""

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

from separatix._arrays import standardise


def rank_scores(values: np.ndarray) -> np.ndarray:
    """Return each column's standardised ranks, which no wild cell can sway. Missing cells are zero."""
    missing = np.isnan(values)
    ranks = rankdata(np.where(missing, np.inf, values), axis=0)
    return standardise(np.where(missing, np.nan, ranks))


def rank_test(values: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Test each column for a trend, a bend, or gaps that go with some output's ranks.

    Return its p-value, corrected for the number of tests (Bonferroni), and the share that it explains.
    """
    ranks = rank_scores(values)
    terms = [ranks, standardise(ranks**2), standardise(np.isnan(values))]
    scores = rank_scores(outputs)
    n_rows = len(values)
    correlations = np.array([scores.T @ term for term in terms]) / max(n_rows - 1, 1)
    strongest = np.abs(correlations).max((0, 1))
    p_values = 2 * ndtr(-strongest * np.sqrt(n_rows - 1)) * correlations.size
    return np.minimum(p_values, 1), strongest**2


def between_share(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the share of each column's variance that lies between units, beyond chance."""
    sizes = np.bincount(codes)
    centred = scores - scores.mean(0)
    within = np.array([column @ column - _between(column, codes, sizes) for column in centred.T])
    variance = centred.var(0)
    left = within / max(len(codes) - np.count_nonzero(sizes), 1) / np.where(variance > 0, variance, 1)
    return np.where(variance > 0, 1 - left, 0).clip(0, 1)


def _between(column: np.ndarray, codes: np.ndarray, sizes: np.ndarray) -> float:
    return float((np.bincount(codes, column) ** 2 / np.maximum(sizes, 1)).sum())
