"""How much a score owes to training on rows that a stricter setting would withhold.

The same rows are predicted twice: from the strict folds' training rows, and from as many rows drawn at
random. The model is a small blend of a ridge fit and nearest neighbours. Some neighbours are sought in the
columns that best tell the subject or the time, so whatever a probe could memorise, this does.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from separatix._arrays import dense, standardise
from separatix._cohort.cohort import Cohort
from separatix._cohort.folds import Splits
from separatix._cohort.planning import Setting
from separatix._cohort.ranks import between_share
from separatix._cohort.scaling import NARROW
from separatix._cohort.standards import MAX_OUTPUTS, MIN_CASES, SAMPLE
from separatix._cohort.survey import MAX_SURVEYED
from separatix._solvers.neighbors import nearest
from separatix._spare_threads import LONG_ROWS, share_tasks

MIN_HARM = 0.04  # of the target's variance, or of the rows: less seldom moves a score past its interval
CLEAR = 2.0  # standard errors
MAX_TELLING = 16  # columns in which a subject or a time is sought; more would drown the best
_FIRST_ASKED = 300  # rows, which settle most proposals at a quarter of the cost
_ASKED_SHARE = 0.33  # of the rows at most, since the rest must train the model
_MAX_KNOWN = 6000  # training rows in a fold, which bounds the time
_NEIGHBOURS = 5  # enough to average out noise, and few enough to be one subject's
_EPS = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class Harm:
    """The rise in squared error under the strict folds, as a share of the target's variance."""

    size: float = 0.0
    error: float = 0.0
    gain: float = 0.0  # the share that the loose folds explain

    def is_clear(self, setting: Setting) -> bool:
        return self.size > max(least_harm(setting, self.gain), CLEAR * self.error)


def least_harm(setting: Setting, gain: float) -> float:
    """Return how much of the looser folds' gain must go for this setting to decide."""
    return max(MIN_HARM, gain / 2) if setting.is_tentative else MIN_HARM


@dataclass(frozen=True)
class Gauge:
    """The small model, on one cohort."""

    cohort: Cohort
    seed: int

    @cached_property
    def points(self) -> np.ndarray:
        """The scaled columns. Past the first few dozen, a random projection stands for the rest."""
        scaled = self.cohort.scaled
        if scaled.shape[1] > max(NARROW, MAX_SURVEYED):
            rng = np.random.default_rng(self.seed)
            axes = rng.standard_normal((scaled.shape[1] - MAX_SURVEYED, MAX_SURVEYED), dtype=np.float32)
            rest = scaled[:, MAX_SURVEYED:] @ axes / np.sqrt(MAX_SURVEYED)
            scaled = np.hstack([dense(scaled[:, :MAX_SURVEYED]), rest])
        points = np.ascontiguousarray(dense(scaled), dtype=np.float32)
        return points - points.mean(0)

    @cached_property
    def outputs(self) -> np.ndarray:
        return standardise(self.cohort.target.tamed().main_outputs(MAX_OUTPUTS))

    @cached_property
    def residuals(self) -> np.ndarray:
        """What a linear fit on all rows leaves of the target."""
        return self.outputs - self.points @ _ridge(self.points, self.outputs)

    def harm(self, splits: Splits, setting: Setting) -> Harm:
        """Measure the folds of a setting: on a few rows, and on more unless those settle it."""
        spaces = [self.points, self._telling(setting)]
        look = self._measure(splits, spaces, setting, _FIRST_ASKED)
        could_ask = _ASKED_SHARE * sum(len(test) for _, test in splits)
        is_harmful = look.size - CLEAR * look.error > least_harm(setting, look.gain)
        if could_ask <= _FIRST_ASKED or is_harmful or look.size + look.error < MIN_HARM:
            return look
        return self._measure(splits, spaces, setting, SAMPLE)

    def _measure(self, splits: Splits, spaces: list[np.ndarray], setting: Setting, n_asked: int) -> Harm:
        rng = np.random.default_rng(self.seed).spawn(1)[0]  # not the stream that may have shuffled the file
        if setting.places is None:  # periods differ, but any folds of subjects stand for the rest
            tested = np.cumsum([len(test) for _, test in splits])
            splits = splits[: np.searchsorted(_ASKED_SHARE * tested, n_asked) + 1]
        is_asked = self._asked(n_asked / max(sum(len(test) for _, test in splits), 1), rng)
        others = rng.permutation(np.flatnonzero(~is_asked))
        asked = []
        tasks = []
        for train, test in splits:
            known = rng.permutation(train[~is_asked[train]])[:_MAX_KNOWN]
            rows = test[is_asked[test]]
            if len(rows) and len(known) > _NEIGHBOURS:
                asked.append(rows)
                tasks += [(spaces, known, rows), (spaces, others[: len(known)], rows)]
        if not asked:
            return Harm()
        truth = self.outputs[np.concatenate(asked)]
        predicted = share_tasks(self._predict, tasks, are_long=len(self.points) >= LONG_ROWS)
        return _compare(truth, np.concatenate(predicted[::2]), np.concatenate(predicted[1::2]))

    def _asked(self, share: float, rng: np.random.Generator) -> np.ndarray:
        """Mark whole units to predict, so that neither side trains on their copies or their group."""
        units = self.cohort.units
        n_units = units.max() + 1
        return rng.permutation(n_units)[units] < min(share, _ASKED_SHARE) * n_units

    def _telling(self, setting: Setting) -> np.ndarray:
        """Return the columns, each stretched by how well it tells which rows belong together."""
        if setting.units is None:
            assert setting.places is not None
            together = setting.places // MIN_CASES
        elif not setting.sources:
            together = setting.units
        else:  # the column itself tells the probes
            size = (setting.units.max() + 1, MAX_TELLING)
            return np.random.default_rng(0).standard_normal(size, np.float32)[setting.units]
        share = between_share(self.points, together)
        # Among linked rows, flags that always agree must not drown a measure that nearly always does.
        least_left = 1 / len(together) if setting.units is None else MIN_HARM
        telling = np.sqrt(share / (1 - share + least_left))
        spread = np.maximum(self.points.std(0), _EPS)
        best = np.argsort(-telling * spread)[:MAX_TELLING]  # a rare flag tells few rows apart
        stretch = telling / spread
        return (self.points[:, best] * stretch[best]).astype(np.float32, order="C")

    def _predict(self, spaces: list[np.ndarray], known: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the training mean, then each part of the blend about it: (rows, outputs, parts)."""
        mean = self.outputs[known].mean(0)
        outputs = self.outputs[known] - mean
        points = self.points.take(known, axis=0)
        centre = np.full(len(known), 1 / len(known), dtype=points.dtype) @ points
        points -= centre
        coef = _ridge(points, outputs)
        left = outputs - points @ coef
        parts = [np.tile(mean, (len(rows), 1)), (self.points[rows] - centre) @ coef]
        for space in spaces:
            near = nearest(space[rows], space.take(known, axis=0), _NEIGHBOURS)[0]
            closest = ((space[known[near]] - space[rows, None]) ** 2).sum(2).argmin(1)
            parts += [outputs[near].mean(1), left[near].mean(1), left[near[np.arange(len(rows)), closest]]]
        return np.stack(parts, axis=2)


def _ridge(points: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    gram = (points.T @ points).astype(float)
    penalty = np.trace(gram) / len(points) + _EPS
    return np.linalg.solve(gram + penalty * np.eye(len(gram)), points.T @ outputs.astype(np.float32))


def _compare(truth: np.ndarray, strict: np.ndarray, loose: np.ndarray) -> Harm:
    # A target that moves away from its past mean is no harm where the columns predict nothing anyway.
    of_mean = ((truth - truth.mean(0)) ** 2).mean(1)
    strict_losses = min(_losses(truth, strict), of_mean, key=np.sum)
    loose_losses = _losses(truth, loose)
    variance = max(of_mean.mean(), _EPS)
    rises = (strict_losses - loose_losses) / variance
    gain = 1 - loose_losses.mean() / variance
    return Harm(float(rises.mean()), float(rises.std() / np.sqrt(len(rises))), float(gain))


def _losses(truth: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Return each row's squared error under the best blend."""
    wanted = (truth - parts[:, :, 0]).ravel()
    terms = parts[:, :, 1:].reshape(len(wanted), -1)
    weights = nnls(terms, wanted, maxiter=max(len(wanted), terms.shape[1] ** 2))[0]
    return ((wanted - terms @ weights) ** 2).reshape(truth.shape).mean(1)
