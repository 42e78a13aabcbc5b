"""A linear model on Nyström features of an RBF kernel."""

from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from separatix._arrays import Matrix, batches
from separatix._probes.batch import Batch
from separatix._probes.learner import Fit, Learner, Size, between, fit_features
from separatix._probes.views import Space
from separatix._solvers.glm import Effort
from separatix._solvers.losses import LOWEST_EXPONENT
from separatix._solvers.neighbors import kmeans_step, lift, squared_distances
from separatix._spare_threads import share_tasks

_DRAFT_LANDMARKS = 200  # on a noisy target, more gain under 0.01 at four times the work
_FULL_LANDMARKS = 400  # at most
_LANDMARKS_PER_ROOT = 6  # of the rows
_WORTH_A_STEP = 1.5  # times as many landmarks
_ROWS_PER_LANDMARK = 6
_ROWS_IN_CACHE = 512
_ROWS_PER_TASK = 2048
_FEATURES_PER_BLOCK = 104
_SHARES = (1, 0.3)  # of the wide kernel and the narrow one
# Each kernel's exponent: the wide one's at a landmark's median distance, the narrow one's at its fifth least.
_WIDE_DECAY = 0.25
_NARROW_DECAY = 0.4
_NEAR_RANK = 4
_LANDMARKS_FOR_BANDWIDTHS = 64
_JITTER = 1e-3  # landmarks may coincide, and the features are in single precision


@dataclass(frozen=True)
class Kernel(Learner):
    """Two RBF kernels added: one as wide as the data, one as narrow as the landmarks allow."""

    n_landmarks: int = 300

    limits = {"n_landmarks": (1, 5000)}
    at_most_rows = "n_landmarks"
    effort = Effort(select="never")

    @classmethod
    def sized(cls, size: Size) -> Self:
        return cls(min(size.n_rows, _DRAFT_LANDMARKS))

    def polished(self, size: Size) -> Kernel | None:
        full = between(np.sqrt(size.n_rows) * _LANDMARKS_PER_ROOT, 1, _FULL_LANDMARKS)
        if full > _WORTH_A_STEP * self.n_landmarks:
            return Kernel(full)
        return FineKernel(2 * max(full, self.n_landmarks))

    def fit(self, batch: Batch) -> Fit:
        rng = np.random.default_rng(batch.seed)
        # Heavy rows are likelier landmarks, so that a rare class has its share.
        order = np.argsort(rng.exponential(size=len(batch.weights)) / np.sqrt(batch.weights))
        sample = batch.points[order[: _ROWS_PER_LANDMARK * self.n_landmarks]]
        # Landmarks amid their rows approximate the kernel better than rows do.
        landmarks = kmeans_step(sample, sample[: self.n_landmarks])
        features = fit_nystrom(batch.space, landmarks)
        return fit_features(features, np.ones(1), batch, self.effort, with_statistics=True)


@dataclass(frozen=True)
class FineKernel(Kernel):
    """On a clean target the landmarks are the limit, and a lighter penalty does no harm."""

    effort = Effort(max_steps=40, tolerance=1e-3, select="never", firmness=0.5)

    def polished(self, size: Size) -> None:
        return None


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
        parts = batches(len(points), 1, cells_at_once=_ROWS_PER_TASK)
        share_tasks(self._fill, [(points[rows], features[rows]) for rows in parts])
        return features

    def _fill(self, points: np.ndarray, features: np.ndarray) -> None:
        n_landmarks = len(self.landmarks)
        references = lift(self.landmarks, as_query=False).T
        for rows in batches(len(points), 1, cells_at_once=_ROWS_IN_CACHE):
            kernel = _kernel(lift(points[rows], as_query=True) @ references, self.gammas)
            # The whitener is triangular, so each block of features reads only the landmarks up to its own.
            for block in batches(n_landmarks, 1, cells_at_once=_FEATURES_PER_BLOCK):
                known = slice(block.stop)
                np.matmul(kernel[:, known], self.whitener[known, block], out=features[rows, block])


def fit_nystrom(space: Space, landmarks: np.ndarray, gammas: tuple[float, ...] | None = None) -> Nystrom:
    distances = squared_distances(landmarks.astype(float), landmarks.astype(float))
    np.maximum(distances, 0, out=distances)
    gammas = gammas or _bandwidths(distances)
    root = cholesky(_kernel(distances, gammas) + _JITTER * np.eye(len(landmarks)), check_finite=False)
    whitener = solve_triangular(root, np.eye(len(root)), check_finite=False)
    return Nystrom(space, landmarks, gammas, whitener.astype(np.float32))


def _bandwidths(distances: np.ndarray) -> tuple[float, float]:
    """Return the gammas of the wide kernel and the narrow one."""
    apart = np.sort(np.where(distances > 1e-9, distances, np.inf)[:_LANDMARKS_FOR_BANDWIDTHS], axis=1)
    if not np.isfinite(apart[:, 0]).all():
        return 1.0, 1.0
    counts = np.isfinite(apart).sum(1)
    each = np.arange(len(apart))
    typical = np.median(apart[each, counts // 2])
    near = np.median(apart[each, np.minimum(counts - 1, _NEAR_RANK)])
    return float(_WIDE_DECAY / typical), float(_NARROW_DECAY / near)


def _kernel(distances: np.ndarray, gammas: tuple[float, ...]) -> np.ndarray:
    terms = [distances * -gamma for gamma in gammas]
    for term, share in zip(terms, _SHARES, strict=False):
        np.exp(term.clip(LOWEST_EXPONENT, 0, out=term), out=term)
        if share != 1:
            term *= share
    return reduce(iadd, terms)
