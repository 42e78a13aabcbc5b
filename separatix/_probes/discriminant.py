"""Linear discriminant analysis with a shrunken covariance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from separatix._arrays import Matrix, ratio
from separatix._probes.batch import Batch
from separatix._probes.learner import Fit, Learner, Size, running_mean
from separatix._probes.linear import Linear
from separatix._probes.views import Projection
from separatix._solvers.losses import Softmax

_LEAST_SHRINKAGE = 1e-6  # so that collinear columns can be solved for


@dataclass(frozen=True)
class Discriminant(Learner):
    """With few rows in each of many classes, a shared covariance learns more than a logistic model can."""

    @classmethod
    def sized(cls, size: Size) -> Self | None:
        return cls() if size.has_many_classes else None

    def fit(self, batch: Batch) -> Fit:
        if not batch.loss.coupled:  # a recipe may meet two classes, or labels, which a softmax cannot give
            return Linear().fit(batch)
        points = batch.projection(batch.X).astype(float)
        fitted = (_discriminate(points[rows], batch.Y[:, rows], batch.weights[rows]) for rows in batch.train)
        models = [DiscriminantModel(batch.projection, *each) for each in fitted]
        pairs = zip(models, batch.tests, strict=True)
        return Fit(models, [model.of_points(points[test]) for model, test in pairs])


def _discriminate(points: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients (classes, columns) and the intercepts."""
    weights = weights / weights.sum(dtype=float)
    shares = Y @ weights
    means = ratio((Y * weights) @ points, shares[:, None])
    within = (points - means[Y.argmax(0)]) * np.sqrt(weights)[:, None]
    freedom = max(1 / (weights @ weights) - np.count_nonzero(shares), 1)
    coef = np.linalg.solve(_shrunken(within.T @ within, freedom), means.T).T
    return coef, np.log(shares + 1e-12) - np.vecdot(coef, means) / 2


def _shrunken(covariance: np.ndarray, n_rows: float) -> np.ndarray:
    """Pull a covariance towards a sphere by the oracle approximation of Chen, Wiesel, Eldar and Hero."""
    width = len(covariance)
    size = np.trace(covariance) / width + 1e-9
    squares = np.mean(covariance**2)
    share = ratio(squares + size**2, (n_rows + 1) * (squares - size**2 / width), 1.0)
    share = np.clip(np.abs(share), _LEAST_SHRINKAGE, 1)
    return (1 - share) * covariance + share * size * np.eye(width)


@dataclass(frozen=True)
class DiscriminantModel:
    projection: Projection
    coef: np.ndarray
    intercept: np.ndarray

    def predict(self, X: Matrix) -> np.ndarray:
        return self.of_points(self.projection(X.astype(float)))

    def of_points(self, points: np.ndarray) -> np.ndarray:
        return Softmax().mean((points @ self.coef.T + self.intercept).T).T.astype(np.float32)

    def absorb(self, batch: Batch, share: float) -> DiscriminantModel:
        coef, intercept = _discriminate(self.projection(batch.X).astype(float), batch.Y, batch.weights)
        coef = running_mean(self.coef, coef, share)
        return replace(self, coef=coef, intercept=running_mean(self.intercept, intercept, share))
