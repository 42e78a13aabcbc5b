"""Observed against predicted risk: in ten bins, and smoothed."""

import numpy as np

from separatix.curves.lowess import lowess
from separatix.curves.measures import band, grid
from separatix.curves.series import RANK_SLACK, Ranking, Series

_BINS = 10
_PERCENTS = grid(0.01)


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
    lower, upper = band(risks)
    return columns if lower is None or upper is None else columns | {"y_lower": lower, "y_upper": upper}


def smooth_risk(series: Series, x: np.ndarray = _PERCENTS) -> dict[str, np.ndarray]:
    """Return the smoothed risk ``y`` at each probability ``x``."""
    ranking = series.ranking
    follow_up = series.population.follow_up
    if follow_up is None:
        return {"x": x, "y": lowess(ranking, series.population.events, x)}
    total = ranking.ranks[-1]
    nearest = min(total, max(10, np.floor(total / 5 + RANK_SLACK)))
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
