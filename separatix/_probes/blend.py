"""A weighted mean of several probes (stacking, with weights that are positive and add up to one)."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import nnls

from separatix._arrays import Matrix
from separatix._probes.batch import Batch
from separatix._probes.calibration import Calibration
from separatix._probes.learner import Fit, Learner, Model

_LEAST_WEIGHT = 0.04  # a smaller share is not worth a fit
_SPREAD = 1e-3  # a ridge, so that equally good probes share the weight


class Member(NamedTuple):
    weight: float
    learner: Learner
    calibration: Calibration | None


@dataclass(frozen=True)
class Blend(Learner):
    members: tuple[Member, ...]

    def for_delivery(self) -> Self:
        members = tuple(member._replace(learner=member.learner.for_delivery()) for member in self.members)
        return replace(self, members=members)

    def fit(self, batch: Batch) -> Fit:
        members = [
            each._replace(calibration=each.calibration and each.calibration.moved_to(batch))
            for each in self.members
        ]
        by_fold = zip(*(member.learner.fit(batch).models for member in members), strict=True)
        models = [BlendModel(members, list(own)) for own in by_fold]
        empty = np.zeros((0, len(batch.Y)))
        pairs = zip(models, batch.tests, strict=True)
        return Fit(models, [model.predict(batch.X[test]) if len(test) else empty for model, test in pairs])


@dataclass(frozen=True)
class BlendModel:
    members: list[Member]
    models: list[Model]

    def predict(self, X: Matrix) -> np.ndarray:
        parts = []
        for member, model in zip(self.members, self.models, strict=True):
            outputs = model.predict(X)
            parts.append(member.weight * (member.calibration(outputs) if member.calibration else outputs))
        return np.sum(parts, axis=0)

    def absorb(self, batch: Batch, share: float) -> BlendModel:
        return replace(self, models=[model.absorb(batch, share) for model in self.models])


def blend_weights(products: np.ndarray) -> np.ndarray:
    """Return the weights with the least squared error, given the products of the probes' errors."""
    squares = np.diag(products)
    if not squares.min() > 0:  # a probe is perfect, or there were no rows
        return (squares == squares.min()) / np.count_nonzero(squares == squares.min())
    root = np.linalg.cholesky(products / squares.min() + _SPREAD * np.diag(squares / squares.min()))
    # The error is homogeneous in the weights, so any target for their sum gives the same shares.
    weights = nnls(np.vstack([root.T, np.ones(len(root))]), np.r_[np.zeros(len(root)), 1])[0]
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
    return weights / weights.sum()
