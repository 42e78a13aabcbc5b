"""A small feed-forward network."""

from dataclasses import dataclass, replace

import numpy as np

from separatix._arrays import Matrix
from separatix._probes.batch import Batch
from separatix._probes.learner import Fit, Learner, running_mean
from separatix._probes.views import Space
from separatix._solvers.losses import Loss
from separatix._solvers.perceptron import Perceptron, train

_EPOCHS_TO_ABSORB = 10


@dataclass(frozen=True)
class Network(Learner):
    """``depth`` hidden layers of ``width`` units, trained for at most ``epochs``."""

    width: int = 32
    depth: int = 1
    epochs: int = 150

    limits = {"width": (1, 2048), "depth": (1, 10), "epochs": (1, 10_000)}

    def fit(self, batch: Batch) -> Fit:
        sizes = (batch.points.shape[1], *[self.width] * self.depth, len(batch.Y))
        start = Perceptron.random(sizes, len(batch.train), batch.seed)
        trained = _trained(start, batch.points, batch, self.epochs)
        models = [
            TrainedNetwork(batch.space, Perceptron(sizes, own[None]), batch.loss)
            for own in trained.parameters
        ]
        held_out = [
            model.outputs(batch.points[test]) for model, test in zip(models, batch.tests, strict=True)
        ]
        return Fit(models, held_out)


def _trained(start: Perceptron, points: np.ndarray, batch: Batch, epochs: int) -> Perceptron:
    points = points.astype(np.float32, copy=False)
    return train(start, points, batch.Y, batch.train * batch.weights, batch.loss, epochs, batch.seed)


@dataclass(frozen=True)
class TrainedNetwork:
    space: Space
    network: Perceptron
    loss: Loss

    def predict(self, X: Matrix) -> np.ndarray:
        return self.outputs(self.space(X.astype(float)))

    def absorb(self, batch: Batch, share: float) -> TrainedNetwork:
        """Train on from here, and average the weights, which stay comparable as they start alike."""
        old = self.network.parameters
        new = _trained(self.network, self.space(batch.X), batch, _EPOCHS_TO_ABSORB).parameters
        return replace(self, network=replace(self.network, parameters=running_mean(old, new, share)))

    def outputs(self, points: np.ndarray) -> np.ndarray:
        return self.loss.mean(self.network.activations(points)[-1][0]).T
