"""The three losses. Raw outputs have shape (folds, outputs, rows), and targets (outputs, rows)."""

from dataclasses import dataclass

import numpy as np

_TINY = 1e-6
_FLOOR = -30  # exponents below this only make slow, denormal numbers


def weighted_sum(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sum (folds, outputs, rows) over rows, with weights (folds, rows)."""
    return (values @ weights[:, :, None])[:, :, 0]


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
        return 1 / (1 + np.exp(np.clip(-raw, _FLOOR, -_FLOOR)))

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log((mean + _TINY) / (np.maximum(1 - mean, 0) + _TINY))

    def curvature(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def evaluate(self, raw: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        sign = 1 - 2 * Y
        raw *= sign
        wrong = np.exp(
            raw.clip(_FLOOR, 80, out=raw), out=raw
        )  # the odds, then the chance, of the wrong answer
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
        odds = np.exp(np.maximum(raw - raw.max(-2, keepdims=True), _FLOOR))
        return odds / odds.sum(-2, keepdims=True)

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean + _TINY)

    def evaluate(self, raw: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        raw -= raw.max(1, keepdims=True)
        of_truth = np.einsum("fkn,kn->fn", raw, Y)
        proba = np.exp(np.maximum(raw, _FLOOR, out=raw), out=raw)
        total = proba.sum(1)
        value = np.vecdot(np.log(total) - of_truth, weights)[:, None] / len(Y)
        proba /= total[:, None]
        slope = proba * weights[:, None]
        curvature = np.maximum(slope.sum(2) - np.vecdot(slope, proba), 0)
        proba -= Y
        np.multiply(proba, weights[:, None], out=slope)
        return np.broadcast_to(value, curvature.shape), slope, curvature


Loss = Squared
