"""What every rung and its fitted model offer, and the linear model on features that most of them are."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from separatix.data.matrices import Matrix
from separatix.probes.batch import Batch
from separatix.probes.solvers.glm import Effort, fit_glm
from separatix.probes.solvers.losses import Loss


class Model(Protocol):
    """The model of a batch's first fold."""

    def predict(self, X: Matrix) -> np.ndarray:
        """Return means or probabilities, (rows, outputs)."""

    def absorb(self, batch: Batch, share: float) -> "Model":
        """Return the model after it has also learnt from a batch that is this share of all rows so far."""


Fit = tuple[Model, list[np.ndarray]]


class Rung(Protocol):
    def fit(self, batch: Batch) -> Fit:
        """Return the first fold's model, and every fold's held-out predictions."""


@dataclass(frozen=True)
class FeatureModel:
    """A linear or logistic model on a fixed map of the columns."""

    features: Callable[[Matrix], Matrix]
    scale: np.ndarray
    effort: Effort
    loss: Loss
    coef: np.ndarray
    intercept: np.ndarray

    def predict(self, X: Matrix) -> np.ndarray:
        # In double precision, a row's answer does not depend on the rows beside it.
        return self.loss.mean((self.features(X.astype(float)) @ self.coef.T + self.intercept).T).T

    def absorb(self, batch: Batch, share: float) -> "FeatureModel":
        """Average the coefficients of the batches, which on this many rows is as good as one fit."""
        new, _ = fit_features(self.features, self.scale, batch, self.effort)
        coef = self.coef + share * (new.coef - self.coef)
        return replace(self, coef=coef, intercept=self.intercept + share * (new.intercept - self.intercept))


def fit_features(
    features: Callable[[Matrix], Matrix],
    scale: np.ndarray,
    batch: Batch,
    effort: Effort,
    calm: np.ndarray | None = None,
) -> tuple[FeatureModel, list[np.ndarray]]:
    """Fit every fold on ``features(batch.X)``; ``scale`` is each coefficient's prior size."""
    moments = replace(batch.moments(features(batch.X)), calm=calm)
    coef, at_mean = fit_glm(moments, batch.loss, scale, effort)
    model = FeatureModel(
        features, np.atleast_2d(scale)[0], effort, batch.loss, coef[0], moments.intercept(coef, at_mean)[0]
    )
    return model, batch.held_out(moments.outputs(coef, at_mean))
