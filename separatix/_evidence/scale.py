"""Choose the scale of a quantity by held-out evidence, where its shape leaves a choice."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from separatix._arrays import spread_rows
from separatix._cohort.cohort import Cohort
from separatix._cohort.folds import Splits
from separatix._cohort.hazards.dependence import Dependence
from separatix._evidence.intervals import Interval
from separatix._probes.batch import Batch, make_batch
from separatix._probes.inner_folds import inner_splits, unit_codes
from separatix._probes.learner import Size
from separatix._probes.registry import PROBES
from separatix._targets import Head
from separatix._targets.scales import Scale
from separatix.metrics._deviance import unit_deviance

_ROWS = 4000
_FEWEST_ROWS = 50
_N_FOLDS = 3
_UNITS_FOR_TWO_FOLDS = 3000
_SKEWED = 0.5  # a log-linear truth with less skew than this is all but linear
_LONGER_SIDE = 1.5  # the upper half of a long-tailed amount is this much wider than the lower
_NORMAL_80 = 1.2816  # deviations, within which 80% of a normal variable lie
_FAR = 5.0  # robust deviations; a normal variable passes this once in two million rows
_RULING = 0.3  # the share of the variance at which far rows start to decide every comparison
_MOST_WILD = 0.15  # of the rows; more are a part of the target
_LEAST_LOG_DEVIATION = 0.35  # so that a wild amount is off by a factor of six or more
_HEAVY = 0.3  # the share of rows that count in a mean (Kish), as under log-normal noise of deviation 1.1
_WORTH_ROOTS = 1.7  # times as many must count among the roots; they do nothing for mere zeros
_GROWTHS = (2.0, 1.75, 1.5, 1.25)  # 2 if the noise is a factor; less where the chance of a zero varies too
_LEAST_GAIN = 0.005  # of the baseline's loss
_WORTH_A_LINK = 0.03  # of R², where the link does not make the model linear; less is not worth a new score
_NEARLY_ALL = 0.15  # a model from which a richer one removes less of its deviance has nearly all there is
_PROBES = ("linear", "smooth_poly", "smooth_spline")
_CLEAR = 1.5  # standard errors
_LOWEST_MEAN = 0.05  # of the target's: a line that reaches zero should not lose by an infinite deviance
_BETWEEN = 1.5  # the Tweedie power that judges, halfway between counts' noise and amounts'


def with_scale(cohort: Cohort, scoring: object, seed: int) -> Cohort:
    """Return the cohort with its target on the scale that suits it. Plain targets cost no fit."""
    target = cohort.target
    if not target.has_scale or len(target) < _FEWEST_ROWS:
        return cohort
    limits = _limits(_Trial(cohort, Scale(), seed, len(target)))  # a sample would miss a lone far row
    trial = _Trial(cohort, Scale(limits=limits), seed, _ROWS)
    scale = _link(trial, needs_log="deviance" in target.metric(scoring).name)
    if scale == Scale():
        return cohort
    return _on_scale(cohort, scale)


def _on_scale(cohort: Cohort, scale: Scale) -> Cohort:
    """The other settings, which are planned from the loose cohort, must be scored alike."""
    hazards = tuple(
        replace(each, loose=_on_scale(each.loose, scale))
        if isinstance(each, Dependence) and each.loose
        else each
        for each in cohort.hazards
    )
    return cohort.rearranged(target=cohort.target.configured(scale=scale.plain()), hazards=hazards)


@dataclass(frozen=True, eq=False)
class _Trial:
    """Some of the rows on a few folds, which keep units whole."""

    cohort: Cohort
    start: Scale
    seed: int
    max_rows: int

    @cached_property
    def all_values(self) -> np.ndarray:
        return self.start.pulled_in(self.cohort.target.values[:, 0])

    @cached_property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.all_values))[spread_rows(len(self.all_values), self.max_rows)]

    @property
    def y(self) -> np.ndarray:
        return self.all_values[self.rows]

    @property
    def weights(self) -> np.ndarray:
        return self.cohort.weights[self.rows]

    @cached_property
    def splits(self) -> Splits:
        codes = unit_codes(self.cohort.units[self.rows], at_least=_N_FOLDS)
        n_folds = 2 if codes.max() >= _UNITS_FOR_TWO_FOLDS else _N_FOLDS
        return inner_splits(codes, n_folds, self.seed)

    @cached_property
    def _batches(self) -> dict[Scale, tuple[Head, Batch]]:
        return {}

    def _batch(self, scale: Scale) -> tuple[Head, Batch]:
        """The probes on one scale share their statistics and their residuals."""
        if scale not in self._batches:
            target = self.cohort.target.take(self.rows)
            head = scale.head(target.values, self.weights)
            X = self.cohort.scaled[self.rows]
            layout = self.cohort.preparation.layout
            batch = make_batch(X, target, self.weights, head, self.splits, self.seed, layout)
            self._batches[scale] = head, batch
        return self._batches[scale]

    def predict(self, scale: Scale, *probes: str) -> list[np.ndarray]:
        """Return each probe's held-out predictions on a scale."""
        head, batch = self._batch(scale)
        size = Size(len(self.rows), len(batch.columns), 1)
        learners = filter(None, (PROBES[probe].sized(size) for probe in probes))
        held_out = (batch.in_row_order(learner.sketched().fit(batch).held_out) for learner in learners)
        return [head.tuned(outputs).decode(outputs)[0][:, 0] for outputs in held_out]

    def deviances(self, predicted: np.ndarray, power: float = _BETWEEN) -> np.ndarray:
        floor = min(_LOWEST_MEAN * self.y.mean(), np.quantile(self.y[self.y > 0], 0.05))
        return unit_deviance(self.y, np.maximum(predicted, floor), power)

    def best(self, predictions: list[np.ndarray]) -> np.ndarray:
        return min(predictions, key=lambda each: self.weights @ self.deviances(each))

    def gain(self, first: np.ndarray, second: np.ndarray, power: float = _BETWEEN) -> Interval:
        """Return how much less deviance the first predictions have, as a share of the baseline's.

        At power 0 that is a gain in R².
        """
        shares = self.weights / self.weights.sum()
        unit = shares @ self.deviances(np.full(len(shares), shares @ self.y), power)
        gains = (self.deviances(second, power) - self.deviances(first, power)) / unit
        gain = shares @ gains
        return Interval(gain, float(np.linalg.norm(shares * (gains - gain))), len(shares) - 1)

    def beats(self, first: np.ndarray, second: np.ndarray, power: float = _BETWEEN) -> bool:
        return self.gain(first, second, power).stands_out(_LEAST_GAIN, _CLEAR)

    def suffices(self, simple: np.ndarray, richer: np.ndarray) -> bool:
        """Whether the richer ones remove no clear part of the baseline's deviance, or of what is left."""
        left = self.gain(self.y, simple).point
        return not self.gain(richer, simple).stands_out(min(_NEARLY_ALL * left, 2 * _LEAST_GAIN), _CLEAR)


def _deviation(misses: np.ndarray) -> float:
    """Return the deviation of a normal variable that has the same 80% of sizes."""
    return float(np.quantile(np.abs(misses), 0.8)) / _NORMAL_80


def _is_long_tailed(y: np.ndarray) -> bool:
    low, middle, high = np.quantile(y, [0.1, 0.5, 0.9])
    return bool(y.min() >= 0 and high - middle >= _LONGER_SIDE * (middle - low))


def _rules(y: np.ndarray, far: np.ndarray) -> bool:
    """Whether the far rows are few, and yet hold much of the variance."""
    squares = (y - np.median(y)) ** 2
    return bool(0 < far.mean() <= _MOST_WILD and squares[far].sum() > _RULING * squares.sum())


def _limits(trial: _Trial) -> tuple[float, float] | None:
    """Return the range of the ordinary targets, if a few far ones rule the variance, unforeseen."""
    y = trial.all_values
    centre = np.median(y)
    reach = _FAR * _deviation(y - centre)
    far = np.abs(y - centre) > reach
    if not reach or not _rules(y, far):
        return None
    is_amount = _is_long_tailed(y)
    expected = _expected(trial, y[~far].min(), y[~far].max(), is_amount)
    wild = _detached(y, expected) if is_amount else _far_off(y, expected)
    ordinary = y[~wild]
    limits = (float((y if is_amount else ordinary).min()), float(ordinary.max()))
    is_beyond = (y < limits[0]) | (y > limits[1])
    return limits if limits[0] < limits[1] and _rules(y, is_beyond) and not _foreseen(trial, limits) else None


def _expected(trial: _Trial, low: float, high: float, is_amount: bool) -> np.ndarray:
    """Return held-out predictions that the far rows have not bent."""
    return trial.predict(Scale("log" if is_amount else "identity", limits=(low, high)), "linear")[0]


def _far_off(y: np.ndarray, expected: np.ndarray) -> np.ndarray:
    misses = y - expected
    return np.abs(misses) > _FAR * _deviation(misses - np.median(misses))


def _detached(y: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Mark amounts that are off by a factor that the tail does not lead up to. A real tail holds the mean."""
    misses = np.log(y[y > 0] / expected[y > 0])
    misses -= np.median(misses)
    reach = _FAR * max(_deviation(misses), _LEAST_LOG_DEVIATION)
    n_beyond = np.count_nonzero(misses > 1.25 * reach)
    n_leading_up = np.count_nonzero(misses > 0.75 * reach) - n_beyond
    wild = np.zeros(len(y), dtype=bool)
    upper = np.sort(misses)[len(misses) // 2 :]
    before_gap = upper[:-1][np.diff(upper) > reach].min(initial=np.inf)
    wild[y > 0] = ((misses > reach) & (n_beyond > n_leading_up)) | (misses > before_gap)
    return wild


def _foreseen(trial: _Trial, limits: tuple[float, float]) -> bool:
    """Whether a probe predicts much of what lies beyond the limits, which is then signal."""
    y = trial.y
    beyond = (y < limits[0]) | (y > limits[1])
    centre = np.median(y)
    for predicted in trial.predict(Scale(), "smooth_poly", "trees"):
        shares = (predicted[beyond] - centre) / (y[beyond] - centre)
        if np.mean(shares > 0.5) > 1 / 3:
            return True
    return False


def _link(trial: _Trial, needs_log: bool) -> Scale:
    """Take the log link where it makes the model simpler or better, and roots where the noise is heavy."""
    y = trial.all_values
    identity = trial.start
    log = replace(identity, link="log")
    if y.min() < 0 or np.count_nonzero(trial.y) < _FEWEST_ROWS / 2 or not np.ptp(trial.y):
        return identity
    if needs_log:
        return log
    if np.mean(((y - y.mean()) / y.std()) ** 3) < _SKEWED:
        return identity
    if rooted := _rooted(trial, log):
        return rooted
    return log if _log_is_better(trial, log) else identity


def _log_is_better(trial: _Trial, log: Scale) -> bool:
    """The link must hold against every probe without it. The likeliest to refute it goes first."""
    on_log = dict(zip(_PROBES, trial.predict(log, *_PROBES), strict=True))
    best = trial.best(list(on_log.values()))
    is_log_linear = trial.suffices(on_log["linear"], best)
    first = "linear" if is_log_linear else next(name for name in _PROBES if on_log[name] is best)
    (rival,) = trial.predict(trial.start, first)
    if not (trial.beats(on_log["linear"], rival) if is_log_linear else _is_worth_a_link(trial, best, rival)):
        return False
    rival = trial.best([rival, *trial.predict(trial.start, *(name for name in _PROBES if name != first))])
    if trial.beats(rival, best) or trial.beats(rival, best, power=0):
        return False
    if is_log_linear:
        return True
    if not (trial.beats(best, rival) and _is_worth_a_link(trial, best, rival)):
        return False
    (trees,) = trial.predict(trial.start, "trees")  # if these do as well, the link only mends weak probes
    return trial.gain(best, trees, power=0).point > _LEAST_GAIN


def _is_worth_a_link(trial: _Trial, on_log: np.ndarray, on_identity: np.ndarray) -> bool:
    return trial.gain(on_log, on_identity, power=0).point > _WORTH_A_LINK


def _share_that_counts(amounts: np.ndarray) -> float:
    return float(amounts.mean() ** 2 / np.mean(amounts**2))


def _roots_help(amounts: np.ndarray) -> bool:
    share = _share_that_counts(amounts)
    return share < _HEAVY and _share_that_counts(np.sqrt(amounts)) > _WORTH_ROOTS * share


def _rooted(trial: _Trial, log: Scale) -> Scale | None:
    """Return the scale of roots, if a few rows would rule a mean even among those that look alike."""
    y = trial.y
    if not _roots_help(y):
        return None
    scale = replace(log, growth=_GROWTHS[0])
    predicted = trial.best(trial.predict(scale, "linear", "trees"))
    if not _roots_help(y / np.maximum(predicted, _LOWEST_MEAN * y.mean())):
        return None

    def loss(growth: float) -> float:
        grown = predicted ** (growth / _GROWTHS[0])
        return float(trial.weights @ trial.deviances(grown * y.mean() / grown.mean()))

    return replace(scale, growth=min(_GROWTHS, key=loss))
