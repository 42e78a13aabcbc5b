"""The three losses. Raw outputs have shape (folds, outputs, rows), and targets (outputs, rows)."""

from dataclasses import dataclass

import numpy as np

TINY = 1e-6  # added to a mean, so that its logarithm is finite
LOWEST_EXPONENT = -30  # lower ones only make slow, denormal numbers
_HIGHEST_EXPONENT = 80  # single precision overflows past 88


def weighted_sum(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sum (folds, outputs, rows) over rows, with weights (folds, rows)."""
    return (values @ weights[:, :, None])[:, :, 0]


def log_odds(mean: np.ndarray) -> np.ndarray:
    """Return the logit, which here is finite at 0 and 1."""
    against = np.maximum(1 - mean, 0)
    return np.log((mean + TINY) / (against + TINY))


@dataclass(frozen=True)
class Squared:
    """Half the squared error."""

    coupled = False  # whether the outputs form one problem
    longest_step = np.inf  # of one tree

    def mean(self, raw: np.ndarray) -> np.ndarray:
        return raw

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def curvature(self, mean: np.ndarray) -> np.ndarray:
        return np.ones_like(mean)

    def evaluate(self, raw: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the summed loss, each row's weighted slope, and the summed curvature. Overwrites ``raw``."""
        raw -= Y
        slope = raw * weights[:, None]
        value = np.vecdot(slope, raw) / 2
        return value, slope, np.broadcast_to(weights.sum(1)[:, None], value.shape)


@dataclass(frozen=True)
class Logistic(Squared):
    """Log loss of independent yes-or-no outputs."""

    def mean(self, raw: np.ndarray) -> np.ndarray:
        exponents = np.clip(-raw, LOWEST_EXPONENT, -LOWEST_EXPONENT)
        return 1 / (1 + np.exp(exponents))

    def link(self, mean: np.ndarray) -> np.ndarray:
        return log_odds(mean)

    def curvature(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def evaluate(self, raw: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        sign = 1 - 2 * Y
        raw *= sign
        raw.clip(LOWEST_EXPONENT, _HIGHEST_EXPONENT, out=raw)
        wrong = np.exp(raw, out=raw)  # the odds, then the chance, of the wrong answer
        total = wrong + 1
        wrong /= total
        curvature = weighted_sum(wrong / total, weights)
        value = weighted_sum(np.log(total, out=total), weights)
        wrong *= sign
        wrong *= weights[:, None]
        return value, wrong, curvature


@dataclass(frozen=True)
class Softmax(Logistic):
    """Log loss of one class among many."""

    coupled = True

    def mean(self, raw: np.ndarray) -> np.ndarray:
        exponents = np.maximum(raw - raw.max(-2, keepdims=True), LOWEST_EXPONENT)
        odds = np.exp(exponents)
        return odds / odds.sum(-2, keepdims=True)

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean + TINY)

    def evaluate(self, raw: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        raw -= raw.max(1, keepdims=True)
        of_truth = np.einsum("fkn,kn->fn", raw, Y)
        proba = np.exp(np.maximum(raw, LOWEST_EXPONENT, out=raw), out=raw)
        total = proba.sum(1)
        losses = np.log(total) - of_truth
        value = np.vecdot(losses, weights)[:, None] / len(Y)
        proba /= total[:, None]
        slope = proba * weights[:, None]
        of_squares = np.vecdot(slope, proba)
        curvature = np.maximum(slope.sum(2) - of_squares, 0)
        proba -= Y
        np.multiply(proba, weights[:, None], out=slope)
        return np.broadcast_to(value, curvature.shape), slope, curvature


Loss = Squared  # every loss extends it, so only `type(loss) is Squared` tells least squares
