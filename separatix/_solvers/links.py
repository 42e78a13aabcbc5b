"""Quasi-likelihoods: a canonical link for the mean, with the size of the noise left to the data."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, xlogy

from separatix._solvers.losses import TINY, Squared, log_odds, weighted_sum

_LARGEST_EXPONENT = 20  # targets have a mean of about 1, and single precision must hold the squares


@dataclass(frozen=True)
class Quasi(Squared):
    """A loss whose value is half the deviance, so that it estimates the dispersion as squared error does."""


@dataclass(frozen=True)
class Poisson(Quasi):
    """A log link, for counts, amounts and rates of events."""

    longest_step = 0.5  # Newton's step towards a far larger mean overshoots exponentially

    def mean(self, raw: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(raw, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(mean, 0) + TINY)

    def curvature(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def evaluate(self, raw: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        np.minimum(raw, _LARGEST_EXPONENT, out=raw)
        mean = self.mean(raw)
        excess = mean - Y
        value = weighted_sum(excess - Y * raw + xlogy(Y, Y), weights)
        return value, excess * weights[:, None], weighted_sum(mean, weights)


@dataclass(frozen=True)
class Binomial(Quasi):
    """A logit link, for shares between 0 and 1 (Papke and Wooldridge's fractional response)."""

    def mean(self, raw: np.ndarray) -> np.ndarray:
        return expit(raw)

    def link(self, mean: np.ndarray) -> np.ndarray:
        return log_odds(mean)

    def curvature(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def evaluate(self, raw: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        mean = self.mean(raw)
        entropy = -xlogy(Y, Y) - xlogy(1 - Y, 1 - Y)
        value = weighted_sum(np.logaddexp(0, raw) - Y * raw - entropy, weights)
        return value, (mean - Y) * weights[:, None], weighted_sum(self.curvature(mean), weights)
