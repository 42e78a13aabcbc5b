"""Scores and their differences, with intervals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from separatix.evidence.bootstrap import Resamples, score_matrix
from separatix.evidence.table import PredictionTable
from separatix.metrics.scorers import SCORERS

PAIRED = "paired_oof_bootstrap"
MARGINAL = "marginal_standard_error_fallback"
MIN_UNITS_TO_RESAMPLE = 6
Z_95 = 1.96


@dataclass(frozen=True)
class Interval:
    """An estimate and its standard error. ``freedom`` is the degrees of freedom of that error."""

    point: float
    error: float
    freedom: float

    def margin(self, z: float) -> float:
        """Return the distance that is as unlikely as ``z`` normal deviations."""
        return float(stdtrit(self.freedom, ndtr(z)) * self.error)

    def stands_out(self, at_least: float, z: float = Z_95) -> bool:
        """Whether the estimate is both large enough and beyond its noise."""
        return self.point >= at_least and self.point > self.margin(z)

    @property
    def low(self) -> float:
        """The lower end of the 95% interval."""
        return self.point - self.margin(Z_95)

    @property
    def high(self) -> float:
        """The upper end of the 95% interval."""
        return self.point + self.margin(Z_95)


@dataclass(frozen=True)
class Scores:
    """Several models' scores on one metric, and how they vary.

    ``deviations`` (draws, models) are scaled so that their root mean square is a standard error. They come
    from shared resamples or, where the units are too few to resample, from the folds.
    """

    metric: str
    label: str
    is_loss: bool
    points: dict[str, float]
    deviations: np.ndarray
    method: str
    freedom: float
    plan_id: str | None = None  # names the resamples

    @property
    def perfect(self) -> int:
        return 0 if self.is_loss else 1

    def interval(self, model: str) -> Interval:
        return Interval(self.points[model], self._error(self._of[model]), self.freedom)

    def difference(self, first: str, second: str) -> Interval:
        """Return the first model's score minus the second's."""
        if self.method == PAIRED:
            error = self._error(self._of[first] - self._of[second])
        else:
            error = float(np.hypot(self.interval(first).error, self.interval(second).error))
        return Interval(self.points[first] - self.points[second], error, self.freedom)

    def best_of_many(self, models: list[str], baseline: str, level: float) -> float:
        """Return the z that the best of these models' gains stays under by chance (Westfall and Young)."""
        gains = np.array([self._of[model] - self._of[baseline] for model in models])
        errors = np.sqrt((gains**2).mean(1, keepdims=True))
        if self.method != PAIRED or not errors.any():
            return float(ndtri(1 - (1 - level) / len(models)))
        # Both signs: the skew of a resampled score is not the skew of its error.
        largest = np.abs(gains / np.where(errors > 0, errors, np.inf)).max(0)
        return float(max(np.quantile(largest, 2 * level - 1), ndtri(level)))

    @cached_property
    def _of(self) -> dict[str, np.ndarray]:
        return dict(zip(self.points, np.ascontiguousarray(self.deviations.T), strict=True))

    @staticmethod
    def _error(deviations: np.ndarray) -> float:
        return float(np.sqrt(deviations @ deviations / len(deviations))) if len(deviations) else np.nan


def score_models(table: PredictionTable, metric: str, resamples: Resamples) -> Scores:
    """Score every model that gives what the metric needs."""
    scorer, matrix = SCORERS[table.target.kind][metric], score_matrix(table, metric, resamples.weighting)
    scored = np.isfinite(matrix[0])
    points = {
        name: float(point) for name, point in zip(table.columns, matrix[0], strict=True) if np.isfinite(point)
    }
    draws, n_units = _finite(matrix[1:, scored]), resamples.n_units
    if n_units >= MIN_UNITS_TO_RESAMPLE and 2 * len(draws) >= len(matrix):
        # The Bayesian bootstrap's variance is (n - 1) / (n + 1) of the unbiased one.
        deviations = (draws - draws.mean(0)) * np.sqrt((n_units + 1) / (n_units - 1))
        return Scores(
            metric, scorer.label, scorer.is_loss, points, deviations, PAIRED, n_units - 1, resamples.plan_id
        )
    folds = _finite(score_matrix(table, metric, table.by_fold())[:, scored])
    freedom = min(len(folds), n_units) - 1
    deviations = (folds - folds.mean(0)) / np.sqrt(freedom) if freedom > 0 else folds[:0]
    return Scores(metric, scorer.label, scorer.is_loss, points, deviations, MARGINAL, max(freedom, 1))


def _finite(matrix: np.ndarray) -> np.ndarray:
    return matrix[np.isfinite(matrix).all(1)]
