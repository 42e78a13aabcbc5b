"""A small feed-forward network, from scikit-learn."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from separatix.data.matrices import Matrix
from separatix.probes.batch import Batch
from separatix.probes.rungs.base import Fit
from separatix.probes.solvers.losses import Squared
from separatix.probes.views import Space


@dataclass(frozen=True)
class Network:
    """``depth`` hidden layers of ``width`` units, trained for at most ``epochs``."""

    width: int = 32
    depth: int = 1
    epochs: int = 150

    def fit(self, batch: Batch) -> Fit:
        models = [self._fit_fold(batch, rows) for rows in batch.train]
        return models[0], [
            model.outputs(batch.points[test]) for model, test in zip(models, batch.tests, strict=True)
        ]

    def _fit_fold(self, batch: Batch, rows: np.ndarray) -> "TrainedNetwork":
        network = (MLPRegressor if type(batch.loss) is Squared else MLPClassifier)(
            hidden_layer_sizes=(self.width,) * self.depth,
            alpha=0.05,
            batch_size=min(200, int(rows.sum())),
            learning_rate_init=0.01,
            max_iter=self.epochs,
            n_iter_no_change=10,
            tol=2e-3,
            random_state=batch.seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the epochs are a budget
            network.fit(batch.points[rows], _targets(batch)[rows], sample_weight=batch.weights[rows])
        return TrainedNetwork(batch.space, network, len(batch.Y), batch.loss.coupled)


def _targets(batch: Batch) -> np.ndarray:
    if batch.loss.coupled:
        return batch.Y.argmax(0)
    return batch.Y[0] if len(batch.Y) == 1 else batch.Y.T


@dataclass(frozen=True)
class TrainedNetwork:
    space: Space
    network: Any
    n_outputs: int
    one_class_per_row: bool

    def predict(self, X: Matrix) -> np.ndarray:
        return self.outputs(self.space(X))

    def absorb(self, batch: Batch, share: float) -> "TrainedNetwork":
        self.network.partial_fit(self.space(batch.X), _targets(batch), sample_weight=batch.weights)
        return self

    def outputs(self, points: np.ndarray) -> np.ndarray:
        if not len(points):
            return np.zeros((0, self.n_outputs))
        if isinstance(self.network, MLPRegressor):
            return self.network.predict(points).reshape(len(points), -1)
        proba = self.network.predict_proba(points)
        if not self.one_class_per_row:
            return proba[:, -self.n_outputs :]
        outputs = np.zeros((len(points), self.n_outputs))  # a fold's training rows may lack a class
        outputs[:, self.network.classes_] = proba[:, : len(self.network.classes_)]
        return outputs
