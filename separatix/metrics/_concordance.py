"""Harrell's concordance of risks with censored times, under many weightings at once."""

import numpy as np

from separatix._arrays import ratio
from separatix.metrics._counts import Weighting


def concordance(truth: np.ndarray, risks: np.ndarray, weighting: Weighting) -> np.ndarray:
    """Return the share of comparable pairs in which the earlier event has the higher risk.

    ``truth`` holds (event, time). Resamples move the score by each row's influence (the Hájek projection),
    so that they cost one pass over the pairs in all.
    """
    events = truth[:, 0] > 0
    # A row censored at the time of an event is known to have outlasted it.
    order = 2 * np.unique(truth[:, 1], return_inverse=True)[1] + ~events
    ranks = np.unique(risks[:, 0], return_inverse=True)[1]
    if not weighting.factors.all():  # parts of the rows, which are no small change to the whole
        each = [weights for block in weighting.dense() for weights in block]
        return np.array([_exact(events, order, ranks, weights) for weights in each])
    weights = weighting.weights
    agreeing, comparable = _pairs(events, order, ranks, weights)
    point = ratio(weights @ agreeing, weights @ comparable, np.nan)
    if len(weighting.factors) > 1:
        as_later = _pairs(np.ones_like(events), order.max() - order, ranks.max() - ranks, weights * events)
        agreeing = agreeing + as_later[0]
        comparable = comparable + as_later[1]
    influence = weighting.sums((agreeing - point * comparable)[:, None])[:, 0]
    return point + 2 * ratio(influence, weighting.sums(comparable[:, None])[:, 0], np.nan)


def _exact(events: np.ndarray, order: np.ndarray, ranks: np.ndarray, weights: np.ndarray) -> float:
    rows = np.flatnonzero(weights)
    if not len(rows):
        return np.nan
    agreeing, comparable = _pairs(events[rows], order[rows], ranks[rows], weights[rows])
    return float(ratio(weights[rows] @ agreeing, weights[rows] @ comparable, np.nan))


def _pairs(
    counted: np.ndarray, order: np.ndarray, ranks: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each counted row, the weight of later rows of lower rank (ties by half), and of all later.

    Two places in the order first differ at one bit, so each bit settles its pairs by one sort.
    """
    width = ranks.max() + 1
    lower = np.zeros(len(order))
    for bit in range(int(order.max()).bit_length()):
        is_later = ((order >> bit) & 1).astype(bool)
        starts = (order >> (bit + 1)) * width
        keys = starts + ranks
        sorting = np.argsort(keys[is_later])
        known = keys[is_later][sorting]
        totals = np.r_[0, np.cumsum(weights[is_later][sorting])]
        asking = counted & ~is_later
        below = totals[np.searchsorted(known, keys[asking], "left")]
        up_to = totals[np.searchsorted(known, keys[asking], "right")]
        lower[asking] += (below + up_to) / 2 - totals[np.searchsorted(known, starts[asking])]
    later = weights.sum() - np.cumsum(np.bincount(order, weights))[order]
    return lower, np.maximum(later, 0) * counted
