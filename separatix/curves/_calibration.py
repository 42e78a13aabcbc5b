"""Observed against predicted risk: in bins, and as a smooth curve."""

import numpy as np

from separatix._arrays import ratio
from separatix.curves._measures import band_columns
from separatix.curves._series import PERCENTS, RANK_SLACK, Ranking, Series

_BINS = 10
# At a horizon, the smooth risk is that among the nearest of so many equal parts of the rows.
_WINDOWS = 5
_MIN_WINDOW_ROWS = 10


# Interpolating onto a grid needs only the fits at the rows beside each grid point. Cut the rows at the
# edges and centres of those fits' windows: within a piece, all that a fit sums is a polynomial of degree 11
# or less. Twelve weighted nodes with the piece's moments therefore stand for its rows, however many.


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
    windows = map(slice, cuts.searchsorted(starts), cuts.searchsorted(stops), strict=True)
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


def binned_risk(series: Series) -> dict[str, np.ndarray]:
    """Return each occupied bin's ``decile``, weight ``n``, mean probability ``x`` and observed risk ``y``."""
    population = series.population
    deciles = _deciles(series)
    n = np.bincount(deciles, population.weights, _BINS)
    used = np.flatnonzero(n)
    if population.follow_up:
        risks = np.array([[population.follow_up.risk(np.flatnonzero(deciles == index)) for index in used]])
    else:
        counts = population.weighting.counts(2 * deciles + population.events, 2 * _BINS)
        by_outcome = counts.reshape(-1, _BINS, 2)[:, used]
        risks = by_outcome[..., 1] / by_outcome.sum(-1)
    x = np.bincount(deciles, population.weights * series.probs)[used] / n[used]
    columns = {"decile": used + 1, "n": n[used], "n_reals": n[used] * risks[0], "x": x, "y": risks[0]}
    return columns | band_columns("y", risks)


def smooth_risk(series: Series, x: np.ndarray = PERCENTS) -> dict[str, np.ndarray]:
    """Return the smoothed risk ``y`` at each probability ``x``."""
    ranking = series.ranking
    follow_up = series.population.follow_up
    if follow_up is None:
        return {"x": x, "y": lowess(ranking, series.population.events, x)}
    total = ranking.ranks[-1]
    nearest = min(total, max(_MIN_WINDOW_ROWS, np.floor(total / _WINDOWS + RANK_SLACK)))
    windows = list(zip(*ranking.within(x, ranking.radii(x, nearest)), strict=True))
    risks = {window: follow_up.risk(ranking.order[slice(*window)]) for window in set(windows)}
    return {"x": x, "y": np.clip([risks[window] for window in windows], 0, 1)}


def _deciles(series: Series) -> np.ndarray:
    """Return each row's bin. Tied rows go in input order, or else together by their average rank."""
    if series.split_ties:
        ranking = Ranking.of(series.probs, series.population.weights, stable=True)
        ranks = ranking.ranks[:-1]
    else:
        ranking = series.ranking
        edges = np.r_[0, np.flatnonzero(np.diff(ranking.probs)) + 1, len(ranking.probs)]
        middles = (ranking.ranks[edges[:-1]] + ranking.ranks[edges[1:]] - 1) / 2
        ranks = np.repeat(middles, np.diff(edges))
    deciles = np.empty(len(ranks), dtype=np.intp)
    deciles[ranking.order] = np.minimum(_BINS * (ranks + RANK_SLACK) / ranking.ranks[-1], _BINS - 1)
    return deciles
