"""A small feed-forward network, from scikit-learn."""

from dataclasses import dataclass

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from separatix._arrays import Matrix
from separatix._probes.batch import Batch, Space
from separatix._probes.learner import Fit, Learner
from separatix._solvers.links import Poisson
from separatix._solvers.losses import Logistic


class _Budget(int):
    """A number of epochs that may be used up without a ConvergenceWarning.

    scikit-learn trains for ``range(max_iter)`` and warns when its count equals ``max_iter``, which this
    never does. A warning filter would not do: all threads share the filters, and undo each other's.
    """

    def __eq__(self, other: object) -> bool:
        return False

    __hash__ = int.__hash__


@dataclass(frozen=True)
class Network(Learner):
    """``depth`` hidden layers of ``width`` units, trained for at most ``epochs``."""

    width: int = 32
    depth: int = 1
    epochs: int = 150

    limits = {"width": (1, 2048), "depth": (1, 10), "epochs": (1, 10_000)}

    def fit(self, batch: Batch) -> Fit:
        models = [self._fit_fold(batch, rows) for rows in batch.train]
        held_out = [
            model.outputs(batch.points[test]) for model, test in zip(models, batch.tests, strict=True)
        ]
        return Fit(models, held_out)

    def _fit_fold(self, batch: Batch, rows: np.ndarray) -> "TrainedNetwork":
        network = (MLPClassifier if isinstance(batch.loss, Logistic) else MLPRegressor)(
            hidden_layer_sizes=(self.width,) * self.depth,
            alpha=0.05,
            batch_size=min(200, int(rows.sum())),
            learning_rate_init=0.01,
            max_iter=_Budget(self.epochs),
            n_iter_no_change=10,
            tol=2e-3,
            random_state=batch.seed,
        )
        if isinstance(batch.loss, Poisson):
            network.set_params(loss="poisson")
        network.fit(batch.points[rows], _targets(batch)[rows], sample_weight=batch.weights[rows])
        network.set_params(max_iter=self.epochs)  # the fitted network holds plain values only
        return TrainedNetwork(batch.space, network, len(batch.Y), batch.loss.coupled)


def _targets(batch: Batch) -> np.ndarray:
    if batch.loss.coupled:
        return batch.Y.argmax(0)
    return batch.Y[0] if len(batch.Y) == 1 else batch.Y.T


@dataclass(frozen=True)
class TrainedNetwork:
    space: Space
    network: MLPClassifier | MLPRegressor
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
