"""Classification scores from weighted counts. Classes lie on the last axis."""

from dataclasses import dataclass

import numpy as np

from separatix._arrays import ratio


@dataclass(frozen=True)
class Counts:
    """The weight of each class's hits, true rows and predicted rows."""

    hits: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray

    def pooled(self) -> "Counts":
        """Return the counts of all classes as one, for micro averages."""
        return Counts(*(part.sum(-1, keepdims=True) for part in (self.hits, self.actual, self.predicted)))

    def precision(self, zero_division: float = 0.0) -> np.ndarray:
        return ratio(self.hits, self.predicted, zero_division)

    def recall(self, zero_division: float = 0.0) -> np.ndarray:
        return ratio(self.hits, self.actual, zero_division)

    def fbeta(self, beta: float = 1.0, zero_division: float = 0.0) -> np.ndarray:
        return ratio((1 + beta**2) * self.hits, beta**2 * self.actual + self.predicted, zero_division)

    def accuracy(self) -> np.ndarray:
        return ratio(self.hits.sum(-1), self.actual.sum(-1), np.nan)

    def balanced_accuracy(self) -> np.ndarray:
        return ratio(self.recall().sum(-1), (self.actual > 0).sum(-1), np.nan)
