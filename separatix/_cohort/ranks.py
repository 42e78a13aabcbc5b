"""Statistics that no wild cell can sway."""

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

from separatix._arrays import ratio, standardise, summing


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


def unit_means(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return each column's mean for each code, (codes, columns)."""
    sizes = np.bincount(codes)
    return summing(codes, len(sizes)) @ values / np.maximum(sizes, 1)[:, None]


def between_share(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the share of each column's variance that lies between units, beyond chance."""
    sizes = np.bincount(codes)
    centred = scores - scores.mean(0, dtype=float)
    total = np.einsum("ij,ij->j", centred, centred)
    within = total - sizes @ unit_means(centred, codes) ** 2
    left = ratio(within / max(len(codes) - np.count_nonzero(sizes), 1), total / len(codes), 1.0)
    return (1 - left).clip(0, 1)
