"""How strongly the probes' held-out predictions speak against each given value."""

from dataclasses import dataclass
from functools import singledispatch

import numpy as np

from separatix._targets import Classes, Labels, Quantities, Target

_EACH_PROBE = 2 / 3  # the least confidence that counts as confidently wrong
_LEAST_R2 = 0.2
_LEAST_MISS = 0.5  # in standard deviations of the target
_ROWS_PER_BAND = 150


@dataclass(frozen=True)
class Doubts:
    """Arrays of shape (tested rows, outputs)."""

    suspicion: np.ndarray
    agreed: np.ndarray
    given: np.ndarray
    suggested: np.ndarray


@singledispatch
def measure_doubts(target: Target, predicted: np.ndarray, weights: np.ndarray) -> Doubts:
    """Judge the given values by ``predicted``, which is (probes, tested rows, outputs)."""
    raise ValueError(f"Suspect rows are not defined for a {target.kind} target.")


def _against(given: np.ndarray, other: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Return the confidence in ``other`` over ``given``, where the given value is ``odds`` times as common.

    A rare value is unlikely anywhere, so it is judged as if it were as common as the other.
    """
    return other / (other + given / np.clip(odds, 1e-12, 1) + 1e-12)


@measure_doubts.register
def _doubt_classes(target: Classes, proba: np.ndarray, weights: np.ndarray) -> Doubts:
    truth = target.values
    rows, mass = np.arange(len(truth)), np.bincount(truth, weights, proba.shape[2])
    rivals = proba.mean(0)
    rivals[rows, truth] = -1
    suggested = rivals.argmax(1)
    odds = mass[truth] / np.maximum(mass[suggested], 1e-300)
    given, other = proba[:, rows, truth], proba[:, rows, suggested]
    agreed = (_against(given, other, odds).min(0) >= _EACH_PROBE) & (other.mean(0) > 0.5)
    parts = (_against(given.mean(0), other.mean(0), odds), agreed, truth, suggested)
    return Doubts(*(part[:, None] for part in parts))


@measure_doubts.register
def _doubt_labels(target: Labels, proba: np.ndarray, weights: np.ndarray) -> Doubts:
    truth = target.values
    prevalence = np.average(truth, axis=0, weights=weights)
    common, given = np.where(truth, prevalence, 1 - prevalence), np.where(truth, proba, 1 - proba)
    odds = common / np.maximum(1 - common, 1e-12)
    # A label with a few positive rows has folds that train on next to none.
    agreed = (_against(given, 1 - given, odds).min(0) >= _EACH_PROBE) & (truth.sum(0) >= 10)
    return Doubts(_against(given.mean(0), 1 - given.mean(0), odds), agreed, truth * 1, ~truth * 1)


@measure_doubts.register
def _doubt_values(target: Quantities, predicted: np.ndarray, weights: np.ndarray) -> Doubts:
    truth = target.values
    misses, suggested = truth - predicted, np.median(predicted, axis=0)
    smallest = np.maximum(np.maximum(misses.min(0), -misses.max(0)), 0)  # zero unless all miss on one side
    usual = np.column_stack([_usual_miss(*pair, weights) for pair in zip(truth.T, suggested.T, strict=True)])
    spread = _robust_deviation(truth - np.median(truth, axis=0), weights)
    # A target that the probes cannot predict has outliers, but no better value to offer.
    predictable = _robust_deviation(truth - suggested, weights) ** 2 < (1 - _LEAST_R2) * spread**2
    suspicion = smallest / np.maximum(usual, 1e-3 * truth.std(0) + 1e-300)
    return Doubts(suspicion, predictable & (smallest >= _LEAST_MISS * spread), truth, suggested)


def _usual_miss(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the size of a usual miss among rows with a similar prediction, as noise often grows with it."""
    misses, usual = truth - predicted, np.empty(len(truth))
    for band in np.array_split(np.argsort(predicted), np.clip(len(truth) // _ROWS_PER_BAND, 1, 20)):
        usual[band] = _robust_deviation(misses[band], weights[band])
    return np.maximum(usual, _robust_deviation(misses, weights))


def _robust_deviation(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the standard deviation of a normal variable that has the same 80% of sizes."""
    return np.quantile(np.abs(values), 0.8, axis=0, weights=weights, method="inverted_cdf") / 1.2816
