"""The baseline."""

from dataclasses import dataclass

import numpy as np

from separatix.data.matrices import Matrix
from separatix.probes.batch import Batch
from separatix.probes.rungs.base import Fit


@dataclass(frozen=True)
class Dummy:
    """The best constant for the whole cohort.

    Each fold's own mean leans away from its held-out rows, so it would score below chance, and a probe
    could beat it with no signal at all.
    """

    def fit(self, batch: Batch) -> Fit:
        model = Constant(np.average(batch.Y, axis=1, weights=batch.weights.astype(float)))
        return model, [np.tile(model.value, (len(test), 1)) for test in batch.tests]


@dataclass(frozen=True)
class Constant:
    value: np.ndarray

    def predict(self, X: Matrix) -> np.ndarray:
        return np.tile(self.value, (X.shape[0], 1))

    def absorb(self, batch: Batch, share: float) -> "Constant":
        return Constant(self.value + share * (Dummy().fit(batch)[0].predict(batch.X[:1])[0] - self.value))
