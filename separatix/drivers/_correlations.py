"""Plain correlations: clusters of near copies, and each column against each target."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import betainc, stdtr, stdtrit
from scipy.stats import false_discovery_control

from separatix._arrays import batches, factorize, ratio, standardise, summing
from separatix.drivers._inputs import NamedColumns
from separatix.drivers._pls import NEGLIGIBLE
from separatix.drivers._result import Association

_MIN_SHARED_ROWS = 10  # on fewer, columns with missing cells would be linked by chance


def pearson(
    n: np.ndarray, x: np.ndarray, y: np.ndarray, xx: np.ndarray, yy: np.ndarray, xy: np.ndarray
) -> np.ndarray:
    """Return correlations from sums over standardised rows; NaN where a side is constant."""
    x_spread = n * xx - x**2
    y_spread = n * yy - y**2
    defined = (x_spread > NEGLIGIBLE * n**2) & (y_spread > NEGLIGIBLE * n**2)
    spread = np.sqrt(x_spread * y_spread * defined)
    return ratio(n * xy - x * y, spread, np.nan).clip(-1, 1)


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
    return factorize(clusters.tolist())[1]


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


def associations(
    X: NamedColumns, Y: NamedColumns, folds: np.ndarray, grouped: bool, alpha: float
) -> tuple[Association, ...]:
    """Test every pair that shares three rows and varies on both sides."""
    tests = np.empty((5, len(Y.names), len(X.names)))
    for batch in batches(len(X.names), len(folds), at_least=8):
        columns = np.ascontiguousarray(X.values[:, batch])
        scaled = standardise(columns)
        present = ~np.isnan(columns)
        for target, y in enumerate(Y.values.T[:, :, None]):
            sums = _fold_sums(scaled, standardise(y), present & ~np.isnan(y), folds)
            tests[:, target, batch] = _test(sums, grouped, alpha)
    tested = np.isfinite(tests[1]) & (tests[0] >= 3)
    rows, r, p, error, robust = tests[:, tested]
    q = false_discovery_control(p)
    targets, descriptors = np.nonzero(tested)
    names = np.array(Y.names, dtype=object)[targets], np.array(X.names, dtype=object)[descriptors]
    fields = (*names, rows.astype(int), r, p, q, error, robust > 0, (robust > 0) & (q <= alpha))
    return tuple(map(Association, *(field.tolist() for field in fields), strict=True))


def _fold_sums(x: np.ndarray, y: np.ndarray, shared: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Return the six sums that `pearson` takes, as (6, folds, columns)."""
    by_fold = summing(folds, folds.max() + 1)
    x = x * shared
    y = y * shared
    return np.array([by_fold @ part for part in (shared, x, y, x * x, y * y, x * y)])


def _test(sums: np.ndarray, grouped: bool, alpha: float) -> tuple[np.ndarray, ...]:
    """Return each column's rows, r, p-value, jackknife error of Fisher's z, and whether z is robust."""
    totals = sums.sum(1)
    rows = totals[0]
    r = pearson(*totals)
    used = sums[0] > 0
    count = used.sum(0)
    z = _fisher(r)
    z_without_fold = _fisher(pearson(*(totals[:, None] - sums)))
    pseudo = np.where(used, count * z - (count - 1) * z_without_fold, 0)
    mean = ratio(pseudo.sum(0), count)
    squares = ((pseudo - mean) ** 2 * used).sum(0)
    error = np.sqrt(ratio(squares, count * (count - 1), np.nan))
    robust = np.abs(mean) > stdtrit(count - 1, 1 - alpha / 2) * error + NEGLIGIBLE
    if grouped:  # the rows are not independent, so only the spread between groups measures the error
        p = 2 * stdtr(count - 1, -np.abs(z) / np.maximum(error, NEGLIGIBLE))
    else:
        p = betainc((rows - 2) / 2, 0.5, 1 - r**2)
    return rows, r, np.nan_to_num(p, nan=1.0), error, robust


def _fisher(r: np.ndarray) -> np.ndarray:
    return np.arctanh(r.clip(NEGLIGIBLE - 1, 1 - NEGLIGIBLE))
