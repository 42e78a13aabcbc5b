"""Array steps that every part of the analysis shares."""

from collections.abc import Iterator

import numpy as np

from separatix.metrics.counts import ratio

# A sum of squares below this share of its total is what rounding left of zero.
NEGLIGIBLE = 1e-12
_CELLS_AT_ONCE = 500_000


def batches(count: int, cells_each: int, at_least: int = 1) -> Iterator[slice]:
    """Split ``count`` items into runs that take bounded memory."""
    step = max(at_least, _CELLS_AT_ONCE // cells_each)
    for start in range(0, count, step):
        yield slice(start, min(start + step, count))


def varies(values: np.ndarray) -> np.ndarray:
    """Return whether each column has two distinct values, missing cells aside."""
    return np.fmax.reduce(values, axis=0, initial=-np.inf) > np.fmin.reduce(values, axis=0, initial=np.inf)


def standardise(values: np.ndarray) -> np.ndarray:
    """Centre each column and divide by its sample sd. Missing cells and constant columns become zeros."""
    used = ~np.isnan(values) & varies(values)
    scaled = np.where(used, values, 0.0)
    scaled -= ratio(scaled.sum(0), used.sum(0))
    scaled *= used
    scaled *= ratio(np.ones(1), np.maximum(scaled.max(0), -scaled.min(0)))  # or squares could overflow
    scaled *= np.sqrt(ratio(np.array(len(scaled) - 1), np.einsum("ij,ij->j", scaled, scaled)))
    return scaled


def pearson(
    n: np.ndarray, x: np.ndarray, y: np.ndarray, xx: np.ndarray, yy: np.ndarray, xy: np.ndarray
) -> np.ndarray:
    """Return correlations from sums over standardised rows; NaN where a side is constant."""
    x_spread, y_spread = n * xx - x**2, n * yy - y**2
    defined = (x_spread > NEGLIGIBLE * n**2) & (y_spread > NEGLIGIBLE * n**2)
    return ratio(n * xy - x * y, np.sqrt(x_spread * y_spread * defined), np.nan).clip(-1, 1)
