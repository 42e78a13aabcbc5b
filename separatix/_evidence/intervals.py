"""The paired bootstrap: one set of resamples, and from it every score's and difference's interval."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from separatix._evidence.table import PredictionTable
from separatix._probes.registry import BASELINE
from separatix.metrics._counts import Weighting
from separatix.metrics._registry import Metric

# Sums of independent units are independent too, so pooling units keeps the variance and caps the cost.
_MAX_BUCKETS = 1000
_FEW_RESAMPLES = 100  # where only a standard error is read from them

PAIRED = "paired_oof_bootstrap"
MARGINAL = "marginal_standard_error_fallback"
MIN_UNITS_TO_RESAMPLE = 6
Z_95 = 1.96
_RULE_OF_THREE = 3  # what never happened in n trials has a rate below 3 / n, with 95% confidence
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Resamples:
    """Weightings of a table's predictions: first the data as they are, then each resample."""

    weighting: Weighting
    n_units: int
    plan_id: str


def draw_resamples(table: PredictionTable, count: int, seed: int) -> Resamples:
    """Draw ``count`` resamples of the table's units. The same arguments give the same resamples.

    The weights are those of Rubin's Bayesian bootstrap. No unit ever gets weight zero, so a rare class is
    present in every resample, with or without groups.
    """
    rng = np.random.default_rng(seed)
    found, units = np.unique(table.units[table.tested], return_inverse=True)
    buckets = rng.permutation(len(found))[units] % _MAX_BUCKETS
    factors = rng.standard_exponential((count + 1, min(len(found), _MAX_BUCKETS)))
    factors[0] = 1
    plan_id = hashlib.sha256(buckets.tobytes() + factors[-1].tobytes()).hexdigest()[:16]
    return Resamples(Weighting(table.tested_weights, buckets, factors), len(found), plan_id)


def score_matrix(table: PredictionTable, metric: Metric, weighting: Weighting) -> np.ndarray:
    """Return every model's score under every weighting, (weightings, models)."""
    return np.column_stack([table.score(model, metric, weighting) for model in table.columns])


@dataclass(frozen=True)
class Interval:
    """An estimate and its standard error. ``freedom`` is the degrees of freedom of that error."""

    point: float
    error: float
    freedom: float

    def margin(self, z: float) -> float:
        """Return the distance that is as unlikely as ``z`` normal deviations."""
        return float(stdtrit(self.freedom, ndtr(z)) * self.error)

    def stands_out(self, at_least: float = 0.0, z: float = Z_95) -> bool:
        """Whether a gain is both large enough and beyond its noise. Every "A beats B" is this."""
        return self.point >= at_least and self.point > self.margin(z)

    def judge(self, at_least: float = 0.0, z: float = Z_95) -> str:
        """Put a gain in words."""
        if np.isnan(self.margin(z)):
            return "unknown"
        if self.stands_out(at_least, z):
            return "better"
        return "worse" if replace(self, point=-self.point).stands_out(at_least, z) else "no clear difference"

    @property
    def low(self) -> float:
        """The lower end of the 95% interval."""
        return self.point - self.margin(Z_95)

    @property
    def high(self) -> float:
        """The upper end of the 95% interval."""
        return self.point + self.margin(Z_95)


NO_INTERVAL = Interval(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Scores:
    """Several models' scores on one metric, and how they vary.

    ``deviations`` (draws, models) are scaled so that their root mean square is a standard error. They come
    from shared resamples or, where the units are too few to resample, from the folds.
    """

    metric: Metric
    points: dict[str, float]
    deviations: np.ndarray
    method: str
    freedom: float
    plan_id: str | None = None  # names the resamples
    n_units: int = 0
    n_tested: int = 1

    @property
    def unit(self) -> float:
        """What a gain of 1 is, and so what ``min_gain`` is a share of."""
        return self.metric.unit(self.points[BASELINE])

    def bounds(self, model: str) -> tuple[float, float]:
        """Return a score's 95% interval, cut off at the perfect score."""
        interval = self.interval(model)
        low, high = interval.low, interval.high
        is_flat = interval.error < _ROUNDING and model != BASELINE
        if is_flat and self.n_units and self.metric.guess_variance is not None:
            # Units that all score alike have no spread to resample, yet the next may differ.
            margin = min(_RULE_OF_THREE / self.n_units, 1)
            low, high = max(low - margin, 0), high + margin
        return low, float(np.minimum(high, self.metric.perfect))

    def gain(self, first: str, second: str) -> Interval:
        """Return the first model's lead over the second, in units."""
        lead = self.difference(first, second)
        return replace(lead, point=lead.point / self.unit, error=lead.error / self.unit)

    def skill(self, model: str) -> float:
        """Return 0 at the baseline's score and 1 at a perfect one."""
        baseline = self.points[BASELINE]
        possible = self.metric.perfect - baseline
        return (self.points[model] - baseline) / possible if possible > 0 else 0.0

    def error_of_skill(self, model: str) -> float:
        """Return the error of a gain over the baseline, in units, if that gain is a share of what is left.

        The baseline's loss swings widely on a drifting target, which casts no doubt on a model with none.
        """
        return self._error(self._of[model] - (1 - self.skill(model)) * self._of[BASELINE]) / self.unit

    def interval(self, model: str) -> Interval:
        if model not in self.points:
            return NO_INTERVAL
        return Interval(self.points[model], self._error(self._of[model]), self.freedom)

    def difference(self, first: str, second: str) -> Interval:
        """Return the first model's score minus the second's."""
        if not {first, second} <= self.points.keys():
            return NO_INTERVAL
        if self.method == PAIRED:
            error = self._error(self._of[first] - self._of[second])
        else:
            error = float(np.hypot(self.interval(first).error, self.interval(second).error))
        return Interval(self.points[first] - self.points[second], error, self.freedom)

    def best_of_many(self, models: list[str], baseline: str, level: float) -> float:
        """Return the z that the best of these models' gains stays under by chance (Westfall and Young)."""
        gains = np.array([self._of[model] - self._of[baseline] for model in models])
        errors = np.sqrt((gains**2).sum(1, keepdims=True) / max(gains.shape[1], 1))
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


def score_models(table: PredictionTable, metric: Metric, resamples: Resamples) -> Scores:
    """Score every model that gives what the metric needs."""
    matrix = score_matrix(table, metric, resamples.weighting)
    scored = np.isfinite(matrix[0])
    points = dict(zip(compress(table.columns, scored), matrix[0, scored].tolist(), strict=True))
    draws = _finite(matrix[1:, scored])
    n_units = resamples.n_units
    n_tested = table.n_tested
    if n_units >= MIN_UNITS_TO_RESAMPLE and 2 * len(draws) >= len(matrix):
        # The Bayesian bootstrap's variance is (n - 1) / (n + 1) of the unbiased one.
        deviations = (draws - draws.mean(0)) * np.sqrt((n_units + 1) / (n_units - 1))
        return Scores(metric, points, deviations, PAIRED, n_units - 1, resamples.plan_id, n_units, n_tested)
    folds = _finite(score_matrix(table, metric, table.by_fold())[:, scored])
    freedom = min(len(folds), n_units) - 1
    deviations = folds[:0]
    if freedom > 0:
        deviations = _at_least_row_noise((folds - folds.mean(0)) / np.sqrt(freedom), table, metric, scored)
    return Scores(metric, points, deviations, MARGINAL, max(freedom, 1), n_units=n_units, n_tested=n_tested)


def score_roughly(table: PredictionTable, metric: Metric, seed: int) -> Scores:
    """Score the models on a few resamples of the table's own."""
    return score_models(table, metric, draw_resamples(table, _FEW_RESAMPLES, seed))


def _at_least_row_noise(
    deviations: np.ndarray, table: PredictionTable, metric: Metric, scored: np.ndarray
) -> np.ndarray:
    """A few folds may agree by luck, but no score is surer than independent rows would make it."""
    by_row = draw_resamples(replace(table, units=np.arange(len(table.units))), _FEW_RESAMPLES, 0)
    draws = _finite(score_matrix(table, metric, by_row.weighting)[1:, scored])
    if not len(draws):
        return deviations
    floor = draws.std(0)
    return np.where(np.sqrt((deviations**2).mean(0)) < floor, floor, deviations)


def _finite(matrix: np.ndarray) -> np.ndarray:
    return matrix[np.isfinite(matrix).all(1)]
