"""Penalised linear and logistic models, with the penalty chosen inside each training fold."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse
from scipy.sparse import issparse

from separatix._arrays import take_columns
from separatix._solvers.lbfgs import Point, minimize
from separatix._solvers.likelihood import Likelihood
from separatix._solvers.links import Quasi
from separatix._solvers.losses import Loss, Squared
from separatix._solvers.moments import Moments
from separatix._solvers.ridge import Ridge, fit_ridge
from separatix._solvers.selection import forward_select

# Past either size, the ridge path is not decomposed, and the descent works on the columns.
_MAX_EIGEN = 800
_MAX_BASIS_CELLS = 2_000_000
_ROWS_PER_FEATURE_THAT_NEED_NO_SELECTION = 100
_ROWS_PER_CLASS_TO_SELECT = 10  # with fewer, some column picks out each class by chance
_NOISY = 0.45  # of the target's variance; where least squares leaves less, the classes are cleanly separated
_STRONG_PENALTY = 0.03  # the first penalty of the columns that stand out, as a share of the others'


@dataclass(frozen=True)
class Effort:
    """How hard to solve.

    ``select`` says when to try a fit on only the strongest features: "always", "never", or "if_noisy", which
    leaves out cleanly separated classes. A fixed ``penalty`` turns off both its tuning and that selection.
    ``firmness`` multiplies the tuned penalty.
    """

    max_steps: int = 25
    tolerance: float = 2e-3
    penalty: float | None = None
    select: str = "if_noisy"
    firmness: float = 1.0


def fit_glm(moments: Moments, loss: Loss, scale: np.ndarray, effort: Effort) -> tuple[np.ndarray, np.ndarray]:
    """Return coefficients (folds, outputs, features), and the outputs at each fold's mean row.

    ``scale`` is each coefficient's prior size, per fold or for all; zero leaves the feature out.
    """
    n_rows, n_features = moments.X.shape
    scale = np.broadcast_to(scale, (len(moments.train), n_features)).astype(moments.X.dtype)
    rank = min(n_rows, n_features)
    if sparse.issparse(moments.X) or rank > _MAX_EIGEN or rank * n_features > _MAX_BASIS_CELLS:
        return _Descent.on_columns(moments, loss, scale, effort).solve(effort)
    ridge = _ridge_on_all_or_few(moments, scale, loss, effort)
    if type(loss) is Squared:
        return ridge.coef(), moments.target_mean
    return _Descent.from_ridge(moments.in_single(), loss, ridge.in_single(), effort).solve(effort)


def _strong_features(moments: Moments, scale: np.ndarray, effort: Effort) -> np.ndarray:
    plenty_of_rows = moments.size.min() > _ROWS_PER_FEATURE_THAT_NEED_NO_SELECTION * scale.shape[1]
    if effort.penalty is not None or effort.select == "never" or plenty_of_rows:
        return np.zeros(scale.shape, dtype=bool)
    return forward_select(moments, scale > 0)


def _ridge_on_all_or_few(moments: Moments, scale: np.ndarray, loss: Loss, effort: Effort) -> Ridge:
    """Fit all features, and only the strong ones; keep, per fold, whichever has more evidence."""
    tied = loss.coupled
    n_features = np.count_nonzero(scale, axis=1)
    ridge = fit_ridge(moments, scale, tied, effort.penalty)
    if tied and moments.size.min() < _ROWS_PER_CLASS_TO_SELECT * moments.cross.shape[1]:
        return ridge
    # Least squares overlooks the columns that sharpen a clean boundary, so there it must drop very many.
    unexplained = ridge.noise * moments.size / moments.target_squares
    trusted = (unexplained.min(1) > _NOISY) | (type(loss) is Squared)
    if effort.select != "always" and not trusted.any():
        return ridge
    strong = _strong_features(moments, scale, effort)
    drops_most = np.where(n_features < 30, 6, 4) * strong.sum(1) <= n_features
    strong &= (trusted | (drops_most & (effort.select == "always")))[:, None]
    used = np.flatnonzero(strong.any(0))
    if not len(used):
        return ridge
    of_used = replace(moments, X=take_columns(moments.X, used))
    few = fit_ridge(of_used, strong[:, used].astype(scale.dtype), tied)
    n_strong = np.maximum(strong.sum(1), 1)
    options = np.maximum(n_features / n_strong, 1)
    cost_of_choosing = n_strong * (1 + np.log(options))
    basis = np.zeros((*few.basis.shape[:2], scale.shape[1]), dtype=scale.dtype)
    basis[:, :, used] = few.basis
    keep_all = (ridge.evidence > few.evidence - cost_of_choosing) | ~strong.any(1)
    return ridge.where(keep_all, replace(few, basis=basis))


@dataclass(frozen=True)
class _Descent:
    """The problem in coordinates (folds, outputs, rank + 1); the last is the output at the mean row."""

    moments: Moments
    loss: Loss
    basis: np.ndarray  # eigenvectors (folds, rank, features), or column scales (folds, features)
    spectrum: np.ndarray
    start: np.ndarray
    penalty: np.ndarray  # (folds, outputs)
    strong: np.ndarray | None = None  # (folds, features)

    @classmethod
    def from_ridge(cls, moments: Moments, loss: Loss, ridge: Ridge, effort: Effort) -> _Descent:
        """Start as discriminant analysis would: least squares, divided by the noise variance."""
        if isinstance(loss, Quasi):  # half of Newton's first step, since a log link overshoots
            bend = loss.curvature(moments.target_mean) + 1e-6
            start = ridge.solution / (2 * bend[:, :, None])
            return cls(moments, loss, ridge.basis, ridge.spectrum, start, ridge.penalty * bend)
        variance = moments.target_squares / moments.size
        noise = np.maximum(ridge.noise, 0.2 * variance)
        # With rare outputs, least squares says much more than the log-odds do.
        furthest = 3 / np.sqrt(variance)
        stretch = np.minimum(1 / noise, furthest)
        penalty = ridge.penalty * noise if effort.penalty is None else ridge.penalty
        return cls(moments, loss, ridge.basis, ridge.spectrum, ridge.solution * stretch[:, :, None], penalty)

    @classmethod
    def on_columns(cls, moments: Moments, loss: Loss, scale: np.ndarray, effort: Effort) -> _Descent:
        """Too wide to decompose: work on the columns, with a second penalty for those that stand out."""
        # Among words, the signal is spread thin, and favouring a few of them costs more than it finds.
        strong = None if issparse(moments.X) else _strong_features(moments, scale, effort)
        spectrum = moments.squares * scale**2
        total_variance = spectrum.sum(1, keepdims=True) / moments.size
        guess = (total_variance + 1e-3) * (loss.curvature(moments.target_mean) + 1e-3)
        penalty = guess if effort.penalty is None else np.full_like(guess, effort.penalty)
        start = np.zeros(moments.cross.shape, dtype=scale.dtype)
        return cls(moments, loss, scale, spectrum, start, penalty, strong)

    @property
    def _is_on_columns(self) -> bool:
        return self.basis.ndim == 2

    def solve(self, effort: Effort) -> tuple[np.ndarray, np.ndarray]:
        start = _with_last(self.start, self.loss.link(self.moments.target_mean))
        shared = self.penalty.mean(1, keepdims=True) if self.loss.coupled else self.penalty
        relief = 1 if self.strong is None else np.where(self.strong[:, None], _STRONG_PENALTY, 1)
        penalty = self._each(shared[:, :, None] * relief)
        retune = partial(self._retune, effort.firmness) if effort.penalty is None else None
        evaluate = partial(self._evaluate, Likelihood(self.moments, self.loss))
        found = minimize(evaluate, self._flat(start), penalty, retune, effort.max_steps, effort.tolerance)
        found = found.reshape(start.shape)
        return self._coef(found), found[:, :, -1]

    def _flat(self, values: np.ndarray) -> np.ndarray:
        """Give each independent problem a row: a fold, or one output of a fold."""
        return values.reshape(len(values) * (1 if self.loss.coupled else values.shape[1]), -1)

    def _coef(self, position: np.ndarray) -> np.ndarray:
        slopes = position[:, :, :-1]
        return slopes * self.basis[:, None] if self._is_on_columns else slopes @ self.basis

    def _evaluate(self, likelihood: Likelihood, flat: np.ndarray) -> Point:
        position = flat.reshape(*self.penalty.shape, -1)
        value, gradient, pull, curvature = likelihood(self._coef(position), position[:, :, -1])
        gradient = gradient * self.basis[:, None] if self._is_on_columns else gradient @ self.basis.mT
        mean_curvature = curvature / self.moments.size
        diagonal = _with_last(mean_curvature[:, :, None] * self.spectrum[:, None], curvature + 1e-3)
        value = self._flat(value).sum(1, keepdims=True)
        return Point(flat, value, self._flat(_with_last(gradient, pull)), self._flat(diagonal))

    def _each(self, values: np.ndarray | float) -> np.ndarray:
        """Spread values over the coefficients, with zero for the last coordinate, a row per problem."""
        spread = np.zeros((*self.penalty.shape, self.start.shape[2] + 1), dtype=self.start.dtype)
        spread[:, :, :-1] = values
        return self._flat(spread)

    @cached_property
    def _groups(self) -> list[np.ndarray]:
        """Masks of the coefficients that share a penalty."""
        if self.strong is None or not self.strong.any():
            return [self._each(1)]
        return [self._each(~self.strong[:, None]), self._each(self.strong[:, None])]

    def _retune(self, firmness: float, point: Point, penalty: np.ndarray) -> np.ndarray:
        """MacKay's update: a penalty is the number of fitted parameters over their sum of squares."""
        shares = point.curvature / (point.curvature + penalty)
        squares = point.position**2
        fitted = [np.vecdot(shares, group) for group in self._groups]
        if self._is_on_columns:
            fitted[0] = _bound_by_rows(fitted[0], np.vecdot(shares**2, self._groups[0]), self._rows)
        factor = firmness * self._correction(point, np.sum(fitted, axis=0))
        n_outputs = self.penalty.shape[1] if self.loss.coupled else 1
        ceiling = 10 * np.vecdot(point.curvature, self._groups[0]) / n_outputs
        wanted: np.ndarray | int = 0
        for count, group in zip(fitted, self._groups, strict=True):
            own = factor * count / (np.vecdot(squares, group) + 1e-12)
            wanted = wanted + np.clip(own, 1e-7, ceiling + 1e-6)[:, None] * group
        at_least_half = np.maximum(wanted, penalty / 2)
        return np.minimum(at_least_half, penalty * 2)

    @cached_property
    def _rows(self) -> np.ndarray:
        return self._flat(np.repeat(self.moments.size, self.penalty.shape[1], axis=1)).sum(1)

    @cached_property
    def _first_curvature(self) -> np.ndarray:
        return self._flat(self.loss.curvature(self.moments.target_mean) * self.moments.size).sum(1) + 1e-3

    def _correction(self, point: Point, fitted: np.ndarray) -> np.ndarray | float:
        if type(self.loss) is Squared or isinstance(self.loss, Quasi):
            return 2 * point.loss[:, 0] / np.maximum(self._rows - fitted, 1)  # the noise variance
        if self._is_on_columns:
            return 1.0
        # Once classes separate, only rows near a boundary count, and the mean curvature overstates the rank.
        of_intercepts = point.curvature.reshape(*self.penalty.shape, -1)[:, :, -1]
        share = self._flat(of_intercepts).sum(1) / self._first_curvature
        return 0.7 * share**0.5 if self.loss.coupled else share**0.25


def _bound_by_rows(total: np.ndarray, of_squares: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Columns' own variances overstate the fitted parameters; correct them by the Marchenko-Pastur law."""
    share = np.clip(of_squares / (total + 1e-12), 1e-6, 1 - 1e-6)
    odds = share / (1 - share)
    aspect = total / share / rows
    middle = odds + 1 + aspect * odds
    discriminant = np.maximum(middle**2 - 4 * odds**2 * aspect, 0)
    root = np.sqrt(discriminant)
    return 2 * rows * aspect * odds / (middle + root)


def _with_last(values: np.ndarray, last: np.ndarray) -> np.ndarray:
    return np.concatenate([values, last[:, :, None]], axis=2, dtype=values.dtype)
