"""Deviances of non-negative quantities, and the share of them that a model explains."""

import numpy as np
from scipy.special import xlogy

from separatix._arrays import ratio
from separatix.metrics._counts import Weighting

_LEAST_MEAN = 1e-6  # of the target's; a prediction of zero would have an infinite deviance


def unit_deviance(truth: np.ndarray, predicted: np.ndarray, power: float) -> np.ndarray:
    """Return each cell's Tweedie deviance: Poisson's at power 1, gamma's at 2. NaN where it has none."""
    if truth.min() < 0 or truth.max() == 0 or (power >= 2 and truth.min() == 0):
        return np.full(truth.shape, np.nan)
    mean = np.maximum(predicted, _LEAST_MEAN * truth.mean())
    if power == 1:
        return 2 * (xlogy(truth, truth / mean) - truth + mean)
    if power == 2:
        return 2 * (np.log(mean / truth) + truth / mean - 1)
    of_truth = truth ** (2 - power) / ((1 - power) * (2 - power))
    of_both = truth * mean ** (1 - power) / (1 - power)
    return 2 * (of_truth - of_both + mean ** (2 - power) / (2 - power))


def neg_deviance(power: float, truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
    return -weighting.means(unit_deviance(truth, predicted, power)).mean(1)


def d2_poisson(truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
    """Return the share of the Poisson deviance that is explained, as ``d2_tweedie_score(power=1)``."""
    left = weighting.means(unit_deviance(truth, predicted, 1))
    return 1 - ratio(left, _null_deviance(truth, weighting), np.nan).mean(1)


def d2_of_roots(growth: float, truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
    """Return `d2_poisson` of the square roots, which no single row rules.

    The mean grows as the roots' mean to the power ``growth``, times a factor that is profiled out.
    """
    if truth.min() < 0 or truth.max() == 0:
        return np.full(len(weighting.factors), np.nan)
    roots = np.sqrt(truth)
    shape = np.maximum(predicted / truth.mean(), _LEAST_MEAN) ** (1 / growth)
    gain = weighting.means(roots * np.log(shape)) - weighting.means(roots) * np.log(weighting.means(shape))
    return ratio(2 * gain, _null_deviance(roots, weighting), np.nan).mean(1)


def _null_deviance(truth: np.ndarray, weighting: Weighting) -> np.ndarray:
    mean = weighting.means(truth)
    return 2 * (weighting.means(xlogy(truth, truth)) - xlogy(mean, mean))
