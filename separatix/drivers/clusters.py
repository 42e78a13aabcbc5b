"""Clusters of columns that are too alike to tell apart."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from separatix._arrays import batches, standardise
from separatix.drivers.arrays import NEGLIGIBLE, pearson

_MIN_SHARED_ROWS = 10  # on fewer, columns with missing cells would be linked by chance


def collinear_clusters(X: np.ndarray, threshold: float) -> np.ndarray:
    """Link columns whose ``|r|`` reaches the threshold, and number the components in column order."""
    scaled = standardise(X)
    count = X.shape[1]
    present = (~np.isnan(X)).astype(float) if np.isnan(X).any() else None
    clusters = np.arange(count)
    for batch in batches(count, count):
        strengths = np.abs(_correlations(scaled, present, batch))
        first, second = np.nonzero(strengths >= threshold - NEGLIGIBLE)
        ends = clusters[first + batch.start], clusters[second + batch.start]
        links = sparse.coo_array((np.ones(len(first)), ends), shape=(count, count))
        clusters = connected_components(links, directed=False)[1][clusters]
    _, first_member, clusters = np.unique(clusters, return_index=True, return_inverse=True)
    return first_member.argsort().argsort()[clusters]


def _correlations(scaled: np.ndarray, present: np.ndarray | None, batch: slice) -> np.ndarray:
    """Correlate the batch's columns with those from its start on, over the rows that each pair shares."""
    x = scaled[:, batch].T
    y = scaled[:, batch.start :]
    if present is None:
        return x @ y / (len(scaled) - 1)
    has_x = present[:, batch].T
    has_y = present[:, batch.start :]
    shared = has_x @ has_y
    r = pearson(shared, x @ has_y, has_x @ y, x**2 @ has_y, has_x @ y**2, x @ y)
    return r * (shared >= min(_MIN_SHARED_ROWS, max(3, len(scaled) // 2)))
