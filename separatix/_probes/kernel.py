"""A linear model on Nyström features of an RBF kernel."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from separatix._arrays import Matrix, ratio, spread_rows, summing
from separatix._probes.batch import Batch, Space
from separatix._probes.learner import Fit, Learner, Model, Size, between, fit_features
from separatix._solvers.glm import Effort
from separatix._solvers.neighbors import lift, squared_distances

# The share of the variance left in training. With less there is nothing to win, and more is mostly noise.
_WORTH_DETAIL = (0.01, 0.25)
_FOR_DETAIL = Effort(max_steps=40, tolerance=1e-3, select="never", firmness=0.5)
_ROWS_IN_CACHE = 512
_ROWS_TO_JUDGE_NOISE = 256
_JITTER = 1e-3  # landmarks may coincide, and the features are in single precision


@dataclass(frozen=True)
class Kernel(Learner):
    """Two RBF kernels added: one as wide as the data, one as narrow as the landmarks allow."""

    n_landmarks: int = 300

    limits = {"n_landmarks": (1, 5000)}
    at_most_rows = "n_landmarks"

    @classmethod
    def sized(cls, size: Size) -> Self:
        return cls(min(size.n_rows, between(np.sqrt(size.n_rows) * 6, 60, 400)))

    def fit(self, batch: Batch) -> Fit:
        """On a clean target the landmarks are the limit, so it gets twice as many, and a lighter penalty."""
        fit = _fit_on_landmarks(batch, self.n_landmarks, Effort(select="never"))
        low, high = _WORTH_DETAIL
        folds = zip(fit.models, batch.train, strict=True)
        is_clean = [low < _unexplained(model, batch, train) < high for model, train in folds]
        if not any(is_clean):
            return fit
        detailed = _fit_on_landmarks(batch, 2 * self.n_landmarks, _FOR_DETAIL)
        chosen = list(enumerate(detailed if each else fit for each in is_clean))
        return Fit([own.models[at] for at, own in chosen], [own.held_out[at] for at, own in chosen])


def _fit_on_landmarks(batch: Batch, count: int, effort: Effort) -> Fit:
    rng = np.random.default_rng(batch.seed)
    # Heavy rows are likelier landmarks, so that a rare class has its share.
    chosen = np.argsort(rng.exponential(size=len(batch.weights)) / np.sqrt(batch.weights))[: 6 * count]
    features = fit_nystrom(batch.space, _centres(batch.points[chosen], batch.points[chosen[:count]]))
    return fit_features(features, np.ones(1), batch, effort, with_statistics=True)


def _unexplained(model: Model, batch: Batch, train: np.ndarray) -> float:
    """Return the share of the target's variance that a fold's model misses on its training rows."""
    rows = np.flatnonzero(train)
    rows = rows[spread_rows(len(rows), _ROWS_TO_JUDGE_NOISE)]
    Y = batch.Y[:, rows].T
    weights = batch.weights[rows]
    missed = weights @ (Y - model.predict(batch.X[rows])) ** 2
    spread = weights @ (Y - np.average(Y, axis=0, weights=weights)) ** 2
    return float(ratio(missed.sum(), spread.sum()))


def _centres(points: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """One step of k-means: landmarks amid their rows approximate the kernel better than rows do."""
    nearest = (lift(points, True) @ lift(seeds, False).T).argmin(1)
    members = summing(nearest, len(seeds), np.ones(len(points), dtype=points.dtype))
    counts = np.bincount(nearest, minlength=len(seeds))
    return (members @ points)[counts > 0] / counts[counts > 0, None].astype(points.dtype)


@dataclass(frozen=True)
class Nystrom:
    """Features whose inner products approximate the kernel."""

    space: Space
    landmarks: np.ndarray
    gammas: tuple[float, ...]
    whitener: np.ndarray

    def __call__(self, X: Matrix) -> np.ndarray:
        points = self.space(X)
        features = np.empty((len(points), len(self.landmarks)), dtype=points.dtype)
        for start in range(0, len(points), _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            np.matmul(
                _kernel(squared_distances(points[rows], self.landmarks), self.gammas),
                self.whitener,
                out=features[rows],
            )
        return features


def fit_nystrom(space: Space, landmarks: np.ndarray, gammas: tuple[float, ...] | None = None) -> Nystrom:
    distances = squared_distances(landmarks.astype(float), landmarks.astype(float))
    gammas = gammas or _bandwidths(distances)
    root = cholesky(_kernel(distances, gammas) + _JITTER * np.eye(len(landmarks)), check_finite=False)
    whitener = solve_triangular(root, np.eye(len(root)), check_finite=False)
    return Nystrom(space, landmarks, gammas, whitener.astype(np.float32))


def _bandwidths(distances: np.ndarray) -> tuple[float, float]:
    apart = np.sort(np.where(distances > 1e-9, distances, np.inf)[:64], axis=1)
    if not np.isfinite(apart[:, 0]).all():
        return 1.0, 1.0
    counts = np.isfinite(apart).sum(1)
    typical, near = (
        np.median(apart[np.arange(len(apart)), at]) for at in (counts // 2, np.minimum(counts - 1, 4))
    )
    return float(0.25 / typical), float(0.4 / near)


def _kernel(distances: np.ndarray, gammas: tuple[float, ...]) -> np.ndarray:
    total = np.zeros_like(distances)
    for gamma, share in zip(gammas, (1, 0.3), strict=False):
        exponent = np.maximum(distances * -gamma, -30)  # lower only makes slow, denormal numbers
        total += share * np.exp(exponent, out=exponent)
    return total
