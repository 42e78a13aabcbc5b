"""Correlations from sums, and the size of a rounding error."""

import numpy as np

from separatix._arrays import ratio

# A sum of squares below this share of its total is what rounding left of zero.
NEGLIGIBLE = 1e-12


def pearson(
    n: np.ndarray, x: np.ndarray, y: np.ndarray, xx: np.ndarray, yy: np.ndarray, xy: np.ndarray
) -> np.ndarray:
    """Return correlations from sums over standardised rows; NaN where a side is constant."""
    x_spread = n * xx - x**2
    y_spread = n * yy - y**2
    defined = (x_spread > NEGLIGIBLE * n**2) & (y_spread > NEGLIGIBLE * n**2)
    spread = np.sqrt(x_spread * y_spread * defined)
    return ratio(n * xy - x * y, spread, np.nan).clip(-1, 1)
