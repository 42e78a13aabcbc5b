"""Cleveland's LOWESS without robustness passes, exact and in time linear in the sorted rows.

Interpolating onto a grid needs only the fits at the rows beside each grid point. Cut the rows at the
edges and centres of those fits' windows: within a piece, all that a fit sums is a polynomial of degree 11
or less. Twelve weighted nodes with the piece's moments therefore stand for its rows, however many.
"""

import numpy as np

from separatix._arrays import ratio
from separatix.curves.series import RANK_SLACK, Ranking

_NODES = np.polynomial.chebyshev.chebpts1(12)
_WEIGHTS_FROM_MOMENTS = np.linalg.inv(np.vander(_NODES, increasing=True))


def lowess(ranking: Ranking, outcomes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Smooth the outcomes over the nearest two thirds of the rows, and interpolate at ``points``."""
    probs = ranking.probs
    after = probs.searchsorted(points)
    centres = np.unique(probs[np.clip(np.r_[after - 1, after], 0, len(probs) - 1)])
    radii = ranking.radii(centres, np.floor(2 * ranking.ranks[-1] / 3 + RANK_SLACK))
    starts, stops = ranking.within(centres, radii)
    cuts = np.unique(np.r_[0, starts, probs.searchsorted(centres), stops, len(probs)])
    weights = np.diff(ranking.ranks)
    nodes, masses = _condense(probs, np.stack([weights, weights * outcomes[ranking.order]]), cuts)
    windows = map(slice, cuts.searchsorted(starts), cuts.searchsorted(stops))
    fits = [
        _fit((nodes[pieces].ravel() - centre) / radius, masses[:, pieces].reshape(2, -1))
        for centre, radius, pieces in zip(centres, radii, windows, strict=True)
    ]
    return np.interp(points, centres, fits).clip(0, 1)


def _condense(probs: np.ndarray, masses: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each piece's nodes (pieces, 12), and the two masses at them (2, pieces, 12)."""
    first = probs[cuts[:-1]]
    last = probs[cuts[1:] - 1]
    sizes = np.diff(cuts)
    middle = (first + last) / 2
    half = (last - first) / 2
    local = ratio(probs - middle.repeat(sizes), half.repeat(sizes))
    moments = []
    for _ in _NODES:
        moments.append(np.add.reduceat(masses, cuts[:-1], axis=1))
        masses *= local
    return middle[:, None] + half[:, None] * _NODES, np.stack(moments, -1) @ _WEIGHTS_FROM_MOMENTS


def _fit(offsets: np.ndarray, masses: np.ndarray) -> float:
    """Return the height at offset 0 of the tricube-weighted line; the mean where offsets do not vary."""
    offsets = offsets.clip(-1, 1)
    kernel = 1 - np.abs(offsets * offsets * offsets)
    weights, events = masses * (kernel * kernel * kernel)
    total = weights.sum()
    mean = events.sum() / total
    centre = weights @ offsets / total
    offsets -= centre
    spread = weights @ (offsets * offsets)
    return mean - centre * (events @ offsets) / spread if spread > 1e-12 * total else mean
