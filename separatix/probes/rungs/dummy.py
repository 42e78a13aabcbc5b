"""The baseline."""

from dataclasses import dataclass

import numpy as np

from separatix._arrays import Matrix
from separatix.probes.batch import Batch
from separatix.probes.rungs.base import Fit, Learner


@dataclass(frozen=True)
class Dummy(Learner):
    """The best constant for the whole cohort.

    Each fold's own mean leans away from its held-out rows, so it would score below chance, and a probe
    could beat it with no signal at all.
    """

    def fit(self, batch: Batch) -> Fit:
        model = Constant(_mean(batch))
        held_out = [np.tile(model.value, (len(test), 1)) for test in batch.tests]
        return Fit([model] * len(batch.tests), held_out)


@dataclass(frozen=True)
class Constant:
    value: np.ndarray

    def predict(self, X: Matrix) -> np.ndarray:
        return np.tile(self.value, (X.shape[0], 1))

    def absorb(self, batch: Batch, share: float) -> "Constant":
        return Constant(self.value + share * (_mean(batch) - self.value))


def _mean(batch: Batch) -> np.ndarray:
    return np.average(batch.Y, axis=1, weights=batch.weights.astype(float))
